"""Measure every run of any `X` as it was written, and judge how each ended."""

import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Floats, Integers
from funcclust.cautions import Caution
from funcclust.curves.accepted import as_sources, is_stream
from funcclust.curves.endings import EndRule, Tails, check_ends
from funcclust.curves.prepared import SourceCurves, variable_order
from funcclust.curves.record import EARLY, HIGH, LOW, TIME, UNJUDGED, Record
from funcclust.curves.sample import joined_names
from funcclust.curves.source import Layout
from funcclust.curves.traits import TRAITS, WrittenRuns
from funcclust.words import counted, some

Result = TypeVar("Result")
DURATION = "duration"
USUAL_TRAITS = ("peak", "trough", "final", "mean", "swing", "peak_time")
EDITED = (
    "The curves were edited after they were read, so what their files hold between the points of the grid is "
    "no longer known. To go by the grid alone, pass curves.assign_coords(resampled=False)."
)


@dataclass(frozen=True, eq=False)
class MeasuredRuns(Generic[Result]):
    """All the runs of an `X`. Times are positions on the grid of `layout`."""

    layout: Layout
    names: Array
    record: Record
    tails: Tails
    grid_ends: Floats  # The last point of each run's grid.
    parts: list[Result]  # What was asked of each block.
    is_joined: bool  # Whether the runs came as several blocks.

    def endings(self, ends: str) -> Integers:
        """Return how each run ended: as the curves say, unless they do not or `ends` overrules them."""
        check_ends(ends)
        record = self.record
        told = (record.ending != UNJUDGED) & (ends == "auto")
        if self.is_joined and told.all():
            # Blocks that were read apart each had an end time of their own, even a block of one crashed run.
            on_time = record.ending == TIME
            reached = EndRule.of(self.tails.take(on_time), "early").reaches_end(self.tails)
            return np.where(on_time & ~reached, EARLY, record.ending)
        if told.all():
            return record.ending
        on_own_grid = not (record.resampled.any() or np.isfinite(record.stretched).any())
        rule = EndRule.of(self.tails, ends, float(self.grid_ends.max()) if on_own_grid else None)
        return np.where(told, record.ending, rule.judge(self.tails))


def measure(
    X: Any, grid: Any, ask: Callable[[WrittenRuns, Layout], Result], endings: bool = True
) -> MeasuredRuns[Result]:
    """Put a question to each block on its own grid, so that no block loses what another's grid lacks."""
    layout, n_runs, blocks = None, 0, []
    for source in as_sources(X, grid):
        layout = layout or source.layout
        own, order = source.layout.grid, variable_order(source.layout, layout)
        if not own.given:
            SourceCurves(source, layout)  # Without times, blocks can only be matched point by point.
        x = layout.grid.locate(own.values) if own.given else layout.grid.x
        curves = SourceCurves(source, first_number=n_runs)
        n_runs += len(curves)
        for span in curves.spans():
            part = curves.part(span)
            if (record := part.source.record(slice(None))) is not None:
                record = record.of_variables(order).retimed(partial(np.add, x[0] - own.x[0]))
            runs = WrittenRuns.on(x, part.source.values(slice(None))[:, order], record)
            # Runs that all fill the only grid can show no cut-off.
            on_time = not is_stream(X) and (runs.record.end >= runs.times[-1]).all() and record is None
            tails = Tails.of(runs.times, runs.values, runs.record, endings and not on_time)
            last = np.full(len(part), runs.times[-1])
            blocks.append((part.names(slice(None)), runs.record, tails, last, ask(runs, layout)))
    assert layout is not None  # There is always a first source.
    names, records, all_tails, lasts, parts = map(list, zip(*blocks, strict=True))
    record, tails = Record.join(records), Tails.join(all_tails)
    return MeasuredRuns(
        layout, joined_names(names), record, tails, np.concatenate(lasts), parts, is_stream(X)
    )


