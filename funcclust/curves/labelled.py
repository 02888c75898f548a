"""xarray objects as curves: one dimension is time, and the others name the curve."""

import itertools
import math
import tempfile
from collections.abc import Hashable
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import xarray as xr

from funcclust.arrays import Array, Span, cut
from funcclust.curves.grid import Grid, is_dates
from funcclust.curves.record import Record
from funcclust.curves.recorded import Recorded
from funcclust.curves.source import Layout, Rows, Source, check_shape

_TIME_NAMES = ("time", "t", "times", "date", "datetime", "year", "step", "timestep", "grid")
_CURVE_NAMES = ("curve", "run", "member", "realization", "realisation", "sample", "case")
_VARIABLE_NAMES = ("variable", "variables", "channel", "channels")
# A slab of curves that is larger than this, once cut along stored chunks, goes through a scratch file.
_LARGEST_SLAB_BYTES = 256 << 20
_MOST_SKIPPED = 64  # It is quicker to read this many rows than to ask for one more by itself.


def time_dimension(data: xr.Dataset, time: str | None = None) -> Hashable:
    """Return the dimension along which curves run."""
    if time is not None:
        if time in data.variables and data[time].ndim == 1:
            return data[time].dims[0]
        if time not in data.dims:
            raise ValueError(f"There is no dimension {time!r}. Choose among {list(data.dims)}.")
        return time
    dims = [dim for dim in data.dims if data.sizes[dim] > 1] or list(data.dims)
    for found in (
        [dim for dim in dims if str(dim).lower() == "time"],
        [dim for dim in dims if data[dim].attrs.get("axis") == "T"],
        [dim for dim in dims if data[dim].dtype.kind == "m" or is_dates(data[dim].values)],
        [dim for dim in dims if str(dim).lower() in _TIME_NAMES],
        [dim for dim in dims if str(dim).lower() not in _CURVE_NAMES + _VARIABLE_NAMES],
    ):
        if len(found) == 1:
            return found[0]
    shapes = {variable.dims for variable in data.data_vars.values()}
    if len(shapes) == 1 and len(only := shapes.pop()) == 2:
        return only[1]
    raise ValueError(
        f"Any of the dimensions {dims} could be time. Rename one to 'time', or name it with "
        "funcclust.read(..., time=NAME) or --time."
    )


def _as_dataset(data: xr.DataArray | xr.Dataset) -> xr.Dataset:
    if isinstance(data, xr.Dataset):
        return data
    for dim in data.dims:
        if str(dim).lower() in _VARIABLE_NAMES:
            return data.assign_coords({dim: data[dim].values.astype(str)}).to_dataset(dim=dim)
    return data.to_dataset(name="y" if data.name is None else data.name)


