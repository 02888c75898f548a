"""A `Record` as coordinates of a Dataset, and what still holds of it after the Dataset was edited.

xarray carries coordinates through arithmetic, renaming and selection without changing them. So each variable
also has fingerprints of its values as they were read: the sum of each run, and one probed value. They show
whether a variable is as it was, which record a renamed one has, and any change of its unit.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from funcclust.arrays import Array, Floats, Mask
from funcclust.curves.grid import Grid, as_positions
from funcclust.curves.record import CUT_OFF, EARLY, ENDING_NAMES, EVENT, TIME, UNJUDGED, Record

ROLE = "extreme"
ENDING, RESAMPLED = "ending", "resampled"
_FIRST, _LAST, _STRETCHED, _PROBED = "first_raw_time", "last_raw_time", "unstretched_duration", "probed_point"
_POINTS, _GRID = "point_as_read", "grid_as_read"
_EXTREMES = ("min", "max")
_GOLDEN = (5**0.5 - 1) / 2
_SINGLE, _DOUBLE = 1e-6, 1e-11  # What rounding can do to a fingerprint, in each precision.
Line = tuple[float, float]  # A factor and an offset.


def is_time(name: Hashable) -> bool:
    """Tell whether a coordinate of the record holds times."""
    return str(name).rstrip("_").endswith(("_time", _GRID))


def ending_coordinate(endings: Array, inferred: bool) -> tuple[str, Array, dict[str, str]]:
    """Return the coordinate `ending`. One that the user assigns lacks the mark of an inferred cut-off."""
    return "curve", ENDING_NAMES[endings], {"role": ENDING} | ({"cut_off": "inferred"} if inferred else {})


def as_coordinates(
    record: Record,
    variables: Sequence[str],
    values: Sequence[Floats],
    grid: Floats,
    as_times: Callable[[Floats], Array],
    stretched: bool,
) -> dict[str, Any]:
    """Return the coordinates of runs that have these (n, n_points) values for each variable."""
    rows = np.arange(record.n_runs)
    # Each run is probed at another point, so that some probes survive any cut in time.
    n_reached = np.searchsorted(grid, np.nan_to_num(record.span[:, 1], nan=np.inf), "right")
    probed = (rows * _GOLDEN % 1 * n_reached).astype(np.int32)
    found: dict[str, Array] = {}
    for i, name in enumerate(variables):
        known = np.where(record.bounds[:, i] == record.extremes[:, i], record.extremes[:, i], np.nan)
        for side, kind in enumerate(_EXTREMES):
            found[f"{name}_{kind}"] = known[:, side]
            found[f"{name}_{kind}_time"] = as_times(record.times[:, i, side])
        found |= {f"{name}_final": record.final[:, i], f"{name}_has_gaps": record.missing[:, i]}
        found |= {f"{name}_sum": np.nansum(values[i], 1, float), f"{name}_probe": values[i][rows, probed]}
    found |= {_FIRST: as_times(record.span[:, 0]), _LAST: as_times(record.span[:, 1]), _PROBED: probed}
    found |= {_STRETCHED: record.stretched} if stretched else {}
    coords: dict[str, Any] = {name: ("curve", column, {"role": ROLE}) for name, column in found.items()}
    return coords | {
        RESAMPLED: ("curve", record.resampled, {"role": ROLE, "n_points": len(grid)}),
        _POINTS: ("time", np.arange(len(grid), dtype=np.int32), {"role": ROLE}),
        _GRID: ("time", as_times(grid), {"role": ROLE}),
    }


class Recorded:
    """The record in a Dataset whose curves lie along `dims`, on the `grid` of the dimension `time`."""

    def __init__(self, data: xr.Dataset, dims: Sequence[Hashable], time: Hashable, grid: Grid) -> None:
        # The reader adds underscores to a name that a variable has taken.
        held = sorted(data.variables.items(), key=lambda item: item[1].attrs.get("role") in (ROLE, ENDING))
        self._names = {str(key).rstrip("_"): key for key, array in held if set(array.dims) <= set(dims)}
        along = {str(key).rstrip("_"): array.values for key, array in held if _is_mark(key, array, time)}
        x = grid.x
        self._variables, self._x, self._origin = data.variables, x, grid.values[0]
        self._owners = [name[:-4] for name in self._names if name.endswith("_sum") and _LAST in self._names]
        self._points, self._grid = along.get(_POINTS, np.arange(len(x))), along.get(_GRID)
        flag = self._variables.get(self._names.get(RESAMPLED))
        n_points = getattr(flag, "attrs", {}).get("n_points", len(x))
        self._is_whole = len(x) == n_points and np.array_equal(np.sort(self._points), np.arange(n_points))
        is_stretch = _POINTS in along and bool((abs(np.diff(self._points)) == 1).all())
        # A user who assigns one value to the flag takes the grid for all there is.
        self._is_thinned = not (self._is_whole or is_stretch) and getattr(flag, "ndim", 1) > 0
        self._window = np.array([-np.inf, np.inf])  # The times to which the user has cut the runs.
        if _POINTS in along and not self._is_whole:
            first, last = x[self._points.argmin()], x[self._points.argmax()]
            cuts = np.array([self._points.min() > 0, self._points.max() < n_points - 1])
            order = slice(None, None, 1 if first <= last else -1)
            self._window = np.where(cuts[order], np.array([first, last])[order], self._window)

    @property
    def exists(self) -> bool:
        return _LAST in self._names or ENDING in self._names

    def of(
        self, column: Callable[[Hashable], Array], variables: Sequence[str], values: Callable[[], Array]
    ) -> Record:
        """Return the record of some runs, given their part of any coordinate, and their values."""

        def read(name: str, default: float = np.nan) -> Array:
            return column(self._names[name]) if name in self._names else np.full(record.n_runs, default)

        record = Record.blank(len(column(self._names.get(_LAST, ENDING))), len(variables))
        record = replace(
            record, ending=self._endings(read(ENDING)) if ENDING in self._names else record.ending
        )
        if _LAST not in self._names:
            return record
        span = np.sort(np.c_[self._positions(read(_FIRST)), self._positions(read(_LAST))], axis=1)
        span = span if _FIRST in self._names else span[:, ::-1]
        resampled = read(RESAMPLED, True).astype(bool) | self._is_thinned
        record = replace(record, span=span, stretched=read(_STRETCHED), resampled=resampled)
        if resampled.any():
            held = values()
            found = [self._variable(name, held[:, i], read) for i, name in enumerate(variables)]
            record = record.beside(*found).of_variables(slice(len(variables), None))
            # Runs that the grid holds whole need no record, and it may be another's after a user's edit.
            record.extremes[~resampled] = record.times[~resampled] = np.nan
            record.missing[~resampled] = False
        return self._within_window(record)

    def _endings(self, names: Array) -> Array:
        endings = np.full(len(names), UNJUDGED)
        inferred = "cut_off" in self._variables[self._names[ENDING]].attrs
        for ending in (TIME, CUT_OFF if inferred else EVENT, EARLY):
            endings[names.astype(str) == ENDING_NAMES[ending]] = ending
        if not (endings == UNJUDGED).any():
            return endings
        if _LAST in self._names:
            wrong = str(names[endings == UNJUDGED][0])
            raise ValueError(f"The ending of a run is {wrong!r}. Give 'time', 'event' or 'early'.")
        return np.full(len(names), UNJUDGED)  # In another program's file, the name may mean anything.

    def _positions(self, times: Array) -> Floats:
        """Return recorded times on the present axis, which the user may have shifted or rescaled."""
        if times.dtype.kind == "f" and np.isnan(times).all():
            return times
        if self._grid is None or len(self._x) < 2:
            return as_positions(times, self._origin)
        old, times = as_positions(self._grid), as_positions(times, self._grid[0])
        old, new = old[np.argsort(old)], self._x[np.argsort(old)]
        if np.array_equal(old, new):
            return times
        beyond = (times - times.clip(old[0], old[-1])) * (new[-1] - new[0]) / (old[-1] - old[0])
        return np.asarray(np.interp(times, old, new) + beyond)

    def _variable(self, name: str, values: Floats, read: Callable[..., Array]) -> Record:
        """Return the record that describes these values, in their present unit; a blank where none does."""
        prints = self._fingerprints(values, read(_PROBED))
        fits = {owner: _fit(prints, owner, read, self._is_whole) for owner in {name} & set(self._owners)}
        if not (name in fits and fits[name][1].all()):  # It was renamed, or derived from another variable.
            others = {owner: _fit(prints, owner, read, self._is_whole) for owner in self._owners}
            others = {owner: fit for owner, fit in others.items() if fit[1].all() and prints[0].any()}
            fits = others if len(others) == 1 else fits
        record = Record.blank(len(values), 1)
        for owner, (line, holds) in fits.items():
            extremes = np.stack([read(f"{owner}_{kind}") for kind in _EXTREMES], axis=1).astype(float)
            times = np.stack([self._positions(read(f"{owner}_{kind}_time")) for kind in _EXTREMES], axis=1)
            record.extremes[holds, 0] = record.bounds[holds, 0] = extremes[holds]
            record.times[holds, 0] = np.where(np.isnan(extremes), np.nan, times)[holds]
            record.final[holds, 0] = read(f"{owner}_final")[holds]
            record.missing[:, 0] = read(f"{owner}_has_gaps", False)
            if line != (1, 0):
                record = _snapped(record.rescaled(*np.reshape(line, (2, 1))), values)
        return record

    def _fingerprints(self, values: Floats, probed: Array) -> tuple[Floats, Floats, Floats, Floats, float]:
        """Return each run's mean size, count of values, sum and probe, and the precision of these."""
        order = np.argsort(self._points)
        places = order[np.searchsorted(self._points, probed, sorter=order).clip(max=len(order) - 1)]
        probes = np.where(self._points[places] == probed, values[np.arange(len(values)), places], np.nan)
        counts = np.maximum((values == values).sum(axis=1), 1).astype(float)
        sizes, sums = np.nansum(abs(values), 1, float) / counts, np.nansum(values, 1, float)
        return sizes, counts, sums, probes, _DOUBLE if values.dtype == np.float64 else _SINGLE

    def _within_window(self, record: Record) -> Record:
        """Keep what concerns the times that the user has kept. An extreme outside them is still a bound."""
        if np.isinf(self._window).all():
            return record
        outside = ~((record.times >= self._window[0]) & (record.times <= self._window[1]))
        outlasts = record.span[:, 1] >= self._window[1]
        return replace(
            record,
            extremes=np.where(outside, np.nan, record.extremes),
            times=np.where(outside, np.nan, record.times),
            final=np.where(outlasts[:, None], np.nan, record.final),
            span=record.span.clip(*self._window),
            stretched=record.stretched
            * np.ptp(record.span.clip(*self._window), axis=1)
            / np.ptp(record.span, axis=1),
            ending=np.where(outlasts & (record.ending != UNJUDGED), TIME, record.ending),
        )


