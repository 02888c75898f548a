"""A bounded sample of any `X`, drawn before its values are touched."""

from typing import Any

import numpy as np

from funcclust.arrays import Integers
from funcclust.curves.accepted import as_sources
from funcclust.curves.gaps import usable
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.sample import Sample
from funcclust.curves.source import Layout


def sample_of(X: Any, grid: Any, layout: Layout | None, quota: int, seed: int = 0) -> tuple[Sample, Layout]:
    """Return up to `quota` usable curves from all over `X`, on `layout` or else on their own."""
    rng, parts, n_seen = np.random.default_rng(seed), list[Sample](), 0
    for source in as_sources(X, grid):
        curves = SourceCurves(source, layout, first_number=n_seen)
        layout, n_kept = curves.layout, min(quota, n_seen)
        n_seen += len(curves)
        # Each block takes the place of its due share of the earlier ones, so all curves are equally likely.
        size = min(quota, n_seen)
        n_new = int(np.clip(rng.binomial(size, len(curves) / n_seen), size - n_kept, len(curves)))
        if n_new:
            kept = [part.take(_rows(n_kept, size - n_new, rng)) for part in parts]
            parts = [Sample.join([*kept, curves.sample(_rows(len(curves), n_new, rng), np.ones(n_new))])]
    assert layout is not None  # There is always a first source.
    return parts[0].take(usable(parts[0].values, layout)), layout


def _rows(n_rows: int, count: int, rng: np.random.Generator) -> Integers:
    return np.sort(rng.choice(n_rows, count, replace=False))
