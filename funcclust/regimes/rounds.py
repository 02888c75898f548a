"""Find round clusters. Among many of them, no single trait or axis need show a wide valley."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.core.solvers.search import Problem
from funcclust.core.wild import LEAST_REGIME
from funcclust.model.tree import Ground
from funcclust.regimes.borders import RARE, Border, resampled
from funcclust.regimes.definitions import by_trait
from funcclust.regimes.evidence import Evidence
from funcclust.regimes.strays import drawn_in
from funcclust.regimes.valleys import best_valley

_MOST_PIECES = 128
_NEEDED = 10.0  # The evidence that parts two clusters: down to half if they are tight, thrice if loose.
_TIGHT = 0.2  # Their deviation along the line between their means, as a share of its length.
_WIDTH = 0.2  # Of the distance between their means.
_COMPACT = 2.5  # That distance is this many radii of the wider cluster. Slices of a chain are closer.
_FEW_PIECES = 10


class Pair(NamedTuple):
    """The runs of two clusters along the line from one mean, at 0, to the other, at 1."""

    ordered: Floats
    needed: float

    def strength(self, kept: Mask | slice = slice(None)) -> float:
        """Return the evidence for a valley between the means, as a share of what is needed."""
        ordered = self.ordered[kept]
        low, high, evidence = best_valley(ordered, _WIDTH) if len(ordered) else (0, 0, 0)
        return evidence / self.needed if evidence and ordered[low] < 0.75 and ordered[high] > 0.25 else 0.0

    def stability(self) -> float:
        return resampled(np.arange(len(self.ordered)), lambda kept: self.strength(kept) > 1)


def _pair_of(points: Floats, labels: Integers, first: int, second: int) -> Pair:
    lower, upper = points[labels == first], points[labels == second]
    positions = _along(lower, upper), 1 - _along(upper, lower)
    looseness = max(each.std() for each in positions) / _TIGHT
    share = 3 if looseness > 1 else (1 + looseness) / 2 if min(len(lower), len(upper)) >= RARE[0] else 1
    return Pair(np.sort(np.nan_to_num(np.concatenate(positions))), _NEEDED * share)


@np.errstate(invalid="ignore", divide="ignore")
def _along(own: Floats, others: Floats) -> Floats:
    """Each point is left out of its own mean. Otherwise, noise in many dimensions would part any two sets."""
    mean, goal = own.mean(axis=0), others.mean(axis=0)
    rests = mean - (own - mean) / (len(own) - 1)
    return np.asarray(np.vecdot(own - rests, goal - rests) / np.square(goal - mean).sum())


def _round_clusters(points: Floats, least_distance: float, most_pieces: int) -> Integers:
    """Cut the points into small pieces, and join the nearest two until a valley parts each from each."""
    pieces = _pieces(points, min(len(points) // LEAST_REGIME, most_pieces))
    # Among many clusters a few are close, and joining those would bring them close to the rest. So
    # those at the sharpest bend in the cost stand, if most are tight and parted from their nearest.
    if pieces.max() > _FEW_PIECES:
        labels = _at_bend(points, pieces)
        nearest = (squares := _squares(_means(points, labels))).argmin(axis=1)
        apart = np.flatnonzero(squares.min(axis=1) > least_distance**2).tolist()
        if sum(_pair_of(points, labels, a, nearest[a]).strength() > 2 for a in apart) > len(nearest) * 0.6:
            strict = _joined(points, labels, least_distance)
            return strict if 3 * strict.max() >= 2 * labels.max() else labels
    return _joined(points, pieces, least_distance)


def _at_bend(points: Floats, labels: Integers) -> Integers:
    """Join the clusters by Ward's rule, and return the three or more after which its cost rises most."""
    sizes, means = np.bincount(labels).astype(float), _means(points, labels)
    costs = _squares(means) / (1 / sizes + 1 / sizes[:, None])
    homes, paid = [np.arange(len(sizes))], []
    for _ in range(len(sizes) - 2):
        a, b = divmod(int(costs.argmin()), len(sizes))
        paid.append(costs[a, b])
        both = (sizes + sizes[a]) * costs[a] + (sizes + sizes[b]) * costs[b] - sizes * paid[-1]
        costs[a] = costs[:, a] = both / (sizes + sizes[a] + sizes[b])
        costs[b], costs[:, b], sizes[a] = np.inf, np.inf, sizes[a] + sizes[b]
        homes.append(np.where(homes[-1] == b, a, homes[-1]))
    rises = np.diff(paid) / np.maximum(paid[1:], 1e-300) * np.arange(len(sizes) - 1, 2, -1)
    rises[: len(sizes) // 4] = 0  # The first joins are of single runs, whose costs jump by chance.
    return np.unique(homes[1 + rises.argmax()][labels], return_inverse=True)[1]


def _joined(points: Floats, labels: Integers, least_distance: float) -> Integers:
    labels, sizes, means = labels.copy(), np.bincount(labels).astype(float), _means(points, labels)
    squares = _squares(means)
    radii = np.sqrt(np.bincount(labels, np.square(points - means[labels]).sum(axis=1)) / sizes)
    while np.isfinite(square := squares.min()):
        b, a = sorted(divmod(int(squares.argmin()), len(sizes)), key=lambda each: sizes[each])
        is_far = np.sqrt(square) > max(least_distance, _COMPACT * max(radii[a], radii[b]))
        if is_far and sizes[b] >= LEAST_REGIME and _pair_of(points, labels, a, b).strength() > 1:
            squares[a, b] = squares[b, a] = np.inf
            continue
        share = sizes[b] / (sizes[a] + sizes[b])
        between = share * square * (sizes[b] >= LEAST_REGIME)  # A stray is no part of a cluster's radius.
        radii[a] = np.sqrt((1 - share) * (radii[a] ** 2 + between) + share * radii[b] ** 2)
        means[a] += share * (means[b] - means[a])
        sizes[a], sizes[b], labels[labels == b] = sizes[a] + sizes[b], 0, a
        squares[a] = squares[:, a] = np.where(sizes > 0, np.square(means - means[a]).sum(axis=1), np.inf)
        squares[b] = squares[:, b] = squares[a, a] = np.inf
    return np.unique(labels, return_inverse=True)[1]


def _means(points: Floats, labels: Integers) -> Floats:
    members = labels == np.arange(labels.max() + 1)[:, None]
    return np.asarray(members @ points / members.sum(axis=1, keepdims=True))


def _squares(means: Floats) -> Floats:
    """Return the squared distances to the others. Expanding them would lose all digits beside a wild run."""
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(means, means, "sqeuclidean") + np.diag(np.full(len(means), np.inf)))


