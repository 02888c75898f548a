"""The table that `assign` returns: each curve's cluster, how clear that is, and whether the curve is odd."""

from typing import Any

import numpy as np

from funcclust.analysis.outliers import Fences
from funcclust.analysis.tables import ODD_VARIABLE, Columns, join_columns
from funcclust.arrays import Floats, cut
from funcclust.core.compiled.threads import SERIAL, Threads
from funcclust.curves.prepared import SourceCurves, extremes_of, prepare
from funcclust.curves.record import EARLY, ENDING_NAMES, Record
from funcclust.curves.status import PARTIAL, SKIPPED, STATUS_NAMES, Unusable, why_unusable
from funcclust.model.clustering import Clustering


class RunDescriber:
    """All that is needed to describe curves. It is built once, and is light enough to send to a worker."""

    def __init__(self, clustering: Clustering) -> None:
        coreset, n_variables = clustering.coreset, len(clustering.layout.variables)
        self._clusters, self._projection = clustering.light(), clustering.projection
        self._fences = Fences(
            clustering.profiles,
            None if clustering.wild is None else clustering.profiles_of(clustering.wild),
            np.zeros(n_variables) if coreset is None else coreset.rounding,
            clustering.view.hides_gaps,
        )
        self._names = clustering.names
        self._candidates, self._completeness = clustering.candidates, clustering.completeness

    def table(self, X: Any, grid: Any, threads: Threads) -> Columns:
        blocks = prepare(X, grid, self._clusters.layout, self._clusters.view)
        return join_columns([self.columns(block, threads) for block in blocks])

    def columns(self, curves: SourceCurves, threads: Threads = SERIAL) -> Columns:
        parts = [part for chunks in curves.map(self._by_chunk, threads) for part in chunks]
        columns = {"curve": curves.names(slice(None))} | join_columns(parts)
        if (reasons := curves.source.reasons(slice(None))) is not None:
            columns["reason"] = np.where(reasons.astype(bool), reasons, columns["reason"])
        if any(self._names):
            columns["name"] = np.array([*self._names, ""], object)[columns["cluster"]]
        return columns

    def _by_chunk(self, curves: SourceCurves) -> list[Columns]:
        record = curves.record(slice(None))
        chunks = (slice(*span) for span in cut(len(curves), max(32, self._fences.n_rows)))
        return [self._describe(curves.raw(rows), record and record.take(rows)) for rows in chunks]

    def _describe(self, raw: Floats, record: Record | None) -> Columns:
        clusters, n_curves = self._clusters, len(raw)
        curves = clusters.viewed(raw)
        labels, squares = clusters.compare(curves)
        partial, endings, ends = self._completeness.judge(raw, record)
        status = np.where(labels < 0, SKIPPED, partial)
        extremes = extremes_of(record, n_curves, clusters.layout)
        columns: Columns = {"cluster": labels.astype(np.int32), "status": STATUS_NAMES[status]}
        columns |= {name: np.full(n_curves, np.nan) for name in ("distance", "residual", "clarity")}
        blanks = {"candidates": (), "outlier": "", "reason": ""}
        columns |= {name: np.fromiter([blank], object).repeat(n_curves) for name, blank in blanks.items()}
        columns["ending"] = ENDING_NAMES[np.where(labels < 0, EARLY, endings)]
        columns[ODD_VARIABLE] = np.full(n_curves, -1, np.int32)
        for i in np.flatnonzero(labels < 0):
            why = why_unusable(raw[i].reshape(clusters.layout.shape))
            columns["reason"][i] = (why or Unusable.APART).value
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
        if not clusters.by_centers:
            own = clusters.place(curves, labels)[1]
        columns["distance"][rows] = np.sqrt(own)
        tails = self._projection.tails(curves.features)
        columns["residual"][rows] = np.sqrt(tails @ np.square(clusters.geometry.scales))
        aligned = clusters.aligned(curves.features, labels)
        for place, oddity in self._fences.reasons(curves.raw, aligned, extremes, labels).items():
            columns[ODD_VARIABLE][rows[place]], columns["outlier"][rows[place]] = oddity
        if len(short := np.flatnonzero(status[rows] == PARTIAL)):
            grid, ends = clusters.layout.grid, ends[rows[short]]
            for end in np.unique(ends[ends >= 0]):
                columns["reason"][rows[short[ends == end]]] = f"stops at {grid.describe(grid.x[end])}"
            plausible = self._candidates.of(curves.take(short), labels[short], squares[short])
            several = plausible.sum(axis=1) > 1
            for i, row in zip(rows[short[several]], plausible[several], strict=True):
                columns["candidates"][i] = tuple(np.flatnonzero(row).tolist())
        return columns
