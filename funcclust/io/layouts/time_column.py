"""The columns of a table that could be the time, and those that only keep count of it."""

from collections.abc import Sequence

import numpy as np

from funcclust.arrays import Floats
from funcclust.io.layouts.columns import are_alike, is_bare, names_runs
from funcclust.io.layouts.keys import stacked_runs
from funcclust.io.options import ABSENT, ReadOptions
from funcclust.io.tables.axis import HINT, NAME, NONE, PATTERN, axis_evidence, is_count, smoothness
from funcclust.io.tables.header import all_series, main_series
from funcclust.io.tables.table import Table, is_whole
from funcclust.io.timeline import advances
from funcclust.io.vocabulary import (
    find_name,
    is_axis_name,
    is_counter,
    is_heading,
    is_placeholder,
    is_run_key,
    is_solver_clock,
    time_rank,
    words,
)
from funcclust.words import listing

_NARROW, _COLUMNS_COMPARED = 8, 500
_ENOUGH_ROWS = 8  # Fewer may be in order by chance.


def column_named(name: str, table: Table) -> int:
    """Return the column with this name or, failing that, this number counted from 1."""
    names = table.header.names
    column = find_name(name, names)
    if column is None and name.isdecimal() and 0 < int(name) <= len(names):
        return int(name) - 1
    if column is None:
        raise ValueError(f"it has no column {name!r}, only {listing(names)}")
    return column


def possible_times(table: Table, keys: tuple[int, ...], options: ReadOptions) -> dict[int | None, int]:
    """Map each column that could be the time to the evidence for it. None stands for row numbers."""
    if options.time is not None:
        return {None if options.time == ABSENT else column_named(options.time, table): NAME}
    if named := _named_times(table, options):
        return dict.fromkeys(named, NAME)
    numeric = [c for c in table.number_columns() if c not in keys and not is_row_number(table, c)]
    if len(numeric) < 2:
        return {None: HINT}
    names, alike = table.header.names, _look_alike(table, numeric)
    columns = [
        c for c in numeric if time_rank(names[c]) or not (is_run_key(names[c]) or is_heading(names[c]))
    ]
    found: dict[int | None, int] = {}
    for i, column in enumerate(columns[: _NARROW if alike else 4 * _NARROW]):
        line = table.numbers[column]
        if _runs_on(line) or (is_axis_name(names[column]) and 2 * len(np.unique(line)) <= len(line)):
            leads = (
                np.mean(np.diff(table.numbers[columns[:i]]) == 0, axis=1) >= 0.5
            ).all()  # Only keys precede it.
            found[column] = _evidence(table, column, numeric, column in alike, bool(leads))
    found = {column: evidence for column, evidence in found.items() if evidence}
    if not any(column is not None and is_count(table.numbers[column]) for column in found):
        smooth = bool(alike) and smoothness(table.numbers[numeric]) > 0
        found[None] = PATTERN if names_runs(table, numeric) and not found else HINT if smooth else NONE
    return found


def _look_alike(table: Table, columns: list[int]) -> Sequence[int]:
    """Return those columns that look like the others, by their names or for want of any."""
    series = [column for each in all_series(table.header, tuple(columns)) for column in each.columns]
    if 2 * len(series) > len(columns) and len(main_series(table.header, columns).columns) > 1:
        return series
    return columns if is_bare(table, columns) or are_alike(table, columns) else ()


def _evidence(table: Table, column: int, numeric: list[int], alike: bool, leads: bool) -> int:
    """Return the evidence that a column which advances is the time. One that is ``alike`` must show it."""
    line, bare = table.numbers[column], is_bare(table, numeric)
    others = table.numbers[[other for other in numeric[:_COLUMNS_COMPARED] if other != column]]
    series = main_series(table.header, numeric)
    under_times = series.covers(numeric) and not bare and (not series.stem or time_rank(series.stem) > 0)
    # A tall table of a few bare columns is what every code writes for a run, with the time first.
    classic = bare and len(numeric) < _NARROW and len(table) >= 3 * len(numeric)
    if alike and under_times:
        return NONE  # Its name is a time itself.
    if alike and len(numeric) > _NARROW and stacked_runs(line)[-1] and smoothness(others) < 0:
        return NONE  # It holds labels that come in turn, beside curves that run along the rows.
    if not leads:
        return HINT if len(table) >= _ENOUGH_ROWS and (classic or not alike) else NONE
    if is_axis_name(table.header.names[column]) or (classic and (len(others) < 3 or is_count(line))):
        return PATTERN
    smooth = smoothness(others) > 0
    if is_count(line):  # It may number runs just as well.
        return HINT + (smooth and (len(others) > 3 or not under_times))
    evidence = axis_evidence(line, others, expected=smooth or classic) if alike else PATTERN
    return PATTERN if classic and evidence else max(evidence, HINT * smooth)


