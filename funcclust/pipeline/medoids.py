"""k-medoids: real curves as centres, sought among those nearest the geometric medians."""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.curves.partial import Ruler
from funcclust.curves.source import Span, cut
from funcclust.pipeline.settle import Settled, Settler
from funcclust.solvers.medoids import swap_medoids

_MOST_DISTANCES = 1 << 22  # Held at once for the swaps; every curve is a candidate up to 2,048 curves.
_RIVALS = 32  # Candidates for each cluster, when the swaps cannot hold that many.
_FARTHEST = 2
_RESTART_WORK = 1 << 21
_MOST_RESTARTS = 12


def settle_medoids(settler: Settler, medians: Settled, rng: np.random.Generator) -> Settled:
    """Return the medoids that the k-median solution leads to."""
    k, n_curves = len(medians.centers), len(settler.weights)
    members = _by_closeness(settler, medians)
    medoids = np.array([rows[0] for rows in members])
    quota, all_fit = _MOST_DISTANCES // (n_curves * k), n_curves**2 <= _MOST_DISTANCES
    if quota < _RIVALS and not all_fit:
        groups = [(rows[:_RIVALS], np.flatnonzero(medians.labels == j)) for j, rows in enumerate(members)]
        medoids = np.array(settler.threads.map(lambda pair: _most_central(settler, *pair), groups))
    if quota >= 2 or all_fit:
        candidates = np.union1d(np.concatenate(members) if all_fit else _shortlist(members, quota), medoids)
        medoids = candidates[_swap(settler, candidates, np.searchsorted(candidates, medoids), rng)]
    centers = settler.curves.real_features(medoids).astype(np.float64)
    return settler.finish(centers, settler.nearest(centers), medoids)


def _shortlist(members: list[Integers], quota: int) -> Integers:
    """Return about `quota` curves a cluster: the most central, and the farthest, which may deserve a medoid.

    Large clusters get more, since they are the ones that could use a second medoid.
    """
    sizes = np.sqrt([len(rows) for rows in members])
    counts = np.ceil(quota * sizes / sizes.mean()).astype(int)
    return np.concatenate(
        [np.append(rows[:count], rows[-_FARTHEST:]) for rows, count in zip(members, counts, strict=True)]
    )


def _by_closeness(settler: Settler, medians: Settled) -> list[Integers]:
    """Return each cluster's members, nearest first. Partial curves count only where there are no others."""
    squares, status = settler.squares(medians.centers, medians.labels), settler.placement.status
    if settler.curves.scatter(slice(0)) is not None:  # The rows are means, and their members the candidates.
        members = settler.curves.real_features(np.arange(len(squares)))
        squares = Ruler(medians.centers, settler.geometry).squares(members, medians.labels)
        status = settler.geometry.is_partial(members)
    rows = np.flatnonzero((settler.weights > 0) & (medians.labels >= 0))
    rows = rows[np.argsort(squares[rows])]
    rows = rows[np.argsort(medians.labels[rows].astype(np.int16), kind="stable")]
    groups = np.split(rows, np.cumsum(np.bincount(medians.labels[rows]))[:-1])
    return [group[status[group] == status[group].min()] for group in groups]


def _distances(settler: Settler, candidates: Floats, chosen: Integers) -> Floats:
    """Return (n_candidates, n_rows) distances, in embedded units."""
    embedding, rows = settler.placement.space.embedding, settler.curves.features(chosen)
    scale = embedding.root.max() / np.sqrt(settler.geometry.weights.max())
    if np.isnan(candidates.sum() + rows.sum()):
        squares = Ruler(candidates, settler.geometry).nearest(rows)[1].T * scale**2
    else:
        # Expanded squares are precise enough to rank candidates, and far quicker.
        left, right = embedding.centered(candidates), embedding.centered(rows)
        squares = -2 * left @ right.T
        squares += np.einsum("ij,ij->i", left, left)[:, None]
        squares += np.einsum("ij,ij->i", right, right)
    if (scatter := settler.curves.scatter(chosen)) is not None:
        squares += scatter @ np.square(scale * settler.geometry.scales) / settler.curves.weights[chosen]
    np.sqrt(np.fmin(np.maximum(squares, 0, out=squares), 1e60, out=squares), out=squares)
    return np.asarray(squares)


def _block_rows(settler: Settler) -> int:
    return max(64, min(512, settler.curves.block_rows))


def _most_central(settler: Settler, rivals: Integers, members: Integers) -> int:
    candidates, costs = settler.curves.real_features(rivals), np.zeros(len(rivals))
    for span in cut(len(members), _block_rows(settler)):
        rows = members[slice(*span)]
        costs += _distances(settler, candidates, rows) @ settler.weights[rows]
    return int(rivals[costs.argmin()])


def _swap(settler: Settler, candidates: Integers, start: Integers, rng: np.random.Generator) -> Integers:
    counted = np.flatnonzero(settler.weights)
    features, weights = settler.curves.real_features(candidates), settler.weights[counted]
    distances = np.empty((len(candidates), len(weights)), np.float32)

    def measure(span: Span) -> None:
        distances[:, slice(*span)] = _distances(settler, features, counted[slice(*span)])

    settler.threads.map(measure, cut(len(weights), _block_rows(settler)))
    n_restarts = min(_MOST_RESTARTS, _RESTART_WORK // distances.size)
    starts = [start, *(rng.choice(len(candidates), len(start), replace=False) for _ in range(n_restarts))]
    found = settler.threads.map(lambda medoids: swap_medoids(distances, weights, medoids), starts)
    return min(found, key=lambda pair: pair[1])[0]
