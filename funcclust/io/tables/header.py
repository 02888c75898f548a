"""Column names and units from the lines above the numbers, and series of names such as run_1 and run_2."""

import calendar
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

import numpy as np
import pyarrow as pa

from funcclust.arrays import Floats
from funcclust.curves.dates import CLOCK, DATE, parse_times
from funcclust.io.tables.cells import Cell, classify, to_numbers
from funcclust.io.tables.dialect import COMMENT, Dialect
from funcclust.io.vocabulary import is_placeholder, is_run_key, is_unit, made_unique, placeholder, time_rank

_TOKEN = re.compile(r'"[^"]*"|\'[^\']*\'|(?:\([^()]*\)|\[[^\[\]]*\]|\S)+')
# A comment may have one word for each column by chance.
SENTENCE = re.compile(r"(?i)\s(of|for|the|by|with|from|[:=])\s|^\s*(run|case|title)\s+(\d+|\".*\")\s*$")
_WITH_UNIT = re.compile(r"(.*?\S)(\s*)(?:\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\))")
MONTH = "month"  # The stem of the names of months.
_MONTHS = {
    name.casefold(): i
    for names in (calendar.month_abbr, calendar.month_name)
    for i, name in enumerate(names)
    if i
}
# The last number in a name, or a date at its end, and what stands on either side.
_NUMBERED = re.compile(r"(.*?)(\d{4}-\d\d-\d\d|(?:(?<![^\s=])-)?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(\D*)")
_COMPACT_DATE = re.compile(r"^((?:19|20|21)\d\d)(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])$")
MOMENT = re.compile(f"{DATE}|{CLOCK}")


