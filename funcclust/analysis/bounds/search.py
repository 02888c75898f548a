"""Searches over the integers, which invert the bounds."""

from collections.abc import Callable

import numpy as np

from funcclust.arrays import Array, Floats, Mask

INT64_DOUBLINGS = 61
FLOAT_DOUBLINGS = 1000
SCAN_LENGTH, NARROWING_LENGTH = 2**14, 2**8


def least_integer(suffices: Callable[[Floats], Mask], what: str = "curves") -> Array:
    """Return, for each element, the least ``n >= 1`` at which a monotone test holds.

    Searching on the test itself keeps the answer consistent with it, which rounding up a closed
    form does not. Results too large for int64 come back as Python integers in an object array.
    """

    def holds(candidates: Array) -> Mask:
        return np.ravel(suffices(candidates.astype(float).reshape(shape)))

    shape = np.shape(suffices(np.array(1.0)))
    high: Array = np.ones(shape, dtype=np.int64).ravel()
    for doublings in range(FLOAT_DOUBLINGS):
        enough = holds(high)
        if enough.all():
            break
        if doublings == INT64_DOUBLINGS:
            high = high.astype(object)
        high = np.where(enough, high, 2 * high)
    else:
        raise ValueError(f"The target needs more than 1e300 {what}. Raise the tolerance.")

    low = high // 2
    while (high - low > 1).any():
        middle = (low + high + 1) // 2
        enough = holds(middle)
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return high.reshape(shape)


def cheapest_integer(cost: Callable[[Floats], Array], floor: Callable[[Floats], Array], first: int) -> int:
    """Return the integer from `first` on with the least cost, given a rising floor under the cost.

    The scan is exhaustive up to `SCAN_LENGTH` candidates. A longer range is narrowed around its
    best sample, which is exact when the cost has a single valley.
    """
    low = high = np.array(float(first))
    best = cost(low)
    while floor(high) < best:
        high = 2 * high
        best = min(best, cost(high))
    length = SCAN_LENGTH if high - low < SCAN_LENGTH else NARROWING_LENGTH
    while True:
        candidates = np.unique(np.linspace(low, high, length).round())
        winner = int(np.argmin(cost(candidates)))
        if len(candidates) < length:
            return int(candidates[winner])
        low, high = candidates[max(winner - 1, 0)], candidates[min(winner + 1, length - 1)]
