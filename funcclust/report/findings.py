"""Everything that the report says, gathered once for the page, the summary and the terminal."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from importlib.metadata import version
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from funcclust.analysis.assignment import RunDescriber
from funcclust.analysis.distortion.accuracy import measure_accuracy
from funcclust.analysis.explaining import explain_runs
from funcclust.analysis.modes import modes_of
from funcclust.analysis.ranges import Measured
from funcclust.analysis.tables import (
    ODD_VARIABLE,
    Columns,
    count_runs,
    in_words,
    read_candidates,
    summary_counts,
)
from funcclust.arrays import Integers
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import as_source, is_stream
from funcclust.curves.prepared import SourceCurves, prepare
from funcclust.curves.source import HeldSource, Source
from funcclust.curves.view import View
from funcclust.io.inputs.columns import coordinates
from funcclust.io.notes import NoteLines
from funcclust.io.output import replacing
from funcclust.model.clustering import Clustering, result_of
from funcclust.model.notes import all_notes
from funcclust.report import enough, page, wording
from funcclust.report.accuracy_wording import accuracy_notes
from funcclust.report.clusters import ClusterFacts, Sampling, branch_facts, cluster_facts
from funcclust.report.drawn import Drawn
from funcclust.report.facts import Facts, Sensitivity
from funcclust.report.payload import strict
from funcclust.report.runs import label_tables, listed_runs, shared_labels

if TYPE_CHECKING:
    from funcclust.analysis.limits import Exceedance
    from funcclust.analysis.rules.explanation import Explanation

MOST_NAMED = 1000  # No list in the summary has more runs.
_TOTALS = ("n_curves", "complete", "partial", "skipped", "outliers")


@dataclass(frozen=True, eq=False, repr=False)
class Findings(Facts):
    """What a model found in a set of curves. Make one with `gather`.

    Attributes
    ----------
    totals
        The counts ``n_curves``, ``complete``, ``partial``, ``skipped``, ``outliers`` and, if it is
        known, ``undecided``: the partial runs that could be in more than one cluster.
    explanation
        How the inputs account for the clusters; None without inputs.
    modes
        With one cluster: the main ways in which the runs vary, and the inputs that drive each.
    limits, validation, indices
        The `Exceedance` that was given, and the validation and the Sobol indices of the surrogate.
    """

    @classmethod
    def gather(
        cls,
        model: Any,
        X: Any,
        *,
        grid: Any = None,
        inputs: Any = None,
        run: str | list[str] | None = None,
        runs: pd.DataFrame | None = None,
        totals: dict[str, int] | None = None,
        more: Any = None,
        **details: Any,
    ) -> Self:
        """Measure a fitted model on its curves.

        Parameters
        ----------
        model, X, grid
            The model and the curves. For a source too large to read again, `X` is a sample of it.
        inputs, run
            A table of inputs or its path, with its id column if that is unclear; or an `Explanation`.
            By default, the inputs that `funcclust.read` found with the curves.
        runs, totals, more
            If `X` is a sample: a selection of all runs, the true counts, and more curves to draw.
        title, remark, command, seed
            The name of the campaign, a sentence to draw attention to, and what reproduces the result.
        limits, surrogate, chance, suggested
            The result of `funcclust.exceedance`, a fitted `Surrogate`, and its `probability` and `suggest`.
        accuracy
            The result of ``model.measure_accuracy(X)``. Its second fit adds the distortion of new runs.
        """
        if isinstance(X, Iterator):
            raise ValueError(
                "X is an iterator, but the report reads it twice. Give a list of blocks, or a sample."
            )
        if totals is not None and not set(_TOTALS) <= set(totals):
            raise ValueError(f"totals has the keys {list(totals)}. Give all of {_TOTALS}.")
        clustering = result_of(model)
        seed = clustering.params.get("random_state") if details.get("seed") is None else details["seed"]
        details["seed"] = seed = int(seed) if isinstance(seed, Integral) else None
        sampled = runs is not None or totals is not None
        curves = X if is_stream(X) else as_source(X, grid)  # Its record is then checked only once.
        with Threads(clustering.params.get("n_jobs")) as threads:
            assigned = RunDescriber(clustering).table(curves, grid, threads)
            measured = Measured.of(clustering, curves, grid, assigned, sampled, threads)
            if details.setdefault("accuracy") is None and not isinstance(X, Source):
                details["accuracy"] = measure_accuracy(clustering, curves, grid, seed or 0, threads)
        table = pd.DataFrame(assigned) if runs is None else runs
        if runs is not None:  # It has the form of labels.csv.
            table = runs.assign(candidates=read_candidates(runs["candidates"]))
            table[ODD_VARIABLE] = runs.get(ODD_VARIABLE, -1)
        counts, caveats = count_runs(table), []
        if totals is not None:
            counts = {name: int(totals[name]) for name in counts if name in totals}
        given = coordinates(X, "label")
        labels = label_tables(given, assigned["cluster"], clustering.n_clusters)
        if labels and len(given) < counts["n_curves"]:
            caveats.append(f"Labels were counted on a sample of {len(given):,} runs.")

        try:
            explanation = _explain(clustering, X, assigned, inputs, run, sampled)
        except ValueError as error:
            if inputs is not None:
                raise
            explanation = None
            caveats.append(f"The inputs that came with the curves were not used. {error}")
        sampling = Sampling.of(explanation)
        clusters = cluster_facts(clustering, table, len(table) == counts["n_curves"], measured, sampling)
        branches, nodes = branch_facts(clustering, assigned, measured, sampling)
        limits, attrs = details.get("limits"), getattr(X, "attrs", {})
        listed, ranks, drawn = _on_the_page(
            clustering, table, clusters, [curves, more], grid, sampled, limits
        )
        modes = modes_of(clustering) if explanation is None and len(clusters) == 1 else ()
        details["title"] = details.get("title") or str(attrs.get("title", "")) or "Clusters of curves"
        if "sensitivity" not in details:
            details["sensitivity"] = Sensitivity.of(details.get("surrogate"))
        return cls(
            model=model,
            clustering=clustering,
            table=table,
            totals=counts,
            groups=clusters + branches,
            nodes=nodes,
            sampling=sampling,
            sampled=sampled,
            run_labels=shared_labels(given, assigned["curve"]),
            labels=labels,
            explanation=explanation,
            modes=modes if explanation is None else explanation.modes,
            listed=listed,
            ranks=ranks,
            drawn=drawn,
            caveats=caveats,
            reading=NoteLines.of(attrs),
            **details,
        )

    @classmethod
    def of_model(cls, model: Any) -> Self:
        """Gather what a model can show without its curves: the runs that it keeps, or else its centres."""
        clustering = result_of(model)
        layout, (n_curves, n_partial) = clustering.layout, np.rint(clustering.tallies.sum(axis=0)).astype(int)
        if not len(clustering.sample.weights):
            centers = layout.unflatten(clustering.raw_centers)
            return cls.gather(model, HeldSource(centers, layout, (), None, None, None))
        kept = SourceCurves.of_sample(clustering.sample, layout, clustering.view).source
        totals = {"n_curves": clustering.n_seen, "complete": n_curves - n_partial, "partial": n_partial}
        totals |= {"skipped": clustering.n_seen - n_curves, "outliers": 0}
        found = cls.gather(model, kept, totals=totals)
        told = (
            "This shows only the runs that the model keeps, and counts the outliers among those. "
            "funcclust.report.write judges all runs."
        )
        outliers = {"outliers": len(found.outliers)}
        return replace(found, totals=found.totals | outliers, remark=told if kept.n_curves < n_curves else "")

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row for each run: `curve`, and the columns of `CurveClustering.assign`."""
        return pd.DataFrame(in_words(self.table), self.table.index)

    def sentences(self) -> list[str]:
        """Return all findings in plain words, the most important first. Printing gives a short table."""
        return wording.sentences(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as strict JSON values: None for NaN, and at most 1,000 items in a list."""
        clustering, choice = self.clustering, self.clustering.choice
        evidence = ("n_clusters", "clear", "alternatives", "cost", "separation", "stability")
        outliers = self.outliers[["curve", "cluster", "distance"]].assign(reason=self.outliers["outlier"])
        summary = {
            "n_clusters": clustering.n_clusters,
            **summary_counts(self.totals),
            "findings": self.sentences(),
            "objective": clustering.options.objective,
            "compare": clustering.compared,
            "basis": clustering.basis[0],
            "n_basis": clustering.basis[1],
            "scales": clustering.scales,
            "clusters": [asdict(facts) for facts in self.clusters],
            "shares_note": wording.shares_note(self),
            "enough": pd.DataFrame(enough.answers(self), columns=["question", "now", "doubled"]),
            "choice": choice
            and {"verdict": str(choice)} | {name: getattr(choice, name) for name in evidence},
            "outliers": outliers.head(MOST_NAMED),
            "skipped": self.skipped[["curve", "reason"]].head(MOST_NAMED),
            "labels": self.labels,
            "distortion": self.accuracy and self.accuracy.to_dict() | {"notes": list(accuracy_notes(self))},
            "modes": [mode.to_dict() for mode in self.modes],
            "limits": self.limits and self.limits.to_dict(),
            "title": self.title,
            "notes": all_notes(clustering) + self.caveats,
            "reading": self.reading.notes,
            "command": self.command,
            "seed": self.seed,
            "version": version("funcclust"),
        }
        if self.explanation is not None:
            summary["inputs"] = _bounded(self.explanation.to_dict())
        if self.validation is not None:
            summary["surrogate"] = {
                "findings": self.sensitivity.sentences,
                "Q2": self.validation["Q2"].item(),
                "Q2_by_variable": self.validation["Q2_by_variable"].to_series().to_dict(),
                "indices": self.indices and self.sensitivity.overall.to_dict("index"),
            }
        return dict(strict(summary))

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report: one file that needs no other, and no network."""
        with replacing(path) as file:
            file.write(page.report_html(self).encode(errors="replace"))

    def write_picture(self, path: str | os.PathLike[str]) -> None:
        """Write the figure of the clusters as a PNG."""
        with replacing(path) as file:
            file.write(self.picture)

    def _repr_html_(self) -> str:
        return page.notebook_html(self)

    def __repr__(self) -> str:
        return "\n".join(wording.summary(self))


def _on_the_page(
    clustering: Clustering,
    runs: pd.DataFrame,
    clusters: list[ClusterFacts],
    sets: list[Any],
    grid: Any,
    sampled: bool,
    limits: "Exceedance | None",
) -> tuple[pd.DataFrame, Integers, Drawn]:
    """Choose the runs that the page lists, and fetch their curves. Those that it names are never missing."""
    layout, profiles = clustering.layout, clustering.profiles
    blocks = (block for X in sets if X is not None for block in prepare(X, grid, layout, View()))
    kept = []
    named = [name for facts in clusters for name in (facts.representative, facts.extreme)]
    landmarks = clustering.sample.take(np.unique(profiles.landmarks[profiles.landmarks >= 0]))
    if sampled and len(landmarks.names):
        kept.append(SourceCurves.of_sample(replace(landmarks, numbered=False), layout, View()))
        own = pd.DataFrame(RunDescriber(clustering).columns(kept[0]))
        runs = pd.concat([runs, own[~own["curve"].isin(runs["curve"])]], ignore_index=True)
    odd = [
        runs[runs["outlier"] != ""].nlargest(MOST_NAMED, "distance"),
        runs[runs["cluster"] < 0][:MOST_NAMED],
    ]
    if limits is not None:
        past = limits.runs.index[limits.runs["verdict"] == "exceeded"]
        odd.append(runs[runs["curve"].isin(past)][: MOST_NAMED // 10])
    rows, ranks = listed_runs(runs, named + [str(name) for some in odd for name in some["curve"]])
    listed = runs.iloc[rows].reset_index(drop=True)
    first, every = np.flatnonzero(~listed["curve"].duplicated()), np.full(len(runs), -1)
    index, every[rows] = pd.Index(listed["curve"].iloc[first]), np.arange(len(rows))

    def placed() -> Iterator[tuple[SourceCurves, Integers]]:
        start = 0
        for block in chain(blocks, kept):
            if sampled:
                yield block, np.append(first, -1)[index.get_indexer(block.names(slice(None)))]
            else:
                yield block, every[start : (start := start + len(block))]

    with Threads(1):
        return listed, ranks, Drawn.gather(clustering, placed(), listed["cluster"].to_numpy(), ranks)


def _explain(
    clustering: Clustering, X: Any, assigned: Columns, inputs: Any, run: str | list[str] | None, sampled: bool
) -> "Explanation | None":
    if inputs is None and coordinates(X, "input").empty:
        return None
    from funcclust.analysis.rules.explanation import Explanation  # Its trees are slow to import.

    if isinstance(inputs, Explanation):
        return inputs
    # A sample would leave most rows of the inputs without a run.
    table = None if sampled and clustering.runs is not None and inputs is not None else assigned
    return explain_runs(clustering, inputs, table, run, curves=X, sampled=sampled)


def _bounded(inputs: dict[str, Any]) -> dict[str, Any]:
    for name in ("unmatched_runs", "unmatched_inputs"):
        inputs |= {f"n_{name}": len(inputs[name]), name: inputs[name][:MOST_NAMED]}
    return inputs | {"stopped_early": inputs["stopped_early"] and _bounded(inputs["stopped_early"])}
