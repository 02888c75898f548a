"""Propose the readings of a table, and take the one that passes the check, or else ask the user."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from funcclust.io.failures import NotATable
from funcclust.io.layouts.check import along_time, objection
from funcclust.io.layouts.columns import are_alike, as_columns, may_be_one_run, names_runs
from funcclust.io.layouts.keys import as_long, find_keys, holds_more_runs, stacked_runs
from funcclust.io.layouts.messages import explained, question
from funcclust.io.layouts.rows import as_rows
from funcclust.io.layouts.time_column import (
    column_named,
    is_row_number,
    keeps_count,
    paired_times,
    possible_times,
)
from funcclust.io.options import ABSENT, ReadOptions
from funcclust.io.tables.axis import HINT, NONE, PATTERN
from funcclust.io.tables.table import Table, TableRoles
from funcclust.io.timeline import too_short
from funcclust.io.vocabulary import find_name, is_counter, is_run_key, time_rank


@np.errstate(invalid="ignore", over="ignore")  # Runs that diverge are judged later, one by one.
def find_roles(table: Table, options: ReadOptions, alone: bool) -> TableRoles:
    """Lay out a table. A table that is ``alone`` in its source is expected to hold several curves."""
    has_numbers = table.number_columns() if len(table) else any(map(time_rank, table.header.names))
    if table.form and not has_numbers:
        raise NotATable("it has no column of numbers")
    if not len(table):
        raise ValueError(too_short(0))
    if table.roles and options.layout in (None, table.roles.kind):
        return explained(table, _overruled(table, table.roles, options), alone)
    proposals = list(propose(table, options, alone))
    if not proposals:
        raise ValueError(_why_none(table, options))
    best = [roles for roles in proposals if roles.evidence == max(each.evidence for each in proposals)]
    if options.like:  # The earlier runs settle what this table leaves open.
        best = [roles for roles in best if roles.kind == options.like.schema.layout] or best
    as_earlier = options.like and len(best[0].values) == len(options.like.grid) and not table.header.named
    chosen = options.layout or as_earlier
    standing = best if chosen and len(best) == 1 else [r for r in best if not objection(table, r, alone)]
    if len(standing) > 1 and min(table.numbers.shape) > 5:
        standing = [roles for roles in standing if along_time(table, roles) > -2]
    # If the first line may be a header, the user is asked unless the layout is clear either way.
    unsure = table.form and table.form.may_have_header and not options.like and options.layout != "run"
    needs_header = any(roles.kind in ("rows", "columns") or roles.evidence <= HINT for roles in standing)
    if len(standing) == 1 and not (unsure and needs_header):
        return explained(table, standing[0], alone)
    raise question(table, {roles: objection(table, roles, alone) for roles in proposals})


def _overruled(table: Table, roles: TableRoles, options: ReadOptions) -> TableRoles:
    """Return the roles that a format lays down, but for those that the user gives to other columns."""
    if options.time is not None:
        roles = replace(roles, time=None if options.time == ABSENT else column_named(options.time, table))
    if keys := tuple(column_named(name, table) for name in options.run):
        roles = replace(roles, kind="long", keys=keys)
    wanted = {find_name(name, table.header.names) for name in options.wanted}
    values = {*roles.values, *wanted.intersection(roles.counters + roles.inputs)} - {roles.time, *roles.keys}
    inputs = tuple(column for column in roles.inputs if column not in values and column not in roles.keys)
    return replace(roles, values=tuple(sorted(c for c in values if c is not None)), inputs=inputs)


def _why_none(table: Table, options: ReadOptions) -> str:
    if options.layout == "rows":
        return "it has fewer than two columns of numbers, so its rows are no curves"
    if len(table) < 2:
        return too_short(1)
    if options.layout == "long":
        return "no column is the time; name it with time= (--time)"
    return "it has no column of numbers beside the time"


def propose(table: Table, options: ReadOptions, alone: bool) -> Iterator[TableRoles]:
    """Return the readings that agree with the options. A table that is ``alone`` should hold several runs."""
    keys = tuple(column_named(name, table) for name in options.run)
    wanted = {find_name(name, table.header.names) for name in options.wanted} - {None}
    free = options.layout is None and not wanted
    may_be_rows = options.layout == "rows" or (free and options.time is None)
    if may_be_rows and (rows := as_rows(table, keys, options)):
        yield rows
    if options.layout == "rows" or len(table) < 2:
        return
    for time, evidence in possible_times(table, keys, options).items():
        columns = [column for column in table.number_columns() if column != time and column not in keys]
        clocks = paired_times(table, columns, time)
        counters = tuple(
            c for c in columns if c not in wanted and (c in clocks or keeps_count(table, c, time))
        )
        values = tuple(sorted(set(columns).difference(counters)))
        values = values or tuple(c for c in columns if is_counter(table.header.names[c]))
        evidence = max(evidence, PATTERN) if clocks else evidence
        roles = TableRoles("run", values, time, keys, counters=counters, evidence=evidence)
        long = _long(table, roles, options, alone) if time is not None and values else None
        if long:
            yield as_long(table, long, wanted)
        if long or not values or options.layout == "long":
            continue
        wide = options.layout == "columns" or (free and _has_runs_beside(table, roles, options, alone))
        if wide:
            yield as_columns(table, roles, options)
        if not wide or (free and may_be_one_run(table, values)):
            results = tuple(column for column in values if column in wanted or not _is_own_id(table, column))
            yield replace(roles, values=results or values, keys=())


def _long(table: Table, roles: TableRoles, options: ReadOptions, alone: bool) -> TableRoles | None:
    """Read runs one below another, told apart by keys or by the return of the time to its start."""
    if options.layout not in (None, "long") or roles.time is None:
        return None
    if roles.keys:
        return roles
    if roles.evidence == NONE and options.layout is None:
        return None
    keys = find_keys(table, roles.time) or _earlier_keys(table, options)
    values = tuple(column for column in roles.values if column not in keys)
    if keys and values and not holds_more_runs(table, roles.time, keys):
        return replace(roles, keys=keys, values=values)
    times = table.times(roles.time, True)[0]
    runs = stacked_runs(times)
    # Among files of one run each, a first attempt that stopped early was started again.
    rerun = runs[-1] == 1 and not alone and np.nanmax(times[runs == 0]) < np.nanmax(times)
    if (runs[-1] and not rerun) or (options.layout and not keys):
        return roles
    return replace(roles, keys=keys, values=values) if keys and values else None


def _earlier_keys(table: Table, options: ReadOptions) -> tuple[int, ...]:
    """Return the keys of the earlier runs, which do not vary in a table that holds one new run."""
    found = [find_name(name, table.header.names) for name in options.like.schema.keys] if options.like else []
    return () if None in found else tuple(column for column in found if column is not None)


def _has_runs_beside(table: Table, roles: TableRoles, options: ReadOptions, alone: bool) -> bool:
    if not (alone or names_runs(table, roles.values)):
        return False
    wide = as_columns(table, roles, options)
    earlier = options.like.schema if options.like and len(wide.variables) == 1 else None
    if earlier and (earlier.layout == "columns" or len(earlier.variables) == len(roles.values)):
        return earlier.layout == "columns"
    # A solver's monitor of many probes counts its steps. A table that someone put together does not.
    monitor = any(
        not is_row_number(table, c) and not time_rank(table.header.names[c]) for c in roles.counters
    )
    return len(wide.variables) > 1 or bool(wide.own_times) or (not monitor and are_alike(table, roles.values))


def _is_own_id(table: Table, column: int) -> bool:
    return is_run_key(table.header.names[column]) and len(np.unique(table.numbers[column])) == 1
