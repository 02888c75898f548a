"""Dask as the runner: blocks are mapped on the workers and merged in a tree, on the active scheduler."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np

from funcclust.arrays import Integers, Span, cut
from funcclust.core.compiled.threads import Threads
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.source import unmasked
from funcclust.fit.routes.runner import Join, Runner, Value, Work

Block = tuple[Any, list[Any]]  # A function in a list, and the arguments from which it makes curves.
_FAN_IN = 8  # One task joins this many results.
_LEAST_BLOCK_BYTES = 16 << 20


@dataclass(frozen=True)
class DaskRunner(Runner):
    """Runs on delayed blocks of curves. Results are joined on the workers, `segment` blocks at a time."""

    blocks: Sequence[Block]
    segment: int | None = None

    @classmethod
    def of_loader(cls, load: Callable[[int], SourceCurves], n_blocks: int, segment: int) -> "DaskRunner":
        """Let the workers load the numbered blocks themselves."""
        loader = _boxed(load)
        return cls([(loader, [number]) for number in range(n_blocks)], segment)

    def each(self, work: Work[Value], skip: int = 0) -> Iterator[Value]:
        for _, tasks in self._segments(work, skip):
            yield from dask.compute(*tasks)

    def pieces(self, work: Work[Value], join: Join[Value], skip: int) -> Iterator[tuple[int, Value]]:
        joiner = _boxed(join)
        for done, level in self._segments(work, skip):
            while len(level) > 1:
                level = [
                    dask.delayed(_call)(joiner, level[a:b], done - a) for a, b in cut(len(level), _FAN_IN)
                ]
            yield done, level[0].compute()

    def _segments(self, work: Work[Any], skip: int) -> Iterator[tuple[int, list[Any]]]:
        worker = _boxed(work)
        for start, stop in cut(len(self.blocks) - skip, self.segment or len(self.blocks)):
            numbers = range(skip + start, skip + stop)
            yield skip + stop, [dask.delayed(_on_block)(worker, *self.blocks[i], i) for i in numbers]


def _boxed(function: Callable[..., Any]) -> Any:
    """Return a function as data, so that the graph holds one copy of the centres inside it."""
    return dask.delayed([function], traverse=False)


def _call(boxed: list[Callable[..., Value]], *arguments: Any) -> Value:
    with Threads(1):  # The workers fill the cores already, so BLAS is held to one thread.
        return boxed[0](*arguments)


def _on_block(
    work: list[Callable[..., Value]], load: list[Callable[..., SourceCurves]], values: list[Any], *more: Any
) -> Value:
    """Load and work in one task: each task costs the scheduler about as much as a thousand curves."""
    return _call(work, load[0](*values), *more)


def delayed_blocks(curves: SourceCurves) -> tuple[list[Block], list[Span]]:
    """Return Dask-backed curves as delayed blocks of whole curves, with their rows."""
    arrays = [array.rechunk({1: -1}) for array in curves.source.dask_arrays()]
    block_bytes = arrays[0].nbytes / arrays[0].numblocks[0]
    if len(arrays) > 1 or not _LEAST_BLOCK_BYTES <= block_bytes <= 16 * _LEAST_BLOCK_BYTES:
        rows = max(arrays[0].chunks[0])
        wanted = 4 * _LEAST_BLOCK_BYTES // (8 * curves.layout.size) + 1
        # Whole multiples of the stored chunks need no shuffle.
        arrays = [array.rechunk({0: wanted // rows * rows or wanted}) for array in arrays]
    edges = np.cumsum([0, *arrays[0].chunks[0]]).tolist()
    spans = list(pairwise(edges))
    pieces = zip(
        *(array.rechunk(dict.fromkeys(range(1, array.ndim), -1)).to_delayed().ravel() for array in arrays),
        strict=True,
    )
    blocks = [
        ([partial(_prepare, curves.without_values(span))], list(values))
        for span, values in zip(spans, pieces, strict=True)
    ]
    return blocks, spans


def _prepare(with_values: Callable[[Any], SourceCurves], *arrays: Any) -> SourceCurves:
    values = [unmasked(array) for array in arrays]
    if len(values) > 1:
        return with_values(np.stack(values, axis=1))
    return with_values(np.atleast_3d(values[0]).transpose(0, 2, 1))


def label_lazily(curves: SourceCurves, label: Callable[[SourceCurves], Integers]) -> Any:
    """Return the Dask array that holds the labels of each block."""
    blocks, spans = delayed_blocks(curves)
    once = _boxed(label)
    tasks = [dask.delayed(_on_block)(once, *block) for block in blocks]
    sizes = [(stop - start,) for start, stop in spans]
    return da.concatenate([da.from_delayed(*part, np.int32) for part in zip(tasks, sizes, strict=True)])
