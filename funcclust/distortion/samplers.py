"""Turn a function that draws curves into a stream of blocks."""

from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any

import numpy as np

from funcclust.curves.accepted import as_source
from funcclust.curves.prepared import rows_in
from funcclust.curves.source import Layout, cut
from funcclust.datasets import LabelledCurves
from funcclust.model.clustering import Clustering

_BLOCK_BYTES = 32 << 20
_COMPARED_ROWS = 256


def drawn(fresh: Any, n_curves: int, clustering: Clustering) -> Any:
    """Return `n_curves` from a sampler, in blocks of bounded size. Curves pass through."""
    if not callable(fresh):
        return _curves_of(fresh, clustering.layout)
    if not (isinstance(n_curves, Real) and float(n_curves).is_integer() and float(n_curves) >= 1):
        raise ValueError(f"n_curves is {n_curves!r}. Give a whole number from 1.")
    return _blocks(fresh, int(n_curves), clustering.layout)


def _curves_of(draw: Any, layout: Layout) -> Any:
    if not isinstance(draw, LabelledCurves):
        return draw
    # A model that was fitted without the grid has its own, on [0, 1].
    return as_source(draw.curves, draw.grid) if layout.grid.given else draw.curves


def _blocks(sampler: Callable[[int], Any], n_curves: int, layout: Layout) -> Iterator[Any]:
    # The first two blocks are of one size, so that a sampler with a fixed seed shows itself.
    n_blocks = -(-n_curves // rows_in(_BLOCK_BYTES, layout))
    previous = np.zeros(0)
    for start, stop in cut(n_curves, n_curves // n_blocks):
        block = _curves_of(sampler(stop - start), layout)
        source = as_source(block)
        if source.n_curves != stop - start:
            raise ValueError(
                f"The sampler was asked for {stop - start:,} curves and returned {source.n_curves:,}. "
                "It must return as many as its argument says, one a row."
            )
        head = np.nan_to_num(source.values(slice(_COMPARED_ROWS)))
        if np.array_equal(head, previous) and (head != head[0]).any():
            raise ValueError(
                "The sampler returned the same curves twice. Create one random generator outside it, "
                "and draw from that at every call."
            )
        previous = head if start == 0 else np.zeros(0)
        yield block
