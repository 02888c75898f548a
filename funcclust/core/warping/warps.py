"""Distances that let time slip, between curves on equal steps, given as (n, n_points, n_variables)."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, Span, column_median, cut
from funcclust.core.compiled.threads import SERIAL, Threads
from funcclust.core.compiled.tiles import aligned
from funcclust.core.warping.kernels import ADTW, DTW, LANES, MSM, best_shifts, warped_costs, warped_paths

_KINDS = {"dtw": DTW, "adtw": ADTW, "msm": MSM}
WARPS = ("shift", *_KINDS)
_CELLS_A_TASK = 1 << 18  # With this many cells for each lane, a task takes about a millisecond.
_WIDEST_RANGE = 1e15  # Values up to this many usual spreads have squares that fit a float32.
Lengths = tuple[Integers, Integers]  # The number of points of each curve of two sets.


@dataclass(frozen=True)
class Warp:
    """A way to compare curves. `window` is the largest shift, as a share of the points."""

    metric: str = "dtw"
    window: float | None = 0.1
    penalty: float = 1.0  # The cost of a step off the diagonal in ADTW, or of a split or merge in MSM.

    def __post_init__(self) -> None:
        if self.metric not in ("l2", *WARPS):
            raise ValueError(f"metric is {self.metric!r}. Choose among {('l2', *WARPS)}.")
        if not (self.window is None or (isinstance(self.window, Real) and 0 <= self.window <= 1)):
            raise ValueError(f"window is {self.window!r}. Give a share of the points from 0 to 1, or None.")
        if not (isinstance(self.penalty, Real) and 0 <= self.penalty < np.inf):
            raise ValueError(f"penalty is {self.penalty!r}. Give a number, 0 or more.")

    def reach(self, n_points: int) -> int:
        """Return the largest shift, in points."""
        reach = n_points if self.window is None else round(self.window * n_points)
        return 0 if self.metric == "l2" else min(reach, n_points - 1)

    def squares(
        self,
        first: Floats,
        second: Floats | None = None,
        threads: Threads = SERIAL,
        lengths: Lengths | None = None,
    ) -> Floats:
        """Return the squared distances between two sets, or within one. Curves are held at their ends."""
        other = first if second is None else second
        if lengths is None:
            lengths = np.full(len(first), first.shape[1]), np.full(len(other), other.shape[1])
        if self.metric == "msm" and first.shape[2] > 1:
            columns = ([v] for v in range(first.shape[2]))
            pairs = ((first[..., v], None if second is None else second[..., v]) for v in columns)
            return np.asarray(sum(np.sqrt(self.squares(*pair, threads, lengths)) for pair in pairs) ** 2)
        scale = _Scale.of(other, first)
        squares = self._scaled(first, second, threads, lengths, scale)
        # A run that has diverged gets its own scale, so the others lose no digits.
        sides = (first, other, lengths, squares), (other, first, lengths[::-1], squares.T)
        for ours, theirs, sizes, table in sides:
            if len(rows := np.flatnonzero(scale.beyond(ours))):
                largest = float(max(abs(some - scale.origin).max() for some in (first, other)))
                wide = _Scale(scale.origin, largest / _WIDEST_RANGE)
                table[rows] = self._scaled(ours[rows], theirs, threads, (sizes[0][rows], sizes[1]), wide)
        return squares

    def _scaled(
        self, first: Floats, second: Floats | None, threads: Threads, lengths: Lengths, scale: "_Scale"
    ) -> Floats:
        other = first if second is None else second
        if len(first) > len(other):  # The lanes are filled from the larger set.
            return self._scaled(other, first, threads, lengths[::-1], scale).T
        order = np.argsort(lengths[1], kind="stable")
        rows = order if second is None else np.arange(len(first))
        tiled = Tiles(other[order], scale, lengths[1][order])
        squares = tiled.squares(self, first[rows], threads, lengths[0][rows], second is None)
        if second is None:
            squares = np.triu(squares, 1)
            squares += squares.T
        if (np.diff(order) != 1).any():
            squares = squares[np.ix_(np.argsort(rows), np.argsort(order))]
        return squares


@dataclass(frozen=True)
class _Scale:
    """A change of origin and unit, since single precision holds only moderate values near the origin.

    The origin and the unit both follow the curves, so the kernels see the same numbers in any units.
    """

    origin: Floats
    unit: float

    @classmethod
    def of(cls, *sets: Floats) -> "_Scale":
        """Take the origin from the first set, so that a curve's distances do not depend on its batch."""
        few = sets[0][:: len(sets[0]) // 16 + 1]
        origin = column_median(few[:, :: few.shape[1] // 16 + 1].reshape(-1, few.shape[2]))
        sizes = abs(few - origin).max(axis=(1, 2))
        if not sizes.any():
            return cls(origin, float(max(abs(some - origin).max() for some in sets) or 1))
        return cls(origin, float(np.quantile(sizes[sizes > 0], 0.5, method="lower")))

    def beyond(self, curves: Floats) -> Mask:
        """Mark the curves that this scale cannot hold."""
        return np.asarray(abs(curves - self.origin).max(axis=(1, 2)) > _WIDEST_RANGE * self.unit)

    def down(self, curves: Floats) -> Floats:
        scaled = (curves - self.origin) / self.unit
        return np.ascontiguousarray(scaled.clip(-_WIDEST_RANGE, _WIDEST_RANGE, out=scaled), np.float32)


class Tiles:
    """Curves laid out for the kernels, so that they can meet many others."""

    def __init__(self, curves: Floats, scale: _Scale | None = None, lengths: Integers | None = None) -> None:
        self.count, self.scale = len(curves), scale or _Scale.of(curves)
        self.values = aligned((-(-len(curves) // LANES), *curves.shape[1:], LANES), np.float32)
        padded = np.minimum(np.arange(len(self.values) * LANES), len(curves) - 1).reshape(-1, LANES)
        for start, stop in cut(len(padded), 64):
            self.values[start:stop] = np.moveaxis(self.scale.down(curves[padded[start:stop]]), 1, 3)
        self.lengths = np.full(padded.shape, curves.shape[1]) if lengths is None else lengths[padded]

    def squares(
        self,
        warp: Warp,
        curves: Floats,
        threads: Threads = SERIAL,
        lengths: Integers | None = None,
        triangle: bool = False,
    ) -> Floats:
        """Return the (len(curves), count) squared distances, or only those in the upper `triangle`."""
        curves = self.scale.down(curves)
        lengths = np.full(len(curves), curves.shape[1]) if lengths is None else lengths
        n_points, unit = self.values.shape[1], np.float64(self.scale.unit)
        reach, squares = warp.reach(n_points), np.zeros((len(curves), self.count))
        power = 1 if warp.metric == "msm" else 2

        def measure(span: Span) -> None:
            tiles = self.values[slice(*span)]
            n_rows = min(len(curves), span[1] * LANES) if triangle else len(curves)
            costs = np.empty((len(tiles), n_rows, LANES), np.float32)
            if warp.metric in _KINDS:
                table, kind = aligned((n_points + 4, LANES), np.float32), _KINDS[warp.metric]
                penalty = min(warp.penalty / unit**power, _WIDEST_RANGE**power)
                lanes = tiles, self.lengths[slice(*span)]
                warped_costs(curves[:n_rows], lengths, *lanes, kind, reach, penalty, table, costs)
            else:
                best_shifts(curves[:n_rows], tiles, reach, costs, np.empty_like(costs))
            part = squares[:n_rows, span[0] * LANES : span[1] * LANES]
            part[:] = costs.swapaxes(0, 1).reshape(n_rows, -1)[:, : part.shape[1]]
            np.multiply(np.square(part) if power == 1 else part, unit**2, out=part)

        cells = len(curves) * n_points * min(2 * reach + 1, n_points)
        threads.map(measure, cut(len(self.values), _CELLS_A_TASK // max(cells, 1) + 1)[::-1])
        return squares


def match(warp: Warp, template: Floats, curves: Floats) -> tuple[Floats, Floats, Integers]:
    """Match curves with a template of as many points.

    For each of its points, return the mean value and the mean position of those matched, and their number.
    """
    tiles, (n_points, n_variables) = Tiles(curves), template.shape
    scale, reach = tiles.scale, warp.reach(n_points)
    if warp.metric not in _KINDS:
        costs, lags = np.empty((2, len(tiles.values), 1, LANES), np.float32)
        best_shifts(scale.down(template[None]), tiles.values, reach, costs, lags)
        positions = np.arange(n_points) + lags.ravel()[: len(curves), None].astype(int)
        values = curves[np.arange(len(curves))[:, None], positions.clip(0, n_points - 1)]
        return values, positions.astype(float), np.ones(positions.shape, int)
    stride = min(2 * reach + 1, n_points) + 2
    table = aligned((n_points * stride + n_points + 4, LANES), np.float32)
    spans = np.empty((len(curves), n_points, 2), np.int32)
    sums = np.zeros((len(curves), n_points, n_variables))
    penalty = warp.penalty / scale.unit**2 if warp.metric == "adtw" else 0.0
    warped_paths(
        scale.down(template), tiles.values, tiles.lengths[0], reach, penalty, table, stride, spans, sums
    )
    counts = spans[..., 1] - spans[..., 0] + 1
    return sums * (scale.unit / counts[..., None]) + scale.origin, (spans[..., 0] + spans[..., 1]) / 2, counts
