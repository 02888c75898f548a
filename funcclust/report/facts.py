"""What is known of a campaign, before it is put into words or onto a page."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import pandas as pd

from funcclust.distortion.accuracy import Accuracy
from funcclust.model.clustering import Clustering
from funcclust.report import accuracy_wording, figures
from funcclust.report.clusters import ClusterFacts
from funcclust.report.runs import LabelTable

if TYPE_CHECKING:
    from funcclust.analysis.rules import Explanation, Rule


@dataclass(frozen=True, eq=False, repr=False)
class Facts:
    """The content of `Findings`, which describes the fields."""

    model: Any
    clustering: Clustering
    runs: pd.DataFrame
    totals: dict[str, int]
    clusters: list[ClusterFacts]
    run_labels: pd.DataFrame
    labels: list[LabelTable]
    explanation: "Explanation | None"
    halves: "Explanation | None"
    accuracy: Accuracy
    notes: list[str]
    reading: str
    command: str
    seed: int | None
    remark: str

    @cached_property
    def outliers(self) -> pd.DataFrame:
        """The rows of `runs` that are outliers, the farthest from their centre first."""
        return self.runs[self.runs["outlier"] != ""].sort_values("distance", ascending=False, kind="stable")

    @cached_property
    def skipped(self) -> pd.DataFrame:
        """The rows of `runs` that could not be used."""
        return self.runs[self.runs["status"] == "skipped"]

    @cached_property
    def picture(self) -> bytes:
        """The clusters, as a PNG."""
        return figures.clusters_picture(self.clustering)

    @cached_property
    def version(self) -> str:
        """The version of funcclust."""
        return version("funcclust")

    def rules_of(self, cluster: int) -> list["Rule"]:
        """Return the rules that lead to a cluster."""
        return [rule for rule in getattr(self.explanation, "rules", ()) if rule.cluster == cluster]

    def accuracy_notes(self) -> list[str]:
        """Return what the figures of the distortion count and assume."""
        n_usable = self.totals["n_curves"] - self.totals["skipped"]
        return list(accuracy_wording.notes(self.accuracy, self.clustering, n_usable))
