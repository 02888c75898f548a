"""Find the curves, the grid, the names and the labels among arrays that have names, but no named axes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from funcclust.arrays import Array
from funcclust.curves.dates import encode_times
from funcclust.io.batch import POINT, Batch, Schema
from funcclust.io.notes import Remark
from funcclust.io.options import ABSENT, ReadOptions
from funcclust.io.vocabulary import is_run_key, made_unique, time_rank, unnamed_variables
from funcclust.words import listing

Arrays = dict[str, Any]  # NumPy arrays, or arrays in a file that are read when they are sliced.
_VALUE_KEYS = ("values", "value", "curves", "data", "X", "Y", "y", "arr_0")
_GRID_KEYS = ("grid", "tout", "tspan", "x")
_STATE_KEYS = ("y", "yout", "u", "sol", "state", "states")  # ODE solvers give their solution these names.
MOST_COMPONENTS = 12  # In a file or group of one run, a matrix this narrow is the state vector.
_CHANNEL_KEYS = ("channels", "variables")


@dataclass(frozen=True)
class _LazyVariable:
    """One variable of an array, as (n_curves, n_points). Only the curves that are asked for are read."""

    array: Any
    curve_axis: int
    time_axis: int
    variable: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape[self.curve_axis], self.array.shape[self.time_axis]

    def __getitem__(self, rows: slice) -> Array:
        axes = {self.curve_axis: rows, self.time_axis: slice(None)}
        index = tuple(axes.get(axis, self.variable) for axis in range(self.array.ndim))
        block = np.asarray(self.array[index])
        return block if self.curve_axis < self.time_axis else block.T


def is_plain_name(name: str) -> bool:
    """Tell whether a name says only that an array holds the values."""
    return name.lower() in _VALUE_KEYS[:4]


def unit_of(array: Any) -> str:
    attributes = getattr(array, "attrs", {})
    found = (attributes[key] for key in ("units", "unit", "Units", "Unit") if key in attributes)
    return str(text_of(next(found, "")).flat[0])


def text_of(cells: Any) -> Array:
    """Return an array in which bytes have become text."""
    cells = np.asarray(cells)
    cells = np.array(cells.tolist()) if cells.dtype.kind in "OT" else cells
    return np.char.decode(cells, errors="replace") if cells.dtype.kind == "S" else cells


def find_time(arrays: Arrays, options: ReadOptions) -> str | None:
    """Return the array that the user names as the time, or else one whose name says that it is."""
    axes = [key for key in arrays if arrays[key].ndim in (1, 2) and arrays[key].size > 1]
    if options.time not in (None, ABSENT, *axes):
        raise ValueError(f"it has no one-dimensional array {options.time!r}, only {listing(list(arrays))}")
    if options.time:
        return None if options.time == ABSENT else options.time
    ranks = {key: time_rank(key.rpartition("/")[2]) or key in _GRID_KEYS for key in axes}
    # A time has arrays along it. One for each curve must be called the time outright.
    axes = [key for key in axes if ranks[key] > 2 * (arrays[key].ndim - 1) and _along(arrays, key)]
    return max(axes, key=lambda key: (ranks[key], key != "x", -arrays[key].ndim), default=None)


def _along(arrays: Arrays, time: str | None) -> Arrays:
    shape = arrays[time].shape if time else ()
    numeric = {
        key: a for key, a in arrays.items() if key != time and a.dtype.kind in "fiub" and 0 < a.ndim < 4
    }
    return {key: a for key, a in numeric.items() if not shape or shape in [a.shape, *zip(a.shape)]}


def variables_of(array: Any, n_points: int | None = None, in_columns: bool = False) -> list[Any]:
    """Split an array (curves, points[, variables]) by variable. ``n_points`` may show another order."""
    if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 3 or not array.size:
        raise ValueError(
            f"it holds {array.dtype} of shape {array.shape}, not numbers as (curves, points[, variables])"
        )
    if array.ndim == 1:
        return [np.atleast_2d(array[:])]
    time_axis = 0 if in_columns else 1 if n_points in (None, array.shape[1]) else array.shape.index(n_points)
    others = [axis for axis in range(array.ndim) if axis != time_axis]
    curve_axis = others[0] if time_axis == 1 else max(others, key=array.shape.__getitem__)
    n_variables = array.size // array.shape[time_axis] // array.shape[curve_axis]
    return [_LazyVariable(array, curve_axis, time_axis, variable) for variable in range(n_variables)]


def unnamed_curves(values: list[Any], times: Array | None = None) -> Batch:
    time_name = POINT if times is None else "time"
    schema = Schema(unnamed_variables(len(values)), ("",) * len(values), time_name, layout="array")
    return Batch([], schema, np.arange(values[0].shape[1], dtype=float) if times is None else times, values)


def named_curves(arrays: Arrays, options: ReadOptions, alone: bool = True) -> Batch:
    """Take the largest arrays along the time as curves, and those with one item a curve as labels."""
    time = find_time(arrays, options)
    if not (numeric := _along(arrays, time)):
        raise ValueError(f"none of its arrays, {listing(list(arrays))}, holds curves")
    main = max(numeric, key=lambda key: (key in options.wanted, numeric[key].size, key in _VALUE_KEYS))
    shape = numeric[main].shape
    in_columns = len(shape) == 2 and options.layout == "columns"
    length = arrays[time].shape[0] if time and arrays[time].ndim == 1 else None
    shapes = (shape, shape[::-1]) if length and len(shape) == 2 and not in_columns else (shape,)
    keys = [key for key in numeric if numeric[key].shape in shapes]
    values = [each for key in keys for each in variables_of(numeric[key], length, in_columns)]
    remarks: tuple[Remark, ...] = ()
    if length and not (alone or options.layout) and _is_state(arrays, keys, values):
        values = [values[0][row : row + 1] for row in range(values[0].shape[0])]
        told = "A solver's solution was read as one run; if it holds several, pass --layout rows"
        remarks = (Remark(told, main),)
    batch = replace(unnamed_curves(values), remarks=remarks)
    n_variables, (n_curves, n_points) = len(batch.values), batch.values[0].shape
    channels = next((key for key in _CHANNEL_KEYS if np.shape(arrays.get(key, ())) == (n_variables,)), None)
    if channels:
        batch.schema = replace(batch.schema, variables=tuple(made_unique(_names(arrays[channels]))))
    elif len(keys) == n_variables:
        names = tuple(keys) if len(keys) > 1 or main not in _VALUE_KEYS else batch.schema.variables
        units = tuple(unit_of(numeric[key]) for key in keys)
        batch.schema = replace(batch.schema, variables=names, units=units)
    elif len(keys) > 1 or remarks:
        names = tuple(f"{key}_{i + 1}" for key in keys for i in range(n_variables // len(keys)))
        batch.schema = replace(batch.schema, variables=names)
    if time is not None:
        if length not in (None, n_points):
            raise ValueError(f"{time!r} has {length} points, but the curves have {n_points}")
        cells = text_of(arrays[time][:])
        batch.times, calendar = encode_times(cells.T if in_columns else cells)
        name, unit = "x" if time == "grid" else time, unit_of(arrays[time])
        batch.schema = replace(batch.schema, time_name=name, time_units=unit, calendar=calendar)
    for key, array in arrays.items():
        if key in (*keys, time, channels) or not array.ndim:
            continue
        if array.shape != (n_curves,):
            batch.remarks += (Remark("Arrays of another shape were left out", key),)
        elif (key in options.run or is_run_key(key.removesuffix("s"))) and not len(batch.names):
            batch.names = made_unique(_names(array))
        else:
            batch.coords[key] = ("label", text_of(array[:]))
    return batch


def _is_state(arrays: Arrays, keys: list[str], values: list[Any]) -> bool:
    """Tell whether a matrix is the state of one run: it is named so, and nothing names its few rows."""
    n_rows = values[0].shape[0]
    named = any(is_run_key(key.removesuffix("s")) and np.shape(a) == (n_rows,) for key, a in arrays.items())
    return len(values) == 1 and keys[0] in _STATE_KEYS and 1 < n_rows <= MOST_COMPONENTS and not named


def _names(array: Any) -> list[str]:
    return [name.removesuffix(".0").strip() for name in text_of(array[:]).astype(str).tolist()]
