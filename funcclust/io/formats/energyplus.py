"""EnergyPlus output: the .eso and .mtr files, and the CSV that is made from them."""

import calendar
import csv
import re
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.arrays import Floats, Integers
from funcclust.io.batch import Batch
from funcclust.io.formats.choices import choose, remarked
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.sources.runs import Run
from funcclust.io.tables.pieces import whole_bytes
from funcclust.io.tables.text import decode_text, parse_text
from funcclust.io.vocabulary import made_unique

_ESO = rb"Program Version,EnergyPlus[^\n]*\n1,\d"
_CSV = rb'"?Date/Time"?[,;\t][^\n]*\] ?\(\w[\w ]*\)[^\n]*(?:\n"? *(?:\d\d/\d\d[ ,;\t]|[A-Z][a-z]+[,;\t])|\Z)'
SIGNATURE = re.compile(rb"(?:\xef\xbb\xbf)?(?:%b|%b)" % (_ESO, _CSV))
_TIME = "Date/Time"
_COMMON_YEAR, _LEAP_YEAR, _LEAP_DAY = 2001, 2004, 60
_NAME = re.compile(r"\s*(.*?)\s*\[([^\[\]]*)\] ?[(!](\w[\w ]*\w)")
_STAMP = re.compile(r"\s*(\d\d?)/(\d\d?)(?:\s+(\d\d?):(\d\d))?")
_FINEST_FIRST = ("each call", "detailed", "timestep", "hourly", "daily", "monthly")
# The headings; the month, day and minute at which each row ends, and its period; and the values.
Content = tuple[list[str], Floats, Floats]


def read(path: Path, options: ReadOptions) -> list[Batch]:
    text = decode_text(whole_bytes(path), options.encoding)
    headings, stamps, cells = _eso(text) if text.startswith("Program") else _csv(text, options)
    found = [(match, row) for match, row in zip(map(_NAME.match, headings), cells, strict=True) if match]
    rates = [match[3].lower() for match, _ in found]
    # A sum over each month is no curve beside hourly ones. But hourly values go with those of each step.
    finest = next((i for i, rate in enumerate(_FINEST_FIRST) if rate in rates), None)
    if finest is None:
        raise ValueError("it reports nothing over time")
    wanted = _FINEST_FIRST[finest : max(finest + 1, 4)]
    finest_of = {match[1]: rate for rate in wanted[::-1] for match, _ in found if match[3].lower() == rate}
    kept = [pair for pair, rate in zip(found, rates, strict=True) if finest_of.get(pair[0][1]) == rate]
    values = np.array([row for _, row in kept])
    rows = ~np.isnan(values).all(axis=0) & ~np.isnan(stamps[:, 0])
    periods = _periods(stamps[rows], wanted[0] == "monthly")
    parts = {i: f"{len(at):,} rows from {times[0]:%m/%d}" for i, (at, times) in periods.items()}
    longest = max(periods, key=lambda name: len(periods[name][0]))
    # Design days come before the run period. Where there are only design days, none is the obvious one.
    default = longest if 2 * len(periods[longest][0]) > rows.sum() else None
    name, remarks = choose(parts, options, "period", default)
    coarse = [match[1] for match, _ in found if match[3].lower() not in wanted]
    remarks += tuple(Remark("Outputs of longer intervals were left out", output) for output in coarse)
    names, (at, times) = made_unique([match[1] for match, _ in kept]), periods[name]
    units = dict(zip(names, (match[2] for match, _ in kept), strict=True))
    run = Run(times, dict(zip(names, values[:, rows][:, at], strict=True)), units=units, time_name=_TIME)
    return remarked(run, *remarks, Remark("EnergyPlus gives no year, so one was put in"))


