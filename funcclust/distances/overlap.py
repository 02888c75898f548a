"""Compare a partial curve with others on its own span, where what is compared depends on the span.

A level, a spread or a sorted list of values changes when a curve is cut short. So the rivals of a
partial curve are cut to its span first, and only then turned into what is compared.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.curves.source import Layout, Span

_SPAN_BITS = 4  # Spans are rounded inwards to this many binary digits, so that many curves share one.
_CACHED_BYTES = 32 << 20
_LEEWAY = 1.5  # A curve passes for a member of a group up to this many times its members' squared spacing.


def bridged(raw: Floats, layout: Layout) -> Floats:
    """Return flat curves with a straight line across each gap that has values on both sides."""
    rows = raw.astype(np.float64).reshape(-1, len(layout.grid))
    seen, x = ~np.isnan(rows), np.abs(layout.grid.x - layout.grid.x[0])
    n_stretches = seen[:, 0] + (seen[:, 1:] & ~seen[:, :-1]).sum(axis=1)
    for i in np.flatnonzero(n_stretches > 1):
        rows[i] = np.interp(x, x[seen[i]], rows[i, seen[i]], np.nan, np.nan)
    return rows.reshape(raw.shape)


def shared_spans(raw: Floats, layout: Layout) -> Iterator[tuple[Span, Integers]]:
    """Yield ranges of grid points, each with the curves that cover it and little more."""
    seen, n_points = layout.times_seen(raw), len(layout.grid)
    first, stop = seen.argmax(axis=1), n_points - seen[:, ::-1].argmax(axis=1)
    step = 1 << np.maximum(np.frexp(stop - first)[1] - _SPAN_BITS, 0)
    first, stop = -(-first // step) * step, np.where(stop < n_points, stop // step * step, stop)
    keys = first * (n_points + 1) + stop
    for key in np.unique(keys):
        yield divmod(int(key), n_points + 1), np.flatnonzero(keys == key)


def cut_to(span: Span, raw: Floats, layout: Layout) -> tuple[Floats, Layout]:
    """Return flat curves on a range of their grid points, with their new layout."""
    shorter = replace(layout, grid=replace(layout.grid, values=layout.grid.values[slice(*span)]))
    return layout.unflatten(raw)[..., slice(*span)].reshape(len(raw), shorter.size), shorter


class SpanNeighbours:
    """Measures partial curves against reference curves.

    `view` turns flat curves and their layout into vectors (n_curves, n_variables, n_values) whose
    Euclidean distance is the one to use. Each variable then counts equally.
    """

    def __init__(self, references: Floats, layout: Layout, view: Callable[[Floats, Layout], Floats]) -> None:
        self._references, self._layout, self._view = bridged(references, layout), layout, view
        self._viewed: dict[Span, tuple[Floats, Floats, Floats]] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_viewed": {}}

    def squares(self, raw: Floats) -> Floats:
        """Return (n_curves, n_references) squared distances; infinite where a reference is too short."""
        squares = np.empty((len(raw), len(self._references)))
        for span, rows in shared_spans(raw, self._layout):
            squares[rows] = self._on_span(span, bridged(raw[rows], self._layout))
        return squares

    def plausible(self, raw: Floats, groups: Integers, n_groups: int) -> Mask:
        """Return (n_curves, n_groups): the groups of references in which each curve could pass for one."""
        plausible = np.zeros((len(raw), n_groups), bool)
        for span, rows in shared_spans(raw, self._layout):
            squares = self._on_span(span, bridged(raw[rows], self._layout))
            among = self._on_span(span, self._references)
            among[(groups[:, None] != groups) | np.eye(len(groups), dtype=bool)] = np.inf
            spacing = np.nan_to_num(among.min(axis=1), posinf=0)
            for group in np.unique(groups):
                reach = np.maximum(spacing[groups == group].max(), squares.min(axis=1))
                nearest = squares[:, groups == group].min(axis=1)
                plausible[rows, group] = np.isfinite(nearest) & (nearest <= _LEEWAY * reach + 1e-9)
        return plausible

    def _on_span(self, span: Span, raw: Floats) -> Floats:
        if (known := self._viewed.get(span)) is None:
            vectors = self._view(*cut_to(span, self._references, self._layout))
            whole = np.isfinite(vectors).all(axis=2, keepdims=True)
            counts = np.maximum(whole.sum(axis=0), 1)
            origin = np.where(whole, vectors, 0).sum(axis=0) / counts
            offsets = np.where(whole, vectors - origin, 0)
            spreads = np.sqrt(np.square(offsets).sum(axis=(0, 2))[:, None] / counts)
            factors = 1 / np.where(spreads > 1e-12 * np.abs(origin).max(axis=1)[:, None], spreads, np.inf)
            known = (vectors - origin) * factors, origin, factors
            if len(self._viewed) * self._references.nbytes < _CACHED_BYTES:
                self._viewed[span] = known
        references, level, gains = known
        viewed = (self._view(*cut_to(span, raw, self._layout)) - level) * gains
        squares = np.zeros((len(raw), len(references)))
        for ours, theirs in zip(viewed.swapaxes(0, 1), references.swapaxes(0, 1), strict=True):
            part = np.square(ours).sum(axis=1)[:, None] - 2 * ours @ theirs.T + np.square(theirs).sum(axis=1)
            # A variable that the curve lacks does not count. A reference that lacks one is no rival.
            squares += np.where(np.isfinite(ours).all(axis=1)[:, None], np.nan_to_num(part, nan=np.inf), 0)
        return np.maximum(squares, 0)
