"""Reduce placed curves to a coreset: group them by PLS+, then sum the whole curves by facility."""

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
_SHARD_CURVES = 75_000  # Fewer, and a shard spends most of its time on its first, cheap phases.
_LEAST_SHARDS = 4
_MOST_SHARDS = 32
_LEAST_SAMPLE = 32  # Real curves kept of each cluster.
_CORESET_BYTES = 32 << 20


@dataclass(frozen=True, eq=False)
class Grouping:
    """Which facility serves each curve."""

    owners: Integers
    members: Integers  # For each facility, one of its curves, drawn by weight.
    shards: list[Span]  # Ranges of curves that share no facility.

    @classmethod
    def singly(cls, weights: Floats) -> "Grouping":
        """Return the grouping in which every curve with a weight is a facility."""
        owners = np.where(weights > 0, np.cumsum(weights > 0) - 1, -1).astype(np.int32)
        return cls(owners, np.flatnonzero(weights), [(0, len(weights))])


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


def condense_curves(
    embedded: EmbeddedCurves, options: FitOptions, rng: np.random.Generator, threads: Threads
) -> tuple[Grouping, CurveCoreset]:
    """Return the facility of each curve, and the facilities as whole curves."""
    curves = embedded.curves
    most = coreset_rows(curves.layout, options, OWN_CORESET)
    if len(curves) <= most:
        rows = np.flatnonzero(embedded.weights)
        coreset = CurveCoreset.of(curves, rows, embedded.status[rows] == PARTIAL, embedded.space.noise)
        return Grouping.singly(embedded.weights), coreset
    tiles, budget = embedded.points.tiles, shard_budget(options.planned_clusters)
    n_shards = int(np.clip(most // budget, 1, _LEAST_SHARDS))
    grouping = find_facilities(tiles, embedded.weights, options.objective, budget, n_shards, rng, threads)
    return grouping, sum_by_facility(embedded, grouping, threads)


def find_facilities(
    tiles: Floats,
    weights: Floats,
    objective: str,
    budget: int,
    least_shards: int,
    rng: np.random.Generator,
    threads: Threads,
) -> Grouping:
    """Run PLS+ on shards of embedded curves, each with its own `budget`."""
    # The shards depend on the data alone, so the result does not depend on the threads.
    wanted = int(np.clip(len(weights) // _SHARD_CURVES // 2 * 2, least_shards, _MOST_SHARDS))
    n_shards = max(1, min(wanted, len(weights) // (2 * budget)))
    shards = cut(len(weights), n_tiles(-(-len(weights) // n_shards)) * TILE)

    def work(task: tuple[Span, np.random.Generator]) -> tuple[Integers, Integers]:
        (start, stop), stream = task
        owners, size = group(
            tiles[start // TILE : n_tiles(stop)], weights[start:stop], objective, budget, stream
        )
        rows = stratified(owners, weights[start:stop], size, 1, stream)[0]
        return owners, start + rows[np.argsort(owners[rows])]

    found = threads.map(work, list(zip(shards, rng.spawn(len(shards)), strict=True)))
    size = 0
    for owners, members in found:
        np.add(owners, size, out=owners, where=True if owners.min() >= 0 else owners >= 0)
        size += len(members)
    return Grouping(
        np.concatenate([pair[0] for pair in found]), np.concatenate([pair[1] for pair in found]), shards
    )


def sum_by_facility(embedded: EmbeddedCurves, grouping: Grouping, threads: Threads) -> CurveCoreset:
    """Read the whole curves once more, and sum them by facility."""
    curves, weights, owners, chosen = embedded.curves, embedded.weights, grouping.owners, grouping.members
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

    tallies = np.sum(threads.map(work, grouping.shards), axis=0)
    scatters, inherited = features.scatter(), curves.scatter(slice(None))
    if inherited is not None and inherited.any():
        np.add.at(scatters, owners, inherited)
    means, members = features.means(), replace(members, weights=features.weights)
    observed = np.nan_to_num(features.observed()) / features.weights[:, None] if features.has_gaps else None
    raw_means, noise = means if plain else raw.means(), embedded.space.noise
    return CurveCoreset(
        curves.layout,
        curves.view,
        features.weights,
        tallies,
        means,
        raw_means,
        observed,
        scatters,
        members,
        noise,
    )


def count_curves(curves: Curves, rows: slice, partial: Mask, groups: Integers, n_groups: int) -> Floats:
    """Return the number of curves, and of partial curves, in each group."""
    if (counts := curves.counts(rows)) is not None:
        return np.column_stack([group_totals(groups, column, n_groups) for column in counts.T])
    return np.column_stack([group_totals(some, None, n_groups) for some in (groups, groups[partial])])
