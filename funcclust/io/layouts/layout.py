"""Decide what each column of a table is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from funcclust.cautions import AmbiguityError
from funcclust.io.layouts.keys import find_keys, key_cells, stacked_runs
from funcclust.io.layouts.roles import TableRoles
from funcclust.io.layouts.time_column import (
    column_named,
    is_row_number,
    keeps_count,
    named_time,
    unnamed_time,
)
from funcclust.io.layouts.wide import (
    has_curves_in_columns,
    has_curves_in_rows,
    names_runs,
    number_columns,
    numbered_columns,
    row_roles,
    runs_by_variables,
    smoother_axis,
)
from funcclust.io.options import ReadOptions
from funcclust.io.tables.table import Table, group_codes
from funcclust.io.timeline import advances, too_short
from funcclust.io.vocabulary import find_name, is_counter, is_run_key, is_statistic, time_rank
from funcclust.words import listing

EACH_FILE_A_RUN = "Each file is one run"


@np.errstate(invalid="ignore", over="ignore")  # Runs that diverge are judged later, one by one.
def find_roles(table: Table, options: ReadOptions, alone: bool) -> TableRoles:
    """Lay out a table. A table that is ``alone`` in its source is expected to hold several curves."""
    if not len(table):
        raise ValueError(too_short(0))
    keys = tuple(column_named(name, table) for name in options.run)
    if options.layout == "rows":
        return row_roles(table, keys, options)
    time = named_time(table, options)
    wanted = {find_name(name, table.header.names) for name in options.wanted} - {None}
    undecided = options.layout is None and not wanted
    if undecided and options.time is None:
        like_rows = options.like and options.like.schema.layout == "rows" and not table.header.named
        if has_curves_in_rows(table, time) or (like_rows and len(table) < len(table.numbers)):
            return row_roles(table, keys, options)
    if len(table) < 2:
        raise ValueError(too_short(1))
    evident = time is not None or not table.header.named
    kind, numbers = options.layout, number_columns(table)
    if time is None and len(numbers) > 1:
        time = unnamed_time(table, keys)
        if time is None and undecided and not is_run_key(numbered_columns(table, numbers)[0]):
            kind = _without_time(table, alone)
    if kind == "rows":
        return row_roles(table, keys, options)
    if kind == "long" and time is None:
        raise ValueError("no column is the time; name it with time= (--time)")

    if kind in (None, "long") and time is not None and not keys:
        keys = find_keys(table, time) or _earlier_keys(table, options)
    columns = [column for column in numbers if column != time and column not in keys]
    counters = [column for column in columns if column not in wanted and keeps_count(table, column, time)]
    values = tuple(sorted(set(columns).difference(counters)))
    if not values:
        raise ValueError("it has no column of numbers beside the time")
    roles = TableRoles("run", values, time, keys, evident=evident or time == 0)
    if kind is None and not keys and (alone or names_runs(table, values)):
        if alone and time is not None and _is_stacked(table, time):
            kind = "long"
        elif undecided and _is_wide(table, roles, counters, options):
            kind = "columns"
    if kind == "columns":
        roles = _columns(table, roles, counters, options)
        counters = sorted(set(counters).difference(roles.own_times))
    elif time is not None and (keys or kind == "long"):
        roles = _long(table, roles, wanted)
    else:
        results = tuple(column for column in values if column in wanted or not _is_own_id(table, column))
        roles = replace(roles, values=results or values, keys=())
    return _explained(table, roles, counters, alone)


def _without_time(table: Table, alone: bool) -> str:
    numbers = table.numbers[number_columns(table)]
    axis = smoother_axis(numbers)
    if axis == "columns" or (
        len(numbers) == 2 and abs(np.diff(numbers, 2)).sum() < abs(np.diff(numbers)).sum() / 2
    ):
        return "columns" if alone and has_curves_in_columns(table, number_columns(table)) else "run"
    if axis == "rows" and alone and len(number_columns(table)) > 5:
        return "rows"
    raise AmbiguityError(
        f"No column of {listing(table.header.names)} is a time. Name it with time= (--time), "
        "or pass layout='rows', 'columns' or 'run' (--layout)."
    )


def _earlier_keys(table: Table, options: ReadOptions) -> tuple[int, ...]:
    """The keys of the earlier runs, which do not vary in a table that holds one new run."""
    found = [find_name(name, table.header.names) for name in options.like.schema.keys] if options.like else []
    return () if None in found else tuple(column for column in found if column is not None)


def _is_own_id(table: Table, column: int) -> bool:
    return is_run_key(table.header.names[column]) and len(np.unique(table.numbers[column])) == 1


def _is_stacked(table: Table, time: int) -> bool:
    times = table.times(time, True)[0]
    return advances(times) and stacked_runs(times)[-1] > 1


def _columns(table: Table, roles: TableRoles, counters: list[int], options: ReadOptions) -> TableRoles:
    """One curve a column, or one variable of a run a column. With the former, ``variables`` selects runs."""
    roles = replace(roles, kind="columns", keys=())
    if grid := runs_by_variables(table, roles.values):
        runs, variables, values = grid
        return replace(roles, values=values, runs=runs, variables=variables)
    plain = tuple(column for column in roles.values if not is_statistic(table.header.names[column]))
    plain = plain if 2 * len(plain) > len(roles.values) else roles.values
    values = tuple(column_named(name, table) for name in options.variables) or plain
    names = [table.header.names[column] for column in values]
    runs = tuple(names if table.header.named else map(str, range(len(names))))
    roles = replace(roles, values=values, runs=runs)
    return replace(roles, own_times=_own_times(table, roles, counters))


def _own_times(table: Table, roles: TableRoles, counters: list[int]) -> tuple[int, ...]:
    """For columns in pairs (time, value), the time of each value."""
    times = {roles.time, *(column for column in counters if not is_counter(table.header.names[column]))}
    paired = len(roles.values) > 1 and all(column - 1 in times for column in roles.values)
    return tuple(column - 1 for column in roles.values) if paired else ()


def _is_wide(table: Table, roles: TableRoles, counters: list[int], options: ReadOptions) -> bool:
    if runs_by_variables(table, roles.values):
        return True
    if options.like:
        earlier = options.like.schema
        if earlier.layout == "columns" or len(earlier.variables) == len(roles.values):
            return earlier.layout == "columns"
    # A solver's monitor of many probes counts its steps. A table that someone put together does not.
    monitor = any(
        not is_row_number(table, column) and not time_rank(table.header.names[column]) for column in counters
    )
    return bool(_own_times(table, roles, counters)) or (
        not monitor and has_curves_in_columns(table, roles.values)
    )


def _long(table: Table, roles: TableRoles, wanted: set[int | None]) -> TableRoles:
    """Columns that are fixed within each run describe it, as long as others are left to be its curves."""
    groups = group_codes([key_cells(table, column) for column in roles.keys], len(table))
    first_rows = np.unique(groups, return_index=True)[1][groups]
    timed = np.isfinite(table.times(roles.time or 0, True)[0])

    def is_fixed(column: int) -> bool:
        cells = key_cells(table, column) if table.is_text(column) else table.numbers[column]
        return bool((cells == cells[first_rows])[timed].all())

    labels = [c for c in sorted(table.texts) if table.is_text(c) and c not in roles.keys and is_fixed(c)]
    fixed = [column for column in roles.values if is_fixed(column)]
    ids = [c for c in fixed if c not in wanted and is_run_key(table.header.names[c])]
    inputs = [c for c in fixed if c not in wanted and c not in ids and np.ptp(table.numbers[c][timed]) > 0]
    if len(fixed) == len(roles.values):
        inputs = []
    values = tuple(column for column in roles.values if column not in inputs + ids) or roles.values
    return replace(roles, kind="long", values=values, labels=(*labels, *ids), inputs=tuple(inputs))


def _explained(table: Table, roles: TableRoles, counters: list[int], alone: bool) -> TableRoles:
    names = table.header.names
    if roles.kind == "columns":
        told = "The table has one curve a column; if they are the variables of one run, pass --layout run"
    elif roles.keys:
        told = f"The table is long, and its runs are told apart by {listing([names[c] for c in roles.keys])}"
    elif roles.kind == "long":
        told = "The table holds runs one below another; a new one starts where the first time returns"
    elif alone:
        told = "The file is one run" + "; if its columns are runs, pass --layout columns" * (
            len(roles.values) > 1
        )
    else:
        told = EACH_FILE_A_RUN
    if roles.time is None:
        when = "No column is a time, so the rows are numbered from 0"
    else:
        when = f"The time is {names[roles.time]!r}"
        when += "" if time_rank(names[roles.time]) else " (to choose another, pass --time)"
    used = {roles.time, *roles.keys, *roles.labels, *counters}
    texts = [c for c in table.texts if c not in used and table.is_text(c) and not table.is_clock(c)]
    fates: dict[str, Sequence[int]] = {
        "Counters and second time columns were left out": counters,
        "Columns that are fixed within each run were kept as labels": roles.labels,
        "Numbers that are fixed within each run were kept as inputs": roles.inputs,
        "Columns of text were left out": texts,
        "Statistics of the runs were left out": [
            c
            for c, name in enumerate(names)
            if roles.kind == "columns" and c not in roles.values and is_statistic(name)
        ],
    }
    remarks = [(fate, names[column]) for fate, columns in fates.items() for column in columns]
    return replace(roles, remarks=((told, ""), (when, ""), *remarks))