@dataclass(frozen=True)
class Header:
    """Unique column names and their units. ``components`` says that names were repeated or expanded."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    components: bool = False

    @cached_property
    def named(self) -> bool:
        return not all(map(is_placeholder, self.names))


def make_header(names: Sequence[str], units: Sequence[str] = (), components: bool = False) -> Header:
    """Move units out of names like "P (Pa)", name the blank columns, and number the repeats."""
    matches = [_WITH_UNIT.fullmatch(name) for name in names]
    inner = [(match[3] or match[4] or "").strip() if match else "" for match in matches]
    # In der(x) or x[1] the brackets are part of the name, and then so are those of der(h).
    attached_are_units = all(is_unit(inner[i]) for i, match in enumerate(matches) if match and not match[2])
    stems = [match[1] if match else name for match, name in zip(matches, names, strict=True)]
    n_spellings = Counter(stem for stem, _ in set(zip(stems, names, strict=True)))
    plain, found = [], []
    for i, (name, match) in enumerate(zip(names, matches, strict=True)):
        has_unit = match and (match[2] or attached_are_units or time_rank(stems[i]))
        given = re.sub(r"^\((.*)\)$|^\[(.*)\]$", r"\1\2", units[i]) if i < len(units) else ""
        strip = has_unit and not given and n_spellings[stems[i]] == 1
        plain.append((stems[i] if strip else name) or placeholder(i))
        found.append(given or (inner[i] if has_unit and (strip or is_unit(inner[i])) else ""))
    unique = made_unique(plain)
    return Header(tuple(unique), tuple(found), components or unique != plain)


def split_heading(line: str, dialect: Dialect, width: int) -> list[str]:
    """Return the cells of a line above the data, split in the way that best fits ``width`` columns."""
    if comment := COMMENT.match(line):
        line = line[comment.end() :]
    line = re.sub(
        r'^\s*\((\s*".*")\s*\)\s*$|^\s*(?:FIELDS\s|(?i:variables|columns|fields)\s*[=:])(.*)', r"\1\2", line
    )
    line = re.sub(r"\s[@#!*]+\s*$", "", line) if comment else line
    tokens = [token.strip("\"'").strip() for token in _TOKEN.findall(line)]
    attached: list[str] = []
    for token in tokens:
        if attached and token[:1] in ("(", "["):
            attached[-1] += f" {token}"
        else:
            attached.append(token)
    spaced = [cell.strip('"') for cell in re.split(r"\s*\t\s*|\s{2,}", line.strip())]
    ways = [spaced] if comment and SENTENCE.search(line) else [spaced, attached, tokens]
    # Codes often write their names with another delimiter than their numbers.
    if dialect.delimiter == " ":
        ways += [Dialect(delimiter).split(line) for delimiter in ",;" if delimiter in line]
        return next((cells for cells in ways if len(cells) == width), ways[-1])
    cells = Dialect(dialect.delimiter).split(line)
    return next((way for way in ways if len(cells) == 1 and comment and len(way) == width), cells)


def find_names(rows: Sequence[list[str]], width: int) -> tuple[list[str], list[str], int]:
    """Pick names and units out of the split lines above the data.

    Also return how many lines, counted from the data upwards, were used or passed over.
    """
    if len(rows) > 2 and (names := crossed(rows[-3], rows[-2], rows[-1], width)):
        return names, [], 3
    fitting = [i for i, row in enumerate(rows) if fits(row, width)]
    if not fitting:
        return [], [], 0
    last = fitting[-1]
    names, units = _padded(rows[last], width), []
    top = last
    upper = _padded(rows[last - 1], width) if last else []
    if last - 1 in fitting and _are_units(names, upper, below=True):
        names, units, top = upper, names, last - 1
    elif last - 1 in fitting and _are_units(upper, names, below=False):
        units, top = upper, last - 1
    elif last and sum(map(bool, upper)) > 1 and len(set(names)) < width and len(rows[last - 1]) <= width:
        pairs = zip(_spread(upper), names, strict=True)  # Repeated names take the merged cells above them.
        names, top = [name if time_rank(name) else f"{cell} {name}".strip() for cell, name in pairs], last - 1
    for row in rows[last + 1 :]:
        if len(row) == 1 and time_rank(row[0]):  # "Probe 0 1 2" with "Time" on a line of its own.
            names = [row[0], *(f"{names[0]} {name}" for name in names[1:])]
        elif any(row) and len(row) <= width and all(is_unit(cell) for cell in row if cell) and not units:
            units = _padded(row, width) if len(row) == width else []
    return names, units, len(rows) - top


def crossed(upper: list[str], lower: list[str], index: list[str], width: int) -> list[str]:
    """Name the columns that pandas writes on two levels, above a line with only the index's name."""
    alone = index and classify(index[0]) is Cell.WORD and not any(index[1:])
    if not (len(upper) == len(lower) == width > 2 and alone and upper[1] and all(lower[1:])):
        return []
    names = crossed_names((upper[0], lower[0]), _spread(upper[1:]), lower[1:], index[0])
    return names and [index[0], *names]


def crossed_names(levels: Sequence[str], upper: Sequence[str], lower: Sequence[str], index: str) -> list[str]:
    """Name each column of a table that is pivoted on two levels. Return no names for other tables.

    One level holds the variables. The other holds the runs if the `index` is the time, and else the times.

    >>> crossed_names(["", "case"], ["P", "P"], ["a", "b"], "time")
    ['P run=a', 'P run=b']
    """
    if time_rank(index) and any(levels):
        runs, variables = (upper, lower) if is_run_key(levels[0]) or not levels[1] else (lower, upper)
        return [f"{variable} run={run}" for variable, run in zip(variables, runs, strict=True)]
    if not any(map(time_rank, levels)):
        return []
    times, variables = (upper, lower) if time_rank(levels[0]) else (lower, upper)
    return [f"{variable} {time}" for variable, time in zip(variables, times, strict=True)]


def fits(row: Sequence[str], width: int) -> bool:
    """Tell whether a line has about one cell for each column, unlike a title."""
    filled = sum(map(bool, row))
    enough = 2 * filled > width or (width == 2 and filled == 1 and not row[0])
    return len(row) >= width and not any(row[width:]) and enough


def _padded(row: list[str], width: int) -> list[str]:
    return [*row, *[""] * width][:width]


