"""IAMC tables, and others like them: a row for each variable of each run, and a column for each year."""

from dataclasses import replace

import numpy as np

from funcclust.io.options import ReadOptions
from funcclust.io.tables.header import Series, main_series
from funcclust.io.tables.pivot import in_one_unit, unit_column, variable_column, wanted_rows, with_variables
from funcclust.io.tables.table import Table, TableRoles, check_size, group_codes
from funcclust.io.vocabulary import time_rank


def years(table: Table) -> Series | None:
    """Return the columns whose names are times, unless the time has a column of its own."""
    numeric = table.number_columns()
    series = main_series(table.header, numeric)
    timed = any(time_rank(table.header.names[column]) for column in set(numeric).difference(series.columns))
    plain = series.stem in ("", "X") or time_rank(series.stem)  # R puts an X before a number.
    return series if series.covers(numeric) and plain and not timed else None


def by_variable(table: Table, options: ReadOptions) -> Table | None:
    """Return a long table with a column for each variable, or None if the table has another layout."""
    variable, unit = variable_column(table), unit_column(table)
    if variable is None or (series := years(table)) is None:
        return None
    # A code or a definition goes with the variable, and says nothing of the run.
    n_variables, used = table.n_distinct([variable]), {variable, unit, *series.columns}
    others = [c for c in range(len(table.numbers)) if c not in used and (table.spelling(c) != "").any()]
    others = [
        c for c in others if not 1 < table.n_distinct([c]) == table.n_distinct([c, variable]) == n_variables
    ]
    if unit is None and (not others or n_variables == len(table)):
        return None  # The column names the curves.
    table = wanted_rows(table, variable, options)
    keys = table.fewest_keys([column for column in others if table.is_text(column)] or others)
    if table.n_distinct([*keys, variable]) < len(table):
        keys = table.fewest_keys(others)
    runs = group_codes([table.spelling(key) for key in keys], len(table))
    variables = group_codes([table.texts[variable]], len(table))
    if table.n_distinct([*keys, variable]) < len(table):
        raise ValueError("it has several rows for one variable of one run, and no column tells them apart")
    run_rows, variable_rows = (np.unique(codes, return_index=True)[1] for codes in (runs, variables))
    n_times = len(series.columns)
    check_size(
        8 * len(run_rows) * len(variable_rows) * n_times, "choose some of its variables with --variables"
    )
    curves, stated = in_one_unit(table.numbers[list(series.columns)].T, table, variable, unit)
    values = np.full((1 + len(variable_rows), len(run_rows), n_times), np.nan)
    values[0], values[1 + variables, runs] = series.numbers, curves
    names = np.array(
        ["year" if series.numbers.min() > 1000 else "time", *table.texts[variable][variable_rows]]
    )
    rows = table.take(np.repeat(run_rows, n_times))
    long = with_variables(
        rows, others, variable, names.tolist(), ["", *stated], values.reshape(len(values), -1)
    )
    time, own_keys = len(others), tuple(map(others.index, keys))
    rest = [column for column in range(time) if column not in own_keys]
    roles = TableRoles(
        "long" if keys else "run",
        tuple(range(time + 1, len(long.numbers))),
        time,
        own_keys,
        labels=tuple(column for column in rest if long.is_text(column)),
        inputs=tuple(column for column in rest if not long.is_text(column)),
    )
    # A model that does not report a year has no step there. That is no gap.
    reported = ~np.isnan(values[1:]).all(axis=0)
    reported[~reported.any(axis=1)] = True
    return replace(long, roles=roles).take(reported.ravel())
