"""Tables of simulation inputs. A master table also names the file of each run."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from funcclust.curves.dates import decode_times
from funcclust.io.batch import spread
from funcclust.io.failures import naming_file
from funcclust.io.formats.registry import read_table
from funcclust.io.layouts.time_column import is_row_number
from funcclust.io.notes import Notes
from funcclust.io.options import ReadOptions
from funcclust.io.tables.table import Table


def read_inputs(path: str | os.PathLike[str]) -> Any:
    """Read a table with one row for each run, as a DataFrame of numbers and text.

    It may be saved in any of the forms that ``read`` accepts. Identifiers such as "007" stay text.
    ``attrs["notes"]`` lists the cells and lines that could not be read.
    """
    path = Path(path).expanduser()
    with naming_file(path):
        table = read_table(path, ReadOptions(layout="rows"))
        if not len(table):
            raise ValueError("it has no rows")
    notes = Notes()
    notes.add_remarks(table.remarks, path.name)
    for column, row in np.argwhere(np.isinf(table.numbers)):
        notes.add("Infinite inputs were read as missing", f"{table.header.names[column]} in row {row + 1}")
    frame = _as_frame(replace(table, numbers=np.where(np.isinf(table.numbers), np.nan, table.numbers)))
    frame.attrs["notes"] = str(notes)
    return frame


def _as_frame(table: Table) -> pd.DataFrame:
    """Return each column in its natural type, with blank text as None."""
    columns = {}
    for i, name in enumerate(table.header.names):
        values = (
            decode_times(table.numbers[i], table.calendars[i]) if i in table.calendars else table.labels(i)
        )
        columns[name] = np.where(values == "", None, values) if values.dtype == object else values  # type: ignore[call-overload]
    return pd.DataFrame(columns)


def find_master(table: Table, path: Path) -> pd.DataFrame | None:
    """Return the other columns of a table by file, if one column names a different file on each row."""
    best, most = None, 0.0
    for column, cells in table.texts.items():
        named = cells[cells != ""]
        if table.is_text(column) and len(named) and len(set(named)) > 0.9 * len(named):
            probes = [_locate(named[i], path.parent) for i in spread(len(named), 20)]
            share = float(np.mean([os.path.isfile(probe) and probe != path for probe in probes]))
            if share > most:
                best, most = column, share
    if best is None or most < 0.2:
        return None
    table = table.take(table.texts[best] != "")
    dropped = [table.name(column) for column in {0, best} if column == best or is_row_number(table, column)]
    inputs = _as_frame(table).drop(columns=dropped)
    return inputs.set_axis([_locate(cell, path.parent) for cell in table.texts[best]])


def _locate(cell: str, folder: Path) -> Path:
    """Return where a listed file is. If the campaign was moved, only the end of the path still holds."""
    parts = cell.replace("\\", "/").split("/")
    places = [os.path.normpath(os.path.join(folder, "/".join(parts[i:]))) for i in range(len(parts))]
    return Path(next((place for place in places if os.path.isfile(place)), places[0]))
