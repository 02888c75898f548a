"""Laws of campaigns whose truth is known. Each draws curves on [0, 1], in two regimes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

N_POINTS = 60
SHARES = (0.6, 0.4)
SIZES = (20, 100, 300, 2000, 20_000)


class Draw(NamedTuple):
    curves: np.ndarray
    regimes: np.ndarray
    wild: np.ndarray  # The runs that deserve to be called outliers.


def clean(n_runs: int, rng: np.random.Generator) -> Draw:
    """Two shapes with a random amplitude, and white noise."""
    t, regimes = np.linspace(0, 1, N_POINTS), rng.choice(2, n_runs, p=SHARES)
    shapes = np.array([np.sin(2 * np.pi * t), 3 * t - 1.5])[regimes] * rng.normal(1, 0.05, (n_runs, 1))
    return Draw(shapes + rng.normal(0, 0.2, shapes.shape), regimes, np.zeros(n_runs, bool))


def replicates(n_runs: int, rng: np.random.Generator) -> Draw:
    """Each design is run five times by a code with a little noise of its own."""
    curves, regimes, wild = (np.repeat(column, 5, axis=0)[:n_runs] for column in clean(-(-n_runs // 5), rng))
    return Draw(curves + rng.normal(0, 0.02, curves.shape), regimes, wild)


def early_stops(n_runs: int, rng: np.random.Generator) -> Draw:
    """A tenth of the runs stop at any time."""
    draw = clean(n_runs, rng)
    ends = np.where(rng.random(n_runs) < 0.1, rng.integers(2, N_POINTS, n_runs), N_POINTS)
    draw.curves[np.arange(N_POINTS) >= ends[:, None]] = np.nan
    return draw


def heavy_tails(n_runs: int, rng: np.random.Generator) -> Draw:
    """Each run has a lognormal share of a third shape."""
    draw = clean(n_runs, rng)
    draw.curves[:] += rng.lognormal(-2, 0.7, (n_runs, 1)) * np.cos(np.linspace(0, 5 * np.pi, N_POINTS))
    return draw


def wild_runs(n_runs: int, rng: np.random.Generator) -> Draw:
    """One run in a hundred wanders far off."""
    curves, regimes, _ = clean(n_runs, rng)
    wild = rng.random(n_runs) < 0.01
    curves[wild] += 3 * np.cumsum(rng.normal(size=(wild.sum(), N_POINTS)), axis=1)
    return Draw(curves, regimes, wild)


LAWS: dict[str, Callable[[int, np.random.Generator], Draw]] = {
    law.__name__: law for law in (clean, replicates, early_stops, heavy_tails, wild_runs)
}
