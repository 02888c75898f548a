"""Dask as the runner: blocks are mapped on the workers and merged in a tree, on the active scheduler."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np

from funcclust.curves.prepared import Prepared
from funcclust.curves.source import Span
from funcclust.pipeline.blocks import Loader, Value

_FAN_IN = 8
_LEAST_BLOCK_BYTES = 16 << 20


@dataclass(frozen=True)
class DaskRunner:
    """Runs on delayed blocks of curves. Only the joined result reaches the client."""

    blocks: Sequence[Any]
    first: int = 0

    @classmethod
    def of_loaders(cls, loaders: Sequence[Loader], first: int = 0) -> "DaskRunner":
        """Let the workers load the blocks themselves."""
        return cls([dask.delayed(_load)(dask.delayed(loader, traverse=False)) for loader in loaders], first)

    def __call__(
        self, work: Callable[[Prepared, int], Value], join: Callable[[list[Value], int], Value]
    ) -> Value:
        # Wrapped once, so that the graph holds one copy of the centres.
        work_once, join_once = (dask.delayed(function, traverse=False) for function in ([work], [join]))
        level = [
            dask.delayed(_call)(work_once, block, number)
            for number, block in enumerate(self.blocks, self.first)
        ]
        while len(level) > 1:
            starts = range(0, len(level), _FAN_IN)
            level = [
                dask.delayed(_call)(join_once, level[at : at + _FAN_IN], self.first + at) for at in starts
            ]
        result: Value = level[0].compute()
        return result


def _load(loader: Loader) -> Prepared:
    return loader()


def _call(boxed: list[Callable[..., Value]], *arguments: Any) -> Value:
    return boxed[0](*arguments)


def delayed_blocks(curves: Prepared) -> tuple[list[Any], list[Span]]:
    """Return Dask-backed curves as delayed blocks of whole curves, with their rows."""
    arrays = [array.rechunk({1: -1}) for array in curves.source.dask_arrays()]
    if (
        len(arrays) > 1
        or not _LEAST_BLOCK_BYTES <= arrays[0].nbytes / arrays[0].numblocks[0] <= 16 * _LEAST_BLOCK_BYTES
    ):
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
        dask.delayed(_prepare)(dask.delayed([curves.shell(span)], traverse=False), list(values))
        for span, values in zip(spans, pieces, strict=True)
    ]
    return blocks, spans


def _prepare(shell: list[Callable[[Any], Prepared]], values: list[Any]) -> Prepared:
    stacked = np.stack(values, axis=1) if len(values) > 1 else values[0]
    return shell[0](stacked if len(values) > 1 else np.atleast_3d(stacked).transpose(0, 2, 1))


def lazy_rows(
    curves: Prepared, function: Callable[[Prepared], Any], trailing: tuple[int, ...], dtype: Any
) -> Any:
    """Return the Dask array that holds `function` of each block."""
    blocks, spans = delayed_blocks(curves)
    once = dask.delayed([function], traverse=False)
    return da.concatenate(
        [
            da.from_delayed(dask.delayed(_call)(once, block), (stop - start, *trailing), dtype)
            for block, (start, stop) in zip(blocks, spans, strict=True)
        ]
    )
