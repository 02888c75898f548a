"""The dynamic programme behind DTW, ADTW and MSM, and the search for the best shift.

Each cell of the table depends on its neighbours, so one pair cannot be vectorised. Instead one curve meets
a tile of `LANES` others, stored as (n_points, n_variables, LANES), and every lane fills a table of its own.
"""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.core.compiled.jit import kernel, pasted
from funcclust.core.compiled.lanes import larger, load, repeat, smaller, squared_gap, store, where_less

LANES = 32
DTW, ADTW, MSM = range(3)


@pasted
def _fill(
    x: Floats,
    tile: Floats,
    lengths: Integers,
    kind: int,
    reach: int,
    penalty: float,
    table: Floats,
    stride: int,
    plain: bool,
) -> None:
    """Put the cost of matching i points of `x` with j of each lane at ``table[i * stride + j]``.

    With a stride of 0, each row overwrites the last. Paths stay within `reach` of the diagonal, and may
    leave it further by the difference in length. `plain` promises one variable, and lanes of one length.
    """
    n, n_variables, m = len(x), 1 if plain else x.shape[1], lengths[LANES - 1]
    behind, ahead = reach + max(n - lengths[0], 0), reach + max(m - n, 0)
    ragged = not plain and lengths[0] < m
    limits = table[len(table) - 2 :]
    for lane in range(LANES if ragged else 0):
        limits[0, lane] = -reach - max(n - lengths[lane], 0)
        limits[1, lane] = reach + max(lengths[lane] - n, 0)
    zero, never, step = repeat(table, 0, LANES), repeat(table, np.inf, LANES), repeat(table, penalty, LANES)
    for j in range(min(m, ahead) + 2):
        store(table, j * LANES, never if j else zero)
    for i in range(1, n + 1):
        first, last, above, here = max(1, i - behind), min(m, i + ahead), (i - 1) * stride, i * stride
        diagonal, left = load(table, (above + first - 1) * LANES, LANES), never
        store(table, (here + first - 1) * LANES, never)
        for j in range(first, last + 1):
            up, y = load(table, (above + j) * LANES, LANES), load(tile, (j - 1) * n_variables * LANES, LANES)
            if kind == MSM:
                # A split or a merge costs more by how far the new value lies outside its two neighbours.
                gap = y - repeat(table, x[i - 1, 0], LANES)
                mine = repeat(table, x[max(i - 2, 0), 0] - x[i - 1, 0], LANES)
                theirs = y - load(tile, max(j - 2, 0) * LANES, LANES)
                merge = larger(larger(smaller(mine, gap), zero - larger(mine, gap)), zero) + step
                split = larger(larger(smaller(theirs, gap), zero - larger(theirs, gap)), zero) + step
                left = smaller(smaller(diagonal + larger(gap, zero - gap), up + merge), left + split)
            else:
                if kind == DTW:
                    left = smaller(left, smaller(up, diagonal))
                else:
                    left = smaller(left + step, smaller(up + step, diagonal))
                left += squared_gap(y, x, (i - 1) * n_variables)
                for v in range(1, n_variables):
                    y = load(tile, ((j - 1) * n_variables + v) * LANES, LANES)
                    left += squared_gap(y, x, (i - 1) * n_variables + v)
            if ragged:
                offset = repeat(table, j - i, LANES)
                left = where_less(offset, load(limits, 0, LANES), never, left)
                left = where_less(load(limits, LANES, LANES), offset, never, left)
            store(table, (here + j) * LANES, left)
            diagonal = up
        store(table, (here + last + 1) * LANES, never)


@kernel
def warped_costs(
    curves: Floats,
    own_lengths: Integers,
    tiles: Floats,
    lengths: Integers,
    kind: int,
    reach: int,
    penalty: float,
    table: Floats,
    costs: Floats,
) -> None:
    """Fill ``costs[tile, curve, lane]``. The `lengths` of a tile's lanes must rise."""
    for t in range(len(tiles)):
        for i in range(len(curves)):
            x, tile, own = curves[i, : own_lengths[i]], tiles[t], lengths[t]
            if x.shape[1] > 1 or own[0] < own[LANES - 1]:
                _fill(x, tile, own, kind, reach, penalty, table, 0, False)
            elif kind == DTW:
                _fill(x, tile, own, DTW, reach, penalty, table, 0, True)
            elif kind == ADTW:
                _fill(x, tile, own, ADTW, reach, penalty, table, 0, True)
            else:
                _fill(x, tile, own, MSM, reach, penalty, table, 0, True)
            for lane in range(LANES):
                costs[t, i, lane] = table[lengths[t, lane], lane]


@kernel
def warped_paths(
    template: Floats,
    tiles: Floats,
    lengths: Integers,
    reach: int,
    penalty: float,
    table: Floats,
    stride: int,
    spans: Integers,
    sums: Floats,
) -> None:
    """For each curve and each point of the template, find the first and last point matched, and their sum."""
    n, kind = len(template), ADTW if penalty else DTW
    for t in range(len(tiles)):
        _fill(template, tiles[t], lengths, kind, reach, penalty, table, stride, False)
        for lane in range(min(LANES, len(spans) - t * LANES)):
            row, i, j = t * LANES + lane, n, n
            spans[row, n - 1, 1] = n - 1
            while True:
                spans[row, i - 1, 0] = j - 1
                for v in range(template.shape[1]):
                    sums[row, i - 1, v] += tiles[t, j - 1, v, lane]
                if i == 1 and j == 1:
                    break
                diagonal = table[(i - 1) * stride + j - 1, lane]
                up = table[(i - 1) * stride + j, lane] + penalty
                left = table[i * stride + j - 1, lane] + penalty
                goes_up = (j == 1) | ((i > 1) & (min(diagonal, up) <= left))
                j -= (not goes_up) | ((j > 1) & ((diagonal <= up) | (left < up)))
                i -= goes_up
                if goes_up:
                    spans[row, i - 1, 1] = j - 1


@kernel
def best_shifts(curves: Floats, tiles: Floats, reach: int, costs: Floats, lags: Floats) -> None:
    """Find the delay of each lane behind each curve that leaves the least sum of squares. Ends are held."""
    n, width = curves.shape[1], curves.shape[2]
    for t in range(len(tiles)):
        tile = tiles[t]
        for row in range(len(curves)):
            x, best, lag = curves[row], repeat(costs, np.inf, LANES), repeat(costs, 0, LANES)
            for turn in range(2 * reach + 1):
                shift = (turn + 1) // 2 * (1 if turn % 2 else -1)  # The least of equal shifts wins.
                total = repeat(costs, 0, LANES)
                for i in range(min(0, -shift), max(n, n - shift)):
                    mine, theirs = min(max(i, 0), n - 1) * width, min(max(i + shift, 0), n - 1) * width
                    for v in range(width):
                        total += squared_gap(load(tile, (theirs + v) * LANES, LANES), x, mine + v)
                lag = where_less(total, best, repeat(costs, shift, LANES), lag)
                best = smaller(total, best)
            store(costs, (t * len(curves) + row) * LANES, best)
            store(lags, (t * len(curves) + row) * LANES, lag)
