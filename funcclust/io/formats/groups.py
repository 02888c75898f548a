"""Files of arrays in groups, without names for their dimensions. The groups may be runs, or hold them."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from funcclust.io.batch import POINT, Batch
from funcclust.io.formats.choices import choose, remarked
from funcclust.io.formats.named_arrays import (
    MOST_COMPONENTS,
    Arrays,
    find_time,
    is_plain_name,
    named_curves,
    numbers_among,
    unit_of,
)
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.tables.header import Header, make_header
from funcclust.io.tables.table import Table, check_size
from funcclust.io.timeline import advances, too_short
from funcclust.io.vocabulary import is_run_key, natural_key, says_inputs, time_rank, unnamed_variables
from funcclust.words import listing

_MOST_CELLS = 1 << 24


def read_tree(stored: Arrays, options: ReadOptions, origin: str) -> list[Batch] | list[Table]:
    """Return the runs of a file whose arrays are given by their paths, or the table that they make up."""
    # MATLAB and others store a vector as a matrix of one row.
    everything = {name: np.squeeze(a[...]) if 1 in a.shape else a for name, a in stored.items()}
    if not numbers_among(everything):
        raise ValueError("it holds no arrays of real numbers")
    if options.group is None and (runs := _runs(_tables_as_groups(everything), options)):
        return runs
    group, remarks = _choose_group(everything, options)
    arrays = _within(everything, group, options)
    if group and (runs := _runs(arrays, options)):
        return runs
    time, numeric = find_time(arrays, options), numbers_among(arrays)
    largest = max(numeric.values(), key=lambda array: array.size)
    if len(numeric) == 1 and largest.ndim == 2 and largest.size < _MOST_CELLS:
        header, cells = make_header([""] * largest.shape[1]), np.asarray(largest[:], float).T
    elif all(array.ndim == 1 for array in numeric.values()) and (options.alone or not time):
        length = Counter(array.size for array in numeric.values()).most_common(1)[0][0]
        numeric = {
            name: a for name, a in numeric.items() if a.size == (arrays[time].size if time else length)
        }
        header = Header(tuple(numeric), tuple(map(unit_of, numeric.values())))
        cells = np.array([array[:] for array in numeric.values()], float)
    else:
        return remarked([named_curves(arrays, options)], *remarks)
    others = [name for name, array in arrays.items() if array.ndim and name not in numeric]
    remarks += tuple(Remark("Complex arrays, and those of another shape, were left out", n) for n in others)
    return [Table(header, cells, remarks=remarks, origin=origin)]


def _choose_group(arrays: Arrays, options: ReadOptions) -> tuple[str, tuple[Remark, ...]]:
    """Return the group to read: the whole file, unless several groups have times of their own."""
    curves = list(numbers_among(arrays))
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
    parts = {group or "/": f"{clock.size:,} times" for group, clock in clocks.items()}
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
    # A single number keeps a group that says that it is a result.
    short |= {n: n for n in inner if not inner[n].ndim and says_inputs(n.rpartition("/")[0]) is False}
    return {
        name if name == options.time else short[name]: inner[name] for name in sorted(inner, key=natural_key)
    }


def _shared_time(outer: Arrays, inner: Arrays, options: ReadOptions) -> Arrays:
    """Return the array of an outer group that is the time of an inner one, if there is such an array."""
    time = find_time(outer | inner, replace(options, time=None))
    return {time: outer[time]} if time in outer else {}


def _tables_as_groups(arrays: Arrays) -> Arrays:
    """Make a group of each numbered matrix, such as run_1 or a cell of a list, that starts with a time."""
    curves = numbers_among(arrays)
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


def _runs(arrays: Arrays, options: ReadOptions) -> list[Batch]:
    """Return the runs of a file that has a group for each: groups side by side with the same arrays."""
    for depth in range(1, max((name.count("/") for name in numbers_among(arrays)), default=0) + 1):
        members: dict[str, Arrays] = defaultdict(dict)
        for name, array in arrays.items():
            *groups, leaf = name.split("/", depth)
            if len(groups) == depth:
                members["/".join(groups)][leaf] = array
        kinds = {group: kind for group, held in members.items() if (kind := frozenset(numbers_among(held)))}
        kind, count = Counter(kinds.values()).most_common(1)[0]
        alike = [group for group in kinds if 2 * len(kinds[group] & kind) > len(kind)]
        outputs = [leaf for leaf in kind if not time_rank(leaf.rpartition("/")[2])]
        stems = {re.sub(r"\d+", "", group) for group in alike}
        # Groups are variables if they hold the runs, or if only their own names say what they hold.
        unnamed = all(is_plain_name(leaf) or is_run_key(leaf) for leaf in outputs)
        if count > 1 and outputs and (len(stems) == 1 or not unnamed):
            runs = {group: held for group, held in members.items() if re.sub(r"\d+", "", group) in stems}
            outer = {name: array for name, array in arrays.items() if name.count("/") < depth}
            others = [Remark("Groups unlike the runs were left out", g) for g in kinds if g not in runs]
            found = _each_a_run(runs, _within(outer, "", options), options)
            # Groups that do not run along the file's time are sections of its settings.
            if found[0].schema.time_name != POINT or options.time or not _has_time(arrays):
                return remarked(found, *others)
    return []


def _has_time(arrays: Arrays) -> bool:
    return any(time_rank(name.rpartition("/")[2]) > 2 for name in numbers_among(arrays))


def _each_a_run(groups: dict[str, Arrays], outer: Arrays, options: ReadOptions) -> list[Batch]:
    shared = os.path.commonprefix(list(groups)).rfind("/") + 1  # noqa: RUF071
    clock, runs = _shared_time(outer, next(filter(numbers_among, groups.values())), options), []
    for group in sorted(groups, key=natural_key):
        run = Batch([""], problem=too_short(1))  # A run that failed at once is still counted.
        if numbers_among(groups[group]):
            run = named_curves(clock | _within(groups[group], "", options), replace(options, alone=False))
        if len(run) > 1:
            contents = {name: listing(list(numbers_among(held))) for name, held in groups.items()}
            choose(contents, replace(options, group=None), "group")
        runs.append(replace(run, names=[group[shared:]], origin=group[shared:]))
    return runs
