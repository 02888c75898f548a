"""Weighted curves on the fitted grid, as the flat rows that kernels read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from funcclust.arrays import Array, Floats, Integers, Span, cut
from funcclust.core.compiled.jit import frozen, kernel
from funcclust.core.compiled.threads import Threads
from funcclust.core.compiled.tiles import TILE
from funcclust.curves.accepted import as_sources
from funcclust.curves.gaps import usable
from funcclust.curves.geometry import observed_mean
from funcclust.curves.precision import is_state, printed_resolution, within_flicker
from funcclust.curves.record import Record
from funcclust.curves.sample import Sample, joined_names
from funcclust.curves.source import HeldSource, Layout, Rows, Source
from funcclust.curves.stencil import Stencil
from funcclust.curves.view import View, Viewed

Result = TypeVar("Result")
# A block that is converted must fit in the cache. One that is read in place is larger, to save calls.
_CONVERTED_BYTES = 2 << 20
_DIRECT_BYTES = 32 << 20
CACHED_BYTES = 4 << 20  # A block of this size stays in the cache from one step to the next.
_STORED_BYTES = 32 << 20  # A source that is not in memory is read in blocks of this size.
_MOST_JUDGED = 2048  # A state is told from flicker on at most this many curves.
_EXACT = 1e-3  # A state is not rounded. Its noise is this share of a step, since zero means unknown.


class Curves(ABC):
    """Weighted rows. Each is one curve, or the mean of a group of curves."""

    layout: Layout
    view: View
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    @abstractmethod
    def raw(self, rows: Rows) -> Floats:
        """Return flat curves in the user's units."""

    @abstractmethod
    def features(self, rows: Rows) -> Floats:
        """Return flat curves as they are compared."""

    @abstractmethod
    def sample(self, rows: Integers, weights: Floats) -> Sample:
        """Return a real curve for each row."""

    @abstractmethod
    def noise(self, rows: Integers) -> Floats:
        """Return the size that rounding has in each variable's features; NaN if these rows do not tell."""

    @abstractmethod
    def under(self, view: View) -> "Curves":
        """Return the same rows under another view, or under the same with other anchors."""

    def resolutions(self) -> list[float]:
        """Return the step to which each variable was rounded, if the source recorded that."""
        return []

    def record(self, rows: Rows) -> Record | None:
        """Return what is recorded of these runs beyond their values, on this layout."""
        return None

    def viewed(self, rows: Rows) -> Viewed:
        return self.view.of(self.raw(rows), self.layout)

    def real_features(self, rows: Integers) -> Floats:
        """Return the features of a real curve for each row."""
        return self.features(rows)

    def shares(self, rows: Rows) -> Floats | None:
        """Return the share of each row's weight that was observed at each point, for means."""
        return None

    def scatter(self, rows: Rows) -> Floats | None:
        """Return each variable's weighted sum of squared distances about each row, for means."""
        return None

    def counts(self, rows: Rows) -> Floats | None:
        """Return how many curves, and how many partial ones, each row stands for, for means."""
        return None

    @property
    def block_rows(self) -> int:
        """How many rows to read at once: a whole number of tiles."""
        # Even a modest source is cut into several blocks, so that every thread has one.
        n_bytes = min(max(len(self) * self.layout.size, _CONVERTED_BYTES), _DIRECT_BYTES)
        return rows_in(n_bytes, self.layout)

    def spans(self) -> list[Span]:
        return cut(len(self), self.block_rows)


