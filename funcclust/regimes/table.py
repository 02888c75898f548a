"""Measure every trait of every run, with how finely each can be trusted."""

from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Span
from funcclust.compare.views.smoothing import best_width, smoothed
from funcclust.curves.angles import Angle
from funcclust.curves.grid import Grid
from funcclust.curves.precision import white_noise
from funcclust.curves.traits import TRAITS, WrittenRuns
from funcclust.model.measures import TraitMeasure
from funcclust.regimes.valleys import Columns

# The plainest come first. The median, the first and the last value are left out, because they jump when a
# switch passes a fixed time.
LEVELS = ("peak", "trough", "end", "mean")
SIZES = ("swing", "range", "drop", "rebound", "overshoot", "undershoot", "travel")
SLOPES = ("steepest_rise", "steepest_fall")
SHAPES = {"turns": 0.2, "duty": 0.02}  # Each with its resolution, since they have no unit.
KINDS = (*LEVELS, *SIZES, *SLOPES, *SHAPES)
FINEST = 0.005  # Of a curve's usual range. A narrower gap is a trifle.
_FINEST_RATIO = 0.02  # The same in decades.
_STEPS = 3  # Logarithms start this many times above rounding and noise, or their floor would make a valley.
_FLAT = 8.0  # A curve whose range is under this many deviations of its noise has no shape.
_TRIMMED = 8  # One part in this many is cut from either end, to see which values depend on the ends.


class Number(NamedTuple):
    """What a column holds. Its `measure` is None if it is no trait."""

    variable: int
    measure: TraitMeasure | None = None
    floor: float = 0.0  # If it is positive, the column holds the logarithm of the trait plus this.


Table = tuple[Columns, list[Number]]


@np.errstate(invalid="ignore", divide="ignore", over="ignore")
def described(variable: int, values: Floats, grid: Grid, span: Span) -> tuple[Floats, Floats, Table]:
    """Return one variable's (n_runs, n_points) curves unwrapped, the same without noise, and their traits.

    Each trait is taken over each run's own span, and also as a logarithm where it spans decades.
    """
    rough = values if (angle := Angle.of(values)) is None else angle.unwrapped(values)
    # The width is tried on a few runs, which must not depend on their order.
    width = best_width(rough[np.argsort(np.nansum(rough, axis=1)), None], grid)
    smooth = smoothed(rough, grid, width)
    x, n = grid.x, len(grid)
    traits = _traits(smooth, x)
    peaks, troughs, ranges = (traits[KINDS.index(kind)] for kind in ("peak", "trough", "range"))
    # Even and odd points differ by their noise, and by any spike that is too short for the grid.
    halves = (np.unique(np.r_[0, first : n - 1 : 2, n - 1]) for first in (2, 1))
    even, odd = (_traits(smoothed(rough[:, at], Grid(x[at]), width), x[at]) for at in halves)
    ends = slice(n // _TRIMMED + 1, None), slice(-(n // _TRIMMED) - 1)
    trimmed = np.stack([_traits(smooth[:, at], x[at]) if n > 4 else traits for at in ends], axis=1)
    rounding, step = _rounding(rough), np.median(abs(np.diff(x))) if n > 1 else 1
    noise = white_noise(rough)
    heights = np.fmax(abs(peaks), abs(troughs))
    finest = max(FINEST * _quantile(ranges, 0.5), FINEST * _quantile(ranges, 0.75) / 2, rounding)
    finest = max(finest, 1e-9 * _quantile(heights, 0.5), 1e-300)
    traits[-len(SHAPES) :, ~(ranges > np.maximum(_FLAT * np.maximum(noise, rounding), finest))] = np.nan
    resolution = np.array([SHAPES.get(kind, finest / step if kind in SLOPES else finest) for kind in KINDS])
    # A size is taken from its resolution up, and a level of a positive variable from nearly zero.
    is_deep = np.isin(KINDS, LEVELS) & (np.mean(troughs > 0) >= 0.5)
    floors = np.where(is_deep, max(1e-12 * _quantile(heights, 0.1), 1e-300), resolution)
    units = np.where(np.isin(KINDS, [*SHAPES]), 0, resolution / finest)
    floors = np.maximum(floors, _STEPS * max(rounding, _quantile(noise, 0.1)) * units)
    low, high = (np.array([_quantile(row, share) for row in traits]) + floors for share in (0.02, 0.98))
    logged = np.where(is_deep, (low > floors) & (high > 100 * low), high > 10 * low)
    blur, logged = abs(even - odd), logged & (is_deep | ~np.isin(KINDS, [*LEVELS, "duty"]))
    lifted = traits[logged] + floors[logged, None]
    logs = np.where(lifted > 0, np.log10(lifted), np.nan)
    columns = Columns.of(
        np.vstack([traits, logs]),
        np.append(resolution, [_FINEST_RATIO] * len(logs)),
        np.vstack([blur, blur[logged] / lifted / np.log(10)]),
        np.vstack([trimmed, np.log10(np.maximum(trimmed[logged] + floors[logged, None, None], 0))]),
    )
    columns.is_log[len(KINDS) :] = ~is_deep[logged]
    measures = [TraitMeasure(kind, variable, span, width, angle) for kind in KINDS]
    numbers = [Number(variable, each) for each in measures]
    numbers += [Number(variable, measures[i], floors[i]) for i in np.flatnonzero(logged)]
    return rough, smooth, (columns, numbers)


def _traits(values: Floats, x: Floats) -> Floats:
    runs = WrittenRuns.on(x, values[:, None])
    return np.array([TRAITS[kind].of(runs)[:, 0] for kind in KINDS], float)


def _quantile(values: Floats, share: float) -> float:
    known = np.sort(values[~np.isnan(values)])
    return float(known[round(share * (len(known) - 1))]) if len(known) else 0.0


def _rounding(values: Floats) -> float:
    """Return the step of values that lie on a ladder, as counts do, or else zero. A state has no step."""
    steps = np.diff(np.unique(values[:, :: values.size // (1 << 16) + 1]))
    steps = steps[~np.isnan(steps)]
    return float(steps.min()) if len(steps) > 2 and np.mean(steps < 1.01 * steps.min()) > 0.5 else 0.0
