"""What is compared: the curves, their derivatives, or their shapes."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from funcclust.arrays import Floats
from funcclust.compiled.jit import frozen, kernel
from funcclust.curves.grid import Grid
from funcclust.curves.source import Layout
from funcclust.curves.stencil import Stencil

_NORMALIZATIONS = (None, "center", "zscore")


@dataclass(frozen=True)
class Transform:
    """Turns curves into features: first the derivative, then the normalisation of each variable."""

    derivative: int = 0
    normalize: str | None = None

    def __post_init__(self) -> None:
        if self.derivative not in (0, 1, 2):
            raise ValueError(f"derivative is {self.derivative!r}. Give 0, 1 or 2.")
        if self.normalize not in _NORMALIZATIONS:
            raise ValueError(f"normalize is {self.normalize!r}. Choose among {_NORMALIZATIONS}.")

    @property
    def identity(self) -> bool:
        """Whether features are the curves themselves."""
        return not self.derivative and self.normalize is None

    def apply(self, raw: Floats, layout: Layout) -> Floats:
        """Return the features of flat curves."""
        if self.identity:
            return raw
        grid = layout.grid
        if len(grid) <= self.derivative:
            raise ValueError(f"derivative={self.derivative} needs more than {len(grid)} points a curve.")
        values = layout.unflatten(raw)
        if self.derivative:
            values = _differentiate(values, grid, int(self.derivative))
        if self.normalize:
            rows, values = frozen(values).reshape(-1, len(grid)), np.empty(values.shape)
            _normalize(rows, grid.weights, self.normalize == "zscore", values.reshape(rows.shape))
        return frozen(values.reshape(raw.shape))


def _differentiate(values: Floats, grid: Grid, order: int) -> Floats:
    """Return derivatives; those of a curve with gaps are taken over the points that it has."""
    result = values
    for _ in range(order):
        result = _derivative(grid)(result)
    for curve in map(tuple, np.argwhere(np.isnan(result.sum(axis=2)))):
        if len(seen := np.flatnonzero(~np.isnan(values[curve]))) > order:
            stencil, observed = Stencil.derivative(grid.x[seen]), values[curve][seen]
            for _ in range(order):
                observed = stencil(observed)
            result[curve][seen] = observed
    return result


@lru_cache(maxsize=4)
def _derivative(grid: Grid) -> Stencil:
    return Stencil.derivative(grid.x)


@kernel
def _normalize(rows: Floats, weights: Floats, standardize: bool, result: Floats) -> None:
    for i in range(len(rows)):
        total = length = square = 0.0
        for p in range(len(weights)):
            value, weight = rows[i, p], weights[p]
            total += weight * value if value == value else 0.0
            length += weight if value == value else 0.0
        level = total / length
        for p in range(len(weights)):
            gap, weight = rows[i, p] - level, weights[p]
            square += weight * gap * gap if gap == gap else 0.0
        spread = np.sqrt(square / length)
        factor = 1.0 if not standardize else 1 / spread if spread > 1e-14 * abs(level) else 0.0
        for p in range(len(weights)):
            result[i, p] = np.inf if abs(level) == np.inf else (rows[i, p] - level) * factor


def observed_mean(values: Floats, weights: Floats) -> Floats:
    """Return the weighted mean along the last axis, over the values that are not NaN; NaN if none is."""
    means: Floats = values @ (weights / weights.sum())
    gaps = np.isnan(means)
    if gaps.any():
        seen = ~np.isnan(values[gaps])
        with np.errstate(invalid="ignore", divide="ignore"):
            means[gaps] = np.where(seen, values[gaps], 0) @ weights / (seen @ weights)
    return means
