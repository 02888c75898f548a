"""Turn the files that were found to hold curves into sources."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.cautions import AmbiguityError
from funcclust.curves.dates import day_comes_first
from funcclust.io.batch import RunSource, spread
from funcclust.io.failures import READ_ERRORS, naming_file
from funcclust.io.finding.cases import FileKind
from funcclust.io.finding.paths import name_runs
from funcclust.io.finding.preview import Preview, preview_file, preview_some
from funcclust.io.finding.restarts import join_restarts
from funcclust.io.finding.survey import ChosenFiles
from funcclust.io.formats.array_file import ArrayFile
from funcclust.io.formats.registry import is_text_file, read_table
from funcclust.io.notes import Notes, Remark, Topic
from funcclust.io.options import ReadOptions
from funcclust.io.sources.joining import CaseFiles, VariableFiles, clashing
from funcclust.io.sources.run_files import RunFiles
from funcclust.io.sources.table_source import SOURCES, TableSource
from funcclust.io.tables.cells import likely_mark
from funcclust.io.tables.form import TextForm
from funcclust.io.tables.pieces import LazyPieces, first_bytes
from funcclust.io.tables.text import decode_text, head_form
from funcclust.io.vocabulary import natural_key

# The sources, the files that they read, and the options as those files settled them.
Opened = tuple[list[RunSource], list[Path], ReadOptions]
_MOST_FORMS = 8
_FILES_PROBED = 32
_DOUBTFUL = re.compile(rb'(?<![\d.,])[1-9]\d{0,2}(?:,\d{3}["\s;|]|\.\d{3}[;\r\n])')


def open_sources(found: ChosenFiles, options: ReadOptions, notes: Notes) -> Opened:
    previews, paths = found.previews, found.paths
    if previews[0].master:
        return _open_listed(previews, options, notes)
    options = _settled(previews, options, notes, joined=bool(found.outputs))
    if found.outputs:
        return [_open_cases(found.outputs, options, notes)], paths, options
    if found.by_variable:
        return [_open_variables(previews, options, notes)], paths, options
    if previews[0].holds_many or (previews[0].array and len(paths) == 1):
        return _open_shares(previews, paths, options, notes), paths, options
    runs = join_restarts(paths, options)
    for run, files in runs.items():
        if len(files) > 1:
            notes.add("Restarts were joined", f"{run.parent.name}/{run.name}")
    names = name_runs(list(runs))
    return [_run_files(names, list(runs.values()), previews, options)], paths, options


def _settled(
    previews: Sequence[Preview], options: ReadOptions, notes: Notes, joined: bool = False
) -> ReadOptions:
    """Record how the files were understood, and settle the order of day and month from all of them."""
    for preview in previews:
        if preview.table is not None and preview.roles:
            notes.add(preview.table.origin)
        remarks = preview.array.remarks if preview.array else preview.roles.remarks if preview.roles else ()
        notes.add_remarks(remark for remark in remarks if not (joined and remark.topic is Topic.FILE_IS_RUN))
    if options.dayfirst is not None:
        return options
    try:
        dayfirst = day_comes_first(np.concatenate([preview.date_texts() for preview in previews]))
    except AmbiguityError:
        if not options.like or options.like.dayfirst is None:
            with naming_file(previews[0].path):
                raise
        dayfirst = options.like.dayfirst if options.like else None
    if dayfirst is not None:
        notes.add(f"Dates have the {'day' if dayfirst else 'month'} first")
    return replace(options, dayfirst=dayfirst)


def _run_files(
    names: list[str], files: list[tuple[Path, ...]], previews: Sequence[Preview], options: ReadOptions
) -> RunFiles:
    tables = [
        (preview.table, preview.roles)
        for preview in previews
        if preview.table is not None and preview.roles and not preview.holds_many
    ]
    # The longest table with each header decides for all, since a short run may show nothing.
    known_roles = {table.header: roles for table, roles in sorted(tables, key=lambda pair: len(pair[0]))}
    texts = (preview.table for preview in previews if preview.roles and is_text_file(preview.path))
    forms = list(dict.fromkeys(table.form for table in texts if table is not None and table.form))
    size = max((preview.path.stat().st_size for preview in previews if not preview.error), default=0)
    return RunFiles(names, files, options, forms[:_MOST_FORMS], known_roles, file_bytes=size)


def _open_cases(outputs: Sequence[FileKind], options: ReadOptions, notes: Notes) -> RunSource:
    names = sorted({name for output in outputs for name in output.cases}, key=lambda n: (natural_key(n), n))
    sources = {}
    for output in outputs:
        notes.add("Each run has several files, whose variables were joined", output.label, Topic.WARNING)
        files = [output.cases.get(name, ()) for name in names]
        sources[output.label] = _run_files(names, files, output.previews, options)
        for name, segments in output.cases.items():
            if len(segments) > 1:
                notes.add("Restarts were joined", name)
    if any(output.anonymous for output in outputs):
        told = "Unnamed columns are called after their file; if each file is a run, pass --layout run"
        notes.add(told, topic=Topic.WARNING)
    return CaseFiles(sources, clashing(output.variables for output in outputs))


def _open_variables(previews: Sequence[Preview], options: ReadOptions, notes: Notes) -> RunSource:
    labels = name_runs([preview.path for preview in previews])
    told = "Files hold other variables of the same runs, and were joined by the runs' names"
    notes.add_remarks(Remark(told, label, Topic.WARNING) for label in labels)
    if sum(preview.anonymous for preview in previews) > 1:
        told = "Variables are called after their file; if the files hold different runs, pass --layout"
        notes.add(told, topic=Topic.WARNING)
    sources = [_open_shares([preview], [preview.path], options, notes)[0] for preview in previews]
    clashes = clashing(preview.variables for preview in previews)
    return VariableFiles(dict(zip(labels, sources, strict=True)), clashes)


def _open_listed(masters: list[Preview], options: ReadOptions, notes: Notes) -> Opened:
    found = [preview.master for preview in masters if preview.master]
    files = [path for master in found for path in master.files]
    for preview in masters:
        notes.add("A master table lists the runs and their inputs", preview.path.name)
        notes.add_remarks(preview.table.remarks if preview.table is not None else (), preview.path.name)
    names = name_runs(files)
    order = sorted(range(len(files)), key=lambda run: natural_key(names[run]))
    previews = preview_some(files, options)
    options = _settled(previews, options, notes)
    source = _run_files([names[run] for run in order], [(files[run],) for run in order], previews, options)
    frame = pd.concat([master.frame[list(master.roles)] for master in found])
    roles = {name: role for master in found for name, role in master.roles.items()}
    source.coords = {name: (role, frame[name].to_numpy()[order]) for name, role in roles.items()}
    return [source], [preview.path for preview in masters] + list(filter(Path.exists, files)), options


def _open_shares(
    previews: Sequence[Preview], paths: list[Path], options: ReadOptions, notes: Notes
) -> list[RunSource]:
    """Open files that each hold many curves. Names get the file's in front if they would clash."""
    seen = {preview.path: preview for preview in previews}
    sources: list[RunSource] = []
    shares: dict[str, ArrayFile | TableSource] = {}
    for path, name in zip(paths, name_runs(paths), strict=True):
        preview = seen.get(path) or preview_file(path, options, alone=False)
        if preview.array and not preview.holds_many and preview.variables != previews[0].variables:
            preview = preview_file(path, options, alone=True)  # A small last file holds runs too.
        if isinstance(preview.error, AmbiguityError):
            with naming_file(path):
                raise preview.error
        if preview.array:
            shares[name] = preview.array
            sources.append(preview.array)
        elif preview.roles and preview.holds_many:
            reread = LazyPieces([path], partial(read_table, options=options))
            pieces = reread if len(preview.pieces) == 1 < len(paths) else preview.pieces
            shares[name] = SOURCES[preview.roles.kind](path, pieces, preview.roles, options.dayfirst, notes)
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
            del share.name_hashes  # They are too large to send to every worker.
    return sources


