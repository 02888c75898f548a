"""Spreadsheets. A sheet goes through the same search for its block of data as a text file."""

import csv
import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.io.notes import listing
from funcclust.io.tables.header import make_header
from funcclust.io.tables.table import Table, stack
from funcclust.io.tables.text import parse_text


def read_workbook(path: Path) -> Table:
    """The sheet with the most numbers. Sheets with the same columns are stacked, keyed by their name."""
    from python_calamine import CalamineError

    try:
        with path.open("rb") as file:
            sheets = pd.read_excel(file, None, header=None, dtype=object, na_filter=False, engine="calamine")
    except CalamineError as error:
        raise ValueError(f"it is not a readable workbook ({error})") from error
    tables = {}
    for name, sheet in sheets.items():
        text = io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
            map(_spelled, row) for row in sheet.values
        )
        try:
            tables[name] = parse_text(text.getvalue(), "\t")
        except ValueError:
            continue  # A sheet of notes or charts. It is listed below.
    if not tables:
        raise ValueError("no sheet holds a table")
    main = max(tables.values(), key=lambda table: (np.isfinite(table.numbers).sum(), table.numbers.size))
    alike = {name: table for name, table in tables.items() if table.header == main.header}
    table = stack(list(alike.values()))
    if len(alike) > 1:
        header = make_header([*main.header.names, "sheet"], main.header.units)
        keys = np.repeat(np.array(list(alike), object), [len(table) for table in alike.values()])
        numbers = np.vstack([table.numbers, np.full(len(table), np.nan)])
        table = replace(table, header=header, numbers=numbers, texts={**table.texts, len(numbers) - 1: keys})
    if others := [name for name in sheets if name not in alike]:
        table = replace(table, remarks=(*table.remarks, ("Other sheets were left out", listing(others))))
    return replace(table, form=None, origin=f"Workbook, read from sheet {listing(list(alike))}")


def _spelled(cell: object) -> str:
    if isinstance(cell, float):
        # A fourth decimal keeps 1.234 from being taken for a thousand, should text cells use commas.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell).removesuffix(".0"))
    return re.sub(r"[\t\r\n]+", " ", str(cell))
