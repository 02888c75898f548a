"""The compact coordinates in which the search runs: a few axes, centred, in single precision."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from funcclust.arrays import Floats
from funcclust.core.compiled.jit import frozen, kernel
from funcclust.core.compiled.lanes import add_up, convert, cycle, load, prefetch, repeat, store
from funcclust.core.compiled.tiles import LANE, SHIFT, TILE, aligned, empty_tiles, take

_LANES = TILE // 4  # This many lanes fill one register.
_POWER_STEPS = 2  # With one, a faint cluster in white noise is smeared over many axes.
_ROWS = 8  # The rows whose sums one pass keeps in registers.


@dataclass(frozen=True, eq=False)
class Points:
    """Embedded curves. The arrays are padded to whole tiles."""

    tiles: Floats
    norms: Floats  # The distance from the origin. It is not finite if the curve has a gap or an infinity.
    residuals: Floats  # An upper bound on the distance from the span of the axes, whatever the rounding.


@dataclass(frozen=True, eq=False)
class Embedding:
    """Maps a flat curve `y` to ``axes @ (root * (y - origin))``."""

    origin: Floats
    root: Floats  # Square roots of the weights, over a typical distance so that no square overflows.
    axes: Floats  # (n_axes, n_values)
    dtype: Any = np.float32
    orthonormal: bool = True  # Random axes are not, and leave no residual that means anything.

    @property
    def rounding(self) -> float:
        """A generous bound on the relative error of coordinates."""
        return float(np.finfo(self.dtype).eps * (32 + 2 * np.sqrt(len(self.origin))))

    def allocate(self, n_curves: int) -> Points:
        tiles = empty_tiles(n_curves, len(self.axes), self.dtype)
        return Points(tiles, np.zeros(len(tiles) * TILE), np.zeros(len(tiles) * TILE, self.dtype))

    def write(self, rows: Floats, points: Points, first: int) -> None:
        """Embed flat curves, and store them from position `first`."""
        scratch = aligned((_ROWS, (rows.shape[1] // _LANES + 1) * _LANES), self.dtype)
        scratch[:, rows.shape[1] :] = 0
        sums = aligned((_ROWS, len(self._panels) * _LANES), self.dtype)
        stored = (points.tiles, points.norms, points.residuals)
        _project(frozen(rows), *self._centring, self._panels, self.rounding, scratch, sums, first, *stored)

    def embed(self, rows: Floats) -> Points:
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
    def _centring(self) -> tuple[Floats, Floats]:
        """The origin and the root, each at the start of a cache line."""
        origin, root = (aligned(self.origin.shape, np.float64) for _ in range(2))
        origin[:], root[:] = self.origin, self.root
        return origin, root

    @cached_property
    def _panels(self) -> Floats:
        """The axes in groups. A vector holds two neighbouring values of each axis of its group."""
        n_panels, n_pairs = -(-len(self.axes) // (_LANES // 2)), -(-len(self.origin) // 2)
        padded = np.zeros((n_panels * _LANES // 2, 2 * n_pairs), self.dtype)
        padded[: len(self.axes), : len(self.origin)] = self.axes
        panels = aligned((n_panels, n_pairs, _LANES // 2, 2), self.dtype)
        panels[:] = padded.reshape(n_panels, _LANES // 2, n_pairs, 2).swapaxes(1, 2)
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
    n_values, n_pairs, width, stride = rows.shape[1], panels.shape[1], sums.shape[1], scratch.shape[1]
    whole = n_values - n_values % _LANES
    # While one group of rows is worked on, the next is fetched from memory, at an even pace.
    fetch_step = _ROWS * n_values * 256 // (_ROWS * whole // _LANES + len(panels) * n_pairs)
    for start in range(0, len(rows), _ROWS):
        count = min(_ROWS, len(rows) - start)
        fetch = (start + _ROWS) * n_values * 256
        for b in range(_ROWS):
            i = start + min(b, count - 1)
            squares = repeat(origin, 0, _LANES)
            for p in range(0, whole, _LANES):
                prefetch(rows, fetch >> 8)
                prefetch(rows, (fetch + fetch_step // 2) >> 8)
                fetch += fetch_step
                # Centre in double precision: an offset would swallow the digits of a float.
                values = convert(origin, load(rows, i * n_values + p, _LANES))
                values = (values - load(origin, p, _LANES)) * load(root, p, _LANES)
                store(scratch, b * stride + p, convert(scratch, values))
                squares += values * values
            total = add_up(squares)
            for p in range(whole, n_values):
                value = (rows[i, p] - origin[p]) * root[p]
                scratch[b, p] = value
                total += value * value
            norms[first + i] = np.sqrt(total)
        for panel in range(len(panels)):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = repeat(panels, 0, _LANES)
            for pair in range(n_pairs):
                prefetch(rows, fetch >> 8)
                fetch += fetch_step
                axes, p = load(panels, (panel * n_pairs + pair) * _LANES, _LANES), 2 * pair
                s0 += axes * cycle(load(scratch, p, 2), _LANES)
                s1 += axes * cycle(load(scratch, p + stride, 2), _LANES)
                s2 += axes * cycle(load(scratch, p + 2 * stride, 2), _LANES)
                s3 += axes * cycle(load(scratch, p + 3 * stride, 2), _LANES)
                s4 += axes * cycle(load(scratch, p + 4 * stride, 2), _LANES)
                s5 += axes * cycle(load(scratch, p + 5 * stride, 2), _LANES)
                s6 += axes * cycle(load(scratch, p + 6 * stride, 2), _LANES)
                s7 += axes * cycle(load(scratch, p + 7 * stride, 2), _LANES)
            for b, lanes in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                store(sums, b * width + panel * _LANES, lanes)
        for b in range(count):
            i = first + start + b
            kept = 0.0
            for axis in range(tiles.shape[1]):
                value = sums[b, 2 * axis] + sums[b, 2 * axis + 1]
                tiles[i >> SHIFT, axis, i & LANE] = value
                kept += float(value) ** 2
            residuals[i] = np.sqrt(max(norms[i] ** 2 * (1 + 2 * rounding) - kept, 0))


def principal_axes(vectors: Floats, rank: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return up to `rank` leading orthonormal axes of the rows, and the rows' squared norm along each."""
    basis = None
    if min(vectors.shape) > 1.5 * rank:
        # Subspace iteration: a full decomposition would take longer than the rest of a small fit.
        basis = vectors.T @ (rng.random((len(vectors), rank), dtype=vectors.dtype) - 0.5)
        for _ in range(_POWER_STEPS):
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
