"""Find compact clusters, which noise can keep from showing an empty gap."""

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, squared_distances
from funcclust.regimes.gaps import LEAST_EVIDENCE, Groups, shortest_tree

# Halves of a flat spread are 1.73 summed deviations apart, and halves of a bell 1.32.
_CLEAR_GAP = 2.0
_COMPACT = 3.0  # Means lie this many times the clusters' widest deviation apart. Slices of a chain do not.
_MIDDLE = 0.4  # Of the way from a mean to another. Beyond it, a curve lies between them.
_STRAYS = 0.05  # At most this share of the smaller cluster may.
_TINY = 0.01  # Of the largest cluster.
_OUTNUMBERED = 4  # A tiny cluster is a clump if this many runs are lonely for each of its own.
_MANY, _MOSTLY, _LEAST_SEEN = 10, 0.5, 6  # Clusters that stand alone, their share, and the curves of each.
_WEIGHT = 8.0  # The evidence grows with the separation, and with the root of the smaller cluster's size.


def separations(points: Floats, counts: Floats, labels: Integers, k: int) -> Floats:
    """Return (k, k) separations, above 1 where two clusters are farther apart than slices of one cloud.

    The distance between two means is divided by twice the deviation of the wider cluster along it, and
    then by the ratio that so few curves could reach by chance. Each point stands for `counts` curves.
    """
    pulls, sizes, means = _sums(points, counts, labels, k)
    n_seen = np.bincount(labels, minlength=k)
    with np.errstate(invalid="ignore", divide="ignore"):
        offsets = points - means[labels]
        gaps = np.square(means[:, None] - means).sum(axis=2)
        along = _along(offsets, means, labels)
        own = np.nan_to_num(pulls @ np.square(along) / sizes[:, None] / gaps)
        # A cluster of few curves shows too little spread: lend it one observation of its neighbour's.
        variances = (n_seen[:, None] * own + np.maximum(own, own.T)) / np.maximum(n_seen, 1)[:, None]
        # In many dimensions, means of a few noisy curves lie apart by noise alone.
        effective = np.maximum(np.square(sizes) / np.square(pulls).sum(axis=1) - 1, 1)
        noise = np.nan_to_num(pulls @ np.square(offsets).sum(axis=1) / sizes / effective)
        gap = np.maximum(gaps - noise - noise[:, None], 0) / np.sqrt(gaps)
        spare = np.maximum(sizes - 1, 0.25)
        # The wider cluster sets the scale, and is known only as well as its own curves allow.
        wider = np.where(variances > variances.T, spare[:, None], spare)
        evidence = np.minimum(4 / (1 / spare + 1 / spare[:, None]), 2 * wider)
        needed = _CLEAR_GAP + 2 / np.sqrt(evidence) + 25 / evidence**1.5
        result = np.nan_to_num(
            gap / (2 * np.sqrt(np.maximum(variances, variances.T))) / needed, posinf=np.inf
        )
    result[(sizes < 2) & (sizes < 2)[:, None]] = 0  # Two lone curves have no spread to judge their gap by.
    np.fill_diagonal(result, np.inf)
    return np.asarray(result)


def compact_groups(
    points: Floats, counts: Floats, partitions: list[tuple[Integers, Floats]], n_lonely: int
) -> Groups | None:
    """Join the clusters that touch in each partition, and return the most groups that then stand apart.

    Each partition comes as its labels and its `separations`. Another `n_lonely` runs took no part.
    """
    from scipy.sparse.csgraph import connected_components

    best, k = None, 1
    for labels, apart in partitions:
        touching = _touching(points, counts, labels, apart, k)
        while (count := connected_components(touching, directed=False))[0] > k:
            if count[0] == len(touching):
                k, best = count[0], labels
                break
            labels = count[1][labels]
            touching = _touching(points, counts, labels, separations(points, counts, labels, count[0]), k)
    if (many := _mostly_apart(points, counts, partitions, k)) is not None:
        best = many
    if best is None or not (best := _without_clumps(points, counts, best, n_lonely)).any():
        return None
    k = int(best.max()) + 1
    _, sizes, means = _sums(points, counts, best, k)
    ends, starts, widths = shortest_tree(squared_distances(means))
    numbers = np.argsort(np.append(0, ends))
    apart = separations(points, counts, best, k)[ends, starts]
    strength = np.sqrt(np.minimum(sizes[ends], sizes[starts])) * (np.clip(apart, 1, 10) - 0.5)
    evidence = LEAST_EVIDENCE + _WEIGHT * strength
    return Groups(numbers[best], numbers[starts], widths, evidence, 0.0)


