"""Find the few wild curves that should take no cluster. A small, coherent group is a regime instead."""

import math

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.core.solvers.search import Problem

LEAST_REGIME = 3  # Curves that make a group.
LEAST_CURVES = 8  # Among fewer, nothing is typical.
_LEAST_DIFFUSE = 6  # Curves that make a group when they are far from one another too.
_MOST_SHARE = 0.1
_SPARE_CENTERS = 8
_FAR = 3.0  # In radii that hold 90% of the curves.


def isolated(problem: Problem, counts: Floats, hidden: Floats, k: int, rng: np.random.Generator) -> Mask:
    """Tell which points have too few curves near them.

    Each point stands for `counts` curves, whose mean squared distance from it is `hidden`. Without
    that, the means of large facilities would make every single curve look far out.
    """
    lonely, n_curves, weights = np.zeros(len(counts), bool), float(counts.sum()), problem.weights
    if n_curves < LEAST_CURVES:
        return lonely
    points, reach = problem.points.astype(np.float64), np.full(len(counts), np.nan)
    most = min(math.ceil(_MOST_SHARE * n_curves), n_curves - k)
    # Spare centres go to the wildest curves. Milder ones show once those are gone.
    n_centers = min(k + min(most, _SPARE_CENTERS), max(2, int(n_curves // 4)))
    while True:
        rest = problem.reweighted(weights * ~lonely)
        rough = rest.improve(rest.seed(int(n_centers), rng), rng, patience=0)
        radius = _radius(rough.squares + hidden, counts * ~lonely)
        small = np.bincount(rough.labels, counts * ~lonely)[rough.labels] <= LEAST_REGIME
        suspects = np.flatnonzero(
            ~lonely & (counts < LEAST_REGIME) & (small | (rough.squares + hidden > radius**2))
        )
        for suspect in suspects[np.isnan(reach[suspects])]:
            reach[suspect] = np.hypot(_reach(points, counts, int(suspect)), np.sqrt(hidden[suspect]))
        ranked = suspects[np.argsort(-reach[suspects])][: np.count_nonzero(reach[suspects] > _FAR * radius)]
        heaviest = _MOST_SHARE * weights.sum() + weights.min(initial=np.inf, where=weights > 0)
        ranked = ranked[weights[ranked] <= heaviest]
        ranked = ranked[np.cumsum(counts[ranked]) <= most - counts[lonely].sum()]
        lonely[ranked] = True
        if not len(ranked) or not small[ranked].any():
            return lonely & ~_coherent(points, counts, lonely)


def _coherent(points: Floats, counts: Floats, lonely: Mask) -> Mask:
    """Tell which lonely points form a regime that is diffuse, but tight beside its distance from the rest."""
    coherent, rows = np.zeros(len(points), bool), np.flatnonzero(lonely)
    for row in rows if counts[rows].sum() >= _LEAST_DIFFUSE else ():
        if not coherent[row]:
            distances = np.linalg.norm(points - points[row], axis=1)
            gap = distances[~lonely].min()
            group = distances < gap / 2
            if counts[group].sum() >= _LEAST_DIFFUSE and distances[group].max() < gap / 4:
                coherent |= group
    return coherent


def wild_squares(squares: Floats, labels: Integers, weights: Floats, n_clusters: int) -> Floats:
    """Return, for each cluster, the least squared distance from its centre at which a curve can be wild."""
    own = [_radius(squares[labels == label], weights[labels == label]) for label in range(n_clusters)]
    return np.square(_FAR * np.maximum(own, _radius(squares, weights)))


def wild_limits(squares: Floats, labels: Integers, weights: Floats, wild: Mask, n_clusters: int) -> Floats:
    """Return squared distances from each centre that leave out the `wild` curves, and no others."""
    squares, tame = np.nan_to_num(squares, posinf=0), ~wild & (labels >= 0)
    if not wild.any():
        return np.full(n_clusters, np.inf)
    limits = wild_squares(squares[tame], labels[tame], weights[tame], n_clusters)
    np.maximum.at(limits, labels[tame], 2 * squares[tame])
    return np.where(limits > 0, limits, np.inf)


def _radius(squares: Floats, counts: Floats) -> float:
    if not counts.any():
        return 0.0
    return float(np.sqrt(np.quantile(squares, 0.9, weights=counts, method="inverted_cdf")))


def _reach(points: Floats, counts: Floats, index: int) -> float:
    """Return the distance from a point within which there are enough curves for a regime."""
    gaps = points - points[index]
    squares = np.einsum("ij,ij->i", gaps, gaps)
    closest = np.argpartition(squares, min(LEAST_REGIME, len(points)) - 1)[:LEAST_REGIME]
    closest = closest[np.argsort(squares[closest])]
    enough = min(len(closest) - 1, int(np.searchsorted(np.cumsum(counts[closest]), LEAST_REGIME)))
    return float(np.sqrt(squares[closest[enough]]))
