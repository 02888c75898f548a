"""Tables of simulation inputs."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from funcclust.arrays import Array
from funcclust.curves.dates import decode_times
from funcclust.io.failures import blaming
from funcclust.io.notes import Notes
from funcclust.io.tables.pieces import read_table
from funcclust.io.tables.table import Table


def read_inputs(path: str | os.PathLike[str]) -> Any:
    """Read a table with one row for each run, as a DataFrame of numbers and text.

    It may be saved in any of the forms that ``read`` accepts. Identifiers such as "007" stay text.
    ``attrs["notes"]`` lists the cells and lines that could not be read.
    """
    path = Path(path).expanduser()
    with blaming(path):
        table = read_table(path)
        if not len(table):
            raise ValueError("it has no rows")
    notes = Notes()
    notes.add_remarks(table.remarks, path.name)
    frame = pd.DataFrame(input_columns(table))
    frame.attrs["notes"] = str(notes)
    return frame


def input_columns(table: Table) -> dict[str, Array]:
    """Each column in its natural type, with blank text as None."""
    columns = {}
    for i, name in enumerate(table.header.names):
        values = (
            decode_times(table.numbers[i], table.calendars[i]) if i in table.calendars else table.labels(i)
        )
        columns[name] = np.where(values == "", None, values) if values.dtype == object else values  # type: ignore[call-overload]
    return columns
