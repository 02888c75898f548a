"""The inputs of a campaign as points of the unit cube, and the laws that they follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import fdtrc
from scipy.stats import rankdata

from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.io.inputs.columns import (
    Category,
    Unused,
    aimed_rows,
    as_levels,
    as_numbers,
    as_table,
    check_columns,
    describe,
    indicators,
)
from funcclust.io.inputs.designs import FEWEST_DESIGNS, Designs
from funcclust.io.inputs.extrapolation import outside
from funcclust.io.inputs.join import has_id_column, join
from funcclust.words import some

_DECADE = 10.0  # Only an input whose values span this factor may be logarithmic.
_MARGIN, _MOST_MARGIN = 5.0, 0.05  # A design of n runs leaves about 1 / n of each range bare at either end.
_FEW_LEVELS = 8
_LEAST_CORRELATION = 0.1
_DEPENDENT = 0.1  # An input is dependent if the others explain this share of its variance, beyond chance.


@dataclass(frozen=True, eq=False)
class Axis:
    """One input. `values` holds those of the distinct runs: numbers, or text for a category."""

    name: str
    values: Array
    log: bool = False
    drawn: Array | None = None  # Its law: the values of all runs that were not aimed, with their repeats.

    @classmethod
    def of(cls, column: pd.Series, is_text: bool) -> "Axis":
        """Return the axis of a column. It is logarithmic if that spreads the runs more evenly."""
        plain = cls(str(column.name), _values(column, is_text))
        logged, known = replace(plain, log=True), plain.known
        if is_text or not 0 < _DECADE * known[0] <= known[-1] or len(np.unique(known)) < 3:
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

    @cached_property
    def has_untested_gaps(self) -> bool:
        """Whether it takes so few levels that the runs say nothing of the numbers between them."""
        levels = np.unique(self.known)
        is_few = not self.is_text and self.is_discrete and len(levels) <= _FEW_LEVELS
        return is_few and bool((np.diff(levels) != 1).any())

    def _unit(self, numbers: Floats) -> Floats:
        ends = self.known[[0, -1]]
        if self.log:
            numbers, ends = np.log(np.maximum(numbers, ends[0] / 1e3)), np.log(ends)
        return np.asarray((numbers - ends[0]) / (ends[1] - ends[0] or abs(ends[0]) or 1))

    def read(self, column: pd.Series) -> Array:
        """Return new values of this input, with each level spelled as in the runs."""
        values = _values(column, self.is_text)
        if self.is_text:
            known = {_spelling(level): level for level in np.unique(self.values)}
            respelled = {new: known.get(_spelling(new), new) for new in np.setdiff1d(values, self.values)}
            return np.array([respelled.get(level, level) for level in values.tolist()], str)
        bad = np.isinf(values) | (np.isnan(values) & (len(self.known) == len(self.values)))
        if bad.any():
            row = int(bad.argmax())
            raise ValueError(
                f"The input {self.name} is {str(column.iloc[row])!r} in row {row}. Give a number."
            )
        return values

    def encode(self, values: Array) -> Floats:
        if self.is_text:
            levels, counts = np.unique(self.values, return_counts=True)
            codes = indicators(values, levels)
            # A level that no run had goes to the middle of the others.
            codes = np.where(codes.any(axis=1, keepdims=True), codes, counts / counts.sum())
            return np.asarray(codes[:, int(len(levels) == 2) :])
        gaps = np.isnan(values)
        unit = self._unit(np.where(gaps, np.median(self.known), values))
        return unit[:, None] if len(self.known) == len(self.values) else np.c_[unit, gaps]

    @cached_property
    def codes(self) -> Floats:
        """The codes of the distinct runs."""
        return self.encode(self.values)

    def outside(self, values: Array) -> Mask:
        """Mark the values that the runs do not cover."""
        if self.is_text:
            return outside(self.values, values)
        margin = 1e-9 if self.is_discrete else min(_MARGIN / len(self.values), _MOST_MARGIN)
        unit = self._unit(values)
        if self.is_discrete and len(levels := np.unique(self.known)) <= _FEW_LEVELS:
            return np.asarray(abs(unit[:, None] - self._unit(levels)).min(axis=1) > 1e-6)
        return outside(self._unit(self.values), unit, margin)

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
        own = self.values if self.drawn is None else self.drawn
        if law is None and not len(own):
            raise ValueError(
                f"All runs were aimed, so they do not show the law of {self.name}. Give it in laws."
            )
        values = np.sort(own) if law is None else self.read(pd.Series(law))
        if law is not None or self.is_discrete or len(self.known) < len(self.values):
            return np.asarray(values[(shares * len(values)).astype(int).clip(0, len(values) - 1)])
        found = np.interp(shares, (np.arange(len(values)) + 0.5) / len(values), values)
        return np.asarray(found.round() if (values % 1 == 0).all() else found)


@dataclass(frozen=True, eq=False)
class InputSpace:
    """The inputs of a campaign. The `axes` vary between the runs, and the `constants` do not."""

    axes: tuple[Axis, ...]
    constants: tuple[Axis, ...]
    headers: tuple[str, ...]  # The columns as they were given, by which a bare array of new inputs is read.
    dependent: tuple[str, ...]

    @classmethod
    def of(
        cls, table: pd.DataFrame, headers: Sequence[str], curves: Floats
    ) -> tuple["InputSpace", dict[str, str], Integers]:
        """Return the space, why each other column is not used, and the runs to hold out together."""
        inputs, ignored = describe(table)
        designs = Designs.find(used := table[[each.name for each in inputs]])
        seeds, shared = designs.seeds_among(used, curves)
        ignored |= dict.fromkeys(seeds if len(seeds) < len(inputs) else [], "a seed or a run id")
        texts = {each.name for each in inputs if isinstance(each, Category) or each.name in shared}
        if not (names := [name for name in used if name not in ignored]):
            raise ValueError(
                "No input varies between the runs, so there is nothing to predict the curves from."
            )
        every = pd.DataFrame({name: _values(used[name], name in texts) for name in names})
        every, drawn = every.replace([np.inf, -np.inf], np.nan), ~aimed_rows(table)
        axes = tuple(Axis.of(every.drop_duplicates()[name], name in texts) for name in every)
        axes = tuple(replace(axis, drawn=_values(every[axis.name][drawn], axis.is_text)) for axis in axes)
        # Aimed runs lie along a border, which would make any inputs seem to depend on one another.
        random = every[drawn if drawn.sum() > 2 else slice(None)].drop_duplicates()
        dependent = _dependent([Axis(name, _values(random[name], name in texts)) for name in names])
        fixed = table[[name for name, why in ignored.items() if why is Unused.CONSTANT]].dropna(axis=1)
        constants = tuple(Axis.of(fixed[name][:1], fixed[name].dtype.kind not in "iuf") for name in fixed)
        groups = designs.of_run if designs.count >= FEWEST_DESIGNS else np.arange(len(table))
        return cls(axes, constants, tuple(headers), dependent), ignored, groups

    @property
    def names(self) -> list[str]:
        return [axis.name for axis in self.axes]

    def table(self, inputs: Any) -> pd.DataFrame:
        """Return new inputs as a table that has every input."""
        if isinstance(inputs, list | np.ndarray) and len(inputs) and np.isscalar(inputs[0]):
            inputs = np.asarray(inputs)[None]  # This is a single row.
        elif isinstance(inputs, pd.Series) and set(self.names) <= set(inputs.index):
            inputs = inputs.to_dict()
        table = as_table(inputs, self.headers if np.shape(inputs)[1:] == (len(self.headers),) else self.names)
        check_columns(table, self.names)
        return table

    def has_ids(self, table: pd.DataFrame, names: Array) -> bool:
        """Tell whether a table of new inputs has an id column, or names all these runs in another way."""
        try:
            joined = join(table.drop(columns=self.names), names)
        except ValueError:
            return has_id_column(table)
        return has_id_column(table) or (bool(joined.columns) and joined.matched == len(names))

    def encode(self, columns: Mapping[str, Array]) -> Floats:
        return np.hstack([axis.encode(columns[axis.name]) for axis in self.axes])

    def read(self, table: pd.DataFrame) -> dict[str, Array]:
        every = self.axes + self.constants
        return {axis.name: axis.read(table[axis.name]) for axis in every if axis.name in table}

    def outside(self, columns: Mapping[str, Array]) -> pd.DataFrame:
        """Mark, for each input, the rows that lie beyond the runs. A changed constant counts."""
        every = self.axes + self.constants
        marks = {axis.name: axis.outside(columns[axis.name]) for axis in every if axis.name in columns}
        if tied := [axis for axis in self.axes if axis.name in self.dependent]:
            # Inputs that go together in the runs can each be in range, and yet be far from every run.
            runs = KDTree(np.unique(np.hstack([axis.codes for axis in tied]), axis=0))
            reach = max(1.5 * np.quantile(runs.query(runs.data, 2)[0][:, 1], 0.98), 2 * _MOST_MARGIN)
            far = runs.query(np.hstack([axis.encode(columns[axis.name]) for axis in tied]))[0] > reach
            marks |= {axis.name: marks[axis.name] | far for axis in tied}
        return pd.DataFrame(marks)

    def check_independent(self, laws: Mapping[str, Any], needs: str) -> None:
        if tied := [name for name in self.dependent if name not in laws]:
            raise ValueError(
                f"{needs} independent inputs, but in these runs {some(tied)} can be partly predicted from "
                "the others. Leave out any input that follows from others. If they can vary freely, give "
                "their laws, as in laws={name: (low, high)}."
            )

    def caveats(self, laws: Mapping[str, Any], subject: str) -> list[str]:
        """Name the two inputs whose ranks correlate most in the runs, if that is more than by chance."""
        numbers = {axis.name: axis.drawn for axis in self.axes if not axis.is_text and axis.drawn is not None}
        table = pd.DataFrame(numbers).drop_duplicates()
        if len(numbers) < 2 or len(table) < 4:
            return []
        found = np.triu(table.corr("spearman").fillna(0), 1)
        i, j = divmod(int(abs(found).argmax()), len(found))
        by_chance = np.sqrt(2 * np.log(3 * len(found) ** 2) / len(table))
        is_clear = abs(found[i, j]) > max(_LEAST_CORRELATION, min(by_chance, 3 * _LEAST_CORRELATION))
        first, second = table.columns[[i, j]]
        if not is_clear or {first, second} <= set(laws):
            return []
        return [
            f"{subject} for independent inputs, unlike these runs, in which {first} and {second} have a "
            f"correlation of {found[i, j]:.2f}."
        ]

    def drawn(self, shares: Floats, laws: Mapping[str, Any]) -> dict[str, Array]:
        """Turn points of the unit cube into inputs."""
        if unknown := [name for name in laws if name not in self.names]:
            raise ValueError(f"There is no input {unknown[0]!r}. Choose among: {', '.join(self.names)}.")
        pairs = zip(self.axes, shares.T, strict=True)
        return {axis.name: axis.quantiles(column, laws.get(axis.name)) for axis, column in pairs}


def _values(column: pd.Series, is_text: bool) -> Array:
    """Read a column as levels or as floats. The level 7 is the same among integers and among floats."""
    return np.asarray(as_levels(column.convert_dtypes()).to_numpy(str)) if is_text else as_numbers(column)


def _spelling(level: str) -> str:
    """Return one spelling for what a spreadsheet may make of a level: 07 as 7, True as 1, or a as 'a."""
    text = level.removeprefix("'").casefold()
    try:
        return repr(float({"true": "1", "false": "0"}.get(text, text)))
    except ValueError:
        return text


