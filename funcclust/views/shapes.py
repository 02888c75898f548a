"""Views of a curve's shape: its derivatives, or the curve without its level and spread."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from funcclust.arrays import Floats
from funcclust.compiled.jit import frozen, kernel
from funcclust.curves.geometry import observed_mean
from funcclust.curves.grid import Grid
from funcclust.curves.source import Layout
from funcclust.curves.stencil import Stencil
from funcclust.curves.view import View
from funcclust.distances.overlap import SpanNeighbours

_NORMALIZATIONS = (None, "center", "zscore")
_AVERAGED = 8


@dataclass(frozen=True)
class Shapes(View):
    """Turns curves into features: first the derivative, then the normalisation of each variable."""

    derivative: int = 0
    normalize: str | None = None
    # Curves as given. A partial curve is normalised like the nearest of these on its own span.
    anchors: Floats | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.derivative not in (0, 1, 2):
            raise ValueError(f"derivative is {self.derivative!r}. Give 0, 1 or 2.")
        if self.normalize not in _NORMALIZATIONS:
            raise ValueError(f"normalize is {self.normalize!r}. Choose among {_NORMALIZATIONS}.")

    @property
    def needs_anchors(self) -> bool:
        return self.normalize is not None

    def anchored(self, raw: Floats) -> View:
        longest_first = np.argsort(np.isnan(raw).sum(axis=1), kind="stable")
        return replace(self, anchors=raw[longest_first]) if self.needs_anchors else self

    def apply(self, raw: Floats, layout: Layout) -> Floats:
        if len(layout.grid) <= self.derivative:
            raise ValueError(
                f"derivative={self.derivative} needs more than {len(layout.grid)} points a curve."
            )
        features = self._alone(raw, layout)
        if self.anchors is None or not len(rows := np.flatnonzero(np.isnan(features.sum(axis=1)))):
            return features
        neighbours, anchors = self._anchor_features(layout)
        squares, features = neighbours.squares(raw[rows]), features.copy()
        served = np.isfinite(squares).any(axis=1)
        nearest = _nearest_mean(anchors, squares[served])
        features[rows[served]] = self._like(nearest, features[rows[served]], layout)
        return frozen(features)

    def vectors(self, raw: Floats, layout: Layout) -> Floats:
        return super().vectors(self._alone(raw, layout), layout)

    def _like(self, anchors: Floats, features: Floats, layout: Layout) -> Floats:
        """Give each partial curve the level and spread of its anchor, where both were observed."""
        own, theirs, weights = layout.unflatten(features), layout.unflatten(anchors), layout.grid.weights
        both = np.array([own + 0 * theirs, theirs + 0 * own])
        levels = np.nan_to_num(observed_mean(both, weights))[..., None]
        own = own - levels[0]
        if self.normalize == "zscore":
            ours, others = observed_mean(np.square(both - levels), weights)[..., None]
            own *= np.sqrt(np.divide(others, ours, out=np.ones_like(ours), where=ours > 0))
        return np.asarray(own + levels[1]).reshape(features.shape)

    @cached_property
    def _known(self) -> list[tuple[SpanNeighbours, Floats]]:
        return []

    def _anchor_features(self, layout: Layout) -> tuple[SpanNeighbours, Floats]:
        """Partial anchors follow longer ones, so a regime whose runs all stop early stays together."""
        assert self.anchors is not None
        if not self._known:
            neighbours = SpanNeighbours(self.anchors, layout, self.vectors)
            features = self._alone(self.anchors, layout).copy()
            rows = np.flatnonzero(np.isnan(features.sum(axis=1)))
            for row, squares in zip(rows, neighbours.squares(self.anchors[rows]), strict=True):
                if np.isfinite(squares[:row]).any():
                    features[row] = self._like(
                        _nearest_mean(features, squares[None, :row]), features[[row]], layout
                    )
            self._known.append((neighbours, features))
        return self._known[0]

    def _alone(self, raw: Floats, layout: Layout) -> Floats:
        grid = layout.grid
        values = layout.unflatten(raw)
        if 0 < self.derivative < len(grid):
            values = _differentiate(values, grid, int(self.derivative))
        if self.normalize:
            rows, values = frozen(values).reshape(-1, len(grid)), np.empty(values.shape)
            _normalize(rows, grid.weights, self.normalize == "zscore", values.reshape(rows.shape))
        return frozen(values.reshape(raw.shape))


def shape_view(derivative: int, normalize: str | None) -> View:
    """Return the view that these options name."""
    shapes = Shapes(derivative, normalize)
    return View() if shapes == Shapes() else shapes


def _nearest_mean(anchors: Floats, squares: Floats) -> Floats:
    """Average each curve's few nearest anchors. Curves that all followed one would pass for a regime."""
    nearest = np.argsort(squares, axis=1)[:, :_AVERAGED]
    near = np.take_along_axis(squares, nearest, 1)
    sums, counts = np.zeros((2, len(squares), anchors.shape[1]))
    for rows, close in zip(nearest.T, (near <= 4 * near[:, :1]).T, strict=True):
        counted = close[:, None] & ~np.isnan(anchors[rows])
        sums, counts = sums + np.where(counted, anchors[rows], 0), counts + counted
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def _differentiate(values: Floats, grid: Grid, order: int) -> Floats:
    """Return derivatives; those of a curve with gaps are taken over the points that it has."""
    result = values
    for _ in range(order):
        result = _derivative(grid)(result)
    for curve in map(tuple, np.argwhere(np.isnan(result.sum(axis=2)))):
        if len(seen := np.flatnonzero(~np.isnan(values[curve]))) > order:
            stencil, observed = Stencil.derivative(grid.x[seen]), values[curve][seen]
            for _ in range(order):
                observed = stencil(observed)
            result[curve][seen] = observed
    return result


@lru_cache(maxsize=4)
def _derivative(grid: Grid) -> Stencil:
    return Stencil.derivative(grid.x)


@kernel
def _normalize(rows: Floats, weights: Floats, standardize: bool, result: Floats) -> None:
    for i in range(len(rows)):
        total = length = square = 0.0
        for p in range(len(weights)):
            value, weight = rows[i, p], weights[p]
            total += weight * value if value == value else 0.0
            length += weight if value == value else 0.0
        level = total / length
        for p in range(len(weights)):
            gap, weight = rows[i, p] - level, weights[p]
            square += weight * gap * gap if gap == gap else 0.0
        spread = np.sqrt(square / length)
        factor = 1.0 if not standardize else 1 / spread if spread > 1e-14 * abs(level) else 0.0
        for p in range(len(weights)):
            result[i, p] = np.inf if abs(level) == np.inf else (rows[i, p] - level) * factor
