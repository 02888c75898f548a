"""The distortion of a clustering and its three errors, with words on how each was measured."""

import warnings
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from funcclust import distortion as measures
from funcclust.arrays import Floats
from funcclust.curves.source import Held, Layout
from funcclust.plot.sampling import sample_of
from funcclust.report.wording import counted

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
    wild = complete & clustering.is_trimmed(labels, clustering.assigner.ruler.squares(features, labels))
    curves = sample.values[complete & ~wild]
    if not len(curves):
        return Accuracy(["The distortion is not given: it is measured on complete runs, and there are none."])
    source = (
        ""
        if n_curves <= len(labels)
        else f", from a sample of {len(labels):,} of {n_curves:,} runs with values"
    )
    notes = [f"The distortion is measured on {counted(len(curves), 'complete run')}{source}."]
    if wild.any():
        notes.append(
            f"Left out of these figures: {counted(wild.sum(), 'wild run')} of the kind the fit trims."
        )
    try:
        distortion = model.distortion(_held(curves, layout))
    except ValueError as error:
        return Accuracy([f"The distortion is not given. {error}"])
    expected, how = _held_out(model, curves, seed)
    coreset = None if clustering.summary is None else model.coreset_error()
    return Accuracy([*notes, how], distortion, expected, measures.error_table(distortion, coreset, expected))


def _held(curves: Floats, layout: Layout) -> Held:
    return Held(layout.unflatten(curves), layout, (), None, {}, None)


def _held_out(
    model: "CurveClustering", curves: Floats, seed: int
) -> tuple[measures.ExpectedDistortion | None, str]:
    """Refit on most of the curves and measure on the rest: centres flatter the curves that made them."""
    clustering, missing = model.clustering_, "The sampling error is not given"
    if clustering.summary is None:
        return None, f"{missing}: the centres were given, not fitted. expected_distortion measures them."
    k, n_held = model.n_clusters_, int(_HELD_OUT_SHARE * len(curves))
    if n_held < _FEWEST_HELD_OUT or len(curves) - n_held < 2 * k:
        few = counted(len(curves), "complete run")
        return (
            None,
            f"{missing}: with {few}, there are too few to hold some out and refit k = {k} on the rest.",
        )
    held, rest = np.split(np.random.default_rng(seed).permutation(len(curves)), [n_held])
    # The same scales keep the distance the same, so that the two distortions compare.
    refit = clone(model).set_params(n_clusters=k, scale=model.scales_, trim=False, random_state=seed)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # The model has given them.
            refit.fit(_held(curves[rest], clustering.layout))
            expected = refit.expected_distortion(
                _held(curves[held], clustering.layout), assume_independent=True
            )
    except ValueError as error:
        return None, f"{missing}. {error}"
    return expected, (
        f"For the sampling error, {n_held:,} of these runs were held out at random, k = {k} was fitted again on "
        f"the other {len(rest):,}, and those centres were measured on the held-out runs. The interval is not "
        "guaranteed: it knows only the losses that were seen, and a rare regime may be absent from them."
    )
