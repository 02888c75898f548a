"""Find the few wild curves that should take no cluster. A small, coherent group is a regime instead."""

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.solvers.search import Problem

LEAST_REGIME = 3  # Curves that make a group.
_LEAST_CURVES = 8  # Among fewer, nothing is typical.
_MOST_SHARE = 0.05
_FAR = 3.0  # In radii that hold 90% of the curves.


def isolated(problem: Problem, counts: Floats, k: int, rng: np.random.Generator) -> Mask:
    """Tell which points have too few curves near them. `counts` are the curves that each stands for."""
    lonely, n_curves = np.zeros(len(counts), bool), counts.sum()
    if n_curves < _LEAST_CURVES:
        return lonely
    most = max(1, int(_MOST_SHARE * n_curves))
    # Spare centres go to the wild curves, and leave the radius to the rest.
    n_centers = min(k + min(most, 8), max(2, int(n_curves // 4)))
    rough = problem.improve(problem.seed(n_centers, rng), rng, patience=0)
    radius = _radius(rough.squares, counts)
    small = np.bincount(rough.labels, counts)[rough.labels] < LEAST_REGIME + 1
    suspects = np.flatnonzero((counts < LEAST_REGIME) & (small | (rough.squares > radius**2)))
    points = problem.points.astype(np.float64)
    reach = np.array([_reach(points, counts, int(suspect)) for suspect in suspects])
    ranked = suspects[np.argsort(-reach)[: np.count_nonzero(reach > _FAR * radius)]]
    lonely[ranked[np.cumsum(counts[ranked]) <= min(most, n_curves - k)]] = True
    return lonely


def far_out(squares: Floats, labels: Integers, counts: Floats, suspects: Mask) -> Mask:
    """Of the suspects, tell which lie well outside the clusters that were found without them."""
    trusted = counts * ~suspects
    overall = _radius(squares, trusted)
    far = suspects.copy()
    for label in np.unique(labels[suspects]):
        members = labels == label
        far[members] &= (
            squares[members] > (_FAR * max(overall, _radius(squares[members], trusted[members]))) ** 2
        )
    return far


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
