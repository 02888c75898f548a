"""One pass over any number of curves, in bounded memory."""

from dataclasses import dataclass, replace

import numpy as np

from funcclust.compiled.threads import Threads
from funcclust.coreset.plsplus import facility_budget
from funcclust.curves.prepared import Curves, Prepared
from funcclust.curves.source import Layout
from funcclust.pipeline.condense import condense, find_facilities, shard_budget, summary_rows
from funcclust.pipeline.options import Options
from funcclust.pipeline.pilot import NothingUsableError
from funcclust.pipeline.placement import place
from funcclust.pipeline.search import OWN_CORESET
from funcclust.pipeline.summary import Summary

_MOST_PENDING = 1 << 17  # Curves that wait in small blocks before they are summarised.
_MOST_PIECES = 64  # More pending blocks than this are joined into one.
_MOST_KEPT = 8192  # Facilities, beyond which a merged summary is reduced again.
# The purposes of `Stream.key`. Their numbers go into the seeds, and so into every result.
ADDING, MERGING, SOLVING, SUMMARISING, REFINING = range(5)


def summarise_block(
    curves: Curves, options: Options, seed: list[int], threads: Threads, shards: int = 2, size: int = 0
) -> Summary:
    """Reduce curves to facilities, on axes and scales found from these curves alone.

    Each of the `shards` keeps the usual budget of facilities, or `size` if that is more.
    """
    if len(curves) <= max(size, summary_rows(curves.layout, options, OWN_CORESET // 2)):
        return Summary.of_usable(curves)
    rng = np.random.default_rng(seed)
    try:
        placement = place(curves, replace(options, n_basis=None, random_projection=False), rng, threads)
    except NothingUsableError:
        return Summary.of(
            curves, np.arange(0), np.zeros(0, bool), np.full(len(curves.layout.variables), np.nan)
        )
    tiles, budget = placement.points.tiles, max(shard_budget(options.planned_clusters), size)
    grouping = find_facilities(tiles, placement.weights, options.objective, budget, shards, rng, threads)
    summary = condense(placement, grouping, threads)
    # Curves outside this block's usual window may yet lie inside that of the whole.
    outside = np.flatnonzero((placement.weights == 0) & (curves.weights > 0))
    return Summary.join([summary, Summary.of_usable(curves, outside)]) if len(outside) else summary


def merge_summaries(parts: list[Summary], options: Options, seed: list[int], threads: Threads) -> Summary:
    """Join summaries, and reduce them once they outgrow their room."""
    joined = Summary.join(parts)
    room = max(
        summary_rows(joined.layout, options, _MOST_KEPT), 4 * facility_budget(options.planned_clusters)
    )
    return joined if len(joined) <= room else summarise_block(joined, options, seed, threads, 1, room // 4)


@dataclass(frozen=True, eq=False)
class Stream:
    """The whole state of a pass. Each step returns a new one, so a rejected block changes nothing."""

    layout: Layout
    options: Options
    seed: int  # With `n_seen`, it fixes every later draw.
    n_seen: int = 0
    kept: Summary | None = None
    pending: tuple[Summary, ...] = ()  # Small blocks, as they came, until there are enough to summarise.

    def add(self, curves: Prepared, threads: Threads) -> "Stream":
        """Take in a block of curves that is in memory."""
        room = summary_rows(self.layout, self.options, _MOST_PENDING)
        if 2 * len(curves) >= room:
            return self.add_summary(
                summarise_block(curves, self.options, self.key(ADDING), threads), len(curves), threads
            )
        pending = (*self.pending, Summary.of_usable(curves))
        if sum(map(len, pending)) < room:
            pending = pending if len(pending) <= _MOST_PIECES else (Summary.join(list(pending)),)
            return replace(self, n_seen=self.n_seen + len(curves), pending=pending)
        summary = summarise_block(Summary.join(list(pending)), self.options, self.key(ADDING), threads)
        return replace(self, pending=()).add_summary(summary, len(curves), threads)

    def add_summary(self, summary: Summary, n_curves: int, threads: Threads) -> "Stream":
        """Take in the summary of `n_curves` further curves."""
        parts = [summary] if self.kept is None else [self.kept, summary]
        kept = merge_summaries(parts, self.options, self.key(MERGING), threads)
        return replace(self, n_seen=self.n_seen + n_curves, kept=kept)

    def merge(self, other: "Stream", threads: Threads) -> "Stream":
        """Take in another stream, as if its curves had followed these."""
        _check_mergeable(self, other)
        summary = other.summary().arranged_as(self.layout)
        if summary.members.numbered:
            summary = replace(
                summary, members=replace(summary.members, names=summary.members.names + self.n_seen)
            )
        return self.add_summary(summary, other.n_seen, threads)

    def with_options(self, options: Options) -> "Stream":
        """Return the stream under new options. Only what is compared cannot change."""
        if options.transform != self.options.transform:
            raise ValueError(
                f"The curves so far were compared as {self.options.transform}. Keep that, or fit anew."
            )
        return replace(self, options=options)

    def summary(self) -> Summary:
        """Return everything seen so far."""
        return Summary.join([part for part in (self.kept, *self.pending) if part is not None])

    def key(self, purpose: int) -> list[int]:
        """Return the seed of a step taken now."""
        return [self.seed, self.n_seen, purpose]


def _check_mergeable(first: Stream, second: Stream) -> None:
    ours, theirs = first.layout, second.layout
    if first.options.transform != second.options.transform:
        raise ValueError(
            f"One model compares {first.options.transform} and the other {second.options.transform}. "
            "Fit both with the same derivative and normalize."
        )
    by_name = ours.named and theirs.named
    if len(ours.variables) != len(theirs.variables) or (
        by_name and set(ours.variables) != set(theirs.variables)
    ):
        raise ValueError(
            f"The models have the variables {ours.variables} and {theirs.variables}. Fit both on the same."
        )
    if not ours.grid.matches(theirs.grid):
        spans = [
            f"{len(grid)} points from {grid.values[0]} to {grid.values[-1]}"
            for grid in (ours.grid, theirs.grid)
        ]
        raise ValueError(
            f"The models are on different grids: {spans[0]}, and {spans[1]}. Fit every share on one grid: "
            "pass --like MODEL, or funcclust.read(..., like=model.recipe_)."
        )
