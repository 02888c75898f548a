"""Parquet tables."""

import re
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from funcclust.io.options import ReadOptions
from funcclust.io.tables import pieces
from funcclust.io.tables.table import Table, from_frame

SIGNATURE = re.compile(rb"PAR1\x15")


class ParquetPieces:
    """A Parquet file, as runs of small row groups or slices of large ones."""

    def __init__(self, path: Path, options: ReadOptions, alone: bool) -> None:
        import pyarrow.parquet

        self._path = path
        with path.open("rb") as stream:
            metadata = pyarrow.parquet.read_metadata(stream)
        self._rows = max(1, 2 * pieces.SMALL_FILE_BYTES // (8 * max(1, metadata.num_columns)))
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
