"""Families of functions, made orthonormal on the user's own grid."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats, cut
from funcclust.curves.grid import Grid

MOST_VALUES = 200_000_000  # A basis may hold this many values, which is its points times its functions.
_BLOCK = 32
# A function of norm about 1 depends on the earlier ones if removing them leaves less than this.
_DEPENDENT = 1e-7


class Basis(ABC):
    """An ordered family of functions. Subclass it and define `candidates` for a family of your own."""

    @property
    def name(self) -> str:
        """The family's name."""
        return type(self).__name__.lower()

    @abstractmethod
    def candidates(self, grid: Grid, curves: Floats) -> Iterable[Floats]:
        """Yield blocks (n_functions, n_points) of functions of size about 1, in order.

        They need not be orthogonal or independent. `curves` are for families that learn from data.
        """

    def vectors(self, grid: Grid, n_basis: int, curves: Floats) -> Floats:
        """Return (n_basis, n_points) orthonormal rows: the functions times the roots of the weights.

        A smaller `n_basis` gives the first rows of the same array. A function that is a combination of
        earlier ones on this grid is skipped. If the family has too few functions, it is completed with
        functions that are zero at all points but one.
        """
        root = np.sqrt(grid.weights / grid.weights.sum())
        return _orthonormalise((block * root for block in self.candidates(grid, curves)), len(grid), n_basis)


def _blocks(count: int) -> Iterator[Array]:
    return (np.arange(*span)[:, None] for span in cut(count, _BLOCK))


def _unit_interval(grid: Grid) -> Floats:
    return np.asarray((grid.x - grid.x.min()) / (np.ptp(grid.x) or 1))


def _remove(rows: Floats, basis: Floats) -> Floats:
    # Twice, since one pass loses orthogonality when little is left.
    for _ in range(2):
        rows = rows - (rows @ basis.T) @ basis
    return rows


def _orthonormalise(blocks: Iterable[Floats], n_points: int, n_basis: int) -> Floats:
    rows, size = np.empty((n_basis + _BLOCK, n_points)), 0
    points = ((numbers == np.arange(n_points)).astype(float) for numbers in _blocks(n_points))
    for block in itertools.chain(blocks, points):
        for piece in np.split(block, range(_BLOCK, len(block), _BLOCK)):
            first = size
            for whole in _remove(piece, rows[:first]):
                row = _remove(whole, rows[first:size])
                if (norm := np.linalg.norm(row)) > _DEPENDENT:
                    # Where little is left, the rounding along earlier blocks is magnified.
                    row = _remove(row, rows[:size]) if norm < 0.8 * np.linalg.norm(whole) else row
                    rows[size] = row / np.linalg.norm(row)
                    size += 1
            rows[first:size] = _remove(rows[first:size], rows[:first])
            if size >= n_basis:
                return rows[:n_basis]
    raise AssertionError("single points span every grid")


@dataclass(frozen=True)
class Legendre(Basis):
    """Polynomials by rising degree: the best choice for smooth transients."""

    def candidates(self, grid: Grid, curves: Floats) -> Iterator[Floats]:
        # Sampled Legendre polynomials lose rank at high degree. This recurrence on the grid does not.
        t, root = 2 * _unit_interval(grid) - 1, np.sqrt(grid.weights / grid.weights.sum())
        rows, following = np.empty((0, len(grid))), root
        for degrees in _blocks(len(grid)):
            rows = np.concatenate([rows, np.zeros((len(degrees), len(grid)))])
            for degree in degrees[:, 0]:
                following = _remove(following, rows[:degree])
                rows[degree] = following / (np.linalg.norm(following) or 1)
                following = t * rows[degree]
            yield rows[-len(degrees) :] / root


@dataclass(frozen=True)
class Cosine(Basis):
    """``cos(pi j t)`` on the span of the grid. It does not assume that the ends meet."""

    def candidates(self, grid: Grid, curves: Floats) -> Iterator[Floats]:
        return (np.cos(np.pi * j * _unit_interval(grid)) for j in _blocks(2 * len(grid)))


