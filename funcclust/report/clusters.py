"""The facts on each cluster, and on each other branch of the tree at which a reader can cut it."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from funcclust.analysis.ranges import FINAL, RANGED, Measured
from funcclust.analysis.tables import Columns, share_limits
from funcclust.arrays import Array, Floats, Integers
from funcclust.io.inputs.columns import aimed_rows
from funcclust.model.clustering import Clustering
from funcclust.plot import telling_variables
from funcclust.report import descriptions

CONFIDENCE = 0.95


class Sampling(NamedTuple):
    """How far the runs are from independent random draws, as far as their inputs show."""

    aimed: pd.Series  # The cluster of each aimed run, by its name.
    worth: float  # What a run counts for. All the replicates of a design count as one.

    @classmethod
    def of(cls, explanation: Any) -> "Sampling":
        if explanation is None:
            return cls(pd.Series(dtype=int), 1)
        aimed = explanation.table["cluster"][aimed_rows(explanation.table)]
        repeats = explanation.by_design()[1].drop(aimed.index, errors="ignore").value_counts()
        return cls(aimed, repeats.sum() / np.square(repeats).sum() if len(repeats) else 1)

    def shares(self, tallies: Floats, ambiguous: Floats | None, row: int) -> dict[str, Any]:
        """Return one share with its limits, from the tallies of the runs that were not aimed."""
        ambiguous = None if ambiguous is None else ambiguous * self.worth
        low, high = share_limits(tallies * self.worth, ambiguous, CONFIDENCE)[:, row].tolist()
        share = float(tallies[row, 0] / (tallies[:, 0].sum() or np.nan))
        return {"share": share, "share_low": low, "share_high": high}


@dataclass(frozen=True)
class ClusterFacts:
    """A cluster, or another branch of the tree. Shares are NaN where the model has seen no run.

    `n_undecided` counts the partial runs that could as well be in another cluster; None if that is unknown.
    `ranges` has, for each variable, the least and greatest ``peak``, ``trough``, ``final`` value, final
    ``swing``, ``turns`` and ``peak_time`` among the runs that are no outliers.
    """

    cluster: int
    size: int
    n_partial: int
    n_outliers: int
    share: float
    share_low: float
    share_high: float
    ranges: dict[str, dict[str, list[float]]]
    variable: str  # The one that shows it best,
    shape: str  # and its ranges in words.
    short_name: str
    definition: str = ""  # The rule that its runs obey, if they are a branch of a tree.
    stability: float = np.nan
    gap: str = ""  # That stability in words.
    n_undecided: int | None = 0
    representative: str = ""
    extreme: str = ""
    contrast: str = ""
    name: str = ""  # The user's.
    title: str = ""  # The number with that name.


def cluster_facts(
    clustering: Clustering, runs: pd.DataFrame, is_all: bool, measured: Measured, sampling: Sampling
) -> list[ClusterFacts]:
    """Describe each cluster: as it is in `runs` if they are all the runs, or else as it was fitted."""
    k, tree, runs = clustering.n_clusters, clustering.tree, runs[runs["cluster"] >= 0]
    names = np.where(clustering.profiles.landmarks < 0, "", clustering.profiles.landmark_names().astype(str))
    if is_all:
        tallies, ambiguous = _tallies(runs, k)
        random, doubts = _tallies(runs[~runs["curve"].isin(sampling.aimed.index)], k)
    else:
        tallies, ambiguous, doubts = np.rint(clustering.tallies), clustering.undecided, clustering.undecided
        random = tallies - np.outer(np.bincount(sampling.aimed[sampling.aimed >= 0], minlength=k), [1, 0])
    # A contrast must hold for the partial runs too, as far as they go.
    seen = np.array([measured.ranges(measured.labels == each, as_seen=True) for each in range(k)])
    outliers, found = np.bincount(runs["cluster"], runs["outlier"] != "", k), []
    for cluster, counts in enumerate(np.c_[tallies, outliers].astype(int).tolist()):
        typical, extreme = names[:, cluster].tolist()
        if not typical and len(members := runs[runs["cluster"] == cluster].sort_values("distance")["curve"]):
            typical, extreme = str(members.iloc[0]), str(members.iloc[-1])
        variable, short_name, contrast = descriptions.contrast(clustering, cluster, seen)
        told = sampling.shares(random, doubts, cluster) | {"short_name": short_name, "variable": variable}
        rows = np.flatnonzero(measured.labels == cluster)
        if tree and k > 1:
            nodes, least = np.flatnonzero(tree.regimes == cluster).tolist(), float(tree.stabilities[cluster])
            told |= {"definition": tree.definitions[cluster], "stability": least}
            told |= descriptions.branch(clustering, nodes, measured.traits[rows], least)
        unknown = None if counts[1] and k > 1 else 0
        told["n_undecided"] = unknown if ambiguous is None else int(ambiguous[cluster, 0])
        told |= {"representative": typical, "extreme": extreme, "contrast": contrast}
        told |= {"name": clustering.names[cluster], "title": clustering.title(cluster)}
        found.append(_facts(clustering, cluster, counts, measured, rows, told))
    return found


def branch_facts(
    clustering: Clustering, runs: Columns, measured: Measured, sampling: Sampling
) -> tuple[list[ClusterFacts], list[int]]:
    """Describe the nodes of the tree that are no cluster, by these runs. Return each node's number too."""
    if not (tree := clustering.tree):
        return [], []
    below = np.eye(len(tree.regimes) + 1, dtype=bool)[:-1]  # The last column is for runs without a leaf.
    for j in reversed(range(len(tree.splits))):
        below[tree.splits[j].parent] |= below[2 * j + 1] | below[2 * j + 2]
    labels, partial, odd = runs["cluster"], runs["status"] == "partial", runs["outlier"] != ""
    leaves = nested_leaves(clustering, measured.leaves, labels)
    random = (leaves >= 0) & ~pd.Index(runs["curve"]).isin(sampling.aimed.index)
    found, numbers = list[ClusterFacts](), []
    for node, members in enumerate(row[leaves] for row in below):
        cluster = int(labels[members.argmax()])
        is_cluster = members.any() and np.array_equal(members, labels == cluster)
        numbers.append(cluster if is_cluster else clustering.n_clusters + len(found))
        if not is_cluster:
            counts = [int(np.sum(members & kind)) for kind in (True, partial, odd)]
            told = sampling.shares(np.c_[np.bincount(members[random], minlength=2), [0, 0]], None, 1)
            told |= {"definition": tree.definition(node), "stability": tree.stability(node)}
            rows = np.flatnonzero(members & ~odd)
            told |= descriptions.branch(clustering, [node], measured.traits[rows], told["stability"])
            found.append(_facts(clustering, numbers[-1], counts, measured, rows, told))
    return found, numbers