def _periods(stamps: Floats, monthly: bool) -> dict[str, tuple[Integers, pd.DatetimeIndex]]:
    """Return the rows and times of each period: as the file marks them, or else days that follow on."""
    if not len(stamps):
        raise ValueError("it holds no data")
    month, day, minute, marked = stamps.T
    dates = pd.to_datetime(pd.DataFrame({"year": _LEAP_YEAR, "month": month, "day": day}))
    days = dates.dt.day_of_year.to_numpy()
    steps = np.diff(days)
    longest = 31 if monthly else 1 + (days[:-1] == _LEAP_DAY - 1)
    jumps = ((steps == 0) & (np.diff(minute) < 0)) | (steps % 366 > longest)
    breaks = np.diff(marked) if marked.any() else jumps
    periods: dict[str, tuple[Integers, pd.DatetimeIndex]] = {}
    for number, rows in enumerate(np.split(np.arange(len(stamps)), np.flatnonzero(breaks) + 1), 1):
        years = np.append(0, np.cumsum(steps[rows[:-1]] < 0))
        leaps = years[days[rows] == _LEAP_DAY]
        years += _LEAP_YEAR - leaps[0] if len(leaps) else _COMMON_YEAR
        dates = pd.to_datetime(pd.DataFrame({"year": years, "month": month[rows], "day": day[rows]}))
        periods[str(number)] = rows, pd.DatetimeIndex(dates) + pd.to_timedelta(minute[rows], "min")
    return periods


def _csv(text: str, options: ReadOptions) -> Content:
    delimiter = text.replace('"', "", 2)[len(_TIME)]
    headings = next(csv.reader([text.partition("\n")[0]], delimiter=delimiter))
    # Rows end after their last value, and so differ in length.
    body = [line for line in text.split("\n")[1:] if line.strip(delimiter + " ")]
    labels, _, rest = zip(*(line.partition(delimiter) for line in body), strict=True)
    numbered = [
        f"{i}{delimiter}{line}" + delimiter * (len(headings) - 2 - line.count(delimiter))
        for i, line in enumerate(rest)
    ]
    top = delimiter.join(f"c{i}" for i in range(len(headings)))
    table = parse_text("\n".join([top, *numbered, ""]), options, delimiter)
    months = {name: (number, 1, 0, 0) for number, name in enumerate(calendar.month_name)}
    stamps = np.full((len(labels), 4), np.nan)
    for i, label in enumerate(label.strip('" ') for label in labels):
        if found := _STAMP.match(label):
            stamps[i] = int(found[1]), int(found[2]), 60 * int(found[3] or 0) + int(found[4] or 0), 0
        elif label and label in months:
            stamps[i] = months[label]
    return headings[1:], stamps[table.numbers[0].astype(int)], table.numbers[1:]


def _eso(text: str) -> Content:
    """Parse a dictionary that numbers the outputs, and then the numbered values under each time stamp."""
    dictionary, _, data = text.partition("End of Data Dictionary")
    headings = {}
    for line in islice(dictionary.split("\n"), 1, None):
        cells = line.split(",", 2)
        if "] !" in line and int(cells[0]) > 5 and not cells[2].startswith("Calendar"):
            headings[cells[0]] = re.sub(r"^([^,\[]*),", r"\1:", cells[2])
    rows: dict[tuple[object, ...], int] = {}
    values: dict[str, dict[int, float]] = defaultdict(dict)
    row, environment = None, 0
    for code, *cells in (line.split(",") for line in data.split("\n")[1:-1]):
        if code in headings and row is not None:
            values[code][row] = float(cells[0])
        elif code in ("2", "3", "4"):
            minute = 60 * (int(cells[4]) - 1) + float(cells[6]) if code == "2" else 0
            stamp = (int(cells[1]), 1 if code == "4" else int(cells[2]), minute)
            row = rows.setdefault((*stamp, environment, cells[0], code), len(rows))
        elif code not in headings:
            row, environment = None, environment + (code == "1")
    numbers = np.full((len(headings), len(rows)), np.nan)
    for i, code in enumerate(headings):
        numbers[i, list(values[code])] = list(values[code].values())
    return list(headings.values()), np.array([stamp[:4] for stamp in rows], float).reshape(-1, 4), numbers
