"""Tables that name a variable on each row, and have all values in one column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from funcclust.arrays import Array, Floats
from funcclust.io.options import ReadOptions
from funcclust.io.tables.header import Header, make_header
from funcclust.io.tables.table import Table, check_size, group_codes
from funcclust.io.units import convert
from funcclust.io.vocabulary import find_name, loosely

_VARIABLE = (
    "variable", "var", "variablename", "quantity", "channel", "signal", "metric", "parameter", "output",
    "outcome", "measure", "indicator", "indicatorname",
)  # fmt: skip


def column_called(table: Table, names: Sequence[str]) -> int | None:
    """The column with the first of these names that the table has."""
    own = [loosely(name) for name in table.header.names]
    return next((own.index(name) for name in names if name in own), None)


def variable_column(table: Table) -> int | None:
    texts = {loosely(table.header.names[column]): column for column in table.texts if table.is_text(column)}
    return next((texts[name] for name in _VARIABLE if name in texts), None)


def unit_column(table: Table) -> int | None:
    """A column of units. Numbers under that heading count machines instead."""
    column = column_called(table, ("unit", "units")) if table.texts else None
    return column if column is not None and table.is_text(column) else None


def wanted_rows(table: Table, variable: int, options: ReadOptions) -> Table:
    """The rows that name a variable and, if some are asked for, one of those. Databases hold thousands."""
    cells = table.texts[variable]
    names = [name for name in dict.fromkeys(cells) if name]
    found = [find_name(name, names) for name in options.wanted]
    chosen = {names[i] for i in found if i is not None} if found and None not in found else set(names)
    return table.take(np.fromiter((cell in chosen for cell in cells), bool, len(cells)))


def in_one_unit(values: Floats, variables: Array, units: Array) -> tuple[Floats, list[str]]:
    """Convert each row of ``values`` to the first unit of its variable, and list those units."""
    pairs, targets = group_codes([variables, units], len(units)), dict[str, str]()
    values = values.copy()
    for row in np.unique(pairs, return_index=True)[1]:
        target = targets[variables[row]] = targets.get(variables[row]) or units[row]
        if units[row] != target:
            try:
                values[pairs == pairs[row]] = convert(values[pairs == pairs[row]], units[row], target)
            except ValueError as error:
                raise ValueError(f"{variables[row]} has two units, and {error}") from error
    return values, list(targets.values())


def pivoted(table: Table, options: ReadOptions) -> Table:
    """Give each variable a column of its own."""
    variable, value, unit = variable_column(table), column_called(table, ["value"]), unit_column(table)
    if variable is None or value is None:
        return table
    others = [column for column in range(len(table.numbers)) if column not in (variable, value, unit)]
    # With no other column to name the runs, as after pandas.melt, "variable" is their name.
    if len(others) < 1 + (unit is None):
        return table
    named = wanted_rows(table, variable, options)
    cells = [named.texts.get(column, named.numbers[column]) for column in others]
    columns, rows = group_codes([named.texts[variable]], len(named)), group_codes(cells, len(named))
    # A time that a run repeats for one variable gets a row of its own, so that nothing is overwritten.
    slots = group_codes([columns, rows], len(named))
    order = np.argsort(slots, kind="stable")
    repeats = np.empty(len(named), int)
    repeats[order] = np.arange(len(named)) - np.searchsorted(slots[order], slots[order])
    rows = group_codes([rows, repeats], len(named))
    firsts, kept = (np.unique(codes, return_index=True)[1] for codes in (columns, rows))
    if len(kept) == len(table):
        return table
    check_size(8 * len(firsts) * len(kept), "choose some of its variables with --variables")
    units = np.full(len(named), "", object) if unit is None else named.texts[unit]
    numbers, stated = in_one_unit(named.numbers[value], named.texts[variable], units)
    values = np.full((len(firsts), len(kept)), np.nan)
    values[columns, rows] = numbers
    return with_variables(named.take(kept), others, variable, named.texts[variable][firsts], stated, values)


def with_variables(
    table: Table, kept: Sequence[int], variable: int, names: Array, units: Sequence[str], values: Floats
) -> Table:
    """The ``kept`` columns of a table, followed by one for each name in its column of variables."""
    header: Header = make_header(
        [*(table.header.names[column] for column in kept), *names],
        [*(table.header.units[column] for column in kept), *units],
    )
    remark = (f"Each name in the column {table.header.names[variable]!r} is a variable", "")
    return replace(
        table,
        header=header,
        numbers=np.vstack([table.numbers[list(kept)], values]),
        texts={i: table.texts[column] for i, column in enumerate(kept) if column in table.texts},
        calendars={i: table.calendars[column] for i, column in enumerate(kept) if column in table.calendars},
        remarks=(*table.remarks, remark),
        form=None,
    )
