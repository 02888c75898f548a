"""Find the column of a table that is the time, and those that only keep count of it."""

import numpy as np

from funcclust.cautions import AmbiguityError
from funcclust.io.options import ReadOptions
from funcclust.io.tables.table import Table, is_whole
from funcclust.io.timeline import advances
from funcclust.io.vocabulary import (
    find_name,
    is_counter,
    is_placeholder,
    is_run_key,
    is_solver_clock,
    time_rank,
    words,
)
from funcclust.words import listing


def column_named(name: str, table: Table) -> int:
    """The column with this name or, failing that, this number counted from 1."""
    names = table.header.names
    column = find_name(name, names)
    if column is None and name.isdecimal() and 0 < int(name) <= len(names):
        return int(name) - 1
    if column is None:
        raise ValueError(f"it has no column {name!r}, only {listing(names)}")
    return column


def named_time(table: Table, options: ReadOptions) -> int | None:
    """The column that the user names, or whose name or dates say that it is the time."""
    if options.time is not None:
        return column_named(options.time, table)
    names = table.header.names
    earlier = options.like.schema.time_name if options.like else ""
    if earlier and not is_placeholder(earlier):
        column = find_name(earlier, names)
        if column is not None and names[column] not in options.wanted and _can_be_time(table, column):
            return column
    ranks, parts = {}, table.date_parts()
    for column, name in enumerate(names):
        rank = time_rank(name)
        if table.is_clock(column) and table.is_date(column - 1):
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
    if any(not _in_step(table, best[0], column) for column in best[1:]):
        raise _undecided(table, best)
    return best[0] if best else None


def unnamed_time(table: Table, skip: tuple[int, ...]) -> int | None:
    """The first column that is not a key, if it advances; or else the only one that does."""
    names = table.header.names
    columns = [
        column
        for column, name in enumerate(names)
        if column not in skip
        and not is_run_key(name)
        and not table.is_text(column)
        and not is_row_number(table, column)
    ]
    advancing = [column for column in columns if advances(table.numbers[column])]
    if advancing[:1] == columns[:1] or len(advancing) < 2:
        return advancing[0] if advancing and (advancing[0] == columns[0] or len(table) >= 8) else None
    between = table.numbers[columns[: columns.index(advancing[0])]]
    if (np.mean(np.diff(between) == 0, axis=1) > 0.5).all():  # Only keys come before it.
        return advancing[0]
    raise _undecided(table, advancing)


def is_row_number(table: Table, column: int) -> bool:
    """Whether a column is the index, 0, 1, 2 and so on, that pandas or R writes before the others."""
    numbers = table.numbers[column, :1000]
    return _is_index(table, column) and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _is_index(table: Table, column: int) -> bool:
    name = table.header.names[0]
    return column == 0 and (
        (is_placeholder(name) and table.header.named) or words(name) in (["unnamed"], ["index"])
    )


def keeps_count(table: Table, column: int, time: int | None) -> bool:
    """Whether a column is a counter or a second time. Its name must say so: y = t is a fair result."""
    name, numbers = table.header.names[column], table.numbers[column]
    if is_solver_clock(name) or table.is_date(column) or (time_rank(name) and column in table.date_parts()):
        return True
    if is_counter(name) or _is_index(table, column):
        return bool((is_whole(numbers) | np.isnan(numbers)).all())
    # Beside "time", "t" may be a temperature. Beside "t", "t_2" is that name repeated.
    repeated = time is not None and name.rpartition("_")[0] == table.header.names[time] and name[-1].isdigit()
    return (repeated or (time_rank(name) > 0 and name != "t")) and advances(numbers)


def _can_be_time(table: Table, column: int) -> bool:
    if table.is_text(column):
        return (table.is_date(column) or table.is_clock(column)) and len(
            np.unique(table.times(column, True)[0])
        ) > 1
    known = table.numbers[column][np.isfinite(table.numbers[column])]
    return len(known) > 1 and bool(np.ptp(known) > 0)


def _in_step(table: Table, first: int, second: int) -> bool:
    """Whether two columns are one time in two units, or the times of two curves side by side."""
    if words(table.header.names[first]) == words(table.header.names[second]) and abs(first - second) > 1:
        return True
    pair = np.array([table.times(column, True)[0] for column in (first, second)])
    pair = pair[:, np.isfinite(pair).all(axis=0)]
    if pair.shape[1] < 2 or not np.ptp(pair, axis=1).all():
        return False
    scaled = (pair - pair.min(axis=1, keepdims=True)) / np.ptp(pair, axis=1, keepdims=True)
    return bool(np.allclose(scaled[0], scaled[1], atol=2e-3))


def _undecided(table: Table, columns: list[int]) -> AmbiguityError:
    names = listing([repr(table.header.names[column]) for column in columns])
    return AmbiguityError(f"Any of the columns {names} could be the time. Name one with time= (--time).")