class LabelledSource(Source):
    """A DataArray or Dataset, in memory or lazy, with its other dimensions flattened."""

    def __init__(self, data: xr.DataArray | xr.Dataset, time: str | None = None, grid: Any = None) -> None:
        dataset = _as_dataset(data)
        self.time = time_dimension(dataset, time)
        bounds = {variable.attrs.get("bounds") for variable in dataset.variables.values()}
        curves = {
            name: array.variable
            for name, array in dataset.data_vars.items()
            if self.time in array.dims and array.dtype.kind in "fiub" and name not in bounds
        }
        if not curves:
            raise ValueError(f"No variable of {list(dataset.data_vars)} holds numbers along {self.time!r}.")
        widest = max(curves.values(), key=lambda variable: (variable.ndim, variable.size))
        self.arrays = {name: array for name, array in curves.items() if set(array.dims) == set(widest.dims)}
        self.left_out = [str(name) for name in dataset.data_vars if name not in self.arrays]
        self.misshapen = [str(name) for name in curves if name not in self.arrays]
        self.dims = [dim for dim in widest.dims if dim != self.time]
        self.shape = [dataset.sizes[dim] for dim in self.dims]
        self.n_curves = math.prod(self.shape)
        check_shape((self.n_curves, dataset.sizes[self.time]))
        self.data = dataset
        self.in_memory = all(array._in_memory for array in self.arrays.values())
        self.axis = dataset[time if time in dataset.variables else self.time]
        labels = self.axis.values if grid is None and self.axis.name in dataset.variables else grid
        name, units = self.axis.attrs.get("long_name", self.axis.name), self.axis.attrs.get("units", "")
        self.layout = Layout(
            Grid.of(labels, dataset.sizes[self.time], str(name), str(units)),
            tuple(str(name) for name in self.arrays),
            tuple(str(array.attrs.get("units", "")) for array in self.arrays.values()),
            named=isinstance(data, xr.Dataset) or len(self.arrays) > 1 or data.name is not None,
            variable_axis=len(self.arrays) > 1,
            recipe=str(dataset.attrs.get("recipe", "")),
        )
        self.named = any(dim in dataset.coords for dim in self.dims) or len(self.dims) > 1
        self.resolutions = [float(array.attrs.get("resolution", 0)) for array in self.arrays.values()]
        self._chunks = {**widest.encoding.get("preferred_chunks", {}), **widest.chunksizes}

    def values(self, rows: Rows) -> Array:
        if len(self.arrays) == 1:
            return self.rows_of(next(iter(self.arrays)), rows)[:, None, :]
        if self._stacked is not None:
            return self._stacked[rows]
        kind = np.result_type(*(array.dtype for array in self.arrays.values()))
        values = np.empty((len(super().names(rows)), *self.layout.shape), kind)
        for column, name in enumerate(self.arrays):  # Stacking would hold every value twice.
            values[:, column] = self.rows_of(name, rows)
        return values

    @cached_property
    def _stacked(self) -> Array | None:
        """The one array of which the variables are slices, as they are after `read`. It spares a copy."""
        held = list(self._held.values()) if self.in_memory else []
        whole = held[0].base if held else None
        if not isinstance(whole, np.ndarray) or whole.shape != (self.n_curves, *self.layout.shape):
            return None
        places = [variable.__array_interface__ for variable in whole.swapaxes(0, 1)]
        return whole if places == [variable.__array_interface__ for variable in held] else None

    def names(self, rows: Rows) -> Array:
        if len(self.dims) == 1:
            return _as_names(self._coordinate(self.dims[0], rows))
        if not self.dims:
            return super().names(rows)
        parts = [_as_names(self._coordinate(dim, rows)).astype(str) for dim in self.dims]
        return reduce(lambda left, right: np.char.add(np.char.add(left, "/"), right), parts)

    def record(self, rows: Rows) -> Record | None:
        if not self.recorded.exists:
            return None
        return self._whole_record.take(rows) if self.in_memory else self._record_of(rows)

    @cached_property
    def _whole_record(self) -> Record:
        return self._record_of(slice(None))

    def _record_of(self, rows: Rows) -> Record:
        values = (self.rows_of(name, rows) for name in self.arrays)
        column = partial(self._coordinate, rows=rows)
        return self.recorded.of(len(super().names(rows)), column, self.layout.variables, values)

    @cached_property
    def recorded(self) -> Recorded:
        return Recorded(self.data, self.dims, self.time, self.layout.grid)

    def reasons(self, rows: Rows) -> Array | None:
        return self._coordinate("reason", rows) if "reason" in self.data.coords else None

    def spans(self, max_bytes: int) -> list[Span]:
        if self.in_memory or self._slab is None:
            return super().spans(max_bytes)
        period, slab = self._slab
        pieces = cut(period, self._rows_within(max_bytes, slab))
        return [(at + start, at + stop) for at in range(0, self.n_curves, period) for start, stop in pieces]

    def dask_arrays(self) -> list[Any]:
        # Whole trailing dimensions in each chunk let Dask flatten them without a shuffle.
        whole = dict.fromkeys([*self.dims[1:], self.time], -1)
        arrays = [array.chunk(whole).transpose(*self.dims, self.time).data for array in self.arrays.values()]
        return [array.reshape(self.n_curves, -1) for array in arrays]

    def labels(self, rows: Rows) -> dict[str, tuple[str, Array]]:
        """Return the labels and inputs of these rows, by name and with their roles."""
        return {
            str(name): (role, self._coordinate(name, rows))
            for name, coordinate in self.data.coords.variables.items()
            if coordinate.dims and set(coordinate.dims) <= set(self.dims)
            if name not in ("curve", "time", "status", "reason")
            if (role := coordinate.attrs.get("role", "label")) in ("label", "input")
        }

    def _coordinate(self, name: Hashable, rows: Rows) -> Array:
        # Making a DataArray takes long where there are hundreds of coordinates.
        coordinate = self.data.variables[name] if name in self.data.variables else self.data[name]
        values = np.asarray(coordinate.values)
        values = values.astype(object) if values.dtype.kind == "T" else values  # Zarr has a type for text.
        if len(self.dims) == values.ndim == 1:
            return values[rows]
        numbers = super().names(rows)
        if not values.ndim:
            return np.full(len(numbers), values)
        position = dict(zip(self.dims, np.unravel_index(numbers, self.shape), strict=True))
        return np.asarray(values[tuple(position[dim] for dim in coordinate.dims)])

    def rows_of(self, name: Hashable, rows: Rows) -> Array:
        is_held = self.in_memory or self._slab is None
        if is_held and self._held[name].ndim == 2:
            return self._held[name][rows]
        places = np.unravel_index(super().names(rows), self.shape)
        if is_held:
            return self._held[name][places]
        most = min(_MOST_SKIPPED * len(places[0]), _LARGEST_SLAB_BYTES // (32 * len(self.layout.grid)))
        if not isinstance(rows, slice) and math.prod(np.ptp(at) + 1 for at in places) > max(most, 1):
            return np.concatenate([self.rows_of(name, half) for half in np.array_split(rows, 2)])
        # The box around the rows is loaded first, since a lazy transpose or stack would load far more.
        box = {dim: slice(at.min(), at.max() + 1) for dim, at in zip(self.dims, places, strict=True)}
        values = self.arrays[name].isel(box).compute().transpose(*self.dims, self.time).values
        return np.asarray(values[tuple(at - at.min() for at in places)])

    @cached_property
    def _held(self) -> dict[Hashable, Array]:
        held = {}
        for name, array in self.arrays.items():
            values = array.values if self.in_memory else self._spill(array)
            held[name] = np.atleast_2d(values.transpose(array.get_axis_num((*self.dims, self.time))))
        return held

    def _spill(self, array: xr.Variable) -> Array:  # type: ignore[type-arg, unused-ignore]
        """Copy chunk by chunk to a scratch file, so that no stored chunk is decoded twice."""
        pieces = [
            [slice(*span) for span in cut(size, self._chunk(dim, default=size))]
            for dim, size in array.sizes.items()
        ]
        with tempfile.TemporaryFile() as scratch:
            # Written out first, because a full disk under a memory map kills the process.
            for start, stop in cut(array.nbytes, 1 << 24):
                scratch.write(bytes(stop - start))
            scratch.flush()
            copy = np.memmap(scratch, array.dtype, "r+", shape=array.shape)
        for box in itertools.product(*pieces):
            copy[box] = array[box].values
        return copy

    def _chunk(self, dim: Hashable, default: int = 1) -> int:
        return int(np.max(self._chunks.get(dim, default)))

    @cached_property
    def _slab(self) -> tuple[int, int] | None:
        """Return (period, slab): within each period of rows, slabs hold whole stored chunks."""
        for depth, dim in enumerate(self.dims):
            slab = self._chunk(dim) * math.prod(self.shape[depth + 1 :])
            if 8 * slab * self.layout.size <= _LARGEST_SLAB_BYTES:
                return math.prod(self.shape[depth:]), slab
            if self._chunk(dim) > 1:
                break
        return None


def _as_names(labels: Array) -> Array:
    if labels.dtype.kind == "S":
        return np.char.decode(labels, errors="replace")
    if len(labels) and isinstance(labels[0], tuple):
        return np.array(["/".join(map(str, label)) for label in labels])
    return labels
