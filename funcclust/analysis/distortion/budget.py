"""The error that the coreset allows, and the table that sets it beside the others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from funcclust.analysis.distortion.held_out import ExpectedDistortion
from funcclust.analysis.distortion.losses import Distortion
from funcclust.arrays import Floats, Integers
from funcclust.compare.distances.l2 import L2Distance
from funcclust.core.coreset.plsplus import cost_bounds
from funcclust.model.clustering import Clustering

_ROUNDING = 1e-6  # Curves may be in single precision.


@dataclass(frozen=True)
class CoresetError:
    """Bounds on the cost of the centres on all the fitted curves, computed from the coreset alone.

    The coreset is a small set of weighted curves, called facilities, of which each stands for the fitted
    curves near it. Curves that `trim` kept out of the centres count here too.

    Attributes
    ----------
    value
        The weighted mean distance from the facilities to their centres. Distances are squared for k-means.
    low, high
        Bounds on the same mean over the curves themselves. They are certain, not a confidence interval.
    sq_value, sq_low, sq_high
        The same for squared distances, whatever the objective: the bounds are on `W_N`.
    guaranteed
        False if some curves were partial, since their distances obey no triangle inequality.
    n_facilities, n_curves
        The number of facilities, and the number of curves that they stand for.
    """

    value: float
    low: float
    high: float
    sq_value: float
    sq_low: float
    sq_high: float
    guaranteed: bool
    n_facilities: int
    n_curves: int

    def __str__(self) -> str:
        caveat = "" if self.guaranteed else "; approximate, as some curves are partial"
        low, high = f"{self.low:.6g}", f"{self.high:.6g}"
        where = f"is {low}" if low == high else f"lies between {low} and {high}"
        return (
            f"The mean objective of {self.n_curves:,} curves {where} (the {self.n_facilities:,} facilities "
            f"that stand for them give {self.value:.6g} alone{caveat})"
        )


def coreset_error(clustering: Clustering) -> CoresetError:
    """Bound the cost of the centres on the curves of each facility, and add up."""
    coreset, distance = clustering.coreset, L2Distance(clustering.centers, clustering.geometry)
    if not clustering.assigner.follows_centers:
        raise ValueError(
            "The coreset's bounds hold only where a curve goes to its nearest centre, which it does not in "
            "this model. Call distortion on curves, or fit with n_clusters given."
        )
    if coreset is None:
        raise ValueError("This model has no coreset, as its centres were given. Call distortion on curves.")
    labels, to_all = distance.nearest(coreset.means[:])
    served = (labels >= 0) & (coreset.weights > 0)
    labels, to_all, weights = labels[served], to_all[served], coreset.weights[served]
    squares = to_all[np.arange(len(labels)), labels]
    scatters = np.nan_to_num(coreset.scatters[served]) @ np.square(clustering.geometry.scales) / weights
    limits = [
        cost_bounds(square, max(scatter, 0.0), squared=True, means=True)
        for square, scatter in zip(squares, scatters, strict=True)
    ]
    squared = np.column_stack([squares, limits])
    # The roots bound a facility's mean distance: below by the triangle inequality, above by Jensen's.
    distances = np.sqrt(squared)
    squared[:, 1] = np.fmax(squared[:, 1], squared[:, 2] - _most_saved(distance, labels, to_all, scatters))
    objective = squared if clustering.options.squared else distances
    value, low, high = np.average(objective, axis=0, weights=weights).tolist()
    sq_value, sq_low, sq_high = np.average(squared, axis=0, weights=weights).tolist()
    n_curves, n_partial = coreset.tallies[served].sum(axis=0).tolist()
    return CoresetError(
        value, low, high, sq_value, sq_low, sq_high, not n_partial, len(weights), round(n_curves)
    )


def coreset_error_if_any(clustering: Clustering) -> CoresetError | None:
    applies = clustering.coreset is not None and clustering.assigner.follows_centers
    return coreset_error(clustering) if applies else None


def _most_saved(distance: L2Distance, labels: Integers, to_all: Floats, scatters: Floats) -> Floats:
    """Bound the mean that a facility's curves save by going to centres other than the facility's own.

    Let a rival centre be `D` from the own one, and farther from the facility by `m` in squared distance.
    A curve at distance `u` from the facility saves at most ``2 u D - m <= u^2 D^2 / m`` by going there.
    """
    apart = distance.nearest(distance.centers)[1][labels]
    margins = to_all - to_all[np.arange(len(labels)), labels, None]
    with np.errstate(divide="ignore", invalid="ignore"):  # The own centre and other windows give NaN.
        return np.asarray(scatters * np.fmax.reduce(apart / np.maximum(margins, 0), axis=1, initial=0))


def error_table(
    distortion: Distortion, coreset: CoresetError | None = None, expected: ExpectedDistortion | None = None
) -> pd.DataFrame:
    """Return one row for each source of error that is known, in squared distances.

    `error` is the farthest that the quantity named in `meaning` can be from its stand-in, `relative` is
    that over `W_N`, and `low` and `high` are the range in which it lies. All rows count the same kind of
    curves, so there is a row for the coreset only if it stands for the very curves that were measured.
    """

    def row(value: float, low: float, high: float, guaranteed: bool, meaning: str) -> dict[str, object]:
        error = max(high - value, value - low)
        relative = error / distortion.W_N if distortion.W_N else np.inf if error else 0.0
        limits = {"low": low, "high": high, "guaranteed": guaranteed, "meaning": meaning}
        return {"error": error, "relative": relative, **limits}

    terms = f"W_N against W_dN ({distortion.basis}, d = {distortion.n_basis})"
    rows = {"truncation": row(distortion.W_dN, distortion.W_dN, distortion.W_N, True, terms)}
    if coreset is not None and _stands_for(coreset, distortion):
        # Rounding could put W_N just outside the bounds.
        low, high = min(coreset.sq_low, distortion.W_N), max(coreset.sq_high, distortion.W_N)
        meaning = f"W_N against {coreset.n_facilities:,} facilities"
        rows["coreset"] = row(coreset.sq_value, low, high, True, meaning)
    if expected is not None:
        whole = expected.W_inf
        meaning = f"W_inf against {whole.n_curves:,} held-out curves, at {100 * whole.confidence:g}%"
        rows["sampling"] = row(whole.value, whole.low, whole.high, whole.guaranteed, meaning)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("source")


def _stands_for(coreset: CoresetError, distortion: Distortion) -> bool:
    """Tell whether the coreset could stand for the measured curves, by their number and their cost."""
    within = coreset.sq_low * (1 - _ROUNDING) <= distortion.W_N <= coreset.sq_high * (1 + _ROUNDING)
    return coreset.guaranteed and coreset.n_curves == distortion.n_curves and within
