"""Find the block of data in a text file, by one rule: it starts where lines begin to look like the bulk."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, zip_longest

import numpy as np
import pyarrow as pa

from funcclust.cautions import AmbiguityError
from funcclust.io.failures import NotATable
from funcclust.io.options import ReadOptions
from funcclust.io.tables.cells import Cell, classify, decimal_mark, to_numbers, unprotected, without_thousands
from funcclust.io.tables.dialect import DELIMITERS, Dialect, find_dialect, is_commented_row, is_content
from funcclust.io.tables.header import MOMENT, Header, make_header
from funcclust.io.tables.heading import (
    HEADER_LINES,
    Heading,
    crossed,
    filled_fields,
    find_heading,
    fits,
    split_heading,
)
from funcclust.io.vocabulary import is_heading, is_unit, time_rank

_SAMPLE_LINES = 24
_SAMPLE_CHARACTERS = 200_000
# Leading zeros and long serial numbers do not survive as floats.
_SPELLED = re.compile(r"0\d+|\d{16,}")


@dataclass(frozen=True)
class TextForm:
    """All that is needed to parse the data of a file, or of another with the same heading."""

    dialect: Dialect
    decimal: str  # It is empty if the first lines leave it in doubt.
    fortran: bool
    n_fields: int
    fields: range  # These leave out the empty margins.
    header: Header
    words: frozenset[int]  # Columns of text or dates.
    spelled: frozenset[int]  # Columns of numbers whose spelling matters.
    heading: str  # The lines of names and units.
    start: int  # The number of lines above the data.
    doubt: str = ""  # It says which line is not accounted for.
    rival: int = 0  # The number of a line that fits the columns, and may hold their true names.

    def __str__(self) -> str:
        traits = [f"cells separated by {DELIMITERS[self.dialect.delimiter]}"]
        traits += ["decimal commas"] * (self.decimal == ",")
        traits += ["vectors in parentheses"] * self.dialect.vectors
        traits += ["no header"] * (not self.header.named)
        return f"Text with {', '.join(traits)}; the data start on line {self.start + 1}"


@dataclass(frozen=True)
class _Bulk:
    """What most lines of a table look like."""

    dialect: Dialect
    rows: list[list[str]]  # A sample of them.
    numeric: list[bool]  # Whether each field holds numbers.

    def count(self, row: list[str]) -> tuple[int, int]:
        """Return how many values and how many words a line has in the fields that hold numbers."""
        kinds = [classify(cell) for cell in compress(row, self.numeric)]
        return kinds.count(Cell.VALUE), kinds.count(Cell.WORD)

    def is_names(self, row: list[str]) -> bool:
        n_values, n_words = self.count(row)
        return n_words > n_values and 2 * sum(map(bool, row)) > len(self.numeric)

    def has_labels(self, row: list[str], strictly: bool) -> bool:
        """Tell whether a line has a word in a field of text; if ``strictly``, one that a row has there."""
        labels = [i for i, numeric in enumerate(self.numeric) if not numeric and not is_unit(row[i] or "-")]
        return any(not strictly or [row[i]] in (other[i : i + 1] for other in self.rows[1:]) for i in labels)


def find_form(lines: Sequence[str], options: ReadOptions, delimiter: str | None = None) -> TextForm:
    """Work out the form of a table from its first lines: its bulk, where that starts, and its heading."""
    given = options.header
    content = [i for i, line in enumerate(lines) if i >= (given or 0) and is_content(line)]
    if not content:
        raise ValueError("it holds no data" + f" below line {given}" * bool(given))
    bulk = _bulk(lines, content, given, delimiter)
    first = _first_data_line(lines, content, bulk, given)
    rows = [bulk.dialect.split(lines[i]) for i in content if first <= i < first + 3]
    rows += [row for row in bulk.rows if row not in rows[:1] and first < len(lines)]
    start = max(given or 0, _above_commented_rows(lines, first, bulk))
    heading = find_heading(lines, start, bulk.dialect, rows, bulk.numeric, given)
    return _with_columns(lines, bulk, heading, rows[heading.stop - start :], options)


def _with_columns(
    lines: Sequence[str], bulk: _Bulk, heading: Heading, rows: list[list[str]], options: ReadOptions
) -> TextForm:
    """Tell from some rows which fields are filled, which of them hold words, and how numbers are written."""
    dialect, n_fields = bulk.dialect, len(bulk.numeric)
    fields = filled_fields([heading.names, *(row[:n_fields] for row in rows)], n_fields)
    names = [*map(unprotected, heading.names or _tags(bulk)), *[""] * n_fields][fields.start : fields.stop]
    columns = [[row[i] for row in rows if i < len(row) and row[i]] for i in fields]
    # Dates count as words. A column that identifies something keeps its spelling, as in 01.
    words = {i for i, numeric in enumerate(bulk.numeric[fields.start : fields.stop]) if not numeric}
    words |= {i for i, cells in enumerate(columns) if cells and MOMENT.fullmatch(cells[-1])}
    spelled = {i for i, name in enumerate(names) if is_heading(name) and not time_rank(name)}
    spelled |= {i for i, cells in enumerate(columns) if any(map(_SPELLED.fullmatch, cells))}
    figures, decimal = [cells for i, cells in enumerate(columns) if i not in words], ""
    with suppress(AmbiguityError):  # The rest of the file may tell.
        decimal = decimal_mark([*figures, names], dialect.delimiter, options)
    names = [without_thousands(name, decimal or ".") for name in names]
    return TextForm(
        dialect=dialect,
        decimal=decimal,
        fortran=not words and any("D" in cell or "d" in cell for cells in figures for cell in cells),
        n_fields=max(n_fields, fields.stop),
        fields=fields,
        header=make_header(names, heading.units[fields.start :], dialect.vectors),
        words=frozenset(words),
        spelled=frozenset(spelled - words),
        heading="".join(f"{line}\n" for line in lines[heading.start : heading.stop]),
        start=heading.stop,
        doubt=heading.doubt,
        rival=heading.rival,
    )


def _tags(bulk: _Bulk) -> list[str]:
    """Return the names that each line puts before its numbers, as in "time: 0.5 min: 3 max: 7"."""
    names = [""] * len(bulk.numeric)
    for i, cells in enumerate(list(zip(*bulk.rows, strict=False))[:-1]):
        if bulk.numeric[i + 1] and len(set(cells)) == 1 and cells[0][:1].isalpha():
            names[i + 1] = cells[0].rstrip(":=")
    # A word after each number is its unit.
    return names if sum(map(bool, names)) > 1 and bulk.numeric[-1] and not bulk.numeric[0] else []


def _bulk(lines: Sequence[str], content: list[int], given: int | None, delimiter: str | None) -> _Bulk:
    # Titles are at the top, so the later lines stand for the bulk. Other tables may follow a given header.
    later = content[:_SAMPLE_LINES] if given else content[len(content) // 3 if len(content) > 2 else -1 :]
    count = np.clip(_SAMPLE_CHARACTERS // len(lines[later[-1]]), 4, _SAMPLE_LINES)
    sample = [lines[i] for i in later[:: -(-len(later) // count)]]
    dialect = Dialect(delimiter) if delimiter else find_dialect(sample)
    rows = [dialect.split(line) for line in sample]
    rows = [row for row in rows if Cell.VALUE in map(classify, row)] or rows
    widths = Counter(map(len, rows))
    usual = max(widths, key=lambda width: (widths[width], width))
    ragged = 2 * widths[usual] <= len(rows) and len(widths) > 2
    rows = [row for row in rows if ragged or len(row) == usual]
    kinds = [Counter(map(classify, column)) for column in zip_longest(*rows, fillvalue="")]
    return _Bulk(dialect, rows, [kind[Cell.VALUE] >= kind[Cell.WORD] for kind in kinds])


def _first_data_line(lines: Sequence[str], content: list[int], bulk: _Bulk, given: int | None) -> int:
    dialect, width = bulk.dialect, len(bulk.numeric)
    if not any(Cell.VALUE in map(classify, row) for row in bulk.rows):  # It is a table of words.
        return next(i for i in content if len(dialect.split(lines[i])) == width) + (given is None)
    top = [dialect.split(lines[i]) for i in content[:3]]
    # Above the line with the name of its index, a pivot of pandas has two levels, which may be numbers.
    is_pivot = len(content) > 3 and len(top[2]) == width and crossed(top[0], top[1], top[2], width)
    for position in range(3 if is_pivot else 0, len(content)):
        row, *below = (dialect.split(lines[i]) for i in content[position : position + 4])
        if _starts_data(row, dialect.split(lines[content[position - 1]]) if position else [], below, bulk):
            return content[position]
    raise NotATable("no block of numbers was found in it")


def _starts_data(row: list[str], above: list[str], below: list[list[str]], bulk: _Bulk) -> bool:
    (n_values, n_words), width = bulk.count(row), len(bulk.numeric)
    # Under the names, a spoilt cell or a message just below does not stop a line from being data.
    if bulk.is_names(above) and len(row) >= width and not time_rank(row[0]):
        if not n_values:
            return bulk.has_labels(row, strictly=n_words > 0)
        other_names = [line for line in below[:1] if bulk.is_names(line) and len(line) == width]
        is_level = len(set(above)) < len(above) and classify(row[0]) is Cell.WORD and bulk.numeric[0]
        if is_level:  # It is the second line of a header, which tells the repeated names apart.
            return False
        if n_words <= n_values and other_names in ([], [above]):
            return True
    # A header of times or run numbers is in order. Numbers that are not have a spoilt cell among them.
    if n_values > 3 * n_words > 0 and not time_rank(row[0]):
        numbers = to_numbers(pa.array(row))[0]
        steps = np.diff(numbers[np.isfinite(numbers)])
        n_words *= not ((steps > 0).any() and (steps < 0).any() and (steps % 1).any())
    wide_enough = n_values > 3 or (n_values > 0 and 2 * len(row) > width)
    return wide_enough and not n_words and not any(map(bulk.is_names, below))


def _above_commented_rows(lines: Sequence[str], start: int, bulk: _Bulk) -> int:
    """Move the start up over rows that are commented out. With no names above, they may be the header."""
    top, dialect, width = start, bulk.dialect, len(bulk.numeric)
    while top and is_commented_row(lines[top - 1], dialect, width):
        top -= 1
    named = any(fits(split_heading(line, dialect, width), width) for line in lines[:top][-HEADER_LINES:])
    return top if named else start
