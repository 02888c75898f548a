"""Parquet tables."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from funcclust.io.options import ReadOptions
from funcclust.io.tables import pieces
from funcclust.io.tables.table import Table, from_frame

SIGNATURE = re.compile(rb"PAR1\x15")


def read(path: Path, options: ReadOptions) -> pieces.Pieces:
    """Return the file as runs of small row groups, or as slices of large ones."""
    import pyarrow.parquet

    with path.open("rb") as stream:
        metadata = pyarrow.parquet.read_metadata(stream)
    size = max(1, 2 * pieces.SMALL_FILE_BYTES // (8 * max(1, metadata.num_columns)))
    parts: list[tuple[list[int], int]] = []  # Each has its row groups, and its first row among them.
    room = 0
    for group in range(metadata.num_row_groups):
        n_rows = metadata.row_group(group).num_rows
        if 0 < n_rows <= room:
            parts[-1][0].append(group)
            room -= n_rows
        elif n_rows:
            parts += [([group], first) for first in range(0, n_rows, size)]
            room = size - n_rows
    if not parts:
        raise ValueError("it holds no data")
    return pieces.LazyPieces(parts, partial(_read, path, size))


def _read(path: Path, size: int, part: tuple[list[int], int]) -> Table:
    import pyarrow.parquet

    (groups, first), batches = part, []
    with (
        path.open("rb") as stream,
        pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False) as file,
    ):
        for batch in file.iter_batches(min(size, 1 << 16), groups):
            if first < len(batch):
                batches.append(batch.slice(max(first, 0), size + min(first, 0)))
            first -= len(batch)
            if first <= -size:
                break
        frame = pa.Table.from_batches(batches, file.schema_arrow).to_pandas()
    return replace(from_frame(frame), origin="Parquet table")
