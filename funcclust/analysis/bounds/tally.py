"""All that an interval needs to know of any number of values, in bounded memory."""

import math

import numpy as np
from numpy.typing import ArrayLike

from funcclust.arrays import Floats

N_BINS = 2**14
_AT_ONCE = 2**18  # So many values are converted at a time.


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
        self._count = 0
        self._root_squares = 0.0  # The root of the sum of squares, since losses can be too large to square.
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
        for start in range(0, len(flat), _AT_ONCE):
            some = flat[start : start + _AT_ONCE].astype(float)
            self.lowest = min(self.lowest, float(some.min()))
            self.highest = max(self.highest, float(some.max()))
            mean, unit, before = float(some.mean()), self.highest - self.lowest or 1.0, self._count
            self._count += len(some)
            within = unit * math.sqrt(np.square((some - mean) / unit).sum())
            between = (mean - self.mean) * math.sqrt(before * len(some) / self._count)
            self._root_squares = math.hypot(self._root_squares, within, between)
            self.mean += (mean - self.mean) * (len(some) / self._count)
            self.mean = min(max(self.mean, self.lowest), self.highest)
            self._nodes, self._masses = np.r_[self._nodes, some], np.r_[self._masses, np.ones(len(some))]
            if len(self._nodes) > 2 * N_BINS:
                self._nodes, self._masses = self.histogram()
        return self

    def histogram(self) -> tuple[Floats, Floats]:
        """Return values and their counts: exact while they are few, then on a fine grid.

        Each value is shared between its two nearest nodes so as to keep its mean, and again if the
        range grows. That can only lower the sum of a concave function, such as the logarithm of a
        capital, so a betting interval stays valid.
        """
        if len(self._nodes) <= N_BINS:
            return self._nodes, self._masses
        position = (self._nodes - self.lowest) / (self.highest - self.lowest or 1) * N_BINS
        below = np.minimum(position.astype(np.intp), N_BINS - 1)
        passed_up = self._masses * (position - below)
        masses = np.bincount(np.r_[below, below + 1], np.r_[self._masses - passed_up, passed_up], N_BINS + 1)
        return np.linspace(self.lowest, self.highest, N_BINS + 1), masses.astype(float)
