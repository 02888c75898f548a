"""How a model of format 1 or 2 labels a curve: by the examples that it is most like, in several views."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, Span
from funcclust.compare.distances.overlap import SpanNeighbours, cut_to
from funcclust.curves.geometry import Geometry
from funcclust.curves.source import Layout
from funcclust.curves.view import View, Viewed
from funcclust.model.assigners import Assigner

_AGREEING = 3
_COVER = 0.05  # An example within this share of its squared distance to other groups from a kept one is idle.


@dataclass(frozen=True, eq=False)
class Lens:
    """One view of some variables on one span, and the groups that the examples form in it."""

    view: View
    columns: list[int]  # The variables that the view is given,
    scales: list[float]  # and the factor on each.
    span: Span
    groups: Integers  # Of each example; -1 for one that does not cover the span.
    inhabited: Mask  # (n_regimes, n_groups)

    def cut(self, raw: Floats, layout: Layout) -> tuple[Floats, Layout]:
        """Return what this lens reads of flat curves."""
        names, units = ([each[i] for i in self.columns] for each in (layout.variables, layout.units))
        narrow = replace(layout, variables=tuple(names), units=tuple(units))
        if len(names) < len(layout.variables):
            raw = layout.unflatten(raw)[:, self.columns].reshape(len(raw), narrow.size)
        return cut_to(self.span, raw, narrow)

    def vectors(self, raw: Floats, layout: Layout) -> list[Floats]:
        """Return curves that are already cut as one set of vectors."""
        parts = zip(self.view.vectors(raw, layout), self.scales, strict=True)
        return [np.hstack([part * scale for part, scale in parts if scale])]


class _Measurer:
    """Measures curves against the groups of one lens."""

    def __init__(self, lens: Lens, examples: Floats, layout: Layout) -> None:
        rows = np.flatnonzero(lens.groups >= 0)
        rows = rows[np.argsort(lens.groups[rows], kind="stable")]
        self._lens, self._layout, self._groups = lens, layout, lens.groups[rows]
        self._neighbours = SpanNeighbours(*lens.cut(examples[rows], layout), lens.vectors)
        self._needed = _covering(self._neighbours.whole_squares(self._neighbours.references), self._groups)
        self._few = SpanNeighbours(*lens.cut(examples[rows[self._needed]], layout), lens.vectors)

    def doubts(self, raw: Floats) -> Floats:
        """Return (n_curves, n_regimes): 0 within a regime's groups, 1/2 between, and 1 within others."""
        raw, inhabited = self._lens.cut(raw, self._layout)[0], self._lens.inhabited
        squares, gaps = np.empty((len(raw), inhabited.shape[1])), np.isnan(raw.sum(axis=1))
        if not gaps.all():
            found = self._few.whole_squares(raw[~gaps] if gaps.any() else raw)
            starts = np.searchsorted(self._groups[self._needed], np.arange(squares.shape[1]))
            squares[~gaps] = np.minimum.reduceat(found, starts, axis=1)
        if gaps.any():
            # Examples that are alike over the whole span may differ on a part of it, so all of them count.
            # One that is cut in the middle of an event can look like anything, so one alone proves nothing.
            found = self._neighbours.squares(raw[gaps])
            for group in range(squares.shape[1]):
                nearest = np.sort(found[:, self._groups == group], axis=1)[:, :_AGREEING]
                squares[gaps, group] = nearest.mean(axis=1)
        squares += 1e-12
        own, other = (
            np.column_stack([squares[:, some].min(axis=1, initial=np.inf) for some in side])
            for side in (inhabited, ~inhabited)
        )
        with np.errstate(invalid="ignore"):
            doubts = np.nan_to_num(1 / (1 + other / own), nan=0.5)
        # A regime that ends before this span is hardly less likely for what the lens shows.
        return np.asarray(np.where(inhabited.any(axis=1), doubts, doubts.min(axis=1, keepdims=True) + 0.01))

    def plausible(self, raw: Floats) -> Mask:
        raw, inhabited = self._lens.cut(raw, self._layout)[0], self._lens.inhabited
        groups = self._neighbours.plausible(raw, self._groups, len(inhabited.T))
        return np.asarray(groups @ inhabited.T | ~inhabited.any(axis=1))


def _covering(squares: Floats, groups: Integers) -> Mask:
    """Pick examples until every other one is far nearer to a picked one than to any other group."""
    alike = groups[:, None] == groups
    reach = _COVER * np.where(alike, np.inf, squares).min(axis=1)
    picked, covered = np.zeros((2, len(groups)), bool)
    for row in np.argsort(reach, kind="stable"):
        if not covered[row]:
            picked[row] = True
            covered |= alike[row] & (squares[row] <= reach)
    return picked


@dataclass(frozen=True, eq=False)
class NearestExample(Assigner):
    """Each lens has one vote, whatever its unit. A regime may be a chain in one and a dot in another."""

    geometry: Geometry  # Only its layout and its windows count.
    examples: Floats
    lenses: list[Lens]
    windows: Integers  # The number of the time window in which each regime lies.

    @cached_property
    def _measurers(self) -> list[_Measurer]:
        return [_Measurer(lens, self.examples, self.geometry.layout) for lens in self.lenses]

    def unlikeness(self, curves: Viewed) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):
            doubts = sum(measurer.doubts(curves.raw) for measurer in self._measurers)
        return np.asarray(np.where(self._in_window(curves), doubts, np.inf))

    def plausible(self, curves: Viewed) -> Mask:
        each = [measurer.plausible(curves.raw) for measurer in self._measurers]
        return np.asarray(np.all(each, axis=0) & self._in_window(curves))

    def _in_window(self, curves: Viewed) -> Mask:
        if self.geometry.n_windows == 1:
            return np.ones((len(curves.raw), 1), bool)
        return np.asarray(self.geometry.window_of(curves.raw)[:, None] == self.windows)
