"""Distances in any metric of `scipy.spatial.distance.cdist` or one that warps time, made fit for a stream."""

from collections.abc import Callable
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats
from funcclust.core.warping.warps import WARPS, Warp

Metric = str | Callable[[Array, Array], float]
ESTIMATED = ("seuclidean", "mahalanobis")  # These take their scale from the points, unless it is given.
# SciPy's other names for the metrics that are treated apart here.
_ALIASES = {
    "euclidean": ("e", "eu", "euclid"),
    "seuclidean": ("s", "se"),
    "mahalanobis": ("mah", "mahal"),
    "cosine": ("cos",),
    "correlation": ("co",),
    "sqeuclidean": ("sqe", "sqeuclid"),
}
_NO_TRIANGLE = ("braycurtis", "correlation", "cosine", "dice", "kulczynski1", "sqeuclidean", "yule", *WARPS)
_ANGLE_ROUNDING = 8 * np.finfo(float).eps


def metric_name(metric: Metric) -> Metric:
    if not isinstance(metric, str):
        return metric
    return next((name for name, others in _ALIASES.items() if metric.lower() in others), metric.lower())


def obeys_triangle(metric: Metric, params: dict[str, Any]) -> bool:
    """Tell whether the triangle inequality holds. A function is taken on trust."""
    if metric == "msm":  # A window can bar the path that goes by way of a third curve.
        return params.get("window") is None
    return metric not in _NO_TRIANGLE and (callable(metric) or params.get("p", 2) >= 1)


def estimated_params(metric: Metric, points: Floats) -> dict[str, Any]:
    """Scale one of the `ESTIMATED` metrics once; SciPy would scale it anew for every set of points."""
    covariance = np.atleast_2d(np.cov(points.T)) if len(points) > 1 else np.zeros((1, 1))
    deviations = np.sqrt(np.diag(covariance))
    if not deviations.all():
        raise ValueError(
            f"The first points are too alike to estimate the scales that the metric {metric!r} needs. Give "
            "the scales in metric_params."
        )
    if metric == "seuclidean":
        return {"V": np.diag(covariance)}
    # Inverted as correlations, or an axis in small units would be taken for a singular one.
    units = np.outer(deviations, deviations)
    if np.linalg.matrix_rank(covariance / units, hermitian=True) < len(units):
        raise ValueError(
            f"The first {len(points)} points span fewer than their {len(units)} axes, so they cannot scale "
            f"{metric!r}. Give more of them at once, or metric_params."
        )
    return {"VI": np.linalg.inv(covariance / units) / units}


def metric_distances(first: Floats, second: Floats, metric: Metric, params: dict[str, Any]) -> Floats:
    from scipy.spatial.distance import cdist

    if isinstance(metric, str) and metric in WARPS:
        warp = Warp(metric, params.get("window"), params.get("penalty", 1.0))
        curves = (some.reshape(len(some), -1, params.get("n_variables", 1)) for some in (first, second))
        return np.sqrt(warp.squares(next(curves), next(curves)))
    result: Floats = cdist(first, second, metric, **params)
    if not np.isfinite(result).all():
        undefined = ~np.isfinite(result)
        by_row, by_column = undefined.mean(axis=1), undefined.mean(axis=0)
        culprit = first[by_row.argmax()] if by_row.max() >= by_column.max() else second[by_column.argmax()]
        raise ValueError(f"The metric {metric!r} is undefined at {culprit}. Remove that point.")
    # By rounding, a point makes a small angle with itself, which would pass for the data's finest scale.
    result[result < (_ANGLE_ROUNDING if metric in ("cosine", "correlation") else 0)] = 0
    return result
