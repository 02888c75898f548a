"""The nearest whole-curve centre of each curve: exact, but mostly decided on a few coordinates."""

from functools import cached_property

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.bases.embedding import Embedding, Points
from funcclust.compiled.jit import kernel
from funcclust.compiled.tiles import TILE, n_tiles
from funcclust.curves.geometry import Geometry, column_median
from funcclust.curves.partial import Ruler
from funcclust.curves.prepared import usable
from funcclust.solvers.kernels import FIRST, LABEL, SECOND, nearest_two
from funcclust.solvers.search import workspace

DOUBT = -2
_OFF_AXES = 5e-3
_DIRECT_WORK = 1 << 21  # Below this many products, finding the centres' axes costs more than it saves.


class Screen:
    """Proves labels from embedded coordinates, where the residuals are too small to change them."""

    def __init__(self, centers: Floats, embedding: Embedding) -> None:
        vectors = np.nan_to_num(embedding.centered(centers))
        inside = vectors @ embedding.axes.T
        outside = np.linalg.norm(vectors - inside @ embedding.axes, axis=1)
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


class Assigner:
    """Labels flat curves by their nearest centre; -1 for one that cannot be measured."""

    def __init__(self, centers: Floats, geometry: Geometry) -> None:
        self.centers, self.geometry = centers, geometry
        self.ruler = Ruler(centers, geometry)
        self.complete = not (np.isnan(centers) & (geometry.weights > 0)).any()

    def labels(self, rows: Floats) -> Integers:
        """Return the label of each row."""
        if not self.complete or len(rows) * self.centers.size < _DIRECT_WORK:
            return self._exact(rows)
        embedding, screen = self._own_axes
        labels = np.empty(len(rows), np.int32)
        screen.write_labels(embedding.embed(rows), 0, labels)
        doubtful = np.flatnonzero(labels == DOUBT)
        labels[doubtful] = self._exact(rows[doubtful])
        return labels

    def _exact(self, rows: Floats) -> Integers:
        return np.where(usable(rows), self.ruler.nearest(rows)[0], np.int32(-1))

    @cached_property
    def _own_axes(self) -> tuple[Embedding, Screen]:
        """Only the span of the centres can tell them apart."""
        centers, root = np.nan_to_num(self.centers), np.sqrt(self.geometry.weights)
        origin = centers[np.argmin(np.abs(centers - column_median(centers)) @ root)]
        vectors = (centers - origin) * root
        lengths = np.linalg.norm(vectors, axis=1)
        if not lengths.any():
            vectors, lengths = root[None], np.ones(1)
        parts, sizes, axes = np.linalg.svd(vectors[lengths > 0], full_matrices=False)
        # What the centres have off these axes is too small to leave many labels in doubt.
        beyond = np.cumsum(np.square(parts * sizes)[:, ::-1], axis=1).max(axis=0)
        axes = axes[: max(1, np.count_nonzero(beyond > (_OFF_AXES * lengths[lengths > 0].min()) ** 2))]
        embedding = Embedding(origin, root / np.median(lengths[lengths > 0]), axes)
        return embedding, Screen(self.centers, embedding)
