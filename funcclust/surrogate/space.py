"""The inputs of a campaign as points of the unit cube, and the laws that they follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from funcclust.analysis.rules.designs import FEWEST_DESIGNS, Designs, only_numbers_runs
from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.io.inputs.columns import MOST_LEVELS, Category, as_levels, as_numbers, as_table, describe

_DECADE = 10.0
_MARGIN, _MOST_MARGIN = 5.0, 0.05  # A design of n runs leaves about 1 / n of each range bare at either end.
_DEPENDENT = 0.1  # The share of an input's variance that the others explain, beyond chance.


@dataclass(frozen=True, eq=False)
class Axis:
    """One input. `values` holds those of the distinct runs: numbers, or text for a category."""

    name: str
    values: Array
    log: bool = False

    @classmethod
    def of_numbers(cls, name: str, values: Floats) -> "Axis":
        """An input that spans a decade is placed by its logarithm, if that spreads the runs more evenly."""
        plain, logged = cls(name, values), cls(name, values, True)
        known = plain.known
        if not 0 < _DECADE * known[0] <= known[-1] or len(np.unique(known)) < 3:
            return plain
        even = np.linspace(0, 1, len(known))
        return min(plain, logged, key=lambda axis: np.square(axis._unit(known) - even).sum())

    @property
    def is_text(self) -> bool:
        return self.values.dtype.kind != "f"

    @cached_property
    def known(self) -> Array:
        return np.sort(self.values if self.is_text else self.values[~np.isnan(self.values)])

    @cached_property
    def is_discrete(self) -> bool:
        return self.is_text or 3 * len(np.unique(self.values)) <= len(self.values)

    def _unit(self, numbers: Floats) -> Floats:
        ends = self.known[[0, -1]]
        if self.log:
            numbers, ends = np.log(np.maximum(numbers, ends[0] / 1e3)), np.log(ends)
        return np.asarray((numbers - ends[0]) / (ends[1] - ends[0] or abs(ends[0]) or 1))

    def read(self, column: pd.Series) -> Array:
        if self.is_text:
            known, levels = {_spelling(level): level for level in np.unique(self.values)}, _levels(column)
            other = {level: known.get(_spelling(level), level) for level in levels.unique()}
            return np.asarray(levels.where(levels.isin(self.values), levels.map(other)).to_numpy(str))
        numbers = as_numbers(column)
        bad = np.isinf(numbers) | (np.isnan(numbers) & (len(self.known) == len(self.values)))
        if bad.any():
            row = int(bad.argmax())
            raise ValueError(
                f"The input {self.name} is {str(column.iloc[row])!r} in row {row}. Give a number."
            )
        return numbers

    def encode(self, values: Array) -> Floats:
        if self.is_text:
            levels, counts = np.unique(self.values, return_counts=True)
            codes = values[:, None] == levels
            # A level that no run had goes to the middle of the others.
            codes = np.where(codes.any(axis=1, keepdims=True), codes, counts / counts.sum())
            return np.asarray(codes[:, int(len(levels) == 2) :])
        gaps = np.isnan(values)
        unit = self._unit(np.where(gaps, np.median(self.known), values))
        return unit[:, None] if len(self.known) == len(self.values) else np.c_[unit, gaps]

    def outside(self, values: Array) -> Mask:
        if self.is_text:
            return ~np.isin(values, self.values)
        margin = 1e-9 if self.is_discrete else min(_MARGIN / len(self.values), _MOST_MARGIN)
        unit = self._unit(values)
        if len(np.unique(self.known)) == 2:  # Two levels say nothing of what lies between them.
            return np.asarray(np.minimum(abs(unit), abs(unit - 1)) > margin)
        return np.asarray((unit < -margin) | (unit > (self.known[-1] > self.known[0]) + margin))

    def quantiles(self, shares: Floats, law: Any = None) -> Array:
        """Return values at these probabilities: under a given law, or else under the design's own."""
        if hasattr(law, "ppf"):
            return self.read(pd.Series(law.ppf(shares.clip(1e-9, 1 - 1e-9))))
        if isinstance(law, tuple) and len(law) == 2 and not self.is_text:
            return self.read(pd.Series(law[0] + shares * (law[1] - law[0])))
        if law is not None and not (isinstance(law, list) and law):
            raise ValueError(
                f"The law of {self.name} is {law!r}. Give a frozen distribution of scipy.stats, a tuple "
                "(low, high), or a list of equally likely values."
            )
        values = np.sort(self.values) if law is None else self.read(pd.Series(law))
        if law is not None or self.is_discrete or len(self.known) < len(values):
            return np.asarray(values[(shares * len(values)).astype(int).clip(0, len(values) - 1)])
        found = np.interp(shares, (np.arange(len(values)) + 0.5) / len(values), values)
        return np.asarray(found.round() if (values % 1 == 0).all() else found)


