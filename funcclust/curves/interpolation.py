"""Linear interpolation of curves that each have their own times. `Stencil` serves a grid that all share."""

import numpy as np

from funcclust.arrays import Floats
from funcclust.core.compiled.jit import frozen, kernel


def interpolate(wanted: Floats, known: Floats, values: Floats, extend: bool = False) -> Floats:
    """Do as `np.interp` for each row. Beyond its ends a curve is held, or with `extend` goes on straight.

    No row of `wanted` or `known` may fall. Each argument has a row for each curve, for each run, or for all.
    """
    parts = [np.asarray(each, float) for each in (wanted, known, values)]
    result = np.empty((*max((each.shape[:-1] for each in parts), key=len), wanted.shape[-1]))
    times, points, heights = (frozen(each).reshape(-1, each.shape[-1]) for each in parts)
    _interpolate(times, points, heights, extend, result.reshape(-1, wanted.shape[-1]))
    return result


@kernel
def _interpolate(wanted: Floats, known: Floats, values: Floats, extend: bool, result: Floats) -> None:
    n, last = len(result), known.shape[1] - 1
    for i in range(n):
        times, x, y = wanted[i * len(wanted) // n], known[i * len(known) // n], values[i * len(values) // n]
        right = min(1, last)
        for j in range(len(times)):
            while right < last and times[j] > x[right]:
                right += 1
            step = x[right] - x[right - 1]
            along = (times[j] - x[right - 1]) / step if step > 0 else 0.0
            along = along if extend else min(max(along, 0.0), 1.0)
            result[i, j] = y[right - 1] + along * (y[right] - y[right - 1])
