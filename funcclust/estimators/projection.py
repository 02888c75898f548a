"""Projection on a basis, as a scikit-learn transformer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from funcclust.arrays import Floats, Span, cut
from funcclust.compare.bases.families import Basis, as_basis, check_n_basis
from funcclust.compare.bases.projection import choose_projection
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import as_source
from funcclust.curves.prepared import SourceCurves, rows_in
from funcclust.curves.sample import spread_rows
from funcclust.curves.source import Layout

_SAMPLE_SIZE = 2048
# What n_basis="auto" may lose: this share of all the variance, and this share of the noise.
_LOST_VARIANCE = 1e-4
_LOST_NOISE = 0.05


@dataclass(eq=False, repr=False)
class BasisProjection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Coefficients of curves in a basis that is orthonormal on their own grid.

    Euclidean distances between coefficients are L2 distances between the projected curves.

    Parameters
    ----------
    basis : str or Basis
        "legendre", "cosine", "fourier", "fpca", a wavelet such as "db4", or an object from
        `funcclust.bases`. "auto" takes the fixed family that needs the fewest terms.
    n_basis : int or "auto"
        The number of basis functions for each variable. "auto" takes enough of them to represent the curves
        apart from their noise, to within 0.01% of the variance.
    n_jobs : int, optional
        The number of threads; all cores by default.

    Attributes
    ----------
    basis_ : str
        The name of the basis that is used.
    n_basis_ : int
        The number of basis functions for each variable.
    components_ : array (n_basis, n_points)
        The basis functions on the grid. With "fpca" and several variables, each variable has such an array.

    Examples
    --------
    >>> t = np.linspace(0, 1, 1001)
    >>> BasisProjection("legendre", 2).fit_transform([t]).round(4)
    array([[0.5   , 0.2887]])
    """

    basis: str | Basis = "auto"
    n_basis: int | str = "auto"
    n_jobs: int | None = None

    def fit(self, X: Any, y: None = None, grid: Any = None) -> Self:
        """Build the basis on the grid of `X`, from a sample spread over it."""
        source = as_source(X, grid)
        layout = replace(source.layout, owner=type(self).__name__)
        basis, n_basis = as_basis(self.basis), check_n_basis(self.n_basis, len(layout.grid))
        rows = spread_rows(np.ones(source.n_curves), _SAMPLE_SIZE, np.random.default_rng(0))[0]
        sample = _complete(SourceCurves(source), rows).astype(np.float64)
        signal, allowed = (sample[:1], 0.0) if basis and n_basis else _signal(sample, layout)
        self._projection = choose_projection(basis, n_basis, layout, sample, signal, allowed)
        self.basis_, self.n_basis_ = self._projection.name, self._projection.n_basis
        functions = self._projection.functions
        self.components_ = functions[0] if len(functions) == 1 else functions
        self.n_features_in_ = len(layout.grid)
        self._n_features_out = self.n_basis_ * len(layout.variables)
        return self

    def transform(self, X: Any, grid: Any = None) -> Floats:
        """Return (n_curves, n_variables * n_basis) coefficients, variable after variable."""
        return self._map(X, grid, lambda block: self._projection.encode(block).reshape(len(block), -1))

    def fit_transform(self, X: Any, y: None = None, grid: Any = None) -> Any:
        """Fit, and return the coefficients of `X`."""
        return self.fit(X, grid=grid).transform(X, grid=grid)

    def inverse_transform(self, X: Any) -> Floats:
        """Return the curves with these coefficients, on the fitted grid."""
        check_is_fitted(self)
        coefficients, layout = np.asarray(X, dtype=np.float64), self._projection.layout
        if coefficients.ndim != 2 or coefficients.shape[1] != self._n_features_out:
            raise ValueError(
                f"The coefficients have shape {coefficients.shape}; give (n, {self._n_features_out})."
            )
        terms = coefficients.reshape(len(coefficients), -1, self.n_basis_)
        return layout.as_given(self._projection.decode(terms))

    def residuals(self, X: Any, grid: Any = None) -> Floats:
        """Return the L2 distance from each curve to its projection."""
        return self._map(X, grid, lambda block: np.sqrt(self._projection.tails(block).sum(axis=1)))

    def _map(self, X: Any, grid: Any, function: Callable[[Floats], Floats]) -> Floats:
        check_is_fitted(self)
        curves = SourceCurves(as_source(X, grid), self._projection.layout)
        spans = (
            cut(len(curves), rows_in(1 << 20, curves.layout)) if curves.source.in_memory else curves.spans()
        )
        result = np.empty((len(curves), *function(_complete(curves, slice(0, 1))).shape[1:]))

        def work(span: Span) -> None:
            rows = slice(*span)
            with np.errstate(invalid="ignore"):
                result[rows] = function(curves.raw(rows))
            if not np.isfinite(result[rows]).all():
                _complete(curves, rows)

        with Threads(self.n_jobs) as threads:
            threads.map(work, spans)
        return result


def _complete(curves: SourceCurves, rows: Any) -> Floats:
    values = curves.raw(rows)
    if not np.isfinite(values).all():
        name = curves.names(rows)[np.isfinite(values).all(axis=1).argmin()]
        raise ValueError(
            f"Curve {name} holds NaN or inf, and only complete curves can be projected. Leave it out; "
            "CurveClustering takes such curves as they are."
        )
    return values


def _signal(sample: Floats, layout: Layout) -> tuple[Floats, float]:
    """Return the mean curve and the principal components above the noise, and the energy that may be lost."""
    mean = sample.mean(axis=0)
    root = np.tile(np.sqrt(layout.grid.weights), len(layout.variables))
    # Variables count equally, whatever their units.
    spreads = np.sqrt(layout.unflatten(np.square((sample - mean) * root)).sum(axis=(0, 2)) / len(sample))
    factors = (1 / np.where(spreads > 0, spreads, np.inf if spreads.any() else 1)).repeat(len(layout.grid))
    scaled = (sample - mean) * root * factors / np.sqrt(len(sample))
    _, sizes, rows = np.linalg.svd(scaled, full_matrices=False)
    # Singular values of white noise stay below 2.86 times their median (Gavish and Donoho 2014).
    rank = max(1, int((sizes > 2.86 * np.median(sizes)).sum())) if len(sizes) > 8 else len(sizes)
    variance, noise = np.square(sizes).sum(), np.square(sizes[rank:]).sum()
    signal = np.vstack([mean * factors, sizes[:rank, None] * rows[:rank] / root])
    leak = 2 * (rank + 1) / len(sample)  # Components estimated from few curves carry some of the noise.
    return signal, float(_LOST_VARIANCE * variance + (_LOST_NOISE + leak) * noise)
