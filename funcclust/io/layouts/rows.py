"""One curve a row, under a header of times or under none."""

import numpy as np

from funcclust.arrays import Floats
from funcclust.io.layouts.columns import is_bare
from funcclust.io.layouts.time_column import is_row_number
from funcclust.io.options import ReadOptions
from funcclust.io.tables.axis import CALENDAR, HEADING, HINT, NAME, NONE, PATTERN, is_count, is_ordered
from funcclust.io.tables.header import DATES, MONTH, Series, all_series
from funcclust.io.tables.table import Table, TableRoles, is_whole
from funcclust.io.vocabulary import UNNAMED_VARIABLE, is_run_key, time_rank


def as_rows(table: Table, keys: tuple[int, ...], options: ReadOptions) -> TableRoles | None:
    names = table.header.names
    numeric = [column for column in table.number_columns() if column not in keys]
    series, *twins = all_series(table.header, tuple(numeric))
    # P_0, P_1, T_0, T_1 and so on are the same times for several variables.
    twins = [
        twin for twin in twins if len(series.columns) > 2 and np.array_equal(twin.numbers, series.numbers)
    ]
    values = [column for each in (series, *twins) for column in each.columns]
    variables = tuple(each.stem for each in (series, *twins)) if twins else (UNNAMED_VARIABLE,)
    if not (timed := len(values) > 1 and 2 * len(values) > len(numeric)):
        values, variables = _without_labels(table, numeric, options), (UNNAMED_VARIABLE,)
    evidence = _evidence(series) if timed else HINT if is_bare(table, numeric) else NONE
    if len(values) < (2 if evidence or options.layout else 6):  # A few named columns are properties.
        return None
    others = sorted(set(range(len(names))).difference(values))
    others = [column for column in others if (table.spelling(column) != "").any()]
    keys = keys or _name_columns(table, others)
    labels = tuple(column for column in others if column not in keys)
    # A column of names leaves no other way to read the table.
    named = bool(keys) and (table.is_text(keys[0]) or is_run_key(names[keys[0]]))
    if evidence == HINT and named and (not series.stem or len(values) == len(numeric)):
        evidence = PATTERN
    return TableRoles("rows", tuple(values), None, keys, labels, variables=variables, evidence=evidence)


def _evidence(series: Series) -> int:
    """Rate the evidence that the names in the header are times."""
    if series.stem in (DATES, MONTH):
        return NAME if series.stem == DATES else CALENDAR
    if time_rank(series.stem):
        return HEADING
    if is_run_key(series.stem) or (series.stem and len(series.columns) < 3):
        return NONE
    plain = not series.stem and is_ordered(series.numbers) and not is_count(series.numbers)
    return PATTERN if plain else HINT


def _name_columns(table: Table, columns: list[int]) -> tuple[int, ...]:
    """Return the column that names each row, or else the first text columns that do so together."""
    names = table.header.names
    for column in sorted(columns, key=lambda column: not is_run_key(names[column])):
        numbered = (is_run_key(names[column]) or column == 0) and is_whole(table.numbers[column]).all()
        if (table.is_text(column) or numbered) and table.n_distinct([column]) > 0.9 * len(table):
            return (column,)
    texts = [column for column in columns if table.is_text(column)]
    keyed = tuple(column for column in texts if is_run_key(names[column]))
    return table.fewest_keys(texts) if texts and table.n_distinct(texts) == len(table) else keyed[:1]


def _without_labels(table: Table, columns: list[int], options: ReadOptions) -> list[int]:
    """Drop a class or a run number from either end of the rows."""
    names = table.header.names
    columns = [c for c in columns if not is_run_key(names[c]) and not is_row_number(table, c)] or columns
    if options.like and not options.like.stretch:
        surplus = len(columns) - len(options.like.grid)
        if surplus == 0 or (surplus == 1 and is_whole(table.numbers[columns[0]]).all()):
            return columns[surplus:]
    if len(columns) > 3 and _is_label(table.numbers[columns[:6]]):
        columns = columns[1:]
    if len(columns) > 3 and _is_label(table.numbers[columns[:-7:-1]]):
        columns = columns[:-1]
    return columns


def _is_label(numbers: Floats) -> bool:
    """Tell whether the first of these columns is whole numbers that the curves do not start from."""
    first, rest = numbers[0], numbers[1:]
    if not is_whole(first).all() or np.ptp(first) == 0:  # A constant is an initial condition.
        return False
    bends = np.abs(np.diff(numbers, 2, axis=0))
    bends = bends[:, np.isfinite(bends).all(axis=0)]
    rounding = float(is_whole(rest).all())
    stands_apart = bends.size and bends[0].mean() > 5 * bends[1:].mean() + rounding
    if stands_apart or (len(first) > 4 and is_count(first)):
        return True
    if is_whole(rest).mean() > 0.5:
        return False
    jumps = abs(first - rest[0]).mean() > 2 * abs(rest[0] - rest[1]).mean()
    return bool(jumps or (len(first) > 9 and np.ptp(rest[0]) > 0 and np.corrcoef(first, rest[0])[0, 1] < 0.9))
