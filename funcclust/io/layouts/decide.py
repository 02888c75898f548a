"""Propose the readings of a table, and take the one that passes the check, or else ask the user."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from funcclust.io.failures import NotATable
from funcclust.io.layouts.check import objection
from funcclust.io.layouts.columns import are_alike, as_columns, is_doubtful, names_runs
from funcclust.io.layouts.keys import as_long, find_keys, holds_more_runs, stacked_runs
from funcclust.io.layouts.messages import explained, question
from funcclust.io.layouts.rows import as_rows
from funcclust.io.layouts.time_column import (
    column_named,
    is_row_number,
    keeps_count,
    other_axes,
    paired_times,
    possible_times,
)
from funcclust.io.options import ReadOptions
from funcclust.io.tables.axis import NONE, PATTERN
from funcclust.io.tables.table import Table, TableRoles, without
from funcclust.io.timeline import too_short
from funcclust.io.vocabulary import is_counter, is_run_key

_NO_READING = {
    "rows": "it has fewer than two columns of numbers, so its rows are no curves",
    "long": "no column is the time; name it with time= (--time)",
}


@np.errstate(invalid="ignore", over="ignore")  # Runs that diverge are judged later, one by one.
def find_roles(table: Table, options: ReadOptions) -> TableRoles:
    """Lay out a table. Only the readings with the strongest evidence are considered."""
    if not table.number_columns():
        raise NotATable("it has no rows of numbers")
    times = possible_times(table, options)
    if not (proposals := list(propose(table, options, times))):
        why = _NO_READING.get(str(options.layout), "it has no column of numbers beside the time")
        raise ValueError(why if len(table) > 1 else too_short(len(table)))
    # The earlier runs settle what this table leaves open.
    merits = {roles: (roles.evidence, roles.kind == options.earlier.layout) for roles in proposals}
    best = [roles for roles in proposals if merits[roles] == max(merits.values())]
    if len(best) > 1 or not options.layout:
        best = [roles for roles in best if not objection(table, roles, options)]
    if len(best) == 1:
        return explained(table, best[0], options.alone)
    offers = [*proposals, *propose(table, options, other_axes(table, options))]
    stacked = {roles.time: roles.evidence for roles in proposals if roles.kind == "long"}
    if stacked:
        stacked[None] = NONE  # Only this keeps all stages of one run.
    offers += propose(table, replace(options, layout=options.layout or "run"), stacked)
    raise question(table, {roles: objection(table, roles, options) for roles in offers})


def propose(table: Table, options: ReadOptions, times: Mapping[int | None, int]) -> Iterator[TableRoles]:
    """Return the readings that agree with the options: in rows, and along each of these ``times``."""
    keys = tuple(column_named(name, table) for name in options.run)
    wanted = set(table.columns_called(options.wanted))
    if options.layout == "rows" or not any([options.layout, options.time, wanted]):
        yield from as_rows(table, keys, options)
    for time, evidence in times.items():
        columns = table.number_columns((time, *keys))
        clocks = paired_times(table, columns, time)
        axis = table.times(time, True)[0]
        counts = (column for column in columns if keeps_count(table, column, axis))
        counters = {*clocks, *counts, *table.date_parts()} - wanted
        # Where there is nothing else, a count is the result.
        values = without(columns, counters) or [c for c in columns if is_counter(table.name(c))]
        evidence = max(evidence, PATTERN * bool(clocks))
        roles = TableRoles("run", tuple(values), time, keys, counters=tuple(counters), evidence=evidence)
        if values:
            yield from _along(table, roles, options, wanted)


def _along(table: Table, roles: TableRoles, options: ReadOptions, wanted: set[int]) -> Iterator[TableRoles]:
    """Return the readings along one time: runs one below another, runs side by side, or one run."""
    if options.layout in (None, "long") and (long := _long(table, roles, options)):
        yield as_long(table, long, wanted)
        return
    given = options.layout or "run" * bool(wanted)
    kinds = [given] if given else _kinds_beside(table, roles, options)
    if "columns" in kinds:
        yield as_columns(table, roles, options)
    if "run" in kinds:
        ids = {column for column in roles.values if _is_own_id(table, column)} - wanted
        yield replace(roles, values=without(roles.values, ids) or roles.values, keys=())


def _long(table: Table, roles: TableRoles, options: ReadOptions) -> TableRoles | None:
    """Read runs one below another, told apart by keys or by the return of the time to its start."""
    if roles.time is None:
        return None
    if roles.keys:
        return roles
    # The keys of the earlier runs do not vary in a table that holds one new run.
    keys = find_keys(table, roles.time) or table.columns_called(options.earlier.keys)
    times = table.times(roles.time, True)[0]
    runs = stacked_runs(times)
    # Among files of one run each, a first attempt that stopped early was started again.
    n_reruns = not options.alone and np.nanmax(times[runs == 0]) < np.nanmax(times)
    stacked = runs[-1] > n_reruns
    values = without(roles.values, keys)
    if keys and values and not (stacked and holds_more_runs(table, roles.time, keys)):
        return replace(roles, keys=keys, values=values)
    return roles if stacked or options.layout else None


def _kinds_beside(table: Table, roles: TableRoles, options: ReadOptions) -> list[str]:
    """Tell whether the columns beside a time are runs, the variables of one run, or may be either."""
    if not (options.alone or names_runs(table, roles.values)):
        return ["run"]
    wide, earlier = as_columns(table, roles, options), options.earlier
    if len(wide.variables) > 1 or wide.own_times or earlier.layout == "columns":
        return ["columns"]
    # A solver's monitor of many probes counts its steps. A table that someone put together does not.
    counts = any(is_counter(table.name(column)) > is_row_number(table, column) for column in roles.counters)
    if counts or len(earlier.variables) == len(roles.values):
        return ["run"]
    if is_doubtful(table, roles.values, alike := are_alike(table, roles.values)):
        return ["columns", "run"]
    return ["columns" if alike else "run"]


def _is_own_id(table: Table, column: int) -> bool:
    return is_run_key(table.header.names[column]) and len(np.unique(table.numbers[column])) == 1