def round_borders(evidence: Evidence, among: Mask, fewest: int) -> dict[bytes, Border]:
    """Return the borders of `fewest` round clusters or more, each filed under the runs that it divides."""
    from scipy.cluster.hierarchy import linkage

    if evidence.in_sweep or among.sum() < fewest * LEAST_REGIME:
        return {}
    space = evidence.space(among)
    points, groups = space.points[among], np.full(len(among), -1)
    least, most_pieces = 1.5 * float(np.median(space.jump[among])), _MOST_PIECES
    if among is not evidence.tame:  # Inside a regime, a few clusters must matter beside the whole campaign.
        least, most_pieces = max(least, np.sqrt(drawn_in(space.points).var(axis=0).sum()) / 2), _FEW_PIECES
    groups[among] = labels = _round_clusters(points, least, most_pieces)
    if (k := labels.max() + 1) < fewest:
        return {}
    means = _means(points, labels)
    squares, members, borders = _squares(means), [[group] for group in range(k)], {}
    for first, second, height, _ in linkage(means, "ward"):
        lower, upper = members[int(first)], members[int(second)]
        members.append(lower + upper)
        a, b = divmod(squares[np.ix_(lower, upper)].argmin(), len(upper))
        pair = _pair_of(points, labels, lower[a], upper[b])
        above, divided = np.isin(groups, upper), np.isin(groups, members[-1]).tobytes()
        borders[divided] = Border(above, Ground.ROUND, pair.strength(), height, pair.stability, groups=groups)
    if all(by_trait(evidence, np.frombuffer(key, bool), each) for key, each in borders.items()):
        return {key: replace(each, groups=None) for key, each in borders.items()}
    return borders


def _pieces(points: Floats, count: int) -> Integers:
    """Return small k-means clusters, which depend neither on a seed nor on the order of the points."""
    unit, rng = abs(drawn_in(points)).max(), np.random.default_rng(0)
    if count < 2 or not unit:
        return np.zeros(len(points), np.intp)
    order = np.argsort(np.square(points).sum(axis=1))
    problem = Problem(np.clip(points[order] / unit, -1e6, 1e6).astype(np.float32), np.ones(len(points)), True)
    labels = problem.improve(problem.seed(count, rng), rng, 0).labels[np.argsort(order)]
    return np.unique(labels, return_inverse=True)[1]
