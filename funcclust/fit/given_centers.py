"""Results without a search: for centres that the user gives, and for those of a part of the fitted curves."""

from dataclasses import replace
from typing import Any

import numpy as np

from funcclust.compare.bases.projection import choose_projection
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import as_source
from funcclust.curves.gaps import usable
from funcclust.curves.geometry import Geometry, given_scales
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.sample import Sample
from funcclust.curves.status import find_windows
from funcclust.fit.routes.memory import fit_curves
from funcclust.fit.steps.sums import GroupSums
from funcclust.model.assigners import NearestCenter
from funcclust.model.clustering import Clustering
from funcclust.model.options import FitOptions


def from_centers(centers: Any, grid: Any, options: FitOptions) -> Clustering:
    curves = SourceCurves(as_source(centers, grid))
    layout, raw = curves.layout, curves.raw(slice(None)).astype(np.float64)
    options.check(layout)
    options = options.learned([curves])
    view, k = options.view.anchored(raw, layout), len(raw)
    features = view.apply(raw, layout)
    if not (good := usable(features, layout)).all():
        raise ValueError(f"Centre {np.argmin(good)} is all NaN or holds inf. Give finite centres.")
    scales, projection = given_scales(options.scale, layout), None
    windows = find_windows(~np.isnan(features), np.full(k, 1e6), layout)
    geometry = Geometry(layout, np.ones(len(layout.variables)) if scales is None else scales, windows)
    if options.n_basis is not None and not options.random_projection:
        whole = np.nan_to_num(features)
        projection = choose_projection(options.basis, options.n_basis, layout, whole, whole, 0.0)
    assigner = NearestCenter(features, geometry, options.warp)
    clusters = (options, view, geometry, features, assigner, np.full(k, np.inf))
    empty = curves.sample(np.arange(0), np.zeros(0))
    return Clustering(
        *clusters, raw, np.ones(k), np.zeros((k, 2)), 0.0, empty, empty.names, known_projection=projection
    )


def refit(clustering: Clustering, training: Sample, seed: int, threads: Threads) -> Clustering:
    """Return centres from these curves alone. The model's scales keep the distance the same."""
    if clustering.by_centers:
        options = replace(
            clustering.options, n_clusters=clustering.n_clusters, scale=clustering.scales, trim=False
        )
        start = None if clustering.choice is None else clustering.centers  # Regimes need not cost the least.
        curves = SourceCurves.of_sample(training, clustering.layout, clustering.view)
        return fit_curves(curves, options, seed, threads, start)[0]
    kept, sums = clustering.profiles_of(training), GroupSums(clustering.centers, clustering.layout)
    sums.add(kept.features, training.weights, kept.labels)
    centers = np.where(np.isnan(sums.means()), clustering.centers, sums.means())
    return replace(clustering, centers=centers, sample=training, trimmed=clustering.trimmed[:0])
