"""One pass over any number of curves, in bounded memory."""

from dataclasses import dataclass, replace

import numpy as np

from funcclust.compiled.threads import Threads
from funcclust.coreset.plsplus import facility_budget
from funcclust.curves.prepared import Curves, SourceCurves
from funcclust.curves.source import Layout
from funcclust.fitting.condense import (
    OWN_CORESET,
    coreset_rows,
    find_facilities,
    shard_budget,
    sum_by_facility,
)
from funcclust.fitting.embed import embed_curves
from funcclust.fitting.pilot import NothingUsableError
from funcclust.model.coreset import CurveCoreset
from funcclust.model.options import FitOptions

_MOST_PENDING = 1 << 17  # Curves that wait in small blocks before they are summarised.
_MOST_PIECES = 128  # More pending blocks than this are joined into one.
_PROBED = 4  # Of the pending blocks, these first ones show how the values were rounded.
_MOST_KEPT = 8192  # Facilities, beyond which a merged coreset is reduced again.
# The purposes of `Stream.key`. Their numbers go into the seeds, and so into every result.
ADDING, MERGING, SUMMARISING = 0, 1, 3


def summarise_block(
    curves: Curves, options: FitOptions, seed: list[int], threads: Threads, shards: int = 2, size: int = 0
) -> CurveCoreset:
    """Reduce curves to facilities, on axes and scales found from these curves alone.

    Each of the `shards` keeps the usual budget of facilities, or `size` if that is more.
    """
    if len(curves) <= max(size, coreset_rows(curves.layout, options, OWN_CORESET // 2)):
        return CurveCoreset.of_usable(curves)
    rng = np.random.default_rng(seed)
    try:
        embedded = embed_curves(curves, replace(options, n_basis=None, random_projection=False), rng, threads)
    except NothingUsableError:
        return CurveCoreset.of_usable(curves, np.arange(0))
    tiles, budget = embedded.points.tiles, max(shard_budget(options.planned_clusters), size)
    grouping = find_facilities(tiles, embedded.weights, options.objective, budget, shards, rng, threads)
    coreset = sum_by_facility(embedded, grouping, threads)
    # Curves outside this block's usual window may yet lie inside that of the whole.
    outside = np.flatnonzero((embedded.weights == 0) & (curves.weights > 0))
    return CurveCoreset.join([coreset, CurveCoreset.of_usable(curves, outside)]) if len(outside) else coreset


def merge_coresets(
    parts: list[CurveCoreset], options: FitOptions, seed: list[int], threads: Threads
) -> CurveCoreset:
    """Join coresets, and reduce them once they outgrow their room."""
    joined = CurveCoreset.join(parts)
    room = max(
        coreset_rows(joined.layout, options, _MOST_KEPT), 4 * facility_budget(options.planned_clusters)
    )
    return joined if len(joined) <= room else summarise_block(joined, options, seed, threads, 1, room // 4)


@dataclass(frozen=True, eq=False)
class Stream:
    """The whole state of one pass over the curves.

    Each step returns a new state, so a block that raises an error leaves the model as it was.
    """

    layout: Layout
    options: FitOptions
    seed: int  # With `n_seen`, it fixes every later draw.
    n_seen: int = 0
    kept: CurveCoreset | None = None
    pending: tuple[CurveCoreset, ...] = ()  # Small blocks, as they came, until there are enough to summarise.

    @classmethod
    def start(cls, first: list[SourceCurves], options: FitOptions, rng: np.random.Generator) -> "Stream":
        """Return an empty stream, once the options are known to suit its `first` curves."""
        options.check(first[0].layout)
        return cls(first[0].layout, options.learned(first), int(rng.integers(2**63)))

    def add(self, curves: SourceCurves, threads: Threads) -> "Stream":
        """Take in a block of curves that is in memory."""
        room = coreset_rows(self.layout, self.options, _MOST_PENDING)
        if 2 * len(curves) >= room:
            return self.add_coreset(
                summarise_block(curves, self.options, self.key(ADDING), threads), len(curves), threads
            )
        pending = (*self.pending, CurveCoreset.of_usable(curves, probe=len(self.pending) < _PROBED))
        if sum(len(part.weights) for part in pending) < room:
            pending = pending if len(pending) <= _MOST_PIECES else (CurveCoreset.join(list(pending)),)
            return replace(self, n_seen=self.n_seen + len(curves), pending=pending)
        coreset = summarise_block(CurveCoreset.join(list(pending)), self.options, self.key(ADDING), threads)
        return replace(self, pending=()).add_coreset(coreset, len(curves), threads)

    def add_coreset(self, coreset: CurveCoreset, n_curves: int, threads: Threads) -> "Stream":
        """Take in the coreset of `n_curves` further curves."""
        parts = [coreset] if self.kept is None else [self.kept, coreset]
        kept = merge_coresets(parts, self.options, self.key(MERGING), threads)
        return replace(self, n_seen=self.n_seen + n_curves, kept=kept)

    def merge(self, other: "Stream", threads: Threads) -> "Stream":
        """Take in another stream, as if its curves had followed these."""
        _check_mergeable(self, other)
        coreset = other.coreset().arranged_as(self.layout)
        if coreset.view != self.options.view:  # They differ only in what each learnt from its first curves.
            coreset = replace(
                coreset, view=self.options.view, means=self.options.view.apply(coreset.raw_means, self.layout)
            )
        if coreset.members.numbered:
            coreset = replace(
                coreset, members=replace(coreset.members, names=coreset.members.names + self.n_seen)
            )
        return self.add_coreset(coreset, other.n_seen, threads)

    def with_options(self, options: FitOptions) -> "Stream":
        """Return the stream under new options. Only what is compared cannot change."""
        if options.view != (before := self.options.asked_view):
            raise ValueError(
                f"The curves so far were compared by {before.of_what('the curves')}. Keep the parameters "
                "that say what is compared, or call fit to start again."
            )
        return replace(self, options=replace(options, view=self.options.view))

    def coreset(self) -> CurveCoreset:
        """Return everything seen so far."""
        return CurveCoreset.join([part for part in (self.kept, *self.pending) if part is not None])

    def key(self, purpose: int) -> list[int]:
        """Return the seed of a step taken now."""
        return [self.seed, self.n_seen, purpose]


def check_enough(options: FitOptions, n_curves: float) -> None:
    """Refuse more clusters than curves."""
    if n_curves == 0:
        raise ValueError("Every weight is zero, or no curve has values. Give at least one curve a weight.")
    if (options.n_clusters or 1) > n_curves:
        raise ValueError(
            f"n_clusters is {options.n_clusters}, but there are only {n_curves:.0f} curves with a weight "
            f"(n_samples={n_curves:.0f}). Ask for at most that many."
        )


def _check_mergeable(first: Stream, second: Stream) -> None:
    ours, theirs = first.layout, second.layout
    if first.options.asked_view != second.options.asked_view:
        raise ValueError(
            f"One model compares {first.options.view.of_what('the curves')} and the other "
            f"{second.options.view.of_what('the curves')}. "
            "Fit both with the same derivative, normalize, compare and smooth."
        )
    by_name = ours.named and theirs.named
    if len(ours.variables) != len(theirs.variables) or (
        by_name and set(ours.variables) != set(theirs.variables)
    ):
        raise ValueError(
            f"The models have the variables {ours.variables} and {theirs.variables}. Fit both on the same "
            "variables."
        )
    if not ours.grid.matches(theirs.grid):
        spans = [
            f"{len(grid)} points from {grid.values[0]} to {grid.values[-1]}"
            for grid in (ours.grid, theirs.grid)
        ]
        raise ValueError(
            f"The models are on different grids: {spans[0]}, and {spans[1]}. Fit both on one grid: pass "
            "--like MODEL, or funcclust.read(..., like=model.recipe_)."
        )
