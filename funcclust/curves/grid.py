"""The points at which curves are known, as numbers or dates."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats, Integers
from funcclust.cautions import AmbiguityError

# This ratio is below the 24 between hours and days, and above any real difference in the length of runs.
_GROSS_SPAN_RATIO = 20


def as_positions(times: Any, origin: Any = None) -> Floats:
    """Return numbers as they are, durations in seconds, and dates in days since `origin` or the first."""
    values = np.asarray(times)
    if values.dtype.kind == "m":
        return np.asarray(values / np.timedelta64(1, "s"))
    if not is_dates(values):
        return values.astype(np.float64)
    day = np.timedelta64(1, "D") if values.dtype.kind == "M" else timedelta(days=1)
    return np.asarray((values - (values.flat[0] if origin is None else origin)) / day, dtype=np.float64)


def is_dates(values: Array) -> bool:
    """Tell whether the values are dates, in any calendar."""
    return values.dtype.kind == "M" or (values.size > 0 and hasattr(values.flat[0], "calendar"))


def first_and_last(seen: Any) -> tuple[Integers, Integers]:
    """Return the first and the last point that is marked along the last axis."""
    return seen.argmax(axis=-1), seen.shape[-1] - 1 - seen[..., ::-1].argmax(axis=-1)


def as_times(labels: Any) -> Array:
    """Return numbers, durations or dates from labels that may be text or Python objects."""
    values = np.asarray(labels)
    if values.dtype.kind == "M":
        return values.astype(np.promote_types(values.dtype, "M8[s]"))
    if values.dtype.kind in "iufm" or is_dates(values):
        return values
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError):
        from funcclust.curves.dates import decode_times, encode_times  # It loads pandas.

    first = values.flat[0]
    if hasattr(first, "to_timestamp"):
        values = np.array([period.to_timestamp() for period in values])
    try:
        numbers, calendar = encode_times(values)
    except AmbiguityError as error:
        raise AmbiguityError(
            f"The date {str(first)!r} could have the day or the month first. Convert the dates with "
            "pandas.to_datetime, or write them as 2024-01-31."
        ) from error
    except (TypeError, ValueError):
        numbers = np.full(1, np.nan)
    if np.isnan(numbers).any():
        raise ValueError(f"The grid holds {str(first)!r}. Give numbers, or dates such as '2024-01-31'.")
    return decode_times(numbers, calendar) if calendar else np.rint(numbers * 1e9).astype("m8[ns]")


@dataclass(frozen=True, eq=False)
class Grid:
    """Strictly rising or falling points, with their trapezoid weights."""

    values: Array
    name: str = "time"
    units: str = ""
    given: bool = True  # False when equal steps on [0, 1] were assumed.

    @classmethod
    def of(cls, labels: Any, n_points: int, name: str = "time", units: str = "") -> "Grid":
        """Check a user's grid for curves of `n_points` points; None means equal steps on [0, 1]."""
        if labels is None:
            return cls(np.linspace(0, 1, n_points), name, units, given=False)
        if np.shape(labels) != (n_points,):
            raise ValueError(
                f"The grid has shape {np.shape(labels)}, but each curve has {n_points} points. Give one grid "
                "value for each point, or transpose the data if the curves are in columns."
            )
        grid = cls(as_times(labels).copy(), name, units)
        steps = np.diff(grid.x) * np.sign(grid.x[-1] - grid.x[0])
        if not (np.isfinite(grid.x).all() and (steps > 0).all()):
            at = int(np.argmin(np.isfinite(grid.x) & np.append(True, steps > 0)))
            raise ValueError(
                f"The grid must rise or fall throughout, but point {at} is {grid.values[at]}. Sort it, "
                "or pass runs with repeated times or restarts through funcclust.from_runs."
            )
        return grid

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def x(self) -> Floats:
        """The points as numbers."""
        return as_positions(self.values)

    @cached_property
    def weights(self) -> Floats:
        """Trapezoid weights: the squared L2 norm of `y` is ``weights @ y**2``."""
        if len(self) == 1:
            return np.ones(1)
        half_steps = np.abs(np.diff(self.x)) / 2
        return np.asarray(np.append(half_steps, 0) + np.append(0, half_steps))

    def locate(self, times: Array) -> Floats:
        """Return `times` on the scale of `x`."""
        if is_dates(times) != is_dates(self.values) or (
            is_dates(times) and type(times.flat[0]) is not type(self.values[0])
        ):
            raise ValueError(
                f"The curves start at {times.flat[0]!r}, but the fitted grid starts at {self.values[0]!r}. "
                "Give times of the same kind and calendar."
            )
        return as_positions(times, self.values[0])

    def times_at(self, positions: Floats) -> Array:
        """Return positions on the scale of `x` as dates, if the grid has dates. NaN is a missing date."""
        if self.values.dtype.kind == "M":
            return np.asarray(self.values[0] + np.rint(positions * 864e8).astype("m8[us]"))
        if not is_dates(self.values):
            return positions
        return np.array([None if np.isnan(x) else self.values[0] + timedelta(days=x) for x in positions])

    def describe(self, x: float) -> str:
        """Return a position on the scale of `x` as the user would write it."""
        if is_dates(self.values):
            inside = self.x.min() <= x <= self.x.max()
            date = self.values[np.abs(self.x - x).argmin()] if inside else self.times_at(np.array([x]))[0]
            return str(date).split("T00:00:00")[0].removesuffix(" 00:00:00")
        if not self.given:
            return f"point {np.abs(self.x - x).argmin()}"
        return f"{self.name} = {x:.5g} {'s' if self.values.dtype.kind == 'm' else self.units}".rstrip()

    def roughly(self, x: float) -> str:
        """Return a position for use in a sentence, to about a thousandth of the span."""
        digits = 2 - int(np.floor(np.log10(min(float(np.ptp(self.x)), abs(x)) or 1)))
        return self.describe(round(float(x), digits)).replace(" = ", " ")

    @property
    def written(self) -> Array:
        """The points as a table holds them: numbers, seconds, or dates as text."""
        if self.values.dtype.kind in "MO":
            return np.array([self.describe(x) for x in self.x])
        return self.x if self.values.dtype.kind == "m" else self.values

    def matches(self, other: "Grid") -> bool:
        """Tell whether both grids have the same points, up to rounding in single precision."""
        if len(self) != len(other):
            return False
        return bool(np.all(np.abs(self.locate(other.values) - self.x) <= 1e-4 * self.weights))

    def place(self, other: "Grid") -> Floats:
        """Return the points of another grid on the scale of `x`, unless its span is grossly different."""
        known = self.locate(other.values)
        overlap = min(known.max(), self.x.max()) - max(known.min(), self.x.min())
        if overlap * _GROSS_SPAN_RATIO <= max(np.ptp(known), np.ptp(self.x)) or (
            not self.given and np.ptp(known) > 1.1
        ):
            hint = "" if self.given else " (assumed, since fit was given no grid)"
            raise ValueError(
                f"The curves span {other.values[0]} to {other.values[-1]}, but the fitted grid spans "
                f"{self.values[0]} to {self.values[-1]}{hint}. Give times in the same unit."
            )
        return known