@dataclass(frozen=True)
class NamedTrait:
    """One column of `traits`, such as ``peak(T)``, ``first(T > 1477)`` or ``duration``."""

    kind: str
    variable: int = 0
    level: float = 0.0
    side: int = HIGH

    @classmethod
    def parse(cls, name: str, variables: tuple[str, ...]) -> "NamedTrait":
        kind, _, argument = (part.strip() for part in str(name).strip().removesuffix(")").partition("("))
        level, side = 0.0, HIGH
        if kind == DURATION and not argument:
            return cls(kind)
        if kind == "first":
            try:
                argument, sign, number = re.split(r"\s*([<>])\s*(?=[^<>]*$)", argument)
                level, side = float(number), HIGH if sign == ">" else LOW
            except ValueError:
                level = np.nan
            if not np.isfinite(level):
                raise ValueError(f"{name!r} gives no level. Write first(T > 1477) or first(T < 300).")
        elif kind not in TRAITS:
            raise ValueError(
                f"There is no trait {name!r}. Give {DURATION}, first(T > 1477), or one of "
                f"{', '.join(TRAITS)} with a variable, as in peak({variables[0]})."
            )
        if argument not in variables and (argument or len(variables) > 1):
            raise ValueError(f"{name!r} names no variable of the curves. Choose among {list(variables)}.")
        return cls(kind, variables.index(argument) if argument else 0, level, side)

    @property
    def is_time(self) -> bool:
        return self.kind == "first" or (self.kind in TRAITS and TRAITS[self.kind].is_time)

    def of(self, runs: WrittenRuns, measured: dict[str, Floats]) -> Floats:
        """Return the trait of each run. `measured` keeps each kind of trait for the other variables."""
        if self.kind == DURATION:
            return runs.record.duration
        if self.kind == "first":
            return runs.first_crossing(self.variable, self.level, self.side)
        if self.kind not in measured:
            measured[self.kind] = TRAITS[self.kind].of(runs)
        return measured[self.kind][:, self.variable]


def traits(X: Any, names: str | Iterable[str] | None = None, *, grid: Any = None) -> pd.DataFrame:
    """Return a table with one row for each run, and a column for each trait.

    A trait is one number of one run, measured over that run's own span. For curves from `funcclust.read`,
    the extremes, the last values and the duration are those of the files, whatever the grid has lost.

    Parameters
    ----------
    X, grid
        Curves in any form that the estimators take.
    names
        The traits, such as ``"peak(T)"``, ``"first(T > 1477)"`` or ``"duration"``. The manual lists them all.
        By default: the peak, trough, final value, mean, swing and time of the peak of each variable, and
        the duration.

    Examples
    --------
    >>> traits([[0, 2, 4], [3, 1, np.nan]], ["peak(y)", "first(y > 3)", "duration"], grid=[0, 10, 20])
    ... # doctest: +NORMALIZE_WHITESPACE
           peak(y)  first(y > 3)  duration
    curve
    0          4.0          15.0      20.0
    1          3.0           NaN      10.0
    """
    asked = [names] if isinstance(names, str) else None if names is None else list(names)
    if asked == []:
        raise ValueError(
            "names is empty. Name a trait such as 'duration', or leave it out for the usual ones."
        )
    parsed: dict[str, NamedTrait] = {}

    def table(runs: WrittenRuns, layout: Layout) -> Floats:
        usual = [f"{kind}({name})" for name in layout.variables for kind in USUAL_TRAITS]
        if not parsed:
            parsed.update(
                {name: NamedTrait.parse(name, layout.variables) for name in asked or [*usual, DURATION]}
            )
        measured: dict[str, Floats] = {}
        return np.array([trait.of(runs, measured) for trait in parsed.values()])

    found = measure(X, grid, table, endings=False)
    columns, record = np.hstack(found.parts), found.record
    used = sorted({trait.variable for trait in parsed.values() if trait.kind != DURATION})
    unknown = ((record.bounds != record.extremes) & ~np.isnan(record.extremes))[:, used].any(axis=(1, 2))
    if (lost := unknown & np.isnan(columns).any(axis=0)).any():
        told = (
            f"Some traits of {counted(int(lost.sum()), 'run')} are NaN: {some(found.names[lost])}. {EDITED}"
        )
        warnings.warn(told, Caution, 2)
    as_times = found.layout.grid.times_at
    return pd.DataFrame(
        {
            name: as_times(column) if trait.is_time else column
            for (name, trait), column in zip(parsed.items(), columns, strict=True)
        },
        pd.Index(found.names, name="curve"),
    )
