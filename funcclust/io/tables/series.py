"""Column names that differ by a number alone: times, as in t=0 and t=5, or runs, as in run_1 and run_2."""

import calendar
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa

from funcclust.arrays import Floats
from funcclust.curves.dates import CLOCK, DATE
from funcclust.io.tables.cells import Cell, classify, to_numbers
from funcclust.io.tables.header import Header
from funcclust.io.vocabulary import is_placeholder

# The stems of names that are dates or clock readings, and of the names of months.
DATES, MONTH = "<date>", "month"
_MONTHS = {
    name.casefold(): i
    for names in (calendar.month_abbr, calendar.month_name)
    for i, name in enumerate(names)
    if i
}
_NUMBERED = re.compile(r"(\D*?)((?:(?<![^\s=])-)?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(\D*)")
_MOMENT = re.compile(f"{DATE}|{CLOCK}")


@dataclass(frozen=True, eq=False)
class Series:
    stem: str
    columns: tuple[int, ...]
    numbers: Floats

    def covers(self, columns: Sequence[int]) -> bool:
        """Whether most of these columns belong to it."""
        return len(self.columns) > 1 and 2 * len(self.columns) > len(columns)


@lru_cache(maxsize=8)
def all_series(header: Header, columns: tuple[int, ...]) -> tuple[Series, ...]:
    """The longest series among these columns, and any that are as long; or else an empty one."""
    families: dict[str, dict[int, str]] = defaultdict(dict)
    for column in columns:
        name = header.names[column]
        if _MOMENT.fullmatch(name):
            families[DATES][column] = ""
        elif classify(name) is Cell.VALUE:
            families[""][column] = name
        elif name.casefold() in _MONTHS:
            families[MONTH][column] = str(_MONTHS[name.casefold()])
        elif not is_placeholder(name) and (match := _NUMBERED.fullmatch(name)):
            families[f"{match[1]} {match[3]}".strip(" _=.-")][column] = match[2]
    longest = max(map(len, families.values()), default=0)
    return tuple(
        Series(stem, tuple(family), to_numbers(pa.array(list(family.values()), pa.string()))[0])
        for stem, family in (families or {"": {}}).items()
        if len(family) == longest
    )


def main_series(header: Header, columns: Sequence[int]) -> Series:
    return all_series(header, tuple(columns))[0]
