"""Finish on the whole curves: turn the partition that the search found into centres and labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.compiled.groups import extreme_members, group_totals
from funcclust.compiled.threads import Threads
from funcclust.curves.geometry import Geometry
from funcclust.curves.partial import Ruler
from funcclust.curves.source import Rows, cut
from funcclust.pipeline.assigner import DOUBT, Assigner, Screen
from funcclust.pipeline.moments import Moments
from funcclust.pipeline.placement import Placement

_MOST_ROUNDS = 100
_MOST_MEDIAN_STEPS = 500
_SMALL_WORK = 2e7  # Below this many products a round, iterate to the very end.
# The share of the cost that a round must save for another to follow, on small and on large work.
_SMALL_GAIN = 1e-11
_LARGE_GAIN = 1e-4
_SCREEN_ROWS = 1 << 15


@dataclass(frozen=True, eq=False)
class Settled:
    """Centres by falling weight, with the nearest of each curve."""

    centers: Floats
    labels: Integers
    medoids: Integers | None = None
    cost: float | None = None  # Where it came at no further reading.


def ranking(centers: Floats, weights: Floats, geometry: Geometry) -> Integers:
    """Order clusters by falling weight, and equal ones by level, so that no seed or unit decides."""
    level = np.nan_to_num(centers) @ (np.sqrt(geometry.weights) * np.linspace(1, 2, centers.shape[1]))
    order = np.lexsort((level, -np.round(weights / weights.sum(), 12)))
    return order[weights[order] > 0]


def renumber(labels: Integers, order: Integers, n_clusters: int) -> Integers:
    """Return the labels once the clusters are listed in `order`."""
    if np.array_equal(order, np.arange(n_clusters)):
        return labels
    numbers = np.full(n_clusters + 1, -1, np.int32)
    numbers[order] = np.arange(len(order))
    return numbers.take(labels)


class Settler:
    """Alternates exact labels and whole-curve centres. `weights` are zero for trimmed curves."""

    def __init__(self, placement: Placement, weights: Floats, free: bool, threads: Threads) -> None:
        self.placement, self.weights, self.threads = placement, weights, threads
        self.curves, self.geometry = placement.curves, placement.space.geometry
        # When the user fixes the number of terms, the partition is the one found with those terms.
        self.free = free
        self._doubtful = np.arange(0)  # The curves that the last `nearest` had to read.

    def means(self, moments: Moments, summed: Integers, labels: Integers) -> Settled:
        """Run Lloyd's iteration from `labels`. `moments` hold the curves by `summed`, and keep step."""
        self.shift(moments, summed, labels)
        factors = np.square(self.geometry.scales)
        for _ in range(_MOST_ROUNDS):
            order = ranking(centers := moments.means(), moments.weights, self.geometry)
            summed, labels = labels, self.nearest(centers[order])
            if not np.array_equal(order, np.arange(len(centers))):
                labels = np.append(order, -1).astype(np.int32).take(labels)
            moved = self.shift(moments, summed, labels)
            cost = float(moments.scatter(centers)[order].sum(axis=0) @ factors)
            gain = cost - np.nansum(moments.scatter()[order], axis=0) @ factors
            same_windows = not moments.has_gaps or np.array_equal(
                np.isnan(centers), np.isnan(moments.means())
            )
            if not (moved and self.free) or (gain <= self._tolerance(centers) * cost and same_windows):
                break
        exact = not moments.has_gaps and self.curves.scatter(slice(0)) is None
        return self.finish(
            centers[order], renumber(labels, order, len(centers)), cost=cost if exact else None
        )

    def medians(self, centers: Floats, labels: Integers) -> Settled:
        """Alternate geometric medians and labels."""
        for _ in range(_MOST_ROUNDS):
            centers, squares = self._median_steps(centers, labels)
            before, labels = labels, self.nearest(centers)
            changed = float(self.weights[before != labels].sum() / self.weights.sum())
            if not self.free or changed <= 20 * self._tolerance(centers):
                break
        snapped = self._snap(centers, before, squares)
        return self.finish(snapped, labels if snapped is centers else self.nearest(snapped))

    def finish(
        self, centers: Floats, labels: Integers, medoids: Integers | None = None, cost: float | None = None
    ) -> Settled:
        """Drop empty clusters and number the rest."""
        for _ in range(3):
            order = ranking(centers, group_totals(labels, self.weights, len(centers)), self.geometry)
            if np.array_equal(order, np.arange(len(centers))):
                break
            # An exact tie goes to the lower number, so labels follow the new order.
            labels = renumber(labels, order, len(centers))
            centers, medoids = centers[order], None if medoids is None else medoids[order]
            self._resolve(Assigner(centers, self.geometry), labels)
        return Settled(centers, labels, medoids, cost)

    def nearest(self, centers: Floats) -> Integers:
        """Return exact labels, reading only the curves whose coordinates leave a doubt."""
        placement, assigner = self.placement, Assigner(centers, self.geometry)
        labels = np.full(len(self.curves), DOUBT, np.int32)
        if self.free and assigner.complete:
            screen = Screen(centers, placement.space.embedding)
            spans = cut(len(labels), _SCREEN_ROWS)
            self.threads.map(
                lambda span: screen.write_labels(placement.points, span[0], labels[slice(*span)]), spans
            )
            if placement.status.any():
                labels[placement.status > 0] = DOUBT
        self._doubtful = np.flatnonzero(labels == DOUBT)
        self._resolve(assigner, labels)
        return labels

    def _resolve(self, assigner: Assigner, labels: Integers) -> None:
        def work(rows: Rows) -> None:
            labels[rows] = assigner.labels(self.curves.features(rows))

        self.threads.map(work, self._blocks(self._doubtful))

    def squares(self, centers: Floats, labels: Integers) -> Floats:
        """Return each curve's squared distance to its centre; zero for a curve without weight."""
        ruler = Ruler(centers, self.geometry)
        parts = self.threads.map(
            lambda span: ruler.squares(self.curves.features(slice(*span)), labels[slice(*span)]),
            self.curves.spans(),
        )
        return np.where((self.weights > 0) & (labels >= 0), np.concatenate(parts), 0)

    def gather(
        self, anchors: Floats, add: Callable[[Moments, Rows], None], blocks: list[Rows] | None = None
    ) -> Moments:
        """Sum blocks of curves in parallel, in a fixed order."""
        total = Moments(anchors, self.curves.layout)

        def work(rows: Rows) -> Moments:
            part = Moments(total.anchors, self.curves.layout)
            add(part, rows)
            return part

        blocks = [slice(*span) for span in self.curves.spans()] if blocks is None else blocks
        if len(blocks) == 1:
            return work(blocks[0])
        for part in self.threads.stream(work, blocks):
            total.absorb(part)
        return total

    def _blocks(self, rows: Integers) -> list[Rows]:
        if len(rows) == len(self.curves):
            return [slice(*span) for span in self.curves.spans()]
        return [rows[slice(*span)] for span in cut(len(rows), max(64, self.curves.block_rows // 8))]

    def _tolerance(self, centers: Floats) -> float:
        return _SMALL_GAIN if len(self.curves) * centers.size <= _SMALL_WORK else _LARGE_GAIN

    def shift(self, moments: Moments, before: Integers, after: Integers) -> bool:
        """Move the curves that changed cluster; tell whether any did."""
        moved = np.flatnonzero(before != after)
        moved = moved[self.weights[moved] > 0]

        def add(part: Moments, rows: Rows) -> None:
            features, shares = self.curves.features(rows), self.curves.shares(rows)
            part.add(features, -self.weights[rows], before[rows], shares)
            part.add(features, self.weights[rows], after[rows], shares)

        if len(moved):
            moments.absorb(self.gather(moments.anchors, add, self._blocks(moved)))
        return len(moved) > 0

    def _median_steps(self, centers: Floats, labels: Integers) -> tuple[Floats, Floats]:
        """Take Weiszfeld steps with the labels fixed; return the centres and the last squared distances."""
        squares, cost = np.zeros(len(labels)), np.inf
        for _ in range(_MOST_MEDIAN_STEPS):
            ruler = Ruler(centers, self.geometry)

            def add(part: Moments, rows: Rows, ruler: Ruler = ruler) -> None:
                features = self.curves.features(rows)
                squares[rows] = np.nan_to_num(ruler.squares(features, labels[rows]), posinf=0)
                pulls = self.weights[rows] / np.sqrt(np.where(squares[rows] > 0, squares[rows], np.inf))
                part.add(features, pulls, labels[rows], self.curves.shares(rows))

            moments = self.gather(centers, add)
            previous, cost = cost, float(self.weights @ np.sqrt(squares))
            resting = group_totals(labels, self.weights * (squares == 0), len(centers))
            centers = median_step(centers, moments, resting, self.geometry)
            if previous - cost <= 10 * self._tolerance(centers) * cost:
                break
        return centers, squares

    def _snap(self, centers: Floats, labels: Integers, squares: Floats) -> Floats:
        """Weiszfeld's steps only creep towards a median that is one of the curves: try that curve itself."""
        k, distances = len(centers), np.sqrt(squares)
        closest = extreme_members(labels, np.where(self.weights > 0, distances, np.nan), k)[0]
        costs = group_totals(labels, self.weights * distances, k)
        typical = costs / np.maximum(group_totals(labels, self.weights, k), np.finfo(float).tiny)
        near = (closest >= 0) & (distances[closest] < 0.1 * typical)
        if not near.any():
            return centers
        members = self.curves.features(closest)
        trial = np.where(near[:, None] & ~np.isnan(members), members, centers)
        before, after = (
            group_totals(labels, self.weights * np.sqrt(self.squares(some, labels)), k)
            for some in (centers, trial)
        )
        return np.where((after <= before)[:, None], trial, centers)


def median_step(centers: Floats, moments: Moments, resting: Floats, geometry: Geometry) -> Floats:
    """Step towards the mean weighted by inverse distances, held back by the weight on the centre itself."""
    target = moments.means()
    step = np.nan_to_num(target - centers)
    pull = moments.weights * np.sqrt(np.square(step) @ geometry.weights)
    share = 1 - np.divide(resting, pull, out=np.ones(len(pull)), where=pull > resting)
    moved = np.where(np.isnan(centers), target, centers + share[:, None] * step)
    return np.where(np.isnan(target) & (resting == 0)[:, None], np.nan, moved)
