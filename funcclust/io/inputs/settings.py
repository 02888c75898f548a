"""Small files of names and values, as a driver leaves one in the folder of each run."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from funcclust.io.tables.cells import Cell, classify
from funcclust.io.tables.dialect import find_dialect, is_content
from funcclust.io.tables.text import decode_text
from funcclust.io.vocabulary import RESULTS, is_unit, words

_MOST_BYTES, _MOST_ITEMS = 1 << 17, 12


def read_settings(path: Path, encoding: str | None) -> dict[str, str]:
    """Return the names and values in a file. There are none if it holds anything else, or no number."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            return {}
        tree = _parsed(decode_text(path.read_bytes(), encoding), path.suffix.lower())
        settings = dict(_flattened("", tree))
    except Exception:  # Any file is tried, and each parser has errors of its own.
        return {}
    return settings if any(map(_is_value, settings.values())) else {}


def _is_value(cell: str) -> bool:
    return classify(cell) is Cell.VALUE


def _parsed(text: str, suffix: str) -> Mapping[str, Any]:
    content = re.sub(r"(?m)^\s*(?:[#!;%]|-- ).*", "", text).lstrip()
    if suffix == ".json" or re.match(r'\{\s*"', content):
        tree = json.loads(text)
        match tree:
            case {"variables": [{"label": _}, *_] as listed}:  # Dakota lists them, beside its bookkeeping.
                return {each["label"]: each["value"] for each in listed}
        return dict(tree)
    if suffix == ".toml":
        return tomllib.loads(text)
    if suffix in (".yaml", ".yml") or re.match(r"[\w .-]+:\s", content):
        import yaml

        return dict(yaml.load(text, yaml.BaseLoader))  # It builds nothing but text, lists and mappings.
    if content.startswith("&"):
        import f90nml

        return dict(f90nml.reads(text).todict())
    if re.match(r"\[|[\w .-]+=", content):
        parser = configparser.ConfigParser(inline_comment_prefixes="#;!", interpolation=None)
        parser.optionxform = str  # type: ignore[assignment, method-assign]
        parser.read_string(f"[ ]\n{content}")
        return {name: dict(parser[name]) for name in parser.sections()}
    return _pairs(content)


def _pairs(text: str) -> dict[str, str]:
    """Read a name and a value on each line, in either order, or a line of names over one of values."""
    lines = list(filter(is_content, re.sub(r"(?m)[{}=]|;? +#.*|;$", " ", text).split("\n")))
    dialect = find_dialect(lines[-_MOST_ITEMS:])
    rows = [list(filter(None, dialect.split(line))) for line in lines]
    if len(rows) == 2 and not any(map(_is_value, rows[0])) and (len(rows[0]) != 2 or _is_value(rows[1][0])):
        rows = [list(pair) for pair in zip(*rows, strict=True)]
    rows = [row[:2] if is_unit(row[-1]) else row for row in rows]
    if _is_value(rows[-1][0]):
        rows = [row[::-1] for row in rows]
    if rows[0][0] in ("variables", "DAKOTA_VARS"):  # Dakota counts them, and its bookkeeping follows.
        rows = rows[1 : 1 + int(rows[0][1])]
    pairs = {name: value for name, value in rows if re.match(r"[^\W\d]", name)}
    if len(pairs) < len(rows):
        raise ValueError("it is no list of names")
    return {name: value for name, value in pairs.items() if value.lower() != "value"}


def _flattened(name: str, held: Any) -> Iterator[tuple[str, str]]:
    """Return nested values by their paths. Results are left out, and so is a long list."""
    if isinstance(held, Mapping) and name and "value" in held:  # Its other entries describe that value.
        yield from _flattened(name, held["value"])
    elif isinstance(held, Mapping):
        for key, child in held.items():
            # Only a section is judged by its last word, since T_out and log_k are inputs like any other.
            is_section = isinstance(child, Mapping) and "value" not in child
            if not RESULTS.fullmatch("_".join(words(str(key))[-1 * is_section :])):
                yield from _flattened(f"{name}.{key}".lstrip(". "), child)
    elif isinstance(held, list):
        for number, child in enumerate(held if len(held) <= _MOST_ITEMS else (), 1):
            yield from _flattened(f"{name}_{number}", child)
    elif held is not None:
        yield name, str(held).strip("\"' ")
