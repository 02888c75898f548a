"""The one check that every proposed reading of a table must pass."""

import re
from functools import partial

import numpy as np

from funcclust.io.batch import Batch, spread
from funcclust.io.layouts.extract import times_in_header
from funcclust.io.layouts.keys import counts_within, holds_more_runs, run_names
from funcclust.io.options import ReadOptions
from funcclust.io.tables.axis import HINT, PATTERN, are_stages, is_count, may_be_moments, smoothness
from funcclust.io.tables.header import main_series
from funcclust.io.tables.pivot import unit_column
from funcclust.io.tables.table import Table, TableRoles, is_whole
from funcclust.io.timeline import in_order
from funcclust.io.vocabulary import is_axis_name, is_heading, time_rank
from funcclust.words import listing, percent

_MOST_UNREAD = 0.02  # A few garbled lines in a long table are only noted.
_MOST_DROPPED = 0.5
_RUNS_CHECKED = 20
# Without a time, fewer points cannot be told from a list: of a run's properties, or of sorted runs.
_FEWEST_IN_ROWS, _FEWEST_IN_COLUMNS = 4, 10
_FIGURES = re.compile(r"(?:[^\W\d]+ +|[(\[<>]?\s*)[-+]?\d*[.,]\d")  # A tag may stand before the number.


def objection(table: Table, roles: TableRoles, options: ReadOptions) -> str:
    """Say what part of the table this reading does not account for, or "" if there is none."""
    accounts = _unplaced_heading, _unread_numbers, _unread_text, _unread_series, _lost_rows
    checks = (*accounts, _doubtful_runs, _roughness)
    return next(filter(None, (check(table, roles, options) for check in checks)), "")


def _unplaced_heading(table: Table, roles: TableRoles, options: ReadOptions) -> str:
    if options.like:
        return ""
    if table.interrupted and (roles.time is None or (roles.kind == "long" and not table.header.named)):
        return "lines of text part it into blocks, which may be its times"
    return table.form.doubt if table.form else ""


def _unread_numbers(table: Table, roles: TableRoles, options: ReadOptions) -> str:
    share = table.unread / (table.unread + table.numbers.size)
    many = share > _MOST_UNREAD and table.unread > 2 * len(table.numbers)
    return f"{percent(share)} of the numbers in the file would not be read" * many


def _unread_text(table: Table, roles: TableRoles, options: ReadOptions) -> str:
    """Object to a column of text that holds figures, units or times, if the reading has no place for it."""
    for column in filter(table.is_text, set(table.texts) - {roles.time, *roles.keys}):
        name, cells = table.header.names[column], table.texts[column]
        if column == unit_column(table) and len(units := sorted(set(cells) - {""})) > 1:
            return f"one variable would have the units {listing(units, most=3)}"
        if column in roles.labels or (table.is_date(column) and roles.time is not None):
            continue
        if _labels_values(table, column, roles):
            return f"lines with different labels, such as {cells[0]!r}, would be read as one variable"
        is_label = cells[0][:1].isalpha() and 2 * table.n_distinct([column]) <= len(table)
        if all(map(_FIGURES.match, cells[:9])) and not is_label:
            return f"the column {name!r}, with figures such as {cells[0]!r}, would not be read"
        if roles.time is None and time_rank(name) > 2:
            return f"the column {name!r}, with times such as {cells[0]!r}, would not be read"
        if roles.time is None and table.n_distinct([column]) == len(table):
            return f"rows with their own names, such as {cells[0]!r}, would be read as points in time"
    return ""


def _labels_values(table: Table, column: int, roles: TableRoles) -> bool:
    """Tell whether a column says what each line holds: its words come in turn, before the only numbers."""
    codes = table.key_codes(column)
    in_turn = 2 * codes.max() < len(codes) < 2 * np.count_nonzero(np.diff(codes))
    return bool(in_turn and roles.time is None and column < roles.values[0])


def _unread_series(table: Table, roles: TableRoles, options: ReadOptions) -> str:
    """Object to rows whose header has times that would become labels, or be put end to end."""
    if roles.kind != "rows":
        return ""
    series = main_series(table.header, roles.labels if times_in_header(table.header, roles) else roles.values)
    return f"the times in the names of {series.stem!r} would not be read" * (len(series.columns) > 2)


