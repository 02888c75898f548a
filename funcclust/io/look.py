"""A first look at one file: whether it holds one run, many curves, a list of runs, or nothing of use."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from funcclust.arrays import Array, Floats
from funcclust.io.array_files import ArraySource, is_array_file, open_array
from funcclust.io.extract import schema_of
from funcclust.io.form import Form
from funcclust.io.layout import Layout, find_layout
from funcclust.io.master import Master, find_master
from funcclust.io.options import Options
from funcclust.io.pieces import READ_ERRORS, Pieces, open_pieces
from funcclust.io.table import Table
from funcclust.io.table_source import preview


@dataclass(eq=False)
class Look:
    path: Path
    error: Exception | None = None
    pieces: Pieces = ()
    table: Table | None = None
    layout: Layout | None = None
    array: ArraySource | None = None
    master: Master | None = None
    variables: tuple[str, ...] = ()

    @property
    def holds_many(self) -> bool:
        return self.array.n_curves > 1 if self.array else bool(self.layout and self.layout.kind != "run")

    @property
    def evident(self) -> bool:
        """Whether it holds curves beyond doubt."""
        return bool(self.array or (self.layout and self.layout.evident))

    @property
    def form(self) -> Form | None:
        return self.table.form if self.table is not None else None

    def times(self) -> Floats:
        """The times of a single run, if they are numbers."""
        if self.table is None or self.layout is None or self.layout.time is None or self.holds_many:
            return np.empty(0)
        times = self.table.numbers[self.layout.time]
        return np.asarray(times[np.isfinite(times)])

    def date_texts(self) -> Array:
        """The text from which its times are read."""
        if self.table is None or self.layout is None:
            return np.empty(0, object)
        if self.layout.time is None:
            return np.array(self.table.header.names, object)
        return self.table.texts.get(self.layout.time, np.empty(0, object))


def look_at(path: Path, options: Options, alone: bool) -> Look:
    look = Look(path)
    try:
        if is_array_file(path):
            look.array = open_array(path, options, alone)
            look.variables = look.array.variables
            if not alone:
                look.array.close()
            return look
        look.pieces = open_pieces(path)
        look.table = preview(look.pieces)
        look.master = find_master(look.table, path) if len(look.pieces) == 1 else None
        if not look.master:
            look.layout = find_layout(look.table, options, alone)
            look.variables = schema_of(look.table.header, look.layout).variables
    except READ_ERRORS as error:
        return replace(look, error=error)
    return look
