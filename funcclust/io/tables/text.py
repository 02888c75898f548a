"""Parse text tables: regular ones with Arrow, many at a time, and the others line by line."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from funcclust.io.notes import Remark
from funcclust.io.tables.cells import GAPS, to_numbers
from funcclust.io.tables.dialect import COMMENT, looks_like_row, signed_rows
from funcclust.io.tables.form import TextForm, find_form, is_content
from funcclust.io.tables.header import make_header
from funcclust.io.tables.table import Table
from funcclust.words import listing

HEAD_CHARACTERS = 1 << 20
_HEAD_LINES = 3000
MAX_COLUMNS = 1_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_TOTALS = re.compile(r"[\s,;\"]*(?i:(?:grand )?totals?|sum)\b[\":]*[\t,; ]")
_FORTRAN = bytes.maketrans(b"Dd", b"ee")


def decode_text(raw: bytes) -> str:
    """Text with Unix line ends."""
    # Numbers are no language to judge by, so the sample is one byte and the first encoding that fits wins.
    best = charset_normalizer.from_bytes(
        raw, steps=1, chunk_size=1, threshold=10, cp_isolation=_ENCODINGS
    ).best()
    text = str(best)
    if best is None or "\0" in text.rstrip("\0"):
        raise ValueError("it is not a text file")
    return text.rstrip("\0\x1a").replace("\r\n", "\n").replace("\r", "\n")


def head_form(text: str, delimiter: str | None = None) -> TextForm:
    """The form of a table, from the start of its text."""
    lines = text.split("\n", _HEAD_LINES)
    lines = lines[:-1] if len(lines) > _HEAD_LINES or not lines[-1] else lines
    try:
        form = find_form(lines, delimiter)
    except csv.Error as error:
        raise ValueError(f"it is not a table ({error})") from error
    if form.n_fields > MAX_COLUMNS:
        raise ValueError(f"it has more than {MAX_COLUMNS:,} columns; save it as .npy or NetCDF")
    return form


def parse_text(text: str, delimiter: str | None = None) -> Table:
    if any(line.count('"') % 2 for line in text.split("\n", 20)[:20]):  # A cell that holds a line break.
        text = re.sub(r'(?<![^,;\t\n])"[^"]*"(?![^,;\t\n])', lambda cell: cell[0].replace("\n", " "), text)
    remarks: tuple[Remark, ...] = ()
    last_line = text.rstrip("\n\t ,;").rfind("\n") + 1
    if last_line and _TOTALS.match(text, last_line):
        text, remarks = text[:last_line], (("A last line of totals was left out", ""),)
    form = head_form(text, delimiter)
    body = "".join(text.split("\n", form.start)[form.start :])
    table = parse_body(body, form, form.start + 1)
    return replace(table, remarks=remarks + table.remarks, form=form)


def parse_body(body: str, form: TextForm, first_line: int) -> Table:
    """Parse lines of data, of which the first has the number ``first_line`` in its file."""
    tables = parse_regular([body.encode()], form)
    return tables[0] if tables else _parse_irregular(body, form, first_line)


def body_under(raw: bytes, form: TextForm) -> bytes | None:
    """The data of a file, if it has the heading of ``form``. Titles above that may differ."""
    heading = form.heading.encode()
    for spelling in (heading, heading.replace(b"\n", b"\r\n")):
        at = raw.find(spelling, 0, len(spelling) + 4096)
        if at >= 0 and raw[:at].removeprefix(b"\xef\xbb\xbf")[-1:] in b"\n":
            above = raw.count(b"\n", 0, at) + heading.count(b"\n")
            return raw[at + len(spelling) :] if above == form.start else None
    return None


@lru_cache(maxsize=16)
def _arrow_options(form: TextForm) -> dict[str, Any]:
    types = {str(i): pa.null() for i in range(form.n_fields)}
    for column, i in enumerate(form.fields):
        types[str(i)] = pa.string() if column in form.words or column in form.spelled else pa.float64()
    return {
        "read_options": pyarrow.csv.ReadOptions(
            column_names=list(types), use_threads=False, block_size=1 << 26
        ),
        "parse_options": pyarrow.csv.ParseOptions(delimiter=form.dialect.delimiter, ignore_empty_lines=False),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=types, null_values=GAPS, decimal_point=form.decimal
        ),
    }


def parse_regular(bodies: Sequence[bytes], form: TextForm) -> list[Table] | None:
    """Parse the data of several files in one call. None if any line is not as the form says."""
    bodies = [body if body[-1:] in b"\n" else body + b"\n" for body in bodies]
    joined = b"".join(bodies)
    line_ends = np.flatnonzero(np.frombuffer(joined, np.uint8) == ord("\n"))
    bounds = np.searchsorted(line_ends, np.cumsum([0, *map(len, bodies)])).tolist()
    try:
        joined = form.dialect.regularized(joined)
        joined = joined.translate(_FORTRAN) if form.fortran and not form.spelled else joined
        parsed = pyarrow.csv.read_csv(pa.BufferReader(joined), **_arrow_options(form))
    except ValueError:
        return None
    if parsed.num_rows != bounds[-1]:
        return None
    numbers, texts = np.full((len(form.fields), parsed.num_rows), np.nan), {}
    for column, cells in enumerate(parsed.columns[form.fields.start : form.fields.stop]):
        if cells.type == pa.float64():
            numbers[column] = cells.to_numpy()
            continue
        texts[column] = _stripped(cells)
        if column in form.spelled:
            numbers[column] = to_numbers(cells.combine_chunks(), form.decimal)[0]
    if len(form.words) < len(numbers) and np.isnan(numbers).all(axis=0).any():
        return None  # Blank lines or comments.
    first_cells = texts.get(0, ()) if form.words and form.fields.start == 0 else ()
    if not all(map(is_content, set(first_cells) - {""})):
        return None
    origin = str(form)
    return [
        Table(form.header, numbers[:, a:b], {i: cells[a:b] for i, cells in texts.items()}, origin=origin)
        for a, b in pairwise(bounds)
    ]


def _stripped(cells: Any) -> Any:
    """Python strings, one object for each distinct text, since keys repeat on every row."""
    coded = cells.combine_chunks().dictionary_encode()
    distinct = pc.utf8_trim(coded.dictionary, ' \t"\N{NO-BREAK SPACE}').to_numpy(zero_copy_only=False)
    return distinct[coded.indices.to_numpy()]


def _parse_irregular(body: str, form: TextForm, first_line: int) -> Table:
    rows, line_numbers, remarks = _split_lines(body, form, first_line)
    header = form.header
    if not header.named:  # Curves in rows may be longer than those that the form was taken from.
        longest = max((len(row) for row in rows if row[-1]), default=0)
        header = make_header([""] * max(len(form.fields), longest - form.fields.start))
    width, margin = len(header.names), form.fields.start
    if width * len(rows) > 100 * len(body) + 1_000_000:
        raise ValueError("its lines differ too much in length to be a table")
    cells = np.full((width, len(rows)), "", object)
    for i, row in enumerate(rows):
        row = row[margin : margin + width]
        cells[: len(row), i] = row
    numeric = [column for column in range(width) if column not in form.words]
    numbers, unreadable = np.full(cells.shape, np.nan), np.zeros(cells.shape, bool)
    figures, flaws = to_numbers(pa.array(cells[numeric].ravel(), pa.string()))
    numbers[numeric], unreadable[numeric] = (a.reshape(len(numeric), len(rows)) for a in (figures, flaws))
    # Repeated headings and the solver's messages hold words and no number.
    is_prose = unreadable.any(axis=0) & np.isnan(numbers).all(axis=0)
    for i in np.flatnonzero(is_prose).tolist():
        is_prose[i] = any(re.match(r"[^\W\d]", cell) for cell in cells[unreadable[:, i], i])
    if is_prose.any():
        remarks.append(
            ("Lines of text among the data were left out", _lines(np.array(line_numbers)[is_prose]))
        )
    if any(cell.startswith("(") for cell in cells[numbers < 0]):
        remarks.append(("Numbers in parentheses were read as negative, as in accounts", ""))
    unreadable[list(form.spelled)] = False
    spoilt = np.argwhere((unreadable & ~is_prose).T)
    if len(spoilt):
        shown = [f"line {line_numbers[i]}: {cells[column, i][:30]!r}" for i, column in spoilt[:3]]
        remarks.append(("Cells that are not numbers were read as missing", listing(shown, len(spoilt))))
    texts = {column: cells[column] for column in form.words | form.spelled}
    return Table(header, numbers, texts, remarks=tuple(remarks), origin=str(form)).take(~is_prose)


def _split_lines(
    body: str, form: TextForm, first_line: int
) -> tuple[list[list[str]], list[int], list[Remark]]:
    """The cells of each line whose cells can be told apart, the lines' numbers, and what was left out."""
    lines = body.split("\n")
    split, remarks = _rows_among_comments(lines, form, first_line)
    full = [lines[i] for i, row in split.items() if len(row) == form.n_fields]
    stop, named, spaces = form.fields.stop, form.header.named, form.dialect.delimiter == " "
    spans = _column_spans(full) if spaces and not form.dialect.vectors else []
    rows, numbers, misfits = [], [], []
    for i, row in split.items():
        short = len(row) < stop
        cut_off = short and i == len(lines) - 1 and (named or len(full) == len(split) - 1)
        if short and spaces and not cut_off:
            # Between spaces, only its position tells which column a number belongs to.
            row = _aligned(lines[i], spans, form.n_fields) or ([] if named else row)
        if cut_off or not row or (named and any(row[stop:])):
            misfits.append(first_line + i)
        else:
            rows.append(row)
            numbers.append(first_line + i)
    if misfits:
        remarks.append(("Lines with too few or too many cells were left out", _lines(misfits)))
    return rows, numbers, remarks


