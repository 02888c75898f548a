"""MATLAB's .mat files, whose structures and cell arrays become groups, and Modelica results in them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from funcclust.arrays import Array
from funcclust.io.batch import Batch
from funcclust.io.formats.choices import remarked, run_along
from funcclust.io.formats.groups import read_tree
from funcclust.io.formats.hdf5 import leaves
from funcclust.io.formats.named_arrays import MOST_COMPONENTS
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.tables.axis import PATTERN, axis_evidence, is_ordered
from funcclust.io.tables.pieces import first_bytes
from funcclust.io.tables.table import check_size

SIGNATURE = re.compile(rb"(?s)MATLAB \d\.\d MAT-file|.{20}Aclass\0")
_MOST_PARAMETERS = 200


def read(path: Path, options: ReadOptions) -> Any:
    if first_bytes(path)[20:26] == b"Aclass":
        return _modelica_result(_load(path, chars_as_strings=False), options)
    arrays = _arrays(path)
    if len(arrays) == 1 and not options.layout and _is_signals(matrix := next(iter(arrays.values()))):
        signals = {f"{next(iter(arrays))}_{i}": row for i, row in enumerate(matrix[1:], 1)}
        told = "The first row is the time, as Simulink writes it; if each row is a run, pass --layout rows"
        return remarked(run_along("time", {"time": matrix[0], **signals}, options), Remark(told))
    return read_tree(arrays, options, "MATLAB file")


def _is_signals(matrix: Array) -> bool:
    """Tell whether a matrix is that of Simulink's block To File: a row of times, then one for each signal."""
    wide = (
        matrix.ndim == 2 and matrix.dtype.kind == "f" and len(matrix) <= min(MOST_COMPONENTS, matrix.shape[1])
    )
    return wide and is_ordered(matrix[0]) and axis_evidence(matrix[0], matrix[1:], expected=True) == PATTERN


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
        listed = (isinstance(v, list) and "MATLAB_class" not in item[k].attrs for k, v in fields.items())
        if fields and all(listed):
            return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
        return fields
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
    elif np.asarray(held).dtype.kind in "fiubUcV":
        yield path, np.asarray(held)


def _modelica_result(matrices: Mapping[str, Array], options: ReadOptions) -> list[Batch]:
    """Read a Modelica result. ``dataInfo`` gives the matrix, column and sign of each name."""
    kind = _lines(matrices["Aclass"])
    if "binTrans" in kind:
        matrices = {name: matrix.T for name, matrix in matrices.items() if name != "Aclass"}
    if "names" in matrices and "data" in matrices:  # Version 1.0 has a single matrix.
        names = _lines(matrices["names"])
        columns = dict(zip(names, matrices["data"].T, strict=True))
        return remarked(run_along(names[0], columns, options))
    if not {"name", "dataInfo", "data_2"} <= set(matrices):
        raise ValueError("it is a Modelica file without trajectories")
    names = _lines(matrices["name"])
    notes = _lines(matrices["description"]) if "description" in matrices else []
    curves, parameters = {}, {}
    for name, (block, column, *_) in zip(names, matrices["dataInfo"].astype(int), strict=True):
        if block == 1:
            parameters[name] = np.sign(column) * float(matrices["data_1"][0, abs(column) - 1])
        else:
            curves[name] = np.sign(column) * matrices["data_2"][:, abs(column) - 1]
    # A description ends with the unit, and perhaps that of the display: "Temperature [K|degC]".
    found = (re.search(r"\[([^\[\]|:]*)(?:\|[^\[\]]*)?\]$", note) for note in notes)
    units = {name: unit[1] for name, unit in zip(names, found, strict=False) if unit}
    remarks = (Remark(f"Over {_MOST_PARAMETERS} parameters are too many for inputs, and were left out"),)
    many = len(parameters) > _MOST_PARAMETERS
    # A parameter that is asked for as a variable is a constant curve.
    curves |= {
        name: np.full(len(matrices["data_2"]), parameters.pop(name))
        for name in options.wanted
        if name in parameters
    }
    run = run_along(names[0], curves, options, inputs={} if many else parameters, units=units)
    return remarked(run, *remarks * many)


def _lines(characters: Array) -> list[str]:
    return ["".join(row).strip("\0 ") for row in characters.tolist()]
