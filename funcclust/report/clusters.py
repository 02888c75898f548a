"""The facts on each cluster, and on each other branch of the tree at which a reader can cut it."""

from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from funcclust.analysis.ranges import RANGED, ranges_by_cluster
from funcclust.analysis.tables import Columns, share_limits
from funcclust.arrays import Floats, Integers
from funcclust.io.inputs.columns import aimed_rows
from funcclust.model.clustering import Clustering
from funcclust.plot import telling_variables
from funcclust.report import descriptions

if TYPE_CHECKING:
    from funcclust.analysis.rules.explanation import Explanation

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Sampling:
    """How far the runs are from independent random draws, as far as their inputs show."""

    aimed: pd.Series  # The cluster of each aimed run, by its name.
    worth: float  # What a run counts for. All the replicates of a design count as one.

    @classmethod
    def of(cls, explanation: "Explanation | None") -> "Sampling":
        if explanation is None:
            return cls(pd.Series(dtype=int), 1)
        aimed, designs = (
            explanation.table["cluster"][aimed_rows(explanation.table)],
            explanation.by_design()[1],
        )
        repeats = designs[~designs.index.isin(aimed.index)].value_counts()
        return cls(aimed, repeats.sum() / np.square(repeats).sum() if len(repeats) else 1)

    def shares(self, tallies: Floats, ambiguous: Floats | None) -> Floats:
        """Return each share with its two limits, from the tallies of the runs that were not aimed."""
        limits = share_limits(
            tallies * self.worth, ambiguous if ambiguous is None else ambiguous * self.worth, CONFIDENCE
        )
        return np.column_stack([tallies[:, 0] / (tallies[:, 0].sum() or np.nan), *limits])


@dataclass(frozen=True)
class Group:
    """A cluster, or another branch of the tree. Shares are NaN where the model has seen no run.

    `ranges` has, for each variable, the least and greatest ``peak``, ``trough``, ``final`` value, final
    ``swing``, ``turns`` and ``peak_time`` among the runs that are no outliers. `shape` tells them for `variable`.
    """

    size: int
    n_partial: int
    n_outliers: int
    share: float
    share_low: float
    share_high: float
    short_name: str
    variable: str
    shape: str
    ranges: dict[str, dict[str, list[float]]]
    definition: str  # The rule that its runs obey, if they are a branch of a tree.
    stability: float


@dataclass(frozen=True)
class ClusterFacts(Group):
    """`n_undecided` counts the partial runs that could as well be in another cluster; None if that is unknown."""

    cluster: int
    n_undecided: int | None
    representative: str
    extreme: str
    contrast: str
    name: str  # The user's, or empty.
    title: str  # The number with that name.


def cluster_facts(
    clustering: Clustering, runs: pd.DataFrame | None, ranges: Floats, outliers: Integers, sampling: Sampling
) -> list[ClusterFacts]:
    """Describe each cluster: as it is in `runs` if they are given, or else as it was fitted."""
    k, tree, tallies, ambiguous = (
        clustering.n_clusters,
        clustering.tree,
        np.rint(clustering.tallies),
        clustering.undecided,
    )
    names = np.where(clustering.profiles.landmarks < 0, "", clustering.profiles.landmark_names().astype(str))
    if runs is None:
        aimed = np.bincount(sampling.aimed[sampling.aimed >= 0], minlength=k)
        shares = sampling.shares(tallies - np.outer(aimed, [1, 0]), ambiguous)
    else:
        runs = runs[runs["cluster"] >= 0]
        tallies, ambiguous = _tallies(runs, k)
        shares = sampling.shares(*_tallies(runs[~runs["curve"].isin(sampling.aimed.index)], k))
    found = []
    for cluster, (size, n_partial) in enumerate(tallies.astype(int).tolist()):
        typical, extreme = names[:, cluster].tolist()
        if runs is not None and size and not typical:
            members = runs[runs["cluster"] == cluster].sort_values("distance")["curve"]
            typical, extreme = str(members.iloc[0]), str(members.iloc[-1])
        variable, short_name, contrast = descriptions.contrast(clustering, cluster, ranges)
        rule = {"definition": "", "stability": np.nan, "short_name": short_name}
        if tree and k > 1:
            nodes = np.flatnonzero(tree.regimes == cluster)
            variable = descriptions.variable_of(next(tree.path(nodes[0]))[0])
            rule = {"definition": tree.definitions[cluster], "stability": float(tree.stabilities[cluster])}
            rule["short_name"] = "; or ".join(descriptions.name_of(tree, node) for node in nodes)
        unknown = None if n_partial and k > 1 else 0
        found.append(
            ClusterFacts(
                size,
                n_partial,
                int(outliers[cluster]),
                *shares[cluster].tolist(),
                **_ranged(clustering, variable, ranges[cluster], n_partial < size) | rule,
                cluster=cluster,
                n_undecided=unknown if ambiguous is None else int(ambiguous[cluster, 0]),
                representative=typical,
                extreme=extreme,
                contrast=contrast,
                name=clustering.names[cluster],
                title=clustering.title(cluster),
            )
        )
    return found


