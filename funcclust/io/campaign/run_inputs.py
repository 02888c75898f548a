"""Give each run the inputs in the file of names and values that its driver left beside it."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path

import pandas as pd
import pyarrow as pa

from funcclust.io.campaign.paths import name_pattern, name_runs
from funcclust.io.failures import choice
from funcclust.io.inputs.settings import read_settings
from funcclust.io.notes import Notes, Topic
from funcclust.io.options import ReadOptions
from funcclust.io.tables.cells import decimal_mark, to_numbers
from funcclust.io.vocabulary import is_run_key, made_unique, says_inputs
from funcclust.words import listing


def run_inputs(
    paths: Sequence[Path], runs: Mapping[str, Sequence[Path]], options: ReadOptions, notes: Notes
) -> pd.DataFrame:
    """Return the inputs that differ among the runs, by run. A run that left only its inputs has a row too."""
    tables = []
    for pattern, claims in _by_pattern(paths, runs).items():
        wanted, owners = says_inputs(pattern), [run for own in claims.values() for run in own]
        if options.input_files is not None:
            wanted = any(_is_named(path, options) for path in claims)
        if wanted is False or not len(runs) / 2 < len(set(owners)) == len(owners):
            # A design of one input has a name and a value on each line too: one for each run, and a header.
            first, *others = claims
            if not others and len(read_settings(first, options.encoding)) - len(runs) in (0, 1):
                notes.add("Set aside, a table that is not a run", first.name, Topic.OTHER_TABLE)
            else:
                topic = Topic.WARNING if wanted and others else Topic.DECISION
                notes.add("Set aside, names and values that are not the inputs of each run", pattern, topic)
            continue
        table = _table(claims, options)
        if wanted is None and len(table) > 1:
            _ask_if_inputs(table, f"Each run has a file {pattern}", pattern, options)
        if not wanted or table.empty:
            notes.add("Set aside, names and values that do not tell the runs apart", pattern)
            continue
        notes.add("The inputs of each run, where they differ among the runs, were read from", pattern)
        for name in pd.Index(list(runs)).difference(table.dropna(how="all").index):
            notes.add(f"Runs whose {pattern} is missing or cannot be read", name, Topic.WARNING)
        tables.append(table)
    return _without_repeats(pd.concat(tables or [pd.DataFrame()], axis=1))


def listed_inputs(table: pd.DataFrame, path: Path, options: ReadOptions) -> pd.DataFrame:
    """Return the columns of a master table that are inputs. One that is named as results may hold those."""
    if options.input_files is None and says_inputs(path.name) is False:
        _ask_if_inputs(table, f"The runs are listed in {path.name}", path.name, options)
    is_refused = options.input_files is not None and not _is_named(path, options)
    return table[[]] if is_refused else table


def _is_named(path: Path, options: ReadOptions) -> bool:
    return any(fnmatch(path.name, pattern) for pattern in options.input_files or ())


def _ask_if_inputs(table: pd.DataFrame, opening: str, pattern: str, options: ReadOptions) -> None:
    # Ids and paths differ among the runs too, but a driver writes those for its own use.
    figures = [name for name in table.select_dtypes("number") if not is_run_key(name)]
    if figures and not options.like:
        answers = {f"--input-files {shlex.quote(pattern)}": "inputs", "--input-files none": "no inputs"}
        raise choice(f"{opening} with {listing(figures)}: inputs or results.", answers)


def _table(claims: Mapping[Path, Collection[str]], options: ReadOptions) -> pd.DataFrame:
    """Return a row for each run. New runs keep their constants, which may be inputs of the earlier ones."""
    rows: dict[str, dict[str, str]] = {}
    for (path, owners), own_name in zip(claims.items(), name_runs(list(claims)), strict=True):
        rows |= dict.fromkeys(sorted(owners) or [own_name], read_settings(path, options.encoding))
    table = pd.DataFrame(list(rows.values()), list(rows), dtype=object)
    if len(table) > 1 and not options.like:
        table = table.loc[:, table.nunique() > 1]
    for name, cells in table.fillna("").items():
        numbers, flaws = to_numbers(pa.array(cells, pa.string()), decimal_mark([list(cells)], ",", options))
        table[name] = table[name] if flaws.any() else numbers
    return table


def _without_repeats(inputs: pd.DataFrame) -> pd.DataFrame:
    """Keep one spelling of an input. ERT writes "GROUP:a" to six digits, and "a" in full in another file."""
    firsts: dict[tuple[str, ...], int] = {}
    for position, (name, column) in enumerate(inputs.items()):
        values = (f"{value:g}" if isinstance(value, float) else value for value in column)
        firsts.setdefault((re.split("[.:]", name)[-1], *values), position)
    inputs = inputs.iloc[:, list(firsts.values())]
    return inputs.set_axis(made_unique(list(inputs)), axis=1)


def _by_pattern(paths: Sequence[Path], runs: Mapping[str, Sequence[Path]]) -> dict[str, dict[Path, set[str]]]:
    """Group files by a pattern of their names, each with the runs whose folder, name or number it shares."""
    claims: dict[object, set[str]] = defaultdict(set)
    for run, files in runs.items() if paths else ():
        for mark in _marks(files[0]):
            claims[mark].add(run)
    neighbours = Counter((path.parent, name_pattern(path.name)) for path in paths)
    namesakes = Counter(path.name for path in paths)
    found: dict[str, dict[Path, set[str]]] = defaultdict(dict)
    for path in paths:
        owners = next((claims[mark] for mark in _marks(path) if len(claims[mark]) == 1), set())
        name = path.name
        for run in owners if namesakes[name] == 1 else ():
            name = re.sub(rf"(?<![^\W_]){re.escape(run)}(?=[\W_])", "*", name)
        # The only such file in a folder of replicates holds the inputs of them all.
        if neighbours[path.parent, name_pattern(path.name)] == 1 and len(claims[path.parent]) < len(runs):
            owners = owners or claims[path.parent]
        found[re.sub(r"\d+", "*", name)][path] = owners
    return found


def _marks(path: Path) -> list[object]:
    """Return what may tie a file to one run, the surest first."""
    return [*path.parents, path.stem, tuple(map(int, re.findall(r"\d+", str(path))))]
