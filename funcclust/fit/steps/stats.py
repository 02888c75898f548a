"""What one pass over the curves says about a set of clusters. Parts of a pass add up."""

from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Array, Floats, Integers, Mask, Span, cut
from funcclust.core.compiled.groups import extreme_members, group_totals
from funcclust.core.compiled.threads import Threads
from funcclust.curves.prepared import Curves, SourceCurves
from funcclust.curves.sample import Sample, spread_rows, stratified
from funcclust.fit.steps.condense import count_curves
from funcclust.fit.steps.sums import GroupSums
from funcclust.model.clustering import Clustering, Clusters

_LEAST_REACH = 1e-4  # A partial curve counts as at least this share of the mean distance from its centre.
_MOST_WILD = 128  # A result keeps at most this many wild curves.


@dataclass(frozen=True, eq=False)
class Placed:
    """Where each of some curves lies."""

    labels: Integers
    squares: Floats  # The squared distance to the curve's centre.
    weights: Floats  # Zero for a curve that is wild or set aside.
    partial: Mask

    @staticmethod
    def join(parts: list["Placed"]) -> "Placed":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Placed(*map(np.concatenate, columns))


@dataclass(frozen=True, eq=False)
class ClusterStats:
    """What the next step of the centres needs."""

    sums: GroupSums  # For medians, the curves are weighted by their inverse distances.
    weights: Floats
    resting: Floats  # The weight that lies on each centre itself.
    cost: float

    @classmethod
    def of(
        cls, curves: Curves, clusters: Clusters, threads: Threads, labels: Integers | None = None
    ) -> tuple["ClusterStats", Placed]:
        """Read curves that are in memory, a few at a time. Their `labels` may be known already."""
        total, placed = list[ClusterStats](), []
        for stats, part in threads.stream(lambda span: _read(curves, span, clusters, labels), curves.spans()):
            total = [cls.join([*total, stats])]
            placed.append(part)
        return total[0], Placed.join(placed)

    @staticmethod
    def join(parts: list["ClusterStats"]) -> "ClusterStats":
        if len(parts) == 1:
            return parts[0]
        weights, resting = np.sum([(part.weights, part.resting) for part in parts], axis=0)
        sums = GroupSums.total([part.sums for part in parts])
        return ClusterStats(sums, weights, resting, sum(part.cost for part in parts))


@dataclass(frozen=True, eq=False)
class Members:
    """What a result keeps of the curves in each cluster."""

    tallies: Floats  # (k, 2): curves, and partial curves.
    raw_sums: GroupSums | None  # The sums of the curves as given, where those are not what is compared.
    trimmed: Array
    wild: Sample  # Some of the trimmed curves.
    sample: Sample
    sampled: Placed
    quota: int  # The most curves of one cluster in the sample.

    @classmethod
    def of(cls, curves: Curves, clusters: Clusters, placed: Placed, quota: int, seed: list[int]) -> "Members":
        """Count and sample curves that are in memory."""
        k, labels, raw_sums = clusters.n_clusters, placed.labels, None
        if clusters.averages and not clusters.view.identity:
            raw_sums = GroupSums(np.zeros(clusters.centers.shape), curves.layout)
            for block in (slice(*span) for span in curves.spans()):
                raw_sums.add(curves.raw(block), placed.weights[block], labels[block], curves.shares(block))
        wild = np.arange(0)
        if np.isfinite(clusters.wild_squares).any():
            wild = np.flatnonzero((placed.weights == 0) & (curves.weights > 0) & (labels >= 0))
        trimmed = curves.sample(wild, curves.weights[wild])
        rows, sampled = _thin(placed, (placed.weights > 0) & ~placed.partial, k, quota, seed)
        tallies = count_curves(curves, slice(None), placed.partial, labels, k)
        sample = curves.sample(rows, sampled.weights)
        return cls(tallies, raw_sums, trimmed.names, _few(trimmed, seed), sample, sampled, quota)

    def most_typical(self) -> Floats:
        """Return the kept curve that is nearest to each centre: a complete one, where there is any."""
        placed = self.sampled
        order = np.lexsort((placed.squares, placed.partial, placed.labels))
        firsts = np.searchsorted(placed.labels[order], np.arange(len(self.tallies)))
        return self.sample.values[order[firsts]].astype(np.float64)

    @staticmethod
    def join(parts: list["Members"], seed: list[int]) -> "Members":
        tallies, quota = np.sum([part.tallies for part in parts], axis=0), parts[0].quota
        raw_sums = [part.raw_sums for part in parts if part.raw_sums is not None]
        placed = Placed.join([part.sampled for part in parts])
        rows, sampled = _thin(placed, ~placed.partial, len(tallies), quota, seed)
        return Members(
            tallies,
            GroupSums.total(raw_sums) if raw_sums else None,
            np.concatenate([part.trimmed for part in parts]),
            _few(Sample.join([part.wild for part in parts]), seed),
            Sample.join([part.sample for part in parts]).take(rows, sampled.weights),
            sampled,
            quota,
        )


