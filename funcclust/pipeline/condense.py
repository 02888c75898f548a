"""Reduce placed curves to a summary: group them by PLS+, then sum the whole curves by facility."""

from dataclasses import dataclass, replace

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.compiled.groups import group_totals
from funcclust.compiled.threads import Threads
from funcclust.compiled.tiles import TILE, n_tiles
from funcclust.coreset.plsplus import facility_budget, group
from funcclust.curves.sample import stratified
from funcclust.curves.source import Layout, Span, cut
from funcclust.pipeline.moments import Moments
from funcclust.pipeline.options import Options
from funcclust.pipeline.placement import PARTIAL, Placement
from funcclust.pipeline.summary import Summary

_SHARD_CURVES = 75_000  # Fewer, and a shard spends most of its time on its first, cheap phases.
_MOST_SHARDS = 32
_SUMMARY_BYTES = 32 << 20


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


def summary_rows(layout: Layout, options: Options, most: int) -> int:
    """Return how many facilities of whole curves to hold: up to `most`, fewer for long curves."""
    return max(facility_budget(options.planned_clusters), min(most, _SUMMARY_BYTES // (8 * layout.size)))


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


def condense(placement: Placement, grouping: Grouping, threads: Threads) -> Summary:
    """Read the whole curves once more, and sum them by facility."""
    curves, weights, owners, chosen = placement.curves, placement.weights, grouping.owners, grouping.members
    size, members = len(chosen), curves.sample(chosen, weights[chosen])
    plain = curves.transform.identity
    raw = Moments(members.values, curves.layout)
    features = raw if plain else Moments(curves.features(chosen), curves.layout)

    def work(shard: Span) -> Floats:
        for start, stop in cut(shard[1] - shard[0], curves.block_rows):
            block = slice(shard[0] + start, shard[0] + stop)
            features.add(curves.features(block), weights[block], owners[block], curves.shares(block))
            if not plain:
                raw.add(curves.raw(block), weights[block], owners[block], curves.shares(block))
        return tally(placement, slice(*shard), owners[slice(*shard)], size)

    tallies = np.sum(threads.map(work, grouping.shards), axis=0)
    scatters, inherited = features.scatter(), curves.scatter(slice(None))
    if inherited is not None:
        np.add.at(scatters, owners, inherited)
    means, members = features.means(), replace(members, weights=features.weights)
    observed = np.nan_to_num(features.observed()) / features.weights[:, None] if features.has_gaps else None
    raw_means, noise = means if plain else raw.means(), placement.space.noise
    return Summary(
        curves.layout,
        curves.transform,
        features.weights,
        tallies,
        means,
        raw_means,
        observed,
        scatters,
        members,
        noise,
    )


def tally(placement: Placement, rows: slice, groups: Integers, n_groups: int) -> Floats:
    """Return the number of curves, and of partial curves, in each group."""
    counts, partial = placement.curves.counts(rows), placement.status[rows] == PARTIAL
    if counts is not None:
        return np.column_stack([group_totals(groups, column, n_groups) for column in counts.T])
    return np.column_stack([group_totals(some, None, n_groups) for some in (groups, groups[partial])])
