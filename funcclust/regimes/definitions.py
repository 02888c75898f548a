"""State a border among the fitted runs as a rule for any run: a threshold on a trait, or else examples."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, squared_distances
from funcclust.curves.gaps import interpolated
from funcclust.curves.geometry import observed_mean
from funcclust.model.measures import STOP, Margin, Measure, TraitMeasure
from funcclust.model.tree import Ground, Previews
from funcclust.regimes.borders import Border
from funcclust.regimes.evidence import Evidence
from funcclust.regimes.table import KINDS, Number

_LEVELS = (0.05, 0.5, 0.95)
_CLEAR = 0.25  # A trait stands in for round clusters if its gap is this share of the distance between them.
_MOST_EXAMPLES = 64
_SURE = 0.7  # Examples are added until each run is nearer to its own by this ratio of squared distances.
_LENGTHS, _PREVIEWED = 12, 32
_TRIED_VALUES = 1 << 19


def define(evidence: Evidence, among: Mask, border: Border) -> tuple[Measure, float, Floats]:
    """Return a measure and its threshold, and its values for the runs `among`."""
    above = border.above[among]
    number = None if border.groups is not None else by_trait(evidence, among, border)
    if number is None or number.measure is None:
        margin = _by_examples(evidence, among, border)
        return margin, 0.0, evidence.measured(margin, among)
    measure, values = number.measure, evidence.measured(number.measure, among)
    # A trait of the curves as they are is easier to check, and quicker to measure.
    if measure.width:
        rough = evidence.measured(replace(measure, width=0.0), among)
        if np.ptp(_gap(rough, above)) > np.ptp(_gap(values, above)) / 2:
            measure, values = replace(measure, width=0.0), rough
    low, high = _gap(values, above)
    shares = np.array([0.48, 0.52])
    middle = low + shares * (high - low)
    if number.floor and low > -number.floor:
        middle = (low + number.floor) ** (1 - shares) * (high + number.floor) ** shares - number.floor
    return measure, _roundest(middle), values


def by_trait(evidence: Evidence, among: Mask, border: Border) -> Number | None:
    """Return the trait in which one threshold draws the border best, and most plainly, if any does."""
    columns, sides = evidence.columns, (among & ~border.above, among & border.above)
    lower, upper = (columns.values[:, side] for side in sides)
    rise = np.fmin.reduce(upper, axis=1) - np.fmax.reduce(lower, axis=1)
    gaps = np.fmax(rise, np.fmin.reduce(lower, axis=1) - np.fmax.reduce(upper, axis=1))
    exact = np.flatnonzero((gaps > 0) & (np.isnan(columns.values[:, among]).mean(axis=1) < 0.03))
    if not len(exact):
        return None
    low, high = (_quantiles(side[exact]) for side in (lower, upper))
    # A few runs in transit narrow the gap of the best trait as they do that of any other.
    clearance = (gaps[exact] + np.maximum(low[0] - high[2], high[0] - low[2])) / 2 / abs(high[1] - low[1])
    clearance *= abs(high[1] - low[1]) > columns.resolution[exact]
    if border.ground is Ground.ROUND:  # Other runs reach further into a noisy gap than the scanned ones.
        clearance *= gaps[exact] > _CLEAR * abs(high[1] - low[1])
    if not clearance.any():
        return None
    merits = clearance**2 * [_plainness(evidence.numbers[each].measure) for each in exact]
    merits /= 1 + np.isnan(columns.values[exact][:, among]).sum(axis=1)
    return evidence.numbers[int(exact[merits.argmax()])]


def _quantiles(rows: Floats) -> Floats:
    """Return the lower end, the median and the upper end of each row. Only rows with gaps are slow."""
    found, gapped = np.quantile(rows, _LEVELS, axis=1), np.isnan(rows).any(axis=1)
    if gapped.any():
        found[:, gapped] = np.nanquantile(rows[gapped], _LEVELS, axis=1)
    return np.asarray(found)


def _plainness(measure: TraitMeasure | None) -> float:
    """The time of its end comes last, since a run that is killed would cross that threshold too."""
    assert measure is not None
    return 0.01 if measure.kind == STOP else 0.9 ** KINDS.index(measure.kind)


def _gap(values: Floats, above: Mask) -> Floats:
    """Return the ends of the gap between two sides. They are equal if the sides overlap."""
    lower, upper = sorted((values[above], values[~above]), key=lambda side: np.nanmedian(side))
    low, high = np.nanmax(lower), np.nanmin(upper)
    return np.array([low, high] if low < high else [(low + high) / 2] * 2)


def _roundest(ends: Floats) -> float:
    """Return the number between two others that has the fewest digits, so that text states it exactly."""
    rounded = (float(f"{ends.mean():.{digits}g}") for digits in range(1, 18))
    return next((each for each in (0.0, *rounded) if ends[0] <= each <= ends[1]), float(ends[0]))


def _by_examples(evidence: Evidence, among: Mask, border: Border) -> Margin:
    """Take the middle of each side or round cluster, and then the runs that those would misplace."""
    space, scales, raw = evidence.space(among), evidence.scales, evidence.raw(among)
    above = border.above[among]
    points, groups = space.points[among], above * 1 if border.groups is None else border.groups[among]
    if border.variable is not None and border.variable >= 0:
        points = space.by_variable[np.count_nonzero(scales[: border.variable])][among]
        scales = 1.0 * (np.arange(len(scales)) == border.variable)
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    places = np.array([points[rows].mean(axis=0) for rows in members])
    chosen = [
        rows[np.square(points[rows] - place).sum(axis=1).argmin()]
        for rows, place in zip(members, places, strict=True)
    ]
    examples = [observed_mean(raw[rows].T, np.ones(len(rows))) for rows in members]
    if not evidence.view.averages:
        places, examples = points[chosen], list(raw[chosen])
    squares = squared_distances(points, places)
    while border.strength > 1 and border.groups is None and len(chosen) < _MOST_EXAMPLES:
        alike = above[chosen] == above[:, None]
        own, other = (np.where(side, squares, np.inf).min(axis=1) for side in (alike, ~alike))
        if not (own > _SURE * other).any():
            break
        chosen.append((own - _SURE * other).argmax())
        examples.append(raw[chosen[-1]])
        squares = np.c_[squares, np.square(points - points[chosen[-1]]).sum(axis=1)]
    upper = above[chosen]
    below, over = (str(evidence.ids[among][chosen][upper == side][0]) for side in (False, True))
    like = "run " * below.isdigit() + below, "run " * over.isdigit() + over
    # An example that ends inside the span holds its last value, as it does in the search.
    layout = evidence.layout
    held = interpolated(layout.unflatten(np.array(examples)), layout.grid.x).reshape(len(examples), -1)
    return Margin(evidence.view, scales.tolist(), space.span, held, upper, layout, like)


def previews(evidence: Evidence, sides: tuple[Mask, Mask], measure: Measure) -> Previews:
    """Measure some runs of each side as if they had been killed, and those that ended early of themselves."""
    layout, (start, stop) = evidence.layout, measure.span
    cut_short, finished = np.full((2, _LENGTHS, _PREVIEWED), np.nan), np.full((2, 2), np.nan)
    stops: Integers = start + np.maximum(2, (np.arange(_LENGTHS) + 1) * (stop - start) // _LENGTHS)
    n_tried = int(np.clip(_TRIED_VALUES // layout.size, _PREVIEWED, 8 * _PREVIEWED))
    kept = np.linspace(0, n_tried - 1, _PREVIEWED).round().astype(int)
    # The runs are chosen in an order that depends neither on units nor on how they were given.
    mean = TraitMeasure("mean", int(np.argmax(evidence.scales > 0)), measure.span)
    for side, among in enumerate(sides):
        order = np.flatnonzero(among)[np.argsort(evidence.measured(mean, among))]
        killed = evidence.raw(order[np.arange(n_tried) * len(order) // n_tried])
        for length, (end, blanked) in reversed([*enumerate(pairwise([*stops, None]))]):
            layout.unflatten(killed)[..., end:blanked] = np.nan
            # Each side counts as much, however few its runs.
            cut_short[side, length] = np.sort(measure.of(killed, layout))[kept]
        if (among & evidence.stopped).any():
            ended = evidence.measured(measure, among & evidence.stopped)
            finished[side] = np.fmin.reduce(ended), np.fmax.reduce(ended)
    return Previews(cut_short, finished)
