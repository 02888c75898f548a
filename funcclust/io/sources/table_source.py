"""One table file that holds many curves, in rows, in columns or one below another."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Span, cut
from funcclust.io.batch import Batch, spread
from funcclust.io.failures import naming_file
from funcclust.io.layouts.extract import curves_in_columns, curves_in_rows, long_runs, schema_of
from funcclust.io.layouts.keys import run_names
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.sources.file_source import REPEATED, FileSource
from funcclust.io.tables.pieces import BinaryCopy, Pieces
from funcclust.io.tables.table import Table, TableRoles, group_codes, stack, without
from funcclust.io.vocabulary import natural_key, near_twins

_SAMPLE_PIECES = 5
_SAMPLE_CELLS = 1_000_000
_WHOLE_SAMPLE_CURVES = 2000


def sample_table(pieces: Pieces) -> Table:
    """Return a small table whole. Sample a large one all over, since a sorted key starts constant."""
    if len(pieces) == 1:
        return pieces[0]
    tables = []
    for i in sorted(spread(len(pieces), _SAMPLE_PIECES)):
        table = pieces[i]
        tables.append(table.take(np.arange(min(len(table), max(2, _SAMPLE_CELLS // len(table.numbers))))))
    widest = max(len(table.numbers) for table in tables)
    tables = [table for table in tables if len(table.numbers) == widest]
    return replace(stack(tables), n_seams=len(tables) - 1)


class TableSource(FileSource):
    """The curves of a table. Opening it reads it once, to count and name them."""

    def __init__(self, path: Path, options: ReadOptions, pieces: Pieces, roles: TableRoles) -> None:
        super().__init__(path, options)
        self.pieces, self.roles = pieces, roles
        self._copy: BinaryCopy | None = None  # It is made if every block needs every piece.
        with naming_file(path):
            self.name_hashes = self._index(self._tables())
        self.n_curves = len(self.name_hashes)

    def _tables(self) -> Iterator[Table]:
        """Read each piece, and keep the remarks on it."""
        for i, table in enumerate(self.pieces):
            self.remarks += [each.about(self.path.name) for each in table.remarks]
            if i == 0:
                self.variables = schema_of(table.header, self.roles).variables
            yield table

    @abstractmethod
    def _index(self, tables: Iterator[Table]) -> Array:
        """Learn where the curves are, and return a hash of each name."""

    def sample(self, count: int) -> list[Batch]:
        if len(self.pieces) == 1 and self.n_curves <= _WHOLE_SAMPLE_CURVES:
            return list(self.load(0, self.n_curves))
        return self._sample_in_places(count, _SAMPLE_PIECES * (4 if len(self.pieces) == 1 else 1))


class RowsSource(TableSource):
    def _index(self, tables: Iterator[Table]) -> Array:
        self._numbered = False
        self._bounds, hashes, width = [0], [], 0
        known = max(self.roles.values + self.roles.keys + self.roles.labels) + 1
        for table in tables:
            table = self._without_blank_rows(table)
            hashes.append(pd.util.hash_array(self._names(table, self._bounds[-1]), categorize=False))
            self._bounds.append(self._bounds[-1] + len(table))
            width = max(width, 0 if table.header.named else len(table.numbers))
        if width > known and self.roles.values[-1] == known - 1:  # Some lines are longer than the preview's.
            self.roles = replace(self.roles, values=(*self.roles.values, *range(known, width)))
        joined = np.concatenate(hashes)
        ordered = np.sort(joined)
        if (ordered[1:] == ordered[:-1]).any():
            self._numbered = True
            self.remarks.append(Remark(REPEATED, self.path.name))
        return joined

    def _without_blank_rows(self, table: Table) -> Table:
        filled = np.asarray(~np.isnan(table.numbers).all(axis=0))
        for cells in table.texts.values():
            filled |= cells != ""
        return table if filled.all() else table.take(filled)

    def _names(self, table: Table, first_row: int) -> Array:
        numbers = np.arange(first_row, first_row + len(table)).astype(str).astype(object)
        if not self.roles.keys:
            return numbers
        runs, names = run_names(table, self.roles)
        return np.asarray(names[runs] + "#" + numbers if self._numbered else names[runs])

    def spans(self, size: int) -> list[Span]:
        filled = [(at, end) for at, end in pairwise(self._bounds) if end > at]
        return [(at + a, at + b) for at, end in filled for a, b in cut(end - at, size)]

    def _batches(self, start: int, stop: int) -> Iterator[Batch]:
        for i, (first, end) in enumerate(pairwise(self._bounds)):
            if max(start, first) < min(stop, end):
                rows = slice(max(start - first, 0), stop - first)
                table = self._without_blank_rows(self.pieces[i]).take(rows)
                names = self._names(table, max(start, first))
                yield from curves_in_rows(table, self.roles, names, self.options.dayfirst)


class ColumnsSource(TableSource):
    def _index(self, tables: Iterator[Table]) -> Array:
        self._copy = BinaryCopy(tables) if len(self.pieces) > 1 else None
        deque(tables, maxlen=0)  # Whatever is left is read for the notes on its cells.
        return np.asarray(pd.util.hash_array(np.array(self.roles.runs, object)))

    def _batches(self, start: int, stop: int) -> Iterator[Batch]:
        copy = self._copy if self._copy and self._copy.available else None
        tables = map(copy.piece, range(len(self.pieces))) if copy else iter(self.pieces)
        yield from curves_in_columns(tables, self.roles, slice(start, stop), self.options.dayfirst)


class LongSource(TableSource):
    def _index(self, tables: Iterator[Table]) -> Array:
        if len(self.pieces) > 1 and not self.roles.keys:
            raise ValueError("a table of this size needs a column that names the runs; pass run= (--run)")
        numbers: dict[str, int] = {}
        self._runs: list[Array] = []  # For each piece, the numbers of its runs in order of appearance.
        described: dict[tuple[int, str], str] = {}
        for table in tables:
            groups, names = run_names(table, self.roles)
            key = self._missed_key(table, groups, names, described) if len(self.pieces) > 1 else None
            if key is not None:
                self.remarks.append(Remark("Further on, this column too tells runs apart", table.name(key)))
                labels, inputs = without(self.roles.labels, [key]), without(self.roles.inputs, [key])
                keys = tuple(sorted((*self.roles.keys, key)))
                self.roles = replace(self.roles, keys=keys, labels=labels, inputs=inputs)
                return self._index(self._tables())
            nameless = np.array([not name.strip("/") for name in names], bool)
            if np.isfinite(table.numbers[:, nameless[groups]][list(self.roles.values)]).any():
                self.remarks.append(Remark("Rows without a run's name were left out", self.path.name))
            found = [numbers.setdefault(name, len(numbers)) if name.strip("/") else -1 for name in names]
            self._runs.append(np.array(found, np.int32))
        self._names = list(numbers)
        self.remarks += near_twins(self._names)
        if len(self.pieces) == 1:  # A large table keeps its order, so that each block reads few pieces.
            self._names.sort(key=natural_key)
            ranks = np.argsort([numbers[name] for name in self._names])
            self._runs = [np.append(ranks, -1)[self._runs[0]]]
        elif sum(map(len, self._runs)) > 2 * (len(numbers) + len(self.pieces)):
            self._copy = BinaryCopy(map(self._sorted_by_run, self.pieces, self._runs))
        self._groups = groups if isinstance(self.pieces, list) else None
        return np.asarray(pd.util.hash_array(np.array(self._names, object)))

    def _missed_key(
        self, table: Table, groups: Array, names: Array, seen: dict[tuple[int, str], str]
    ) -> int | None:
        """Return a column that was fixed within each run in the preview, but is not in the whole table."""
        for column in self.roles.labels + self.roles.inputs:
            cells = table.key_cells(column)
            for row in np.unique(group_codes([groups, cells], len(table)), return_index=True)[1]:
                if cells[row] and seen.setdefault((column, names[groups[row]]), cells[row]) != cells[row]:
                    return column
        return None

    def _sorted_by_run(self, table: Table, numbers: Array) -> Table:
        """Return a piece in the order of its runs, with the number of each row's run as a last column."""
        runs = numbers[run_names(table, self.roles)[0]]
        return replace(table, numbers=np.vstack([table.numbers, runs])).take(np.argsort(runs, kind="stable"))

    def _rows(self, start: int, stop: int) -> Iterator[tuple[Table, Array]]:
        """Return the rows of these runs in each piece, and the number of each row's run."""
        copy = self._copy if self._copy and self._copy.available else None
        for i, numbers in enumerate(self._runs):
            if copy:
                table = copy.piece(i, slice(*np.searchsorted(copy.mapped(i, "numbers")[-1], [start, stop])))
                # A copy, since a map of each piece would hold as many files open.
                yield replace(table, numbers=table.numbers[:-1].copy()), table.numbers[-1].astype(np.intp)
            elif (wanted := (numbers >= start) & (numbers < stop)).any():
                table = self.pieces[i]
                groups = run_names(table, self.roles)[0] if self._groups is None else self._groups
                rows = np.flatnonzero(wanted[groups])
                yield table.take(rows), numbers[groups[rows]]

    def _batches(self, start: int, stop: int) -> Iterator[Batch]:
        tables, runs = zip(*self._rows(start, stop), strict=True)
        names, numbers = self._names[start:stop], np.concatenate(runs) - start
        return long_runs(stack(tables), self.roles, numbers, names, self.options.dayfirst)


SOURCES: dict[str, type[TableSource]] = {"rows": RowsSource, "columns": ColumnsSource, "long": LongSource}
