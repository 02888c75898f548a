"""The one loop that finishes every fit on the whole curves: place them, step the centres, and repeat."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from funcclust.arrays import Floats, Integers, column_median
from funcclust.core.compiled.threads import Threads
from funcclust.curves.geometry import Geometry
from funcclust.curves.prepared import Curves
from funcclust.fit.steps.condense import OWN_CORESET
from funcclust.fit.steps.medoids import choose_medoids, snap_medians
from funcclust.fit.steps.stats import ClusterStats, Members, Placed
from funcclust.model.clustering import Clustering, Clusters

_SMALL_WORK = 2e7  # Below this many products a pass, iterate to the very end.
_SMALL_GAIN = 1e-11
_MOST_RENUMBERINGS = 3
_MEDOID_SAMPLE = 16_384  # A small sample cannot tell good candidates for a medoid from the best.


class Passes(ABC):
    """Reads all curves of a fit, as often as the loop asks. This is all that differs between the routes."""

    n_curves: int
    seed: int
    least_gain: float  # The share of the cost that a step must save for another pass to follow.

    @abstractmethod
    def measure(self, clusters: Clusters, order: Integers, n_at_hand: int) -> ClusterStats:
        """Place every curve, and keep about `n_at_hand` of them if they are not all at hand.

        Cluster `j` was cluster ``order[j]`` in the pass before.
        """

    @abstractmethod
    def members(self) -> tuple[Members, float]:
        """Return the members of the clusters in the last pass, and its exact cost."""

    @abstractmethod
    def at_hand(self) -> tuple[Curves, Placed]:
        """Return curves of the last pass that can be read at will: all of them, or a weighted sample."""


def refine(
    clusters: Clusters, weights: Floats, passes: Passes, max_steps: int, threads: Threads
) -> Clustering:
    """Return the result, from clusters of about these `weights`. Its labels are those of the last pass."""
    # With shifts or warping, the method has found the centres, and pointwise steps would only blur them.
    pointwise = clusters.assigner.warp is None
    seeks_medoids = pointwise and clusters.options.objective == "kmedoids"
    n_at_hand = _MEDOID_SAMPLE if seeks_medoids else OWN_CORESET
    clusters, stats = _iterate(clusters, clusters.centers, weights, passes, max_steps * pointwise, n_at_hand)
    if (whole := clusters.assigner.on_whole_curves()) is not clusters.assigner:
        # A given number of terms fixes the partition. Each curve is then labelled once, as a whole.
        clusters = replace(clusters, assigner=whole)
        clusters, stats = _iterate(clusters, clusters.centers, stats.weights, passes, 0, n_at_hand)
    centers, medoids = clusters.centers, None
    if seeks_medoids:
        medoids = choose_medoids(*passes.at_hand(), clusters, np.random.default_rng(passes.seed), threads)
        centers = clusters.viewed(medoids).features.astype(np.float64)
    elif pointwise and not clusters.options.squared:
        centers = snap_medians(*passes.at_hand(), clusters, threads)
    if centers is not clusters.centers:
        clusters, stats = _iterate(clusters, centers, stats.weights, passes, 0, OWN_CORESET)
    members, cost = passes.members()
    raw_centers = clusters.centers if members.raw_sums is None else members.raw_sums.means()
    if not (clusters.averages or clusters.view.identity):
        raw_centers = members.most_typical()
    if medoids is not None:
        raw_centers = medoids[[_row_of(center, centers) for center in clusters.centers]].astype(np.float64)
    return Clustering(
        **vars(clusters.light()),
        raw_centers=raw_centers,
        weights=stats.weights,
        tallies=members.tallies,
        inertia=cost,
        sample=members.sample,
        trimmed=members.trimmed,
        wild=members.wild if len(members.trimmed) else None,
        n_seen=passes.n_curves,
        seed=passes.seed,
    )


def _iterate(
    clusters: Clusters, centers: Floats, weights: Floats, passes: Passes, max_steps: int, n_at_hand: int
) -> tuple[Clusters, ClusterStats]:
    """Pass over the curves until the centres have settled and stand in order of weight."""
    geometry, squared = clusters.geometry, clusters.options.squared
    n_renumberings = 0
    least_gain = _SMALL_GAIN if passes.n_curves * centers.size <= _SMALL_WORK else passes.least_gain
    while True:
        order = _ranking(centers, weights, geometry)
        clusters = clusters.moved(centers, order)
        stats = passes.measure(clusters, order, n_at_hand)
        centers, weights = clusters.centers, stats.weights
        if max_steps:
            target = stats.sums.means() if squared else _median_step(centers, stats, geometry)
            gain = stats.sums.weights @ np.square(np.nan_to_num(target - centers)) @ geometry.weights
            new_gaps = (np.isnan(target) != np.isnan(centers))[weights > 0].any()
            if gain > least_gain * stats.cost or new_gaps:
                centers = target
                max_steps -= 1
                continue
        # An exact tie goes to the lower number, so a new order takes a new pass.
        order, n_renumberings = _ranking(centers, weights, geometry), n_renumberings + 1
        is_ordered = np.array_equal(order, np.arange(len(centers)))
        if is_ordered or (n_renumberings > _MOST_RENUMBERINGS and weights.all()):
            return clusters, stats
        max_steps = 0


def _ranking(centers: Floats, weights: Floats, geometry: Geometry) -> Integers:
    """Order clusters by weight, and equal ones by level so that no seed decides. Empty ones are dropped."""
    offsets = np.nan_to_num(centers - column_median(centers))
    level = offsets @ (np.sqrt(geometry.weights) * np.linspace(1, 2, centers.shape[1]))
    order = np.lexsort((level, -np.round(weights / weights.sum(), 12)))
    return order[weights[order] > 0]


def _median_step(centers: Floats, stats: ClusterStats, geometry: Geometry) -> Floats:
    """Step towards the mean weighted by inverse distances, held back by the weight on the centre itself."""
    target, resting = stats.sums.means(), stats.resting
    step = np.nan_to_num(target - centers)
    pull = stats.sums.weights * np.sqrt(np.square(step) @ geometry.weights)
    share = 1 - np.divide(resting, pull, out=np.ones(len(pull)), where=pull > resting)
    moved = np.where(np.isnan(centers), target, centers + share[:, None] * step)
    return np.where(np.isnan(target) & (resting == 0)[:, None], np.nan, moved)


def _row_of(row: Floats, rows: Floats) -> int:
    return next(i for i, other in enumerate(rows) if np.array_equal(row, other, equal_nan=True))
