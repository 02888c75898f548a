"""What the CF conventions say of a NetCDF file: which values are missing, which are data, and the time."""

import re
import warnings
from collections.abc import Hashable
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from funcclust.arrays import Array, Floats
from funcclust.curves.dates import encode_times
from funcclust.curves.labelled import time_dimension
from funcclust.io.options import ABSENT, ReadOptions
from funcclust.io.tables.table import check_size
from funcclust.io.timeline import advances
from funcclust.io.vocabulary import time_rank

# Attributes that name variables which describe the data, and are none (sections 3.4, 5.6, 7.1, 7.2 and 7.4).
_POINTERS = ("bounds", "climatology", "ancillary_variables", "grid_mapping", "cell_measures")
# Months and years have no fixed length, so times that are counted in them stay numbers.
_DATED = re.compile(r"(?i)\s*(?!month|year|yr)\w+ since [-+]?\d+(-\d|\s*$)")


def decoded(raw: xr.Dataset, options: ReadOptions) -> tuple[xr.Dataset, list[str]]:
    """Mask and unpack, but leave the times as numbers. Also list the variables that only describe others."""
    pointers = (variable.attrs.get(key, "") for variable in raw.variables.values() for key in _POINTERS)
    pointed = {name for names in pointers for name in str(names).split()}
    aside = [
        str(name)
        for name, variable in raw.data_vars.items()
        if name in pointed or {"flag_values", "flag_masks"}.intersection(variable.attrs)
        if name not in options.wanted and variable.ndim
    ]
    raw = raw.drop_vars(aside)
    for variable in raw.variables.values():
        # Cells that were never written hold a default. A needless mask would turn whole labels into floats.
        if (
            variable.dtype.kind in "fiu"
            and variable.dtype.itemsize > 1
            and "_FillValue" not in variable.encoding
        ):
            default = variable.dtype.type(netCDF4.default_fillvals.get(variable.dtype.str[1:], np.nan))
            if variable.ndim > 1 or (variable.values == default).any():
                variable.attrs.setdefault("_FillValue", default)
    # xarray warns of two fill values, which CF allows.
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
        return xr.decode_cf(raw, decode_times=False, decode_timedelta=False), aside


def valid_only(values: Array, variable: xr.Variable) -> Array:
    """Blank what lies outside the valid range, which is given for the packed numbers (section 2.5.1)."""
    attrs, packing = variable.attrs, variable.encoding
    limits = attrs.get("valid_range", [attrs.get("valid_min", -np.inf), attrs.get("valid_max", np.inf)])
    limits = np.ravel(limits)
    if limits.dtype.kind not in "fiu" or len(limits) != 2 or np.isinf(limits).all():
        return values
    stored = np.dtype(packing.get("dtype", values.dtype))
    packed = (values - packing.get("add_offset", 0)) / packing.get("scale_factor", 1)
    if stored.kind == "f":
        packed, limits = packed.astype(stored), limits.astype(stored)
    elif (limits != np.round(limits)).any():  # Fractions cannot be packed numbers, so they limit the values.
        packed = values
    else:
        wrapped = (str(packing.get("_Unsigned")).lower() == "true") & np.isfinite(limits) & (limits < 0)
        packed, limits = np.round(packed), limits + wrapped * 2.0 ** (8 * stored.itemsize)
    return np.where((packed < limits[0]) | (packed > limits[1]), np.nan, values)


def find_time(data: xr.Dataset, options: ReadOptions) -> tuple[Hashable, Hashable | None]:
    """Return the dimension along which curves run, and the variable of times (sections 4.4 and 9)."""
    given = None if options.time == ABSENT else options.time

    def claim(name: Hashable, array: xr.Variable) -> int:
        told = array.attrs.get("axis") == "T" or array.attrs.get("standard_name") == "time"
        dated = " since " in str(array.attrs.get("units"))
        rank = max(6 * (name == given), 5 * told, time_rank(str(name)), 3 * dated)
        return rank if array.ndim == 1 or rank > 3 or name == "t" else 0

    arrays = data.variables
    claims = {name: claim(name, array) for name, array in arrays.items() if array.ndim < 3 and array.size > 1}
    best = max(
        claims,
        key=lambda name: (claims[name] == 6, claims[name] > 3, -arrays[name].ndim, claims[name]),
        default="",
    )
    # An input such as "start_time" runs along the runs, so only a plain claim chooses the dimension.
    plain = claims.get(best, 0) > (5 if given else 3) or (best == "t" and not given)
    dimension = arrays[best].dims[-1] if plain else time_dimension(data, given)
    if plain and arrays[best].ndim == 2 and not advances(np.asarray(data[best][0], float)):
        dimension = arrays[best].dims[0]
    along = [
        name for name in claims if arrays[name].dims == (dimension,) and (claims[name] or name == dimension)
    ]
    axis = best if plain else max(along, key=lambda name: (name == dimension, claims[name]), default=None)
    return dimension, None if options.time == ABSENT else axis


def times_of(axis: xr.Variable) -> tuple[Floats, str, str]:
    """Return the times, their calendar and their unit. Only a unit since a date makes them dates."""
    cells, units = valid_only(axis.values, axis), str(axis.attrs.get("units", ""))
    cells = cells.astype(str) if cells.dtype.kind == "S" else cells
    times, calendar = encode_times(cells)
    known = np.isfinite(times)
    if _DATED.match(units) and axis.attrs.get("calendar") != "none" and known.any():
        attrs: dict[str, Any] = {key: axis.attrs[key] for key in ("units", "calendar") if key in axis.attrs}
        attrs["units"] = re.sub(r"(since \d+)\s*$", r"\1-01-01", units)
        with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
            dates = xr.decode_cf(xr.Dataset({"dates": ("row", cells[known], attrs)}))["dates"].values
        counts, calendar = encode_times(dates)
        if calendar and len(np.unique(counts)) == len(np.unique(times[known])):  # Dates count microseconds.
            times = times.copy()
            times[known] = counts
            return times, calendar, ""
        calendar = ""
    return (
        times,
        calendar,
        units if units.startswith(("month", "year", "yr")) else units.partition(" since ")[0],
    )


def unragged(data: xr.Dataset) -> xr.Dataset | None:
    """Pad series that are stored end to end or interleaved into an array (sections 9.3.3 and 9.3.4)."""
    for name, variable in data.variables.items():
        if (samples := variable.attrs.get("sample_dimension")) in data.dims:
            series = variable.dims[0]
            owners = np.repeat(np.arange(variable.size), np.nan_to_num(variable.values).astype(int))
        elif series := variable.attrs.get("instance_dimension"):
            samples, owners = variable.dims[0], variable.values
        else:
            continue
        n_series = data.sizes.get(series) or int(np.nanmax(owners)) + 1  # xarray drops an unused dimension.
        rows = np.flatnonzero((owners >= 0) & (owners < n_series))
        rows = rows[np.argsort(owners[rows], kind="stable")]
        owners = owners[rows].astype(int)
        places = np.arange(len(rows)) - np.searchsorted(owners, owners)
        shape, padded = (n_series, int(places.max(initial=0)) + 1), dict[Hashable, xr.Variable]()
        for key, held in data.variables.items():
            if held.dims == (samples,) and held.dtype.kind in "fiu" and key not in (name, samples):
                check_size(8 * shape[0] * shape[1] * (len(padded) + 1))
                cells = np.full(shape, np.nan)
                cells[owners, places] = held.values[rows]
                padded[key] = xr.Variable((series, samples), cells, held.attrs, held.encoding)
        return data.drop_vars([name]).drop_dims([samples]).assign(padded)
    return None
