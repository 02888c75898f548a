"""Try the models of one variable, and blend those that predict the runs left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree
from scipy.optimize import nnls

from funcclust.arrays import Floats, Integers, Mask
from funcclust.core.compiled.threads import SERIAL, Threads
from funcclust.curves.gaps import interpolated
from funcclust.surrogate.border import Border
from funcclust.surrogate.kernel import Kernel
from funcclust.surrogate.models import BY_CLUSTER, PLAIN, CurveModel, Starts, VariableRuns, Variant
from funcclust.surrogate.process import EXACT, TUNED_ON, Forecast
from funcclust.surrogate.timing import WARPS, Timing

MODELS = ("plain", "log", "aligned", "clusters")
_FINALISTS, _WITHIN = 3, 4.0  # A finalist's quick fit has at most this many times the least error.
_WORTH_KEEPING = 1.08  # A model is dropped unless the error grows by this factor without it.
_LEAST_GAIN = 1.0  # A blend must beat the plain model by this many standard errors.
_FEWEST_TO_ALIGN, _FEWEST_POINTS, FEWEST_IN_REGIME = 12, 8, 3


@dataclass(frozen=True, eq=False)
class Stack:
    """A weighted blend of models."""

    names: tuple[str, ...]
    weights: Floats
    models: "tuple[CurveModel | Fork, ...]"
    error: float  # The leave-one-out error. It is too low, since all runs tuned the models.

    @property
    def kernel(self) -> Kernel:
        return self.models[int(self.weights.argmax())].kernel

    @property
    def noise_share(self) -> float:
        """The share of its error that the main model takes for noise, which more runs would not remove."""
        model = self.models[int(self.weights.argmax())]
        return model.shapes.worst.noise_share if isinstance(model, CurveModel) else 0.0

    def predict(self, points: Floats, spread: bool) -> Forecast:
        return _blended([model.predict(points, spread) for model in self.models], self.weights, spread)


@dataclass(frozen=True, eq=False)
class Fork:
    """A border between two sets of regimes, with a model on each side."""

    border: Border
    sides: "tuple[Stack | Fork, Stack | Fork]"
    going_on: Floats | None = None  # The share of each side's runs that have a value at each time.
    variant = BY_CLUSTER

    @property
    def kernel(self) -> Kernel:
        return self.border.kernel

    def predict(self, points: Floats, spread: bool) -> Forecast:
        forecasts = [side.predict(points, spread) for side in self.sides]
        return self.blended(forecasts, self.border.chance(points), spread)

    def blended(self, forecasts: Sequence[Forecast], chances: Floats, spread: bool) -> Forecast:
        """Weigh the sides. A run that still goes on cannot be on a side whose runs have all ended."""
        going_on = np.ones((2, 1)) if self.going_on is None else self.going_on + 1e-9
        left, right = np.outer(1 - chances, going_on[0]), np.outer(chances, going_on[1])
        return _blended(forecasts, [left / (left + right), right / (left + right)], spread)


def _blended(forecasts: Sequence[Forecast], weights: Floats | list[Floats], spread: bool) -> Forecast:
    if len(forecasts) == 1:
        return forecasts[0]
    pairs = list(zip(weights, forecasts, strict=True))
    mean = np.asarray(sum(weight * each.mean for weight, each in pairs))
    if not spread:
        return Forecast(mean, forecasts[0].variance)
    variance = sum(weight * (each.variance + np.square(each.mean - mean)) for weight, each in pairs)
    return Forecast(mean, np.asarray(variance))


def fit_stack(runs: VariableRuns, models: Sequence[str], threads: Threads) -> Stack:
    """Try every model quickly on some of the runs, and the best of them thoroughly on all."""
    few = runs if len(runs) <= TUNED_ON else runs.take(np.arange(TUNED_ON))
    warps = ["", *_warps(few)] if "aligned" in models else [""]
    quick: dict[Variant, tuple[float, Starts]] = {}

    def attempt(job: tuple[Variant, Starts | None]) -> None:
        model, left_out = CurveModel.fit(job[0], few, job[1], thorough=False)
        quick[job[0]] = float(np.square(few.misses(left_out)).sum()), model.starts

    def ranked() -> list[Variant]:
        return sorted(quick, key=lambda variant: (quick[variant][0], variant))

    threads.map(attempt, [(Variant(warp), None) for warp in warps[::-1]])
    if "log" in models and quick[PLAIN][0] > EXACT * len(few) * few.variance:
        threads.map(attempt, [(Variant(best.warp, True), quick[best][1]) for best in ranked()[:2]])
    near = [each for each in ranked() if quick[each][0] <= _WITHIN * quick[ranked()[0]][0]]
    n_finalists = _FINALISTS if few is runs else _FINALISTS - 1
    finalists = [each for rank, each in enumerate(near) if rank < n_finalists or each == PLAIN]
    starts = {variant: quick[variant][1] for variant in finalists}
    return _stacked(runs, {BY_CLUSTER: None, **starts} if "clusters" in models else starts, threads)[0]


def refit_stack(runs: VariableRuns, like: Stack) -> Stack:
    """Fit the models of a stack anew, with their own modes, kernels, borders and weights."""
    variants = [model.variant for model in like.models]
    fallback = [PLAIN] if variants == [BY_CLUSTER] else []  # These runs may have lost a regime.
    return _stacked(runs, dict.fromkeys([*variants, *fallback]), SERIAL)[0]


def fit_regime(runs: VariableRuns) -> tuple[Stack, Forecast]:
    """Fit the runs of one regime quickly, and also return each one's forecast from the others."""
    warps = ["", *(warp for warp in ("affine", "end") if warp in _warps(runs))]
    return _stacked(runs, dict.fromkeys(map(Variant, warps)), SERIAL, False)