def branch_facts(
    clustering: Clustering, runs: Columns, traits: Floats, leaves: Integers, sampling: Sampling
) -> dict[int, Group | int]:
    """Describe each node of the tree by these runs. A node that holds just one cluster gives its number."""
    if not (tree := clustering.tree):
        return {}
    below = np.eye(len(tree.regimes) + 1, dtype=bool)[:-1]  # The last column is for runs without a leaf.
    for j in reversed(range(len(tree.splits))):
        below[tree.splits[j].parent] |= below[2 * j + 1] | below[2 * j + 2]
    labels, partial, usual = runs["cluster"], runs["status"] == "partial", runs["outlier"] == ""
    drawn = (leaves >= 0) & ~pd.Index(runs["curve"]).isin(sampling.aimed.index)
    found = dict[int, Group | int]()
    for node in range(len(below)):
        members = below[node, leaves]
        if members.any() and np.array_equal(members, labels == (cluster := int(labels[members.argmax()]))):
            found[node] = cluster
            continue
        size, n_partial = int(members.sum()), int((members & partial).sum())
        ranges = ranges_by_cluster(traits, (members & usual) - 1, partial, 1)[0]
        splits = [split for split, _ in tree.path(node)]
        found[node] = Group(
            size,
            n_partial,
            int((members & ~usual).sum()),
            *sampling.shares(np.c_[np.bincount(~members[drawn], minlength=2), [0, 0]], None)[0].tolist(),
            short_name=descriptions.name_of(tree, node),
            definition=tree.definition(node),
            stability=min((split.stability for split in splits), default=np.nan),
            **_ranged(
                clustering, descriptions.variable_of(splits[0]) if node else None, ranges, n_partial < size
            ),
        )
    return found


def _tallies(runs: pd.DataFrame, k: int) -> tuple[Floats, Floats]:
    """Count each cluster's runs and partial runs; then its ambiguous runs, and others that could be in it."""
    labels, named = runs["cluster"], np.fromiter(chain.from_iterable(runs["candidates"]), np.intp)
    kinds = None, runs["status"] == "partial", runs["candidates"].astype(bool)
    sizes, partial, own = (np.bincount(labels, kind, k) for kind in kinds)
    return np.c_[sizes, partial], np.c_[own, np.bincount(named, minlength=k) - own]


def _ranged(clustering: Clustering, variable: int | None, ranges: Floats, is_whole: bool) -> dict[str, Any]:
    names = clustering.layout.variables
    variable = names.index(telling_variables(clustering, 1)[0]) if variable is None else variable
    tables = {
        name: dict(zip(RANGED, own, strict=True)) for name, own in zip(names, ranges.tolist(), strict=True)
    }
    shape = descriptions.shape(clustering.layout, variable, ranges, is_whole)
    return {"variable": names[variable], "shape": shape, "ranges": tables}
