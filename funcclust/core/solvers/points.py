"""Solve on plain points, in any metric."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Seed, check_weights
from funcclust.core.compiled.jit import generator
from funcclust.core.compiled.threads import Threads
from funcclust.core.coreset.facilities import check_objective, check_points
from funcclust.core.coreset.metrics import ESTIMATED, Metric, estimated_params, metric_distances, metric_name
from funcclust.core.solvers.medoids import swap_medoids
from funcclust.core.solvers.search import Problem

_MOST_MEDOID_POINTS = 20_000


class Centers(NamedTuple):
    """Centres, the label of each point, and the weighted total of the objective."""

    centers: Floats
    labels: Integers
    cost: float


def solve(
    points: Any,
    n_clusters: int,
    weights: Any = None,
    objective: str = "kmeans",
    *,
    refine: bool = True,
    metric: Metric = "euclidean",
    metric_params: dict[str, Any] | None = None,
    random_state: Seed = None,
) -> Centers:
    """Find up to `n_clusters` centres for weighted points.

    The result holds the `centers`, the `labels` of the points and the total `cost`. With ``refine=False``,
    the centres are only seeded, by weighted k-means++ as in Galligioni's thesis, and are not improved. In any
    metric but the Euclidean, the centres are chosen among the points.

    Examples
    --------
    >>> solve([[0.0], [2.0]], 1, weights=[3, 1]).centers
    array([[0.5]])
    """
    check_objective(objective)
    points, metric = check_points(points), metric_name(metric)
    if metric in ESTIMATED and not metric_params:
        if weights is not None:  # The facilities of a coreset are spread more widely than its points.
            raise ValueError(f"The metric {metric!r} needs metric_params, such as those of the coreset.")
        metric_params = estimated_params(metric, points)
    weights, rng = check_weights(weights, len(points)), generator(random_state)
    if not isinstance(n_clusters, Integral) or not 1 <= n_clusters <= np.count_nonzero(weights):
        raise ValueError(
            f"n_clusters is {n_clusters!r}. Give a whole number from 1 to the {np.count_nonzero(weights)} "
            "points that have a weight."
        )
    power = 2 if objective == "kmeans" else 1

    def losses(centers: Floats) -> Floats:
        return metric_distances(centers, points, metric, metric_params or {}) ** power

    if refine and metric == "euclidean" and objective != "kmedoids":
        with Threads(None) as threads:
            centers = Problem(points, weights, power == 2).solve(n_clusters, rng, threads).centers
    else:
        if refine and len(points) > _MOST_MEDOID_POINTS:
            raise ValueError(
                f"{len(points)} points are too many for medoids. Summarise them with PLSPlus first."
            )
        chosen = seed_rows(weights, n_clusters, lambda rows: losses(points[rows]), rng)
        centers = points[swap_medoids(losses(points), weights, chosen)[0] if refine else chosen]
    final = losses(centers)
    return Centers(centers, final.argmin(axis=0), float(weights @ final.min(axis=0)))


def seed_rows(
    weights: Floats, k: int, losses: Callable[[Integers], Floats], rng: np.random.Generator, n_trials: int = 1
) -> Integers:
    """Return up to k rows by weighted ++ seeding. `losses` gives what every row pays at some of the rows.

    Each seed after the first is the one of `n_trials` draws that lowers the total most.
    """
    seeds, nearest = list[int](), np.full(len(weights), np.inf)
    while len(seeds) < k and (odds := weights * (nearest if seeds else 1)).any():
        drawn = rng.choice(len(weights), n_trials if seeds else 1, p=odds / odds.sum())
        trials = np.minimum(nearest, losses(drawn))
        best = int((trials @ weights).argmin())
        seeds, nearest = [*seeds, drawn[best]], trials[best]
        nearest[drawn[best]] = 0  # Not every dissimilarity is zero from a point to itself.
    return np.array(seeds)
