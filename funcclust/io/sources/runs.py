"""Runs as formats, readers and users hand them over."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from funcclust.curves.dates import encode_times
from funcclust.curves.record import ENDING_NAMES, Record
from funcclust.io.batch import Batch, Schema
from funcclust.io.layouts.decide import find_roles
from funcclust.io.layouts.extract import one_run
from funcclust.io.notes import Notes, Topic
from funcclust.io.options import ReadOptions
from funcclust.io.tables.table import from_frame
from funcclust.io.timeline import in_order, on_own_steps, too_short
from funcclust.io.vocabulary import unnamed_variables
from funcclust.words import listing


@dataclass(frozen=True, eq=False)
class Run:
    """One run on its own times, as a format or a ``reader`` returns it.

    Attributes
    ----------
    times
        Numbers, dates or durations, of shape (n_points,).
    values
        A mapping from names to variables, or an array of shape (n_points,) or (n_points, n_variables).
    inputs
        The number or the text that the run had for each input.
    ending
        "time", "event" or "early", if the file says how the run ended.
    units
        The units of the variables, and that of the time under ``time_name``.
    """

    times: Any
    values: Any
    inputs: Mapping[str, Any] = field(default_factory=dict)
    ending: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    time_name: str = "time"


def as_batch(run: Run, name: str) -> Batch:
    times, calendar = encode_times(run.times)
    if isinstance(run.values, Mapping | pd.DataFrame):
        variables, columns = tuple(map(str, run.values)), [run.values[key] for key in run.values]
    else:
        columns = list(np.ma.asarray(run.values).T) if np.ndim(run.values) == 2 else [run.values]
        variables = unnamed_variables(len(columns))
    if times.ndim != 1 or not columns or any(np.shape(column) != times.shape for column in columns):
        shapes = listing(list(map(np.shape, columns))) if isinstance(run.values, Mapping) else None
        raise ValueError(
            f"t has shape {times.shape} and y has {shapes or np.shape(run.values)}. "
            "Give y one row for each time."
        )
    values = np.array([np.ma.filled(np.ma.asarray(column, float), np.nan) for column in columns])
    time_units = "s" if np.asarray(run.times).dtype.kind == "m" else run.units.get(run.time_name, "")
    units = tuple(run.units.get(variable, "") for variable in variables)
    schema = Schema(variables, units, run.time_name, "" if calendar else time_units, calendar)
    inputs = {key: ("input", np.array([value])) for key, value in run.inputs.items()}
    batch = on_own_steps(in_order(Batch([name], schema, times, values[:, None], inputs, origin=name)))[0]
    if run.ending is not None:
        if run.ending not in ENDING_NAMES:
            raise ValueError(f"the ending is {run.ending!r}. Give 'time', 'event' or 'early'.")
        batch.record = batch.record or Record.blank(1, len(variables))
        batch.record.ending[:] = list(ENDING_NAMES).index(run.ending)
    return batch


def as_batches(content: Any) -> list[Batch] | None:
    """Convert a `Run`, or a list or a mapping of runs or batches. For a table, return None."""
    content = [content] if isinstance(content, Run) else content
    runs = dict(enumerate(content, 1)) if isinstance(content, list | tuple) else content
    if not (isinstance(runs, Mapping) and runs and all(isinstance(r, Run | Batch) for r in runs.values())):
        return None
    return [run if isinstance(run, Batch) else as_batch(run, str(name)) for name, run in runs.items()]


def from_memory(runs: Any, names: Iterable[Any] | None, options: ReadOptions, notes: Notes) -> list[Batch]:
    """Return a batch for each of the runs that `from_runs` takes."""
    if isinstance(runs, pd.DataFrame | str):
        raise ValueError("Expected a list or a mapping of runs. For one run pass [run]; for files use read.")
    items = list(runs.values() if isinstance(runs, Mapping) else runs)
    if names is None:
        names = runs if isinstance(runs, Mapping) else range(len(items))
    texts = pd.Index([str(name) for name in names])
    if not items:
        raise ValueError("There are no runs. Pass at least one (t, y).")
    if len(texts) != len(items):
        raise ValueError(f"There are {len(items)} runs but {len(texts)} names. Give one name for each run.")
    if texts.has_duplicates:
        raise ValueError(f"Run names must be unique, but {texts[texts.duplicated()][0]!r} is repeated.")
    return [_convert(run, name, options, notes) for run, name in zip(items, texts, strict=True)]


def _convert(run: Any, name: str, options: ReadOptions, notes: Notes) -> Batch:
    try:
        if isinstance(run, pd.Series):
            run = Run(run.index, run.to_frame() if run.name is not None else run.to_numpy())
        if not isinstance(run, Run | pd.DataFrame):
            if not hasattr(run, "__len__") or len(run) != 2 or isinstance(run, Mapping):
                raise ValueError("expected a pair (t, y) or a DataFrame.")
            run = Run(*run)
        if isinstance(run, Run):
            return as_batch(run, name)
        if len(run) < 2:
            return Batch([name], problem=too_short(len(run)))
        table = from_frame(run)
        roles = find_roles(table, replace(options, layout="run", alone=False))
        notes.add_remarks(each for each in roles.remarks if each.topic is not Topic.FILE_IS_RUN)
        return on_own_steps(in_order(one_run(table, roles, name, None)))[0]
    except (ValueError, TypeError) as error:
        raise ValueError(f"Run {name}: {error}") from error
