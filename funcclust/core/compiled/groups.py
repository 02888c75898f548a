"""Reductions over labelled rows. Rows with the label -1 belong to no group."""

import numpy as np

from funcclust.arrays import Array, Floats, Integers
from funcclust.core.compiled.jit import frozen, kernel


def group_totals(labels: Integers, values: Array | None, n_groups: int) -> Floats:
    """Return the sum of `values` in each group; with None, its number of rows."""
    totals = np.zeros(n_groups)
    _sum(_as_labels(labels), _as_values(np.empty(0) if values is None else values), totals)
    return totals


def extreme_members(labels: Integers, distances: Floats, n_groups: int) -> Integers:
    """Return each group's nearest and farthest row, (2, n_groups); -1 if it has none. NaN is skipped."""
    found = np.full((2, n_groups), -1)
    _find_extremes(_as_labels(labels), _as_values(distances), found, np.empty((2, n_groups)))
    return found


def _as_labels(labels: Integers) -> Integers:
    return np.require(labels, np.int32, ["C", "W"])


def _as_values(values: Array) -> Floats:
    return frozen(values.astype(np.float64, copy=False))


@kernel
def _sum(labels: Integers, values: Floats, totals: Floats) -> None:
    for i in range(len(labels)):
        if labels[i] >= 0:
            totals[labels[i]] += values[i] if len(values) else 1.0


@kernel
def _find_extremes(labels: Integers, distances: Floats, found: Integers, records: Floats) -> None:
    for i in range(len(labels)):
        group, distance = labels[i], distances[i]
        if group >= 0 and distance == distance:
            if found[0, group] < 0 or distance < records[0, group]:
                found[0, group], records[0, group] = i, distance
            if found[1, group] < 0 or distance > records[1, group]:
                found[1, group], records[1, group] = i, distance
