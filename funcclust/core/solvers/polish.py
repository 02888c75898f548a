"""Improve the centres that a coreset gave, on all the points."""

import numpy as np

from funcclust.arrays import Floats, cut
from funcclust.core.compiled.groups import group_totals
from funcclust.core.compiled.threads import Threads
from funcclust.core.compiled.tiles import TILE, take
from funcclust.core.solvers import kernels
from funcclust.core.solvers.search import Problem, Solution, cheapest_merges, workspace

_POLISH_GAIN = 3e-5
_POLISH_STEPS = 100
_TASK_WORK = 1 << 25  # A task of this many products is worth handing to a thread.
_SAMPLED = 4096  # A split is judged on this many points before it is tried.
_COSTLIEST = 2  # This many clusters are candidates for each split.
_MOST_SPLITS = 4
_PROMISING = 0.9  # A split is tried if a sample says that it gains this share of what the merge loses.


def step_work(n_points: int, centers: Floats) -> int:
    """Return about how many products' time one of Lloyd's steps takes."""
    return n_points * (len(centers.T) + 16) * (len(centers) + 16)


def polish(tiles: Floats, weights: Floats, centers: Floats, squared: bool, threads: Threads) -> Solution:
    """Run Lloyd's iteration on every point, in parallel, until it stops paying."""
    tile_work = step_work(TILE, centers)
    spans = cut(len(tiles), max(-(-len(tiles) // 64), _TASK_WORK // tile_work + 1))
    labels = np.full(len(weights), -1, np.int32)
    sums = np.zeros((len(spans), len(centers), centers.shape[1] + 2))
    found = [workspace(tiles[start:stop]) for start, stop in spans]
    centers, cost = centers.copy(), np.inf

    def step(part: int) -> float:
        start, stop = spans[part]
        rows = slice(start * TILE, stop * TILE)
        return kernels.tally(
            tiles[start:stop], weights[rows], centers, squared, found[part], labels[rows], sums[part]
        )

    for _ in range(_POLISH_STEPS):
        cost = sum(threads.map(step, range(len(spans))))
        total, before = sums.sum(axis=0), centers.copy()
        kernels.move(centers, total)
        # The move alone gains about this much; reassignment adds little when it is small.
        if total[:, -2] @ np.square(centers - before).sum(axis=1) <= _POLISH_GAIN * cost:
            break
    squares = np.concatenate([part[kernels.FIRST] for part in found])[: len(weights)]
    return Solution(centers, labels, squares, cost)


def split_and_merge(
    tiles: Floats, weights: Floats, solution: Solution, rng: np.random.Generator, threads: Threads
) -> Solution:
    """Halve a costly cluster and merge the cheapest pair, while that lowers the sum of squares.

    A coreset holds the core of a large cluster in a few facilities, and so underrates halving it.
    """
    k, rows = len(solution.centers), np.arange(0, len(weights), len(weights) // _SAMPLED + 1)
    for _ in range(_MOST_SPLITS if k > 2 else 0):
        masses, labels = group_totals(solution.labels, weights, k), solution.labels[rows]
        neighbours, losses = cheapest_merges(solution.centers, masses)
        pair = [int(losses.argmin()), int(neighbours[losses.argmin()])]
        costs = group_totals(labels, weights[rows] * solution.squares[rows], k)
        costs[pair], stands_for = 0, len(weights) / len(rows)
        most, split = _PROMISING * losses.min() / stands_for, None
        for cluster in np.argsort(-costs)[:_COSTLIEST]:
            if costs[cluster] > most:
                members = rows[labels == cluster]
                part = Problem(take(tiles, members), weights[members], squared=True)
                halves = part.improve(part.seed(2, rng), rng, patience=0)
                if len(halves.centers) == 2 and costs[cluster] - halves.cost > most:
                    most, split = costs[cluster] - halves.cost, (cluster, halves.centers)
        if split is None or not masses[pair].any():
            break
        centers = solution.centers.copy()
        centers[pair[0]] = np.average(centers[pair], axis=0, weights=masses[pair])
        centers[[split[0], pair[1]]] = split[1]
        trial = polish(tiles, weights, centers, True, threads)
        if trial.cost >= solution.cost * (1 - 10 * _POLISH_GAIN):
            break
        solution = trial
    return solution
