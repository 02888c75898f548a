"""Wide tables: whether their curves lie in rows or in columns, and the roles of the columns for rows."""

import calendar
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from funcclust.arrays import Floats
from funcclust.cautions import AmbiguityError
from funcclust.curves.dates import CLOCK, DATE
from funcclust.io.layouts.roles import TableRoles
from funcclust.io.layouts.time_column import is_row_number
from funcclust.io.options import ReadOptions
from funcclust.io.tables.cells import Cell, classify, to_numbers
from funcclust.io.tables.table import Table, is_whole
from funcclust.io.timeline import advances
from funcclust.io.vocabulary import is_placeholder, is_run_key, time_rank

# The stem of names that are dates or clock readings.
DATES = "<date>"
_MONTHS = {
    name.casefold(): i
    for names in (calendar.month_abbr, calendar.month_name)
    for i, name in enumerate(names)
    if i
}
_NUMBERED = re.compile(r"(\D*?)((?:(?<![^\s=])-)?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(\D*)")
_MANY_COLUMNS = 8


def numbered_columns(table: Table, columns: Sequence[int]) -> tuple[str, list[int], Floats]:
    """The largest family of names that differ by a number alone: their stem, columns and numbers."""
    families: dict[str, dict[int, str]] = defaultdict(dict)
    for column in columns:
        name = table.header.names[column]
        if re.fullmatch(f"{DATE}|{CLOCK}", name):
            families[DATES][column] = ""
        elif classify(name) is Cell.VALUE:
            families[""][column] = name
        elif name.casefold() in _MONTHS:
            families["month"][column] = str(_MONTHS[name.casefold()])
        elif not is_placeholder(name) and (match := _NUMBERED.fullmatch(name)):
            families[f"{match[1]} {match[3]}".strip(" _=.-")][column] = match[2]
    stem = max(families, key=lambda stem: len(families[stem]), default="")
    return stem, list(families[stem]), to_numbers(pa.array(list(families[stem].values()), pa.string()))[0]


def number_columns(table: Table) -> list[int]:
    """The columns of numbers, but for dates and those with neither a name nor a value."""
    spacers = np.asarray(np.isnan(table.numbers).all(axis=1) & table.header.named)
    return [
        column
        for column, name in enumerate(table.header.names)
        if not (
            table.is_text(column) or column in table.calendars or (spacers[column] and is_placeholder(name))
        )
    ]


def has_curves_in_rows(table: Table, time: int | None) -> bool:
    """Decide from the header if it can tell, and else from the numbers. ``time`` is a named time column."""
    columns, names = number_columns(table), table.header.names
    stem, series, numbers = numbered_columns(table, columns)
    if time is not None:
        return stem == "month" and time_rank(names[time]) < 3 and not table.is_date(time)
    counted = series == columns and np.array_equal(numbers, np.arange(len(series))) and not stem
    if counted and table.is_text(0) and is_run_key(names[0]) and len(set(table.texts[0])) == len(table):
        return True
    if counted or not table.header.named:
        return len(columns) > 1 and not _leads_with_time(table.numbers[columns])
    if len(series) < 2 or 2 * len(series) <= len(columns) or is_run_key(stem):
        return False
    if stem in (DATES, "month") or time_rank(stem):
        return True
    others = [column for column in columns if column not in series and not is_run_key(names[column])]
    if not any(advances(table.numbers[column]) and not is_row_number(table, column) for column in others):
        return len(series) > 2 or not stem
    if (np.diff(numbers) == 1).all() or stem:
        return smoother_axis(table.numbers[series]) == "rows" and len(series) >= _MANY_COLUMNS and not stem
    if not (axis := smoother_axis(table.numbers[series])):
        raise AmbiguityError(
            f"Both the header and the column {names[others[0]]!r} could be the time. "
            "Pass layout='rows' or 'columns' (--layout)."
        )
    return axis == "rows"


