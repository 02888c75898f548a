"""Ways to describe a whole curve by a few numbers that do not depend on when things happen.

Each takes (n_curves, n_points) values without gaps, and their grid. It returns (n_curves, n_numbers).
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats
from funcclust.core.compiled.jit import frozen
from funcclust.curves.grid import Grid
from funcclust.curves.interpolation import interpolate
from funcclust.curves.stencil import Stencil
from funcclust.curves.traits import TRAITS, WrittenRuns, follow

_SIZE = 32
# The ranks crowd towards both ends, so that a narrow spike still fills some of the bins.
_RANKS = (1 - np.cos(np.linspace(0, np.pi, _SIZE + 1))) / 2


def levels(values: Floats, grid: Grid) -> Floats:
    """Return the means of the sorted values over given shares of the time."""
    ordered = np.sort(values, axis=1).astype(float, copy=False)
    above = ordered - ordered[:, :1]
    if _is_even(grid):
        integrals = above @ np.clip(_RANKS - np.arange(len(grid))[:, None] / len(grid), 0, 1 / len(grid))
    else:
        shares = (grid.weights / grid.weights.sum())[np.argsort(values, axis=1)]
        times, areas = np.cumulative_sum([shares, shares * above], axis=2, include_initial=True)
        integrals = interpolate(_RANKS, times, areas)
    return np.asarray(np.diff(integrals) / np.diff(_RANKS) + ordered[:, :1])


def slopes(values: Floats, grid: Grid) -> Floats:
    """Return the `levels` of the rate of change."""
    if len(grid) == 1:
        return np.zeros((len(values), _SIZE))
    return levels(np.diff(values, axis=1) / np.diff(grid.x), Grid((grid.x[1:] + grid.x[:-1]) / 2))


def spectrum(values: Floats, grid: Grid) -> Floats:
    """Return the share of the curve's variance that lies below each of some frequencies."""
    from scipy.fft import rfft

    if not _is_even(grid):
        even = np.linspace(grid.x[0], grid.x[-1], len(grid))
        values = Stencil.interpolation(grid.x, even, grid.weights)(values)
    waves = rfft(values - values[:, :1], axis=1)
    power = np.square(waves.real) + np.square(waves.imag)
    power[:, 0] = 0
    below = np.cumsum(power, axis=1, out=power)
    numbers = np.arange(1.0, below.shape[1] + 1)
    shares = interpolate(np.geomspace(1, len(numbers), _SIZE), numbers, below)
    return np.asarray(shares / np.where(below[:, -1:] > 0, below[:, -1:], 1))


def path(values: Floats, grid: Grid) -> Floats:
    """Return the values at equal steps of the way that the curve travels up and down."""
    travel, eased = follow(frozen(values if grid.x[0] <= grid.x[-1] else values[:, ::-1]))
    return interpolate(np.linspace(0, 1, _SIZE) * travel[:, -1:], travel, eased)


def _trait(name: str, values: Floats, grid: Grid) -> Floats:
    found = TRAITS[name].of(WrittenRuns.on(grid.x, values[:, None]))
    return np.where(np.isnan(values).any(axis=1, keepdims=True), np.nan, found)


class Describer(NamedTuple):
    """A way to describe curves, and what it compares, in words."""

    of: Callable[[Floats, Grid], Floats]
    meaning: str


SINGLE_NUMBERS = ("peak", "trough", "end", "swing")
DESCRIPTIONS = {
    **{name: Describer(partial(_trait, name), TRAITS[name].meaning) for name in (*SINGLE_NUMBERS, "turns")},
    "levels": Describer(levels, "the time spent at each level by {}"),
    "slopes": Describer(slopes, "the rates of change of {}, whenever they occur"),
    "spectrum": Describer(spectrum, "the frequencies in {}"),
    "path": Describer(path, "the rises and falls of {}, whatever their timing"),
}


def _is_even(grid: Grid) -> bool:
    steps = np.abs(np.diff(grid.x))
    return len(steps) < 2 or bool(steps.max() < 1.2 * steps.min())
