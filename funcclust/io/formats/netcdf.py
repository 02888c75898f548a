"""NetCDF files, and other stores that name their dimensions."""

import mmap
import os
import re
import warnings
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from funcclust.arrays import Array, Integers, Span
from funcclust.curves.grid import Grid
from funcclust.curves.labelled import LabelledSource
from funcclust.curves.record import UNJUDGED
from funcclust.curves.recorded import ENDING, ROLE, Recorded, is_time
from funcclust.io.batch import ARRAY, POINT, Batch, Schema
from funcclust.io.formats import cf, exodus
from funcclust.io.formats.choices import check_one_time, choose, choose_arrays
from funcclust.io.notes import Remark, Topic
from funcclust.io.options import ReadOptions
from funcclust.io.sources.file_source import REPEATED, FileSource
from funcclust.io.tables.pieces import first_bytes
from funcclust.io.tables.table import check_size
from funcclust.io.vocabulary import is_counter, is_run_key, time_rank
from funcclust.words import listing

SIGNATURE = re.compile(rb"CDF[\x01\x02\x05]")
SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")
EMPTY_SLOTS = "Empty slots of an array are not runs, and were left out"
_SCANNED_BYTES = 32 << 20
Groups = dict[str, xr.Dataset]


def read(path: Path, options: ReadOptions) -> FileSource | list[Batch]:
    groups = _open_groups(path)
    if len(groups) == 1:
        return LabelledFile(path, options, "/", groups)
    held = {name: frozenset(map(str, _series(data))) for name, data in groups.items() if _series(data)}
    if options.group is None and len(held) > 1 and "/" not in held and len(set(held.values())) == 1:
        files = {name: LabelledFile(path, options, name, groups) for name in held}
        return [run for name, file in files.items() for run in _runs_of(file, name, len(held))]
    asked = [name for name, variables in held.items() if variables.intersection(options.wanted)]
    default = asked[0] if len(asked) == 1 else "/" if "/" in held else None
    parts = {name: listing(sorted(variables)) for name, variables in held.items()}
    name, remarks = choose(parts, options, "group", default)
    file = LabelledFile(path, options, name, groups)
    file.remarks += remarks
    return file


def _series(data: xr.Dataset) -> list[Hashable]:
    """Return the variables that could be curves. A list of the runs' parameters has no time."""
    return [
        name
        for name, array in data.data_vars.items()
        if array.dtype.kind in "fiub" and array.size > 1
        if not time_rank(str(name)) and not all(is_run_key(str(dim)) for dim in array.dims)
    ]


def _runs_of(file: "LabelledFile", group: str, n_groups: int) -> Iterator[Batch]:
    """Return the runs of one among groups with the same variables. Its single numbers are their inputs."""
    check_size(8 * n_groups * file.n_curves * file.n_values, "choose a --group")
    file.inputs = file.scalars
    for batch in file.load(0, file.n_curves):
        names = [f"{group}/{name}" if file.n_curves > 1 else group for name in batch.names]
        yield replace(batch, names=names)


