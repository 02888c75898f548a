"""The layout in which kernels hold points.

Point ``i`` is ``tiles[i // TILE, :, i % TILE]``, so one vector load gives the same coordinate of
many points. Distances then need no sum across lanes.
"""

import math
from typing import Any

import numpy as np
from numba.core import config
from numba.core.codegen import get_host_cpu_features

from funcclust.arrays import Array, Floats

# A tile fills four vector registers. numba files its cache by these same features.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
SHIFT = 6 if "+avx512f" in _FEATURES else 5
TILE = 1 << SHIFT
LANE = TILE - 1


def aligned(shape: tuple[int, ...], dtype: Any) -> Floats:
    """Return an uninitialised array that starts on a cache line; a load across two lines costs double."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(n_bytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return np.ndarray(shape, dtype, memory, start)


def n_tiles(n_points: int) -> int:
    return -(-n_points // TILE)


def empty_tiles(n_points: int, n_axes: int, dtype: Any) -> Floats:
    """Return room for points, with the unused lanes of the last tile zeroed."""
    tiles = aligned((n_tiles(n_points), n_axes, TILE), dtype)
    tiles[-1:] = 0
    return tiles


def to_tiles(rows: Floats) -> Floats:
    """Lay out (n_points, n_axes) rows as tiles."""
    tiles = empty_tiles(len(rows), rows.shape[1], rows.dtype)
    whole, rest = divmod(len(rows), TILE)
    tiles[:whole] = rows[: whole * TILE].reshape(whole, TILE, rows.shape[1]).swapaxes(1, 2)
    tiles[whole:, :, :rest] = rows[whole * TILE :].T
    return tiles


def take(tiles: Floats, index: Array) -> Floats:
    """Return the chosen points as rows."""
    return tiles[index >> SHIFT, :, index & LANE]


def put(tiles: Floats, index: Array, rows: Floats) -> None:
    """Overwrite the chosen points."""
    tiles[index >> SHIFT, :, index & LANE] = rows
