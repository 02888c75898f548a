"""The one check that every proposed reading of a table must pass."""

import re

import numpy as np

from funcclust.io.batch import Batch, spread
from funcclust.io.layouts.keys import holds_more_runs, run_names
from funcclust.io.tables.axis import HINT, NONE, smoothness
from funcclust.io.tables.pivot import unit_column
from funcclust.io.tables.table import Table, TableRoles
from funcclust.io.timeline import in_order
from funcclust.io.vocabulary import time_rank
from funcclust.words import listing, percent

_MOST_UNREAD = 0.3
_MOST_DROPPED = 0.5
_RUNS_CHECKED = 20
# Without a time, fewer points cannot be told from a list: of a run's properties, or of sorted runs.
_FEWEST_IN_ROWS, _FEWEST_IN_COLUMNS = 4, 10
_FIGURES = re.compile(r"[(\[<>]?\s*[-+]?\d*[.,]\d")


def objection(table: Table, roles: TableRoles, alone: bool) -> str:
    """Say why the table cannot be read in this way, or "" if it can."""
    return (
        _unread_numbers(table, roles)
        or _unread_time(table, roles)
        or _mixed_units(table, roles)
        or _lost_rows(table, roles, alone)
        or _roughness(table, roles)
    )


def along_time(table: Table, roles: TableRoles) -> int:
    """Return the `smoothness` of the curves of a wide table."""
    values = table.numbers[list(roles.values)]
    return 0 if roles.kind == "long" else smoothness(values.T if roles.kind == "rows" else values)


def _unread_numbers(table: Table, roles: TableRoles) -> str:
    used = {roles.time, *roles.keys, *roles.labels, *roles.inputs}
    spoilt = [
        column
        for column, cells in table.texts.items()
        if column not in used
        and table.is_text(column)
        and not (table.is_date(column) or table.is_clock(column))
        if all(_FIGURES.match(cell) for cell in cells[:9])
    ]
    unread = table.unread + len(spoilt) * len(table)
    share = unread / (unread + table.numbers.size - len(spoilt) * len(table))
    if share > _MOST_UNREAD and unread > 2 * len(table.numbers):
        return f"{percent(share)} of the numbers in the file would not be read"
    return ""


def _unread_time(table: Table, roles: TableRoles) -> str:
    for column, cells in table.texts.items() if roles.time is None and roles.kind != "rows" else ():
        name = table.header.names[column]
        is_time = time_rank(name) == 4 and table.is_text(column)
        if is_time and re.search(r"\d", cells[0]) and cells[0] != cells[-1]:
            return f"the column {name!r}, with times such as {cells[0]!r}, would not be read"
    return ""


def _mixed_units(table: Table, roles: TableRoles) -> str:
    column = unit_column(table)
    units = [] if column is None or column in roles.keys else sorted(set(table.texts[column]) - {""})
    return f"one variable would have the units {listing(units, most=3)}" if len(units) > 1 else ""


def _lost_rows(table: Table, roles: TableRoles, alone: bool) -> str:
    if roles.time is None or roles.own_times:
        return ""
    times, long = table.times(roles.time, True)[0], roles.kind == "long"
    if alone and (roles.keys or not long) and holds_more_runs(table, roles.time, roles.keys):
        return "the same times would come several times in one run"
    groups = run_names(table, roles)[0] if long else np.zeros(len(table), int)
    values = table.numbers[list(roles.values[:_RUNS_CHECKED])]
    filled, n_rows, n_kept = ~np.isnan(values).all(axis=0), 0, 0
    for run in spread(groups.max() + 1, _RUNS_CHECKED):
        rows = np.flatnonzero((groups == run) & (filled | ~np.isnan(times)))
        kept = in_order(Batch([""], times=times[rows], values=values[:, None, rows]))
        n_rows, n_kept = n_rows + len(rows), n_kept + len(kept.times) * (not kept.problem)
    if n_kept < (1 - _MOST_DROPPED) * n_rows:
        return f"the time does not advance, and {percent(1 - n_kept / n_rows)} of the rows would be dropped"
    return ""


def _roughness(table: Table, roles: TableRoles) -> str:
    """Object to jagged curves, but only if there is little other evidence for the reading."""
    if roles.evidence > HINT or roles.kind == "long" or len(roles.values) == 1:
        return ""
    in_rows = roles.kind == "rows"
    n_points = len(roles.values) if in_rows else len(table)
    fewest = _FEWEST_IN_ROWS if in_rows else _FEWEST_IN_COLUMNS
    if roles.time is None and not roles.keys and n_points < fewest:
        return "there would be no time, and too few points to do without one"
    if n_points <= _FEWEST_IN_ROWS and roles.evidence > NONE:
        return ""  # So few points do not show that they are jagged.
    if along_time(table, roles) < (-1 if roles.evidence > NONE else 2 if in_rows else 1):
        return "the curves would be no smoother along time than across it"
    return ""
