"""A table in memory, whatever file it came from, and the roles of its columns."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.curves.dates import CLOCK, DATE, clock_seconds, encode_times, parse_times
from funcclust.io.notes import Remark, Topic
from funcclust.io.tables.axis import NAME
from funcclust.io.tables.form import TextForm
from funcclust.io.tables.header import Header, crossed_names, make_header
from funcclust.io.units import conversion_remarks, convert
from funcclust.io.vocabulary import (
    UNNAMED_VARIABLE,
    calendar_columns,
    find_name,
    is_placeholder,
    is_run_key,
    words,
)

# This limits what cannot be cut into pieces: a workbook, UTF-16 text, the table of a single run.
MAX_WHOLE_BYTES = 1 << 30
# These are the zones that RFC 5322 names, with their hours ahead of UTC.
_ZONES = {"GMT": 0, "EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}


@dataclass(frozen=True)
class TableRoles:
    """Columns by their job. Without a ``time``, rows are numbered, or the header holds the times."""

    kind: str
    values: tuple[int, ...]
    time: int | None = None
    keys: tuple[int, ...] = ()
    labels: tuple[int, ...] = ()
    inputs: tuple[int, ...] = ()
    runs: tuple[str, ...] = ()  # These are the names of curves in columns.
    variables: tuple[str, ...] = (UNNAMED_VARIABLE,)  # A wide table's ``values`` hold each in turn.
    own_times: tuple[int, ...] = ()  # Curves in columns may each have a time column.
    counters: tuple[int, ...] = ()  # These are left out, unless they are asked for.
    evidence: int = NAME
    remarks: tuple[Remark, ...] = ()


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of numbers, with NaN for text. A column of identifiers is in ``texts`` as well."""

    header: Header
    numbers: Floats  # (n_columns, n_rows)
    texts: dict[int, Array] = field(default_factory=dict)
    calendars: dict[int, str] = field(default_factory=dict)  # Each column of encoded dates has one.
    remarks: tuple[Remark, ...] = ()
    origin: str = ""  # How the file was understood, in words.
    form: TextForm | None = None  # Only a text file has one.
    unread: int = 0  # The numbers on lines of its file that are not part of it.
    interrupted: bool = False  # Whether lines of text lie among its rows.
    n_seams: int = 0  # The places where a sample of a large table skips rows.
    _key_codes: dict[int, Integers] = field(default_factory=dict, init=False)
    _parsed: dict[tuple[int, bool | None], tuple[Floats, str]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return int(self.numbers.shape[1])

    def take(self, rows: slice | Array) -> "Table":
        texts = {column: cells[rows] for column, cells in self.texts.items()}
        return replace(self, numbers=self.numbers[:, rows], texts=texts)

    def with_remark(self, message: str, detail: str = "", topic: Topic = Topic.DECISION) -> "Table":
        return replace(self, remarks=(*self.remarks, Remark(message, detail, topic)))

    def name(self, column: int | None) -> str:
        return "" if column is None else self.header.names[column]

    def numbers_of(self, columns: tuple[int, ...]) -> Floats:
        """Return these columns, without a copy if they lie side by side."""
        first, stop = columns[0], columns[-1] + 1
        return self.numbers[slice(first, stop) if columns == tuple(range(first, stop)) else list(columns)]

    def columns_called(self, names: Iterable[str]) -> tuple[int, ...]:
        """Return the columns of those names that the table has."""
        return tuple(column for name in names if (column := find_name(name, self.header.names)) is not None)

    def is_text(self, column: int) -> bool:
        return column in self.texts and bool(np.isnan(self.numbers[column]).all())

    def number_columns(self, besides: Collection[int | None] = ()) -> list[int]:
        """Return the columns of numbers, but for dates and those with neither a name nor a value."""
        return [
            column
            for column, name in enumerate(self.header.names)
            if not (self.is_text(column) or column in self.calendars or column in besides)
            and not (self.header.named and is_placeholder(name) and np.isnan(self.numbers[column]).all())
        ]

    def filled_besides(self, columns: Iterable[int | None]) -> list[int]:
        """Return the other columns that hold anything."""
        filled = np.asarray(~np.isnan(self.numbers).all(axis=1))
        filled[list(self.texts)] = [cells.any() for cells in self.texts.values()]
        return list(without(np.flatnonzero(filled).tolist(), columns))

    def n_distinct(self, columns: Sequence[int]) -> int:
        cells = [self.texts.get(column, self.numbers[column]) for column in columns]
        return int(group_codes(cells, len(self)).max(initial=-1)) + 1

    def fewest_keys(self, columns: Sequence[int]) -> tuple[int, ...]:
        """Return the first of these columns that tell apart as many rows as all of them do."""
        keys, most = tuple(columns), self.n_distinct(columns)
        for column in sorted(columns, key=lambda column: (is_run_key(self.header.names[column]), -column)):
            others = without(keys, [column])
            keys = others if others and self.n_distinct(others) == most else keys
        return keys

    def is_date(self, column: int) -> bool:
        return column in self.calendars or self._mostly(f"{DATE}(?: (?:{'|'.join(_ZONES)}))?", column)

    def is_clock(self, column: int) -> bool:
        return self._mostly(CLOCK, column)

    def _mostly(self, pattern: str, column: int) -> bool:
        cells = [cell for cell in self.texts.get(column, ())[:9] if cell]
        return 2 * sum(bool(re.fullmatch(pattern, cell)) for cell in cells) > len(cells)

    def times(self, column: int | None, dayfirst: bool | None) -> tuple[Floats, str]:
        """Return a column as times, with their calendar. A time of day next to a date belongs to it."""
        if column is None:
            return np.arange(len(self), dtype=float), ""
        parts = calendar_columns(self.header.names)
        if column == parts.get("year"):
            fields = {"month": 1, "day": 1, **{unit: self.numbers[at] for unit, at in parts.items()}}
            later = pd.to_timedelta((fields.pop("doy", 1) - 1) * ("month" not in parts), "D")
            return encode_times(pd.to_datetime(pd.DataFrame(fields), errors="coerce") + later)
        if not self.is_text(column):
            numbers, name = self.numbers[column], words(self.header.names[column])
            if name == ["day"] and self.is_clock(column + 1):
                return numbers + clock_seconds(self.texts[column + 1]) / 86400, ""
            if name == ["date"] and _are_compact_dates(numbers):
                dates = pd.to_datetime(numbers.astype(int).astype(str), format="%Y%m%d", errors="coerce")
                return encode_times(dates) if dates.notna().all() else (numbers, "")
            return numbers, self.calendars.get(column, "")
        if (column, dayfirst) not in self._parsed:
            times, calendar = parse_times(_with_offsets(self.texts[column]), dayfirst)
            if calendar and self.is_clock(column + 1):
                times = times + 1e6 * clock_seconds(self.texts[column + 1])
            elif calendar and column + 1 in self.date_parts():
                times = times + 3.6e9 * self.numbers[column + 1]
            self._parsed[column, dayfirst] = times, calendar
        return self._parsed[column, dayfirst]

    def as_time(self, column: int) -> int:
        """Return a column that the user names as the time, unless none of its text can be read as one."""
        if self.is_text(column) and np.isnan(self.times(column, True)[0]).all():
            name, cell = self.name(column), max(self.texts[column][:9])
            raise ValueError(
                f"the column {name!r} holds text such as {cell!r}, which is no known form of time"
            )
        return column

    def date_parts(self) -> list[int]:
        """Return the columns, such as "month", that complete a column "year", or a time beside a date."""
        names = self.header.names
        hours = [
            column + 1
            for column in self.texts
            if [words(name) for name in names[column + 1 : column + 2]] == [["hour"]]
            and self._mostly(f"(?!.*:){DATE}", column)
        ]
        clocks = [
            c
            for c in filter(self.is_clock, self.texts)
            if self.is_date(c - 1) or words(names[c - 1]) == ["day"]
        ]
        return hours + clocks + [column for unit, column in calendar_columns(names).items() if unit != "year"]

    def spelling(self, column: int) -> Array:
        """Return a column as text, with 12.0 written as 12."""
        if self.is_text(column):
            return self.texts[column]
        codes, distinct = pd.factorize(self.texts.get(column, self.numbers[column]), use_na_sentinel=False)
        spelled = ["" if pd.isna(value) else _as_id(str(value)) for value in distinct]
        return np.array(spelled, object).take(np.asarray(codes))

    def key_cells(self, column: int) -> Array:
        """Return a key column as text. A key that stands only on the first row of its run is carried down."""
        cells = self.spelling(column)
        written = cells != ""
        if written[:1].any() and not (written[1:] & written[:-1]).any():
            return np.asarray(cells[written][np.cumsum(written) - 1])
        return cells

    def key_codes(self, column: int) -> Integers:
        """Number the distinct `key_cells`. Each reading that is tried asks again, so they are kept."""
        if column not in self._key_codes:
            self._key_codes[column] = pd.factorize(self.key_cells(column))[0]
        return self._key_codes[column]

    def labels(self, column: int) -> Array:
        """Return a column as text, whole numbers or floats, whichever keeps its content."""
        numbers: Floats = self.numbers[column]
        if not is_whole(numbers).all():
            return self.spelling(column) if column in self.texts else numbers
        whole = numbers.astype(np.int64)
        if column in self.texts and (whole.astype(str) != self.spelling(column)).any():
            return self.spelling(column)
        return whole


def without(columns: Iterable[int], others: Iterable[int | None]) -> tuple[int, ...]:
    """Return these columns in their order, less the others."""
    return tuple(filterfalse(set(others).__contains__, columns))


def _with_offsets(cells: Array) -> Array:
    """Write the zone after each time as an offset, so that the change to summer time makes no jump."""
    if not any(cell.rpartition(" ")[2] in _ZONES for cell in cells[:9]):
        return cells
    parts = (cell.rpartition(" ") for cell in cells)
    return np.array([f"{t} {_ZONES[z]:+03}00" if z in _ZONES else t + gap + z for t, gap, z in parts], object)


def _as_id(text: str) -> str:
    """Write 12.0 and 1.2000E+01 as 12. Any other spelling may matter, as in 007."""
    is_float = re.fullmatch(r"-?\d+\.(0+|\d*[eE]\+?\d\d?)", text)
    return str(int(float(text))) if is_float and float(text).is_integer() else text


def _are_compact_dates(numbers: Floats) -> bool:
    return len(numbers) > 0 and bool(((numbers > 18e6) & (numbers < 23e6) & is_whole(numbers)).all())


def is_whole(numbers: Floats) -> Mask:
    return np.asarray((numbers == np.round(numbers)) & (abs(numbers) < 2**53))


def group_codes(columns: Sequence[Array], n_rows: int) -> Integers:
    """Number the distinct combinations of values, in order of appearance."""
    groups = np.zeros(n_rows, np.intp)
    for column in columns:
        if groups.max(initial=-1) + 1 == n_rows:  # All rows are distinct already.
            break
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        groups = pd.factorize(groups * len(distinct) + codes)[0]
    return groups


def stack(tables: Sequence[Table]) -> Table:
    """Return the rows of several tables with the same columns, in the units of the first."""
    if len(tables) == 1:
        return tables[0]
    columns, units = {column for table in tables for column in table.texts}, tables[0].header.units
    pairs = {pair for table in tables for pair in zip(table.header.units, units, strict=False)}
    converted = [remark for pair in sorted(pairs) for remark in conversion_remarks(*pair)]
    numbers = [
        table.numbers
        if table.header.units == units
        else list(map(convert, table.numbers, table.header.units, units))
        for table in tables
    ]
    return replace(
        tables[0],
        numbers=np.concatenate(numbers, axis=1),
        texts={column: np.concatenate([table.spelling(column) for table in tables]) for column in columns},
        remarks=(*(remark for table in tables for remark in table.remarks), *converted),
        unread=sum(table.unread for table in tables),
    )


def check_size(n_bytes: int, remedy: str = "thin it, split it, or save it as Parquet or NetCDF") -> None:
    if n_bytes > MAX_WHOLE_BYTES:
        raise ValueError(f"it must be read whole and is larger than {MAX_WHOLE_BYTES >> 30} GiB; {remedy}")


def from_frame(frame: Any) -> Table:
    """Convert a DataFrame. An index that is more than the row numbers becomes the first columns."""
    if frame.columns.nlevels == 2:
        upper, lower = (frame.columns.get_level_values(level).astype(str).tolist() for level in (0, 1))
        titles = [str(name or "") for name in frame.columns.names]
        flat = crossed_names(titles, upper, lower, str(frame.index.name or "")) if all(lower) else []
        frame = frame.set_axis(flat or list(map(" ".join, zip(upper, lower, strict=True))), axis=1)
    # Filtering rows leaves an unnamed index of whole numbers, which means nothing.
    if frame.index.names != [None] or frame.index.dtype.kind != "i":
        levels = frame.index.to_frame(index=False)
        levels.columns = [name or "" for name in frame.index.names]
        frame = pd.concat([levels, frame.reset_index(drop=True)], axis=1)
    numbers = np.full(frame.shape[::-1], np.nan)
    texts, calendars, units = {}, {}, [""] * len(numbers)
    for i, (_, column) in enumerate(frame.items()):
        kind = pd.api.types.infer_dtype(column)
        if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
            numbers[i] = column.to_numpy(float, na_value=np.nan)
            if kind == "integer" and (abs(numbers[i]) >= 2**53).any():
                texts[i] = column.astype(str).to_numpy(object)
        elif kind.startswith("timedelta"):
            numbers[i], units[i] = encode_times(column)[0], "s"
        elif kind.startswith("date") or (len(column) and hasattr(column.iloc[0], "calendar")):
            numbers[i], calendars[i] = encode_times(column)
        else:
            texts[i] = column.astype(str).fillna("").to_numpy(object)
    names = ["" if isinstance(frame.columns, pd.RangeIndex) else str(name).strip() for name in frame.columns]
    return Table(make_header(names, units), numbers, texts, calendars)
