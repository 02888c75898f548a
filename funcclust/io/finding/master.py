"""Master tables: one row for each run, with its inputs and the name of its file."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from funcclust.arrays import Array
from funcclust.io.batch import spread
from funcclust.io.inputs import input_columns
from funcclust.io.layouts.time_column import is_row_number
from funcclust.io.tables.table import Table
from funcclust.io.vocabulary import is_run_key


@dataclass(frozen=True, eq=False)
class Master:
    files: list[Path]
    coords: dict[str, tuple[str, Array]]

    def frame(self) -> Any:
        return pd.DataFrame(
            {name: values for name, (_, values) in self.coords.items()}, range(len(self.files))
        )


def find_master(table: Table, path: Path) -> Master | None:
    """The runs that a table lists, if a column of it names a different file on each row."""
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
    coords = {}
    for column, (name, values) in enumerate(input_columns(table).items()):
        names_run = is_row_number(table, column) or (is_run_key(name) and len(set(values)) == len(table))
        if column != best:
            coords[name] = ("label" if names_run else "input", values)
    return Master([_locate(cell, path.parent) for cell in table.texts[best]], coords)


def _locate(cell: str, folder: Path) -> Path:
    """Where a listed file is. A campaign that was moved keeps the ends of its paths."""
    parts = cell.replace("\\", "/").split("/")
    places = [os.path.normpath(os.path.join(folder, "/".join(parts[i:]))) for i in range(len(parts))]
    return Path(next((place for place in places if os.path.isfile(place)), places[0]))
