"""What the rows of each run showed as they were written. A common grid can lose any of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.curves.grid import first_and_last

# How a run ended. CUT_OFF is an event that was inferred from the curves, where EVENT is the user's word.
TIME, EVENT, EARLY, CUT_OFF, UNJUDGED = range(5)
ENDING_NAMES = np.array(["time", "event", "early", "event"], object)
LOW, HIGH = 0, 1
_OUTWARDS = np.array([-1.0, 1.0])
_BY_VARIABLE = ("extremes", "times", "bounds", "final", "missing")


@dataclass(frozen=True, eq=False)
class Record:
    """One row for each run. A number that is not known is NaN."""

    extremes: Floats  # (n, n_variables, 2): the least and the greatest value that the run is known to reach.
    times: Floats  # The times of those.
    bounds: Floats  # The values that it is known not to pass. They are its extremes, unless it was edited.
    final: Floats  # (n, n_variables): its last value.
    missing: Mask  # (n, n_variables): whether a value is missing between its start and its end.
    span: Floats  # (n, 2): the times of its first and its last row.
    stretched: Floats  # Its duration before it was stretched to [0, 1], if it was.
    resampled: Mask  # Whether it has rows that its values on the grid do not show.
    ending: Integers

    @classmethod
    def blank(cls, n_runs: int, n_variables: int) -> "Record":
        """Return the record of runs of which nothing is known but their values on the grid."""
        pairs, shape = np.full((3, n_runs, n_variables, 2), np.nan), (n_runs, n_variables)
        runs = (np.full((n_runs, 2), np.nan), np.full(n_runs, np.nan), np.zeros(n_runs, bool))
        ending = np.full(n_runs, UNJUDGED)
        return cls(pairs[0], pairs[1], pairs[2], np.full(shape, np.nan), np.zeros(shape, bool), *runs, ending)

    @classmethod
    def of(cls, times: Floats, values: Floats) -> "Record":
        """Measure (n, n_variables, n_points) values at rising times."""
        record = cls.blank(*values.shape[:2])
        places = np.empty(record.extremes.shape, int)
        places[..., LOW], places[..., HIGH] = values.argmin(axis=2), values.argmax(axis=2)
        runs, variables = np.arange(len(values))[:, None, None], np.arange(values.shape[1])[:, None]
        record.extremes[:] = values[runs, variables, places]
        record.final[:], record.span[:] = values[..., -1], (times[0], times[-1])
        record.times[:] = times[places]
        # argmin stops at a NaN, so the runs with gaps are known by now. Only they are read again.
        if (gapped := np.isnan(record.extremes)).any():
            rows = np.flatnonzero(gapped.any(axis=(1, 2)))
            some = values[rows]
            blank: Mask = np.isnan(some)
            for side, end in enumerate((np.fmin, np.fmax)):
                record.extremes[rows, :, side] = reached = end.reduce(some, axis=2)
                places[rows, :, side] = (some == reached[..., None]).argmax(axis=2)
            lasts = first_and_last(~blank)[1]
            record.final[rows] = np.take_along_axis(some, lasts[..., None], 2)[..., 0]
            seen = ~np.asarray(blank.all(axis=1))
            first, last = first_and_last(seen)
            record.span[rows] = np.where(seen.any(axis=1, keepdims=True), times[np.c_[first, last]], np.nan)
            inside = (np.arange(len(times)) >= first[:, None]) & (np.arange(len(times)) <= last[:, None])
            record.missing[rows] = (blank & inside[:, None]).any(axis=2)
            record.times[:] = np.where(np.isnan(record.extremes), np.nan, times[places])
        record.bounds[:] = record.extremes
        return record

    @property
    def n_runs(self) -> int:
        return len(self.ending)

    @property
    def duration(self) -> Floats:
        return np.where(np.isnan(self.stretched), self.span[:, 1] - self.span[:, 0], self.stretched)

    @property
    def end(self) -> Floats:
        """The time at which each run ends. Stretched runs all end at 1, so their durations stand in."""
        return np.where(np.isnan(self.stretched), self.span[:, 1], self.stretched)

    def completed(self, shown: "Record") -> "Record":
        """Add what the runs' values show. The values bound a run only if they are all of its rows."""
        further = np.isnan(self.extremes) | (shown.extremes * _OUTWARDS > self.extremes * _OUTWARDS)
        extremes, whole = np.where(further, shown.extremes, self.extremes), ~self.resampled[:, None]
        bounds = np.maximum(self.bounds * _OUTWARDS, extremes * _OUTWARDS) * _OUTWARDS
        return replace(
            self,
            extremes=extremes,
            times=np.where(further | np.isnan(self.times), shown.times, self.times),
            bounds=np.where(whole[..., None], extremes, bounds),
            final=np.where(whole | np.isnan(self.final), shown.final, self.final),
            # Where the rows are on record, blanks on the grid only show how it was joined or cut.
            missing=self.missing | (shown.missing & (whole | np.isnan(self.final))),
            span=np.where(np.isnan(self.span), shown.span, self.span),
        )

    def take(self, rows: slice | Array) -> "Record":
        return Record(*(column[rows] for column in vars(self).values()))

    @staticmethod
    def join(parts: Sequence["Record"]) -> "Record":
        return Record(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def beside(self, *others: "Record") -> "Record":
        """Return these runs with the variables of other records too."""
        parts = (self, *others)
        columns = {name: np.hstack([getattr(part, name) for part in parts]) for name in _BY_VARIABLE}
        return replace(self, **columns)

    def of_variables(self, columns: slice | Sequence[int | None]) -> "Record":
        """Return these variables. None stands for one that the runs lack."""
        if isinstance(columns, slice):
            return replace(self, **{name: getattr(self, name)[:, columns] for name in _BY_VARIABLE})
        padded, order = self.beside(Record.blank(self.n_runs, 1)), [-1 if i is None else i for i in columns]
        return replace(self, **{name: getattr(padded, name)[:, order] for name in _BY_VARIABLE})

    def retimed(self, convert: Callable[[Floats], Floats]) -> "Record":
        return replace(self, times=convert(self.times), span=convert(self.span))

    def rescaled(self, factors: Floats, offsets: Floats) -> "Record":
        """Return the record of ``factors * values + offsets``, with one of each for every variable."""

        def ordered(pairs: Floats) -> Floats:
            return np.where(factors[:, None] < 0, pairs[..., ::-1], pairs)

        return replace(
            self,
            extremes=ordered(self.extremes * factors[:, None] + offsets[:, None]),
            bounds=ordered(self.bounds * factors[:, None] + offsets[:, None]),
            times=ordered(self.times),
            final=self.final * factors + offsets,
        )
