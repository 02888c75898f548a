"""k-means, k-median and k-medoids under a distance that shifts or warps time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.compare.distances.warped import EqualSteps
from funcclust.core.compiled.threads import SERIAL, Threads
from funcclust.core.coreset.plsplus import PLSPlus
from funcclust.core.solvers.medoids import swap_medoids
from funcclust.core.solvers.points import seed_rows
from funcclust.core.warping.warps import Tiles, Warp, match
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.view import View
from funcclust.fit import driver
from funcclust.fit.methods.learning import Learnt, SampleMethod, Training
from funcclust.fit.methods.regimes import RegimeSearch
from funcclust.fit.routes.choosing import FitRequest
from funcclust.model.assigners import NearestCenter
from funcclust.model.options import FitOptions

_WINDOWS = (0.1, 0.25, 0.5, None)
_BINDING = 1.01  # A window binds if it raises the squares between similar curves by more than this factor.
_PROBED, _MOST_GAPPED, _MOST_MEDOIDS = 48, 512, 1024
_STARTS, _TRIAL_STEPS, _MOST_STEPS, _MOST_PASSES = 4, 3, 50, 10
_LEAST_GAIN = 2e-4
_LEAST_FACILITIES = 64
_MOST_MISSED = 5  # A sample seldom lacks a kind that is as heavy as this many of its curves.
_ON_A_SAMPLE = "The medoids were chosen on a sample of the curves."
_ON_A_CORESET = (
    "The centres were seeded on a PLS+ coreset, and refined on all curves. The guarantee of PLS+ does not "
    "apply: it needs the triangle inequality, which MSM has, and DTW and the best shift lack."
)
# The sum of the values matched with each point of each centre, their weight, and the cost.
Sums = tuple[Floats, Floats, float]


@dataclass(frozen=True)
class Averaging:
    """Matches each curve with its nearest centre, and takes the mean of what each point meets."""

    warp: Warp
    squared: bool
    wild_square: float
    steps: EqualSteps  # This and the view prepare the blocks, if there are more curves than a sample holds.
    view: View

    def sums(
        self, centers: Floats, curves: Floats, weights: Floats, tiles: Tiles, threads: Threads = SERIAL
    ) -> Sums:
        squares = tiles.squares(self.warp, centers, threads)
        labels, own = squares.argmin(axis=0), squares.min(axis=0)
        weights = weights * (own < self.wild_square)
        # Weiszfeld's weights make the means tend to medians.
        pulls = weights if self.squared else weights / np.sqrt(np.maximum(own, 1e-6 * own.mean() + 1e-300))

        def gather(cluster: int) -> tuple[Floats, Floats]:
            rows = np.flatnonzero((labels == cluster) & (weights > 0))
            if not len(rows):
                return np.zeros(centers.shape[1:]), np.zeros(centers.shape[1])
            means, _, counts = match(self.warp, centers[cluster], curves[rows])
            shares = pulls[rows, None] * counts
            return np.einsum("ij,ijv->jv", shares, means), shares.sum(axis=0)

        totals, masses = zip(*threads.map(gather, range(len(centers))), strict=True)
        losses = np.where(weights > 0, own if self.squared else np.sqrt(own), 0)
        return np.array(totals), np.array(masses), float(weights @ losses)

    def _complete(self, block: SourceCurves) -> Iterator[tuple[Floats, Floats]]:
        for span in block.spans():
            curves = self.steps.of(self.view.apply(block.raw(slice(*span)), block.layout))
            weights = block.weights[slice(*span)] * np.isfinite(curves.sum(axis=(1, 2)))
            if weights.any():
                yield curves[weights > 0], weights[weights > 0]

    def coreset(self, block: SourceCurves, number: int, k: int, seed: int) -> PLSPlus:
        warp, objective = self.warp, "kmeans" if self.squared else "kmedian"
        params = {"window": warp.window, "n_variables": len(self.steps.variables)}
        coreset = PLSPlus(k, objective, metric=warp.metric, random_state=seed + number, metric_params=params)
        # Each facility costs a warp of every curve, and is only needed for the kinds that the sample lacks.
        coreset.prime(max(_LEAST_FACILITIES, 8 * k), least_pull=1)
        for curves, weights in self._complete(block):
            coreset.update(curves.reshape(len(curves), -1), weights)
        return coreset

    def block_sums(self, block: SourceCurves, number: int, centers: Floats) -> Sums:
        parts = [self.sums(centers, *some, Tiles(some[0])) for some in self._complete(block)]
        return _added([(np.zeros(centers.shape), np.zeros(centers.shape[:2]), 0.0), *parts], number)


def _descend(centers: Floats, measure: Callable[[Floats], Sums], n_steps: int) -> tuple[float, Floats]:
    """Return the least cost that was measured, and the centres that had it."""
    best = np.inf, centers
    for _ in range(n_steps):
        totals, masses, cost = measure(centers)
        settled = cost >= (1 - _LEAST_GAIN) * best[0]
        best = (cost, centers) if cost < best[0] else best
        if settled:
            break
        centers = np.divide(totals, masses[..., None], out=centers.astype(float), where=masses[..., None] > 0)
    return best


class Elastic(SampleMethod):
    """Seeds the centres among the curves, or among the facilities of PLS+ if there are many, and averages."""

    def learn(self, training: Training) -> Learnt:
        steps, options = EqualSteps(training.geometry), training.options
        curves, warp, remarks = steps.of(training.curves.features), options.warp, list[str]()
        assert warp is not None
        # Two curves that each slip by the window from their centre are twice as far from one another.
        between = replace(warp, window=warp.window and min(1.0, 2 * warp.window))
        if options.asked["window"] == "auto":
            if warp.metric == "dtw" and (wider := _widened(warp, curves)) != warp:
                warp = between = wider  # The wider window was already measured between curves.
            limit = "without limit" if warp.window is None else f"by up to {warp.window:.0%} of the span"
            remarks.append(f"Time may slip {limit}. The option window changes that.")
        k = options.n_clusters or _count_regimes(between, curves, training)
        if not options.n_clusters:
            remarks.append(f"k = {k} is the number of groups that gaps part when time may slip.")
        if options.objective == "kmedoids":
            rows = _medoids(warp, curves, training.weights, k, training)
            centers: Floats = training.curves.features[rows].astype(np.float64)
        else:
            averaging = Averaging(
                warp, options.squared, training.wild_square / steps.step, steps, training.view
            )
            means = _means(curves, k, averaging, training)
            centers = steps.flat(means, np.full((len(means), training.geometry.layout.size), np.nan))
            centers = _with_idle_variables(centers, training, warp)
        if training.runner is not None:
            remarks.append(_ON_A_SAMPLE if options.objective == "kmedoids" else _ON_A_CORESET)
        return Learnt(NearestCenter(centers, training.geometry, warp), centers, tuple(remarks))


def _means(curves: Floats, k: int, averaging: Averaging, training: Training) -> Floats:
    """Try a few starts, follow the best to its end, and if the curves are a sample go on with all of them."""
    weights, runner, threads = training.weights, training.runner, training.threads
    if runner is not None:
        summarise = partial(averaging.coreset, k=k, seed=int(training.rng.integers(2**31)))
        coreset = runner.fold(summarise, lambda parts, _: reduce(PLSPlus.merge, parts))
        found = coreset.points.reshape(-1, *curves.shape[1:])
        tame = averaging.warp.squares(np.median(curves, axis=0)[None], found)[0] < averaging.wild_square
        # The facilities hold the rare kinds of curve, and the sample shows the common ones in more detail.
        # A kind that the sample lacks weighs little, so the cap only keeps a few curves from ruling a mean.
        masses = np.minimum(coreset.weights[tame], _MOST_MISSED * weights.max())
        curves, weights = np.vstack([curves, found[tame]]), np.append(weights, masses)
    tiles = Tiles(curves)
    measure = partial(averaging.sums, curves=curves, weights=weights, tiles=tiles)

    def trial(rng: np.random.Generator) -> tuple[float, Floats]:
        return _descend(curves[_seeds(averaging.warp, curves, weights, tiles, k, rng)], measure, _TRIAL_STEPS)

    start = min(threads.map(trial, training.rng.spawn(_STARTS)), key=lambda pair: pair[0])[1]
    means = _descend(start, partial(measure, threads=threads), _MOST_STEPS)[1]
    if runner is None:
        return means
    read = averaging.block_sums
    return _descend(means, lambda now: runner.fold(partial(read, centers=now), _added), _MOST_PASSES)[1]


def _with_idle_variables(centers: Floats, training: Training, warp: Warp) -> Floats:
    """Give the values that have no weight the plain mean of each cluster."""
    if not np.isnan(centers).any():
        return centers
    labels = NearestCenter(centers, training.geometry, warp).labels(training.curves)
    shares = (labels == np.arange(len(centers))[:, None]) * training.weights + 1e-300
    means = shares @ training.curves.features / shares.sum(axis=1)[:, None]
    return np.where(np.isnan(centers), means, centers)


def _widened(warp: Warp, curves: Floats) -> Warp:
    """Return the narrowest window that brings similar curves as close as no limit does.

    Noise adds to the squares under every window, so even a slight excess can mean that events are kept apart.
    """
    few = curves[:: len(curves) // _PROBED + 1]

    def nearness(window: float | None) -> float:
        return float(np.quantile(replace(warp, window=window).squares(few), 0.25, axis=1).mean())

    least = nearness(None)
    return replace(warp, window=next(w for w in _WINDOWS if w is None or nearness(w) <= _BINDING * least))


def _count_regimes(warp: Warp, curves: Floats, training: Training) -> int:
    """Place some curves as points with the same distances, and look for gaps among those."""
    total = training.weights.sum()
    count = min(max(len(curves), round(total)), _MOST_GAPPED)
    rows = np.searchsorted(np.cumsum(training.weights), (np.arange(count) + 0.5) / count * total)
    squares = warp.squares(curves[rows], None, training.threads)
    squares -= squares.mean(axis=0)
    sizes, axes = np.linalg.eigh(-(squares - squares.mean(axis=1, keepdims=True)) / 2)
    # The negative eigenvalues show how much of the picture is an artefact.
    kept = sizes > max(-sizes[0], 1e-9 * sizes[-1])
    if not kept.any():
        return 1
    # As weights of cosines, the largest first, the coordinates make smooth curves, and not noise.
    coordinates = (axes[:, kept] * np.sqrt(sizes[kept]))[:, ::-1]
    waves = np.cos(np.outer(np.arange(kept.sum()), np.linspace(0, np.pi, 32 + 2 * kept.sum())))
    waves[0] /= np.sqrt(2)
    points = coordinates @ waves
    most = training.options.max_clusters
    options = FitOptions.of({"max_clusters": most, "trim": True, "compare": "values"})
    request = FitRequest(points, None, None, options, training.rng, training.threads)
    return driver.fit(RegimeSearch(), request)[1].n_clusters


def _seeds(
    warp: Warp, curves: Floats, weights: Floats, tiles: Tiles, k: int, rng: np.random.Generator
) -> Integers:
    return seed_rows(weights, k, lambda rows: tiles.squares(warp, curves[rows]), rng, 2 + int(np.log(k)))


def _medoids(warp: Warp, curves: Floats, weights: Floats, k: int, training: Training) -> Integers:
    tiles, spaced = Tiles(curves), np.arange(0, len(curves), len(curves) // _MOST_MEDOIDS + 1)
    starts = [_seeds(warp, curves, weights, tiles, k, rng) for rng in training.rng.spawn(_STARTS)]
    candidates = np.union1d(spaced, np.concatenate(starts))
    distances = np.sqrt(tiles.squares(warp, curves[candidates], training.threads))
    first = [candidates.searchsorted(rows) for rows in starts]
    found = training.threads.map(partial(swap_medoids, distances, weights), first)
    return candidates[min(found, key=lambda pair: pair[1])[0]]


def _added(parts: list[Sums], number: int) -> Sums:
    totals, masses, costs = zip(*parts, strict=True)
    return np.sum(totals, axis=0), np.sum(masses, axis=0), sum(costs)
