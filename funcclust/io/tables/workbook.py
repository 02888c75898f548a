"""Spreadsheets. A sheet goes through the same search for its block of data as a text file."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from funcclust.io.tables.header import make_header
from funcclust.io.tables.table import Table, stack
from funcclust.io.tables.text import parse_text
from funcclust.io.vocabulary import is_run_key
from funcclust.words import listing


def read_workbook(path: Path) -> Table:
    """The sheet with the most numbers. Sheets with the same columns are stacked, keyed by their name."""
    sheets = _cells(path)
    tables = {}
    for name, sheet in sheets.items():
        text = io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_spelled, row) for row in sheet)
        try:
            tables[name] = parse_text(text.getvalue(), "\t")
        except ValueError:
            continue  # A sheet of notes or charts. It is listed below.
    if not tables:
        raise ValueError("no sheet holds a table")
    main = max(tables.values(), key=lambda table: (np.isfinite(table.numbers).sum(), table.numbers.size))
    alike = {name: table for name, table in tables.items() if table.header == main.header}
    table = stack(list(alike.values()))
    if _are_variables(alike):
        names = [main.header.names[0], *(f"{run} {name}" for name in alike for run in main.header.names[1:])]
        numbers = np.vstack([main.numbers[:1], *(sheet.numbers[1:] for sheet in alike.values())])
        header = make_header(names, main.header.units[:1] + main.header.units[1:] * len(alike))
        table = replace(main, header=header, numbers=numbers, remarks=table.remarks)
    elif len(alike) > 1:
        header = make_header([*main.header.names, "sheet"], main.header.units)
        keys = np.repeat(np.array(list(alike), object), [len(table) for table in alike.values()])
        numbers = np.vstack([table.numbers, np.full(len(table), np.nan)])
        table = replace(table, header=header, numbers=numbers, texts={**table.texts, len(numbers) - 1: keys})
    if others := [name for name in sheets if name not in alike]:
        table = replace(table, remarks=(*table.remarks, ("Other sheets were left out", listing(others))))
    return replace(table, form=None, origin=f"Workbook, read from sheet {listing(list(alike))}")


def _are_variables(sheets: dict[str, Table]) -> bool:
    """Whether each sheet is one variable: they have the same times, and then a column for each run."""
    first, *others = sheets.values()
    runs = first.header.names[1:]
    return (
        len(runs) > 1
        and bool(others)
        and all(is_run_key(name) and name[-1].isdigit() for name in runs)
        and all(np.array_equal(other.spelling(0), first.spelling(0)) for other in others)
    )


def _cells(path: Path) -> dict[str, Sequence[Sequence[object]]]:
    """The rows of each sheet, from its first, so that notes give the row numbers that the user sees."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
            return {name: sheet.to_python(False, preserve_errors=True) for name, sheet in sheets.items()}
    except CalamineError as error:
        raise ValueError(f"it is not a readable workbook ({error})") from error


def _spelled(cell: object) -> str:
    if isinstance(cell, timedelta):  # Its own spelling counts days apart.
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    if isinstance(cell, float):
        # A fourth decimal keeps 1.234 from being taken for a thousand, should text cells use commas.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell).removesuffix(".0"))
    return re.sub(r"[\t\r\n]+", " ", str(cell))
