"""Find the curves, the grid, the names and the labels among arrays that have names, but no named axes."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from funcclust.arrays import Array
from funcclust.curves.dates import encode_times
from funcclust.io.batch import ARRAY, POINT, Batch, Schema
from funcclust.io.failures import choice
from funcclust.io.formats.choices import check_one_time, choose_arrays
from funcclust.io.notes import Remark
from funcclust.io.options import ABSENT, ReadOptions
from funcclust.io.tables.axis import is_ordered, smoothness
from funcclust.io.timeline import advances
from funcclust.io.vocabulary import (
    is_counter,
    is_run_key,
    is_solver_clock,
    made_unique,
    says_inputs,
    time_rank,
    unnamed_variables,
)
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


def _along(arrays: Arrays, time: str) -> Arrays:
    """Return the arrays of numbers that have an axis as long as the time."""
    numeric = {key: a for key, a in numbers_among(arrays).items() if key != time and a.ndim < 4}
    return {key: a for key, a in numeric.items() if arrays[time].shape in [a.shape, *zip(a.shape)]}


def _largest(arrays: Arrays, options: ReadOptions) -> Arrays:
    """Return the curves of a file without a time. Among matrices, size is no proof: one may be a design."""
    shapes = {key: array.shape for key, array in numbers_among(arrays).items() if array.ndim < 4}
    named = [key for key in shapes if key in options.wanted] or list(filter(is_plain_name, shapes))
    rivals = {shapes[key] for key in named or shapes if len(shapes[key]) > 1}
    if len(rivals) > 1:
        answers = {f"--variables {key}": f"of shape {own}" for key, own in shapes.items() if own in rivals}
        raise choice("It has no time that shows which of its arrays hold the curves.", answers)
    largest = max(rivals or shapes.values(), key=math.prod, default=None)
    return {key: arrays[key] for key in shapes if shapes[key] == largest}


def numbers_among(arrays: Arrays) -> Arrays:
    return {
        name: array
        for name, array in arrays.items()
        if array.ndim and array.size and array.dtype.kind in "fiub"
    }


def variables_of(array: Any, time_axis: int) -> list[Any]:
    """Split an array (curves, points[, variables]), or one with the time on another axis, by variable."""
    if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 3 or not array.size:
        raise ValueError(
            f"it holds {array.dtype} of shape {array.shape}, not numbers as (curves, points[, variables])"
        )
    if array.ndim == 1:
        return [np.atleast_2d(array[:])]
    others = [axis for axis in range(array.ndim) if axis != time_axis]
    curve_axis = others[0] if time_axis == 1 else max(others, key=array.shape.__getitem__)
    n_variables = array.size // array.shape[time_axis] // array.shape[curve_axis]
    return [_LazyVariable(array, curve_axis, time_axis, variable) for variable in range(n_variables)]


def array_curves(values: list[Any], times: Array | None = None, **known: Any) -> Batch:
    """Return numbered curves, with what is ``known`` of their `Schema`."""
    n_curves, n_points = values[0].shape
    schema = Schema(unnamed_variables(len(values)), ("",) * len(values), POINT if times is None else "time")
    times = np.arange(n_points, dtype=float) if times is None else times
    return Batch(range(n_curves), replace(schema, layout=ARRAY, **known), times, values)


def named_curves(arrays: Arrays, options: ReadOptions, in_rows: bool = False) -> Batch:
    """Take the arrays along the time as curves. They lie ``in_rows`` if that is the format's custom."""
    time = find_time(arrays, options)
    if not (along := _along(arrays, time) if time else _largest(arrays, options)):
        raise ValueError(f"none of its arrays, {listing(list(arrays))}, holds curves")
    copies = [key for key in along if time and time_rank(key) > 2 and along[key].shape == arrays[time].shape]
    copies = [key for key in copies if np.array_equal(along[key][...], arrays[str(time)][...])]
    apart = {key: array for key, array in numbers_among(arrays).items() if key not in (time, *along)}
    clocks = [key for key in apart if time_rank(key) > 2 and apart[key].ndim == 1 < apart[key].size]
    # A time for each run, such as that of its peak, is in no order.
    timed = {
        key: _along(apart, key) for key in clocks if time and is_ordered(np.asarray(apart[key][:], float))
    }
    counts = [key for key in along if along[key].ndim == 1 and _keeps_count(key, along[key], options)]
    offered = along
    along = {key: along[key] for key in along if key not in copies + counts} or along
    check_one_time({str(time): along} | {key: held for key, held in timed.items() if held}, options)
    axes = {
        key: _time_axis(key, array, arrays.get(str(time)), options, in_rows) for key, array in along.items()
    }
    if time is None and not (in_rows or options.time):
        time = _unnamed_time(arrays, along, axes)
    widths = {key: np.delete(array.shape, axes[key]) for key, array in along.items()}
    is_state = time is not None and _is_state(arrays, widths, axes, options, in_rows)
    # An array with an item for each run is a label, even if there are as many runs as times.
    sizes = {key: tuple(f"of {n:,} rows" for n in own if not is_state) for key, own in widths.items()}
    n_rows = {own[0] for own in widths.values() if len(own) and not is_state}
    keys, remarks = choose_arrays(
        {k: own for k, own in sizes.items() if own or along[k].size not in n_rows}, options
    )
    parts = {key: variables_of(along[key], axes[key]) for key in keys}
    if is_state:
        parts = {key: list(held[:][:, None]) for key, (held,) in parts.items()}
        told = "A solver's solution was read as one run; if it holds several, pass --layout rows"
        remarks += [Remark(told, key) for key in keys if len(parts[key]) > 1]
    values = [variable for held in parts.values() for variable in held]
    channels = next((key for key in _CHANNEL_KEYS if np.shape(arrays.get(key, ())) == (len(values),)), None)
    names = [
        key if len(held) == 1 else f"{key}_{i + 1}" for key, held in parts.items() for i in range(len(held))
    ]
    known: dict[str, Any] = {"units": tuple(unit_of(along[key]) for key in parts for _ in parts[key])}
    plain = len(keys) == 1 and (in_rows or not is_state) and (keys[0] in _VALUE_KEYS or len(names) > 1)
    if channels or not plain or names[0] in options.wanted or (is_state and len(names) > 1):
        known["variables"] = tuple(_names(arrays[channels]) if channels else names)
    times = None
    if time is not None:
        cells = text_of(arrays[time][:])
        times, known["calendar"] = encode_times(cells if axes[keys[0]] else cells.T)
        if cells.ndim == 1 and not options.time:
            _check_advance(time, times, offered)
        known |= {"time_name": "x" if time == "grid" else time, "time_units": unit_of(arrays[time])}
    others = {key: arrays[key] for key in arrays if key not in (*keys, time, channels)}
    return _described(replace(array_curves(values, times, **known), remarks=tuple(remarks)), others, options)


