"""How fast distortions converge with the number of curves.

Each class states ``P(error > tolerance) <= risk`` for ``n_curves`` independent curves, and solves
for any one of the three.
"""

import warnings
from abc import ABC, abstractmethod
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from funcclust.analysis.bounds.arguments import (
    check_reachable,
    checked,
    count,
    fraction,
    non_negative,
    plain,
    positive,
)
from funcclust.analysis.bounds.search import least_integer
from funcclust.arrays import Floats, Mask


class Bound(ABC):
    """A bound that links a number of curves, a tolerance (alpha) and a risk (delta).

    In each bound, `sq_norm_bound` is B, the largest squared distance from any possible curve to one fixed
    curve, and `n_clusters` is k. All arguments broadcast, with each other and with those of the constructor.
    Scalars give Python scalars.
    """

    floor: Any = 0.0
    """The part of the error that no number of curves removes."""
    _remedy = "use another bound"

    def __init__(self, sq_norm_bound: ArrayLike) -> None:
        self.sq_norm_bound = positive("sq_norm_bound", sq_norm_bound)

    def __repr__(self) -> str:
        arguments = (f"{name}={plain(getattr(self, name))!r}" for name in signature(type(self)).parameters)
        return f"{type(self).__name__}({', '.join(arguments)})"

    def log_probability(self, n_curves: ArrayLike, tolerance: ArrayLike) -> Any:
        """Return the natural logarithm of the bound, before it is capped at probability 1."""
        return plain(self._log_risk(count("n_curves", n_curves), self._margin(tolerance)))

    def probability(self, n_curves: ArrayLike, tolerance: ArrayLike) -> Any:
        """Bound the probability that the error exceeds `tolerance`."""
        return plain(self._risk(count("n_curves", n_curves), self._margin(tolerance)))

    def error(self, n_curves: ArrayLike, risk: ArrayLike) -> Any:
        """Return the error that is exceeded with probability at most `risk`."""
        sampling = self._sampling_error(count("n_curves", n_curves), fraction("risk", risk))
        return plain(self.floor + self.sq_norm_bound * sampling)

    def sample_size(self, tolerance: ArrayLike, risk: ArrayLike) -> Any:
        """Return the least number of curves whose `probability` is at most `risk`."""
        margin, accepted = self._margin(tolerance), fraction("risk", risk)
        check_reachable(positive("tolerance", tolerance), self.floor, self._remedy)
        return plain(least_integer(lambda n: self._risk(n, margin) <= accepted))

    def is_vacuous(self, n_curves: ArrayLike, tolerance: ArrayLike) -> Any:
        """Tell whether the bound says nothing here.

        It is vacuous if its probability is 1, or if `tolerance` reaches ``4 B``, which no loss exceeds.
        """
        certain: Mask = self.probability(n_curves, tolerance) >= 1
        return plain(certain | (positive("tolerance", tolerance) >= 4 * self.sq_norm_bound))

    def _margin(self, tolerance: ArrayLike) -> Floats:
        """Return the tolerance left for sampling, in units of B so that no result depends on the units."""
        return np.asarray(np.maximum(positive("tolerance", tolerance) - self.floor, 0) / self.sq_norm_bound)

    def _risk(self, n: Floats, margin: Floats) -> Floats:
        return np.asarray(np.exp(np.minimum(self._log_risk(n, margin), 0)))

    @abstractmethod
    def _log_risk(self, n: Floats, margin: Floats) -> Any: ...

    @abstractmethod
    def _sampling_error(self, n: Floats, risk: Floats) -> Any:
        """Return the margin that goes with a risk. This is the inverse of `_log_risk`."""


