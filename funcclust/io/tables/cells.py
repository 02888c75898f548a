"""The content of a cell of text: a number in any usual spelling, a date, a gap or a word."""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from funcclust.arrays import Floats, Mask
from funcclust.cautions import AmbiguityError
from funcclust.curves.dates import CLOCK, DATE
from funcclust.io.options import ReadOptions

GAPS = ("", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "n/a", "na", "null", "NULL", "None", "-", "--", "?")
_NUMBER = (
    r"[-+]?(?:(?:\d{1,3}(?:[,.']\d{3})+(?:[.,]\d+)?|\d+(?:\.\d*|,\d+)?|[.,]\d+)(?:[eEdD][-+]?\d+)?"
    r"|\d*[.,]\d+[-+]\d{3}|(?i:inf|infinity))"
)
_VALUE = re.compile(rf"{_NUMBER}-?|\(\d+[.,][\d.,]+\)|\([1-9]\d+\)|{DATE}|{CLOCK}")
# Fortran's overflow stars, a spreadsheet's errors, and C runtimes' spellings of NaN.
_ERROR = re.compile(r"\*+|#+|#[A-Z/0]+[!?]?|-?1\.#\w+|(?i:[-+]?nan\S*)")
_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"
# In a CSV file, an apostrophe keeps a spreadsheet from running text as a formula. Reading takes it off.
# Text that only looks protected is protected too, so that reading gives back exactly what was written.
FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
PROTECTED = f"^'({FORMULA})"
_PROTECTED = re.compile(PROTECTED, re.ASCII)
_WHOLE = re.compile(r"-?[1-9]\d*")
_CELLS_PROBED = 3000


class Cell(Enum):
    VALUE = 1
    GAP = 2
    WORD = 3


def classify(cell: str) -> Cell:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
        cell = re.sub(r"(?<=\d) (?=\d{3})", "", cell)
    if _VALUE.fullmatch(cell):
        return Cell.VALUE
    return Cell.GAP if cell in GAPS or _ERROR.fullmatch(cell) else Cell.WORD


def count_figures(cells: Sequence[str]) -> int:
    """Count the numbers on a line, unless it has as many words, as titles and messages do."""
    kinds = list(map(classify, cells))
    return kinds.count(Cell.VALUE) if kinds.count(Cell.VALUE) > kinds.count(Cell.WORD) else 0


def shown_mark(cells: Any) -> str | None:
    """Return the decimal mark that an Arrow array of text shows. A cell like 1,234 shows none."""
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\N{MINUS SIGN}", "-")

    def count(pattern: str) -> int:
        return int(pc.sum(pc.match_substring_regex(cells, pattern)).as_py() or 0)

    def evidence(mark: str, other: str) -> int:
        decimals = count(rf"^[-+]?[\d.,' ]*[{mark}]\d+([eEdD]?[-+]?\d+)?$") - count(_grouped(mark) + "$")
        return decimals + count(_grouped(other) + rf"[{other}]\d{{3}}$")

    commas, points = evidence(",", "."), evidence(".", ",")
    return None if not (commas or points) else "," if commas > points else "."


class UnclearDecimal(AmbiguityError):
    """The question of a cell such as 1,002. Its answer holds for all files of a campaign."""


def decimal_mark(columns: Sequence[Any], delimiter: str, options: ReadOptions) -> str:
    """Return the mark that is given, or that a cell shows. Otherwise, beside 998, 1,002 is a question."""
    cells = pa.array([cell for column in columns for cell in column], pa.string())
    if known := options.decimal or shown_mark(cells):
        return known
    # Only files with semicolons come from where points part the thousands.
    doubtful, mark = re.compile(_grouped(",." if delimiter == ";" else ",") + "$"), "."
    for column in (column[:_CELLS_PROBED] for column in columns):
        if cell := next(filter(doubtful.match, column), ""):
            if delimiter == "," or any(map(_WHOLE.fullmatch, column)):
                advice = "Give the decimal mark with decimal='.' or ',' (--decimal)."
                raise UnclearDecimal(f"The cell {cell!r} could hold thousands or decimals. {advice}")
            mark = cell[-4]
    return mark


def without_thousands(name: str, decimal: str) -> str:
    """Return a name such as 2,010 as plain digits, since names are later read without their file."""
    thousands = "," if decimal == "." else "."
    return name.replace(thousands, "") if re.match(_grouped(thousands) + "$", name) else name


def _grouped(mark: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+"


def to_numbers(cells: Any, decimal: str | None = None) -> tuple[Floats, Mask]:
    """Convert an Arrow array of text. Also mark the cells that are neither a number nor a plain gap.

    >>> to_numbers(pa.array(["0.5771964-104", "1.0D+02", "1,234.5", "*****"]))[0].tolist()
    [5.771964e-105, 100.0, 1234.5, nan]
    """
    cells = pc.utf8_trim_whitespace(cells)
    if decimal != "." or not pc.all(pc.match_substring_regex(cells, _PLAIN)).as_py():
        cells = _respelled(cells, decimal)
    readable = pc.match_substring_regex(cells, _PLAIN)
    numbers = pc.cast(pc.if_else(readable, cells, "nan"), pa.float64())
    fine = pc.or_(readable, pc.is_in(cells, pa.array(GAPS)))
    return np.array(numbers), ~np.asarray(fine)


def _respelled(cells: Any, decimal: str | None) -> Any:
    cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\N{MINUS SIGN}", "-")
    cells = pc.replace_substring_regex(cells, r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2")
    decimal = decimal or shown_mark(cells) or ("," if pc.any(pc.match_substring(cells, ",")).as_py() else ".")
    thousands = "," if decimal == "." else "."
    grouped = pc.match_substring_regex(cells, _grouped(f"{thousands}' ") + r"([.,]\d*)?$")
    cells = pc.if_else(grouped, pc.replace_substring_regex(cells, f"[{thousands}' ]", ""), cells)
    cells = pc.replace_substring(cells, ",", ".")
    # Fortran writes D for E, and drops the letter to make room for a third digit.
    cells = pc.replace_substring_regex(cells, r"([\d.])[dD]([-+]?\d+)$", r"\1e\2")
    return pc.replace_substring_regex(cells, r"(\.\d+)([-+]\d{3})$", r"\1e\2")


def unprotected(text: str) -> str:
    """Return a name or a cell as it was before it was protected.

    >>> unprotected("'-dH"), unprotected("'t Hooft")
    ('-dH', "'t Hooft")
    """
    return text[1:] if _PROTECTED.match(text) else text
