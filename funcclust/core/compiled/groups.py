"""Reductions over labelled rows. Rows with the label -1 belong to no group."""

import numpy as np

from funcclust.arrays import Array, Floats, Integers
from funcclust.core.compiled.jit import frozen, kernel


def group_totals(labels: Integers, values: Array | None, n_groups: int) -> Floats:
    """Return the sum of `values` in each group; with None, its number of rows."""
    return np.bincount(labels + 1, values, n_groups + 1)[1:].astype(np.float64)


def extreme_members(labels: Integers, distances: Floats, n_groups: int) -> Integers:
    """Return each group's nearest and farthest row, (2, n_groups); -1 if it has none. NaN is skipped."""
    found, distances = np.full((2, n_groups), -1), frozen(distances.astype(np.float64, copy=False))
    _find_extremes(np.require(labels, np.int32, ["C", "W"]), distances, found)
    return found


@kernel
def _find_extremes(labels: Integers, distances: Floats, found: Integers) -> None:
    for i in range(len(labels)):
        group, distance = labels[i], distances[i]
        if group >= 0 and distance == distance:
            if found[0, group] < 0 or distance < distances[found[0, group]]:
                found[0, group] = i
            if found[1, group] < 0 or distance > distances[found[1, group]]:
                found[1, group] = i
