"""The facts on each cluster, and how the clusters split as k grows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from funcclust.analysis.choice import Choice
from funcclust.arrays import Mask
from funcclust.bounds import share_intervals
from funcclust.pipeline.clustering import Clustering
from funcclust.report.runs import count_undecided

if TYPE_CHECKING:
    from funcclust.estimator import CurveClustering

CONFIDENCE = 0.95
_COARSER, _FINER = 6, 4  # How many partitions around the chosen one are shown.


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


@dataclass(frozen=True)
class Partition:
    """One k of the sweep."""

    k: int
    cost: float
    separation: float
    stability: float
    pieces: list[tuple[float, bool]]  # Each under its parent: the share, and whether it has just split off.


def cluster_facts(
    model: "CurveClustering", runs: pd.DataFrame | None = None, n_undecided: int | None = None
) -> list[ClusterFacts]:
    """Describe each cluster: as it is in `runs` if they are given, or else as it was fitted.

    Without `runs`, any partial run may be undecided, up to `n_undecided` in all if that is known.
    """
    clustering = model.clustering_
    k = len(clustering.centers)
    sizes, n_partial = np.rint(clustering.tallies.T).astype(np.int64)
    names = np.where(clustering.profiles.landmarks < 0, "", clustering.profiles.landmark_names().astype(str))
    typical, extreme = names.tolist()
    if runs is None:
        most = n_partial.sum() * (k > 1) if n_undecided is None else n_undecided
        may_leave, may_join = np.minimum(n_partial, most), np.minimum(n_partial.sum() - n_partial, most)
    else:
        runs = runs[runs["cluster"] >= 0]
        may_leave, may_join = count_undecided(runs, k)
        sizes = np.bincount(runs["cluster"], minlength=k)
        n_partial = np.bincount(runs["cluster"][runs["status"] == "partial"], minlength=k)
        for cluster in np.flatnonzero((sizes > 0) & (names[0] == "")):
            members = runs[runs["cluster"] == cluster].sort_values("distance")["curve"]
            typical[cluster], extreme[cluster] = str(members.iloc[0]), str(members.iloc[-1])
    limits = share_intervals(sizes, CONFIDENCE, may_leave=may_leave, may_join=may_join)
    low, high = np.where(sizes.any(), limits, np.nan)
    numbers = [column.tolist() for column in (sizes, sizes / (sizes.sum() or np.nan), low, high, n_partial)]
    numbers.append([None if runs is None and count else count for count in may_leave.tolist()])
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
    squares = clustering.assigner.ruler.nearest(centers[cluster : cluster + 1])[1][0]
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
    if not clustering.options.transform.identity:
        return f"{name} at {when} differs most in shape from cluster {other}"
    own, rival = layout.unflatten(centers[[cluster, other]])[:, variable, point]
    digits = next((count for count in range(3, 12) if f"{own:.{count - 1}g}" != f"{rival:.{count - 1}g}"), 3)
    # Through float, so that 1234 reads 1230 and not 1.23e+03.
    own, rival = (f"{float(f'{value:.{digits}g}'):.{max(digits, 6)}g}" for value in (own, rival))
    value = f"{own} {layout.units[variable]}".rstrip()
    return f"{name} at {when} is {value}, against {rival} in cluster {other}"


def partitions(choice: Choice, clusters: list[ClusterFacts]) -> list[Partition]:
    """Return the partitions around the chosen one, and the alternatives.

    The search only estimates shares, so the row of the final `clusters` takes theirs, in order of size.
    """
    rows, places = [], np.zeros(1, int)
    for row in range(len(choice.cost)):
        k, parents = row + 1, np.maximum(choice.parents[row, : row + 1], 0)
        order = np.argsort(places[parents], kind="stable")
        places, split = np.argsort(order), np.bincount(parents)[parents] > 1
        if choice.n_clusters - _COARSER <= k <= choice.n_clusters + _FINER or k in choice.alternatives:
            shares = choice.shares[row, order]
            if k == len(clusters):
                shares[np.argsort(shares)] = sorted(facts.share for facts in clusters)
            pieces = list(zip(shares.tolist(), split[order].tolist(), strict=True))
            cost, separation, stability = choice.cost[row], choice.separation[row], choice.stability[row]
            rows.append(Partition(k, cost, separation, stability, pieces))
    return rows