def _read(
    curves: Curves, span: Span, clusters: Clusters, known: Integers | None
) -> tuple[ClusterStats, Placed]:
    rows, k, squared = slice(*span), clusters.n_clusters, clusters.options.squared
    viewed = curves.viewed(rows)
    labels, squares = clusters.place(viewed, None if known is None else known[rows])
    weights = curves.weights[rows] * ((labels >= 0) & ~clusters.is_wild(viewed.features, labels, squares))
    counted = np.where(weights > 0, np.nan_to_num(squares, posinf=0), 0)
    reach = counted if squared else _median_reach(counted, weights, viewed.features)
    pulls = weights if squared else weights / np.where(reach > 0, reach, np.inf)
    sums = GroupSums(clusters.centers, curves.layout)
    sums.add(viewed.features, pulls, labels, curves.shares(rows))
    resting = group_totals(labels, weights * (reach == 0), k)
    if (scatter := curves.scatter(rows)) is not None:  # For facilities, this bounds their curves' cost.
        counted += scatter @ np.square(clusters.geometry.scales) / curves.weights[rows]
    cost = float(weights @ (counted if squared else np.sqrt(counted)))
    gaps = sums.has_gaps or clusters.view.hides_gaps or not pulls.all()
    partial = clusters.geometry.is_partial(viewed.raw) if gaps else np.zeros(len(labels), bool)
    stats = ClusterStats(sums, group_totals(labels, weights, k), resting, cost)
    return stats, Placed(labels, squares, weights, partial & (labels >= 0))


def _median_reach(squares: Floats, weights: Floats, features: Floats) -> Floats:
    """Return the distances by whose inverse the curves pull on their median.

    A run that stops before anything happens lies on its centre but for rounding. Without a floor, its pull
    would swamp that of the runs which go on, and the centre would end with it.
    """
    distances = np.sqrt(squares)
    least = _LEAST_REACH * (weights @ distances) / (weights.sum() or 1)
    near = np.flatnonzero(distances < least)
    distances[near[np.isnan(features[near]).any(axis=1)]] = least
    return distances


def _few(wild: Sample, seed: list[int]) -> Sample:
    return wild.take(*spread_rows(wild.weights, _MOST_WILD, np.random.default_rng(seed)))


def _thin(placed: Placed, typical: Mask, k: int, quota: int, seed: list[int]) -> tuple[Integers, Placed]:
    """Draw curves of each cluster, with its nearest and farthest among the `typical` ones."""
    rows, weights = stratified(placed.labels, placed.weights, k, quota, np.random.default_rng(seed))
    squares = placed.squares if typical.all() else np.where(typical, placed.squares, np.nan)
    landmarks = np.setdiff1d(extreme_members(placed.labels, squares, k), np.append(rows, -1))
    # The landmarks stand for no weight.
    rows, weights = np.append(rows, landmarks), np.append(weights, np.zeros(len(landmarks)))
    return rows, Placed(placed.labels[rows], placed.squares[rows], weights, placed.partial[rows])


def count_undecided(
    curves: SourceCurves, partial: Mask, found: Clustering, threads: Threads
) -> tuple[Mask, Floats]:
    """Return (2, n) which curves end early and which are undecided, and their `Clustering.undecided`."""
    rows, flags, k = np.flatnonzero(partial), np.zeros((2, len(curves)), bool), found.n_clusters

    def judge(span: Span) -> Floats:
        some = rows[slice(*span)]
        viewed = found.viewed(curves.raw(some))
        shortfall = completeness.judge(viewed.raw, curves.record(some))
        labels, squares = found.assigner.compare(viewed)
        plausible = candidates.of(viewed, labels, squares)
        several = (plausible.sum(axis=1) > 1) & (labels >= 0) & shortfall.partial
        flags[:, some] = shortfall.last_point >= 0, several
        own = np.bincount(labels[several], minlength=k)
        return np.column_stack([own, plausible[several].sum(axis=0) - own]).astype(float)

    if not len(rows):
        return flags, np.zeros((k, 2))
    candidates, completeness = found.candidates, found.completeness  # Build both before the threads start.
    return flags, np.sum(threads.map(judge, cut(len(rows), curves.block_rows)), axis=0, dtype=float)
