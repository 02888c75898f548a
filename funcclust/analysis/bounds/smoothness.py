"""What the decay of the coefficients implies: norms, truncation errors and the best ``n_basis``."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from funcclust.analysis.bounds.arguments import check_reachable, checked, count, plain, positive
from funcclust.analysis.bounds.convergence import Excess
from funcclust.analysis.bounds.search import cheapest_integer, least_integer
from funcclust.arrays import Array, Floats

PRINTED_FACTOR = 2
ALL_TERMS = 1e300


class BestSampleSize(NamedTuple):
    """The number of coefficients that needs the fewest curves, and that number of curves."""

    n_basis: Any
    n_curves: Any


class BestError(NamedTuple):
    """The number of coefficients with the least bound on the excess, and that bound."""

    n_basis: Any
    error: Any


class Smoothness:
    """The assumption that the coefficients ``a_j`` of every curve satisfy ``sum phi_j a_j^2 <= R``.

    The energy beyond ``d`` coefficients is then at most ``T_d = R / min(phi_j for j > d)``. In the
    methods, ``in_span=True`` states that the centres are built from the first ``d`` basis functions
    alone, which divides the truncation bound by 4. Arguments broadcast, `sq_radius` included.

    Parameters
    ----------
    sq_radius
        R, the bound on that sum.
    weights
        ``phi``: a non-decreasing function of an array ``j = 1, 2, ...``, or the list
        ``phi_1, phi_2, ...`` in any order of size. Weights beyond a list are taken to equal its
        last one, so end it with ``inf`` if the curves have no further coefficients.
    as_printed
        Make `truncation_bound` and `least_n_basis` use the ``2 T_d`` of Proposition 2 in Auder
        and Iooss (2009). It is false for centres outside the span.

    Examples
    --------
    >>> smooth = Smoothness(1, lambda j: j**2)
    >>> smooth.least_n_basis(0.1), smooth.least_n_basis(0.1, in_span=True)
    (6, 3)
    >>> smooth.best_sample_size(n_clusters=6, tolerance=0.1, risk=0.05)
    BestSampleSize(n_basis=13, n_curves=132004978)
    """

    def __init__(
        self,
        sq_radius: ArrayLike,
        weights: ArrayLike | Callable[[Floats], ArrayLike],
        as_printed: bool = False,
    ) -> None:
        self.sq_radius = positive("sq_radius", sq_radius)
        self.weights = weights
        self.as_printed = as_printed
        first = weights(np.arange(1.0, 65)) if callable(weights) else weights
        listed = checked("weights", first, lambda x: x > 0, "above 0")
        if listed.ndim != 1 or listed.size == 0:
            raise ValueError(
                f"weights must be a list, or a function such as lambda j: j**2; got {weights!r}."
            )
        self._least_from = np.minimum.accumulate(listed[::-1])[::-1]
        if callable(weights) and (listed > self._least_from).any():
            raise ValueError("A function for weights must not decrease. Pass irregular weights as a list.")

    @property
    def sq_norm_bound(self) -> Any:
        """``R / min(phi)``, which bounds the squared norm of every curve."""
        return plain(self.sq_radius / self._least_from[0])

    def tail_bound(self, n_basis: ArrayLike) -> Any:
        """Return ``T_d``, the most energy that a curve has beyond `n_basis` coefficients."""
        return plain(self.sq_radius / self._least_weight_after(count("n_basis", n_basis)))

    def truncation_bound(self, n_basis: ArrayLike, in_span: bool = False) -> Any:
        """Bound ``W - W_d``, on a sample or in expectation: ``4 T_d``, or ``T_d`` in the span."""
        return self._factor(in_span) * self.tail_bound(n_basis)

    def least_n_basis(self, tolerance: ArrayLike, in_span: bool = False) -> Any:
        """Return the fewest coefficients whose `truncation_bound` is below `tolerance`."""
        return plain(self._least_terms(self._factor(in_span) * self.sq_radius, tolerance))

    def d_alpha(self, tolerance: ArrayLike) -> Any:
        """Return the paper's ``D_alpha``: the first index from which ``2 R / phi_j < tolerance``.

        That many coefficients may be too few for its theorem; `least_n_basis` gives enough.
        """
        return plain(self._least_terms(PRINTED_FACTOR * self.sq_radius, tolerance, shift=1))

    def excess(
        self,
        n_clusters: ArrayLike,
        n_basis: ArrayLike,
        sq_norm_bound: ArrayLike | None = None,
        in_span: bool = False,
    ) -> Excess:
        """Return the `Excess` bound for these curves, with a tighter `sq_norm_bound` if one is known."""
        tail = _proved_factor(in_span) * self.tail_bound(n_basis)
        norm = self.sq_norm_bound if sq_norm_bound is None else sq_norm_bound
        return Excess(norm, n_clusters, n_basis, tail)

    def best_sample_size(
        self,
        n_clusters: ArrayLike,
        tolerance: ArrayLike,
        risk: ArrayLike,
        sq_norm_bound: ArrayLike | None = None,
        in_span: bool = False,
    ) -> BestSampleSize:
        """Choose ``n_basis`` so that the `Excess` bound meets its target with the fewest curves."""
        least = self._least_terms(_proved_factor(in_span) * self.sq_radius, tolerance)
        start = self.excess(n_clusters, least, sq_norm_bound, in_span)
        return BestSampleSize(*self._minimize(Excess.sample_size, start, tolerance, risk, in_span))

    def best_error(
        self,
        n_clusters: ArrayLike,
        n_curves: ArrayLike,
        risk: ArrayLike,
        sq_norm_bound: ArrayLike | None = None,
        in_span: bool = False,
    ) -> BestError:
        """Choose ``n_basis`` so that the `Excess` bound is least for a given number of curves."""
        start = self.excess(n_clusters, 1, sq_norm_bound, in_span)
        return BestError(*self._minimize(Excess.error, start, n_curves, risk, in_span))

    def _minimize(
        self, solve: Callable[..., Any], start: Excess, given: ArrayLike, risk: ArrayLike, in_span: bool
    ) -> tuple[Any, Any]:
        """Minimise ``solve(bound, given, risk)``, element by element, by raising the `n_basis` of a bound."""

        def best(norm: float, k: int, first: int, reach: float, target: float, delta: float) -> float:
            def cost(d: Floats) -> Any:
                return solve(Excess(norm, k, d, reach / self._least_weight_after(d)), target, delta)

            return float(cheapest_integer(cost, lambda d: solve(Excess(norm, k, d, 0), target, delta), first))

        norms, ks, reaches = start.sq_norm_bound, start.n_clusters, _proved_factor(in_span) * self.sq_radius
        found = np.vectorize(best, otypes=[float])(norms, ks, start.n_basis, reaches, given, risk)
        n_basis = least_integer(lambda d: d >= found)
        return plain(n_basis), solve(self.excess(ks, n_basis, norms, in_span), given, risk)

    def _factor(self, in_span: bool) -> int:
        return PRINTED_FACTOR if self.as_printed else _proved_factor(in_span)

    def _least_weight_after(self, n_basis: Floats) -> Floats:
        if callable(self.weights):
            with np.errstate(over="ignore"):  # An infinite weight is a tail of zero.
                return np.asarray(self.weights(np.floor(n_basis) + 1), dtype=float)
        return np.asarray(self._least_from[np.minimum(n_basis, len(self._least_from) - 1).astype(int)])

    def _least_terms(self, reach: Floats, tolerance: ArrayLike, shift: int = 0) -> Array:
        """Return the least ``d`` with ``reach / phi_j < tolerance`` for all ``j > d - shift``."""
        limit = positive("tolerance", tolerance)
        floor = reach / self._least_weight_after(np.array(ALL_TERMS))
        check_reachable(limit, floor, "give weights that grow further")
        return least_integer(lambda d: reach / self._least_weight_after(d - shift) < limit, "coefficients")


def _proved_factor(in_span: bool) -> int:
    return 1 if in_span else 4
