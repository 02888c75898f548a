"""NetCDF files and Zarr stores."""

import os
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from funcclust.arrays import Integers
from funcclust.curves.dates import encode_times
from funcclust.curves.labelled import LabelledSource, time_dimension
from funcclust.curves.source import Span
from funcclust.io.batch import POINT, Batch, Schema
from funcclust.io.options import ReadOptions
from funcclust.io.sources.array_file import ArrayFile
from funcclust.io.vocabulary import find_name
from funcclust.words import listing

EMPTY_SLOTS = "Empty slots of an array are not runs, and were left out"
_SCANNED_BYTES = 32 << 20


class LabelledFile(ArrayFile):
    def __init__(self, path: Path, options: ReadOptions, alone: bool) -> None:
        super().__init__(path, options, alone)
        source, axis = self._content
        self.n_curves, self.n_values = source.n_curves, source.layout.size
        self.variables, units = source.layout.variables, source.layout.units
        if axis is None:
            self._times = np.arange(source.data.sizes[source.time], dtype=float)
            self._schema = Schema(self.variables, units, POINT, layout="array")
        else:
            times, calendar = encode_times(axis.values)
            self._times = times.astype(float)
            name, time_units = axis.attrs.get("long_name", axis.name), axis.attrs.get("units", "")
            self._schema = Schema(self.variables, units, str(name), str(time_units), calendar, "array")
        named = f"; curves are named by {listing(source.dims)}" if source.dims else ""
        self.remarks = [(f"Labelled array; the time runs along {source.time!r}{named}", "")]
        self.remarks += [("Variables on other dimensions were left out", name) for name in source.left_out]
        self._repeats = any(not source.data.get_index(dim).is_unique for dim in source.dims)
        if self._repeats:
            self.remarks.append(("Names are repeated, so the row number was added to each", path.name))
        self._slots = _filled_slots(source)
        if self._slots is not None:
            self.n_curves = len(self._slots)
            first = int(np.searchsorted(self._slots - np.arange(self.n_curves), 1))
            count = f"{source.n_curves - self.n_curves:,} of {source.n_curves:,}"
            example = source.names(slice(first, first + 1))[0]
            self.remarks.append((EMPTY_SLOTS, f"{count} in {path.name}, such as {example}"))

    @cached_property
    def _content(self) -> tuple[LabelledSource, xr.DataArray | None]:
        """The curves, and apart from them their times, which may repeat or go back at a restart."""
        data = _open_lazily(self.path)
        names = [str(name) for name in data.data_vars]
        wanted = {find_name(name, names) for name in self.options.wanted} - {None}
        if wanted:  # They may lie on fewer dimensions than the largest variable, which would be chosen.
            unwanted = [name for i, name in enumerate(names) if i not in wanted and data[name].ndim > 1]
            data = data.drop_vars(unwanted)
        dimension = str(time_dimension(data, self.options.time))
        along = [name for name in data.variables if data[name].dims == (dimension,)]
        axis = next((name for name in (self.options.time, "time", dimension) if name in along), None)
        source = LabelledSource(data.drop_vars([] if axis is None else [axis]), dimension)
        labels = [name for name in source.left_out if set() < set(data[name].dims) <= set(source.dims)]
        source.data = source.data.set_coords(labels)
        source.left_out = [name for name in source.left_out if name not in labels]
        return source, None if axis is None else data[axis]

    def spans(self, size: int) -> list[Span]:
        if self.n_curves <= size:
            return [(0, self.n_curves)]
        spans = self._content[0].spans(8 * size * self.n_values)
        if not self.alone:
            self.close()
        if self._slots is None:
            return spans
        return [(start, stop) for start, stop in np.searchsorted(self._slots, spans).tolist() if start < stop]

    def _batch(self, start: int, stop: int) -> Batch:
        slots = np.arange(start, stop) if self._slots is None else self._slots[start:stop]
        data = self._content[0].dataset(int(slots[0]), int(slots[-1]) + 1)
        if len(slots) < data.sizes["curve"]:
            data = data.isel(curve=slots - slots[0])
        names = data["curve"].values.astype(str)
        if self._repeats:
            names = np.char.add(np.char.add(names, "#"), slots.astype(str))
        coords = {
            str(name): (str(labels.attrs["role"]), labels.values)
            for name, labels in data.coords.items()
            if labels.attrs.get("role") in ("label", "input") and name not in ("status", "reason")
        }
        return Batch(names, self._schema, self._times, [data[name].values for name in self.variables], coords)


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


def _open_lazily(path: Path) -> xr.Dataset:
    if not path.is_dir():
        backends: Any = xr.backends
        store = backends.NetCDF4DataStore(backends.CachingFileManager(_AnyName, path, mode="r"))
        data = xr.open_dataset(store, cache=False, decode_cf=False)
    elif find_spec("zarr"):
        data = xr.open_dataset(path, engine="zarr", cache=False, decode_cf=False, consolidated=False)
    else:
        raise ValueError("Zarr stores need an extra: pip install 'funcclust[zarr]'")
    # Months and years have no fixed length, so times that are counted in them stay numbers.
    decoded = {
        str(name): not str(array.attrs.get("units")).startswith(("months since", "years since"))
        for name, array in data.variables.items()
    }
    return xr.decode_cf(data, decode_times=decoded, decode_timedelta=False)
