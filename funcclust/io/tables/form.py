"""Find the block of data in a text file, by one rule: it starts where lines begin to look like the bulk."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from funcclust.curves.dates import CLOCK, DATE
from funcclust.io.tables.cells import Cell, classify, decimal_mark, to_numbers
from funcclust.io.tables.dialect import (
    COMMENT,
    DELIMITERS,
    Dialect,
    find_dialect,
    has_signed_name,
    looks_like_row,
    rows_under,
    uncommented,
)
from funcclust.io.tables.header import Header, expand_vectors, find_names, fits, make_header, split_heading
from funcclust.io.vocabulary import is_run_key, time_rank

_SAMPLE_LINES = 24
_SAMPLE_CHARACTERS = 200_000
_HEADER_LINES = 5
_MOMENT = re.compile(f"{DATE}|{CLOCK}")
_RULE = re.compile(r"[\s,;|\"]*|[\s,;|:+#]*[-=_]{3}[-=_\s,;|:+]*")
# Files made for the Grace plotter name their columns in its directives, one a line.
_PLOT_LABEL = re.compile(r'@\s+(?:xaxis\s+label|s\d+\s+legend)\s+"(.*)"')
# Leading zeros and long serial numbers do not survive as floats.
SPELLED = re.compile(r"0\d+|\d{16,}")


@dataclass(frozen=True)
class TextForm:
    """All that is needed to parse the data of a file, or of another with the same heading."""

    dialect: Dialect
    decimal: str
    fortran: bool
    n_fields: int
    fields: range  # Those that are not empty margins.
    header: Header
    words: frozenset[int]  # Columns of text or dates.
    spelled: frozenset[int]  # Columns of numbers whose spelling matters.
    heading: str  # The lines of names and units.
    start: int  # The number of lines above the data.

    def __str__(self) -> str:
        traits = [f"cells separated by {DELIMITERS[self.dialect.delimiter]}"]
        traits += ["decimal commas"] * (self.decimal == ",")
        traits += ["vectors in parentheses"] * self.dialect.vectors
        traits += ["no header"] * (not self.header.named)
        return f"Text with {', '.join(traits)}; the data start on line {self.start + 1}"


def is_content(line: str) -> bool:
    """Whether a line is neither blank, a ruling nor a comment."""
    return not (_RULE.fullmatch(line) or COMMENT.match(line))


def find_form(lines: Sequence[str], delimiter: str | None = None) -> TextForm:
    """Work out the form of a table from its first lines."""
    content = [i for i, line in enumerate(lines) if is_content(line)]
    if not content:
        raise ValueError("it holds no data")
    content += rows_under(lines, content[-1])
    # Titles are at the top, so the later lines stand for the bulk.
    later = content[len(content) // 3 if len(content) > 2 else -1 :]
    count = np.clip(_SAMPLE_CHARACTERS // len(lines[later[-1]]), 4, _SAMPLE_LINES)
    sample = [lines[i] for i in later[:: -(-len(later) // count)]]
    dialect = Dialect(delimiter) if delimiter else find_dialect(sample)
    rows = [dialect.split(line) for line in sample]
    rows = [row for row in rows if Cell.VALUE in map(classify, row)] or rows
    widths = Counter(map(len, rows))
    n_fields = max(widths, key=lambda width: (widths[width], width))
    ragged = 2 * widths[n_fields] <= len(rows) and len(widths) > 2
    rows = [row for row in rows if ragged or len(row) == n_fields]
    n_fields = max(map(len, rows))
    columns = [[row[i] for row in rows if i < len(row)] for i in range(n_fields)]
    kinds = [Counter(map(classify, column)) for column in columns]
    numeric = [kind[Cell.VALUE] >= kind[Cell.WORD] for kind in kinds]

    if any(kind[Cell.VALUE] for kind in kinds):
        start = _first_data_line(lines, content, dialect, numeric)
    else:
        start = next(i for i in content if len(dialect.split(lines[i])) == n_fields) + 1
    body = [dialect.split(lines[i]) for i in content if start <= i < start + 3] + rows * (start < len(lines))
    start = _above_signed_rows(lines, start, dialect, numeric)
    filled = [i for i in range(n_fields) if any(i < len(row) and row[i] for row in body)] or [n_fields - 1]
    names, units, top = _heading(lines, start, dialect, range(filled[0], filled[-1] + 1), n_fields)
    if not names and start < len(lines) and _is_axis(dialect.split(lines[start]), rows, numeric):
        names, top, start = dialect.split(lines[start]), start, start + 1
    filled += [i for i, name in enumerate(names) if name]
    fields = range(min(filled), max(filled) + 1)
    n_fields = max(n_fields, fields.stop)
    names = [*names, *[""] * n_fields][fields.start : fields.stop]
    columns = [[row[i] for row in body if i < len(row) and row[i]] for i in fields]
    words = frozenset(
        position
        for position, (i, column) in enumerate(zip(fields, columns, strict=True))
        if (i < len(numeric) and not numeric[i]) or (column and _MOMENT.fullmatch(column[-1]))
    )
    figures = [cell for i, column in enumerate(columns) if i not in words for cell in column]
    keys = {i for i, name in enumerate(names) if is_run_key(name) and not re.search(r"\d", name)}
    padded = {i for i, column in enumerate(columns) if any(map(SPELLED.fullmatch, column))}
    return TextForm(
        dialect=dialect,
        decimal=decimal_mark(pa.array(figures, pa.string())),
        fortran=not words and any("D" in cell or "d" in cell for cell in figures),
        n_fields=n_fields,
        fields=fields,
        header=make_header(names, units[fields.start :], dialect.vectors),
        words=words,
        spelled=frozenset(keys | padded) - words,
        heading="".join(f"{line}\n" for line in lines[top:start]),
        start=start,
    )


def _first_data_line(lines: Sequence[str], content: list[int], dialect: Dialect, numeric: list[bool]) -> int:
    width = len(numeric)

    def count_cells(position: int) -> tuple[int, int, list[str]]:
        """Values and words in the numeric columns of a line, and its cells."""
        row = dialect.split(lines[content[position]])
        kinds = [classify(cell) for cell, wanted in zip(row, numeric, strict=False) if wanted]
        return kinds.count(Cell.VALUE), kinds.count(Cell.WORD), row

    def is_names(position: int) -> bool:
        if not 0 <= position < len(content):
            return False
        n_values, n_words, row = count_cells(position)
        return n_words > n_values and 2 * sum(map(bool, row)) > width

    for position, number in enumerate(content):
        n_values, n_words, row = count_cells(position)
        if not n_values:
            continue
        # Under the names, a spoilt cell or a message just below does not stop a line from being data.
        if is_names(position - 1) and len(row) >= width and n_words <= n_values and not time_rank(row[0]):
            below = count_cells(position + 1)[2] if is_names(position + 1) else []
            if len(below) != width or below == count_cells(position - 1)[2]:
                return number
        wide_enough = 2 * len(row) > width or n_values > 3
        # A header of times or run numbers is in order. Numbers that are not have a spoilt cell among them.
        if n_values > 3 * n_words > 0 and not time_rank(row[0]):
            numbers = to_numbers(pa.array(row))[0]
            steps = np.diff(numbers[np.isfinite(numbers)])
            n_words *= not ((steps > 0).any() and (steps < 0).any() and (steps % 1).any())
        if not n_words and wide_enough and not any(map(is_names, range(position + 1, position + 4))):
            return number
    raise ValueError("it holds no block of numbers")


def _above_signed_rows(lines: Sequence[str], start: int, dialect: Dialect, numeric: list[bool]) -> int:
    """Move the start up over rows that begin with a comment sign, or they would pass for names."""
    above = [i for i in range(start) if not _RULE.fullmatch(lines[i])]
    rows = []
    while above and COMMENT.match(lines[above[-1]]) and looks_like_row(lines[above[-1]], dialect, numeric):
        rows.append(above.pop())
    width = len(numeric)
    if rows and not any(fits(split_heading(lines[i], dialect, width), width) for i in above[-_HEADER_LINES:]):
        # With no names further up, the top one may be a header of times.
        top = lines[rows[-1]]
        numbers = to_numbers(pa.array(dialect.split(uncommented(top))[1:], pa.string()))[0]
        if (np.diff(numbers) > 0).all() and not (has_signed_name(top) and top.lstrip()[0] in "@!"):
            rows.pop()
    return rows[-1] if rows else start


def _heading(
    lines: Sequence[str], start: int, dialect: Dialect, filled: range, n_fields: int
) -> tuple[list[str], list[str], int]:
    """Names and units for all fields, and the line on which they start."""
    if directives := [i for i in range(start) if re.match(r"@\s", lines[i])]:
        labels = [found[1] for i in directives if (found := _PLOT_LABEL.match(lines[i]))]
        if len(labels) == n_fields or len(directives) > 1:
            return (labels, [], directives[0]) if len(labels) == n_fields else ([], [], start)
    above = [i for i in range(start) if not _RULE.fullmatch(uncommented(lines[i]))][-_HEADER_LINES:]
    sizes = dialect.group_sizes(uncommented(lines[start])) if dialect.vectors and start < len(lines) else []
    # Names may cover the empty margins, or only the filled columns, or one vector each.
    attempts = [(0, n_fields), (filled.start, len(filled)), *[(0, len(sizes))] * bool(sizes)]
    if above:  # Columns may be empty in every line seen, or lack a name over the row labels.
        last = split_heading(lines[above[-1]], dialect, n_fields)
        if dialect.delimiter != " " and len(last) > n_fields and not COMMENT.match(lines[above[-1]]):
            attempts.append((0, len(last)))
    for margin, width in attempts:
        rows = [split_heading(lines[i], dialect, width)[margin:] for i in above]
        names, units, depth = find_names(rows, width)
        if names and sizes and width == len(sizes):
            units = [unit for unit, size in zip(units, sizes, strict=False) for _ in range(size)]
            names = expand_vectors(names, sizes)
        if names:
            return [""] * margin + names, [""] * margin + units, above[-depth]
    if above and n_fields > 2 and fits(last, n_fields - 1) and is_content(lines[above[-1]]):
        return ["", *last], [], above[-1]
    return [], [], start


@np.errstate(invalid="ignore")
def _is_axis(first: list[str], rows: list[list[str]], numeric: list[bool]) -> bool:
    """Whether a first line of numbers is the times (or run numbers) of the columns, and not data."""
    positions = [
        i for i, cell in enumerate(first[: len(numeric)]) if numeric[i] and classify(cell) is Cell.VALUE
    ]
    others = [row for row in rows if row != first and len(row) > max(positions, default=0)][-6:]
    if len(positions) < 2 or not others:
        return False
    if all(_MOMENT.fullmatch(first[i]) for i in positions):
        return not _MOMENT.fullmatch(others[-1][positions[-1]])
    cells = [row[i] for row in (first, *others) for i in positions]
    numbers = to_numbers(pa.array(cells))[0].reshape(-1, len(positions))
    steps = np.diff(numbers)
    ordered = np.asarray((steps > 0).all(axis=1) | (steps < 0).all(axis=1))
    even = np.asarray(ordered & np.isclose(steps, steps[:, :1], rtol=0.02, atol=0).all(axis=1))
    if not ordered[0]:
        return False
    corner = first[0]
    if not corner and others[-1][0]:
        return bool(even[0] or not ordered[1:].any())
    if not numeric[0] and not re.search(r"\d", corner) and (is_run_key(corner) or time_rank(corner)):
        return True
    if np.array_equal(numbers[0], np.arange(len(positions))) and (numbers[1:] % 1 > 0).any(axis=0).all():
        return len(positions) > 2 and not even[1:].any()
    return len(positions) > 5 and bool(not ordered[1:].any() or (even[0] and not even[1:].any()))
