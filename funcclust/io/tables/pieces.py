"""Table files as sequences of pieces, so that a large one is never held whole."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from funcclust.arrays import Array
from funcclust.io.formats import COMPRESSED_SUFFIXES, PARQUET_SUFFIXES, is_text_file
from funcclust.io.tables.table import Table, from_frame, pivoted, stack
from funcclust.io.tables.text import HEAD_CHARACTERS, decode_text, head_form, parse_body, parse_text
from funcclust.io.tables.workbook import read_workbook

SMALL_FILE_BYTES = 1 << 25
PIECE_BYTES = 1 << 23
MAX_LINE_BYTES = 1 << 25
# For what cannot be cut into pieces: a workbook, UTF-16 or compressed text, the table of a single run.
MAX_WHOLE_BYTES = 1 << 30
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_INFLATED_BYTES = 1 << 20


class Pieces(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Table: ...


def open_pieces(path: Path) -> Pieces:
    if path.suffix.lower() in PARQUET_SUFFIXES:
        pieces = ParquetPieces(path)
        return pieces if len(pieces) > 1 else [pivoted(pieces[0])]
    if path.suffix in COMPRESSED_SUFFIXES:
        # Arrow opens only paths that are UTF-8, so Python opens the files.
        with path.open("rb") as packed, pa.input_stream(packed, _CODECS[path.suffix]) as stream:
            raw = b"".join(
                islice(iter(lambda: stream.read(_INFLATED_BYTES), b""), MAX_WHOLE_BYTES // _INFLATED_BYTES)
            )
            _check_size(len(raw) + len(stream.read(1)))
        return [pivoted(parse_text(decode_text(raw)))]
    if is_text_file(path) and path.stat().st_size > SMALL_FILE_BYTES:
        with path.open("rb") as file:
            start = file.read(HEAD_CHARACTERS)
        if b"\0" not in start:
            return TextPieces(path)
        decode_text(start)  # Refuses a binary file at once, and lets UTF-16 through.
    _check_size(path.stat().st_size)
    return [
        pivoted(parse_text(decode_text(path.read_bytes())) if is_text_file(path) else read_workbook(path))
    ]


def read_table(path: Path) -> Table:
    _check_size(path.stat().st_size)
    pieces = open_pieces(path)
    return stack([pieces[i] for i in range(len(pieces))])


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_WHOLE_BYTES:
        raise ValueError(
            f"it must be read whole and is larger than {MAX_WHOLE_BYTES >> 30} GiB; thin it, split it, "
            "or save it as Parquet or NetCDF"
        )


class Reread:
    """A small table that is read anew each time, so that many of them never fill the memory."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: int) -> Table:
        return open_pieces(self._path)[index]


class TextPieces:
    """A large text table, cut at line ends."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._spans: list[tuple[int, int, int]] = []  # Offset, size and first line.
        with path.open("rb") as file:

            def whole_lines(size: int) -> bytes:
                raw, rest = file.read(size), file.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    raise ValueError(f"it has a line longer than {MAX_LINE_BYTES >> 20} MiB")
                return raw + rest

            self._form = head_form(
                decode_text(whole_lines(HEAD_CHARACTERS) + b"".join(map(whole_lines, [0] * 8)))
            )
            file.seek(0)
            for _ in range(self._form.start):
                file.readline()
            line = self._form.start + 1
            while raw := whole_lines(PIECE_BYTES):
                self._spans.append((file.tell() - len(raw), len(raw), line))
                line += raw.count(b"\n")

    def __len__(self) -> int:
        return len(self._spans)

    def __getitem__(self, index: int) -> Table:
        offset, size, line = self._spans[index]
        with self._path.open("rb") as file:
            file.seek(offset)
            return parse_body(decode_text(file.read(size)), self._form, line)


class ParquetPieces:
    """A Parquet file, as runs of small row groups or slices of large ones."""

    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        self._path = path
        with path.open("rb") as stream:
            metadata = pyarrow.parquet.read_metadata(stream)
        self._rows = max(1, 2 * SMALL_FILE_BYTES // (8 * max(1, metadata.num_columns)))
        self._slices: list[tuple[list[int], int]] = []  # Row groups, and which slice of them.
        room = 0
        for group in range(metadata.num_row_groups):
            n_rows = metadata.row_group(group).num_rows
            if 0 < n_rows <= room:
                self._slices[-1][0].append(group)
                room -= n_rows
            elif n_rows:
                self._slices += [([group], i) for i in range(-(-n_rows // self._rows))]
                room = self._rows - n_rows
        if not self._slices:
            raise ValueError("it holds no data")

    def __len__(self) -> int:
        return len(self._slices)

    def __getitem__(self, index: int) -> Table:
        import pyarrow.parquet

        groups, number = self._slices[index]
        first, batches = number * self._rows, []
        with (
            self._path.open("rb") as stream,
            pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False) as file,
        ):
            for batch in file.iter_batches(min(self._rows, 1 << 16), groups):
                if first < len(batch):
                    batches.append(batch.slice(max(first, 0), self._rows + min(first, 0)))
                first -= len(batch)
                if first <= -self._rows:
                    break
            frame = pa.Table.from_batches(batches, file.schema_arrow).to_pandas()
        return replace(from_frame(frame), origin="Parquet table")


class BinaryCopy:
    """Parsed pieces in temporary files, of which a block reads only its own rows or columns.

    The files last as long as this object; pickled copies only borrow them.
    """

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
