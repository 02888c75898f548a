"""Map work over the blocks of a source, and merge the results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from funcclust.core.compiled.threads import Threads
from funcclust.curves.prepared import SourceCurves

Value = TypeVar("Value")
Loader = Callable[[], SourceCurves]
Work = Callable[[SourceCurves, int], Value]
Join = Callable[[list[Value], int], Value]


class Runner(ABC):
    """Maps `work(curves, number)` over numbered blocks."""

    blocks: Sequence[object]

    @abstractmethod
    def each(self, work: Work[Value], skip: int = 0) -> Iterator[Value]:
        """Yield the result of each block after the first `skip`, in order."""

    def pieces(self, work: Work[Value], join: Join[Value], skip: int) -> Iterator[tuple[int, Value]]:
        """Yield the number of blocks done, and the joined results of those since the last yield."""
        return enumerate(self.each(work, skip), skip + 1)

    def fold(
        self,
        work: Work[Value],
        join: Join[Value],
        resume: tuple[int, Value] | None = None,
        report: Callable[[int, Value], None] | None = None,
    ) -> Value:
        """Return all results joined. What is passed to `report` can be given back as `resume`."""
        total = [] if resume is None else [resume[1]]
        for done, piece in self.pieces(work, join, 0 if resume is None else resume[0]):
            total = [join([*total, piece], done) if total else piece]
            if report is not None:
                report(done, total[0])
        return total[0]


@dataclass(frozen=True)
class LocalRunner(Runner):
    """Loads blocks on threads, a few at a time."""

    blocks: Sequence[Loader]
    threads: Threads

    def each(self, work: Work[Value], skip: int = 0) -> Iterator[Value]:
        numbers = range(skip, len(self.blocks))
        return self.threads.stream(lambda number: work(self.blocks[number](), number), numbers)
