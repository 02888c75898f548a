"""Bring a batch onto the reference grid, without inventing values."""

import numpy as np

from funcclust.arrays import Floats


def resample(times: Floats, values: Floats, grid: Floats) -> Floats:
    """Interpolate along the last axis. The result is NaN outside ``times``, in gaps, and next to NaN."""
    position = np.interp(grid, times, np.arange(len(times), dtype=float))
    left = position.astype(np.intp)
    fraction = position - left
    right = left + (fraction > 0)
    steps = times[1:] - times[:-1]
    span = grid[-1] - grid[0]
    # An end that misses the grid's by a small part of a step is rounding in the solver, not a stop.
    if times[0] - grid[0] > min(0.5 * steps[0], 0.001 * span):
        fraction[grid < times[0]] = np.nan
    if grid[-1] - times[-1] > min(0.5 * steps[-2:].max(), 0.001 * span):
        fraction[grid > times[-1]] = np.nan
    if len(steps) >= 10 and steps.max() > 0.05 * span:
        for step in _gaps(steps, span):
            fraction[(left == step) & (right > step)] = np.nan
    result: Floats = values.take(left, axis=-1)
    change = values.take(right, axis=-1)
    change -= result
    change *= fraction
    result += change
    return result


def _gaps(steps: Floats, span: float) -> list[int]:
    """Long steps between short ones. A solver lengthens its steps gradually, so rows are missing there."""
    return [
        i
        for i in np.flatnonzero(steps > 0.05 * span).tolist()
        if 3 <= i < len(steps) - 3
        and steps[i] > 5 * max(steps[max(0, i - 10) : i].max(), steps[i + 1 : i + 11].max())
    ]


def extremes(times: Floats, values: Floats) -> Floats:
    """Minimum, maximum and their times along the last axis, stacked on a new first one; NaN if unobserved."""
    flat = values.reshape(-1, len(times))
    where = np.array([flat.argmin(axis=1), flat.argmax(axis=1)])
    found = flat[np.arange(len(flat)), where]
    if np.isnan(found).any():
        missing = np.isnan(flat)
        where = np.array(
            [np.where(missing, np.inf, flat).argmin(1), np.where(missing, -np.inf, flat).argmax(1)]
        )
        found = flat[np.arange(len(flat)), where]
        when = np.where(np.isnan(found), np.nan, times[where])
    else:
        when = times[where]
    return np.concatenate([found, when]).reshape(4, *values.shape[:-1])
