"""The columns of a table that could be the time, and those that only keep count of it."""

from collections.abc import Sequence

import numpy as np

from funcclust.arrays import Floats
from funcclust.io.layouts.columns import are_alike, is_bare, names_runs
from funcclust.io.layouts.keys import stacked_runs
from funcclust.io.options import ABSENT, ReadOptions
from funcclust.io.tables.axis import (
    HINT,
    NAME,
    NONE,
    PATTERN,
    axis_evidence,
    is_count,
    is_even,
    is_ordered,
    keeps_pace,
    smoothness,
)
from funcclust.io.tables.header import all_series, main_series
from funcclust.io.tables.table import Table, is_whole, without
from funcclust.io.timeline import advances
from funcclust.io.vocabulary import (
    find_name,
    is_axis_name,
    is_counter,
    is_heading,
    is_placeholder,
    is_solver_clock,
    quantities,
    time_rank,
    words,
)
from funcclust.words import listing

_NARROW, _COLUMNS_TRIED, _COLUMNS_COMPARED = 8, 32, 500
_ENOUGH_ROWS = 8  # Fewer may be in order by chance.


def column_named(name: str, table: Table) -> int:
    """Return the column with this name or, failing that, this number counted from 1."""
    names = table.header.names
    if (column := find_name(name, names)) is not None:
        return column
    if not (name.isdecimal() and 0 < int(name) <= len(names)):
        raise ValueError(f"it has no column {name!r}, only {listing(names)}")
    return int(name) - 1


def possible_times(table: Table, options: ReadOptions) -> dict[int | None, int]:
    """Map each column that could be the time to the evidence for it. None stands for row numbers."""
    if options.layout == "rows" or len(table) < 2:
        return {}
    if options.time is not None:
        return {None if options.time == ABSENT else table.as_time(column_named(options.time, table)): NAME}
    if named := _named_times(table, options):
        return dict.fromkeys(named, NAME)
    numeric = _quantities(table, options)
    if len(numeric) < 2:
        return {None: HINT}
    alike, columns = _look_alike(table, numeric), numeric[:_COLUMNS_TRIED]
    found: dict[int | None, int] = {}
    leads = True  # Whether only keys, which seldom change, stand before the column.
    for column, following in zip(columns, [*columns[1:], None], strict=True):
        if _runs_on(table.header.names[column], table.numbers[column]):
            found[column] = HINT * (len(table) >= _ENOUGH_ROWS and column not in alike)
            if leads:
                found[column] = _evidence(table, column, numeric, column in alike)
                if column not in alike and (rivals := _rivals(table, column, numeric)):
                    return dict.fromkeys([column, *rivals], PATTERN)
            if following in columns[:-1] and not options.layout and _is_timed_count(table, column, alike):
                return {column: PATTERN, following: PATTERN}
        leads &= np.mean(np.diff(table.numbers[column]) == 0) >= 0.5
    found = {column: evidence for column, evidence in found.items() if evidence}
    if not any(is_count(table.numbers[column]) for column in found):
        smooth = bool(alike) and smoothness(table.numbers[numeric]) > 0
        found[None] = PATTERN if names_runs(table, numeric) and not found else HINT * smooth
    return found


def other_axes(table: Table, options: ReadOptions) -> dict[int | None, int]:
    """Return the columns that never go back, which a question offers though little speaks for them."""
    if options.time or len(table) < 3:
        return {}
    columns = _quantities(table, options)[:_NARROW]
    steps = np.diff(table.numbers[columns])
    return dict.fromkeys(np.compress((steps >= 0).all(axis=1) & steps.any(axis=1), columns).tolist(), NONE)


def _quantities(table: Table, options: ReadOptions) -> list[int]:
    """Return the columns of numbers that do not name the runs, number the rows or time the computer."""
    names, keys = table.header.names, [column_named(name, table) for name in options.run]
    known = {c for c, name in enumerate(names) if is_solver_clock(name) or is_heading(name) > time_rank(name)}
    known |= {*keys, *[0] * is_row_number(table, 0)}
    return table.number_columns(known)


