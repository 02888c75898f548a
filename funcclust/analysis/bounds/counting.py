"""Sample sizes that rest on counting runs alone. They hold for any law, if the runs are independent."""

import math
from collections.abc import Callable

import numpy as np

from funcclust.analysis.bounds.arguments import count, fraction
from funcclust.analysis.bounds.search import least_integer


def wilks(coverage: float = 0.95, confidence: float = 0.95, order: int = 1) -> int:
    """Return the number of runs that Wilks's one-sided tolerance limit needs.

    With that many independent runs, and with the given `confidence`, the `order`-th highest of their peaks
    lies above the peaks of a share `coverage` of all possible runs.

    Examples
    --------
    >>> [wilks(0.95, 0.95, order) for order in (1, 2, 3)]
    [59, 93, 124]
    """
    return runs_to_see(1 - float(fraction("coverage", coverage)), confidence, _whole("order", order))


def runs_to_see(share: float, confidence: float = 0.95, at_least: int = 1) -> int:
    """Return the number of runs needed to see a rare regime, with the given `confidence`.

    `share` is the share of all possible runs that are in the regime, and `at_least` is how many of them you
    want to see.

    Examples
    --------
    >>> runs_to_see(0.01), runs_to_see(0.01, at_least=5)
    (299, 913)
    """
    share, confidence = float(fraction("share", share)), float(fraction("confidence", confidence))
    seen = _whole("at_least", at_least)
    return _least(lambda n: n >= seen and _at_most(seen - 1, n, share) <= (1 - confidence) * (1 + 1e-12))


def runs_for_share(share: float, tolerance: float, confidence: float = 0.95) -> int:
    """Return the number of runs needed to measure a share to within `tolerance` on either side.

    `share` is a rough guess of the answer. If you have none, give 0.5, which needs the most runs. The
    tolerance is a difference of shares: 0.02 means give or take 2 percentage points. The interval is the
    exact binomial one.

    Examples
    --------
    >>> runs_for_share(0.5, 0.05)
    402
    """
    share, tolerance = float(fraction("share", share)), float(fraction("tolerance", tolerance))

    tail = (1 - float(fraction("confidence", confidence))) / 2

    def enough(n: int) -> bool:
        sides = (side for side in (share, 1 - share) if side + tolerance < 1)
        return all(_at_most(side * n, n, side + tolerance) <= tail for side in sides)

    return _least(enough)


def _at_most(seen: float, n_runs: int, share: float) -> float:
    """Return the lower tail of the binomial law. Importing SciPy for it would slow the command down."""
    if seen > n_runs * share + 10 * math.sqrt(n_runs * share) + 10:
        return 1.0
    counts = seen - np.arange(min(int(seen), int(30 * math.sqrt(seen)) + 30))
    last = math.lgamma(n_runs + 1) - math.lgamma(n_runs - seen + 1) - math.lgamma(seen + 1)
    last += seen * math.log(share) + (n_runs - seen) * math.log1p(-share)
    steps = np.log(counts / (n_runs - counts + 1) * (1 - share) / share)
    return float(np.exp(last + np.append(0, np.cumsum(steps))).sum())


def _whole(name: str, value: int) -> int:
    if count(name, value) % 1:
        raise ValueError(f"{name} must be a whole number; got {value!r}.")
    return int(value)


def _least(enough: Callable[[int], bool]) -> int:
    most = 2**34
    if (found := int(least_integer(lambda n: np.array(n > most or enough(int(n)))))) > most:
        raise ValueError(
            "That would take more than ten billion runs. Lower the confidence, or ask for a less "
            "extreme share, coverage or precision."
        )
    return found
