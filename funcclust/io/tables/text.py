"""Parse text tables: regular ones with Arrow, many at a time, and the others line by line."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import accumulate, pairwise, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_bytes

from funcclust.arrays import Array, Integers, Mask
from funcclust.io.failures import NotATable
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.tables.cells import (
    GAPS,
    PROTECTED,
    Cell,
    classify,
    count_figures,
    decimal_mark,
    to_numbers,
    unprotected,
)
from funcclust.io.tables.dialect import (
    is_commented_row,
    is_content,
    uncommented,
    with_names_quoted,
)
from funcclust.io.tables.form import TextForm, find_form
from funcclust.io.tables.header import make_header
from funcclust.io.tables.heading import OTHER_NAMES, names_on
from funcclust.io.tables.table import Table
from funcclust.io.vocabulary import is_axis_name, time_rank
from funcclust.words import listing

Rows = dict[int, list[str]]  # The cells of some lines, by their numbers in the file.
HEAD_CHARACTERS = 1 << 20
_HEAD_LINES, _LINES_ALIGNED, _LONGEST_MESSAGE = 3000, 200, 6
MAX_COLUMNS = 1_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_TOTALS = re.compile(r"[\s,;\"]*(?i:(?:grand )?totals?|sum)\b[\":]*[\t,; ]")
_FOOTNOTES = re.compile(r'(?:\n"?(?i:sources?|notes?):.*+(?:\n[ \t,;]*+(?=\n|\Z))*+)++\Z')
_QUOTED_LINE = re.compile(r'^"((?:[^"\n]|"")*)"$', re.MULTILINE)
_MARKUP = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{\d-]|<\?xml|<!DOCTYPE|<html)')
_GARBLED = re.compile(r"[-+]?[\d.,]*\d(?!\.#)")  # Such a cell starts like a number.
_CODE = re.compile(r"(?=.*\d)\w[\w,:/-]*")
_COMMENTED = "Rows that are commented out were left out"
_MISFIT = "Lines that do not fit the columns, such as messages or a cut-off row, were left out"
_FOREIGN = "Lines under another heading were left out; --header chooses them"
_PROSE = "Lines of text among the data were left out"
_FORTRAN = bytes.maketrans(b"Dd", b"ee")


def decode_text(raw: bytes, encoding: str | None = None) -> str:
    """Return text with Unix line ends."""
    # Numbers are no language to judge by, so the sample is one byte and the first encoding that fits wins.
    best: object
    if encoding:
        best = raw.decode(encoding).removeprefix("\ufeff")
    else:
        best = from_bytes(raw, steps=1, chunk_size=1, threshold=10, cp_isolation=_ENCODINGS).best()
    text = str(best)
    if best is None or "\0" in text.rstrip("\0"):
        raise NotATable("it is binary")
    return text.rstrip("\0\x1a").replace("\r\n", "\n").replace("\r", "\n")


def plain_text(text: str, options: ReadOptions) -> str:
    """Undo the quotes that a spreadsheet puts around whole lines, and blank the user's words for missing."""
    text = unicodedata.normalize("NFC", text)
    lines = [line for line in text[:HEAD_CHARACTERS].split("\n", 20)[:-1][:20] if re.search("[,;\t]", line)]
    if lines and all(map(_QUOTED_LINE.fullmatch, lines)):
        text = _QUOTED_LINE.sub(lambda line: line[1].replace('""', '"'), text)
    for word in options.missing_words:
        text = re.sub(rf'(?<![^\s,;|"]){re.escape(word)}(?![^\s,;|"])', "NaN", text)
    return with_names_quoted(text)


def head_form(text: str, options: ReadOptions, delimiter: str | None = None) -> TextForm:
    """Return the form of a table, from the start of its text."""
    if _MARKUP.match(text):
        raise NotATable("it is JSON or XML")
    n_lines = _HEAD_LINES + (options.header or 0)
    lines = text.split("\n", n_lines)
    lines = lines[:-1] if len(lines) > n_lines or not lines[-1] else lines
    try:
        form = find_form(lines, options, delimiter)
    except csv.Error as error:
        raise NotATable(str(error)) from error
    if form.n_fields > MAX_COLUMNS:
        raise ValueError(f"it has more than {MAX_COLUMNS:,} columns; save it as .npy or NetCDF")
    return form


