"""Find the columns that tell the runs of a long table apart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Floats, Integers
from funcclust.io.tables.table import Table, group_codes, is_whole
from funcclust.io.timeline import is_shuffled
from funcclust.io.vocabulary import is_run_key

_MOST_CANDIDATES = 40


def find_keys(table: Table, time: int) -> tuple[int, ...]:
    """The fewest columns under which no run passes through the same times twice."""
    names = table.header.names
    timed = table.take(np.isfinite(table.times(time, True)[0]))
    times, n_rows = timed.times(time, True)[0], len(timed)
    codes = {}
    for column in range(len(names)):
        if column in table.texts and column != time and not (table.is_date(column) or table.is_clock(column)):
            codes[column] = pd.factorize(key_cells(timed, column))[0]
    codes = {column: code for column, code in codes.items() if 0 < code.max(initial=0) < n_rows * 2 // 3}
    named = [
        c for c in codes if is_run_key(names[c]) and (timed.is_text(c) or is_whole(timed.numbers[c]).all())
    ]

    def clashes(columns: Sequence[int]) -> int:
        return _clashing_rows(times, group_codes([codes[column] for column in columns], n_rows))

    if 2 * clashes(list(codes)) > n_rows:
        numeric = _numeric_candidates(timed, time)
        codes |= numeric
        if 2 * clashes(list(codes)) > n_rows:
            codes = {column: code for column, code in codes.items() if column not in numeric}
    keys, fewest = list(codes), clashes(list(codes))
    # Numbers are doubted before text, and both before a column that is called "run".
    for column in sorted(keys, key=lambda c: (c in named, table.is_text(c), -codes[c].max(), -c)):
        others = [key for key in keys if key != column]
        interleaved = np.count_nonzero(np.diff(codes[column])) > n_rows / 3 and n_rows > 20
        if clashes(others) <= fewest and (others or not (column in named or interleaved)):
            keys = others
    return tuple(sorted(keys))


def _numeric_candidates(table: Table, time: int) -> dict[int, Integers]:
    """Columns with few values, such as a swept parameter. The last column left is the result, not a key."""
    plain = [column for column in range(len(table.numbers)) if column != time and column not in table.texts]
    found = {}
    for column in plain[:_MOST_CANDIDATES]:
        code = pd.factorize(table.numbers[column], use_na_sentinel=False)[0]
        sizes = np.bincount(code)
        if len(sizes) > 1 and np.median(sizes) > 1 and sizes.max() <= 4 * np.quantile(sizes, 0.75):
            found[column] = code
    if len(found) == len(plain):
        found.pop(max(found, key=lambda column: (found[column].max(), column), default=0), None)
    return found


def key_cells(table: Table, column: int) -> Array:
    """A key column as text. A key that is written only on the first row of its run is carried down."""
    cells = table.spelling(column)
    written = cells != ""
    if len(cells) and written[0] and not (written[1:] & written[:-1]).any():
        return np.asarray(cells[written][np.cumsum(written) - 1])
    return cells


def _clashing_rows(times: Floats, groups: Integers) -> int:
    """The rows of the groups that hold more than one run: many repeated times, or a return to the start."""
    if (times[1:] > times[:-1]).all():
        return 0
    order = np.argsort(groups, kind="stable")
    times, groups = times[order], groups[order]
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    codes, distinct = pd.factorize(times)
    n_distinct = np.bincount(pd.unique(groups * len(distinct) + codes) // len(distinct))
    clashing = 3 * (sizes - n_distinct) > sizes
    steps = np.diff(times) * (groups[1:] == groups[:-1])
    if not is_shuffled(steps[groups[1:] == groups[:-1]]):
        direction = 1 if np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0) else -1
        first = times[starts][groups[1:]]
        returns = (direction * steps < 0) & (
            direction * (times[1:] - first) <= 0.25 * direction * (times[:-1] - first)
        )
        clashing[groups[1:][returns]] = True
    return int(sizes[clashing].sum())


def stacked_runs(times: Floats) -> Integers:
    """Number the runs of a table without keys, each of which starts again at the first time."""
    known = times[np.isfinite(times)]
    at_start = times == known[0]
    return np.asarray(np.maximum(np.cumsum(at_start & ~np.append(False, at_start[:-1])) - 1, 0))
