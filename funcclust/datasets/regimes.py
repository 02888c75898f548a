"""Noisy curves in groups that defeat simple clustering: many, rare, warped in time, or with one mean."""

from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Seed

N_MODES = 24
NOISE_BLOCK = 2**18  # Noise is drawn in blocks of this many values, so that it never doubles the memory.


class LabelledCurves(NamedTuple):
    """Curves ``(n_curves, n_points)``, their grid ``(n_points,)`` and true groups ``(n_curves,)``."""

    curves: Floats
    grid: Floats
    labels: Integers


def many_regimes(n_curves: int = 1000, n_points: int = 256, seed: Seed = 0) -> LabelledCurves:
    """Draw curves on [0, 1] from fifty equally likely regimes.

    A single start of k-means usually merges some of them.

    Examples
    --------
    >>> curves, grid, labels = many_regimes(2000, 64)
    >>> curves.shape, len(set(labels))
    ((2000, 64), 50)
    """
    return _draw_regimes(np.ones(50), np.ones(50), n_curves, n_points, seed)


def rare_regimes(n_curves: int = 1000, n_points: int = 256, seed: Seed = 0) -> LabelledCurves:
    """Draw curves on [0, 1] from twenty regimes, each rarer and more extreme than the last.

    The rarest holds about one curve in 26,000, so a uniform subsample loses it.

    Examples
    --------
    >>> rare_regimes(100, 64).curves.shape
    (100, 64)
    """
    return _draw_regimes(np.geomspace(1, 1e-4, 20), np.geomspace(1, 30, 20), n_curves, n_points, seed)


def _draw_regimes(
    odds: Floats, amplitudes: Floats, n_curves: int, n_points: int, seed: Seed
) -> LabelledCurves:
    rng = np.random.default_rng(seed)
    grid = np.linspace(0, 1, n_points)
    modes = np.array([np.cos(np.pi * order * grid + rng.uniform(0, 6)) for order in range(N_MODES)])
    decay = (1 + np.arange(N_MODES)) ** -0.75
    centers = rng.normal(size=(len(odds), N_MODES)) * decay * amplitudes[:, None]
    labels = rng.choice(len(odds), n_curves, p=odds / odds.sum())
    curves = (centers[labels] + 0.25 * rng.normal(size=(n_curves, N_MODES)) * decay) @ modes
    for block in np.array_split(curves, 1 + curves.size // NOISE_BLOCK):
        block += 0.03 * rng.standard_normal(block.shape, dtype=np.float32)
    return LabelledCurves(curves, grid, labels)


def random_warps(n_curves: int, grid: Floats, strength: float = 0.3, seed: Seed = 0) -> Floats:
    """Return random warps of time, which are smooth, increasing maps of [0, 1] onto itself.

    `strength` scales the random changes in the logarithm of their speed. With 0, time is not warped.
    """
    waves = np.cos(np.pi * np.arange(1, 4)[:, None] * grid) / np.arange(1, 4)[:, None]
    speeds = np.exp(strength * np.random.default_rng(seed).normal(size=(n_curves, 3)) @ waves)
    warps = np.c_[np.zeros(n_curves), np.cumsum((speeds[:, 1:] + speeds[:, :-1]) * np.diff(grid), axis=1)]
    return np.asarray(warps / warps[:, -1:])


def warped_shapes(
    n_curves: int = 300,
    n_points: int = 128,
    strength: float = 0.3,
    noise: float = 0.05,
    seed: Seed = 0,
) -> LabelledCurves:
    """Draw curves of three shapes, each with random timing: two peaks, a peak and a dip, and a plateau."""
    rng, grid = np.random.default_rng(seed), np.linspace(0, 1, n_points)
    t, labels = random_warps(n_curves, grid, strength, rng), np.arange(n_curves) % 3
    first, second = (np.exp(-np.square((t - middle) / 0.04)) for middle in (0.4, 0.6))
    shapes = [first + second, first - 0.4 * second, np.exp(-np.power((t - 0.5) / 0.1, 6)) * 0.7]
    curves = np.choose(labels[:, None], shapes) * rng.uniform(0.9, 1.1, (n_curves, 1))
    return LabelledCurves(curves + rng.normal(0, noise, curves.shape), grid, labels)


def subspace_clusters(
    n_curves: int = 600, n_clusters: int = 3, n_points: int = 100, noise: float = 0.1, seed: Seed = 0
) -> LabelledCurves:
    """Draw clusters that share one mean curve, and differ only in the two waves along which each varies."""
    rng, grid = np.random.default_rng(seed), np.linspace(0, 1, n_points)
    waves = np.sqrt(2) * np.cos(np.pi * np.arange(1, 2 * n_clusters + 3)[:, None] * grid)
    directions = np.linalg.qr(rng.normal(size=(len(waves),) * 2))[0] @ waves
    labels, scores = np.arange(n_curves) % n_clusters, rng.normal(size=(n_curves, 2)) * [1, 0.6]
    curves = scores[:, :1] * directions[2 * labels] + scores[:, 1:] * directions[2 * labels + 1]
    return LabelledCurves(np.sin(3 * grid) + curves + rng.normal(0, noise, curves.shape), grid, labels)
