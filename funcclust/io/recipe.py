"""What must be remembered to read new runs as earlier ones were read."""

import json
from dataclasses import asdict, dataclass

import numpy as np

from funcclust.arrays import Floats
from funcclust.io.batch import Schema

FORMAT = 1
# The window of each value of a flat curve, or -1 where few runs reach, as pairs (window, length).
Windows = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Recipe:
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
