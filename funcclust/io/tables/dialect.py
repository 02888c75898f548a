"""How the lines of a text table divide into cells, and which are comments: "#1" may name a row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from funcclust.io.tables.cells import Cell, classify
from funcclust.io.vocabulary import time_rank

# In order of preference: a tab or a semicolon is seldom there by chance, a space often.
DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
COMMENT = re.compile(r"\s*(?:#(?![A-Z/0]+[!?]|N/A|#+[,;\t])|%|!|//|@|```)+")
RULE = re.compile(r"[\s,;|\"]*|[\s,;|:+#]*[-=_]{3}[-=_\s,;|:+]*")
_FIGURE = r"[-+]?(?:\.?\d[\d.eEdD+-]*|nan|inf)"
_VECTOR = re.compile(rf'"?\(\s*({_FIGURE}(?:[\s,;]+{_FIGURE})+)\s*\)"?')
# In fields of fixed width, a minus sign may take the only space between two numbers.
_FUSED = re.compile(r"(?<=\d\d)(?=-\d*\.\d)")
_LONGEST_BALLOT = 2000
_SIGNED_NAME = re.compile(r"\s*[#%!@/]+[^\s#%!@/]")
_LINES_PROBED = 24


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    vectors: bool = False

    def split(self, line: str) -> list[str]:
        """Return the cells of a line of data, with each component of a vector in its own."""
        if self.vectors:
            line = self._unwrapped(line)
        if self.delimiter == " ":
            line = _FUSED.sub(" ", line.replace("\t", " ").strip(" "))
        if '"' in line:
            cells = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))
        else:
            cells = line.split() if self.delimiter == " " else line.split(self.delimiter)
        return [cell.strip() for cell in cells]

    def group_sizes(self, line: str) -> list[int]:
        """Count the cells of each outermost item of a line: 1 for a number, 3 for a vector."""
        items = re.findall(r"\((?:[^()]|\([^()]*\))*\)|[^\s,;|()\"]+", line)
        return [len(self.split(item)) for item in items]

    def regularized(self, body: bytes) -> bytes:
        """Return lines of data with exactly one delimiter between cells, as a CSV parser needs them."""
        if self.delimiter != " ":
            return self._unwrapped(body.decode()).encode() if self.vectors else body
        blanks = b"\t\r()" if self.vectors else b"\t\r"
        codes = np.frombuffer(body.translate(bytes.maketrans(blanks, b" " * len(blanks))), np.uint8)
        space = codes == 32
        codes = codes[~(space & np.roll(space | (codes == 10), -1))]
        return bytes(codes[~((codes == 32) & np.roll(codes == 10, 1))])

    def _unwrapped(self, text: str) -> str:
        if self.delimiter != " ":
            text = _VECTOR.sub(lambda match: re.sub(r"[\s,;]+", self.delimiter, match[1]), text)
        return text.replace("(", " ").replace(")", " ")


def find_dialect(lines: Sequence[str]) -> Dialect:
    """Let each line vote for the delimiter that leaves the least of it unexplained."""
    votes: Counter[Dialect] = Counter()
    for line in lines:
        line = line[:_LONGEST_BALLOT]
        ballots: list[tuple[int, int, Dialect, int]] = []
        for delimiter in DELIMITERS:
            if delimiter in line or (delimiter == " " and ("\t" in line or _FUSED.search(line))):
                dialect = Dialect(delimiter, _has_vectors(line))
                cells = dialect.split(line)
                kinds = [classify(cell) for cell in cells]
                words = [cell for cell, kind in zip(cells, kinds, strict=True) if kind is Cell.WORD]
                if len(cells) > 1 and Cell.VALUE in kinds:
                    unexplained = sum(1 + len(re.findall(r"[,;\t|]", word)) for word in words)
                    ballots.append((unexplained, len(ballots), dialect, kinds.count(Cell.VALUE)))
        if classify(line.strip()) is Cell.VALUE:  # A lone number may have a decimal comma.
            ballots.append((0, len(ballots), Dialect(";"), 1))
        if ballots:
            *_, dialect, n_values = min(ballots)
            votes[dialect] += n_values
    if 2 * votes.total() >= len(lines) > 0:
        return votes.most_common(1)[0][0]
    # A table of words: take the delimiter that most lines hold.
    return Dialect(max(DELIMITERS, key=lambda delimiter: sum(delimiter in line for line in lines)))


def _has_vectors(line: str) -> bool:
    """Tell whether a line holds numbers in parentheses that are not part of a name such as f(1,2)."""
    return any(not line[: match.start()][-1:].isalpha() for match in _VECTOR.finditer(line))


def is_content(line: str) -> bool:
    """Tell whether a line is neither blank, a ruling nor a comment."""
    return not (RULE.fullmatch(line) or COMMENT.match(line))


def uncommented(line: str) -> str:
    return line[sign.end() :] if (sign := COMMENT.match(line)) else line


def starts_with_sign(line: str) -> bool:
    """Tell whether a line starts with a comment sign that no space parts from the rest."""
    return bool(COMMENT.match(line) and _SIGNED_NAME.match(line))


def looks_like_row(line: str, dialect: Dialect, numeric: Sequence[bool]) -> bool:
    """Tell whether a comment has the cells of a row, in a table whose columns are ``numeric`` or not."""
    row = dialect.split(uncommented(line))
    kinds = [classify(cell) for cell, wanted in zip(row, numeric, strict=False) if wanted]
    n_values, n_words = kinds.count(Cell.VALUE), kinds.count(Cell.WORD)
    if len(row) < len(numeric) or any(row[len(numeric) :]):  # Curves in rows may differ in length.
        return n_values > 1 and not n_words and (dialect.delimiter != " " or n_values > 3)
    if dialect.delimiter == " ":  # A sentence may have one word for each column by chance.
        return n_values > 0 and not n_words
    return len(row) > 1 and n_words <= max(n_values, len(kinds) == 1 and not numeric[0])


def rows_in_comments(lines: dict[int, str], dialect: Dialect, names: Iterable[str]) -> list[int]:
    """Return those of these row-like comments that are rows. "#run_3" among "run_1" and "run_2" is not."""
    shapes = {_shape(name) for name in names}
    return [
        i
        for i, line in lines.items()
        if starts_with_sign(line) and _shape(dialect.split(uncommented(line))[0]) not in shapes
    ]


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def rows_under(lines: Sequence[str], last: int) -> list[int]:
    """Return the rows named like "#1" below the ``last`` line that is no comment. They may be all rows."""
    below = [i for i in range(last + 1, len(lines)) if starts_with_sign(lines[i])]
    if len(below) < 2:
        return []
    dialect = find_dialect([lines[i] for i in below[:_LINES_PROBED]])
    above = dialect.split(lines[last])
    if len(above) < 2 or classify(above[0]) is Cell.VALUE or time_rank(above[0]):
        return []
    rows = {i: dialect.split(lines[i]) for i in below}
    return [i for i, row in rows.items() if len(row) == len(above) and Cell.VALUE in map(classify, row)]
