"""Exact distances over what was observed, and stand-ins for what was not."""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.compiled.jit import frozen, inner, kernel
from funcclust.compiled.lanes import (
    add_product,
    add_up,
    convert,
    load,
    minus,
    plus,
    repeat,
    times,
    where_defined,
)
from funcclust.compiled.tiles import TILE
from funcclust.curves.geometry import Geometry, column_median

_LANES = TILE // 4
_MOST_DONORS = 512
_WINDOW_GAP = 30.0  # Distance put between windows, in units of the curves' own spread.


@inner
def _compare(rows: Floats, i: int, centers: Floats, j: int, weights: Floats) -> tuple[float, float]:
    """Return the weighted sum of squares, and the weight, of the points where both are defined."""
    size = len(weights)
    whole = size - size % _LANES
    squares = lengths = zeros = repeat(weights, 0, _LANES)
    for p in range(0, whole, _LANES):
        gaps = minus(convert(weights, load(rows, i * size + p, _LANES)), load(centers, j * size + p, _LANES))
        counted = where_defined(gaps, load(weights, p, _LANES), zeros)
        gaps = where_defined(gaps, gaps, zeros)
        squares, lengths = add_product(squares, times(counted, gaps), gaps), plus(lengths, counted)
    total, covered = add_up(squares), add_up(lengths)
    for p in range(whole, size):
        gap = rows[i, p] - centers[j, p]
        if gap == gap:
            total, covered = total + weights[p] * gap * gap, covered + weights[p]
    return total, covered


@inner
def _advantage(row: Floats, holder: Floats, rival: Floats, weights: Floats) -> float:
    """Return how much nearer `rival` is than `holder`, where all three are defined."""
    total = 0.0
    for point in range(len(row)):
        change = weights[point] * ((row[point] - holder[point]) ** 2 - (row[point] - rival[point]) ** 2)
        total += change if change == change else 0.0
    return total


@inner
def _widest(covered: Floats) -> float:
    widest = 0.0
    for length in covered:
        widest = max(widest, length * (1 - 1e-12))
    return widest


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
            widest = _widest(covered)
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


class Ruler:
    """Measures curves against centres, either of which may have gaps.

    A squared distance is the mean squared difference where both are defined, times the length of
    the centre's window.
    """

    def __init__(self, centers: Floats, geometry: Geometry) -> None:
        self.centers, self.weights = frozen(centers.astype(np.float64, copy=False)), geometry.weights
        self._lengths = np.full(len(centers), self.weights.sum())
        if geometry.n_windows > 1:
            lengths = np.bincount(geometry.windows + 1, self.weights)
            lengths[0] = lengths.max()
            self._lengths = lengths[geometry.window_of(centers) + 1]

    def nearest(self, rows: Floats) -> tuple[Integers, Floats]:
        """Return each row's nearest centre, or -1, and its squared distances to all of them."""
        labels, squares = np.empty(len(rows), np.int32), np.empty((len(rows), len(self.centers)))
        _measure(frozen(rows), self.centers, self.weights, self._lengths, True, labels, squares)
        return labels, squares

    def squares(self, rows: Floats, labels: Integers) -> Floats:
        """Return each row's squared distance to the given centre; NaN for label -1."""
        squares = np.full((len(rows), 1), np.nan)
        _measure(
            frozen(rows), self.centers, self.weights, self._lengths, False, labels.astype(np.int32), squares
        )
        return squares[:, 0]


@kernel
def _graft(rows: Floats, donors: Floats, x: Floats, weights: Floats) -> None:
    """Fill gaps with the donor, shifted to meet the curve: linearly inside, by the mean gap at the ends."""
    for i in range(len(rows)):
        row, donor = rows[i], donors[i]
        total = covered = 0.0
        for point in range(len(x)):
            if row[point] == row[point]:
                total += weights[point] * (row[point] - donor[point])
                covered += weights[point]
        last = -1
        for point in range(len(x) + 1):
            if point < len(x) and row[point] != row[point]:
                continue
            for gap in range(last + 1, point):
                shift = total / covered if covered > 0 else 0.0
                if last >= 0 and point < len(x):
                    along = (x[gap] - x[last]) / (x[point] - x[last])
                    shift = (1 - along) * (row[last] - donor[last]) + along * (row[point] - donor[point])
                row[gap] = donor[gap] + shift
            last = point


class Filler:
    """Completes partial curves from their nearest longer neighbours, for the search alone.

    Donors are completed longest first and then serve shorter ones, so a regime whose runs all stop
    early gets one common tail and stays together. Centres and labels never use these values.
    """

    def __init__(self, pilot: Floats, geometry: Geometry) -> None:
        self.geometry = geometry
        weights = geometry.weights
        pilot = pilot[:: len(pilot) // _MOST_DONORS + 1]
        origin = column_median(pilot)
        spread = np.sqrt(np.quantile(np.nan_to_num(np.square(pilot - origin)) @ weights, 0.9)) or 1.0
        sizes = np.bincount(geometry.windows + 1, weights > 0)[geometry.windows + 1]
        self._apart = origin + _WINDOW_GAP * spread / np.sqrt(np.where(weights > 0, weights * sizes, np.inf))
        self._origin = origin
        self._donors = pilot[np.argsort(np.isnan(pilot) @ weights, kind="stable")].astype(np.float64)
        windows = geometry.window_of(self._donors)
        whole = ~geometry.is_partial(self._donors)
        self._donors[whole] = self._fill(self._donors[whole], self._donors[:0], windows[whole])
        for i in np.flatnonzero(~whole):
            ready = (
                self._donors[:i] if geometry.n_windows == 1 else self._donors[:i][windows[:i] == windows[i]]
            )
            self._donors[i] = self._fill(self._donors[i : i + 1], ready, windows[i : i + 1])

    def complete(self, rows: Floats) -> Floats:
        """Return the rows without gaps. Rows of different windows come out far apart."""
        return self._fill(rows.astype(np.float64), self._donors, self.geometry.window_of(rows))

    def _fill(self, rows: Floats, donors: Floats, windows: Integers) -> Floats:
        geometry, grid = self.geometry, self.geometry.layout.grid
        chosen = np.tile(self._origin, (len(rows), 1))
        partial = geometry.is_partial(rows)
        if len(donors) and partial.any():
            chosen[partial] = donors[Ruler(donors, geometry).nearest(rows[partial])[0]]
        _graft(rows.reshape(-1, len(grid)), chosen.reshape(-1, len(grid)), grid.x, grid.weights)
        if geometry.n_windows > 1:
            return np.where(geometry.windows == windows[:, None], rows, self._apart)
        return rows
