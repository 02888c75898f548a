"""Recognise runs that repeat one another. A repeat is no new evidence."""

import numpy as np

from funcclust.arrays import Array, Floats, Integers, Mask, column_median, squared_distances

_MOST_REPLICATES = 10
_JUMP = 4.0  # Replicates are this many times nearer to one another than to the next run.
_USUAL = 0.5  # Along a line, a third of independent runs have such a jump by chance.


def distinct_rows(rows: Array) -> tuple[Integers, Integers]:
    """Return the first row of each kind, and the kind of each row. Rows of a kind have the same bytes."""
    rows = np.ascontiguousarray(np.packbits(rows, axis=1) if rows.dtype == bool else rows)
    items = rows.view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
    return np.unique(items, return_index=True, return_inverse=True)[1:]


def first_of_replicates(vectors: Floats, exact: bool = True, fewest: int = 2) -> Mask:
    """Mark the rows that repeat no earlier row.

    Near copies count as repeats if most rows have some. Otherwise equal rows do, but only if `exact`.
    Groups of near copies are sought only up to the size at which `fewest` groups remain.
    """
    vectors = vectors - column_median(vectors[:: len(vectors) // 64 + 1]) if len(vectors) else vectors
    sizes = np.square(vectors).sum(axis=1)
    squares = squared_distances(vectors, vectors)
    squares[squares <= 1e-13 * (sizes[:, None] + sizes)] = 0
    nearest = np.sort(squares, axis=1)[:, 1 : min(_MOST_REPLICATES, len(vectors) // fewest) + 1]
    jumps = nearest[:, 1:] > _JUMP**2 * nearest[:, :-1]
    reach = np.full(len(vectors), 0.0 if exact else -1.0)
    if jumps.size and (twinned := jumps.any(axis=1)).mean() > _USUAL:
        last = jumps.shape[1] - 1 - jumps[:, ::-1].argmax(axis=1)
        reach[twinned] = nearest[twinned, last[twinned]]
    return np.asarray(~np.tril(squares <= reach[:, None], -1).any(axis=1))
