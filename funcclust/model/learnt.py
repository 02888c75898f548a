"""The assigners of the methods beside k-means: the nearest members, and a mixture."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from funcclust.arrays import Floats, Integers, cut
from funcclust.compare.distances.l2 import L2Distance
from funcclust.compare.distances.warped import WarpedDistance
from funcclust.core.warping.warps import Warp
from funcclust.curves.geometry import Geometry
from funcclust.curves.replicates import distinct_rows
from funcclust.curves.view import Viewed
from funcclust.model.assigners import Assigner, distance_to

_MOST_DISTANCES = 1 << 20  # At most this many distances are held at once.


@dataclass(frozen=True, eq=False)
class NearestMembers(Assigner):
    """A curve that was clustered keeps its cluster. Any other follows the members that it is nearest to."""

    geometry: Geometry
    members: Floats
    groups: Integers  # The cluster of each member, or -1.
    searched: Integers  # The members that new curves are compared with.
    search: Warp
    n_neighbours: int
    warp: Warp | None = None
    linkage: Floats | None = None  # A hierarchy also keeps its tree,
    rows: Integers | None = None  # and the row of each member among the fitted curves.

    def hierarchy(self) -> tuple[Floats, Integers, Integers] | None:
        return None if self.linkage is None or self.rows is None else (self.linkage, self.groups, self.rows)

    @cached_property
    def _known(self) -> dict[bytes, int]:
        return dict(zip(map(bytes, self.members), self.groups.tolist(), strict=True))

    @cached_property
    def _distance(self) -> L2Distance | WarpedDistance:
        warp = None if self.search.metric == "l2" else self.search
        return distance_to(self.members[self.searched], self.geometry, warp)

    def _recognised(self, curves: Viewed) -> Integers:
        rows = curves.features.astype(np.float64)
        return np.array([self._known.get(bytes(row), -1) for row in rows], np.int32)

    def unlikeness(self, curves: Viewed) -> Floats:
        spans = cut(len(curves.features), _MOST_DISTANCES // len(self.searched) + 1) or [(0, 0)]
        found = [self._distance.nearest(curves.features[slice(*span)])[1] for span in spans]
        k, known = int(self.groups.max()) + 1, self._recognised(curves)
        squares = np.vstack([votes(some, self.groups[self.searched], k, self.n_neighbours) for some in found])
        rows = np.flatnonzero(known >= 0)
        squares = np.maximum(squares, np.finfo(float).tiny)
        squares[rows, known[rows]] *= squares[rows].argmin(axis=1) == known[rows]
        return squares

    def labels(self, curves: Viewed) -> Integers:
        labels = self._recognised(curves)
        if (new := labels < 0).any():
            labels[new] = super().labels(curves.take(new))
        return labels

    def moved(self, centers: Floats, order: Integers) -> Assigner:
        numbers = np.full(self.groups.max() + 2, -1)
        numbers[order] = np.arange(len(order))
        return replace(self, groups=numbers[self.groups])


@np.errstate(divide="ignore")
def votes(squares: Floats, groups: Integers, k: int, n_neighbours: int) -> Floats:
    """Return how unlike each cluster each row is. Its nearest members count by their inverse squares."""
    last = min(n_neighbours, squares.shape[1]) - 1
    near = squares <= np.partition(squares, last, axis=1)[:, last, None]
    unlikeness = np.empty((len(squares), k))
    for cluster in range(k):
        own = squares[:, groups == cluster]
        pull = np.where(near[:, groups == cluster], 1 / own, 0).sum(axis=1)
        unlikeness[:, cluster] = np.minimum(1 / pull, own.min(axis=1, initial=np.inf))
    return unlikeness


@dataclass(frozen=True, eq=False)
class Components:
    """Gaussians, each with the `variances` along its own `axes`. Beyond its subspace those are all equal."""

    shares: Floats  # (k,)
    means: Floats  # (k, n_terms)
    axes: Floats  # (k, n_terms, n_terms), in columns.
    variances: Floats  # (k, n_terms)
    dimensions: Integers  # (k,)

    def log_densities(self, points: Floats) -> Floats:
        """Return (n_points, k): the logarithm of each share times each density."""
        white = (points - self.means[:, None]) @ (self.axes / np.sqrt(self.variances)[:, None])
        heights = np.log(self.shares) - np.log(2 * np.pi * self.variances).sum(axis=1) / 2
        return np.asarray(heights - np.einsum("kij,kij->ik", white, white) / 2)

    def take(self, order: Integers) -> "Components":
        return Components(*(each[order] for each in vars(self).values()))


@dataclass(frozen=True, eq=False)
class LikeliestComponent(Assigner):
    """The component of a Gaussian mixture that a curve most likely comes from."""

    geometry: Geometry
    origin: Floats
    functions: Floats  # (n_terms, n_values), orthonormal under the geometry's weights.
    noise: float  # The variance along each direction that the functions leave out.
    components: Components
    bic: Floats  # (n_tried, 2): each k, and its criterion.

    @np.errstate(invalid="ignore", over="ignore")
    def unlikeness(self, curves: Viewed) -> Floats:
        """Return -2 times the logarithm of the probability of each component."""
        root = np.sqrt(self.geometry.weights)
        offsets, basis = np.where(root > 0, (curves.features - self.origin) * root, 0), self.functions * root
        logs, gaps = self.components.log_densities(offsets @ basis.T), np.isnan(offsets)
        partial = np.flatnonzero(gaps.any(axis=1))
        firsts, kinds = distinct_rows(gaps[partial])
        for kind, missing in enumerate(gaps[partial[firsts]]):
            rows, seen = partial[kinds == kind], ~missing & (root > 0)
            logs[rows] = self._marginal(offsets[rows][:, seen], basis[:, seen]) if seen.any() else np.nan
        logs -= logs.max(axis=1, keepdims=True)
        return np.asarray(2 * (np.log(np.exp(logs).sum(axis=1, keepdims=True)) - logs))

    def _marginal(self, offsets: Floats, basis: Floats) -> Floats:
        """Return the log densities of the observed values, but for a term that all components share."""
        mixing, sizes, directions = np.linalg.svd(basis, full_matrices=False)
        points, seen, parts = offsets @ directions.T, mixing * sizes, self.components
        logs = np.empty((len(points), len(parts.shares)))
        for j, mean in enumerate(parts.means):
            factor = seen.T @ parts.axes[j] * np.sqrt(parts.variances[j])
            lower = np.linalg.cholesky(factor @ factor.T + np.diag(self.noise * (1 + 1e-6 - sizes**2)))
            white = np.linalg.solve(lower, (points - mean @ seen).T)
            height = np.log(parts.shares[j]) - np.log(np.diag(lower)).sum()
            logs[:, j] = height - np.square(white).sum(axis=0) / 2
        return logs

    def moved(self, centers: Floats, order: Integers) -> Assigner:
        return replace(self, components=self.components.take(order))
