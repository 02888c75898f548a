"""The table that `assign` returns: each curve's cluster, how clear that is, and whether the curve is odd."""

from typing import Any

import numpy as np

from funcclust.analysis.outliers import Fences
from funcclust.arrays import Floats
from funcclust.compiled.threads import Threads
from funcclust.curves.prepared import SourceCurves, prepare
from funcclust.curves.source import cut
from funcclust.curves.status import PARTIAL, SKIPPED, STATUS_NAMES, STOPS, inspect_rows, why_unusable
from funcclust.model.assigners import NearestCenter
from funcclust.model.clustering import Clustering
from funcclust.model.tables import Columns, join_columns

_CACHED_VALUES = 1 << 18  # Several temporaries of this size fit in the cache.


class RunDescriber:
    """Holds what describing curves takes, built once and light enough to send to a worker."""

    def __init__(self, clustering: Clustering) -> None:
        coreset, n_variables = clustering.coreset, len(clustering.layout.variables)
        self._clusters, self._projection = clustering.light(), clustering.projection
        self._fences = Fences(
            clustering.profiles,
            np.zeros(n_variables) if coreset is None else coreset.rounding,
            clustering.view.hides_gaps,
        )
        self._candidates = clustering.candidates

    def table(self, X: Any, grid: Any, threads: Threads) -> Columns:
        blocks = prepare(X, grid, self._clusters.layout, self._clusters.view)
        return join_columns([part for block in blocks for part in block.map(self.columns, threads)])

    def columns(self, curves: SourceCurves) -> Columns:
        """Return the columns for curves that are in memory."""
        spans = cut(len(curves), max(16, _CACHED_VALUES // curves.layout.size))
        extremes, reasons = curves.extremes(slice(None), len(curves)), curves.source.reasons(slice(None))
        columns = join_columns(
            [self._describe(curves.raw(slice(*span)), extremes[slice(*span)]) for span in spans]
        )
        if reasons is not None:
            given = reasons.astype(bool)
            columns["reason"][given] = reasons[given]
        return {"curve": curves.names(slice(None)), **columns}

    def _describe(self, raw: Floats, extremes: Floats) -> Columns:
        clusters, n_curves = self._clusters, len(raw)
        curves = clusters.viewed(raw)
        good, gaps = inspect_rows(raw, clusters.layout)
        labels, squares = clusters.assigner.compare(curves)
        labels[~good] = -1
        status = np.where(labels < 0, SKIPPED, gaps.any() and clusters.geometry.is_partial(raw))
        columns: Columns = {"cluster": labels, "status": STATUS_NAMES[status]}
        columns |= {name: np.full(n_curves, np.nan) for name in ("distance", "residual", "clarity")}
        columns |= {name: np.full(n_curves, "", object) for name in ("candidates", "outlier", "reason")}
        for i in np.flatnonzero(labels < 0):
            why = why_unusable(raw[i].reshape(clusters.layout.shape))
            columns["reason"][i] = why.removeprefix("it ") or "shares too few values with every centre"
        rows = np.flatnonzero(labels >= 0)
        if not len(rows):
            return columns
        if len(rows) < n_curves:
            curves, extremes, labels, squares = curves.take(rows), extremes[rows], labels[rows], squares[rows]
        own = squares[np.arange(len(rows)), labels]
        others = squares.T.copy()  # The least of a few long rows is quicker than that of many short ones.
        others[labels, np.arange(len(rows))] = np.inf
        rival = others.min(axis=0)
        columns["clarity"][rows] = 1 - np.sqrt(
            np.divide(own, rival, out=np.ones(len(own)), where=rival > own)
        )
        if not isinstance(clusters.assigner, NearestCenter):
            own = clusters.place(curves, labels)[1]
        columns["distance"][rows] = np.sqrt(own)
        tails = self._projection.tails(curves.features)
        columns["residual"][rows] = np.sqrt(tails @ np.square(clusters.geometry.scales))
        columns["outlier"][rows] = self._fences.reasons(
            curves.raw, clusters.aligned(curves.features, labels), extremes, labels
        )
        if len(short := np.flatnonzero(status[rows] == PARTIAL)):
            grid, ends = clusters.layout.grid, clusters.geometry.early_ends(curves.raw[short])
            for end in np.unique(ends[ends >= 0]):
                columns["reason"][rows[short[ends == end]]] = f"{STOPS} {grid.describe(grid.x[end])}"
            plausible = self._candidates.of(curves.take(short), labels[short], squares[short])
            for i, row in zip(rows[short], plausible, strict=True):
                columns["candidates"][i] = " ".join(map(str, np.flatnonzero(row))) if row.sum() > 1 else ""
        return columns
