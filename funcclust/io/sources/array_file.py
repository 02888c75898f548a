"""What all files of arrays share: they are opened lazily, and read a span of curves at a time."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from funcclust.io.batch import Batch, RunSource
from funcclust.io.failures import naming_file
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.timeline import in_order

_SAMPLE_PLACES = 16
_SAMPLE_VALUES = 1 << 22


class ArrayFile(RunSource):
    """The curves of one array file. The open file is not pickled: each process opens its own."""

    n_values: int  # In one curve.
    variables: tuple[str, ...]

    def __init__(self, path: Path, options: ReadOptions, alone: bool) -> None:
        self.path, self.options, self.alone = path, options, alone
        self.prefix = ""
        self.remarks: list[Remark] = []

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_content"}

    def close(self) -> None:
        self.__dict__.pop("_content", None)

    @abstractmethod
    def _batch(self, start: int, stop: int) -> Batch: ...

    def load(self, start: int, stop: int) -> Iterator[Batch]:
        with naming_file(self.path):
            batch = self._batch(start, stop)
        if not self.alone:  # Thousands of files cannot all stay open.
            self.close()
        batch.values = [
            v if v.dtype.kind == "f" and v.dtype.isnative else v.astype(float) for v in batch.values
        ]
        if self.prefix:
            batch.names = np.char.add(f"{self.prefix}/", np.asarray(batch.names).astype(str))
        batch.origin = self.path.name
        yield in_order(batch)

    def sample(self, count: int) -> list[Batch]:
        if self.n_curves * self.n_values <= _SAMPLE_VALUES * self.alone or self.n_curves <= count:
            return list(self.load(0, self.n_curves))
        return self._sample_in_places(count, _SAMPLE_PLACES)
