"""The names and units of columns, and series of names such as run_1 and run_2."""

import calendar
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa

from funcclust.arrays import Floats
from funcclust.curves.dates import CLOCK, DATE, parse_times
from funcclust.io.tables.cells import Cell, classify, to_numbers
from funcclust.io.vocabulary import is_placeholder, is_run_key, is_unit, made_unique, placeholder, time_rank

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
            stem = f"{match[1]} {match[3]}".strip(" _=.-")
            families[stem][column] = _COMPACT_DATE.sub(r"\1-\2-\3", match[2])
    longest = max(map(len, families.values()), default=0)
    return tuple(
        Series(stem, tuple(family), tuple(family.values()))
        for stem, family in (families or {"": {}}).items()
        if len(family) == longest
    )


def main_series(header: Header, columns: Sequence[int]) -> Series:
    return all_series(header, tuple(columns))[0]
