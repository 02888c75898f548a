"""The runs of one window of time that count as evidence, with all the numbers that describe them."""

from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, Span, column_median
from funcclust.compare.bases.embedding import principal_axes
from funcclust.compare.distances.overlap import bridged
from funcclust.core.compiled.threads import Threads
from funcclust.curves.gaps import interpolated
from funcclust.curves.geometry import Geometry
from funcclust.curves.grid import first_and_last
from funcclust.curves.replicates import first_of_replicates
from funcclust.curves.sample import Sample
from funcclust.curves.stops import own_ends
from funcclust.curves.view import View
from funcclust.model.measures import STOP, Measure, TraitMeasure
from funcclust.regimes.designs import FEWEST_REPEATED, fresh_copies, shows_settings
from funcclust.regimes.strays import are_wild, drawn_in, lonely_runs
from funcclust.regimes.table import FINEST, SHAPES, Number, Table, described
from funcclust.regimes.valleys import Columns

AXES = 32
_SCORES = 3  # Of each variable.
_MOST_FAILING = 0.8  # If more runs stop early, that is how the runs end normally.
_MOST_COMPARED = 700  # Near copies are sought among up to this many runs, which takes all their distances.


class Space(NamedTuple):
    """The runs as points, on a span that nearly all runs of a node cover."""

    span: Span
    by_variable: list[Floats]
    radii: list[float]  # The size of each of those clouds.
    points: Floats  # All variables together.
    jump: Floats  # How far each run moves if its sharpest jump comes one point later.


