"""One pass over any number of curves, in bounded memory."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from funcclust.core.compiled.threads import Threads
from funcclust.core.coreset.plsplus import facility_budget
from funcclust.curves.prepared import Curves, SourceCurves
from funcclust.fit.steps.condense import OWN_CORESET, coreset_rows, find_facilities, shard_budget
from funcclust.fit.steps.embed import embed_curves
from funcclust.fit.steps.pilot import NothingUsableError
from funcclust.model.coreset import CurveCoreset
from funcclust.model.options import FitOptions
from funcclust.model.scan import Scan
from funcclust.model.stream import Stream

_MOST_PENDING = 1 << 17  # Up to this many curves wait in small blocks before they are summarised.
_MOST_PIECES = 128  # More pending blocks than this are joined into one.
_PROBED = 4  # Of the pending blocks, these first ones show how the values were rounded.
_MOST_KEPT = 8192  # A merged coreset with more facilities than this is reduced again.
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
    budget = max(shard_budget(options.planned_clusters), size)
    coreset = find_facilities(embedded, budget, shards, rng, threads).coreset
    # Curves outside this block's usual window may yet lie inside that of the whole.
    outside = np.flatnonzero((embedded.weights == 0) & (curves.weights > 0))
    return CurveCoreset.join([coreset, CurveCoreset.of_usable(curves, outside)]) if len(outside) else coreset


def merge_coresets(
    parts: list[CurveCoreset], options: FitOptions, seed: list[int], threads: Threads
) -> CurveCoreset:
    """Join coresets, and reduce them once they outgrow their room."""
    joined = CurveCoreset.join(parts)
    least_room = 4 * facility_budget(options.planned_clusters)
    room = max(coreset_rows(joined.layout, options, _MOST_KEPT), least_room)
    return joined if len(joined) <= room else summarise_block(joined, options, seed, threads, 1, room // 4)


def add_curves(stream: Stream, curves: SourceCurves, threads: Threads) -> Stream:
    """Take in a block of curves that is in memory."""
    room = coreset_rows(stream.layout, stream.options, _MOST_PENDING)
    if 2 * len(curves) >= room:
        coreset = summarise_block(curves, stream.options, stream.key(ADDING), threads)
        scan = partial(Scan.of, curves, stream.n_seen, threads)
        return add_coreset(stream, coreset, len(curves), threads, scan)
    pending = (*stream.pending, CurveCoreset.of_usable(curves, probe=len(stream.pending) < _PROBED))
    if sum(len(part.weights) for part in pending) < room:
        pending = pending if len(pending) <= _MOST_PIECES else (CurveCoreset.join(list(pending)),)
        return replace(stream, n_seen=stream.n_seen + len(curves), pending=pending)
    waiting = CurveCoreset.join(list(pending))
    coreset = summarise_block(waiting, stream.options, stream.key(ADDING), threads)
    scan = partial(Scan.of, waiting, stream.n_seen + len(curves) - len(waiting), threads)
    return add_coreset(replace(stream, pending=()), coreset, len(curves), threads, scan)


def add_coreset(
    stream: Stream, coreset: CurveCoreset, n_curves: int, threads: Threads, scan: Callable[[], Scan]
) -> Stream:
    """Take in the coreset of `n_curves` further curves, and their `scan` if regimes are sought."""
    parts = [coreset] if stream.kept is None else [stream.kept, coreset]
    kept, scans = merge_coresets(parts, stream.options, stream.key(MERGING), threads), []
    if stream.options.seeks_regimes:
        scans = [stream.scan or Scan.of(stream.kept, 0, threads)] if stream.kept else []
        scans += [scan()] if len(coreset) else []
    joined = Scan.join(scans) if scans else None
    return replace(stream, n_seen=stream.n_seen + n_curves, kept=kept, scan=joined)


def merge_streams(stream: Stream, other: Stream, threads: Threads) -> Stream:
    """Take in another stream, as if its curves had followed these."""
    _check_mergeable(stream, other)
    coreset = other.coreset().arranged_as(stream.layout)
    view, members = stream.options.view, coreset.members
    if coreset.view != view:  # They differ only in what each learnt from its first curves.
        coreset = replace(coreset, view=view, means=view.apply(coreset.raw_means, stream.layout))
    if members.numbered:
        coreset = replace(coreset, members=replace(members, names=members.names + stream.n_seen))

    def scan() -> Scan:
        return other.scanned(threads).arranged(other.layout, stream.layout)

    return add_coreset(stream, coreset, other.n_seen, threads, scan)


def _check_mergeable(first: Stream, second: Stream) -> None:
    ours, theirs = first.layout, second.layout
    if first.options.asked_view != second.options.asked_view:
        raise ValueError(
            f"One model compares {first.options.view.of_what('the curves')} and the other "
            f"{second.options.view.of_what('the curves')}. "
            "Fit both with the same derivative, normalize, compare and smooth."
        )
    other_names = ours.named and theirs.named and set(ours.variables) != set(theirs.variables)
    if other_names or len(ours.variables) != len(theirs.variables):
        raise ValueError(
            f"The models have the variables {ours.variables} and {theirs.variables}. Fit both on the same "
            "variables."
        )
    if not ours.grid.matches(theirs.grid):
        grids = ours.grid, theirs.grid
        spans = [f"{len(grid)} points from {grid.values[0]} to {grid.values[-1]}" for grid in grids]
        raise ValueError(
            f"The models are on different grids: {spans[0]}, and {spans[1]}. Fit both on one grid: pass "
            "--like MODEL, or funcclust.read(..., like=model.recipe_)."
        )
