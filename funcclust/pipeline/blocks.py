"""Fit a source block by block. Where the blocks are mapped and merged is the runner's affair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from funcclust.arrays import Integers
from funcclust.compiled.threads import SERIAL, Threads
from funcclust.curves.prepared import Prepared
from funcclust.pipeline.batch import fit_curves
from funcclust.pipeline.census import Census, refine
from funcclust.pipeline.clustering import Clustering
from funcclust.pipeline.options import Options
from funcclust.pipeline.stream import Stream, merge_summaries, summarise_block
from funcclust.pipeline.summary import Summary

Value = TypeVar("Value")
Loader = Callable[[], Prepared]


class Runner(Protocol):
    """Maps `work(curves, number)` over blocks, and reduces with `join(parts, number)`."""

    def __call__(
        self, work: Callable[[Prepared, int], Value], join: Callable[[list[Value], int], Value]
    ) -> Value: ...


@dataclass(frozen=True)
class LocalRunner:
    """Loads blocks on threads, a few at a time, and joins the results in order."""

    loaders: Sequence[Loader]
    threads: Threads
    first: int = 0
    advance: Callable[[], None] = lambda: None

    def __call__(
        self, work: Callable[[Prepared, int], Value], join: Callable[[list[Value], int], Value]
    ) -> Value:
        numbers = range(self.first, self.first + len(self.loaders))
        results = self.threads.stream(
            lambda number: work(self.loaders[number - self.first](), number), numbers
        )
        total: list[Value] = []
        for number, result in zip(numbers, results, strict=True):
            total = [join([*total, result], number) if total else result]
            self.advance()
        return total[0]


def summarise_blocks(stream: Stream, run: Runner) -> Stream:
    """Return the stream after one more pass."""
    bound = {"options": stream.options, "seed": stream.seed}
    summary, n_curves = run(partial(_summarise, **bound), partial(_merge, **bound))
    return stream.add_summary(summary, n_curves, SERIAL)


def solve_stream(stream: Stream, threads: Threads) -> Clustering:
    """Cluster everything that the stream has seen."""
    summary, options = stream.summary(), stream.options
    if not len(summary):
        raise ValueError(
            f"None of the {stream.n_seen} curves so far can be used: they have no weight, or no values."
        )
    if options.n_clusters is not None:
        options = replace(options, n_clusters=min(options.n_clusters, len(summary)))
    clustering = fit_curves(summary, options, np.random.default_rng(stream.key(2)), threads)[0]
    return replace(clustering, options=stream.options)


def refine_on_blocks(
    clustering: Clustering, run: Runner, seed: int, keep_labels: bool
) -> tuple[Clustering, list[Integers]]:
    """Return the clustering after further passes over the same blocks, and each block's labels if asked."""

    def count(light: Clustering) -> Census:
        bound: dict[str, Any] = {"clustering": light, "seed": seed}
        return run(partial(_count, keep_labels=keep_labels, **bound), partial(_add_counts, **bound))

    return refine(clustering, count)


def _summarise(curves: Prepared, number: int, options: Options, seed: int) -> tuple[Summary, int]:
    with Threads(1) as threads:
        return summarise_block(curves, options, [seed, number, 3], threads, shards=1), len(curves)


def _merge(parts: list[tuple[Summary, int]], number: int, options: Options, seed: int) -> tuple[Summary, int]:
    with Threads(1) as threads:
        merged = merge_summaries([summary for summary, _ in parts], options, [seed, number, 4], threads)
    return merged, sum(n_curves for _, n_curves in parts)


def _count(curves: Prepared, number: int, clustering: Clustering, seed: int, keep_labels: bool) -> Census:
    with Threads(1):
        return Census.of(curves, clustering, [seed, number, 5], keep_labels)


def _add_counts(parts: list[Census], number: int, clustering: Clustering, seed: int) -> Census:
    return Census.join(parts, clustering, [seed, number, 6])
