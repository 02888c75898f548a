"""Sample sizes that rest on counting runs alone. They hold for any law, if the runs are independent."""

from collections.abc import Callable

import numpy as np

from funcclust.bounds.arguments import count, fraction
from funcclust.bounds.intervals import share_intervals


def wilks(coverage: float = 0.95, confidence: float = 0.95, order: int = 1) -> int:
    """Return the runs needed for their `order`-th highest peak to exceed `coverage` of all peaks.

    Examples
    --------
    >>> [wilks(0.95, 0.95, order) for order in (1, 2, 3)]
    [59, 93, 124]
    """
    return runs_to_see(1 - float(fraction("coverage", coverage)), confidence, _whole("order", order))


def runs_to_see(share: float, confidence: float = 0.95, at_least: int = 1) -> int:
    """Return the runs needed to see `at_least` this many of a regime that has the given `share`.

    Examples
    --------
    >>> runs_to_see(0.01), runs_to_see(0.01, at_least=5)
    (299, 913)
    """
    from scipy.special import betainc

    share, confidence = float(fraction("share", share)), float(fraction("confidence", confidence))
    seen = _whole("at_least", at_least)
    return _least(lambda n: bool(betainc(seen, n - seen + 1, share) >= confidence * (1 - 1e-14)), seen)


def runs_for_share(share: float, tolerance: float, confidence: float = 0.95) -> int:
    """Return the runs needed for the exact interval of a `share` to stay within `tolerance` on each side.

    The tolerance is a difference of shares: 0.02 means 10% give or take 2 points. With no idea of the
    share, give 0.5.

    Examples
    --------
    >>> runs_for_share(0.5, 0.05)
    402
    """
    share, tolerance = float(fraction("share", share)), float(fraction("tolerance", tolerance))

    def enough(n: int) -> bool:
        low, high = share_intervals(np.array([share, 1 - share]) * n, confidence)
        return bool(max(share - low[0], high[0] - share) <= tolerance)

    return _least(enough, 1)


def _whole(name: str, value: int) -> int:
    if count(name, value) % 1:
        raise ValueError(f"{name} must be a whole number; got {value!r}.")
    return int(value)


def _least(enough: Callable[[int], bool], start: int) -> int:
    low, high = start - 1, start
    while not enough(high):
        if high > 2**53:
            raise ValueError("That would take more than 9e15 runs. Ask for less.")
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
