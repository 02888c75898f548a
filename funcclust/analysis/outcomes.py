"""Explain any outcome of the runs by their inputs: a label, a flag, a number or a limit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from funcclust.analysis.explaining import table_of_inputs
from funcclust.analysis.rules.explanation import Explanation
from funcclust.analysis.rules.outcome import CLUSTER, Outcome
from funcclust.analysis.rules.study import explain_values, join_inputs
from funcclust.analysis.verdicts import Verdicts
from funcclust.arrays import Floats, Seed
from funcclust.io.inputs.columns import as_levels, as_numbers
from funcclust.io.inputs.join import has_id_column

MOST_WHOLE_LABELS = 10


def explain(
    outcome: Any, inputs: Any = None, *, run: str | list[str] | None = None, random_state: Seed = 0
) -> Explanation:
    """Tell which inputs lead to an outcome of the runs.

    Parameters
    ----------
    outcome
        A label, a flag or a number for each run, as a list, an array, a Series or a DataArray. Or the result
        of `funcclust.exceedance`. Missing values and undecided runs are left out, and counted. Integers
        with at most 10 distinct values are labels, and other numbers are quantities. To choose, convert the
        outcome to ``"category"`` or to ``float``.
    inputs
        A table with one row for each run, or its path. The rows are matched with the names in the outcome's
        index, or by position if it has none. None takes the inputs that `read` gave to a DataArray.
    run
        The id column of the inputs, if that is unclear.
    random_state
        The seed that deals the runs into folds and grows the trees.

    Examples
    --------
    >>> power = np.arange(40) * 2.5
    >>> result = explain(np.where(power > 63, "dry", "wet"), {"power": power})
    >>> [f"{rule.outcome} if {rule.premise}" for rule in result.rules]
    ['dry if power > 64', 'wet if power <= 64']
    """
    if isinstance(outcome, Verdicts):
        given, limits = outcome.runs["verdict"], " or ".join(map(str, outcome.limits))
        kind = Outcome.of_flag("verdict", f"have {limits}", ["within", "exceeded"], ("within", limits))
        values = given.map({"within": 0, "exceeded": 1}).to_numpy(float)
        undecided = np.isnan(values)
    else:
        given = _as_series(outcome)
        (kind, values), undecided = _read(given), np.zeros(len(given), bool)
    index = given.index
    names = np.array(["/".join(map(str, name)) for name in index] if index.nlevels > 1 else index)
    table, ids = table_of_inputs(inputs, outcome, names, run)
    if run is None and _share_row_numbers(index, table):
        if ids is not None and not index.is_monotonic_increasing:
            raise ValueError(
                "The index of the outcome is not in the order of its rows, and an array of inputs has no "
                "index. Pass outcome.to_numpy() to match them by position, or else outcome.sort_index()."
            )
        table, ids = (table, ids) if ids else (table.rename_axis("(row)").reset_index(), "(row)")
    table, joined, report = join_inputs(table, names, ids)
    values, undecided = values[joined.rows >= 0], undecided[joined.rows >= 0]
    if np.isnan(values).all():
        lack = "undecided" if undecided.any() else "missing"
        raise ValueError(f"The outcome is {lack} for every run that has inputs, so nothing can be explained.")
    shown = kind.as_given(values).set_axis(table.index)
    for name in {kind.column, f"{kind.column} (input)"}.intersection(table):
        if as_levels(table[name]).equals(as_levels(shown)) or np.array_equal(
            as_numbers(table[name]), as_numbers(shown), equal_nan=shown.dtype.kind in "iuf"
        ):
            table, report["ignored"][name] = table.drop(columns=name), "the outcome itself"
    if kind.column in table or kind.column == CLUSTER:
        kind = replace(kind, column=f"{kind.column} (outcome)")
    return explain_values(kind, values, undecided, table, report, np.random.default_rng(random_state))


def _as_series(outcome: Any) -> pd.Series:
    if np.ndim(outcome) != 1 or not len(outcome):
        raise ValueError(
            f"The outcome is a {type(outcome).__name__} of shape {np.shape(outcome)}. Give one label, flag "
            "or number for each run, such as one column of a table, or the result of exceedance."
        )
    series = outcome.to_series() if isinstance(outcome, xr.DataArray) else pd.Series(outcome)
    return series.infer_objects()


def _share_row_numbers(index: pd.Index, table: pd.DataFrame) -> bool:
    """Tell whether a sorted or filtered Series still has the row numbers of a table that has no id."""
    numbered = index.dtype.kind in "iu" and table.index.dtype.kind in "iu"
    if not numbered or index.equals(pd.RangeIndex(len(index))) or has_id_column(table):
        return False
    # A named index that covers only some of the rows may as well count the runs from 1.
    return bool(index.isin(table.index).all() and (index.name is None or len(index) == len(table)))


def _read(given: pd.Series) -> tuple[Outcome, Floats]:
    """Return the kind of an outcome, and each run's number or the position of its label; NaN if missing."""
    name = "" if given.name is None else str(given.name)
    column, known = name or "outcome", given.dropna().infer_objects()
    if known.dtype.kind in "Mc":
        raise ValueError(f"The outcome holds {known.dtype}. Convert it to real numbers, or to labels.")
    if known.dtype.kind == "b" and known.dtype != "category":
        flagged = f"flagged by {name}" if name else "flagged"
        kind = Outcome.of_flag(column, f"are {flagged}", [False, True], (f"not {flagged}", flagged))
        return kind, given.astype("boolean").to_numpy(float, na_value=np.nan)
    if known.dtype.kind in "iufm":
        # NumPy and pandas turn integers into floats when one is missing.
        whole = known.dtype.kind in "iu" or (known.dtype.kind == "f" and len(known) < len(given))
        if not (whole and known.nunique() <= MOST_WHOLE_LABELS and (known % 1 == 0).all()):
            numbers = as_numbers(given)
            kind = Outcome(column, name or "the outcome", np.array([]), ())
            return kind, np.where(np.isfinite(numbers), numbers, np.nan)
        given = given.astype("Int64")
    positions, found = pd.factorize(given.where(given.astype(str).str.strip() != ""), sort=True)
    if len(found) > max(MOST_WHOLE_LABELS, len(known) / 2):
        raise ValueError(
            f"The outcome has {len(found):,} different labels for {len(known):,} runs, such as {found[0]!r}. "
            "Give labels that runs share, or convert it to numbers."
        )
    labels = [each if isinstance(each, str | int | float) else str(each) for each in found.tolist()]
    words = tuple(each if isinstance(each, str) else f"{name or 'label'} {each}" for each in labels)
    kind = Outcome(column, name or "the label", pd.Series(labels).to_numpy(), words)
    return kind, np.where(positions < 0, np.nan, positions)
