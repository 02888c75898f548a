"""Put a table of inputs to a result. The package `rules` does the statistics."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from funcclust.arrays import Array
from funcclust.bases.embedding import principal_axes
from funcclust.curves.status import STOPS
from funcclust.model.clustering import Clustering

if TYPE_CHECKING:
    from funcclust.analysis.rules import Explanation


def explain_runs(
    clustering: Clustering, inputs: Any, table: Any = None, run: str | list[str] | None = None
) -> "Explanation":
    """Explain the fitted runs, or those of a `table` with the columns of `assign`."""
    from funcclust.analysis.rules import explain  # Its trees are slow to import.
    from funcclust.io import read_inputs

    inputs, runs = read_inputs(inputs) if isinstance(inputs, str | os.PathLike) else inputs, clustering.runs
    if table is not None:
        names, labels, reasons = (np.asarray(table[name]) for name in ("curve", "cluster", "reason"))
        stopped: Array = np.asarray(table["status"]) == "partial"
        stopped[stopped] = [STOPS in reason for reason in reasons[stopped]]
        undecided = np.asarray(table["candidates"]) != ""
    elif runs is None or runs.stopped is None or runs.undecided is None:
        raise ValueError(
            "This model does not hold the cluster of each run. Pass the curves too: explain(inputs, X)."
        )
    else:
        names = np.arange(len(runs.labels)) if runs.names is None else runs.names
        labels, stopped, undecided = runs.labels, runs.stopped, runs.undecided
    return explain(
        inputs, names, labels, stopped, decided=~undecided, run=run, random_state=clustering.seed % 2**32
    )


def explain_halves(clustering: Clustering, explanation: "Explanation") -> "Explanation | None":
    """Cut a continuum in two across its main direction, which tells the inputs that the curves respond to."""
    from funcclust.analysis.rules import explain

    profiles = clustering.profiles
    if len(rows := profiles.members(0)) < 2:
        return None
    offsets = np.nan_to_num(profiles.features[rows] - clustering.centers) * np.sqrt(
        clustering.geometry.weights
    )
    scores = offsets @ principal_axes(offsets, 8, np.random.default_rng(0))[0][0]
    inputs, names = explanation.table.drop(columns="cluster"), profiles.sample.names[rows]
    try:
        halves = explain(
            inputs, names, scores > np.median(scores), run="curve", random_state=clustering.seed % 2**32
        )
    except ValueError:  # None of the kept curves has inputs.
        return None
    return halves if len(halves.clusters) == 2 else None
