"""A Gaussian mixture on principal scores, in which each cluster has a subspace of its own.

This is the model of funHDDC (Bouveyron and Jacques 2011): a few free variances along the cluster's own axes,
and one more for all other directions. scikit-learn's mixtures have no such covariance, so EM is done here.
"""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.core.solvers.points import solve
from funcclust.curves.replicates import distinct_rows
from funcclust.fit.methods.learning import Learnt, SampleMethod, Training
from funcclust.model.learnt import Components, LikeliestComponent

_MOST_TERMS, _LEFT_OUT = 40, 1e-4  # By default, the scores leave out at most this share of the variance.
_FLOOR = 1e-6  # No variance is less than this share of the whole.
_SEARCHED = 2000  # Starts are tried on this many curves.
_STARTS, _TRIAL_STEPS, _FINALISTS, _MOST_STEPS = 18, 10, 3, 300
_MOST_CLUSTERS, _PATIENCE, _ENOUGH = 20, 2, 15
Fitted = tuple[float, Components]  # The BIC of a mixture, and the mixture.


class Mixture(SampleMethod):
    sample_size = 20_000

    def learn(self, training: Training) -> Learnt:
        options, weights = training.options, training.weights / training.weights.mean()
        origin, functions, noise, points = _scores(training)
        n_distinct = len(distinct_rows(points)[0])
        fits: dict[int, Fitted] = {}
        n_runs = max(len(points), round(training.weights.sum()))
        most = min(options.n_clusters or options.max_clusters or _MOST_CLUSTERS, n_distinct)
        for k in [most] if options.n_clusters else range(1, max(1, min(most, n_runs // 5)) + 1):
            fits[k] = _fit(points, weights, k, training)
            if k - (best := min(fits, key=lambda tried: fits[tried][0])) >= _PATIENCE:
                break
        components, bic = fits[best][1], np.array([(k, fit[0]) for k, fit in fits.items()])
        remarks = [f"The mixture is on {len(functions)} principal scores."]
        if n_runs < _ENOUGH * best:
            remarks.append(
                f"With under {_ENOUGH} curves a cluster, the clusters are doubtful and the "
                "probabilities too sure."
            )
        if not options.n_clusters:
            remarks.append(
                f"k = {best} has the lowest BIC of 1 to {len(fits)}. It counts Gaussians, which need not "
                "be parted by gaps: a continuum that is skewed or curved takes several."
            )
        assigner = LikeliestComponent(training.geometry, origin, functions, noise, components, bic)
        return Learnt(assigner, None, tuple(remarks))


def _scores(training: Training) -> tuple[Floats, Floats, float, Floats]:
    """Return the mean curve, the principal functions, the variance along any other, and the scores."""
    from sklearn.utils.extmath import randomized_svd

    root, shares = np.sqrt(training.geometry.weights), training.weights / training.weights.sum()
    origin = shares @ training.curves.features
    offsets = np.where(root > 0, (training.curves.features - origin) * root, 0)
    given, n_values = training.options.n_basis, int(np.count_nonzero(root))
    # A covariance has about half the square of this many parameters, and each needs some curves.
    count = min(given or int(np.clip(np.sqrt(len(offsets) / 3), 2, _MOST_TERMS)), n_values, len(offsets))
    _, sizes, axes = randomized_svd(offsets * np.sqrt(shares)[:, None], count, n_iter=4, random_state=0)
    total = float(shares @ np.square(offsets).sum(axis=1)) or 1.0
    left = total - np.cumsum(sizes**2)
    count = count if given else min(count, 1 + int((left > _LEFT_OUT * total).sum()))
    noise = max(left[count - 1] / max(n_values - count, 1), _FLOOR * total / n_values)
    functions = np.divide(axes[:count], root, out=np.zeros((count, len(root))), where=root > 0)
    return origin, functions, noise, offsets @ axes[:count].T


def _fit(points: Floats, weights: Floats, k: int, training: Training) -> Fitted:
    """Run EM briefly from many starts on some of the curves, and to its end from the best few."""
    few = training.rng.permutation(len(points))[:_SEARCHED]
    some, share, threads = points[few], weights[few], training.threads
    floor = _FLOOR * (float(np.square(points).sum(axis=1).mean()) or 1.0)

    def trial(turn: int) -> Fitted:
        labels = _start(some, share, k, turn, rngs[turn])
        start = _maximised(some, np.eye(k)[labels] * share[:, None], floor)
        return _em(some, share, start, floor, _TRIAL_STEPS)

    rngs = training.rng.spawn(_STARTS if k > 1 else 1)
    trials = sorted(threads.map(trial, range(len(rngs))), key=_merit)[:_FINALISTS]
    best = min(threads.map(lambda fit: _em(some, share, fit[1], floor, _MOST_STEPS), trials), key=_merit)
    return best if len(few) == len(points) else _em(points, weights, best[1], floor, _MOST_STEPS)


def _merit(fit: Fitted) -> tuple[int, float]:
    return -len(fit[1].shares), fit[0]


def _start(points: Floats, weights: Floats, k: int, turn: int, rng: np.random.Generator) -> Integers:
    """Return labels to start from. Starts take turns to look at the means, directions and spreads."""
    if turn % 3 == 0 or k == 1:
        scaled = points if turn % 2 == 0 else points / (points.std(axis=0) + 1e-300) ** 0.5
        return solve(scaled, k, weights, refine=turn < 6, random_state=rng).labels
    lengths = np.linalg.norm(points, axis=1)
    if turn == 1:
        return np.argsort(np.argsort(lengths)) * k // len(points)
    # Each seed is drawn from the directions that the earlier ones explain least.
    directions, alike = points / (lengths[:, None] + 1e-300), np.zeros((len(points), k))
    for j in range(k):
        chances = (1 - alike.max(axis=1)).clip(1e-9) ** 2
        alike[:, j] = np.square(directions @ directions[rng.choice(len(points), p=chances / chances.sum())])
    return np.asarray(alike.argmax(axis=1))


def _em(points: Floats, weights: Floats, components: Components, floor: float, n_steps: int) -> Fitted:
    best: Fitted = np.inf, components
    for _ in range(n_steps):
        logs = components.log_densities(points)
        peak = logs.max(axis=1, keepdims=True)
        chances = np.exp(logs - peak)
        totals = chances.sum(axis=1, keepdims=True)
        n_free = (_n_parameters(components.dimensions, points.shape[1]) + 1).sum() - 1
        bic = float(n_free * np.log(len(points)) - 2 * weights @ (peak + np.log(totals))[:, 0])
        settled = bic > best[0] - 2e-5 * len(points)
        best = (bic, components) if bic < best[0] else best
        if settled:
            break
        components = _maximised(points, chances * (weights[:, None] / totals), floor)
    return best


def _n_parameters(dimensions: Integers, n_terms: int) -> Floats:
    """Count the parameters of one component: its mean, its axes, their variances, and the noise."""
    return np.asarray(n_terms + dimensions * (n_terms - (dimensions + 1) / 2) + dimensions + 1)


def _maximised(points: Floats, memberships: Floats, floor: float) -> Components:
    """Return the components that fit these memberships best, each in the dimension of the lowest BIC."""
    memberships = memberships[:, memberships.sum(axis=0) > 1e-6]
    sizes, n_terms = memberships.sum(axis=0), points.shape[1]
    means = memberships.T @ points / sizes[:, None]
    offsets = (points - means[:, None]) * np.sqrt(memberships / sizes).T[..., None]
    values, axes = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets)
    values, axes, dimensions = values[:, ::-1].clip(0), axes[..., ::-1], np.arange(n_terms)
    rest = np.cumsum(values[:, ::-1], axis=1)[:, ::-1] / (n_terms - dimensions)
    # A cluster of a few curves lies in a subspace by chance. Its noise is drawn towards that of all.
    usual = sizes @ values[:, -1] / sizes.sum()
    rest = (sizes[:, None] * rest + n_terms * usual) / (sizes[:, None] + n_terms) + floor
    values = np.maximum(values, rest)
    along = np.cumsum(np.log(values), axis=1) - np.log(values)
    bic = sizes[:, None] * (along + (n_terms - dimensions) * np.log(rest))
    bic += _n_parameters(dimensions, n_terms) * np.log(len(points))
    chosen = np.where(dimensions < np.maximum(sizes[:, None] / 2, 1), bic, np.inf).argmin(axis=1)
    variances = np.where(dimensions < chosen[:, None], values, rest[np.arange(len(sizes)), chosen, None])
    return Components(sizes / sizes.sum(), means, np.ascontiguousarray(axes), variances, chosen)
