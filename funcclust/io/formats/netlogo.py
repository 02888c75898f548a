"""The results of NetLogo's BehaviorSpace, as a table or as a spreadsheet."""

import csv
import re
from dataclasses import replace
from functools import partial
from itertools import groupby, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa

from funcclust.io.options import ReadOptions
from funcclust.io.sources.runs import Run
from funcclust.io.sources.table_source import LongSource
from funcclust.io.tables.cells import to_numbers
from funcclust.io.tables.header import Header
from funcclust.io.tables.pieces import LazyPieces, first_bytes, open_text, whole_bytes
from funcclust.io.tables.table import Table, TableRoles
from funcclust.io.tables.text import decode_text, plain_text
from funcclust.io.vocabulary import made_unique

SIGNATURE = re.compile(rb'(?:\xef\xbb\xbf)?"*(?:BehaviorSpace results|\[run number\])')
_NO_CURVES = "BehaviorSpace measured no number at every step, so it holds no curves"
_RUN, _STEP, _DATA = "[run number]", "[step]", "[all run data]"


def read(path: Path, options: ReadOptions) -> LongSource | dict[str, Run]:
    """Read the table, whose parameters stand between the run's number and the step, or the spreadsheet."""
    lines = _lines(re.sub(rb"(?<=[\r\n])[^\r\n]+\Z", b"", first_bytes(path)), options)
    at = next((i for i, line in enumerate(lines) if line.lstrip('"').startswith(_RUN)), None)
    if at is None:
        raise ValueError("it is neither the table nor the spreadsheet output of BehaviorSpace")
    delimiter = lines[at].replace('"', "")[len(_RUN)]
    names = [name.strip() for name in next(csv.reader(lines[at : at + 1], delimiter=delimiter))]
    if names[1].isdecimal():
        rows = csv.reader(_lines(whole_bytes(path), options)[at:], delimiter=delimiter)
        return _side_by_side([row for row in rows if any(row)])
    if _STEP not in names:
        raise ValueError(f"it has no column {_STEP}")
    pieces = LazyPieces(open_text(path, replace(options, header=at + 1)), partial(_named, names), True)
    step, top = names.index(_STEP), pieces[0]
    values = tuple(column for column in top.number_columns() if column > step)
    if not values or top.n_distinct([0]) == len(top):
        raise ValueError(_NO_CURVES)
    return LongSource(
        path, options, pieces, TableRoles("long", values, step, (0,), (), tuple(range(1, step)))
    )


def _lines(raw: bytes, options: ReadOptions) -> list[str]:
    return plain_text(decode_text(raw, options.encoding), options).split("\n")


def _named(names: list[str], table: Table) -> Table:
    """Name the columns as they are written, since the brackets of a reporter hold code and no unit."""
    width = len(table.numbers)
    return replace(table, header=Header(tuple(made_unique(names[:width])), ("",) * width))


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
        curves = {name: cells[steps] for name, cells in curves.items()}
        runs[number] = Run(curves.pop(_STEP, steps), curves or steps, inputs, time_name=_STEP)
    return runs


def _value(cell: str) -> float | str:
    number = to_numbers(pa.array([cell]), ".")[0][0]
    return cell.strip('"') if np.isnan(number) else float(number)
