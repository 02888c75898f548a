"""What is known of a campaign, before it is put into words or onto a page."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from funcclust.analysis.assignment import RunDescriber
from funcclust.analysis.distortion.accuracy import Accuracy, measure_accuracy
from funcclust.analysis.explaining import explain_runs
from funcclust.analysis.limits import Exceedance
from funcclust.analysis.modes import modes_of
from funcclust.analysis.ranges import Measured
from funcclust.analysis.rules.conditions import Rule
from funcclust.analysis.rules.explanation import Explanation
from funcclust.analysis.tables import Columns, count_runs
from funcclust.arrays import Integers
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import as_source, is_stream
from funcclust.curves.prepared import SourceCurves, prepare
from funcclust.curves.source import Source
from funcclust.curves.view import View
from funcclust.io.inputs.columns import coordinates
from funcclust.io.notes import NoteLines
from funcclust.model.clustering import result_of
from funcclust.plot import telling_variables
from funcclust.report import figures
from funcclust.report.clusters import Sampling, branch_facts, cluster_facts
from funcclust.report.drawn import Drawn
from funcclust.report.runs import label_tables, listed_runs, shared_labels
from funcclust.report.sketch import sketch

MOST_NAMED = 1000  # No list in the summary has more runs.
_TOTALS = ("n_curves", "complete", "partial", "skipped", "outliers")
_MOST_SKETCHED, _MOST_CHARTED = 6, 24


class Sensitivity(NamedTuple):
    """A surrogate's Sobol indices, if it can give any."""

    indices: Any = None
    sentences: tuple[str, ...] = ()  # Its verdict, what the indices say or why there are none, and the notes.

    @classmethod
    def of(cls, surrogate: Any) -> "Sensitivity":
        verdict, *notes = surrogate.notes_
        try:
            indices = surrogate.sensitivity()
        except ValueError as refusal:
            return cls(None, (verdict, str(refusal), *notes))
        return cls(indices, (verdict, indices.attrs["summary"], indices.attrs["notes"], *notes))

    @property
    def overall(self) -> pd.DataFrame:
        return self.indices.drop_dims(["variable", "time"]).to_dataframe()


