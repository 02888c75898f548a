"""NumPy's .npy and .npz files."""

import zipfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from funcclust.arrays import Array
from funcclust.curves.dates import encode_times
from funcclust.io.batch import POINT, Batch, Schema
from funcclust.io.options import ReadOptions
from funcclust.io.sources.array_file import ArrayFile
from funcclust.io.timeline import advances
from funcclust.io.vocabulary import is_run_key, made_unique, time_rank, unnamed_variables
from funcclust.words import listing

MAX_NPZ_BYTES = 1 << 32
_VALUE_KEYS = ("values", "curves", "data", "X", "Y", "y", "arr_0")
_GRID_KEYS = ("grid", "x")
_CHANNEL_KEYS = ("channels", "variables")


class NumpyFile(ArrayFile):
    """A .npy file through a memory map, or the arrays of a .npz file."""

    def __init__(self, path: Path, options: ReadOptions, alone: bool) -> None:
        super().__init__(path, options, alone)
        whole = self._content
        self.n_curves, self.n_values = len(whole.values[0]), len(whole.values) * len(whole.times)
        self.variables = whole.schema.variables
        time = whole.schema.time_name
        where = "points are numbered from 0" if time == POINT else f"the time is {time!r}"
        self.remarks = [(f"NumPy array; {where}", ""), *whole.remarks]

    @cached_property
    def _content(self) -> Batch:
        if self.path.suffix.lower() == ".npy":
            return _plain_array(np.load(self.path, mmap_mode="r"), self.options, self.alone)
        with zipfile.ZipFile(self.path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_NPZ_BYTES:
                raise ValueError(
                    f"a .npz file is read whole, and this one is over {MAX_NPZ_BYTES >> 30} GiB; use .npy"
                )
        with np.load(self.path) as archive:
            return _archive(dict(archive), self.options)

    def _batch(self, start: int, stop: int) -> Batch:
        whole = self._content
        return Batch(
            whole.names[start:stop] if len(whole.names) else np.arange(start, stop),
            whole.schema,
            whole.times,
            [np.asarray(variable[start:stop]) for variable in whole.values],
            {name: (role, labels[start:stop]) for name, (role, labels) in whole.coords.items()},
        )


def _plain_array(array: Array, options: ReadOptions, alone: bool) -> Batch:
    """Curves in rows; or, if it is tall or on request, columns of which the first may be the time."""
    if array.dtype.names:
        return _archive({name: array[name] for name in array.dtype.names}, options)
    if array.ndim == 2 and array.dtype.kind in "fiu" and options.layout != "rows":
        tall = array.shape[0] > array.shape[1] > 1 and (array.shape[1] == 2 or not alone)
        timed = (tall or options.layout is not None) and advances(np.asarray(array[:10_000, 0], float))
        if timed or options.layout:
            columns = array[:, int(timed) :].T
            values = [columns] if options.layout == "columns" else list(columns[:, None])
            return _unnamed(values, np.asarray(array[:, 0], float) if timed else None)
    return _unnamed(_variables(array), None)


def _variables(array: Array) -> list[Array]:
    """Views of shape (n_curves, n_points)."""
    if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 3 or not array.size:
        raise ValueError(
            f"it holds {array.dtype} of shape {array.shape}, not numbers as (curves, points[, variables])"
        )
    return list(np.moveaxis(array, 2, 0)) if array.ndim == 3 else [np.atleast_2d(array)]


def _unnamed(values: list[Array], times: Array | None) -> Batch:
    time_name = POINT if times is None else "time"
    schema = Schema(unnamed_variables(len(values)), ("",) * len(values), time_name, layout="array")
    return Batch([], schema, np.arange(values[0].shape[1], dtype=float) if times is None else times, values)


def _archive(arrays: dict[str, Array], options: ReadOptions) -> Batch:
    """Find the curves, the grid, the names and the labels among named arrays."""
    axes = sorted((key for key in arrays if arrays[key].ndim == 1), key=lambda key: -time_rank(key))
    time = options.time or next((key for key in axes if time_rank(key) or key in _GRID_KEYS), None)
    if time is not None and time not in axes:
        raise ValueError(f"it has no one-dimensional array {time!r}, only {listing(list(arrays))}")
    numeric = {key: a for key, a in arrays.items() if key != time and a.dtype.kind in "fiub" and a.ndim}
    if time is not None:
        numeric = {key: a for key, a in numeric.items() if len(arrays[time]) in a.shape}
    if not numeric:
        raise ValueError(f"none of its arrays, {listing(list(arrays))}, holds curves")
    main = max(numeric, key=lambda key: (numeric[key].size, key in _VALUE_KEYS))
    keys = [key for key in numeric if numeric[key].shape == numeric[main].shape]
    in_columns = numeric[main].ndim == 2 and (
        options.layout == "columns" or (time is not None and numeric[main].shape[1] != len(arrays[time]))
    )
    oriented = [numeric[key].T if in_columns else numeric[key] for key in keys]
    batch = _unnamed([variable for array in oriented for variable in _variables(array)], None)
    n_curves, n_points = batch.values[0].shape
    channels = next(
        (key for key in _CHANNEL_KEYS if np.shape(arrays.get(key, ())) == (len(batch.values),)), None
    )
    if channels or (len(keys) == len(batch.values) and (len(keys) > 1 or main not in _VALUE_KEYS)):
        variables = tuple(made_unique(arrays[channels].astype(str).tolist() if channels else keys))
        batch.schema = replace(batch.schema, variables=variables)
    if time is not None:
        if len(arrays[time]) != n_points:
            raise ValueError(f"{time!r} has {len(arrays[time])} points, but the curves have {n_points}")
        batch.times, calendar = encode_times(arrays[time])
        batch.schema = replace(batch.schema, time_name="x" if time == "grid" else time, calendar=calendar)
    for key, array in arrays.items():
        if key in (*keys, time, channels):
            continue
        if array.shape != (n_curves,):
            batch.remarks += (("Arrays of another shape were left out", key),)
        elif (key in options.run or is_run_key(key.removesuffix("s"))) and not len(batch.names):
            batch.names = made_unique(array.astype(str).tolist())
        else:
            batch.coords[key] = ("label", array.astype(str) if array.dtype.kind == "S" else array)
    return batch
