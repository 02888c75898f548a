"""What the user, or a saved model, says about how to read."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from funcclust.arrays import Floats
from funcclust.io.batch import Schema

LAYOUTS = ("rows", "columns", "long", "run")
Names = str | Sequence[str] | None
FORMAT = 1
# The window of each value of a flat curve, or -1 where few runs reach, as pairs (window, length).
Windows = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Recipe:
    """What must be remembered to read new runs as earlier ones were read."""

    schema: Schema
    grid: Floats
    stretch: bool
    dayfirst: bool | None
    resampled: bool  # False if the grid is the runs' own.
    windows: Windows = ()  # Empty if runs span the whole grid.

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self), "grid": self.grid.tolist()})

    @classmethod
    def from_json(cls, text: str) -> "Recipe":
        try:
            saved = json.loads(text)
            if saved.pop("format") > FORMAT:
                raise ValueError("it comes from a newer funcclust")
            parts = {name: tuple(v) if isinstance(v, list) else v for name, v in saved["schema"].items()}
            schema = Schema(**parts)  # type: ignore[arg-type]
            saved["windows"] = tuple(map(tuple, saved.get("windows", ())))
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
    like: Recipe | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise ValueError(f"Unknown layout {self.layout!r}. Choose from {', '.join(LAYOUTS)}.")

    @property
    def wanted(self) -> tuple[str, ...]:
        """The variables that are asked for, in either way."""
        return self.variables or (self.like.schema.variables if self.like else ())


def as_names(names: Names) -> tuple[str, ...]:
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(map(str, names)))
