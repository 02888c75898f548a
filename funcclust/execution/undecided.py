"""Count the partial curves whose span cannot decide their cluster."""

import numpy as np

from funcclust.arrays import Floats, Mask
from funcclust.compiled.threads import Threads
from funcclust.curves.prepared import Curves
from funcclust.curves.source import Span, cut
from funcclust.model.clustering import Clustering


def count_undecided(
    curves: Curves, partial: Mask, found: Clustering, threads: Threads
) -> tuple[Mask, Floats]:
    """Return (2, n) which curves end early and which are undecided, and their `Clustering.undecided`."""
    rows, flags, k = np.flatnonzero(partial), np.zeros((2, len(curves)), bool), found.n_clusters

    def judge(span: Span) -> Floats:
        viewed = found.viewed(curves.raw(rows[slice(*span)]))
        labels, squares = found.assigner.compare(viewed)
        plausible = candidates.of(viewed, labels, squares)
        several = (plausible.sum(axis=1) > 1) & (labels >= 0)
        flags[:, rows[slice(*span)]] = found.geometry.early_ends(viewed.raw) >= 0, several
        own = np.bincount(labels[several], minlength=k)
        return np.column_stack([own, plausible[several].sum(axis=0) - own]).astype(float)

    if not len(rows):
        return flags, np.zeros((k, 2))
    candidates = found.candidates  # Built once, before the threads need it.
    return flags, np.sum(threads.map(judge, cut(len(rows), curves.block_rows)), axis=0, dtype=float)
