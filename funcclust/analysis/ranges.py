"""The peak, trough and final value of each run, and how far they range within a cluster."""

from typing import Any

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.core.compiled.threads import Threads
from funcclust.curves.prepared import SourceCurves, prepare
from funcclust.curves.traits import TRAITS, WrittenRuns
from funcclust.curves.view import View
from funcclust.model.clustering import Clustering

RANGED = ("peak", "trough", "final", "swing", "turns", "peak_time")
PEAK, TROUGH, FINAL, SWING, TURNS, PEAK_TIME = range(len(RANGED))


def traits_of(clustering: Clustering, X: Any, grid: Any, threads: Threads) -> tuple[Floats, Integers]:
    """Return (n_curves, n_variables, n_traits), and the leaf of the tree at which each run arrives."""

    def measure(curves: SourceCurves) -> tuple[Floats, Integers]:
        return _traits(curves), clustering.tree.leaves_of(curves) if clustering.tree else np.zeros(0, int)

    blocks = prepare(X, grid, clustering.layout, View())
    traits, leaves = zip(*(part for block in blocks for part in block.map(measure, threads)), strict=True)
    return np.concatenate(traits), np.concatenate(leaves)


def kept_traits(clustering: Clustering) -> Floats:
    """Return the traits of the runs that the model keeps."""
    return _traits(SourceCurves.of_sample(clustering.sample, clustering.layout, View()))


def _traits(curves: SourceCurves) -> Floats:
    layout, every = curves.layout, slice(None)
    runs = WrittenRuns.on(layout.grid.x, layout.unflatten(curves.raw(every)), curves.record(every))
    traits = np.stack([TRAITS[name].of(runs) for name in RANGED], axis=2)
    traits[..., TURNS] = traits[..., TURNS].round(1)
    return traits


def ranges_of(traits: Floats, members: Mask, partial: Mask) -> Floats:
    """Return (n_variables, n_traits, 2): the least and the greatest of some runs; NaN where none tells."""
    every, complete = traits[members], traits[members & ~partial]
    known = complete if len(complete) else every
    ranges = np.stack([end.reduce(known, initial=np.nan) for end in (np.fmin, np.fmax)], axis=-1)
    # A partial run may have missed its peak, so it can only raise the highest and lower the lowest.
    ranges[:, PEAK, 1] = np.fmax.reduce(every[..., PEAK], initial=np.nan)
    ranges[:, TROUGH, 0] = np.fmin.reduce(every[..., TROUGH], initial=np.nan)
    return ranges
