"""The results of NetLogo's BehaviorSpace, as a table or as a spreadsheet."""

import csv
import re
from dataclasses import replace
from itertools import groupby, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa

from funcclust.io.formats.runs import Run, runs_table
from funcclust.io.options import ReadOptions
from funcclust.io.tables.cells import to_numbers
from funcclust.io.tables.pieces import LazyPieces, Pieces, first_bytes, open_text, whole_bytes
from funcclust.io.tables.table import Table, TableRoles
from funcclust.io.tables.text import decode_text

SIGNATURE = re.compile(rb'(?:\xef\xbb\xbf)?"?(?:BehaviorSpace results|\[run number\])')
_NO_CURVES = "BehaviorSpace measured no number at every step, so it holds no curves"
_RUN, _STEP, _DATA = "[run number]", "[step]", "[all run data]"


def open_file(path: Path, options: ReadOptions, alone: bool) -> Pieces:
    lines = first_bytes(path).decode("latin-1").splitlines()
    at = next((i for i, line in enumerate(lines) if line.lstrip('"').startswith(_RUN)), None)
    if at is None:
        raise ValueError("it is neither the table nor the spreadsheet output of BehaviorSpace")
    if re.match(r'"?\[run number\]"?[,;\t]"?\d', lines[at]):
        text = decode_text(whole_bytes(path), options.encoding).split("\n")[at:]
        rows = [row for row in csv.reader(text, delimiter=lines[at].replace('"', "")[len(_RUN)]) if any(row)]
        return [runs_table(_side_by_side(rows), _STEP, "NetLogo spreadsheet")]
    pieces = LazyPieces(open_text(path, replace(options, header=at + 1)), _with_roles, keeps_first=True)
    if pieces[0].n_distinct([0]) == len(pieces[0]):
        raise ValueError(_NO_CURVES)
    return pieces


def _with_roles(table: Table) -> Table:
    """Take the columns between the run's number and the step as inputs, and later ones as curves."""
    if _STEP not in table.header.names:
        raise ValueError(f"it has no column {_STEP}")
    step = table.header.names.index(_STEP)
    values = tuple(column for column in table.number_columns() if column > step)
    if not values:
        raise ValueError(_NO_CURVES)
    roles = TableRoles("long", values, step, (0,), inputs=tuple(range(1, step)))
    return replace(table, roles=roles, form=None, origin="NetLogo table", unread=0)


def _side_by_side(rows: list[list[str]]) -> dict[str, Run]:
    """Read runs that have a column for each reporter, with their parameters above the first."""
    start = next((i for i, row in enumerate(rows) if row[0] == _DATA), None)
    if start is None:
        raise ValueError(_NO_CURVES)
    parameters = [row for row in rows[1:start] if not row[0].startswith("[")]
    columns, runs = list(zip_longest(*rows[start:], fillvalue="")), dict[str, Run]()
    for number, group in groupby(range(1, len(columns)), key=rows[0].__getitem__):
        own = list(group)
        cells_of = {_STEP if columns[i][0] == "step" else columns[i][0]: columns[i][1:] for i in own}
        curves = {name: to_numbers(pa.array(cells, pa.string()), ".")[0] for name, cells in cells_of.items()}
        curves = {name: cells for name, cells in curves.items() if not np.isnan(cells).all()}
        steps = np.flatnonzero(~np.isnan(list(curves.values())).all(axis=0)) if curves else np.arange(0)
        inputs = {row[0]: _value(row[own[0]]) for row in parameters}
        runs[number] = {_STEP: steps} | {name: cells[steps] for name, cells in curves.items()} | inputs
    return runs


def _value(cell: str) -> float | str:
    number = to_numbers(pa.array([cell]), ".")[0][0]
    return cell.strip('"') if np.isnan(number) else float(number)
