"""Choose the number of clusters by sweeping k on one coreset."""

from collections.abc import Callable

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.compiled.groups import group_totals
from funcclust.compiled.threads import Threads
from funcclust.model.choice import Choice
from funcclust.selection.separation import RealCurves, separations
from funcclust.solvers.search import Problem, Solution

MOST_AUTOMATIC = 80
_PATIENCE = 5  # Failed moves in a row that end the search at one k; a few more for larger k.
_RESAMPLES = 3  # New fits behind each stability.
_REMOTE = 4  # Far centres of the finest partition that are tried as one more cluster.
_MOST_ALTERNATIVES = 3
_MANY = 6  # With more clusters than this apart, a few others may touch.
_SHARP_ELBOW = 1.3  # The fall of the log cost up to a k, over its fall to the next.
_NEARLY_CLEAR = 0.9  # A separation; clear is above 1.
_LOCAL_MARGIN = 1.25  # Many local minima are tried, so one of them must show wider gaps.

ClearMinimum = Callable[[Floats], Solution | None]


def choose(
    problem: Problem,
    counts: Floats,
    real_curves: RealCurves,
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
    first, last = (min(limit, max(1, int(counts.sum()) // 2)) for limit in limits)
    sweep = _sweep(problem, real_curves, first, last, rng)
    gaps = threads.map(lambda solution: _gaps(real_curves, solution), sweep)
    separation = np.array([np.nan, *(matrix.min() for matrix in gaps[1:])])
    best = sweep[max(np.flatnonzero(separation > 1), default=0)]

    def clear_minimum(centers: Floats) -> Solution | None:
        """Descend from these centres. If the result is clear, record its separation and return it."""
        found = problem.improve(centers, rng, patience=0)
        if (least := _gaps(real_curves, found).min()) <= _LOCAL_MARGIN:
            return None
        separation[len(centers) - 1] = least
        return found

    if may_join:
        best = _join_finer(best, sweep, gaps, problem.weights, clear_minimum)
        best = _add_remote(best, sweep[-1], len(sweep), clear_minimum)
    if (row := _mostly_apart(gaps, separation, len(best.centers))) is not None:
        best = sweep[row]
    k = len(best.centers)
    cost = np.array([solution.cost for solution in sweep]) / (sweep[0].cost or 1)
    sweep[k - 1] = best
    tasks = list(zip(sweep, rng.spawn(len(sweep)), strict=True))
    stability = np.array(threads.map(lambda task: _stability(problem, counts, *task), tasks))
    tree = _splits(sweep, problem.weights)
    return Choice(k, _alternatives(k, cost, separation), cost, separation, stability, *tree), best.centers


def _gaps(real_curves: RealCurves, solution: Solution) -> Floats:
    return separations(real_curves, solution.labels[real_curves.owners], len(solution.centers))


def _sweep(
    problem: Problem, real_curves: RealCurves, limit: int, last: int, rng: np.random.Generator
) -> list[Solution]:
    """Return a solution for each k from 1, grown from the one before. `limit` may double up to `last`."""
    sweep = [problem.improve(problem.seed(1, rng), rng, patience=0)]
    while sweep[-1].cost > 0:
        if len(sweep) >= limit:
            if limit >= last or np.median(_gaps(real_curves, sweep[-1]).min(axis=1)) < _NEARLY_CLEAR:
                break
            limit = min(2 * limit, last)
        centers = problem.seed(len(sweep) + 1, rng, sweep[-1].centers)
        if len(centers) == len(sweep):
            break
        sweep.append(problem.improve(centers, rng, _PATIENCE + len(centers) // 5))
    return sweep


def _join_finer(
    best: Solution, sweep: list[Solution], gaps: list[Floats], weights: Floats, clear_minimum: ClearMinimum
) -> Solution:
    """Look for more clear clusters by joining, in each finer partition, those that touch."""
    for row in range(len(best.centers) + 1, len(sweep)):
        centers = _join(sweep[row], gaps[row] < 1, weights)
        if len(centers) > len(best.centers):
            best = clear_minimum(centers) or best
    return best


def _add_remote(best: Solution, finest: Solution, most: int, clear_minimum: ClearMinimum) -> Solution:
    """Add far centres of the finest partition one by one, up to `most` in all, while the result is clear."""
    for _ in range(most - len(best.centers)):
        trials = (clear_minimum(np.vstack([best.centers, center])) for center in _remote(finest, best))
        if (grown := next(filter(None, trials), None)) is None:
            break
        best = grown
    return best


def _mostly_apart(gaps: list[Floats], separation: Floats, n_clear: int) -> int | None:
    """Return the row of the sweep in which most clusters are apart, if those are more than `n_clear`.

    Among many clusters a few may touch, and no k is then clear throughout.
    """
    apart = np.array([np.count_nonzero(matrix.min(axis=1) > 1) for matrix in gaps])
    row = int(apart.argmax())
    if apart[row] <= max(n_clear, _MANY, (row + 1) / 2):
        return None
    while row + 1 < len(gaps) and separation[row + 1] > _NEARLY_CLEAR:
        row += 1
    return row


def _join(solution: Solution, touching: Mask, weights: Floats) -> Floats:
    """Return the means of the groups of clusters that touch, directly or through others."""
    linked = touching | np.eye(len(touching), dtype=bool)
    for _ in range(len(linked).bit_length()):
        linked = linked @ linked
    groups = linked[np.unique(linked.argmax(axis=1))] * np.bincount(solution.labels, weights, len(linked))
    groups = groups[groups.any(axis=1)]
    return np.asarray(groups @ solution.centers / groups.sum(axis=1, keepdims=True), solution.centers.dtype)


def _remote(fine: Solution, coarse: Solution) -> Floats:
    """Return the few centres of a fine partition that lie farthest from those of a coarse one."""
    squares = np.square(fine.centers[:, None] - coarse.centers).sum(axis=2).min(axis=1)
    return fine.centers[np.argsort(-squares)[:_REMOTE]]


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


def _stability(problem: Problem, counts: Floats, solution: Solution, rng: np.random.Generator) -> float:
    k = len(solution.centers)
    if k == 1:
        return 1.0
    scores = []
    for _ in range(_RESAMPLES):
        resampled = problem.reweighted(problem.weights * rng.gamma(counts) / np.maximum(counts, 1))
        labels = resampled.improve(resampled.seed(k, rng), rng, _PATIENCE).labels
        scores.append(_adjusted_rand(_table(solution.labels, labels, counts, k)))
    return float(np.mean(scores))


def _adjusted_rand(table: Floats) -> float:
    """Return the adjusted Rand index of a contingency table. scikit-learn's takes no weights."""
    both, rows, columns, total = (
        (sums * (sums - 1)).sum() for sums in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    chance = rows * columns / total
    return float((both - chance) / ((rows + columns) / 2 - chance)) if rows + columns > 2 * chance else 1.0


def _splits(sweep: list[Solution], weights: Floats) -> tuple[Floats, Integers]:
    """Return `Choice.shares` and `Choice.parents`."""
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
