"""Give each variable a column, in tables that name one on each row or hold several in a cell."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from funcclust.arrays import Floats
from funcclust.io.failures import choice
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.tables.cells import to_numbers
from funcclust.io.tables.header import make_header
from funcclust.io.tables.table import Table, check_size, group_codes, without
from funcclust.io.timeline import advances
from funcclust.io.units import check_offset, conversion_remarks, convert, stated
from funcclust.io.vocabulary import find_name, is_run_key, loosely, time_rank
from funcclust.words import listing

_VARIABLE = (
    "variable", "var", "variablename", "quantity", "channel", "signal", "metric", "parameter", "output",
    "outcome", "measure", "indicator", "indicatorname", "seriesname", "element",
)  # fmt: skip
_MOST_TIDY = 12
_SPACED_THOUSANDS = re.compile(r"-?\d{1,3}( \d{3})+([.,]\d*)?")
_ARRAY = re.compile(r"\[?\s*[-+]?\d[\d.eE+-]*(,?\s+[-+]?\d[\d.eE+-]*)+\s*\]?")


def column_called(table: Table, names: Sequence[str]) -> int | None:
    """Return the column with the first of these names that the table has."""
    own = [loosely(name) for name in table.header.names]
    return next((own.index(name) for name in names if name in own), None)


def variable_column(table: Table) -> int | None:
    texts = {loosely(table.header.names[column]): column for column in table.texts if table.is_text(column)}
    column = texts.get("name")
    # This pair is what tidyr writes. The name of a run would go with one value of each other text.
    is_tidy = column is not None and column + 1 == column_called(table, ["value"]) and len(texts) > 1
    if is_tidy and table.n_distinct(list(texts.values())) > table.n_distinct([texts["name"]]) <= _MOST_TIDY:
        texts.setdefault("indicatorname", texts["name"])
    return next((texts[name] for name in _VARIABLE if name in texts), None)


def unit_column(table: Table) -> int | None:
    """Return a column of units. Numbers under that heading count machines instead."""
    column = column_called(table, ("unit", "units")) if table.texts else None
    return column if column is not None and table.is_text(column) else None


def wanted_rows(table: Table, variable: int, options: ReadOptions) -> Table:
    """Keep the rows that name a variable, and only those asked for, since databases hold thousands."""
    cells = table.texts[variable]
    names = [name for name in dict.fromkeys(cells) if name]
    found = [find_name(name, names) for name in options.wanted]
    chosen = {names[i] for i in found if i is not None} if found and None not in found else set(names)
    return table.take(np.fromiter((cell in chosen for cell in cells), bool, len(cells)))


def _in_one_unit(
    table: Table, value: int, variable: int, unit: int | None
) -> tuple[Floats, dict[str, str], list[Remark]]:
    """Convert the values to the first unit of their variable. Also list those units, and the conversions."""
    variables, values, remarks = table.texts[variable], table.numbers[value].copy(), list[Remark]()
    units = np.full(len(table), "", object) if unit is None else table.texts[unit]
    pairs, targets = group_codes([variables, units], len(units)), dict[str, str]()
    for row in np.unique(pairs, return_index=True)[1]:
        name = variables[row]
        target = targets[name] = targets.get(name) or stated(units[row])
        if told := conversion_remarks(units[row], target):
            rows, remarks = pairs == pairs[row], remarks + told
            usual = values[(variables == name) & (units == target)]
            try:
                check_offset(name, values[rows], units[row], usual, target)
                values[rows] = convert(values[rows], units[row], target)
            except ValueError as error:
                raise ValueError(f"{name} has two units, and {error}") from error
    return values, targets, remarks


def pivoted(table: Table, options: ReadOptions) -> Table:
    """Give each variable a column of its own."""
    variable, value, unit = variable_column(table), column_called(table, ["value"]), unit_column(table)
    if variable is None or value is None:
        return table
    others = without(range(len(table.numbers)), (variable, value, unit))
    # A row number, or a second figure such as an error, is not shared by the variables of one time.
    plain = [c for c in others if c not in table.texts and not time_rank(table.header.names[c])]
    own = [column for column in plain if table.n_distinct([column]) > 0.9 * len(table)]
    others = without(others, own)
    # With no other column to name the runs, as after pandas.melt, "variable" may be their name.
    if len(others) < 1 + (unit is None):
        sizes = pd.Series(abs(table.numbers[value])).groupby(table.texts[variable]).max()
        is_timed = others and time_rank(table.name(others[0])) > 1
        if not (is_timed and _are_variables(sizes, "long", options)):
            return table
    named = wanted_rows(table, variable, options)
    cells = [named.texts.get(column, named.numbers[column]) for column in others]
    columns, rows = group_codes([named.texts[variable]], len(named)), group_codes(cells, len(named))
    # A time that a run repeats for one variable gets a row of its own, so that nothing is overwritten.
    repeats = pd.Series(rows).groupby([columns, rows], sort=False).cumcount().to_numpy()
    rows = group_codes([rows, repeats], len(named))
    firsts, kept = (np.unique(codes, return_index=True)[1] for codes in (columns, rows))
    if len(kept) == len(table):
        return table
    check_size(8 * len(firsts) * len(kept), "choose some of its variables with --variables")
    numbers, units, remarks = _in_one_unit(named, value, variable, unit)
    values = np.full((len(firsts), len(kept)), np.nan)
    values[columns, rows] = numbers
    remarks += [Remark("Columns beside the values were left out", table.name(column)) for column in own]
    remarks.append(Remark(f"Each name in the column {table.header.names[variable]!r} is a variable"))
    return replace(_with_columns(named.take(kept), others, units, values), remarks=(*table.remarks, *remarks))


def with_components(table: Table) -> Table:
    """Give a column to each number of cells that hold an array, such as "1.5 2.0 3.0" or "[1.5, 2.0]"."""
    for column, cells in table.texts.items():
        if len(cells) and _ARRAY.fullmatch(cells[-1]) and not _SPACED_THOUSANDS.fullmatch(cells[-1]):
            parts = [re.split(r",?\s+", cell.strip("[ ]")) for cell in cells]
            if len({len(row) for row in parts}) == 1:
                values = to_numbers(pa.array(np.ravel(parts)))[0].reshape(len(cells), -1).T
                names = table.name(column).split()
                # A time is no array, so a name such as "Day S" holds one for each number.
                if not (len(set(names)) == len(values) == len(names) and time_rank(names[0])):
                    names = [f"{table.name(column)}_{i + 1}" for i in range(len(values))]
                units = dict.fromkeys(names, table.header.units[column])
                split = _with_columns(table, without(range(len(table.numbers)), [column]), units, values)
                return with_components(replace(split, header=replace(split.header, components=True)))
    return table


def _with_columns(table: Table, kept: Sequence[int], units: dict[str, str], values: Floats) -> Table:
    """Return the ``kept`` columns of a table, followed by new ones that are given with their ``units``."""
    kept_units = [table.header.units[column] for column in kept]
    header = make_header([*map(table.name, kept), *units], [*kept_units, *units.values()])
    return replace(
        table,
        header=header,
        numbers=np.vstack([table.numbers[list(kept)], values]),
        texts={i: table.texts[column] for i, column in enumerate(kept) if column in table.texts},
        calendars={i: table.calendars[column] for i, column in enumerate(kept) if column in table.calendars},
        form=None,
    )


def turned(table: Table, options: ReadOptions) -> Table:
    """Turn a run that has a row for each variable, under a header of times, as Vensim writes it."""
    names, is_timed = table.header.names, time_rank(table.name(0)) > 1
    if not (len(names) > 3 and table.is_text(0) and (is_timed or variable_column(table) == 0)):
        return table
    times, values = to_numbers(pa.array(names[1:], pa.string()))[0], table.numbers[1:].T
    sizes = pd.Series(np.fmax.reduce(abs(values), axis=1), table.texts[0])
    if not (advances(times) and _are_variables(sizes, "rows", options)):
        return table
    varying = np.isfinite(values).sum(axis=1) > 1  # A constant has one cell.
    header = make_header([names[0] if is_timed else "time", *sizes.index[varying]], table.header.units[:1])
    remarks = [*table.remarks, Remark("Each row is a variable; for one run a row, pass --layout rows")]
    remarks += [Remark("Rows with a single number were left out", name) for name in sizes.index[~varying]]
    return Table(header, np.vstack([times, values[varying]]), remarks=tuple(remarks), origin=table.origin)


def _are_variables(sizes: pd.Series, layout_of_runs: str, options: ReadOptions) -> bool:
    """Tell whether the curves with these names and sizes are the variables of one run, or are runs."""
    if options.layout or options.run:
        return options.layout == "run"
    if not sizes.index.intersection(options.wanted).empty:
        return True
    if options.like or len(sizes) < 2 or any(map(is_run_key, sizes.index)):
        return False
    # Among many files, each is expected to be one run. The runs of one quantity would be of like size.
    if not options.alone and sizes.max() > 10 * sizes.min():
        return True
    answers = {"--layout run": "the variables of one run", f"--layout {layout_of_runs}": "runs"}
    raise choice(f"The curves {listing(list(sizes.index), most=3)} may be variables or runs.", answers)
