"""The correlation between runs, as a function of their inputs on the unit cube, and its tuning."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from funcclust.arrays import Floats

# A correlation matrix to a cost, and to the derivative of that cost by each entry.
Evidence = Callable[[Floats], tuple[float, Floats]]
_RATES, _BENDS, _ROUGHNESS, _NUGGET = (-8.0, 3.5), (-5.0, 5.0), (-14.0, 6.0), (-21.0, 3.0)


@dataclass(frozen=True, eq=False)
class Kernel:
    """A mixture of the squared exponential and Matérn 5/2, on inputs that are each bent and scaled.

    `values` holds the logarithm of each input's rate, each input's bend, the log odds of the Matérn part,
    and the logarithm of the nugget.
    """

    values: Floats

    @classmethod
    def neutral(cls, n_inputs: int) -> "Kernel":
        return cls(np.r_[np.full(n_inputs, -0.5 * np.log(n_inputs)), np.zeros(n_inputs), -1.0, -6.0])

    @property
    def rates(self) -> Floats:
        return np.exp(self.values[: len(self.values) // 2 - 1])

    @property
    def nugget(self) -> float:
        return float(np.exp(self.values[-1]))

    @property
    def _rough(self) -> float:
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
        first, second, rough = self.placed(first), self.placed(second), self._rough
        result, step = np.empty((len(first), len(second))), 2**15 // len(second) + 1
        for start in range(0, len(first), step):  # Each piece stays in the cache.
            squares = _squares(first[start : start + step], second)
            distances = np.sqrt(squares)
            matern = (1 + distances + squares / 3) * np.exp(-distances)
            result[start : start + step] = rough * matern + (1 - rough) * np.exp(-squares / 2)
        return result

    def among(self, points: Floats) -> Floats:
        matrix = self.between(points, points)
        np.fill_diagonal(matrix, 1 + self.nugget)
        return matrix

    def tuned(self, points: Floats, evidence: Evidence, n_steps: int) -> "Kernel":
        """Return the kernel that L-BFGS reaches from this one."""
        n_inputs = points.shape[1]
        bounds = [_RATES] * n_inputs + [_BENDS] * n_inputs + [_ROUGHNESS, _NUGGET]
        # The bends are the stiffest directions, and the last two the softest.
        units = np.r_[np.ones(2 * n_inputs), 4.0, 4.0]

        def cost(values: Floats) -> tuple[float, Floats]:
            total, slopes = Kernel(values * units).cost(points, evidence)
            return total / len(points) + 20, slopes * units / len(points)

        options = {"maxfun": n_steps, "maxiter": n_steps, "ftol": 5e-5, "gtol": 1e-3, "maxcor": 20}
        limits = np.array(bounds) / units[:, None]
        found = minimize(
            cost, self.values / units, jac=True, method="L-BFGS-B", bounds=limits, options=options
        )
        return Kernel(found.x * units)

    def cost(self, points: Floats, evidence: Evidence) -> tuple[float, Floats]:
        """Return -2 times the log posterior, and its gradient. The priors favour slow, unbent inputs."""
        placed, rough, bends, rates = self.placed(points), self._rough, self._bends, self.rates
        squares = _squares(placed, placed)
        distances = np.sqrt(squares)
        smooth, decay = np.exp(-0.5 * squares), np.exp(-distances)
        linear = (1 + distances) * decay
        excess = linear + squares * decay / 3 - smooth
        matrix = smooth + rough * excess
        np.fill_diagonal(matrix, 1 + self.nugget)
        total, pull = evidence(matrix)
        by_square = pull * (rough / -6 * linear - (1 - rough) / 2 * smooth)
        by_place = 4 * (by_square.sum(axis=1)[:, None] * placed - by_square @ placed)
        grown = np.exp(bends) * points / (1 + np.expm1(bends) * points)
        by_bend = (by_place * (grown * rates - placed)).sum(axis=0) / bends
        by_rate = (by_place * placed).sum(axis=0)
        others = np.vdot(pull, excess) * rough * (1 - rough), np.trace(pull) * self.nugget
        prior = bends @ bends + rates.sum()
        return total + float(prior), np.concatenate([by_rate + rates, by_bend + 2 * bends, others])


def _squares(first: Floats, second: Floats) -> Floats:
    squares = first @ (-2 * second.T)
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    return np.asarray(np.maximum(squares, 0, out=squares))


def whitening(matrix: Floats) -> Floats:
    """Return the inverse of the lower Cholesky factor, in the place of the symmetric `matrix`."""
    lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The correlations of the runs are not positive definite.")
    return np.asarray(lapack.dtrtri(lower, lower=True, overwrite_c=True)[0])
