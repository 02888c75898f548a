"""Turn the files that were found to hold curves into sources."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.cautions import AmbiguityError
from funcclust.curves.dates import day_comes_first
from funcclust.io.batch import RunSource
from funcclust.io.failures import blaming
from funcclust.io.finding.cases import Output
from funcclust.io.finding.paths import name_runs
from funcclust.io.finding.preview import Preview, preview_file, preview_some
from funcclust.io.finding.restarts import join_restarts
from funcclust.io.finding.survey import Found
from funcclust.io.layouts.layout import EACH_FILE_A_RUN
from funcclust.io.notes import Notes
from funcclust.io.options import ReadOptions
from funcclust.io.sources.array_file import ArrayFile
from funcclust.io.sources.joining import CaseFiles, VariableFiles, clashing
from funcclust.io.sources.run_files import RunFiles
from funcclust.io.sources.table_source import SOURCES, TableSource
from funcclust.io.tables.pieces import Reread
from funcclust.io.vocabulary import is_anonymous, natural_key

# The sources, the files that they read, and the options as those files settled them.
Opened = tuple[list[RunSource], list[Path], ReadOptions]
_MOST_FORMS = 8


def open_sources(found: Found, options: ReadOptions, notes: Notes) -> Opened:
    """Open the files that a survey chose."""
    looks, paths = found.looks, found.paths
    if looks[0].master:
        return _open_listed(looks, options, notes)
    options = _settled(looks, options, notes, joined=bool(found.outputs))
    if found.outputs:
        return [_open_cases(found.outputs, options, notes)], paths, options
    if found.by_variable:
        return [_open_variables(looks, options, notes)], paths, options
    if looks[0].holds_many or (looks[0].array and len(paths) == 1):
        return _open_shares(looks, paths, options, notes), paths, options
    runs = join_restarts(paths, options)
    for run, files in runs.items():
        if len(files) > 1:
            notes.add("Restarts were joined", f"{run.parent.name}/{run.name}")
    names = name_runs(list(runs))
    return [_run_files(names, list(runs.values()), looks, options)], paths, options


def _settled(
    looks: Sequence[Preview], options: ReadOptions, notes: Notes, joined: bool = False
) -> ReadOptions:
    """Record how the files were understood, and settle the order of day and month from all of them."""
    for look in looks:
        if look.table is not None and look.layout:
            notes.add(look.table.origin)
        remarks = look.array.remarks if look.array else look.layout.remarks if look.layout else ()
        notes.add_remarks(remark for remark in remarks if not (joined and remark[0] == EACH_FILE_A_RUN))
    if options.dayfirst is not None:
        return options
    try:
        dayfirst = day_comes_first(np.concatenate([look.date_texts() for look in looks]))
    except AmbiguityError:
        if not options.like or options.like.dayfirst is None:
            with blaming(looks[0].path):
                raise
        dayfirst = options.like.dayfirst if options.like else None
    if dayfirst is not None:
        notes.add(f"Dates have the {'day' if dayfirst else 'month'} first")
    return replace(options, dayfirst=dayfirst)


def _run_files(
    names: list[str], files: list[tuple[Path, ...]], looks: Sequence[Preview], options: ReadOptions
) -> RunFiles:
    tables = [
        (look.table, look.layout)
        for look in looks
        if look.table is not None and look.layout and not look.holds_many
    ]
    # The longest table with each header decides for all, since a short run may show nothing.
    layouts = {table.header: layout for table, layout in sorted(tables, key=lambda pair: len(pair[0]))}
    forms = list(dict.fromkeys(look.form for look in looks if look.form and look.layout))[:_MOST_FORMS]
    size = max((look.path.stat().st_size for look in looks if not look.error), default=0)
    return RunFiles(names, files, options, forms, layouts, file_bytes=size)


def _open_cases(outputs: Sequence[Output], options: ReadOptions, notes: Notes) -> RunSource:
    names = sorted({name for output in outputs for name in output.cases}, key=lambda n: (natural_key(n), n))
    sources = {}
    for output in outputs:
        notes.add("Each run has several files, whose variables were joined", output.label)
        files = [output.cases.get(name, ()) for name in names]
        sources[output.label] = _run_files(names, files, output.looks, options)
        for name, segments in output.cases.items():
            if len(segments) > 1:
                notes.add("Restarts were joined", name)
    if any(output.anonymous for output in outputs):
        notes.add("Unnamed columns are called after their file; if each file is a run, pass --layout run")
    return CaseFiles(sources, clashing(output.variables for output in outputs))


def _open_variables(looks: Sequence[Preview], options: ReadOptions, notes: Notes) -> RunSource:
    labels = name_runs([look.path for look in looks])
    for label in labels:
        notes.add("Files hold other variables of the same runs, and were joined by the runs' names", label)
    if sum(all(map(is_anonymous, look.variables)) for look in looks) > 1:
        notes.add("Variables are called after their file; if the files hold different runs, pass --layout")
    sources = [_open_shares([look], [look.path], options, notes)[0] for look in looks]
    return VariableFiles(dict(zip(labels, sources, strict=True)), clashing(look.variables for look in looks))


def _open_listed(masters: list[Preview], options: ReadOptions, notes: Notes) -> Opened:
    found = [look.master for look in masters if look.master]
    files = [path for master in found for path in master.files]
    for look in masters:
        notes.add("A master table lists the runs and their inputs", look.path.name)
        notes.add_remarks(look.table.remarks if look.table is not None else (), look.path.name)
    names = name_runs(files)
    order = sorted(range(len(files)), key=lambda run: natural_key(names[run]))
    looks = preview_some(files, options)
    options = _settled(looks, options, notes)
    source = _run_files([names[run] for run in order], [(files[run],) for run in order], looks, options)
    frame = pd.concat([master.frame() for master in found])
    roles = {name: role for master in found for name, (role, _) in master.coords.items()}
    source.coords = {name: (role, frame[name].to_numpy()[order]) for name, role in roles.items()}
    return [source], [*(look.path for look in masters), *(path for path in files if path.exists())], options


def _open_shares(
    looks: Sequence[Preview], paths: list[Path], options: ReadOptions, notes: Notes
) -> list[RunSource]:
    """Open files that each hold many curves. Names get the file's in front if they would clash."""
    seen = {look.path: look for look in looks}
    sources: list[RunSource] = []
    shares: dict[str, ArrayFile | TableSource] = {}
    for path, name in zip(paths, name_runs(paths), strict=True):
        look = seen.get(path) or preview_file(path, options, alone=False)
        if look.array:
            shares[name] = look.array
            sources.append(look.array)
        elif look.layout and look.holds_many:
            pieces = Reread(path) if len(look.pieces) == 1 < len(paths) else look.pieces
            shares[name] = SOURCES[look.layout.kind](path, pieces, look.layout, options.dayfirst, notes)
            sources.append(shares[name])
        else:
            sources.append(RunFiles([name], [(path,)], options))
    hashes = [share.name_hashes for share in shares.values() if isinstance(share, TableSource)]
    if len(sources) > 1 and (len(hashes) < len(shares) or pd.Index(np.concatenate(hashes)).has_duplicates):
        notes.add("Each curve's name starts with that of its file")
        for name, share in shares.items():
            share.prefix = name
    for share in shares.values():
        if isinstance(share, TableSource):
            del share.name_hashes  # Too large to send to every worker.
    return sources
