"""Tell comments from rows whose name begins with a comment sign, such as "#1" or "@peak"."""

import re
from collections.abc import Iterable, Sequence

from funcclust.io.tables.cells import Cell, classify
from funcclust.io.tables.dialect import COMMENT, Dialect, find_dialect
from funcclust.io.vocabulary import time_rank

_SIGNED_NAME = re.compile(r"\s*[#%!@/]+[^\s#%!@/]")
_LINES_PROBED = 24


def uncommented(line: str) -> str:
    return line[sign.end() :] if (sign := COMMENT.match(line)) else line


def has_signed_name(line: str) -> bool:
    """Whether a line starts with a comment sign that no space parts from the rest."""
    return bool(COMMENT.match(line) and _SIGNED_NAME.match(line))


def looks_like_row(line: str, dialect: Dialect, numeric: Sequence[bool]) -> bool:
    """Whether a comment has the cells of a row, in a table whose columns are ``numeric`` or not."""
    row = dialect.split(uncommented(line))
    kinds = [classify(cell) for cell, wanted in zip(row, numeric, strict=False) if wanted]
    n_values, n_words = kinds.count(Cell.VALUE), kinds.count(Cell.WORD)
    if len(row) < len(numeric) or any(row[len(numeric) :]):  # Curves in rows may differ in length.
        return n_values > 1 and not n_words and (dialect.delimiter != " " or n_values > 3)
    if dialect.delimiter == " ":  # A sentence may have one word for each column by chance.
        return n_values > 0 and not n_words
    return len(row) > 1 and n_words <= max(n_values, len(kinds) == 1 and not numeric[0])


def signed_rows(lines: dict[int, str], dialect: Dialect, names: Iterable[str]) -> list[int]:
    """Those of these row-like comments that are rows. "#run_3" among "run_1" and "run_2" is not."""
    shapes = {_shape(name) for name in names}
    return [
        i
        for i, line in lines.items()
        if has_signed_name(line) and _shape(dialect.split(uncommented(line))[0]) not in shapes
    ]


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def rows_under(lines: Sequence[str], last: int) -> list[int]:
    """The signed rows below the ``last`` line that is no comment. They may be all that a table has."""
    below = [i for i in range(last + 1, len(lines)) if has_signed_name(lines[i])]
    if len(below) < 2:
        return []
    dialect = find_dialect([lines[i] for i in below[:_LINES_PROBED]])
    above = dialect.split(lines[last])
    if len(above) < 2 or classify(above[0]) is Cell.VALUE or time_rank(above[0]):
        return []
    rows = {i: dialect.split(lines[i]) for i in below}
    return [i for i, row in rows.items() if len(row) == len(above) and Cell.VALUE in map(classify, row)]
