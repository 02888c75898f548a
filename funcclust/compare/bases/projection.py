"""Coordinates whose Euclidean distance is the L2 distance of the projected curves."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from funcclust.arrays import Floats
from funcclust.compare.bases.families import FPCA, Basis, Cosine, Fourier, Legendre, Wavelet
from funcclust.curves.source import Layout

_CANCELLING = 1e-5  # A tail below this share of the squared norm is measured directly.
_LONG_CURVE, _MOST_COMPLETED = 4096, 512
_MOST_AUTOMATIC_TERMS = 256  # Beyond this, a fixed family gives way to the curves' own functions.


@dataclass(frozen=True, eq=False)
class Projection:
    """The first `n_basis` functions of a basis, for each variable."""

    layout: Layout
    name: str
    vectors: Floats  # (1 or n_variables, n_basis, n_points), orthonormal rows.

    @classmethod
    def build(cls, basis: Basis, n_basis: int, layout: Layout, curves: Floats) -> "Projection":
        """Make the basis on the layout's grid; FPCA learns each variable's functions from flat `curves`."""
        learnt = layout.unflatten(curves).swapaxes(0, 1)[: None if isinstance(basis, FPCA) else 1]
        return cls(layout, basis.name, np.array([basis.vectors(layout.grid, n_basis, one) for one in learnt]))

    @property
    def n_basis(self) -> int:
        return int(self.vectors.shape[1])

    @property
    def functions(self) -> Floats:
        """The functions on the grid, orthonormal for its trapezoid weights."""
        return self.vectors / np.sqrt(self.layout.grid.weights)

    def encode(self, curves: Floats) -> Floats:
        """Return (n_curves, n_variables, n_basis) coefficients of flat curves."""
        weighted = self.vectors * np.sqrt(self.layout.grid.weights)
        return _times(self.layout.unflatten(curves), weighted.swapaxes(1, 2))

    def decode(self, coefficients: Floats) -> Floats:
        """Return the flat curves with these coefficients."""
        return _times(coefficients, self.functions).reshape(-1, self.layout.size)

    @cached_property
    def _rest(self) -> Floats | None:
        """The matrix that gives the coefficients which the basis leaves out, if those are the fewer."""
        n_points = len(self.layout.grid)
        if 2 * self.n_basis <= n_points or n_points > _MOST_COMPLETED or not self.vectors.any(axis=2).all():
            return None
        others = np.linalg.qr(self.vectors.swapaxes(1, 2), "complete")[0][..., self.n_basis :]
        return np.asarray(others * np.sqrt(self.layout.grid.weights)[:, None])

    def left_out(self, curves: Floats) -> Floats | None:
        """Return the coefficients that the basis leaves out, shaped as in `encode`, if they are fewer."""
        if self._rest is None:
            return None
        return _times(self.layout.unflatten(curves), self._rest)

    def tails(self, curves: Floats, coefficients: Floats | None = None) -> Floats:
        """Return the squared norm that the projection loses, for each curve and variable."""
        if coefficients is None and (lost := self.left_out(curves)) is not None:
            return np.asarray(np.einsum("ivd,ivd->iv", lost, lost) + 0 * curves[:, :1])
        coefficients = self.encode(curves) if coefficients is None else coefficients
        values = self.layout.unflatten(curves).astype(np.float64, copy=False)
        weights = self.layout.grid.weights
        norms = np.square(values) @ weights
        tails: Floats = norms - np.einsum("ivd,ivd->iv", coefficients, coefficients)
        # Pythagoras is nearly free, but cancels the digits of a small tail.
        if len(rows := np.flatnonzero((tails < _CANCELLING * norms).any(axis=1))):
            lost = self.layout.unflatten(self.decode(coefficients[rows])) - values[rows]
            tails[rows] = np.square(lost, out=lost) @ weights
        return tails

    def tail_profile(self, curves: Floats) -> Floats:
        """Return the squared norm of all these curves together that is lost with 1, 2, ... terms."""
        coefficients = self.encode(curves)
        energies = np.square(coefficients).sum(axis=(0, 1))
        later_terms = np.append(np.cumsum(energies[:0:-1])[::-1], 0)
        profile: Floats = self.tails(curves, coefficients).sum() + later_terms
        return profile


def fixed_families() -> list[Basis]:
    """Return the families that "auto" compares. On a tie the first wins, and those assume no period."""
    return [Legendre(), Cosine(), Fourier(), Wavelet("db4"), Wavelet("haar")]


def _times(rows: Floats, matrices: Floats) -> Floats:
    """Multiply each variable of (n, n_variables, d) rows by its matrix. One that all share is used once."""
    if len(matrices) > 1:
        return (rows.swapaxes(0, 1) @ matrices).swapaxes(0, 1)
    products: Floats = rows.reshape(-1, rows.shape[2]) @ matrices[0]
    return products.reshape(*rows.shape[:2], matrices.shape[2])


def choose_projection(
    basis: Basis | None, n_basis: int | None, layout: Layout, curves: Floats, signal: Floats, allowed: float
) -> Projection:
    """Fill in whichever of `basis` and `n_basis` is None.

    The choice is the fewest terms that lose at most `allowed` of the squared norm of the flat
    curves `signal`, or for a given number of terms, the family that loses least.
    """
    families = fixed_families() if basis is None else [basis]
    if n_basis is not None:
        built = [Projection.build(family, n_basis, layout, curves) for family in families]
        return min(built, key=lambda projection: max(projection.tail_profile(signal)[-1], allowed))
    n_points = len(layout.grid)
    allowed = max(allowed, 1e-24 * float((layout.unflatten(np.square(signal)) @ layout.grid.weights).sum()))
    most = _MOST_AUTOMATIC_TERMS * (1 if basis is None else 8)
    limit = min(n_points, most, max(32, most * _LONG_CURVE // n_points))
    families = families[:3] if n_points > _LONG_CURVE else families  # Wavelets are slow to build there.
    size = min(32, limit)
    while True:
        built = [Projection.build(family, size, layout, curves) for family in families]
        needs = [int((projection.tail_profile(signal) > allowed).sum()) + 1 for projection in built]
        if min(needs) <= size or size == limit:
            break
        size = min(2 * size, limit)
    if min(needs) > size and basis is None and size < n_points:
        return choose_projection(FPCA(), None, layout, signal, signal, allowed)
    best = built[int(np.argmin(needs))]
    return replace(best, vectors=best.vectors[:, : min(needs)].copy())
