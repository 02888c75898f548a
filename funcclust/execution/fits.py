"""The fit of curves in memory, of blocks and of a stream. Each seeks the regimes first if k is automatic."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from funcclust.arrays import Floats
from funcclust.compiled.threads import Threads
from funcclust.curves.prepared import SourceCurves, rows_in
from funcclust.curves.source import cut
from funcclust.curves.view import View
from funcclust.execution.blocks import BlockPasses, Progress, refine_blocks, summarise_blocks
from funcclust.execution.memory import fit_curves
from funcclust.execution.runner import LocalRunner, Runner
from funcclust.execution.stream import SUMMARISING, Stream, check_enough, summarise_block
from funcclust.fitting.discovery import Discovery
from funcclust.model.assigners import Assigner
from funcclust.model.clustering import Clustering, Fingerprints
from funcclust.model.options import FitOptions
from funcclust.selection.scan import Scan

_TRIES = 3
_HELD_BLOCK_BYTES = 32 << 20


def fit_held(stream: Stream, curves: SourceCurves, threads: Threads) -> tuple[Stream, Clustering]:
    """Fit curves that are in memory."""
    options, seed = stream.options, stream.seed

    def passes(_: View) -> BlockPasses:
        spans = cut(len(curves), rows_in(_HELD_BLOCK_BYTES, curves.layout))
        runner = LocalRunner([partial(curves.part, span) for span in spans], threads)
        return BlockPasses(runner, len(curves), seed, True, Progress())

    def by_centers(centers: Floats | None) -> Clustering:
        return fit_curves(curves, options, seed, threads, centers)[0]

    found = _fit(stream, lambda: Scan.of(curves, [seed], threads), by_centers, passes, threads)
    kept = found.coreset or summarise_block(curves, options, stream.key(SUMMARISING), threads)
    return replace(stream, n_seen=len(curves), kept=kept), found


def fit_blocks(
    stream: Stream, runner: Runner, threads: Threads, keep_runs: bool = True, progress: Progress | None = None
) -> tuple[Stream, Clustering]:
    """Summarise the blocks in one pass, cluster the coreset, and refine that in further passes."""
    progress, options = progress or Progress(), stream.options
    stream = summarise_blocks(stream, runner, progress)
    check_enough(options, float(stream.coreset().tallies[:, 0].sum()))
    passes = BlockPasses(runner, stream.n_seen, stream.seed, keep_runs, progress)

    def by_centers(centers: Floats | None) -> Clustering:
        # Medoids are picked from the whole source, near the medians.
        objective = "kmedian" if options.objective == "kmedoids" else options.objective
        rough, assigner = _fit_coreset(
            stream, replace(options, objective=objective), centers, threads, options.n_basis is None
        )
        assigner = assigner.moved(rough.centers, np.arange(rough.n_clusters))
        found = refine_blocks(
            replace(rough.light(), options=options, assigner=assigner), rough.weights, passes, threads
        )
        kept = {name: getattr(rough, name) for name in ("coreset", "known_projection", "fingerprints")}
        return replace(found, **kept)

    return stream, _fit(stream, passes.scan, by_centers, lambda _: passes, threads)


def solve_stream(stream: Stream, threads: Threads) -> Clustering:
    """Cluster everything that the stream has seen, from its coreset alone."""
    if not len(coreset := stream.coreset()):
        raise ValueError(
            f"None of the {stream.n_seen} curves so far can be used: they have no weight, or no values."
        )

    def passes(view: View) -> BlockPasses:
        members: Any = coreset.members_under(view)
        return BlockPasses(
            LocalRunner([lambda: members], threads), stream.n_seen, stream.seed, False, Progress()
        )

    def by_centers(centers: Floats | None) -> Clustering:
        return _fit_coreset(stream, stream.options, centers, threads)[0]

    found = _fit(stream, lambda: Scan.of(coreset, [stream.seed], threads), by_centers, passes, threads)
    return replace(found, estimated=True, undecided=None) if coreset.tallies[:, 0].max() > 1 else found


def _fit(
    stream: Stream,
    scan: Callable[[], Scan],
    by_centers: Callable[[Floats | None], Clustering],
    passes: Callable[[View], BlockPasses],
    threads: Threads,
) -> Clustering:
    """Return the usual fit, unless k is automatic and the nearest centre does not keep the regimes."""
    if stream.options.n_clusters is not None:
        return by_centers(None)
    regimes = Discovery(scan(), stream.layout, stream.options, stream.seed, threads)
    found = None if (centers := regimes.centers()) is None else by_centers(centers)
    # The objective can prefer to slice one wide regime, and so draw the centres away from their start.
    if found is None or not regimes.is_kept_by(found):
        start, weights = regimes.by_examples()
        reading = passes(start.view)
        if start.options.squared:
            reading.most = 1  # The means of the scan will do, and another pass would change no label.
        found = refine_blocks(start, weights, reading, threads)
        root = np.sqrt(start.geometry.weights) * np.linspace(1, 2, start.layout.size)
        found = replace(found, fingerprints=Fingerprints(np.nan_to_num(found.centers[0]), root, np.zeros(0)))
    return replace(found, choice=regimes.choice(found))


def _fit_coreset(
    stream: Stream, options: FitOptions, centers: Floats | None, threads: Threads, thorough: bool = False
) -> tuple[Clustering, Assigner]:
    coreset = stream.coreset()
    n_clusters = options.n_clusters and min(options.n_clusters, len(coreset))
    # Facilities blur which of several near optima is the best, and are cheap to search again.
    n_tries = _TRIES if n_clusters and coreset.tallies[:, 0].max() > 1 and thorough else 1
    fits = [
        fit_curves(coreset, replace(options, n_clusters=n_clusters), stream.seed + i, threads, centers)
        for i in range(n_tries)
    ]
    found, assigner = min(fits, key=lambda fit: fit[0].inertia)
    return replace(found, options=options, n_seen=stream.n_seen, coreset=coreset, seed=stream.seed), assigner
