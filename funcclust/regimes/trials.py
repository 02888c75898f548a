"""The views in which gaps are sought, one variable at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Mask
from funcclust.compare.views.descriptions import SINGLE_NUMBERS
from funcclust.compare.views.steps import Description, Logarithm, Normalization, Smoothing, Step
from funcclust.curves.grid import Grid

TRIED = "the values, their logarithm, shape, peak, trough, end, levels, slopes or spectrum"
_FINEST = 0.005  # Of a curve's usual range. A narrower gap is a trifle.
_ROUNDING = 1e-9  # Of the size of the values.
_FINEST_SHARE = 0.02  # The same in views without a unit.
_DECADES = 2.0  # Values that span more are also compared as logarithms.
_POSITIVE = 0.95
_FLAT = 8.0  # A curve whose range is under this many deviations of its noise has no shape.
_FEW_LEVELS = 3  # A variable that takes no more values is a state, and is not rounded.


class Trial(NamedTuple):
    """Curves in one view. Only the `rows` are evidence there."""

    steps: tuple[Step, ...]
    points: Floats
    resolution: float
    rows: Mask
    unsigned: bool = False


def _blurred(values: Floats, rng: np.random.Generator) -> Floats:
    """Delay each curve by a random share of a time step.

    The grid sorts a continuum into classes, such as all runs that jump between the same two times. This
    fills the gaps between those.
    """
    result = values.astype(np.float64)
    result[..., 1:] -= rng.random((len(values), 1, 1)) * np.diff(result)
    return result


def _rounding_step(values: Floats) -> float:
    """Return the step of values that lie on a ladder, as counts do, or else zero."""
    steps = np.diff(np.unique(values[:: len(values) // 128 + 1, ..., :: values.shape[-1] // 128 + 1]))
    return (
        float(steps.min()) if len(steps) >= _FEW_LEVELS and np.mean(steps < 1.01 * steps.min()) > 0.5 else 0.0
    )


def _noise(values: Floats) -> Floats:
    """Return the deviation of each curve's white noise, which is all that fourth differences leave."""
    left = np.abs(np.diff(values[:, 0], 4)[:, :: values.shape[2] // 128 + 1])
    return np.asarray(np.median(left, axis=1) / 5.64) if left.size else np.zeros(len(values))


def as_given(points: Floats) -> Trial:
    """Return the trial of one variable in a view that the user chose."""
    good = np.isfinite(points.sum(axis=1))
    sizes = np.linalg.norm(points[good], axis=1)
    return Trial((), points, _ROUNDING * float(np.median(sizes)) if len(sizes) else 0.0, good)


def trials(values: Floats, grid: Grid, rng: np.random.Generator) -> Iterator[Trial]:
    """Yield the views of one variable's (n_curves, n_points) values, with the values themselves first."""
    given, every = values[:, None], np.ones(len(values), bool)
    values = _blurred(given, rng)
    smoothing = Smoothing().learned(given, grid)
    smooth = smoothing(values, grid)
    first: tuple[Step, ...] = () if smooth is values else (smoothing,)
    ranges = np.ptp(smooth[:, 0], axis=1)
    step = _rounding_step(given)
    rounding = _ROUNDING * float(np.median(np.abs(given).max(axis=2)))
    finest = max(_FINEST * float(np.median(ranges)), 1.5 * step, rounding)
    finest_slope = max(
        finest / float(np.ptp(grid.x) or 1), max(step / 2, rounding) / float(np.median(grid.weights))
    )
    shaped = ranges > np.maximum(
        _FLAT * np.maximum(_noise(given), step), _ROUNDING * np.abs(given).max(axis=(1, 2))
    )

    def trial(
        before: tuple[Step, ...], start: Floats, step: Step | None, finest: float, rows: Mask = every
    ) -> Trial:
        points = (start if step is None else step(start, grid))[:, 0]
        described = any(each.describes for each in (*before, step) if each is not None)
        weights = 1 / points.shape[1] if described else grid.weights / grid.weights.sum()
        return Trial(before if step is None else (*before, step), points * np.sqrt(weights), finest, rows)

    yield trial(first, smooth, None, finest)
    for kind in (*SINGLE_NUMBERS, "levels", "path"):
        yield trial(first, smooth, Description(kind), finest)
    yield trial(first, smooth, Description("slopes"), finest_slope)
    yield trial(first, smooth, Description("spectrum"), _FINEST_SHARE, shaped)
    yield trial(first, smooth, Description("turns"), 10 * _FINEST_SHARE, shaped)
    shapes = trial(first, smooth, Normalization("zscore"), _FINEST_SHARE, shaped)
    yield shapes._replace(unsigned=True)  # An amplitude that passes through zero leaves no gap.
    if first:  # Smoothing can erase a spike or a buzz.
        yield trial((), values, Description("slopes"), finest_slope)
    logarithm = Logarithm().learned(given, grid)
    if (rows := _over_decades(given[:, 0], 0.0)) is not None:
        yield trial((logarithm,), _blurred(logarithm(given, grid), rng), None, _FINEST_SHARE, rows)
        smooth, first = values, ()  # Its noise grows with its values, which no one width suits.
    for kind in SINGLE_NUMBERS:
        sizes = Description(kind)(smooth, grid)
        zero = _ROUNDING * np.abs(given).max(axis=2) * (kind == "swing")
        if (rows := _over_decades(sizes[:, 0], zero)) is not None:
            yield trial((*first, Description(kind)), sizes, logarithm, _FINEST_SHARE, rows)


def _over_decades(values: Floats, zero: Floats | float) -> Mask | None:
    """Return the positive rows if they span decades, and are nearly all. At zero, a logarithm makes a gap."""
    rows = np.asarray((values > zero).all(axis=1))
    spans = rows.mean() >= _POSITIVE and values[rows].max() > 10**_DECADES * values[rows].min()
    return rows if spans else None
