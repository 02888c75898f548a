"""Choose the one grid on which all runs are compared."""

from collections.abc import Sequence

import numpy as np

from funcclust.arrays import Array, Floats
from funcclust.io.batch import Batch, spread

FEWEST_POINTS = 200
MOST_POINTS = 1000
_RUNS_FOR_DENSITY = 100
_LONGEST = 2  # In spans that nearly all runs stay within.


def reference_grid(sample: Sequence[Batch], to_last_end: bool) -> tuple[Floats, bool]:
    """Return a grid for runs like these, and whether it is their own.

    A few runs that go on longer do not decide it, unless all runs end at their own times (`to_last_end`).
    """
    starts, ends, first_steps, last_steps = np.concatenate([_windows(batch) for batch in sample], axis=1)
    # This many runs may go on longer, or start earlier, without deciding the grid.
    few = max(len(ends) // 20, min(3, len(ends) // 7), int(len(ends) > 2))
    start, end = np.sort(starts)[few], np.sort(ends)[-1 - few]
    if to_last_end:  # One run that goes on and on must not take the grid from the others.
        end = ends[ends - start <= _LONGEST * (end - start)].max(initial=end)
    if start >= end:
        start, end = starts.min(), ends.max()
    own = _shared_points(sample, few)
    own = own[(own >= start) & (own <= end)]
    if len(own) > 1:
        longest = max((batch.times for batch in sample), key=lambda times: times[-1])
        further = longest[(longest > own[-1]) & (longest <= end) & to_last_end]
        return np.append(own, further[:: len(further) // (_LONGEST * len(own)) + 1]), True
    # A last step that over- or undershoots is no early stop.
    span = end - start
    if not to_last_end:
        end = ends[ends >= end - np.clip(last_steps, 0.001 * span, 0.05 * span)].min()
    start = starts[starts <= start + np.clip(first_steps, 0.001 * span, 0.05 * span)].max()
    grid = _adapted(sample, start, end)
    return np.unique(grid.round() if sample[0].schema.calendar else grid), False


def _windows(batch: Batch) -> Floats:
    """Return start, end, and twice the usual step near each, for the curves that have values."""
    observed, times = batch.observed(), batch.times
    observed = observed[observed.any(axis=1)]
    first, last = observed.argmax(axis=1), len(times) - 1 - observed[:, ::-1].argmax(axis=1)
    after, before = np.minimum(first + 4, last), np.maximum(last - 4, first)
    lengths = np.array([times[after] - times[first], times[last] - times[before]])
    return np.array([times[first], times[last], *(2 * lengths / np.maximum(after - first, 1))])


def _shared_points(sample: Sequence[Batch], few: int) -> Floats:
    """Return the grid of which nearly every run is a stretch; empty if there is none."""
    weights = np.array([len(batch) for batch in sample])
    points, codes = np.unique(np.concatenate([batch.times for batch in sample]), return_inverse=True)
    lengths = [len(batch.times) for batch in sample]
    common = np.bincount(codes, np.repeat(weights, lengths)) > few
    shared: Floats = points[common]
    if len(shared) < 2:
        return shared
    fitting = []
    for batch, is_common in zip(sample, np.split(common[codes], np.cumsum(lengths)[:-1]), strict=True):
        covered = int(((shared >= batch.times[0]) & (shared <= batch.times[-1])).sum())
        inside = int(((batch.times >= shared[0]) & (batch.times <= shared[-1])).sum())
        hits = int(is_common.sum())
        # A crash adds one point of its own.
        fitting.append(hits >= max(2, 0.9 * covered, min(0.98 * inside, inside - (hits > 9))))
    misfits = weights[~np.array(fitting)].sum()
    return shared if misfits <= weights.sum() // 10 else shared[:0]


def _adapted(sample: Sequence[Batch], start: float, end: float) -> Floats:
    """Spend a third of the points evenly, a third as the solvers did, and a third where values change."""
    size = int(np.clip(np.median([len(batch.times) for batch in sample]), FEWEST_POINTS, MOST_POINTS))
    chosen = [sample[i] for i in spread(len(sample), _RUNS_FOR_DENSITY)]
    pool = [np.linspace(start, end, len(chosen) * size // 2)]
    for number, batch in enumerate(chosen):
        inside = slice(max(0, np.searchsorted(batch.times, start) - 1), np.searchsorted(batch.times, end) + 1)
        times = batch.times[inside]
        if len(times) > 1:
            # A run that stops early has less say, or its points would crowd at the start.
            count = size * np.clip(np.ptp(times) / (end - start), 0.25, 1)
            levels = np.arange((number + 0.5) / len(chosen), count) / count
            effort = _effort([variable[:, inside] for variable in batch.values], size)
            pool.append(np.interp(levels, effort, times))
    points = np.sort(np.concatenate(pool))
    points = points[(points >= start) & (points <= end)]
    return np.asarray(points[np.linspace(0, len(points) - 1, size).round().astype(int)])


def _effort(values: Sequence[Array], size: int) -> Floats:
    """Return a measure that rises from 0 to 1 over a run, faster where it has many steps or changes much."""
    with np.errstate(invalid="ignore", over="ignore"):
        changes = np.abs(np.diff(np.concatenate([variable[:8] for variable in values])))
    changes[~np.isfinite(changes)] = 0
    changes /= np.maximum(changes.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    # A jump needs a few points, however high it is.
    mean_change = changes.sum(axis=0) / max(1, changes.any(axis=1).sum())
    change = np.minimum(mean_change, 4 / min(size, changes.shape[1]))
    effort = np.cumsum(np.append(0, change + 1 / len(change)))
    return np.asarray(effort / effort[-1])
