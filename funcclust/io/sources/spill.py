"""A binary copy of a large table, of which a block reads only its own rows or columns."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from funcclust.arrays import Array
from funcclust.io.tables.table import Table


class Spill:
    """Parsed pieces in temporary files. They last as long as this object; pickled copies only borrow them."""

    def __init__(self, tables: Iterable[Table]) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="funcclust-"))
        remove = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._shells: list[Table] = []  # Each piece without its rows.
        try:
            for i, table in enumerate(tables):
                np.save(self._file(i, "numbers"), np.ascontiguousarray(table.numbers))
                for column, cells in table.texts.items():
                    np.save(self._file(i, column), cells.astype(str))
                self._shells.append(table.take(np.arange(0)))
        except OSError:  # With no room for the copy, the table itself is read again.
            remove()

    @property
    def available(self) -> bool:
        """False on another machine, or after a failure to write."""
        return self._folder.is_dir()

    def piece(self, index: int, rows: slice = slice(None)) -> Table:
        shell = self._shells[index]
        texts = {column: np.array(self._mapped(index, column)[rows], object) for column in shell.texts}
        return replace(shell, numbers=self.numbers(index)[:, rows], texts=texts)

    def numbers(self, index: int) -> Array:
        """The numbers of a piece as a map, so that only those that are used are read."""
        return self._mapped(index, "numbers")

    def _mapped(self, index: int, part: int | str) -> Array:
        return np.asarray(np.load(self._file(index, part), mmap_mode="r"))

    def _file(self, index: int, part: int | str) -> Path:
        return self._folder / f"{index}-{part}.npy"
