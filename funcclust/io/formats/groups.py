"""Files of arrays in groups, without names for their dimensions. The groups may be runs, or hold them."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from funcclust.arrays import Array
from funcclust.cautions import AmbiguityError
from funcclust.io.batch import Batch
from funcclust.io.formats.array_file import ArrayFile, HeldFile
from funcclust.io.formats.named_arrays import (
    MOST_COMPONENTS,
    Arrays,
    find_time,
    is_plain_name,
    named_curves,
    text_of,
    unit_of,
)
from funcclust.io.formats.runs import choose, runs_table
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.tables.axis import smoothness
from funcclust.io.tables.header import Header, make_header
from funcclust.io.tables.pieces import Pieces
from funcclust.io.tables.table import Table, check_size
from funcclust.io.timeline import advances
from funcclust.io.units import convert
from funcclust.io.vocabulary import is_run_key, natural_key, time_rank, unnamed_variables
from funcclust.words import listing

_MOST_CELLS = 1 << 24


def open_tree(
    path: Path, options: ReadOptions, alone: bool, load: Callable[[Path], Arrays], origin: str
) -> Pieces | ArrayFile:
    """Open a file whose arrays, by their paths, ``load`` gives."""
    everything = {name: _squeezed(array) for name, array in load(path).items()}
    if options.group is None and (runs := _runs(_tables_as_groups(everything), options, origin)) is not None:
        return [runs]
    group, remarks = _choose_group(everything, options)
    arrays = _within(everything, group, options)
    if group and (runs := _runs(arrays, options, origin)) is not None:
        return [runs]
    time, curves = find_time(arrays, options), _curves(arrays)
    matrices = [name for name in curves if arrays[name].ndim > 1]
    if time and arrays[time].ndim == 1:
        columns = _columns(arrays, time)
        if columns and not (alone and matrices):
            return [replace(_table(columns, arrays, origin), remarks=remarks)]
    elif not time and not matrices:
        length = Counter(arrays[name].shape[0] for name in curves).most_common(1)[0][0]
        columns = {name: arrays[name][:] for name in curves if arrays[name].shape[0] == length}
        return [replace(_table(columns, arrays, origin), remarks=remarks)]
    elif not time and len(curves) == 1 and (only := arrays[curves[0]]).ndim == 2 and only.size < _MOST_CELLS:
        cells = np.asarray(only[:], float).T  # A lone matrix is a table without a header.
        return [Table(make_header([""] * len(cells)), cells, remarks=remarks, origin=origin)]
    held = HeldFile(partial(_read, load, group), origin, path, options, alone)
    held.remarks += remarks
    return held


def _read(load: Callable[[Path], Arrays], group: str, path: Path, options: ReadOptions, alone: bool) -> Batch:
    """Read the curves of a group. The time axis is found by its length, or else by smoothness."""
    arrays = _within({name: _squeezed(array) for name, array in load(path).items()}, group, options)
    time = find_time(arrays, options)
    curves = [name for name in _curves(arrays) if name != time]
    name = max(curves, key=lambda name: arrays[name].size, default="")
    shape: tuple[int, ...] = arrays[name].shape if name else ()
    if options.layout or len(shape) != 2 or (time and arrays[time].ndim == 1 and shape[0] != shape[1]):
        return named_curves(arrays, options, alone)
    if time and arrays[time].ndim == 2:
        verdict = 1 if advances(np.asarray(arrays[time][0], float)) else -1
    else:
        verdict = smoothness(np.asarray(arrays[name][:500, :500], float))
    if not verdict:
        raise AmbiguityError(
            f"It is not clear along which axis of {name!r}, of shape {shape}, the curves run. Choose:\n"
            f"    --layout rows      {shape[0]:,} runs of {shape[1]:,} points\n"
            f"    --layout columns   {shape[1]:,} runs of {shape[0]:,} points"
        )
    axes = [key for key in _curves(arrays) if arrays[key].shape == (shape[verdict > 0],)]
    axes = [key for key in axes if not is_run_key(key) and advances(np.asarray(arrays[key][:], float))]
    time = time or (axes[0] if len(axes) == 1 else None)
    return named_curves(arrays, replace(options, time=time, layout="rows" if verdict > 0 else "columns"))


def _squeezed(array: Any) -> Any:
    """Drop axes of length one, since MATLAB and others store a vector as a matrix of one row."""
    return np.squeeze(array[...]) if 1 in array.shape else array


def _curves(arrays: Arrays) -> list[str]:
    return [
        name for name, array in arrays.items() if array.ndim and array.size and array.dtype.kind in "fiub"
    ]


def _choose_group(arrays: Arrays, options: ReadOptions) -> tuple[str, tuple[Remark, ...]]:
    """Return the group to read: the whole file, unless several groups have times of their own."""
    if not (curves := _curves(arrays)):
        raise ValueError("it holds no arrays of numbers")
    if options.group is not None:
        group = options.group.strip("/")
        if group and not any(name.startswith(f"{group}/") or name == group for name in curves):
            raise ValueError(f"it has no group {group!r}. Its arrays are {listing(curves)}")
        return group, ()
    timed = [name.rpartition("/") for name in curves]
    clocks = {group: arrays[group + slash + leaf] for group, slash, leaf in timed if time_rank(leaf) > 2}
    first = next(iter(clocks.values()), np.empty(0))
    if options.time or all(np.array_equal(clock[...], first[...]) for clock in clocks.values()):
        return "", ()
    parts = {group or "/": f"{math.prod(clock.shape):,} times" for group, clock in clocks.items()}
    return choose(parts, options, "group")


def _within(arrays: Arrays, group: str, options: ReadOptions) -> Arrays:
    """Return the arrays below a group by their shortest names, with an outer time if they have none."""
    prefix = f"{group}/" if group else ""
    inner = {n.removeprefix(prefix): array for n, array in arrays.items() if f"{n}/".startswith(prefix)}
    while group and find_time(inner, replace(options, time=None)) is None:
        group = group.rpartition("/")[0]
        outer = {name: array for name, array in arrays.items() if name.rpartition("/")[0] == group}
        inner |= _shared_time(outer, inner, options)
    # In "T/data" it is the group that names the variable.
    paths = {name: [part for part in name.split("/") if not is_plain_name(part)] or [name] for name in inner}
    counts = Counter(parts[-1] for parts in paths.values())
    short = {n: p[-1] if counts[p[-1]] == 1 or time_rank(p[-1]) > 2 else n for n, p in paths.items()}
    return {
        name if name == options.time else short[name]: inner[name] for name in sorted(inner, key=natural_key)
    }


def _shared_time(outer: Arrays, inner: Arrays, options: ReadOptions) -> Arrays:
    """Return the array of an outer group that is the time of an inner one, if there is such an array."""
    time = find_time(outer | inner, replace(options, time=None))
    return {time: outer[time]} if time in outer else {}


def _columns(arrays: Arrays, time: str) -> dict[str, Array]:
    """Return the arrays along a time as the columns of one run, or none if an array is too wide."""
    length = arrays[time].shape[0]
    along = {name: arrays[name] for name in _curves(arrays) if length in arrays[name].shape and name != time}
    misfits = (array.shape[0] != length or array.size > MOST_COMPONENTS * length for array in along.values())
    if not along or any(misfits):
        return {}
    check_size(8 * sum(array.size for array in along.values()))
    columns = {time: arrays[time][:]}
    for name, array in along.items():
        parts = np.reshape(array[:], (length, -1)).T
        columns |= {name: parts[0]} if array.ndim == 1 else {f"{name}_{i}": p for i, p in enumerate(parts, 1)}
    return columns


def _table(columns: dict[str, Array], arrays: Arrays, origin: str) -> Table:
    units = tuple(unit_of(arrays.get(name)) for name in columns)
    header = Header(tuple(columns), units, components=not set(columns) <= set(arrays))
    return Table(header, np.array(list(columns.values()), float), origin=origin)


def _tables_as_groups(arrays: Arrays) -> Arrays:
    """Make a group of each numbered matrix, such as run_1 or a cell of a list, that starts with a time."""
    curves = _curves(arrays)
    tables = [
        name
        for name in curves
        if arrays[name].ndim == 2
        and 1 < arrays[name].shape[1] <= min(MOST_COMPONENTS, arrays[name].shape[0])
        and ((leaf := name.rpartition("/")[2]).isdigit() or is_run_key(leaf))
    ]
    if len(tables) < 2 or 2 * len(tables) <= len(curves):
        return arrays
    check_size(8 * sum(arrays[name].size for name in tables))
    columns = {name: np.asarray(arrays[name][:], float).T for name in tables}
    if not all(advances(cells[0]) for cells in columns.values()):
        return arrays
    return {name: array for name, array in arrays.items() if name not in columns} | {
        f"{name}/{leaf}": column
        for name, cells in columns.items()
        for leaf, column in zip(("time", *unnamed_variables(len(cells) - 1)), cells, strict=True)
    }


def _runs(arrays: Arrays, options: ReadOptions, origin: str) -> Table | None:
    """Return the runs of a file that has a group for each: groups side by side with the same arrays."""
    curves = _curves(arrays)
    for depth in range(1, max((name.count("/") for name in curves), default=0) + 1):
        members: dict[str, Arrays] = defaultdict(dict)
        for name, array in arrays.items():
            *groups, leaf = name.split("/", depth)
            if len(groups) == depth:
                members["/".join(groups)][leaf] = array
        kinds = {group: frozenset(_curves(held)) for group, held in members.items() if _curves(held)}
        kind, count = Counter(kinds.values()).most_common(1)[0] if kinds else (frozenset(), 0)
        alike = [group for group in kinds if 2 * len(kinds[group] & kind) > len(kind)]
        outputs = [leaf for leaf in kind if not time_rank(leaf.rpartition("/")[2])]
        numbered = len({re.sub(r"\d+", "", group) for group in alike}) == 1
        # Groups are variables if they hold the runs, or if only their own names say what they hold.
        unnamed = all(is_plain_name(leaf) or is_run_key(leaf) for leaf in outputs)
        if count > 1 and outputs and (numbered or not unnamed):
            stem = re.sub(r"\d+", "", alike[0])
            alike = [group for group in members if re.sub(r"\d+", "", group) == stem] if numbered else alike
            outer = {name: array for name, array in arrays.items() if name.count("/") < depth}
            return _as_runs({group: members[group] for group in alike}, outer, options, origin)
    return None


def _as_runs(groups: dict[str, Arrays], outer: Arrays, options: ReadOptions, origin: str) -> Table:
    runs, units, time = dict[str, dict[str, Any]](), dict[str, str](), ""
    outer, shared = _within(outer, "", options), os.path.commonprefix(list(groups)).rfind("/") + 1  # noqa: RUF071
    clock = _shared_time(outer, next(filter(_curves, groups.values())), options)
    for group in sorted(groups, key=natural_key):
        if not _curves(groups[group]):  # A run that failed at once is still counted.
            runs[group[shared:]] = {}
            continue
        arrays = clock | _within(groups[group], "", options)
        if (own := find_time(arrays, options)) is None:
            own, arrays = "point", {"point": np.arange(arrays[_curves(arrays)[0]].shape[0]), **arrays}
        if arrays[own].ndim > 1 or not (columns := _columns(arrays, own)):
            contents = {name: listing(_curves(held)) for name, held in groups.items()}
            choose(contents, replace(options, group=None), "group")
        stated = {time or own if name == own else name: unit_of(array) for name, array in arrays.items()}
        time, units = time or own, stated | {name: unit for name, unit in units.items() if unit}
        columns[time] = columns.pop(own)
        columns = {
            name: convert(cells, stated.get(name, ""), units.get(name, "")) for name, cells in columns.items()
        }
        scalars = {name: text_of(array[()]).item() for name, array in arrays.items() if not array.ndim}
        runs[group[shared:]] = columns | scalars
    runs = {name: run or {time: np.zeros(1)} for name, run in runs.items()}
    return runs_table(runs, time, f"{origin} with a group for each run", units)
