"""Prove the nearest centre from a curve's few coordinates, so that the whole curve need not be read."""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.compare.bases.embedding import Embedding, Points
from funcclust.core.compiled.jit import kernel
from funcclust.core.compiled.tiles import TILE, n_tiles
from funcclust.core.solvers.kernels import FIRST, LABEL, SECOND, nearest_two
from funcclust.core.solvers.search import workspace

DOUBT = -2


class LabelScreen:
    """Labels the curves whose residuals are too small to change the answer.

    With `on_axes`, only what the centres have on the axes counts, and no residual can change it.
    """

    def __init__(self, centers: Floats, embedding: Embedding, on_axes: bool = False) -> None:
        vectors = np.nan_to_num(embedding.centered(centers))
        inside = vectors @ embedding.axes.T
        outside = np.linalg.norm(vectors - inside @ embedding.axes, axis=1) * (not on_axes)
        with np.errstate(over="ignore"):
            self._centers = np.c_[inside, outside].astype(embedding.dtype)
        self._rounding = embedding.rounding

    def write_labels(self, points: Points, start: int, labels: Integers) -> None:
        """Fill `labels` for the points from `start`, a whole number of tiles in; `DOUBT` where unproved."""
        tiles = points.tiles[start // TILE : n_tiles(start + len(labels))]
        found = workspace(tiles)
        # With the residual as one more coordinate, distances are lower bounds on the true ones.
        nearest_two(tiles, self._centers, found, points.residuals[start:])
        _prove(found, points.norms[start:], points.residuals[start:], self._centers, self._rounding, labels)


@kernel
def _prove(
    found: Floats, norms: Floats, residuals: Floats, centers: Floats, rounding: float, labels: Integers
) -> None:
    for i in range(len(labels)):
        label = int(found[LABEL, i])
        farthest = np.sqrt(found[FIRST, i] + 4 * residuals[i] * centers[label, -1])
        proved = np.sqrt(found[SECOND, i]) - farthest > 4 * rounding * (norms[i] + farthest)
        labels[i] = label if proved else DOUBT