def nested_leaves(clustering: Clustering, leaves: Integers, labels: Integers) -> Integers:
    """Move each run that the nearest centre placed against its leaf to the largest leaf of its cluster."""
    if not (tree := clustering.tree):
        return leaves
    homes = tree.regimes.copy()
    for j, split in enumerate(tree.splits[tree.n_kept :], tree.n_kept):
        homes[[2 * j + 1, 2 * j + 2, split.parent]] = homes[split.parent], homes[split.parent], -1
    largest = np.array([np.where(homes == each, tree.shares, -1).argmax() for each in range(homes.max() + 1)])
    return np.where(labels < 0, -1, np.where(homes[leaves] == labels, leaves, largest[labels]))


def _tallies(runs: pd.DataFrame, k: int) -> tuple[Floats, Floats | None]:
    """Count each cluster's runs and partial runs; then its ambiguous runs, and others that could be in it."""
    labels, named = runs["cluster"], np.fromiter(chain.from_iterable(runs["candidates"]), np.intp)
    kinds = None, runs["status"] == "partial", runs["candidates"].astype(bool)
    sizes, partial, own = (np.bincount(labels, kind, k) for kind in kinds)
    return np.c_[sizes, partial], np.c_[own, np.bincount(named, minlength=k) - own]


def _facts(
    clustering: Clustering, number: int, counts: list[int], runs: Measured, rows: Array, told: dict[str, Any]
) -> ClusterFacts:
    (size, n_partial, n_outliers), layout, ranges = counts, clustering.layout, runs.ranges(rows)
    if runs.partial[rows].all():  # Where a run breaks off is not where it would have ended.
        ranges[:, FINAL] = np.nan
    told["variable"] = told["variable"] or telling_variables(clustering, 1)[0]
    tables = (dict(zip(RANGED, own, strict=True)) for own in ranges.tolist())
    told["ranges"] = dict(zip(layout.variables, tables, strict=True))
    told["shape"] = descriptions.shape(clustering, told["variable"], ranges)
    return ClusterFacts(number, size, n_partial, n_outliers, **told)
