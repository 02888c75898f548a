"""What all files of arrays share: they are opened lazily, and read a span of curves at a time."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from funcclust.io.batch import POINT, Batch, RunSource
from funcclust.io.failures import naming_file
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.tables.fills import is_among
from funcclust.io.timeline import in_order

_SAMPLE_PLACES = 16
_SAMPLE_VALUES = 1 << 22


class ArrayFile(RunSource):
    """The curves of one array file. The open file is not pickled: each process opens its own."""

    n_values: int  # This is the size of one curve.
    variables: tuple[str, ...]
    own_times = False  # Whether the times of a batch have a row for each curve.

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
        if fills := self.options.missing_numbers:
            batch.values = [np.where(is_among(values, fills), np.nan, values) for values in batch.values]
        batch.origin = self.path.name
        if batch.times.ndim == 1:
            yield in_order(batch)
        elif (batch.times == batch.times[0]).all():
            yield in_order(replace(batch, times=batch.times[0]))
        else:
            for row, times in enumerate(batch.times):
                yield in_order(replace(batch, times=times).curve(row, slice(None)))

    def sample(self, count: int) -> list[Batch]:
        if self.n_curves * self.n_values <= _SAMPLE_VALUES * self.alone or self.n_curves <= count:
            return list(self.load(0, self.n_curves))
        return self._sample_in_places(count, _SAMPLE_PLACES)


class HeldFile(ArrayFile):
    """A file that ``read`` turns into one batch, whose values may still lie in the file."""

    def __init__(
        self,
        read: Callable[[Path, ReadOptions, bool], Batch],
        origin: str,
        path: Path,
        options: ReadOptions,
        alone: bool,
    ) -> None:
        super().__init__(path, options, alone)
        self._read = read
        whole = self._content
        self.n_curves, self.n_values = whole.values[0].shape[0], len(whole.values) * whole.times.shape[-1]
        self.variables, self.own_times = whole.schema.variables, whole.times.ndim > 1
        time = whole.schema.time_name
        where = "points are numbered from 0" if time == POINT else f"the time is {time!r}"
        self.remarks = [Remark(f"{origin}; {where}"), *whole.remarks]

    @cached_property
    def _content(self) -> Batch:
        return self._read(self.path, self.options, self.alone)

    def _batch(self, start: int, stop: int) -> Batch:
        whole = self._content
        return Batch(
            whole.names[start:stop] if len(whole.names) else np.arange(start, stop),
            whole.schema,
            whole.times[start:stop] if self.own_times else whole.times,
            [np.asarray(variable[start:stop]) for variable in whole.values],
            {name: (role, labels[start:stop]) for name, (role, labels) in whole.coords.items()},
        )
