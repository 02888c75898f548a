"""HDF5 files and Zarr stores. Those that name their dimensions are read by the rules of NetCDF."""

import re
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from funcclust.io.formats import netcdf
from funcclust.io.formats.array_file import ArrayFile
from funcclust.io.formats.groups import open_tree
from funcclust.io.options import ReadOptions
from funcclust.io.tables.pieces import Pieces

SIGNATURE = re.compile(rb"\x89HDF\r\n")
ZARR_MARKERS = frozenset({"zarr.json", ".zgroup", ".zarray"})
_FILL_KEYS = ("_FillValue", "missing_value")


def open_file(path: Path, options: ReadOptions, alone: bool) -> Pieces | ArrayFile:
    if path.suffix.lower() in netcdf.SUFFIXES or _names_dimensions(path):
        return netcdf.open_file(path, options, alone)
    marks = (array.attrs.get(key) for array in leaves(_open(path)).values() for key in _FILL_KEYS)
    fills = (str(np.ravel(mark)[0]) for mark in marks if mark is not None)
    if options.missing is None and (named := set(fills) - {"nan"}):
        options = replace(options, missing=tuple(sorted(named)))
    return open_tree(path, options, alone, _arrays, "Zarr store" if path.is_dir() else "HDF5 file")


def _open(path: Path) -> Any:
    if not path.is_dir():
        import h5py

        return h5py.File(path, locking=False)
    if not find_spec("zarr"):
        raise ValueError("Zarr stores need an extra: pip install 'funcclust[zarr]'")
    import zarr

    return zarr.open(path, mode="r")


def _names_dimensions(path: Path) -> bool:
    return any(
        {"DIMENSION_LIST", "_Netcdf4Dimid", "_ARRAY_DIMENSIONS"}.intersection(array.attrs)
        or getattr(getattr(array, "metadata", None), "dimension_names", None)
        for array in leaves(_open(path)).values()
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


def _arrays(path: Path) -> dict[str, Any]:
    """Return the arrays, each field of a record as an array, and the groups' attributes as scalars."""
    root = _open(path)
    arrays = leaves(root)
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
