"""Bring a batch onto the reference grid, without inventing values."""

import numpy as np

from funcclust.arrays import Floats


def resample(times: Floats, values: Floats, grid: Floats, out: Floats | None = None) -> Floats:
    """Interpolate along the last axis. The result is NaN outside ``times``, in gaps, and next to NaN.

    Where a run is finer than the grid and straight lines between the grid's points miss its shape, a point
    takes the mean of the run over the cell around it. The trapezoid rule then gives the run's own integral.
    """
    out = np.empty((*values.shape[:-1], len(grid))) if out is None else out
    steps, span = times[1:] - times[:-1], grid[-1] - grid[0]
    # An end that misses the grid's by a small part of a step is rounding in the solver, not a stop.
    first = times[0] if times[0] - grid[0] > min(0.5 * steps[0], 0.001 * span) else -np.inf
    last = times[-1] if grid[-1] - times[-1] > min(0.5 * max(steps[-2:]), 0.001 * span) else np.inf
    reached = slice(grid.searchsorted(first), grid.searchsorted(last, "right"))
    shared = slice(times.searchsorted(grid[0]), times.searchsorted(grid[-1], "right"))
    if np.array_equal(grid[reached], times[shared]):
        out[..., : reached.start] = np.nan
        out[..., reached] = values[..., shared]
        out[..., reached.stop :] = np.nan
        return out
    # Runs on one grid are read without loading numba.
    from funcclust.core.compiled.jit import frozen
    from funcclust.io.gridding.kernels import onto_grid

    if len(steps) >= 10 and steps.max() > 0.05 * span:
        steps[_gaps(steps, span)] = np.nan
    curves = frozen(values.astype(float, copy=False)).reshape(-1, len(times))
    result = np.empty((len(curves), len(grid)))
    onto_grid(frozen(times), frozen(steps), curves, frozen(grid), float(first), float(last), result)
    out[...] = result.reshape(out.shape)
    return out


def _gaps(steps: Floats, span: float) -> list[int]:
    """Find long steps between short ones. Rows are missing there, since solvers change steps gradually."""
    return [
        i
        for i in np.flatnonzero(steps > 0.05 * span).tolist()
        if 3 <= i < len(steps) - 3
        and steps[i] > 5 * max(steps[max(0, i - 10) : i].max(), steps[i + 1 : i + 11].max())
    ]
