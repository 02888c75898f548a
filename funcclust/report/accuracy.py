"""Measure the distortion of a clustering and its errors. All figures count the same complete runs."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from funcclust import distortion as measures
from funcclust.arrays import Mask
from funcclust.curves.sample import Sample
from funcclust.curves.sampling import sample_of
from funcclust.curves.source import Layout
from funcclust.report.refits import as_curves, refit

if TYPE_CHECKING:
    from funcclust.estimator import CurveClustering

_MOST_CURVES, _FEWEST_CURVES, _MOST_VALUES = 20_000, 500, 1 << 23
_HELD_OUT_SHARE, _FEWEST_HELD_OUT = 0.25, 5


@dataclass(frozen=True, eq=False)
class Accuracy:
    """Whichever measures could be computed."""

    n_sampled: int  # The runs that were looked at, partial ones too.
    n_wild: int = 0  # The complete ones among them that are of the kind that the fit trims.
    distortion: measures.Distortion | None = None
    without_wild: float | None = None
    coreset: measures.CoresetError | None = None
    expected: measures.ExpectedDistortion | None = None
    error: str = ""  # What stopped the first measure that is missing, if anything did.

    @property
    def table(self) -> pd.DataFrame | None:
        """The sources of error, side by side."""
        if self.distortion is None:
            return None
        return measures.error_table(self.distortion, self.coreset, self.expected)

    def to_dict(self) -> dict[str, Any]:
        """Return the measures by name, with None for those that are missing."""
        found = {name: getattr(self.distortion, name, None) for name in ("W_N", "W_dN", "tail", "n_curves")}
        found |= {"n_wild": self.n_wild, "W_N_without_wild": self.without_wild}
        for name in ("W_inf", "W_d"):
            found[name] = self.expected and asdict(getattr(self.expected, name))
        return found | {"errors": [] if self.table is None else self.table.reset_index().to_dict("records")}


def measure_accuracy(model: "CurveClustering", X: Any, grid: Any, seed: int) -> Accuracy:
    """Measure the distortion on the complete curves of `X`, or on a sample of them."""
    clustering = model.clustering_
    layout = clustering.layout
    quota = min(_MOST_CURVES, max(_FEWEST_CURVES, _MOST_VALUES // layout.size))
    sample = sample_of(X, grid, layout, quota, seed)[0]
    features = clustering.options.transform.apply(sample.values, layout)
    labels = clustering.assigner.labels(features)
    squares = clustering.assigner.ruler.squares(features, labels)
    complete = (labels >= 0) & ~clustering.geometry.is_partial(features)
    tame = (labels >= 0) & ~clustering.is_trimmed(labels, squares)
    found = Accuracy(int(np.sum(labels >= 0)), int(np.sum(complete & ~tame)))
    if not complete.any():
        return found
    try:
        distortion = model.distortion(as_curves(sample.take(complete), layout))
        others = float(squares[complete & tame].mean()) if (complete & tame).any() else None
        found = replace(found, distortion=distortion, without_wild=others if found.n_wild else distortion.W_N)
        if clustering.summary is not None:
            found = replace(found, coreset=model.coreset_error())
            found = replace(found, expected=_held_out(model, sample, layout, complete, tame, seed))
    except ValueError as error:
        return replace(found, error=str(error))
    return found


def _held_out(
    model: "CurveClustering", sample: Sample, layout: Layout, complete: Mask, tame: Mask, seed: int
) -> measures.ExpectedDistortion | None:
    """Refit on most of the curves and measure on the rest: centres flatter the curves that made them."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(complete))
    held = rows[: int(_HELD_OUT_SHARE * len(rows))]
    if len(held) < _FEWEST_HELD_OUT or len(rows) - len(held) < 2 * model.n_clusters_:
        return None
    # These centres are made as the model's were: with the partial runs, and without the wild ones.
    training = tame.copy()
    training[held] = False
    other = refit(model, sample.take(training), model.n_clusters_, seed)
    # A quarter of the runs often lacks the few wild ones, so the limits allow for the largest loss of all.
    ceiling = None if tame[rows].all() else other.distortion(as_curves(sample.take(rows), layout)).largest
    fresh = as_curves(sample.take(held), layout)
    found = other.expected_distortion(fresh, loss_bound=ceiling or None, assume_independent=True)
    whole, projected = (replace(interval, guaranteed=False) for interval in (found.W_inf, found.W_d))
    return replace(found, W_inf=whole, W_d=projected)
