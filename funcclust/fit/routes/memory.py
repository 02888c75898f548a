"""A fit of curves that can be read at will. This is the place to see the steps of a fit in order."""

from dataclasses import replace
from typing import Any

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.core.compiled.threads import Threads
from funcclust.core.wild import limits_below_wild
from funcclust.curves.prepared import Curves, SourceCurves
from funcclust.curves.sample import stratified
from funcclust.fit.steps.condense import condense_curves
from funcclust.fit.steps.embed import EmbeddedCurves, embed_curves
from funcclust.fit.steps.refine import refine
from funcclust.fit.steps.screened import ScreenedPasses
from funcclust.fit.steps.search import search
from funcclust.fit.steps.stats import count_undecided
from funcclust.model.assigners import Assigner, NearestCenter, NearestOnAxes
from funcclust.model.clustering import Clustering, Clusters, Fingerprints, FittedRuns
from funcclust.model.options import FitOptions

# Single precision cannot see clusters that are this much tighter, in squared distance, than they are apart.
_TOO_FINE = 1e-9
_MOST_STEPS = 499


def fit_curves(
    curves: Curves,
    options: FitOptions,
    seed: int,
    threads: Threads,
    centers: Floats | None,
    dtype: Any = np.float32,
) -> tuple[Clustering, Assigner]:
    """Return the result, and the assigner that found its partition. With `n_basis`, that is not the result's.

    With an automatic k, the `centers` of the regimes are given.
    """
    rng = np.random.default_rng(seed)
    embedded = embed_curves(curves, options, rng, threads, dtype)
    condensed = condense_curves(embedded, rng, threads)
    solution, trimmed = search(condensed, centers, rng, threads)
    passes = ScreenedPasses(condensed, solution, trimmed, seed, threads)
    start = _start(embedded, solution.labels, trimmed, passes.sums.means())
    found = refine(start, passes.sums.weights, passes, _MOST_STEPS, threads)
    if embedded.space.embedding.dtype == np.float32 and 0 < found.inertia < _finest_cost(embedded, found):
        return fit_curves(curves, options, seed, threads, centers, np.float64)
    weights, norms = embedded.weights, embedded.points.norms[: len(curves)]
    prints = Fingerprints.of(embedded.space.embedding, norms if weights.all() else norms[weights > 0])
    projection = embedded.space.projection
    found = replace(found, coreset=condensed.coreset, known_projection=projection, fingerprints=prints)
    if isinstance(curves, SourceCurves):
        flags, counts = count_undecided(curves, passes.placed.partial, found, threads)
        runs = FittedRuns(passes.placed.labels, flags[0], flags[1], curves.own_names())
        found = replace(found, runs=runs, undecided=counts)
    return found, start.assigner


def _start(embedded: EmbeddedCurves, labels: Integers, trimmed: Mask, centers: Floats) -> Clusters:
    """Return the clusters that the search found, with the distance from which a curve is wild."""
    curves, space, options, k = embedded.curves, embedded.space, embedded.options, len(centers)
    nearest = NearestCenter(centers, space.geometry)
    assigner = nearest if options.n_basis is None else NearestOnAxes(nearest, space.embedding)
    limits = np.full(k, np.inf)
    if len(wild := np.flatnonzero(trimmed & (embedded.weights > 0))):
        tame = embedded.weights * ~trimmed
        rows, weights = stratified(labels, tame, k, 256, np.random.default_rng(0))
        usual = nearest.distance.squares(curves.real_features(rows), labels[rows])
        features = curves.real_features(wild)
        far = space.geometry.observed_squares(features, centers[nearest.distance.nearest(features)[0]])
        limits = limits_below_wild(usual, labels[rows], weights, far, k)
    return Clusters(options, curves.view, space.geometry, centers, assigner, limits)


def _finest_cost(embedded: EmbeddedCurves, found: Clustering) -> float:
    """Return the least cost that single precision can resolve. Clusters of one curve do not count."""
    extents = found.geometry.observed_squares(found.centers, embedded.space.embedding.origin)
    weights = found.weights * (found.tallies[:, 0] > 1)
    return float(weights @ (_TOO_FINE * extents) ** (1 if found.options.squared else 0.5))