def _runs_on(line: Floats) -> bool:
    """Tell whether a column advances. If it starts again, it must start from the same few values."""
    runs = stacked_runs(line)
    if not runs[-1]:
        return advances(line)
    starts = line[np.unique(runs, return_index=True)[1]]
    return bool(
        np.ptp(starts) <= 0.02 * (np.nanmax(line) - np.nanmin(line)) or (runs[-1] < 3 and advances(line))
    )


def _named_times(table: Table, options: ReadOptions) -> list[int]:
    """Return the columns whose names or dates say most plainly that they are the time, if they disagree."""
    names = table.header.names
    earlier = options.like.schema.time_name if options.like else ""
    if earlier and not is_placeholder(earlier):
        column = find_name(earlier, names)
        if column is not None and names[column] not in options.wanted and _can_be_time(table, column):
            return [column]
    ranks, parts = {}, table.date_parts()
    for column, name in enumerate(names):
        rank = time_rank(name)
        if table.is_clock(column) and (table.is_date(column - 1) or words(names[column - 1]) == ["day"]):
            continue
        if table.is_date(column) or table.is_clock(column):
            rank = max(rank, 3)
        if rank and column not in parts and _can_be_time(table, column):
            times = table.times(column, True)[0]
            # Parameters such as "trip time" neither advance nor repeat, and do not fill a column.
            if rank == 4 or advances(times) or 2 * len(np.unique(times)) <= len(times):
                ranks[column] = rank
    best = [column for column, rank in ranks.items() if rank == max(ranks.values())]
    best = [column for column in best if advances(table.times(column, True)[0])] or best
    best.sort(key=table.is_date)
    return best[:1] + [column for column in best[1:] if not _in_step(table, best[0], column)]


def is_row_number(table: Table, column: int) -> bool:
    """Tell whether a column is the index, 0, 1, 2 and so on, that pandas or R writes before the others."""
    return _is_index(table, column) and is_count(table.numbers[column, :1000])


def _is_index(table: Table, column: int) -> bool:
    name = table.header.names[0]
    is_blank = is_placeholder(name) and table.header.named
    return column == 0 and (is_blank or words(name) in (["unnamed"], ["index"]))


def keeps_count(table: Table, column: int, time: int | None) -> bool:
    """Tell whether a column is a counter or a second time. Its name must say so: y = t is a fair result."""
    name, numbers = table.header.names[column], table.numbers[column]
    if is_solver_clock(name) or table.is_date(column) or (time_rank(name) and column in table.date_parts()):
        return True
    if is_counter(name) or _is_index(table, column):
        return bool((is_whole(numbers) | np.isnan(numbers)).all())
    # Beside "time", "t" may be a temperature. Beside "t", "t_2" is that name repeated.
    repeated = time is not None and name.rpartition("_")[0] == table.header.names[time] and name[-1].isdigit()
    return (repeated or (time_rank(name) > 0 and name != "t")) and advances(numbers)


def paired_times(table: Table, columns: Sequence[int], time: int | None) -> Sequence[int]:
    """Return the other times of a table whose columns alternate between a time and its values."""
    clocks, names = columns[1::2], table.header.names
    if time is None or not clocks or list(columns) != list(range(time + 1, time + 2 * len(clocks) + 2)):
        return ()
    ending = words(names[time])[-1:]
    named = table.header.named and all((words(names[c])[-1:] == ending) == (c in clocks) for c in columns)
    alike = (
        advances(table.numbers[c]) if named else np.array_equal(table.numbers[c], table.numbers[time])
        for c in clocks
    )
    return clocks if all(alike) else ()


def _can_be_time(table: Table, column: int) -> bool:
    if table.is_text(column):
        readable = table.is_date(column) or table.is_clock(column)
        return readable and len(np.unique(table.times(column, True)[0])) > 1
    times = table.times(column, True)[0]
    known = times[np.isfinite(times)]
    return len(known) > 1 and bool(np.ptp(known) > 0)


def _in_step(table: Table, first: int, second: int) -> bool:
    """Tell whether two columns are one time in two units, or the times of two curves side by side."""
    if words(table.header.names[first]) == words(table.header.names[second]) and abs(first - second) > 1:
        return True
    pair = np.array([table.times(column, True)[0] for column in (first, second)])
    pair = pair[:, np.isfinite(pair).all(axis=0)]
    if pair.shape[1] < 2 or not np.ptp(pair, axis=1).all():
        return False
    scaled = (pair - pair.min(axis=1, keepdims=True)) / np.ptp(pair, axis=1, keepdims=True)
    return bool(np.allclose(scaled[0], scaled[1], atol=2e-3))
