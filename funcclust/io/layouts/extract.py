"""Take the curves out of a table whose layout is known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, reduce
from itertools import pairwise

import numpy as np

from funcclust.arrays import Array, Floats
from funcclust.curves.dates import parse_times
from funcclust.io.batch import POINT, Batch, Schema
from funcclust.io.layouts.keys import key_cells, stacked_runs
from funcclust.io.layouts.roles import TableRoles
from funcclust.io.layouts.wide import DATES, numbered_columns
from funcclust.io.tables.header import Header
from funcclust.io.tables.table import Table, group_codes
from funcclust.io.timeline import in_order, on_own_steps
from funcclust.io.vocabulary import is_placeholder, time_rank


@lru_cache(maxsize=64)
def schema_of(header: Header, roles: TableRoles, calendar: str = "") -> Schema:
    names, units = header.names, header.units
    variables = tuple(names[column] for column in roles.values)
    variable_units = tuple(units[column] for column in roles.values)
    if roles.kind in ("rows", "columns"):
        variable_units = variable_units[:: len(variables) // len(roles.variables)]
        variables = roles.variables
    time = (POINT, "") if roles.time is None else (names[roles.time], "" if calendar else units[roles.time])
    keys = tuple(names[column] for column in roles.keys)
    return Schema(variables, variable_units, *time, calendar, roles.kind, keys)


def _times(table: Table, column: int | None, dayfirst: bool | None) -> tuple[Floats, str]:
    return (np.arange(len(table), dtype=float), "") if column is None else table.times(column, dayfirst)


def one_run(table: Table, roles: TableRoles, name: str, dayfirst: bool | None) -> Batch:
    times, calendar = _times(table, roles.time, dayfirst)
    values = table.numbers[list(roles.values), None]
    batch = Batch(
        [name], schema_of(table.header, roles, calendar), times, values, {}, table.remarks, origin=name
    )
    return on_own_steps(in_order(batch))[0]


def curves_in_columns(
    tables: Iterator[Table], roles: TableRoles, runs: slice, dayfirst: bool | None
) -> list[Batch]:
    """Some of the curves, gathered from all pieces of their table."""
    clocks = roles.own_times[runs] or (roles.time,)
    columns = np.reshape(roles.values, (len(roles.variables), -1))[:, runs]
    times, values = [], []
    for table in tables:
        found = [_times(table, column, dayfirst) for column in clocks]
        times.append(np.array([numbers for numbers, _ in found]))
        values.append(table.numbers[columns])
    all_times, curves = np.concatenate(times, axis=1), np.concatenate(values, axis=2)
    if roles.time is None:
        all_times = np.arange(curves.shape[2], dtype=float)[None]
    batch = Batch(roles.runs[runs], schema_of(table.header, roles, found[0][1]), all_times[0], curves)
    if roles.own_times:
        return [
            in_order(replace(batch, times=own).curve(row, slice(None))) for row, own in enumerate(all_times)
        ]
    return on_own_steps(in_order(batch))


def curves_in_rows(table: Table, roles: TableRoles, names: Array, dayfirst: bool | None) -> list[Batch]:
    schema = schema_of(table.header, roles)
    stem, series, times = numbered_columns(table, roles.values)
    if len(series) < len(roles.values):
        times = np.arange(len(roles.values), dtype=float)
    elif stem == DATES:
        times, calendar = parse_times(np.array(table.header.names, object)[series], dayfirst)
        schema = replace(schema, time_name="time", calendar=calendar)
    else:
        schema = replace(schema, time_name=stem if time_rank(stem) else "time")
    values = np.full((1, len(table), len(roles.values)), np.nan)
    present = [column for column in roles.values if column < len(table.numbers)]
    values[0, :, : len(present)] = table.numbers[present].T
    batch = Batch(names, schema, times, values, _coords(table, roles))
    return on_own_steps(in_order(batch))


def run_names(table: Table, roles: TableRoles) -> tuple[Array, Array]:
    """The number of each row's run, and the names of those runs: their keys joined by slashes."""
    if not roles.keys:
        groups = stacked_runs(table.times(roles.time or 0, True)[0])
        return groups, np.arange(groups[-1] + 1).astype(str).astype(object)
    cells = [key_cells(table, column) for column in roles.keys]
    groups = group_codes(cells, len(table))
    first_rows = np.unique(groups, return_index=True)[1]
    return groups, reduce(lambda left, right: left + "/" + right, [column[first_rows] for column in cells])


def long_runs(
    table: Table, roles: TableRoles, runs: Array, names: Sequence[str], dayfirst: bool | None
) -> Iterator[Batch]:
    """The runs of a long table, where ``runs`` gives each row's position in ``names``."""
    order = np.argsort(runs, kind="stable")
    times, calendar = _times(table, roles.time, dayfirst)
    schema = schema_of(table.header, roles, calendar)
    bounds = np.searchsorted(runs[order], np.arange(len(names) + 1))
    coords = _coords(table.take(order[bounds[:-1]]), roles)
    times, values = times[order], table.numbers[list(roles.values)][:, None, order]
    for i, (start, stop) in enumerate(pairwise(bounds.tolist())):
        own = {name: (role, labels[i : i + 1]) for name, (role, labels) in coords.items()}
        run = Batch(
            names[i : i + 1], schema, times[start:stop], values[..., start:stop], own, origin=names[i]
        )
        yield from on_own_steps(in_order(run))


def _coords(table: Table, roles: TableRoles) -> dict[str, tuple[str, Array]]:
    names = table.header.names
    unnamed = [column for column in roles.labels if is_placeholder(names[column])]
    keys = [column for column in roles.keys if not is_placeholder(names[column])]
    return {
        "label" if unnamed == [column] else names[column]: (
            "input" if column in roles.inputs else "label",
            table.labels(column),
        )
        for column in (*keys, *roles.labels, *roles.inputs)
    }
