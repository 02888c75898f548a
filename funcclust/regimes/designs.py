"""Recognise what a campaign's design adds to its curves: the levels of a sweep, and repeated runs."""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.curves.replicates import distinct_rows
from funcclust.regimes.valleys import Columns

FEWEST_REPEATED = 8  # Fewer distinct runs that each repeat are each a regime.


def shows_settings(columns: Columns) -> bool:
    """Tell whether some trait only shows one input of a sweep: several values, each of equally many runs."""
    steps = np.diff(np.take_along_axis(columns.values, columns.order, 1))
    widest = steps.max(axis=1, initial=0)
    jumps, n_runs = steps > widest[:, None] / 100, columns.values.shape[1]
    sizes = n_runs / (jumps.sum(axis=1) + 1)
    regular = (jumps == (np.arange(1, n_runs) % sizes[:, None] == 0)).all(axis=1)
    return bool((regular & (widest > columns.resolution) & (np.minimum(sizes, n_runs / sizes) > 2)).any())


def fresh_copies(raw: Floats) -> tuple[Integers, bool]:
    """Return how often each run counts, and whether they are more than a few. A copy is no new evidence.

    But a curve that comes far more often than the others, as when nothing happens in a run, is one that many
    inputs lead to. So only as many copies as is usual count as one.
    """
    kinds = distinct_rows(raw)[1]
    sizes, order = np.bincount(kinds), np.argsort(kinds, kind="stable")
    if len(sizes) < FEWEST_REPEATED and sizes.min() > 1:
        return -(-FEWEST_REPEATED // sizes[kinds]), False
    places = np.empty(len(raw), np.intp)
    places[order] = np.arange(len(raw)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    usual = int(np.median(sizes))
    return 1 * ((places == 0) | ((places % usual == 0) & (places + usual <= sizes[kinds]))), True
