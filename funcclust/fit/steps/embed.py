"""Embed every curve, and add axes when the residuals show that the pilot missed something."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats, Span
from funcclust.compare.bases.embedding import Embedding, Points, principal_axes
from funcclust.core.compiled.threads import Threads
from funcclust.core.compiled.tiles import put, take
from funcclust.curves.gaps import usable
from funcclust.curves.prepared import Curves
from funcclust.curves.sample import spread_rows
from funcclust.curves.status import SKIPPED
from funcclust.fit.steps.pilot import NEGLIGIBLE, SearchSpace, anchored, axes_for, explore
from funcclust.model.options import FitOptions

# A residual is unusual if it lies this many times as far above the median as the 90th percentile does.
_SPREADS = 3  # One normal value in 16,000 does.
_LARGEST_SINGLE = 1e14  # Beyond this, squared distances overflow in single precision.


@dataclass(frozen=True, eq=False)
class EmbeddedCurves:
    """Curves with their coordinates, and the options of the fit for which those were chosen."""

    curves: Curves
    options: FitOptions
    space: SearchSpace
    points: Points
    status: Array
    weights: Floats  # Zero for curves that were set aside.


def embed_curves(
    curves: Curves, options: FitOptions, rng: np.random.Generator, threads: Threads, dtype: Any = np.float32
) -> EmbeddedCurves:
    """Return the curves on axes that hold everything the search needs."""
    curves = anchored(curves, rng, threads)
    space = explore(curves, options, rng, threads)

    def embed(embedding: Embedding) -> EmbeddedCurves:
        return _embed(curves, options, replace(space, embedding=embedding), threads)

    embedded = embed(replace(space.embedding, dtype=dtype))
    if embedded.points.norms.max() > _LARGEST_SINGLE and dtype == np.float32:
        embedded = embed(replace(space.embedding, dtype=np.float64))
    if options.n_basis is None and len(missed := _missed_axes(embedded, options.planned_clusters, rng)):
        axes = np.linalg.qr(np.vstack([space.embedding.axes, missed]).T)[0].T
        embedded = embed(replace(embedded.space.embedding, axes=axes))
    return embedded


def _embed(curves: Curves, options: FitOptions, space: SearchSpace, threads: Threads) -> EmbeddedCurves:
    embedding, geometry = space.embedding, space.geometry
    points, status = embedding.allocate(len(curves)), np.zeros(len(curves), np.int8)

    def work(span: Span) -> None:
        start, stop = span
        raw, block = curves.viewed(slice(start, stop))
        if curves.view.hides_gaps:
            status[start:stop] = geometry.is_partial(raw)
        embedding.write(block, points, start)
        if points.norms[start:stop].max() < _LARGEST_SINGLE:
            return
        odd = np.flatnonzero(~(points.norms[start:stop] < _LARGEST_SINGLE))
        block, odd = block[odd], odd + start
        good = usable(block, curves.layout) & (geometry.window_of(block) >= 0)
        status[odd] = np.where(good, geometry.is_partial(block) | status[odd], SKIPPED)
        whole = np.tile(embedding.origin, (len(odd), 1))
        whole[good] = space.completed(block[good])
        mended = embedding.embed(whole)
        put(points.tiles, odd, take(mended.tiles, np.arange(len(odd))))
        points.norms[odd], points.residuals[odd] = mended.norms[: len(odd)], mended.residuals[: len(odd)]

    threads.map(work, curves.spans())
    weights = np.where(status == SKIPPED, 0, curves.weights) if status.any() else curves.weights
    return EmbeddedCurves(curves, options, space, points, status, weights)


def _missed_axes(embedded: EmbeddedCurves, k: int, rng: np.random.Generator) -> Floats:
    """Return the directions in which a few curves leave the axes by enough to matter."""
    space, weights, embedding = embedded.space, embedded.weights, embedded.space.embedding
    residuals = embedded.points.residuals[: len(weights)]
    usual = np.sort(residuals[:: len(weights) // 256 + 1])
    middle, high = usual[len(usual) // 2], usual[len(usual) * 9 // 10]
    # White noise leaves every curve about the same residual, so a little more than that already stands out.
    fence = min(3 * middle, middle + _SPREADS * (high - middle))
    rows = np.flatnonzero(residuals > fence)
    rounding = 4 * embedding.rounding * embedded.points.norms[rows] ** 2
    excess = weights[rows] * np.maximum(np.square(residuals[rows], dtype=float) - middle**2 - rounding, 0)
    total_weight = weights.sum()
    spans_everything = len(embedding.axes) == len(embedding.origin)
    if spans_everything or excess.sum() <= 2 * NEGLIGIBLE * space.cost * total_weight:
        return embedding.axes[:0]
    # Curves are drawn by the root of their excess, so that one wild curve does not take every draw.
    drawn, stands_for = spread_rows(np.sqrt(excess), 128, rng)
    vectors = embedding.centered(space.completed(embedded.curves.features(rows[drawn])))
    vectors -= (vectors @ embedding.axes.T) @ embedding.axes
    vectors *= np.sqrt(stands_for / np.sqrt(excess[drawn]) * weights[rows[drawn]] / total_weight)[:, None]
    axes, variances = principal_axes(vectors, axes_for(k), rng)
    keep = variances > max(NEGLIGIBLE * space.cost, 1e-13 * variances[0])
    return axes[keep][: len(embedding.origin) - len(embedding.axes)]
