"""The findings in each of their forms: the page, the summary and the lines for a terminal."""

import os
from dataclasses import asdict
from functools import cached_property
from importlib.metadata import version
from typing import Any, Self

import numpy as np
import pandas as pd

from funcclust.analysis.tables import in_words, summary_counts
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.source import HeldSource
from funcclust.io.output import replacing
from funcclust.model.clustering import result_of
from funcclust.model.notes import all_notes
from funcclust.report import enough, page, wording
from funcclust.report.accuracy_wording import accuracy_notes
from funcclust.report.facts import MOST_NAMED, Facts
from funcclust.report.payload import strict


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
    def gather(cls, model: Any, X: Any, *, runs: Any = None, **details: Any) -> Self:
        """Measure a fitted model on its curves.

        Parameters
        ----------
        model, X, grid
            The model and the curves. For a source too large to read again, `X` is a sample of it.
        inputs, run
            A table of inputs or its path, with its id column if that is unclear; or an `Explanation`.
            By default, the inputs that `funcclust.read` found with the curves.
        runs, totals, more, attrs
            If `X` is a sample: some of all runs, the true counts, more curves, and the reader's notes.
        title, remark, command, seed
            The name of the campaign, a sentence to draw attention to, and what reproduces the result.
        limits, surrogate, chance, suggested
            The result of `funcclust.exceedance`, a fitted `Surrogate`, and its `probability` and `suggest`.
        accuracy
            The result of ``model.measure_accuracy(X)``. Its second fit adds the distortion of new runs.
        """
        return cls(model, X, table=runs, **details)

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
        found.totals["outliers"] = len(found.outliers)
        if kept.n_curves < n_curves:
            found.remark = (
                "This shows only the runs that the model keeps, and counts the outliers among those. "
                "funcclust.report.write judges all runs."
            )
        return found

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


def _bounded(inputs: dict[str, Any]) -> dict[str, Any]:
    for name in ("unmatched_runs", "unmatched_inputs"):
        inputs |= {f"n_{name}": len(inputs[name]), name: inputs[name][:MOST_NAMED]}
    return inputs | {"stopped_early": inputs["stopped_early"] and _bounded(inputs["stopped_early"])}
