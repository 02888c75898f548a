"""Say how a table was read, or ask how it should be."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace

from funcclust.cautions import AmbiguityError
from funcclust.io.failures import choice
from funcclust.io.layouts.extract import times_in_header
from funcclust.io.layouts.keys import run_names
from funcclust.io.notes import Remark, Topic
from funcclust.io.options import ABSENT
from funcclust.io.tables.axis import HINT, PATTERN
from funcclust.io.tables.table import Table, TableRoles
from funcclust.io.vocabulary import is_placeholder, printable
from funcclust.words import counted

_LINES_SHOWN, _COLUMNS_SHOWN, _CELL_WIDTH = 4, 7, 14
_LAYOUTS = {
    "rows": "The table was read as one curve a row",
    "columns": "The table was read as one curve a column; for variables of one run, pass --layout run",
    "long": "The table is long, with its runs one below another",
    "run": "The file was read as one run; if its columns are runs, pass --layout columns",
}


def explained(table: Table, roles: TableRoles, alone: bool) -> TableRoles:
    """Add the remarks that say what became of each column."""
    names = table.header.names
    used = {roles.time, *roles.keys, *roles.labels, *roles.inputs, *roles.values, *roles.own_times}
    unused = set(range(len(names))).difference(used, table.date_parts())
    numbers = unused.intersection(table.number_columns())
    counters = numbers.intersection(roles.counters)
    fates: dict[str, Iterable[int]] = {
        "The runs are named by the column": roles.keys,
        "Counters and second time columns were left out": counters,
        "Columns that describe the runs were kept as labels": roles.labels,
        "Columns that are fixed within each run were kept as inputs": roles.inputs,
        "Columns of text were left out": unused.intersection(table.texts) - numbers,
        "Statistics of the runs, and other columns that are no curves, were left out": numbers - counters,
    }
    told = [Remark(fate, names[column]) for fate, columns in fates.items() for column in sorted(columns)]
    layout = Remark(_LAYOUTS[roles.kind])
    if roles.kind == "run" and not alone:
        layout = Remark("Each file is one run", topic=Topic.FILE_IS_RUN)
    return replace(roles, remarks=(layout, Remark(_time(table, roles)), *told))


def _time(table: Table, roles: TableRoles) -> str:
    if roles.time is None:
        in_header = roles.kind == "rows" and times_in_header(table.header, roles)
        return "The header holds the times" if in_header else "There is no time, so points are numbered"
    name = table.header.names[roles.time]
    if roles.evidence > PATTERN:
        return f"The time is {name!r}"
    return f"The column {name!r} advances, and was taken for the time; --time chooses another"


def question(table: Table, objections: Mapping[TableRoles, str]) -> AmbiguityError:
    """Return an error that shows the first lines, and each reading with the options that choose it."""
    answers, header = {}, ""
    line = getattr(table.form, "rival", 0)
    if line == getattr(table.form, "start", 0) + 1:
        header = " --header none"
        size = counted(len(table) - 1, "run")
        answers[f"--layout rows --header {line}"] = f"{size}, one a row, with the times on line {line}"
    elif line:
        answers[f"--header {line}"] = f"the table under the names on line {line}"
    # Where little speaks for any column, the time is most likely the one furthest left.
    for roles in sorted(objections, key=lambda r: (bool(objections[r]), -max(r.evidence, HINT), r.time or 0)):
        doubt = f" (but {objections[roles]})" if objections[roles] else ""
        answers.setdefault(_options(table, roles) + header, _outcome(table, roles) + doubt)
    lines = "".join(f"\n    {line}" for line in _first_lines(table))
    asked = choice(f"It is not clear how this table holds its curves. It begins:{lines}", answers)
    return AmbiguityError(f"{asked}\nIf none fits, pass a function that reads the file as reader= in Python.")


def _options(table: Table, roles: TableRoles) -> str:
    def called(column: int) -> str:
        name = table.header.names[column]
        return str(column + 1) if is_placeholder(name) and str(column + 1) not in table.header.names else name

    if roles.kind == "rows":
        return "--layout rows"
    words = ["--layout", roles.kind, "--time", ABSENT if roles.time is None else called(roles.time)]
    return shlex.join([*words, "--run", *map(called, roles.keys)] if roles.keys else words)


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