def _dependent(axes: Sequence[Axis]) -> tuple[str, ...]:
    """Name the inputs whose rank, or distance from their median, follows from those of the others."""
    n_runs = len(axes[0].values)
    features = []
    for axis in axes:
        ranks = rankdata(axis.codes, axis=0) / n_runs - 0.5
        block = axis.codes if axis.is_text else np.c_[ranks, abs(ranks)]
        scores, sizes, _ = np.linalg.svd(block - block.mean(axis=0), full_matrices=False)
        features.append(scores[:, sizes > 1e-6 * sizes[0]])

    def explains(given: Floats, own: Floats, n_tests: int) -> bool:
        if (n_free := n_runs - 1 - given.shape[1]) < 3:
            return False
        left = np.square(own - given @ np.linalg.lstsq(given, own)[0]).sum(axis=0).min().clip(1e-12)
        chance = fdtrc(given.shape[1], n_free, max(1 - left, 0) / left * n_free / given.shape[1])
        return bool(1 - left * (n_runs - 1) / n_free > _DEPENDENT and chance * n_tests * own.shape[1] < 0.002)

    found = []
    for i, axis in enumerate(axes if len(axes) > 1 else ()):
        others = features[:i] + features[i + 1 :]
        by_one = (explains(other, features[i], len(axes) ** 2) for other in others)
        if explains(np.hstack(others), features[i], len(axes)) or any(by_one):
            found.append(axis.name)
    return tuple(found)
