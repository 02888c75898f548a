"""Decide what each column of a table is."""

from dataclasses import dataclass, replace

import numpy as np

from funcclust.io.keys import find_keys, group_codes, key_cells, stacked_runs
from funcclust.io.notes import Remark, listing
from funcclust.io.options import AmbiguityError, Options
from funcclust.io.table import Table
from funcclust.io.time_column import column_named, is_row_number, keeps_count, named_time, unnamed_time
from funcclust.io.timeline import advances, too_short
from funcclust.io.vocabulary import find_name, is_run_key, time_rank, words
from funcclust.io.wide import (
    DATES,
    has_curves_in_columns,
    has_curves_in_rows,
    number_columns,
    numbered_columns,
    smoother_axis,
    stands_apart,
)


@dataclass(frozen=True)
class Layout:
    """Columns by their job. Without a ``time``, rows are numbered, or the header holds the times."""

    kind: str
    values: tuple[int, ...]
    time: int | None = None
    keys: tuple[int, ...] = ()
    labels: tuple[int, ...] = ()
    inputs: tuple[int, ...] = ()
    own_times: tuple[int, ...] = ()  # For curves in columns, the time column of each.
    evident: bool = True  # False if a table of inputs would look the same.
    remarks: tuple[Remark, ...] = ()


def find_layout(table: Table, options: Options, alone: bool) -> Layout:
    """Lay out a table. A table that is ``alone`` in its source is expected to hold several curves."""
    if not len(table):
        raise ValueError(too_short(0))
    kind = options.layout
    keys = tuple(column_named(name, table) for name in options.run)
    if kind == "rows":
        return _rows(table, keys, options)
    time = named_time(table, options)
    recognised = any(find_name(name, table.header.names) is not None for name in options.wanted)
    if kind is None and options.time is None and not recognised:
        like_rows = options.like and options.like.schema.layout == "rows" and not table.header.named
        if like_rows or has_curves_in_rows(table, time):
            return _rows(table, keys, options)
    if len(table) < 2:
        raise ValueError(too_short(1))
    stem = numbered_columns(table, number_columns(table))[0]
    evident = time is not None or not table.header.named
    if time is None:
        time = unnamed_time(table, keys)
        if time is not None and (
            len(number_columns(table)) == 1
            or (is_run_key(stem) and words(table.header.names[time]) == words(stem))
        ):
            time = None
    if (
        time is None
        and kind is None
        and not recognised
        and len(number_columns(table)) > 1
        and not is_run_key(stem)
    ):
        kind = _without_time(table, alone)
        if kind == "rows":
            return _rows(table, keys, options)

    wanted = {find_name(name, table.header.names) for name in options.wanted}
    if kind in (None, "long") and time is not None and not keys:
        keys = find_keys(table, time) or _earlier_keys(table, options)
    columns = [column for column in number_columns(table) if column != time and column not in keys]
    counters = [column for column in columns if column not in wanted and keeps_count(table, column)]
    values = tuple(column for column in columns if column not in counters)
    if not values:
        raise ValueError("it has no column of numbers beside the time")
    layout = Layout("run", values, time, keys, evident=evident or time == 0)
    own_times = _own_times(table, layout, counters)
    if kind == "columns" or (
        kind is None
        and alone
        and not keys
        and not recognised
        and _is_wide(table, layout, counters, own_times, options)
    ):
        values = tuple(column_named(name, table) for name in options.variables) or values
        own_times = own_times and _own_times(table, replace(layout, values=values), counters)
        layout = replace(layout, kind="columns", values=values, keys=(), own_times=own_times)
        counters = [column for column in counters if column not in own_times]
    elif time is not None and (
        keys or kind == "long" or (kind is None and alone and _is_stacked(table, time))
    ):
        layout = _long(table, layout, wanted)
    elif kind == "long":
        raise ValueError("no column is the time; name it with time= (--time)")
    else:
        ids = [column for column in values if column not in wanted and _is_own_id(table, column)]
        layout = replace(layout, values=tuple(c for c in values if c not in ids) or values)
    return _explained(table, layout, counters, alone)


