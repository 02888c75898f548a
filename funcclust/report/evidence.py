"""Values against a threshold: those that decided each split of the tree, and those that face each limit."""

from typing import Any

import numpy as np

from funcclust.arrays import Floats
from funcclust.compare.distances.overlap import bridged
from funcclust.model.clustering import Clustering
from funcclust.model.measures import Margin
from funcclust.plot.scatter import is_wide
from funcclust.report.descriptions import gap, variable_of

_BINS = 40


def histogram(values: Floats, threshold: float, weights: Floats | None = None) -> dict[str, Any]:
    """Count values in bins of which none straddles the threshold. One that equals it counts below."""
    known = np.isfinite(values)
    ends = np.append(values[known], threshold)
    there, back = (np.log, np.exp) if (log := is_wide(ends)) else (np.positive, np.positive)
    step = np.ptp(there(ends)) / _BINS or 1
    bins = np.ceil((there(ends) - there(threshold)) / step).astype(int)
    counts = np.bincount(bins[:-1] - bins.min(), None if weights is None else weights[known])
    edges = back(there(threshold) + step * (bins.min() - 1 + np.arange(len(counts) + 1)))
    # A bar ends where the values of its side do. Otherwise it could cover the gap, or reach below zero.
    sides = ends[:-1][bins[:-1] <= 0], ends[:-1][bins[:-1] > 0]
    reach = np.array([(side.min(), side.max()) if len(side) else (np.nan, np.nan) for side in sides])
    filled = np.flatnonzero(counts)
    left, right = edges[filled + np.c_[[0, 1]]].clip(*reach[(bins.min() + filled > 0) * 1].T)
    bars = {"left": left, "right": right, "top": counts[filled]}
    return {"bars": bars, "empty": (reach[0, 1], reach[1, 0]), "threshold": threshold, "log": log}


def splits(clustering: Clustering) -> list[dict[str, Any]]:
    """Return each split of the tree, with its trait among the kept runs that it decides."""
    if not (tree := clustering.tree):
        return []
    layout, sample, found = clustering.layout, clustering.sample, []
    reached, whole = tree.walk(sample.values, len(tree.splits))[2], bridged(sample.values, layout)
    for j, split in enumerate(tree.splits):
        rows = np.flatnonzero(reached[:, 2 * j + 1] != reached[:, 2 * j + 2])
        values = split.measure.of(whole, layout, rows) if len(rows) else np.zeros(0)
        # A run that was cut short may be placed against the little that it shows.
        values[(values > split.threshold) != reached[rows, 2 * j + 2]] = np.nan
        told = {name: getattr(split, name) for name in ("parent", "ground", "strength")}
        told["meaning"] = "nearness in " * isinstance(split.measure, Margin) + split.measure.meaning(layout)
        told["sides"] = split.measure.conditions(split.threshold, layout)
        told["histogram"] = histogram(values, split.threshold, sample.weights[rows])
        found.append(told | {"variable": variable_of(split, layout), "gap": gap(clustering, split)})
    return found