def rows_in(n_bytes: int, layout: Layout) -> int:
    """Return the whole tiles of curves that fill about `n_bytes`."""
    return max(1, n_bytes // (8 * layout.size * TILE)) * TILE


class SourceCurves(Curves):
    """A source, brought onto a layout: the same variables in the same order, on the same grid."""

    def __init__(
        self,
        source: Source,
        layout: Layout | None = None,
        view: View | None = None,
        weights: Floats | None = None,
        first_number: int = 0,
    ) -> None:
        self.source, self.first_number = source, first_number
        self.layout = layout or source.layout
        self.view = view or View()
        self._weights = weights
        self._order = variable_order(source.layout, self.layout)
        self._interpolate = _interpolation(source.layout, self.layout)

    @classmethod
    def of_sample(
        cls, sample: Sample, layout: Layout, view: View, resolutions: Sequence[float] = ()
    ) -> "SourceCurves":
        """Return a sample as curves, with its weights, names and extremes."""
        record = replace(Record.blank(*sample.extremes.shape[:2]), extremes=sample.extremes)
        counted = sample.numbered and np.array_equal(sample.names, np.arange(len(sample.names)))
        names = None if counted else sample.names
        source = HeldSource(layout.unflatten(sample.values), layout, resolutions, names, record, None)
        return cls(source, layout, view, sample.weights)

    def __len__(self) -> int:
        return self.source.n_curves

    @cached_property
    def weights(self) -> Floats:  # type: ignore[override]
        """The weights, which are made on demand because a large source is only weighed part by part."""
        return np.ones(len(self)) if self._weights is None else self._weights

    def raw(self, rows: Rows) -> Floats:
        values = self.source.values(rows)[:, self._order]
        if self._interpolate is not None:
            values = self._interpolate(values)
        return _flat(values)

    def features(self, rows: Rows) -> Floats:
        return self.view.apply(self.raw(rows), self.layout)

    def under(self, view: View) -> "SourceCurves":
        return SourceCurves(self.source, self.layout, view, self._weights, self.first_number)

    def resolutions(self) -> list[float]:
        steps = self.source.resolutions
        return list(map(float, np.array(steps)[self._order])) if steps else []

    def names(self, rows: Rows) -> Array:
        """Return the curves' names; their numbers in the whole stream if they have none."""
        names = self.source.names(rows)
        return names if self.source.named else names + self.first_number

    def own_names(self) -> Array | None:
        """Return the names of all curves, unless they are only numbered."""
        return self.names(slice(None)) if self.source.named else None

    def record(self, rows: Rows) -> Record | None:
        if (record := self.source.record(rows)) is None:
            return None
        own = self.source.layout.grid
        shift = self.layout.grid.locate(own.values[:1])[0] - own.x[0] if own.given else 0
        return record.of_variables(self._order).retimed(lambda times: times + shift)

    def sample(self, rows: Integers, weights: Floats) -> Sample:
        extremes = extremes_of(self.record(rows), len(rows), self.layout)[..., :2].copy()
        return Sample(self.raw(rows), weights, self.names(rows), extremes, not self.source.named)

    def noise(self, rows: Integers) -> Floats:
        every_row, rows = rows, rows[:: len(rows) // 32 + 1]
        given = self.source.values(rows)
        recorded = self.source.resolutions or [0.0] * given.shape[1]
        steps = np.array([step or printed_resolution(given[:, i]) for i, step in enumerate(recorded)])
        narrow = np.flatnonzero([within_flicker(given[:, i], step) for i, step in enumerate(steps)])
        if len(narrow):
            values = self.source.values(every_row[:: len(every_row) * self.layout.stride // _MOST_JUDGED + 1])
            states = [column for column in narrow if is_state(values[:, column], steps[column])]
            steps[states] *= _EXACT
        steps = steps[self._order]
        if not self.view.identity:
            raw = self.raw(rows)
            signs = np.random.default_rng(0).choice([-1.0, 1.0], raw.shape)
            flicker = signs * steps.repeat(len(self.layout.grid))
            change = self.view.apply(raw + flicker, self.layout) - self.view.apply(raw, self.layout)
            squares = observed_mean(self.layout.unflatten(np.square(change)), self.layout.grid.weights)
            steps = np.sqrt(observed_mean(squares.T, np.ones(len(rows))))
        return np.where(steps > 0, steps, np.nan)

    @property
    def block_rows(self) -> int:
        direct = self.view.identity and self._interpolate is None and self.source.contiguous
        return super().block_rows if direct else rows_in(_CONVERTED_BYTES, self.layout)

    def spans(self) -> list[Span]:
        return super().spans() if self.source.in_memory else self.source.spans(_STORED_BYTES)

    def part(self, span: Span) -> "SourceCurves":
        """Return these rows, read into memory unless they are there already."""
        return self.without_values(span)(self.source.values(slice(*span)))

    def map(self, work: Callable[["SourceCurves"], Result], threads: Threads) -> Iterator[Result]:
        """Yield `work` of each block, in order."""
        spans = self.spans()
        if len(spans) == 1 and self.source.in_memory:
            return iter([work(self)])
        return threads.stream(lambda span: work(self.part(span)), spans)

    def without_values(self, span: Span) -> Callable[[Array], "SourceCurves"]:
        """Return all that is known of these rows but their values, as a function that takes the values."""
        source, rows = self.source, slice(*span)
        names = source.names(rows) if source.named else None
        weights = None if self._weights is None else self._weights[rows]
        labels = (source.layout, source.resolutions, names, source.record(rows), source.reasons(rows))
        return partial(_held, labels, (self.layout, self.view, weights, self.first_number + span[0]))


def extremes_of(record: Record | None, n_rows: int, layout: Layout) -> Floats:
    """Return (n_rows, n_variables, 4): the recorded least and greatest values and their times, or NaN."""
    if record is None:
        return np.full((n_rows, len(layout.variables), 4), np.nan)
    return np.concatenate([record.extremes, record.times], axis=2)


def _held(labels: tuple[Any, ...], settings: tuple[Any, ...], values: Array) -> SourceCurves:
    return SourceCurves(HeldSource(values, *labels), *settings)


def prepare(X: Any, grid: Any, layout: Layout, view: View) -> Iterator[SourceCurves]:
    """Yield each block of `X` on a fitted layout, with unnamed curves numbered throughout."""
    first = 0
    for source in as_sources(X, grid):
        yield SourceCurves(source, layout, view, None, first)
        first += source.n_curves


def concatenated(blocks: list[SourceCurves]) -> SourceCurves:
    """Return blocks of one layout as one set of curves in memory."""
    first, layout = blocks[0], blocks[0].layout
    if len(blocks) == 1:
        return first if first.source.in_memory else first.part((0, len(first)))
    every, n_variables = slice(None), len(layout.variables)
    values = layout.unflatten(np.concatenate([block.raw(every) for block in blocks]))
    named = any(block.source.named for block in blocks)
    names = joined_names([block.names(every) for block in blocks]) if named else None
    records = [block.record(every) or Record.blank(len(block), n_variables) for block in blocks]
    record = Record.join(records) if any(block.record(slice(1)) for block in blocks) else None
    source = HeldSource(values, layout, first.resolutions(), names, record, None)
    weights = np.concatenate([block.weights for block in blocks])
    return SourceCurves(source, layout, first.view, weights, first.first_number)


def _flat(values: Array) -> Floats:
    """Return (n, n_variables, n_points) values as C-ordered rows."""
    by_column = len(values) > 8 and values.strides[0] == values.itemsize and not values.flags.c_contiguous
    if by_column and values.dtype in (np.float32, np.float64):
        rows = np.empty(values.shape, values.dtype)
        view = np.asarray(values).view()
        view.flags.writeable = False
        _transpose(view, rows)
        values = rows
    return frozen(values).reshape(len(values), values.shape[1] * values.shape[2])


@kernel
def _transpose(values: Floats, rows: Floats) -> None:
    """Copy curves that are stored point by point, as DataFrames and NetCDF files keep them."""
    for variable in range(values.shape[1]):
        for first in range(0, values.shape[2], 8):
            for i in range(len(values)):
                for point in range(first, min(first + 8, values.shape[2])):
                    rows[i, variable, point] = values[i, variable, point]


def variable_order(given: Layout, fitted: Layout) -> slice | list[int]:
    """Return where the fitted variables are among the given ones, and check their units."""
    by_name = given.named and fitted.named and max(len(given.variables), len(fitted.variables)) > 1
    if by_name and not set(fitted.variables) <= set(given.variables):
        raise ValueError(
            f"The curves have the variables {given.variables}, but {fitted.variables} are needed."
        )
    if not by_name and len(given.variables) != len(fitted.variables):
        raise ValueError(
            f"The curves have {len(given.variables)} variables, but {len(fitted.variables)} are needed."
        )
    order = [given.variables.index(name) if by_name else i for i, name in enumerate(fitted.variables)]
    pairs = zip(fitted.variables, [given.units[i] for i in order], fitted.units, strict=True)
    for name, unit, wanted in [*pairs, (fitted.grid.name, given.grid.units, fitted.grid.units)]:
        # Case is spelling, except in a prefix: mW is not MW.
        prefixed = unit[1:] == wanted[1:] and unit[1:2].isupper()
        rescaled = prefixed and {unit[:1], wanted[:1]} in ({"m", "M"}, {"p", "P"})
        if unit and wanted and (unit.lower() != wanted.lower() or rescaled):
            raise ValueError(
                f"{name} is in {unit}, but was fitted in {wanted}. Convert its values to {wanted}, and "
                "change its units to match."
            )
    return slice(None) if order == list(range(len(given.variables))) else order


def _interpolation(given: Layout, fitted: Layout) -> Stencil | None:
    if given.grid.given:
        grid = fitted.grid
        if grid.matches(given.grid):
            return None
        # An end that falls short by a fraction of a step is rounding, not an early stop.
        return Stencil.interpolation(grid.place(given.grid), grid.x, slack=grid.weights / 2)
    if len(given.grid) != len(fitted.grid):
        raise ValueError(
            f"X has {len(given.grid)} features, but {fitted.owner} is expecting {len(fitted.grid)} "
            "features as input: one for each point of the fitted grid. Pass grid= for another grid."
        )
    return None


def sample_of(X: Any, grid: Any, layout: Layout | None, quota: int, seed: int = 0) -> tuple[Sample, Layout]:
    """Return up to `quota` usable curves from all over `X`, on `layout` or else on their own."""
    rng, parts, n_seen = np.random.default_rng(seed), list[Sample](), 0
    for source in as_sources(X, grid):
        curves = SourceCurves(source, layout, first_number=n_seen)
        layout, n_kept = curves.layout, min(quota, n_seen)
        n_seen += len(curves)
        # Each block takes the place of its due share of the earlier ones, so all curves are equally likely.
        size = min(quota, n_seen)
        n_new = int(np.clip(rng.binomial(size, len(curves) / n_seen), size - n_kept, len(curves)))
        if n_new:
            kept = [part.take(_rows(n_kept, size - n_new, rng)) for part in parts]
            parts = [Sample.join([*kept, curves.sample(_rows(len(curves), n_new, rng), np.ones(n_new))])]
    assert layout is not None  # There is always a first source.
    good = usable(parts[0].values, layout)
    return parts[0] if good.all() else parts[0].take(good), layout


def _rows(n_rows: int, count: int, rng: np.random.Generator) -> Integers:
    return np.sort(rng.choice(n_rows, count, replace=False))
