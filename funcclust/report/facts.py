"""What is known of a campaign, before it is put into words or onto a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from funcclust.analysis.distortion.accuracy import Accuracy
from funcclust.arrays import Integers
from funcclust.io.notes import NoteLines
from funcclust.model.clustering import Clustering
from funcclust.report import figures
from funcclust.report.clusters import ClusterFacts
from funcclust.report.drawn import Drawn

if TYPE_CHECKING:
    import xarray as xr

    from funcclust.analysis.limits import Exceedance
    from funcclust.analysis.modes import Mode
    from funcclust.analysis.rules.conditions import Rule
    from funcclust.analysis.rules.explanation import Explanation


@dataclass(frozen=True, eq=False, repr=False)
class Facts:
    """The content of `Findings`, which describes the fields."""

    model: Any
    clustering: Clustering
    table: pd.DataFrame  # It has a row for each run, and the `Columns` of `analysis.tables`.
    totals: dict[str, int]
    clusters: list[ClusterFacts]
    run_labels: pd.DataFrame
    labels: dict[str, dict[str, list[int]]]  # For each label and each of its values, the runs by cluster.
    explanation: "Explanation | None"
    modes: Sequence["Mode"]
    limits: "Exceedance | None"
    validation: "xr.Dataset | None"
    indices: "xr.Dataset | None"
    surrogate_notes: list[str]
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

    def rules_of(self, cluster: int) -> list["Rule"]:
        """Return the rules that lead to a cluster."""
        return [rule for rule in getattr(self.explanation, "rules", ()) if rule.cluster == cluster]
