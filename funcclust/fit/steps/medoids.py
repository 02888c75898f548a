"""Real curves as centres: medoids, and medians that fall on a curve."""

import numpy as np

from funcclust.arrays import Floats, Integers, Span, column_median, cut, squared_distances
from funcclust.compare.distances.l2 import L2Distance
from funcclust.core.compiled.groups import extreme_members, group_totals
from funcclust.core.compiled.threads import Threads
from funcclust.core.solvers.medoids import swap_medoids
from funcclust.curves.prepared import Curves
from funcclust.fit.steps.stats import ClusterStats, Placed
from funcclust.model.clustering import Clusters

_MOST_DISTANCES = 1 << 22  # The swaps hold this many distances, enough for all pairs of 2,048 curves.
_FARTHEST = 2  # This many far curves of each cluster are candidates, as they may deserve their own medoid.
_COINCIDENT = 0.01  # A curve within this share of the usual distance may be the median itself.
_RESTART_WORK = 1 << 21
_MOST_RESTARTS = 12


def snap_medians(curves: Curves, placed: Placed, clusters: Clusters, threads: Threads) -> Floats:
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
    squares = ClusterStats.of(curves, clusters.moved(trial, np.arange(k)), threads, labels)[1].squares
    after = group_totals(labels, placed.weights * np.sqrt(np.nan_to_num(squares)), k)
    return np.where((after <= costs)[:, None], trial, centers)


def choose_medoids(
    curves: Curves, placed: Placed, clusters: Clusters, rng: np.random.Generator, threads: Threads
) -> Floats:
    """Return the medoids, in the user's units, sought among the curves nearest to the medians."""
    members = _by_closeness(curves, placed, clusters)
    medoids = np.array([rows[0] for rows in members])
    quota = _MOST_DISTANCES // (len(curves) * clusters.n_clusters)
    all_fit = len(curves) ** 2 <= _MOST_DISTANCES
    # A swap moves curves between clusters, which only the nearest centre can follow.
    if (quota >= 2 or all_fit) and clusters.by_centers:
        shortlist = members if all_fit else [np.append(rows[:quota], rows[-_FARTHEST:]) for rows in members]
        candidates = np.unique(np.concatenate(shortlist))
        distances = _distances(curves, candidates, placed, clusters, threads)
        weights, start = placed.weights[placed.weights > 0], np.searchsorted(candidates, medoids)
        n_restarts = min(_MOST_RESTARTS, _RESTART_WORK // distances.size)
        starts = [start, *(rng.choice(len(candidates), len(start), replace=False) for _ in range(n_restarts))]
        found = threads.map(lambda chosen: swap_medoids(distances, weights, chosen), starts)
        medoids = candidates[min(found, key=lambda pair: pair[1])[0]]
    return curves.sample(medoids, placed.weights[medoids]).values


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


def _distances(
    curves: Curves, candidates: Integers, placed: Placed, clusters: Clusters, threads: Threads
) -> Floats:
    """Return what each curve with a weight would pay at each candidate, in a unit for single precision."""
    geometry, counted = clusters.geometry, np.flatnonzero(placed.weights)
    scale = 1 / (np.sqrt(np.median(placed.squares[counted])) or 1)
    origin, root = column_median(clusters.centers), scale * np.sqrt(geometry.weights)
    features = curves.real_features(candidates)
    left = (features - origin) * root
    distances = np.empty((len(candidates), len(counted)), np.float32)

    def measure(span: Span) -> None:
        chosen = counted[slice(*span)]
        rows = curves.features(chosen)
        if np.isnan(features.sum() + rows.sum()):
            squares = L2Distance(features, geometry).nearest(rows)[1].T * scale**2
        else:
            # Expanded squares are precise enough to rank candidates, and far quicker.
            squares = squared_distances(left, (rows - origin) * root)
        if (scatter := curves.scatter(chosen)) is not None:
            squares += scatter @ np.square(scale * geometry.scales) / curves.weights[chosen]
        np.fmin(squares, 1e60, out=squares)
        distances[:, slice(*span)] = np.sqrt(squares, out=squares)

    threads.map(measure, cut(len(counted), max(64, min(512, curves.block_rows))))
    return distances
