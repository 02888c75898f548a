"""Tell whether each run reached the campaign's end time, ended on its cut-off, or stopped early."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.curves.grid import first_and_last
from funcclust.curves.record import CUT_OFF, EARLY, EVENT, TIME, Record

ENDS = ("auto", "event", "early")
_LONGEST_SLACK = 0.05  # Of its duration: the most by which a run can fall short of the end time.
_ROUNDING = 1e-6
_NEXT_STEP = 0.999  # A run on its own steps reaches a time if its next step would have passed it.
_NEAR = 0.01  # A run has arrived at its final value once it is within this share of its range, or one step.
_FEWEST_RUNS = 5  # Fewer can end on one level by chance.
_MOST_RUNS = 0.75  # The share that must end on a cut-off. The others may have been killed.
_FEW_RUNS = 0.1  # If more than this share go on to a common end time, those that stop have failed.
_PUNCTUAL = 0.1  # Of the spread of the end times: how closely the cut-off must foretell each of them.
_WIDEST = 0.2  # Of a run's range. Final values that differ by more are not one level.
_STEPS = 2.5  # How many steps from a level a run may end, if its last row comes before the event.


def check_ends(ends: str) -> None:
    if ends not in ENDS:
        raise ValueError(f"ends is {ends!r}. Give 'auto', 'event' if early ends are normal, or 'early'.")


class Approach(NamedTuple):
    """How each variable of each run came to its final value. Each field is (n, n_variables)."""

    final: Floats
    step: Floats  # The size of its last change.
    extent: Floats  # Its range.
    delay: Floats  # The time from its first arrival at the final value to the end of the run.
    direction: Floats  # 1 if it rose to that value, -1 if it fell, and 0 if it never left it.


@dataclass(frozen=True, eq=False)
class Tails:
    """The few numbers of each run from which its ending is judged."""

    start: Floats
    end: Floats  # NaN for a run without values.
    step: Floats  # Its last step of time.
    approach: Approach | None  # It takes a pass over the values, and is only needed if the ends differ.

    @classmethod
    def of(cls, times: Floats, values: Floats, record: Record | None, with_approach: bool) -> "Tails":
        """Measure (n, n_variables, n_points) values at rising times. A record has the true last rows."""
        first, last = np.zeros(len(values), int), np.full(len(values), len(times) - 1)
        start, end = times[first], times[last]
        if len(rows := np.flatnonzero(np.isnan(values[:, 0, 0]) | np.isnan(values[:, 0, -1]))):
            seen = ~np.asarray(np.isnan(values[rows]).all(axis=1))
            first[rows], last[rows] = first_and_last(seen)
            start[rows], end[rows] = np.where(seen.any(axis=1), times[[first[rows], last[rows]]], np.nan)
        before = np.maximum(last[:, None] - np.arange(3), 0)  # A solver often cuts its very last step short.
        step = (times[before[:, :2]] - times[before[:, 1:]]).max(axis=1)
        approach = _approach(times, values, last) if with_approach else None
        if record is None:
            return cls(start, end, step, approach)
        unit = np.nan_to_num(record.stretched, nan=1)  # Stretched runs get their time back.
        approach = approach and approach._replace(final=record.final, delay=approach.delay * unit[:, None])
        return cls(start * unit, record.span[:, 1] * unit, step * unit, approach)

    @staticmethod
    def join(parts: Sequence["Tails"]) -> "Tails":
        start, end, step = np.hstack([(part.start, part.end, part.step) for part in parts])
        if (known := next((part.approach for part in parts if part.approach), None)) is None:
            return Tails(start, end, step, None)
        blanks = (np.full((len(known), len(part.end), known.final.shape[1]), np.nan) for part in parts)
        columns = np.hstack([part.approach or blank for part, blank in zip(parts, blanks, strict=True)])
        return Tails(start, end, step, Approach(*columns))

    def take(self, rows: Mask | Integers) -> "Tails":
        approach = self.approach and Approach(*(column[rows] for column in self.approach))
        return Tails(self.start[rows], self.end[rows], self.step[rows], approach)


@np.errstate(invalid="ignore", over="ignore")
def _approach(times: Floats, values: Floats, last: Integers) -> Approach:
    rows = np.arange(len(values))
    final, before = values[rows, :, last].astype(float), values[rows, :, np.maximum(last - 1, 0)]
    extent = np.fmax.reduce(values, axis=2) - np.fmin.reduce(values, axis=2)
    near, beyond = _near(abs(final - before), extent)[..., None], values - final[..., None]
    away = abs(beyond) > near
    left = away.argmax(axis=2)[..., None]
    side = np.sign(np.take_along_axis(beyond, left, 2)) * away.any(axis=2)[..., None]
    # A run that swings through its final value early on does not end because it has reached it.
    arrival = ((beyond * side <= near) & (np.arange(len(times)) > left)).argmax(axis=2)
    # The last step does not count, since it may be of any length.
    delay = np.maximum(times[np.maximum(last - 1, 0)][:, None] - times[arrival], 0)
    return Approach(final, abs(final - before), extent.astype(float), delay, -side[..., 0])


def _near(step: Floats, extent: Floats) -> Floats:
    return np.asarray(np.fmax(_NEAR * extent, step))


class CutOff(NamedTuple):
    """A level of one variable at which runs end, at once or after a fixed time."""

    variable: int
    level: float
    scatter: float  # How far from the level a run may end,
    steps: float  # or, if that is further, how many of its own last changes.
    delay: float
    slack: float  # How far a run's delay may be from the usual one.

    @classmethod
    def usual(cls, tails: Tails, variable: int) -> "CutOff":
        """Return the level at which runs like these usually end, whether or not it is what ends them."""
        assert tails.approach is not None
        final, step, extent, delay, _ = (np.nan_to_num(column[:, variable]) for column in tails.approach)
        level = float(np.median(final))
        level *= bool(abs(level) > _ROUNDING * np.median(extent))
        # A solver that locates the event ends on it. One that writes at fixed times ends up to a step away,
        # and the median run then misses the median level by a quarter of a step.
        miss, usual_step = 4 * _STEPS * np.median(abs(final - level)), np.median(step)
        scatter = np.minimum(miss, _STEPS * usual_step + _NEAR * np.median(extent))
        steps = np.minimum(1.5, miss / (usual_step or np.inf))
        slack = _PUNCTUAL * _spread(tails.end)
        return cls(variable, level, float(scatter), float(steps), float(np.median(delay)), slack)

    def misses(self, approach: Approach) -> Floats:
        """Return how far from the level each run ends, as a share of what is allowed."""
        final, step, extent = (column[:, self.variable] for column in approach[:3])
        allowed = np.maximum(self.scatter, self.steps * step) + 0.1 * _NEAR * extent
        # Runs that blow up take any value in their last step.
        allowed = np.minimum(allowed, _WIDEST * extent)
        return np.asarray(abs(final - self.level) / np.where(allowed > 0, allowed, np.nan))

    def ends(self, tails: Tails) -> Mask:
        assert tails.approach is not None
        punctual = abs(tails.approach.delay[:, self.variable] - self.delay) <= self.slack + tails.step
        return (self.misses(tails.approach) <= 1) & punctual


@np.errstate(divide="ignore", invalid="ignore")
def cut_offs(tails: Tails) -> list[CutOff]:
    """Return the levels at which nearly all runs end, at their own times. The clearest is first.

    Runs that settle on a level and are then killed end on it too, but not a fixed time after they arrive.
    """
    if tails.approach is None or len(tails.end) < _FEWEST_RUNS:
        return []
    found, spread = [], _spread(tails.end)
    for variable in range(tails.approach.final.shape[1]):
        cut_off = CutOff.usual(tails, variable)
        if (on_it := cut_off.ends(tails)).mean() < _MOST_RUNS:
            continue
        # Slow runs that are killed at much the same time end on much the same level. The scatter of their
        # final values, turned into time, then accounts for the spread of their ends.
        final, step, extent, delay, _ = (column[on_it, variable] for column in tails.approach)
        blur = _spread(final) * np.median((delay + tails.step[on_it]) / _near(step, extent))
        if 3 * np.max([blur, _spread(delay)]) < spread:
            found.append((-on_it.sum(), _spread(delay), cut_off))
    return [cut_off for *_, cut_off in sorted(found)]


def headings(tails: Tails) -> Floats:
    """Return, for each variable, 1 if these runs were cut off as it rose, -1 as it fell, and otherwise 0."""
    assert tails.approach is not None
    final, _, extent, _, direction = (np.nan_to_num(column) for column in tails.approach)
    at_level = np.isin(np.arange(final.shape[1]), [each.variable for each in cut_offs(tails)])
    # Too few runs may be left to show their cut-off. Any level that they share may then be it.
    if not at_level.any():
        spreads = np.array([_spread(column) for column in final.T])
        at_level = spreads <= _WIDEST / 2 * np.median(extent, axis=0)
    return np.asarray(np.sign(direction.sum(axis=0)) * at_level)


def _spread(values: Floats) -> float:
    return float(np.ptp(np.quantile(values, [0.125, 0.875])))


@dataclass(frozen=True)
class EndRule:
    """How the runs of a campaign end normally."""

    # The time at which the runs of each span start and end, and by how many steps they may fall short.
    spans: tuple[tuple[float, float, float], ...] = ()
    cut_off: CutOff | None = None
    ends: str = "auto"

    @classmethod
    def of(cls, tails: Tails, ends: str = "auto", grid_end: float | None = None) -> "EndRule":
        """Infer the rule from some runs. Give `grid_end` if the user put them on their grid."""
        tails = tails.take(~np.isnan(tails.end))
        groups = [tails.take(rows) for rows in _overlapping(tails)]
        # Only the last span should reach the end of the grid.
        lasts = [None if grid_end is None else float(each.end.max()) for each in groups[:-1]]
        spans = map(_shared_end, groups, repeat(ends), [*lasts, grid_end])
        rule = cls(tuple(span for span in spans if span is not None), None, ends)
        # A solver's long last steps can straddle one time by chance, so only an exact end time rules here.
        exact = replace(rule, spans=tuple(span for span in rule.spans if span[2] < 1))
        if ends != "auto" or exact.reaches_end(tails).sum() > max(2, _FEW_RUNS * len(tails.end)):
            return rule
        return replace(exact, cut_off=found[0]) if (found := cut_offs(tails)) else rule

    @classmethod
    def until(cls, start: float, end: float) -> "EndRule":
        """Return the rule for runs that should all reach one time."""
        return cls(((float(start), float(end), _NEXT_STEP),))

    @property
    def by_event(self) -> bool:
        """Whether runs normally end at their own times."""
        return self.cut_off is not None or self.ends == "event"

    def reaches_end(self, tails: Tails) -> Mask:
        if not self.spans:
            return np.zeros(len(tails.end), bool)
        starts, ends, steps = np.transpose(self.spans)
        own = np.maximum(np.searchsorted(starts, tails.start, "right") - 1, 0)
        return np.asarray(tails.end + _slack(tails, steps[own]) >= ends[own])

    def judge(self, tails: Tails) -> Integers:
        endings = np.where(self.reaches_end(tails), TIME, EVENT if self.ends == "event" else EARLY)
        if self.cut_off is not None:
            endings[self.cut_off.ends(tails)] = CUT_OFF
        return np.where(np.isnan(tails.end), EARLY, endings)


def _slack(tails: Tails, steps: Floats | float) -> Floats:
    duration = tails.end - tails.start
    return np.minimum(steps * tails.step, _LONGEST_SLACK * duration) + _ROUNDING * duration


def _overlapping(tails: Tails) -> list[Integers]:
    """Group the runs by their spans. A history and its scenarios do not overlap, and each has its end."""
    order = np.argsort(tails.start, kind="stable")
    breaks = np.flatnonzero(tails.start[order][1:] >= np.maximum.accumulate(tails.end[order])[:-1]) + 1
    groups: list[Integers] = list(np.split(order, breaks))
    return groups if min(map(len, groups)) > 1 else [order] * bool(len(order))


def late_starts(tails: Tails) -> Mask:
    """Tell which runs start after others of their span."""
    late, rows = np.zeros(len(tails.end), bool), np.flatnonzero(~np.isnan(tails.end))
    for group in _overlapping(tails.take(rows)):
        starts = tails.start[rows[group]]
        late[rows[group]] = starts > starts.min() + _ROUNDING * (tails.end[rows[group]] - starts)
    return late


def _shared_end(tails: Tails, ends: str, grid_end: float | None) -> tuple[float, float, float] | None:
    """Return the end time that most of these runs share, or else the latest if several share that."""
    times, start = tails.end, float(tails.start.min())
    usual, latest = float(np.sort(times)[len(times) // 2]), float(times.max())
    n_usual, n_latest = ((abs(times - time) <= _slack(tails, 0)).sum() for time in (usual, latest))
    is_usual = ends != "event" and 2 * n_usual > len(times)
    if grid_end is not None:
        return start, usual if is_usual and latest >= grid_end else grid_end, 0.0
    if is_usual:
        return start, usual, _NEXT_STEP
    # A solver may step over the end time, or stop within a step of it. A few runs can do that by chance.
    is_telling = len(times) >= 2 * _FEWEST_RUNS or abs(times - usual).mean() < _NEAR * (usual - start)
    if ends != "event" and is_telling:
        firsts = np.quantile(times, np.linspace(0, 0.5, 11), method="lower")
        n_over = ((times - tails.step < firsts[:, None]) & (firsts[:, None] <= times)).sum(axis=1)
        if n_over.max() > _MOST_RUNS * len(times):
            return start, float(firsts[n_over.argmax()]), 3.0
        if 2 * (abs(times - usual) <= _slack(tails, _NEXT_STEP)).sum() > len(times):
            return start, usual, 3.0
    if n_latest > 1 or len(times) <= 2:
        return start, latest, _NEXT_STEP
    near = (latest - times <= _slack(tails, 1)).sum()
    return (start, latest, 3.0) if near > max(_FEWEST_RUNS, 2 * _FEW_RUNS * len(times)) else None
