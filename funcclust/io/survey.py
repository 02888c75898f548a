"""Sort the files of a source into runs, tables of curves, and things that are neither."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.io.array_files import ArraySource
from funcclust.io.batch import Source, spread
from funcclust.io.dates import DayOrderError, day_comes_first
from funcclust.io.look import Look, look_at
from funcclust.io.notes import Notes, listing
from funcclust.io.options import AmbiguityError, Options
from funcclust.io.paths import family, name_runs, relative_names
from funcclust.io.pieces import Reread, blaming
from funcclust.io.plan import match_variables
from funcclust.io.restarts import join_restarts
from funcclust.io.run_files import RunFiles
from funcclust.io.table_source import SOURCES, TableSource
from funcclust.io.vocabulary import natural_key

_LOOKS_PER_FAMILY = 8
# Files with more kinds of name than this are not all looked at first. The rest are taken for runs.
_MOST_FAMILIES = 300
_PROSE = re.compile(r"(?i)readme|licen[cs]e|notes?\b|changelog")


def open_sources(
    paths: list[Path], options: Options, notes: Notes
) -> tuple[list[Source], list[Path], Options]:
    """Return the sources among these files, the files that they read, and the options as settled."""
    if len(paths) == 1:
        look = look_at(paths[0], options, alone=True)
        if look.error:
            with blaming(paths[0]):
                raise look.error
        return _open([look], paths, options, notes)
    shown = dict(zip(paths, relative_names(paths), strict=True))
    families: dict[str, list[Path]] = defaultdict(list)
    for path, name in shown.items():
        families[family(name)].append(path)
    looked = sorted(families.values(), key=lambda members: -len(members))[:_MOST_FAMILIES]
    looks = [_look_at_family(members, options) for members in looked]

    masters = [look for group in looks for look in group if look.master]
    listed = {path for look in masters if look.master for path in look.master.files}
    related = [path for members in families.values() if listed.intersection(members) for path in members]
    if listed and 2 * len(listed) >= len(related):
        kin = {path for look in masters for path in families[family(shown[look.path])]} - listed
        masters = [look for path in paths if path in kin and (look := look_at(path, options, False)).master]
        listed |= {path for look in masters if look.master for path in (look.path, *look.master.files)}
        for path in paths:
            if path not in listed:
                notes.add("Set aside, not listed in the master table", shown[path])
        return _open(masters, [look.path for look in masters], options, notes)

    main = _main_kind(looked, looks, options)
    kept, strays = [], set()
    for members, group in zip(looked, looks, strict=True):
        if why := _why_not_runs(group, main, len(members)):
            strays.update(members)
            for path in members:
                notes.add(f"Set aside, {why}", shown[path])
        else:
            kept += group
    paths = [path for path in paths if path not in strays]
    if len(paths) == 1:
        return open_sources(paths, options, notes)
    return _open([main, *(look for look in kept if look is not main)], paths, options, notes)


def _look_at_family(members: Sequence[Path], options: Options) -> list[Look]:
    looks = []
    for i in spread(len(members), 4 * _LOOKS_PER_FAMILY):
        looks.append(look_at(members[i], options, alone=False))
        sound = [look for look in looks if not look.error]
        if len(sound) == _LOOKS_PER_FAMILY or (len(sound) > 1 and looks[-1].holds_many):
            break
    return looks


def _main_kind(families: Sequence[Sequence[Path]], looks: Sequence[Sequence[Look]], options: Options) -> Look:
    """A file of the kind that holds most of the curves."""
    weights: Counter[tuple[object, ...]] = Counter()
    examples: dict[tuple[object, ...], Look] = {}
    for members, group in zip(families, looks, strict=True):
        for look in group:
            if look.variables:
                kind = (look.holds_many, *sorted(name.casefold() for name in look.variables))
                examples.setdefault(kind, look)
                weights[kind] += -(-len(members) // len(group))

    def merit(kind: tuple[object, ...]) -> tuple[bool, bool, int, int]:
        look = examples[kind]
        asked = any(column is not None for column in match_variables(options.wanted, look.variables))
        return (
            asked,
            look.evident or weights[kind] > 2,
            weights[kind] + 2 * look.holds_many,
            look.path.stat().st_size,
        )

    best = max(weights, key=merit, default=None)
    undecided = [look for group in looks for look in group if isinstance(look.error, AmbiguityError)]
    if (
        best is None
        or (len(undecided) > weights[best] and not examples[best].evident)
        or (len(undecided) >= max(2, weights[best]) and len(families[0]) > weights[best])
    ):
        failed = (undecided or [look for group in looks for look in group if look.error] or looks[0])[0]
        with blaming(failed.path):
            raise failed.error or ValueError("it lists too few of the files")
    return examples[best]


def _why_not_runs(group: Sequence[Look], main: Look, size: int) -> str:
    """Why the files of a family are not runs; "" if they are, even broken ones."""
    sound = [look for look in group if look.variables]
    for look in sound:
        shared = sum(column is not None for column in match_variables(main.variables, look.variables))
        # A lone column may be named after its run.
        shared += (
            look.variables[0].casefold() in look.path.stem.casefold()
            and len(look.variables) == len(main.variables) == 1
        )
        alike = look.holds_many == main.holds_many and (look.evident or not main.evident)
        if look is main or (alike and shared):
            return ""
    first = (sound or group)[0]
    if first.master:
        return "a list of some of the files"
    if sound and first.evident:
        return f"other variables than the runs ({listing(first.variables[:3], len(first.variables))}); --variables selects them"
    names = first.table.header.names if first.table is not None and first.table.header.named else ()
    if sound or (names and all(column is None for column in match_variables(main.variables, names))):
        return "a table that is not a run"
    if (
        first.path.suffix.lower() != main.path.suffix.lower()
        or _PROSE.match(first.path.name)
        or (size > 2 and not names)
    ):
        return "not a table of curves"
    return ""


def _open(
    looks: list[Look], paths: list[Path], options: Options, notes: Notes
) -> tuple[list[Source], list[Path], Options]:
    """Open files that are all of the kind of the first look."""
    if looks[0].master:
        return _open_listed(looks, options, notes)
    options = _settled(looks, options, notes)
    if looks[0].holds_many or (looks[0].array and len(paths) == 1):
        return _open_shares(looks, paths, options, notes), paths, options
    runs = join_restarts(paths, options)
    for run, files in runs.items():
        if len(files) > 1:
            notes.add("Restart folders were joined", f"{run.parent.name}/{run.name}")
    names = name_runs(list(runs))
    return [_run_files(names, list(runs.values()), looks, options, notes)], paths, options


def _settled(looks: Sequence[Look], options: Options, notes: Notes) -> Options:
    """Record how the files were understood, and settle the order of day and month from all of them."""
    for look in looks:
        if look.table is not None and look.layout:
            notes.add(look.table.origin)
        notes.add_remarks(look.array.remarks if look.array else look.layout.remarks if look.layout else ())
    if options.dayfirst is not None:
        return options
    try:
        dayfirst = day_comes_first(np.concatenate([look.date_texts() for look in looks]))
    except DayOrderError:
        if not options.like or options.like.dayfirst is None:
            with blaming(looks[0].path):
                raise
        dayfirst = options.like.dayfirst if options.like else None
    if dayfirst is not None:
        notes.add(f"Dates have the {'day' if dayfirst else 'month'} first")
    return replace(options, dayfirst=dayfirst)


def _run_files(
    names: list[str], files: list[tuple[Path, ...]], looks: Sequence[Look], options: Options, notes: Notes
) -> RunFiles:
    tables = [
        (look.table, look.layout)
        for look in looks
        if look.table is not None and look.layout and not look.holds_many
    ]
    # The longest table with each header decides for all, since a short run may show nothing.
    layouts = {table.header: layout for table, layout in sorted(tables, key=lambda pair: len(pair[0]))}
    forms = list(dict.fromkeys(look.form for look in looks if look.form and look.layout))[:_LOOKS_PER_FAMILY]
    size = max((look.path.stat().st_size for look in looks if not look.error), default=0)
    return RunFiles(names, files, options, forms, layouts, file_bytes=size)


def _open_listed(
    masters: list[Look], options: Options, notes: Notes
) -> tuple[list[Source], list[Path], Options]:
    found = [look.master for look in masters if look.master]
    files = [path for master in found for path in master.files]
    for look in masters:
        notes.add("A master table lists the runs and their inputs", look.path.name)
        notes.add_remarks(look.table.remarks if look.table is not None else (), look.path.name)
    names = name_runs(files)
    order = sorted(range(len(files)), key=lambda run: natural_key(names[run]))
    looks = _look_at_family(files, options)
    options = _settled(looks, options, notes)
    source = _run_files(
        [names[run] for run in order], [(files[run],) for run in order], looks, options, notes
    )
    frame = pd.concat(
        [
            pd.DataFrame(
                {name: values for name, (_, values) in master.coords.items()}, range(len(master.files))
            )
            for master in found
        ]
    )
    roles = {name: role for master in found for name, (role, _) in master.coords.items()}
    source.coords = {name: (role, frame[name].to_numpy()[order]) for name, role in roles.items()}
    return [source], [*(look.path for look in masters), *(path for path in files if path.exists())], options


def _open_shares(looks: Sequence[Look], paths: list[Path], options: Options, notes: Notes) -> list[Source]:
    """Open files that each hold many curves. Names get the file's in front if they would clash."""
    seen = {look.path: look for look in looks}
    sources: list[Source] = []
    shares: dict[str, ArraySource | TableSource] = {}
    for path, name in zip(paths, name_runs(paths), strict=True):
        look = seen.get(path) or look_at(path, options, alone=False)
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
