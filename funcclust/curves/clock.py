"""The time on which curves are shifted and warped, and the equal steps that it is cut into."""

import numpy as np

from funcclust.arrays import Floats
from funcclust.curves.interpolation import interpolate

_MOST_REFINEMENT = 2.5  # Equal steps may outnumber the points by this factor.


def clock(x: Floats) -> tuple[Floats, int]:
    """Return a grid's points on a time from 0 to 1, and the number of equal steps that resolve them.

    On a logarithmic or strongly refined grid, equal steps of real time would miss what the fine part shows.
    Time is then counted in points.

    Examples
    --------
    >>> clock(np.array([0, 1, 2, 4]))
    (array([0.  , 0.25, 0.5 , 1.  ]), 5)
    >>> clock(np.array([1, 10, 100, 1000, 10000]))
    (array([0.  , 0.25, 0.5 , 0.75, 1.  ]), 5)
    """
    if len(x) > 2:
        times = (x - x[0]) / (x[-1] - x[0])
        needed = round(1 / np.quantile(np.diff(times), 0.25, method="lower")) + 1
        if needed <= _MOST_REFINEMENT * len(x):
            return times, needed if needed > 1.1 * len(x) else len(x)
    return np.linspace(0, 1, len(x)), len(x)


@np.errstate(invalid="ignore")  # An infinite value may come out as NaN. Such a curve is skipped anyway.
def shortened(values: Floats, n_steps: int) -> Floats:
    """Average the last axis over at most `n_steps` equal steps, so that a narrow pulse keeps its area.

    Examples
    --------
    >>> shortened(np.array([3.0, 6.0, 0.0]), 2)
    array([4., 2.])
    """
    if (n_points := values.shape[-1]) <= n_steps:
        return values
    starts, rests = np.divmod(np.arange(n_steps) * n_points, n_steps)
    sums = np.add.reduceat(values, starts, axis=-1, dtype=float)
    # A point that two steps share gives its part to the earlier one. Unequal steps would make slopes jitter.
    shared = np.where(rests > 0, values[..., starts], 0) * (rests / n_steps)
    sums -= shared
    sums[..., :-1] += shared[..., 1:]
    return np.asarray(sums * (n_steps / n_points))


def activity_times(slopes: Floats, x: Floats, shares: Floats) -> Floats:
    """Return the times by which each curve has done these `shares` of its moving, by its squared slopes."""
    activity = np.square(slopes) * np.diff(x)
    done = np.cumsum(activity + (1e-12 * activity.max(axis=1, keepdims=True) + 1e-300) * np.diff(x), axis=1)
    return interpolate(shares, np.c_[np.zeros(len(done)), done / done[:, -1:]], x)
