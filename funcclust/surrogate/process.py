"""Gaussian processes: for outputs that share a kernel, and for the rest of partial curves."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from funcclust.arrays import Floats
from funcclust.curves.gaps import interpolated
from funcclust.curves.grid import first_and_last
from funcclust.surrogate.kernel import Evidence, Kernel, factor, whitening

TUNED_ON = 400  # Kernels and variances come from this many of the runs, which are in random order.
EXACT = 1e-5  # A fit that misses less of the variance should above all extrapolate well.
_DOUBTFUL = 0.01  # A fit that misses more than this share of the variance may have stalled.
_LEAST_NUGGET = 1e-6
_LEVEL = 1.0  # The prior variance of what all runs share.


class Forecast(NamedTuple):
    mean: Floats
    variance: Floats  # It is a column of zeros if it was not asked for.


@dataclass(frozen=True, eq=False)
class Process:
    """Ordinary kriging. Each output has its own level and variance."""

    points: Floats
    kernel: Kernel
    weights: Floats  # (n_runs, n_outputs)
    levels: Floats
    variances: Floats  # A forecast has these variances times its `relative_variance`.

    @classmethod
    def sought(
        cls, points: Floats, values: Floats, kernel: Kernel, n_steps: int, to_the_last: bool
    ) -> tuple["Process", Forecast]:
        """Fit as `fit` does, from up to three starts, and keep the likeliest.

        From long lengths, tuning can end by calling quick changes noise, so if much is left unexplained, it
        starts again from short ones. If the last digits matter, a separable one is tried too.
        """

        def missed(found: tuple[Process, Forecast]) -> float:
            return float(np.square(found[1].mean - values).mean() / (values.var(axis=0).mean() + 1e-300))

        def cost(found: tuple[Process, Forecast]) -> float:
            return found[0].kernel.cost(points[:TUNED_ON], _evidence_of(values))[0]

        best = cls.fit(points, values, kernel, n_steps)
        if missed(best) > _DOUBTFUL:
            best = min(best, cls.fit(points, values, Kernel.short(points.shape[1]), n_steps), key=cost)
        if to_the_last and missed(best) > 0:
            apart = cls.fit(points, values, best[0].kernel.separated(), n_steps)
            # If most runs are exact, the error lies beyond the outermost ones, where a bend goes astray.
            is_exact = np.median(abs(apart[1].mean - values)[:, 0]) < EXACT * values[:, 0].std()
            # Bends have a price, since each is one more number that is tuned.
            if is_exact or missed(apart) < EXACT or cost(apart) < cost(best) + 2 * points.shape[1]:
                return apart
        return best

    @classmethod
    def fit(cls, points: Floats, values: Floats, kernel: Kernel, n_steps: int) -> tuple["Process", Forecast]:
        """Tune the kernel from the one given. Also return each run's forecast from the others."""
        if n_steps and np.ptp(values[:TUNED_ON], axis=0).any():
            kernel = kernel.tuned(points[:TUNED_ON], _evidence_of(values), n_steps, len(points))
        white = whitening(kernel.among(points))
        ones = white.sum(axis=1)
        levels = ones @ (white @ values) / (ones @ ones)
        weights = white.T @ (white @ (values - levels))
        relative = 1 / (np.einsum("ij,ij->j", white, white) - np.square(ones @ white) / (ones @ ones))
        misses = weights * relative[:, None]
        variances = np.mean(misses * weights, axis=0)
        process = cls(points, kernel, weights, levels, variances)
        if len(points) > TUNED_ON:
            others = process.relative_variance(points[TUNED_ON : 2 * TUNED_ON])
            process = replace(process, variances=variances * relative.mean() / others.mean())
        return process, Forecast(values - misses, relative[:, None] * variances)

    @property
    def error(self) -> float:
        """The squared error to expect, over all outputs."""
        return float(self.variances.sum() * np.mean(1 / np.square(self._whitening).sum(axis=0)))

    @property
    def noise_share(self) -> float:
        """The share of that error which the nugget makes."""
        return float(self.kernel.nugget / np.mean(1 / np.square(self._whitening).sum(axis=0)))

    @cached_property
    def _whitening(self) -> Floats:
        return whitening(self.kernel.among(self.points[:TUNED_ON]))

    def relative_variance(self, points: Floats, near: Floats | None = None) -> Floats:
        near = self.kernel.between(points, self.points[:TUNED_ON]) if near is None else near[:, :TUNED_ON]
        known, ones = near @ self._whitening.T, self._whitening.sum(axis=1)
        relative = 1 - np.einsum("ij,ij->i", known, known) + np.square(1 - known @ ones) / (ones @ ones)
        return np.asarray(relative.clip(0) + self.kernel.nugget)

    def predict(self, points: Floats, spread: bool) -> Forecast:
        near = self.kernel.between(points, self.points)
        relative = self.relative_variance(points, near) if spread else np.zeros(len(points))
        return Forecast(near @ self.weights + self.levels, relative[:, None] * self.variances)


def _evidence_of(values: Floats) -> Evidence:
    few = values[:TUNED_ON] - values[:TUNED_ON].mean(axis=0)
    sizes = np.square(few).sum(axis=0)
    return partial(_evidence, few[:, sizes > 0] / np.sqrt(sizes[sizes > 0]), sizes[sizes > 0] / sizes.sum())


def _evidence(values: Floats, shares: Floats, matrix: Floats) -> tuple[float, Floats]:
    """Return -2 times the restricted log-likelihood, and its gradient. Each output counts by its share."""
    white = whitening(matrix)
    ones = white.sum(axis=1)
    total, pulled = ones @ ones, ones @ white
    precision = white.T @ white
    precision -= np.outer(pulled, pulled / total)
    weights, n_free = precision @ values, len(values) - 1
    squares = np.einsum("ij,ij->j", weights, values).clip(1e-300)
    cost = n_free * shares @ np.log(squares) - 2 * np.log(white.diagonal()).sum() + np.log(total)
    precision -= (weights * (n_free * shares / squares)) @ weights.T
    return float(cost), precision


def continued(values: Floats, x: Floats, points: Floats, kernel: Kernel) -> Floats:
    """Let each curve go on by the steps that kriging expects, from the runs that were observed there."""
    seen, filled = ~np.isnan(values), interpolated(values, x)
    for way in (slice(None), slice(None, None, -1)):
        last = first_and_last(seen[:, way])[1]
        if (start := last.min()) == len(x) - 1:
            continue
        # With the longest runs first, one factor holds the conditional laws for every time.
        order = np.argsort(-last, kind="stable")
        matrix = kernel.among(points[order])
        matrix += _LEVEL
        matrix[np.diag_indices(len(order))] += _LEAST_NUGGET
        lower = factor(matrix)
        steps = np.diff(filled[:, way][order, start:])
        known = np.arange(start, len(x) - 1) < last[order, None]
        surprises = solve_triangular(lower, steps, lower=True, check_finite=False) * known
        steps = np.where(known, steps, lower @ surprises)
        filled[:, way][order, start + 1 :] = filled[:, way][order, start, None] + np.cumsum(steps, axis=1)
    # A run that blew up before it ended would otherwise stay far from all the runs that go on.
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    slack = np.where(seen.mean(axis=0) > 0.5, (high - low) / 2, np.inf)
    return np.where(seen, filled, np.fmin(np.fmax(filled, low - slack), high + slack))
