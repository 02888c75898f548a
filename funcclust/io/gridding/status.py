"""Judge each run complete, partial or skipped, by the same windows as the clustering, and how it ended."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.curves.dates import show_time
from funcclust.curves.endings import EndRule, Tails
from funcclust.curves.grid import Grid
from funcclust.curves.record import EARLY, TIME, UNJUDGED, Record
from funcclust.curves.source import Layout
from funcclust.curves.status import find_windows, why_unusable
from funcclust.io.batch import Batch
from funcclust.io.gridding.resample import resample
from funcclust.io.notes import Notes
from funcclust.io.options import ReadingRecipe, Windows
from funcclust.words import listing


def sample_windows(sample: Sequence[Batch], recipe: ReadingRecipe) -> Windows:
    """Return the windows in which runs like these are compared; empty if they all span the grid."""
    grid, schema = recipe.grid, recipe.schema
    size = len(schema.variables) * len(grid)
    whole = np.packbits(np.ones(size, bool)).tobytes()
    patterns: Counter[bytes] = Counter()
    for batch in sample:
        values = np.asarray(batch.values)
        if batch.times[0] <= grid[0] and grid[-1] <= batch.times[-1] and not np.isnan(values).any():
            patterns[whole] += len(batch)
            continue
        seen = ~np.isnan(resample(batch.times, np.where(np.isnan(values), np.nan, 0), grid))
        seen = seen.swapaxes(0, 1).reshape(len(batch), size)
        patterns.update(map(bytes, np.packbits(seen[seen.any(axis=1)], axis=1)))
    if set(patterns) <= {whole}:
        return ()
    packed = np.array([np.frombuffer(pattern, np.uint8) for pattern in patterns])
    seen = np.unpackbits(packed, axis=1, count=size).astype(bool)
    layout = Layout(Grid(grid), schema.variables, schema.units)
    windows = find_windows(seen, np.array(list(patterns.values()), float), layout)
    return tuple((window, len(list(values))) for window, values in groupby(windows.tolist()))


def sample_end_rule(sample: Sequence[Batch], ends: str, grid_end: float | None) -> EndRule:
    """Return how runs like these end normally. Their curves are looked at only if their end times differ."""
    records = [batch.measured() for batch in sample]
    approach = np.ptp(np.concatenate([record.end for record in records])) != 0
    tails = [
        Tails.of(batch.times, batch.by_run, record, approach)
        for batch, record in zip(sample, records, strict=True)
    ]
    return EndRule.of(Tails.join(tails), ends, grid_end)


def judged_record(batch: Batch, recipe: ReadingRecipe) -> Record:
    """Return what the rows of a batch show, before the grid can lose any of it, and how each run ended."""
    rule = recipe.end_rule
    if batch.problem or rule is None:
        return Record.blank(len(batch), len(recipe.schema.variables))
    record, first = batch.measured(), int(np.searchsorted(recipe.grid, batch.times[0]))
    off_grid = not np.array_equal(batch.times, recipe.grid[first : first + len(batch.times)])
    # Most runs of most campaigns plainly reach the end, and a folder may hold very many.
    latest = max(batch.times[-1], max((end for _, end, _ in rule.spans), default=np.inf))
    if batch.record is None and rule.cut_off is None and record.span[:, 1].min() >= latest:
        record.resampled[:], record.ending[:] = off_grid, TIME
        return record
    record = replace(record, resampled=record.resampled | off_grid)
    judged = rule.judge(Tails.of(batch.times, batch.by_run, record, rule.cut_off is not None))
    # Blank rows at the end are lost values, even where the run comes within a step of the end time.
    blank_end = (record.span[:, 1] < batch.times[-1]) & (len(batch) == 1) & record.resampled
    judged[(judged == TIME) & blank_end] = EARLY
    # The endings that a file or a saved Dataset gives are kept, unless the user overrules them.
    told = (record.ending != UNJUDGED) & (rule.ends == "auto")
    return replace(record, ending=np.where(told, record.ending, judged))


def statuses(
    values: list[Floats],
    problems: dict[int, str],
    curve: Array,
    ended: Integers,
    recipe: ReadingRecipe,
    notes: Notes,
) -> dict[str, Any]:
    """Return the status and reason of each curve. The skipped ones end early, and are blanked in a copy."""
    status, reasons = np.full(len(curve), "complete", object), np.full(len(curve), "", object)
    with np.errstate(invalid="ignore", over="ignore"):
        suspect = np.logical_or.reduce([~np.isfinite(variable.sum(axis=1)) for variable in values])
    suspect[list(problems)] = True
    labels, lengths = zip(*recipe.windows or [(0, len(values) * len(recipe.grid))], strict=True)
    windows = np.repeat(labels, lengths).reshape(len(values), -1)
    spoilt = []
    for row in np.flatnonzero(suspect).tolist():
        held = np.array([variable[row] for variable in values])
        missing = np.isnan(held)
        n_points = np.count_nonzero(~missing.all(axis=0))
        if fault := problems.get(row) or why_unusable(held):
            status[row], reasons[row], ended[row] = "skipped", str(fault), EARLY
            notes.add(f"Skipped, {fault}", str(curve[row]))
            spoilt += [row] * bool(n_points)
        elif reason := _shortfall(missing, windows, ended[row] == EARLY, recipe):
            status[row], reasons[row] = "partial", reason
            notes.add("Partial, observed on a part of the grid only", str(curve[row]))
    for i in range(len(values) if spoilt else 0):
        values[i] = np.array(values[i])
        values[i][spoilt] = np.nan
    return {"status": ("curve", status), "reason": ("curve", reasons)}


def _shortfall(missing: Mask, windows: Integers, early: bool, recipe: ReadingRecipe) -> str:
    """Say what a curve lacks in the window where it was mostly observed. Arrays are (variable, point)."""
    window = windows == 0
    if windows.max() > 0:
        window = windows == np.bincount(windows[~missing & (windows >= 0)], minlength=1).argmax()
    if not (missing & window).any():
        return ""
    lacking = missing.all(axis=1) & window.any(axis=1)
    first, last = np.flatnonzero(~missing.all(axis=0))[[0, -1]]
    start, end = np.flatnonzero(window.any(axis=0))[[0, -1]]
    faults = []
    if lacking.any():
        faults.append(f"lacks {listing([recipe.schema.variables[i] for i in np.flatnonzero(lacking)])}")
    if first > start:
        faults.append(f"starts at {show_time(recipe.grid[first], recipe.schema.calendar)}")
    if last < end and early:
        faults.append(f"stops at {show_time(recipe.grid[last], recipe.schema.calendar)}")
    if (missing & window)[~lacking, first : last + 1].any():
        faults.append("has gaps")
    return ", ".join(faults)
