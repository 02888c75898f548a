"""Let variables that move together share the search for models, the timings and the kernels."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from funcclust.arrays import Floats
from funcclust.core.compiled.threads import SERIAL, Threads
from funcclust.surrogate.learning import Learner, Learnt
from funcclust.surrogate.models import PLAIN, CurveModel, VariableRuns
from funcclust.surrogate.process import TUNED_ON
from funcclust.surrogate.stack import Stack, refit_stack

_MOST_ALONE = 4  # Up to this many variables, sharing saves too little.
_TRIFLE = 1e-4  # A follower may always miss this share of its variance.
_WORSE_THAN_LEADER, _WORSE_THAN_PLAIN = 3.0, 1.2


def learn_all(
    learner: Learner, names: Sequence[str], values: Floats, threads: Threads, done: Callable[[], None]
) -> list[Learnt]:
    """Learn one leader in full, let the others try its models, and repeat with those that are left."""
    found: dict[int, Learnt] = {}
    likeness = _likeness(values) if len(names) > _MOST_ALONE else np.eye(len(names))
    tried = np.zeros(len(names))  # The likeness of each variable to the nearest leader that it has tried.

    def follow(variable: int) -> None:
        runs = learner.runs_of(names[variable], values[:, variable])
        if following := _following(found[leader], runs):
            found[variable] = learner.validated(*following, values[:, variable], SERIAL)
            done()

    while waiting := [each for each in range(len(names)) if each not in found]:
        gains = (likeness[np.ix_(waiting, waiting)] - tried[waiting]).clip(0).sum(axis=1)
        leader = waiting.pop(int(gains.argmax()))
        found[leader] = learner.tried(names[leader], values[:, leader], threads)
        done()
        threads.map(follow, [each for each in waiting if likeness[leader, each] > tried[each]])
        tried = np.maximum(tried, likeness[leader])
    return [found[variable] for variable in range(len(names))]


def _likeness(values: Floats) -> Floats:
    """Return how alike each two variables are in which runs they set apart: Escoufier's RV coefficient."""
    few = values[: TUNED_ON // 4].swapaxes(0, 1)
    offsets = np.nan_to_num(np.ma.masked_invalid(few).anom(axis=1).filled(0))
    offsets /= abs(offsets).max(axis=(1, 2), keepdims=True) + 1e-300
    products = (offsets @ offsets.swapaxes(1, 2)).reshape(len(few), -1)
    products /= np.linalg.norm(products, axis=1, keepdims=True) + 1e-300
    return np.asarray((products @ products.T).round(9))


def _following(leader: Learnt, runs: VariableRuns) -> tuple[VariableRuns, Stack] | None:
    """Return a fit that tunes nothing, if it is about as good as a search of its own is likely to be."""
    if not np.array_equal(runs.designs, leader.runs.designs):
        return None
    borrowing = replace(runs, timings=leader.runs.timings, kernels=leader.runs.kernels, borrows=True)
    stack = refit_stack(borrowing, leader.response.stack)
    if (share := stack.error / runs.variance) > _TRIFLE:
        if share > _WORSE_THAN_LEADER * leader.response.stack.error / leader.runs.variance:
            return None
        few = runs.take(np.arange(min(len(runs), TUNED_ON)))
        plain = np.square(few.misses(CurveModel.fit(PLAIN, few, None, False)[1])).sum() / len(few)
        if stack.error > _WORSE_THAN_PLAIN * plain:
            return None
    return borrowing, stack
