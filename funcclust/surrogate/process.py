"""Gaussian processes: for outputs that share a kernel, for the rest of partial curves, and for borders."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import log_ndtr, ndtr

from funcclust.arrays import Floats, Integers, Mask
from funcclust.curves.gaps import interpolated
from funcclust.surrogate.kernel import Kernel, factor, whitening

TUNED_ON = 400  # Kernels and variances come from this many of the runs, which are in random order.
_MOST_CLASSIFIED = 1000
_FIRST_SWEEPS, _SWEEPS, _DAMPING = 12, 3, 0.7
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
    def fit(cls, points: Floats, values: Floats, kernel: Kernel, n_steps: int) -> tuple["Process", Forecast]:
        """Tune the kernel from the one given. Also return each run's forecast from the others."""
        few = values[:TUNED_ON] - values[:TUNED_ON].mean(axis=0)
        sizes = np.square(few).sum(axis=0)
        if n_steps and sizes.any():
            scaled, shares = few[:, sizes > 0] / np.sqrt(sizes[sizes > 0]), sizes[sizes > 0] / sizes.sum()
            kernel = kernel.tuned(points[:TUNED_ON], partial(_evidence, scaled, shares), n_steps)
        white = whitening(kernel.among(points))
        ones = white.sum(axis=1)
        levels = ones @ (white @ values) / (ones @ ones)
        weights = white.T @ (white @ (values - levels))
        relative = 1 / (np.einsum("ij,ij->j", white, white) - np.square(ones @ white) / (ones @ ones))
        misses = weights * relative[:, None]
        variances = np.mean(misses * weights, axis=0)
        left_out = Forecast(values - misses, relative[:, None] * variances)
        if len(points) > TUNED_ON:
            others = cls(points, kernel, weights, levels, variances).relative_variance(
                points[TUNED_ON:][:TUNED_ON]
            )
            variances = variances * relative.mean() / others.mean()
        return cls(points, kernel, weights, levels, variances), left_out

    @property
    def error(self) -> float:
        """The squared error to expect, over all outputs."""
        return float(self.variances.sum() * np.mean(1 / np.square(self._whitening).sum(axis=0)))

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
        last = len(x) - 1 - seen[:, way][:, ::-1].argmax(axis=1)
        if (start := last.min()) == len(x) - 1:
            continue
        # With the longest runs first, one factor holds the conditional laws for every time.
        order = np.argsort(-last, kind="stable")
        matrix = kernel.among(points[order])
        matrix += _LEVEL
        matrix[np.diag_indices(len(order))] += _LEAST_NUGGET
        lower, steps = factor(matrix), np.diff(filled[:, way][order, start:])
        known = np.arange(start, len(x) - 1) < last[order, None]
        steps = np.where(
            known, steps, lower @ (solve_triangular(lower, steps, lower=True, check_finite=False) * known)
        )
        filled[:, way][order, start + 1 :] = filled[:, way][order, start, None] + np.cumsum(steps, axis=1)
    return filled


@dataclass(frozen=True, eq=False)
class Border:
    """The chance that a process is positive, by expectation propagation (Rasmussen and Williams, 3.6)."""

    points: Floats
    kernel: Kernel
    targets: Floats  # Each run acts as an observation of this value.
    noises: Floats  # That observation has this variance.

    @classmethod
    def fit(cls, points: Floats, sides: Mask, n_steps: int) -> tuple["Border", Floats]:
        """Return the border, and each run's chance according to the others."""
        kernel, signs = Kernel.neutral(points.shape[1]), np.where(sides, 1.0, -1.0)
        few = _balanced(sides, TUNED_ON)
        kernel = kernel.tuned(points[few], _Sites(signs[few]).evidence, n_steps)
        if len(points) > TUNED_ON:  # The runs nearest to the border tell most about it.
            first = cls._settled(points[few], signs[few], kernel)[0]
            chances = first.chance(points)
            few = np.union1d(few, np.argsort(signs * (chances - 0.5))[: _MOST_CLASSIFIED - TUNED_ON])
        else:
            chances = np.empty(len(points))
        border, chances[few] = cls._settled(points[few], signs[few], kernel)
        return border, chances

    @classmethod
    def _settled(cls, points: Floats, signs: Floats, kernel: Kernel) -> tuple["Border", Floats]:
        sites = _Sites(signs)
        sites.evidence(kernel.among(points))
        return cls(points, kernel, sites.shifts / sites.precisions, 1 / sites.precisions), sites.chances

    @cached_property
    def _whitening(self) -> Floats:
        return whitening(self.kernel.among(self.points) + 1 + np.diag(self.noises))

    def chance(self, points: Floats) -> Floats:
        known = (self.kernel.between(points, self.points) + 1) @ self._whitening.T
        relative = (2 - np.einsum("ij,ij->i", known, known)).clip(0) + self.kernel.nugget
        return np.asarray(ndtr(known @ (self._whitening @ self.targets) / np.sqrt(relative)))


def _balanced(sides: Mask, count: int) -> Integers:
    """Return the first `count` runs, taken from the two sides in turn so that a rare side is among them."""
    ranks = np.where(sides, np.cumsum(sides), np.cumsum(~sides))
    return np.sort(np.argsort(ranks, kind="stable")[:count])


class _Sites:
    """Each run's part in the posterior. It is kept between calls, since the kernel changes little."""

    def __init__(self, signs: Floats) -> None:
        self.signs, self.precisions, self.shifts = signs, np.full(len(signs), 1e-2), np.zeros(len(signs))
        self.chances, self._n_sweeps = np.full(len(signs), 0.5), _FIRST_SWEEPS

    def evidence(self, matrix: Floats) -> tuple[float, Floats]:
        for sweep in range(self._n_sweeps, -1, -1):
            noises, targets = 1 / self.precisions, self.shifts / self.precisions
            white = whitening(matrix + 1 + np.diag(noises))  # The constant is the unknown level.
            weights, totals = white.T @ (white @ targets), 1 / np.einsum("ij,ij->j", white, white)
            means, variances = targets - weights * totals, (totals - noises).clip(1e-10)
            margins = self.signs * means / np.sqrt(variances)
            logs = log_ndtr(margins)
            if sweep:
                ratios = np.exp(-(margins**2) / 2 - logs) / np.sqrt(2 * np.pi)
                lost = (ratios * (margins + ratios)).clip(1e-5, 1 - 1e-4)
                precisions = lost / (1 - lost) / variances
                shifts = precisions * means + self.signs * ratios / np.sqrt(variances) / (1 - lost)
                self.precisions += _DAMPING * (precisions - self.precisions)
                self.shifts += _DAMPING * (shifts - self.shifts)
        self.chances, self._n_sweeps = ndtr(self.signs * margins), _SWEEPS
        cost = targets @ weights - 2 * np.log(white.diagonal()).sum()
        cost -= np.sum(2 * logs + np.log(totals) + weights**2 * totals)
        return float(cost), white.T @ white - np.outer(weights, weights)
