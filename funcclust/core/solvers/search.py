"""Find k centres for a small weighted set, such as a coreset, and polish them on all the points."""

import math
from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Floats, Integers, cut
from funcclust.core.compiled.groups import group_totals
from funcclust.core.compiled.jit import counter
from funcclust.core.compiled.threads import SERIAL, Threads
from funcclust.core.compiled.tiles import TILE, aligned, take, to_tiles
from funcclust.core.solvers import kernels

# A gain below this share of the cost is kept, but is no reason to search for longer.
_REAL_GAIN = 5e-4
_ROUNDING = 1e-5  # A smaller gain may be rounding, which would make the path depend on units.
_FEW_CLUSTERS = 12  # Up to here a fresh start often succeeds. Beyond, only moving single centres does.
_MANY_CLUSTERS = 80  # More clusters than this are searched in parts.
_PART_CLUSTERS = 32  # A part holds about this many clusters.
_PART_PATIENCE = 8  # This many failed moves in a row end the search of a part.
_MOST_ROUNDS = 8  # The clusters are dealt into parts at most this often.
_THREADED_WORK = 2e4  # Below this many products a step, the starts share one thread.
_POLISH_GAIN = 3e-5
_POLISH_STEPS = 100
_TASK_WORK = 1 << 25  # A task of this many products is worth handing to a thread.
_SAMPLED = 4096  # A split is judged on this many points before it is tried.
_COSTLIEST = 2  # This many clusters are candidates for each split.
_MOST_SPLITS = 4
_PROMISING = 0.9  # A split is tried if a sample says that it gains this share of what the merge loses.


@dataclass(frozen=True, eq=False)
class Solution:
    """Centres, with the label and squared distance of each point, and the total cost."""

    centers: Floats
    labels: Integers
    squares: Floats
    cost: float


def workspace(tiles: Floats) -> Floats:
    """Return an array for `kernels.nearest_two` to fill."""
    return aligned((3, len(tiles) * TILE), tiles.dtype)


def cheapest_merges(centers: Floats, masses: Floats) -> tuple[Integers, Floats]:
    """Return, for each cluster, the one whose merge adds least to the sum of squares, and how much."""
    partners, losses = np.empty(len(centers), np.intp), np.empty(len(centers))
    centers, lightness = centers.astype(np.float64), 1 / np.maximum(masses, 1e-300)
    for j, center in enumerate(centers):
        added = np.square(centers - center).sum(axis=1) / (lightness + lightness[j])
        added[j] = np.inf
        partners[j], losses[j] = added.argmin(), added.min()
    return partners, losses


class Problem:
    """Weighted points, laid out once for many searches."""

    def __init__(self, points: Floats, weights: Floats, squared: bool) -> None:
        self.points, self.weights, self.squared = points, weights, squared
        self.tiles = to_tiles(points)

    def solve(self, k: int, rng: np.random.Generator, threads: Threads = SERIAL) -> Solution:
        """Return the best of several local searches, each from its own ++ seeding."""
        if k > _MANY_CLUSTERS:
            return self._solve_in_parts(k, rng, threads)
        # Small problems have the most local minima of nearly equal cost, and are the cheapest to search.
        work = self.points.size * (k + 8)
        least_starts, least_patience = (2, 14) if k <= _FEW_CLUSTERS else (1, 22)
        n_starts = 1 if k == 1 else 2 * int(np.clip(3e5 / work, least_starts, 1 + k / 2))
        patience = int(np.clip(4e6 / work, least_patience, 4 + 6 * min(k, 4)) + k / 4)
        threads = threads if work > _THREADED_WORK else SERIAL
        streams = rng.spawn(n_starts)
        found = threads.map(lambda stream: self.improve(self.seed(k, stream), stream, patience), streams)
        return min(found, key=lambda solution: solution.cost)

    def _solve_in_parts(self, k: int, rng: np.random.Generator, threads: Threads) -> Solution:
        """Search a few clusters at a time: a move changes few, and a step over all is slow."""
        best = self.improve(self.seed(k, rng), rng, patience=0)

        def search(task: tuple[Integers, np.random.Generator]) -> Floats:
            clusters, stream = task
            inside = np.isin(best.labels, clusters)
            if not self.weights[inside].any():
                return best.centers[clusters]
            part = Problem(self.points[inside], self.weights[inside], self.squared)
            return part.improve(best.centers[clusters], stream, _PART_PATIENCE).centers

        for _ in range(_MOST_ROUNDS):
            parts = self._deal(best)
            tasks = list(zip(parts, rng.spawn(len(parts)), strict=True))
            centers = np.concatenate(threads.map(search, tasks))
            cost, best = best.cost, self.improve(centers, rng, patience=0)
            if best.cost >= cost * (1 - 4 * _REAL_GAIN):
                break
        return self.improve(best.centers, rng, _PART_PATIENCE)  # This makes the last moves between parts.

    def _deal(self, solution: Solution) -> list[Integers]:
        """Deal the clusters out, so that each part has costly ones and pairs that could spare a centre."""
        k = len(solution.centers)
        losses = solution.squares if self.squared else np.sqrt(solution.squares)
        costs = group_totals(solution.labels, self.weights * losses, k)
        masses = group_totals(solution.labels, self.weights, k)
        neighbours, merge_losses = cheapest_merges(solution.centers, masses)
        n_parts, part_of, turn = -(-k // _PART_CLUSTERS), np.full(k, -1), 0
        for cluster in np.argsort(merge_losses)[: k // 2]:
            if part_of[cluster] < 0 and part_of[neighbours[cluster]] < 0:
                part_of[[cluster, neighbours[cluster]]], turn = turn % n_parts, turn + 1
        rest = np.argsort(-costs)
        rest = rest[part_of[rest] < 0]
        part_of[rest] = np.arange(len(rest)) % n_parts
        return [np.flatnonzero(part_of == part) for part in np.unique(part_of)]

    def seed(self, k: int, rng: np.random.Generator, greedy: bool = True) -> Floats:
        """Return k centres by weighted ++ seeding; fewer if the distinct points run out."""
        centers = np.zeros((k, self.points.shape[1]), self.points.dtype)
        n_trials = 2 + int(math.log(min(k, _MANY_CLUSTERS))) if greedy else 1
        n_placed = kernels.seed(self.tiles, self.weights, centers, self.squared, n_trials, counter(rng))
        return centers[:n_placed]

    def improve(self, centers: Floats, rng: np.random.Generator, patience: int) -> Solution:
        """Descend, then move one centre at a time until `patience` moves in a row have failed."""
        problem, n_points = (self.tiles, self.weights), len(self.points)
        found, other = workspace(self.tiles), workspace(self.tiles)
        centers, random = centers.copy(), counter(rng)
        cost = kernels.descend(*problem, centers, self.squared, np.inf, found)
        failures = 0
        while failures < patience and cost > 0 and len(centers) > 1:
            trial = centers.copy()
            kernels.swap(*problem, trial, found, self.squared, failures / patience, random)
            trial_cost = kernels.descend(*problem, trial, self.squared, cost, other)
            failures = 0 if trial_cost < cost * (1 - _REAL_GAIN) else failures + 1
            if trial_cost < cost * (1 - _ROUNDING):
                centers, cost, found, other = trial, trial_cost, other, found
        labels = found[kernels.LABEL, :n_points].astype(np.int32)
        return Solution(centers, labels, found[kernels.FIRST, :n_points], cost)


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
        own, rows = tiles[start:stop], slice(start * TILE, stop * TILE)
        return kernels.tally(own, weights[rows], centers, squared, found[part], labels[rows], sums[part])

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