@dataclass(frozen=True, eq=False)
class Space:
    """`axes` vary between the runs, and `constants` do not."""

    axes: tuple[Axis, ...]
    constants: tuple[Axis, ...]
    headers: tuple[str, ...]  # Of the table as it was given, for a bare array of new inputs.
    dependent: tuple[str, ...]

    @classmethod
    def of(
        cls, table: pd.DataFrame, headers: Sequence[str], curves: Floats
    ) -> tuple["Space", dict[str, str], Integers]:
        """Also return why each other column is not used, and the runs that must be held out together."""
        inputs, ignored = describe(table)
        designs = Designs.find(table[[each.name for each in inputs]])
        seeds = [each.name for each in inputs if only_numbers_runs(table[each.name], designs, True)]
        shared = [
            name for name in seeds if name in designs.seeds and _matters(table[name], designs.of_run, curves)
        ]
        seeds = [name for name in seeds if name not in shared]
        ignored |= dict.fromkeys(seeds if len(seeds) < len(inputs) else [], "a seed or a run id")
        kinds = {
            each.name: isinstance(each, Category) or each.name in shared
            for each in inputs
            if each.name not in ignored
        }
        if not kinds:
            raise ValueError(
                "No input varies between the runs, so there is nothing to predict the curves from."
            )
        columns = {
            name: _levels(table[name]) if text else as_numbers(table[name]) for name, text in kinds.items()
        }
        distinct = pd.DataFrame({name: np.asarray(column) for name, column in columns.items()})
        distinct = distinct.replace([np.inf, -np.inf], np.nan).drop_duplicates()
        axes = tuple(_axis(name, distinct[name], text) for name, text in kinds.items())
        fixed = [name for name, why in ignored.items() if why == "constant" and table[name].notna().all()]
        constants = tuple(_axis(name, table[name][:1], table[name].dtype.kind not in "iuf") for name in fixed)
        groups = designs.of_run if designs.count >= FEWEST_DESIGNS else np.arange(len(table))
        return cls(axes, constants, tuple(headers), _dependent(axes, distinct)), ignored, groups

    @property
    def names(self) -> list[str]:
        return [axis.name for axis in self.axes]

    def table(self, inputs: Any) -> pd.DataFrame:
        """Return new inputs as a table that has every input."""
        inputs = (
            np.asarray(inputs)[None] if isinstance(inputs, list | np.ndarray) and _is_row(inputs) else inputs
        )
        table = as_table(inputs, self.headers if np.shape(inputs)[1:] == (len(self.headers),) else self.names)
        if absent := [name for name in self.names if name not in table]:
            raise ValueError(f"The inputs lack {', '.join(absent)}. Give all of: {', '.join(self.names)}.")
        return table

    def encode(self, columns: Mapping[str, Array]) -> Floats:
        return np.hstack([axis.encode(columns[axis.name]) for axis in self.axes])

    def read(self, table: pd.DataFrame) -> dict[str, Array]:
        return {
            axis.name: axis.read(table[axis.name])
            for axis in self.axes + self.constants
            if axis.name in table
        }

    def outside(self, columns: Mapping[str, Array]) -> dict[str, Mask]:
        """For each input, the rows that lie beyond the runs. A changed constant counts."""
        every = self.axes + self.constants
        marks = {axis.name: axis.outside(columns[axis.name]) for axis in every if axis.name in columns}
        if tied := [axis for axis in self.axes if axis.name in self.dependent]:
            from scipy.spatial import KDTree

            # Inputs that go together in the runs can each be in range, and yet be far from every run.
            runs = KDTree(np.unique(np.hstack([axis.encode(axis.values) for axis in tied]), axis=0))
            reach = max(1.5 * np.quantile(runs.query(runs.data, 2)[0][:, 1], 0.98), 2 * _MOST_MARGIN)
            far = runs.query(np.hstack([axis.encode(columns[axis.name]) for axis in tied]))[0] > reach
            marks |= {axis.name: marks[axis.name] | far for axis in tied}
        return marks

    def drawn(self, shares: Floats, laws: Mapping[str, Any]) -> dict[str, Array]:
        """Turn points of the unit cube into inputs."""
        if unknown := [name for name in laws if name not in self.names]:
            raise ValueError(f"There is no input {unknown[0]!r}. Choose among: {', '.join(self.names)}.")
        pairs = zip(self.axes, shares.T, strict=True)
        return {axis.name: axis.quantiles(column, laws.get(axis.name)) for axis, column in pairs}