def _keeps_count(name: str, array: Any, options: ReadOptions) -> bool:
    """Tell whether a series is the solver's clock or its count of steps, and is not asked for."""
    if name in options.wanted or not (is_counter(name) or is_solver_clock(name)):
        return False
    cells = np.asarray(array[:], float)
    return is_ordered(cells) and not (cells % 1).any() if is_counter(name) else bool((cells >= 0).all())


def _check_advance(name: str, times: Array, along: Arrays) -> None:
    """Ask for another time if this one mostly repeats itself, as the day of the month does."""
    known = times[np.isfinite(times)]
    if 3 * len(np.unique(known)) < len(known):
        rivals = [key for key, a in along.items() if a.ndim == 1 and is_ordered(np.asarray(a[:], float))]
        answers = {f"--time {key}": "it advances" for key in rivals} | {"--time none": "numbered points"}
        raise choice(f"Its time {name!r} passes through the same values many times.", answers)


def _time_axis(name: str, array: Any, times: Any, options: ReadOptions, in_rows: bool) -> int:
    """Return the axis along which curves run: by the length of the time, by custom, or by smoothness."""
    fitting = [
        axis for axis, n in enumerate(array.shape) if times is None or times.ndim > 1 or n == times.size
    ]
    if len(fitting) == 1 or array.ndim > 2:
        return 1 if 1 in fitting else fitting[0]
    if options.layout or in_rows:
        return int(options.layout != "columns")
    if times is not None and times.ndim > 1:
        return int(advances(np.asarray(times[0], float)))
    if verdict := smoothness(np.asarray(array[:500, :500], float)):
        return int(verdict > 0)
    outcome = "{:,} runs of {:,} points".format
    answers = {"--layout rows": outcome(*array.shape), "--layout columns": outcome(*array.shape[::-1])}
    raise choice(f"It is not clear along which axis of {name!r} the curves run.", answers)


def _unnamed_time(arrays: Arrays, along: Arrays, axes: dict[str, int]) -> str | None:
    """Return the only other array that advances along the curves."""
    key = next(iter(along))
    found = [
        name
        for name, array in numbers_among(arrays).items()
        if name not in along and array.shape == (along[key].shape[axes[key]],)
        if not is_run_key(name) and advances(np.asarray(array[:], float))
    ]
    return found[0] if len(found) == 1 else None


def _is_state(
    arrays: Arrays, widths: dict[str, Array], axes: dict[str, int], options: ReadOptions, in_rows: bool
) -> bool:
    """Tell whether narrow matrices hold the components of one run, as they do in a file among others."""
    matrices = {key: own for key, own in widths.items() if len(own)}
    listed = {array.shape for key, array in arrays.items() if is_run_key(key.removesuffix("s"))}
    return not (matrices and (options.alone or options.layout in ("rows", "columns"))) and all(
        len(own) == 1
        and own[0] <= MOST_COMPONENTS
        and tuple(own) not in listed
        and (key in _STATE_KEYS or not (in_rows or axes[key]))
        for key, own in matrices.items()
    )


def _described(batch: Batch, others: Arrays, options: ReadOptions) -> Batch:
    """Take arrays with an item for each curve as names or labels, and single numbers as a run's inputs."""
    for key, array in others.items():
        if not array.ndim:
            if says_inputs(key.rpartition("/")[0]) is False:
                batch.remarks += (Remark("Single numbers among the results are no inputs", key),)
            elif len(batch) == 1 and array.dtype.kind in "fiubSU":
                batch.coords[key] = ("input", text_of(array[()]).reshape(1))
        elif array.shape != (len(batch),) or array.dtype.kind in "cV":
            batch.remarks += (Remark("Complex arrays, and those of another shape, were left out", key),)
        elif (key in options.run or is_run_key(key.removesuffix("s"))) and isinstance(batch.names, range):
            batch.names = _names(array)
        else:
            batch.coords[key] = ("label", text_of(array[:]))
    return batch


def _names(array: Any) -> list[str]:
    return made_unique([name.removesuffix(".0").strip() for name in text_of(array[:]).astype(str).tolist()])