def parse_text(text: str, options: ReadOptions, delimiter: str | None = None) -> Table:
    text = plain_text(text, options)
    if any(line.count('"') % 2 for line in text.split("\n", 20)[:20]):  # A cell holds a line break.
        text = re.sub(r'(?<![^,;\t\n])"[^"]*"(?![^,;\t\n])', lambda cell: cell[0].replace("\n", " "), text)
    remarks: tuple[Remark, ...] = ()
    if footnotes := _FOOTNOTES.search(text, max(0, len(text) - 4096)):
        text = text[: footnotes.start() + 1]
    last_line = text.rstrip("\n\t ,;").rfind("\n") + 1
    if last_line and _TOTALS.match(text, last_line):
        text, remarks = text[:last_line], (Remark("A last line of totals was left out"),)
    form = head_form(text, options, delimiter)
    lines = text.split("\n", form.start)
    table = parse_body("".join(lines[form.start :]), form, form.start + 1, options)
    titles = [] if options.header else lines[: form.start - form.heading.count("\n")]
    doubtful = options.header is None and (not any(map(time_rank, form.header.names)) or len(table) < 2)
    most = 5 * len(table) + 9  # Counting the lines first spares a long table the search for prose.
    if doubtful and text.count("\n") > most and sum(map(is_content, text.split("\n"))) > most:
        raise NotATable("few of its lines are rows of numbers (--header names the line above a block)")
    unread = sum(count_figures(form.dialect.split(line)) for line in titles if is_content(line))
    unread += 0 if options.header else table.unread
    return replace(table, remarks=remarks + table.remarks, unread=unread)


def parse_body(body: str, form: TextForm, first_line: int, options: ReadOptions) -> Table:
    """Parse lines of data, of which the first has the number ``first_line`` in its file."""
    tables = parse_regular([body.encode()], form)
    return tables[0] if tables else _parse_irregular(body, form, first_line, options)


def body_under(raw: bytes, form: TextForm) -> memoryview | None:
    """Return the data of a file, if it has the heading of ``form``. Titles above that may differ."""
    heading = form.heading.encode()
    for spelling in (heading, heading.replace(b"\n", b"\r\n")):
        at = raw.find(spelling, 0, len(spelling) + 4096)
        if at >= 0 and raw[:at].removeprefix(b"\xef\xbb\xbf")[-1:] in b"\n":
            above = raw.count(b"\n", 0, at) + heading.count(b"\n")
            return memoryview(raw)[at + len(spelling) :] if above == form.start else None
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


def parse_regular(bodies: Sequence[bytes | memoryview], form: TextForm) -> list[Table] | None:
    """Parse the data of several files in one call. None if any line is not as the form says."""
    if not form.decimal:
        return None
    bodies = [body if bytes(body[-1:]) in b"\n" else bytes(body) + b"\n" for body in bodies]
    n_lines = [np.count_nonzero(np.frombuffer(body, np.uint8) == ord("\n")) for body in bodies]
    bounds = list(accumulate(n_lines, initial=0))
    try:
        joined = form.dialect.regularized(b"".join(bodies))
        joined = joined.translate(_FORTRAN) if form.fortran and not form.spelled else joined
        parsed = pyarrow.csv.read_csv(pa.BufferReader(joined), **_arrow_options(form))
    except ValueError:
        return None
    if parsed.num_rows != bounds[-1]:
        return None
    numbers, texts = np.empty((len(form.fields), parsed.num_rows)), {}
    for column, cells in enumerate(parsed.columns[form.fields.start : form.fields.stop]):
        if cells.type == pa.float64():
            numbers[column] = cells.to_numpy()
            continue
        texts[column] = _stripped(cells)
        is_word = column in form.words
        numbers[column] = np.nan if is_word else to_numbers(cells.combine_chunks(), form.decimal)[0]
    if len(form.words) < len(numbers) and np.isnan(numbers[:, np.isnan(numbers[-1])]).all(axis=0).any():
        return None  # There are blank lines or comments among the data.
    first_cells = texts.get(0, ()) if form.words and form.fields.start == 0 else ()
    if not all(map(is_content, set(first_cells) - {""})):
        return None
    make = partial(Table, form.header, origin=str(form), form=form)
    return [make(numbers[:, a:b], {i: cells[a:b] for i, cells in texts.items()}) for a, b in pairwise(bounds)]


