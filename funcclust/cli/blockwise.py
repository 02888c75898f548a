"""Fit and label files block by block, with progress and checkpoints."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from funcclust.cli.arguments import Resources
from funcclust.cli.checkpoint import Checkpoint
from funcclust.cli.outputs import Results, label_bytes
from funcclust.cli.progress import progress
from funcclust.compiled.jit import generator
from funcclust.compiled.threads import Threads
from funcclust.curves.inputs import as_source
from funcclust.curves.prepared import Prepared
from funcclust.curves.source import Layout
from funcclust.curves.transform import Transform
from funcclust.estimator import CurveClustering, fitted
from funcclust.io import Blocks
from funcclust.pipeline import fitting
from funcclust.pipeline.blocks import (
    LocalRunner,
    Runner,
    Summed,
    refine_on_blocks,
    solve_stream,
    summarise_blocks,
)
from funcclust.pipeline.clustering import Clustering
from funcclust.pipeline.options import Options
from funcclust.pipeline.stream import REFINING
from funcclust.pipeline.tables import describe_curves, join_columns
from funcclust.report.runs import count_runs

_DASK_SEGMENT = 128  # Blocks between two checkpoints.
_LISTED_ODD_RUNS = 2000
# The report is drawn from an even sample, held to both of these.
_SAMPLED_CURVES = 20_000
_SAMPLED_BYTES = 32 << 20


@contextmanager
def runner_for(
    blocks: Blocks, layout: Layout, transform: Transform, resources: Resources
) -> Iterator[Runner]:
    """Yield the threads, or the Dask cluster, that will map the blocks."""
    loaders = [partial(_load, blocks, number, layout, transform) for number in range(len(blocks))]
    if resources.scheduler is None:
        with Threads(resources.jobs) as threads:
            yield LocalRunner(loaders, threads)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("--scheduler needs Dask. Install funcclust with its 'dask' extra.") from error
    from funcclust.pipeline.on_dask import DaskRunner

    with Client(resources.scheduler):
        load = partial(_load, blocks, layout=layout, transform=transform)
        yield DaskRunner.of_loader(load, len(blocks), _DASK_SEGMENT)


def _load(blocks: Blocks, number: int, layout: Layout, transform: Transform) -> Prepared:
    return Prepared(as_source(blocks[number]), layout, transform)


def fit_blocks(
    model: CurveClustering, blocks: Blocks, checkpoint: Checkpoint, resources: Resources
) -> CurveClustering:
    """Return the model, fitted in one pass and then checked and refined in at least one more."""
    state, options = checkpoint.state, Options.of(model.get_params())
    if "clustering" in state:
        return fitted(model, fitting.Fit(state["stream"], state["clustering"]))
    stream = fitting.start(as_source(blocks[0]).layout, options, generator(model.random_state))
    with runner_for(blocks, stream.layout, options.transform, resources) as runner:
        resume = state.get("summed")
        with progress("Summarising", len(blocks), resume[0] if resume else 0) as show:

            def report(done: int, summed: Summed) -> None:
                show(done)
                if checkpoint.due or done == len(blocks):
                    checkpoint.save(summed=(done, summed))

            stream = summarise_blocks(stream, runner, resume, report)
        fitting.check_enough(options, float(stream.summary().tallies[:, 0].sum()))
        with Threads(resources.jobs) as threads:
            clustering = solve_stream(stream, threads)
        with progress("Refining", len(blocks)) as show:
            clustering = refine_on_blocks(
                clustering, runner, stream.key(REFINING), report=lambda done, _: show(done)
            )[0]
    checkpoint.save(summed=None, stream=stream, clustering=clustering)
    return fitted(model, fitting.Fit(stream, clustering))


def label_blocks(
    clustering: Clustering, blocks: Blocks, folder: Results, checkpoint: Checkpoint, resources: Resources
) -> dict[str, Any]:
    """Write the draft of ``labels.csv`` as the blocks go by.

    Return the `totals`, the table of the first `odd` runs, and the table (`even`) and `values` of an
    evenly spread sample.
    """
    path, tally = folder.draft("labels.csv"), checkpoint.state.get("labelled")
    if tally is None or not path.exists() or path.stat().st_size < tally["bytes"]:
        tally = {"blocks": 0, "bytes": 0, "parts": []}
    share = min(_SAMPLED_CURVES, _SAMPLED_BYTES / 8 / clustering.layout.size) / blocks.n_curves
    work = partial(_label, clustering=clustering.for_describing(), share=share)
    with (
        runner_for(blocks, clustering.layout, clustering.options.transform, resources) as runner,
        progress("Labelling", len(blocks), tally["blocks"]) as show,
        path.open("ab") as file,
    ):
        file.truncate(tally["bytes"])
        for text, part in runner.each(work, tally["blocks"]):
            file.write(text)
            parts = [_join([*tally["parts"], part])]
            tally = {"blocks": tally["blocks"] + 1, "bytes": tally["bytes"] + len(text), "parts": parts}
            show(tally["blocks"])
            if checkpoint.due or tally["blocks"] == len(blocks):
                file.flush()
                os.fsync(file.fileno())
                checkpoint.save(labelled=tally)
    result: dict[str, Any] = tally["parts"][0]
    return result


def _label(
    curves: Prepared, number: int, clustering: Clustering, share: float
) -> tuple[bytes, dict[str, Any]]:
    with Threads(1):
        columns = describe_curves(curves, clustering)
    odd = columns["outlier"].astype(bool)
    even = np.flatnonzero(np.random.default_rng(number).random(len(curves)) < share)
    listed = np.flatnonzero(odd | (columns["cluster"] < 0))[:_LISTED_ODD_RUNS]
    return label_bytes(columns, header=number == 0), {
        "totals": count_runs(columns),
        "odd": {name: column[listed] for name, column in columns.items()},
        "even": {name: column[even] for name, column in columns.items()},
        "values": curves.raw(even),
    }


def _join(parts: list[dict[str, Any]]) -> dict[str, Any]:
    odd = join_columns([part["odd"] for part in parts])
    return {
        "totals": {name: sum(part["totals"][name] for part in parts) for name in parts[0]["totals"]},
        "odd": {name: column[:_LISTED_ODD_RUNS] for name, column in odd.items()},
        "even": join_columns([part["even"] for part in parts]),
        "values": np.concatenate([part["values"] for part in parts]),
    }
