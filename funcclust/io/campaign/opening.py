"""Turn the files that were found to hold curves into sources."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.cautions import AmbiguityError
from funcclust.curves.dates import day_comes_first
from funcclust.io.batch import RunSource, spread
from funcclust.io.campaign.joining import CaseFiles, VariableFiles, clashing
from funcclust.io.campaign.kinds import FileKind
from funcclust.io.campaign.paths import name_runs
from funcclust.io.campaign.preview import Preview, preview_file, preview_some
from funcclust.io.campaign.restarts import join_restarts
from funcclust.io.campaign.run_files import RunFiles
from funcclust.io.campaign.run_inputs import run_inputs
from funcclust.io.campaign.survey import survey
from funcclust.io.failures import READ_ERRORS, naming_file
from funcclust.io.formats.registry import is_text_file, read_table
from funcclust.io.notes import Notes, Topic
from funcclust.io.options import ReadOptions
from funcclust.io.sources.file_source import FileSource
from funcclust.io.sources.table_source import SOURCES, TableSource
from funcclust.io.tables.pieces import LazyPieces, first_bytes
from funcclust.io.tables.text import decode_text, parse_text
from funcclust.io.vocabulary import is_run_key, natural_key

_MOST_FORMS = 8
_FILES_PROBED = 32
_DOUBTFUL = re.compile(rb'(?<![\d.,])[1-9]\d{0,2}(?:,\d{3}["\s;|]|\.\d{3}[;\r\n])')


def open_campaign(
    paths: list[Path], options: ReadOptions, notes: Notes
) -> tuple[Sequence[RunSource], list[Path], ReadOptions]:
    """Return the sources, the files that they read, and the options as those files settled them."""
    options = replace(options, usual_decimal=_usual_decimal(paths, options), alone=False)
    kinds, settings = survey(paths, options, notes)
    main, files = kinds[0], [path for kind in kinds for path in kind.paths]
    inputs = None
    if main.typical.master:
        kinds[0], inputs = _follow_masters(main, options, notes)
        main = kinds[0]
    options = _settled(
        [preview for kind in kinds for preview in kind.previews], options, notes, len(kinds) > 1
    )
    typical = main.typical
    if inputs is None and (
        typical.holds_many or (len(files) == 1 and getattr(typical.source, "is_one_array", 0))
    ):
        for path in settings:
            notes.add("Set aside, names and values that are not the inputs of the runs", path.name)
        return _open_many(kinds, options, notes), files, options
    if len(kinds) == 1 and not main.runs:
        runs = join_restarts(main.paths, options)
        main.runs = dict(zip(name_runs(list(runs)), runs.values(), strict=True))
    runs_files = {name: own for kind in kinds for name, own in kind.runs.items()}
    if inputs is None:
        inputs = run_inputs(settings, runs_files, options, notes)
        files += settings * (not inputs.empty)
    else:
        files += filter(Path.exists, main.paths)
    names = list(dict.fromkeys([*runs_files, *inputs.index]))
    if len(kinds) > 1 or len(inputs):
        names.sort(key=natural_key)
    sources = {kind.label: _run_files(names, kind, inputs, options, notes) for kind in kinds}
    if len(kinds) == 1:
        return list(sources.values()), files, options
    _note_joining(kinds, "Each run has several files, whose variables were joined", "--layout run", notes)
    return [CaseFiles(sources, clashing(kind.typical.variables for kind in kinds))], files, options


def _follow_masters(kind: FileKind, options: ReadOptions, notes: Notes) -> tuple[FileKind, pd.DataFrame]:
    """Return the files that master tables list, and the inputs by run."""
    found = [preview.master for preview in kind.previews if preview.master]
    for preview in kind.previews:
        notes.add("A master table lists the runs and their inputs", preview.path.name)
        notes.add_remarks(preview.table.remarks if preview.table is not None else (), preview.path.name)
    paths = [path for master in found for path in master.files]
    runs: dict[str, tuple[Path, ...]] = dict(zip(name_runs(paths), zip(paths), strict=True))
    inputs = pd.concat([master.inputs for master in found]).set_axis(list(runs))
    return FileKind(paths, preview_some(paths, options), runs=runs), inputs


def _settled(previews: Sequence[Preview], options: ReadOptions, notes: Notes, joined: bool) -> ReadOptions:
    """Record how the files were understood, and settle the order of day and month from all of them."""
    texts = [np.empty(0, object)]
    for preview in previews:
        notes.add_remarks(preview.source.remarks if preview.source else ())
        if (table := preview.table) is not None and (roles := preview.roles):
            notes.add(table.origin)
            notes.add_remarks(
                each for each in roles.remarks if not (joined and each.topic is Topic.FILE_IS_RUN)
            )
            texts.append(
                np.array(table.header.names, object)
                if roles.time is None
                else table.texts.get(roles.time, texts[0])
            )
    if options.dayfirst is not None:
        return options
    try:
        dayfirst = day_comes_first(np.concatenate(texts))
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
    tables = [
        (p.table, p.roles, p.path) for p in previews if p.table is not None and p.roles and not p.holds_many
    ]
    # The longest table with each header decides for all, since a short run may show nothing.
    known = {table.header: roles for table, roles, _ in sorted(tables, key=lambda each: len(each[0]))}
    forms = list(dict.fromkeys(table.form for table, _, path in tables if table.form and is_text_file(path)))
    size = max((preview.path.stat().st_size for preview in previews), default=0)
    for name in (name for name, files in kind.runs.items() if len(files) > 1):
        notes.add("Restarts were joined", name)
    coords = {}
    for name, column in inputs.reindex(names).items():
        names_runs = is_run_key(name) and column.is_unique
        coords[name] = "label" if names_runs else "input", column.to_numpy()
    files = [kind.runs.get(name, ()) for name in names]
    return RunFiles(names, files, options, forms[:_MOST_FORMS], known, coords, size)


def _note_joining(kinds: Sequence[FileKind], told: str, remedy: str, notes: Notes) -> None:
    for kind in kinds:
        notes.add(told, kind.label, Topic.WARNING)
        if kind.typical.anonymous:
            told_of_names = (
                f"Variables are called after their file; if the files are different runs, pass {remedy}"
            )
            notes.add(told_of_names, topic=Topic.WARNING)


def _open_many(kinds: Sequence[FileKind], options: ReadOptions, notes: Notes) -> list[RunSource]:
    """Open files that each hold many curves: shares of the runs, or each kind some of their variables."""
    if len(kinds) == 1:
        return _open_shares(kinds[0], options, notes)
    for kind, label in zip(kinds, name_runs([kind.paths[0] for kind in kinds]), strict=True):
        kind.label = label
    _note_joining(
        kinds, "Files hold other variables of the same runs, and were joined by name", "--layout", notes
    )
    sources = {kind.label: _open_shares(kind, options, notes)[0] for kind in kinds}
    return [VariableFiles(sources, clashing(kind.typical.variables for kind in kinds))]


def _open_shares(kind: FileKind, options: ReadOptions, notes: Notes) -> list[RunSource]:
    """Open files with the same variables. Names get the file's in front if they would clash."""
    seen = {preview.path: preview for preview in kind.previews}
    sources: dict[str, RunSource] = {}
    for path, name in zip(kind.paths, name_runs(kind.paths), strict=True):
        preview = seen.get(path) or preview_file(path, options)
        if preview.source and not preview.holds_many and preview.variables != kind.typical.variables:
            preview = preview_file(path, replace(options, alone=True))  # A small last file holds runs too.
        if isinstance(preview.error, AmbiguityError):
            with naming_file(path):
                raise preview.error
        source = preview.source
        if preview.roles and preview.holds_many:
            reread = LazyPieces([path], partial(read_table, options=options))
            pieces = reread if len(preview.pieces) == 1 < len(kind.paths) else preview.pieces
            source = SOURCES[preview.roles.kind](path, options, pieces, preview.roles)
        notes.add_remarks(source.remarks if source else ())
        sources[name] = source or RunFiles([name], [(path,)], options)
    shares = {name: source for name, source in sources.items() if isinstance(source, FileSource)}
    # The hashes are too large to send to every worker.
    hashes = [vars(share).pop("name_hashes") for share in shares.values() if isinstance(share, TableSource)]
    if len(sources) > 1 and (len(hashes) < len(shares) or pd.Index(np.concatenate(hashes)).has_duplicates):
        notes.add("Each curve's name starts with that of its file")
        for name, share in shares.items():
            share.prefix = name
    return list(sources.values())


def _usual_decimal(paths: Sequence[Path], options: ReadOptions) -> str | None:
    """Return the decimal mark of the files read as one, if some have cells like 1,002 that show none."""
    heads = []
    for i in spread(len(paths), _FILES_PROBED) if len(paths) > 1 and not options.decimal else ():
        with suppress(*READ_ERRORS):
            heads.append((paths[i].suffix, first_bytes(paths[i]).rpartition(b"\n")[0]))
    # A point separates thousands only in files whose cells are separated by semicolons.
    for suffix, head in heads:
        if _DOUBTFUL.search(head) and (b";" in head or b"." not in head or b'"' in head):
            with suppress(*READ_ERRORS):
                text = "".join(
                    decode_text(own + b"\n", options.encoding) for each, own in heads if each == suffix
                )
                return getattr(parse_text(text, options).form, "decimal", None)
            break
    return None
