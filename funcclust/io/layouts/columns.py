"""A time down the rows, and beside it either many runs of one variable or the variables of one run."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from funcclust.arrays import Floats
from funcclust.io.options import ReadOptions
from funcclust.io.tables.dialect import COMMENT
from funcclust.io.tables.header import main_series
from funcclust.io.tables.table import Table, TableRoles
from funcclust.io.vocabulary import is_counter, is_run_key, is_solver_clock, is_statistic, quantities, words

MANY_COLUMNS = 8
# A name that holds a run and a variable: from two lines of a pivot, from Weights & Biases, or as in run1_P.
_PIVOTED = re.compile(r"(?P<variable>.+) run=(?P<run>.+)")
_TRACKED = re.compile(r"(?P<run>.+?) - (?P<variable>.+)")
_NUMBERED = re.compile(r"[^\W\d_]+[ _-]?\d+")
ENVELOPE = ("__MIN", "__MAX")  # Weights & Biases writes these columns beside each curve.


def is_bare(table: Table, columns: Sequence[int]) -> bool:
    """Tell whether these columns have no names, or only the 0, 1, 2 that pandas writes for none."""
    names = table.header.names
    return not table.header.named or all(names[column] == str(i) for i, column in enumerate(columns))


def names_runs(table: Table, columns: Sequence[int]) -> bool:
    """Tell whether the names of these columns, such as run_1 and run_2, say outright that they are runs."""
    series = main_series(table.header, columns)
    labelled = all(_PIVOTED.match(table.header.names[column]) for column in columns)
    return labelled or _is_tracked(table) or (series.covers(columns) and is_run_key(series.stem))


def _is_tracked(table: Table) -> bool:
    return table.header.names[-1].endswith(ENVELOPE)


def are_alike(table: Table, columns: Sequence[int]) -> bool:
    """Tell whether columns can be runs of one variable: one unit, and names or sizes of one kind."""
    header = table.header
    if names_runs(table, columns):
        return True
    if header.components or len({header.units[column] for column in columns}) > 1:
        return False
    series, names = main_series(header, columns), [header.names[column] for column in columns]
    if 4 * len(series.columns) >= 3 * len(columns):
        return len(series.columns) > 1 + bool(series.stem)
    if all(any(map(is_run_key, words(name))) for name in names):
        return len(columns) > 1
    n_quantities = len(set(map(quantities, names)) - {frozenset()})
    if n_quantities > 1 or len(columns) < (MANY_COLUMNS if header.named else 3):
        return False
    sizes = np.nan_to_num(np.fmax.reduce(np.abs(table.numbers[list(columns)]), axis=1))
    low, high = np.quantile(sizes, [0.1, 1])
    return bool(high < 10 * low)


def is_doubtful(table: Table, columns: Sequence[int], alike: bool) -> bool:
    """Tell whether the header speaks against what the sizes of the columns say."""
    if not table.header.named:  # One run seldom has so many variables without names.
        lines = table.numbers[list(columns)]
        if len(columns) < MANY_COLUMNS:  # Among a few, one that is far smaller may be another quantity.
            return alike and _are_unlike(lines, in_swing=0)
        # Words among the numbers may be their names, which a reading as one run would drop.
        return not alike and (bool(table.texts) or not _are_unlike(lines, in_swing=1000))
    if (series := main_series(table.header, columns)).covers(columns):
        # A few numbered names, such as T1, T2 and T3, are as often the probes or layers of one run.
        says_runs = not series.stem or any(map(is_run_key, words(series.stem))) or names_runs(table, columns)
        return alike and len(columns) < MANY_COLUMNS and not says_runs
    # A solver writes the names of one run's variables in a comment.
    return alike and COMMENT.match(getattr(table.form, "heading", "")) is not None


def _are_unlike(lines: Floats, in_swing: float) -> bool:
    """Tell whether lines differ as runs hardly do: both in level throughout, and in how much they move."""
    lines = lines[np.isfinite(lines).all(axis=1) & lines.any(axis=1)]
    low, high = abs(lines).min(axis=1), abs(lines).max(axis=1)
    swings = np.ptp(lines, axis=1) / high
    return len(lines) > 1 and bool(low.max() > 100 * high.min() and swings.max() > in_swing * swings.min())


def as_columns(table: Table, roles: TableRoles, options: ReadOptions) -> TableRoles:
    """Take the values of ``roles`` for runs. If they are all one variable, ``variables`` selects runs."""
    roles, names = replace(roles, kind="columns", keys=()), table.header.names
    pairs = {pair: column for column in roles.values if (pair := _variable_and_run(table, column))}
    variables, runs = (tuple(dict.fromkeys(pair[side] for pair in pairs)) for side in (0, 1))
    if len(pairs) == len(variables) * len(runs) == len(roles.values) and len(runs) > (not options.like):
        # The envelope of a curve is no variable, and nor is the step that each run repeats.
        variables = tuple(name for name in variables if not (name.endswith(ENVELOPE) or is_counter(name)))
        values = tuple(pairs[variable, run] for variable in variables for run in runs)
        if len(variables) > 1 or not _NUMBERED.fullmatch(runs[0]) or names_runs(table, values):
            return replace(roles, runs=runs, variables=variables, values=values)
    plain = tuple(column for column in roles.values if not is_statistic(names[column]))
    values = table.columns_called(options.variables) or (
        plain if 2 * len(plain) > len(roles.values) else roles.values
    )
    runs = tuple(names[column] if table.header.named else str(i) for i, column in enumerate(values))
    costs = [c for c in roles.counters if is_counter(names[c]) or is_solver_clock(names[c])]
    times = {roles.time, *roles.counters}.difference(costs)
    before = tuple(column - 1 for column in values)
    paired = len(before) > 1 and times >= set(before)
    return replace(roles, values=values, runs=runs, own_times=before * paired)


def _variable_and_run(table: Table, column: int) -> tuple[str, str] | None:
    name = table.header.names[column]
    if found := (_TRACKED if _is_tracked(table) else _PIVOTED).fullmatch(name):
        return found["variable"], found["run"]
    run = next(filter(is_run_key, _NUMBERED.findall(name)), name)
    variable = name.replace(run, "", 1).strip(" _-/:.")
    return (variable, run) if variable else None
