"""Find the gaps of curves in one read of them, and fill gaps with straight lines."""

import numpy as np

from funcclust.arrays import LARGEST_VALUE, Floats, Integers, Mask
from funcclust.core.compiled.jit import frozen, kernel
from funcclust.curves.source import Layout


def usable(rows: Floats, layout: Layout) -> Mask:
    """Tell which flat curves can be compared. `why_unusable` gives the reason for each of the others."""
    return inspect_rows(rows, layout)[0]


def inspect_rows(rows: Floats, layout: Layout) -> tuple[Mask, Mask]:
    """Tell which flat curves are `usable`, and which have gaps."""
    good, n_missing = np.empty(len(rows), bool), np.empty(len(rows), np.intp)
    _inspect(frozen(rows), good, n_missing)
    # With so few values, all of them could lie at one time.
    if len(scant := np.flatnonzero(n_missing >= max(1, layout.size - len(layout.variables)))):
        good[scant] &= layout.times_seen(rows[scant]).sum(axis=1) >= min(2, len(layout.grid))
    return good, n_missing > 0


def weigh_gaps(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weight that each curve has values for, and that it lacks, under each row of `weights`."""
    totals = np.zeros((2, len(rows), len(weights)))
    _weigh(frozen(rows), frozen(weights), totals)
    return totals[0], totals[1]


def interpolated(values: Floats, x: Floats, hold_ends: bool = True) -> Floats:
    """Return (..., n_points) curves with a straight line across each inner gap.

    Before its first value and after its last, a curve holds that value if `hold_ends`, and else stays NaN.
    Values without such gaps are not copied.
    """
    if not (np.isnan(values).any() if hold_ends else _has_inner_gap(frozen(values).reshape(-1, len(x)))):
        return np.asarray(values, float)
    rows = np.array(values, float, order="C").reshape(-1, len(x))
    graft(rows, frozen(np.zeros((1, len(x)))), frozen(x), hold_ends)
    return rows.reshape(values.shape)


@kernel
def graft(rows: Floats, donors: Floats, x: Floats, with_ends: bool) -> None:
    """Fill each row's gaps with its donor, or with the only one, shifted linearly to meet it on both sides.

    A gap at either end has only one side to meet, and is filled only if `with_ends`.
    """
    for i in range(len(rows)):
        row, donor = rows[i], donors[min(i, len(donors) - 1)]
        last = -1
        for point in range(len(x) + 1):
            if point < len(x) and row[point] != row[point]:
                continue
            for gap in range(last + 1, point):
                if last >= 0 and point < len(x):
                    before, after = row[last] - donor[last], row[point] - donor[point]
                    shift = before + (after - before) * ((x[gap] - x[last]) / (x[point] - x[last]))
                else:
                    edge = last if last >= 0 else min(point, len(x) - 1)
                    shift = row[edge] - donor[edge] if with_ends else np.nan
                row[gap] = donor[gap] + shift
            last = point


@kernel
def _weigh(rows: Floats, weights: Floats, totals: Floats) -> None:
    for i in range(len(rows)):
        for j in range(len(weights)):
            seen = missing = 0.0
            for p in range(rows.shape[1]):
                seen += weights[j, p] if rows[i, p] == rows[i, p] else 0.0
                missing += weights[j, p] if rows[i, p] != rows[i, p] else 0.0
            totals[0, i, j], totals[1, i, j] = seen, missing


@kernel
def _has_inner_gap(rows: Floats) -> bool:
    """Tell whether the values of any row begin more than once."""
    for i in range(len(rows)):
        n_starts = int(rows[i, 0] == rows[i, 0])
        for p in range(rows.shape[1] - 1):
            n_starts += (rows[i, p] != rows[i, p]) & (rows[i, p + 1] == rows[i, p + 1])
        if n_starts > 1:
            return True
    return False


@kernel
def sum_observed(rows: Floats) -> Floats:
    """Return (3, n): how many values each row has, their sum, and the sum of their sizes."""
    totals = np.empty((3, len(rows)))
    for i in range(len(rows)):
        count = total = size = 0.0
        for p in range(rows.shape[1]):
            is_seen = rows[i, p] == rows[i, p]
            value = rows[i, p] if is_seen else 0.0
            count += is_seen
            total += value
            size += abs(value)
        totals[0, i], totals[1, i], totals[2, i] = count, total, size
    return totals


@kernel
def _inspect(rows: Floats, good: Mask, n_missing: Integers) -> None:
    for i in range(len(rows)):
        n_huge = n_gaps = 0
        for p in range(rows.shape[1]):
            n_huge += abs(rows[i, p]) >= LARGEST_VALUE
            n_gaps += rows[i, p] != rows[i, p]
        good[i], n_missing[i] = n_huge == 0, n_gaps