def _without_time(table: Table, alone: bool) -> str:
    axis = smoother_axis(table.numbers[number_columns(table)])
    if axis == "columns":
        return "columns" if alone and has_curves_in_columns(table, number_columns(table)) else "run"
    if axis == "rows" and alone and len(number_columns(table)) > 5:
        return "rows"
    raise AmbiguityError(
        f"No column of {listing(table.header.names)} is a time. Name it with time= (--time), "
        "or pass layout='rows', 'columns' or 'run' (--layout)."
    )


def _earlier_keys(table: Table, options: Options) -> tuple[int, ...]:
    """The keys of the earlier runs, which do not vary in a table that holds one new run."""
    found = [find_name(name, table.header.names) for name in options.like.schema.keys] if options.like else []
    return () if None in found else tuple(column for column in found if column is not None)


def _is_own_id(table: Table, column: int) -> bool:
    return is_run_key(table.header.names[column]) and len(np.unique(table.numbers[column])) == 1


def _is_stacked(table: Table, time: int) -> bool:
    times = table.times(time, True)[0]
    return advances(times) and stacked_runs(times)[-1] > 1


def _own_times(table: Table, layout: Layout, counters: list[int]) -> tuple[int, ...]:
    """For columns in pairs (time, value), the time of each value."""
    names = table.header.names
    times = {layout.time, *(column for column in counters if time_rank(names[column]))}
    paired = len(layout.values) > 1 and all(column - 1 in times for column in layout.values)
    return tuple(column - 1 for column in layout.values) if paired else ()


def _is_wide(
    table: Table, layout: Layout, counters: list[int], own_times: tuple[int, ...], options: Options
) -> bool:
    if options.like:
        earlier = options.like.schema
        if earlier.layout == "columns" or len(earlier.variables) == len(layout.values):
            return earlier.layout == "columns"
    # A solver's monitor of many probes counts its steps. A table that someone put together does not.
    monitor = any(
        not is_row_number(table, column) and not time_rank(table.header.names[column]) for column in counters
    )
    return bool(own_times) or (not monitor and has_curves_in_columns(table, layout.values))


def _long(table: Table, layout: Layout, wanted: set[int | None]) -> Layout:
    """Columns that are fixed within each run describe it, as long as others are left to be its curves."""
    groups = group_codes([key_cells(table, column) for column in layout.keys], len(table))
    first_rows = np.unique(groups, return_index=True)[1][groups]
    timed = np.isfinite(table.times(layout.time or 0, True)[0])

    def is_fixed(column: int) -> bool:
        cells = key_cells(table, column) if table.is_text(column) else table.numbers[column]
        return bool((cells == cells[first_rows])[timed].all())

    labels = [c for c in sorted(table.texts) if table.is_text(c) and c not in layout.keys and is_fixed(c)]
    fixed = [column for column in layout.values if is_fixed(column)]
    ids = [c for c in fixed if c not in wanted and is_run_key(table.header.names[c])]
    inputs = [c for c in fixed if c not in wanted and c not in ids and np.ptp(table.numbers[c][timed]) > 0]
    if len(fixed) == len(layout.values):
        inputs = []
    values = tuple(column for column in layout.values if column not in inputs + ids) or layout.values
    return replace(layout, kind="long", values=values, labels=(*labels, *ids), inputs=tuple(inputs))


