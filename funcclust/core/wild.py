"""The rules for the few wild curves that should take no cluster. A small, coherent group is a regime instead.

`isolated` judges a curve by its neighbours, `far_from_median` by its distance from the middle,
and `swamps_spread` by one variable. The `limits_` functions say how far from a centre a curve may be.
"""

import math
from collections.abc import Callable

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, column_median
from funcclust.core.solvers.search import Problem

LEAST_REGIME = 3  # This many curves make a group.
LEAST_CURVES = 8  # Among fewer curves than this, none is called wild.
_LEAST_DIFFUSE = 6  # This many curves make a group even if they are far from one another.
_MOST_SHARE = 0.1
_SPARE_CENTERS = 8
_FAR, _GROSS = 3.0, 10.0  # Both are multiples of the radius that holds 90% of the curves.
_MEDIAN_SAMPLE = 256
_MOST_FAR_SHARE, _FEWEST_FAR_IN_REGIME = 0.02, 5
_MARGIN = 0.5  # Centres still move, so a limit is only this share of the nearest wild curve's square.
_WILD_RATIO, _DIVERGED_RATIO = 25.0, 1e4  # Both are ratios of squared distances.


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
        rest = Problem(problem.points, weights * ~lonely, problem.squared)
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


def far_from_median(
    curves: Floats, weights: Floats, squares_between: Callable[[Floats, Floats], Floats]
) -> tuple[float, Mask]:
    """Return a limit on the squared distance from the median curve, and the few curves that reach it.

    Several far curves that are near one another are a regime, and raise the limit.
    """
    quantiles = (np.arange(_MEDIAN_SAMPLE) + 0.5) / _MEDIAN_SAMPLE
    few = np.searchsorted(np.cumsum(weights), quantiles * weights.sum())
    squares = squares_between(curves, column_median(curves[few]))
    least, one = _GROSS**2 * float(np.quantile(squares[few], 0.9, method="lower")), weights.min()
    far = np.flatnonzero(squares >= least)
    if weights[far].sum() > max(_MOST_FAR_SHARE * weights.sum(), one * (weights.sum() >= 10 * one)):
        return np.inf, squares < 0
    for row in far:
        near = squares_between(curves[far], curves[row]) < squares[row] / _GROSS
        if weights[far][near].sum() >= _FEWEST_FAR_IN_REGIME * one:
            least = max(least, 4 * squares[row])
    return least, squares >= least


def swamps_spread(squares: Floats, counts: Floats, moves: Mask) -> Mask:
    """Tell which curves are too far from a variable's median to count towards its spread.

    Up to 0.5% of the curves, or one, may be wild, and up to a tenth may have diverged. `moves` marks those
    that leave the median by more than rounding.
    """
    total, order = float(counts.sum()), np.argsort(-squares)
    few, many = max(1, 0.005 * total) if total >= LEAST_CURVES else 0, max(_MOST_SHARE * total, total >= 4)
    usual, second, bulk = order[np.searchsorted(np.cumsum(counts[order]), [few, min(few, 1), many], "right")]
    # Where only a rare regime moves the variable, its own curves set the standard.
    tame = squares <= _WILD_RATIO * squares[usual if moves[usual] else second]
    return np.asarray(~tame | (moves[bulk] & (squares > _DIVERGED_RATIO * squares[bulk])))


def limits_by_radius(squares: Floats, labels: Integers, weights: Floats, n_clusters: int) -> Floats:
    """Return, for each cluster, the least squared distance from its centre at which a curve can be wild."""
    own = [_radius(squares[labels == label], weights[labels == label]) for label in range(n_clusters)]
    return np.square(_FAR * np.maximum(own, _radius(squares, weights)))


def limits_above_tame(
    squares: Floats, labels: Integers, weights: Floats, wild: Mask, n_clusters: int
) -> Floats:
    """Return squared distances from each centre that leave out the `wild` curves, and no others."""
    squares, tame = np.nan_to_num(squares, posinf=0), ~wild & (labels >= 0)
    if not wild.any():
        return np.full(n_clusters, np.inf)
    limits = limits_by_radius(squares[tame], labels[tame], weights[tame], n_clusters)
    np.maximum.at(limits, labels[tame], 2 * squares[tame])
    return np.where(limits > 0, limits, np.inf)


def limits_below_wild(squares: Floats, labels: Integers, weights: Floats, wild: Floats, k: int) -> Floats:
    """Return `limits_by_radius` of the tame curves, raised towards the least of the `wild` squares."""
    limits = limits_by_radius(np.nan_to_num(squares, posinf=0), labels, weights, k)
    limits = np.maximum(limits, _MARGIN * wild.min())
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
