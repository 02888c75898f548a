"""Solve k-means for each k on a sample. That offers compact clusters, and the figures of a `Choice`."""

from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.core.compiled.groups import group_totals
from funcclust.core.compiled.threads import Threads
from funcclust.core.solvers.search import Problem, Solution
from funcclust.model.choice import Choice
from funcclust.regimes.compact import crowded, separations

_PATIENCE = 2  # Failed moves in a row that end the search at one k; a few more for larger k.
_RESAMPLES = 2  # New fits behind each stability.
_MOST_ALTERNATIVES = 3
_SHARP_ELBOW = 1.3  # The fall of the log cost up to a k, over its fall to the next.
_PROMISING = 0.6  # A usual separation at which the sweep goes on, unless it has passed a clear partition.
_MANY_CLEAR, _BEYOND = 15, 4  # After this many clear clusters, the sweep tries only a few more.
_MEETING = 0.95
_JUDGED = 400  # Points on which stability is judged.
_NEARLY_CLEAR = 0.9  # A separation; clear is above 1.


@dataclass(frozen=True, eq=False)
class Sweep:
    """A solution for each k from 1, each grown from the one before, with the separations of its clusters."""

    problem: Problem
    counts: Floats
    solutions: list[Solution]
    apart: list[Floats]

    @classmethod
    def of(cls, problem: Problem, counts: Floats, limit: int, last: int, rng: np.random.Generator) -> "Sweep":
        """Go up to `limit`, and double that towards `last` while most clusters are still apart."""
        sweep, last = cls(problem, counts, [], []), min(last, max(1, len(counts) // 2))
        first = limit
        points, centers = problem.points.astype(np.float64), problem.seed(1, rng)
        while len(centers) > len(sweep.solutions):
            found = problem.improve(centers, rng, _PATIENCE + len(centers) // 5)
            sweep.solutions.append(found)
            sweep.apart.append(separations(points, counts, found.labels, len(centers)))
            if len(centers) == limit and sweep._promises_more(points):
                limit *= 2
            clear = max(k for k, apart in enumerate(sweep.apart, 1) if apart.min() > 1)
            if _MANY_CLEAR <= clear <= len(centers) - _BEYOND:
                limit = max(first, len(centers))
            if found.cost > 0 and len(centers) < min(limit, last):
                centers = problem.seed(len(centers) + 1, rng, found.centers)
        return sweep

    def _promises_more(self, points: Floats) -> bool:
        """Tell whether the last clusters look like sets of round ones, not like pieces of them."""
        found, usual = self.solutions[-1], np.median(self.apart[-1].min(axis=1))
        settled = any(apart.min() > 1 for apart in self.apart[len(self.apart) // 4 :])
        # The slices of a chain can lie as far apart, but each one meets the next.
        meeting = crowded(points, self.counts, found.labels, len(found.centers)).any(axis=1)
        return bool(usual > (_NEARLY_CLEAR if settled else _PROMISING) and meeting.mean() < _MEETING)

    def choice(self, k: int, labels: Integers, rng: np.random.Generator, threads: Threads) -> Choice:
        """Return the figures for each k. Those of the chosen `k` are for these labels of the points."""
        problem, solutions = self.problem, list(self.solutions)
        while len(solutions) < k:  # More regimes than the sweep reached.
            solutions.append(
                problem.improve(problem.seed(len(solutions) + 1, rng, solutions[-1].centers), rng, 0)
            )
        cost = np.array([solution.cost for solution in solutions]) / (solutions[0].cost or 1)
        partitions = [labels if row == k - 1 else solution.labels for row, solution in enumerate(solutions)]
        separation = np.array(
            [np.nan, *(apart.min() for apart in self.apart[1:]), *np.zeros(len(cost) - len(self.apart))]
        )
        if k > 1:
            separation[k - 1] = separations(problem.points.astype(np.float64), self.counts, labels, k).min()
        some = np.sort(rng.permutation(len(labels))[: max(_JUDGED, 10 * k)])
        judged = Problem(problem.points[some], problem.weights[some], problem.squared)
        tasks = list(
            zip(
                range(1, len(cost) + 1),
                [each[some] for each in partitions],
                rng.spawn(len(cost)),
                strict=True,
            )
        )
        stability = np.array(threads.map(lambda task: _stability(judged, self.counts[some], *task), tasks))
        alternatives = _alternatives(k, cost, separation)
        return Choice(k, alternatives, cost, separation, stability, *_splits(partitions, problem.weights))


def _alternatives(chosen: int, cost: Floats, separation: Floats) -> list[int]:
    drops = np.append(-np.diff(np.log(np.maximum(cost, 1e-30))), np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        elbows = np.nan_to_num(np.append(0, drops[:-1] / drops[1:]), posinf=1e30)
    clear = separation > 1
    # An elbow counts only where the cost really fell.
    plausible = (
        (elbows > _SHARP_ELBOW) & (np.append(0, drops[:-1]) > 0.05) & (np.arange(len(cost)) < chosen + 8)
    )
    if chosen > 1:  # A finer partition is a rival only if it is nearly clear, or its elbow is unmistakable.
        plausible[chosen:] &= (separation[chosen:] > _NEARLY_CLEAR) | (elbows[chosen:] > 2 * _SHARP_ELBOW)
    ranked = [int(i) + 1 for i in np.lexsort((-elbows, ~(clear & plausible))) if plausible[i] or clear[i]]
    return [k for k in ranked if k != chosen][:_MOST_ALTERNATIVES]


def _table(first: Integers, second: Integers, weights: Floats, size: int) -> Floats:
    return group_totals(first * size + second, weights, size * size).reshape(size, size)


def _stability(problem: Problem, counts: Floats, k: int, labels: Integers, rng: np.random.Generator) -> float:
    if k == 1:
        return 1.0
    scores = []
    for _ in range(_RESAMPLES):
        resampled = problem.reweighted(problem.weights * rng.gamma(counts) / counts)
        again = resampled.improve(resampled.seed(k, rng), rng, _PATIENCE).labels
        scores.append(_adjusted_rand(_table(labels, again, counts, k)))
    return float(np.mean(scores))


def _adjusted_rand(table: Floats) -> float:
    """Return the adjusted Rand index of a contingency table. scikit-learn's takes no weights."""
    both, rows, columns, total = (
        (sums * (sums - 1)).sum() for sums in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    chance = rows * columns / total
    return float((both - chance) / ((rows + columns) / 2 - chance)) if rows + columns > 2 * chance else 1.0


def _splits(partitions: list[Integers], weights: Floats) -> tuple[Floats, Integers]:
    """Return `Choice.shares` and `Choice.parents`."""
    size = len(partitions)
    shares, parents = np.zeros((size, size)), np.full((size, size), -1)
    before = None
    for row, partition in enumerate(partitions):
        totals = np.bincount(partition, weights, row + 1)
        order = np.argsort(-totals, kind="stable")
        labels = np.argsort(order)[partition]
        shares[row, : row + 1] = totals[order] / totals.sum()
        if before is not None:
            parents[row, : row + 1] = _table(before, labels, weights, row + 1).argmax(axis=0)
        before = labels
    return shares, parents
