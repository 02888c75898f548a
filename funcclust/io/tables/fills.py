"""Numbers that stand for a missing value."""

from dataclasses import replace

import numpy as np

from funcclust.arrays import Array, Floats
from funcclust.io.notes import Topic
from funcclust.io.options import ReadOptions
from funcclust.io.tables.table import Table
from funcclust.io.vocabulary import is_counter, is_heading, is_run_key, time_rank

_NINES = [-99.9, -99.99, -999.25, *(-(10**n - 10.0**-k) for n in range(3, 10) for k in range(4))]
# NetCDF's default as it is printed, the largest single-precision number, and round numbers as large.
_HUGE = [9.97e36, 9.969e36, 9.9692e36, 9.96921e36, 9.9692099e36, 3.4e38, 3.4028e38, 3.40282e38, 3.4028234e38]
_HUGE += [9.9e37, 1e20, *(10.0**n for n in range(30, 39))]
_FILLS = np.array([*_NINES, *_HUGE, *np.negative(_HUGE)])


def is_among(numbers: Array, fills: Floats | tuple[float, ...]) -> Array:
    """Compare in single precision, in which many codes hold their fill values."""
    with np.errstate(over="ignore"):
        return np.isin(numbers.astype(np.float32), np.array(fills, np.float32)) & np.isfinite(numbers)


def without_fills(table: Table, options: ReadOptions) -> Table:
    """Blank the numbers that the user names, or else the usual fill values that are far from the data."""
    numbers, named = table.numbers, options.missing_numbers
    if not numbers.size or named == ():
        return table
    if named is None:
        fills = (numbers <= -99.8) | (numbers > 9e19)
        if not (fills.any() and (usual := is_among(numbers[fills], _FILLS)).any()):
            return table
        fills[fills] = usual
        largest = np.abs(numbers[~fills & np.isfinite(numbers)]).max(initial=0)
        fills &= (abs(numbers) < 9e19) | (abs(numbers) / 1e6 > largest)  # Real densities reach 1e20.
        for column in np.flatnonzero(fills.any(axis=1)):
            own = fills[column].copy()
            fills[column, own] = _is_far(numbers[column, own], numbers[column, ~own])
    else:
        fills = is_among(numbers, named)
        counting = [
            i
            for i, name in enumerate(table.header.names)
            if time_rank(name) > 2 or is_counter(name) or (is_run_key(name) and is_heading(name))
        ]
        fills[counting] &= numbers[counting] < 0  # Times and ids start from zero.
    fills[list(table.texts)] = False
    if not fills.any():
        return table
    shown = ", ".join(f"{fill:g}" for fill in np.unique(numbers[fills])[:3])
    told = f"Cells that hold {shown} were read as missing" + "; --missing none keeps them" * (named is None)
    return replace(table, numbers=np.where(fills, np.nan, numbers)).with_remark(told, topic=Topic.WARNING)


def _is_far(fills: Floats, data: Floats) -> Array:
    """Tell whether each lies further from the data than those spread, or is the only number below zero."""
    data = data[np.isfinite(data)]
    low, high = (data.min(), data.max()) if len(data) else (0, 0)
    reach = np.maximum(high - low, abs(fills) / 4)
    return np.asarray((np.maximum(low - fills, fills - high) > reach) | ((fills < 0) & (low >= 0)))
