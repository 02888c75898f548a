"""The curves that the page can draw, thinned so that their peaks survive."""

import base64
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from funcclust.analysis.plane import Plane
from funcclust.arrays import Array, Floats, Integers, cut
from funcclust.curves.clock import activity_times, clock
from funcclust.curves.prepared import SourceCurves, rows_in
from funcclust.curves.source import Layout
from funcclust.curves.traits import WrittenRuns
from funcclust.model.clustering import Clustering

MOST_DRAWN = 5000
_MOST_VALUES, _MOST_POINTS, _FEWEST_POINTS = 6_000_000, 1000, 16
_LANDMARKS = np.array([0.1, 0.5, 0.9])
_LARGEST = 1e300  # Values are clipped to this, so that their range is finite.
_HEAD = 24  # The figures that precede a run's values take as much room as this many values.


def bins_of(n_points: int, most: int) -> Integers | None:
    """Return where each bin starts, if there are too many points. A bin keeps two values."""
    return None if n_points <= most else 1 + np.arange((most - 2) // 2) * (n_points - 2) // ((most - 2) // 2)


def thinned(values: Floats, bins: Integers | None) -> Floats:
    """Keep both ends, and the least and the greatest value of each bin, in the order of its trend."""
    if bins is None:
        return values
    inner = values[..., :-1]
    low, high = np.fmin.reduceat(inner, bins, axis=-1), np.fmax.reduceat(inner, bins, axis=-1)
    first, last = inner[..., bins], inner[..., np.append(bins[1:], inner.shape[-1]) - 1]
    middle = low / 2 + high / 2  # It stands in for an end that is missing.
    falling = np.where(np.isnan(first), middle, first) > np.where(np.isnan(last), middle, last)
    pairs = np.stack([np.where(falling, high, low), np.where(falling, low, high)], axis=-1)
    return np.concatenate([values[..., :1], pairs.reshape(*values.shape[:-1], -1), values[..., -1:]], axis=-1)


@dataclass(frozen=True, eq=False)
class Drawn:
    """The runs that the page lists, and the curves that it draws. `rows` are their places in that list."""

    listed: pd.DataFrame
    ranks: Integers  # The listed runs get room in the plots in this order.
    bins: Integers | None
    rows: Integers
    values: Floats  # (n, n_variables, n_points)
    extremes: Floats  # (n, n_variables, 4): the raw trough and peak, and the time of each.
    leaves: Integers  # Where each listed run arrives at the bottom of the tree, or -1.
    plane: Plane
    places: Floats  # (n_listed, 2): each listed run in the plane, or NaN.

    @classmethod
    def gather(
        cls,
        clustering: Clustering,
        blocks: Iterable[tuple[SourceCurves, Integers]],
        listed: pd.DataFrame,
        ranks: Integers,
        leaves: Integers,
    ) -> "Drawn":
        """Draw the runs of the lowest `ranks`. Each block comes with its places in the table, or -1.

        The `leaves` that are not yet known are -1, and are filled in.
        """
        layout, labels = clustering.layout, listed["cluster"].to_numpy()
        n_variables = len(layout.variables)
        n_drawn = min(MOST_DRAWN, _MOST_VALUES // (n_variables * (_FEWEST_POINTS + _HEAD)) + 1, len(ranks))
        room = _MOST_VALUES // max(n_drawn * n_variables, 1) - _HEAD
        bins = bins_of(len(layout.grid), int(np.clip(room, _FEWEST_POINTS, _MOST_POINTS)))
        plane = _plane(clustering)
        points, done, parts = np.full((len(ranks), 2), np.nan), np.zeros(len(ranks), bool), []
        for curves, places in blocks:
            own = np.flatnonzero((places >= 0) & ~done[places])
            done[places[own]] = True
            last_rank = np.sort(ranks[places[own]])[:n_drawn].max(initial=-1)
            for rows in (own[slice(*span)] for span in cut(len(own), rows_in(8 << 20, layout))):
                raw, at = curves.raw(rows), places[rows]
                placed = labels[at] >= 0
                if placed.any():
                    features = clustering.aligned(clustering.viewed(raw[placed]).features, labels[at][placed])
                    points[at[placed]] = plane.place(features, labels[at][placed])
                if clustering.tree and (unknown := placed & (leaves[at] < 0)).any():
                    leaves[at[unknown]] = clustering.tree.walk(raw[unknown])[0]
                if not (wanted := ranks[at] <= last_rank).any():
                    continue
                raw, rows, at = raw[wanted], rows[wanted], at[wanted]
                values = layout.unflatten(raw).astype(float).clip(-_LARGEST, _LARGEST)
                record = WrittenRuns.on(layout.grid.x, values, curves.record(rows)).record
                extremes = np.dstack([record.extremes, record.times])
                parts.append((at, thinned(values, bins), extremes.clip(-_LARGEST, _LARGEST)))
                if sum(len(part[0]) for part in parts) > 2 * n_drawn:
                    parts = [_first(parts, ranks, n_drawn)]
        rows, values, extremes = _first(parts, ranks, n_drawn)
        return cls(listed, ranks, bins, rows, values, extremes, leaves, plane, points)

    def packed(self, column: int, layout: Layout, levels: int) -> str:
        """Return one variable, deflated, in base 64.

        For each run there are 13 doubles: its low and high end; 1 if those are logarithms; its trough and
        peak; and as indices of points their times, three landmarks, and its cluster's. Then come each run's
        steps from one point to the next, in `levels` of its range. Level 0 is a gap.
        """
        values = self.values[:, column].astype(float)
        least = np.fmin.reduce(values, axis=1)
        logged = (least > 0) & (np.fmax.reduce(values, axis=1) > 100 * least)
        labels = self.listed["cluster"].to_numpy()[self.rows]
        marks = _landmarks(values, thinned(clock(layout.grid.x)[0], self.bins), labels)
        values[logged] = np.log(values[logged])
        low, high = (np.nan_to_num(end.reduce(values, axis=1)) for end in (np.fmin, np.fmax))
        shares = (values - low[:, None]) / np.where(high > low, high - low, 1)[:, None]
        steps = np.diff(np.nan_to_num(1 + np.rint(shares * (levels - 1))), prepend=0).astype("<i2")
        x, (extremes, times) = thinned(layout.grid.x, self.bins), np.hsplit(self.extremes[:, column], 2)
        places = np.c_[np.interp(times, np.sort(x), np.argsort(x)), marks]
        heads = np.column_stack([low, high, logged, extremes, np.rint(4 * places) / 4])
        return base64.b64encode(zlib.compress(heads.astype("<f8").tobytes() + steps.tobytes(), 3)).decode()


def _plane(clustering: Clustering) -> Plane:
    """Return the plane of the runs that the model keeps, or of its centres if it keeps none."""
    kept, k = clustering.profiles, clustering.n_clusters
    rows = np.flatnonzero((kept.labels >= 0) & (kept.sample.weights > 0))
    if not len(rows):
        return Plane.of(clustering, clustering.centers, np.arange(k), np.ones(k))
    rows = rows[:: len(rows) // min(1024, rows_in(64 << 20, clustering.layout)) + 1]
    return Plane.of(clustering, kept.features[rows], kept.labels[rows], kept.sample.weights[rows])


def _first(
    parts: list[tuple[Array, Floats, Floats]], ranks: Integers, count: int
) -> tuple[Array, Floats, Floats]:
    """Join the parts, and keep the runs of the lowest ranks."""
    rows, values, extremes = map(np.concatenate, zip(*parts, strict=True))
    kept = np.sort(np.argsort(ranks[rows])[:count])
    return rows[kept], values[kept], extremes[kept]


def _landmarks(values: Floats, x: Floats, labels: Integers) -> Array:
    """Return each run's landmarks beside the median ones of its cluster. A partial run keeps its own time."""
    whole = np.flatnonzero(np.isfinite(values).all(axis=1))
    marks = np.zeros((len(values), 2, len(_LANDMARKS)))
    if len(whole) and len(x) > 3:
        times = activity_times(np.diff(values[whole]) / np.diff(x), x, _LANDMARKS)
        own = np.interp(times, x, np.arange(len(x)))
        usual = pd.DataFrame(own).groupby(labels[whole]).transform("median").to_numpy()
        marks[whole] = np.stack([own, usual], axis=1)
        # In a cluster that is nearly in step, stretching would only add the noise of the landmarks.
        for rows in (whole[labels[whole] == label] for label in np.unique(labels[whole])):
            if _scatter(values[rows], marks[rows]) >= 0.8 * _scatter(values[rows], marks[rows][:, [0, 0]]):
                marks[rows] = 0
    return marks.reshape(len(values), -1)


def _scatter(values: Floats, marks: Floats) -> float:
    """Return how far some runs are from their median once each has its landmarks moved."""
    points, last = np.arange(values.shape[1]), values.shape[1] - 1
    moved = [
        np.interp(np.interp(points, [0, *usual, last], [0, *own, last]), points, curve)
        for curve, (own, usual) in zip(values[:40], marks, strict=False)
    ]
    return float(abs(moved - np.median(moved, axis=0)).mean())
