"""What is known of a campaign, before it is put into words or onto a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import pandas as pd

from funcclust.analysis.distortion.accuracy import Accuracy
from funcclust.arrays import Integers
from funcclust.model.clustering import Clustering
from funcclust.report import accuracy_wording, figures
from funcclust.report.clusters import ClusterFacts
from funcclust.report.drawn import Drawn
from funcclust.report.runs import LabelTable

if TYPE_CHECKING:
    import xarray as xr

    from funcclust.analysis.limits import Exceedance
    from funcclust.analysis.modes import Mode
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
    modes: Sequence["Mode"]
    limits: "Exceedance | None"
    validation: "xr.Dataset | None"
    indices: "xr.Dataset | None"
    surrogate_notes: list[str]
    accuracy: Accuracy | None
    title: str
    listed: pd.DataFrame  # The rows of the page's table,
    ranks: Integers  # and the order in which they get room in its plots.
    drawn: Drawn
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
        return (
            []
            if self.accuracy is None
            else list(accuracy_wording.notes(self.accuracy, self.clustering, n_usable))
        )
