"""Fit and label files block by block, with progress and checkpoints."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from funcclust.analysis.assignment import RunDescriber
from funcclust.analysis.tables import Columns, count_runs, in_words, join_columns
from funcclust.arrays import Array
from funcclust.cli.arguments import Resources
from funcclust.cli.checkpoint import Checkpoint
from funcclust.cli.outputs import Results, label_bytes
from funcclust.cli.progress import progress
from funcclust.core.compiled.jit import generator
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import as_source
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.source import HeldSource, Layout
from funcclust.curves.view import View
from funcclust.fit import driver
from funcclust.fit.routes.blocks import CountedCoreset, Progress
from funcclust.fit.routes.choosing import MOST_SENT_LABELS
from funcclust.fit.routes.route import BlockRoute
from funcclust.fit.routes.runner import LocalRunner, Runner
from funcclust.io import Blocks
from funcclust.model.clustering import Clustering
from funcclust.model.options import FitOptions
from funcclust.model.stream import Stream

if TYPE_CHECKING:
    from funcclust.estimators import Clusterer

_DASK_SEGMENT = 128  # This many blocks lie between two checkpoints.
_PASS_SHARE = 1 / 3
_LISTED_ODD_RUNS = 2000
# The report is drawn from an even sample that stays within both of these limits.
_SAMPLED_CURVES = 20_000
_SAMPLED_BYTES = 32 << 20


@contextmanager
def runner_for(blocks: Blocks, layout: Layout, view: View, resources: Resources) -> Iterator[Runner]:
    """Yield the threads, or the Dask cluster, that will map the blocks."""
    loaders = [partial(_load, blocks, number, layout, view) for number in range(len(blocks))]
    if resources.scheduler is None:
        with Threads(resources.jobs) as threads:
            yield LocalRunner(loaders, threads)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("--scheduler needs Dask. Install funcclust with its 'dask' extra.") from error
    from funcclust.fit.routes.on_dask import DaskRunner

    with Client(resources.scheduler):
        load = partial(_load, blocks, layout=layout, view=view)
        yield DaskRunner.of_loader(load, len(blocks), _DASK_SEGMENT)


def _load(blocks: Blocks, number: int, layout: Layout, view: View) -> SourceCurves:
    return SourceCurves(as_source(blocks[number]), layout, view)


class _Checkpointing(Progress):
    def __init__(
        self, checkpoint: Checkpoint, stream: Stream, n_blocks: int, show: Callable[[float], None]
    ) -> None:
        self._checkpoint, self._stream, self._n_blocks, self._show = checkpoint, stream, n_blocks, show
        self._left = 1.0
        if (saved := checkpoint.state.stream) is not None:
            self.resume = checkpoint.state.progress["summarised"], (saved.coreset(), saved.n_seen)

    def summarised(self, n_blocks: int, summed: CountedCoreset) -> None:
        self.refined(n_blocks)
        if self._checkpoint.due or n_blocks == self._n_blocks:
            so_far = replace(self._stream, kept=summed[0], n_seen=summed[1])
            self._checkpoint.save({"summarised": n_blocks}, stream=so_far)

    def refined(self, n_blocks: int) -> None:
        """Show one bar for all passes. Their number is not known, so each takes a share of what is left."""
        self._show(self._n_blocks - self._left * (self._n_blocks - _PASS_SHARE * n_blocks))
        self._left *= 1 - _PASS_SHARE * (n_blocks == self._n_blocks)


def fit_files(
    model: "Clusterer", options: FitOptions, blocks: Blocks, checkpoint: Checkpoint, resources: Resources
) -> None:
    """Fit the model block by block, or take what the checkpoint has of that."""
    stream, found = checkpoint.state.stream, checkpoint.state.clustering
    if stream is None or found is None:
        stream = Stream.start([SourceCurves(as_source(blocks[0]))], options, generator(model.random_state))
        with (
            runner_for(blocks, stream.layout, stream.options.view, resources) as runner,
            progress("Clustering", len(blocks)) as show,
            Threads(resources.jobs) as threads,
        ):
            listener = _Checkpointing(checkpoint, stream, len(blocks), show)
            keep_runs = blocks.n_curves <= MOST_SENT_LABELS
            route = BlockRoute(stream, threads, runner, blocks.n_curves, keep_runs, listener)
            stream, found = driver.run(model.method(), route)
        checkpoint.save({}, stream=stream, clustering=found)
    model.holding(stream, found)


def label_blocks(
    clustering: Clustering,
    blocks: Blocks,
    folder: Results,
    checkpoint: Checkpoint,
    resources: Resources,
    list_all: bool = False,
) -> tuple[dict[str, int], dict[str, Columns]]:
    """Write the draft of ``labels.csv`` as the blocks go by. Return the counts, and the rows that are kept.

    Those are "listed", the first outliers and skipped runs or else all runs; "even", an evenly spread sample;
    and "odd", a few of those first runs. The last two have the "values" of their curves as a further column.
    """
    room = min(_SAMPLED_BYTES // (32 * clustering.layout.size) + 1, _LISTED_ODD_RUNS)
    most = {"listed": None if list_all else _LISTED_ODD_RUNS, "even": None, "odd": room}
    path, done, n_bytes = folder.draft("labels.csv"), 0, 0
    totals, kept = Counter[str](), dict[str, Columns]()
    earlier, tables = checkpoint.state.progress.get("labelled"), checkpoint.state.tables
    # A draft that another version began may have other columns, and is then written again.
    if earlier and "listed_curve" in tables and path.exists() and path.stat().st_size >= earlier["bytes"]:
        done, n_bytes, totals = earlier["blocks"], earlier["bytes"], Counter(earlier["totals"])
        for key, column in tables.items():
            kind, _, name = key.partition("_")
            kept.setdefault(kind, {})[name] = column
    share = min(_SAMPLED_CURVES, _SAMPLED_BYTES / 8 / clustering.layout.size) / blocks.n_curves
    work = partial(_label, describer=RunDescriber(clustering), share=share, list_all=list_all)
    with (
        runner_for(blocks, clustering.layout, clustering.view, resources) as runner,
        progress("Labelling", len(blocks), done) as show,
        path.open("ab") as file,
    ):
        file.truncate(n_bytes)
        for text, counts, parts in runner.each(work, done):
            done, n_bytes = done + 1, n_bytes + file.write(text)
            totals.update(counts)
            for kind, part in parts.items():
                joined = join_columns([kept[kind], part]) if kind in kept else part
                kept[kind] = _rows(joined, slice(most[kind]))
            show(done)
            if checkpoint.due or done == len(blocks):
                file.flush()
                os.fsync(file.fileno())
                tables = {f"{kind}_{name}": column for kind in kept for name, column in kept[kind].items()}
                labelled = {"blocks": done, "bytes": n_bytes, "totals": totals}
                checkpoint.save({"labelled": labelled}, tables=tables)
    return totals, kept


def _label(
    curves: SourceCurves, number: int, describer: RunDescriber, share: float, list_all: bool
) -> tuple[bytes, dict[str, int], dict[str, Columns]]:
    with Threads(1):
        columns = describer.columns(curves)
    even = np.flatnonzero(np.random.default_rng(number).random(len(curves)) < share)
    odd = np.flatnonzero(columns["outlier"].astype(bool) | (columns["cluster"] < 0))[:_LISTED_ODD_RUNS]
    table = columns | in_words(columns)  # A checkpoint can store the candidates only as text.
    kept = {"listed": table if list_all else _rows(table, odd)}
    for kind, rows in (("even", even), ("odd", odd)):
        kept[kind] = _rows(table, rows) | {"values": curves.raw(rows)}
    return label_bytes(columns, header=number == 0), count_runs(columns), kept


def curves_of(rows: Columns, layout: Layout) -> HeldSource:
    """Return the curves of some rows that `label_blocks` has kept."""
    return HeldSource(layout.unflatten(rows["values"]), layout, (), rows["curve"], None, None)


def _rows(columns: Columns, rows: slice | Array) -> Columns:
    return {name: column[rows] for name, column in columns.items()}
