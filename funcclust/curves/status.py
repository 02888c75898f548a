"""Whether a curve is complete, partial or skipped. The reader and the fit both go by these rules."""

import numpy as np

from funcclust.arrays import Floats, Mask
from funcclust.curves.source import Layout

COMPLETE, PARTIAL, SKIPPED = range(3)
STATUS_NAMES = np.array(["complete", "partial", "skipped"], object)
INFINITE = "it holds infinite values"
STOPS = "stops at"  # How the reason of a partial curve says that it ends early.
LARGEST_VALUE = 1e140  # Sums of squares of larger values overflow.


def usable(rows: Floats, layout: Layout) -> Mask:
    """Tell which flat curves can be compared. `why_unusable` gives the reason for each of the others."""
    return inspect_rows(rows, layout)[0]


def inspect_rows(rows: Floats, layout: Layout) -> tuple[Mask, Mask]:
    """Tell which flat curves are `usable`, and which have gaps."""
    with np.errstate(over="ignore", invalid="ignore"):
        squares = np.einsum("ij,ij->i", rows, rows).astype(np.float64)
    good, gaps = squares < LARGEST_VALUE**2, np.isnan(squares)
    if not good.all():
        sizes = np.fmax.reduce(np.abs(layout.unflatten(rows[~good])), axis=1).astype(np.float64)
        long_enough = np.count_nonzero(sizes >= 0, axis=1) >= min(2, len(layout.grid))
        good[~good] = long_enough & (np.fmax.reduce(sizes, axis=1) < LARGEST_VALUE)
    return good, gaps


def why_unusable(curve: Floats) -> str:
    """Return what keeps a curve of shape (n_variables, n_points) from being compared, or nothing."""
    largest, n_points = float(np.fmax.reduce(np.abs(curve), None)), int((curve == curve).any(axis=0).sum())
    if largest >= LARGEST_VALUE:
        return INFINITE if np.isinf(largest) else "it holds values too large to square"
    return {0: "it holds no values", 1: "too short: one point"}.get(n_points, "")
