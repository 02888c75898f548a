"""Families of curves without regimes, at any number of runs. Any cluster found in them is a false alarm."""

import numpy as np

from benchmarks.campaigns.common import draw, on_grid
from benchmarks.campaigns.reference import decay, lagged_growth, tide, tracer

T = np.linspace(0, 1, 120)


def _columns(n, seed, *ranges):
    return (values[:, None] for values in draw(n, seed, *ranges))


def _noise(n, seed, size):
    return np.random.default_rng(seed + 1).normal(0, size, (n, len(T)))


def _sweep(n, seed, n_factors):
    rng, n_levels = np.random.default_rng(seed), max(3, round(n ** (1 / n_factors)))
    levels = [np.linspace(1, rng.uniform(1.2, 3), n_levels) for _ in range(n_factors)]
    return (values.reshape(-1, 1) for values in np.meshgrid(*levels))


@on_grid
def line(n, seed):
    """One input, drawn evenly."""
    (gain,) = _columns(n, seed, (1, 2))
    return gain * (1 - np.exp(-5 * T)), T, None


@on_grid
def ring(n, seed):
    """One noisy wave at any phase."""
    (phase,) = _columns(n, seed, (0, 2 * np.pi))
    return np.sin(4 * np.pi * T + phase) + _noise(n, seed, 0.03), T, None


@on_grid
def shifted_step(n, seed):
    """A sharp, noisy step at any time."""
    (onset,) = _columns(n, seed, (0.1, 0.9))
    return (onset < T) + _noise(n, seed, 0.02), T, None


@on_grid
def passing_pulse(n, seed):
    """A pulse that may come before the record begins or after it ends."""
    arrival, width = _columns(n, seed, (-0.05, 1.05), (0.04, 0.08))
    return np.exp(-np.square((T - arrival) / width)) + _noise(n, seed, 0.01), T, None


@on_grid
def chirp(n, seed):
    """Damped ringing at any frequency."""
    pitch, damping, height = _columns(n, seed, (2, 12), (1, 6), (0.5, 2))
    return height * np.exp(-damping * T) * np.sin(2 * np.pi * pitch * T), T, None


@on_grid
def lognormal(n, seed):
    """Two shapes with lognormal amplitudes."""
    sizes = np.random.default_rng(seed).lognormal(0, 1, (n, 2))
    return sizes @ np.array([T * np.exp(-4 * T), 0.05 * np.sin(9 * T)]), T, None


@on_grid
def student(n, seed):
    """Three modes from Student's law with two degrees of freedom."""
    sizes = np.random.default_rng(seed).standard_t(2, (n, 3))
    return sizes @ np.cos(np.outer([1, 2, 3], np.pi * T)) + _noise(n, seed, 0.1), T, None


@on_grid
def random_walks(n, seed):
    """Noise that adds up."""
    return _noise(n, seed, 1).cumsum(axis=1), T, None


@on_grid
def arrivals(n, seed):
    """Counts of rare events."""
    (rate,) = _columns(n, seed, (0.01, 0.06))
    return np.random.default_rng(seed + 1).poisson(rate, (n, len(T))).cumsum(axis=1).astype(float), T, None


@on_grid
def overflow(n, seed):
    """A flow that is zero until a level is passed, which some runs never do."""
    (head,) = _columns(n, seed, (0.6, 1.6))
    return np.maximum(head * np.sin(np.pi * T) - 1, 0) + _noise(n, seed, 0.002), T, None


@on_grid
def two_factors(n, seed):
    """A full grid of two inputs."""
    gain, lag = _sweep(n, seed, 2)
    return gain * (1 - np.exp(-4 * T / lag)), T, None


@on_grid
def three_factors(n, seed):
    """A full grid of three inputs."""
    height, pitch, damping = _sweep(n, seed, 3)
    return height * np.exp(-damping * T) * np.cos(3 * pitch * T), T, None


@on_grid
def killed(n, seed):
    """A third of the runs are killed at one time."""
    gain, lag = _columns(n, seed, (1, 2), (0.2, 0.5))
    curves = gain * (1 - np.exp(-T / lag)) + _noise(n, seed, 0.02)
    curves[::3, 50:] = np.nan
    return curves, T, None


@on_grid
def ten_sensors(n, seed):
    """Ten variables that follow three inputs."""
    inputs, mixing = (
        np.hstack(list(_columns(n, seed, *[(0, 1)] * 3))),
        np.random.default_rng(0).random((3, 10)),
    )
    return (
        np.exp(-T[:, None] * (1 + 4 * inputs @ mixing)[:, None]) * (1 + inputs @ mixing[::-1])[:, None],
        T,
        None,
    )


CONTINUA = [line, ring, shifted_step, passing_pulse, tracer, lagged_growth, tide, chirp, decay, lognormal]
CONTINUA += [student, random_walks, arrivals, overflow, two_factors, three_factors, killed, ten_sensors]
