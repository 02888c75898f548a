"""The distances between all pairs of curves."""

from typing import Any

import numpy as np

from funcclust.arrays import Floats, Integers, check_memory, cut
from funcclust.core.compiled.threads import Threads
from funcclust.core.warping.warps import Warp
from funcclust.curves.accepted import as_source
from funcclust.curves.gaps import interpolated
from funcclust.curves.grid import first_and_last
from funcclust.curves.prepared import SourceCurves, variable_order


def pairwise(
    X: Any,
    Y: Any = None,
    metric: str = "dtw",
    window: float | None = 0.1,
    *,
    penalty: float = 1.0,
    n_jobs: int | None = None,
) -> Floats:
    """Return the distance from each curve of `X` to each of `Y`, or of `X` itself.

    Points are compared by their position, and variables as they are: no grid or scale is applied. The
    metrics that warp time are computed in single precision.

    Parameters
    ----------
    X, Y
        Curves in any form that the estimators take, or lists of curves of unequal lengths. NaN at the end
        shortens a curve, and a gap inside is bridged by a line. A curve without values gets NaN.
    metric : {"dtw", "adtw", "msm", "shift", "l2"}
        "l2" is the Euclidean distance, and "shift" is that distance at the best delay. For these two, a curve
        keeps its first and last values beyond its ends. "dtw" is dynamic time warping: the square root of the
        least sum of squared differences over all ways to match the points in order. "adtw" also adds
        `penalty` for each step that advances only one curve. "msm" is the move-split-merge distance, summed
        over the variables.
    window : float or None
        The largest shift, as a share of the points of the longest curve, or None for no limit. Between curves
        of unequal lengths, warping may shift further by the difference in their lengths.
    penalty : float
        The cost of a warping step for "adtw", or of a split or a merge for "msm".
    n_jobs : int, optional
        The number of threads; all usable cores by default.

    Examples
    --------
    >>> pairwise([[0, 3, 0, 0], [0, 0, 3, 0], [0, 0, 7, 0]], window=0.25)[0].round(4).tolist()
    [0.0, 0.0, 4.0]
    """
    warp, sets = Warp(metric, window, penalty), [_read(some) for some in ([X] if Y is None else [X, Y])]
    values = [curves.layout.unflatten(curves.raw(slice(None))) for curves in sets]
    if values[0].shape[1] != values[-1].shape[1]:
        raise ValueError(f"X has {values[0].shape[1]} variables, but Y has {values[-1].shape[1]}.")
    values[-1] = values[-1][:, variable_order(sets[-1].layout, sets[0].layout)]
    shape = len(values[0]), len(values[-1])
    check_memory(24 * shape[0] * shape[1], "The distances of {:,} by {:,} curves".format(*shape))
    n_points = max(some.shape[2] for some in values)
    held = [_held(some, n_points) for some in values]
    (first, own), (second, theirs) = held[0], held[-1]
    with Threads(n_jobs) as threads:
        if metric == "l2":
            from scipy.spatial.distance import cdist

            rows, others = first.reshape(shape[0], -1), second.reshape(shape[1], -1)
            distances = np.vstack(threads.map(lambda at: cdist(rows[slice(*at)], others), cut(len(rows), 64)))
        else:
            longest = max(own.max(), theirs.max(), 1)
            pair = first[:, :longest], None if Y is None else second[:, :longest]
            distances = warp.squares(*pair, threads, (np.maximum(own, 1), np.maximum(theirs, 1)))
            np.sqrt(distances, out=distances)
    distances[own == 0], distances[:, theirs == 0] = np.nan, np.nan
    return np.ascontiguousarray(distances)


def _read(X: Any) -> SourceCurves:
    if isinstance(X, list | tuple) and len(X) and all(np.ndim(curve) in (1, 2) for curve in X):
        if len({np.shape(curve)[1:] for curve in X}) > 1:
            raise ValueError("The curves differ in their variables. Give each as (n_points, n_variables).")
        padded = np.full((len(X), max(map(len, X)), *np.shape(X[0])[1:]), np.nan)
        for row, curve in zip(padded, X, strict=True):
            row[: len(curve)] = curve
        X = padded
    return SourceCurves(as_source(X))


def _held(values: Floats, n_points: int) -> tuple[Floats, Integers]:
    """Return (n, n_points, n_variables) curves without gaps, and their lengths; 0 if one cannot be used."""
    known = ~np.isnan(values)
    good = np.asarray(np.all(known.any(axis=2), axis=1) & ~np.isinf(values).any(axis=(1, 2)))
    filled = interpolated(np.where(good[:, None, None], values, 0), np.arange(float(values.shape[2])))
    curves = np.pad(filled, [(0, 0), (0, 0), (0, n_points - values.shape[2])], "edge")
    return curves.swapaxes(1, 2), good * (first_and_last(known.any(axis=1))[1] + 1)
