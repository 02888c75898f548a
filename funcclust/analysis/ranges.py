"""The peak, trough and final value of each run, and how far they range within a cluster."""

from typing import Any

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.compiled.threads import Threads
from funcclust.curves.geometry import Geometry
from funcclust.curves.prepared import SourceCurves, prepare
from funcclust.curves.view import View
from funcclust.model.clustering import Clustering
from funcclust.views.descriptions import turns

TRAITS = ("peak", "trough", "final", "swing", "turns", "peak_time")
PEAK, TROUGH, FINAL, SWING, TURNS, PEAK_TIME = range(len(TRAITS))
_LATE = 0.2  # The swing is the range of the values over this last share of the time.


def traits_of(clustering: Clustering, X: Any, grid: Any, threads: Threads) -> Floats:
    """Return (n_curves, n_variables, n_traits). Peaks and troughs are those of the rows before resampling."""
    blocks = prepare(X, grid, clustering.layout, View())
    parts = [
        part for block in blocks for part in block.map(lambda c: _traits(c, clustering.geometry), threads)
    ]
    return np.concatenate(parts)


def kept_traits(clustering: Clustering) -> Floats:
    """Return the traits of the runs that the model keeps."""
    sample, layout = clustering.sample, clustering.layout
    extremes = np.concatenate([sample.extremes, np.nan * sample.extremes], axis=2)
    return _measure(layout.unflatten(sample.values), extremes, clustering.geometry)


def _traits(curves: SourceCurves, geometry: Geometry) -> Floats:
    every = slice(None)
    return _measure(curves.layout.unflatten(curves.raw(every)), curves.extremes(every, len(curves)), geometry)


def _measure(values: Floats, extremes: Floats, geometry: Geometry) -> Floats:
    x, traits = geometry.layout.grid.x, np.empty((*values.shape[:2], len(TRAITS)))
    counted = np.flatnonzero((geometry.windows.reshape(geometry.layout.shape) >= 0).any(axis=0))
    last = counted[x[counted].argmax()]
    peaks, late = np.fmax.reduce(values, axis=2), values[..., x >= x[last] - _LATE * np.ptp(x[counted])]
    traits[..., PEAK] = np.fmax(peaks, extremes[..., 1])
    traits[..., TROUGH] = np.fmin(np.fmin.reduce(values, axis=2), extremes[..., 0])
    traits[..., FINAL] = values[..., last]
    with np.errstate(invalid="ignore", over="ignore"):
        traits[..., SWING] = (
            np.fmax.reduce(late, axis=2) - np.fmin.reduce(late, axis=2) + 0 * values[..., last]
        )
    whole = values[..., counted].reshape(-1, len(counted))
    with np.errstate(invalid="ignore", over="ignore"):
        traits[..., TURNS] = (
            (turns(whole, geometry.layout.grid)[:, 0] + 0 * whole.sum(axis=1)).reshape(peaks.shape).round(1)
        )
    times = x[(values == peaks[..., None]).argmax(axis=2)] + 0 * np.sign(peaks)
    traits[..., PEAK_TIME] = np.where(np.isnan(extremes[..., 3]), times, extremes[..., 3])
    return traits


def ranges_by_cluster(traits: Floats, labels: Integers, partial: Mask, n_clusters: int) -> Floats:
    """Return (n_clusters, n_variables, n_traits, 2): the least and the greatest; NaN where no run tells."""
    ranges = np.full((n_clusters, *traits.shape[1:], 2), np.nan)
    for cluster in np.unique(labels[labels >= 0]):
        every, complete = traits[labels == cluster], traits[(labels == cluster) & ~partial]
        told = complete if len(complete) else every
        ranges[cluster, ..., 0], ranges[cluster, ..., 1] = np.fmin.reduce(told), np.fmax.reduce(told)
        # A partial run may have missed its peak, so it can only raise the highest and lower the lowest.
        ranges[cluster, :, PEAK, 1] = np.fmax.reduce(every[..., PEAK])
        ranges[cluster, :, TROUGH, 0] = np.fmin.reduce(every[..., TROUGH])
    return ranges
