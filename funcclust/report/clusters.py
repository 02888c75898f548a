"""The facts on each cluster, and how the clusters split as k grows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from funcclust.arrays import Mask
from funcclust.model.clustering import Clustering
from funcclust.model.tables import share_limits
from funcclust.report.runs import undecided_by_cluster

CONFIDENCE = 0.95


@dataclass(frozen=True)
class ClusterFacts:
    """One cluster. Names are empty, and shares NaN, where the model has seen no run.

    `n_undecided` counts the partial runs that could as well be in another cluster; None if that is unknown.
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
    contrast: str


def cluster_facts(clustering: Clustering, runs: pd.DataFrame | None = None) -> list[ClusterFacts]:
    """Describe each cluster: as it is in `runs` if they are given, or else as it was fitted."""
    k, tallies, undecided = clustering.n_clusters, clustering.tallies, clustering.undecided
    names = np.where(clustering.profiles.landmarks < 0, "", clustering.profiles.landmark_names().astype(str))
    typical, extreme = names.tolist()
    if runs is not None:
        runs = runs[runs["cluster"] >= 0]
        undecided = np.column_stack(undecided_by_cluster(runs, k))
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
    reached = _reached(clustering)
    contrasts = [_contrast(clustering, cluster, reached) for cluster in range(k)]
    return [ClusterFacts(*row) for row in zip(range(k), *numbers, typical, extreme, contrasts, strict=True)]


def _reached(clustering: Clustering) -> Mask:
    """Tell, for each cluster, at which values most of its runs were observed."""
    profiles = clustering.profiles
    members = (profiles.labels == np.arange(len(profiles.centers))[:, None]) * profiles.sample.weights
    gapped = np.isnan(profiles.features).any(axis=1)
    missing = members[:, gapped] @ np.isnan(profiles.features[gapped])
    # The model may keep only some of a cluster's runs. The margin is two standard errors of their share.
    n_kept, sizes = np.maximum([np.count_nonzero(members, axis=1), clustering.tallies[:, 0]], 1)
    margin = np.sqrt(np.maximum(1 / n_kept - 1 / sizes, 0))
    return np.asarray((missing == 0) | (missing < ((0.5 - margin) * members.sum(axis=1))[:, None]))


def _contrast(clustering: Clustering, cluster: int, reached: Mask) -> str:
    """Say where a centre differs most from the nearest other one, among the times that both mostly reach."""
    layout, centers = clustering.layout, clustering.centers
    squares = clustering.distance.nearest(centers[cluster : cluster + 1])[1][0]
    squares[cluster] = np.inf
    if not np.isfinite(squares).any():
        return ""
    other = int(np.nanargmin(squares))
    gaps = np.nan_to_num(np.square(centers[cluster] - centers[other])) * (clustering.geometry.weights > 0)
    gaps *= reached[cluster] & reached[other]
    if not gaps.any():
        return ""
    variable = int((gaps * clustering.geometry.weights).reshape(layout.shape).sum(axis=1).argmax())
    point = int(gaps.reshape(layout.shape)[variable].argmax())
    name, when = layout.variables[variable], layout.grid.describe(layout.grid.x[point])
    if not clustering.view.identity:
        return f"{name} at {when} differs most in shape from cluster {other}"
    own, rival = layout.unflatten(centers[[cluster, other]])[:, variable, point]
    digits = next((count for count in range(3, 12) if f"{own:.{count - 1}g}" != f"{rival:.{count - 1}g}"), 3)
    # Through float, so that 1234 reads 1230 and not 1.23e+03.
    own, rival = (f"{float(f'{value:.{digits}g}'):.{max(digits, 6)}g}" for value in (own, rival))
    value = f"{own} {layout.units[variable]}".rstrip()
    return f"{name} at {when} is {value}, against {rival} in cluster {other}"
