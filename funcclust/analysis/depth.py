"""How central each curve is among the others, and the functional boxplot that follows from that."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from funcclust.arrays import Floats, Integers, check_memory
from funcclust.curves.accepted import as_source
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.source import Layout


def depth(X: Any, grid: Any = None) -> Floats:
    """Return the modified band depth of each curve (López-Pintado and Romo 2009).

    Depth measures how central a curve is. It is the share of the time that the curve lies between two curves
    of the set, averaged over all pairs and over the variables. The deepest curve is the median. Where a
    partial curve was not observed, it counts as outside every pair. A curve without values, or with infinite
    ones, gets NaN.

    Examples
    --------
    >>> depth([[0, 0], [1, 1], [2, 2], [3, 3]]).round(2).tolist()
    [0.5, 0.83, 0.83, 0.5]
    """
    return _depths(*_values(X, grid))


@dataclass(frozen=True, eq=False)
class Boxplot:
    """The functional boxplot of Sun and Genton (2011). Curves are (n_variables, n_points)."""

    layout: Layout
    curves: Floats
    median: Floats  # It is the deepest curve, and a complete one if there is any.
    box: Floats  # These two hold a lower and an upper edge.
    whiskers: Floats
    outliers: Integers

    @classmethod
    def of(cls, X: Any, grid: Any = None, share: float = 0.5, factor: float = 1.5) -> "Boxplot":
        """Find the boxplot that `plot.boxplot` describes."""
        from scipy.ndimage import maximum_filter1d

        if not (0 < share <= 1 and factor >= 0):
            raise ValueError(
                f"share is {share!r} and factor {factor!r}. Give a share above 0 and at most 1, and a factor "
                "of 0 or more."
            )
        values, layout = _values(X, grid)
        gaps = np.isnan(values).sum(axis=(1, 2))
        if gaps.min() == layout.size:
            raise ValueError("None of the curves has values to compare.")
        fullest = np.flatnonzero(gaps <= min(np.quantile(gaps, 0.25), layout.size - 1))
        order = fullest[np.argsort(-_depths(values[fullest], layout, True), kind="stable")]
        box = _envelope(values[order[: int(np.ceil(share * len(order)))]])
        # The box has no height before an event, and a run that is merely early must not be an outlier.
        heights = maximum_filter1d(np.nan_to_num(box[1] - box[0]), len(layout.grid) // 3 + 1)
        reach = factor * np.maximum(heights, 0.01 * heights.max(axis=1, keepdims=True))
        outside = ((values < box[0] - reach) | (values > box[1] + reach)).any(axis=(1, 2))
        median = order[np.isnan(values[order]).sum(axis=(1, 2)).argmin()]
        return cls(layout, values, values[median], box, _envelope(values[~outside]), np.flatnonzero(outside))


def _envelope(values: Floats) -> Floats:
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])


def _values(X: Any, grid: Any) -> tuple[Floats, Layout]:
    curves = SourceCurves(as_source(X, grid))
    check_memory(24 * len(curves) * curves.layout.size, f"The depth of {len(curves):,} curves")
    values = curves.layout.unflatten(curves.raw(slice(None)))
    infinite = np.asarray(np.isinf(values).any(axis=(1, 2)))
    return (np.where(infinite[:, None, None], np.nan, values) if infinite.any() else values), curves.layout


def _depths(values: Floats, layout: Layout, split_ties: bool = False) -> Floats:
    """Return the depths. A tie counts as inside the band, or with `split_ties` half on each side."""
    grid = layout.grid
    # Each point of an even grid counts the same, as in the usual definition, and so do the ends.
    steps = np.gradient(grid.x) if len(grid) > 1 else np.ones(1)
    (totals, lengths), span = np.zeros((2, len(values))), 0.0
    weights = np.tile(abs(steps), values.shape[1])
    for column, weight in zip(values.reshape(len(values), -1).T, weights, strict=True):
        seen = np.flatnonzero(~np.isnan(column))
        _, ranks, ties = np.unique(column[seen], return_inverse=True, return_counts=True)
        n, shared = len(seen), split_ties * (ties - 1) / 2
        below, above = np.cumsum(ties) - ties + shared, n - np.cumsum(ties) + shared
        outside = (below * (below - 1.0) + above * (above - 1.0)) / max(n * (n - 1), 1)
        totals[seen] += weight * (1 - outside)[ranks]
        lengths[seen] += weight
        span += weight * bool(n)
    return np.asarray(np.where(lengths > 0, totals, np.nan) / (span or 1))
