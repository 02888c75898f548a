"""Give each run the inputs in the file of names and values that its driver left beside it."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path

import pandas as pd
import pyarrow as pa

from funcclust.io.campaign.paths import name_runs
from funcclust.io.failures import choice
from funcclust.io.inputs.settings import read_settings, says_inputs
from funcclust.io.notes import Notes, Topic
from funcclust.io.options import ReadOptions
from funcclust.io.tables.cells import decimal_mark, to_numbers
from funcclust.io.vocabulary import is_run_key
from funcclust.words import listing


def run_inputs(
    paths: Sequence[Path], runs: Mapping[str, Sequence[Path]], options: ReadOptions, notes: Notes
) -> pd.DataFrame:
    """Return the inputs that differ among the runs, by run. A run that left only its inputs has a row too."""
    tables = []
    for pattern, owners in _by_pattern(paths, runs).items():
        wanted, claimed = says_inputs(pattern), list(filter(None, owners.values()))
        if options.input_files is not None:
            wanted = any(fnmatch(path.name, each) for path in owners for each in options.input_files)
        if wanted is False or not len(runs) / 2 < len(set(claimed)) == len(claimed):
            # A design of one input has a name and a value on each line too: one for each run, and a header.
            first, *others = owners
            if not others and len(read_settings(first, options.encoding)) - len(runs) in (0, 1):
                notes.add("Set aside, a table that is not a run", first.name, Topic.OTHER_TABLE)
            else:
                notes.add("Set aside, names and values that are not the inputs of each run", pattern)
            continue
        table = _table(owners, options)
        # Ids and paths differ among the runs too, but a driver writes those for its own use.
        figures = [name for name in table.select_dtypes("number") if not is_run_key(name)]
        if wanted is None and len(table) > 1 and figures and not options.like:
            answers = {f"--input-files {shlex.quote(pattern)}": "inputs", "--input-files none": "no inputs"}
            raise choice(
                f"Each run has a file {pattern} with {listing(figures)}: inputs or results.", answers
            )
        if not wanted or table.empty:
            notes.add("Set aside, names and values that do not tell the runs apart", pattern)
            continue
        notes.add("The inputs of each run, where they differ among the runs, were read from", pattern)
        for name in pd.Index(list(runs)).difference(table.dropna(how="all").index):
            notes.add(f"Runs whose {pattern} is missing or cannot be read", name, Topic.WARNING)
        tables.append(table)
    if not tables and set(options.input_files or ()) - {"none"}:
        raise ValueError(
            f"Most runs have no file of inputs that matches {listing(options.input_files or ())}."
        )
    joined = pd.concat(tables or [pd.DataFrame()], axis=1)
    for name in joined.index.difference(list(runs)):
        notes.add("Runs that left their inputs but no curves count as skipped", name, Topic.WARNING)
    return _without_repeats(joined.loc[:, ~joined.columns.duplicated()])


def _table(owners: Mapping[Path, str | None], options: ReadOptions) -> pd.DataFrame:
    """Return a row for each file. New runs keep their constants, which may be inputs of the earlier ones."""
    names = [run or own for run, own in zip(owners.values(), name_runs(list(owners)), strict=True)]
    table = pd.DataFrame([read_settings(path, options.encoding) for path in owners], names, dtype=object)
    if len(table) > 1 and not options.like:
        table = table.loc[:, table.nunique() > 1]
    for name, cells in table.fillna("").items():
        numbers, flaws = to_numbers(pa.array(cells, pa.string()), decimal_mark([list(cells)], ",", options))
        table[name] = table[name] if flaws.any() else numbers
    return table


def _without_repeats(inputs: pd.DataFrame) -> pd.DataFrame:
    """Keep one spelling of an input. ERT writes "GROUP:a" to six digits, and "a" in full in another file."""
    firsts: dict[tuple[str, ...], str] = {}
    for name, column in inputs.items():
        values = (f"{value:g}" if isinstance(value, float) else value for value in column)
        firsts.setdefault((re.split("[.:]", name)[-1], *values), name)
    return inputs[list(firsts.values())]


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
        owner = next((min(claims[mark]) for mark in _marks(path) if len(claims[mark]) == 1), None)
        pattern = f"*{path.suffix}" if owner == path.stem else re.sub(r"\d+", "*", path.name)
        found[pattern][path] = owner
    return found


def _marks(path: Path) -> list[object]:
    """Return what may tie a file to one run, the surest first."""
    return [*path.parents, path.stem, tuple(map(int, re.findall(r"\d+", str(path))))]
