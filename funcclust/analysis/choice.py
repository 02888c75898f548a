"""Choose the number of clusters by sweeping k on one coreset."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from funcclust.analysis.separation import Witnesses, separations
from funcclust.arrays import Floats, Integers
from funcclust.compiled.threads import Threads
from funcclust.solvers.search import Problem, Solution

if TYPE_CHECKING:
    import xarray as xr

MOST_AUTOMATIC = 80
_PATIENCE, _RESAMPLES, _MOST_ALTERNATIVES = 5, 3, 3
_SHARP_ELBOW, _NEARLY_CLEAR = 1.3, 0.9
_JOINED_MARGIN = 1.25  # Joining pieces tries many partitions, so it must find wider gaps.


@dataclass(frozen=True, eq=False)
class Choice:
    """The chosen k and the evidence. Arrays have one row for each k from 1.

    Attributes
    ----------
    n_clusters : int
        The largest k whose clusters are all clearly apart; 1 if there is none.
    alternatives : list of int
        Other plausible k, best first: coarser clear partitions, and elbows of the cost.
    cost : array
        The objective on the coreset, relative to that of one cluster.
    separation : array
        Of the two least separated clusters. Above 1 they are clearly apart.
    stability : array
        Mean adjusted Rand index against new fits on resampled curves.
    shares, parents : arrays (n, n)
        For cluster `j` of the partition in row `k - 1`, its share of the weight and the cluster of
        the row before that held most of it; 0 and -1 for ``j >= k``.
    """

    n_clusters: int
    alternatives: list[int]
    cost: Floats
    separation: Floats
    stability: Floats
    shares: Floats
    parents: Integers

    @property
    def clear(self) -> bool:
        """Whether the curves form clearly separate clusters at all."""
        return self.n_clusters > 1

    def __str__(self) -> str:
        others = ", ".join(map(str, self.alternatives))
        if not self.clear:
            cut = f" To cut the continuum into parts anyway, try k = {others}." if others else ""
            return f"No clear clusters: the curves vary without gaps, so k = 1.{cut}"
        limit = " That is the largest k tried." if self.n_clusters == len(self.cost) > 9 else ""
        also = f" Also plausible: k = {others}." if others else ""
        return f"k = {self.n_clusters} is the finest partition whose clusters are all clearly apart.{limit}{also}"

    def to_xarray(self) -> "xr.Dataset":
        """Return the evidence on the dimensions (k, cluster)."""
        import xarray as xr

        by_k = {name: ("k", getattr(self, name)) for name in ("cost", "separation", "stability")}
        tree = {"share": (("k", "cluster"), self.shares), "parent": (("k", "cluster"), self.parents)}
        numbers = np.arange(len(self.cost))
        return xr.Dataset(by_k | tree, {"k": numbers + 1, "cluster": numbers}, {"verdict": str(self)})


def choose(
    problem: Problem,
    counts: Floats,
    witnesses: Witnesses,
    limits: tuple[int, int],
    may_join: bool,
    rng: np.random.Generator,
    threads: Threads,
) -> tuple[Choice, Floats]:
    """Return the choice and its centres.

    The sweep reaches the first of `limits`, and doubles towards the second while most clusters
    are still apart from their neighbours. With `may_join`, the answer may be a clear partition that
    is only a local optimum: the objective would rather halve a large cluster than keep a small one.
    """

    def gaps_of(solution: Solution) -> Floats:
        return separations(witnesses, solution.labels[witnesses.owners], solution.centers)

    first, last = (min(limit, max(1, int(counts.sum()) // 2)) for limit in limits)
    sweep = [problem.improve(problem.seed(1, rng), rng, 0)]
    while sweep[-1].cost > 0:
        if len(sweep) >= first:
            if first >= last or np.mean(gaps_of(sweep[-1]).min(axis=1) > _NEARLY_CLEAR) < 0.6:
                break
            first = min(2 * first, last)
        centers = problem.seed(len(sweep) + 1, rng, sweep[-1].centers)
        if len(centers) == len(sweep):
            break
        sweep.append(problem.improve(centers, rng, _PATIENCE))
    gaps = threads.map(gaps_of, sweep)
    separation = np.array([np.nan, *(matrix.min() for matrix in gaps[1:])])
    best = sweep[max(np.flatnonzero(separation > 1), default=0)]
    for solution, matrix in list(zip(sweep, gaps, strict=True))[len(best.centers) + 1 :] if may_join else []:
        centers = _join(solution, matrix < 1, problem.weights)
        if len(centers) > len(best.centers):
            joined = problem.improve(centers, rng, 0)
            if (least := gaps_of(joined).min()) > _JOINED_MARGIN:
                best, separation[len(centers) - 1] = joined, least
    k = len(best.centers)
    cost = np.array([solution.cost for solution in sweep]) / (sweep[0].cost or 1)
    sweep[k - 1] = best
    tasks = list(zip(sweep, rng.spawn(len(sweep)), strict=True))
    stability = np.array(threads.map(lambda task: _stability(problem, counts, *task), tasks))
    tree = _splits(sweep, problem.weights)
    return Choice(k, _alternatives(k, cost, separation), cost, separation, stability, *tree), best.centers


def _join(solution: Solution, touching: Floats, weights: Floats) -> Floats:
    """Return the means of the groups of clusters that touch, directly or through others."""
    linked = touching | np.eye(len(touching), dtype=bool)
    for _ in range(len(linked).bit_length()):
        linked = linked @ linked
    groups = linked[np.unique(linked.argmax(axis=1))] * np.bincount(solution.labels, weights, len(linked))
    groups = groups[groups.any(axis=1)]
    return np.asarray(groups @ solution.centers / groups.sum(axis=1, keepdims=True), solution.centers.dtype)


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
    return np.bincount(first * size + second, weights, size * size).reshape(size, size)


def _stability(problem: Problem, counts: Floats, solution: Solution, rng: np.random.Generator) -> float:
    k = len(solution.centers)
    if k == 1:
        return 1.0
    scores = []
    for _ in range(_RESAMPLES):
        resampled = problem.reweighted(problem.weights * rng.gamma(counts) / np.maximum(counts, 1))
        labels = resampled.improve(resampled.seed(k, rng), rng, 0).labels
        table = _table(solution.labels, labels, counts, k)
        both, rows, columns, total = (
            (sums * (sums - 1)).sum() for sums in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
        )
        chance = rows * columns / total
        scores.append(
            (both - chance) / ((rows + columns) / 2 - chance) if rows + columns > 2 * chance else 1.0
        )
    return float(np.mean(scores))


def _splits(sweep: list[Solution], weights: Floats) -> tuple[Floats, Integers]:
    size = len(sweep)
    shares, parents = np.zeros((size, size)), np.full((size, size), -1)
    before = None
    for row, solution in enumerate(sweep):
        totals = np.bincount(solution.labels, weights, row + 1)
        order = np.argsort(-totals, kind="stable")
        labels = np.argsort(order)[solution.labels]
        shares[row, : row + 1] = totals[order] / totals.sum()
        if before is not None:
            parents[row, : row + 1] = _table(before, labels, weights, row + 1).argmax(axis=0)
        before = labels
    return shares, parents
