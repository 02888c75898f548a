"""What is known of a campaign, before it is put into words or onto a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from funcclust.analysis.distortion.accuracy import Accuracy
from funcclust.arrays import Integers
from funcclust.io.notes import NoteLines
from funcclust.model.clustering import Clustering
from funcclust.plot import telling_variables
from funcclust.report import figures
from funcclust.report.clusters import ClusterFacts, Group, Sampling
from funcclust.report.drawn import Drawn
from funcclust.report.sketch import sketch

if TYPE_CHECKING:
    import xarray as xr

    from funcclust.analysis.limits import Exceedance
    from funcclust.analysis.modes import Mode
    from funcclust.analysis.rules.conditions import Rule
    from funcclust.analysis.rules.explanation import Explanation

_MOST_SKETCHED, _MOST_CHARTED = 6, 24


@dataclass(frozen=True, eq=False, repr=False)
class Facts:
    """The content of `Findings`, which describes the fields."""

    model: Any
    clustering: Clustering
    table: pd.DataFrame  # It has a row for each run, and the `Columns` of `analysis.tables`.
    totals: dict[str, int]
    clusters: list[ClusterFacts]
    branches: dict[int, Group | int]
    sampling: Sampling
    sampled: bool  # Whether the ranges and the branches rest on a sample of the runs.
    run_labels: pd.DataFrame
    labels: dict[str, dict[str, list[int]]]  # For each label and each of its values, the runs by cluster.
    explanation: "Explanation | None"
    modes: Sequence["Mode"]
    limits: "Exceedance | None"
    validation: "xr.Dataset | None"
    indices: "xr.Dataset | None"
    surrogate_notes: list[str]
    surrogate: Any
    chance: Any
    suggested: pd.DataFrame | None
    accuracy: Accuracy | None
    title: str
    listed: pd.DataFrame  # These are the rows of the page's table.
    ranks: Integers  # They get room in its plots in this order.
    drawn: Drawn
    caveats: list[str]  # These concern the report itself, whereas the model has notes on the fit.
    reading: NoteLines
    command: str
    seed: int | None
    remark: str

    @cached_property
    def outliers(self) -> pd.DataFrame:
        """The rows of `table` that are outliers, the farthest from their centre first."""
        return self.table[self.table["outlier"] != ""].sort_values("distance", ascending=False, kind="stable")

    @cached_property
    def skipped(self) -> pd.DataFrame:
        """The rows of `table` that could not be used."""
        return self.table[self.table["status"] == "skipped"]

    @cached_property
    def picture(self) -> bytes:
        """The clusters, as a PNG."""
        return figures.clusters_picture(self.clustering)

    @cached_property
    def groups(self) -> list[Group]:
        """The clusters, and then the other branches of the tree."""
        return [*self.clusters, *(each for each in self.branches.values() if isinstance(each, Group))]

    @property
    def nodes(self) -> list[int]:
        """The place of each node of the tree among the `groups`."""
        others = count(len(self.clusters))
        return [next(others) if isinstance(each, Group) else each for each in self.branches.values()]

    @cached_property
    def telling(self) -> list[str]:
        """The variables to show first: those with a limit, then those that describe the clusters."""
        limited = [each.variable for each in self.limits.limits] if self.limits else []
        described = [each.variable for each in self.clusters]
        return list(dict.fromkeys([*limited, *described, *telling_variables(self.clustering)]))

    @cached_property
    def predicted(self) -> list[str]:
        """The surrogate's variables that are shown: the telling ones, and then the worst predicted."""
        if self.validation is None:
            return []
        worst = self.validation["Q2_by_variable"].to_series().dropna().sort_values().index
        return list(dict.fromkeys([*(name for name in self.telling if name in worst), *worst]))[
            :_MOST_CHARTED
        ]

    @cached_property
    def sketch(self) -> dict[str, Any] | None:
        """What the sliders draw. They take their ranges from the inputs of the runs."""
        if not (
            self.predicted and self.explanation and {*self.surrogate.inputs_} <= {*self.explanation.table}
        ):
            return None
        most = _MOST_SKETCHED if len(self.surrogate.grid_) > 1 else None
        return sketch(self.surrogate, self.explanation.table, self.predicted[:most])

    def covered(self, cluster: int) -> float:
        """Return the share of a cluster's runs that meet any of its rules."""
        assert self.explanation is not None
        runs = self.explanation.table[self.explanation.table["cluster"] == cluster]
        meeting = [
            np.all([each.holds(runs) for each in rule.conditions], axis=0) for rule in self.rules_of(cluster)
        ]
        return float(np.any(meeting, axis=0).mean())

    def rules_of(self, cluster: int) -> list["Rule"]:
        """Return the rules that lead to a cluster."""
        return [rule for rule in getattr(self.explanation, "rules", ()) if rule.cluster == cluster]