def usual_decimal(paths: Sequence[Path], options: ReadOptions) -> str | None:
    """Return the campaign's decimal mark, for files that do not show theirs; None if all do."""
    if len(paths) < 2 or options.decimal or options.reader:
        return None
    heads = []
    for i in spread(len(paths), _FILES_PROBED):
        with suppress(*READ_ERRORS):
            heads.append(first_bytes(paths[i]))
    # A point separates thousands only in files whose cells are separated by semicolons.
    if not any(
        _DOUBTFUL.search(head) and (b";" in head or b"." not in head or b'"' in head) for head in heads
    ):
        return None
    forms: list[TextForm] = []
    for head in heads:
        with suppress(*READ_ERRORS):
            forms.append(head_form(decode_text(head.rpartition(b"\n")[0], options.encoding), options))
    unmarked = [form for form in forms if re.search("[.,]", "".join(map("".join, form.unmarked)))]
    if not unmarked:
        return None
    delimiter = unmarked[0].dialect.delimiter
    alike = [form for form in forms if form.dialect.delimiter == delimiter]
    if shown := Counter(form.decimal for form in alike if not form.unmarked):
        return shown.most_common(1)[0][0]
    columns = zip_longest(*(form.unmarked for form in alike), fillvalue=())
    return likely_mark((sum(cells, ()) for cells in columns), delimiter)