def _rows(table: Table, keys: tuple[int, ...], options: Options) -> Layout:
    names = table.header.names
    values = [column for column in number_columns(table) if column not in keys]
    stem, series, _ = numbered_columns(table, values)
    timed = 2 * len(series) > len(values)
    if timed:
        values = series
    else:
        values = [c for c in values if not is_run_key(names[c]) and not is_row_number(table, c)]
    if not table.header.named or not stem:
        for side in (1, -1):
            if len(values) > 3 and _is_label(table, values[::side], timed):
                values = values[::side][1:][::side]
    if len(values) < 2:
        raise ValueError("it has fewer than two columns of numbers, so its rows are no curves")
    others = [c for c in range(len(names)) if c not in values and (table.spelling(c) != "").any()]
    if not keys:
        naming = [c for c in others if table.is_text(c) or is_run_key(names[c]) or c == 0]
        naming.sort(key=lambda column: not is_run_key(names[column]))
        naming = [c for c in naming if table.labels(c).dtype.kind != "f"]
        keys = tuple(
            c for c in naming if _mostly_distinct(table, c) or (is_run_key(names[c]) and table.is_text(c))
        )[:1]
    evident = timed and (stem in ("", DATES, "month") or time_rank(stem) > 0)
    layout = Layout(
        "rows", tuple(values), None, keys, tuple(c for c in others if c not in keys), evident=evident
    )
    where = "the header holds the times" if timed else "it has no times, so its points are numbered from 0"
    remarks = [(f"The table has one curve a row; {where}", "")]
    remarks += [("Curves are named by the column", names[column]) for column in keys]
    remarks += [("Columns kept as labels", names[column]) for column in layout.labels]
    return replace(layout, remarks=tuple(remarks))


def _mostly_distinct(table: Table, column: int) -> bool:
    return len(set(table.spelling(column))) > 0.9 * len(table)


def _is_label(table: Table, columns: list[int], timed: bool) -> bool:
    """Whether the first of these columns is a class or a number, and not the first point of the curves."""
    first, rest = table.numbers[columns[0]], table.numbers[columns[1:6]]
    if timed or not (first % 1 == 0).all():
        return False
    fractional = np.mean(rest % 1 > 0) > 0.5
    if np.ptp(first) == 0:  # An initial condition, unless the curves start far from it.
        return bool(
            fractional and first[0] != 0 and len(table) < 3 and stands_apart(table.numbers[columns[:6]])
        )
    apart = stands_apart(table.numbers[columns[:6]])
    return bool(
        apart
        or (fractional and abs(first - rest[0]).mean() > 2 * abs(rest[0] - rest[1]).mean())
        or (fractional and len(table) > 9 and not np.corrcoef(first, rest[0])[0, 1] > 0.9)
    )


def _explained(table: Table, layout: Layout, counters: list[int], alone: bool) -> Layout:
    names = table.header.names
    told = {
        "run": "The file is one run"
        + "; if its columns are runs, pass --layout columns" * (len(layout.values) > 1)
        if alone
        else "Each file is one run",
        "columns": "The table has one curve a column; if they are the variables of one run, pass --layout run",
        "long": f"The table is long, and its runs are told apart by {listing([names[c] for c in layout.keys])}"
        if layout.keys
        else "The table holds runs one below another; a new one starts where the first time returns",
    }
    remarks = [(told[layout.kind], "")]
    if layout.time is None:
        remarks.append(("No column is a time, so the rows are numbered from 0", ""))
    else:
        why = "" if time_rank(names[layout.time]) else " (to choose another, pass --time)"
        remarks.append((f"The time is {names[layout.time]!r}{why}", ""))
    remarks += [("Counters and second time columns were left out", names[column]) for column in counters]
    remarks += [
        ("Columns that are fixed within each run were kept as labels", names[c]) for c in layout.labels
    ]
    remarks += [
        ("Numbers that are fixed within each run were kept as inputs", names[c]) for c in layout.inputs
    ]
    used = {layout.time, *layout.keys, *layout.labels, *counters}
    remarks += [
        ("Columns of text were left out", names[c])
        for c in table.texts
        if c not in used and table.is_text(c) and not table.is_clock(c)
    ]
    return replace(layout, remarks=tuple(remarks))
