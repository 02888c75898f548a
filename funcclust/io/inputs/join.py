"""Find each run's row in a table of inputs, by the values of its id or else in the order of the runs."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Integers
from funcclust.cautions import AmbiguityError, Caution
from funcclust.io.inputs.columns import is_whole
from funcclust.io.inputs.spellings import Keys, are_numbers, as_ids, numbers_in, spellings, tidy
from funcclust.io.tables.axis import is_count
from funcclust.io.vocabulary import natural_key
from funcclust.words import listing

INDEX = "(index)"
IN_ORDER = "order"  # Given in place of an id column, it says that the rows are in the order of the runs.
BY_POSITION = "(curve)"  # A column of names that was added to rows which are in the order of the runs.
ID_HEADER = re.compile(
    r"(run|case|sim(ulation)?|sample|real(i[sz]ation)?|member|curve|file|job|prefix|index|id|name"
    r"|unnamed: \d+)[ _.-]?(id|name|no|num(ber)?|index)?",
    re.IGNORECASE,
)
MOST_COMBINATIONS = 24
SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Join:
    """Where each run is in a table."""

    rows: Integers  # For each run, the position of its row, or -1.
    columns: tuple[str, ...]  # The id columns. There are none in a join by position.
    ids: Keys  # Each row's id, as text.
    clash: str | None = None  # The id of a run that has several different rows.

    @property
    def matched(self) -> int:
        return int((self.rows >= 0).sum())

    @property
    def unmatched_rows(self) -> dict[str, int]:
        """The position of a row for each id that no run has."""
        used = {self.ids[row] for row in self.rows[self.rows >= 0].tolist()}
        return {key: row for row, key in enumerate(self.ids) if key and key not in used}

    @property
    def unmatched_ids(self) -> list[str]:
        used = {self.ids[row] for row in self.rows[self.rows >= 0].tolist()} - {None}
        return [key or f"(row {row + 1}, no id)" for row, key in enumerate(self.ids) if key not in used]


def join(table: pd.DataFrame, names: Array, run: Sequence[str] = ()) -> Join:
    """Match `names` with the rows of `table`, on the columns `run` or on the ones that fit best."""
    if list(run) == [IN_ORDER] and IN_ORDER not in table:
        return _in_order(table, as_ids(names.tolist()), sure=True)
    if absent := [column for column in run if column not in table]:
        raise ValueError(f"The inputs have no column {absent[0]!r}. Choose from: {', '.join(table.columns)}.")
    texts = as_ids(names.tolist())
    candidates = [tuple(run)] if run else _candidates(table, texts)
    # Numbers found by search must match most of what they could: a few equal ones are chance.
    needed = 1 if run else max(1, min(len(names), len(table)) / 2)
    found = _best_matches(table, texts, candidates, needed)

    if is_numbered := not run and len(table) == len(names) and texts == as_ids(range(len(names))):
        found = _among_row_numbers(table, found)
    if not found and not run and _are_unnamed(names):
        if len(table) != len(names):
            raise ValueError(
                f"There are {len(names):,} runs without names and {len(table):,} rows of inputs, and no "
                "column holds the runs' numbers. Give one row for each run, in their order."
            )
        return Join(np.arange(len(names)), (), texts)
    if not found and not run and (is_numbered or not any(_could_name_runs(table[name]) for name in table)):
        return _in_order(table, texts, sure=False)
    if not found:
        tried = f"{'/'.join(run)} holds {_ids(table, tuple(run))[:3]}" if run else "no column holds them"
        raise ValueError(
            f"The inputs cannot be matched with the runs, which are named {texts[:3]} and so on: {tried}. "
            "Give the table one row for each run, with the run's name in a column, and pass that column as "
            "run."
        )

    best, *others = [match for match in found if ID_HEADER.fullmatch(match.columns[0])] or found
    for other in others:
        if not np.array_equal(best.rows, other.rows):
            raise ValueError(
                f"Both {'/'.join(best.columns)!r} and {'/'.join(other.columns)!r} match the run names, "
                "in different orders. Pass the id column as run."
            )
    return best


def _among_row_numbers(table: pd.DataFrame, found: list[Join]) -> list[Join]:
    """Keep the sure matches of runs that are called 0 to n - 1, which nearly fit many a column."""
    found = [match for match in found if match.matched == len(table)]
    if [match.columns for match in found] == [(INDEX,)] and not is_count(found[0].rows):
        raise ValueError(
            "The runs have no names, and the index of the inputs is not in the order of its rows, as "
            "after sorting. Which of the two tells the run? Pass inputs.reset_index(drop=True) if row i "
            "belongs to run i, or inputs.sort_index() if the index numbers the runs."
        )
    if not found and (ids := [column for column in table if _looks_like_id(table[column])]):
        raise ValueError(
            f"The curves have no names, so they cannot be matched with the column {ids[0]!r}. "
            "Name the curves, or drop that column if the rows are in the order of the curves."
        )
    return found


def _could_name_runs(column: pd.Series) -> bool:
    return _looks_like_id(column) or (column.dtype.kind == "O" and column.is_unique)


def _in_order(table: pd.DataFrame, names: Keys, sure: bool) -> Join:
    """Match rows without a key with the runs in numeric order. Unless the user is ``sure``, check that."""
    remedy = "Add a column with the name of each row's run."
    if len(table) != len(names):
        raise ValueError(
            f"The inputs cannot be matched with the runs: no column names them, and there are {len(table):,} "
            f"rows for {len(names):,} runs. {remedy}"
        )
    order = sorted(range(len(names)), key=lambda run: natural_key(str(names[run])))
    in_turn = [names[run] for run in order]
    are_row_numbers = names == as_ids(range(len(names)))
    if not sure and (doubt := _doubt_of_order(table, in_turn)):
        raise AmbiguityError(
            f"The inputs have no column that names the runs, and {doubt}. {remedy} Or, if the rows are in "
            f'the order of the runs\' names, pass --in-order (in Python, run="{IN_ORDER}").'
        )
    if not (sure or are_row_numbers):
        told = "No column of the inputs names the runs, so rows were matched in the order of their numbers."
        warnings.warn(told, Caution, stacklevel=1)
    return Join(np.argsort(order), (), in_turn)


def _doubt_of_order(table: pd.DataFrame, names: Keys) -> str:
    """Say why row i may not belong to the run with the i-th number, if anything speaks against it."""
    if not any(is_count(np.array(numbers_in(names, position), float)) for position in (1, 2, 3)):
        return f"the runs, {listing(names, most=3)}, are not numbered from 0 or 1 without a gap"
    if table.index.dtype.kind == "i" and not table.index.is_monotonic_increasing:
        return "their index shows that the rows were reordered"
    for name, column in table.items():
        if _is_counter(column) and not column.is_monotonic_increasing:
            return f"{name!r} may number them in another order"
    drawn = [column for _, column in table.items() if column.is_unique and _has_fractions(column)]
    ordered = [each.name for each in drawn if each.is_monotonic_increasing or each.is_monotonic_decreasing]
    return f"their rows are sorted by {ordered[0]!r}" if 0 < len(ordered) < len(drawn) else ""


def matched(
    table: pd.DataFrame, names: Array, run: str | Sequence[str] | None
) -> tuple[pd.DataFrame, Join, list[str]]:
    """Return the inputs of the runs that have a row, by run. Also return the join, and the id columns."""
    if not (index := pd.Index(names)).is_unique:
        raise ValueError(f"Several runs are named {index[index.duplicated()][0]}. Give each its own name.")
    joined = join(table, names, [run] if isinstance(run, str) else [str(column) for column in run or ()])
    found = joined.rows >= 0
    table = table.iloc[joined.rows[found]].set_axis(index[found].rename("curve"))
    ids = [name for name in table if name in joined.columns or _is_another_id(table[name], names[found])]
    return table.drop(columns=ids), joined, ids


def has_id_column(table: pd.DataFrame) -> bool:
    """Tell whether any column has the header of a run id."""
    return any(map(ID_HEADER.fullmatch, table))


def _is_another_id(column: pd.Series, names: Array) -> bool:
    """Tell whether a joined column only numbers the runs, as a counter beside a file name does."""
    if _looks_like_id(column):
        return True
    if _are_unnamed(names) or not _is_counter(column):
        return False
    numbers = np.array(numbers_in(as_ids(names[:SAMPLE].tolist())), dtype=float)
    return bool(np.ptp(column.to_numpy(float)[:SAMPLE] - numbers) == 0)


def _are_unnamed(names: Array) -> bool:
    return names.dtype.kind in "iu" and np.array_equal(names, np.arange(len(names)))


def _looks_like_id(column: pd.Series) -> bool:
    return bool(ID_HEADER.fullmatch(str(column.name)) and column.is_unique and not _has_fractions(column))


def _has_fractions(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and bool((column % 1 > 0).any())


def _is_counter(column: pd.Series) -> bool:
    distinct = is_whole(column) and column.notna().all() and column.is_unique
    return bool(distinct and column.max() - column.min() < 2 * len(column))


def _candidates(table: pd.DataFrame, names: Keys) -> list[tuple[str, ...]]:
    """List the columns, and the combinations of columns, that could hold the run names."""
    decimal_names = any(re.search(r"\d\.\d|\de-\d", name or "") for name in names[:SAMPLE])
    columns = [column for column in table if decimal_names or not _has_fractions(table[column])]
    singles = [(column,) for column in columns if 2 * table[column].nunique() >= min(len(names), len(table))]
    # An unnamed index of integers is often a leftover of sorting: trust it only against numbers.
    is_default = table.index.equals(pd.RangeIndex(len(table)))
    if not is_default and (table.index.dtype.kind not in "iu" or are_numbers(names)):
        singles.append((INDEX,))
    return singles + list(_combinations(table[columns], names))


def _combinations(table: pd.DataFrame, names: Keys) -> Iterator[tuple[str, ...]]:
    """For names such as ``ssp126/NEX``, propose for each part the columns that hold its values."""
    if not all(name and "/" in name for name in names):
        return
    levels = {
        column: {tidy(text) for text in as_ids(table[column].dropna().unique()) if text} for column in table
    }
    options = []
    for part in zip(*(str(name).split("/") for name in names), strict=False):
        values = {tidy(text) for text in set(part)}
        overlap = {column: len(values & level) for column, level in levels.items()}
        most = max([1, *overlap.values()])
        options.append([column for column in overlap if overlap[column] == most])
    combinations = islice(product(*options), MOST_COMBINATIONS**2)
    yield from islice((each for each in combinations if len(set(each)) == len(each)), MOST_COMBINATIONS)


def _ids(table: pd.DataFrame, columns: tuple[str, ...]) -> Keys:
    sources = [table.index if column == INDEX else table[column] for column in columns]
    parts = [as_ids(source.to_numpy(dtype=object, na_value=None)) for source in sources]
    if len(parts) == 1:
        return parts[0]
    return [None if None in row else "/".join(row) for row in zip(*parts, strict=True)]


def _best_matches(
    table: pd.DataFrame, names: Keys, candidates: list[tuple[str, ...]], needed: float
) -> list[Join]:
    """Return the candidates that match the most runs, in the strictest spelling."""
    ids = {columns: _ids(table, columns) for columns in candidates}
    ranks: dict[Join, tuple[int, bool, int]] = {}
    for step, keys in enumerate(zip(*(spellings(names, own) for own in ids.values()), strict=True)):
        for columns, (name_keys, id_keys) in zip(ids, keys, strict=True):
            if id_keys:
                match = _match(table, columns, ids[columns], name_keys, id_keys)
                ranks[match] = match.matched, match.clash is None, -step
        if max(ranks.values()) >= (min(len(names), len(table)), True):
            break
    best = [match for match, rank in ranks.items() if rank == max(ranks.values()) and match.matched]
    if not best or (best[0].matched < needed and are_numbers(best[0].ids)):
        return []
    if best[0].clash is not None:
        raise ValueError(
            f"Run {best[0].clash!r} has several different rows in the inputs, going by "
            f"{'/'.join(best[0].columns)!r}. Keep one row a run, or pass all the id columns as run."
        )
    return best


def _match(table: pd.DataFrame, columns: tuple[str, ...], ids: Keys, name_keys: Keys, id_keys: Keys) -> Join:
    wanted, offered = pd.Index(name_keys, dtype=object), pd.Index(id_keys, dtype=object)
    firsts = np.flatnonzero(~offered.duplicated() & offered.notna())
    rows = np.append(firsts, -1)[offered[firsts].get_indexer(wanted)]
    rows[wanted.duplicated(keep=False)] = -1  # This spelling cannot tell these runs apart.

    repeated = np.flatnonzero(offered.duplicated(keep=False) & offered.isin(offered[rows[rows >= 0]]))
    versions = table.iloc[repeated].astype(str).assign(**{INDEX: offered[repeated]})
    differing = repeated[offered[repeated].duplicated() & ~versions.duplicated().to_numpy()]
    return Join(rows, columns, ids, ids[differing[0]] if len(differing) else None)
