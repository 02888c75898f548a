"""What is compared: the curves, their derivatives, or their shapes."""

from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Floats
from funcclust.compiled.jit import frozen
from funcclust.curves.source import Layout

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
        values = layout.unflatten(raw).astype(np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            for _ in range(int(self.derivative)):
                # Without its level, a constant has a slope of exactly zero on any grid.
                values -= np.nan_to_num(values[..., :1])
                values = np.gradient(values, grid.x, axis=-1, edge_order=2 if len(grid) > 2 else 1)
            if self.normalize:
                level = observed_mean(values, grid.weights)[..., None]
                values -= level
            if self.normalize == "zscore":
                spread = np.sqrt(observed_mean(np.square(values), grid.weights))[..., None]
                values /= np.where(spread > 1e-14 * np.abs(level), spread, np.inf)
        return frozen(values.reshape(raw.shape))


def observed_mean(values: Floats, weights: Floats) -> Floats:
    """Return the weighted mean along the last axis, over the values that are not NaN; NaN if none is."""
    means: Floats = values @ (weights / weights.sum())
    gaps = np.isnan(means)
    if gaps.any():
        seen = ~np.isnan(values[gaps])
        with np.errstate(invalid="ignore", divide="ignore"):
            means[gaps] = np.where(seen, values[gaps], 0) @ weights / (seen @ weights)
    return means
