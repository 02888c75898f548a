"""The functions that users call to read curves."""

from collections.abc import Callable, Iterable, Mapping
from inspect import signature
from pathlib import Path
from typing import Any

import xarray as xr

from funcclust.io.batch import spread
from funcclust.io.blocks import SAMPLE_CURVES, Blocks
from funcclust.io.campaign.opening import open_campaign
from funcclust.io.campaign.paths import PathLike, list_files
from funcclust.io.gridding.assemble import assemble
from funcclust.io.gridding.plan import make_plan
from funcclust.io.notes import Notes
from funcclust.io.options import Missing, Names, ReadingRecipe, ReadOptions
from funcclust.io.sources.runs import from_memory


def read(
    source: PathLike | Iterable[PathLike],
    time: str | None = None,
    variables: Names = None,
    run: Names = None,
    layout: str | None = None,
    *,
    stretch: bool = False,
    ends: str = "auto",
    dayfirst: bool | None = None,
    header: int | str | None = None,
    missing: Missing = None,
    encoding: str | None = None,
    decimal: str | None = None,
    group: str | None = None,
    input_files: Names = None,
    reader: Callable[[Path], Any] | None = None,
    like: str | None = None,
) -> xr.Dataset:
    """Read curves from files.

    Parameters
    ----------
    source
        A file, a folder, a glob, or a list of them. The manual lists the formats.
    time
        The column or dimension along which the curves run. A column may be given by number, from "1".
        With "none", the points are numbered.
    variables
        The variables to keep. By default, all that most runs have.
    run
        The column, or columns, that name the runs of a table.
    layout
        "rows" or "columns" for one curve in each, "long" for runs one below another, "run" for one run,
        "folders" if the files of each folder are the variables of one run.
    stretch
        Map each run to [0, 1], to compare runs of different durations by their shape.
    ends
        What it means that a run ends before the others. With "event" that is normal, as when a rocket lands,
        and with "early" it never is. "auto" takes it as normal if nearly all runs end on one cut-off level.
    dayfirst
        Whether 01/02/2024 is in February. Needed only if no date shows it.
    header
        The number of the line that holds the names or the times, counted from 1, or "none".
    missing
        The numbers or words that stand for a missing value, or "none". By default, in tables, the usual
        ones such as -9999 and 1e30, where they lie far from all other values.
    encoding
        That of text files, if it is not UTF-8, UTF-16 or Windows-1252.
    decimal
        "." or ",". Needed only if no number shows whether 1,234 is about one or over a thousand.
    group
        The part to read of a file that has several: a group, a sheet, a stage or an analysis.
    input_files
        The names, or patterns, of the files that hold each run's inputs, or "none". Needed only if their
        names do not show whether they hold inputs or results.
    reader
        A function that takes the path of a file. It returns a table, such as a DataFrame, or the file's runs:
        a `Run`, a list of them, or a mapping from their names.
    like
        The ``attrs["recipe"]`` of earlier curves, to get their variables and their grid.

    Returns
    -------
    xarray.Dataset
        One variable on (curve, time) for each output, NaN where it was not observed. The coordinates
        ``status`` and ``reason`` tell which runs are partial or skipped, and ``ending`` how each one ended.
        ``attrs["notes"]`` lists each decision and each file that was set aside.

    Raises
    ------
    ValueError
        If a file cannot be read, or can be read in several ways. The message then shows each, with the
        options that choose it.
    """
    return open_blocks(**locals()).whole()


def open_blocks(*arguments: Any, **keywords: Any) -> Blocks:
    """Open what `read` reads, with the same arguments, as blocks that are loaded one at a time."""
    call = signature(read).bind(*arguments, **keywords)
    call.apply_defaults()
    source = call.arguments.pop("source")
    options, notes = ReadOptions.of(**call.arguments), Notes()
    return Blocks(*open_campaign(list_files(source, notes), options, notes), notes)


def from_runs(
    runs: Iterable[Any] | Mapping[Any, Any],
    *,
    names: Iterable[Any] | None = None,
    stretch: bool = False,
    ends: str = "auto",
    like: str | None = None,
) -> xr.Dataset:
    """Put runs that have their own times on one grid, as `read` does for files.

    Parameters
    ----------
    runs
        A list of runs, or a mapping from their names. A run is a `Run`, a DataFrame, or a pair ``(t, y)``
        where ``y`` has shape (n_points,) or (n_points, n_variables), or maps names to variables.
    names
        The runs' names. By default the keys of the mapping, or "0", "1" and so on.
    stretch, ends, like
        As for `read`.

    Examples
    --------
    >>> curves = from_runs({"a": ([0, 1, 2], [5, 6, 7]), "b": ([0, 1], [3, 3])})
    >>> curves["value"].values.tolist(), curves["status"].values.tolist()
    ([[5.0, 6.0, 7.0], [3.0, 3.0, nan]], ['complete', 'partial'])
    """
    options = ReadOptions(stretch=stretch, ends=ends, like=ReadingRecipe.from_json(like) if like else None)
    notes = Notes()
    batches = from_memory(runs, names, options, notes)
    sample = [batches[run] for run in sorted(spread(len(batches), SAMPLE_CURVES))]
    return assemble(batches, len(batches), make_plan(sample, options, notes), notes)
