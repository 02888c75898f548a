"""Measure flat curves against centres with a distance that warps time, in the units of L2."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from funcclust.arrays import LARGEST_VALUE, Floats, Integers
from funcclust.compare.distances.overlap import bridged
from funcclust.core.warping.warps import Warp, match
from funcclust.curves.clock import clock, shortened
from funcclust.curves.geometry import Geometry
from funcclust.curves.replicates import distinct_rows
from funcclust.curves.stencil import Stencil

_MOST_STEPS = 1024


class EqualSteps:
    """Puts flat curves on equal steps over the points that count, with each variable scaled."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry, layout = geometry, geometry.layout
        first, last = np.flatnonzero((geometry.windows >= 0).reshape(layout.shape).any(axis=0))[[0, -1]]
        self._inside, (x, n_steps) = slice(first, last + 1), clock(layout.grid.x[first : last + 1])
        even, kept = np.linspace(0, 1, n_steps), shortened(np.linspace(0, 1, n_steps), _MOST_STEPS)
        is_even = len(x) == n_steps and np.allclose(x, even, rtol=0, atol=0.01 / n_steps)
        self._onto = None if is_even else Stencil.interpolation(x, even, 1.0)
        self._back = None if is_even and len(kept) == n_steps else Stencil.interpolation(kept, x, 1.0)
        # This is the length of time that one point stands for.
        self.step = float(layout.grid.weights[self._inside].sum() / min(n_steps, _MOST_STEPS))
        counted = (geometry.weights > 0).reshape(layout.shape).any(axis=1)
        self.variables = np.flatnonzero(counted & (geometry.scales > 0))

    def of(self, rows: Floats) -> Floats:
        """Return (n_curves, n_steps, n_variables). Variables without weight are left out."""
        values = self.geometry.layout.unflatten(rows)[:, self.variables, self._inside]
        values = shortened(values if self._onto is None else self._onto(values), _MOST_STEPS)
        return np.asarray(values.swapaxes(1, 2) * self.geometry.scales[self.variables])

    def flat(self, curves: Floats, like: Floats) -> Floats:
        """Undo `of`, taking what it left out from the flat curves `like`."""
        rows = like.astype(np.float64)
        values: Floats = (curves / self.geometry.scales[self.variables]).swapaxes(1, 2)
        values = values if self._back is None else self._back(values)
        self.geometry.layout.unflatten(rows)[:, self.variables, self._inside] = values
        return rows


def least_of(squares: Floats) -> tuple[Integers, Floats]:
    """Return the column of each row's least square, or -1 if none is finite, and the squares themselves."""
    labels = np.where(np.isfinite(squares).any(axis=1), squares.argmin(axis=1), -1)
    return labels.astype(np.int32), squares


class WarpedDistance:
    """A distance with the methods of `L2Distance`. A partial curve is compared on its own span."""

    def __init__(self, centers: Floats, geometry: Geometry, warp: Warp) -> None:
        self.centers, self.warp, self._steps = centers, warp, EqualSteps(geometry)
        self._centers = self._steps.of(bridged(centers, geometry.layout))

    def nearest(self, rows: Floats) -> tuple[Integers, Floats]:
        """Return each row's nearest centre, or -1, and its squared distances to all of them."""
        return least_of(self._squares(rows, self._centers))

    def squares(self, rows: Floats, labels: Integers) -> Floats:
        """Return each row's squared distance to the given centre; NaN for label -1."""
        squares = np.full(len(rows), np.nan)
        for label in np.unique(labels[labels >= 0]):
            squares[labels == label] = self._squares(rows[labels == label], self._centers[[label]])[:, 0]
        return squares

    def aligned(self, rows: Floats, labels: Integers) -> Floats:
        """Return each row on the time of its centre."""
        curves = self._steps.of(rows)
        for group, span, variables in self._parts(rows, curves):
            for label in np.unique(labels[group][labels[group] >= 0]):
                cells = np.ix_(group[labels[group] == label], span, variables)
                centre = self._centers[label][np.ix_(span, variables)]
                curves[cells] = match(self._on(len(span)), centre, curves[cells])[0]
        return np.asarray(self._steps.flat(curves, rows) + 0 * rows)

    def _squares(self, rows: Floats, centers: Floats) -> Floats:
        squares, curves = np.full((len(rows), len(centers)), np.inf), self._steps.of(rows)
        for group, span, variables in self._parts(rows, curves):
            whole = len(group) * len(span) * len(variables) == curves.size
            ours = curves if whole else curves[np.ix_(group, span, variables)]
            theirs = centers[:, span][..., variables]
            stretch = self._steps.step * centers[0].size / theirs[0].size
            squares[group] = self._on(len(span)).squares(ours, theirs) * stretch
        return squares

    def _on(self, n_steps: int) -> Warp:
        """Return the warp that allows the same shift in time on a shorter span."""
        window = self.warp.window and min(1, self.warp.window * self._centers.shape[1] / n_steps)
        return replace(self.warp, window=window)

    def _parts(self, rows: Floats, curves: Floats) -> Iterator[tuple[Integers, Integers, Integers]]:
        """Bridge the gaps in `curves`, and yield those that have the same steps and variables."""
        n_steps, n_variables = curves.shape[1:]
        curves[abs(curves) >= LARGEST_VALUE] = np.inf
        faulty = ~np.isfinite(curves.sum(axis=(1, 2)))
        if not faulty.all():
            yield np.flatnonzero(~faulty), np.arange(n_steps), np.arange(n_variables)
        if not faulty.any():
            return
        some = np.flatnonzero(faulty & ~np.isinf(curves).any(axis=(1, 2)))
        curves[some] = self._steps.of(bridged(rows[some], self._steps.geometry.layout))
        known = ~np.isnan(curves[some])
        present = np.asarray(known.any(axis=1))
        seen = np.asarray((known | ~present[:, None]).all(axis=2))
        keys = np.c_[seen.argmax(axis=1), n_steps - seen[:, ::-1].argmax(axis=1), present]
        valid = keys[present.any(axis=1) & (seen.sum(axis=1) > 1)]
        for key in valid[distinct_rows(valid)[0]]:
            group = some[(keys == key).all(axis=1) & seen.any(axis=1)]
            yield group, np.arange(*key[:2]), np.flatnonzero(key[2:])
