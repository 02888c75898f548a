"""Wilks's limit: the level that most runs stay within, from the order of their extremes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import bdtrc

from funcclust.analysis.bounds.counting import wilks
from funcclust.analysis.explaining import attached_inputs, table_of_inputs
from funcclust.analysis.measuring import measure
from funcclust.analysis.verdicts import Evidence
from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.io.inputs.columns import aimed_rows
from funcclust.io.inputs.join import matched
from funcclust.words import percent

Launched = tuple[pd.DataFrame, str | list[str] | None]  # The table of inputs, and its id column.


class Wilks(NamedTuple):
    """One of Wilks's limits. Where it is not known, the level is NaN, and `reason` says why."""

    level: float
    row: int
    order: int
    n_undecided: int
    reason: str

    @classmethod
    def of(cls, bounds: Floats, doubts: Integers, coverage: float, confidence: float) -> "Wilks":
        """Find the limit on some upper bounds. A run in doubt counts as if it passed every level."""
        n_runs, n_undecided = len(bounds), int(np.count_nonzero(doubts))
        order = np.count_nonzero(bdtrc(np.arange(n_runs), n_runs, 1 - coverage) >= confidence * (1 - 1e-14))
        if order <= n_undecided:
            told = f"It needs {wilks(coverage, confidence, n_undecided + 1):,} runs"
            if n_undecided:
                told += (
                    f", since {n_undecided:,} may have gone further than was seen. Without those, "
                    f"{wilks(coverage, confidence):,} are enough"
                )
            return cls(np.nan, -1, int(order), n_undecided, f"{told}.")
        row = int(np.argsort(-np.where(doubts, np.inf, bounds), kind="stable")[order - 1])
        if doubts[row] or bounds[row] == np.inf:
            return cls(np.nan, -1, int(order), n_undecided, "Too many runs are infinite.")
        return cls(float(bounds[row]), row, int(order), n_undecided, "")


def tolerance_limit(
    X: Any,
    coverage: float = 0.95,
    confidence: float = 0.95,
    *,
    grid: Any = None,
    by: Any = None,
    inputs: Any = None,
    run: str | list[str] | None = None,
    ends: str = "auto",
) -> xr.Dataset:
    """Return Wilks's one-sided limits on each variable's peak and trough.

    With the given `confidence`, a share `coverage` of all possible runs have their peak at or below
    ``upper``. Likewise, that share have their trough at or above ``lower``. Each statement holds on its own,
    and assumes independent runs. A run that `exceedance` would call undecided is counted as if it passed
    every level. If there are too many such runs, the limit is NaN, and ``reason`` says how many it needs.

    Parameters
    ----------
    by
        A cluster for each run. The limits then have a dimension ``cluster``.
    grid, inputs, run, ends
        As for `exceedance`. A row of the inputs without a curve could be in any cluster, and counts in each.

    Returns
    -------
    xarray.Dataset
        For each variable: the limits ``upper`` and ``lower``, the runs ``upper_run`` and ``lower_run`` that
        set them, and the number ``n_undecided`` of undecided runs. ``order`` is the rank of the limit among
        the ``n_runs`` runs: 1 for the most extreme, 2 for the next, and so on. The limits hold up to the time
        ``until``, at which the runs' time was up; it is NaN if all runs end by an event.

    Examples
    --------
    >>> tolerance_limit(np.outer(np.arange(100), [0, 1]))["upper"].item()
    98.0
    """
    needed, runs = wilks(coverage, confidence), measure(X, grid, lambda *_: None)
    _, absent, random = launched_runs(runs.names, inputs, X, run)
    evidence, n_runs = Evidence(runs, runs.endings(ends), len(absent)), int(random.sum())
    if n_runs < needed:
        raise ValueError(
            f"A limit that covers {percent(coverage)} of the runs with {percent(confidence)} confidence "
            f"needs {needed:,} runs, and there are {n_runs:,}. Add runs, or lower the coverage or the "
            "confidence."
        )
    variables, names = list(runs.layout.variables), np.append(runs.names.astype(str), "")

    def limits(rows: Array) -> xr.Dataset:
        table: dict[str, Any] = {}
        sides = []
        for name, sign in (("upper", 1), ("lower", -1)):
            reaches = (evidence.reach(variable, sign) for variable in range(len(variables)))
            side = [Wilks.of(tops[rows], doubts[rows], coverage, confidence) for _, tops, doubts in reaches]
            table[name] = [sign * each.level for each in side]
            table[f"{name}_run"] = [names[-1 if each.row < 0 else rows[each.row]] for each in side]
            sides.append(side)
        worse = [
            max(pair, key=lambda each: (each.n_undecided, each.reason)) for pair in zip(*sides, strict=True)
        ]
        table["n_undecided"] = [each.n_undecided for each in worse]
        table["reason"] = [each.reason for each in worse]
        until = runs.layout.grid.times_at(np.fmin.reduce(evidence.clock_ends[rows], keepdims=True))[0]
        columns = {name: ("variable", column) for name, column in table.items()}
        scalars = {"order": worse[0].order, "n_runs": len(rows), "until": until}
        return xr.Dataset(columns | scalars, {"variable": variables})

    if by is None:
        found = limits(np.flatnonzero(random))
    else:
        labels = evidence.padded(labels_of(by, runs.names).astype(object), -1)
        clusters = pd.Index(np.unique(labels[labels != -1]).tolist(), name="cluster")
        members = (random & ((labels == each) | (labels == -1)) for each in clusters)
        found = xr.concat([limits(np.flatnonzero(each)) for each in members], clusters)
    return found.assign_attrs(coverage=coverage, confidence=confidence)


def launched_runs(
    names: Array, inputs: Any, X: Any, run: str | list[str] | None
) -> tuple[Launched | None, list[str], Mask]:
    """Return the inputs, the ids of their rows that have no curve, and which runs are a random sample.

    The mask covers the runs that have a curve, and then those that have none.
    """
    if inputs is None and attached_inputs(X) is None:
        return None, [], np.ones(len(names), bool)
    table, run = table_of_inputs(inputs, X, names, run)
    joined, aimed = matched(table, names, run)[1], np.append(aimed_rows(table), False)
    absent, rows = joined.unmatched_ids, joined.unmatched_rows
    aimed = aimed[np.append(joined.rows, [rows.get(each, -1) for each in absent]).astype(int)]
    if aimed.all():
        raise ValueError(
            "All these runs were aimed, so they give no share and no limit. Add the runs that were drawn at "
            "random, or ask a surrogate for the probability."
        )
    return (table, run), absent, ~aimed


def labels_of(by: Any, names: Array, argument: str = "by") -> Array:
    """Return the cluster of each run. A Series whose index names the runs is matched by name."""
    has_own_index = isinstance(by, pd.Series) and by.index.is_unique and len(by) == len(names)
    if has_own_index and by.index.isin(names).all():
        by = by.reindex(names)
    labels = np.asarray(getattr(by, "labels_", by))
    if labels.shape != names.shape:
        raise ValueError(
            f"{argument} has shape {labels.shape}. Give one cluster for each of the {len(names):,} runs."
        )
    return labels
