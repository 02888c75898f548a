"""What the user, or a saved model, says about how to read."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from funcclust.arrays import Floats
from funcclust.curves.endings import CutOff, EndRule, check_ends
from funcclust.io.batch import Schema

LAYOUTS = ("rows", "columns", "long", "run", "folders")
# Given as the time, the header or the missing values, it says that the file has none.
ABSENT = "none"
NO_HEADER = 0
Names = str | Sequence[str] | None
Missing = float | str | Iterable[float | str] | None
FORMAT = 1
REMEMBERED = ("missing", "group", "decimal", "encoding")  # A recipe supplies these unless they are given.
# The window of each value of a flat curve, or -1 where few runs reach, as pairs (window, length).
Windows = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class ReadingRecipe:
    """What must be remembered to read new runs as earlier ones were read."""

    schema: Schema
    grid: Floats
    stretch: bool
    dayfirst: bool | None
    resampled: bool  # It is false if the grid is the runs' own.
    windows: Windows = ()  # There are none if the runs span the whole grid.
    missing: tuple[str, ...] | None = None
    group: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    end_rule: EndRule | None = None
    stretched_from: str = ""  # The unit of the durations of stretched runs.

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self), "grid": self.grid.tolist()})

    @classmethod
    def from_json(cls, text: str) -> "ReadingRecipe":
        try:
            saved = json.loads(text)
            if saved.pop("format") > FORMAT:
                raise ValueError("it comes from a newer funcclust")
            parts = {name: tuple(v) if isinstance(v, list) else v for name, v in saved["schema"].items()}
            schema = Schema(**parts)  # type: ignore[arg-type]
            saved["windows"] = tuple(map(tuple, saved.get("windows", ())))
            saved["missing"] = as_missing(saved.get("missing"))
            if rule := saved.get("end_rule"):
                cut_off = rule["cut_off"] and CutOff(*rule["cut_off"])
                saved["end_rule"] = EndRule(tuple(map(tuple, rule["spans"])), cut_off, rule["ends"])
            return cls(**{**saved, "schema": schema, "grid": np.array(saved["grid"], float)})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f'like= must be the attrs["recipe"] of curves read earlier: {error}') from error


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of ``read``. They bind, whereas ``like`` gives way to a file of another shape."""

    time: str | None = None
    variables: tuple[str, ...] = ()
    run: tuple[str, ...] = ()
    layout: str | None = None
    stretch: bool = False
    dayfirst: bool | None = None
    like: ReadingRecipe | None = None
    header: int | None = None  # The line of names, counted from 1.
    missing: tuple[str, ...] | None = None  # None stands for the usual fill values.
    encoding: str | None = None
    decimal: str | None = None
    group: str | None = None
    reader: Callable[[Path], Any] | None = None
    by_folder: bool | None = None  # Whether the files of a folder are one run, if the user said.
    ends: str = "auto"
    input_files: tuple[str, ...] | None = None  # Patterns for the names of the files that hold inputs.
    alone: bool = True  # Whether a file is the only one of its source, and so should hold several runs.

    @classmethod
    def of(cls, like: str | None, layout: str | None, **given: Any) -> "ReadOptions":
        """Return the options for the arguments of ``read``, in any form that it accepts."""
        forms: dict[str, Callable[[Any], Any]] = {"variables": as_names, "run": as_names, "header": as_line}
        forms |= {"time": str, "group": str, "missing": as_missing, "input_files": as_names}
        given = {name: value for name, value in given.items() if value is not None or name == "ends"}
        given |= {name: form(given[name]) for name, form in forms.items() if name in given}
        if like:
            given["like"] = recipe = ReadingRecipe.from_json(like)
            given = {name: getattr(recipe, name) for name in REMEMBERED} | given
        by_folder = None if layout is None else layout == "folders"
        return cls(layout="run" if by_folder else layout, by_folder=by_folder, **given)

    def __post_init__(self) -> None:
        check_ends(self.ends)
        if self.layout not in (None, *LAYOUTS):
            raise ValueError(f"Unknown layout {self.layout!r}. Choose from {', '.join(LAYOUTS)}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark is {self.decimal!r}. Give '.' or ','.")
        if self.reader is not None and not callable(self.reader):
            raise ValueError("reader= must be a function that takes a path and returns a table or runs.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"Unknown encoding {self.encoding!r}. Give one such as cp1251.") from None

    @property
    def missing_numbers(self) -> tuple[float, ...] | None:
        return None if self.missing is None else tuple(float(x) for x in self.missing if _is_number(x))

    @property
    def missing_words(self) -> tuple[str, ...]:
        return tuple(mark for mark in self.missing or () if not _is_number(mark))

    @property
    def earlier(self) -> Schema:
        """What the runs of ``like`` held, and how they were laid out. Without them it says nothing."""
        return self.like.schema if self.like else Schema(time_name="", layout="")

    @property
    def n_earlier_points(self) -> int:
        return len(self.like.grid) if self.like and not self.like.stretch else 0

    @property
    def wanted(self) -> tuple[str, ...]:
        """The variables that are asked for, in either way."""
        return self.variables or self.earlier.variables


def as_names(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(map(str, names)))


def as_missing(marks: Missing) -> tuple[str, ...] | None:
    if marks is None:
        return None
    given = [marks] if isinstance(marks, str) or not isinstance(marks, Iterable) else marks
    return tuple(str(mark) for mark in given if mark != ABSENT)


def as_line(header: int | str) -> int:
    """Return the number of the line that the option ``header`` names."""
    if str(header).lower() == ABSENT:
        return NO_HEADER
    if not (str(header).isdecimal() and int(header) > 0):
        raise ValueError(f"The header is {header!r}. Give the number of its line, counted from 1, or 'none'.")
    return int(header)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text))
