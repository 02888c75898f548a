"""The compiled loop that puts curves on a grid."""

import numpy as np

from funcclust.arrays import Floats
from funcclust.core.compiled.jit import inner, kernel

# The share of a curve's integral that interpolation may lose.
_TOLERANCE = 0.003


@kernel
def onto_grid(
    times: Floats,
    steps: Floats,
    curves: Floats,
    grid: Floats,
    first: float,
    last: float,
    result: Floats,
) -> None:
    """Fill ``result`` between ``first`` and ``last``. A step that is NaN is a gap."""
    means, counts = np.empty(len(grid)), np.empty(len(grid))
    for row in range(len(curves)):
        curve, lines = curves[row], result[row]
        step, start, stop = 0, len(grid), 0
        for j in range(len(grid)):
            while step < len(steps) and times[step + 1] <= grid[j]:
                step += 1
            if not first <= grid[j] <= last:
                lines[j] = np.nan
            elif step == len(steps) or grid[j] <= times[step]:
                lines[j] = curve[step]
            else:
                lines[j] = curve[step] + (curve[step + 1] - curve[step]) * (
                    (grid[j] - times[step]) / steps[step]
                )
            if times[0] <= grid[j] <= times[-1]:
                start, stop = min(start, j), j + 1
        if stop - start > 1:
            _cell_means(times, steps, curve, grid[start:stop], means, counts)
            _take_means(grid[start:stop], means, counts, lines[start:stop])


@inner
def _edge(grid: Floats, j: int) -> float:
    """Return where the cell of point j begins. Its width is the point's weight in the trapezoid rule."""
    return (grid[max(j - 1, 0)] + grid[min(j, len(grid) - 1)]) / 2  # type: ignore[no-any-return]


@inner
def _cell_means(
    times: Floats, steps: Floats, curve: Floats, grid: Floats, means: Floats, counts: Floats
) -> None:
    """Return the mean of a curve over each cell, and the number of its own points there."""
    step = 0
    while times[step + 1] <= grid[0]:
        step += 1
    for j in range(len(grid)):
        begin, end = _edge(grid, j), _edge(grid, j + 1)
        # Measured from a value nearby, a constant keeps its mean exactly.
        at, level, area, counts[j] = begin, curve[step], 0.0, 0
        while True:
            until = min(end, times[step + 1])
            middle = ((at - times[step]) + (until - times[step])) / 2
            area += (until - at) * (
                (curve[step] - level) + (curve[step + 1] - curve[step]) * middle / steps[step]
            )
            if until == end:
                break
            at, step, counts[j] = until, step + 1, counts[j] + 1
        means[j] = level + area / (end - begin) if end > begin else np.nan


@inner
def _take_means(grid: Floats, means: Floats, counts: Floats, lines: Floats) -> None:
    """Replace the values whose straight lines miss the mean of their cell, where the curve is the finer."""
    last, centre, swing = len(grid) - 1, 0.0, 0.0
    per_time = 1 / (grid[last] - grid[0])
    for j in range(len(grid)):
        if means[j] == means[j]:
            centre += means[j] * (_edge(grid, j + 1) - _edge(grid, j)) * per_time
    for j in range(len(grid)):
        if means[j] == means[j]:
            swing += abs(means[j] - centre) * (_edge(grid, j + 1) - _edge(grid, j)) * per_time
    before = lines[0]
    for j in range(len(grid)):
        low, high, value = max(j - 1, 0), min(j + 1, last), lines[j]
        bend = (before - value) * (grid[j] - grid[low]) + (lines[high] - value) * (grid[high] - grid[j])
        missed = means[j] - (value + bend / (4 * (grid[high] - grid[low])))
        # A line through a narrow peak also distorts the cells beside it.
        if max(counts[low], counts[j], counts[high]) > 1 and abs(missed) > _TOLERANCE * (
            abs(means[j] - centre) + swing
        ):
            lines[j] = means[j]
        before = value
