"""The betting interval for the mean of values in [0, 1].

To test a candidate mean, stake a fixed share of a capital on each value lying above it (or below
it). If the candidate is true the game is fair, and by Markov's inequality the capital ends above
``2 / risk`` with probability at most ``risk / 2``. Candidates that let it grow so far are rejected.
"""

import numpy as np

from funcclust.arrays import Floats, Mask

# With no guess of the spread, the capital is shared among guesses from the largest possible down.
BLIND_SPREADS = 0.5 / 3.0 ** np.arange(12)


def betting_limits(values: Floats, counts: Floats, spread: float | None, risk: float) -> tuple[float, float]:
    """Return limits on the expectation of `values` in [0, 1], each of which was seen `counts` times."""
    from scipy.optimize import brentq
    from scipy.special import logsumexp

    mean = float(np.average(values, weights=counts))
    goal = np.log(2 / risk)
    stakes = _stake(round(counts.sum()), np.array([spread]) if spread else BLIND_SPREADS, goal)

    def limit(edge: float, side: int) -> float:
        def surplus(candidate: float) -> float:
            # The cap keeps half of the capital even if a value falls on the edge.
            capped = stakes / np.maximum(1, 2 * stakes * abs(candidate - edge))
            growth = np.log1p(side * capped[:, None] * (values - candidate)) @ counts
            return float(logsumexp(growth) - np.log(len(stakes)) - goal)

        return edge if surplus(edge) <= 0 else float(brentq(surplus, edge, mean, xtol=1e-300, maxiter=2000))

    return limit(0.0, 1), limit(1.0, -1)


def betting_reaches(n: Floats, tolerance: Floats, spread: Floats, risk: Floats) -> Mask:
    """Predict whether `n` values in [0, 1] bring both limits within `tolerance` of their mean.

    The logarithm of the capital is expanded to second order, with the tightest cap on the stake.
    """
    goal = np.log(2 / risk)
    with np.errstate(divide="ignore"):
        stake = np.minimum(_stake(n, spread, goal), 0.5)
    return np.asarray(n * stake * (tolerance - stake * (spread**2 + tolerance**2) / 2) >= goal)


def _stake(n: Floats | int, spread: Floats, goal: Floats) -> Floats:
    return np.asarray(np.sqrt(2 * goal / n) / spread)
