"""Explain a result by a table of inputs. The package `rules` does the statistics."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from funcclust.analysis.modes import modes_of
from funcclust.analysis.rules.explanation import Explanation
from funcclust.analysis.rules.study import explain
from funcclust.arrays import Array
from funcclust.io.inputs.columns import as_table, coordinates
from funcclust.io.inputs.join import BY_POSITION
from funcclust.model.clustering import Clustering


def explain_runs(
    clustering: Clustering,
    inputs: Any,
    table: Any = None,
    run: str | list[str] | None = None,
    curves: Any = None,
    sampled: bool = False,
) -> Explanation:
    """Explain the fitted runs, or those of a `table` with the columns of `assign`, which may be `sampled`.

    If `inputs` is None, they are the coordinates of `curves`.
    """
    runs = clustering.runs
    if table is not None:
        names, labels = (np.asarray(table[name]) for name in ("curve", "cluster"))
        stopped: Array = (np.asarray(table["ending"]) == "early") & (labels >= 0)
        undecided = np.asarray(table["candidates"]).astype(bool)
    elif runs is None or runs.stopped is None or runs.undecided is None:
        raise ValueError(
            "This model does not hold the cluster of each run. Pass the curves too: explain(inputs, X)."
        )
    else:
        names = np.arange(len(runs.labels)) if runs.names is None else runs.names
        labels, stopped, undecided = runs.labels, runs.stopped, runs.undecided
    # Without its undecided runs, a cluster that mostly consists of them would be another cluster.
    n_undecided, sizes = (np.bincount(labels + 1, weights) for weights in (undecided, None))
    decided = ~undecided | (2 * n_undecided > sizes)[labels + 1]
    if not isinstance(inputs, np.ndarray):  # One of an array's columns may hold the runs' numbers.
        inputs, run = table_of_inputs(inputs, curves, names, run)
    seed, all_runs = clustering.seed % 2**32, table is None or not sampled
    found = explain(inputs, names, labels, stopped, decided, seed, all_runs, run, clustering.names)
    if clustering.n_clusters > 1:
        return found
    return replace(found, modes=modes_of(clustering, *found.by_design()))


def attached_inputs(X: Any) -> Any:
    """Return the inputs that came with the curves, as coordinates of an empty Dataset; or None."""
    coords: Any = getattr(X, "coords", None)
    variables = getattr(coords, "variables", {})
    if not (names := [name for name, each in variables.items() if each.attrs.get("role") == "input"]):
        return None
    return coords.to_dataset().drop_vars([name for name in coords if name not in names])


def table_of_inputs(
    inputs: Any, X: Any, names: Array, run: str | list[str] | None
) -> tuple[pd.DataFrame, str | list[str] | None]:
    """Return the inputs as a table, and its id column if that is known. A bare array goes by position."""
    from funcclust.io import read_inputs

    if inputs is None and (inputs := coordinates(X, "input")).empty:
        raise ValueError(
            "No inputs came with the curves, or the model has not kept them. Give a table of them "
            "(--inputs), with one row a run."
        )
    elif isinstance(inputs, str | os.PathLike):
        return as_table(read_inputs(inputs)), run
    table = as_table(inputs)
    is_bare = isinstance(inputs, np.ndarray) and inputs.dtype.names is None and run is None
    if not (is_bare or table.equals(coordinates(X, "input"))):
        return table, run
    if len(table) != len(names):
        raise ValueError(
            f"There are {len(table):,} rows of inputs for {len(names):,} curves. Give one row for each curve."
        )
    return table.assign(**{BY_POSITION: names}), BY_POSITION
