"""Choose the route by where the curves are: in memory, on disk, on Dask, or in a one-shot stream."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from funcclust.arrays import Floats, check_weights
from funcclust.cautions import Caution
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import NO_CURVES, as_source, as_sources, is_dask, is_one_shot, is_stream
from funcclust.curves.prepared import SourceCurves, concatenated
from funcclust.curves.source import Source, is_mapped
from funcclust.fit.routes.blocks import (
    Progress,
    summarise_blocks,
)
from funcclust.fit.routes.route import BlockRoute, CoresetRoute, MemoryRoute, Route
from funcclust.fit.routes.runner import LocalRunner, Runner
from funcclust.fit.routes.stream import add_curves
from funcclust.model.options import FitOptions
from funcclust.model.stream import Stream

LARGEST_HELD_BYTES = 512 << 20  # A stored source above this is read block by block.
MOST_SENT_LABELS = 2_000_000  # A fit on Dask or in a command keeps the label of each curve up to here.
_BLOCK_BYTES = 64 << 20
_METHOD_BLOCK_BYTES = 16 << 20  # These methods work long on each curve, so smaller blocks share that out.


def route_to(
    X: Any,
    weights: Any,
    grid: Any,
    options: FitOptions,
    rng: np.random.Generator,
    threads: Threads,
    summarises: bool,
) -> Route:
    """Return the route to any kind of `X`. A method that keeps no summary always reads it in blocks."""
    if is_one_shot(X):
        if not summarises:
            raise ValueError(
                "This method reads the curves more than once. Give a list of blocks, not an iterator."
            )
        stream = extend(None, X, weights, grid, options, rng, threads)
        options.check_enough(stream.n_usable)
        return CoresetRoute(stream, threads)
    stream, blocks = _open(X, weights, grid, options, rng)
    n_curves = sum(map(len, blocks))
    options.check_enough(n_curves if weights is None else int(np.count_nonzero(blocks[0].weights)))
    if summarises and not is_dask(X) and _fits_in_memory(blocks):
        return MemoryRoute(stream, threads, concatenated(blocks))
    runner = _runner(X, blocks, threads, None if summarises else _METHOD_BLOCK_BYTES)
    return BlockRoute(stream, threads, runner, n_curves, not is_dask(X) or n_curves <= MOST_SENT_LABELS)


def extend(
    stream: Stream | None,
    X: Any,
    weights: Any,
    grid: Any,
    options: FitOptions,
    rng: np.random.Generator,
    threads: Threads,
) -> Stream:
    """Return the stream, or a new one, with every block of `X`."""
    _check_weighable(X, weights)
    for block in X if is_stream(X) else [X]:
        if getattr(block, "shape", (1,))[:1] != (0,) or (stream is None and block is X):
            source = as_source(block, grid)
            if stream is None:
                stream = Stream.start([SourceCurves(source)], options, rng)
            elif not (
                options.view.identity or stream.kept or any(stream.pending)
            ):  # It had nothing to learn from.
                stream = replace(
                    stream,
                    options=options.learned([SourceCurves(source, stream.layout)]),
                    kept=None,
                    pending=(),
                )
            curves = _weighted(source, weights, stream, stream.n_seen)
            if is_dask(block) or len(curves) * curves.layout.size * 8 > 4 * _BLOCK_BYTES:
                stream = summarise_blocks(stream, _runner(block, [curves], threads), Progress())
            else:
                stream = add_curves(stream, concatenated([curves]), threads)
    if stream is None:
        raise ValueError(NO_CURVES)
    return stream


def _open(
    X: Any, weights: Any, grid: Any, options: FitOptions, rng: np.random.Generator
) -> tuple[Stream, list[SourceCurves]]:
    """Return an empty stream, and the blocks of `X` on the grid of the one that spans the most."""
    _check_weighable(X, weights)
    sources = list(as_sources(X, grid))
    widest = max(
        sources,
        key=lambda source: round(np.ptp(source.layout.grid.x) / (np.ptp(sources[0].layout.grid.x) or 1), 1),
    )
    layout = replace(sources[0].layout, grid=widest.layout.grid)
    stream = Stream.start([SourceCurves(source, layout) for source in sources], options, rng)
    firsts = np.cumsum([0, *(source.n_curves for source in sources)]).tolist()
    return stream, [
        _weighted(source, weights, stream, first) for source, first in zip(sources, firsts, strict=False)
    ]


def _check_weighable(X: Any, weights: Any) -> None:
    if weights is not None and is_stream(X):
        raise ValueError(
            "sample_weight cannot be used with several blocks. Pass each block to partial_fit, with its own "
            "weights."
        )


def _weighted(source: Source, weights: Any, stream: Stream, first_number: int) -> SourceCurves:
    checked: Floats | None = None if weights is None else check_weights(weights, source.n_curves)
    curves = SourceCurves(source, stream.layout, stream.options.view, checked, first_number)
    if source.misshapen:
        warnings.warn(f"Left out {source.misshapen}: their dimensions are not those of the rest.", Caution, 5)
    given, grid = source.layout.grid, stream.layout.grid
    if given is not grid and given.given and np.ptp(grid.locate(given.values)) > 1.1 * np.ptp(grid.x):
        spans = [f"{some.values[0]} to {some.values[-1]}" for some in (given, grid)]
        warnings.warn("This block spans {}, but only {} of the first is used.".format(*spans), Caution, 5)
    return curves


def _fits_in_memory(blocks: list[SourceCurves]) -> bool:
    """One array is fitted where it lies. Anything else would have to be copied."""
    source = blocks[0].source
    resident = len(blocks) == 1 and source.in_memory and not is_mapped(source.values(slice(1)))
    return resident or sum(map(len, blocks)) * blocks[0].layout.size * 8 <= LARGEST_HELD_BYTES


def _runner(X: Any, blocks: list[SourceCurves], threads: Threads, block_bytes: int | None = None) -> Runner:
    if is_dask(X):
        from funcclust.fit.routes.on_dask import DaskRunner, delayed_blocks

        return DaskRunner(delayed_blocks(blocks[0])[0])
    loaders = [
        partial(block.part, span)
        for block in blocks
        for span in block.source.spans(block_bytes or _BLOCK_BYTES)
    ]
    return LocalRunner(loaders, threads)
