"""Exact L2 distances over what was observed."""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.core.compiled.jit import frozen, inner, kernel
from funcclust.curves.geometry import Geometry

_ROUNDING, _TIED = 1e-15, 1e-13  # The relative errors of a centre's values and of a squared distance.


@inner
def _compare(rows: Floats, i: int, centers: Floats, j: int, weights: Floats) -> tuple[float, float]:
    """Return the weighted sum of squares, and the weight, of the points where both are defined."""
    total = covered = 0.0
    for p in range(len(weights)):
        gap, weight = rows[i, p] - centers[j, p], weights[p]
        total += weight * gap * gap if gap == gap else 0.0
        covered += weight if gap == gap else 0.0
    return total, covered


@kernel
def _measure_whole(
    rows: Floats,
    centers: Floats,
    weights: Floats,
    lengths: Floats,
    rounding: Floats,
    labels: Integers,
    squares: Floats,
) -> None:
    """Do what `_measure` does for every centre, where none of them has a gap.

    A run that stops before two clusters part is as near to both. It goes to the first, however they round.
    """
    values, counted = np.empty(len(weights)), np.empty(len(weights))
    last = len(centers) - 1
    for i in range(len(rows)):
        covered, best, least = 0.0, -1, np.inf
        for p in range(len(weights)):
            value, weight = rows[i, p], weights[p]
            values[p], counted[p] = (value, weight) if value == value else (0.0, 0.0)
            covered += counted[p]
        # Four centres at a time, so that each value is read once for all four.
        for a in range(0, len(centers), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            first = second = third = fourth = 0.0
            for p in range(len(weights)):
                first += counted[p] * (values[p] - centers[a, p]) ** 2
                second += counted[p] * (values[p] - centers[b, p]) ** 2
                third += counted[p] * (values[p] - centers[c, p]) ** 2
                fourth += counted[p] * (values[p] - centers[d, p]) ** 2
            squares[i, a], squares[i, b], squares[i, c], squares[i, d] = first, second, third, fourth
        for j in range(len(centers)):
            squares[i, j] = squares[i, j] * (lengths[j] / covered) if covered > 0 else np.inf
            if squares[i, j] + max(rounding[j], rounding[max(best, 0)]) < least * (1 - _TIED):
                best, least = j, squares[i, j]
        labels[i] = best


@inner
def _advantage(row: Floats, holder: Floats, rival: Floats, weights: Floats) -> float:
    """Return how much nearer `rival` is than `holder`, where all three are defined."""
    total = 0.0
    for point in range(len(row)):
        change = weights[point] * ((row[point] - holder[point]) ** 2 - (row[point] - rival[point]) ** 2)
        total += change if change == change else 0.0
    return total


@kernel
def _measure(
    rows: Floats,
    centers: Floats,
    weights: Floats,
    lengths: Floats,
    choose: bool,
    labels: Integers,
    squares: Floats,
) -> None:
    """Fill `squares` for every centre and `labels` if `choose`; otherwise only for the given labels."""
    covered = np.empty(len(centers))
    for i in range(len(rows)):
        first, last = (0, len(centers)) if choose else (max(labels[i], 0), labels[i] + 1)
        for j in range(first, last):
            total, covered[j] = _compare(rows, i, centers, j, weights)
            squares[i, j - first] = total * (lengths[j] / covered[j]) if covered[j] > 0 else np.inf
        if not choose:
            continue
        # The centres that share most of the curve's window compete first. Each shorter one then
        # meets the winner on their common window, so that it cannot win by being short.
        best = -1
        while True:
            widest = covered.max() * (1 - 1e-12) if len(centers) else 0.0
            if widest == 0:
                break
            rival = -1
            for j in range(len(centers)):
                if covered[j] >= widest:
                    covered[j] = 0
                    rival = j if squares[i, j] < (np.inf if rival < 0 else squares[i, rival]) else rival
            if best < 0 or (rival >= 0 and _advantage(rows[i], centers[best], centers[rival], weights) > 0):
                best = rival
        labels[i] = best


class L2Distance:
    """Measures curves against centres, either of which may have gaps.

    A squared distance is the mean squared difference where both are defined, times the length of
    the centre's window.
    """

    def __init__(self, centers: Floats, geometry: Geometry) -> None:
        self.centers, self.weights = frozen(centers.astype(np.float64, copy=False)), geometry.weights
        spans = np.full(len(centers), self.weights.sum())
        self._rounding = np.square(_ROUNDING * self.centers) @ self.weights
        self._is_whole = len(centers) > 0 and bool(np.isfinite(self.centers.sum()))
        if geometry.n_windows > 1:
            lengths = np.bincount(geometry.windows + 1, self.weights)
            lengths[0] = lengths.max()
            spans = lengths[geometry.window_of(centers) + 1]
        self._target = self.centers, self.weights, spans

    def nearest(self, rows: Floats) -> tuple[Integers, Floats]:
        """Return each row's nearest centre, or -1, and its squared distances to all of them."""
        labels, squares = np.empty(len(rows), np.int32), np.empty((len(rows), len(self.centers)))
        if self._is_whole:
            _measure_whole(frozen(rows), *self._target, self._rounding, labels, squares)
        else:
            _measure(frozen(rows), *self._target, True, labels, squares)
        return labels, squares

    def squares(self, rows: Floats, labels: Integers) -> Floats:
        """Return each row's squared distance to the given centre; NaN for label -1."""
        squares = np.full((len(rows), 1), np.nan)
        _measure(frozen(rows), *self._target, False, labels.astype(np.int32), squares)
        return squares[:, 0]