def _is_mark(name: Hashable, array: xr.Variable, time: Hashable) -> bool:
    return array.dims == (time,) and str(name).rstrip("_") in (_POINTS, _GRID)


@np.errstate(invalid="ignore", over="ignore")
def _fit(
    prints: tuple[Floats, Floats, Floats, Floats, float], owner: str, read: Callable[..., Array], whole: bool
) -> tuple[Line, Mask]:
    """Return the change of unit from an owner's fingerprints to these, and the runs that it fits."""
    sizes, counts, sums, probes, precision = prints
    old = np.array([read(f"{owner}_sum") / counts, read(f"{owner}_probe")])
    new = np.array([sums / counts if whole else np.nan * sums, probes])
    known = np.isfinite(old + new) & (sizes + abs(old[0]) > 0)  # A run without values fits any change.
    changed = (known & (abs(new - old) > _SINGLE * np.maximum(sizes, abs(new)))).any(axis=0)
    if not changed.any():  # After a cut, only the probes inside it can vouch, and zero is zero in any unit.
        return (1, 0), np.full(len(sizes), whole or new[known].any())
    olds, news = old[known], new[known]
    if len(np.unique(olds)) > 2 and np.ptp(olds) > 1e3 * precision * abs(olds).max():
        centred = olds - olds.mean()
        factor = float(centred @ (news - news.mean()) / (centred @ centred))
        offset = float(news.mean() - factor * olds.mean())
        rounding = precision * (abs(factor * olds).max() + abs(offset) + sizes.max())
        if factor and abs(news - factor * olds - offset).max() <= rounding:
            return (factor, offset), np.ones(len(sizes), bool)
    # If most runs were edited, the others may only seem untouched, as by abs() where the grid is positive.
    return (1, 0), ~changed & whole & (2 * changed.sum() < len(changed))


def _snapped(record: Record, values: Floats) -> Record:
    """Take an extreme from the grid where the grid has it, since a fitted change of unit is not exact."""
    shown = np.stack([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)], axis=1)[:, None]
    precision = _DOUBLE if values.dtype == np.float64 else _SINGLE
    same = abs(record.extremes - shown) <= 100 * precision * abs(shown).max(axis=2, keepdims=True)
    extremes = np.where(same, shown, record.extremes)
    return replace(record, extremes=extremes, bounds=extremes.copy())
