"""Turn the files that were found to hold curves into sources."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.arrays import Array
from funcclust.cautions import AmbiguityError
from funcclust.curves.dates import day_comes_first
from funcclust.io.batch import RunSource
from funcclust.io.campaign.joining import CaseFiles, VariableFiles, clashing
from funcclust.io.campaign.kinds import FileKind
from funcclust.io.campaign.paths import name_runs
from funcclust.io.campaign.preview import Preview, preview_file, preview_some
from funcclust.io.campaign.restarts import join_restarts
from funcclust.io.campaign.run_files import RunFiles
from funcclust.io.campaign.run_inputs import listed_inputs, run_inputs
from funcclust.io.campaign.survey import survey
from funcclust.io.failures import naming_file
from funcclust.io.formats.registry import is_text_file, read_table
from funcclust.io.notes import Notes, Topic
from funcclust.io.options import ABSENT, ReadOptions
from funcclust.io.sources.file_source import FileSource
from funcclust.io.sources.table_source import SOURCES, TableSource
from funcclust.io.tables.pieces import LazyPieces
from funcclust.io.vocabulary import is_run_key, natural_key, time_rank
from funcclust.words import listing

_MOST_FORMS = 8


def open_campaign(
    paths: list[Path], options: ReadOptions, notes: Notes
) -> tuple[Sequence[RunSource], list[Path], ReadOptions]:
    """Return the sources, the files that they read, and the options as those files settled them."""
    options = replace(options, alone=False)
    kinds, settings = survey(paths, options, notes)
    files, listed = [path for kind in kinds for path in kind.paths], pd.DataFrame()
    if has_master := kinds[0].typical.master:
        kinds[0], listed = _follow_masters(kinds[0], options, notes)
        files += filter(Path.exists, kinds[0].paths)
    options, typical = _settled(kinds, options, notes), kinds[0].typical
    lone_array = len(files) == 1 and typical.source is not None and typical.source.is_one_array
    many = not has_master and (typical.holds_many or lone_array)
    for kind in (kind for kind in kinds if not kind.runs):
        runs = {path: (path,) for path in kind.paths} if many else join_restarts(kind.paths, options)
        kind.runs = dict(zip(name_runs(list(runs)), runs.values(), strict=True))
    all_runs = {name: own for kind in kinds for name, own in kind.runs.items()}
    inputs = run_inputs(settings, all_runs, options, notes)
    files += settings * (not inputs.empty)
    if has_master:  # It lists all runs that count.
        inputs = listed.join(inputs.drop(columns=listed.columns, errors="ignore"))
    if inputs.empty and (asked := [each for each in options.input_files or () if each != ABSENT]):
        raise ValueError(f"Most runs have no file of inputs that matches {listing(asked)}.")
    for name in inputs.index.difference(list(all_runs)):
        notes.add("Runs that left their inputs but no curves count as skipped", name, Topic.WARNING)
    names = list(dict.fromkeys([*all_runs, *inputs.index]))
    if len(kinds) > 1 or len(inputs):
        names.sort(key=natural_key)
    if len(kinds) > 1:
        return [_joined(kinds, names, inputs, options, notes)], files, options
    if many:
        return _shares(names, kinds[0], inputs, options, notes), files, options
    return [_run_files(names, kinds[0], inputs, options, notes)], files, options


def _follow_masters(kind: FileKind, options: ReadOptions, notes: Notes) -> tuple[FileKind, pd.DataFrame]:
    """Return the files that master tables list, and the inputs by run."""
    for preview in kind.previews:
        notes.add("A master table lists the runs and their inputs", preview.path.name)
        notes.add_remarks(preview.table.remarks if preview.table is not None else (), preview.path.name)
    inputs = pd.concat([listed_inputs(preview.listed, preview.path, options) for preview in kind.previews])
    paths = list(inputs.index)
    runs: dict[str, tuple[Path, ...]] = dict(zip(name_runs(paths), zip(paths), strict=True))
    return FileKind(paths, preview_some(paths, options), runs=runs), inputs.set_axis(list(runs))


def _settled(kinds: Sequence[FileKind], options: ReadOptions, notes: Notes) -> ReadOptions:
    """Record how the files were understood, and settle the order of day and month from all of them."""
    previews, texts = [preview for kind in kinds for preview in kind.previews], list[str]()
    for preview in previews:
        notes.add_remarks(preview.source.remarks if preview.source else ())
        if (table := preview.table) is not None and (roles := preview.roles):
            notes.add(table.origin)
            notes.add_remarks(r for r in roles.remarks if len(kinds) == 1 or r.topic is not Topic.FILE_IS_RUN)
            texts.extend(table.header.names if roles.time is None else table.texts.get(roles.time, ()))
    if options.dayfirst is not None:
        return options
    try:
        dayfirst = day_comes_first(np.array(texts, object))
    except AmbiguityError:
        if (dayfirst := options.like.dayfirst if options.like else None) is None:
            with naming_file(previews[0].path):
                raise
    if dayfirst is not None:
        notes.add(f"Dates have the {'day' if dayfirst else 'month'} first")
    return replace(options, dayfirst=dayfirst)


def _run_files(
    names: list[str], kind: FileKind, inputs: pd.DataFrame, options: ReadOptions, notes: Notes
) -> RunFiles:
    previews = [preview for preview in kind.previews if preview.variables]
    single = [preview for preview in previews if not preview.holds_many]
    tables = [(each.table, each.roles, each.path) for each in single if each.table is not None and each.roles]
    # The longest table with each header decides for all, since a short run may show nothing.
    known = {table.header: roles for table, roles, _ in sorted(tables, key=lambda each: len(each[0]))}
    forms = list(dict.fromkeys(table.form for table, _, path in tables if table.form and is_text_file(path)))
    size = max((preview.path.stat().st_size for preview in previews), default=0)
    for name in (name for name, files in kind.runs.items() if len(files) > 1):
        notes.add("Restarts were joined", name)
    files = [kind.runs.get(name, ()) for name in names]
    return RunFiles(names, files, options, forms[:_MOST_FORMS], known, _coordinates(inputs, names), size)


def _coordinates(inputs: pd.DataFrame, names: list[str]) -> dict[str, tuple[str, Array]]:
    """Return the inputs of these runs with their roles. A column that only numbers the runs is a label."""
    ids = [name for name in inputs if is_run_key(name) and inputs[name].is_unique]
    columns = inputs.reindex(names).items()
    return {name: ("label" if name in ids else "input", column.to_numpy()) for name, column in columns}


def _joined(
    kinds: Sequence[FileKind], names: list[str], inputs: pd.DataFrame, options: ReadOptions, notes: Notes
) -> RunSource:
    """Open kinds of file that hold other variables of the same runs: one run in each file, or all."""
    clashes = clashing(kind.typical.variables for kind in kinds)
    if any(kind.typical.anonymous for kind in kinds):
        told = "Variables are called after their file; if the files are different runs, pass --layout"
        notes.add(told, topic=Topic.WARNING)
    labels = [kind.label for kind in kinds if kind.label] or name_runs([kind.paths[0] for kind in kinds])
    for label, kind in zip(labels, kinds, strict=True):
        if time_rank(label) > 2 and kind.typical.anonymous and len(kind.typical.variables) == 1:
            told = "Join them to the values with reader=, or leave them out with a glob."
            raise ValueError(f"{kind.paths[0]} seems to hold the times of the files beside it. {told}")
        notes.add("Each run has several files, whose variables were joined", label, Topic.WARNING)
    if kinds[0].typical.holds_many:
        shares = [_shares(list(kind.runs), kind, inputs[:0], options, notes)[0] for kind in kinds]
        return VariableFiles(dict(zip(labels, shares, strict=True)), clashes)
    return CaseFiles({kind.label: _run_files(names, kind, inputs, options, notes) for kind in kinds}, clashes)


def _shares(
    names: list[str], kind: FileKind, inputs: pd.DataFrame, options: ReadOptions, notes: Notes
) -> list[RunSource]:
    """Open files that each hold some of the runs. Names get the file's in front if they would clash."""
    seen, given = {preview.path: preview for preview in kind.previews}, inputs.to_dict("index")
    sources: dict[str, RunSource] = {}
    for name in names:
        paths = kind.runs.get(name, ())
        source = (
            _share(seen.get(paths[0]) or preview_file(paths[0], options), kind, options) if paths else None
        )
        if source:
            source.inputs = given.get(name, {})
            notes.add_remarks(source.remarks)
        sources[name] = source or RunFiles([name], [paths], options, coords=_coordinates(inputs, [name]))
    shares = {name: source for name, source in sources.items() if isinstance(source, FileSource)}
    # The hashes are too large to send to every worker.
    hashes = [vars(share).pop("name_hashes") for share in shares.values() if isinstance(share, TableSource)]
    if len(sources) > 1 and (len(hashes) < len(shares) or pd.Index(np.concatenate(hashes)).has_duplicates):
        notes.add("Each curve's name starts with that of its file")
        for name, share in shares.items():
            share.prefix = name
    return list(sources.values())


def _share(preview: Preview, kind: FileKind, options: ReadOptions) -> FileSource | None:
    """Return the curves of one such file, unless it is broken or holds a single run."""
    path = preview.path
    if preview.source and not preview.holds_many and preview.variables != kind.typical.variables:
        preview = preview_file(path, replace(options, alone=True))  # A small last file holds runs too.
    if isinstance(preview.error, AmbiguityError):
        with naming_file(path):
            raise preview.error
    if not (preview.roles and preview.holds_many):
        return preview.source
    reread = LazyPieces([path], partial(read_table, options=options))
    pieces = reread if len(preview.pieces) == 1 < len(kind.paths) else preview.pieces
    return SOURCES[preview.roles.kind](path, options, pieces, preview.roles)
