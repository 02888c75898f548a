"""Runs that each write several files, joined into one run with the variables of all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from funcclust.curves.source import cut
from funcclust.io.batch import Batch, Span
from funcclust.io.sources.joining import joined
from funcclust.io.sources.run_files import RunFiles


@dataclass(eq=False)
class CaseFiles:
    """The same runs in each kind of file, by its label. ``clashes`` are variables of several kinds."""

    outputs: dict[str, RunFiles]
    clashes: frozenset[str]

    def __post_init__(self) -> None:
        self.n_curves = next(iter(self.outputs.values())).n_curves
        # One size for all, so that each kind samples the same runs.
        size = sum(files.file_bytes for files in self.outputs.values())
        for files in self.outputs.values():
            files.file_bytes = size

    def spans(self, size: int) -> list[Span]:
        return cut(self.n_curves, size)

    def sample(self, count: int) -> list[Batch]:
        samples = [files.sample(count) for files in self.outputs.values()]
        return [self._joined(parts) for parts in zip(*samples, strict=True)]

    def load(self, start: int, stop: int) -> Iterator[Batch]:
        loads = [files.load(start, stop) for files in self.outputs.values()]
        return (self._joined(parts) for parts in zip(*loads, strict=True))

    def _joined(self, batches: Sequence[Batch]) -> Batch:
        return joined(dict(zip(self.outputs, batches, strict=True)), self.clashes)
