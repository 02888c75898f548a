"""Real curves as centres: medoids, and medians that fall on a curve."""

from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.compiled.groups import extreme_members, group_totals
from funcclust.compiled.threads import Threads
from funcclust.curves.geometry import column_median
from funcclust.curves.prepared import Curves
from funcclust.curves.source import Span, cut
from funcclust.distances.l2 import L2Distance
from funcclust.fitting.stats import Placed
from funcclust.model.clustering import Clusters
from funcclust.solvers.medoids import swap_medoids

_MOST_DISTANCES = 1 << 22  # Held at once for the swaps; every curve is a candidate up to 2,048 curves.
_RIVALS = 32  # Candidates for each cluster, when the swaps cannot hold that many.
_FARTHEST = 2
_COINCIDENT = 0.01  # Of the usual distance from a median.
_RESTART_WORK = 1 << 21
_MOST_RESTARTS = 12


def snap_medians(curves: Curves, placed: Placed, clusters: Clusters) -> Floats:
    """Return the centres. Weiszfeld's steps only creep towards a median that is a curve, so try that one."""
    centers, labels, k = clusters.centers, placed.labels, clusters.n_clusters
    distances = np.sqrt(np.where(placed.weights > 0, placed.squares, np.nan))
    closest = extreme_members(labels, distances, k)[0]
    costs = group_totals(labels, placed.weights * np.nan_to_num(distances), k)
    typical = costs / group_totals(labels, placed.weights, k)
    near = (distances[closest] > 0) & (distances[closest] < _COINCIDENT * typical)
    if not near.any():
        return centers
    members = curves.features(closest)
    trial = np.where(near[:, None] & ~np.isnan(members), members, centers)
    distance = L2Distance(trial, clusters.geometry)
    squares = [
        distance.squares(curves.features(slice(*span)), labels[slice(*span)]) for span in curves.spans()
    ]
    after = group_totals(labels, placed.weights * np.sqrt(np.nan_to_num(np.concatenate(squares))), k)
    return np.where((after <= costs)[:, None], trial, centers)


def choose_medoids(
    curves: Curves, placed: Placed, clusters: Clusters, rng: np.random.Generator, threads: Threads
) -> Floats:
    """Return the medoids, in the user's units, sought among the curves nearest to the medians."""
    k, n_curves, costs = clusters.n_clusters, len(curves), _Costs.of(curves, placed, clusters)
    members = _by_closeness(curves, placed, clusters)
    medoids = np.array([rows[0] for rows in members])
    quota, all_fit = _MOST_DISTANCES // (n_curves * k), n_curves**2 <= _MOST_DISTANCES
    if quota < _RIVALS and not all_fit:
        groups = [(rows[:_RIVALS], np.flatnonzero(placed.labels == j)) for j, rows in enumerate(members)]
        medoids = np.array(threads.map(lambda pair: costs.most_central(*pair), groups))
    if quota >= 2 or all_fit:
        candidates = np.union1d(np.concatenate(members) if all_fit else _shortlist(members, quota), medoids)
        medoids = candidates[costs.swap(candidates, np.searchsorted(candidates, medoids), rng, threads)]
    return curves.sample(medoids, placed.weights[medoids]).values


def _shortlist(members: list[Integers], quota: int) -> Integers:
    """Return about `quota` curves a cluster: the most central, and the farthest, which may deserve a medoid.

    Large clusters get more, since they are the ones that could use a second medoid.
    """
    sizes = np.sqrt([len(rows) for rows in members])
    counts = np.ceil(quota * sizes / sizes.mean()).astype(int)
    return np.concatenate(
        [np.append(rows[:count], rows[-_FARTHEST:]) for rows, count in zip(members, counts, strict=True)]
    )


def _by_closeness(curves: Curves, placed: Placed, clusters: Clusters) -> list[Integers]:
    """Return each cluster's members, nearest first. Partial curves count only where there are no others."""
    labels, squares, partial = placed.labels, placed.squares, placed.partial
    if curves.scatter(slice(0)) is not None:  # The rows are means, and their members the candidates.
        members = curves.real_features(np.arange(len(squares)))
        squares, partial = clusters.distance.squares(members, labels), clusters.geometry.is_partial(members)
    rows = np.flatnonzero(placed.weights > 0)
    rows = rows[np.argsort(squares[rows])]
    rows = rows[np.argsort(labels[rows].astype(np.int16), kind="stable")]
    groups = np.split(rows, np.cumsum(np.bincount(labels[rows]))[:-1])
    return [group[partial[group] == partial[group].min()] for group in groups]


@dataclass(frozen=True, eq=False)
class _Costs:
    """What the curves would pay at candidate medoids, in a unit that single precision can hold."""

    curves: Curves
    weights: Floats
    clusters: Clusters
    origin: Floats
    scale: float

    @classmethod
    def of(cls, curves: Curves, placed: Placed, clusters: Clusters) -> "_Costs":
        usual = np.sqrt(np.median(placed.squares[placed.weights > 0]))
        return cls(curves, placed.weights, clusters, column_median(clusters.centers), 1 / (usual or 1))

    def distances(self, candidates: Floats, chosen: Integers) -> Floats:
        geometry, rows = self.clusters.geometry, self.curves.features(chosen)
        if np.isnan(candidates.sum() + rows.sum()):
            squares = L2Distance(candidates, geometry).nearest(rows)[1].T * self.scale**2
        else:
            # Expanded squares are precise enough to rank candidates, and far quicker.
            left, right = candidates - self.origin, rows - self.origin
            left *= (root := self.scale * np.sqrt(geometry.weights))
            right *= root
            squares = -2 * left @ right.T
            squares += np.einsum("ij,ij->i", left, left)[:, None]
            squares += np.einsum("ij,ij->i", right, right)
        if (scatter := self.curves.scatter(chosen)) is not None:
            squares += scatter @ np.square(self.scale * geometry.scales) / self.curves.weights[chosen]
        np.sqrt(np.fmin(np.maximum(squares, 0, out=squares), 1e60, out=squares), out=squares)
        return np.asarray(squares)

    def spans(self, n_rows: int) -> list[Span]:
        return cut(n_rows, max(64, min(512, self.curves.block_rows)))

    def most_central(self, rivals: Integers, members: Integers) -> int:
        candidates, blocks = (
            self.curves.real_features(rivals),
            [members[slice(*span)] for span in self.spans(len(members))],
        )
        return int(
            rivals[np.argmin(sum(self.distances(candidates, rows) @ self.weights[rows] for rows in blocks))]
        )

    def swap(
        self, candidates: Integers, start: Integers, rng: np.random.Generator, threads: Threads
    ) -> Integers:
        counted = np.flatnonzero(self.weights)
        features, weights = self.curves.real_features(candidates), self.weights[counted]
        distances = np.empty((len(candidates), len(weights)), np.float32)

        def measure(span: Span) -> None:
            distances[:, slice(*span)] = self.distances(features, counted[slice(*span)])

        threads.map(measure, self.spans(len(weights)))
        n_restarts = min(_MOST_RESTARTS, _RESTART_WORK // distances.size)
        starts = [start, *(rng.choice(len(candidates), len(start), replace=False) for _ in range(n_restarts))]
        found = threads.map(lambda medoids: swap_medoids(distances, weights, medoids), starts)
        return min(found, key=lambda pair: pair[1])[0]
