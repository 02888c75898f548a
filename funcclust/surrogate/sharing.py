"""Let variables that move together share the search for models, the timings and the kernels."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.core.compiled.threads import SERIAL, Threads
from funcclust.surrogate.learning import Learner, Learnt, Trial
from funcclust.surrogate.models import CurveModel, VariableRuns
from funcclust.surrogate.process import TUNED_ON
from funcclust.surrogate.stack import PLAIN, refit_stack

_MOST_ALONE = 4  # Up to this many variables, sharing saves too little.
_AT_ONCE = 2  # The number of leaders in each round. It does not follow the threads, or the result would.
_TRIFLE = 1e-4  # A follower may always miss this share of its variance.
_WORSE_THAN_LEADER, _WORSE_THAN_PLAIN = 3.0, 1.2


def learn_all(
    learner: Learner, names: Sequence[str], values: Floats, threads: Threads, done: Callable[[], None]
) -> list[Learnt]:
    """Learn some leaders in full, let the others try the nearest one's models, and repeat with the rest."""
    found: dict[int, tuple[Trial, Learnt]] = {}
    likeness = _likeness(values)
    tried = np.zeros(len(names))  # The likeness of each variable to the nearest leader that it has tried.

    def finish(variable: int, trial: Trial, inner: Threads) -> None:
        found[variable] = trial, learner.validated(trial, values[:, variable], inner)
        done()

    def lead(variable: int, inner: Threads = SERIAL) -> None:
        finish(variable, learner.tried(names[variable], values[:, variable], inner), inner)

    def follow(variable: int) -> None:
        leader = max(leaders, key=lambda each: likeness[variable, each])
        if likeness[variable, leader] > tried[variable]:
            tried[variable] = likeness[variable, leader]
            if trial := _following(found[leader][0], *learner.runs_of(names[variable], values[:, variable])):
                finish(variable, trial, SERIAL)

    if len(names) <= _MOST_ALONE:
        for variable in range(len(names)):
            lead(variable, threads)
    while waiting := [each for each in range(len(names)) if each not in found]:
        leaders: list[int] = []
        covered = tried[waiting]
        for _ in range(_AT_ONCE):
            gains = (likeness[np.ix_(waiting, waiting)] - covered).clip(0).sum(axis=1)
            leaders.append(waiting[int(gains.argmax())])
            covered = np.maximum(covered, likeness[leaders[-1], waiting])
        threads.map(lead, sorted(set(leaders)))
        threads.map(follow, [each for each in waiting if each not in found])
    return [found[variable][1] for variable in range(len(names))]


def _likeness(values: Floats) -> Floats:
    """Return how alike each two variables are in which runs they set apart: Escoufier's RV coefficient."""
    few = values[: TUNED_ON // 4].swapaxes(0, 1)
    offsets = np.nan_to_num(np.ma.masked_invalid(few).anom(axis=1).filled(0))
    offsets /= abs(offsets).max(axis=(1, 2), keepdims=True) + 1e-300
    products = (offsets @ offsets.swapaxes(1, 2)).reshape(len(few), -1)
    products /= np.linalg.norm(products, axis=1, keepdims=True) + 1e-300
    return np.asarray((products @ products.T).round(9))


def _following(leader: Trial, runs: VariableRuns, rows: Integers, unit: float) -> Trial | None:
    """Return a fit that tunes nothing, if it is about as good as a search of its own is likely to be."""
    if not np.array_equal(rows, leader.rows):
        return None
    borrowing = replace(runs, timings=leader.runs.timings, kernels=leader.runs.kernels, borrows=True)
    stack = refit_stack(borrowing, leader.variants)
    if (share := stack.error / runs.variance) > _TRIFLE:
        if share > _WORSE_THAN_LEADER * leader.stack.error / leader.runs.variance:
            return None
        few = runs.take(np.arange(min(len(runs), TUNED_ON)))
        plain = np.square(few.misses(CurveModel.fit(PLAIN, few, None, False)[1])).sum() / len(few)
        if stack.error > _WORSE_THAN_PLAIN * plain:
            return None
    return Trial(borrowing, rows, unit, stack, leader.variants)
