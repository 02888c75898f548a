"""The peak, trough and final value of each run, and how far they range within a cluster."""

from typing import Any, NamedTuple

import numpy as np

from funcclust.analysis.tables import Columns
from funcclust.arrays import Floats, Integers, Mask
from funcclust.core.compiled.threads import Threads
from funcclust.curves.prepared import SourceCurves, prepare
from funcclust.curves.traits import TRAITS, WrittenRuns
from funcclust.curves.view import View
from funcclust.model.clustering import Clustering

RANGED = ("peak", "trough", "final", "swing", "turns", "peak_time")
PEAK, TROUGH, FINAL, SWING, TURNS, PEAK_TIME = range(len(RANGED))


class Measured(NamedTuple):
    """The traits of some runs. The first ones are those of an `X`, and only they have `leaves`."""

    traits: Floats  # (n_runs, n_variables, n_traits)
    labels: Integers  # An outlier has -1.
    partial: Mask
    leaves: Integers  # Where each run arrives at the bottom of the tree, if there is one.

    @classmethod
    def of(
        cls, clustering: Clustering, X: Any, grid: Any, runs: Columns, sampled: bool, threads: Threads
    ) -> "Measured":
        """Measure `X`, whose assigned columns are `runs`."""

        def measure(curves: SourceCurves) -> tuple[Floats, Integers]:
            return _traits(curves), clustering.tree.leaves_of(curves) if clustering.tree else np.zeros(0, int)

        blocks = prepare(X, grid, clustering.layout, View())
        parts = [part for block in blocks for part in block.map(measure, threads)]
        traits, leaves = map(np.concatenate, zip(*parts, strict=True))
        labels, partial = np.where(runs["outlier"] == "", runs["cluster"], -1), runs["status"] == "partial"
        if sampled:  # An even sample can lack a rare regime, which the model's own does not.
            kept = SourceCurves.of_sample(clustering.sample, clustering.layout, View())
            traits, labels = np.r_[traits, _traits(kept)], np.r_[labels, clustering.profiles.labels]
            partial = np.r_[partial, clustering.profiles.partial]
        return cls(traits, labels, partial, leaves)

    def ranges(self, members: Mask | Integers, as_seen: bool = False) -> Floats:
        """Return (n_variables, n_traits, 2): the least and the greatest of some runs; NaN if none tells."""
        every, complete = self.traits[members], ~self.partial[members]
        known = every[complete] if complete.any() and not as_seen else every
        ranges = np.stack([end.reduce(known, initial=np.nan) for end in (np.fmin, np.fmax)], axis=-1)
        # A partial run may have missed its peak, so it can only raise the highest and lower the lowest.
        ranges[:, PEAK, 1] = np.fmax.reduce(every[..., PEAK], initial=np.nan)
        ranges[:, TROUGH, 0] = np.fmin.reduce(every[..., TROUGH], initial=np.nan)
        return ranges


def _traits(curves: SourceCurves) -> Floats:
    layout, every = curves.layout, slice(None)
    runs = WrittenRuns.on(layout.grid.x, layout.unflatten(curves.raw(every)), curves.record(every))
    traits = np.stack([TRAITS[name].of(runs) for name in RANGED], axis=2)
    traits[..., TURNS] = traits[..., TURNS].round(1)
    return traits
