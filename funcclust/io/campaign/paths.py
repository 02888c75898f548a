"""Find the files of a campaign, and name its runs after them."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from funcclust.io.formats import ema
from funcclust.io.formats.hdf5 import ZARR_MARKERS
from funcclust.io.notes import Notes
from funcclust.io.output import as_text
from funcclust.io.output.manifest import BOOKKEEPING, own_output
from funcclust.io.tables.pieces import CODECS
from funcclust.io.vocabulary import made_unique, natural_key

PathLike = str | os.PathLike[str]
MAX_FILES = 5_000_000
_LEFTOVERS = ("~", ".bak", ".orig", ".old", ".tmp", ".swp")


def list_files(source: PathLike | Iterable[PathLike], notes: Notes) -> list[Path]:
    """Expand folders and globs into absolute paths, each once, in natural order."""
    found: list[str] = []
    items = [source] if isinstance(source, str | os.PathLike) else list(source)
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise ValueError(
                f"Expected a path, not {type(item).__name__}. For runs in memory, use from_runs."
            )
        name = os.path.expanduser(item)
        matches = [name] if os.path.exists(name) else glob.glob(name, recursive=True)
        if not matches:
            raise FileNotFoundError(f"No file or folder matches {name}.")
        for match in map(os.path.abspath, matches):
            if os.path.isdir(match):
                _walk(match, found, notes, set())
            else:
                found.append(match)
    # A result that is named outright, such as the centres, is meant to be read.
    if not (len(items) == 1 and os.path.isfile(items[0])) and (results := own_output(found)):
        found = [name for name in found if name not in results]
        for folder in sorted({os.path.basename(os.path.dirname(name)) for name in results}):
            notes.add("Set aside, funcclust's own output in", folder)
    # The workbench's files make sense only together.
    for folder in [os.path.dirname(name) for name in found if os.path.basename(name) == ema.INPUTS]:
        if len(found) > 1 and ema.is_results(Path(folder)):
            found = [folder, *(name for name in found if not name.startswith(folder + os.sep))]
    if not found:
        raise FileNotFoundError(
            f"There are no files to read in {', '.join(map(str, items)) or 'an empty list'}."
        )
    return [Path(name) for name in sorted(set(found), key=lambda name: (natural_key(name), name))]


def _walk(folder: str, found: list[str], notes: Notes, seen: set[str]) -> None:
    real = os.path.realpath(folder)
    if real in seen:  # A link leads back to a folder that is being read.
        return
    seen.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        notes.add(f"Set aside, a folder that cannot be read ({error.strerror})", folder)
        return
    if any(entry.name in ZARR_MARKERS for entry in entries):
        found.append(folder)
    else:
        for entry in (entry for entry in entries if entry.name not in BOOKKEEPING):
            if entry.name.startswith((".", "~$", "__")) or entry.name.endswith(_LEFTOVERS):
                notes.add("Set aside, hidden or temporary", entry.name)
            elif entry.is_dir():
                _walk(entry.path, found, notes, seen)
            elif entry.is_file() or not os.path.exists(entry.path):  # A dead link is a broken run.
                found.append(entry.path)
    if len(found) > MAX_FILES:
        raise ValueError(f"There are more than {MAX_FILES:,} files. Read the campaign in parts.")


def relative_names(paths: Sequence[PathLike]) -> list[str]:
    """Return the paths, less the folders that all share."""
    return _without_shared_parts([as_text(path).replace(os.sep, "/") for path in paths])


def _without_shared_parts(names: list[str]) -> list[str]:
    shared = os.path.commonprefix(names).rfind("/") + 1  # noqa: RUF071
    return [name[shared:] for name in names]


def name_runs(paths: Sequence[PathLike]) -> list[str]:
    """Return the paths, less the folders, the file name and the extension that all share.

    >>> name_runs(["study/case7/out/a.csv", "study/case8/out/a.csv"]), name_runs(["x/1.5.csv", "x/2.CSV"])
    (['case7', 'case8'], ['1.5', '2'])
    """
    names = relative_names(paths)
    names = [os.path.splitext(name)[0] if name.endswith(tuple(CODECS)) else name for name in names]
    folders = [name[::-1] for name in _without_shared_parts([name[::-1] for name in names])]
    if folders != names:
        return made_unique(folders)
    stems, suffixes = zip(*map(os.path.splitext, names), strict=True)
    shared = len({suffix.lower() for suffix in suffixes}) == 1 and not suffixes[0][1:].isdigit()
    return made_unique(stems if shared else names)


def name_pattern(name: str) -> str:
    """Return what the relative paths of a campaign's runs have in common: all but their numbers."""
    return re.sub(r"[-+]?[^\W_]*\d(?:[^\W_]|[.+-](?=\d))*", "#", name).lower()
