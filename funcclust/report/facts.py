"""What is known of a campaign, before it is put into words or onto a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from funcclust.analysis.distortion.accuracy import Accuracy
from funcclust.arrays import Integers
from funcclust.io.notes import NoteLines
from funcclust.model.clustering import Clustering
from funcclust.plot import telling_variables
from funcclust.report import figures
from funcclust.report.clusters import ClusterFacts, Sampling
from funcclust.report.drawn import Drawn
from funcclust.report.sketch import sketch

if TYPE_CHECKING:
    from funcclust.analysis.limits import Exceedance
    from funcclust.analysis.modes import Mode
    from funcclust.analysis.rules.conditions import Rule
    from funcclust.analysis.rules.explanation import Explanation

_MOST_SKETCHED, _MOST_CHARTED = 6, 24


class Sensitivity(NamedTuple):
    """A surrogate's Sobol indices, if it can give any."""

    indices: Any
    sentences: list[str]  # Its verdict, what the indices say or why there are none, and then the notes.

    @classmethod
    def of(cls, surrogate: Any) -> "Sensitivity":
        if surrogate is None:
            return cls(None, [])
        verdict, *notes = surrogate.notes_
        try:
            indices = surrogate.sensitivity()
        except ValueError as refusal:
            return cls(None, [verdict, str(refusal), *notes])
        return cls(indices, [verdict, indices.attrs["summary"], indices.attrs["notes"], *notes])

    @property
    def overall(self) -> pd.DataFrame:
        return self.indices.drop_dims(["variable", "time"]).to_dataframe()


@dataclass(frozen=True, eq=False, repr=False)
class Facts:
    """The content of `Findings`, which describes the public fields."""

    model: Any
    clustering: Clustering
    table: pd.DataFrame  # It has a row for each run, and the `Columns` of `analysis.tables`.
    totals: dict[str, int]
    groups: list[ClusterFacts]  # The clusters, and then the other branches of the tree.
    nodes: list[int]  # The group of each node of the tree.
    sampling: Sampling
    sampled: bool  # Whether the ranges and the branches rest on a sample of the runs.
    run_labels: pd.DataFrame
    labels: dict[str, dict[str, list[int]]]  # For each label and each of its values, the runs by cluster.
    explanation: "Explanation | None"
    modes: Sequence["Mode"]
    listed: pd.DataFrame  # These are the rows of the page's table.
    ranks: Integers  # They get room in its plots in this order.
    drawn: Drawn
    caveats: list[str]  # These concern the report itself, whereas the model has notes on the fit.
    reading: NoteLines
    title: str
    seed: int | None
    accuracy: Accuracy | None
    sensitivity: Sensitivity
    limits: "Exceedance | None" = None
    surrogate: Any = None
    chance: Any = None
    suggested: pd.DataFrame | None = None
    command: str = ""
    remark: str = ""

    @property
    def clusters(self) -> list[ClusterFacts]:
        return self.groups[: self.clustering.n_clusters]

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
    def validation(self) -> Any:
        return None if self.surrogate is None else self.surrogate.validation_

    @property
    def indices(self) -> Any:
        return self.sensitivity.indices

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
        return sorted(worst, key=lambda name: [*self.telling, name].index(name))[:_MOST_CHARTED]

    @cached_property
    def sketch(self) -> dict[str, Any] | None:
        """What the sliders draw. They take their ranges from the inputs of the runs."""
        inputs = self.explanation.table if self.explanation else pd.DataFrame()
        if not self.predicted or {*self.surrogate.inputs_} - {*inputs}:
            return None
        most = _MOST_SKETCHED if len(self.surrogate.grid_) > 1 else None
        return sketch(self.surrogate, inputs, self.predicted[:most])

    def rules_of(self, cluster: int) -> list["Rule"]:
        """Return the rules that lead to a cluster."""
        return [rule for rule in getattr(self.explanation, "rules", ()) if rule.cluster == cluster]