def _stripped(cells: Any) -> Any:
    """Return Python strings, one object for each distinct text, since keys repeat on every row."""
    coded = cells.combine_chunks().dictionary_encode()
    spaces = " \t\N{NO-BREAK SPACE}"
    bare = pc.replace_substring_regex(pc.utf8_trim(coded.dictionary, spaces), '^"(.*)"$', r"\1")
    distinct = pc.replace_substring_regex(pc.utf8_trim(bare, spaces), PROTECTED, r"\1")
    return distinct.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()]


def _parse_irregular(body: str, form: TextForm, first_line: int, options: ReadOptions) -> Table:
    rows, left_out = _sorted_lines(body, form, first_line)
    header, lines = form.header, np.array(list(rows), int)
    if not header.named:  # Curves in rows may be longer than those that the form was taken from.
        longest = max((len(row) for row in rows.values() if row[-1]), default=0)
        header = make_header([""] * max(len(form.fields), longest - form.fields.start))
    width, margin = len(header.names), form.fields.start
    if width * len(rows) > 100 * len(body) + 1_000_000:
        raise NotATable("its lines differ too much in length")
    cells = np.full((width, len(rows)), "", object)
    for i, row in enumerate(rows.values()):
        row = row[margin : margin + width]
        cells[: len(row), i] = row

    numeric = [column for column in range(width) if column not in form.words]
    numbers, unreadable = np.full(cells.shape, np.nan), np.zeros(cells.shape, bool)
    form = replace(form, decimal=decimal_mark(list(cells[numeric]), form.dialect.delimiter, options))
    figures, flaws = to_numbers(pa.array(cells[numeric].ravel(), pa.string()), form.decimal)
    numbers[numeric], unreadable[numeric] = (a.reshape(len(numeric), len(rows)) for a in (figures, flaws))
    for i in np.flatnonzero(unreadable.any(axis=0) & np.isnan(numbers).all(axis=0)).tolist():
        if _is_prose(rows[lines[i]], cells[unreadable[:, i], i], form):
            left_out[_PROSE][lines[i]] = rows[lines[i]]
    kept = ~np.isin(lines, list(left_out[_PROSE]))
    if options.header is None and kept.any() and (rival := _other_names(body, form, first_line, lines[kept])):
        form = replace(form, doubt=OTHER_NAMES.format(rival), rival=rival)

    remarks = [
        Remark(fate, f"line{'s' * (len(own) > 1)} {listing(list(own), most=3)}")
        for fate, own in left_out.items()
        if own
    ]
    if any(cell.startswith("(") for cell in cells[numbers < 0]):
        remarks.append(Remark("Numbers in parentheses were read as negative, as in accounts"))
    coded = {c for c in numeric if _are_codes(cells[c, kept], unreadable[c, kept])}
    form = replace(form, spelled=form.spelled | coded)
    unreadable[list(form.spelled)] = False
    if len(spoilt := np.argwhere((unreadable & kept).T)):
        shown = [f"line {lines[i]}: {cells[column, i][:30]!r}" for i, column in spoilt[:3]]
        remarks.append(Remark("Cells that are not numbers were read as missing", listing(shown, len(spoilt))))
    texts = {column: np.frompyfunc(unprotected, 1, 1)(cells[column]) for column in form.words | form.spelled}
    unread = sum(map(count_figures, (left_out[_MISFIT] | left_out[_FOREIGN]).values()))
    interrupted = bool(left_out[_PROSE] or unread)
    unread += sum(bool(_GARBLED.match(cell)) for cell in cells[unreadable & kept])
    table = Table(header, numbers, texts, remarks=tuple(remarks), origin=str(form), form=form, unread=unread)
    return replace(table.take(kept), interrupted=interrupted)