class LabelledFile(FileSource):
    def __init__(self, path: Path, options: ReadOptions, group: str, groups: Groups) -> None:
        super().__init__(path, options)
        self._group = group
        source, axis, remarks = self._content = self._lay_out(groups)
        self.n_curves, self.n_values = source.n_curves, source.layout.size
        self.variables, units = source.layout.variables, source.layout.units
        fixed = {str(name): array for name, array in source.data.variables.items() if not array.ndim}
        self.scalars = {name: array.values for name, array in fixed.items() if array.dtype.kind in "fiu"}
        self.is_one_array = axis is None or axis.ndim == 1
        if axis is None:
            self._times: Array = np.arange(source.data.sizes[source.time], dtype=float)
            self.schema = Schema(self.variables, units, POINT, layout=ARRAY)
        else:
            times, calendar, time_units = cf.times_of(axis.variable)
            self._times = times.astype(float)
            if not self.is_one_array:
                like = next(iter(source.arrays.values()))
                each = xr.DataArray(self._times, dims=axis.dims).broadcast_like(xr.DataArray(like))
                self._times = each.transpose(*source.dims, source.time).values.reshape(self.n_curves, -1)
            name = str(axis.attrs.get("long_name", axis.name))
            self.schema = Schema(self.variables, units, name, time_units, calendar, ARRAY)
        named = f"; curves are named by {listing(source.dims)}" if source.dims else ""
        self.remarks = [Remark(f"Labelled array; the time runs along {source.time!r}{named}"), *remarks]
        for name in source.left_out:
            self.remarks.append(Remark("Variables on other dimensions were left out", name))
        self._repeats = any(not source.data.get_index(dim).is_unique for dim in source.dims)
        if self._repeats:
            self.remarks.append(Remark(REPEATED, path.name))
        self._slots = _filled_slots(source)
        if self._slots is not None:
            self.n_curves = len(self._slots)
            first = int(np.searchsorted(self._slots - np.arange(self.n_curves), 1))
            count = f"{source.n_curves - self.n_curves:,} of {source.n_curves:,}"
            example = source.names(slice(first, first + 1))[0]
            detail = f"{count} in {path.name}, such as {example}"
            self.remarks.append(Remark(EMPTY_SLOTS, detail, Topic.WARNING))

    @cached_property
    def _content(self) -> tuple[LabelledSource, xr.DataArray | None, list[Remark]]:
        return self._lay_out(_open_groups(self.path))

    def _lay_out(self, groups: Groups) -> tuple[LabelledSource, xr.DataArray | None, list[Remark]]:
        """Return the curves, and apart from them their times, which may repeat or go back at a restart."""
        raw, group, remarks = groups[self._group], self._group, list[Remark]()
        while group != "/":  # A group inherits the coordinates of those around it.
            group = group.rpartition("/")[0] or "/"
            outer = groups[group].variables
            raw = raw.assign_coords({dim: outer[dim] for dim in raw.dims if dim in outer and dim not in raw})
        if exodus.TIME in raw:
            raw, told = exodus.as_curves(raw, self.options)
            remarks += told
        data, aside = cf.decoded(raw, self.options)
        remarks += [Remark("Bounds, flags and other ancillary variables were left out", key) for key in aside]
        data = cf.unragged(data) or data
        if "variable" in data.indexes and len(data.data_vars) == 1:  # This is what to_dataarray makes.
            data = next(iter(data.data_vars.values())).to_dataset("variable")
        dimension, axis = cf.find_time(data, self.options)
        along = {name: array for name, array in data.data_vars.variables.items() if dimension in array.dims}
        counts = {name for name, array in along.items() if array.ndim == 1 and _keeps_count(str(name), array)}
        clocks = {axis, dimension, *counts.difference(self.options.wanted)}
        series = {name: a for name, a in along.items() if name not in clocks and a.dtype.kind in "fiub"}
        # An axis of length one, such as a single station, makes no other kind of array.
        single = {dim for array in series.values() for dim in array.dims if array.sizes[dim] == 1}
        lacking = {name: list(single.difference(array.dims)) for name, array in series.items()}
        data = data.assign({name: data[name].expand_dims(dims) for name, dims in lacking.items() if dims})
        axes = {str(name): tuple(sorted(map(str, {*data[name].dims} - {dimension}))) for name in series}
        others = {name: data[name].dims for name in _series(data) if name not in along}
        timed = {
            str(dim): [str(name) for name, dims in others.items() if dim in dims]
            for dims in others.values()
            for dim in dims
            if time_rank(str(dim)) > 2 or " since " in str(data[dim].attrs.get("units"))
        }
        check_one_time({str(dimension): axes, **timed}, self.options)
        chosen, told_of_arrays = choose_arrays(axes, self.options)
        remarks += told_of_arrays
        curves = data.drop_vars([*clocks, *set(axes).difference(chosen)], errors="ignore")
        for name, array in curves.variables.items():
            if array.attrs.get("cf_role", "").endswith("_id") and array.ndim == 1:
                curves = curves.drop_vars([name]).assign_coords({array.dims[0]: array.values})
        source = LabelledSource(curves, str(dimension))
        labels = [name for name in source.left_out if set() < set(data[name].dims) <= set(source.dims)]
        source.data = source.data.set_coords(labels)
        source.left_out = [name for name in source.left_out if name not in labels]
        if axis is not None and not set(data[axis].dims) <= {*source.dims, dimension}:
            raise ValueError(f"its time {axis!r} does not fit its curves; name another with --time")
        if axis is not None and data[axis].ndim == 1 and source.recorded.exists:
            # Curves that funcclust read before, and that were saved since, bring their record along.
            times = {
                name: (array.dims, cf.times_of(array)[0], {"role": ROLE})
                for name, array in source.data.coords.variables.items()
                if array.attrs.get("role") == ROLE and is_time(name)
            }
            grid = Grid(cf.times_of(data[axis].variable)[0].astype(float))
            source.data = source.data.assign_coords(times)
            source.recorded = Recorded(source.data, source.dims, dimension, grid)
        return source, None if axis is None else data[axis], remarks

    def spans(self, size: int) -> list[Span]:
        if self.n_curves <= size:
            return [(0, self.n_curves)]
        spans = self._content[0].spans(8 * size * self.n_values)
        self.release()
        if self._slots is None:
            return spans
        return [(start, stop) for start, stop in np.searchsorted(self._slots, spans).tolist() if start < stop]

    def _batches(self, start: int, stop: int) -> list[Batch]:
        slots = np.arange(start, stop) if self._slots is None else self._slots[start:stop]
        source, record = self._content[0], None
        # Reading a stretch of rows is much faster than picking them from the file.
        stretch = slice(int(slots[0]), int(slots[-1]) + 1)
        picked = slice(None) if self._slots is None else slots - slots[0]
        names, coords = source.names(slots).astype(str), source.labels(slots)
        if self._repeats:
            names = np.char.add(np.char.add(names, "#"), slots.astype(str))
        if self.is_one_array and (record := source.record(stretch)):
            record = record.take(picked)
            if (record.ending != UNJUDGED).all():
                coords.pop(ENDING, None)
        values = [cf.valid_only(source.rows_of(key, stretch)[picked], a) for key, a in source.arrays.items()]
        times = self._times if self.is_one_array else self._times[slots]
        return self._ordered(Batch(names, self.schema, times, values, coords, record=record))


