"""The numbers on which a tree of regimes splits: a trait, or the nearness to example runs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from funcclust.arrays import Floats, Mask, Span
from funcclust.compare.distances.overlap import SpanNeighbours, cut_to
from funcclust.compare.views.smoothing import smoothed
from funcclust.curves.angles import Angle
from funcclust.curves.grid import Grid
from funcclust.curves.source import Layout, Rows
from funcclust.curves.traits import TRAITS, WrittenRuns
from funcclust.curves.view import View
from funcclust.words import some

STOP = "stop"  # The one trait that belongs to no variable: the time of the last value.
_PURE = ("turns", "duty")  # These traits have no unit.


@dataclass(frozen=True)
class TraitMeasure:
    """One trait of one variable, on a span of the grid. A run must have no inner gaps."""

    kind: str
    variable: int
    span: Span
    width: float = 0.0  # The curve is first smoothed over this much time.
    angle: Angle | None = None

    def of(self, raw: Floats, layout: Layout, rows: Rows = slice(None)) -> Floats:
        x = layout.grid.x[slice(*self.span)]
        if self.kind == STOP:
            seen = layout.times_seen(raw[rows])[:, slice(*self.span)]
            return np.asarray(x[-1 - seen[:, ::-1].argmax(axis=1)], float)
        values = layout.unflatten(raw)[rows, self.variable, slice(*self.span)]
        values = values if self.angle is None else self.angle.unwrapped(values)
        values = smoothed(values, Grid(x), self.width)
        return np.asarray(TRAITS[self.kind].of(WrittenRuns.on(x, values[:, None]))[:, 0], float)

    def meaning(self, layout: Layout) -> str:
        """Say what is measured, as in "the peak of T"."""
        if self.kind == STOP:
            return "the time at which they end"
        return TRAITS[self.kind].meaning.format(_named(layout, [self.variable]))

    def conditions(self, threshold: float, layout: Layout) -> tuple[str, str]:
        """Say what holds below a threshold and above it, with the name that `funcclust.traits` takes."""
        grid = layout.grid
        if self.kind == STOP:
            sooner, later = (f"ends {when} {grid.roughly(threshold)}" for when in ("by", "after"))
            return (sooner, later) if grid.x[0] < grid.x[-1] else (later, sooner)
        unit = "" if self.kind in _PURE else layout.units[self.variable].removeprefix("-")
        if unit and self.kind.startswith("steepest"):
            unit += f"/{'s' if grid.values.dtype.kind in 'mM' else grid.units or grid.name}"
        how = [f"smoothed over {self.width:.2g} {grid.units}".rstrip()] * bool(self.width)
        how += ["unwrapped"] * (self.angle is not None)
        how += [f"up to {grid.roughly(grid.x[self.span[1] - 1])}"] * (self.span[1] < len(grid))
        below, above = (
            f"{self.kind}({layout.variables[self.variable]}) {side} {threshold:,.12g} {unit}".rstrip()
            + f" ({', '.join(how)})" * bool(how)
            for side in ("at most", "above")
        )
        return below, above


@dataclass(frozen=True, eq=False)
class Margin:
    """How much nearer a run is to the examples of the upper side than to the others, from -1 to 1."""

    view: View
    scales: list[float]  # The factor on each variable.
    span: Span
    examples: Floats
    upper: Mask
    layout: Layout
    like: tuple[str, str]  # The name of a typical run of each side.

    def vectors(self, raw: Floats, layout: Layout) -> list[Floats]:
        parts = zip(self.view.vectors(raw, layout), self.scales, strict=True)
        return [np.hstack([part * scale for part, scale in parts if scale])]

    @cached_property
    def _neighbours(self) -> SpanNeighbours:
        return SpanNeighbours(*cut_to(self.span, self.examples, self.layout), self.vectors)

    @np.errstate(invalid="ignore")
    def of(self, raw: Floats, layout: Layout, rows: Rows = slice(None)) -> Floats:
        raw, neighbours = cut_to(self.span, raw[rows], layout)[0], self._neighbours
        squares = neighbours.squares(raw) if np.isnan(raw.sum()) else neighbours.whole_squares(raw)
        lower, upper = (np.sqrt(squares[:, side].min(axis=1)) for side in (~self.upper, self.upper))
        return np.asarray((lower - upper) / (lower + upper))

    def meaning(self, layout: Layout) -> str:
        return self.view.of_what(_named(layout, np.flatnonzero(self.scales).tolist()))

    def conditions(self, threshold: float, layout: Layout) -> tuple[str, str]:
        below, above = (f"nearest to examples like {run} in {self.meaning(layout)}" for run in self.like)
        return below, above


Measure = TraitMeasure | Margin


def _named(layout: Layout, variables: list[int]) -> str:
    unnamed = layout.variables in (("value",), ("values",))
    return "the curves" if unnamed else some([layout.variables[each] for each in variables])
