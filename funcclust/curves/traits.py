"""The traits: each is one number of one run, measured over that run's own span.

Limits, views, the search for regimes and the report all use `TRAITS`, so each name has one meaning.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from funcclust.arrays import Array, Floats
from funcclust.core.compiled.jit import frozen, kernel
from funcclust.curves.grid import first_and_last
from funcclust.curves.record import HIGH, LOW, Record

_LAST_SHARE = 0.3  # The end level and the swing are those of this last share of a run.
_DEAD_BAND = 0.1  # Of a run's range. Smaller reversals are noise, and are no turns.
_AREA, _SEEN, _TRAVEL, _RISE, _FALL, _DROP, _REBOUND = range(7)
_OUTLASTS = 0.05  # Of its duration. If the grid lacks more of a run than this, it cannot describe the run.


@dataclass(frozen=True, eq=False)
class WrittenRuns:
    """Runs on a grid, with what is recorded of the rows that the grid does not show."""

    times: Floats  # They rise.
    values: Array  # (n, n_variables, n_points)
    recorded: Record | None = None

    @classmethod
    def on(cls, x: Floats, values: Array, recorded: Record | None = None) -> "WrittenRuns":
        """Take runs on a grid that rises or falls."""
        order = slice(None, None, 1 if x[0] <= x[-1] else -1)
        return cls(frozen(x[order]), frozen(values[..., order]), recorded)

    @cached_property
    def record(self) -> Record:
        """All that is known of the runs, from their rows and from the grid."""
        shown = Record.of(self.times, self.values)
        if self.recorded is None:
            return shown
        # Where the grid holds all rows, values that end before their run does were masked by the user.
        due = np.searchsorted(self.times, np.nan_to_num(self.recorded.span[:, 1], nan=-np.inf), "right") - 1
        masked = np.isnan(self.values[np.arange(len(due)), :, due])
        shown.missing[:] |= masked & ((due >= 0) & ~self.recorded.resampled)[:, None]
        return self.recorded.completed(shown)

    @cached_property
    def course(self) -> Floats:
        """(7, n, n_variables): what one pass along each curve shows, from `_AREA` to `_REBOUND`."""
        found = self._on_grid(_course, 7)
        if self.recorded is not None:  # An event can come up to a step after the last point of the grid.
            last = first_and_last(~np.isnan(self.values))[1]
            rest = np.fmax(self.record.span[:, 1:] - self.times[last], 0) * ~self.record.missing
            on_grid = np.take_along_axis(self.values, last[..., None], 2)[..., 0]
            found[_AREA] += rest * (on_grid + self.record.final) / 2
            found[_SEEN] += rest
        return found

    @cached_property
    def late(self) -> Floats:
        """(2, n, n_variables): the mean and the standard deviation of the last part of each run."""
        return self._on_grid(_late, 2)

    @property
    def duty(self) -> Floats:
        low, extent = self.extreme(LOW), self.extreme(HIGH) - self.extreme(LOW)
        above = self.course[_AREA] / self.course[_SEEN] - low
        return np.asarray(np.divide(above, extent, out=np.full(low.shape, 0.5), where=extent != 0))

    @cached_property
    def turns(self) -> Floats:
        return np.asarray(self._on_grid(_turns, 1)[0])

    def _on_grid(self, measure: Callable[[Floats, Floats, Floats], None], n_numbers: int) -> Floats:
        n_runs, n_variables, n_points = self.values.shape
        found = np.full((n_numbers, n_runs * n_variables), np.nan)
        measure(self.times, self.values.reshape(-1, n_points), found)
        found = found.reshape(n_numbers, n_runs, n_variables)
        if self.recorded is not None:
            start, end = self.recorded.span.T
            found[:, end - self.times[-1] > _OUTLASTS * (end - start)] = np.nan
        return found

    def extreme(self, side: int) -> Floats:
        """Return the troughs or the peaks; NaN where an edit has left only bounds on them."""
        if self.recorded is None:
            return np.asarray((np.fmax if side == HIGH else np.fmin).reduce(self.values, axis=2), float)
        reached = self.record.extremes[..., side]
        return np.where(reached == self.record.bounds[..., side], reached, np.nan)

    def extreme_time(self, side: int) -> Floats:
        return np.where(np.isnan(self.extreme(side)), np.nan, self.record.times[..., side])

    def first_crossing(self, variable: int, level: float, side: int) -> Floats:
        """Return the time at which each run first goes strictly beyond a level; NaN if it is not seen to."""
        sign, rows = 2 * side - 1, np.arange(len(self.values))
        beyond = sign * (self.values[:, variable].astype(float) - level)
        after = (beyond > 0).argmax(axis=1)
        before = np.maximum(after - 1, 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            back = np.nan_to_num(beyond[rows, after] / (beyond[rows, after] - beyond[rows, before]), posinf=0)
        crossing = self.times[after] - back * (self.times[after] - self.times[before])
        crossing[~(beyond[rows, after] > 0)] = np.nan
        # The grid can lose a spike, or end before it. The run has crossed by the time of its extreme.
        crossing = np.fmin(crossing, self.record.times[:, variable, side])
        return np.where(sign * (self.record.extremes[:, variable, side] - level) > 0, crossing, np.nan)


class Trait(NamedTuple):
    """How to measure a trait of every variable, as (n, n_variables), and what it is in words."""

    of: Callable[[WrittenRuns], Floats]
    meaning: str
    is_time: bool = False  # Whether it is a position on the grid, such as a date.


TRAITS = {
    "peak": Trait(lambda runs: runs.extreme(HIGH), "the peak of {}"),
    "trough": Trait(lambda runs: runs.extreme(LOW), "the lowest point of {}"),
    "range": Trait(lambda runs: runs.extreme(HIGH) - runs.extreme(LOW), "the range of {}"),
    "peak_time": Trait(lambda runs: runs.extreme_time(HIGH), "the time of the peak of {}", True),
    "trough_time": Trait(lambda runs: runs.extreme_time(LOW), "the time of the lowest point of {}", True),
    "final": Trait(lambda runs: runs.record.final, "the last value of {}"),
    "mean": Trait(lambda runs: runs.course[_AREA] / runs.course[_SEEN], "the mean of {}"),
    "integral": Trait(lambda runs: runs.course[_AREA], "the integral of {}"),
    "travel": Trait(lambda runs: runs.course[_TRAVEL], "how far {} travels up and down"),
    "steepest_rise": Trait(lambda runs: runs.course[_RISE], "the steepest rise of {}"),
    "steepest_fall": Trait(lambda runs: runs.course[_FALL], "the steepest fall of {}"),
    "end": Trait(lambda runs: runs.late[0], "the final level of {}"),
    "swing": Trait(lambda runs: runs.late[1], "the final swing of {}"),
    "turns": Trait(lambda runs: runs.turns, "how often {} rises and falls"),
    "drop": Trait(lambda runs: runs.course[_DROP], "the largest drop of {}"),
    "rebound": Trait(lambda runs: runs.course[_REBOUND], "the largest climb of {}"),
    "overshoot": Trait(lambda runs: runs.extreme(HIGH) - runs.late[0], "how far {} peaks above its end"),
    "undershoot": Trait(lambda runs: runs.late[0] - runs.extreme(LOW), "how far {} dips below its end"),
    "duty": Trait(lambda runs: runs.duty, "the place of the mean of {} within its range"),
}


@kernel
def _course(times: Floats, rows: Floats, found: Floats) -> None:
    rates = 1 / (times[1:] - times[:-1])
    for i in range(len(rows)):
        area = seen = travel = rise = fall = drop = rebound = 0.0
        low, high = np.inf, -np.inf
        for p in range(len(times)):
            if rows[i, p] == rows[i, p]:
                low, high = min(low, rows[i, p]), max(high, rows[i, p])
                drop, rebound = max(drop, high - rows[i, p]), max(rebound, rows[i, p] - low)
            change = np.float64(rows[i, p]) - rows[i, p - 1] if p else np.nan
            if change == change:
                step, slope = times[p] - times[p - 1], change * rates[p - 1]
                area, seen = area + (rows[i, p] - change / 2) * step, seen + step
                travel, rise, fall = travel + abs(change), max(rise, slope), max(fall, -slope)
        if seen > 0:
            found[_AREA, i], found[_SEEN, i], found[_TRAVEL, i] = area, seen, travel
            found[_RISE, i], found[_FALL, i] = rise, fall
        if low <= high:
            found[_DROP, i], found[_REBOUND, i] = drop, rebound


@kernel
def _late(times: Floats, rows: Floats, found: Floats) -> None:
    """Weights fade in. At a sharp edge, events just before and just after it would seem two regimes."""
    for i in range(len(rows)):
        first, last = 0, len(times) - 1
        while last > 0 and rows[i, last] != rows[i, last]:
            last -= 1
        while first < last and rows[i, first] != rows[i, first]:
            first += 1
        level, rate = np.float64(rows[i, last]), 1 / (_LAST_SHARE * (times[last] - times[first]))
        total = moment = square = 0.0
        for p in range(last, first - 1, -1):
            fade = 1 - (times[last] - times[p]) * rate
            if fade <= 0 or first == last:
                break
            weight = (times[min(p + 1, last)] - times[max(p - 1, first)]) * fade * fade
            if rows[i, p] == rows[i, p]:  # Sums are taken from the last value, to keep their digits.
                change = rows[i, p] - level
                total, moment, square = total + weight, moment + weight * change, square + weight * change**2
        shift = moment / total if total > 0 else 0.0
        found[0, i] = level + shift
        found[1, i] = np.sqrt(max(square / total - shift**2, 0.0)) if total > 0 else 0 * level


def _turns(times: Floats, rows: Floats, found: Floats) -> None:
    """Count how many times over each curve travels its own range."""
    travel, eased = follow(rows)
    extent = np.fmax.reduce(eased, axis=1) - np.fmin.reduce(eased, axis=1)
    found[0] = travel[:, -1] / np.where(extent == 0, 1, extent)


@kernel
def follow(rows: Floats) -> tuple[Floats, Floats]:
    """Follow each curve with some slack. Return how far the follower has moved, and where it is."""
    travel, eased = np.empty(rows.shape), np.empty(rows.shape)
    for i in range(len(rows)):
        row, low, high, held, total = rows[i], np.inf, -np.inf, np.nan, 0.0
        for p in range(len(row)):
            low, high = row[p] if row[p] < low else low, row[p] if row[p] > high else high
        slack = _DEAD_BAND * (high - low) / 2
        for p in range(len(row)):
            if row[p] == row[p]:
                held = held if held == held else np.float64(row[p])
                moved = min(max(held, row[p] - slack), row[p] + slack)
                total, held = total + abs(moved - held), moved
            travel[i, p], eased[i, p] = total, held
    return travel, eased
