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
    gaps = np.isnan(rows)
    return np.einsum("ip,jp->ij", ~gaps, weights), np.einsum("ip,jp->ij", gaps, weights)  # @ would copy them.


def interpolated(values: Floats, x: Floats, hold_ends: bool = True) -> Floats:
    """Return (..., n_points) curves with a straight line across each inner gap.

    Before its first value and after its last, a curve holds that value if `hold_ends`, and else stays NaN.
    Values without such gaps are not copied.
    """
    gaps = np.isnan(values)
    # A curve with an inner gap passes into a gap or out of one more than twice.
    if not gaps.any() or not (hold_ends or (np.diff(gaps, prepend=True, append=True).sum(axis=-1) > 2).any()):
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
def _inspect(rows: Floats, good: Mask, n_missing: Integers) -> None:
    for i in range(len(rows)):
        n_huge = n_gaps = 0
        for p in range(rows.shape[1]):
            n_huge += abs(rows[i, p]) >= LARGEST_VALUE
            n_gaps += rows[i, p] != rows[i, p]
        good[i], n_missing[i] = n_huge == 0, n_gaps
