"""Find the gaps of curves in one read of them, and fill gaps with straight lines."""

import numpy as np

from funcclust.arrays import LARGEST_VALUE, Floats, Integers, Mask
from funcclust.core.compiled.jit import frozen, kernel
from funcclust.core.compiled.lanes import (
    add_up,
    convert,
    larger,
    load,
    lowest,
    minus,
    plus,
    repeat,
    where_defined,
)
from funcclust.core.compiled.tiles import TILE
from funcclust.curves.source import Layout

_LANES = TILE // 4


def usable(rows: Floats, layout: Layout) -> Mask:
    """Tell which flat curves can be compared. `why_unusable` gives the reason for each of the others."""
    return inspect_rows(rows, layout)[0]


def inspect_rows(rows: Floats, layout: Layout) -> tuple[Mask, Mask]:
    """Tell which flat curves are `usable`, and which have gaps."""
    largest, n_missing = np.empty(len(rows)), np.empty(len(rows), np.intp)
    _inspect(frozen(rows), largest, n_missing)
    good = largest < LARGEST_VALUE
    # With so few values, all of them could lie at one time.
    if len(scant := np.flatnonzero(n_missing >= max(1, layout.size - len(layout.variables)))):
        good[scant] &= layout.times_seen(rows[scant]).sum(axis=1) >= min(2, len(layout.grid))
    return good, n_missing > 0


def weigh_gaps(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weight that each curve has values for, and that it lacks, under each row of `weights`."""
    seen, missing = np.empty((2, len(rows), len(weights)))
    _weigh(frozen(rows), frozen(weights), seen, missing)
    return seen, missing


def interpolated(values: Floats, x: Floats, hold_ends: bool = True) -> Floats:
    """Return (..., n_points) curves on the rising grid `x` with a straight line across each inner gap.

    Before its first value and after its last, a curve holds that value if `hold_ends`, and else stays NaN.
    """
    rows, end = np.array(values, float, order="C").reshape(-1, len(x)), None if hold_ends else np.nan
    seen = ~np.isnan(rows)
    n_stretches = seen[:, 0] + (seen[:, 1:] & ~seen[:, :-1]).sum(axis=1)
    fillable = (n_stretches > 0) & ~seen.all(axis=1) if hold_ends else n_stretches > 1
    for i in np.flatnonzero(fillable):
        rows[i] = np.interp(x, x[seen[i]], rows[i, seen[i]], end, end)
    return rows.reshape(values.shape)


@kernel
def _inspect(rows: Floats, largest: Floats, n_missing: Integers) -> None:
    size = rows.shape[1]
    whole = size - size % _LANES
    zeros, ones = repeat(largest, 0, _LANES), repeat(largest, 1, _LANES)
    for i in range(len(rows)):
        sizes = holes = zeros
        for p in range(0, whole, _LANES):
            values = convert(largest, load(rows, i * size + p, _LANES))
            sizes = larger(larger(values, minus(zeros, values)), sizes)
            holes = plus(holes, where_defined(values, zeros, ones))
        most, count = -lowest(minus(zeros, sizes)), int(add_up(holes))
        for p in range(whole, size):
            most = abs(rows[i, p]) if abs(rows[i, p]) > most else most
            count += rows[i, p] != rows[i, p]
        largest[i], n_missing[i] = most, count


@kernel
def _weigh(rows: Floats, weights: Floats, seen: Floats, missing: Floats) -> None:
    for i in range(len(rows)):
        for j in range(len(weights)):
            present = absent = 0.0
            for p in range(rows.shape[1]):
                weight, defined = weights[j, p], rows[i, p] == rows[i, p]
                present += weight if defined else 0.0
                absent += 0.0 if defined else weight
            seen[i, j], missing[i, j] = present, absent