class Evidence:
    """Leaves out killed runs, copies, and variables that repeat another. A `named` run is no copy.

    Unless `by_traits`, the runs are described only by their features in the `view`.
    """

    columns: Columns
    numbers: list[Number]

    def __init__(
        self,
        sample: Sample,
        rows: Integers,
        named: Mask,
        geometry: Geometry,
        view: View,
        by_traits: bool,
        threads: Threads,
    ) -> None:
        self.layout, self.view, self._by_traits = geometry.layout, view, by_traits
        self.threads = threads
        first, last = first_and_last(self.layout.times_seen(sample.values)[rows])
        start, stop = int(np.sort(first)[(len(rows) - 1) // 2]), int(np.sort(last)[len(rows) // 2])
        # If most runs share an end, the clock stopped them, and the few that go on are cut to it.
        self.span = start, 1 + (stop if np.mean(last == stop) > 0.5 else int(last.max()))
        self._raw, self._inside = bridged(sample.values, self.layout), self.layout.at(slice(*self.span))
        every = slice(None) if len(rows) == len(self._raw) else rows
        values = self.layout.unflatten(self._raw)[every, :, slice(*self.span)]
        last = np.clip(last, start, self.span[1] - 1) - start
        self.scales = geometry.scales * _distinct(values)
        whole = own_ends(values, last, self.scales > 0, threads)
        # If most stop at random, their own spans are all there is, but the durations say nothing.
        by_chance = whole.mean() < 0.5
        outline = np.dstack([values[..., :: self.layout.stride], *_extremes(values)])
        copies, is_varied = fresh_copies(outline.reshape(len(rows), -1))
        counts = np.maximum(copies, named[rows]) * ((whole | by_chance) & (first <= start))
        kept = np.repeat(np.arange(len(rows)), counts)
        levels = self._describe(rows[kept], last[kept], not by_chance)
        if is_varied and len(self.rows) <= _MOST_COMPARED and self.numbers:
            fresh = first_of_replicates(self.profiles(), False, FEWEST_REPEATED) | named[self.rows]
            if not fresh.all():
                levels = self._describe(self.rows[fresh], last[kept][fresh], not by_chance)
        # A variable that is only noise has no shape, and offers no more than one chance of a valley.
        shaped = zip(self.numbers, np.isfinite(self.columns.values).mean(axis=1) > 0.5, strict=True)
        telling = {n.variable for n, known in shaped if known and n.measure and n.measure.kind in SHAPES}
        self.n_telling = max(1, len(telling))
        self.ids = sample.names[self.rows]
        self.stopped = self._last < self._last.max()
        self.fails = self.stopped & (self.stopped.mean() < _MOST_FAILING) & (not by_chance)
        points = self.space(np.ones(len(self.rows), bool)).points
        self.lonely = lonely_runs(points) & ~self.fails & ~named[self.rows]
        self.tame = ~self.lonely | (not are_wild(self.lonely, points, levels))
        self.in_sweep = is_varied and shows_settings(self.columns)
        if self.in_sweep:  # Just above zero, the levels of a design are decades apart.
            self.numbers = [self.numbers[each] for each in np.flatnonzero(~self.columns.is_log)]
            self.columns = self.columns.take(~self.columns.is_log)

    def raw(self, runs: Mask | Integers) -> Floats:
        """Return the flat curves of some of these runs."""
        return self._raw[self.rows[runs]]

    def measured(self, measure: Measure, runs: Mask) -> Floats:
        return measure.of(self._raw, self.layout, self.rows[runs])

    def _describe(self, rows: Integers, last: Integers, timed: bool) -> Floats:
        """Measure the traits and sketch the curves of these runs. Return their peaks and troughs."""
        self.rows, self._last, self._spaces = rows, last, dict[int, Space]()
        grid, self._active = self._inside.grid, np.flatnonzero(self.scales).tolist()
        values, stride = self.layout.unflatten(self._raw)[..., slice(*self.span)], self.layout.stride
        parts, levels = [(Columns.of(np.zeros((0, len(rows))), np.zeros(0)), list[Number]())], [0 * last]
        self._rough, self._smooth = values[rows, :, ::stride], values[rows, :, ::stride]

        def describe(j: int) -> tuple[list[Table], Floats]:
            smooth, traits = values[rows, j], []
            if self._by_traits:
                rough, smooth, table = described(j, smooth, grid, self.span)
                self._rough[:, j], self._smooth[:, j] = rough[:, ::stride], smooth[:, ::stride]
                traits.append(table)
            return traits, np.multiply(_extremes(smooth), self.scales[j])

        for traits, extremes in self.threads.map(describe, self._active):
            parts, levels = parts + traits, [*levels, *extremes]
        if self._by_traits and timed and np.ptp(last):
            stops = Columns.of(grid.x[None, last], 1.5 * np.median(grid.weights, keepdims=True))
            parts.append((stops, [Number(-1, TraitMeasure(STOP, 0, self.span))]))
        self.columns = Columns.join([columns for columns, _ in parts])
        self.numbers = [each for _, numbers in parts for each in numbers]
        return np.transpose(levels)

    def profiles(self) -> Floats:
        """Return (n_runs, n_numbers): all traits, on like scales."""
        values = self.columns.values.T - column_median(self.columns.values.T)
        units = np.maximum(self.columns.spread, self.columns.resolution)
        return np.asarray(np.arcsinh(np.nan_to_num(values / units)))

    def space(self, among: Mask) -> Space:
        """Return all runs on the span that suits these."""
        stop = 1 + int(np.quantile(self._last[among], 0.05, method="lower")) // self.layout.stride
        stop = min(max(stop, 4), self._smooth.shape[2])
        if stop not in self._spaces:
            self._spaces[stop] = self._space_until(stop)
        return self._spaces[stop]

    def scores(self, among: Mask) -> Table:
        """Return the leading principal scores of each variable, on the axes of these runs."""
        space = self.space(among)
        points = np.stack(space.by_variable or [np.zeros((len(among), 0))], axis=1)
        own = drawn_in(points[among]).swapaxes(0, 1)
        axes = np.linalg.eigh(own.swapaxes(1, 2) @ own)[1][..., ::-1][..., :_SCORES]
        values = (axes.swapaxes(1, 2) @ points.transpose(1, 2, 0)).reshape(-1, len(among))
        radii = np.repeat(space.radii, axes.shape[2])
        numbers = [Number(variable) for variable in np.repeat(self._active, axes.shape[2]).tolist()]
        # A valley along a minor axis is set against the size of the whole cloud.
        columns = Columns.of(values, FINEST * radii)
        return columns._replace(spread=np.maximum(columns.spread, radii)), numbers

    def _space_until(self, stop: int) -> Space:
        stride = self.layout.stride
        layout = self._inside.at(slice(0, stop * stride, stride))
        weights = layout.grid.weights
        held = np.nan_to_num(interpolated(self._smooth[..., :stop], layout.grid.x))
        features = self.view.vectors(held.reshape(len(held), -1), layout)
        by_variable = self.threads.map(
            lambda j: on_axes(np.nan_to_num(features[j], posinf=0, neginf=0)), self._active
        )
        joint = [points * self.scales[j] for j, points in zip(self._active, by_variable, strict=True)]
        rough = self._rough[..., :stop]
        jumps = np.minimum(abs(np.diff(rough, 3)) / 2, abs(np.diff(rough))[..., 1:-1])
        jump = np.fmax.reduce(jumps, axis=2, initial=0) * self.scales * np.sqrt(np.median(weights))
        points = on_axes(np.hstack(joint)) if len(joint) > 1 else [*joint, np.zeros((len(held), 1))][0]
        span = self.span[0], self.span[0] + (stop - 1) * stride + 1
        radii = [np.linalg.norm(drawn_in(each), axis=1).max() for each in by_variable]
        return Space(span, by_variable, radii, points, np.linalg.norm(jump, axis=1) * self.view.identity)


def on_axes(points: Floats) -> Floats:
    """Return centred points on their leading principal axes."""
    points = points - column_median(points)
    if points.shape[1] <= AXES:
        return points
    tame = drawn_in(points)
    axes = principal_axes(tame / (abs(tame).max() or 1), AXES, np.random.default_rng(0))[0]
    return np.asarray(points @ axes.T)


def _extremes(values: Floats) -> tuple[Floats, Floats]:
    return np.fmax.reduce(values, axis=-1), np.fmin.reduce(values, axis=-1)


def _distinct(values: Floats) -> Mask:
    """Mark the variables that are not an earlier one again, in any unit."""
    if values.shape[1] == 1:
        return np.ones(1, bool)
    rows = values[:, :, :: values.shape[2] // AXES + 1].swapaxes(0, 1).reshape(values.shape[1], -1)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        same = np.abs(np.corrcoef(np.nan_to_num(rows - column_median(rows.T)[:, None]))) > 1 - 1e-9
    return np.asarray(~np.tril(same, -1).any(axis=1))
