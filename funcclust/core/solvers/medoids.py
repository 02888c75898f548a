"""Weighted k-medoids by eager swaps, among a set of candidates."""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.core.compiled.jit import kernel

_MOST_SWEEPS = 50


@kernel
def swap_medoids(distances: Floats, weights: Floats, start: Integers) -> tuple[Integers, float]:
    """Swap medoids for candidates while that lowers the cost; return the medoids and the cost.

    `distances` is (n_candidates, n_points), and `start` indexes its rows. One pass prices a candidate
    against every medoid (Schubert and Rousseeuw 2021).
    """
    n_candidates, n_points = distances.shape
    medoids, change = start.copy(), np.zeros(len(start))
    nearest, labels = np.zeros((2, n_points), distances.dtype), np.zeros(n_points, np.intp)
    first, second = nearest[0], nearest[1]
    cost, stale, unchanged = 0.0, True, 0
    for turn in range(_MOST_SWEEPS * n_candidates):
        if stale:
            nearest.fill(np.inf)
            for j in range(len(medoids)):
                row = distances[medoids[j]]
                for i in range(n_points):
                    second[i] = min(second[i], max(row[i], first[i]))
                    labels[i] = j if row[i] < first[i] else labels[i]
                    first[i] = min(first[i], row[i])
            cost, stale, unchanged = 0.0, False, 0
            for i in range(n_points):
                cost += weights[i] * first[i]
        if unchanged == n_candidates:
            break
        unchanged += 1
        row = distances[turn % n_candidates]
        shared = 0.0
        change.fill(0)
        for i in range(n_points):
            shared += weights[i] * min(row[i] - first[i], 0)
            change[labels[i]] += weights[i] * max(min(row[i], second[i]) - first[i], 0)
        leaving = change.argmin()
        if shared + change[leaving] < -1e-7 * cost:
            medoids[leaving], stale = turn % n_candidates, True
    return medoids, cost
