"""Fit curves that can be read at will: embed, summarise, search, settle."""

from dataclasses import replace
from typing import Any

import numpy as np

from funcclust.analysis.isolation import wild_squares
from funcclust.arrays import Floats, Integers, Mask
from funcclust.compiled.groups import extreme_members, group_totals
from funcclust.compiled.threads import Threads
from funcclust.curves.partial import Ruler
from funcclust.curves.prepared import Curves
from funcclust.curves.sample import Sample, stratified, with_landmarks
from funcclust.curves.source import Layout, Rows
from funcclust.pipeline.clustering import Clustering, Fingerprints
from funcclust.pipeline.condense import Grouping, condense, find_facilities, shard_budget, summary_rows, tally
from funcclust.pipeline.medoids import settle_medoids
from funcclust.pipeline.moments import Moments
from funcclust.pipeline.options import Options
from funcclust.pipeline.pilot import Space
from funcclust.pipeline.placement import COMPLETE, PARTIAL, Placement, place
from funcclust.pipeline.search import OWN_CORESET, Partition, search
from funcclust.pipeline.settle import Settled, Settler, renumber
from funcclust.pipeline.summary import Summary

# Single precision cannot see clusters that are this much tighter, in squared distance, than they are apart.
_TOO_FINE = 1e-9
_LEAST_SHARDS = 4
_LEAST_SAMPLE = 32  # Real curves kept of each cluster.