def _are_units(row: Sequence[str], names: Sequence[str], below: bool) -> bool:
    def likeness(cells: Sequence[str]) -> float:
        return sum(is_unit(cell) or cell in ("", "1") for cell in cells) / len(cells)

    if any(time_rank(cell) > 2 for cell in row if not is_unit(cell)):
        return False
    under_time = [cell for cell, name in zip(row, names, strict=True) if time_rank(name) > 2]
    if under_time and all(is_unit(cell) or (below and classify(cell) is Cell.WORD) for cell in under_time):
        return likeness(row) > 0 or len(set(names)) == len(names)
    return likeness(row) >= 0.5 and likeness(row) > likeness(names)


def _spread(merged: Sequence[str]) -> list[str]:
    """Repeat each merged cell over the empty cells to its right."""
    return list(accumulate(merged, lambda left, cell: str(cell or left)))


def expand_vectors(names: Sequence[str], sizes: Sequence[int]) -> list[str]:
    """Name each component.

    >>> expand_vectors(["t", "U", "F(p v)"], [1, 2, 4])
    ['t', 'U_x', 'U_y', 'F_p_x', 'F_p_y', 'F_v_x', 'F_v_y']
    """
    expanded = []
    for name, size in zip(names, sizes, strict=True):
        group = re.fullmatch(r"(.*?)\s*\((.*)\)", name)
        parts = re.split(r"[\s,]+", group[2].strip()) if group else []
        if size == 1:
            expanded.append(name)
        elif group and len(parts) > 1 and size % len(parts) == 0:
            members = [f"{group[1]}_{part}".lstrip("_") for part in parts]
            expanded += expand_vectors(members, [size // len(parts)] * len(parts))
        else:
            expanded += [f"{name}_{axis}" for axis in ("xyz"[:size] if size <= 3 else range(1, size + 1))]
    return expanded


@dataclass(frozen=True, eq=False)
class Series:
    """Names that differ by a number alone: times, as in t=0 and t=5, or runs, as in run_1 and run_2."""

    stem: str
    columns: tuple[int, ...]
    texts: tuple[str, ...]  # The part of each name that differs.

    @cached_property
    def numbers(self) -> Floats:
        return to_numbers(pa.array(self.texts, pa.string()))[0]

    @cached_property
    def is_dates(self) -> bool:
        return bool(self.texts) and all(map(MOMENT.fullmatch, self.texts))

    @property
    def is_time(self) -> bool:
        """Whether the names hold nothing that speaks against times."""
        return not self.stem or self.is_dates or time_rank(self.stem) > 0

    def times(self, dayfirst: bool | None) -> tuple[Floats, str]:
        return parse_times(np.array(self.texts, object), dayfirst) if self.is_dates else (self.numbers, "")

    def covers(self, columns: Sequence[int]) -> bool:
        """Tell whether most of these columns belong to it."""
        return len(self.columns) > 1 and 2 * len(self.columns) > len(columns)


@lru_cache(maxsize=8)
def all_series(header: Header, columns: tuple[int, ...]) -> tuple[Series, ...]:
    """Return the longest series among these columns, and any that are as long; or else an empty one."""
    families: dict[str, dict[int, str]] = defaultdict(dict)
    for column in columns:
        name = header.names[column]
        if classify(name) is Cell.VALUE:
            families[""][column] = _COMPACT_DATE.sub(r"\1-\2-\3", name)
        elif name.casefold() in _MONTHS:
            families[MONTH][column] = str(_MONTHS[name.casefold()])
        elif not is_placeholder(name) and (match := _NUMBERED.fullmatch(name)):
            families[f"{match[1]} {match[3]}".strip(" _=.-")][column] = _COMPACT_DATE.sub(
                r"\1-\2-\3", match[2]
            )
    longest = max(map(len, families.values()), default=0)
    return tuple(
        Series(stem, tuple(family), tuple(family.values()))
        for stem, family in (families or {"": {}}).items()
        if len(family) == longest
    )


def main_series(header: Header, columns: Sequence[int]) -> Series:
    return all_series(header, tuple(columns))[0]
