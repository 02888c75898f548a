"""A `Record` as coordinates of a Dataset, and what still holds of it after the Dataset was edited.

xarray carries coordinates through arithmetic, renaming and selection without changing them. So each variable
also has fingerprints of its values as they were read: the sum of each run, and one probed value. They show
whether a variable is as it was, which record a renamed one has, and any change of its unit.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from funcclust.arrays import Array, Floats, Mask
from funcclust.curves.grid import Grid, as_positions
from funcclust.curves.record import CUT_OFF, EARLY, ENDING_NAMES, EVENT, TIME, UNJUDGED, Record

ROLE = "extreme"
ENDING, _INFERRED, _RESAMPLED = "ending", "on_cut_off", "resampled"
_FIRST, _LAST, _STRETCHED, _PROBED = "first_raw_time", "last_raw_time", "unstretched_duration", "probed_point"
_POINTS, _GRID = "point_as_read", "grid_as_read"
_EXTREMES = ("min", "max")
_GOLDEN = (5**0.5 - 1) / 2
_SINGLE, _DOUBLE = 1e-6, 1e-11  # What rounding can do to a fingerprint, in each precision.
Line = tuple[float, float]  # A factor and an offset.


class _Fingerprints(NamedTuple):
    """What the present values of one variable show, for each run."""

    sizes: Floats  # The mean of their absolute values.
    counts: Floats
    means: Floats  # NaN after a cut in time.
    probes: Floats  # NaN where the probed point is gone.
    precision: float


def is_time(name: Hashable) -> bool:
    """Tell whether a coordinate of the record holds times."""
    return str(name).rstrip("_").endswith(("_time", _GRID))


def as_coordinates(
    record: Record, values: Mapping[str, Floats], grid: Floats, as_times: Callable[[Floats], Array]
) -> dict[str, Any]:
    """Return the runs' coordinates, with those of each variable whose (n, n_points) `values` are given."""
    found = {_FIRST: as_times(record.span[:, 0]), _LAST: as_times(record.span[:, 1])}
    found[_INFERRED] = record.ending == CUT_OFF
    if not np.isnan(record.stretched).all():
        found[_STRETCHED] = record.stretched
    if values:
        # Each run is probed at another point, so that some probes survive any cut in time.
        rows = np.arange(record.n_runs)
        n_reached = np.searchsorted(grid, np.nan_to_num(record.span[:, 1], nan=np.inf), "right")
        found |= {_RESAMPLED: record.resampled, _PROBED: (rows * _GOLDEN % 1 * n_reached).astype(np.int32)}
    for i, (name, held) in enumerate(values.items()):
        known = np.where(record.bounds[:, i] == record.extremes[:, i], record.extremes[:, i], np.nan)
        for side, kind in enumerate(_EXTREMES):
            found[f"{name}_{kind}"] = known[:, side]
            found[f"{name}_{kind}_time"] = as_times(record.times[:, i, side])
        found |= {f"{name}_final": record.final[:, i], f"{name}_has_gaps": record.missing[:, i]}
        found |= {f"{name}_sum": np.nansum(held, 1, float), f"{name}_probe": held[rows, found[_PROBED]]}
    # Arithmetic between Datasets drops the coordinates that differ, so each that is left holds these facts.
    attrs = {"role": ROLE, "n_points": len(grid), _RESAMPLED: int(bool(values))}
    coords = {name: ("curve", column, attrs) for name, column in found.items()}
    coords |= {_POINTS: ("time", np.arange(len(grid), dtype=np.int32), attrs)}
    coords |= {_GRID: ("time", as_times(grid), attrs)}
    return coords | {ENDING: ("curve", ENDING_NAMES[record.ending], attrs)}


