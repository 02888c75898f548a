"""Put the rows of a run in order: restarts, events, falling grids, and variables logged at their own rate."""

from dataclasses import replace

import numpy as np

from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.curves.dates import DAY
from funcclust.curves.record import Record
from funcclust.curves.status import Unusable
from funcclust.io.batch import Batch
from funcclust.io.notes import Remark
from funcclust.words import counted


def advances(times: Floats) -> bool:
    """Tell whether a column moves in one direction, but for restarts, events and the starts of new runs."""
    steps = np.diff(times[np.isfinite(times)])
    forward, backward = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    fewer, more = sorted([forward, backward])
    return bool(2 * more > len(steps) and 4 * fewer <= more)


def is_shuffled(steps: Floats) -> bool:
    """Tell whether time steps change direction too often to be restarts."""
    backward = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0))
    return bool(backward >= 3 and 4 * backward > len(steps))


def in_order(batch: Batch) -> Batch:
    """Give a batch strictly rising times, or a ``problem`` if it has too few."""
    times = batch.times
    if len(times) > 1 and (times[1:] > times[:-1]).all() and times[-1] - times[0] < np.inf:
        return batch
    remarks: list[Remark] = []
    rows = np.flatnonzero(np.isfinite(times))
    if len(rows) < len(times) and (lost := int(batch.observed()[:, ~np.isfinite(times)].any(axis=0).sum())):
        remarks.append(Remark("Rows without a time were left out", counted(lost, "row")))
    if len(rows) > 1:
        rows = rows[_rising(times[rows], remarks)]
    times = times[rows]
    if (times[1:] == times[:-1]).any():
        rows, times = _with_events(batch, rows, times, remarks)
    if len(rows) < 2:
        return replace(batch, problem=too_short(len(rows)))
    values = np.take(batch.values, rows, axis=-1)
    record = _with_dropped_rows(batch, values) if batch.record is None else batch.record
    return replace(batch, times=times, values=values, remarks=(*batch.remarks, *remarks), record=record)


def _with_dropped_rows(batch: Batch, kept: Floats) -> Record | None:
    """Record the extremes of all rows, since one that is left out, as at a restart, may pass a limit."""
    values = np.asarray(batch.values, float)
    lost = (~np.isnan(values)).sum(axis=(0, 2)) > (~np.isnan(kept)).sum(axis=(0, 2))
    if not lost.any():
        return None
    rows, record = Record.of(batch.times, values.swapaxes(0, 1)), Record.blank(*values.shape[1::-1])
    return replace(record, extremes=rows.extremes, bounds=rows.bounds, times=rows.times, resampled=lost)


def too_short(n_points: int) -> str:
    return str(Unusable.ONE_POINT if n_points else Unusable.NO_POINTS)


def _rising(times: Floats, remarks: list[Remark]) -> Integers:
    """Return the rows that make the times rise, with ties in their order."""
    steps = np.diff(times)
    falling = np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0)
    if falling:
        times, steps = -times, -steps
    restarts = np.flatnonzero(steps < 0) + 1
    # A row stays if no later restart goes back to its time.
    limits = np.full(len(times), np.inf)
    limits[restarts - 1] = times[restarts]
    keep = times < np.minimum.accumulate(limits[::-1])[::-1]
    if restarts.tolist() == [len(times) - 1] and times[-1] < times[-3:][0]:
        remarks.append(Remark("A last row that goes back in time was taken for a broken line and left out"))
        keep = np.arange(len(times)) < len(times) - 1
    elif is_shuffled(steps) or (len(restarts) and 2 * keep.sum() < len(times) == len(np.unique(times))):
        remarks.append(Remark("Rows were out of order and were sorted by time"))
        return np.argsort(-times if falling else times, kind="stable")
    elif len(restarts):
        dropped = counted(len(times) - int(keep.sum()), "row")
        remarks.append(Remark("Time goes back at a restart, so the earlier rows were dropped", dropped))
    if falling:
        remarks.append(Remark("The grid falls and was reversed"))
    return np.flatnonzero(keep)[:: -1 if falling else 1]


def _with_events(batch: Batch, rows: Integers, times: Floats, remarks: list[Remark]) -> tuple[Array, Floats]:
    """Keep the last row of each time, and move the first a little earlier if the values jump."""
    last = np.flatnonzero(np.append(times[1:] > times[:-1], True))
    first = np.append(0, last[:-1] + 1)
    before, after = (np.take(batch.values, rows[ends], axis=-1) for ends in (first, last))
    jumps = first[1:][np.asarray(((before < after) | (before > after)).any(axis=(0, 1)))[1:]]
    earlier = times[jumps] - 1e-6 * (times[jumps] - times[jumps - 1])
    earlier = np.floor(earlier) if batch.schema.calendar else earlier
    earlier = np.minimum(earlier, np.nextafter(times[jumps], -np.inf))
    room = earlier > times[jumps - 1]
    times = times.copy()
    times[jumps[room]] = earlier[room]
    repeats = counted(len(rows) - len(last), "row")
    remarks.append(Remark("Times are repeated, as at events; jumps were kept", repeats))
    keep = np.union1d(last, jumps[room])
    return rows[keep], times[keep]


def is_sparse(observed: Mask) -> Array:
    """Tell whether blanks, along the last axis, are so frequent that they mean "not logged at this step"."""
    n_holes = (observed[..., 1:] & ~observed[..., :-1]).sum(axis=-1) - ~observed[..., 0]
    return np.asarray((n_holes >= 2) & (n_holes > 0.4 * observed.sum(axis=-1)))


def on_own_steps(batch: Batch) -> list[Batch]:
    """Undo the merging of different time steps into one table."""
    if batch.problem or not np.isnan(batch.values).any():
        return [batch]
    sparse = is_sparse(~np.isnan(batch.values))
    remark = Remark("Frequent blanks were taken for steps that were not logged, not for gaps")
    remarked = replace(batch, remarks=(*batch.remarks, remark))
    if len(batch) > 1 and 2 * sparse.sum() > sparse.size:
        return [in_order(remarked.curve(row, points)) for row, points in enumerate(batch.observed())]
    if len(batch) > 1 or not sparse.any():
        return [batch]
    from funcclust.curves.gaps import interpolated  # It loads numba, which most reads do without.

    values = np.array(batch.values)
    rows = np.flatnonzero(sparse)
    values[rows] = interpolated(values[rows], batch.times, hold_ends=False)
    return [replace(remarked, values=values)]


def stretched(batch: Batch) -> list[Batch]:
    """Map the observed window of each curve to [0, 1]. Its record keeps its duration."""
    if batch.problem:
        return [batch]
    observed = batch.observed()
    parts = [batch]
    if not observed[:, [0, -1]].all():
        starts, stops = observed.argmax(axis=1), len(batch.times) - observed[:, ::-1].argmax(axis=1)
        windows = zip(starts, stops, strict=True)
        parts = [in_order(batch.curve(row, slice(*window))) for row, window in enumerate(windows)]
    return [part if part.problem else _on_unit_span(part) for part in parts]


def _on_unit_span(batch: Batch) -> Batch:
    start, length, record = batch.times[0], np.ptp(batch.times), batch.measured()
    durations = record.duration / (DAY if batch.schema.calendar else 1)
    batch = replace(batch, record=replace(record, stretched=durations))
    batch = replace(batch, schema=replace(batch.schema, calendar=""))
    # Rounded, so that runs with equally many even steps share their grid.
    return batch.retimed(lambda times: ((times - start) / length).round(14))
