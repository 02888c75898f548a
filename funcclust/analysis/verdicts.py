"""Safe means seen to be safe: judge whether each run stays within a level, passes it, or may have."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from funcclust.analysis.measuring import MeasuredRuns
from funcclust.arrays import Floats, Integers
from funcclust.curves.endings import headings, late_starts
from funcclust.curves.record import CUT_OFF, EARLY, HIGH, LOW, TIME
from funcclust.curves.source import Layout

Bounds = Mapping[str, float] | float | None


class Doubt(IntEnum):
    """Why a run may have gone further than it was seen to."""

    NONE = 0
    NO_CURVE = 1
    STOPPED = 2
    GAPS = 3
    CUT_OFF = 4
    EDITED = 5
    SHORTER = 6


@dataclass(frozen=True)
class Limit:
    """`sign` is 1 for a ceiling, and -1 for a floor."""

    variable: str
    value: float
    sign: int
    units: str = ""

    @property
    def side(self) -> int:
        return HIGH if self.sign > 0 else LOW

    @property
    def column(self) -> str:
        return f"{self.variable}_{'peak' if self.sign > 0 else 'trough'}"

    def __str__(self) -> str:
        side = "above" if self.sign > 0 else "below"
        return f"{self.variable} {side} {self.value:,.10g} {self.units}".rstrip()


@dataclass(frozen=True, eq=False, repr=False)
class Verdicts:
    """Some limits, and a table that gives the ``verdict`` on each run."""

    limits: tuple[Limit, ...]
    runs: pd.DataFrame


def limits_of(layout: Layout, above: Bounds, below: Bounds) -> tuple[Limit, ...]:
    limits: list[Limit] = []
    for sign, given in ((1, above), (-1, below)):
        if isinstance(given, Real) and len(layout.variables) == 1:
            given = {layout.variables[0]: float(given)}
        if given is not None and not isinstance(given, Mapping):
            raise ValueError(
                f"Give each limit with its variable, as in {{{layout.variables[0]!r}: {given!r}}}."
            )
        for name, value in (given or {}).items():
            if name not in layout.variables:
                raise ValueError(
                    f"There is no variable {name!r} to limit. Choose among {list(layout.variables)}."
                )
            if not (isinstance(value, Real) and np.isfinite(value)):
                raise ValueError(f"The limit of {name} is {value!r}. Give a finite number.")
            limits.append(Limit(name, float(value), sign, layout.units[layout.variables.index(name)]))
    if not limits:
        raise ValueError("Give a limit, as in above={'T_K': 1477} or below={'level': 0}.")
    return tuple(limits)


@dataclass(frozen=True, eq=False)
class Evidence:
    """How far the runs are known to go. The runs that were launched and left no curve come last."""

    runs: MeasuredRuns[Any]
    endings: Integers
    n_absent: int

    def reach(self, variable: int, sign: int) -> tuple[Floats, Floats, Integers]:
        """Return `sign` times the value that each run reaches and its bound, and each run's `Doubt`."""
        record, side = self.runs.record, HIGH if sign > 0 else LOW
        reached, bound = (sign * values[:, variable, side] for values in (record.extremes, record.bounds))
        doubts = {
            Doubt.GAPS: record.missing[:, variable] | np.isnan(reached),
            # A solver that fails on its way to the limit also ends on much the same level each time.
            Doubt.CUT_OFF: (self.endings == CUT_OFF) & (self.headings[variable] == sign),
            Doubt.EDITED: np.isnan(bound),
        }
        doubt = np.select([self._doubts > 0, *doubts.values()], [self._doubts, *doubts], Doubt.NONE)
        return self.padded(reached), self.padded(bound), self.padded(doubt, Doubt.NO_CURVE)

    def padded(self, values: Any, blank: Any = np.nan) -> Any:
        """Return one value for each run, given those of the runs that have a curve."""
        return np.append(values, np.full(self.n_absent, blank)) if self.n_absent else values

    @cached_property
    def clock_ends(self) -> Floats:
        """When each run ended, if that was because its time was up. It says nothing of later times."""
        return self.padded(np.where(self.endings == TIME, self.runs.record.end, np.nan))  # type: ignore[no-any-return]

    @cached_property
    def _doubts(self) -> Integers:
        """The doubts that concern all variables of a run."""
        is_empty, late = np.isnan(self.runs.record.extremes).all(axis=(1, 2)), late_starts(self.runs.tails)
        return np.select([is_empty, self.endings == EARLY, late], [Doubt.NO_CURVE, Doubt.STOPPED, Doubt.GAPS])

    @cached_property
    def headings(self) -> Floats:
        """For each variable, the direction in which the runs reach their cut-off; zero if it has none."""
        inferred = self.endings == CUT_OFF
        n_variables = len(self.runs.layout.variables)
        return headings(self.runs.tails.take(inferred)) if inferred.any() else np.zeros(n_variables)
