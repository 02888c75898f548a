"""Increasing warps of time on equal steps from 0 to 1, and the Gauss-Newton fit that finds them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from funcclust.arrays import Floats
from funcclust.core.warping.warps import Warp, match
from funcclust.curves.interpolation import interpolate

_SPLINES = 12
_UNSEEN = 0.5
_LEAST_SPEED = 0.05
_ROUGHNESS = 0.01  # The price of changes of speed, beside the mismatch. Both are integrals over the span.
_ROOT_FLOOR = 0.03  # Below this share of a curve's mean speed, the square root becomes a straight line.


@dataclass(frozen=True, eq=False)
class WarpFamily:
    """The warps ``coefficients @ basis``. The identity is among them."""

    method: str
    n_steps: int

    @cached_property
    def times(self) -> Floats:
        return np.linspace(0, 1, self.n_steps)

    @cached_property
    def _functions(self) -> tuple[Floats, Floats, Floats]:
        """The basis, its slopes, and the coefficients of the identity. Those of any warp must rise."""
        from scipy.interpolate import BSpline

        size = min(_SPLINES, max(4, self.n_steps // 3)) if self.method == "elastic" else 2
        degree = min(3, size - 1)
        knots = np.r_[[0] * degree, np.linspace(0, 1, size - degree + 1), [1] * degree]
        splines = BSpline(knots, np.eye(size), degree)
        identity = np.convolve(knots[1:-1], np.ones(degree) / degree, "valid")
        return splines(self.times).T, splines(self.times, 1).T, identity

    @cached_property
    def _free(self) -> Floats:
        """The directions in which coefficients may move. An elastic warp keeps its ends."""
        size = len(self._functions[2])
        return {"shift": np.ones((1, 2)), "affine": np.eye(2), "elastic": np.eye(size)[1:-1]}[self.method]

    def warps(self, coefficients: Floats) -> Floats:
        return np.asarray(coefficients @ self._functions[0])

    def closest(self, warps: Floats, weights: Floats | None = None) -> Floats:
        """Return the coefficients of the warps of this family that are nearest to any others."""
        basis, _, identity = self._functions
        free = self._free @ basis
        weights = np.ones(self.n_steps) if weights is None else weights
        moves = np.linalg.solve((free * weights) @ free.T, (free * weights) @ (warps - self.times).T).T
        return self._increasing(identity + moves @ self._free)

    def _increasing(self, coefficients: Floats) -> Floats:
        even = np.diff(self._functions[2])
        gaps = np.maximum(np.diff(coefficients), _LEAST_SPEED * even)
        if self.method == "elastic":
            gaps /= gaps.sum(axis=1, keepdims=True)
        return np.asarray(coefficients[:, :1] + np.c_[np.zeros(len(gaps)), np.cumsum(gaps, axis=1)])


@dataclass(frozen=True, eq=False)
class Speeds:
    """Curves as registration sees them: the signed square roots of their slopes (Srivastava et al. 2011).

    Warping keeps the norm of those, so a peak is not pinched to pass for a lower one.
    """

    family: WarpFamily
    slopes: Floats  # (n, n_variables, n_steps), each curve with a mean speed of 1.

    @classmethod
    def of(cls, values: Floats, family: WarpFamily) -> "Speeds":
        slopes = np.gradient(values, family.times, axis=2)
        slopes /= abs(slopes).mean(axis=(1, 2), keepdims=True) + 1e-300
        return cls(family, slopes)

    def roots(self, coefficients: Floats | None = None) -> Floats:
        warped = self.slopes if coefficients is None else self._warped(coefficients, self.slopes)[1]
        return np.asarray(warped / np.sqrt(abs(warped) + _ROOT_FLOOR))

    def _warped(self, coefficients: Floats, values: Floats) -> tuple[Floats, Floats]:
        times = self.family.warps(coefficients)
        found = interpolate(times, self.family.times, values)
        if self.family.method != "elastic":  # Beyond its ends, a curve is held.
            found *= np.clip((0.5 - abs(times - 0.5)) * self.family.n_steps + 1, 0, 1)[:, None]
        return found, found * (coefficients @ self.family._functions[1])[:, None]

    def start(self, template: Floats) -> Floats:
        """Search all warps coarsely, since Gauss-Newton only finds the nearest optimum."""
        family, roots = self.family, self.roots()
        if family.method == "elastic":
            warp = Warp("adtw", None, 0.1 * float(np.square(template).sum(axis=0).mean()))
            positions = match(warp, template.T, roots.swapaxes(1, 2))[1] / (family.n_steps - 1)
            weights = np.square(template).sum(axis=0)
            return family.closest(positions, weights + 0.1 * weights.mean() + 1e-300)
        starts, padding = [], [(0, 0), (0, 0), (1, 1)]
        for stretch in np.geomspace(0.5, 2, 9) if family.method == "affine" else [1.0]:
            places = ((family.times - 0.5) / stretch + 0.5) * (family.n_steps - 1)
            scaled = interpolate(places, np.arange(-1.0, family.n_steps + 1), np.pad(template[None], padding))
            target = np.pad(scaled, padding)[0].T / stretch**0.5
            lags = match(Warp("shift", None), target, np.pad(roots, padding).swapaxes(1, 2))[1][:, :1]
            starts.append(0.5 + stretch * np.array([-0.5, 0.5]) + lags / (family.n_steps - 1))
        if family.method == "shift":
            return np.asarray(starts[0])
        # An oscillation needs finer steps from a common start, or it slips by a period.
        anchored = [np.tile([0, stretch], (len(roots), 1)) for stretch in np.geomspace(1 / 3, 3, 33)]
        finalists = [self.refined(self._best(each, template), template, 4) for each in (starts, anchored)]
        return self._best(finalists, template)

    def _best(self, starts: list[Floats], template: Floats) -> Floats:
        best = np.argmin([self.costs(start, template) for start in starts], axis=0)
        return np.asarray(np.array(starts)[best, np.arange(len(best))])

    @cached_property
    def _penalty(self) -> Floats:
        """The integral of the squared departure of the speed from 1, and a little of that of its change."""
        slopes, n = self.family._functions[1], self.family.n_steps
        bends = np.diff(slopes) * n
        return np.asarray(_ROUGHNESS * (slopes @ slopes.T + 0.01 * bends @ bends.T) / n)

    @cached_property
    def _norms(self) -> Floats:
        return _mean_squares(self.roots())

    def costs(self, coefficients: Floats, template: Floats) -> Floats:
        moves = coefficients - self.family._functions[2]
        # What a shift moves out of sight still counts, as the norm of the roots is fixed.
        roots = self.roots(coefficients)
        misfit = _mean_squares(roots - template)
        if self.family.method != "elastic":
            misfit += _UNSEEN * np.maximum(self._norms - _mean_squares(roots), 0)
        return np.asarray(misfit + np.einsum("ij,jk,ik->i", moves, self._penalty, moves))

    def refined(self, coefficients: Floats, template: Floats, n_rounds: int) -> Floats:
        """Take damped Gauss-Newton steps. A step that does not lower a curve's cost is not taken."""
        family, (n, n_variables, n_steps) = self.family, self.slopes.shape
        basis, speeds = (family._free @ each for each in family._functions[:2])
        both = np.concatenate([self.slopes, np.gradient(self.slopes, family.times, axis=2)], axis=1)
        penalty = family._free @ self._penalty
        costs, damping = self.costs(coefficients, template), np.full(n, 0.1)

        def block(a: Floats, b: Floats, left: Floats, right: Floats) -> Floats:
            products = np.einsum("it,jt->tij", left, right).reshape(n_steps, -1)
            return np.asarray(((a * b).sum(axis=1) @ products).reshape(n, len(basis), -1) / n_steps)

        for _ in range(n_rounds):
            found, warped = self._warped(coefficients, both)
            size = abs(warped[:, :n_variables]) + _ROOT_FLOOR
            residuals = warped[:, :n_variables] / np.sqrt(size) - template
            gain = (size + _ROOT_FLOOR) / (2 * size**1.5)
            by_time, by_speed = gain * warped[:, n_variables:], gain * found[:, :n_variables]
            pull = (by_time * residuals).sum(axis=1) @ basis.T + (by_speed * residuals).sum(axis=1) @ speeds.T
            first, second = block(by_time, by_time, basis, basis), block(by_speed, by_speed, speeds, speeds)
            mixed = block(by_time, by_speed, basis, speeds)
            hessian = first + mixed + mixed.swapaxes(1, 2) + second + penalty @ family._free.T
            pull = pull / n_steps + (coefficients - family._functions[2]) @ penalty.T
            hessian += np.eye(len(basis)) * (damping[:, None, None] * hessian + 1e-9)
            step = np.linalg.solve(hessian, pull[..., None])[..., 0] @ family._free
            trial = family._increasing(coefficients - step)
            trial_costs = self.costs(trial, template)
            better = trial_costs < costs
            coefficients = np.where(better[:, None], trial, coefficients)
            costs = np.minimum(costs, trial_costs)
            damping = damping * np.where(better, 0.2, 8)
        return coefficients


def _mean_squares(values: Floats) -> Floats:
    return np.asarray(np.einsum("ivt,ivt->i", values, values) / values.shape[2])