def _touching(points: Floats, counts: Floats, labels: Integers, apart: Floats, n_found: int) -> Mask:
    """Tell which clusters touch. The dearer tests are spared once no more than `n_found` groups are left."""
    from scipy.sparse.csgraph import connected_components

    touching = apart <= 1
    for test in (crowded, _near):
        if connected_components(touching, directed=False)[0] > n_found:
            touching |= test(points, counts, labels, len(apart))
    return touching


def _mostly_apart(
    points: Floats, counts: Floats, partitions: list[tuple[Integers, Floats]], n_clear: int
) -> Integers | None:
    """Return the partition with the most clusters that stand alone, if they are many.

    Among dozens of clusters a few touch, and joining those would make them touch the rest.
    """
    best, most = None, max(n_clear, _MANY)
    for labels, apart in partitions:
        alone = (apart.min(axis=1) > 1) & (np.bincount(labels, minlength=len(apart)) >= _LEAST_SEEN)
        if alone.sum() <= most or len(np.unique(labels)) < len(apart):
            continue
        if np.mean(alone & ~crowded(points, counts, labels, len(apart)).any(axis=1)) > _MOSTLY:
            best, most = labels, alone.sum()
    return best


def _without_clumps(points: Floats, counts: Floats, labels: Integers, n_lonely: int) -> Integers:
    """Join each tiny cluster to its nearest, if far more runs are lonely: it is part of a heavy tail."""
    _, sizes, means = _sums(points, counts, labels, labels.max() + 1)
    clumps = (sizes < _TINY * sizes.max()) & (_OUTNUMBERED * np.bincount(labels) < n_lonely)
    homes = np.where(clumps, squared_distances(means)[:, ~clumps].argmin(axis=1), np.cumsum(~clumps) - 1)
    return np.asarray(homes[labels])


def _near(points: Floats, counts: Floats, labels: Integers, k: int) -> Mask:
    """Tell which clusters are near for their width."""
    (_, sizes, means), widest = _sums(points, counts, labels, k), np.zeros(k)
    for j in np.unique(labels):
        offsets = (points[labels == j] - means[j]) * np.sqrt(counts[labels == j] / sizes[j])[:, None]
        widest[j] = np.sqrt(max(np.linalg.eigvalsh(offsets.T @ offsets)[-1], 0))
    return np.asarray(np.sqrt(squared_distances(means)) < _COMPACT * np.maximum(widest, widest[:, None]))


def crowded(points: Floats, counts: Floats, labels: Integers, k: int) -> Mask:
    """Tell which clusters have too many curves between them."""
    pulls, sizes, means = _sums(points, counts, labels, k)
    along = _along(points - means[labels], means, labels)
    between = pulls @ (along > _MIDDLE * squared_distances(means)[labels])
    return np.asarray(between + between.T > _STRAYS * np.minimum(sizes, sizes[:, None]))


def _sums(points: Floats, counts: Floats, labels: Integers, k: int) -> tuple[Floats, Floats, Floats]:
    """Return the (k, n) count of each point in each cluster, the sizes, and the means; zero if empty."""
    pulls = (labels == np.arange(k)[:, None]) * counts
    sizes = pulls.sum(axis=1)
    return pulls, sizes, pulls @ points / np.where(sizes > 0, sizes, 1)[:, None]


def _along(offsets: Floats, means: Floats, labels: Integers) -> Floats:
    """Return (n, k): each point's offset from its own mean, times the line from there to each mean."""
    along = offsets @ means.T
    return np.asarray(along - along[np.arange(len(labels)), labels][:, None])