class FixedCenters(Bound):
    """How far the sample distortion of fixed centres strays from its expectation.

    ``P(W_N - W > alpha) <= exp(-N alpha^2 / (8 B^2))``, by Hoeffding's inequality. The centres must
    lie in the ball and not depend on the sample. The same holds for ``W - W_N``, so halve the
    risk for a two-sided statement. This is Proposition 1 of Auder and Iooss (2009).

    Parameters
    ----------
    as_printed
        Use the constant 4 that the paper prints, which is not proved, in place of 8.

    Examples
    --------
    >>> FixedCenters(1000).sample_size(tolerance=0.5, risk=0.05)
    95863433
    >>> FixedCenters([1, 10]).sample_size(0.5, 0.05)
    array([  96, 9587])
    """

    def __init__(self, sq_norm_bound: ArrayLike, as_printed: ArrayLike = False) -> None:
        super().__init__(sq_norm_bound)
        self.as_printed = np.asarray(as_printed, dtype=bool)
        self._constant = np.where(self.as_printed, 4.0, 8.0)

    def _log_risk(self, n: Floats, margin: Floats) -> Any:
        return -n * margin**2 / self._constant

    def _sampling_error(self, n: Floats, risk: Floats) -> Any:
        return np.sqrt(-self._constant * np.log(risk) / n)


class Excess(Bound):
    """How much worse than optimal are the centres that minimise the truncated sample distortion.

    ``P(excess > alpha) <= 4 (2N)^(k(d+1)) exp(-N (alpha - tail)^2 / (512 B^2))`` if ``alpha > tail``,
    and 1 otherwise. It assumes the exact minimiser, which Lloyd's algorithm may miss. This is the
    theorem of Auder and Iooss (2009), with the hypothesis that it needs.

    Parameters
    ----------
    n_basis
        d, the number of basis coefficients that are kept.
    truncation_bound
        ``tail`` in the formula: the most that keeping only d coefficients can change the distortion. See
        `Smoothness.truncation_bound`.

    Examples
    --------
    >>> bound = Excess(1, n_clusters=2, n_basis=3, truncation_bound=0.1)
    >>> bound.sample_size(0.5, 0.05), bound.is_vacuous(1000, 0.5)
    (359236, True)
    """

    _remedy = "lower the truncation bound with a larger n_basis"

    def __init__(
        self, sq_norm_bound: ArrayLike, n_clusters: ArrayLike, n_basis: ArrayLike, truncation_bound: ArrayLike
    ) -> None:
        super().__init__(sq_norm_bound)
        self.n_clusters = count("n_clusters", n_clusters)
        self.n_basis = count("n_basis", n_basis)
        self.truncation_bound = non_negative("truncation_bound", truncation_bound)
        self.floor = plain(self.truncation_bound)

    def _log_prefactor(self, n: Floats) -> Any:
        return np.log(4) + self.n_clusters * (self.n_basis + 1) * np.log(2 * n)

    def _log_risk(self, n: Floats, margin: Floats) -> Any:
        return self._log_prefactor(n) - n * margin**2 / 512

    def _sampling_error(self, n: Floats, risk: Floats) -> Any:
        return np.sqrt(512 * (self._log_prefactor(n) - np.log(risk)) / n)


class DimensionFree(Bound):
    """The excess of the centres that minimise the sample distortion, in any dimension.

    ``excess <= B (5 k + 4 sqrt(2 ln(1/delta))) / sqrt(N)`` with probability ``1 - delta``. If the
    centres miss the sample's minimum, add the amount by which they miss it.

    Examples
    --------
    >>> DimensionFree(1, n_clusters=6).sample_size(0.1, 0.05)
    158333
    """

    def __init__(self, sq_norm_bound: ArrayLike, n_clusters: ArrayLike) -> None:
        super().__init__(sq_norm_bound)
        self.n_clusters = count("n_clusters", n_clusters)

    def gap(self, n_curves: ArrayLike, risk: ArrayLike) -> Any:
        """Bound ``W - W_N`` for all centres in the ball at once, fitted ones included."""
        n, exponent = count("n_curves", n_curves), -np.log(fraction("risk", risk))
        return plain(self.sq_norm_bound * _root_n_margin(n, exponent, 5 * self.n_clusters, 2))

    def _log_risk(self, n: Floats, margin: Floats) -> Any:
        return -_root_n_exponent(n, margin, 5 * self.n_clusters, 4)

    def _sampling_error(self, n: Floats, risk: Floats) -> Any:
        return _root_n_margin(n, -np.log(risk), 5 * self.n_clusters, 4)