@dataclass(eq=False, repr=False)
class Facts:
    """The arguments of `Findings.gather`, which describes them, and all that is measured from them."""

    model: Any
    X: Any
    grid: Any = None
    inputs: Any = None
    run: str | list[str] | None = None
    table: pd.DataFrame = None  # It has a row for each run, and the `Columns` of `analysis.tables`.
    totals: dict[str, int] = field(default_factory=dict)
    more: Any = None
    attrs: Any = None
    title: str = ""
    remark: str = ""
    command: str = ""
    seed: int | None = None
    limits: Exceedance | None = None
    surrogate: Any = None
    sensitivity: Sensitivity = field(default_factory=Sensitivity)
    chance: Any = None
    suggested: pd.DataFrame | None = None
    accuracy: Accuracy | None = None

    def __post_init__(self) -> None:
        if isinstance(self.X, Iterator):
            raise ValueError(
                "X is an iterator, but the report reads it twice. Give a list of blocks, or a sample."
            )
        if self.totals and not set(_TOTALS) <= set(self.totals):
            raise ValueError(f"totals has the keys {list(self.totals)}. Give all of {_TOTALS}.")
        self.clustering = clustering = result_of(self.model)
        seed = clustering.params.get("random_state") if self.seed is None else self.seed
        self.seed = int(seed) if isinstance(seed, Integral) else None
        attrs = self.attrs or getattr(self.X, "attrs", {})
        self.title = self.title or str(attrs.get("title", "")) or "Clusters of curves"
        self.reading = NoteLines.of(attrs)
        self.caveats: list[str] = []  # These concern the report, whereas the model has notes on the fit.

        self.sampled = self.table is not None or bool(self.totals)
        curves = self.X if is_stream(self.X) else as_source(self.X, self.grid)  # Its record is checked once.
        with Threads(clustering.params.get("n_jobs")) as threads:
            assigned = RunDescriber(clustering).table(curves, self.grid, threads)
            measured = Measured.of(clustering, curves, self.grid, assigned, self.sampled, threads)
            if self.accuracy is None and not isinstance(self.X, Source):
                self.accuracy = measure_accuracy(clustering, curves, self.grid, self.seed or 0, threads)
        self.table = table = pd.DataFrame(assigned) if self.table is None else self.table
        self.totals = {name: int(count) for name, count in (self.totals or count_runs(table)).items()}
        self.outliers = table[table["outlier"] != ""].sort_values("distance", ascending=False, kind="stable")
        self.skipped = table[table["status"] == "skipped"]

        given = coordinates(self.X, "label")
        self.run_labels = shared_labels(given, assigned["curve"])
        self.labels = label_tables(given, assigned["cluster"], clustering.n_clusters)
        if self.labels and len(given) < self.totals["n_curves"]:
            self.caveats.append(f"Labels were counted on a sample of {len(given):,} runs.")

        self.explanation = self._explain(assigned)
        self.modes = self.explanation.modes if self.explanation else ()
        if self.explanation is None and clustering.n_clusters == 1:
            self.modes = modes_of(clustering)
        self.sampling, is_all = Sampling.of(self.explanation), len(table) == self.totals["n_curves"]
        self.clusters = cluster_facts(clustering, table, is_all, measured, self.sampling)
        branches, self.nodes = branch_facts(clustering, assigned, measured, self.sampling)
        self.groups = self.clusters + branches  # `nodes` gives the group of each node of the tree.
        self.drawn = self._on_the_page(curves, measured.leaves)

        if self.surrogate is not None and not self.sensitivity.sentences:
            self.sensitivity = Sensitivity.of(self.surrogate)
        self.validation = None if self.surrogate is None else self.surrogate.validation_
        self.indices = self.sensitivity.indices
        self.X = self.more = None  # The findings must not keep the curves in memory.

    def _explain(self, assigned: Columns) -> Explanation | None:
        if isinstance(self.inputs, Explanation):
            return self.inputs
        if self.inputs is not None:
            # A sample would leave most rows of the inputs without a run.
            table = None if self.sampled and self.clustering.runs is not None else assigned
            return explain_runs(self.clustering, self.inputs, table, self.run, self.X, self.sampled)
        try:
            if not coordinates(self.X, "input").empty:
                return explain_runs(self.clustering, None, assigned, self.run, self.X, self.sampled)
        except ValueError as error:
            self.caveats.append(f"The inputs that came with the curves were not used. {error}")
        return None

    def _on_the_page(self, curves: Any, leaves: Integers) -> Drawn:
        """Choose the runs that the page lists, and fetch their curves. None that it names is missing."""
        clustering, runs, kept = self.clustering, self.table, []
        layout, rows = clustering.layout, clustering.profiles.landmarks
        landmarks = clustering.sample.take(np.unique(rows[rows >= 0]))
        if self.sampled and len(landmarks.names):
            kept.append(SourceCurves.of_sample(replace(landmarks, numbered=False), layout, View()))
            own = pd.DataFrame(RunDescriber(clustering).columns(kept[0]))
            runs = pd.concat([runs, own[~own["curve"].isin(runs["curve"])]], ignore_index=True)
        named = [name for facts in self.clusters for name in (facts.representative, facts.extreme)]
        named += [*self.outliers["curve"].head(MOST_NAMED), *self.skipped["curve"].head(MOST_NAMED)]
        if self.limits is not None:
            past = self.limits.runs.index[self.limits.runs["verdict"] == "exceeded"]
            named += list(runs["curve"][runs["curve"].isin(past)].head(MOST_NAMED // 10))
        rows, ranks = listed_runs(runs, list(map(str, named)))
        listed = runs.iloc[rows].reset_index(drop=True)
        first, every = np.flatnonzero(~listed["curve"].duplicated()), np.full(len(runs), -1)
        index, every[rows] = pd.Index(listed["curve"].iloc[first]), np.arange(len(rows))

        def placed() -> Iterator[tuple[SourceCurves, Integers]]:
            sets = (prepare(X, self.grid, layout, View()) for X in (curves, self.more) if X is not None)
            for block in chain(*sets, kept):
                if self.sampled:
                    yield block, np.append(first, -1)[index.get_indexer(block.names(slice(None)))]
                else:
                    yield block, every[block.first_number :][: len(block)]

        known = leaves[rows] if len(leaves) and not self.sampled else np.full(len(rows), -1)
        with Threads(1):
            return Drawn.gather(clustering, placed(), listed, ranks, known)

    @cached_property
    def picture(self) -> bytes:
        """The clusters, as a PNG."""
        return figures.clusters_picture(self.clustering)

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

    def rules_of(self, cluster: int) -> list[Rule]:
        return [rule for rule in getattr(self.explanation, "rules", ()) if rule.cluster == cluster]
