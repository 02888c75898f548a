"""Ways to describe a whole curve by a few numbers that do not depend on when things happen.

Each takes (n_curves, n_points) values without gaps, and their grid. It returns (n_curves, n_numbers).
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.core.compiled.jit import frozen, kernel
from funcclust.curves.grid import Grid
from funcclust.curves.stencil import Stencil
from funcclust.curves.traits import TRAITS, WrittenRuns, follow

_SIZE = 32
# The ranks crowd towards both ends, so that a narrow spike still fills some of the bins.
_RANKS = (1 - np.cos(np.linspace(0, np.pi, _SIZE + 1))) / 2


def levels(values: Floats, grid: Grid) -> Floats:
    """Return the means of the sorted values over given shares of the time."""
    if _is_even(grid):
        ordered = np.sort(values, axis=1).astype(float, copy=False)
        return np.asarray((ordered - ordered[:, :1]) @ _bins(len(grid)) + ordered[:, :1])
    integrals, shares = np.empty((len(values), _SIZE + 1)), grid.weights / grid.weights.sum()
    _integrate_in_order(frozen(values), np.argsort(values, axis=1), shares, _RANKS, integrals)
    return np.asarray(np.diff(integrals) / np.diff(_RANKS) + values.min(axis=1, keepdims=True))


@lru_cache(maxsize=8)
def _bins(n_points: int) -> Floats:
    """Return (n_points, _SIZE): the share of each bin of ranks that each sorted value fills."""
    filled = np.clip(_RANKS * n_points - np.arange(n_points)[:, None], 0, 1)
    return np.asarray(np.diff(filled) / (np.diff(_RANKS) * n_points))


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
    shares = Stencil.interpolation(numbers, np.geomspace(1, len(numbers), _SIZE), 1.0)(below)
    return np.asarray(shares / np.where(below[:, -1:] > 0, below[:, -1:], 1))


def path(values: Floats, grid: Grid) -> Floats:
    """Return the values at equal steps of the way that the curve travels up and down."""
    travel, eased, result = np.empty(values.shape), np.empty(values.shape), np.empty((len(values), _SIZE))
    follow(frozen(values if grid.x[0] <= grid.x[-1] else values[:, ::-1]), travel, eased)
    _interpolate(travel, frozen(eased), np.linspace(0, 1, _SIZE), result)
    return result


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


@kernel
def _integrate_in_order(
    values: Floats, order: Integers, shares: Floats, ranks: Floats, result: Floats
) -> None:
    """Integrate each row's sorted values, less its least, over its time up to each of the rising `ranks`."""
    for i in range(len(values)):
        least, p, time, area = np.float64(values[i, order[i, 0]]), 0, 0.0, 0.0
        for j in range(len(ranks)):
            while p < len(shares) - 1 and time + shares[order[i, p]] < ranks[j]:
                area += shares[order[i, p]] * (values[i, order[i, p]] - least)
                time, p = time + shares[order[i, p]], p + 1
            result[i, j] = area + (ranks[j] - time) * (values[i, order[i, p]] - least)


@kernel
def _interpolate(positions: Floats, values: Floats, shares: Floats, result: Floats) -> None:
    """Interpolate each row at these rising shares of the span of its own rising positions."""
    last = positions.shape[1] - 1
    for i in range(len(positions)):
        p = 0
        for j in range(len(shares)):
            wanted = positions[i, 0] + shares[j] * (positions[i, last] - positions[i, 0])
            while p < last - 1 and positions[i, p + 1] < wanted:
                p += 1
            q = min(p + 1, last)
            step = positions[i, q] - positions[i, p]
            along = min((wanted - positions[i, p]) / step, 1.0) if step > 0 else 0.0
            result[i, j] = values[i, p] + along * (values[i, q] - values[i, p])
