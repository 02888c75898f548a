"""The correlation between runs, as a function of their inputs on the unit cube, and its tuning."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.optimize import minimize

from funcclust.arrays import Floats
from funcclust.core.compiled.jit import frozen, kernel, pasted

# It takes a correlation matrix, and returns a cost and the derivative of that cost by each entry.
Evidence = Callable[[Floats], tuple[float, Floats]]
_MOST_COPIED = 1500  # A matrix with more rows is factored in place.
_RATES, _BENDS, _ROUGHNESS, _COUPLING = (-8.0, 3.5), (-5.0, 5.0), (-14.0, 6.0), (-8.0, 14.0)
_ROUNDING, _MOST_NUGGET = 3e-14, 3.0


@dataclass(frozen=True, eq=False)
class Kernel:
    """A mixture of the squared exponential and Matérn 5/2, on inputs that are each bent and scaled.

    `values` holds the logarithm of each input's rate, each input's bend, the log odds of the Matérn part,
    and the logarithm of the nugget.

    A `separable` kernel is instead the product of 1 - w + w g over the inputs, where g is a squared
    exponential and those log odds are of w. A small w suits effects that nearly add up.
    """

    values: Floats
    separable: bool = False

    @classmethod
    def neutral(cls, n_inputs: int) -> "Kernel":
        return cls(np.r_[np.full(n_inputs, -0.5 * np.log(n_inputs)), np.zeros(n_inputs), -1.0, -6.0])

    @classmethod
    def short(cls, n_inputs: int) -> "Kernel":
        """Return a start at which runs are only like their near neighbours."""
        return cls(np.r_[np.full(n_inputs, np.log(9 / np.sqrt(n_inputs))), np.zeros(n_inputs), -1.0, -9.0])

    def separated(self) -> "Kernel":
        """Return a separable start on unbent inputs."""
        n_inputs = len(self.rates)
        return Kernel(np.r_[self.values[:n_inputs], np.zeros(n_inputs), 0.0, max(self.values[-1], -16)], True)

    @property
    def rates(self) -> Floats:
        return np.exp(self.values[: len(self.values) // 2 - 1])

    @property
    def nugget(self) -> float:
        return float(np.exp(self.values[-1]))

    @property
    def _share(self) -> float:
        return float(1 / (1 + np.exp(-self.values[-2])))

    @property
    def _bends(self) -> Floats:
        bends = self.values[len(self.values) // 2 - 1 : -2]
        return np.where(abs(bends) < 1e-5, 1e-5, bends)

    def placed(self, points: Floats) -> Floats:
        """Bend each input towards a logarithm, and scale it. Far beyond the cube it goes on straight."""
        gain = np.expm1(self._bends)
        inside = points.clip(-0.5 / np.maximum(gain, 5), 1 + 0.5 / np.maximum(np.expm1(-self._bends), 5))
        bent = np.log1p(gain * inside) + (points - inside) * gain / (1 + gain * inside)
        return np.asarray((bent / self._bends - 0.5) * self.rates)

    def between(self, first: Floats, second: Floats) -> Floats:
        """Return the correlations of two sets of points, without the nugget."""
        result = np.empty((1, len(first), len(second)))
        correlate = _multiply if self.separable else _correlate
        correlate(frozen(self.placed(first)), frozen(self.placed(second).T), self._share, result)
        return np.asarray(result[0])

    def among(self, points: Floats) -> Floats:
        matrix = self.between(points, points)
        np.fill_diagonal(matrix, 1 + self.nugget)
        return matrix

    def tuned(self, points: Floats, evidence: Evidence, n_steps: int, n_runs: int = 20_000) -> "Kernel":
        """Return the kernel that L-BFGS reaches from this one. Its nugget outweighs rounding in `n_runs`."""
        n_inputs = points.shape[1]
        bends, odds = ((0, 0), _COUPLING) if self.separable else (_BENDS, _ROUGHNESS)
        bounds = [_RATES] * n_inputs + [bends] * n_inputs + [odds, (np.log(_ROUNDING * n_runs), _MOST_NUGGET)]
        # The bends are the stiffest directions, and the last two the softest.
        units = np.r_[np.ones(2 * n_inputs), 4.0, 4.0]

        def cost(values: Floats) -> tuple[float, Floats]:
            total, slopes = replace(self, values=values * units).cost(points, evidence)
            return total / len(points) + 20, slopes * units / len(points)

        options = {"maxfun": n_steps, "maxiter": n_steps, "ftol": 5e-5, "gtol": 1e-3, "maxcor": 20}
        limits = np.array(bounds) / units[:, None]
        start = self.values / units
        found = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=limits, options=options)
        return replace(self, values=found.x * units)

    def cost(self, points: Floats, evidence: Evidence) -> tuple[float, Floats]:
        """Return -2 times the log posterior, and its gradient. The priors favour slow, unbent inputs."""
        placed, share, bends, rates = self.placed(points), self._share, self._bends, self.rates
        both = frozen(placed), frozen(placed.T)
        if self.separable:
            matrix, by_place = self.among(points), np.empty(placed.shape)
            total, pull = evidence(matrix)
            by_share = _pull_factors(*both, share, frozen(pull * matrix), by_place)
        else:
            matrix, slopes, excess = layers = np.empty((3, len(points), len(points)))
            _correlate(*both, share, layers)
            np.fill_diagonal(matrix, 1 + self.nugget)
            total, pull = evidence(matrix)
            by_square = np.multiply(pull, slopes, out=slopes)
            by_share = float(np.vdot(pull, excess))
            by_place = 4 * (by_square.sum(axis=1)[:, None] * placed - by_square @ placed)
        grown = np.exp(bends) * points / (1 + np.expm1(bends) * points)
        by_bend = (by_place * (grown * rates - placed)).sum(axis=0) / bends
        by_rate = (by_place * placed).sum(axis=0)
        others = by_share * share * (1 - share), np.trace(pull) * self.nugget
        prior = bends @ bends + rates.sum()
        return total + float(prior), np.concatenate([by_rate + rates, by_bend + 2 * bends, others])


@pasted
def _decay(x: float) -> float:
    """Return exp(-x) to 13 digits, in arithmetic that vectorises."""
    s = -(x if x < 40 else 40.0) * (1 / 256)
    tail = 1 / 120 + s * (1 / 720 + s * (1 / 5040 + s * (1 / 40320 + s * (1 / 362880 + s * (1 / 3628800)))))
    return (1 + s * (1 + s * (1 / 2 + s * (1 / 6 + s * (1 / 24 + s * tail))))) ** 256


@kernel
def _correlate(first: Floats, second: Floats, rough: float, layers: Floats) -> None:
    """Fill in the correlations. Two more layers take their slopes by the squared distance and by `rough`."""
    for i in range(len(first)):
        row = layers[0, i]
        row[:] = 0
        for k in range(len(second)):
            own, line = first[i, k], second[k]
            for j in range(len(row)):
                row[j] += (own - line[j]) * (own - line[j])
        for j in range(len(row)):
            distance, smooth = np.sqrt(row[j]), _decay(row[j] / 2)
            decay = _decay(distance)
            excess = (1 + distance + row[j] * (1 / 3)) * decay - smooth
            row[j] = smooth + rough * excess
            if len(layers) > 1:
                layers[1, i, j] = rough / -6 * (1 + distance) * decay - (1 - rough) / 2 * smooth
                layers[2, i, j] = excess


@kernel
def _multiply(first: Floats, second: Floats, share: float, layers: Floats) -> None:
    for i in range(len(first)):
        row = layers[0, i]
        row[:] = 1
        for k in range(len(second)):
            own, line = first[i, k], second[k]
            for j in range(len(row)):
                row[j] *= 1 - share + share * _decay((own - line[j]) * (own - line[j]) / 2)


@kernel
def _pull_factors(first: Floats, second: Floats, share: float, pulls: Floats, by_place: Floats) -> float:
    """Turn the slopes by the logarithm of each product into those by the places, and return that by w."""
    by_share = 0.0
    for i in range(len(first)):
        for k in range(len(second)):
            own, line, row, total = first[i, k], second[k], pulls[i], 0.0
            for j in range(len(row)):
                near = _decay((own - line[j]) * (own - line[j]) / 2)
                pull = row[j] / (1 - share + share * near)
                total += pull * near * (line[j] - own)
                by_share += pull * (near - 1)
            by_place[i, k] = 2 * share * total
    return by_share


def factor(matrix: Floats) -> Floats:
    """Return the lower Cholesky factor. NumPy lets other threads run, but only SciPy needs no copy."""
    if len(matrix) <= _MOST_COPIED:
        return np.asarray(np.linalg.cholesky(matrix))
    return np.asarray(cholesky(matrix.T, overwrite_a=True, check_finite=False).T)


def whitening(matrix: Floats) -> Floats:
    """Return the inverse of the lower Cholesky factor."""
    lower = factor(matrix)
    _invert(lower)
    return lower


def _invert(lower: Floats) -> None:
    """Invert a triangular matrix in place, by halves, since SciPy's routine stops all other threads."""
    if (half := len(lower) // 2) < 24:
        lower[:] = lapack.dtrtri(lower.T)[0].T
        return
    _invert(lower[:half, :half])
    _invert(lower[half:, half:])
    lower[half:, :half] = -lower[half:, half:] @ (lower[half:, :half] @ lower[:half, :half])
