"""Sums of whole curves by group, from which means and scatter follow exactly."""

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.core.compiled.jit import frozen, kernel
from funcclust.core.compiled.lanes import add_up, convert, load, prefetch, repeat, store, where_defined
from funcclust.core.compiled.tiles import TILE, aligned
from funcclust.curves.gaps import interpolated
from funcclust.curves.source import Layout

_LANES = TILE // 8
_AHEAD = 768  # The prefetch runs this many values ahead of the reading.
_NO_SHARES = frozen(np.empty((0, 0)))
_UNSEEN = 1e-10  # Adding and removing the same curves may leave this share of a weight.


class GroupSums:
    """Weighted sums about an anchor near each group, so that no digits cancel. Gaps count for nothing."""

    def __init__(self, anchors: Floats, layout: Layout) -> None:
        anchors = anchors.astype(np.float64, copy=False)
        if np.isnan(anchors.sum()):
            anchors = np.nan_to_num(interpolated(layout.unflatten(anchors), layout.grid.x), copy=False)
            anchors = anchors.reshape(len(anchors), -1)
        self.anchors, self.layout = frozen(anchors), layout
        self.sums, self.missing = aligned(anchors.shape, np.float64), np.zeros(anchors.shape)
        self.sums.fill(0)
        self.squares = np.zeros((len(anchors), len(layout.variables)))
        self.weights = np.zeros(len(anchors))
        self.has_gaps = False

    def take(self, groups: Integers) -> "GroupSums":
        taken = GroupSums(self.anchors[groups], self.layout)
        taken.sums[:], taken.missing, taken.has_gaps = self.sums[groups], self.missing[groups], self.has_gaps
        taken.squares, taken.weights = self.squares[groups], self.weights[groups]
        return taken

    def add(self, rows: Floats, weights: Floats, groups: Integers, shares: Floats | None = None) -> None:
        """Add flat curves; a negative weight removes one. Threads may add at once to different groups."""
        shares = _NO_SHARES if shares is None else frozen(shares)
        totals = (self.sums, self.missing, self.squares, self.weights)
        groups = np.ascontiguousarray(groups, np.int32)
        quadrature = self.layout.grid.weights
        if _add(frozen(rows), frozen(weights), groups, shares, quadrature, self.anchors, *totals):
            self.has_gaps = True

    def absorb(self, other: "GroupSums") -> None:
        """Add sums that were taken about the same anchors."""
        self.sums += other.sums
        self.squares += other.squares
        self.weights += other.weights
        if other.has_gaps:
            self.missing += other.missing
            self.has_gaps = True

    @staticmethod
    def total(parts: list["GroupSums"]) -> "GroupSums":
        total = GroupSums(parts[0].anchors, parts[0].layout)
        for part in parts:
            total.absorb(part)
        return total

    def observed(self) -> Floats:
        """Return the weight observed at each point of each group; NaN where there is none."""
        weights = self.weights[:, None]
        seen = weights - self.missing if self.has_gaps else weights
        return np.where(seen > _UNSEEN * np.abs(weights), seen, np.nan)

    def means(self) -> Floats:
        """Return each group's mean of what was observed."""
        means = self.sums / self.observed()
        means += self.anchors
        return means

    def scatter(self, centers: Floats | None = None) -> Floats:
        """Return each group's and variable's sum of squared distances to `centers`, or to the means."""
        seen, quadrature = self.observed(), self.layout.grid.weights
        if centers is None and not self.has_gaps:
            sums = self.layout.unflatten(self.sums)
            explained: Floats = np.einsum("gvp,gvp,p->gv", sums, sums, quadrature) / seen
            return np.maximum(self.squares - explained, 0)
        shift = self.sums / seen if centers is None else centers - self.anchors
        change = np.nan_to_num(shift * (seen * shift - 2 * self.sums))
        return np.asarray(np.maximum(self.squares + self.layout.unflatten(change) @ quadrature, 0))


@kernel
def _add(
    rows: Floats,
    weights: Floats,
    groups: Integers,
    shares: Floats,
    quadrature: Floats,
    anchors: Floats,
    sums: Floats,
    missing: Floats,
    squares: Floats,
    totals: Floats,
) -> bool:
    n_values, n_points = rows.shape[1], len(quadrature)
    zeros, ones = repeat(sums, 0, _LANES), repeat(sums, 1, _LANES)
    whole = 0 if len(shares) else n_points - n_points % _LANES
    has_gaps = False
    for i in range(len(rows)):
        group, weight = groups[i], weights[i]
        if group < 0 or weight == 0:
            continue
        totals[group] += weight
        for variable in range(squares.shape[1]):
            first = variable * n_points
            row, at = i * n_values + first, group * n_values + first
            lanes = holes = zeros
            for p in range(0, whole, _LANES):
                prefetch(rows, row + p + _AHEAD)
                gaps = convert(sums, load(rows, row + p, _LANES)) - load(anchors, at + p, _LANES)
                holes, gaps = where_defined(gaps, holes, ones), where_defined(gaps, gaps, zeros)
                store(sums, at + p, load(sums, at + p, _LANES) + gaps * repeat(sums, weight, _LANES))
                lanes += gaps * load(quadrature, p, _LANES) * gaps
            square = add_up(lanes)
            if add_up(holes):
                has_gaps = True
                for p in range(0, whole, _LANES):
                    values = convert(sums, load(rows, row + p, _LANES))
                    lost = where_defined(values, zeros, repeat(sums, weight, _LANES))
                    store(missing, at + p, load(missing, at + p, _LANES) + lost)
            for p in range(whole, n_points):
                gap = rows[i, first + p] - anchors[group, first + p]
                share = 0.0 if gap != gap else shares[i, first + p] if len(shares) else 1.0
                if share < 1:
                    missing[group, first + p] += weight * (1 - share)
                    has_gaps = True
                if share > 0:
                    sums[group, first + p] += weight * share * gap
                    square += quadrature[p] * share * gap * gap
            squares[group, variable] += weight * square
    return has_gaps
