"""Spreadsheets. A sheet goes through the same search for its block of data as a text file."""

import csv
import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import reduce
from pathlib import Path

import numpy as np

from funcclust.io.formats.choices import choose
from funcclust.io.options import ReadOptions
from funcclust.io.tables.axis import is_count
from funcclust.io.tables.header import main_series, make_header
from funcclust.io.tables.table import Table, check_size, stack
from funcclust.io.tables.text import parse_text
from funcclust.io.timeline import advances
from funcclust.io.vocabulary import is_axis_name, is_run_key, time_rank
from funcclust.words import listing

_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*[^/]>')
_SPARE_CELLS = 2_000_000


def read(path: Path, options: ReadOptions) -> list[Table]:
    """Read the sheet with the most numbers, and those like it. Any other that has curves is a question."""
    sheets, hidden = _cells(path, options)
    tables = {}
    for name, sheet in sheets.items():
        text = io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_spelled, row) for row in sheet)
        try:
            # A sheet of one column may hold whole lines of a text table.
            tables[name] = parse_text(text.getvalue(), options, "\t" if sheet and len(sheet[0]) > 1 else None)
        except ValueError:
            if len(sheets) == 1:
                raise
            continue  # The sheet holds notes or charts, and is listed below.
    if not tables:
        raise ValueError("no sheet holds a table")
    main = max(tables.values(), key=lambda table: (np.isfinite(table.numbers).sum(), table.numbers.size))
    alike = {name: table for name, table in tables.items() if table.header.names == main.header.names}
    timed = [name for name, table in tables.items() if _could_hold_curves(table)]
    # Other sheets may share its column of times.
    if any(map(main.is_date, main.texts)) or any(time_rank(name) > 2 for name in main.header.names):
        timed += [name for name, t in tables.items() if len(t) == len(main) > 2 and t.number_columns([0])]
    if set(timed) - set(alike):
        choose(
            {name: listing(table.header.names, most=4) for name, table in tables.items()}, options, "sheet"
        )
    if _are_variables(alike):
        names = [main.header.names[0], *(f"{run} {name}" for name in alike for run in main.header.names[1:])]
        numbers = np.vstack([main.numbers[:1], *(sheet.numbers[1:] for sheet in alike.values())])
        units = [unit for sheet in alike.values() for unit in sheet.header.units[1:]]
        header = make_header(names, [main.header.units[0], *units])
        remarks = tuple(remark for sheet in alike.values() for remark in sheet.remarks)
        table = replace(main, header=header, numbers=numbers, remarks=remarks)
    elif len(table := stack(list(alike.values()))) and len(alike) > 1:
        header = make_header([*main.header.names, "sheet"], table.header.units)
        keys = np.repeat(np.array(list(alike), object), [len(table) for table in alike.values()])
        numbers = np.vstack([table.numbers, np.full(len(table), np.nan)])
        table = replace(table, header=header, numbers=numbers, texts={**table.texts, len(numbers) - 1: keys})
    if others := [name for name in sheets if name not in alike] + hidden:
        table = table.with_remark("Other sheets were left out; --group chooses one", listing(others))
    return [replace(table, origin=f"Workbook, read from sheet {listing(list(alike))}")]


def _could_hold_curves(table: Table) -> bool:
    """Tell whether a sheet has a time or another axis, in a column that is named so or in its header."""
    columns, names = table.number_columns(), table.header.names
    series = main_series(table.header, columns)
    in_header = series.covers(columns) and series.is_time
    has_axis = is_axis_name(names[0]) and not is_count(table.numbers[0]) and advances(table.numbers[0])
    has_time = in_header or has_axis or any(time_rank(name) > 1 for name in names)
    return len(table) > 1 and bool(columns) and has_time


def _are_variables(sheets: dict[str, Table]) -> bool:
    """Tell whether each sheet is one variable: they have the same times, and then a column for each run."""
    first, *others = sheets.values()
    runs = first.header.names[1:]
    return (
        len(runs) > 1
        and bool(others)
        and all(is_run_key(name) and name[-1].isdigit() for name in runs)
        and all(np.array_equal(other.spelling(0), first.spelling(0)) for other in others)
    )


def _cells(path: Path, options: ReadOptions) -> tuple[Mapping[str, Sequence[Sequence[object]]], list[str]]:
    """Return all rows of each sheet, so that notes give the user's row numbers, and the hidden sheets."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    _check_extent(path)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            names = [sheet.name for sheet in listed if sheet.visible == SheetVisibleEnum.Visible]
            hidden = [sheet.name for sheet in listed if sheet.name not in names]
            if options.group is not None:
                names, hidden = [choose(dict.fromkeys(names + hidden, ""), options, "sheet")[0]], []
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
            rows = {name: sheet.to_python(False, preserve_errors=True) for name, sheet in sheets.items()}
            return rows, hidden
    except CalamineError as error:
        raise ValueError(f"it is not a readable workbook ({error})") from error


def _check_extent(path: Path) -> None:
    """Refuse a sheet with a far stray cell, since a sheet is loaded as a full rectangle."""
    check_size(path.stat().st_size)
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        sheets = [
            member for member in archive.infolist() if re.match(r"xl/worksheets/.*\.xml$", member.filename)
        ]
        check_size(sum(member.file_size for member in sheets))
        for member in sheets:
            with archive.open(member) as file:
                head = file.read(4096)
                stated = re.findall(rb'dimension ref="\w+:([A-Z]+)(\d+)"', head)
                if stated and _area(stated) < member.file_size + _SPARE_CELLS:
                    continue
                cells = _CELL.findall(head + file.read())  # The stated range counts empty cells with a style.
            if _area(cells) > member.file_size + _SPARE_CELLS:
                last = b"".join(max(cells, key=lambda cell: _area([cell]))).decode()
                raise ValueError(f"the cell {last} lies far from the rest of its sheet; clear it")


def _area(cells: Sequence[tuple[bytes, bytes]]) -> int:
    columns = (
        reduce(lambda number, code: 26 * number + code - 64, letters, 0) for letters in {c for c, _ in cells}
    )
    return max(columns, default=0) * max((int(row) for _, row in cells), default=0)


def _spelled(cell: object) -> str:
    if isinstance(cell, timedelta):  # str() would write the days separately.
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(cell, float):
        # A fourth decimal keeps 1.234 from being taken for a thousand, should text cells use commas.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell).removesuffix(".0"))
    return re.sub(r"[\t\r\n]+", " ", str(cell))
