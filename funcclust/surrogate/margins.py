"""Model how far each run goes past a limit, from the extremes that the runs were seen to reach."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr
from scipy.stats import t as student

from funcclust.analysis.verdicts import Limit
from funcclust.arrays import Floats, Mask
from funcclust.surrogate.border import FEWEST_ON_A_SIDE, MOST_KNOWN, Border, log_score
from funcclust.surrogate.campaign import FEWEST_DESIGNS
from funcclust.surrogate.fates import Fates
from funcclust.surrogate.kernel import Kernel
from funcclust.surrogate.process import Process
from funcclust.words import counted

_STEPS = 60
_SAME = 1e-6
_CLEARLY = 3.0  # A model that uses less of the runs' values must be this much likelier, in logarithms.


class Margin(NamedTuple):
    """A process that is positive where runs pass a limit."""

    limit: Limit
    border: Border
    heights: Floats  # Those of the runs that were not aimed, or NaN where only their side is known.
    undecided: Mask  # The runs that were neither seen to pass the limit, nor seen to be safe.
    nearest: float  # The height of the run that came nearest to the limit, or 0 if one passed it.


class _Candidate(NamedTuple):
    border: Border
    heights: Floats
    side_score: float  # The logarithm of the chance of each run's side, according to the others.
    value_score: float  # The same for the values on the safe side, and for the side alone beyond it.


def margin_of(fates: Fates, variable: int, limit: Limit) -> Margin:
    """Return the model that best predicts the runs that are left out of it."""
    values, level = limit.sign * fates.extremes[:, variable, limit.side], limit.sign * limit.value
    whole, passed = fates.whole[:, variable, limit.side], values > level
    rows = np.flatnonzero(whole | passed)
    if len(rows) < FEWEST_DESIGNS:
        raise ValueError(
            f"Only {counted(len(rows), 'run')} can be seen to have {limit} or not to have it, and a chance "
            f"needs {FEWEST_DESIGNS}. funcclust.exceedance says why the others are undecided."
        )
    rows = np.sort(rows[np.argsort(~fates.aimed[rows], kind="stable")[:MOST_KNOWN]])
    points, sides = fates.points[rows], passed[rows]
    found = _by_values(points, values[rows], level, whole[rows])
    best = max(found, key=lambda each: each.value_score, default=None)
    # Where the extreme jumps across the limit, its values mislead, and only the sides tell.
    if best is None or min(sides.sum(), (~sides).sum()) >= FEWEST_ON_A_SIDE:
        border, chances = Border.fit(points, sides)
        if best is None or log_score(chances, sides) > best.side_score + _CLEARLY:
            best = _Candidate(border, np.full(len(rows), np.nan), 0, 0)
    nearest = 0.0 if sides.any() else float(np.nan_to_num(np.fmax.reduce(best.heights)))
    return Margin(limit, best.border, best.heights[~fates.aimed[rows]], ~(whole | passed), nearest)


def _saturated(values: Floats, level: float) -> Mask:
    """Mark the runs that share the least or the greatest extreme, such as their start or an empty tank.

    Such a value only tells that a run is at least so far from the limit.
    """
    ends = abs(values - [[values.min()], [values.max()]]) <= _SAME * abs(values - level).max()
    return np.asarray(ends[ends.sum(axis=1) >= FEWEST_ON_A_SIDE].any(axis=0))


def _by_values(points: Floats, values: Floats, level: float, whole: Mask) -> Iterator[_Candidate]:
    """Try the values and their logarithms, and also without those past the limit, which may blow up."""
    passed = values > level
    forms = [(values - level, np.zeros(len(values)))]  # Each form comes with the logarithm of its slope.
    if (values * level > 0).all():
        forms.append((np.sign(level) * np.log(values / level), -np.log(abs(values))))
    saturated = _saturated(values, level)
    whole = whole & ~saturated
    for exact in (whole, whole & ~passed) if (whole & passed).sum() >= FEWEST_ON_A_SIDE else (whole,):
        if exact.sum() < FEWEST_DESIGNS or not np.ptp(values[exact]):
            continue
        for heights, slopes in forms:
            unit = np.ptp(heights[exact])
            start = Kernel.neutral(points.shape[1])
            process = Process.sought(points[exact], heights[exact, None] / unit, start, _STEPS, True)[0]
            deviation = np.sqrt(process.variances[0])
            unit *= deviation
            known = np.where(exact, heights / unit, np.nan)
            usual = process.levels[0] / deviation
            beyond = saturated * heights / unit
            border, left_out = Border.settled(points, passed, process.kernel, known, usual, beyond)
            chances = ndtr(left_out.score())
            errors = (known - left_out.mean) / left_out.deviation
            # The errors are scored as Student's, so that one run does not decide.
            densities = student.logpdf(errors, 4) - np.log(left_out.deviation * unit) + slopes
            score = densities[~passed & ~saturated].sum() + log_score(chances[passed], passed[passed])
            score -= 0 if exact is whole else _CLEARLY
            yield _Candidate(border, known, log_score(chances, passed), score)
