"""Collect batches into a Dataset on (curve, time)."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from funcclust.arrays import Array
from funcclust.curves.dates import decode_times, show_time
from funcclust.curves.record import Record
from funcclust.curves.recorded import ENDING, as_coordinates
from funcclust.curves.status import Unusable
from funcclust.io.batch import Batch
from funcclust.io.gridding.plan import GridPlan, conform
from funcclust.io.gridding.resample import resample
from funcclust.io.gridding.status import judged_record, statuses
from funcclust.io.notes import Notes, Topic


def assemble(
    batches: Iterable[Batch], n_curves: int, plan: GridPlan, notes: Notes, status: bool = True
) -> xr.Dataset:
    """Put ``n_curves`` curves on the plan's grid. Without ``status``, one already on it is not read."""
    block = _Block(n_curves, plan, notes, is_judged=status or not plan.as_stored)
    for batch in conform(batches, plan.recipe, notes):
        block.add(batch)
    curves = block.dataset()
    # The allocators of Arrow and of the system both keep what the parser's threads have freed.
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()
    return curves


class _Block:
    """The values on the grid, and what is known of each curve, as the batches come in."""

    def __init__(self, n_curves: int, plan: GridPlan, notes: Notes, is_judged: bool) -> None:
        self.n_curves, self.plan, self.notes, self.is_judged = n_curves, plan, notes, is_judged
        self.values: Any = None
        self.rows = range(0)  # Those of the last batch.
        self.names: list[Sequence[str] | Array] = []
        self.labels: dict[str, tuple[str, list[tuple[range, Array]]]] = {}
        self.problems: dict[int, str] = {}
        # Runs of which the grid loses nothing have no record yet, since many are measured faster at once.
        self.records: list[tuple[range, Record | None]] = []

    def add(self, batch: Batch) -> None:
        recipe, grid = self.plan.recipe, self.plan.recipe.grid
        rows = self.rows = range(self.rows.stop, self.rows.stop + len(batch))
        self.names.append(batch.names)
        for name, (role, known) in batch.coords.items():
            self.labels.setdefault(name, (role, []))[1].append((rows, known))
        on_grid = not batch.problem and np.array_equal(batch.times, grid)
        if len(batch) == self.n_curves and on_grid and not self.plan.resolutions:
            self.values = list(batch.values)
            self.records += [(rows, judged_record(batch, recipe))] if self.is_judged else []
            return
        if self.values is None:
            # The variables of a run lie together, which is how a fit reads them.
            self.values = np.empty((self.n_curves, len(recipe.schema.variables), len(grid))).swapaxes(0, 1)
        raw = np.asarray(batch.values, float)
        is_whole = on_grid and not (batch.record or np.isinf(raw).any())
        self.records.append((rows, None if is_whole else judged_record(batch, recipe)))
        if batch.problem:
            self.values[:, rows.start : rows.stop] = np.nan
            self.problems |= dict.fromkeys(rows, batch.problem)
            return
        if not is_whole and (infinite := np.isinf(raw).any(axis=(0, 2))).any():
            raw = np.where(infinite[:, None], np.nan, raw)
            self.problems |= {rows[row]: str(Unusable.INFINITE) for row in np.flatnonzero(infinite)}
        resample(batch.times, raw, grid, out=self.values[:, rows.start : rows.stop])
        self._check_window(batch)

    def _check_window(self, batch: Batch) -> None:
        grid, (first, last) = self.plan.recipe.grid, batch.times[[0, -1]]
        slack = 0.05 * (grid[-1] - grid[0])
        if last < grid[1] or first > grid[-2]:
            window = " to ".join(show_time(time, self.plan.recipe.schema.calendar) for time in (first, last))
            for row in self.rows:
                self.problems.setdefault(row, f"its times, {window}, hardly meet the grid")
        elif last > grid[-1] + slack or first < grid[0] - slack:
            told = "Values beyond the grid, which few runs reach, were left out"
            self.notes.add(told, batch.origin or str(batch.names[0]), Topic.WARNING)

    def dataset(self) -> xr.Dataset:
        if self.rows.stop != self.n_curves:
            raise ValueError("The input changed while it was being read. Run again when it is complete.")
        recipe, schema, curve = self.plan.recipe, self.plan.recipe.schema, self.names[0]
        if len(self.names) > 1 or not isinstance(curve, np.ndarray):
            curve = np.array([str(name) for part in self.names for name in part], object)
        # xarray writes the units of dates itself, and refuses to if the attribute is taken.
        attrs = {"long_name": schema.time_name} | ({} if schema.calendar else {"units": schema.time_units})
        coords: dict[str, Any] = {"curve": ("curve", _index(curve))}
        coords["time"] = ("time", _index(decode_times(recipe.grid, schema.calendar)), attrs)
        coords |= self._judgements(curve) if self.is_judged else {}
        data = {}
        for i, (name, units) in enumerate(zip(schema.variables, schema.units, strict=True)):
            precision = {"resolution": self.plan.resolutions[i]} if self.plan.resolutions else {}
            data[name] = (("curve", "time"), self.values[i], {"units": units, **precision})
        for name, (role, parts) in self.labels.items():
            name = _free(name, [*coords, *data, "status", "reason", ENDING])
            coords[name] = ("curve", _joined(parts, self.n_curves), {"role": role})
        return xr.Dataset(data, coords, self.notes.attrs() | {"recipe": recipe.to_json()})

    def _judgements(self, curve: Array) -> dict[str, Any]:
        """Return the coordinates that hold each run's status and its record."""
        recipe, schema, faulty = self.plan.recipe, self.plan.recipe.schema, list(self.problems)
        records = []
        for _, group in groupby(self.records, key=itemgetter(1)):
            (first, known), *rest = group
            rows = slice(first.start, (rest[-1][0] if rest else first).stop)
            records.append(
                known or judged_record(Batch(curve[rows], schema, recipe.grid, self.values[:, rows]), recipe)
            )
        record, self.values = Record.join(records), list(self.values)
        coords = statuses(self.values, self.problems, curve, record.ending, recipe, self.notes)
        recorded = {}
        if self.plan.resampled or record.resampled.any() or not np.isnan(record.extremes[faulty]).all():
            record.resampled[faulty] = True  # Their values were blanked.
            recorded = dict(zip(schema.variables, self.values, strict=True))
        found = as_coordinates(record, recorded, recipe.grid, partial(decode_times, calendar=schema.calendar))
        return coords | {_free(name, schema.variables): coordinate for name, coordinate in found.items()}


def _index(labels: Array) -> Any:
    """Return a pandas index, which spares xarray the import of Pint. Text stays an array of its dtype."""
    return labels if labels.dtype.kind in "US" else pd.Index(labels, labels.dtype)


def _free(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _joined(parts: Sequence[tuple[range, Array]], n_curves: int) -> Array:
    """Return one label for each curve, blank where its batch had none."""
    kinds = {known.dtype.kind for _, known in parts}
    text = len(kinds) > 1 and not kinds <= set("iuf")
    labels = np.concatenate([known.astype(str) if text else known for _, known in parts])
    if len(labels) < n_curves:
        rows = [row for own, _ in parts for row in own]
        labels = pd.Series(labels, rows).reindex(range(n_curves)).to_numpy()
    return np.where(pd.isna(labels), "", labels) if labels.dtype == object else labels