class RandomProjection(Bound):
    """The excess of exact k-means on Gaussian random projections of the curves.

    The centres are the means of the original curves in each cell. With probability
    ``(1 - delta)(1 - exp(-x))``, ``excess <= B (5 k + 4 sqrt(2x)) / sqrt(N) + 2 eps B / (1 - eps)``.
    In every method `risk` is the total, split evenly: ``delta = exp(-x) = 1 - sqrt(1 - risk)``.

    Parameters
    ----------
    eps
        Relative change that the projection may make to squared distances, at most 1/2.
    as_printed
        Use the looser ``B (24 k + 12 sqrt(2x)) / sqrt(N) + 4 eps B`` of Auder and Iooss (2009).

    Examples
    --------
    >>> bound = RandomProjection(1, n_clusters=6, eps=0.1)
    >>> round(bound.error(10**6, 0.05), 3), bound.dimension(10**6, 0.05)
    (0.263, 13418)
    """

    _remedy = "lower eps"

    def __init__(
        self, sq_norm_bound: ArrayLike, n_clusters: ArrayLike, eps: ArrayLike, as_printed: ArrayLike = False
    ) -> None:
        super().__init__(sq_norm_bound)
        self.n_clusters = count("n_clusters", n_clusters)
        self.eps = checked("eps", eps, lambda x: (x > 0) & (x <= 0.5), "above 0 and at most 0.5")
        self.as_printed = np.asarray(as_printed, dtype=bool)
        self.floor = plain(self.sq_norm_bound * self.eps * np.where(as_printed, 4, 2 / (1 - self.eps)))
        self._constants = np.where(as_printed, 24.0, 5.0) * self.n_clusters, np.where(as_printed, 12.0, 4.0)

    def dimension(self, n_curves: ArrayLike, risk: ArrayLike, n_points: int | None = None) -> Any:
        """Return the number of random directions needed, and warn if it exceeds the curves' `n_points`."""
        logarithm = np.log(count("n_curves", n_curves)) + _half_risk_exponent(fraction("risk", risk)) / 2
        needed = 4 * logarithm / (self.eps**2 / 2 - self.eps**3 / 3)
        if n_points is not None and np.any(needed > n_points):
            warnings.warn(
                f"The projection needs {np.ceil(np.max(needed)):.0f} dimensions and the curves have "
                f"{n_points}, so it reduces nothing. Raise eps, or cluster without it.",
                stacklevel=2,
            )
        return plain(least_integer(lambda d: d >= needed, "dimensions"))

    def _log_risk(self, n: Floats, margin: Floats) -> Any:
        exponent = _root_n_exponent(n, margin, *self._constants)
        return np.log1p(-np.expm1(-exponent)) - exponent  # ln(1 - (1 - exp(-x))^2), without underflow

    def _sampling_error(self, n: Floats, risk: Floats) -> Any:
        return _root_n_margin(n, _half_risk_exponent(risk), *self._constants)


def _root_n_margin(n: Floats, exponent: Floats, complexity: Floats, slope: Floats | float) -> Any:
    return (complexity + slope * np.sqrt(2 * exponent)) / np.sqrt(n)


def _root_n_exponent(n: Floats, margin: Floats, complexity: Floats, slope: Floats | float) -> Any:
    return (np.maximum(margin * np.sqrt(n) - complexity, 0) / slope) ** 2 / 2


def _half_risk_exponent(risk: Floats) -> Any:
    """Return ``-ln(1 - sqrt(1 - risk))``, written so that a tiny risk does not cancel."""
    return np.log1p(np.sqrt(1 - risk)) - np.log(risk)
