"""Choose the route by where the curves are: in memory, on disk, on Dask, or in a one-shot stream."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from funcclust.arrays import check_weights
from funcclust.cautions import Caution
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import NO_CURVES, as_source, as_sources, is_dask, is_one_shot, is_stream
from funcclust.curves.prepared import SourceCurves, concatenated
from funcclust.curves.source import Source, is_mapped
from funcclust.fit.routes.blocks import Progress, summarise_blocks
from funcclust.fit.routes.route import BlockRoute, CoresetRoute, MemoryRoute, Route
from funcclust.fit.routes.runner import LocalRunner, Runner
from funcclust.fit.routes.stream import add_curves
from funcclust.model.options import FitOptions
from funcclust.model.stream import Stream

LARGEST_HELD_BYTES = 512 << 20  # A stored source above this is read block by block.
MOST_SENT_LABELS = 2_000_000  # A fit on Dask or in a command keeps the label of each curve up to here.
_BLOCK_BYTES = 64 << 20
_METHOD_BLOCK_BYTES = 16 << 20  # Methods without a summary are slow, and small blocks share their work out.


@dataclass(frozen=True, eq=False)
class FitRequest:
    """The arguments of one call to `fit` or `partial_fit`."""

    X: Any
    weights: Any
    grid: Any
    options: FitOptions
    rng: np.random.Generator
    threads: Threads

    def __post_init__(self) -> None:
        if self.weights is not None and is_stream(self.X):
            raise ValueError(
                "sample_weight cannot be used with several blocks. Pass each block to partial_fit, with its "
                "own weights."
            )

    def route(self, summarises: bool) -> Route:
        """Return the route to the curves. A method that keeps no summary always reads them in blocks."""
        X, options, threads = self.X, self.options, self.threads
        if is_one_shot(X):
            if not summarises or options.names:
                who = "A fit with names" if summarises else "This method"
                raise ValueError(f"{who} reads the curves again. Give a list of blocks, not an iterator.")
            stream = self.added_to(None)
            options.check_enough(stream.n_usable)
            return CoresetRoute(stream, threads)
        stream, blocks = self._open()
        n_curves = sum(map(len, blocks))
        options.check_enough(n_curves if self.weights is None else int(np.count_nonzero(blocks[0].weights)))
        if summarises and not is_dask(X) and _fits_in_memory(blocks):
            return MemoryRoute(stream, threads, concatenated(blocks))
        runner = _runner(X, blocks, threads, _BLOCK_BYTES if summarises else _METHOD_BLOCK_BYTES)
        return BlockRoute(stream, threads, runner, n_curves, not is_dask(X) or n_curves <= MOST_SENT_LABELS)

    def added_to(self, stream: Stream | None) -> Stream:
        """Return the stream, or a new one, with every block of `X`."""
        X, options, threads = self.X, self.options, self.threads
        for block in X if is_stream(X) else [X]:
            if getattr(block, "shape", (1,))[:1] == (0,) and (stream is not None or block is not X):
                continue
            source = as_source(block, self.grid)
            if stream is None:
                stream = Stream.start([SourceCurves(source)], options, self.rng)
            elif not (options.view.identity or stream.kept or any(stream.pending)):
                # The earlier blocks had no usable curve, so the view has yet to learn its settings.
                learned = options.learned([SourceCurves(source, stream.layout)])
                stream = replace(stream, options=learned, kept=None, pending=())
            curves = _weighted(source, self.weights, stream, stream.n_seen)
            if is_dask(block) or len(curves) * curves.layout.size * 8 > 4 * _BLOCK_BYTES:
                stream = summarise_blocks(stream, _runner(block, [curves], threads, _BLOCK_BYTES), Progress())
            else:
                stream = add_curves(stream, concatenated([curves]), threads)
        if stream is None:
            raise ValueError(NO_CURVES)
        return stream

    def _open(self) -> tuple[Stream, list[SourceCurves]]:
        """Return an empty stream, and the blocks of `X` on the grid of the one that spans the most."""
        sources = list(as_sources(self.X, self.grid))
        spans = np.array([np.ptp(source.layout.grid.x) for source in sources])
        widest = sources[np.round(spans / (spans[0] or 1), 1).argmax()]
        layout = replace(sources[0].layout, grid=widest.layout.grid)
        stream = Stream.start([SourceCurves(source, layout) for source in sources], self.options, self.rng)
        firsts = np.cumsum([0, *(source.n_curves for source in sources)]).tolist()
        blocks = [_weighted(source, self.weights, stream, firsts[i]) for i, source in enumerate(sources)]
        return stream, blocks


def _weighted(source: Source, weights: Any, stream: Stream, first_number: int) -> SourceCurves:
    checked = None if weights is None else check_weights(weights, source.n_curves)
    curves = SourceCurves(source, stream.layout, stream.options.view, checked, first_number)
    if source.misshapen:
        warnings.warn(f"Left out {source.misshapen}: their dimensions are not those of the rest.", Caution, 5)
    given, grid = source.layout.grid, stream.layout.grid
    if given is not grid and given.given and np.ptp(grid.locate(given.values)) > 1.1 * np.ptp(grid.x):
        spans = [f"{some.values[0]} to {some.values[-1]}" for some in (given, grid)]
        warnings.warn("This block spans {}, but only {} of the first is used.".format(*spans), Caution, 5)
    return curves


def _fits_in_memory(blocks: list[SourceCurves]) -> bool:
    """Tell whether to fit in memory. One array is fitted where it lies, and anything else is copied."""
    source = blocks[0].source
    resident = len(blocks) == 1 and source.in_memory and not is_mapped(source.values(slice(1)))
    return resident or sum(map(len, blocks)) * blocks[0].layout.size * 8 <= LARGEST_HELD_BYTES


def _runner(X: Any, blocks: list[SourceCurves], threads: Threads, block_bytes: int) -> Runner:
    if is_dask(X):
        from funcclust.fit.routes.on_dask import DaskRunner, delayed_blocks

        return DaskRunner(delayed_blocks(blocks[0])[0])
    loaders = [partial(block.part, span) for block in blocks for span in block.source.spans(block_bytes)]
    return LocalRunner(loaders, threads)
