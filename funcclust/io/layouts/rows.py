"""One curve a row, under a header of times or under none."""

from collections.abc import Iterator

import numpy as np

from funcclust.arrays import Floats
from funcclust.io.layouts.columns import is_bare
from funcclust.io.layouts.time_column import is_row_number
from funcclust.io.options import ReadOptions
from funcclust.io.tables.axis import CALENDAR, HEADING, HINT, NAME, NONE, PATTERN, is_count, is_ordered
from funcclust.io.tables.header import MONTH, Series, all_series
from funcclust.io.tables.table import Table, TableRoles, is_whole, without
from funcclust.io.vocabulary import UNNAMED_VARIABLE, is_run_key, time_rank

_FEWEST_NAMED = 6  # Fewer named columns are the properties of a run.


def as_rows(table: Table, keys: tuple[int, ...], options: ReadOptions) -> Iterator[TableRoles]:
    numeric = table.number_columns(keys)
    series, *_ = found = all_series(table.header, tuple(numeric))
    # P_0, P_1, T_0, T_1 and so on are the same times for several variables.
    twins = [each for each in found if len(series.columns) > 2 and each.texts == series.texts] or [series]
    values = [column for each in twins for column in each.columns]
    variables = tuple(each.stem for each in twins) if len(twins) > 1 else (UNNAMED_VARIABLE,)
    evidence = _evidence(series)
    if 2 * len(values) <= max(2, len(numeric)):
        values, variables = _without_labels(table, numeric, options), (UNNAMED_VARIABLE,)
        evidence = HINT * is_bare(table, numeric)
    if len(values) < (2 if evidence or options.layout else _FEWEST_NAMED):
        return
    others = table.filled_besides(values)
    keys = keys or _name_columns(table, others)
    labels = without(others, keys)
    # A column of names leaves no other way to read the table.
    if evidence == HINT and any(table.is_text(key) or is_run_key(table.name(key)) for key in keys[:1]):
        evidence = PATTERN
    yield TableRoles("rows", tuple(values), None, keys, labels, variables=variables, evidence=evidence)


def _evidence(series: Series) -> int:
    """Rate the evidence that the names in the header are times."""
    if series.is_dates:
        return NAME
    if time_rank(series.stem):
        return CALENDAR if series.stem == MONTH else HEADING
    if series.stem:
        return NONE if is_run_key(series.stem) or len(series.columns) < 3 else HINT
    return PATTERN if is_ordered(series.numbers) and not is_count(series.numbers) else HINT


def _name_columns(table: Table, columns: list[int]) -> tuple[int, ...]:
    """Return the column that names each row, or else the first text columns that do so together."""
    keyed = [column for column in columns if is_run_key(table.header.names[column])]
    for column in keyed + columns:
        numbered = column in (0, *keyed) and is_whole(np.nan_to_num(table.numbers[column])).all()
        if (table.is_text(column) or numbered) and table.n_distinct([column]) > 0.9 * len(table):
            return (column,)
    texts = list(filter(table.is_text, columns))
    if table.n_distinct(texts) == len(table):
        return table.fewest_keys(texts)
    return tuple(filter(table.is_text, keyed))[:1]


def _without_labels(table: Table, columns: list[int], options: ReadOptions) -> list[int]:
    """Drop a class or a run number from either end of the rows."""
    columns = [c for c in columns if not (is_run_key(table.header.names[c]) or is_row_number(table, c))]
    surplus = len(columns) - options.n_earlier_points
    if options.n_earlier_points and surplus in (0, 1) and is_whole(table.numbers[columns[:surplus]]).all():
        return columns[surplus:]
    first, last = (int(_is_label(table.numbers[end])) for end in (columns[:6], columns[:-7:-1]))
    return columns[first : len(columns) - last]


def _is_label(numbers: Floats) -> bool:
    """Tell whether the first of these columns is whole numbers that the curves do not start from."""
    if len(numbers) < 4 or not is_whole(numbers[0]).all() or np.ptp(numbers[0]) == 0:
        return False  # A constant is an initial condition.
    first, rest = numbers[0], numbers[1:]
    bends = np.nan_to_num(np.abs(np.diff(numbers, 2, axis=0)))
    if bends[0].mean() > 5 * bends[1:].mean() + is_whole(rest).all() or (len(first) > 4 and is_count(first)):
        return True
    jumps = abs(first - rest[0]).mean() > 2 * abs(rest[0] - rest[1]).mean()
    unrelated = len(first) > 9 and np.ravel(np.corrcoef(numbers[:2]))[1] < 0.9
    return bool(is_whole(rest).mean() <= 0.5 and (jumps or unrelated))
