"""Collect batches into a Dataset on (curve, time)."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from funcclust.arrays import Array
from funcclust.curves.dates import decode_times, show_time
from funcclust.curves.source import EXTREMES, LAST_TIME
from funcclust.curves.status import INFINITE
from funcclust.io.batch import Batch
from funcclust.io.gridding.plan import GridPlan, conform
from funcclust.io.gridding.resample import extremes, resample
from funcclust.io.gridding.status import statuses
from funcclust.io.notes import Notes
from funcclust.io.options import Recipe


def assemble(
    batches: Iterable[Batch], n_curves: int, plan: GridPlan, notes: Notes, status: bool = True
) -> xr.Dataset:
    """Put ``n_curves`` curves on the plan's grid. Without ``status``, an array on it is not even read."""
    recipe, schema, grid = plan.recipe, plan.recipe.schema, plan.recipe.grid
    n_variables = len(schema.variables)
    values: Any = None
    peaks = None if plan.resolutions is None else np.full((4, n_variables, n_curves), np.nan)
    names: list[Sequence[str] | Array] = []
    labels: dict[str, tuple[str, list[tuple[int, Array]]]] = {}
    problems: dict[int, str] = {}
    start, ends = 0, np.full(n_curves, np.nan)
    for batch in conform(batches, schema, recipe.stretch, notes, recipe):
        rows = slice(start, start + len(batch))
        names.append(batch.names)
        for name, (role, known) in batch.coords.items():
            labels.setdefault(name, (role, []))[1].append((start, known))
        start = rows.stop
        on_grid = len(batch.times) == len(grid) and np.array_equal(batch.times, grid)
        if len(batch) == n_curves and on_grid and peaks is None and not batch.problem:
            values = list(batch.values)
            continue
        if values is None:
            values = np.empty((n_variables, n_curves, len(grid)))
        if batch.problem:
            values[:, rows] = np.nan
            problems |= dict.fromkeys(range(rows.start, rows.stop), batch.problem)
            continue
        raw = np.asarray(batch.values, float)
        if peaks is not None:
            peaks[:, :, rows], ends[rows] = extremes(batch.times, raw), batch.times[-1]
        if np.isinf(raw).any():
            infinite = np.isinf(raw).any(axis=(0, 2))
            raw = np.where(infinite[:, None], np.nan, raw)
            problems |= dict.fromkeys((rows.start + np.flatnonzero(infinite)).tolist(), INFINITE)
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
    if status:
        values = list(values)
        coords |= statuses(values, problems, curve, recipe, notes)
    data = {}
    for i, (name, units) in enumerate(zip(schema.variables, schema.units, strict=True)):
        precision = {"resolution": plan.resolutions[i]} if plan.resolutions else {}
        data[name] = (("curve", "time"), values[i], {"units": units, **precision})
        for kind, found in zip(EXTREMES, peaks[:, i], strict=True) if peaks is not None else ():
            found = decode_times(found, schema.calendar) if kind.endswith("time") else found
            coords[_free(f"{name}_{kind}", schema.variables)] = ("curve", found, {"role": "extreme"})
        if peaks is not None:  # It tells whether the extremes still describe the values.
            total = np.nansum(values[i], axis=1)
            coords[_free(f"{name}_sum", schema.variables)] = ("curve", total, {"role": "extreme"})
    if peaks is not None:
        last = decode_times(ends, schema.calendar)
        coords[_free(LAST_TIME, schema.variables)] = ("curve", last, {"role": "extreme"})
    for name, (role, parts) in labels.items():
        name = _free(name, [*coords, *data, "status", "reason"])
        coords[name] = ("curve", _joined(parts, n_curves), {"role": role})
    return xr.Dataset(data, coords, {"notes": str(notes), "recipe": recipe.to_json()})


def _check_window(batch: Batch, rows: slice, recipe: Recipe, problems: dict[int, str], notes: Notes) -> None:
    grid, (first, last) = recipe.grid, batch.times[[0, -1]]
    slack = 0.05 * (grid[-1] - grid[0])
    if last < grid[1] or first > grid[-2]:
        window = " to ".join(show_time(time, recipe.schema.calendar) for time in (first, last))
        for row in range(rows.start, rows.stop):
            problems.setdefault(row, f"its times, {window}, hardly meet the grid")
    elif last > grid[-1] + slack or first < grid[0] - slack:
        notes.add(
            "Values beyond the grid, which few runs reach, were left out", batch.origin or str(batch.names[0])
        )


def _index(labels: Array) -> Any:
    """Return a pandas index, which spares xarray the import of Pint. Text stays an array of its dtype."""
    return labels if labels.dtype.kind in "US" else pd.Index(labels, labels.dtype)


def _free(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _joined(parts: Sequence[tuple[int, Array]], n_curves: int) -> Array:
    """One label for each curve, blank where its batch had none."""
    rows = np.concatenate([np.arange(start, start + len(known)) for start, known in parts])
    kinds = {known.dtype.kind for _, known in parts}
    text = len(kinds) > 1 and not kinds <= set("iuf")
    labels = np.concatenate([known.astype(str) if text else known for _, known in parts])
    if len(rows) < n_curves:
        labels = pd.Series(labels, rows).reindex(range(n_curves)).to_numpy()
    return np.where(pd.isna(labels), "", labels) if labels.dtype == object else labels
