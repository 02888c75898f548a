"""The distortion of a clustering and its three errors, with words on how each was measured."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from funcclust import distortion as measures
from funcclust.curves.sample import Sample
from funcclust.plot.sampling import sample_of
from funcclust.report.refits import as_curves, refit
from funcclust.words import counted

if TYPE_CHECKING:
    from funcclust.estimator import CurveClustering

_MOST_CURVES, _FEWEST_CURVES, _MOST_VALUES = 20_000, 500, 1 << 23
_HELD_OUT_SHARE, _FEWEST_HELD_OUT = 0.25, 5


@dataclass(frozen=True, eq=False)
class Accuracy:
    """Whichever measures could be computed; `notes` say how, and why the others could not."""

    notes: list[str] = field(default_factory=list)
    distortion: measures.Distortion | None = None
    expected: measures.ExpectedDistortion | None = None
    table: pd.DataFrame | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the measures by name, with None for those that are missing."""
        found: dict[str, Any] = {
            name: getattr(self.distortion, name, None) for name in ("W_N", "W_dN", "tail")
        }
        for name in ("W_inf", "W_d"):
            found[name] = self.expected and asdict(getattr(self.expected, name))
        errors = [] if self.table is None else self.table.reset_index().to_dict("records")
        return found | {"errors": errors, "notes": self.notes}


def measure_accuracy(model: "CurveClustering", X: Any, grid: Any, n_curves: int, seed: int) -> Accuracy:
    """Measure the distortion on the complete, tame curves of `X`, or on a sample of the `n_curves` in all."""
    clustering = model.clustering_
    layout = clustering.layout
    quota = min(_MOST_CURVES, max(_FEWEST_CURVES, _MOST_VALUES // layout.size))
    sample = sample_of(X, grid, layout, quota, seed)[0]
    features = clustering.options.transform.apply(sample.values, layout)
    labels = clustering.assigner.labels(features)
    complete = (labels >= 0) & ~clustering.geometry.is_partial(features)
    wild = clustering.is_trimmed(labels, clustering.assigner.ruler.squares(features, labels))
    curves, partial = sample.take(complete & ~wild), sample.take((labels >= 0) & ~complete & ~wild)
    if not (n_measured := len(curves.weights)):
        return Accuracy(["The distortion is not given: it is measured on complete runs, and there are none."])
    source = f", from a sample of {len(labels):,} of the {n_curves:,}" if n_curves > len(labels) else ""
    notes = [f"The distortion is measured on {counted(n_measured, 'complete run')}{source}."]
    if wild.any():
        notes.append(f"It leaves out {counted(int(wild.sum()), 'wild run')} of the kind that the fit trims.")
    try:
        distortion = model.distortion(as_curves(curves, layout))
    except ValueError as error:
        return Accuracy([f"The distortion is not given. {error}"])
    coreset = None if clustering.summary is None else model.coreset_error()
    if coreset is not None and (len(clustering.trimmed) or not coreset.guaranteed):
        notes.append("The coreset's range covers all fitted runs, partial and trimmed ones too.")
    if model.n_clusters_ == 1 and model.n_basis == "auto":
        notes.append("One cluster needs no terms to set it apart, so a large truncation error is harmless.")
    expected, how = _held_out(model, curves, partial, seed)
    return Accuracy([*notes, how], distortion, expected, measures.error_table(distortion, coreset, expected))


def _held_out(
    model: "CurveClustering", curves: Sample, partial: Sample, seed: int
) -> tuple[measures.ExpectedDistortion | None, str]:
    """Refit on most of the curves and measure on the rest: centres flatter the curves that made them."""
    clustering, missing = model.clustering_, "The sampling error is not given"
    if clustering.summary is None:
        return None, f"{missing}: the centres were given, not fitted. expected_distortion measures them."
    k, n_curves = model.n_clusters_, len(curves.weights)
    n_held = int(_HELD_OUT_SHARE * n_curves)
    if n_held < _FEWEST_HELD_OUT or n_curves - n_held < 2 * k:
        few = counted(n_curves, "complete run")
        return None, f"{missing}: with {few}, there are too few to hold some out and refit k = {k}."
    held, rest = np.split(np.random.default_rng(seed).permutation(n_curves), [n_held])
    # Partial runs shaped the model's centres, so they must shape these too.
    training = Sample.join([curves.take(rest), partial])
    fresh = as_curves(curves.take(held), clustering.layout)
    try:
        expected = refit(model, training, k, seed).expected_distortion(fresh, assume_independent=True)
    except ValueError as error:
        return None, f"{missing}. {error}"
    n_partial = len(partial.weights)
    others = f"{len(rest):,} and {counted(n_partial, 'partial run')}" if n_partial else f"{len(rest):,}"
    return expected, (
        f"For the sampling error, {n_held:,} of these runs were held out at random, k = {k} was fitted again "
        f"on the other {others}, and those centres were measured on the held-out runs. The interval is "
        "not guaranteed: it knows only the losses that were seen, and a rare regime may be absent from them."
    )
