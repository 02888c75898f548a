"""The compact coordinates in which the search runs: a few axes, centred, in single precision."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from funcclust.arrays import Floats
from funcclust.compiled.jit import frozen, kernel
from funcclust.compiled.lanes import add_product, load, prefetch, repeat, store
from funcclust.compiled.tiles import LANE, SHIFT, TILE, aligned, empty_tiles, take

_AXES, _ROWS = 16, 8  # One pass keeps this many sums in registers.


@dataclass(frozen=True, eq=False)
class Points:
    """Embedded curves. The arrays are padded to whole tiles."""

    tiles: Floats
    norms: Floats  # Distance from the origin; not finite if the curve has a gap or an infinity.
    residuals: Floats  # At least the distance from the span of the axes, whatever the rounding.


@dataclass(frozen=True, eq=False)
class Embedding:
    """Maps a flat curve `y` to ``axes @ (root * (y - origin))``."""

    origin: Floats
    root: Floats  # Square roots of the weights, over a typical distance so that no square overflows.
    axes: Floats  # (n_axes, n_values)
    dtype: Any = np.float32

    @property
    def rounding(self) -> float:
        """A generous bound on the relative error of coordinates."""
        return float(np.finfo(self.dtype).eps * (32 + 2 * np.sqrt(len(self.origin))))

    def allocate(self, n_curves: int) -> Points:
        """Return room for this many curves."""
        tiles = empty_tiles(n_curves, len(self.axes), self.dtype)
        return Points(tiles, np.zeros(len(tiles) * TILE), np.zeros(len(tiles) * TILE, self.dtype))

    def write(self, rows: Floats, points: Points, first: int) -> None:
        """Embed flat curves, and store them from position `first`."""
        scratch = aligned((_ROWS, rows.shape[1] + _AXES), self.dtype)
        sums = aligned((_ROWS, len(self._panels) * _AXES), self.dtype)
        stored = (points.tiles, points.norms, points.residuals)
        _project(
            frozen(rows), self.origin, self.root, self._panels, self.rounding, scratch, sums, first, *stored
        )

    def embed(self, rows: Floats) -> Points:
        """Embed flat curves."""
        points = self.allocate(len(rows))
        self.write(rows, points, 0)
        return points

    def coordinates(self, rows: Floats) -> Floats:
        """Return (n_curves, n_axes) coordinates."""
        return take(self.embed(rows).tiles, np.arange(len(rows)))

    def centered(self, rows: Floats) -> Floats:
        """Return flat curves as vectors whose Euclidean distance is the curves' distance."""
        vectors = rows - self.origin
        vectors *= self.root
        return vectors

    @cached_property
    def _panels(self) -> Floats:
        """The axes in groups, each (n_values, _AXES)."""
        n_panels = -(-len(self.axes) // _AXES)
        padded = np.zeros((n_panels * _AXES, len(self.origin)), self.dtype)
        padded[: len(self.axes)] = self.axes
        panels = aligned((n_panels, len(self.origin), _AXES), self.dtype)
        panels[:] = padded.reshape(n_panels, _AXES, -1).swapaxes(1, 2)
        return panels


@kernel
def _project(
    rows: Floats,
    origin: Floats,
    root: Floats,
    panels: Floats,
    rounding: float,
    scratch: Floats,
    sums: Floats,
    first: int,
    tiles: Floats,
    norms: Floats,
    residuals: Floats,
) -> None:
    """Centre, check, project and measure the residual in one read of the rows."""
    n_values, width = rows.shape[1], sums.shape[1]
    # While one group of rows is multiplied, the next is fetched from memory.
    fetch_step = _ROWS * 256 // len(panels)
    for start in range(0, len(rows), _ROWS):
        count = min(_ROWS, len(rows) - start)
        for b in range(_ROWS):
            i = start + min(b, count - 1)
            total = 0.0
            for p in range(n_values):
                # Centre in double precision: an offset would swallow the digits of a float.
                value = (rows[i, p] - origin[p]) * root[p]
                scratch[b, p] = value
                total += value * value
            norms[first + i] = np.sqrt(total)
        fetch = (start + _ROWS) * n_values * 256
        for panel in range(len(panels)):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = repeat(panels, 0, _AXES)
            for p in range(n_values):
                prefetch(rows, fetch >> 8)
                fetch += fetch_step
                axes = load(panels, (panel * n_values + p) * _AXES, _AXES)
                s0 = add_product(s0, axes, repeat(panels, scratch[0, p], _AXES))
                s1 = add_product(s1, axes, repeat(panels, scratch[1, p], _AXES))
                s2 = add_product(s2, axes, repeat(panels, scratch[2, p], _AXES))
                s3 = add_product(s3, axes, repeat(panels, scratch[3, p], _AXES))
                s4 = add_product(s4, axes, repeat(panels, scratch[4, p], _AXES))
                s5 = add_product(s5, axes, repeat(panels, scratch[5, p], _AXES))
                s6 = add_product(s6, axes, repeat(panels, scratch[6, p], _AXES))
                s7 = add_product(s7, axes, repeat(panels, scratch[7, p], _AXES))
            for b, lanes in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                store(sums, b * width + panel * _AXES, lanes)
        for b in range(count):
            i = first + start + b
            kept = 0.0
            for axis in range(tiles.shape[1]):
                tiles[i >> SHIFT, axis, i & LANE] = sums[b, axis]
                kept += float(sums[b, axis]) ** 2
            residuals[i] = np.sqrt(max(norms[i] ** 2 * (1 + 2 * rounding) - kept, 0))


def principal_axes(vectors: Floats, rank: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return up to `rank` leading orthonormal axes of the rows, and the rows' squared norm along each."""
    basis = None
    if min(vectors.shape) > 1.5 * rank:
        # Subspace iteration: a full decomposition would take longer than the rest of a small fit.
        basis = vectors.T @ rng.standard_normal((len(vectors), rank), dtype=vectors.dtype)
        for _ in range(2):
            basis = vectors.T @ (vectors @ np.linalg.qr(basis)[0])
    elif len(vectors) < vectors.shape[1]:
        basis = vectors.T
    if basis is not None:
        basis = np.linalg.qr(basis.astype(np.float64))[0]
        vectors = vectors @ basis.astype(vectors.dtype)
    vectors = vectors.astype(np.float64)
    energies, turns = np.linalg.eigh(vectors.T @ vectors)
    axes = turns.T if basis is None else (basis @ turns).T
    return axes[::-1][:rank], np.maximum(energies[::-1][:rank], 0)
