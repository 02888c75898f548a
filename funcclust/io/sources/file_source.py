"""What the sources of one file share: they are opened lazily, and their failures name the file."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from funcclust.io.batch import ARRAY, POINT, Batch, RunSource
from funcclust.io.failures import naming_file
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.tables.fills import is_among
from funcclust.io.timeline import in_order

REPEATED = "Names are repeated, so the row number was added to each"
_SAMPLE_PLACES = 16
_SAMPLE_VALUES = 1 << 22


class FileSource(RunSource):
    """The curves of one file. Its ``_content`` is not pickled: each process opens its own."""

    variables: tuple[str, ...]

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self.prefix = ""  # It is put before the names of the runs.
        self.inputs: dict[str, Any] = {}  # All its curves share these.
        self.remarks: list[Remark] = []

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_content"}

    def release(self) -> None:
        """Close the file if it is one of several, since thousands cannot all stay open."""
        if not self.options.alone:
            self.__dict__.pop("_content", None)

    @abstractmethod
    def _batches(self, start: int, stop: int) -> Iterable[Batch]: ...

    def load(self, start: int, stop: int) -> Iterator[Batch]:
        with naming_file(self.path):
            batches = list(self._batches(start, stop))
        self.release()
        for batch in batches:
            batch.origin = batch.origin or self.path.name
            shared = {name: ("input", np.full(len(batch), value)) for name, value in self.inputs.items()}
            batch.coords = shared | batch.coords
            if self.prefix:
                batch.names = [f"{self.prefix}/{name}" for name in batch.names]
        yield from batches

    def sample(self, count: int) -> list[Batch]:
        if self.n_curves * self.n_values <= _SAMPLE_VALUES * self.options.alone or self.n_curves <= count:
            return list(self.load(0, self.n_curves))
        return self._sample_in_places(count, _SAMPLE_PLACES)

    def _ordered(self, batch: Batch) -> list[Batch]:
        """Return the curves of a format as floats on rising times. They may have a row of times each."""
        values = [v if v.dtype.kind == "f" and v.dtype.isnative else v.astype(float) for v in batch.values]
        if fills := self.options.missing_numbers:
            values = [np.where(is_among(held, fills), np.nan, held) for held in values]
        batch, clocks = replace(batch, values=values), np.atleast_2d(batch.times)
        if batch.problem:
            return [batch]
        if len(clocks) == 1 or (clocks == clocks[0]).all():
            return [in_order(replace(batch, times=clocks[0]))]
        return [in_order(batch.curve(row)) for row in range(len(batch))]


class HeldFile(FileSource):
    """A file that a format turns into batches of runs, whose values may still lie in the file."""

    def __init__(
        self, path: Path, options: ReadOptions, origin: str, batches: list[Batch], reread: Callable[[], Any]
    ) -> None:
        super().__init__(path, options)
        self._content, self._reread = batches, reread
        self._bounds = np.cumsum([0, *map(len, batches)])
        first = next((batch for batch in batches if not batch.problem), batches[0])
        self.variables, time = first.schema.variables, first.schema.time_name
        self.n_curves, self.n_values = int(self._bounds[-1]), len(first.values) * first.times.shape[-1]
        self.is_one_array = len(batches) == first.times.ndim == 1 and first.schema.layout == ARRAY
        where = "points are numbered from 0" if time == POINT else f"the time is {time!r}"
        self.remarks = [Remark(f"Read by the rules of {origin}; {where}")]

    @cached_property
    def _content(self) -> Any:
        return self._reread()

    def _batches(self, start: int, stop: int) -> Iterator[Batch]:
        for i in range(self._bounds.searchsorted(start, "right") - 1, self._bounds.searchsorted(stop)):
            first = int(self._bounds[i])
            yield from self._ordered(self._content[i].take(slice(max(start - first, 0), stop - first)))
