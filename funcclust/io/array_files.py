"""NumPy, NetCDF and Zarr files, read lazily."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from funcclust.arrays import Array
from funcclust.curves.labelled import LabelledSource, time_dimension
from funcclust.curves.source import cut
from funcclust.io.batch import POINT, Batch, Schema, Span, spread
from funcclust.io.dates import encode_times
from funcclust.io.notes import Remark, listing
from funcclust.io.options import Options
from funcclust.io.paths import is_zarr
from funcclust.io.pieces import blaming
from funcclust.io.timeline import advances, in_order
from funcclust.io.vocabulary import is_run_key, made_unique, time_rank, unnamed_variables

NUMPY_SUFFIXES = (".npy", ".npz")
LABELLED_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf", ".h5", ".hdf5", ".zarr")
MAX_NPZ_BYTES = 1 << 32
_SAMPLE_PLACES = 16
_SAMPLE_VALUES = 1 << 22
_VALUE_KEYS = ("values", "curves", "data", "X", "Y", "y", "arr_0")
_GRID_KEYS = ("grid", "x")
_CHANNEL_KEYS = ("channels", "variables")


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() in NUMPY_SUFFIXES + LABELLED_SUFFIXES or (path.is_dir() and is_zarr(path))


def open_array(path: Path, options: Options, alone: bool) -> "ArraySource":
    return (NumpySource if path.suffix.lower() in NUMPY_SUFFIXES else LabelledFile)(path, options, alone)


class ArraySource:
    """The curves of one array file. The open file is not pickled: each process opens its own."""

    n_curves: int
    n_values: int  # In one curve.
    variables: tuple[str, ...]

    def __init__(self, path: Path, options: Options, alone: bool) -> None:
        self.path, self.options, self.alone = path, options, alone
        self.prefix = ""
        self.remarks: list[Remark] = []

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_content"}

    def close(self) -> None:
        self.__dict__.pop("_content", None)

    def _batch(self, start: int, stop: int) -> Batch:
        raise NotImplementedError

    def load(self, start: int, stop: int) -> Iterator[Batch]:
        with blaming(self.path):
            batch = self._batch(start, stop)
        if not self.alone:  # Thousands of files cannot all stay open.
            self.close()
        batch.values = [
            v if v.dtype.kind == "f" and v.dtype.isnative else v.astype(float) for v in batch.values
        ]
        if self.prefix:
            batch.names = np.char.add(f"{self.prefix}/", np.asarray(batch.names).astype(str))
        batch.origin = self.path.name
        yield in_order(batch)

    def spans(self, size: int) -> list[Span]:
        return cut(self.n_curves, size)

    def sample(self, count: int) -> list[Batch]:
        if self.n_curves * self.n_values <= _SAMPLE_VALUES * self.alone or self.n_curves <= count:
            return list(self.load(0, self.n_curves))
        spans = cut(self.n_curves, max(1, count // _SAMPLE_PLACES))
        return [
            batch for i in spread(len(spans), min(count, _SAMPLE_PLACES)) for batch in self.load(*spans[i])
        ]


class NumpySource(ArraySource):
    """A .npy file through a memory map, or the arrays of a .npz file."""

    def __init__(self, path: Path, options: Options, alone: bool) -> None:
        super().__init__(path, options, alone)
        whole = self._content
        self.n_curves, self.n_values = len(whole.values[0]), len(whole.values) * len(whole.times)
        self.variables = whole.schema.variables
        if not self.n_curves:
            raise ValueError("it holds no curves")
        where = (
            "points are numbered from 0"
            if whole.schema.time_name == POINT
            else f"the time is {whole.schema.time_name!r}"
        )
        self.remarks = [
            (f"NumPy array with {'one run' if self.n_curves == 1 else 'many curves'}; {where}", "")
        ]
        self.remarks += whole.remarks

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
            return _archive(dict(archive), self.options, self.alone)

    def _batch(self, start: int, stop: int) -> Batch:
        whole = self._content
        return Batch(
            whole.names[start:stop] if len(whole.names) else np.arange(start, stop),
            whole.schema,
            whole.times,
            [np.asarray(variable[start:stop]) for variable in whole.values],
            {name: (role, labels[start:stop]) for name, (role, labels) in whole.coords.items()},
        )


def _plain_array(array: Array, options: Options, alone: bool) -> Batch:
    """Curves in rows; or, among other files or on request, one run with its time in the first column."""
    if array.dtype.names:
        return _archive({name: array[name] for name in array.dtype.names}, options, alone)
    if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 3:
        raise ValueError(
            f"it holds {array.dtype} of shape {array.shape}, not numbers as (curves, points[, variables])"
        )
    if array.ndim == 2 and options.layout != "rows":
        tall = array.shape[0] > array.shape[1] > 1 and (array.shape[1] == 2 or not alone)
        timed = (tall or options.layout is not None) and advances(np.asarray(array[:10_000, 0], float))
        if timed or options.layout:
            columns = array[:, int(timed) :].T
            values = [columns] if options.layout == "columns" else list(columns[:, None])
            return _unnamed(values, np.asarray(array[:, 0], float) if timed else None)
    array = np.atleast_2d(array)
    return _unnamed([array] if array.ndim == 2 else list(np.moveaxis(array, 2, 0)), None)


def _unnamed(values: list[Array], times: Array | None) -> Batch:
    schema = Schema(
        unnamed_variables(len(values)),
        ("",) * len(values),
        POINT if times is None else "time",
        layout="array",
    )
    return Batch([], schema, np.arange(values[0].shape[1], dtype=float) if times is None else times, values)


def _archive(arrays: dict[str, Array], options: Options, alone: bool) -> Batch:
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
    layout = options.layout
    if time is not None and numeric[main].ndim == 2:
        layout = layout or ("rows" if numeric[main].shape[1] == len(arrays[time]) else "columns")
    parts = [
        _plain_array(
            numeric[key].T if layout == "columns" else numeric[key],
            replace(options, layout=layout and "rows"),
            alone,
        )
        for key in keys
    ]
    batch = replace(parts[0], values=[variable for part in parts for variable in part.values])
    n_curves, n_points = batch.values[0].shape
    channels = next((key for key in _CHANNEL_KEYS if np.shape(arrays.get(key)) == (len(batch.values),)), None)
    variables = unnamed_variables(len(batch.values))
    if channels or (len(keys) == len(batch.values) and (len(keys) > 1 or main not in _VALUE_KEYS)):
        variables = tuple(made_unique(arrays[channels].astype(str).tolist() if channels else keys))
    batch.schema = replace(batch.schema, variables=variables, units=("",) * len(variables))
    if time is not None:
        if len(arrays[time]) != n_points:
            raise ValueError(f"{time!r} has {len(arrays[time])} points, but the curves have {n_points}")
        batch.times, calendar = encode_times(arrays[time])
        batch.schema = replace(batch.schema, time_name=time, calendar=calendar)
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


class LabelledFile(ArraySource):
    """A NetCDF file or a Zarr store."""

    def __init__(self, path: Path, options: Options, alone: bool) -> None:
        super().__init__(path, options, alone)
        source = self._content
        self.n_curves, self.n_values = source.n_curves, source.layout.size
        self.variables = source.layout.variables
        named = f"; curves are named by {listing(source.dims)}" if source.dims else ""
        self.remarks = [(f"Labelled array; the time is {source.time!r}{named}", "")]
        self.remarks += [("Variables on other dimensions were left out", name) for name in source.left_out]
        self._repeats = any(not source.data.get_index(dim).is_unique for dim in source.dims)
        if self._repeats:
            self.remarks.append(("Names are repeated, so the row number was added to each", path.name))

    @cached_property
    def _content(self) -> LabelledSource:
        engine = "zarr" if self.path.is_dir() else "netcdf4"
        if engine == "zarr":
            try:
                import zarr  # noqa: F401
            except ImportError as error:
                raise ValueError("Zarr stores need an extra: pip install 'funcclust[zarr]'") from error
        data = xr.open_dataset(
            self.path,
            engine=engine,
            cache=False,
            decode_times=False,
            **({"consolidated": False} if engine == "zarr" else {}),
        )
        # "months since" has no meaning in most calendars, so such times stay numbers.
        vague = {
            name: False
            for name, array in data.variables.items()
            if str(array.attrs.get("units")).startswith(("months since", "years since"))
        }
        data = xr.decode_cf(data, decode_times=vague or True, decode_timedelta=False)  # type: ignore[arg-type]
        if self.options.wanted:
            wanted = {name.casefold() for name in self.options.wanted}
            if any(str(name).casefold() in wanted for name in data.data_vars):
                data = data.drop_vars(
                    [
                        name
                        for name in data.data_vars
                        if str(name).casefold() not in wanted
                        and name != self.options.time
                        and data[name].ndim > 1
                    ]
                )
        time = time_dimension(data, self.options.time)
        axis = self.options.time if self.options.time in data.variables else time
        self._axis = data[axis].variable.copy(deep=True) if axis in data.variables else None
        # Numbered points stand in for the times, which may repeat or go back at a restart.
        source = LabelledSource(data.drop_vars([axis], errors="ignore"), str(time))
        known = [
            name for name in source.left_out if set(data[name].dims) <= set(source.dims) and data[name].ndim
        ]
        source.data = source.data.set_coords(known)
        source.left_out = [name for name in source.left_out if name not in known]
        return source

    def close(self) -> None:
        if "_content" in self.__dict__:
            self._content.data.close()
        super().close()

    def spans(self, size: int) -> list[Span]:
        spans = self._content.spans(8 * size * self.n_values)
        if not self.alone:
            self.close()
        return spans

    def _batch(self, start: int, stop: int) -> Batch:
        source = self._content
        data = source.dataset(start, stop)
        variables = tuple(map(str, data.data_vars))
        schema = Schema(
            variables, tuple(str(data[name].attrs["units"]) for name in variables), POINT, layout="array"
        )
        times = np.arange(data.sizes["time"], dtype=float)
        if self._axis is not None:
            times, calendar = encode_times(self._axis.values)
            name = str(self._axis.attrs.get("long_name", self.options.time or source.time))
            schema = replace(
                schema, time_name=name, time_units=str(self._axis.attrs.get("units", "")), calendar=calendar
            )
        names = data["curve"].values.astype(str)
        if self._repeats:
            names = np.char.add(np.char.add(names, "#"), np.arange(start, stop).astype(str))
        coords = {
            str(name): (str(labels.attrs["role"]), labels.values)
            for name, labels in data.coords.items()
            if labels.attrs.get("role") in ("label", "input") and name not in ("status", "reason")
        }
        return Batch(names, schema, times, [data[name].values for name in variables], coords)
