"""Model how far each run goes past a limit, from the extremes that the runs were seen to reach."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr
from scipy.stats import t as student

from funcclust.analysis.verdicts import Limit
from funcclust.arrays import Floats, Mask
from funcclust.surrogate.border import FEWEST_ON_A_SIDE, MOST_KNOWN, Border, Sites, log_score
from funcclust.surrogate.campaign import FEWEST_DESIGNS
from funcclust.surrogate.fates import Fates
from funcclust.surrogate.kernel import Kernel
from funcclust.surrogate.process import Process
from funcclust.words import counted

_STEPS = 60
_SAME, _JUMP = 1e-6, 0.25  # These are shares of the range of the runs' extremes.
_CLEARLY = 3.0  # A model that uses less of the runs' values must be this much likelier, in logarithms.


class Margin(NamedTuple):
    """A process that is positive where runs pass a limit."""

    limit: Limit
    border: Border
    heights: Floats  # Those of the runs that were not aimed, or NaN where only their side is known.
    undecided: Mask  # The runs that were neither seen to pass the limit, nor seen to be safe.
    nearest: float | None  # The height of the run that came nearest to the limit, unless one passed it.
    blunder: float  # The relative error of the number of random runs that it has pass, each left out.


class _Candidate(NamedTuple):
    border: Border
    heights: Floats
    chances: Floats  # That each run passes the limit, according to the others.
    score: float  # The logarithm of their chance of the values near the limit, and of the side elsewhere.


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
    best = max(found, key=lambda each: each.score, default=None)
    # Where the extreme jumps across the limit, its values mislead, and only the sides tell.
    if best is None or min(sides.sum(), (~sides).sum()) >= FEWEST_ON_A_SIDE:
        border, chances = Border.fit(points, sides)
        if best is None or log_score(chances, sides) > log_score(best.chances, sides) + _CLEARLY:
            best = _Candidate(border, np.full(len(rows), np.nan), chances, 0)
    nearest = None if sides.any() else float(np.nan_to_num(np.fmax.reduce(best.heights)))
    random = ~fates.aimed[rows]
    blunder = np.linalg.norm((sides - best.chances)[random]) / max(1, sides[random].sum())
    return Margin(limit, best.border, best.heights[random], ~(whole | passed), nearest, float(blunder))


def _saturated(values: Floats, level: float) -> Mask:
    """Mark the runs that share the least or the greatest extreme, such as their start or an empty tank.

    Such a value only tells that a run is at least so far from the limit.
    """
    ends = abs(values - [[values.min()], [values.max()]]) <= _SAME * abs(values - level).max()
    return np.asarray(ends[ends.sum(axis=1) >= FEWEST_ON_A_SIDE].any(axis=0))


def _past_a_jump(values: Floats, among: Mask) -> Mask:
    """Mark the runs that a wide gap parts from those nearer to the limit, as in another regime."""
    ordered = np.sort(values[among])
    gaps = np.diff(ordered)[: 1 - FEWEST_DESIGNS]
    if not len(gaps) or gaps.max() <= _JUMP * np.ptp(ordered):
        return np.zeros(len(values), bool)
    return np.asarray(among & (values <= ordered[gaps.argmax()]))


def _by_values(points: Floats, values: Floats, level: float, whole: Mask) -> Iterator[_Candidate]:
    """Try the values and their logarithms, also without those past a jump or past the limit."""
    passed = values > level
    forms = [(values - level, np.zeros(len(values)))]  # Each form comes with the logarithm of its slope.
    if (values * level > 0).all():
        forms.append((np.sign(level) * np.log(values / level), -np.log(abs(values))))
    saturated = _saturated(values, level)
    whole = whole & ~saturated
    far = _past_a_jump(values, whole & ~passed)
    choices = [whole, whole & ~far] if far.any() else [whole]
    choices += [choices[-1] & ~passed] if (whole & passed).sum() >= FEWEST_ON_A_SIDE else []
    for exact in choices:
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
            border, left_out = Sites(passed, known, usual, beyond).settled(points, process.kernel)
            chances = ndtr(left_out.score())
            errors = (known - left_out.mean) / left_out.deviation
            # The errors are scored as Student's, so that one run does not decide.
            densities = student.logpdf(errors, 4) - np.log(left_out.deviation * unit) + slopes
            by_side = passed | far
            score = densities[whole & ~by_side].sum() + log_score(chances[by_side], passed[by_side])
            yield _Candidate(border, known, chances, score - _CLEARLY * (exact is not whole))
