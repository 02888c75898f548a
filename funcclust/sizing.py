"""Size a campaign from pilot curves: estimate the constants of the bounds, and solve them."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from funcclust.analysis.bounds.arguments import fraction, positive
from funcclust.analysis.bounds.pilot import largest_to_come, spread_to_come
from funcclust.analysis.distortion.losses import measure
from funcclust.arrays import Floats
from funcclust.bounds import PilotEstimate, Plan, estimate_constants, held_out_size, plan_sample_size
from funcclust.compare.bases.families import as_basis
from funcclust.compare.bases.projection import Projection
from funcclust.core.compiled.jit import generator
from funcclust.curves.accepted import as_source
from funcclust.curves.geometry import observed_mean
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.source import HeldSource
from funcclust.estimators import CurveClustering
from funcclust.model.clustering import Clustering

_LEAST_PER_HALF = 4
_MOST_TERMS = 256
_MARGINS = {"spread": "a spread of", "loss_bound": "losses up to"}


class SmallPilotError(ValueError):
    """The pilot has too few curves to set a margin."""


def plan_from_pilot(
    X: Any,
    model: CurveClustering | None = None,
    *,
    grid: Any = None,
    relative_tolerance: float = 0.01,
    tolerance: float | None = None,
    risk: float = 0.05,
    **known: Any,
) -> Plan:
    """Estimate how many curves it takes to measure the distortion to a given tolerance, from a pilot.

    The distortion is the mean loss, and the loss of a curve is its squared distance to its centre. The pilot
    is a small set of runs, drawn from the same distribution as the campaign will be.

    A random half of the pilot is clustered, and the other half measures the distortion and the spread of the
    losses. A pilot can understate that spread and the largest loss, so the plan adds a margin to both. If the
    pilot is too small to set this margin, a `ValueError` says so.

    Parameters
    ----------
    X, grid
        The pilot curves and their times, as for `CurveClustering.fit`, but not as several blocks.
    model
        A model whose parameters say how to cluster, and whose `random_state` splits the pilot. A copy of it
        is fitted, so the model itself does not change.
    relative_tolerance, tolerance
        The error that you accept, as a share of the distortion or in its own squared units. `tolerance` is
        used if it is given.
    risk
        The accepted probability that the error is larger than that.
    **known
        Arguments of `bounds.plan_sample_size`, such as a true `loss_bound`. They replace the estimates.

    Examples
    --------
    >>> from funcclust.datasets import six_groups
    >>> curves, grid, _ = six_groups(400)
    >>> plan_from_pilot(curves, CurveClustering(6, random_state=0), grid=grid).recommended.method
    'Held-out interval, betting'
    """
    positive("relative_tolerance", relative_tolerance)
    confidence = 1 - float(fraction("risk", risk))
    source, model = as_source(X, grid), clone(model) if model is not None else CurveClustering()
    least = 2 * max(_LEAST_PER_HALF, 0 if isinstance(model.n_clusters, str) else model.n_clusters)
    if source.n_curves < least:
        raise SmallPilotError(
            f"The pilot has {source.n_curves} curves, and half of them are held out. Give at least {least}."
        )
    order = generator(model.random_state).permutation(source.n_curves)
    halves = (source.values(np.sort(rows)) for rows in np.array_split(order, 2))
    training, held_out = (HeldSource(half, source.layout, source.resolutions) for half in halves)
    clustering = model.fit(training).clustering_
    known = {name: value for name, value in known.items() if value is not None}
    estimate = model.expected_distortion(
        held_out, confidence, known.get("loss_bound"), assume_independent=True
    )
    if estimate.n_curves < _LEAST_PER_HALF:
        raise SmallPilotError(
            f"The pilot is too small: only {estimate.n_curves} of its held-out curves are complete. "
            f"Give at least {least} complete curves."
        )
    if estimate.W_inf.value == 0:
        raise ValueError(
            f"The {estimate.n_curves} complete held-out curves show no spread about the centres. "
            "Give a larger pilot, or fewer clusters."
        )
    pilot = measure(SourceCurves(source, clustering.layout).raw(slice(None)), clustering)
    constants = _constants(pilot.features, clustering)
    held = pilot.losses[np.isin(np.flatnonzero(pilot.kept), order[training.n_curves :])]
    error = relative_tolerance * estimate.W_inf.value if tolerance is None else tolerance
    with_margins = _with_margins(pilot.losses, held, error, risk, tolerance is None, known)
    n_terms = clustering.options.n_basis
    estimates: dict[str, Any] = {
        "sq_norm_bound": constants.sq_norm_bound,
        "n_clusters": model.n_clusters_,
        "n_basis": n_terms and n_terms * len(clustering.layout.variables),
        "smoothness": constants.smoothness,
        "n_values": clustering.layout.size,
    }
    plan = plan_sample_size(error, risk, pilot_size=len(pilot.losses), **estimates | with_margins | known)
    allowed = [f"{_MARGINS[name]} {value:.4g}" for name, value in with_margins.items()]
    margins = f" As a margin for the pilot's own error, the plan allows for {' and '.join(allowed)}."
    margins *= bool(allowed)
    facts = (
        f"Pilot: k = {model.n_clusters_}, fitted on {training.n_curves:,} curves. The loss has spread "
        f"{held.std(ddof=1):.4g} and reaches {pilot.losses.max():.4g}.{margins} About the mean curve, "
        f"{constants}."
    )
    if n_left_out := source.n_curves - len(pilot.losses):
        facts += f" {n_left_out:,} partial or unusable curves were left out; sizes count complete ones."
    return replace(plan, estimate=estimate.W_inf, notes=(facts, *plan.notes))


def _with_margins(
    losses: Floats, held: Floats, error: float, risk: float, relative: bool, known: dict[str, Any]
) -> dict[str, Any]:
    """Return the `spread` and the `loss_bound` to plan for, unless they follow from what is `known`."""
    found, largest = {}, float(losses.max())
    # A bound that the user knows on the norm implies one on the loss.
    norm = known.get("sq_norm_bound", getattr(known.get("smoothness"), "sq_norm_bound", np.inf))
    bound = known.get("loss_bound", 4 * norm)
    if "spread" not in known:
        n_fresh = held_out_size(error, risk, held.std(ddof=1), largest)
        found["spread"] = spread_to_come(held, risk / 2, n_fresh, relative)
    if bound == np.inf:
        spread = (found | known)["spread"]
        bound = largest_to_come(losses, risk, lambda top: held_out_size(error, risk, spread, top))
        found["loss_bound"] = bound
    if bound == np.inf:
        raise SmallPilotError(
            f"The pilot is too small: its {len(losses):,} complete curves do not show how large a loss can "
            f"be. The largest is {largest:.4g}, against a median of {np.median(losses):.4g}. Give a larger "
            "pilot, or a bound that you know as loss_bound (--loss-bound). If the farthest runs are failures "
            "of the code, leave them out."
        )
    if "spread" in found:  # It cannot exceed half of the range.
        found["spread"] = min(found["spread"], bound / 2)
    return found


def _constants(features: Floats, clustering: Clustering) -> PilotEstimate:
    """Estimate B, R and phi in the model's basis and scales, on enough terms to choose among them."""
    layout, geometry = clustering.layout, clustering.geometry
    factors = geometry.scales.repeat(len(layout.grid)) * (geometry.weights > 0)
    centered = np.nan_to_num(features - observed_mean(features.T, np.ones(len(features)))) * factors
    basis = clustering.options.basis or as_basis(clustering.projection.name)
    assert basis is not None
    n_terms = max(min(len(layout.grid), _MOST_TERMS), clustering.projection.n_basis)
    projection = Projection.build(basis, n_terms, layout, centered)
    coefficients = projection.encode(centered)
    by_term = coefficients.swapaxes(1, 2).reshape(len(centered), -1)
    return estimate_constants(by_term, projection.tails(centered, coefficients).sum(axis=1))
