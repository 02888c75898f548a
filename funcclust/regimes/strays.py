"""Tell wild runs from a rare regime. The runs of a regime leave the others in one way; wild ones do not."""

import numpy as np

from funcclust.arrays import Floats, Mask, column_median
from funcclust.core.solvers.search import Problem
from funcclust.core.wild import LEAST_REGIME, isolated

_ASSUMED_CLUSTERS = 4
_ALIKE = 0.8  # The mean cosine between the directions in which the runs of a regime lie.
_DIVERGING = 30.0  # Runs diverge if the quartiles of their distances differ by this factor.


def drawn_in(points: Floats) -> Floats:
    """Return centred points, of which none is so far out that it could swamp the others.

    Points of shape (n, n_clouds, d) are several clouds, each of which is treated by itself.
    """
    points = points - column_median(points.reshape(len(points), -1)).reshape(points.shape[1:])
    norms = np.linalg.norm(points, axis=-1, keepdims=True)
    reach = 3 * np.quantile(norms, 0.9, axis=0)
    points *= np.divide(reach, norms, out=np.ones(norms.shape), where=(norms > reach) & (reach > 0))
    return np.asarray(points - points.mean(axis=0))


def lonely_runs(points: Floats) -> Mask:
    """Tell which points have too few others near them."""
    points = points / (abs(drawn_in(points)).max() or 1)
    order, ones = np.argsort(np.square(points).sum(axis=1)), np.ones(len(points))
    problem = Problem(np.clip(points[order], -1e15, 1e15).astype(np.float32), ones, True)
    return isolated(problem, ones, 0 * ones, _ASSUMED_CLUSTERS, np.random.default_rng(0))[np.argsort(order)]


def are_wild(lonely: Mask, points: Floats, levels: Floats) -> bool:
    """Tell whether the lonely runs diverge by any amount, or scatter both in their levels and in time.

    Spikes at any time agree in their levels. A drift to the left and one to the right agree but for the sign.
    """
    if lonely.sum() < LEAST_REGIME:
        # They are no regime themselves, but may be the fringe of a small one.
        nearest = [np.sort(np.linalg.norm(points - point, axis=1))[1] for point in points[lonely]]
        return bool((2 * np.array(nearest) > np.linalg.norm(points[lonely], axis=1)).all())
    in_levels = np.nan_to_num(levels[lonely] - column_median(levels[~lonely]))
    in_time = np.nan_to_num(points[lonely] - column_median(points[~lonely]))
    low, high = np.quantile(np.linalg.norm(in_time, axis=1), [0.25, 0.75])
    likeness = max(_cosines(in_levels).mean(), abs(_cosines(in_time)).mean())
    return bool(high > _DIVERGING * low or likeness < _ALIKE)


def _cosines(offsets: Floats) -> Floats:
    ways = offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-300)
    return np.asarray((ways @ ways.T)[np.triu_indices(len(ways), 1)])