def summarise(
    placement: Placement, options: Options, rng: np.random.Generator, threads: Threads
) -> tuple[Grouping, Summary]:
    """Return the facility of each curve, and the facilities as whole curves."""
    curves = placement.curves
    most = summary_rows(curves.layout, options, OWN_CORESET)
    if len(curves) <= most:
        rows = np.flatnonzero(placement.weights)
        summary = Summary.of(curves, rows, placement.status[rows] == PARTIAL, placement.space.noise)
        return Grouping.singly(placement.weights), summary
    tiles, budget = placement.points.tiles, shard_budget(options.planned_clusters)
    n_shards = int(np.clip(most // budget, 1, _LEAST_SHARDS))
    grouping = find_facilities(tiles, placement.weights, options.objective, budget, n_shards, rng, threads)
    return grouping, condense(placement, grouping, threads)


def fit_curves(
    curves: Curves, options: Options, rng: np.random.Generator, threads: Threads, dtype: Any = np.float32
) -> tuple[Clustering, Integers, Mask]:
    """Return the clustering, the label of each row, and which rows are partial."""
    placement = place(curves, options, rng, threads, dtype)
    options = replace(options, transform=placement.curves.transform)
    grouping, summary = summarise(placement, options, rng, threads)
    partition = search(placement, grouping, summary, options, rng, threads)
    weights = placement.weights * ~partition.trimmed if partition.trimmed.any() else placement.weights
    settler = Settler(placement, weights, options.n_basis is None, threads)
    settled = _settle(settler, grouping, summary, partition, options, rng)
    k, labels, space = len(settled.centers), settled.labels, placement.space
    cluster_weights = group_totals(labels, weights, k)
    tallies = tally(placement, slice(None), labels, k)
    inertia = _inertia(settler, settled, options.squared) if settled.cost is None else settled.cost
    crowded_weights = cluster_weights * (tallies[:, 0] > 1)  # A lone curve costs nothing in any precision.
    if space.embedding.dtype == np.float32 and 0 < inertia < _finest_cost(
        space, settled.centers, crowded_weights, options.squared
    ):
        return fit_curves(curves, options, rng, threads, np.float64)
    trimmed = np.flatnonzero(partition.trimmed & (labels >= 0))
    clustering = Clustering(
        options=options,
        geometry=space.geometry,
        centers=settled.centers,
        raw_centers=_raw_centers(settler, settled),
        weights=cluster_weights,
        tallies=tallies,
        inertia=inertia,
        summary=summary,
        sample=_sample(settler, settled, partition, summary, options, rng),
        trimmed=curves.sample(trimmed, curves.weights[trimmed]).names,
        trim_squares=_trim_squares(settler, settled, trimmed),
        choice=partition.choice,
        fixed_projection=space.projection,
        fingerprints=_fingerprints(placement),
    )
    return clustering, labels, placement.status == PARTIAL


def _settle(
    settler: Settler,
    grouping: Grouping,
    summary: Summary,
    partition: Partition,
    options: Options,
    rng: np.random.Generator,
) -> Settled:
    """Start from the facilities' sums, so that only curves unlike their facility are read again."""
    labels, k = partition.solution.labels, len(partition.solution.centers)
    groups = np.zeros(len(summary) + 1, np.int32)
    groups[:-1] = labels[grouping.members]
    groups[grouping.owners[partition.trimmed]] = groups[-1] = -1
    # A facility that holds both trimmed and kept curves is left out, and its kept curves are added singly.
    summed = groups.take(grouping.owners)
    heaviest = extreme_members(groups[:-1], summary.weights, k)[1]
    for cluster in np.flatnonzero(heaviest < 0):  # No facility went there as a whole.
        heaviest[cluster] = grouping.owners[np.argmax((labels == cluster) & (settler.weights > 0))]
    moments = Moments(summary.means[heaviest], summary.layout)
    moments.add(summary.means, summary.weights, groups[:-1], summary.observed)
    np.add.at(moments.squares, groups[:-1][groups[:-1] >= 0], summary.scatters[groups[:-1] >= 0])
    if options.squared:
        return settler.means(moments, summed, labels)
    settler.shift(moments, summed, labels)
    order = np.flatnonzero(moments.weights > 0)
    medians = settler.medians(moments.means()[order], renumber(labels, order, k))
    return settle_medoids(settler, medians, rng) if options.objective == "kmedoids" else medians


def _inertia(settler: Settler, settled: Settled, squared: bool) -> float:
    """Return the objective; for facilities, an upper bound on that of their curves."""
    squares, scatter = settler.squares(settled.centers, settled.labels), settler.curves.scatter(slice(None))
    if scatter is not None:
        squares += scatter @ np.square(settler.geometry.scales) / settler.curves.weights
    return float(settler.weights @ (squares if squared else np.sqrt(squares)))


def _finest_cost(space: Space, centers: Floats, weights: Floats, squared: bool) -> float:
    """Return the least cost that single precision can resolve in clusters of these weights."""
    extents = np.nansum(np.square(centers - space.embedding.origin) * space.geometry.weights, axis=1)
    return float(weights @ (_TOO_FINE * extents) ** (1 if squared else 0.5))


def _trim_squares(settler: Settler, settled: Settled, trimmed: Integers) -> Floats:
    """Return the squared distance from each centre at which a curve is wild."""
    k = len(settled.centers)
    if not len(trimmed):
        return np.full(k, np.inf)
    ruler = Ruler(settled.centers, settler.geometry)
    rows, weights = stratified(settled.labels, settler.weights, k, 256, np.random.default_rng(0))
    usual, wild = (
        ruler.squares(settler.curves.real_features(some), settled.labels[some]) for some in (rows, trimmed)
    )
    return np.maximum(wild_squares(usual, settled.labels[rows], weights, k), wild.min())


def _fingerprints(placement: Placement) -> Fingerprints:
    weights = placement.weights
    norms = placement.points.norms[: len(weights)]
    return Fingerprints.of(placement.space.embedding, norms if weights.all() else norms[weights > 0])


def _raw_centers(settler: Settler, settled: Settled) -> Floats:
    """Return the centres in the user's units: after a transform, the means of the members as given."""
    curves = settler.curves
    if curves.transform.identity:
        return settled.centers
    if settled.medoids is not None:
        return curves.sample(settled.medoids, curves.weights[settled.medoids]).values.astype(np.float64)

    def add(part: Moments, rows: Rows) -> None:
        part.add(curves.raw(rows), settler.weights[rows], settled.labels[rows], curves.shares(rows))

    eligible = np.where(settler.weights > 0, 0, np.nan)
    members = extreme_members(settled.labels, eligible, len(settled.centers))[0]
    return settler.gather(curves.raw(members), add).means()


def _sample(
    settler: Settler,
    settled: Settled,
    partition: Partition,
    summary: Summary,
    options: Options,
    rng: np.random.Generator,
) -> Sample:
    """Keep real curves of each cluster, with its most and least typical."""
    placement, k = settler.placement, len(settled.centers)
    if len(summary) == np.count_nonzero(placement.weights):
        kept = np.flatnonzero(settler.weights[placement.weights > 0])
        return summary.members if len(kept) == len(summary) else summary.members.take(kept)
    rows, weights = stratified(
        settled.labels, settler.weights, k, sample_quota(summary.layout, options, k), rng
    )
    squares = partition.solution.squares + np.square(placement.points.residuals[: len(settled.labels)])
    squares[(settler.weights == 0) | (placement.status != COMPLETE)] = np.nan
    return settler.curves.sample(*with_landmarks(rows, weights, settled.labels, squares, k, settled.medoids))


def sample_quota(layout: Layout, options: Options, k: int) -> int:
    """Return how many real curves to keep of each of k clusters."""
    return max(_LEAST_SAMPLE, summary_rows(layout, options, OWN_CORESET) // k)