def _look_alike(table: Table, columns: list[int]) -> Sequence[int]:
    """Return those columns that look like the others, by their names or for want of any."""
    series = [column for each in all_series(table.header, tuple(columns)) for column in each.columns]
    if 2 * len(series) > len(columns) and len(main_series(table.header, columns).columns) > 1:
        return series
    return columns if is_bare(table, columns) or are_alike(table, columns) else ()


def _evidence(table: Table, column: int, numeric: list[int], alike: bool) -> int:
    """Rate a leading column that advances as the time. One that is ``alike`` the others must show it."""
    line, bare = table.numbers[column], is_bare(table, numeric)
    others = table.numbers[list(without(numeric[:_COLUMNS_COMPARED], [column]))]
    series, along = main_series(table.header, numeric), smoothness(others)
    under_times = series.covers(numeric) and series.is_time and not bare
    # Its name may be a time itself. Or it holds labels that come in turn, beside curves along the rows.
    if alike and (under_times or (along < 0 and stacked_runs(line)[-1] and len(numeric) > _NARROW)):
        return NONE
    # A tall table of a few bare columns is what every code writes for a run, with the time first.
    classic = bare and len(numeric) <= min(_NARROW - 1, len(table) / 3)
    if is_axis_name(table.header.names[column]) or (classic and (len(others) < 3 or is_count(line))):
        return PATTERN
    if is_count(line):  # It may number runs just as well.
        return HINT + (along > 0 and len(others) > 3 * under_times)
    if len(line) < 3:  # Any two numbers are in order.
        return NONE
    evidence = axis_evidence(line, others, expected=along > 0 or classic) if alike else PATTERN
    return max(evidence, HINT * (along > 0), PATTERN * classic * bool(evidence))


def _is_timed_count(table: Table, column: int, alike: Sequence[int]) -> bool:
    """Tell whether a count of steps is followed by what may be their time: it rises, and is no result."""
    name, rises = table.name(column + 1), np.ravel(np.diff(table.numbers[column + 1 :]).min(axis=1) > 0)
    if is_counter(table.header.names[column]):
        # Among other columns that rise, a time has even steps, or starts where the steps so far lead.
        count, line = table.numbers[column : column + 2]
        timely = is_even(line) or abs(line[0]) <= 10 * count[0] * np.diff(line).max() or not rises[1:].any()
        return bool(rises[0] and timely) and not (column + 1 in alike or quantities(name) or is_counter(name))
    is_plainest = is_even(table.numbers[column + 1]) or not rises[1:].any()
    return is_placeholder(name) and is_count(table.numbers[column]) and bool(rises[0] and is_plainest)


def _rivals(table: Table, column: int, numeric: list[int]) -> list[int | None]:
    """Return the axes that are as good as a leading column, which may then be a result."""

    def signs(column: int) -> int:  # A name counts for more than even steps, which a result may have too.
        name, line = table.name(column), table.numbers[column]
        return (2 * is_axis_name(name) + is_even(line)) * (is_ordered(line) > is_counter(name))

    line, own = table.numbers[column], signs(column)
    others = [c for c in numeric[:_COLUMNS_COMPARED] if signs(c) > own + is_even(line)]
    falls = bool(line[-1] < line[0]) > is_even(line)  # A stock that runs down falls by uneven steps.
    return [*others, *[None] * falls] * (not is_axis_name(table.name(column)))


def _runs_on(name: str, line: Floats) -> bool:
    """Tell whether a column advances. If it starts again, it must start from the same few values."""
    runs = stacked_runs(line)
    starts = line[np.unique(runs, return_index=True)[1]]
    if runs[-1] and np.ptp(starts) <= 0.02 * (np.nanmax(line) - np.nanmin(line)):
        return True
    return (runs[-1] < 3 and advances(line)) or (is_axis_name(name) and _repeats(line))