@dataclass(frozen=True)
class Fourier(Basis):
    """A constant, then cosines and sines of rising frequency. They suit periodic curves.

    `period` is in the units of the grid, or in days for dates. By default it is the span of the grid.
    """

    period: float | None = None

    def __post_init__(self) -> None:
        if self.period is not None and not (isinstance(self.period, Real) and 0 < self.period < math.inf):
            raise ValueError(f"period is {self.period!r}. Give a positive number, in the units of the grid.")

    def candidates(self, grid: Grid, curves: Floats) -> Iterator[Floats]:
        turns = _unit_interval(grid) if self.period is None else (grid.x - grid.x.min()) / self.period
        for j in _blocks(2 * len(grid)):
            yield np.cos(2 * np.pi * ((j + 1) // 2) * turns - np.pi / 2 * ((j % 2 == 0) & (j > 0)))


@dataclass(frozen=True)
class Wavelet(Basis):
    """Periodised wavelets from coarse to fine: "haar", or one of "db", "sym" and "coif" with its order."""

    wavelet: str = "db4"

    def __post_init__(self) -> None:
        import pywt

        # PyWavelets' other families are not orthogonal, whatever they report.
        if not any(self.wavelet in pywt.wavelist(family) for family in ("haar", "db", "sym", "coif")):
            raise ValueError(
                f"basis is {self.wavelet!r}. Choose 'auto', 'legendre', 'fourier', 'cosine', 'bspline', "
                "'fpca', or an orthogonal wavelet such as 'haar', 'db4', 'sym8' or 'coif2'."
            )

    @property
    def name(self) -> str:
        return self.wavelet

    def candidates(self, grid: Grid, curves: Floats) -> Iterator[Floats]:
        import pywt

        # The transform is orthonormal only on dyadic lengths, so synthesise on one and sample it.
        n_points = len(grid)
        levels = (n_points - 1).bit_length() + (2 if n_points & (n_points - 1) and n_points < 4096 else 0)
        fine = 1 << levels
        position = np.clip((_unit_interval(grid) * (n_points - 1) + 0.5) / n_points * fine - 0.5, 0, fine - 1)
        for numbers in _blocks(min(fine, 2 * n_points)):
            units = (numbers == np.arange(fine)).astype(float)
            coefficients = np.split(units, 1 << np.arange(levels), axis=1)
            functions = pywt.waverec(coefficients, self.wavelet, mode="periodization") * math.sqrt(fine)
            yield np.array([np.interp(position, np.arange(fine), function) for function in functions])


@dataclass(frozen=True)
class BSpline(Basis):
    """Splines of this `degree` on 1, 2, 4, ... pieces that hold equally many points of the grid."""

    degree: int = 3

    def __post_init__(self) -> None:
        if not (isinstance(self.degree, Integral) and 1 <= self.degree <= 5):
            raise ValueError(f"degree is {self.degree!r}. Give a whole number from 1 to 5.")

    def candidates(self, grid: Grid, curves: Floats) -> Iterator[Floats]:
        from scipy.interpolate import BSpline as Splines

        t = _unit_interval(grid)
        yield t ** np.arange(self.degree + 1)[:, None]
        for level in range(1, (len(grid) - 1).bit_length() + 1):
            knots = np.pad(np.quantile(t, np.linspace(0, 1, 2**level + 1)), self.degree, "edge")
            functions = Splines.design_matrix(t, knots, self.degree).T.tocsr()
            # Each new knot adds one function to those of the level before: the one that is centred on it.
            for rows in _blocks(2 ** (level - 1)):
                yield functions[2 * rows[:, 0] + 1 + (self.degree - 1) // 2].toarray()


@dataclass(frozen=True)
class FPCA(Basis):
    """The curves' own principal components. No other basis of the same size represents them better.

    They are not centred, so that coefficients keep the curves' norm as they do in every other basis.
    """

    def candidates(self, grid: Grid, curves: Floats) -> Iterator[Floats]:
        root = np.sqrt(grid.weights / grid.weights.sum())
        _, sizes, rows = np.linalg.svd(curves * root, full_matrices=False)
        rows = rows[sizes > 1e-13 * sizes[0]]
        signs = np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)])
        yield rows * signs[:, None] / root
        yield from Cosine().candidates(grid, curves)


@dataclass(frozen=True, eq=False)
class Tabulated(Basis):
    """Functions given by their values on one grid. A saved model holds a basis of your own as this."""

    family: str
    functions: Floats

    @property
    def name(self) -> str:
        return self.family

    def candidates(self, grid: Grid, curves: Floats) -> Iterator[Floats]:
        if len(grid) != self.functions.shape[1]:
            raise ValueError(f"The saved basis {self.name} is known only on the grid of its model.")
        yield self.functions


FAMILIES: dict[str, Any] = {
    kind.__name__.lower(): kind for kind in (Legendre, Cosine, Fourier, BSpline, FPCA, Wavelet)
}


def as_basis(basis: Any) -> Basis | None:
    """Return the basis that an option names; None for "auto"."""
    if isinstance(basis, Basis):
        return basis
    if basis == "auto":
        return None
    name = str(basis).lower()
    return FAMILIES[name]() if name in FAMILIES.keys() - {"wavelet"} else Wavelet(name)


def check_n_basis(n_basis: Any, n_points: float = math.inf) -> int | None:
    """Return the number of terms that an option gives; None for "auto"."""
    if isinstance(n_basis, str) and n_basis == "auto":
        return None
    if not isinstance(n_basis, Integral) or n_basis < 1:
        raise ValueError(f"n_basis is {n_basis!r}. Give a whole number from 1, or 'auto'.")
    if int(n_basis) > n_points:
        raise ValueError(
            f"n_basis is {n_basis}, but the curves have {n_points} points. Give at most {n_points}."
        )
    if n_points < math.inf and int(n_basis) * n_points > MOST_VALUES:
        raise ValueError(
            f"n_basis is {n_basis}. On {n_points} points, give at most {MOST_VALUES // n_points}."
        )
    return int(n_basis)
