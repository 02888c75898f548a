"""Agglomerative clustering of all complete curves, by SciPy."""

from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Floats, Integers, Span, check_memory, cut
from funcclust.compare.distances.warped import EqualSteps
from funcclust.core.warping.warps import Tiles, Warp
from funcclust.fit.methods.learning import Learnt, SampleMethod, Training
from funcclust.model.learnt import NearestMembers

LINKAGES = ("ward", "average", "complete", "single", "weighted")
_ROWS_AT_ONCE = 256
_SPARE_BITS = 26  # This many of a distance's 52 bits are dropped. The others hold eight digits.


@dataclass(frozen=True)
class Hierarchy(SampleMethod):
    linkage: str
    warp: Warp
    sample_size = 1 << 30
    weighs = False

    def __post_init__(self) -> None:
        if self.linkage not in LINKAGES:
            raise ValueError(f"linkage is {self.linkage!r}. Choose among {LINKAGES}.")
        if self.linkage == "ward" and self.warp.metric != "l2":
            raise ValueError(
                f"Ward's linkage holds only for L2. With {self.warp.metric!r}, give linkage='average'."
            )

    def check_size(self, n_curves: int, n_values: int) -> None:
        remedy = "Give a sample of them and call predict on the rest, or use CurveClustering."
        check_memory(8 * n_curves * (n_curves + 4 * n_values), f"A hierarchy of {n_curves:,} curves", remedy)

    def learn(self, training: Training) -> Learnt:
        members, k = training.curves.features.astype(np.float64), training.options.n_clusters
        assert k is not None
        tree = _tree(self._distances(members, training), self.linkage)
        # Equal curves cannot be told apart when they are placed.
        groups = cut_tree(tree, min(k, 1 + int(np.count_nonzero(tree[:, 2]))))
        warp = None if self.warp.metric == "l2" else self.warp
        geometry, every = training.geometry, np.arange(len(members))
        assigner = NearestMembers(geometry, members, groups, every, self.warp, 1, warp, tree, training.rows)
        return Learnt(assigner, None if warp is None else members[self._medoids(members, groups, training)])

    def _distances(self, members: Floats, training: Training) -> Floats:
        """Return the distance of each pair in SciPy's condensed order, without holding a square matrix."""
        from scipy.spatial.distance import cdist

        n, steps, counted = len(members), EqualSteps(training.geometry), training.geometry.weights > 0
        plain, root = self.warp.metric == "l2", np.sqrt(training.geometry.weights[counted])
        curves = members[:, counted] * root if plain else steps.of(members)
        distances = np.empty(n * (n - 1) // 2)

        def measure(span: Span) -> None:
            some, later = curves[slice(*span)], curves[span[0] :]
            found = cdist(some, later) if plain else np.sqrt(steps.step * self.warp.squares(some, later))
            first, end = (i * (2 * n - i - 1) // 2 for i in span)
            distances[first:end] = found[np.arange(len(some))[:, None] < np.arange(len(later))]

        training.threads.map(measure, cut(n, _ROWS_AT_ONCE))
        return distances

    def _medoids(self, members: Floats, groups: Integers, training: Training) -> list[int]:
        curves, medoids = EqualSteps(training.geometry).of(members), []
        for rows in (np.flatnonzero(groups == group) for group in range(groups.max() + 1)):
            few = rows[:: len(rows) // _ROWS_AT_ONCE + 1]
            squares = Tiles(curves[rows]).squares(self.warp, curves[few], training.threads)
            medoids.append(int(few[(squares @ training.weights[rows]).argmin()]))
        return medoids


def _tree(distances: Floats, method: str) -> Floats:
    """Link the curves. Counts and states have many equal distances, which rounding must not rank."""
    from scipy.cluster.hierarchy import linkage

    if not len(distances):
        return np.empty((0, 4))
    distances /= (unit := distances.max() or 1.0)
    bits = distances.view(np.uint64)  # They are rounded in place, since they may fill the memory.
    bits += 1 << (_SPARE_BITS - 1)
    bits >>= _SPARE_BITS
    bits <<= _SPARE_BITS
    return np.asarray(linkage(distances, method) * [1, 1, unit, 1])


def cut_tree(tree: Floats, k: int) -> Integers:
    """Return the group of each leaf before the last ``k - 1`` merges, numbered by falling size."""
    from scipy.cluster.hierarchy import fcluster

    if not len(tree):
        return np.zeros(1, int)
    # Ranks stand for the heights, so that merges at equal heights stay apart.
    ranked = np.c_[tree[:, :2], np.arange(1, len(tree) + 1), tree[:, 3]]
    groups = fcluster(ranked, len(tree) + 1 - k, "distance") - 1
    return np.asarray(np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups])
