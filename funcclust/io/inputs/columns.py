"""Read the columns of a table of inputs as numbers or levels, and code them for a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from funcclust.arrays import Floats, Integers, Mask

MISSING = -1.0  # The code of a missing number, below all ranks.
MOST_LEVELS = 40
NUMERIC_SHARE = 0.8  # Text is numeric if this share of its values are; the rest are marks such as "n/a".


class Unused(StrEnum):
    """Why a column is no input."""

    CONSTANT = "constant"
    DATE = "a date"
    UNIQUE = "different in every run"
    AIMED = "marks the aimed runs"


AIMED = "aimed"  # The column in which `Surrogate.suggest` gives its reason for each run.


def aimed_rows(table: pd.DataFrame) -> Mask:
    """Mark the runs that were aimed at a limit or a border, and so are no random sample."""
    marks = table.get(AIMED, pd.Series(index=table.index)).astype("string").fillna("").str.strip().str.lower()
    return np.asarray(~marks.isin(["", "0", "0.0", "false", "no"]))


def as_table(inputs: Any, columns: Sequence[str] = ()) -> pd.DataFrame:
    """Return `inputs` as a DataFrame with text headers, and any named index among its columns.

    A bare array takes the headers `columns` if it has as many, and ``x0, x1, ...`` otherwise.
    """
    if isinstance(inputs, Mapping) and all(map(pd.api.types.is_scalar, inputs.values())):
        inputs = [dict(inputs)]
    elif hasattr(inputs, "to_dataframe"):
        inputs = inputs.to_dataframe()
    try:
        table = pd.DataFrame(dict(inputs) if isinstance(inputs, Mapping) else inputs).infer_objects()
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"inputs must be a DataFrame, a 2-D array or a mapping of names to columns; "
            f"this {type(inputs).__name__} is none of them ({error})."
        ) from None
    if table.empty:
        raise ValueError(f"The table of inputs is empty, with shape {table.shape}. It needs one row a run.")
    width = table.shape[1]
    if table.columns.equals(pd.RangeIndex(width)):
        table.columns = columns if len(columns) == width else [f"x{index}" for index in range(width)]
    table.columns = [str(header).strip() for header in table.columns]
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"The inputs have several columns named {repeated!r}. Rename or drop one.")
    if table.index.nlevels > 1 or table.index.name is not None:
        index = table.index.to_frame(index=False).rename(columns=str)
        table = pd.concat(
            [index.drop(columns=table.columns, errors="ignore"), table.reset_index(drop=True)], axis=1
        )
    return table.rename(columns={"cluster": "cluster (input)"})  # The result has a column of that name.


def coordinates(X: Any, role: str) -> pd.DataFrame:
    """Return the coordinates that the reader gave this role, with one row a curve."""
    found = {
        str(name): coordinate.values
        for name, coordinate in getattr(getattr(X, "coords", None), "variables", {}).items()
        if coordinate.attrs.get("role") == role and coordinate.dims == ("curve",)
    }
    return pd.DataFrame({name: values for name, values in found.items() if name not in ("status", "reason")})


def as_numbers(column: pd.Series) -> Floats:
    """Read a column as floats: durations in seconds, and NaN for whatever is not a number."""
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    elif column.dtype.kind not in "iuf":
        text = column.astype("string").str.replace(r"^\s*([-+]?\d+),(\d+([eE].+)?)\s*$", r"\1.\2", regex=True)
        column = pd.to_numeric(text, errors="coerce")
    return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))


def as_levels(column: pd.Series) -> pd.Series:
    """Read a column as text, in which a missing value is a level of its own."""
    return column.astype("string").str.strip().replace("", pd.NA).fillna("missing")


def indicators(values: Any, levels: Any) -> Floats:
    """Return a column for each level, which is 1 where the value is that level and otherwise 0."""
    return np.asarray(pd.Index(levels).get_indexer(values)[:, None] == np.arange(len(levels)), dtype=float)


def is_whole(column: pd.Series) -> bool:
    """Tell whether a column holds only whole numbers and gaps."""
    return column.dtype.kind in "iuf" and bool((column.dropna() % 1 == 0).all())


@dataclass(frozen=True, eq=False)
class Number:
    """A numeric input, coded by rank.

    scikit-learn's trees work in float32 and do not split values closer than 1e-7, which would
    hide a diffusion coefficient in SI units.
    """

    name: str
    values: Floats
    has_missing: bool

    width = 1

    def encode(self, column: pd.Series) -> Floats:
        numbers = as_numbers(column)
        ranks = np.interp(numbers, self.values, np.arange(len(self.values)))
        return np.where(np.isnan(numbers), MISSING if self.has_missing else np.nan, ranks)[:, None]


@dataclass(frozen=True, eq=False)
class Category:
    """A text or boolean input, with one indicator for each of its commonest levels."""

    name: str
    levels: tuple[str, ...]
    has_others: bool

    @property
    def width(self) -> int:
        return len(self.levels)

    def encode(self, column: pd.Series) -> Floats:
        return indicators(as_levels(column), self.levels)


Input = Number | Category


def describe(table: pd.DataFrame) -> tuple[list[Input], dict[str, str]]:
    """Return the usable inputs of `table`, and the reason for ignoring each other column."""
    found = {name: _describe(name, table[name]) for name in table}
    ignored: dict[str, str] = {name: why for name, why in found.items() if isinstance(why, Unused)}
    return [each for each in found.values() if not isinstance(each, str)], ignored


def encode(inputs: Sequence[Input], table: pd.DataFrame) -> Floats:
    """Return the codes of all `inputs` side by side."""
    check_columns(table, [each.name for each in inputs])
    blocks = [np.empty((len(table), 0)), *(each.encode(table[each.name]) for each in inputs)]
    return np.hstack(blocks, dtype=np.float32)


def check_columns(table: pd.DataFrame, names: Sequence[str]) -> None:
    """Refuse a table of new inputs that lacks any of these columns."""
    if absent := [name for name in names if name not in table]:
        raise ValueError(f"The inputs lack {', '.join(absent)}. Give all of: {', '.join(names)}.")


def owners_of(inputs: Sequence[Input]) -> Integers:
    """Return, for each column of the codes, the position of its input."""
    return np.repeat(np.arange(len(inputs)), [each.width for each in inputs])


def _describe(name: str, column: pd.Series) -> Input | Unused:
    if name == AIMED:
        return Unused.AIMED
    if column.dtype.kind == "M":
        return Unused.DATE
    numbers = as_numbers(column)
    values, missing = np.unique(numbers[np.isfinite(numbers)]), bool(np.isnan(numbers).any())
    if column.dtype.kind in "iufm" or len(values) > NUMERIC_SHARE * column.astype("string").nunique():
        return Number(name, values, missing) if len(values) + missing > 1 else Unused.CONSTANT
    counts = as_levels(column).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if len(counts) == 1:
        return Unused.CONSTANT
    levels = tuple(counts.index[counts > 1][:MOST_LEVELS])
    return Category(name, levels, len(levels) < len(counts)) if levels else Unused.UNIQUE
