"""Exact L2 distances over what was observed."""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.core.compiled.jit import frozen, inner, kernel
from funcclust.curves.geometry import Geometry

_ROUNDING, _TIED = 1e-15, 1e-13  # The relative errors of a centre's values and of a squared distance.
_Target = tuple[Floats, Floats, Floats, Floats]  # Centres, weights, and each centre's span and rounding.


@inner
def _compare(row: Floats, target: _Target, j: int) -> tuple[float, float]:
    """Return the squared distance from a centre, and the weight of the points where both are defined."""
    centers, weights, lengths, _ = target
    total = covered = 0.0
    for p in range(len(weights)):
        gap, weight = row[p] - centers[j, p], weights[p]
        total += weight * gap * gap if gap == gap else 0.0
        covered += weight if gap == gap else 0.0
    return total * (lengths[j] / covered) if covered > 0 else np.inf, covered


@kernel
def _to_own(rows: Floats, target: _Target, labels: Integers, squares: Floats) -> None:
    for i in range(len(rows)):
        squares[i] = _compare(rows[i], target, labels[i])[0] if labels[i] >= 0 else np.nan


@kernel
def _nearest_whole(rows: Floats, target: _Target, labels: Integers, squares: Floats) -> None:
    """Do what `_nearest` does, where no centre has a gap.

    A run that stops before two clusters part is as near to both. It goes to the first, however they round.
    """
    centers, weights, lengths, rounding = target
    values, counted = np.empty(len(weights)), np.empty(len(weights))
    last = len(centers) - 1
    for i in range(len(rows)):
        covered, best, least = 0.0, -1, np.inf
        for p in range(len(weights)):
            value, weight = rows[i, p], weights[p]
            values[p], counted[p] = (value, weight) if value == value else (0.0, 0.0)
        # In a loop that also stores, the order of a sum depends on where the arrays lie in memory.
        for p in range(len(weights)):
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
def _nearest(rows: Floats, target: _Target, labels: Integers, squares: Floats) -> None:
    centers, weights, _, _ = target
    covered = np.empty(len(centers))
    for i in range(len(rows)):
        for j in range(len(centers)):
            squares[i, j], covered[j] = _compare(rows[i], target, j)
        # The centres that share most of the curve's window compete first. Each shorter one then
        # meets the winner on their common window, so that it cannot win by being short.
        best = -1
        while covered.any():
            widest, rival = covered.max() * (1 - 1e-12), -1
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
        self._is_whole = len(centers) > 0 and bool(np.isfinite(self.centers.sum()))
        if geometry.n_windows > 1:
            lengths = np.bincount(geometry.windows + 1, self.weights)
            lengths[0] = lengths.max()
            spans = lengths[geometry.window_of(centers) + 1]
        self._target = self.centers, self.weights, spans, np.square(_ROUNDING * self.centers) @ self.weights

    def nearest(self, rows: Floats) -> tuple[Integers, Floats]:
        """Return each row's nearest centre, or -1, and its squared distances to all of them."""
        labels, squares = np.empty(len(rows), np.int32), np.empty((len(rows), len(self.centers)))
        (_nearest_whole if self._is_whole else _nearest)(frozen(rows), self._target, labels, squares)
        return labels, squares

    def squares(self, rows: Floats, labels: Integers) -> Floats:
        """Return each row's squared distance to the given centre; NaN for label -1."""
        squares = np.empty(len(rows))
        _to_own(frozen(rows), self._target, labels.astype(np.int32), squares)
        return squares
