"""What a pilot's losses say of those still to come, with a margin for how few they are."""

from collections.abc import Callable

import numpy as np

from funcclust.arrays import Floats

MOST_MARGIN = 100  # A plan that is this many times what the pilot shows rests on the margin alone.


def spread_to_come(losses: Floats, risk: float, n_fresh: int, relative: bool) -> float:
    """Return an upper limit on the standard deviation of `n_fresh` more losses.

    The error of its logarithm comes from the jackknife, and both samples have one. For a tolerance
    that is `relative` to the mean loss, the limit also allows for the error of that mean.
    """
    from scipy.special import stdtrit

    n, mean = len(losses), float(losses.mean())
    offsets = losses / mean - 1
    total = offsets @ offsets
    if not total:
        return 0.0
    # The sum of squares and the mean without each loss in turn. The floor is for a lone unequal loss.
    squares = np.maximum(total - offsets**2 * n / (n - 1), total / n**2)
    means = np.maximum(1 - offsets / (n - 1), 1 / n) if relative else 1.0
    error = np.sqrt((n - 1) * np.log(np.sqrt(squares) / means).var() * (1 + n / n_fresh))
    return mean * float(np.sqrt(total / (n - 1)) * np.exp(stdtrit(n - 1, 1 - risk) * error))


def largest_to_come(losses: Floats, risk: float, size_for: Callable[[float], int]) -> float:
    """Forecast the largest loss among the curves of a plan, whose number is `size_for` that loss.

    An interval widens with the largest loss that it meets, and more curves meet larger ones. The
    pilot's largest losses are extended as a power law (Hill's estimate, plus its standard error),
    which overstates any lighter tail. The result is infinite if the plan outgrows `MOST_MARGIN`.
    """
    positive = np.sort(losses[losses > 0])
    n_top = min(round(2 * len(losses) ** (1 / 3)), len(positive) - 1)
    threshold, largest = positive[-n_top - 1], float(positive[-1])
    exponent = np.log(positive[-n_top:] / threshold).mean() * (1 + n_top**-0.5) if n_top else np.inf
    size = size_for(largest)
    most = MOST_MARGIN * max(size, len(losses))
    while size <= most and exponent < 1:
        largest = max(largest, float(threshold * (size * n_top / (len(losses) * risk)) ** exponent))
        before, size = size, size_for(largest)
        if size <= 1.01 * before:
            return largest
    return np.inf
