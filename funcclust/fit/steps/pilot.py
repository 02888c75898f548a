"""Learn from a small sample how to measure the curves, and on which axes."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, column_median
from funcclust.compare.bases.embedding import Embedding, principal_axes
from funcclust.compare.bases.families import MOST_VALUES, check_n_basis
from funcclust.compare.bases.projection import Projection, choose_projection
from funcclust.compare.distances.filling import GapFiller
from funcclust.core.compiled.threads import Threads
from funcclust.core.solvers.search import Problem
from funcclust.curves.gaps import usable
from funcclust.curves.geometry import Geometry, equal_spread_scales, given_scales, leaves_median
from funcclust.curves.prepared import Curves
from funcclust.curves.sample import spread_rows
from funcclust.curves.source import Layout
from funcclust.curves.status import find_windows
from funcclust.model.options import FitOptions

# An axis along which curves vary by less than this share of the clustering cost cannot steer the search.
NEGLIGIBLE = 1e-3
_PILOT_BYTES = 16 << 20
_MOST_ANCHORS = 512
_SPARE_DONORS = 32
_AXES_A_HIDDEN_CENTER = 8
_LEAST_SPREAD = 1e-140  # The squares of smaller distances vanish.
_LONGEST = 10.0  # Curves are shortened to this many typical distances, so that a wild one hides nothing.
Pilot = tuple[Integers, Floats, Floats]  # The rows that were drawn, their weights and their features.


def axes_for(k: int) -> int:
    """Return the number of axes to search. k centres span k - 1, and more leave room for rival partitions."""
    return min(k + 24, 96)


class NothingUsableError(ValueError):
    """No curve has both a weight and values. The argument is their number."""

    def __str__(self) -> str:
        return f"None of the {self.args[0]} curves can be used: each has no weight, no values, or inf."


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """How curves are measured and embedded."""

    geometry: Geometry
    embedding: Embedding
    filler: Callable[[], GapFiller]  # It is built only if a curve has gaps.
    noise: Floats
    cost: float  # Rough mean squared distance to a centre, in embedded units.
    projection: Projection | None  # It is None unless the user fixed the number of terms.

    def completed(self, features: Floats) -> Floats:
        """Return the features with stand-ins for their gaps."""
        return self.filler().complete(features) if np.isnan(features).any() else features


def anchored(curves: Curves, rng: np.random.Generator, threads: Threads) -> Curves:
    """Give normalised curves the anchors that partial ones, fitted or new, will need."""
    if not curves.view.needs_anchors:
        return curves
    rows, weights, _ = _draw_pilot(curves, rng, threads)
    some = slice(None, None, len(rows) // _MOST_ANCHORS + 1)
    return curves.under(curves.view.anchored(curves.sample(rows[some], weights[some]).values, curves.layout))


def explore(curves: Curves, options: FitOptions, rng: np.random.Generator, threads: Threads) -> SearchSpace:
    """Draw a pilot sample, and derive the geometry and the embedding from it."""
    drawn = rows, weights, pilot = _draw_pilot(curves, rng, threads)
    layout, noise = curves.layout, curves.noise(rows)
    geometry = _geometry(curves, drawn, noise, options.scale, threads)
    scales, is_sample = geometry.scales, len(curves) > 2 * len(rows)
    # Many curves are compared with every donor, and the search only needs a few donors for each cluster.
    n_donors = _SPARE_DONORS + 3 * options.planned_clusters if is_sample else len(pilot)
    filler = cache(lambda: GapFiller(pilot, geometry, n_donors))
    whole = filler().complete(pilot) if np.isnan(pilot).any() else pilot
    vectors, origin, root = _center(whole, weights, np.sqrt(geometry.weights))
    cost, projection = 0.0, None
    if options.n_basis is None:
        axes, cost = _leading_axes(vectors, weights / weights.sum(), options.planned_clusters, is_sample, rng)
    elif options.random_projection:
        axes = _random_axes(options.n_basis, layout.size, rng)
    else:
        n_basis = check_n_basis(options.n_basis, len(layout.grid))
        signal = vectors[:: len(vectors) // 128 + 1] / np.tile(np.sqrt(layout.grid.weights), len(scales))
        projection = choose_projection(options.basis, n_basis, layout, whole.astype(np.float64), signal, 0.0)
        axes = np.eye(len(scales))[:, None, :, None] * projection.vectors[:, :, None, :]
    axes = axes.reshape(-1, layout.size)
    embedding = Embedding(origin, root, axes, orthonormal=not options.random_projection)
    return SearchSpace(geometry, embedding, filler, noise, cost, projection)


def find_geometry(curves: Curves, scale: Any, rng: np.random.Generator, threads: Threads) -> Geometry:
    drawn = _draw_pilot(curves, rng, threads)
    return _geometry(curves, drawn, curves.noise(drawn[0]), scale, threads)


def _geometry(curves: Curves, drawn: Pilot, noise: Floats, scale: Any, threads: Threads) -> Geometry:
    rows, weights, pilot = drawn
    layout = curves.layout
    windows: Integers = np.zeros(layout.size, np.intp)
    if np.isnan(pilot.sum()):
        windows = find_windows(pilot == pilot, _counts(curves, rows, weights), layout)
    scales = given_scales(scale, layout)
    _check_measurable(pilot, np.ones(len(noise)) if scales is None else scales, layout)
    if scales is None:
        scales = _automatic_scales(curves, drawn, noise, threads)
    return Geometry(layout, scales, windows)


def _draw_pilot(curves: Curves, rng: np.random.Generator, threads: Threads) -> Pilot:
    quota = int(np.clip(_PILOT_BYTES // (8 * curves.layout.size), 256, 1024))
    eligible = curves.weights
    while True:
        rows, weights = spread_rows(eligible, quota, rng)
        pilot = curves.features(slice(None) if len(rows) == len(curves) else rows)
        good = usable(pilot, curves.layout)
        if good.any() and (good.mean() > 0.5 or len(curves) <= quota):
            return (rows, weights, pilot) if good.all() else (rows[good], weights[good], pilot[good])
        if eligible is not curves.weights:
            raise NothingUsableError(len(curves))
        # Most of the sampled curves are empty, so sample again from those that hold data.
        eligible = curves.weights * np.concatenate(
            threads.map(lambda span: usable(curves.features(slice(*span)), curves.layout), curves.spans())
        )


def _check_measurable(pilot: Floats, scales: Floats, layout: Layout) -> None:
    """Refuse curves whose squared distances all vanish. Beside others, such a variable gets no weight."""
    values = layout.unflatten(pilot)
    spreads = np.fmax.reduce(np.fmax.reduce(values) - np.fmin.reduce(values), axis=1).astype(np.float64)
    distances = np.nan_to_num(spreads) * np.minimum(scales, 1)
    if 0 < distances.max() < _LEAST_SPREAD / min(1, np.sqrt(layout.grid.weights.sum())):
        raise ValueError(
            f"The curves differ by at most {spreads[distances.argmax()]:.3g}, which is too little to square "
            "in floating point. Give them in a smaller unit, so that the numbers are larger."
        )


def _counts(curves: Curves, rows: Integers, weights: Floats) -> Floats:
    """Return how many curves each drawn row stands for."""
    counts = curves.counts(rows)
    return weights / curves.weights[rows] * (1 if counts is None else counts[:, 0])


def _automatic_scales(curves: Curves, drawn: Pilot, noise: Floats, threads: Threads) -> Floats:
    def scales_of(rows: Integers, weights: Floats, features: Floats) -> Floats:
        scatter = curves.scatter(rows)
        if scatter is not None:
            scatter = scatter * (weights / curves.weights[rows])[:, None]
        counts = _counts(curves, rows, weights)
        return equal_spread_scales(features, weights, counts, scatter, noise, curves.layout)

    (rows, weights, pilot), scales = drawn, scales_of(*drawn)
    if not scales.all() and len(rows) < np.count_nonzero(curves.weights):
        # A variable that is still in the pilot may move in a rare regime.
        median = column_median(pilot[:: len(rows) // 64 + 1])

        def moves(span: tuple[int, int]) -> Floats:
            block = curves.features(slice(*span))
            leaves = leaves_median(block, median, noise, curves.layout)[:, scales == 0].any(axis=1)
            return np.asarray(leaves & usable(block, curves.layout))

        moving = curves.weights * np.concatenate(threads.map(moves, curves.spans()))
        extra, extra_weights = spread_rows(moving, 256, np.random.default_rng(0))
        if len(extra):
            still = moving[rows] == 0
            rows = np.append(rows[still], extra)
            scales = scales_of(rows, np.append(weights[still], extra_weights), curves.features(rows))
    return scales if scales.any() else np.ones(len(scales))


def _center(whole: Floats, weights: Floats, root: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the pilot as vectors of about unit length around their mean, with the origin and root used."""
    origin = column_median(whole[:: len(whole) // 32 + 1])
    vectors = whole - origin
    vectors *= root
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    apart = np.sort(norms[norms > 0])
    unit = apart[(len(apart) - 1) // 2] if len(apart) else np.abs(origin * root).max() or 1.0
    short = np.empty(vectors.shape, np.float32)
    np.multiply(vectors, 1 / np.maximum(unit, norms / _LONGEST)[:, None], out=short)
    mean = (weights / weights.sum()).astype(np.float32) @ short
    short -= mean
    root = root / unit
    return short, origin + mean / np.where(root > 0, root, np.inf), root


def _leading_axes(
    vectors: Floats, shares: Floats, k: int, is_sample: bool, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Return the principal axes that matter to k clusters, and the rough cost of such clusters."""
    weighted = vectors * np.sqrt(shares, dtype=np.float32)[:, None]
    axes, variances = principal_axes(weighted, axes_for(k), rng)
    total = np.einsum("ij,ij->i", weighted, weighted).sum(dtype=np.float64)
    beyond = max(0.0, float(total - variances.sum()))
    problem = Problem(vectors @ axes.T.astype(np.float32), shares, squared=True)
    centers = problem.seed(min(k, len(vectors) // 4 + 1), rng, greedy=False)
    cost = beyond + problem.improve(centers, rng, patience=0).cost
    matters = variances > max(NEGLIGIBLE / 3 * cost, 1e-13 * variances[0])
    if is_sample:
        signal = _above_noise(variances, beyond, 1 / np.square(shares).sum(), vectors.shape[1])
        n_signal = int(np.flatnonzero(signal).max(initial=-1)) + 1
        # The axes of a sample's noise only help to find a faint cluster, of which there may always be one.
        matters[n_signal + _AXES_A_HIDDEN_CENTER * max(1, k - 1 - n_signal) :] = False
    return axes[: max(1, np.count_nonzero(matters))], cost


def _above_noise(variances: Floats, beyond: float, n_curves: float, n_values: int) -> Mask:
    """Tell which variances white noise in the remaining axes would not reach (Marchenko and Pastur)."""
    remaining = beyond + np.cumsum(variances[::-1])[::-1]
    level = remaining / (n_values - np.arange(len(variances)))
    return np.asarray(variances > level * (1 + np.sqrt(n_values / n_curves)) ** 2)


def _random_axes(n_basis: int, size: int, rng: np.random.Generator) -> Floats:
    if n_basis * size > MOST_VALUES:
        raise ValueError(
            f"n_basis is {n_basis}. For curves of {size} values, give at most {MOST_VALUES // size}."
        )
    matrix: Floats = rng.standard_normal((n_basis, size)) / np.sqrt(n_basis)
    if n_basis <= size:
        return matrix
    warnings.warn(
        f"n_basis={n_basis} exceeds the {size} values of a curve: nothing is reduced.", stacklevel=2
    )
    return np.asarray(np.linalg.qr(matrix, mode="r"))  # The same distances on fewer axes.
