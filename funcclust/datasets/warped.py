"""Curves that differ in their timing, and clusters that differ only in how they vary."""

import numpy as np

from funcclust.arrays import Floats, Seed
from funcclust.datasets.regimes import LabelledCurves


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
