"""Reduce embedded curves to a coreset: group them by PLS+, then sum the whole curves by facility."""

from dataclasses import dataclass, replace

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, Span, cut
from funcclust.core.compiled.groups import group_totals
from funcclust.core.compiled.threads import Threads
from funcclust.core.compiled.tiles import TILE, n_tiles
from funcclust.core.coreset.plsplus import facility_budget, group
from funcclust.curves.prepared import Curves
from funcclust.curves.sample import stratified
from funcclust.curves.source import Layout
from funcclust.curves.status import PARTIAL
from funcclust.fit.steps.embed import EmbeddedCurves
from funcclust.fit.steps.sums import GroupSums
from funcclust.model.clustering import Clusters
from funcclust.model.coreset import CurveCoreset
from funcclust.model.options import FitOptions

OWN_CORESET = 2048  # Up to this many curves are searched as they are.
_SHARD_CURVES = 75_000  # With fewer curves, a shard spends most of its time on its first phases.
_LEAST_SHARDS = 4
_MOST_SHARDS = 32
_LEAST_SAMPLE = 32  # At least this many real curves are kept of each cluster.
_CORESET_BYTES = 32 << 20


@dataclass(frozen=True, eq=False)
class Condensed:
    """Embedded curves, and the facilities that serve them."""

    embedded: EmbeddedCurves
    coreset: CurveCoreset
    owners: Integers  # The facility of each curve, or -1.
    members: Integers  # For each facility, one of its curves, drawn by weight.


def own_facilities(weights: Floats) -> Integers:
    """Return the facility of each curve, when every curve with a weight is one."""
    return np.where(weights > 0, np.cumsum(weights > 0) - 1, -1).astype(np.int32)


def shard_budget(k: int) -> int:
    """Return the facilities of one shard. Shards are merged, so each needs fewer than a lone coreset."""
    return max(192, 6 * k)


def coreset_rows(layout: Layout, options: FitOptions, most: int) -> int:
    """Return how many facilities of whole curves to hold: up to `most`, fewer for long curves."""
    return max(facility_budget(options.planned_clusters), min(most, _CORESET_BYTES // (8 * layout.size)))


def sample_quota(clusters: Clusters, n_curves: int, most: int) -> int:
    """Return how many real curves a result keeps of each cluster: all of them, if they are few."""
    room = coreset_rows(clusters.layout, clusters.options, most)
    return room if n_curves <= room else max(_LEAST_SAMPLE, room // clusters.n_clusters)


def condense_curves(embedded: EmbeddedCurves, rng: np.random.Generator, threads: Threads) -> Condensed:
    curves, options = embedded.curves, embedded.options
    most = coreset_rows(curves.layout, options, OWN_CORESET)
    if len(curves) <= most:
        rows = np.flatnonzero(embedded.weights)
        coreset = CurveCoreset.of(curves, rows, embedded.status[rows] == PARTIAL, embedded.space.noise)
        return Condensed(embedded, coreset, own_facilities(embedded.weights), rows)
    budget = shard_budget(options.planned_clusters)
    return find_facilities(embedded, budget, int(np.clip(most // budget, 1, _LEAST_SHARDS)), rng, threads)


def find_facilities(
    embedded: EmbeddedCurves, budget: int, least_shards: int, rng: np.random.Generator, threads: Threads
) -> Condensed:
    """Run PLS+ on shards of the curves. Each shard has its own facilities, up to `budget` of them."""
    tiles, weights, objective = embedded.points.tiles, embedded.weights, embedded.options.objective
    # The shards depend on the data alone, so the result does not depend on the threads.
    wanted = int(np.clip(len(weights) // _SHARD_CURVES // 2 * 2, least_shards, _MOST_SHARDS))
    n_shards = max(1, min(wanted, len(weights) // (2 * budget)))
    shards = cut(len(weights), n_tiles(-(-len(weights) // n_shards)) * TILE)

    def work(task: tuple[Span, np.random.Generator]) -> tuple[Integers, Integers]:
        (start, stop), stream = task
        own = weights[start:stop]
        owners, size = group(tiles[start // TILE : n_tiles(stop)], own, objective, budget, stream)
        rows = stratified(owners, own, size, 1, stream)[0]
        return owners, start + rows[np.argsort(owners[rows])]

    found = threads.map(work, list(zip(shards, rng.spawn(len(shards)), strict=True)))
    size = 0
    for owners, members in found:
        np.add(owners, size, out=owners, where=True if owners.min() >= 0 else owners >= 0)
        size += len(members)
    owners, members = map(np.concatenate, zip(*found, strict=True))
    return Condensed(embedded, _sum_by_facility(embedded, owners, members, shards, threads), owners, members)


def _sum_by_facility(
    embedded: EmbeddedCurves, owners: Integers, chosen: Integers, shards: list[Span], threads: Threads
) -> CurveCoreset:
    """Read the whole curves once more, and sum them by facility."""
    curves, weights = embedded.curves, embedded.weights
    size, members = len(chosen), curves.sample(chosen, weights[chosen])
    plain = curves.view.identity
    raw = GroupSums(members.values, curves.layout)
    features = raw if plain else GroupSums(curves.features(chosen), curves.layout)

    def work(shard: Span) -> Floats:
        for start, stop in cut(shard[1] - shard[0], curves.block_rows):
            block = slice(shard[0] + start, shard[0] + stop)
            features.add(curves.features(block), weights[block], owners[block], curves.shares(block))
            if not plain:
                raw.add(curves.raw(block), weights[block], owners[block], curves.shares(block))
        rows = slice(*shard)
        return count_curves(curves, rows, embedded.status[rows] == PARTIAL, owners[rows], size)

    tallies = np.sum(threads.map(work, shards), axis=0)
    scatters, inherited = features.scatter(), curves.scatter(slice(None))
    if inherited is not None and inherited.any():
        np.add.at(scatters, owners, inherited)
    means, members = features.means(), replace(members, weights=features.weights)
    observed = np.nan_to_num(features.observed()) / features.weights[:, None] if features.has_gaps else None
    raw_means, noise = means if plain else raw.means(), embedded.space.noise
    columns = features.weights, tallies, means, raw_means, observed, scatters, members
    return CurveCoreset(curves.layout, curves.view, *columns, noise)


def count_curves(curves: Curves, rows: slice, partial: Mask, groups: Integers, n_groups: int) -> Floats:
    """Return the number of curves, and of partial curves, in each group."""
    if (counts := curves.counts(rows)) is not None:
        return np.column_stack([group_totals(groups, column, n_groups) for column in counts.T])
    return np.column_stack([group_totals(some, None, n_groups) for some in (groups, groups[partial])])