def _rows_among_comments(
    lines: Sequence[str], form: TextForm, first_line: int
) -> tuple[dict[int, list[str]], list[Remark]]:
    """The cells of the lines that are data, by position. A comment that looks like one is always told."""
    split = {i: form.dialect.split(line) for i, line in enumerate(lines) if line and is_content(line)}
    numeric = [i - form.fields.start not in form.words for i in range(form.n_fields)]
    doubtful = {
        i: line
        for i, line in enumerate(lines)
        if i not in split and COMMENT.match(line) and looks_like_row(line, form.dialect, numeric)
    }
    if not doubtful:
        return split, []
    kept = [] if numeric[0] else signed_rows(doubtful, form.dialect, {row[0] for row in split.values()})
    split |= {i: form.dialect.split(lines[i]) for i in kept}
    fates = {
        "Rows whose name begins with a comment sign were read as data": kept,
        "Rows that are commented out were left out": [i for i in doubtful if i not in split],
    }
    remarks = [(fate, _lines(np.add(rows, first_line))) for fate, rows in fates.items() if rows]
    return dict(sorted(split.items())), remarks


def _column_spans(lines: Sequence[str]) -> list[tuple[int, int]]:
    """The stretches of positions that some line writes in."""
    ink = np.zeros(max(map(len, lines[:200]), default=0) + 2, bool)
    for line in lines[:200]:
        for word in re.finditer(r"\S+", line):
            ink[word.start() + 1 : word.end() + 1] = True
    return [(start, end) for start, end in np.flatnonzero(np.diff(ink)).reshape(-1, 2).tolist()]


def _aligned(line: str, spans: Sequence[tuple[int, int]], width: int) -> list[str]:
    row = [""] * width
    if len(spans) != width:
        return []
    for word in re.finditer(r"\S+", line):
        under = [i for i, (start, end) in enumerate(spans) if word.start() < end and start < word.end()]
        if len(under) != 1 or row[under[0]]:
            return []
        row[under[0]] = word[0]
    return row


def _lines(numbers: Any) -> str:
    return f"line{'s' * (len(numbers) > 1)} {listing(numbers[:3], len(numbers))}"
