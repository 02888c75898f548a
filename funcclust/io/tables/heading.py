"""Find the names and units of a text table in the lines above its data, and any line that is left over."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from funcclust.io.options import NO_HEADER
from funcclust.io.tables.axis import HINT, NONE, PATTERN, axis_evidence, is_count, is_even, is_ordered
from funcclust.io.tables.cells import Cell, classify, count_figures, to_numbers
from funcclust.io.tables.dialect import COMMENT, RULE, Dialect, is_content, uncommented
from funcclust.io.tables.header import MOMENT, crossed_names
from funcclust.io.timeline import advances
from funcclust.io.vocabulary import is_axis_name, is_heading, is_unit, time_rank

HEADER_LINES = 5
OTHER_NAMES = "line {} gives the columns other names"
_MISFIT = "line {} looks like names, but does not fit the columns"
_TOKEN = re.compile(r'"[^"]*"|\'[^\']*\'|(?:\([^()]*\)|\[[^\[\]]*\]|\S)+')
# A comment may have one word for each column by chance.
_SENTENCE = re.compile(r"(?i)\s(of|for|the|by|with|from)\s|^\s*(run|case|title)\s+(\d+|\".*\")\s*$")
_SETTING = re.compile(r"\s[:=]\s")
_SIGNS = re.compile(r"[=:;(){}]+")
_WORD = re.compile(r"(?:(?!--)[^\s,;|])+")
# A legend names one column on each line: in the Grace plotter's directives, or in numbered comments.
_LEGEND = re.compile(
    r'@\s+(?:[xy]axis\s+label|s\d+\s+legend)\s+"(.*)"'
    r"|[#%!]\s*(?i:col(?:umn)?\.?)?\s*\d+\s*(?::|-+>)\s*(.+?)(?: : .*)?$"
)


class Heading(NamedTuple):
    """Names and units by field, and the lines that hold them. The data begin at ``stop``."""

    names: list[str]
    units: list[str]
    start: int
    stop: int
    doubt: str = ""  # It says which line is not accounted for.
    rival: int = 0  # The number of a line that fits the columns, and may hold their true names.


def find_heading(
    lines: Sequence[str],
    stop: int,
    dialect: Dialect,
    rows: list[list[str]],
    numeric: list[bool],
    given: int | None,
) -> Heading:
    """Return the heading of the ``rows`` that begin at ``stop``: names above them, or their first line."""
    width, nameless = len(numeric), Heading([], [], stop, stop)
    if given == NO_HEADER:
        return nameless
    legend = {i: entry[1] or entry[2] for i in range(stop) if (entry := _LEGEND.match(lines[i]))}
    if any("legend" in lines[i] for i in legend):  # The label of the axis then names no column.
        legend = {i: name for i, name in legend.items() if "yaxis" not in lines[i]}
    if len(legend) == width and not given:
        return Heading(list(legend.values()), [], min(legend), stop)
    above = _lines_of_names(lines[:stop], dialect, width, given)
    found = _names(lines, above, stop, dialect, filled_fields([row[:width] for row in rows], width), width)
    if given and not found:
        raise ValueError(f"line {given} is no header for the {width} columns below it")
    if found and given:
        return found
    if found and _is_misplaced(found.names, lines[above[-1]], "".join(lines[stop:][:1]), dialect):
        doubt = _unplaced(lines, above, width) or _MISFIT.format(above[-1] + 1)
        return nameless._replace(doubt=doubt, rival=above[-1] + 1)
    if found:
        # A comment with a word for each column is no heading if a line below it may be.
        below = [i for i in above if i > found.start]
        if not COMMENT.match(lines[found.start]):
            below = [i for i in below if 2 * count_figures(lines[i].split()) > width]
        below = [i for i in below if not fits(split_heading(lines[i], dialect, width), width)]
        if doubt := _unplaced(lines, below, width):
            return nameless._replace(doubt=doubt)
        upper = {i: names_on(lines[i], dialect, width) for i in above if i < found.start}
        rivals = (i + 1 for i in upper if is_content(lines[i]) and _are_better(upper[i], found.names))
        if rival := next(rivals, 0):
            return found._replace(doubt=OTHER_NAMES.format(rival), rival=rival)
        return found
    if len(rows) > 2 and len(rows[0]) < width == min(map(len, rows[1:])):
        return nameless._replace(doubt=f"the numbers on line {stop + 1} are too few for a row")
    evidence = _header_evidence(rows[0], rows[1:], numeric) if rows else NONE
    if evidence == PATTERN:
        return Heading(dialect.split(lines[stop]), [], stop, stop + 1)
    if evidence == HINT and width > 2:
        return nameless._replace(doubt="the first line may be a header", rival=stop + 1)
    timed = (i + 1 for i in range(stop) if _starts_with_time(lines[i]) and names_on(lines[i], dialect, width))
    if rival := next(timed, 0):
        return nameless._replace(doubt=f"line {rival} may hold the names", rival=rival)
    return nameless._replace(doubt=_unplaced(lines, above, width))


def _are_better(upper: list[str], names: list[str]) -> bool:
    """Tell whether a line further up names the time more plainly, or tells more columns apart."""
    is_timed = max(map(time_rank, upper), default=0) > max(map(time_rank, names))
    return is_timed or len(set(upper)) > len(set(names))


def names_on(line: str, dialect: Dialect, width: int) -> list[str]:
    """Return the cells of a line if it has a name for about each column, and is no sentence."""
    cells = split_heading(line, dialect, width)
    cells += [""] * (width - len(cells)) * (dialect.delimiter != " ")  # Only the rows may end in a delimiter.
    is_names = fits(cells, width) and Cell.VALUE not in map(classify, cells) and not _is_sentence(line)
    return [cell for cell in cells if is_names and classify(cell) is Cell.WORD]


def _is_sentence(line: str) -> bool:
    return bool(_SENTENCE.search(line) or _SETTING.search(line))


def _is_misplaced(names: list[str], line: str, row: str, dialect: Dialect) -> bool:
    """Tell whether a line has a cell for each column by chance: it is a row, a title, or shifted."""
    cells = _WORD.findall(uncommented(line)) or [""]
    figures = [cell for cell in cells if classify(cell) is Cell.VALUE]
    is_series = len(figures) in (0, len(cells)) or is_ordered(to_numbers(pa.array(figures))[0])
    # Between spaces, a title may hold a number, so only a known word shows that it heads such names.
    is_known = is_heading(cells[0]) or is_axis_name(cells[0])
    is_headed = is_known or (dialect.delimiter != " " and names[0] not in figures)
    is_within = cells[0] not in figures and set(figures).isdisjoint(names)  # It is so in "Probe 0".
    if any(map(_SIGNS.fullmatch, names)) or not (is_series or is_headed or is_within):
        return True
    # The word that starts each row has no name if the first name stands over the second cell.
    name, tag = re.match(r" +([^\s,;|]+) ", line), re.match(r" *([^\W\d][^\s,;|]*) +", row)
    return bool(names[0] and name and tag and name.start(1) >= tag.end(1) and name.end(1) > tag.end())


def filled_fields(rows: Sequence[list[str]], n_fields: int) -> range:
    """Return the fields of these rows without the empty margins."""
    filled = {i for row in rows for i, cell in enumerate(row) if cell} or {n_fields - 1}
    return range(min(filled), max(filled) + 1)


def _lines_of_names(lines: Sequence[str], dialect: Dialect, width: int, given: int | None) -> list[int]:
    """Return the last lines that may hold names or units. A ruling does not, nor a line that sets values."""
    settings = re.compile(r"#! SET\s|(?i:zone)\s+\w+\s*=|@(\s|(?i:t[ay]))")
    above = [
        i for i, line in enumerate(lines) if not (RULE.fullmatch(uncommented(line)) or settings.match(line))
    ]
    # Further up, a comment has a word for each column only by chance, unless it lists the time first.
    near = [i for i in above[-HEADER_LINES:] if i in above[-3:] or is_content(lines[i])]
    above = [i for i in above if i in near or (dialect.delimiter != " " and _starts_with_time(lines[i]))]
    above = above[-HEADER_LINES:]
    if not given:
        return above
    below = {i: list(filter(None, split_heading(lines[i], dialect, width))) for i in above if i >= given}
    return [given - 1, *(i for i, row in below.items() if 2 * sum(map(is_unit, row)) >= len(row))][:2]


def _names(
    lines: Sequence[str], above: list[int], stop: int, dialect: Dialect, filled: range, n_fields: int
) -> Heading | None:
    """Fit names to all fields, to those that are filled, to one vector each, or to all but the row labels."""
    if not above:
        return None
    line, first_row = lines[above[-1]], uncommented("".join(lines[stop : stop + 1]))
    sizes = dialect.group_sizes(first_row) if dialect.vectors else []
    attempts = [(0, n_fields), (filled.start, len(filled)), *[(0, len(sizes))] * bool(sizes)]
    last = split_heading(line, dialect, n_fields - 1)
    if dialect.delimiter != " " and len(last) > n_fields and is_content(line):
        attempts.append((0, len(last)))  # The last columns are empty in every line seen.
    for margin, width in attempts:
        names, units, depth = _pick_names(
            [split_heading(lines[i], dialect, width)[margin:] for i in above], width
        )
        if names and sizes and width == len(sizes):
            units = [unit for unit, size in zip(units, sizes, strict=False) for _ in range(size)]
            names = _expand_vectors(names, sizes)
        if names:
            return Heading([""] * margin + names, [""] * margin + units, above[-depth], stop)
    if n_fields > 2 and fits(last, n_fields - 1) and is_content(line):
        return Heading(["", *last], [], above[-1], stop)
    return None


def _starts_with_time(line: str) -> bool:
    return any(time_rank(word) > 2 for word in _WORD.findall(uncommented(line))[:1])


def _unplaced(lines: Sequence[str], above: list[int], width: int) -> str:
    """Say which of these lines is no mere title: it has about a word for each column, or holds numbers."""
    for i in reversed(above):
        cells = _WORD.findall(line := uncommented(lines[i]))
        n_words = sum(classify(cell) is Cell.WORD for cell in cells)
        is_title = width < 3 or _SENTENCE.search(line) or re.search("[:=]", " ".join(cells[:width]))
        if width <= 2 * n_words > len(cells) > 1 and (not is_title or time_rank(cells[0])):
            return _MISFIT.format(i + 1)
        if is_title or i - 1 not in above or not is_content(lines[i - 1]):  # Names may take several lines.
            break
    # A number by itself counts the rows or the columns.
    figures = (i + 1 for i in above if is_content(lines[i]) and count_figures(_WORD.findall(lines[i])) > 1)
    return next((f"the numbers on line {line} would not be read" for line in figures), "")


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
    ways = [spaced] if comment and _is_sentence(line) else [spaced, attached, tokens]
    # Codes often write their names with another delimiter than their numbers.
    if dialect.delimiter == " ":
        ways += [
            Dialect(sign).split(line.strip(" |")) for sign in ",;|" if sign in line and " = " not in line
        ]
        return next((cells for cells in ways if len(cells) == width), ways[-1])
    cells = Dialect(dialect.delimiter).split(line)
    ways = ways if comment else [spaced] * _starts_with_time(line)
    return next((way for way in ways if len(cells) == 1 and len(way) == width), cells)


def _pick_names(rows: Sequence[list[str]], width: int) -> tuple[list[str], list[str], int]:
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
        pairs = zip(_groups(rows[last - 1], names), names, strict=True)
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


def _groups(upper: list[str], names: list[str]) -> list[str]:
    """Return the heading above each of some repeated names, or blanks if the line does not show which.

    >>> _groups(["A", "B"], ["t", "u", "v", "u", "v"])
    ['', 'A', 'A', 'B', 'B']
    """
    if len(upper) == len(names) or "" in upper:
        return _spread(_padded(upper, len(names)))
    # Without empty cells to keep their places, the headings must be as many as the repeats of each name.
    turns = {name: iter(upper) for name, count in Counter(names).items() if count == len(upper)}
    agree = len(names) - len(set(names)) == len(turns) * (len(upper) - 1)
    return [next(turns[name]) if agree and name in turns else "" for name in names]


def _spread(merged: Sequence[str]) -> list[str]:
    """Repeat each merged cell over the empty cells to its right."""
    return list(accumulate(merged, lambda left, cell: str(cell or left)))


def _expand_vectors(names: Sequence[str], sizes: Sequence[int]) -> list[str]:
    """Name each component.

    >>> _expand_vectors(["t", "U", "F(p v)"], [1, 2, 4])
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
            expanded += _expand_vectors(members, [size // len(parts)] * len(parts))
        else:
            expanded += [f"{name}_{axis}" for axis in ("xyz"[:size] if size <= 3 else range(1, size + 1))]
    return expanded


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
        are_ids = len(set(line)) == len(line) and all(map(str.isdecimal, first[1:]))
        return PATTERN if is_ordered(line) or are_ids else NONE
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
    # Two bare numbers are always in order. They may count the rows and the columns.
    return axis_evidence(line, numbers[1:]) if len(first) > 2 else NONE
