"""Lay out a table that has one curve a row."""

import numpy as np

from funcclust.arrays import Floats
from funcclust.io.layouts.roles import TableRoles
from funcclust.io.layouts.time_column import is_row_number
from funcclust.io.layouts.wide import (
    DATES,
    number_columns,
    numbered_columns,
    stands_apart,
)
from funcclust.io.options import ReadOptions
from funcclust.io.tables.table import Table, is_whole
from funcclust.io.vocabulary import is_run_key, time_rank


def row_layout(table: Table, keys: tuple[int, ...], options: ReadOptions) -> TableRoles:
    names = table.header.names
    values = [column for column in number_columns(table) if column not in keys]
    stem, series, _ = numbered_columns(table, values)
    timed = 2 * len(series) > len(values)
    values = series if timed else _without_labels(table, values, options)
    if len(values) < 2:
        raise ValueError("it has fewer than two columns of numbers, so its rows are no curves")
    others = sorted(set(range(len(names))).difference(values))
    others = [column for column in others if (table.spelling(column) != "").any()]
    keys = keys or _name_column(table, others)
    labels = tuple(column for column in others if column not in keys)
    where = "the header holds the times" if timed else "it has no times, so its points are numbered from 0"
    remarks = [(f"The table has one curve a row; {where}", "")]
    remarks += [("Curves are named by the column", names[column]) for column in keys]
    remarks += [("Columns kept as labels", names[column]) for column in labels]
    evident = timed and (stem in ("", DATES, "month") or time_rank(stem) > 0)
    return TableRoles("rows", tuple(values), None, keys, labels, evident=evident, remarks=tuple(remarks))


def _name_column(table: Table, columns: list[int]) -> tuple[int, ...]:
    names = table.header.names
    for column in sorted(columns, key=lambda column: not is_run_key(names[column])):
        keyed, text = is_run_key(names[column]), table.is_text(column)
        distinct = len(set(table.spelling(column))) > 0.9 * len(table)
        numbered = (keyed or column == 0) and is_whole(table.numbers[column]).all()
        if (keyed and text) or (distinct and (text or numbered)):
            return (column,)
    return ()


def _without_labels(table: Table, columns: list[int], options: ReadOptions) -> list[int]:
    """Drop a class or a run number from either end of the rows."""
    names = table.header.names
    columns = [c for c in columns if not is_run_key(names[c]) and not is_row_number(table, c)]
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
    """Whether the first of these columns is whole numbers that the curves do not start from."""
    first, rest = numbers[0], numbers[1:]
    if not is_whole(first).all() or np.ptp(first) == 0:  # A constant is an initial condition.
        return False
    if stands_apart(numbers):
        return True
    if is_whole(rest).mean() > 0.5:
        return False
    jumps = abs(first - rest[0]).mean() > 2 * abs(rest[0] - rest[1]).mean()
    return bool(jumps or (len(first) > 9 and np.ptp(rest[0]) > 0 and np.corrcoef(first, rest[0])[0, 1] < 0.9))
