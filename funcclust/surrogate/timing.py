"""The timing of each run as a few numbers, from which its warp to a common time follows."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from funcclust.arrays import Floats, Integers, Mask
from funcclust.compare.alignment.registration import align
from funcclust.compare.views.smoothing import best_width, smoothed
from funcclust.curves.clock import activity_times
from funcclust.curves.gaps import interpolated
from funcclust.curves.grid import Grid

WARPS = ("landmarks", "delay", "affine", "onset")
_FINER, _MOST_FINE = 4, 2048
_LEVELS = np.array([0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97])  # The landmarks lie at these shares of activity.
_STEEP = 0.2  # A landmark is ill defined where the slope is below this share of the run's steepest.
_SLIP = 8.0  # A delay of this many times the usual one is taken for a slip by a whole period.
_AT_REST = 0.02  # A curve rests where its slope is below this share of its steepest.
_SHARP = 4.0  # A kink bends this many times as much as the curve does a few steps away.
_LEAST_GAP = 1e-5


@dataclass(frozen=True, eq=False)
class Timing:
    """The timing of some runs. From each row of `features`, `knot_times` finds where a run's knots are."""

    kind: str
    features: Floats
    cut_short: Mask  # The runs whose event may go on beyond what was observed, so that their timing is false.

    @classmethod
    def of(cls, kind: str, values: Floats, x: Floats) -> "Timing":
        if kind == "affine":
            warps = align(values, kind, grid=x, n_jobs=1).warps
            offsets = abs(warps[:, 0] - np.median(warps[:, 0]))
            slipped = offsets > _SLIP * np.median(offsets) + 2 / len(x)
            return cls(kind, np.c_[warps[:, 0], np.log(warps[:, -1] - warps[:, 0])], slipped)
        if kind == "onset":
            times, sharp = kinks(values, x)
            return cls(kind, np.log(times.clip(_LEAST_GAP))[:, None], ~sharp)
        slopes, fine = _slopes(interpolated(values, x), x)
        ends = slopes[:, [0, -1]]
        moving = ends > _AT_REST + 3 * np.median(ends, axis=0)
        cut_short = (moving | np.isnan(values[:, [0, -1]])).any(axis=1)
        times = _delays(slopes, fine) if kind == "delay" else _landmarks(slopes, fine)
        return cls(kind, np.log(np.diff(times, prepend=0).clip(_LEAST_GAP)), np.asarray(cut_short))

    @classmethod
    def of_ends(cls, ends: Floats) -> "Timing":
        """Return the timing that gives each run its own time, from 0 to 1. An unknown end is NaN."""
        return cls("end", np.log(np.nan_to_num(ends, nan=1).clip(_LEAST_GAP))[:, None], np.isnan(ends))

    def take(self, rows: Integers) -> "Timing":
        return Timing(self.kind, self.features[rows], self.cut_short[rows])

    @property
    def weights(self) -> Floats:
        """How much time each feature moves, squared."""
        return np.ones(2) if self.kind == "affine" else np.square(np.exp(self.features).mean(axis=0))


def knot_times(kind: str, features: Floats) -> Floats:
    """Return the rising times of each run's knots. A warp is straight between them, and beyond."""
    sizes = np.exp(features.clip(-30, 3))
    if kind == "affine":
        return np.column_stack([features[:, 0], features[:, 0] + sizes[:, 1]])
    if kind in ("delay", "onset"):
        return np.column_stack([sizes, sizes + 1])
    if kind == "end":
        return np.column_stack([0 * sizes, sizes])
    times = np.cumsum(sizes, axis=1)
    return np.column_stack([np.zeros(len(times)), times, np.maximum(times[:, -1] + _LEAST_GAP, 1)])


def refined(values: Floats, x: Floats) -> tuple[Floats, Floats]:
    """Return a grid fine enough for straight lines to follow these complete curves, and the curves on it."""
    factor = int(np.clip(_MOST_FINE // len(x), 1, _FINER))
    fine = np.interp(np.arange((len(x) - 1) * factor + 1) / factor, np.arange(len(x)), x)
    left = np.minimum(np.arange(len(fine)) // factor, len(x) - 2)
    # A spline rings at a jump. It may pass its two neighbours only by what a smooth peak would.
    bends = abs(np.diff(np.pad(values, [(0, 0), (1, 1)], "edge"), 2))
    ways = np.sign(np.pad(np.diff(values), [(0, 0), (1, 1)], "edge"))
    turns = ways[:, :-2] * ways[:, 2:] < 0
    slack = np.minimum(bends[:, :-1], bends[:, 1:]) * turns / 4
    low = np.minimum(values[:, :-1], values[:, 1:]) - slack
    high = np.maximum(values[:, :-1], values[:, 1:]) + slack
    return fine, CubicSpline(x, values, axis=1)(fine).clip(low[:, left], high[:, left])


def _slopes(values: Floats, x: Floats) -> tuple[Floats, Floats]:
    """Return the size of each step of a fine grid, over the curve's greatest; and that grid."""
    grid = Grid(x)
    x, values = refined(smoothed(values, grid, 1.5 * best_width(values[:, None], grid)), x)
    slopes = abs(np.diff(values) / np.diff(x))
    return slopes / (slopes.max(axis=1, keepdims=True) + 1e-300), x


def kinks(values: Floats, x: Floats) -> tuple[Floats, Mask]:
    """Return the time of each run's sharpest bend, as at an onset or a trip, and whether that is a kink.

    A kink between two points shares its bend among them by its nearness, which places it within the step.
    """
    bends = np.nan_to_num(np.diff(np.diff(values) / np.diff(x)))
    at = abs(bends).argmax(axis=1)[:, None]
    near = np.take_along_axis(np.pad(bends, [(0, 0), (3, 3)], "edge"), at + np.arange(7), 1)
    parts = near[:, 2:5] - near[:, [1, 5]].mean(axis=1, keepdims=True)
    parts = (parts * np.sign(parts[:, 1:2])).clip(0) + 1e-300
    times = (parts * x[at + np.arange(3)]).sum(axis=1) / parts.sum(axis=1)
    return times, abs(near[:, 2:5].sum(axis=1)) > _SHARP * abs(near[:, [0, 1, 5, 6]]).max(axis=1)


def _delays(slopes: Floats, x: Floats) -> Floats:
    """Return the mean time of each run's steepest moves."""
    activity = (np.square(np.square(slopes)) + 1e-12) * np.diff(x)
    return np.asarray((activity @ (x[1:] + x[:-1]) / 2 / activity.sum(axis=1))[:, None])


def _landmarks(slopes: Floats, x: Floats) -> Floats:
    """Return the times by which each run has made given shares of its change, where all runs are steep."""
    times = activity_times(slopes, x, _LEVELS)
    steps = np.searchsorted(x, times).clip(1, len(x) - 1) - 1
    steepness = np.quantile(np.take_along_axis(slopes, steps, 1), 0.1, axis=0)
    return np.asarray(times[:, steepness >= min(_STEEP, steepness.max())])
