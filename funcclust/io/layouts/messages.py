"""Say how a table was read, or ask how it should be."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from funcclust.io.failures import UnclearLayout
from funcclust.io.layouts.keys import run_names
from funcclust.io.notes import Remark, Topic
from funcclust.io.options import ABSENT
from funcclust.io.tables.axis import PATTERN
from funcclust.io.tables.header import main_series
from funcclust.io.tables.table import Table, TableRoles
from funcclust.io.vocabulary import is_placeholder, is_statistic, printable, time_rank
from funcclust.words import counted, listing

_LINES_SHOWN, _COLUMNS_SHOWN, _CELL_WIDTH, _READINGS_SHOWN = 4, 7, 14, 8


def explained(table: Table, roles: TableRoles, alone: bool) -> TableRoles:
    """Add the remarks that say what became of each column."""
    names = table.header.names
    told = [_layout(table, roles, alone)]
    if roles.kind != "rows":
        told.append(Remark(_time(table, roles)))
    used = {roles.time, *roles.keys, *roles.labels, *roles.inputs, *roles.values, *roles.own_times}
    unused = [column for column in range(len(names)) if column not in used]
    fates: dict[str, Sequence[int]] = {
        "Curves are named by the column": roles.keys if roles.kind == "rows" else (),
        "Counters and second time columns were left out": [c for c in unused if c in roles.counters],
        "Columns that describe the runs were kept as labels": roles.labels,
        "Columns that are fixed within each run were kept as inputs": roles.inputs,
        "Columns of text were left out": [c for c in unused if table.is_text(c) and not table.is_clock(c)],
        "Statistics of the runs were left out": [c for c in unused if is_statistic(names[c])],
    }
    told += [Remark(fate, names[column]) for fate, columns in fates.items() for column in columns]
    return replace(roles, remarks=tuple(told))


def _time(table: Table, roles: TableRoles) -> str:
    if roles.time is None:
        return "No column was taken for a time, so the rows are numbered from 0"
    name = table.header.names[roles.time]
    if time_rank(name) or roles.evidence > PATTERN:
        return f"The time is {name!r}"
    return f"The column {name!r} advances, and was taken for the time; --time chooses another"


def _layout(table: Table, roles: TableRoles, alone: bool) -> Remark:
    if roles.kind == "rows":
        told = "The table was read as one curve a row"
        if len(main_series(table.header, roles.values).columns) * len(roles.variables) == len(roles.values):
            return Remark(f"{told}; the header holds the times")
        return Remark(f"{told}; it has no times, so its points are numbered from 0")
    if roles.kind == "columns":
        return Remark("The table was read as one curve a column; for variables of one run, pass --layout run")
    if roles.keys:
        keys = listing([table.header.names[column] for column in roles.keys])
        return Remark(f"The table is long, and its runs are told apart by {keys}")
    if roles.kind == "long":
        return Remark("The table was read as runs one below another; a new one starts where the time returns")
    if not alone:
        return Remark("Each file is one run", topic=Topic.FILE_IS_RUN)
    doubt = "; if its columns are runs, pass --layout columns" * (len(roles.values) > 1 and not table.roles)
    return Remark(f"The file was read as one run{doubt}")


def question(table: Table, objections: Mapping[TableRoles, str]) -> UnclearLayout:
    """Return an error that shows the first lines, and each reading with the options that choose it."""
    form, lines = table.form, []
    unsure = form is not None and form.may_have_header
    if form and unsure:
        size = f"{counted(len(table) - 1, 'run')}, one a row, with the times on line {form.start + 1}"
        lines.append((f"--layout rows --header {form.start + 1}", size))
    for roles in sorted(objections, key=lambda roles: (bool(objections[roles]), -roles.evidence)):
        doubt = f" (but {objections[roles]})" if objections[roles] else ""
        lines.append((_options(table, roles) + " --header none" * unsure, _outcome(table, roles) + doubt))
    width = max(len(options) for options, _ in lines)
    readings = [f"{options:{width}}   {outcome}" for options, outcome in lines[:_READINGS_SHOWN]]
    return UnclearLayout(_first_lines(table), readings)


def _options(table: Table, roles: TableRoles) -> str:
    def called(column: int) -> str:
        name = table.header.names[column]
        return str(column + 1) if is_placeholder(name) and str(column + 1) not in table.header.names else name

    words = ["--layout", roles.kind]
    if roles.kind != "rows":
        words += ["--time", ABSENT if roles.time is None else called(roles.time)]
    if roles.kind == "long" and roles.keys:
        words += ["--run", *map(called, roles.keys)]
    return shlex.join(words)


def _outcome(table: Table, roles: TableRoles) -> str:
    each = len(roles.values) // len(roles.variables)
    if roles.kind == "rows":
        return f"{counted(len(table), 'run')} of {counted(each, 'point')}, one a row"
    along = "with no time" if roles.time is None else f"along {table.header.names[roles.time]!r}"
    if roles.kind == "columns":
        return f"{counted(each, 'run')} of {counted(len(table), 'point')}, one a column, {along}"
    n_runs = len(run_names(table, roles)[1]) if roles.kind == "long" else 1
    return f"{counted(n_runs, 'run')} of {counted(len(roles.values), 'variable')}, {along}"


def _first_lines(table: Table) -> list[str]:
    top, columns = table.take(slice(_LINES_SHOWN)), range(min(_COLUMNS_SHOWN, len(table.numbers)))
    cells = [[table.header.names[c]] * table.header.named + top.spelling(c).tolist() for c in columns]
    cells = [[cell[:_CELL_WIDTH] for cell in column] for column in cells]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
    more = "  ..." * (len(table.numbers) > _COLUMNS_SHOWN)
    lines = ["  ".join(row) + more for row in zip(*padded, strict=True)]
    return list(map(printable, lines))