def _repeats(times: Floats) -> bool:
    return 2 * len(np.unique(times)) <= len(times)


def _named_times(table: Table, options: ReadOptions) -> list[int]:
    """Return the columns whose names or dates say most plainly that they are the time, if they disagree."""
    names, parts, ranks = table.header.names, table.date_parts(), {}
    earlier = find_name(options.earlier.time_name, names)
    for column, name in enumerate(names):
        is_moment = table.is_date(column) or table.is_clock(column)
        rank = max(time_rank(name), 3 * is_moment, 5 * (column == earlier and not is_placeholder(name)))
        if rank and column not in parts:
            times = table.times(column, True)[0]
            moves, varies = advances(times), len(np.unique(times[np.isfinite(times)])) > 1
            # Parameters such as "trip time" neither advance nor repeat, and do not fill a column.
            if varies and (rank > 3 or moves or _repeats(times)):
                ranks[column] = rank, moves, not is_counter(name)
    best = sorted((column for column in ranks if ranks[column] == max(ranks.values())), key=table.is_date)
    best[1:] = [column for column in best[1:] if not _in_step(table, best[0], column)]
    # Beside a count of steps, a timestamp or a time of day may be the computer's. Any time is, in training.
    stamped = any(table.is_clock(column) or "timestamp" in words(names[column]) for column in ranks)
    counts = {"epoch", *["step", "iteration"] * stamped}
    rivals = [column for column, name in enumerate(names) if counts.intersection(words(name)[-1:])]
    rivals = [column for column in rivals if advances(table.numbers[column])]
    return best + rivals * (bool(best) and earlier not in best)


def is_row_number(table: Table, column: int) -> bool:
    """Tell whether a column is the index, 0, 1, 2 and so on, that pandas or R writes before the others."""
    return _is_index(table, column) and is_count(table.numbers[column, :1000])


def _is_index(table: Table, column: int) -> bool:
    spelled = ["unnamed"], ["index"], ["column"] * table.header.named
    return column == 0 and words(table.header.names[0]) in filter(None, spelled)


def keeps_count(table: Table, column: int, times: Floats) -> bool:
    """Tell whether a column is a counter or a second time. Its name must say so: y = t is a fair result."""
    name, numbers = table.header.names[column], table.numbers[column]
    if is_counter(name) or _is_index(table, column):
        in_step = max(_is_index(table, column), keeps_pace(numbers, times))
        return bool((is_whole(numbers) | np.isnan(numbers)).all()) & in_step
    timely = is_count(numbers) if name == "t" else time_rank(name) > 0  # It may be a temperature.
    return is_solver_clock(name) or (timely and advances(numbers))


def paired_times(table: Table, columns: Sequence[int], time: int | None) -> Sequence[int]:
    """Return the other times of a table whose columns alternate between a time and its values."""
    names = table.header.names
    clocks = [column for column in columns[1::2] if not is_solver_clock(names[column])]
    if time is None or list(columns) != list(range(time + 1, time + 2 * len(clocks) + 2)):
        return ()
    ending = words(names[time])[-1:]
    if all((words(names[c])[-1:] == ending) == (c in clocks) for c in columns):
        return list(clocks) * all(advances(table.numbers[c]) for c in clocks)
    return list(clocks) * all(np.array_equal(table.numbers[c], table.numbers[time]) for c in clocks)


def _in_step(table: Table, first: int, second: int) -> bool:
    """Tell whether two columns are one time in two units, or the times of two curves side by side."""
    if words(table.header.names[first]) == words(table.header.names[second]) and abs(first - second) > 1:
        return True
    pair = np.array([table.times(column, True)[0] for column in (first, second)])
    pair -= np.nanmin(pair, axis=1, keepdims=True)
    return not (abs(np.subtract(*pair / np.nanmax(pair, axis=1, keepdims=True))) > 2e-3).any()
