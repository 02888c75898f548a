"""Passes over curves in memory, which read again only the curves that their coordinates leave in doubt."""

from dataclasses import replace

import numpy as np

from funcclust.arrays import Integers, Mask, cut
from funcclust.core.compiled.groups import extreme_members, group_totals
from funcclust.core.compiled.threads import Threads
from funcclust.core.solvers.search import Solution
from funcclust.curves.gaps import weigh_gaps
from funcclust.curves.prepared import Curves
from funcclust.curves.source import Rows
from funcclust.curves.status import PARTIAL, SKIPPED
from funcclust.fit.steps.condense import OWN_CORESET, Condensed, sample_quota
from funcclust.fit.steps.refine import Passes
from funcclust.fit.steps.stats import ClusterStats, Members, Placed
from funcclust.fit.steps.sums import GroupSums
from funcclust.model.assigners import DOUBT
from funcclust.model.clustering import Clusters

_SCREEN_ROWS = 1 << 15


class ScreenedPasses(Passes):
    """Labels curves from their coordinates. For k-means, it updates the sums only for those that move.

    Medians and the test for wild curves need the distance of every curve, so each pass then reads them all.
    """

    least_gain = 1e-4

    def __init__(
        self, condensed: Condensed, found: Solution, trimmed: Mask, seed: int, threads: Threads
    ) -> None:
        embedded = condensed.embedded
        self._embedded, self._curves, self.seed, self._threads = embedded, embedded.curves, seed, threads
        self.n_curves, self._squares = len(embedded.curves), found.squares
        self._keeps_sums = embedded.options.squared and not trimmed.any()
        self._exact: tuple[ClusterStats, Placed] | None = None
        self.sums, self._summed = _sums_of_facilities(condensed, found, trimmed)
        self._move_to(np.where(trimmed, np.int32(-1), found.labels) if trimmed.any() else found.labels)

    def measure(self, clusters: Clusters, order: Integers, n_at_hand: int) -> ClusterStats:
        self._clusters, self._exact = clusters, None
        self._labels = labels = self._label(clusters)
        if not self._keeps_sums:
            return self._read_all()[0]
        if not np.array_equal(order, np.arange(len(self.sums.weights))):
            numbers = np.full(len(self.sums.weights) + 1, -1, np.int32)
            numbers[order] = np.arange(len(order))
            self.sums, self._summed = self.sums.take(order), numbers.take(self._summed)
        self._move_to(labels)
        scatter = np.nansum(self.sums.scatter(clusters.centers), axis=0)
        self._cost = float(scatter @ np.square(clusters.geometry.scales))
        weights = group_totals(labels, self._embedded.weights, len(order))
        return ClusterStats(self.sums, weights, np.zeros(len(order)), self._cost)

    def members(self) -> tuple[Members, float]:
        embedded, clusters = self._embedded, self._clusters
        partial, geometry = embedded.status == PARTIAL, clusters.geometry
        one_span = geometry.n_windows == 1 and geometry.weights.all() and np.isfinite(clusters.centers.sum())
        if (
            self._keeps_sums
            and (one_span or not self.sums.has_gaps)
            and self._curves.scatter(slice(0)) is None
        ):
            # The sums gave the exact cost, and the search's distances will do to pick typical curves.
            squares = self._squares + np.square(embedded.points.residuals[: self.n_curves])
            placed, cost = Placed(self._labels, squares, embedded.weights, partial), self._cost
            if self.sums.has_gaps:
                cost += self._cost_of_gaps(np.flatnonzero(partial & (embedded.weights > 0)))
        else:
            stats, placed = self._read_all()
            cost = stats.cost
        self.placed = replace(placed, partial=partial)
        quota = sample_quota(clusters, self.n_curves, OWN_CORESET)
        return Members.of(self._curves, clusters, self.placed, quota, [self.seed]), cost

    def at_hand(self) -> tuple[Curves, Placed]:
        return self._curves, self._read_all()[1]

    def _cost_of_gaps(self, partial: Integers) -> float:
        """Return what the sums leave out: a partial curve's distance is stretched to the whole span."""
        clusters, quadrature = self._clusters, self._clusters.geometry.weights

        def cost(rows: Rows) -> float:
            features = self._curves.features(rows)
            lacking = weigh_gaps(features, quadrature[None])[1][:, 0] / quadrature.sum()
            squares = clusters.distance.squares(features, self._labels[rows])
            return float(self._embedded.weights[rows] @ (squares * lacking))

        return sum(self._threads.map(cost, self._blocks(partial)))

    def _read_all(self) -> tuple[ClusterStats, Placed]:
        if self._exact is None:
            self._exact = ClusterStats.of(self._curves, self._clusters, self._threads, self._labels)
        return self._exact

    def _label(self, clusters: Clusters) -> Integers:
        embedded, labels = self._embedded, np.full(self.n_curves, DOUBT, np.int32)
        if (screen := clusters.assigner.screen(embedded.space.embedding)) is not None:
            self._threads.map(
                lambda span: screen.write_labels(embedded.points, span[0], labels[slice(*span)]),
                cut(self.n_curves, _SCREEN_ROWS),
            )
        if embedded.status.any():
            labels[embedded.status == PARTIAL], labels[embedded.status == SKIPPED] = DOUBT, -1

        def resolve(rows: Rows) -> None:
            labels[rows] = clusters.labels(self._curves.viewed(rows))

        self._threads.map(resolve, self._blocks(np.flatnonzero(labels == DOUBT)))
        return labels

    def _move_to(self, groups: Integers) -> None:
        """Make the sums those of these groups."""
        before, weights, curves = self._summed, self._embedded.weights, self._curves
        moved = np.flatnonzero(before != groups)

        def change(rows: Rows) -> GroupSums:
            part = GroupSums(self.sums.anchors, curves.layout)
            features, shares = curves.features(rows), curves.shares(rows)
            part.add(features, -weights[rows], before[rows], shares)
            part.add(features, weights[rows], groups[rows], shares)
            return part

        for part in self._threads.stream(change, self._blocks(moved[weights[moved] > 0])):
            self.sums.absorb(part)
        self._summed = groups

    def _blocks(self, rows: Integers) -> list[Rows]:
        if len(rows) == self.n_curves:
            return [slice(*span) for span in self._curves.spans()]
        return [rows[slice(*span)] for span in cut(len(rows), max(64, self._curves.block_rows // 8))]


def _sums_of_facilities(condensed: Condensed, found: Solution, trimmed: Mask) -> tuple[GroupSums, Integers]:
    """Add each facility to the cluster of its member, and return the cluster that each curve went to."""
    labels, k = found.labels, len(found.centers)
    coreset, owners, weights = condensed.coreset, condensed.owners, condensed.embedded.weights
    groups = np.append(labels[condensed.members], np.int32(-1))
    # A facility that holds a wild curve is left out, and its other curves are then added singly.
    groups[owners[trimmed]] = -1
    heaviest = extreme_members(groups[:-1], coreset.weights, k)[1]
    for cluster in np.flatnonzero(heaviest < 0):  # No facility went there as a whole.
        heaviest[cluster] = owners[np.argmax((labels == cluster) & (weights > 0) & ~trimmed)]
    sums = GroupSums(coreset.means[heaviest], coreset.layout)
    sums.add(coreset.means, coreset.weights, groups[:-1], coreset.observed)
    np.add.at(sums.squares, groups[:-1][groups[:-1] >= 0], coreset.scatters[groups[:-1] >= 0])
    return sums, groups.take(owners)