class Recorded:
    """The record in a Dataset whose curves lie along `dims`, on the `grid` of the dimension `time`."""

    def __init__(self, data: xr.Dataset, dims: Sequence[Hashable], time: Hashable, grid: Grid) -> None:
        self._variables, self._x, self._origin = data.variables, grid.x, grid.values[0]
        own = {key: array for key, array in data.variables.items() if array.attrs.get("role") == ROLE}
        facts = next((array.attrs for array in own.values()), {})
        # An ending without the role was set by the user, unless every attribute has been dropped.
        self._is_users_word = bool(own) and ENDING not in own
        marked = any(name in data.variables for name in (_LAST, _POINTS))
        self._is_own = bool(own) or marked
        own = own or (dict(data.coords.variables) if marked else {})
        own |= {key: data.variables[key] for key in (ENDING, _RESAMPLED) if key in data.variables}
        # The reader adds underscores to a name that a variable has taken.
        self._names = {str(key).rstrip("_"): key for key in own if set(own[key].dims) <= set(dims)}
        along = {str(key).rstrip("_"): array.values for key, array in own.items() if array.dims == (time,)}
        if self._is_own and ENDING in own and ENDING not in self._names:
            raise ValueError(
                'ending must run along the curves. Set it as in curves["ending"].loc["a"] = "early".'
            )
        # A user who assigns one value to the flag takes the grid for all there is.
        self._trusts_grid = _RESAMPLED in own and not own[_RESAMPLED].ndim and not own[_RESAMPLED].attrs
        self._owners = [name[:-4] for name in self._names if name.endswith("_sum") and not self._trusts_grid]
        self._was_resampled = bool(facts.get(_RESAMPLED, self._owners))
        self._grid, self._points = along.get(_GRID), along.get(_POINTS)
        self._follow_points(facts.get("n_points", len(grid)))

    def _follow_points(self, n_points: int) -> None:
        """Find out whether the user has cut the runs in time, or has left points out."""
        self._window, points = np.array([-np.inf, np.inf]), self._points
        if points is None:
            self._is_cut = self._is_thinned = len(self._x) < n_points
            self._points = np.arange(n_points) if len(self._x) == n_points else None
            return
        self._is_cut = not np.array_equal(np.sort(points), np.arange(n_points))
        self._is_thinned = self._is_cut and not (abs(np.diff(points)) == 1).all()
        ends = self._x[[points.argmin(), points.argmax()]]
        cuts, order = np.array([points.min() > 0, points.max() < n_points - 1]), ends.argsort()
        self._window = np.where(cuts[order], ends[order], self._window)

    @property
    def exists(self) -> bool:
        return self._is_own or ENDING in self._names

    def of(
        self,
        n_runs: int,
        column: Callable[[Hashable], Array],
        variables: Sequence[str],
        values: Iterable[Array],
    ) -> Record:
        """Return the record of some runs, given their part of any coordinate, and their values."""

        @cache
        def read(name: str, default: float = np.nan) -> Array:
            return column(self._names[name]) if name in self._names else np.full(n_runs, default)

        record = Record.blank(n_runs, len(variables))
        if self._owners:
            first, *others = (self._variable(*each, read) for each in zip(variables, values, strict=True))
            record = first.beside(*others)
        span = np.c_[self._positions(read(_FIRST)), self._positions(read(_LAST))]
        span = np.where(span[:, :1] > span[:, 1:], span[:, ::-1], span)
        resampled = read(_RESAMPLED, self._was_resampled).astype(bool)
        resampled |= self._is_thinned and not self._trusts_grid
        if ENDING in self._names:
            inferred = read(_INFERRED, False).astype(bool) & (not self._is_users_word)
            record.ending[:] = self._endings(read(ENDING), inferred)
        record = replace(record, span=span, stretched=read(_STRETCHED), resampled=resampled)
        return self._within_window(record)

    def _endings(self, names: Array, inferred: Mask) -> Array:
        names = names.astype(object)
        names[pd.isna(names) | (names == "")] = ENDING_NAMES[EARLY]  # As after reindex.
        kinds = [TIME, EVENT, EARLY]
        endings = np.select([names == ENDING_NAMES[kind] for kind in kinds], kinds, UNJUDGED)
        if not (unknown := endings == UNJUDGED).any():
            return np.where((endings == EVENT) & inferred, CUT_OFF, endings)
        if self._is_own:
            raise ValueError(
                f"The ending of a run is {str(names[unknown][0])!r}. Give 'time', 'event' or 'early'."
            )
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
        """Return the record that describes these values, in their present unit; a blank if none does."""
        prints, record = self._fingerprints(values, read(_PROBED)), Record.blank(len(values), 1)
        # A variable without a record of its own was renamed, or derived from another.
        owners = [name] if name in self._owners else self._owners if prints.sizes.any() else []
        lines = {owner: line for owner in owners if (line := _change_of_unit(prints, owner, read))}
        if len(lines) != 1:
            return record
        ((owner, line),) = lines.items()
        extremes = np.stack([read(f"{owner}_{kind}") for kind in _EXTREMES], axis=1)
        times = np.stack([self._positions(read(f"{owner}_{kind}_time")) for kind in _EXTREMES], axis=1)
        record.extremes[:, 0] = record.bounds[:, 0] = extremes
        record.times[:, 0] = np.where(np.isnan(extremes), np.nan, times)
        record.final[:, 0], record.missing[:, 0] = read(f"{owner}_final"), read(f"{owner}_has_gaps", False)
        # A run that the user has blanked is not vouched for.
        record.missing[:, 0] |= (prints.counts == 0) & np.isinf(self._window).all()
        if line == (1, 0):
            return record
        # A fitted change of unit is not exact, so an extreme is taken from the grid where the grid has it.
        record = record.rescaled(*np.reshape(line, (2, 1)))
        shown = np.stack([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)], axis=1)[:, None]
        same = abs(record.extremes - shown) <= 100 * prints.precision * abs(shown).max(axis=2, keepdims=True)
        record.extremes[same] = record.bounds[same] = shown[same]
        return record

    def _fingerprints(self, values: Floats, probed: Array) -> _Fingerprints:
        from funcclust.core.compiled.jit import frozen
        from funcclust.curves.gaps import sum_observed  # It loads numba, which most reads do without.

        probes = np.full(len(values), np.nan)
        if self._points is not None:
            order = np.argsort(self._points)
            places = order[np.searchsorted(self._points, probed, sorter=order).clip(max=len(order) - 1)]
            probes = np.where(self._points[places] == probed, values[np.arange(len(values)), places], np.nan)
        counts, *sums = sum_observed(frozen(values))
        means, sizes = sums / np.maximum(counts, 1)
        means[self._is_cut | (counts == 0)] = np.nan
        return _Fingerprints(sizes, counts, means, probes, _DOUBLE if values.dtype == np.float64 else _SINGLE)

    def _within_window(self, record: Record) -> Record:
        """Keep what concerns the times that the user has kept. An extreme outside them is still a bound."""
        if np.isinf(self._window).all():
            return record
        outside = ~((record.times >= self._window[0]) & (record.times <= self._window[1]))
        outlasts = record.span[:, 1] >= self._window[1]
        span = record.span.clip(*self._window)
        return replace(
            record,
            extremes=np.where(outside, np.nan, record.extremes),
            times=np.where(outside, np.nan, record.times),
            final=np.where(outlasts[:, None], np.nan, record.final),
            span=span,
            stretched=record.stretched * np.ptp(span, axis=1) / np.ptp(record.span, axis=1),
            ending=np.where(outlasts & (record.ending != UNJUDGED), TIME, record.ending),
        )


