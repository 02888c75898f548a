"""Runs that are already in memory, as arrays or DataFrames."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from funcclust.arrays import Floats
from funcclust.curves.dates import encode_times
from funcclust.io.batch import Batch, RunSource, Schema, spread
from funcclust.io.layouts.decide import find_roles
from funcclust.io.layouts.extract import one_run
from funcclust.io.notes import Notes, Topic
from funcclust.io.options import ReadOptions
from funcclust.io.tables.table import from_frame
from funcclust.io.timeline import in_order, on_own_steps, too_short
from funcclust.io.vocabulary import unnamed_variables
from funcclust.words import listing


class MemorySource(RunSource):
    def __init__(
        self,
        runs: Iterable[Any] | Mapping[Any, Any],
        names: Iterable[Any] | None,
        options: ReadOptions,
        notes: Notes,
    ) -> None:
        if isinstance(runs, pd.DataFrame | str):
            raise ValueError(
                "Expected a list or a mapping of runs. For one run pass [run]; for files use read."
            )
        items = list(runs.values() if isinstance(runs, Mapping) else runs)
        if names is None:
            names = runs if isinstance(runs, Mapping) else range(len(items))
        texts = pd.Index([str(name) for name in names])
        if not items:
            raise ValueError("There are no runs. Pass at least one (t, y).")
        if len(texts) != len(items):
            raise ValueError(
                f"There are {len(items)} runs but {len(texts)} names. Give one name for each run."
            )
        if texts.has_duplicates:
            raise ValueError(f"Run names must be unique, but {texts[texts.duplicated()][0]!r} is repeated.")
        self._batches = [_convert(run, name, options, notes) for run, name in zip(items, texts, strict=True)]
        self.n_curves = len(items)

    def sample(self, count: int) -> list[Batch]:
        return [self._batches[run] for run in sorted(spread(self.n_curves, count))]

    def load(self, start: int, stop: int) -> Sequence[Batch]:
        return self._batches[start:stop]


def _convert(run: Any, name: str, options: ReadOptions, notes: Notes) -> Batch:
    try:
        if isinstance(run, pd.Series):
            run = (run.index, run.to_frame() if run.name is not None else run.to_numpy())
        if not isinstance(run, pd.DataFrame):
            return _from_pair(run, name)
        if len(run) < 2:
            return Batch([name], problem=too_short(len(run)))
        table = from_frame(run)
        roles = find_roles(table, replace(options, layout="run"), alone=False)
        notes.add_remarks(each for each in roles.remarks if each.topic is not Topic.FILE_IS_RUN)
        return one_run(table, roles, name, None)
    except (ValueError, TypeError) as error:
        raise ValueError(f"Run {name}: {error}") from error


def _from_pair(run: Any, name: str) -> Batch:
    if not hasattr(run, "__len__") or len(run) != 2 or isinstance(run, Mapping):
        raise ValueError("expected a pair (t, y) or a DataFrame.")
    t, y = run
    times, calendar = encode_times(t)
    if isinstance(y, Mapping | pd.DataFrame):
        variables, columns = tuple(map(str, y)), [np.asarray(y[key], float) for key in y]
    else:
        array: Floats = np.ma.filled(np.ma.asarray(y, float), np.nan)
        columns = list(array.T) if array.ndim == 2 else [array]
        variables = unnamed_variables(len(columns))
    if times.ndim != 1 or not columns or any(column.shape != times.shape for column in columns):
        shapes = listing([column.shape for column in columns]) if isinstance(y, Mapping) else np.shape(y)
        raise ValueError(f"t has shape {times.shape} and y has {shapes}. Give y one row for each time.")
    seconds = "s" if np.asarray(t).dtype.kind == "m" else ""
    schema = Schema(variables, ("",) * len(variables), time_units=seconds, calendar=calendar)
    return on_own_steps(in_order(Batch([name], schema, times, np.array(columns)[:, None], origin=name)))[0]
