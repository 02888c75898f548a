"""How the lines of a text table divide into cells, and which are comments: "#1" may name a row."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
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
_SIGNED_NAME = re.compile(r"\n[#%!@]\w")
_ANY_DELIMITER = re.compile(r" *[,;\t|] *| +")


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


def is_commented_row(line: str, dialect: Dialect, width: int) -> bool:
    """Tell whether a comment has a cell for each column, and as many numbers as words."""
    kinds = [classify(cell) for cell in dialect.split(uncommented(line))] if COMMENT.match(line) else []
    return len(kinds) == width and kinds.count(Cell.VALUE) >= max(1, kinds.count(Cell.WORD))


def with_names_quoted(text: str) -> str:
    """Quote a name such as #1 or @peak in a column of names, so that its row is no comment.

    >>> with_names_quoted("run,y\\n#1,5\\n#run_2,6\\nrun_3,7").split()
    ['run,y', '"#1",5', '#run_2,6', 'run_3,7']
    """
    if not _SIGNED_NAME.search(text):
        return text
    lines, above = text.split("\n"), [""]
    rows = [_ANY_DELIMITER.split(line.strip()) for line in lines]
    shapes = {_shape(row[0]) for row, line in zip(rows, lines, strict=True) if is_content(line)}
    for i, row in enumerate(rows):
        if is_content(lines[i]):
            above = row
        elif len(row) == len(above) and _SIGNED_NAME.match(f"\n{lines[i]}"):
            among_names = classify(above[0]) is Cell.WORD and not time_rank(above[0])
            if among_names and _shape(row[0][1:]) not in shapes and Cell.VALUE in map(classify, row):
                lines[i] = lines[i].replace(row[0], f'"{row[0]}"', 1)
    return "\n".join(lines)


def _shape(name: str) -> str:
    return re.sub(r"-?\d[\d.]*", "0", name)