def _warps(runs: VariableRuns) -> list[str]:
    if not _can_align(runs):
        return []
    warps = [warp for warp in WARPS if warp != "onset" or runs.timing(warp).cut_short.mean() < 0.5]
    return [*warps, "end"] if "end" in runs.timings and np.ptp(runs.timings["end"].features) else warps


def _can_align(runs: VariableRuns) -> bool:
    return len(runs) >= _FEWEST_TO_ALIGN and len(runs.x) >= _FEWEST_POINTS


def _stacked(
    runs: VariableRuns, starts: Mapping[Variant, Starts | None], threads: Threads, thorough: bool = True
) -> tuple[Stack, Forecast]:
    """Fit these models, and return their blend and its leave-one-out forecasts."""

    def fit(variant: Variant) -> tuple[Any, Forecast]:
        if variant == BY_CLUSTER:
            return _by_cluster(runs)
        return CurveModel.fit(variant, runs, starts[variant], thorough)

    variants = [variant for variant in starts if variant != BY_CLUSTER or len(_regimes(runs)) > 1]
    fitted = threads.map(fit, variants)
    misses = np.array([runs.misses(left_out) for _, left_out in fitted])
    weights = _weights(misses, variants.index(PLAIN) if PLAIN in variants else None)
    kept = np.flatnonzero(weights)
    names = tuple(str(variants[i]) for i in kept)
    left_out = _blended([fitted[i][1] for i in kept], weights[kept], True)
    error = float(np.square(runs.misses(left_out)).sum() / len(runs))
    return Stack(names, weights[kept], tuple(fitted[i][0] for i in kept), error), left_out


def _weights(misses: Floats, plain: int | None) -> Floats:
    """Return the weights of the blend with the least error. The plain model stays unless clearly beaten."""
    products = np.einsum("ait,bit->iab", misses, misses)
    total = products.sum(axis=0) / (np.einsum("iaa->a", products).min() + 1e-300)

    def blend(kept: Mask) -> Floats:
        sizes, axes = np.linalg.eigh(total[np.ix_(kept, kept)])
        # At the optimum of this problem, the weights are in the proportions that the constraint would give.
        rows = np.vstack([np.sqrt(sizes.clip(0))[:, None] * axes.T, np.ones(kept.sum())])
        found = np.zeros(len(kept))
        found[kept] = nnls(rows, np.eye(len(rows))[-1])[0]
        return np.asarray(found / found.sum())

    weights = blend(np.ones(len(misses), bool))
    allowed = _WORTH_KEEPING * weights @ total @ weights
    for model in np.argsort(weights)[:-1]:  # Each model costs time in every refit and every forecast.
        if (others := (weights > 0) & (np.arange(len(weights)) != model)).any():
            fewer = blend(others)
            weights = fewer if fewer @ total @ fewer <= allowed else weights
    if plain is not None:
        # The errors are compared in logarithms, so that one run does not decide.
        errors = np.array([products[:, plain, plain], products @ weights @ weights])
        gains = -np.diff(np.log(errors + 0.01 * errors.mean() + 1e-300), axis=0)[0]
        if gains.mean() <= _LEAST_GAIN * gains.std() / np.sqrt(len(gains)):
            weights = np.eye(len(misses))[plain]
    return np.asarray(weights)


def _regimes(runs: VariableRuns) -> Integers:
    labels, sizes = np.unique(runs.regimes[runs.regimes >= 0], return_counts=True)
    return np.asarray(labels[sizes >= FEWEST_IN_REGIME])


def _timing_by_regime(runs: VariableRuns) -> Timing:
    """Align each run to the template of its own regime."""
    if "by regime" not in runs.timings:
        features = np.zeros((len(runs), 2))
        for rows in (np.flatnonzero(runs.regimes == label) for label in _regimes(runs)):
            if _can_align(own := runs.take(rows)):
                features[rows] = Timing.of("affine", own.values, own.x).features
        runs.timings["by regime"] = Timing("affine", features, np.zeros(len(runs), bool))
    return runs.timings["by regime"]


def _by_cluster(runs: VariableRuns) -> tuple[Stack | Fork, Forecast]:
    """Join the regimes into a tree by their mean curves, and learn a border at each fork."""
    labels, curves = _regimes(runs), interpolated(runs.values, runs.x)
    timing = _timing_by_regime(runs)
    means = [curves[runs.regimes == label].mean(axis=0) for label in labels]

    def members(node: ClusterNode) -> Integers:
        return np.flatnonzero(np.isin(runs.regimes, labels[node.pre_order()]))

    def grow(node: ClusterNode) -> tuple[Stack | Fork, Forecast]:
        rows = members(node)
        if node.is_leaf():
            own = runs.take(rows)
            own.timings["affine"] = timing.take(rows)
            model, left_out = fit_regime(own)
            everywhere = model.predict(runs.points, True)
            everywhere.mean[rows], everywhere.variance[rows] = left_out
            return model, everywhere
        border, own_chances = runs.border(rows, np.isin(rows, members(node.right)))
        chances = border.chance(runs.points)
        chances[rows] = own_chances
        left, right = grow(node.left), grow(node.right)
        going_on = [1 - np.isnan(runs.values[members(side)]).mean(axis=0) for side in (node.left, node.right)]
        fork = Fork(border, (left[0], right[0]), np.array(going_on))
        return fork, fork.blended([left[1], right[1]], chances, True)

    return grow(to_tree(linkage(means, "average")))
