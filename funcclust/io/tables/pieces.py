"""Text tables as sequences of pieces, so that a large one is never held whole."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from funcclust.arrays import Array
from funcclust.io.options import ReadOptions
from funcclust.io.tables.table import MAX_WHOLE_BYTES, Table, check_size
from funcclust.io.tables.text import (
    HEAD_CHARACTERS,
    decode_text,
    head_form,
    parse_body,
    parse_text,
    plain_text,
)

SMALL_FILE_BYTES = 1 << 25
PIECE_BYTES = 1 << 23
MAX_LINE_BYTES = 1 << 25
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_HEAD_BYTES = 1 << 14
Pieces = Sequence[Table]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Return the content of a file, inflated if it is compressed."""
    # Arrow opens only paths that are UTF-8, so Python opens the files.
    with path.open("rb") as file:
        yield pa.input_stream(file, CODECS[path.suffix]) if path.suffix in CODECS else file


def first_bytes(path: Path) -> bytes:
    with _opened(path) as stream:
        return bytes(stream.read(_HEAD_BYTES))


def _chunks(path: Path) -> Iterator[bytes]:
    with _opened(path) as stream:
        yield from iter(lambda: stream.read(1 << 20), b"")


def _size(path: Path, most: int) -> int:
    """Return the size of the content, or a little more than ``most``. None of it is kept."""
    if path.suffix in CODECS:
        return sum(map(len, islice(_chunks(path), (most >> 20) + 1)))
    return path.stat().st_size


def whole_bytes(path: Path) -> bytes:
    check_size(_size(path, MAX_WHOLE_BYTES))
    return b"".join(_chunks(path))


def open_text(path: Path, options: ReadOptions) -> Pieces:
    if _size(path, SMALL_FILE_BYTES) > SMALL_FILE_BYTES:
        if b"\0" not in (head := first_bytes(path)):
            text = _LargeText(path, options)
            return LazyPieces(text.spans, text.piece)
        decode_text(head, options.encoding)  # Refuses a binary file at once, and lets UTF-16 through.
    return [parse_text(decode_text(whole_bytes(path), options.encoding), options)]


@dataclass(eq=False)
class LazyPieces(Pieces):
    """Pieces that ``read`` makes from the ``parts`` anew each time, so that they never fill the memory."""

    parts: Any
    read: Callable[[Any], Table]
    keeps_first: bool = False  # Whether to keep the first piece, which is asked for most.
    _first: Table | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_first": None}

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: Any) -> Any:
        if index or not self.keeps_first:
            return self.read(self.parts[index])
        if self._first is None:
            self._first = self.read(self.parts[0])
        return self._first

    def __iter__(self) -> Iterator[Table]:
        # The inherited one would take an IndexError of a parser for the end.
        return (self[index] for index in range(len(self)))


class _LargeText:
    """A large text table, cut at line ends. A compressed one is inflated into a temporary file."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._source, self._options, self._copy = path, options, Path()
        self.spans: list[tuple[int, int, int]] = []  # Each piece has an offset, a size and a first line.
        with self._path().open("rb") as file:

            def whole_lines(size: int) -> bytes:
                raw, rest = file.read(size), file.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    raise ValueError(f"it has a line longer than {MAX_LINE_BYTES >> 20} MiB")
                return raw + rest

            head = whole_lines(HEAD_CHARACTERS)
            head += b"".join(whole_lines(0) for _ in range(8 + (options.header or 0)))
            self._form = head_form(self._text(head), options)
            file.seek(0)
            for _ in range(self._form.start):
                file.readline()
            line = self._form.start + 1
            while raw := whole_lines(PIECE_BYTES):
                self.spans.append((file.tell() - len(raw), len(raw), line))
                line += raw.count(b"\n")

    def piece(self, span: tuple[int, int, int]) -> Table:
        offset, size, line = span
        with self._path().open("rb") as file:
            file.seek(offset)
            text = self._text(file.read(size))
        return parse_body(text, self._form, line, self._options)

    def _text(self, raw: bytes) -> str:
        return plain_text(decode_text(raw, self._options.encoding), self._options)

    def _path(self) -> Path:
        if self._source.suffix not in CODECS:
            return self._source
        if not self._copy.is_file():  # There is no copy at first, nor on another machine.
            check_size(_size(self._source, MAX_WHOLE_BYTES), "inflate it first, and it is read in pieces")
            with tempfile.NamedTemporaryFile(prefix="funcclust-", delete=False) as copy:
                weakref.finalize(self, Path(copy.name).unlink, missing_ok=True)
                copy.writelines(_chunks(self._source))
            self._copy = Path(copy.name)
        return self._copy


class BinaryCopy:
    """Parsed pieces in temporary files, of which a block reads only its own rows or columns.

    The files last as long as this object; pickled copies only borrow them.
    """

    def __init__(self, tables: Iterable[Table]) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="funcclust-"))
        remove = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._shells: list[Table] = []  # These are the pieces without their rows.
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
        texts = {column: np.array(self.mapped(index, column)[rows], object) for column in shell.texts}
        return replace(shell, numbers=self.mapped(index, "numbers")[:, rows], texts=texts)

    def mapped(self, index: int, part: int | str) -> Array:
        """Return the numbers or a text column of a piece as a memory map, so that little is read."""
        return np.asarray(np.load(self._file(index, part), mmap_mode="r"))

    def _file(self, index: int, part: int | str) -> Path:
        return self._folder / f"{index}-{part}.npy"
