"""Take the curves out of a table whose layout is known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from funcclust.arrays import Array
from funcclust.io.batch import POINT, Batch, Schema
from funcclust.io.tables.header import Header, Series, main_series
from funcclust.io.tables.table import Table, TableRoles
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
    time = POINT, ""
    if roles.time is not None:
        name = names[roles.time]
        time = "time" if is_placeholder(name) else name, units[roles.time] * (not calendar)
    keys = tuple(names[column] for column in roles.keys)
    return Schema(variables, variable_units, *time, calendar, roles.kind, keys)


def one_run(table: Table, roles: TableRoles, name: str, dayfirst: bool | None) -> Batch:
    """Return the rows of a run as they were written."""
    times, calendar = table.times(roles.time, dayfirst)
    values = table.numbers_of(roles.values)[:, None]
    coords = describing(table.take(slice(1)), roles) if roles.inputs and len(table) else {}
    schema = schema_of(table.header, roles, calendar)
    return Batch([name], schema, times, values, coords, table.remarks, origin=name)


def curves_in_columns(
    tables: Iterator[Table], roles: TableRoles, runs: slice, dayfirst: bool | None
) -> list[Batch]:
    """Return some of the curves, gathered from all pieces of their table."""
    clocks = roles.own_times[runs] or (roles.time,)
    columns = np.reshape(roles.values, (len(roles.variables), -1))[:, runs]
    times, values = [], []
    for table in tables:
        found = [table.times(column, dayfirst) for column in clocks]
        times.append(np.array([numbers for numbers, _ in found]))
        values.append(table.numbers[columns])
    all_times, curves = np.concatenate(times, axis=1), np.concatenate(values, axis=2)
    if roles.time is None:
        all_times = np.arange(curves.shape[2], dtype=float)[None]
    batch = Batch(roles.runs[runs], schema_of(table.header, roles, found[0][1]), all_times[0], curves)
    units = np.array(table.header.units)
    if not roles.own_times and (batch.schema.units == units[columns].T).all():
        return on_own_steps(in_order(batch))
    # Each run keeps its own times and units, which are converted with those of any other source.
    batch.times, own_runs = np.broadcast_to(all_times, curves.shape[1:]), []
    for row in range(len(batch)):
        time_units = str(units[roles.own_times[runs][row]]) if roles.own_times else batch.schema.time_units
        schema = replace(batch.schema, units=tuple(units[columns[:, row]].tolist()), time_units=time_units)
        own_runs += on_own_steps(in_order(replace(batch.curve(row), schema=schema)))
    return own_runs


def times_in_header(header: Header, roles: TableRoles) -> Series | None:
    """Return the names that give the times of curves in rows, if there is one for each point."""
    series = main_series(header, [column for column in roles.values if column < len(header.names)])
    return series if len(series.columns) * len(roles.variables) == len(roles.values) else None


def curves_in_rows(table: Table, roles: TableRoles, names: Array, dayfirst: bool | None) -> list[Batch]:
    schema = schema_of(table.header, roles)
    present = [column for column in roles.values if column < len(table.numbers)]
    times = np.arange(len(roles.values) // len(roles.variables), dtype=float)
    if series := times_in_header(table.header, roles):
        times, calendar = series.times(dayfirst)
        name = series.stem if time_rank(series.stem) else "time"
        schema = replace(schema, time_name=name, calendar=calendar)
    cells = np.full((len(table), len(roles.values)), np.nan)
    cells[:, : len(present)] = table.numbers[present].T
    values = cells.reshape(len(table), -1, len(times)).swapaxes(0, 1)
    return on_own_steps(in_order(Batch(names, schema, times, values, describing(table, roles))))


def long_runs(
    table: Table, roles: TableRoles, runs: Array, names: Sequence[str], dayfirst: bool | None
) -> Iterator[Batch]:
    """Return the runs of a long table, where ``runs`` gives each row's position in ``names``."""
    order = np.argsort(runs, kind="stable")
    times, calendar = table.times(roles.time, dayfirst)
    schema = schema_of(table.header, roles, calendar)
    bounds = np.searchsorted(runs[order], np.arange(len(names) + 1))
    coords = describing(table.take(order[bounds[:-1]]), roles)
    times, values = times[order], table.numbers[list(roles.values)][:, None, order]
    for i, (start, stop) in enumerate(pairwise(bounds.tolist())):
        own = {name: (role, labels[i : i + 1]) for name, (role, labels) in coords.items()}
        rows = slice(start, stop)
        run = Batch(names[i : i + 1], schema, times[rows], values[..., rows], own, origin=names[i])
        yield from on_own_steps(in_order(run))


def describing(table: Table, roles: TableRoles) -> dict[str, tuple[str, Array]]:
    """Return the keys, labels and inputs of each row, by name and with their roles."""
    names = table.header.names
    unnamed = [column for column in roles.labels if is_placeholder(names[column])]
    keys = [column for column in roles.keys if not is_placeholder(names[column])]
    found = dict.fromkeys((*keys, *roles.labels), "label") | dict.fromkeys(roles.inputs, "input")
    return {"label" if unnamed == [c] else names[c]: (role, table.labels(c)) for c, role in found.items()}