def _levels(column: pd.Series) -> pd.Series:
    """The level 7 is the same, whether its column holds integers or floats."""
    return as_levels(column.convert_dtypes())


def _spelling(level: str) -> str:
    """A level as it may come back from a spreadsheet: 07 as 7, True as 1, or behind an apostrophe."""
    text = level.removeprefix("'").casefold()
    try:
        return repr(float({"true": "1", "false": "0"}.get(text, text)))
    except ValueError:
        return text


def _matters(seeds: pd.Series, designs: Integers, curves: Floats) -> bool:
    """Tell whether runs with one seed depart alike from the means of their designs. It is then a category."""
    from scipy.special import fdtrc

    codes = pd.factorize(seeds, use_na_sentinel=False)[0]
    n_seeds, n_free = codes.max(), len(codes) - designs.max() - 1 - codes.max()
    if not (0 < n_seeds < MOST_LEVELS and n_free > 2):
        return False
    values = pd.DataFrame(curves.reshape(len(curves), -1)[:, :: curves[0].size // 512 + 1])
    offsets = (
        (values - values.groupby(designs).transform("mean")) / values.std().where(values.std() > 0)
    ).fillna(0)
    whole, alike = (
        np.square(each.to_numpy()).sum() for each in (offsets, offsets.groupby(codes).transform("mean"))
    )
    return bool(fdtrc(n_seeds, n_free, alike / n_seeds / ((whole - alike) / n_free + 1e-300)) < 0.001)


def _is_row(inputs: Any) -> bool:
    return len(inputs) > 0 and np.isscalar(inputs[0])


def _axis(name: str, column: pd.Series, is_text: bool) -> Axis:
    if is_text:
        return Axis(name, _levels(column).to_numpy(str))
    return Axis.of_numbers(name, as_numbers(column))


def _dependent(axes: Sequence[Axis], distinct: pd.DataFrame) -> tuple[str, ...]:
    """Name the inputs whose rank, or distance from their median, follows from those of the others."""
    from scipy.stats import f, rankdata

    n_runs, features = len(distinct), []
    for axis in axes:
        codes = axis.encode(axis.read(distinct[axis.name]))
        ranks = rankdata(codes, axis=0) / n_runs - 0.5
        block = codes if axis.is_text else np.c_[ranks, abs(ranks)]
        scores, sizes, _ = np.linalg.svd(block - block.mean(axis=0), full_matrices=False)
        features.append(scores[:, sizes > 1e-6 * sizes[0]])

    def explains(given: Floats, own: Floats, n_tests: int) -> bool:
        if (n_free := n_runs - 1 - given.shape[1]) < 3:
            return False
        left = np.square(own - given @ np.linalg.lstsq(given, own)[0]).sum(axis=0).min().clip(1e-12)
        chance = f.sf((1 - left) / left * n_free / given.shape[1], given.shape[1], n_free)
        return bool(1 - left * (n_runs - 1) / n_free > _DEPENDENT and chance * n_tests * own.shape[1] < 0.002)

    found = []
    for i, axis in enumerate(axes if len(axes) > 1 else ()):
        others = features[:i] + features[i + 1 :]
        if explains(np.hstack(others), features[i], len(axes)) or any(
            explains(other, features[i], len(axes) ** 2) for other in others
        ):
            found.append(axis.name)
    return tuple(found)
