"""Bring a batch onto the reference grid, without inventing values."""

import numpy as np

from funcclust.arrays import Floats, Integers

# The share of a curve's integral that interpolation may lose.
_TOLERANCE = 0.003


def resample(times: Floats, values: Floats, grid: Floats) -> Floats:
    """Interpolate along the last axis, but keep the integral of what is narrower than the grid.

    Where a run is finer than the grid and straight lines between the grid's points miss its shape, a point
    takes the mean of the run over the cell around it. The trapezoid rule then gives the run's own integral.
    """
    result = interpolate(times, values, grid)
    inside = slice(np.searchsorted(grid, times[0]), np.searchsorted(grid, times[-1], "right"))
    points, lines = grid[inside], result[..., inside]
    if len(points) < 2:
        return result
    edges = np.concatenate([points[:1], (points[1:] + points[:-1]) / 2, points[-1:]])
    left = np.minimum(np.searchsorted(times, edges, "right"), len(times) - 1) - 1
    crowded = left[1:] - left[:-1] > 1
    if not crowded.any():
        return result
    means, widths = _means(times, values, edges, left), edges[1:] - edges[:-1]
    # What straight lines would give as the mean of each cell.
    rise = (lines[..., 1:] - lines[..., :-1]) * ((points[1:] - points[:-1]) / 8)
    missed = means - lines
    missed[..., :-1] -= rise / widths[:-1]
    missed[..., 1:] += rise / widths[1:]
    shares, known = widths / (edges[-1] - edges[0]), np.where(np.isnan(means), 0, means)
    swing = abs(known - (known @ shares)[..., None])
    crowded[1:] |= crowded[:-1]  # A line through a narrow peak also distorts the cells beside it.
    crowded[:-1] |= crowded[1:]
    np.copyto(
        lines, means, where=crowded & (abs(missed) > _TOLERANCE * (swing + (swing @ shares)[..., None]))
    )
    return result


def _means(times: Floats, values: Floats, edges: Floats, left: Integers) -> Floats:
    """The mean between each two edges. ``left`` is the step in which each edge lies."""
    steps, into = times[1:] - times[:-1], edges - times[left]
    # From its first value, a constant has the mean zero exactly.
    start = np.nan_to_num(values[..., :1], nan=0) if np.isnan(values[..., 0]).any() else values[..., :1]
    values = values - start
    low = values.take(left, axis=-1)
    partial = (low + (values.take(left + 1, axis=-1) - low) * (into / steps[left] / 2)) * into
    # Sums cell by cell keep a small tail exact beside a huge peak, as a running sum would not.
    whole = np.add.reduceat((values[..., 1:] + values[..., :-1]) * (steps / 2), left, axis=-1)[..., :-1]
    whole[..., left[1:] == left[:-1]] = 0
    return np.asarray(start + (whole + partial[..., 1:] - partial[..., :-1]) / (edges[1:] - edges[:-1]))


def interpolate(times: Floats, values: Floats, grid: Floats) -> Floats:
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