def _keeps_count(name: str, array: xr.Variable) -> bool:
    return time_rank(name) == 4 or is_counter(name) or " since " in str(array.attrs.get("units"))


def _filled_slots(source: LabelledSource) -> Integers | None:
    """Return the rows that hold values, or None if every row stands for a run.

    Axes such as model and member offer every combination, whether or not it was run. A single axis lists
    the runs, so an empty row there is a run that failed. So are the rows of a file with next to nothing.
    """
    if sum(size > 1 for size in source.shape) < 2:
        return None
    # A value at the first time settles a slot, so a full array is not read through.
    filled = np.zeros(source.n_curves, bool)
    for array in source.arrays.values():
        filled |= array.isel({source.time: 0}).compute().notnull().transpose(*source.dims).values.ravel()
    for span in () if filled.all() else source.spans(_SCANNED_BYTES):
        if not filled[rows := slice(*span)].all():
            filled[rows] = ~np.isnan(source.values(rows)).all(axis=(1, 2))
    return np.flatnonzero(filled) if 1 < filled.sum() < len(filled) else None


class _AnyName(netCDF4.Dataset):
    """A NetCDF file whose path need not be UTF-8: through Latin-1, any bytes come out as they went in."""

    def __init__(self, path: Path, mode: Any) -> None:
        super().__init__(os.fsencode(path).decode("latin-1"), mode, encoding="latin-1")

    def filepath(self, encoding: str | None = None) -> str:
        return super().filepath("latin-1")


def _open_groups(path: Path) -> Groups:
    """Return each group by its path, undecoded and unread."""
    if path.is_dir():
        opened = xr.open_groups(path, engine="zarr", cache=False, decode_cf=False, consolidated=False)
        return {name.strip("/") or "/": data for name, data in opened.items()}
    if SIGNATURE.match(first_bytes(path)):
        _check_length(path)
    backends: Any = xr.backends
    manager = backends.CachingFileManager(_AnyName, path, mode="r")
    stores = {name: backends.NetCDF4DataStore(manager, group=name) for name in _paths(manager.acquire())}
    groups = {}
    for name, store in stores.items():
        # xarray cannot hold a square matrix on one dimension twice, and it is no curve.
        squares = [key for key, held in store.ds.variables.items() if len(set(held.dimensions)) < held.ndim]
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            data = xr.open_dataset(store, engine="store", cache=False, decode_cf=False)
        groups[name.strip("/") or "/"] = data.drop_vars(squares)
    return groups


def _paths(group: Any) -> Iterator[str]:
    yield group.path
    for child in group.groups.values():
        yield from _paths(child)


def _check_length(path: Path) -> None:
    """Refuse a classic file that was cut off. The library notices that only in a memory map."""
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        with netCDF4.Dataset("map", memory=mapped) as data:
            data.set_auto_maskandscale(False)
            for variable in data.variables.values():
                if variable.size:
                    variable[(-1,) * variable.ndim]
    except (RuntimeError, PermissionError) as error:
        raise ValueError("it was cut off: it is shorter than its header says") from error
