"""A consensus of neighbour graphs under six distances, for classes of shape that overlap.

No one distance suits all data. Each gives two graphs, a fine and a coarse one, whose leading eigenvectors
place the curves on a sphere. k-means runs on all those places side by side, and a graph counts for more
the more plainly it falls into k parts.
"""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.compare.distances.warped import EqualSteps
from funcclust.core.solvers.points import solve
from funcclust.core.warping.warps import Warp
from funcclust.curves.clock import shortened
from funcclust.curves.replicates import distinct_rows
from funcclust.curves.sample import stratified
from funcclust.fit.methods.learning import Learnt, SampleMethod, Training
from funcclust.model.learnt import NearestMembers, votes

# The cheapest first. Their penalties suit values of unit spread.
_WARPS = (Warp("l2"), Warp("shift", 0.25), Warp("dtw", 0.1), Warp("adtw", 0.25, 0.1), Warp("msm", 0.2))
_ON_SLOPES = Warp("adtw", 0.2, 0.2)
_MOST_POINTS = 128  # The work grows as the square of the length.
_FINE, _LEAST_COARSE = 10, 20  # The numbers of neighbours in the fine and the coarse graph.
_BACKGROUND = 0.02  # This share of the mean weight links any two curves, so that no graph falls apart.
_VOTERS, _MOST_SEARCHED = 5, 512


class Shapes(SampleMethod):
    sample_size = 3000
    fewest_points = 3  # Two values have no shape left once their level and size are out.

    def learn(self, training: Training) -> Learnt:
        asked, threads = training.options.planned_clusters, training.threads
        steps = EqualSteps(training.geometry)
        values = steps.of(training.curves.features)
        spread = float(np.sqrt(values.var(axis=1).mean())) or 1.0
        curves = shortened(values.swapaxes(1, 2), _MOST_POINTS).swapaxes(1, 2) / spread
        slopes = np.gradient(curves, axis=1) if curves.shape[1] > 1 else curves
        slopes = slopes - slopes.mean(axis=1, keepdims=True)
        slopes /= np.maximum(slopes.std(axis=1, keepdims=True), 1e-12)
        jobs = [(_ON_SLOPES, slopes), *((warp, curves) for warp in _WARPS)][::-1]

        def study(job: tuple[Warp, Floats]) -> tuple[Floats, Floats]:
            squares = job[0].squares(job[1]).astype(np.float32)
            return squares, np.hstack(_places(squares, asked))

        matrices, places = zip(*threads.map(study, jobs)[::-1], strict=True)
        points, weights = np.hstack(places), training.weights
        # Adding 0 removes -0.
        n_distinct = len(distinct_rows(curves.reshape(len(curves), -1).round(9) + 0)[0])
        groups = solve(points, min(asked, n_distinct), weights, random_state=training.rng).labels
        groups = np.unique(groups, return_inverse=True)[1]
        k = int(groups.max()) + 1
        quota = _MOST_SEARCHED // k + 1
        searched = np.sort(stratified(groups.astype(np.int32), weights, k, quota, training.rng)[0])
        agreement = [_agreement(squares, groups, searched) for squares in matrices[1:]]
        best = _WARPS[int(np.argmax(agreement))]
        search = Warp(best.metric, best.window, best.penalty * spread ** (1 if best.metric == "msm" else 2))
        costs = (groups == np.arange(k)[:, None]) * weights @ matrices[1 + _WARPS.index(Warp())]
        medoids = np.where(groups == np.arange(k)[:, None], costs, np.inf).argmin(axis=1)
        members = training.curves.features.astype(np.float64)
        remarks = [f"A new curve follows its nearest neighbours in {best.metric.upper()}."]
        if np.bincount(groups).min() > 1:
            remarks[0] += f" That rule gives {max(agreement):.0%} of the clustered curves their cluster."
        if training.runner is not None:
            remarks.insert(0, f"The graphs were built on a weighted sample of {len(members):,} curves.")
        assigner = NearestMembers(training.geometry, members, groups, searched, search, _VOTERS, Warp())
        return Learnt(assigner, members[medoids], tuple(remarks))


def _places(squares: Floats, k: int) -> list[Floats]:
    """Return the curves' places in the fine and in the coarse graph of one distance."""
    n = len(squares)
    sizes = [min(size, n - 1) for size in (_FINE, max(_LEAST_COARSE, n // (3 * k)))]
    if k >= n - 1 or k == 1:
        return [np.eye(n)[:, : n if k > 1 else 1]]
    apart = squares.copy()
    np.fill_diagonal(apart, np.inf)
    nearest = np.argpartition(apart, sizes[1] - 1, axis=1)[:, : sizes[1]]
    nearest = np.take_along_axis(nearest, np.take_along_axis(apart, nearest, 1).argsort(axis=1), 1)
    near = np.take_along_axis(apart, nearest, 1).astype(float)
    return [_embedded(nearest[:, :size], near[:, :size], k) for size in sizes]


def _embedded(nearest: Integers, squares: Floats, k: int) -> Floats:
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import LinearOperator, eigsh

    n, size = nearest.shape
    reach = np.sqrt(squares[:, size // 2]) + 1e-9 * (np.sqrt(squares.mean()) or 1)
    links = np.exp(-squares / (reach[:, None] * reach[nearest])) / 2
    graph = csr_array((links.ravel(), nearest.ravel(), np.arange(0, n * size + 1, size)), (n, n))
    graph = graph + graph.T
    background = _BACKGROUND * graph.sum() / n**2 + 1e-300
    root = (graph.sum(axis=1) + n * background) ** -0.5
    graph, count = (graph * root[:, None] * root).tocsr(), min(2 * k + 4, n)
    if 8 * count > n:
        values, vectors = np.linalg.eigh(graph.toarray() + background * np.outer(root, root))
    else:
        walk = LinearOperator((n, n), lambda x: graph @ x + root * (background * (root @ x)), dtype=float)
        values, vectors = eigsh(walk, count, which="LA", v0=np.cos(np.arange(n)), tol=1e-4)
    rates, vectors = np.maximum(1 - values[::-1][:count], 0), vectors[:, ::-1][:, :count]
    # What is left of each vector after a random walk that is as long as one needs to cross a cluster.
    places = vectors * np.exp(-rates / (rates[k] + 1e-3))
    plainness = np.log(max(rates[k] / (rates[k - 1] + 1e-3), 1.01))
    return np.asarray(places * np.sqrt(plainness) / (np.linalg.norm(places, axis=1, keepdims=True) + 1e-12))


def _agreement(squares: Floats, groups: Integers, searched: Integers) -> float:
    """Return the share of some curves whose neighbours, without themselves, vote for their own cluster."""
    rows = np.arange(0, len(groups), len(groups) // 256 + 1)
    others = np.where(rows[:, None] == searched, np.inf, squares[np.ix_(rows, searched)])
    voted = votes(others, groups[searched], groups.max() + 1, _VOTERS).argmin(axis=1)
    return float(np.mean(voted == groups[rows]))
