"""Raw curves on their own times: what every kind of source yields."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats, Span, cut
from funcclust.curves.record import Record
from funcclust.io.notes import Remark

# The name of the time where a source has none, and its points are numbered.
POINT = "point"
ARRAY = "array"  # The layout of curves that lie in arrays, and not in a table.
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Schema:
    """What a source says of its variables and its time, and how they were laid out."""

    variables: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    time_name: str = "time"
    time_units: str = ""
    calendar: str = ""
    layout: str = "run"
    keys: tuple[str, ...] = ()


@dataclass(eq=False)
class Batch:
    """Curves that share their times: one run, or many rows of an array. Or runs with a ``problem``."""

    names: Sequence[Any] | Array
    schema: Schema = Schema()
    times: Floats = field(default_factory=lambda: np.empty(0))
    values: Sequence[Floats] | Floats = ()  # For each variable, (n_curves, n_points).
    coords: dict[str, tuple[str, Array]] = field(default_factory=dict)  # Name: (role, value of each curve).
    remarks: tuple[Remark, ...] = ()
    problem: str = ""
    origin: str = ""  # Notes call the file by this name.
    # Variables of one run that are interpolated already, as they were written: those show their precision.
    printed: dict[str, Floats] = field(default_factory=dict)
    record: Record | None = None  # It is kept if the runs had rows that the values no longer hold.
    foreign_unit: bool = False  # Whether the problem is a unit that cannot be converted.

    def __len__(self) -> int:
        return len(self.names)

    def take(self, rows: slice) -> "Batch":
        """Return some of the curves, which are read if they lie in a file. The first carries the remarks."""
        names = self.names[rows]
        return replace(
            self,
            names=np.arange(names.start, names.stop) if isinstance(names, range) else names,
            times=self.times[rows] if self.times.ndim > 1 else self.times,
            values=[np.asarray(variable[rows]) for variable in self.values],
            coords={name: (role, values[rows]) for name, (role, values) in self.coords.items()},
            remarks=self.remarks * (not rows.start),
            record=self.record and self.record.take(rows),
        )

    def curve(self, row: int, points: slice | Array = slice(None)) -> "Batch":
        """Return some points of one curve, on its own times if each has its own."""
        one = self.take(slice(row, row + 1))
        return replace(one, times=one.times.ravel()[points], values=np.asarray(one.values)[..., points])

    def retimed(self, convert: Callable[[Floats], Floats]) -> "Batch":
        """Return the same curves on another scale of time."""
        return replace(self, times=convert(self.times), record=self.record and self.record.retimed(convert))

    @property
    def by_run(self) -> Floats:
        """The values as (n_curves, n_variables, n_points), without a copy where that is possible."""
        return self.values[0][:, None] if len(self.values) == 1 else np.asarray(self.values).swapaxes(0, 1)

    def measured(self) -> Record:
        """Return all that is known of the rows of these runs."""
        shown = Record.of(self.times, self.by_run)
        return shown if self.record is None else self.record.completed(shown)

    def observed(self) -> Array:
        """Tell where any variable of a curve has a value, as an array (n_curves, n_points)."""
        return np.asarray(~np.isnan(self.values).all(axis=0))


class RunSource(ABC):
    """Numbered curves that can be read a span at a time. A source can be pickled."""

    n_curves: int
    n_values = 0  # The size of one curve, where it is known.
    is_one_array = False  # Whether all curves lie in one array, on one grid.

    @abstractmethod
    def load(self, start: int, stop: int) -> Iterable[Batch]: ...

    @abstractmethod
    def sample(self, count: int) -> list[Batch]:
        """Return about ``count`` curves, spread over the whole source."""

    def spans(self, size: int) -> list[Span]:
        """Cover the curves with spans of about ``size`` that are cheap to read."""
        return cut(self.n_curves, size)

    def _sample_in_places(self, count: int, n_places: int) -> list[Batch]:
        spans = cut(self.n_curves, max(1, count // n_places))
        return [batch for i in spread(len(spans), n_places) for batch in self.load(*spans[i])]


def spread(total: int, count: int) -> list[int]:
    """Return up to ``count`` positions from all over ``range(total)``, of which any first few are spread too.

    The golden ratio keeps them out of step with the periods of a parameter sweep.
    """
    if total <= count:
        return sorted(range(total), key=lambda position: position * _GOLDEN % 1)
    positions = [int(step * _GOLDEN % 1 * total) for step in range(count - 1)]
    return list(dict.fromkeys([total - 1, *positions]))
