"""Second fits that the report makes on a bounded sample of the curves."""

import warnings
from typing import TYPE_CHECKING

from sklearn.base import clone

from funcclust.curves.sample import Sample
from funcclust.curves.source import Held, Layout

if TYPE_CHECKING:
    from funcclust.analysis.rules import Explanation
    from funcclust.estimator import CurveClustering


def as_curves(sample: Sample, layout: Layout) -> Held:
    """Return a sample as an `X`, with its grid, variables and names."""
    return Held(layout.unflatten(sample.values), layout, (), sample.names, {}, None)


def refit(model: "CurveClustering", sample: Sample, k: int, seed: int) -> "CurveClustering":
    """Fit `k` clusters to the sample. The model's scales keep the distance the same."""
    other: CurveClustering = clone(model)
    other.set_params(n_clusters=k, scale=model.scales_, trim=False, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # The model has given them already.
        return other.fit(as_curves(sample, model.clustering_.layout))


def explain_halves(model: "CurveClustering", explanation: "Explanation", seed: int) -> "Explanation | None":
    """Cut a continuum in two and explain the parts, which tells the inputs that the curves respond to."""
    sample, inputs = model.clustering_.sample, explanation.table.drop(columns="cluster")
    try:
        halves = refit(model, sample.take(sample.weights > 0), 2, seed).explain(inputs, run="curve")
    except ValueError:  # Too few curves, or none of the kept ones has inputs.
        return None
    return halves if len(halves.clusters) == 2 else None
