"""All that an interval needs to know of any number of values, in bounded memory."""

import math

import numpy as np
from numpy.typing import ArrayLike

from funcclust.arrays import Floats

N_BINS = 2**14
_MOST_PENDING = 2**18


class Tally:
    """The count, mean, spread and range of a stream of values, with a histogram of them.

    Examples
    --------
    >>> tally = Tally().add([1, 2]).add([6])
    >>> len(tally), tally.mean, round(tally.deviation**2, 9), tally.highest
    (3, 3.0, 7.0, 6.0)
    """

    def __init__(self) -> None:
        self.mean, self.lowest, self.highest = 0.0, math.inf, -math.inf
        self._count = self._n_pending = 0
        self._root_squares = 0.0  # The root of the sum of squares, since losses can be too large to square.
        self._pending: list[Floats] = []
        self._nodes: Floats = np.zeros(0)
        self._masses: Floats = np.zeros(0)

    def __len__(self) -> int:
        return self._count

    @property
    def deviation(self) -> float:
        """The root of the unbiased variance; zero for one value."""
        return self._root_squares / math.sqrt(max(self._count - 1, 1))

    def add(self, values: ArrayLike) -> "Tally":
        """Take in more finite values."""
        flat = np.ravel(values)
        for start in range(0, len(flat), _MOST_PENDING):
            some = flat[start : start + _MOST_PENDING].astype(float)
            self.lowest = min(self.lowest, float(some.min()))
            self.highest = max(self.highest, float(some.max()))
            mean, unit, before = float(some.mean()), self.highest - self.lowest or 1.0, self._count
            self._count += len(some)
            within = unit * math.sqrt(np.square((some - mean) / unit).sum())
            between = (mean - self.mean) * math.sqrt(before * len(some) / self._count)
            self._root_squares = math.hypot(self._root_squares, within, between)
            self.mean += (mean - self.mean) * (len(some) / self._count)
            self.mean = min(max(self.mean, self.lowest), self.highest)
            self._pending.append(some)
            self._n_pending += len(some)
            if self._n_pending >= _MOST_PENDING:
                self.histogram()
        return self

    def histogram(self) -> tuple[Floats, Floats]:
        """Return values and their counts: exact while they are few, then on a fine grid.

        Each value is shared between its two nearest nodes so as to keep its mean, and again if the
        range grows. That can only lower the sum of a concave function, such as the logarithm of a
        capital, so a betting interval stays valid.
        """
        values = np.concatenate([self._nodes, *self._pending])
        masses: Floats = np.append(self._masses, np.ones(self._n_pending))
        if self._n_pending and len(values) > N_BINS:
            position = (values - self.lowest) / (self.highest - self.lowest or 1) * N_BINS
            below = np.minimum(position.astype(np.intp), N_BINS - 1)
            passed_up = masses * (position - below)
            stays = np.bincount(below, masses - passed_up, N_BINS + 1)
            masses = np.asarray(stays + np.bincount(below + 1, passed_up, N_BINS + 1), float)
            values = np.linspace(self.lowest, self.highest, N_BINS + 1)
        self._nodes, self._masses, self._pending, self._n_pending = values, masses, [], 0
        return values, masses
