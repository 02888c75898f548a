"""IAMC tables, and others like them: a row for each variable of each run, and a column for each year."""

import numpy as np
import pandas as pd

from funcclust.io.batch import Batch, Schema
from funcclust.io.formats.choices import remarked
from funcclust.io.layouts.extract import describing
from funcclust.io.layouts.keys import run_names
from funcclust.io.options import ReadOptions
from funcclust.io.tables.header import Series, main_series
from funcclust.io.tables.pivot import unit_column, variable_column, wanted_rows
from funcclust.io.tables.table import Table, TableRoles, without
from funcclust.io.vocabulary import natural_key, near_twins, time_rank


def years(table: Table) -> Series | None:
    """Return the columns whose names are times, unless the time has a column of its own."""
    numeric = table.number_columns()
    series = main_series(table.header, numeric)
    timed = any(time_rank(table.header.names[column]) for column in set(numeric).difference(series.columns))
    plain = (series.is_time and not series.is_dates) or series.stem == "X"  # R puts an X before a number.
    return series if series.covers(numeric) and plain and not timed else None


def runs(table: Table, options: ReadOptions) -> list[Batch] | None:
    """Return the runs of such a table, or None if it has another layout."""
    variable, unit = variable_column(table), unit_column(table)
    if variable is None or (series := years(table)) is None:
        return None
    # A code or a definition goes with the variable, and says nothing of the run.
    n_variables = table.n_distinct([variable])
    others = table.filled_besides([variable, unit, *series.columns])
    codes = [c for c in others if 1 < table.n_distinct([c]) == table.n_distinct([c, variable]) == n_variables]
    others = list(without(others, codes))
    if unit is None and (not others or n_variables == len(table)):
        return None  # The column names the curves.
    table = wanted_rows(table, variable, options)
    keys = table.fewest_keys([column for column in others if table.is_text(column)] or others)
    if table.n_distinct([*keys, variable]) < len(table):
        keys = table.fewest_keys(others)
    if table.n_distinct([*keys, variable]) < len(table):
        raise ValueError("it has several rows for one variable of one run, and no column tells them apart")
    rest = without(others, keys)
    labels, inputs = (tuple(c for c in rest if table.is_text(c) == text) for text in (True, False))
    roles = TableRoles("long", series.columns, None, keys, labels, inputs)
    groups, names = run_names(table, roles) if keys else (np.zeros(len(table), int), np.array(["0"]))
    coords, cells, batches = describing(table, roles), table.numbers[list(series.columns)].T, []
    time = "year" if series.numbers.min() > 1000 else "time"
    for run, rows in pd.Series(groups).groupby(groups).indices.items():
        units = ("",) * len(rows) if unit is None else tuple(table.texts[unit][rows])
        schema = Schema(tuple(table.texts[variable][rows]), units, time, layout="long")
        # A model that does not report a year has no step there. That is no gap.
        reported = ~np.isnan(cells[rows]).all(axis=0)
        own = {key: (role, known[rows[:1]]) for key, (role, known) in coords.items()}
        values = cells[rows][:, None, reported]
        batches.append(Batch([names[run]], schema, series.numbers[reported], values, own))
    batches.sort(key=lambda batch: natural_key(batch.names[0]))
    return remarked(batches, *table.remarks, *near_twins(names))
