"""Fit a source block by block. Where the blocks are mapped and merged is the runner's affair."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from funcclust.arrays import Integers
from funcclust.compiled.threads import Threads
from funcclust.curves.prepared import Prepared
from funcclust.pipeline.batch import fit_curves
from funcclust.pipeline.census import Census, refine
from funcclust.pipeline.clustering import Clustering
from funcclust.pipeline.options import Options
from funcclust.pipeline.stream import SOLVING, SUMMARISING, Stream, merge_summaries, summarise_block
from funcclust.pipeline.summary import Summary

_LEAST_FACILITIES = 4096  # Over all blocks, so that a source of few blocks gets no coarser a coreset.

Value = TypeVar("Value")
Loader = Callable[[], Prepared]
Work = Callable[[Prepared, int], Value]
Join = Callable[[list[Value], int], Value]
Summed = tuple[Summary, int]  # With the number of curves read.


class Runner(ABC):
    """Maps `work(curves, number)` over numbered blocks."""

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of blocks."""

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

    loaders: Sequence[Loader]
    threads: Threads

    def __len__(self) -> int:
        return len(self.loaders)

    def each(self, work: Work[Value], skip: int = 0) -> Iterator[Value]:
        numbers = range(skip, len(self.loaders))
        return self.threads.stream(lambda number: work(self.loaders[number](), number), numbers)


def summarise_blocks(
    stream: Stream,
    runner: Runner,
    resume: tuple[int, Summed] | None = None,
    report: Callable[[int, Summed], None] | None = None,
) -> Stream:
    """Return the stream after one more pass."""
    bound: dict[str, Any] = {"options": stream.options, "key": stream.key(SUMMARISING)}
    summary, n_curves = runner.fold(
        partial(_summarise, size=_LEAST_FACILITIES // len(runner), **bound),
        partial(_merge, **bound),
        resume,
        report,
    )
    with Threads(1) as threads:
        return stream.add_summary(summary, n_curves, threads)


def solve_stream(stream: Stream, threads: Threads) -> Clustering:
    """Cluster everything that the stream has seen."""
    summary, options = stream.summary(), stream.options
    if not len(summary):
        raise ValueError(
            f"None of the {stream.n_seen} curves so far can be used: they have no weight, or no values."
        )
    if options.n_clusters is not None:
        options = replace(options, n_clusters=min(options.n_clusters, len(summary)))
    clustering = fit_curves(summary, options, np.random.default_rng(stream.key(SOLVING)), threads)[0]
    return replace(clustering, options=replace(stream.options, transform=clustering.options.transform))


def refine_on_blocks(
    clustering: Clustering,
    runner: Runner,
    key: list[int],
    keep_labels: bool = False,
    report: Callable[[int, Census], None] | None = None,
) -> tuple[Clustering, list[Integers]]:
    """Return the clustering after further passes over the same blocks, and each block's labels if asked."""

    def count(light: Clustering) -> Census:
        bound: dict[str, Any] = {"clustering": light, "key": key}
        work = partial(_count, keep_labels=keep_labels, **bound)
        return runner.fold(work, partial(_add_counts, **bound), report=report)

    return refine(clustering, count)


def _summarise(curves: Prepared, number: int, options: Options, key: list[int], size: int) -> Summed:
    with Threads(1) as threads:
        return summarise_block(curves, options, [*key, number, 1], threads, 1, size), len(curves)


def _merge(parts: list[Summed], number: int, options: Options, key: list[int]) -> Summed:
    with Threads(1) as threads:
        merged = merge_summaries([summary for summary, _ in parts], options, [*key, number, 2], threads)
    return merged, sum(n_curves for _, n_curves in parts)


def _count(
    curves: Prepared, number: int, clustering: Clustering, key: list[int], keep_labels: bool
) -> Census:
    with Threads(1):
        return Census.of(
            curves.under(clustering.options.transform), clustering, [*key, number, 1], keep_labels
        )


def _add_counts(parts: list[Census], number: int, clustering: Clustering, key: list[int]) -> Census:
    return Census.join(parts, clustering, [*key, number, 2])