def _lost_rows(table: Table, roles: TableRoles, options: ReadOptions) -> str:
    if roles.time is None or roles.own_times:
        return ""
    times, long = table.times(roles.time, True)[0], roles.kind == "long"
    # Among files of one run each, a time that comes again is a restart, unless most rows repeat the last.
    is_suspect = options.alone or 2 * np.count_nonzero(np.diff(times) == 0) > len(times) - 1
    if is_suspect and (roles.keys or not long) and holds_more_runs(table, roles.time, roles.keys):
        return "the same times would come several times in one run"
    for key in filter(partial(counts_within, table), roles.keys):
        return f"the column {table.name(key)!r} would name the runs, though it counts from row to row"
    groups = run_names(table, roles)[0] if long else np.zeros(len(table), int)
    values = table.numbers[list(roles.values[:_RUNS_CHECKED])]
    filled, n_rows, n_kept = ~np.isnan(values).all(axis=0), 0, 0
    for run in spread(groups.max() + 1, _RUNS_CHECKED):
        rows = np.flatnonzero((groups == run) & (filled | ~np.isnan(times)))
        kept = in_order(Batch([""], times=times[rows], values=values[:, None, rows]))
        n_rows, n_kept = n_rows + len(rows), n_kept + len(kept.times) * (not kept.problem)
    # A column that little speaks for is no time if it goes back at all.
    if n_kept < (1 - _MOST_DROPPED * (roles.evidence > HINT)) * n_rows:
        return f"the time does not advance, and {percent(1 - n_kept / n_rows)} of the rows would be dropped"
    return ""


def _doubtful_runs(table: Table, roles: TableRoles, options: ReadOptions) -> str:
    """Object to runs one below another that may be the stages of one run, or the moments of several."""
    if roles.kind != "long" or options.like:
        return ""
    groups, times = run_names(table, roles)[0], table.times(roles.time, True)[0]
    starts = np.unique(groups, return_index=True)[1]
    if not roles.keys and are_stages(times, table.numbers_of(roles.values), starts):
        return "the time starts again, and nothing shows that a new run starts there"
    if np.median(np.bincount(groups)) < 2:
        return "most runs would have a single point"
    for key in () if options.run else roles.keys:
        if not (table.header.named or table.is_text(key) or is_count(table.numbers[key, starts])):
            return "a column of numbers without a name would name the runs"
        if not (is_heading(table.name(key)) or holds_more_runs(table, roles.time or 0, ())):
            return f"no time comes again, so the column {table.name(key)!r} may describe the rows of one run"
    # Whole numbers without the name of an axis may number places, at each time that another column gives.
    if roles.evidence > PATTERN or is_axis_name(table.name(roles.time)) or not is_whole(times).all():
        return ""
    for column in roles.keys + roles.inputs:
        if may_be_moments(table.numbers[column, starts], len(table)) and not is_heading(table.name(column)):
            return f"the column {table.name(column)!r} advances from run to run, and may be the time"
    return ""


def _roughness(table: Table, roles: TableRoles, options: ReadOptions) -> str:
    """Object to jagged curves, but only if there is little other evidence for the reading."""
    in_rows = roles.kind == "rows"
    n_points, fewest = (len(roles.values), _FEWEST_IN_ROWS) if in_rows else (len(table), _FEWEST_IN_COLUMNS)
    if roles.evidence > HINT or len(roles.values) == 1 or n_points == options.n_earlier_points:
        return ""
    if roles.time is None and not roles.keys and n_points < fewest:
        return "there would be no time, and too few points to do without one"
    # Where something speaks for the reading, only plain roughness counts, which a few points cannot show.
    least = -1 - (n_points <= _FEWEST_IN_ROWS) if roles.evidence else 1 + in_rows
    along = {"rows": -1, "long": 0}.get(roles.kind, 1) * smoothness(table.numbers[list(roles.values)])
    return "the curves would be no smoother along time than across it" * (along < least)
