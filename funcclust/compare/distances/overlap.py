"""Compare a partial curve with others on its own span, where what is compared depends on the span.

A level, a spread or a sorted list of values changes when a curve is cut short. So the rivals of a
partial curve are cut to its span first, and only then turned into what is compared.
"""

from collections.abc import Callable, Iterator

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, Span, column_median, squared_distances
from funcclust.curves.gaps import interpolated
from funcclust.curves.source import Layout

Vectors = Callable[[Floats, Layout], list[Floats]]
_SPAN_BITS = 4  # Spans are rounded inwards to this many binary digits, so that many curves share one.
_CACHED_BYTES = 32 << 20
_LEEWAY = 1.5  # A curve passes for a member of a group up to this many times its members' squared spacing.
_NEAR = 0.25  # A curve's neighbourhood is the least ball that holds this share of some group.
_LEAST_ODDS = 0.1  # A rival group must be at least this many times as well represented there.


def bridged(raw: Floats, layout: Layout) -> Floats:
    """Return flat curves with a straight line across each gap that has values on both sides."""
    return interpolated(layout.unflatten(raw), layout.grid.x, hold_ends=False).reshape(raw.shape)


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
    if span == (0, len(layout.grid)):
        return raw, layout
    shorter = layout.at(slice(*span))
    return layout.unflatten(raw)[..., slice(*span)].reshape(len(raw), shorter.size), shorter


class SpanNeighbours:
    """Measures partial curves against reference curves.

    `view` turns flat curves and their layout into sets of vectors, such as one for each variable, whose
    Euclidean distance is the one to use. Each set then counts equally.
    """

    def __init__(self, references: Floats, layout: Layout, view: Vectors) -> None:
        self.references, self._layout, self._view = bridged(references, layout), layout, view
        self._viewed: dict[Span, list[tuple[Floats, Floats, float]]] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_viewed": {}}

    def squares(self, raw: Floats) -> Floats:
        """Return (n_curves, n_references) squared distances; infinite where a reference is too short."""
        squares = np.empty((len(raw), len(self.references)))
        for span, rows in shared_spans(raw, self._layout):
            squares[rows] = self._on_span(span, bridged(raw[rows], self._layout))
        return squares

    def whole_squares(self, raw: Floats) -> Floats:
        """Return the `squares` of curves that are known to have no gaps."""
        return self._on_span((0, len(self._layout.grid)), raw)

    def plausible(self, raw: Floats, groups: Integers, n_groups: int) -> Mask:
        """Return (n_curves, n_groups): the groups of references in which each curve could pass for one."""
        plausible = np.zeros((len(raw), n_groups), bool)
        for span, rows in shared_spans(raw, self._layout):
            squares = self._on_span(span, bridged(raw[rows], self._layout))
            among = self._on_span(span, self.references)
            among[(groups[:, None] != groups) | np.eye(len(groups), dtype=bool)] = np.inf
            spacing = np.nan_to_num(among.min(axis=1), posinf=0)
            columns = [squares[:, groups == group] for group in np.unique(groups)]
            radii = [np.quantile(own, _NEAR, axis=1, method="higher") for own in columns]
            radius = np.min(radii, axis=0)[:, None]
            for group, own in zip(np.unique(groups), columns, strict=True):
                reach = np.maximum(spacing[groups == group].max(), squares.min(axis=1))
                nearest, share = own.min(axis=1), ((own <= radius).sum(axis=1) + 0.5) / own.shape[1]
                passes = np.isfinite(nearest) & (nearest <= _LEEWAY * reach + 1e-9)
                plausible[rows, group] = passes & (share >= _LEAST_ODDS * _NEAR)
        return plausible

    @np.errstate(invalid="ignore", over="ignore")
    def _on_span(self, span: Span, raw: Floats) -> Floats:
        if (known := self._viewed.get(span)) is None:
            known = [_standardized(part) for part in self._view(*cut_to(span, self.references, self._layout))]
            if len(self._viewed) * self.references.nbytes < _CACHED_BYTES:
                self._viewed[span] = known
        squares = np.zeros((len(raw), len(self.references)))
        parts = self._view(*cut_to(span, raw, self._layout))
        for part, (theirs, origin, factor) in zip(parts, known, strict=True):
            ours = (part - origin) * factor
            some = squared_distances(ours, theirs)
            if np.isnan(some.sum()):
                # A variable that the curve lacks does not count. A reference that lacks one is no rival.
                some = np.where(np.isnan(ours).any(axis=1, keepdims=True), 0, np.nan_to_num(some, nan=np.inf))
            squares += some
        # Rounding keeps the order of tied references independent of the other curves in a batch.
        return squares.round(9)


def _standardized(vectors: Floats) -> tuple[Floats, Floats, float]:
    """Return the vectors about their median with a usual length of 1, and that origin and factor."""
    origin = column_median(vectors)
    lengths = np.sort(np.linalg.norm(vectors - origin, axis=1))
    lengths = lengths[lengths > 1e-12 * np.abs(origin).max()]
    factor = 1 / float(lengths[len(lengths) * 3 // 4]) if len(lengths) else 0.0
    return (vectors - origin) * factor, origin, factor
