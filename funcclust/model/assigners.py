"""What sends a curve to a cluster."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, column_median
from funcclust.compare.bases.embedding import Embedding, Points
from funcclust.compare.distances.l2 import L2Distance
from funcclust.compare.distances.warped import WarpedDistance, least_of
from funcclust.core.compiled.jit import kernel
from funcclust.core.compiled.tiles import TILE, n_tiles
from funcclust.core.solvers.kernels import FIRST, LABEL, SECOND, nearest_two
from funcclust.core.solvers.search import workspace
from funcclust.core.warping.warps import Warp
from funcclust.curves.gaps import usable
from funcclust.curves.geometry import Geometry
from funcclust.curves.view import Viewed

_OFF_AXES = 5e-3
_DIRECT_WORK = 1 << 21  # Below this many products, finding the centres' axes costs more than it saves.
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


class Assigner(ABC):
    """Sends each curve to the cluster that it is least unlike. A new kind needs only `unlikeness`."""

    by_centers = False  # Whether that is the centre nearest in L2.
    warp: Warp | None = None  # How time may slip between a curve and its centre, if it may.

    @property
    def follows_centers(self) -> bool:
        """Whether the nearest centre labels the fitted curves too, and partial curves go there."""
        return self.by_centers

    @abstractmethod
    def unlikeness(self, curves: Viewed) -> Floats:
        """Return (n_curves, n_clusters) squared dissimilarities; infinite or NaN where there is none."""

    def compare(self, curves: Viewed) -> tuple[Integers, Floats]:
        """Return each curve's cluster, or -1 if it can be compared with none, and its `unlikeness`."""
        return least_of(np.nan_to_num(self.unlikeness(curves), nan=np.inf, posinf=np.inf))

    def labels(self, curves: Viewed) -> Integers:
        """Return the labels of `compare`, sooner if there is a way."""
        return self.compare(curves)[0]

    def plausible(self, curves: Viewed) -> Mask | None:
        """Return the clusters to which each partial curve could belong, if this kind has a way to tell."""
        return None

    def moved(self, centers: Floats, order: Integers) -> "Assigner":
        """Return the assigner for the clusters listed in `order`, which now have these centres."""
        return _Renumbered(self, order)

    def screen(self, embedding: Embedding) -> LabelScreen | None:
        """Return a way to prove labels from the coordinates of the curves, if there is one."""
        return None

    def on_whole_curves(self) -> "Assigner":
        """Return the assigner that labels the curves in the end, if this one serves only the search."""
        return self

    def hierarchy(self) -> tuple[Floats, Integers, Integers] | None:
        """Return a tree's linkage, and the cluster and the fitted row of each leaf, if there is a tree."""
        return None


@dataclass(frozen=True, eq=False)
class _Renumbered(Assigner):
    original: Assigner
    order: Integers

    def unlikeness(self, curves: Viewed) -> Floats:
        return self.original.unlikeness(curves)[:, self.order]


def distance_to(centers: Floats, geometry: Geometry, warp: Warp | None) -> L2Distance | WarpedDistance:
    return L2Distance(centers, geometry) if warp is None else WarpedDistance(centers, geometry, warp)


class NearestCenter(Assigner):
    """The nearest centre under a `warp`, or else in L2: exact, but mostly decided on a few coordinates."""

    def __init__(self, centers: Floats, geometry: Geometry, warp: Warp | None = None) -> None:
        self.centers, self.geometry, self.warp = centers, geometry, warp
        self.by_centers = warp is None
        self.distance = distance_to(centers, geometry, warp)
        # Only centres without gaps have coordinates, and only L2 can be decided on those.
        self.complete = self.by_centers and not (np.isnan(centers) & (geometry.weights > 0)).any()

    def unlikeness(self, curves: Viewed) -> Floats:
        return self.distance.nearest(curves.features)[1]

    def compare(self, curves: Viewed) -> tuple[Integers, Floats]:
        if not self.by_centers:
            return super().compare(curves)
        labels, squares = self.distance.nearest(curves.features)
        return np.where(usable(curves.features, self.geometry.layout), labels, np.int32(-1)), squares

    def labels(self, curves: Viewed) -> Integers:
        if not self.complete or len(curves.raw) * self.centers.size < _DIRECT_WORK:
            return super().labels(curves)
        embedding, screen = self._own_axes
        labels = np.empty(len(curves.raw), np.int32)
        screen.write_labels(embedding.embed(curves.features), 0, labels)
        doubtful = np.flatnonzero(labels == DOUBT)
        labels[doubtful] = super().labels(curves.take(doubtful))
        return labels

    def moved(self, centers: Floats, order: Integers) -> Assigner:
        return NearestCenter(centers, self.geometry, self.warp)

    def screen(self, embedding: Embedding) -> LabelScreen | None:
        return LabelScreen(self.centers, embedding) if self.complete and embedding.orthonormal else None

    @cached_property
    def _own_axes(self) -> tuple[Embedding, LabelScreen]:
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
        return embedding, LabelScreen(self.centers, embedding)


@dataclass(frozen=True, eq=False)
class NearestOnAxes(Assigner):
    """The nearest centre on a few axes, for a fit with a given number of terms.

    A curve with gaps has no coordinates, so it goes to the nearest whole centre.
    """

    whole: NearestCenter
    embedding: Embedding

    def unlikeness(self, curves: Viewed) -> Floats:
        from scipy.spatial.distance import cdist

        counts, axes = self.embedding.root > 0, self.embedding.axes
        points, centers = (
            np.where(counts, self.embedding.centered(rows), 0) @ axes.T
            for rows in (curves.features, self.whole.centers)
        )
        return np.asarray(cdist(points, centers, "sqeuclidean"))

    def labels(self, curves: Viewed) -> Integers:
        with np.errstate(invalid="ignore", over="ignore"):
            labels = super().labels(curves) if self.whole.complete else np.full(len(curves.raw), -1, np.int32)
        others = (labels < 0) | ~usable(curves.features, self.whole.geometry.layout)
        labels[others] = self.whole.labels(curves.take(others))
        return labels

    def on_whole_curves(self) -> Assigner:
        return self.whole

    def moved(self, centers: Floats, order: Integers) -> Assigner:
        return NearestOnAxes(NearestCenter(centers, self.whole.geometry), self.embedding)

    def screen(self, embedding: Embedding) -> LabelScreen | None:
        return LabelScreen(self.whole.centers, embedding, on_axes=True) if self.whole.complete else None
