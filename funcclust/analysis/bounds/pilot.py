"""What a pilot shows: the constants that the bounds assume, and margins for how few its losses are."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from funcclust.analysis.bounds.arguments import checked, non_negative
from funcclust.analysis.bounds.smoothness import Smoothness
from funcclust.arrays import Floats

MOST_MARGIN = 100  # A plan that is this many times what the pilot shows rests on the margin alone.


@dataclass(frozen=True, eq=False)
class PilotEstimate:
    """Constants that hold on a pilot sample. Later curves may exceed them: they guarantee nothing.

    Attributes
    ----------
    sq_norm_bound
        The largest squared distance seen from `origin`: an estimate of B.
    smoothness
        How fast the coefficients decay, as a `Smoothness`. It too is measured from `origin`.
    origin
        Coefficients of the curve about which norms are taken.
    n_curves
        Size of the pilot. A new curve exceeds B with probability about ``1 / (n_curves + 1)``.
    """

    sq_norm_bound: float
    smoothness: Smoothness
    origin: Floats
    n_curves: int

    guaranteed = False

    def __str__(self) -> str:
        return (
            f"B = {self.sq_norm_bound:.4g} and R = {self.smoothness.sq_radius:.4g}, "
            f"estimated from {self.n_curves:,} pilot curves and not guaranteed"
        )


def estimate_constants(
    coefficients: ArrayLike, sq_residuals: ArrayLike = 0.0, center: bool = True
) -> PilotEstimate:
    """Estimate the constants of the bounds from pilot curves: B, and the R and phi of `Smoothness`.

    ``phi_j`` is inversely proportional to the largest energy that a pilot curve has from
    coefficient ``j`` on. It follows any shape of decay, where a fitted power law would not.

    Parameters
    ----------
    coefficients
        ``(n_curves, n_basis)``, in an orthonormal basis.
    sq_residuals
        ``(n_curves,)``: the squared norm of the part of each curve that these coefficients leave out.
    center
        Take norms about the pilot's mean. The bounds hold about any fixed curve, and are much
        tighter about this one. They then apply to curves drawn after the pilot.

    Examples
    --------
    >>> print(estimate_constants([[3.0, 1.0], [-3.0, -1.0]]))
    B = 10 and R = 19, estimated from 2 pilot curves and not guaranteed
    """
    values = checked("coefficients", coefficients, np.isfinite, "finite")
    if values.ndim != 2 or len(values) < 2:
        raise ValueError(f"coefficients must have one row for each of 2 curves or more; got {values.shape}.")
    beyond = non_negative("sq_residuals", sq_residuals)
    if beyond.shape not in [(), (len(values),)]:
        raise ValueError(
            f"sq_residuals must have one value for each of {len(values)} curves; got {beyond.shape}."
        )

    origin = values.mean(axis=0) if center else np.zeros(values.shape[1])
    energies = np.column_stack([(values - origin) ** 2, np.broadcast_to(beyond, len(values))])
    tails = np.cumsum(energies[:, ::-1], axis=1).max(axis=0)[::-1]
    if tails[0] == 0:
        raise ValueError("The pilot curves are all the same, so they show no spread. Use a larger pilot.")
    # Without the floor, rounding noise would count as structure and inflate R.
    weights = 1 / np.maximum(tails / tails[0], np.finfo(float).eps)
    return PilotEstimate(
        float(tails[0]), Smoothness((energies @ weights).max(), weights), origin, len(values)
    )


def spread_to_come(losses: Floats, risk: float, n_fresh: int, relative: bool) -> float:
    """Return an upper limit on the standard deviation of `n_fresh` more losses.

    The error of its logarithm comes from the jackknife, and both samples have one. For a tolerance
    that is `relative` to the mean loss, the limit also allows for the error of that mean.
    """
    from scipy.special import stdtrit

    n, mean = len(losses), float(losses.mean())
    offsets = losses / mean - 1
    total = offsets @ offsets
    if not total:
        return 0.0
    # The sum of squares and the mean without each loss in turn. The floor is for a lone unequal loss.
    squares = np.maximum(total - offsets**2 * n / (n - 1), total / n**2)
    means = np.maximum(1 - offsets / (n - 1), 1 / n) if relative else 1.0
    error = np.sqrt((n - 1) * np.log(np.sqrt(squares) / means).var() * (1 + n / n_fresh))
    return mean * float(np.sqrt(total / (n - 1)) * np.exp(stdtrit(n - 1, 1 - risk) * error))


def largest_to_come(losses: Floats, risk: float, size_for: Callable[[float], int]) -> float:
    """Forecast the largest loss among the curves of a plan, whose number is `size_for` that loss.

    An interval widens with the largest loss that it meets, and more curves meet larger ones. The
    pilot's largest losses are extended as a power law (Hill's estimate, plus its standard error),
    which overstates any lighter tail. The result is infinite if the plan outgrows `MOST_MARGIN`.
    """
    positive = np.sort(losses[losses > 0])
    n_top = min(round(2 * len(losses) ** (1 / 3)), len(positive) - 1)
    threshold, largest = positive[-n_top - 1], float(positive[-1])
    exponent = np.log(positive[-n_top:] / threshold).mean() * (1 + n_top**-0.5) if n_top else np.inf
    size = size_for(largest)
    most = MOST_MARGIN * max(size, len(losses))
    while size <= most and exponent < 1:
        largest = max(largest, float(threshold * (size * n_top / (len(losses) * risk)) ** exponent))
        before, size = size, size_for(largest)
        if size <= 1.01 * before:
            return largest
    return np.inf
