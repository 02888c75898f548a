"""Give each run the inputs in the file of names and values that its driver left beside it."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path

import pandas as pd

from funcclust.io.campaign.paths import name_runs
from funcclust.io.failures import choice
from funcclust.io.inputs.settings import read_settings, says_inputs
from funcclust.io.notes import Notes, Topic
from funcclust.io.options import ReadOptions
from funcclust.words import listing


def run_inputs(
    paths: Sequence[Path], runs: Mapping[str, Sequence[Path]], options: ReadOptions, notes: Notes
) -> pd.DataFrame:
    """Return the inputs that differ among the runs, by run. A run that left only its inputs has a row too."""
    tables = {}
    for pattern, owners in _by_pattern(paths, runs).items():
        wanted = says_inputs(pattern)
        if options.input_files is not None:
            wanted = any(
                fnmatch(pattern, each) or fnmatch(next(iter(owners)).name, each)
                for each in options.input_files
            )
        if wanted is False or 2 * len(set(owners.values()) - {None}) <= len(runs):
            notes.add("Set aside, names and values that are not the inputs of the runs", pattern)
            continue
        rows = zip(owners.items(), name_runs(list(owners)), strict=True)
        table = pd.DataFrame(
            {run or own: read_settings(path, options.encoding) for (path, run), own in rows}
        ).T
        table = table.loc[:, (table.nunique() > 1) | (len(table) == 1)].infer_objects()
        if wanted is None and len(table) > 1 and not (table.empty or options.like):
            answers = {
                f"--input-files {shlex.quote(pattern)}": "they are inputs",
                "--input-files none": "they are not",
            }
            raise choice(
                f"Each run has a file {pattern} with {listing(table.columns)}, as inputs or results.", answers
            )
        if wanted and not table.empty:
            notes.add("The inputs of each run, where they differ among the runs, were read from", pattern)
            tables[pattern] = table
        else:
            notes.add("Set aside, names and values that do not tell the runs apart", pattern)
    if not tables:
        if set(options.input_files or ()) - {"none"}:
            raise ValueError(
                f"Most runs have no file of inputs that matches {listing(options.input_files or ())}."
            )
        return pd.DataFrame()
    joined = pd.concat(tables.values(), axis=1)
    for name in joined.index.difference(list(runs)):
        notes.add("Runs that left their inputs but no curves count as skipped", name, Topic.WARNING)
    return joined.loc[:, ~joined.columns.duplicated()]


def _by_pattern(
    paths: Sequence[Path], runs: Mapping[str, Sequence[Path]]
) -> dict[str, dict[Path, str | None]]:
    """Group files by a pattern of their names, each with the run whose folder, name or number it shares."""
    claims: dict[object, set[str]] = defaultdict(set)
    for run, files in runs.items() if paths else ():
        for mark in _marks(files[0]):
            claims[mark].add(run)
    found: dict[str, dict[Path, str | None]] = defaultdict(dict)
    for path in paths:
        run = next((min(claims[mark]) for mark in _marks(path) if len(claims[mark]) == 1), None)
        found[re.sub(r"\d+", "*", path.name.replace(run or "*", "*") if run == path.stem else path.name)][
            path
        ] = run
    return found


def _marks(path: Path) -> list[object]:
    """Return what may tie a file to one run, the surest first."""
    return [*path.parents, path.stem, tuple(map(int, re.findall(r"\d+", str(path))))]
