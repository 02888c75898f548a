"""Find the block of data in a text file, by one rule: it starts where lines begin to look like the bulk."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from funcclust.cautions import AmbiguityError
from funcclust.io.failures import NotATable
from funcclust.io.options import NO_HEADER, ReadOptions
from funcclust.io.tables.axis import HINT, NONE, PATTERN, axis_evidence, is_count, is_even, is_ordered
from funcclust.io.tables.cells import Cell, classify, decimal_mark, to_numbers, unprotected
from funcclust.io.tables.dialect import (
    COMMENT,
    DELIMITERS,
    Dialect,
    find_dialect,
    looks_like_row,
    rows_under,
    starts_with_sign,
    uncommented,
)
from funcclust.io.tables.header import (
    MOMENT,
    SENTENCE,
    Header,
    crossed,
    expand_vectors,
    find_names,
    fits,
    make_header,
    split_heading,
)
from funcclust.io.timeline import advances
from funcclust.io.vocabulary import is_heading, is_unit, time_rank

_SAMPLE_LINES = 24
_SAMPLE_CHARACTERS = 200_000
_HEADER_LINES = 5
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
    fields: range  # These leave out the empty margins.
    header: Header
    words: frozenset[int]  # Columns of text or dates.
    spelled: frozenset[int]  # Columns of numbers whose spelling matters.
    heading: str  # The lines of names and units.
    start: int  # The number of lines above the data.
    may_have_header: bool = False  # Whether the first line of data could be the times of the columns.
    unplaced: int = 0  # The number of a line that looks like names, but does not fit the columns.

    def __str__(self) -> str:
        traits = [f"cells separated by {DELIMITERS[self.dialect.delimiter]}"]
        traits += ["decimal commas"] * (self.decimal == ",")
        traits += ["vectors in parentheses"] * self.dialect.vectors
        traits += ["no header"] * (not self.header.named)
        return f"Text with {', '.join(traits)}; the data start on line {self.start + 1}"


def is_content(line: str) -> bool:
    """Tell whether a line is neither blank, a ruling nor a comment."""
    return not (_RULE.fullmatch(line) or COMMENT.match(line))


@dataclass(frozen=True)
class _Bulk:
    """What most lines of a table look like."""

    dialect: Dialect
    rows: list[list[str]]  # A sample of them.
    numeric: list[bool]  # Whether each field holds numbers.


def find_form(lines: Sequence[str], options: ReadOptions, delimiter: str | None = None) -> TextForm:
    """Work out the form of a table from its first lines."""
    given = options.header
    content = [i for i, line in enumerate(lines) if i >= (given or 0) and is_content(line)]
    if not content:
        raise ValueError("it holds no data" + f" below line {given}" * bool(given))
    content += rows_under(lines, content[-1])
    bulk = _bulk(lines, content, given, delimiter)
    dialect, n_fields = bulk.dialect, len(bulk.numeric)

    start = _first_data_line(lines, content, bulk, given)
    body = [dialect.split(lines[i]) for i in content if start <= i < start + 3] + bulk.rows * (
        start < len(lines)
    )
    start = max(given or 0, _above_comment_like_rows(lines, start, dialect, bulk.numeric))
    filled = [i for i in range(n_fields) if any(i < len(row) and row[i] for row in body)] or [n_fields - 1]

    names, units, top = _heading(lines, start, dialect, range(filled[0], filled[-1] + 1), n_fields, given)
    axis = NONE
    if given and not names:
        raise ValueError(f"line {given} is no header for the {n_fields} columns below it")
    if not names and given is None and start < len(lines):
        axis = _header_evidence(
            body[0], body[1:3] + [row for row in bulk.rows if row not in body[:3]], bulk.numeric
        )
    if axis == PATTERN:
        names, top, start, body = dialect.split(lines[start]), start, start + 1, body[1:]

    filled += [i for i, name in enumerate(names) if name]
    fields = range(min(filled), max(filled) + 1)
    names = [*map(unprotected, names), *[""] * n_fields][fields.start : fields.stop]
    columns = [[row[i] for row in body if i < len(row) and row[i]] for i in fields]
    words, spelled = _kinds_of_columns(names, columns, bulk.numeric[fields.start :])
    figures = [cells for i, cells in enumerate(columns) if i not in words]
    return TextForm(
        dialect=dialect,
        decimal=_likely_decimal(figures, dialect, options),
        fortran=not words and any("D" in cell or "d" in cell for cells in figures for cell in cells),
        n_fields=max(n_fields, fields.stop),
        fields=fields,
        header=make_header(names, units[fields.start :], dialect.vectors),
        words=words,
        spelled=spelled,
        heading="".join(f"{line}\n" for line in lines[top:start]),
        start=start,
        may_have_header=axis == HINT,
        unplaced=0 if any(names) or given is not None else _unplaced(lines[:start], len(fields)),
    )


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


def _kinds_of_columns(
    names: list[str], columns: list[list[str]], numeric: list[bool]
) -> tuple[frozenset[int], frozenset[int]]:
    """Return the columns of text or dates, and those of numbers that identify something, such as 01."""
    words = {i for i, is_numeric in enumerate(numeric[: len(columns)]) if not is_numeric}
    words |= {i for i, cells in enumerate(columns) if cells and MOMENT.fullmatch(cells[-1])}
    spelled = {i for i, name in enumerate(names) if is_heading(name) and not time_rank(name)}
    spelled |= {i for i, cells in enumerate(columns) if any(map(SPELLED.fullmatch, cells))}
    return frozenset(words), frozenset(spelled - words)


def _likely_decimal(columns: list[list[str]], dialect: Dialect, options: ReadOptions) -> str:
    try:
        return decimal_mark(columns, dialect.delimiter, options)
    except AmbiguityError:  # The rest of the file may tell.
        return "."


def _unplaced(above: Sequence[str], width: int) -> int:
    """Return the number of the last line above the data if it has about a word for each column, or else 0."""
    for number in [i for i, line in enumerate(above) if _may_hold_names(line)][-1:]:
        cells = re.findall(r"[^\s,;|]+", line := uncommented(above[number]))
        n_words = sum(classify(cell) is Cell.WORD for cell in cells)
        is_title = (SENTENCE.search(line) or re.search("[:=]", line)) and not time_rank(cells[0])
        if (
            width > 2
            and width <= 2 * n_words > len(cells)
            and not (is_title or above[number].startswith("@"))
        ):
            return number + 1
    return 0


def _first_data_line(lines: Sequence[str], content: list[int], bulk: _Bulk, given: int | None) -> int:
    dialect, numeric, width = bulk.dialect, bulk.numeric, len(bulk.numeric)
    if not any(Cell.VALUE in map(classify, row) for row in bulk.rows):  # It is a table of words.
        return next(i for i in content if len(dialect.split(lines[i])) == width) + (given is None)

    def count_cells(position: int) -> tuple[int, int, list[str]]:
        """Return values and words in the numeric columns of a line, and its cells."""
        row = dialect.split(lines[content[position]])
        kinds = [classify(cell) for cell, wanted in zip(row, numeric, strict=False) if wanted]
        return kinds.count(Cell.VALUE), kinds.count(Cell.WORD), row

    def is_names(position: int) -> bool:
        if not 0 <= position < len(content):
            return False
        n_values, n_words, row = count_cells(position)
        return n_words > n_values and 2 * sum(map(bool, row)) > width

    def is_pivot_level(position: int) -> bool:
        """Tell whether a line is one of the two that pandas writes above the index name of a pivot."""
        if len(content) < 4 or position > 1:
            return False
        upper, lower, index = (dialect.split(lines[i]) for i in content[:3])
        return len(index) == width and bool(crossed(upper, lower, index, width))

    for position, number in enumerate(content):
        n_values, n_words, row = count_cells(position)
        if not n_values or is_pivot_level(position):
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
    raise NotATable("no block of numbers was found in it")


def _above_comment_like_rows(lines: Sequence[str], start: int, dialect: Dialect, numeric: list[bool]) -> int:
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
        if (np.diff(numbers) > 0).all() and not (starts_with_sign(top) and top.lstrip()[0] in "@!"):
            rows.pop()
    return rows[-1] if rows else start


def _may_hold_names(line: str) -> bool:
    """Tell whether a line is neither a ruling nor sets values, as ZONE T="a", I=24 does."""
    return not (_RULE.fullmatch(uncommented(line)) or re.match(r"#! SET\s|(?i:zone)\s+\w+\s*=", line))


def _heading(
    lines: Sequence[str], start: int, dialect: Dialect, filled: range, n_fields: int, given: int | None
) -> tuple[list[str], list[str], int]:
    """Return names and units for all fields, and the line on which they start."""
    if given == NO_HEADER:
        return [], [], start
    if not given and (directives := [i for i in range(start) if re.match(r"@(\s|t[ay])", lines[i])]):
        labels = [found[1] for i in directives if (found := _PLOT_LABEL.match(lines[i]))]
        if len(labels) == n_fields or len(directives) > 1:
            return (labels, [], directives[0]) if len(labels) == n_fields else ([], [], start)
    above = [i for i in range(start) if _may_hold_names(lines[i])][-_HEADER_LINES:]
    # Further up, a comment has a word for each column only by chance.
    above = [i for i in above if i in above[-3:] or not COMMENT.match(lines[i])]
    if given:
        below = {i: split_heading(lines[i], dialect, n_fields) for i in above if i >= given}
        below = {i: list(filter(None, row)) for i, row in below.items()}
        above = [given - 1, *(i for i, row in below.items() if 2 * sum(map(is_unit, row)) >= len(row))][:2]
    sizes = dialect.group_sizes(uncommented(lines[start])) if dialect.vectors and start < len(lines) else []
    # Names may cover the empty margins, or only the filled columns, or one vector each.
    attempts = [(0, n_fields), (filled.start, len(filled)), *[(0, len(sizes))] * bool(sizes)]
    if above:  # Columns may be empty in every line seen, or lack a name over the row labels.
        last = split_heading(lines[above[-1]], dialect, n_fields)
        if dialect.delimiter != " " and len(last) > n_fields and not COMMENT.match(lines[above[-1]]):
            attempts.append((0, len(last)))
        # Names that start to the right of the first cell leave the labels of the rows without one.
        indent = len(lines[above[-1]]) - len(lines[above[-1]].lstrip())
        label = re.match(r"\s*[^\d\s]+(?=\s)", "".join(lines[start : start + 1]))
        spaced = split_heading(lines[above[-1]], dialect, n_fields - 1)
        if dialect.delimiter == " " and len(spaced) == n_fields - 1 and label and label.end() <= indent:
            return ["", *spaced], [], above[-1]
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
def _header_evidence(first: list[str], rows: list[list[str]], numeric: list[bool]) -> int:
    """Rate the evidence that a first line of numbers holds the times or run numbers of the columns."""
    kinds = zip(map(classify, first), numeric, strict=False)
    positions = [i for i, (kind, wanted) in enumerate(kinds) if wanted and kind is Cell.VALUE]
    others = [[*row, *[""] * len(first)] for row in rows]
    if len(positions) < 2 or not others:
        return NONE
    if all(MOMENT.fullmatch(first[i]) for i in positions):
        return NONE if MOMENT.fullmatch(others[-1][positions[-1]]) else PATTERN
    cells = [row[i] for row in (first, *others) for i in positions]
    numbers = to_numbers(pa.array(cells))[0].reshape(-1, len(positions))
    line, corner, below = numbers[0], first[0], [row[0] for row in others]
    if not corner and all(below):
        return PATTERN if is_ordered(line) else NONE
    if not numeric[0] and corner not in below:
        if re.sub(r"\d+", "0", corner) in {re.sub(r"\d+", "0", name) for name in below}:
            return NONE  # The corner names a run like those below, as run_1 does above run_2.
        if is_heading(corner) and not any(map(is_heading, below)):
            return PATTERN if is_ordered(line) or len(set(line)) == len(line) else NONE
    if positions[0] == 0 and is_ordered(line) and is_ordered(numbers[:3, 0]) and advances(numbers[:, 0]):
        # The first values of a run are often round. They lead on to the next lines, as a header does not.
        steps = abs(np.diff(numbers[:3], axis=0))
        if len(line) < 4 or np.nansum(steps[0]) <= 4 * np.nansum(steps[-1]) or np.isclose(*steps[[0, -1], 0]):
            signs = axis_evidence(line, numbers[1:], expected=True) if len(line) > 3 else NONE
            odd = signs == PATTERN and not is_even(numbers[:3, 0])
            return HINT if odd or (len(line) > 2 and line[0] == 0 and is_count(line)) else NONE
    if not is_ordered(line):  # The corner above a column of names or times may hold any number.
        if positions[0] == 0 and len(line) > 5 and is_ordered(line[1:]) and is_ordered(numbers[1:3, 0]):
            return HINT if axis_evidence(line[1:], numbers[1:, 1:]) == PATTERN else NONE
        return NONE
    return axis_evidence(line, numbers[1:])