@np.errstate(invalid="ignore", over="ignore", divide="ignore")
def _change_of_unit(prints: _Fingerprints, owner: str, read: Callable[..., Array]) -> Line | None:
    """Return the one factor and offset that lead from an owner's fingerprints to these, if there are any.

    All runs must fit. A run can seem untouched by an edit, as by abs() where its grid is positive.
    """
    old = np.array([read(f"{owner}_sum") / prints.counts, read(f"{owner}_probe")])
    new = np.array([prints.means, prints.probes])
    known = np.isfinite(old + new)
    if not (known & (abs(new - old) > _SINGLE * np.maximum(prints.sizes, abs(new)))).any():
        # After a cut, only the probes inside it can vouch for the values, and zero is zero in any unit.
        return (1, 0) if known[0].any() or new[known].any() or not prints.counts.any() else None
    old, new = old[known], new[known]
    if len(np.unique(old)) <= 2 or np.ptp(old) <= 1e3 * prints.precision * abs(old).max():
        return None
    centred = old - old.mean()
    factor = float(centred @ (new - new.mean()) / (centred @ centred))
    offset = float(new.mean() - factor * old.mean())
    rounding = prints.precision * (abs(factor * old).max() + abs(offset) + prints.sizes.max())
    return (factor, offset) if factor and abs(new - factor * old - offset).max() <= rounding else None
