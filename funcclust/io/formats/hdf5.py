"""HDF5 files and Zarr stores. Those that name their dimensions are read by the rules of NetCDF."""

import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from funcclust.arrays import Array
from funcclust.io.formats import netcdf
from funcclust.io.formats.groups import read_tree
from funcclust.io.options import ReadOptions

SIGNATURE = re.compile(rb"\x89HDF\r\n")
ZARR_MARKERS = frozenset({"zarr.json", ".zgroup", ".zarray"})
_PACKING = ("_FillValue", "missing_value", "scale_factor", "add_offset")


def read(path: Path, options: ReadOptions) -> Any:
    if path.suffix.lower() in netcdf.SUFFIXES:
        return netcdf.read(path, options)
    if _names_dimensions(root := _open(path)):
        with suppress(AttributeError):  # netCDF4 fails so on scales that lie in another group.
            return netcdf.read(path, options)
    return read_tree(_arrays(root), options, "Zarr store" if path.is_dir() else "HDF5 file")


@dataclass(frozen=True)
class _Packed:
    """An array whose attributes mark its missing values or scale it. It is unpacked when it is sliced."""

    stored: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stored, name)

    def __getitem__(self, index: Any) -> Array:
        cells, attrs = np.asarray(self.stored[index]), self.stored.attrs
        fills = np.concatenate([np.ravel(attrs.get(key, [])).astype(cells.dtype) for key in _PACKING[:2]])
        scale, offset = np.ravel(attrs.get("scale_factor", 1.0))[0], np.ravel(attrs.get("add_offset", 0.0))[0]
        return np.where(np.isin(cells, fills), np.nan, cells * float(scale) + offset)


def _open(path: Path) -> Any:
    if not path.is_dir():
        import h5py

        try:
            return h5py.File(path, locking=False)
        except OSError:  # If this process has the file open, HDF5 insists on the same way of locking.
            return h5py.File(path)
    if not find_spec("zarr"):
        raise ValueError("Zarr stores need an extra: pip install 'funcclust[zarr]'")
    import zarr

    return zarr.open(path, mode="r")


def _names_dimensions(root: Any) -> bool:
    return any(
        {"DIMENSION_LIST", "_Netcdf4Dimid", "_ARRAY_DIMENSIONS"}.intersection(array.attrs)
        or getattr(getattr(array, "metadata", None), "dimension_names", None)
        for array in leaves(root).values()
    )


def leaves(root: Any) -> dict[str, Any]:
    """Return each array by its path. Links are not followed: they may loop, or lead to other files."""
    if hasattr(root, "shape"):
        return {"values": root}
    found: dict[str, Any] = {}
    if hasattr(root, "visititems"):
        root.visititems(found.__setitem__)
    else:
        found.update(root.members(max_depth=None))
    return {name: array for name, array in found.items() if getattr(array, "shape", None) is not None}


def _arrays(root: Any) -> dict[str, Any]:
    """Return the arrays, each field of a record as an array, and the groups' attributes as scalars."""
    arrays = {
        name: _Packed(array) if array.dtype.kind in "fiu" and set(_PACKING) & set(array.attrs) else array
        for name, array in leaves(root).items()
    }
    groups = {name.rpartition("/")[0] for name in arrays} - {""}
    if any("pandas_type" in root[group].attrs for group in groups):
        raise ValueError("it is a store of pandas; save it as Parquet, or pass reader=pandas.read_hdf")
    scalars = {
        f"{group}/{name}": np.asarray(value)
        for group in sorted(groups)
        for name, value in root[group].attrs.items()
        if np.ndim(value) == 0 and np.asarray(value).dtype.kind in "fiubSU"
    }
    return scalars | {
        "/".join(filter(None, (name, field))): array[field] if field else array
        for name, array in arrays.items()
        for field in array.dtype.names or [""]
    }