def _leads_with_time(numbers: Floats) -> bool:
    """Whether a table without names, (n_columns, n_rows), has a time column."""
    n_columns, n_rows = numbers.shape
    if n_columns < _MANY_COLUMNS and n_rows >= 3 * n_columns:
        return any(map(advances, numbers))
    if not advances(numbers[0]):
        return False
    if n_columns < 4:
        return True
    # The first points of a sorted sweep advance too, but they continue into the next column.
    if n_columns >= _MANY_COLUMNS and _is_count(numbers[0]) and smoother_axis(numbers[1:]) == "rows":
        return False
    steps = np.diff(numbers[0])
    even = n_rows > 2 and np.allclose(steps, steps[0], rtol=0.01, atol=0)
    if n_columns < _MANY_COLUMNS:
        return bool(even or n_rows >= n_columns or stands_apart(numbers))
    continued = np.mean(abs(numbers[0] - numbers[1])) < 0.25 * np.ptp(numbers[0])
    return stands_apart(numbers) or (not continued and bool(even or n_rows >= _MANY_COLUMNS))


def _is_count(column: Floats) -> bool:
    return bool((np.diff(column) == 1).all())


def stands_apart(numbers: Floats) -> bool:
    """Whether the first column is no continuation of the next ones, seen along the rows."""
    bends = np.abs(np.diff(numbers[:6], 2, axis=0))
    bends = bends[:, np.isfinite(bends).all(axis=0)]
    return len(bends) > 1 and bends.size > 0 and bool(bends[0].mean() > 5 * bends[1:].mean())


def smoother_axis(numbers: Floats) -> str:
    """The layout, "rows" or "columns", whose curves would be clearly the smoother; or ""."""
    bends = [np.abs(np.diff(numbers[:2000, :2000], 2, axis=axis)) for axis in (0, 1)]
    bends = [bend[np.isfinite(bend)] for bend in bends]
    if not all(map(len, bends)):
        return ""
    in_rows, in_columns = (bend.mean() for bend in bends)
    return "rows" if in_rows < 0.5 * in_columns else "columns" if in_columns < 0.5 * in_rows else ""


def names_runs(table: Table, columns: Sequence[int]) -> bool:
    """Whether the names of these columns, such as run_1 and run_2, say outright that they are runs."""
    stem, series, _ = numbered_columns(table, columns)
    return len(series) > 1 and 2 * len(series) > len(columns) and is_run_key(stem)


def has_curves_in_columns(table: Table, columns: Sequence[int]) -> bool:
    """Whether the columns beside the time are many runs of one variable, not many variables of one run."""
    header = table.header
    if len(columns) < 2 or header.components or len({header.units[column] for column in columns}) > 1:
        return False
    if not header.named:
        return len(columns) > 2
    stem, series, _ = numbered_columns(table, columns)
    if 4 * len(series) >= 3 * len(columns):
        return len(series) > 2 or is_run_key(stem) or not stem
    if all(any(is_run_key(part) for part in re.split(r"[\W_]+", header.names[column])) for column in columns):
        return True
    sizes = np.nan_to_num(np.fmax.reduce(np.abs(table.numbers[list(columns)]), axis=1))
    low, high = np.quantile(sizes, [0.1, 0.9])
    return len(columns) >= _MANY_COLUMNS and bool(high < 10 * low)


def runs_by_variables(
    table: Table, columns: Sequence[int]
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[int, ...]] | None:
    """For names like run1_P, run1_T, run2_P, run2_T: the runs, the variables, and the columns by variable."""
    found = {}
    for column in columns:
        name = table.header.names[column]
        runs = (match for match in re.finditer(r"[^\W\d_]+[ _-]?\d+", name) if is_run_key(match[0]))
        if (run := next(runs, None)) is None:
            return None
        found[name.replace(run[0], "", 1).strip(" _-/:."), run[0]] = column
    variables, names = (tuple(dict.fromkeys(part)) for part in zip(*found, strict=True))
    complete = len(found) == len(columns) == len(variables) * len(names)
    if not complete or len(variables) < 2 or not all(variables):
        return None
    return names, variables, tuple(found[variable, name] for variable in variables for name in names)


def row_roles(table: Table, keys: tuple[int, ...], options: ReadOptions) -> TableRoles:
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
