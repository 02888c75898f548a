"""Fit and label files block by block, with progress and checkpoints."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from funcclust.analysis.assignment import RunDescriber
from funcclust.analysis.tables import ODD_VARIABLE, Columns, count_runs, curve_dataset, in_words, join_columns
from funcclust.arrays import Array, Floats
from funcclust.cli.arguments import Resources
from funcclust.cli.checkpoint import Checkpoint
from funcclust.cli.outputs import LABEL_COLUMNS, Results, label_bytes, read_labels
from funcclust.cli.progress import progress
from funcclust.core.compiled.jit import generator
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import as_source
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.source import Layout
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
_KEPT_COLUMNS = (*LABEL_COLUMNS, ODD_VARIABLE)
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


@dataclass(frozen=True, eq=False)
class LabelledRuns:
    """What is kept of the runs whose labels have been written."""

    totals: dict[str, int]
    odd: Columns  # These are the first outliers and skipped runs, in words as a checkpoint stores them.
    even: Columns  # This is an evenly spread sample, in the same form.
    curves: Floats  # These are the values of that sample.
    odd_curves: Floats  # These are the values of the first runs in `odd`, as many as there is room for.

    def joined(self, other: "LabelledRuns") -> "LabelledRuns":
        """Return this with the runs of a later block."""
        odd = _rows(join_columns([self.odd, other.odd]), slice(_LISTED_ODD_RUNS))
        totals = {name: count + other.totals[name] for name, count in self.totals.items()}
        room = _SAMPLED_BYTES // (32 * self.curves.shape[1]) + 1
        is_whole = len(self.odd_curves) == len(self.odd["curve"])
        odd_curves = np.vstack([self.odd_curves, other.odd_curves]) if is_whole else self.odd_curves
        even, curves = join_columns([self.even, other.even]), np.vstack([self.curves, other.curves])
        return LabelledRuns(totals, odd, even, curves, odd_curves[: min(room, _LISTED_ODD_RUNS)])

    def dataset(self, layout: Layout) -> xr.Dataset:
        """Return the sample as an `X`."""
        return curve_dataset(layout, self.curves, self.even["curve"])


def label_blocks(
    clustering: Clustering, blocks: Blocks, folder: Results, checkpoint: Checkpoint, resources: Resources
) -> LabelledRuns:
    """Write the draft of ``labels.csv`` as the blocks go by."""
    path, done, n_bytes, seen = folder.draft("labels.csv"), 0, 0, None
    earlier, tables = checkpoint.state.progress.get("labelled"), checkpoint.state.tables
    # A draft that another version began may have other columns, and is then written again.
    same_columns = {f"odd_{name}" for name in _KEPT_COLUMNS} <= set(tables)
    if earlier and same_columns and path.exists() and path.stat().st_size >= earlier["bytes"]:
        done, n_bytes = earlier["blocks"], earlier["bytes"]
        odd, even = ({name: tables[f"{kind}_{name}"] for name in _KEPT_COLUMNS} for kind in ("odd", "even"))
        seen = LabelledRuns(earlier["totals"], odd, even, tables["curves"], tables["strays"])
    share = min(_SAMPLED_CURVES, _SAMPLED_BYTES / 8 / clustering.layout.size) / blocks.n_curves
    work = partial(_label, describer=RunDescriber(clustering), share=share)
    with (
        runner_for(blocks, clustering.layout, clustering.view, resources) as runner,
        progress("Labelling", len(blocks), done) as show,
        path.open("ab") as file,
    ):
        file.truncate(n_bytes)
        for text, part in runner.each(work, done):
            file.write(text)
            done, n_bytes, seen = done + 1, n_bytes + len(text), part if seen is None else seen.joined(part)
            show(done)
            if checkpoint.due or done == len(blocks):
                file.flush()
                os.fsync(file.fileno())
                labelled = {"blocks": done, "bytes": n_bytes, "totals": seen.totals}
                tables = {f"odd_{name}": column for name, column in seen.odd.items()}
                tables |= {f"even_{name}": column for name, column in seen.even.items()}
                tables |= {"curves": seen.curves, "strays": seen.odd_curves}
                checkpoint.save({"labelled": labelled}, tables=tables)
    assert seen is not None
    return seen


def _label(
    curves: SourceCurves, number: int, describer: RunDescriber, share: float
) -> tuple[bytes, LabelledRuns]:
    with Threads(1):
        columns = describer.columns(curves)
    even = np.flatnonzero(np.random.default_rng(number).random(len(curves)) < share)
    odd = np.flatnonzero(columns["outlier"].astype(bool) | (columns["cluster"] < 0))[:_LISTED_ODD_RUNS]
    kept, totals = columns | in_words(columns), count_runs(columns)
    seen = LabelledRuns(totals, _rows(kept, odd), _rows(kept, even), curves.raw(even), curves.raw(odd))
    return label_bytes(columns, header=number == 0), seen


def about_all_runs(
    clustering: Clustering, blocks: Blocks, seen: LabelledRuns, folder: Results, limits: Any, **given: Any
) -> dict[str, Any]:
    """Return what the report must know of all runs, since it sees only a sample of their curves."""
    from funcclust.analysis.explaining import explain_runs
    from funcclust.analysis.limits import exceedance
    from funcclust.report.runs import MOST_LISTED

    runs = pd.DataFrame(join_columns([seen.odd, seen.even])).drop_duplicates("curve")
    names = seen.odd["curve"][: len(seen.odd_curves)]
    more = curve_dataset(clustering.layout, seen.odd_curves, names) if len(names) else None
    found = {"runs": runs, "totals": seen.totals, "more": more}
    if given["inputs"] is None and not limits and blocks.n_curves > MOST_LISTED:
        return found
    labels = read_labels(folder.draft("labels.csv"), numbered=seen.even["curve"].dtype.kind == "i")
    if blocks.n_curves <= MOST_LISTED:
        known = dict(zip(seen.odd["curve"], seen.odd[ODD_VARIABLE], strict=True))  # The file lacks this.
        runs = pd.DataFrame(labels | {ODD_VARIABLE: [known.get(name, -1) for name in labels["curve"]]})
        found |= {"runs": runs, "more": iter(blocks)}
    if given["inputs"] is not None:
        found["inputs"] = explain_runs(clustering, table=labels, **given)
    if limits:
        by = xr.DataArray(labels["cluster"], {"curve": labels["curve"]}, name="cluster")
        found["limits"] = exceedance(iter(blocks), **limits, by=by, **given)
    return found


def _rows(columns: Columns, rows: slice | Array) -> Columns:
    return {name: column[rows] for name, column in columns.items()}
