"""Smooth curves with local straight lines, which follow a trend to the very ends. Gaps stay gaps."""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.core.compiled.jit import frozen, kernel
from funcclust.curves.grid import Grid

_TRIED = 16  # Widths are tried on this many curves.
_WIDEST = 0.25  # An automatic width is at most this share of the span.


def smoothed(values: Floats, grid: Grid, width: float) -> Floats:
    """Smooth along the last axis. Each of two passes fits a line to the points within half of `width`."""
    span = np.ptp(grid.x)
    if not (width and span):
        return values
    x, rows = np.abs(grid.x - grid.x[0]) / span, values.reshape(-1, len(grid))
    first = np.searchsorted(x, x - width / span / 2 - 1e-12).astype(np.uint32)
    stop = np.searchsorted(x, x + width / span / 2 + 1e-12).astype(np.uint32)
    for _ in range(2):
        rows = _fit_lines(frozen(rows), x, first, stop)
    return rows.reshape(values.shape)


def best_width(values: Floats, grid: Grid) -> float:
    """Return the width that best predicts every other point of (n_curves, n_variables, n_points) values.

    It is zero for curves without noise. Each variable counts equally, and each curve too.
    """
    if len(grid) < 8:
        return 0.0
    values = values[:: len(values) // _TRIED + 1]
    known, step = Grid(grid.x[::2]), float(np.median(np.abs(np.diff(grid.x))))
    along = (grid.x[1:-1:2] - grid.x[:-2:2]) / (grid.x[2::2] - grid.x[:-2:2])
    n_widths = max(0, np.log(_WIDEST * np.ptp(grid.x) / (4 * step)) / np.log(1.5))
    widths, errors = [0.0, *(4 * step * 1.5 ** np.arange(n_widths))], []
    for width in widths:
        fitted = smoothed(values[..., ::2], known, width)
        misses = fitted[..., :-1] + along * np.diff(fitted) - values[..., 1:-1:2]
        errors.append(np.nansum(np.square(misses), axis=2))
    ratios = np.log((np.array(errors) + 1e-300) / (errors[0] + 1e-300))
    return float(widths[int(ratios.sum(axis=(1, 2)).argmin())])


@kernel
def _fit_lines(rows: Floats, x: Floats, first: Integers, stop: Integers) -> Floats:
    sums, result = np.zeros((len(x) + 1, 5)), np.empty(rows.shape)
    for i in range(len(rows)):
        level, count, sum_x, sum_xx, sum_y, sum_xy = np.nan, 0.0, 0.0, 0.0, 0.0, 0.0
        for p in range(len(x)):
            level = rows[i, p] if level != level else level
            if rows[i, p] == rows[i, p]:
                y = rows[i, p] - level
                count, sum_x, sum_xx = count + 1, sum_x + x[p], sum_xx + x[p] * x[p]
                sum_y, sum_xy = sum_y + y, sum_xy + y * x[p]
            for term, value in enumerate((count, sum_x, sum_xx, sum_y, sum_xy)):
                sums[p + 1, term] = value
        for p in range(len(x)):
            a, b = first[p], stop[p]
            count = sums[b, 0] - sums[a, 0]
            share = 1 / count
            middle, mean = (sums[b, 1] - sums[a, 1]) * share, (sums[b, 3] - sums[a, 3]) * share
            spread = (sums[b, 2] - sums[a, 2]) * share - middle * middle
            tilt = (sums[b, 4] - sums[a, 4]) * share - middle * mean
            slope = tilt / spread if count > 1 and spread > 1e-10 * middle * middle else 0.0
            result[i, p] = level + mean + slope * (x[p] - middle) if rows[i, p] == rows[i, p] else np.nan
    return result
