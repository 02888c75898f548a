"""A time down the rows, and beside it either many runs of one variable or the variables of one run."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from funcclust.io.options import ReadOptions
from funcclust.io.tables.dialect import COMMENT
from funcclust.io.tables.header import main_series
from funcclust.io.tables.table import Table, TableRoles
from funcclust.io.vocabulary import find_name, is_counter, is_run_key, is_statistic, quantities

_MANY_COLUMNS = 8
_RUN = " run="  # Between a variable and its run, in a name made from two lines.


def is_bare(table: Table, columns: Sequence[int]) -> bool:
    """Tell whether these columns have no names, or only the 0, 1, 2 that pandas writes for none."""
    names = table.header.names
    return not table.header.named or all(names[column] == str(i) for i, column in enumerate(columns))


def names_runs(table: Table, columns: Sequence[int]) -> bool:
    """Tell whether the names of these columns, such as run_1 and run_2, say outright that they are runs."""
    series = main_series(table.header, columns)
    labelled = all(_RUN in table.header.names[column] for column in columns)
    return labelled or (series.covers(columns) and is_run_key(series.stem))


def are_alike(table: Table, columns: Sequence[int]) -> bool:
    """Tell whether columns can be runs of one variable: one unit, and names or sizes of one kind."""
    header = table.header
    if names_runs(table, columns):
        return True
    if len(columns) < 2 or header.components or len({header.units[column] for column in columns}) > 1:
        return False
    if not header.named:
        return len(columns) > 2
    series, names = main_series(header, columns), [header.names[column] for column in columns]
    if 4 * len(series.columns) >= 3 * len(columns):
        return len(series.columns) > 2 or not series.stem
    runs = [next(filter(is_run_key, re.split(r"[\W_]+", name)), "") for name in names]
    if all(runs) and not (len(set(runs)) == 1 and runs[0][-1].isdigit()):
        return True
    if len(columns) < _MANY_COLUMNS or len(set(map(quantities, names)) - {frozenset()}) > 1:
        return False
    sizes = np.nan_to_num(np.fmax.reduce(np.abs(table.numbers[list(columns)]), axis=1))
    low, high = np.quantile(sizes, [0.1, 0.9])
    return bool(high < 10 * low)


def may_be_one_run(table: Table, columns: Sequence[int]) -> bool:
    """Tell whether the names are unnumbered and in a comment, as a solver writes them for one run."""
    commented = table.form is not None and COMMENT.match(table.form.heading) is not None
    return commented and not main_series(table.header, columns).covers(columns)


def as_columns(table: Table, roles: TableRoles, options: ReadOptions) -> TableRoles:
    """Take the values of ``roles`` for runs. If they are all one variable, ``variables`` selects runs."""
    roles, names = replace(roles, kind="columns", keys=()), table.header.names
    grid = _runs_by_variables(table, roles.values)
    if grid and (len(grid[0]) > 1 or options.like):
        return replace(roles, runs=grid[0], variables=grid[1], values=grid[2])
    plain = tuple(column for column in roles.values if not is_statistic(names[column]))
    plain = plain if 2 * len(plain) > len(roles.values) else roles.values
    asked = [find_name(name, names) for name in options.variables]
    values = tuple(column for column in asked if column is not None) if asked and None not in asked else plain
    runs = [names[column] if table.header.named else str(i) for i, column in enumerate(values)]
    times = {roles.time, *(column for column in roles.counters if not is_counter(names[column]))}
    paired = len(values) > 1 and all(column - 1 in times for column in values)
    own_times = tuple(column - 1 for column in values if paired)
    return replace(roles, values=values, runs=tuple(runs), own_times=own_times)


def _runs_by_variables(
    table: Table, columns: Sequence[int]
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[int, ...]] | None:
    """Return the runs, the variables and the columns by variable, for names like run1_P and run1_T."""
    found = {}
    for column in columns:
        name = table.header.names[column]
        if _RUN in name:
            found[name.rpartition(_RUN)[::2]] = column
            continue
        runs = (match for match in re.finditer(r"[^\W\d_]+[ _-]?\d+", name) if is_run_key(match[0]))
        if (run := next(runs, None)) is None:
            return None
        found[name.replace(run[0], "", 1).strip(" _-/:."), run[0]] = column
    variables, names = (tuple(dict.fromkeys(part)) for part in zip(*found, strict=True))
    complete = len(found) == len(columns) == len(variables) * len(names)
    if not complete or (len(variables) < 2 and _RUN not in name) or not all(variables):
        return None
    return names, variables, tuple(found[variable, name] for variable in variables for name in names)
