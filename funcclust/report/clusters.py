"""The facts on each cluster."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from funcclust.analysis.ranges import RANGED
from funcclust.analysis.tables import share_limits
from funcclust.arrays import Floats
from funcclust.model.clustering import Clustering
from funcclust.report.descriptions import contrasts, shapes

CONFIDENCE = 0.95


@dataclass(frozen=True)
class ClusterFacts:
    """One cluster. Names are empty, and shares NaN, where the model has seen no run.

    `n_undecided` counts the partial runs that could as well be in another cluster; None if that is unknown.
    `ranges` has, for each variable, the least and greatest ``peak``, ``trough``, ``final`` value, final
    ``swing``, ``turns`` and ``peak_time`` among the runs that are no outliers.
    """

    cluster: int
    size: int
    share: float
    share_low: float
    share_high: float
    n_partial: int
    n_undecided: int | None
    representative: str
    extreme: str
    shape: str
    contrast: str
    ranges: dict[str, dict[str, list[float]]]
    name: str  # The user's, or empty.
    title: str  # The number with that name.
    definition: str  # The rule that its runs obey, if they are a regime of a tree.
    stability: float


def cluster_facts(clustering: Clustering, runs: pd.DataFrame | None, ranges: Floats) -> list[ClusterFacts]:
    """Describe each cluster: as it is in `runs` if they are given, or else as it was fitted."""
    k, tallies, undecided = clustering.n_clusters, clustering.tallies, clustering.undecided
    names = np.where(clustering.profiles.landmarks < 0, "", clustering.profiles.landmark_names().astype(str))
    typical, extreme = names.tolist()
    if runs is not None:
        runs = runs[runs["cluster"] >= 0]
        # Count each cluster's own undecided runs, and those of the other clusters that could be in it.
        own = np.bincount(runs["cluster"][runs["candidates"].astype(bool)], minlength=k)
        named = np.fromiter(chain.from_iterable(runs["candidates"]), np.intp)
        undecided = np.column_stack([own, np.bincount(named, minlength=k) - own])
        tallies = np.column_stack(
            [np.bincount(runs["cluster"], some, k) for some in (None, runs["status"] == "partial")]
        )
        for cluster in np.flatnonzero((tallies[:, 0] > 0) & (names[0] == "")):
            members = runs[runs["cluster"] == cluster].sort_values("distance")["curve"]
            typical[cluster], extreme[cluster] = str(members.iloc[0]), str(members.iloc[-1])
    sizes, n_partial = np.rint(tallies.T).astype(np.int64)
    low, high = share_limits(tallies, undecided, CONFIDENCE)
    numbers = [column.tolist() for column in (sizes, sizes / (sizes.sum() or np.nan), low, high, n_partial)]
    unknown = [None if count and k > 1 else 0 for count in n_partial]
    numbers.append(unknown if undecided is None else undecided[:, 0].astype(int).tolist())
    tables = [
        {
            name: dict(zip(RANGED, table, strict=True))
            for name, table in zip(clustering.layout.variables, own, strict=True)
        }
        for own in ranges.tolist()
    ]
    descriptions = shapes(clustering), contrasts(clustering, ranges)
    tree = clustering.tree
    rules = (tree.definitions, tree.stabilities.tolist()) if tree and k > 1 else ([""] * k, [np.nan] * k)
    columns = (
        range(k),
        *numbers,
        typical,
        extreme,
        *descriptions,
        tables,
        clustering.names,
        map(clustering.title, range(k)),
        *rules,
    )
    return [ClusterFacts(*row) for row in zip(*columns, strict=True)]