def _are_codes(cells: Array, unreadable: Mask) -> bool:
    """Tell whether a column repeats codes, such as 12 and 12b, of which only some look like numbers."""
    if 5 * unreadable.sum() <= len(cells) or 2 * len(distinct := set(cells)) > len(cells):
        return False
    return all(_CODE.fullmatch(cell) for cell in distinct)


def _other_names(body: str, form: TextForm, first_line: int, rows: Integers) -> int:
    """Return the number of a line among the ``rows`` that gives the columns other names, or else 0."""
    lines, own, first = body.split("\n"), _heading_cells(form), form.header.names[0]
    for at in np.setdiff1d(np.arange(first_line, rows[-1]), rows).tolist():
        names = names_on(line := lines[at - first_line], form.dialect, form.n_fields)
        if len(set(names)) > 1 and not own.issuperset(form.dialect.split(uncommented(line))):
            # A message may have a word for each column by chance, but seldom for many, or the time first.
            is_many = len(names) > _LONGEST_MESSAGE and is_content(line)
            if is_many or names[0] == first or time_rank(names[0]) > 2 or is_axis_name(names[0]):
                return int(at)
    return 0


def _is_prose(row: list[str], flaws: Iterable[str], form: TextForm) -> bool:
    """Tell whether a line without a number is a message or a repeated heading, and no named row."""
    named = form.words and len(row) >= form.fields.stop and not _heading_cells(form).issuperset(row)
    # Between spaces, a message may have a word for each column by chance.
    is_row = named and (form.dialect.delimiter != " " or len(form.fields) == len(form.words) + 1)
    return not is_row and any(re.match(r"[<\[(/]*[^\W\d]", cell) for cell in flaws)


def _sorted_lines(body: str, form: TextForm, first_line: int) -> tuple[Rows, dict[str, Rows]]:
    """Return the rows, and the lines that are left out by the reason for that."""
    lines, dialect, stop = dict(enumerate(body.split("\n"), first_line)), form.dialect, form.fields.stop
    split = {at: dialect.split(line) for at, line in lines.items() if line and is_content(line)}
    rows: Rows = {}
    left_out: dict[str, Rows] = defaultdict(dict)
    others = sorted(lines.keys() - split.keys())
    left_out[_COMMENTED] = {at: [] for at in others if is_commented_row(lines[at], dialect, form.n_fields)}
    own, other_table, named, last = _heading_cells(form), False, form.header.named, max(lines)
    full = [lines[at] for at, row in split.items() if len(row) == form.n_fields]
    is_ragged = not named and len(full) < len(split) - 1
    for at, row in split.items():
        # The heading may come again. Under another one that starts like it, the columns mean other things.
        lead = "".join(row[form.fields.start :][:1])
        starts_alike = named and lead in own and lead.startswith(form.header.names[0])
        if starts_alike and len(row) > 1 and all(classify(cell) is Cell.WORD for cell in row if cell):
            other_table = not own.issuperset(row)
        if len(row) < stop and dialect.delimiter == " " and at != last and not dialect.vectors:
            row = max(row, _aligned(lines[at], tuple(full[:_LINES_ALIGNED])), key=len)
        # The last line may have been cut off.
        short = len(row) < stop and ((named and dialect.delimiter == " ") or (at == last and not is_ragged))
        if other_table or short or (named and any(row[stop:])):
            left_out[_FOREIGN if other_table else _MISFIT][at] = row
        else:
            rows[at] = row
    return rows, left_out


def _aligned(line: str, full: tuple[str, ...]) -> list[str]:
    """Cut a short line where the cells of ``full`` lines end, since only its place tells a cell's column."""
    row = [line[start:end].strip() for start, end in pairwise([0, *_cell_ends(full)[:-1], len(line)])]
    return row if list(filter(None, row)) == line.split() else []


@lru_cache(maxsize=1)
def _cell_ends(lines: tuple[str, ...]) -> list[int]:
    overlaid = "".join(map(max, zip_longest(*lines, fillvalue=" ")))
    return [cell.end() for cell in re.finditer(r"\S+", overlaid)]


def _heading_cells(form: TextForm) -> set[str]:
    return {cell for line in form.heading.splitlines() for cell in form.dialect.split(uncommented(line))}
