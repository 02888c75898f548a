"""The ways in which a table and a set of files spell the same run."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

Keys = list[str | None]  # None matches nothing.

EXTENSION = re.compile(r"(\.[a-z]\w{0,6})+$")
NUMBER = re.compile(r"\d+(?:\.\d+)?")
PLAIN_NUMBER = re.compile(r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
PADDING = re.compile(r"(?<![\d.])0+(?=\d)|(?<=\d)\.0+(?![\d.])")


def as_ids(values: Iterable[Any]) -> Keys:
    """Write ids as text. A column with a gap holds 7 as 7.0, and the gap as NaN."""
    return [
        None if value is None or value != value else str(value).strip().removesuffix(".0") for value in values
    ]


def spellings(names: Keys, ids: Keys) -> Iterator[tuple[Keys, Keys]]:
    """Return `names` and `ids` in each spelling in which they can be compared, strictest first."""
    yield names, ids
    if are_numbers(ids) and not any("/" in name for name in names if name):
        yield [], []  # There is no path here, and the next spelling is quicker.
    else:
        # Compare as many trailing parts as the shorter side has, once shared ones are gone.
        left, right = _paths(names), _paths(ids)
        depth = min(max(map(len, side), default=1) for side in (left, right))
        yield _joined(left, depth), _joined(right, depth)
    is_plain = are_numbers(names) or are_numbers(ids)  # run_7 is 7, but it is not case_7.
    for position in (1, 2, 3):
        yield (numbers_in(names, position), numbers_in(ids, position)) if is_plain else ([], [])


def are_numbers(texts: Keys) -> bool:
    return all(text is None or PLAIN_NUMBER.fullmatch(text) for text in texts)


def numbers_in(texts: Keys, position: int = 1) -> Keys:
    """Return the number at `position` from the end of each text, spelled in one way."""

    def number(text: str) -> str | None:
        if not PLAIN_NUMBER.fullmatch(text):
            found = NUMBER.findall(text)
            if len(found) < position:
                return None
            text = found[-position]
        return str(int(text)) if text.isdigit() else repr(float(text)).removesuffix(".0")

    return [text and number(text) for text in texts]


def tidy(text: str) -> str:
    """Drop what people vary without meaning to: case, the kind of slash and padding zeros."""
    return PADDING.sub("", text.lower().replace("\\", "/"))


def _paths(texts: Keys) -> list[list[str]]:
    """Split into folders, without the extension and the trailing parts that all texts share."""
    paths = [EXTENSION.sub("", tidy(text)).split("/") if text else [] for text in texts]
    endings = zip(*(path[:0:-1] for path in paths if path), strict=False)
    shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, endings)))
    return [path[:-shared] for path in paths] if shared and len(paths) > 1 else paths


def _joined(paths: list[list[str]], depth: int) -> Keys:
    return ["/".join(path[-depth:]) or None for path in paths]
