"""Collect batches into a Dataset on (curve, time)."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd
import xarray as xr

from funcclust.arrays import Array
from funcclust.curves.dates import decode_times, show_time
from funcclust.curves.record import EARLY, Record
from funcclust.curves.recorded import ENDING, as_coordinates
from funcclust.curves.status import Unusable
from funcclust.io.batch import Batch
from funcclust.io.gridding.plan import GridPlan, conform
from funcclust.io.gridding.resample import resample
from funcclust.io.gridding.status import endings, statuses
from funcclust.io.notes import Notes, Topic
from funcclust.io.options import ReadingRecipe


def assemble(
    batches: Iterable[Batch], n_curves: int, plan: GridPlan, notes: Notes, status: bool = True
) -> xr.Dataset:
    """Put ``n_curves`` curves on the plan's grid. Without ``status``, one already on it is not read."""
    recipe, schema, grid = plan.recipe, plan.recipe.schema, plan.recipe.grid
    n_variables = len(schema.variables)
    values: Any = None
    records: list[Record | slice] = []
    names: list[Sequence[str] | Array] = []
    labels: dict[str, tuple[str, list[tuple[int, Array]]]] = {}
    problems: dict[int, str] = {}
    start = 0
    for batch in conform(batches, recipe, notes):
        rows = slice(start, start + len(batch))
        names.append(batch.names)
        for name, (role, known) in batch.coords.items():
            labels.setdefault(name, (role, []))[1].append((start, known))
        start = rows.stop
        on_grid = len(batch.times) == len(grid) and np.array_equal(batch.times, grid)
        if len(batch) == n_curves and on_grid and not (plan.resolutions or batch.problem):
            values = list(batch.values)
            records += [_record(batch, plan)] if status or not plan.as_stored else []
            continue
        if values is None:
            values = np.empty((n_variables, n_curves, len(grid)))
        raw = np.asarray(batch.values, float)
        if status or not plan.as_stored:
            if not on_grid or batch.problem or batch.record or np.isinf(raw).any():
                records.append(_record(batch, plan))
            else:  # The grid loses nothing of these runs, so many of them can be measured at once.
                earlier = records.pop() if records and isinstance(records[-1], slice) else rows
                records.append(slice(cast(slice, earlier).start, rows.stop))
        if batch.problem:
            values[:, rows] = np.nan
            problems |= dict.fromkeys(range(rows.start, rows.stop), batch.problem)
            continue
        if np.isinf(raw).any():
            infinite = np.isinf(raw).any(axis=(0, 2))
            raw = np.where(infinite[:, None], np.nan, raw)
            problems |= {rows.start + int(row): str(Unusable.INFINITE) for row in np.flatnonzero(infinite)}
        values[:, rows] = raw if on_grid else resample(batch.times, raw, grid)
        _check_window(batch, rows, recipe, problems, notes)
    if start != n_curves:
        raise ValueError("The input changed while it was being read. Run again when it is complete.")

    curve = names[0] if len(names) == 1 else np.concatenate([np.asarray(part, object) for part in names])
    if not isinstance(curve, np.ndarray) or len(names) > 1:
        curve = np.array([str(name) for name in curve], object)
    # xarray writes the units of dates itself, and refuses to if the attribute is taken.
    time_attrs = {"long_name": schema.time_name} | ({} if schema.calendar else {"units": schema.time_units})
    coords: dict[str, Any] = {"curve": ("curve", _index(curve))}
    coords["time"] = ("time", _index(decode_times(grid, schema.calendar)), time_attrs)
    if records:
        measured = [
            _record(Batch(curve[each], schema, grid, values[:, each]), plan)
            if isinstance(each, slice)
            else each
            for each in records
        ]
        record, values = Record.join(measured), list(values)
        coords |= statuses(values, problems, curve, record.ending, recipe, notes)
        record.ending[coords["status"][1] == "skipped"] = EARLY
        recorded = {}
        if plan.resampled or record.resampled.any() or not np.isnan(record.extremes[list(problems)]).all():
            record.resampled[list(problems)] = True  # Their values were blanked.
            recorded = dict(zip(schema.variables, values, strict=True))
        found = as_coordinates(record, recorded, grid, partial(decode_times, calendar=schema.calendar))
        coords |= {_free(name, schema.variables): coordinate for name, coordinate in found.items()}
    data = {}
    for i, (name, units) in enumerate(zip(schema.variables, schema.units, strict=True)):
        precision = {"resolution": plan.resolutions[i]} if plan.resolutions else {}
        data[name] = (("curve", "time"), values[i], {"units": units, **precision})
    for name, (role, parts) in labels.items():
        name = _free(name, [*coords, *data, "status", "reason", ENDING])
        coords[name] = ("curve", _joined(parts, n_curves), {"role": role})
    return xr.Dataset(data, coords, notes.attrs() | {"recipe": recipe.to_json()})


def _record(batch: Batch, plan: GridPlan) -> Record:
    """Return what the rows of a batch show, before the grid can lose any of it."""
    grid, rule = plan.recipe.grid, plan.recipe.end_rule
    if batch.problem or rule is None:
        return Record.blank(len(batch), len(plan.recipe.schema.variables))
    record, first = batch.measured(), int(np.searchsorted(grid, batch.times[0]))
    if not np.array_equal(batch.times, grid[first : first + len(batch.times)]):
        record = replace(record, resampled=np.ones(len(batch), bool))
    return replace(record, ending=endings(batch, record, rule))


def _check_window(
    batch: Batch, rows: slice, recipe: ReadingRecipe, problems: dict[int, str], notes: Notes
) -> None:
    grid, (first, last) = recipe.grid, batch.times[[0, -1]]
    slack = 0.05 * (grid[-1] - grid[0])
    if last < grid[1] or first > grid[-2]:
        window = " to ".join(show_time(time, recipe.schema.calendar) for time in (first, last))
        for row in range(rows.start, rows.stop):
            problems.setdefault(row, f"its times, {window}, hardly meet the grid")
    elif last > grid[-1] + slack or first < grid[0] - slack:
        told = "Values beyond the grid, which few runs reach, were left out"
        notes.add(told, batch.origin or str(batch.names[0]), Topic.WARNING)


def _index(labels: Array) -> Any:
    """Return a pandas index, which spares xarray the import of Pint. Text stays an array of its dtype."""
    return labels if labels.dtype.kind in "US" else pd.Index(labels, labels.dtype)


def _free(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _joined(parts: Sequence[tuple[int, Array]], n_curves: int) -> Array:
    """Return one label for each curve, blank where its batch had none."""
    rows = np.concatenate([np.arange(start, start + len(known)) for start, known in parts])
    kinds = {known.dtype.kind for _, known in parts}
    text = len(kinds) > 1 and not kinds <= set("iuf")
    labels = np.concatenate([known.astype(str) if text else known for _, known in parts])
    if len(rows) < n_curves:
        labels = pd.Series(labels, rows).reindex(range(n_curves)).to_numpy()
    return np.where(pd.isna(labels), "", labels) if labels.dtype == object else labels
