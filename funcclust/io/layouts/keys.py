"""Runs one below another: the columns that tell them apart, and those that describe them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Floats, Integers
from funcclust.io.tables.table import Table, TableRoles, group_codes, without
from funcclust.io.timeline import is_shuffled
from funcclust.io.vocabulary import is_counter, is_run_key, time_rank

_MOST_CANDIDATES = 40


def find_keys(table: Table, time: int) -> tuple[int, ...]:
    """Return the fewest columns under which no run passes through the same times twice."""
    names = table.header.names
    timed = table if (known := np.isfinite(table.times(time, True)[0])).all() else table.take(known)
    times, n_rows = timed.times(time, True)[0], len(timed)
    moments = {time, *filter(table.is_date, table.texts), *filter(table.is_clock, table.texts)}
    codes = {column: timed.key_codes(column) for column in sorted(set(table.texts) - moments)}
    codes = {column: code for column, code in codes.items() if 0 < code.max(initial=0) < n_rows * 2 // 3}
    named = [column for column in codes if is_run_key(names[column])]

    @cache
    def clashes(columns: tuple[int, ...]) -> int:
        return _clashing_rows(times, group_codes([codes[column] for column in columns], n_rows))

    if 2 * clashes(texts := tuple(codes)) > n_rows:
        codes |= _numeric_candidates(timed, time)
    # Columns of numbers are keys only if they leave no clash at all.
    keys = texts if clashes(tuple(codes)) else tuple(codes)
    fewest = clashes(keys)
    # Numbers are doubted before text, and both before a column that is called "run".
    for column in sorted(keys, key=lambda c: (c in named, table.is_text(c), -codes[c].max(), -c)):
        others = without(keys, [column])
        interleaved = np.count_nonzero(np.diff(codes[column])) > n_rows / 3 and n_rows > 20
        if clashes(others) <= fewest and (others or not (column in named or interleaved)):
            keys = others
    return tuple(sorted(keys))


def _numeric_candidates(table: Table, time: int) -> dict[int, Integers]:
    """Return the columns with few values, such as a swept parameter, but leave one as the result."""
    plain = sorted(set(range(len(table.numbers))) - {time, *table.texts})
    found, times = {}, table.times(time, True)[0]
    # Where runs follow one another, a column that changes within one of them is a result.
    within = (np.diff(runs := stacked_runs(times)) == 0) & (runs[-1] > 0)
    for column in plain[:_MOST_CANDIDATES]:
        code = pd.factorize(table.numbers[column], use_na_sentinel=False)[0]
        sizes = np.bincount(code)
        balanced = len(sizes) > 1 and np.median(sizes) > 1 and sizes.max() <= 4 * np.quantile(sizes, 0.75)
        if balanced and np.count_nonzero(np.diff(code)[within]) <= table.n_seams:
            found[column] = code
    if len(found) == len(plain):  # No column changes within a run, so those after the time are its results.
        results = without(plain, range(time)) * bool(within.any())
        return {column: found[column] for column in without(found, results or plain[-1:])}
    return found


def counts_within(table: Table, column: int) -> bool:
    """Tell whether a column is a finer count of the time, as an inner iteration or a day of the year is."""
    timely = max(is_counter(table.name(column)), time_rank(table.name(column)))
    return bool(timely * np.mean(np.diff(table.key_codes(column)) != 0) > 0.5)


def holds_more_runs(table: Table, time: int, keys: Sequence[int]) -> bool:
    """Tell whether these keys leave many rows in groups that hold more than one run."""
    times = table.times(time, True)[0]
    timed = np.isfinite(times)
    groups = group_codes([table.key_codes(column)[timed] for column in keys], int(timed.sum()))
    return 4 * _clashing_rows(times[timed], groups) > len(groups)


def _clashing_rows(times: Floats, groups: Integers) -> int:
    """Count the rows of groups with several runs, which repeat many times or return to the start."""
    if (times[1:] > times[:-1]).all():
        return 0
    order = np.argsort(groups, kind="stable")
    times, groups = times[order], groups[order]
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    codes, distinct = pd.factorize(times)
    n_distinct = np.bincount(pd.unique(groups * len(distinct) + codes) // len(distinct))
    clashing = 3 * (sizes - n_distinct) > sizes
    steps = np.diff(times) * (groups[1:] == groups[:-1])
    if not is_shuffled(steps[groups[1:] == groups[:-1]]):
        clashing[groups[1:][_returns(times, steps, times[starts][groups[1:]])]] = True
    return int(sizes[clashing].sum())


def _returns(times: Floats, steps: Floats, first: Floats) -> Array:
    """Return the steps that go back to near the ``first`` time. A restart goes back less far."""
    direction = 1 if np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0) else -1
    near = direction * (times[1:] - first) <= 0.25 * direction * (times[:-1] - first)
    return np.asarray((direction * steps < 0) & near)


def stacked_runs(times: Floats) -> Integers:
    """Number the runs of a table without keys. All rows are one run unless each starts again and advances."""
    rows = np.flatnonzero(np.isfinite(times))
    known, starts = times[rows], np.zeros(len(times), np.intp)
    steps = np.diff(known)
    returns = _returns(known, steps, known[:1])
    returns[-1:] = False  # The last line may have been cut off.
    onward = steps[~returns]
    if returns.sum() < len(onward) < 2 * np.count_nonzero(onward) and not is_shuffled(onward):
        starts[rows[1:][returns]] = 1
    return np.cumsum(starts)


def run_names(table: Table, roles: TableRoles) -> tuple[Array, Array]:
    """Return the number of each row's run, and the names of those runs: their keys joined by slashes."""
    if not roles.keys:
        groups = stacked_runs(table.times(roles.time, True)[0])
        return groups, np.arange(groups[-1] + 1).astype(str).astype(object)
    groups = group_codes([table.key_codes(column) for column in roles.keys], len(table))
    rows = np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))
    # A blank cell takes its name from above.
    firsts = [table.take(rows).spelling(column) for column in roles.keys]
    pairs = zip(firsts, roles.keys, strict=True)
    cells = [own if all(own) else table.key_cells(key)[rows] for own, key in pairs]
    return groups, reduce(lambda left, right: left + "/" + right, cells)


def as_long(table: Table, roles: TableRoles, wanted: set[int]) -> TableRoles:
    """Take the columns that are fixed within each run as its inputs or labels, if any curves remain."""
    groups = run_names(table, roles)[0]
    first_rows = np.unique(groups, return_index=True)[1][groups]
    timed = np.isfinite(table.times(roles.time, True)[0])

    def is_fixed(column: int) -> bool:
        cells = table.key_cells(column) if table.is_text(column) else table.numbers[column]
        return bool((cells == cells[first_rows])[timed].all())

    labels = list(filter(is_fixed, filter(table.is_text, sorted(set(table.texts) - set(roles.keys)))))
    fixed = sorted(set(filter(is_fixed, roles.values)) - wanted)
    ids = [column for column in fixed if is_run_key(table.header.names[column])]
    inputs = [column for column in without(fixed, ids) if np.ptp(table.numbers[column][timed]) > 0]
    if len(fixed) == len(roles.values):
        inputs = []
    values = without(roles.values, inputs + ids) or roles.values
    return replace(roles, kind="long", values=values, labels=(*labels, *ids), inputs=tuple(inputs))
