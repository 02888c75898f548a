"""Noisy curves around random regimes, in two arrangements that defeat simple clustering."""

from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Seed

N_MODES = 24
NOISE_BLOCK = 2**18  # Values drawn at once, so that the noise never doubles the memory.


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
