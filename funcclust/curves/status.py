"""Whether a curve is complete, partial or skipped. The reader and the fit both go by these rules."""

from enum import Enum

import numpy as np

from funcclust.arrays import LARGEST_VALUE, Floats, Integers, Mask
from funcclust.curves.grid import first_and_last
from funcclust.curves.source import Layout

COMPLETE, PARTIAL, SKIPPED = range(3)
STATUS_NAMES = np.array(["complete", "partial", "skipped"], object)
_FEW_SHARE = 0.05  # A point that no more than this share of the curves reach does not count.


class Unusable(Enum):
    """What keeps a curve from being compared. `assign` gives the value, and the reader the text."""

    EMPTY = "holds no values"
    INFINITE = "holds infinite values"
    HUGE = "holds values too large to square"
    NO_POINTS = "too short: no points"
    ONE_POINT = "too short: one point"
    APART = "shares too few values with every centre"

    def __str__(self) -> str:
        return self.value if self in (Unusable.NO_POINTS, Unusable.ONE_POINT) else f"it {self.value}"


def why_unusable(curve: Floats) -> Unusable | None:
    """Return what keeps a curve of shape (n_variables, n_points) from being compared, if anything does."""
    largest, n_points = float(np.fmax.reduce(np.abs(curve), None)), int((curve == curve).any(axis=0).sum())
    if largest >= LARGEST_VALUE:
        return Unusable.INFINITE if np.isinf(largest) else Unusable.HUGE
    return {0: Unusable.EMPTY, 1: Unusable.ONE_POINT}.get(n_points)


def find_windows(seen: Mask, counts: Floats, layout: Layout) -> Integers:
    """Return `Geometry.windows`, given which values each row holds and how many curves it stands for."""
    at_times, n_points = np.asarray(layout.unflatten(seen).any(axis=1)), len(layout.grid)
    first, last = first_and_last(at_times)
    present = counts * at_times.any(axis=1)
    crossing = np.cumsum(np.bincount(first, present, n_points) - np.bincount(last, present, n_points))
    labels = np.tile(np.append(0, np.cumsum(crossing[:-1] < 0.5)), len(layout.variables))
    reach, most = np.einsum("i,ij->j", counts, seen), np.zeros(n_points)  # This casts no copy of `seen`.
    np.maximum.at(most, labels, reach)
    # One or two curves with times of their own are strays, not a window.
    most[most < min(3, most.max() / 6)] = np.inf
    usual = reach > np.maximum(_FEW_SHARE * most, np.minimum(2, np.floor(most / 6)))[labels]
    windows = np.full(layout.size, -1)
    windows[usual] = np.unique(labels[usual], return_inverse=True)[1]
    return windows
