"""Seeded simulation campaigns from small physical models.

Every generator takes ``(n, seed)`` and returns a `Campaign`. ``regime`` comes from the physics, never
from a clustering, and is None where the runs form one continuum. A fit is *right* if it finds the true
number of regimes with an adjusted Rand index of 0.9 or more, or one cluster in a continuum.
"""

from functools import wraps
from typing import NamedTuple

import numpy as np


class Campaign(NamedTuple):
    runs: list  # One (t, y) a run; y is (len(t),) or (len(t), n_variables).
    inputs: dict  # Name -> (n,) array; empty for some campaigns.
    regime: np.ndarray | None  # The true kind of each run.
    variables: tuple

    @property
    def grid(self):
        """The shared times. Only for campaigns on one grid."""
        return self.runs[0][0]

    @property
    def curves(self):
        """All runs as one array. Only for campaigns on one grid."""
        return np.stack([y for _, y in self.runs])


def on_grid(model):
    @wraps(model)
    def campaign(*args, **options):
        curves, grid, regime = model(*args, **options)
        return Campaign([(grid, y) for y in curves], {}, regime, ("y",))

    return campaign


def draw(n, seed, *ranges):
    u = np.random.default_rng(seed).random((len(ranges), n))
    return [low + (high - low) * row for (low, high), row in zip(ranges, u, strict=True)]


def integrate(rhs, state, grid, substeps=4):
    state, states = np.array(state, float), []
    for start, end in zip(grid, np.append(grid[1:], grid[-1]), strict=True):
        states.append(state)
        h = (end - start) / substeps
        for t in start + h * np.arange(substeps):
            a = np.array(rhs(t, *state))
            b = np.array(rhs(t + h / 2, *(state + h / 2 * a)))
            c = np.array(rhs(t + h / 2, *(state + h / 2 * b)))
            state = state + h / 6 * (a + 2 * b + 2 * c + np.array(rhs(t + h, *(state + h * c))))
    return np.moveaxis(np.array(states), 0, -1)


def groups(sizes, n_points=40, gap=12.0, seed=0):
    """Shuffled smooth curves in groups whose centres are at least `gap` deviations apart."""
    rng = np.random.default_rng(seed)
    n_modes = int(rng.integers(2, 9))
    while True:
        centers = rng.normal(size=(len(sizes), n_modes))
        apart = np.linalg.norm(centers[:, None] - centers, axis=2) + np.diag(np.full(len(sizes), np.inf))
        if len(sizes) == 1 or apart.min() > 0.25:
            break
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    terms = (centers * gap / apart.min())[labels] + rng.normal(size=(len(labels), n_modes))
    modes = np.cos(np.pi * np.arange(1, n_modes + 1)[:, None] * np.linspace(0, 1, n_points))
    return terms @ modes + 0.05 * rng.normal(size=(len(labels), n_points)), labels
