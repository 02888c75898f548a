"""A bounded sample of any `X`, drawn before its values are touched."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from funcclust.curves.inputs import as_sources
from funcclust.curves.prepared import Prepared, usable
from funcclust.curves.sample import Sample, spread_rows
from funcclust.curves.source import Layout


def sample_of(X: Any, grid: Any, layout: Layout | None, quota: int, seed: int = 0) -> tuple[Sample, Layout]:
    """Return up to `quota` usable curves from all over `X`, on `layout` or else on their own."""
    rng, sample = np.random.default_rng(seed), None
    for source in as_sources(X, grid):
        curves = Prepared(source, layout)
        layout = curves.layout
        rows = np.sort(rng.choice(len(curves), min(quota, len(curves)), replace=False))
        drawn = curves.sample(rows, np.full(len(rows), len(curves) / len(rows)))
        sample = thinned([drawn] if sample is None else [sample, drawn], quota, rng)
    if sample is None or layout is None:
        raise ValueError("X holds no curves. If it is an iterator, it may have been used up already.")
    return sample.take(usable(sample.values)), layout


def thinned(parts: Iterable[Sample], quota: int, rng: np.random.Generator) -> Sample:
    """Join samples, and keep up to `quota` curves in proportion to what they stand for."""
    sample = Sample.join(list(parts))
    return sample if len(sample.weights) <= quota else sample.take(*spread_rows(sample.weights, quota, rng))
