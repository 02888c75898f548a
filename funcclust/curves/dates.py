"""Dates as numbers and back.

Inside the reader a time is a float. A date is counted in microseconds since 1970, which a float holds
exactly, and travels with the name of its calendar. Plain numbers have the calendar "".
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Floats
from funcclust.cautions import AmbiguityError

STANDARD = "datetime64"
_DAY = 86400
DAY = _DAY * 1e6  # Dates are held as microseconds.
_EPOCH = "microseconds since 1970-01-01"

CLOCK = r"(?:(?:\d+ days?,? )?-?\d{1,4}:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AaPp][Mm])?|[\d.]+ (?:sec|min|hr))"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_YEAR_LAST = r"(\d\d?)([-/.])(\d\d?)[-/.](?:\d{4}|\d\d)"
DATE = (
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{4}}[-/](?:0\d|1[012])|(?:19|20)\d\d[-/]\d\d|{_YEAR_LAST}"
    rf"|(?:\d\d?[- ]?)?{_MONTH}[- ]?\d{{4}}|\d\d?[- ]{_MONTH}[- ]\d\d|{_MONTH} \d\d?,? \d{{4}})"
    rf"(?:(?:[T_]|,? +){CLOCK} ?(?:Z|UTC|[-+]\d\d:?\d\d)?)?"
)


def day_comes_first(texts: Array) -> bool | None:
    """Tell whether dates like 31/01/2024 have the day first; None if it does not matter."""
    found = [match for text in pd.unique(texts) if (match := re.match(_YEAR_LAST, text))]
    day_first = any(int(match[1]) > 12 for match in found)
    if day_first != any(int(match[3]) > 12 for match in found):
        return day_first
    unclear = [match for match in found if int(match[1]) != int(match[3])]
    if not unclear:
        return None
    if not day_first and unclear[0][2] == ".":  # No country writes the month first with dots.
        return True
    raise AmbiguityError(
        f"The date {unclear[0][0]!r} could have the day or the month first. "
        "Pass dayfirst=True or False (--dayfirst or --no-dayfirst)."
    )


def parse_times(texts: Array, dayfirst: bool | None) -> tuple[Floats, str]:
    """Read dates, or clock readings as seconds. Return them with their calendar; NaN where unreadable."""
    codes, distinct = pd.factorize(texts)
    distinct = pd.Series(distinct, dtype=str)
    is_date = distinct.str.fullmatch(DATE)
    if not is_date.any():
        return _past_midnight(clock_seconds(texts)), ""
    years = distinct.str.extract(r"^(\d{4})[-/](\d\d)$").astype(float).to_numpy()
    if len(years) > 1 and ((years[:, 0] + 1) % 100 == years[:, 1]).all():  # Fiscal years, such as 2001/02.
        return years[codes, 0], ""
    try:
        shown = day_comes_first(texts)
    except AmbiguityError:
        if dayfirst is None:
            raise
        shown = dayfirst
    written = distinct.where(is_date).str.replace("_", " ")
    dates = pd.to_datetime(written, format="mixed", dayfirst=bool(shown), utc=True, errors="coerce")
    return encode_times(dates)[0][codes], STANDARD


def clock_seconds(texts: Array) -> Floats:
    """Read times of day, or durations such as 1:30:00, as seconds."""
    codes, distinct = pd.factorize(texts)
    distinct = pd.Series(distinct, dtype=str)
    of_half_days = distinct.where(distinct.str.contains("[AaPp][Mm]"))
    clocks = pd.to_datetime(of_half_days, format="mixed", errors="coerce")
    padded = distinct.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True).str.replace(",", ".")
    padded = padded.str.replace(r"^(\d+:\d\d\.)", r"0:\1", regex=True)  # Only seconds have decimals.
    spans = pd.to_timedelta(padded, errors="coerce").dt.total_seconds()
    seconds = (clocks - clocks.dt.normalize()).dt.total_seconds().fillna(spans).to_numpy()
    return np.asarray(seconds[codes])


def _past_midnight(seconds: Floats) -> Floats:
    """Add a day to the readings after midnight, if the clock passes it in step and does not start there."""
    known = seconds[np.isfinite(seconds)]
    steps = np.diff(known)
    if not (steps > 0).any() or not 0 <= known.min() < known[0] <= known.max() < _DAY:
        return seconds
    if not (steps + _DAY <= 2 * np.quantile(steps[steps > 0], 0.9, method="lower")).any():
        return seconds
    # Runs start after the longest stretch of the day that has no reading.
    readings = np.unique(known)
    gaps = np.diff(readings)
    start = readings[gaps.argmax() + 1] if gaps.max() > 2 * np.median(gaps) else known[0]
    return np.asarray(seconds + _DAY * (seconds < start))


def encode_times(times: Any) -> tuple[Floats, str]:
    """Turn numbers, durations (into seconds) or date objects into floats and a calendar."""
    if isinstance(getattr(times, "dtype", None), pd.DatetimeTZDtype):
        times = pd.DatetimeIndex(times).tz_convert(None)
    times = np.asarray(times)
    if times.dtype.kind in "OU" and times.size:
        first = times.flat[0]
        if hasattr(first, "calendar"):
            import cftime

            return np.asarray(cftime.date2num(times, _EPOCH, first.calendar), float), first.calendar
        if hasattr(first, "year"):
            return encode_times(pd.to_datetime(times, utc=True))
        if hasattr(first, "total_seconds"):
            return encode_times(pd.to_timedelta(times))
        if isinstance(first, str) and re.fullmatch(f"{DATE}|{CLOCK}", first):
            return parse_times(times.astype(object), None)
    if times.dtype.kind == "M":
        known = np.unique(times[~np.isnat(times)]) if np.datetime_data(times.dtype)[0] == "ns" else times[:0]
        if len(known) > 1 and np.diff(known).min() < np.timedelta64(1, "us"):
            # Dates cannot tell these apart, so they become seconds since the last whole one.
            return (times - known[0].astype("M8[s]")) / np.timedelta64(1, "s"), ""
        return (times.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "us"), STANDARD
    if times.dtype.kind == "m":
        return times / np.timedelta64(1, "s"), ""
    return times.astype(float, copy=False), ""


def decode_times(numbers: Floats, calendar: str) -> Array:
    """Undo `encode_times`."""
    if not calendar:
        return numbers
    known = np.isfinite(numbers)
    counts = np.where(known, numbers, 0).round().astype(np.int64)
    if calendar == STANDARD:
        return np.where(known, counts.astype("M8[us]"), np.datetime64("NaT", "us"))
    import cftime

    # cftime has no missing date, and NetCDF cannot store None among dates: the epoch stands in.
    return np.asarray(cftime.num2date(counts, _EPOCH, calendar))


def change_calendar(numbers: Floats, old: str, new: str) -> Floats:
    """Move dates to the same fraction of the same year in another calendar."""
    import cftime

    old, new = ("proleptic_gregorian" if name == STANDARD else name for name in (old, new))
    first, last = decode_times(numbers[[0, -1]], old)

    def new_years(calendar: str) -> Floats:
        days = [cftime.datetime(year, 1, 1, calendar=calendar) for year in range(first.year, last.year + 2)]
        return encode_times(days)[0]

    return np.asarray(np.interp(numbers, new_years(old), new_years(new))).round()


def show_time(number: float, calendar: str) -> str:
    if not calendar:
        return f"{number:.6g}"
    return str(decode_times(np.array([number]), calendar)[0])[:19].replace("T", " ").removesuffix(" 00:00:00")
