"""MATLAB's .mat files. Structures and cell arrays become groups."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from funcclust.io.formats.array_file import ArrayFile
from funcclust.io.formats.groups import open_tree
from funcclust.io.formats.hdf5 import leaves
from funcclust.io.formats.modelica import read_result
from funcclust.io.options import ReadOptions
from funcclust.io.tables.pieces import Pieces, first_bytes
from funcclust.io.tables.table import check_size

SIGNATURE = re.compile(rb"(?s)MATLAB \d\.\d MAT-file|.{20}Aclass\0")


def open_file(path: Path, options: ReadOptions, alone: bool) -> Pieces | ArrayFile:
    if first_bytes(path)[20:26] == b"Aclass":
        return [read_result(_load(path, chars_as_strings=False))]
    return open_tree(path, options, alone, _arrays, "MATLAB file")


def _load(path: Path, **settings: bool) -> dict[str, Any]:
    import scipy.io

    check_size(path.stat().st_size, "save it with -v7.3")
    try:
        with path.open("rb") as file:
            return {
                name: held for name, held in scipy.io.loadmat(file, **settings).items() if name[:2] != "__"
            }
    except (scipy.io.matlab.MatReadError, TypeError, IndexError) as error:
        raise ValueError(f"it is not a whole MATLAB file ({error})") from error


def _arrays(path: Path) -> dict[str, Any]:
    if not first_bytes(path).startswith(b"MATLAB 7.3"):
        return dict(_flattened("", _load(path, simplify_cells=True)))
    import h5py

    # This version is HDF5, with the axes in reverse order.
    with h5py.File(path) as file:
        check_size(sum(array.nbytes for array in leaves(file).values()), "save it as plain HDF5")
        return dict(_flattened("", _resolved(file, file)))


def _resolved(item: Any, file: Any) -> Any:
    if hasattr(item, "items"):
        fields = {name: _resolved(child, file) for name, child in item.items() if not name.startswith("#")}
        # An array of structures is stored as one list for each field.
        listed = fields and all(
            isinstance(v, list) and "MATLAB_class" not in item[k].attrs for k, v in fields.items()
        )
        return (
            [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
            if listed
            else fields
        )
    if item.dtype == object:
        return [_resolved(file[reference], file) for reference in item[()].ravel()]
    if item.attrs.get("MATLAB_class") == b"char":
        return "".join(map(chr, item[()].ravel()))
    is_opaque = "MATLAB_empty" in item.attrs or "MATLAB_object_decode" in item.attrs
    return None if is_opaque else np.squeeze(item[()].T)


def _flattened(path: str, held: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(held, np.ndarray) and held.dtype == object:
        held = held.ravel().tolist()
    if isinstance(held, list) and held and all(isinstance(cell, str) for cell in held):
        yield path, np.array(held)
    elif isinstance(held, dict | list):
        children = held.items() if isinstance(held, dict) else enumerate(held, 1)
        for name, child in children:
            yield from _flattened(f"{path}/{name}".lstrip("/"), child)
    elif np.asarray(held).dtype.kind in "fiubU":
        yield path, np.asarray(held)
