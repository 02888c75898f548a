"""A coreset of whole curves: the unscaled mean of each facility, with a real member.

Nothing in it depends on a basis or a scale, so summaries made apart can always be merged.
"""

from dataclasses import dataclass, replace

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.compiled.groups import group_totals
from funcclust.compiled.threads import Threads
from funcclust.compiled.tiles import TILE, n_tiles
from funcclust.coreset.plsplus import facility_budget, group
from funcclust.curves.prepared import Curves, inspect_rows, variable_order
from funcclust.curves.sample import Sample, stratified
from funcclust.curves.source import Layout, Rows, Span, cut
from funcclust.curves.transform import Transform
from funcclust.pipeline.moments import Moments
from funcclust.pipeline.options import Options
from funcclust.pipeline.placement import PARTIAL, Placement

_SHARD_CURVES = 75_000  # Fewer, and a shard spends most of its time on its first, cheap phases.
_MOST_SHARDS = 32
_SUMMARY_BYTES = 32 << 20


@dataclass(eq=False)
class Summary(Curves):
    """Weighted facilities. They can be clustered, or summarised again, as if they were curves."""

    layout: Layout
    transform: Transform
    weights: Floats
    tallies: Floats  # (n, 2): curves, and partial curves.
    means: Floats
    raw_means: Floats
    observed: Floats | None  # The share of the weight seen at each point; None if there are no gaps.
    scatters: Floats  # (n, n_variables)
    members: Sample
    rounding: Floats

    def raw(self, rows: Rows) -> Floats:
        return self.raw_means[rows]

    def features(self, rows: Rows) -> Floats:
        return self.means[rows]

    def sample(self, rows: Integers, weights: Floats) -> Sample:
        return self.members.take(rows, weights)

    def real_features(self, rows: Integers) -> Floats:
        return self.transform.apply(self.members.values[rows], self.layout)

    def noise(self, rows: Integers) -> Floats:
        return self.rounding

    def shares(self, rows: Rows) -> Floats | None:
        return None if self.observed is None else self.observed[rows]

    def scatter(self, rows: Rows) -> Floats:
        return self.scatters[rows]

    def counts(self, rows: Rows) -> Floats:
        return self.tallies[rows]

    @classmethod
    def of(cls, curves: Curves, rows: Integers, partial: Mask, noise: Floats) -> "Summary":
        """Return a copy of these rows, each its own facility."""
        if isinstance(curves, Summary) and len(rows) == len(curves):
            return curves
        members = curves.sample(rows, curves.weights[rows])
        counts, scatter = curves.counts(rows), curves.scatter(rows)
        raw = members.values if counts is None else curves.raw(rows)
        return cls(
            curves.layout,
            curves.transform,
            members.weights,
            np.c_[np.ones(len(rows)), partial] if counts is None else counts,
            raw if curves.transform.identity else curves.features(rows),
            raw,
            curves.shares(rows),
            np.zeros((len(rows), len(curves.layout.variables))) if scatter is None else scatter,
            members,
            noise,
        )

    @classmethod
    def of_usable(cls, curves: Curves, among: Integers | None = None) -> "Summary":
        """Return every curve that has a weight and values as its own facility."""
        good, gaps = inspect_rows(curves.features(slice(None) if among is None else among))
        rows = np.arange(len(curves)) if among is None else among
        good &= curves.weights[rows] > 0
        noise = curves.noise(rows[good]) if good.any() else np.full(len(curves.layout.variables), np.nan)
        return cls.of(curves, rows[good], gaps[good], noise)

    def arranged_as(self, layout: Layout) -> "Summary":
        """Return the summary with its variables in the order of another layout."""
        order = variable_order(self.layout, layout)

        def arrange(rows: Floats) -> Floats:
            return self.layout.unflatten(rows)[:, order].reshape(rows.shape)

        members = replace(
            self.members, values=arrange(self.members.values), extremes=self.members.extremes[:, order]
        )
        return replace(
            self,
            layout=layout,
            means=arrange(self.means),
            raw_means=arrange(self.raw_means),
            observed=None if self.observed is None else arrange(self.observed),
            scatters=self.scatters[:, order],
            members=members,
            rounding=self.rounding[order],
        )

    @staticmethod
    def join(parts: list["Summary"]) -> "Summary":
        """Concatenate summaries of the same layout."""
        if len(parts) == 1:
            return parts[0]
        members = Sample.join([part.members for part in parts])
        single = all(part.raw_means is part.members.values for part in parts)
        raw = members.values if single else np.concatenate([part.raw_means for part in parts])
        observed = None
        if any(part.observed is not None for part in parts):
            observed = np.concatenate(
                [np.ones(p.means.shape) if p.observed is None else p.observed for p in parts]
            )
        return replace(
            parts[0],
            weights=np.concatenate([part.weights for part in parts]),
            tallies=np.concatenate([part.tallies for part in parts]),
            means=raw if parts[0].transform.identity else np.concatenate([part.means for part in parts]),
            raw_means=raw,
            observed=observed,
            scatters=np.concatenate([part.scatters for part in parts]),
            members=members,
            rounding=np.fmin.reduce([part.rounding for part in parts]),
        )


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
