"""Exchange several files of a folder for their drafts: all of them, or none.

The old files are all moved aside before the first new one is moved in, so the folder never shows some of
each. A journal beside the drafts exists for as long as the exchange is incomplete, and `undo` follows it.
"""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from funcclust.io.output import replacing
from funcclust.io.output.manifest import content_hash

_JOURNAL = ".journal.json"
_REPLACED = ".replaced"


def swap(folder: Path, drafts: Path, new: Mapping[str, str | None], stale: Iterable[str]) -> None:
    """Move in the drafts that `new` maps to their hashes, and remove the files named in `stale`."""
    with replacing(drafts / _JOURNAL) as journal:
        journal.write(json.dumps(new).encode())
    try:
        for name in [*new, *stale]:
            if name in new and (folder / name).is_file():
                shutil.copymode(folder / name, drafts / name)
            if os.path.lexists(folder / name):
                _move(folder / name, drafts / _REPLACED / name)
        for name in new:
            _move(drafts / name, folder / name)
    except BaseException as error:
        undo(folder, drafts)
        if not isinstance(error, OSError):
            raise
        raise OSError(
            error.errno,
            f"Cannot replace {folder / name}: {error.strerror}. Close any program that holds it open, and "
            "run the command again. The earlier files are unchanged",
        ) from error
    (drafts / _JOURNAL).unlink()
    shutil.rmtree(drafts / _REPLACED, ignore_errors=True)


def undo(folder: Path, drafts: Path) -> None:
    """Take back an incomplete exchange, if there is one. This can itself be interrupted and repeated."""
    journal, replaced = drafts / _JOURNAL, drafts / _REPLACED
    if journal.exists():
        for name, sha256 in json.loads(journal.read_bytes()).items():
            # The hash spares a file that someone has changed since.
            if not (drafts / name).exists() and content_hash(folder / name) == sha256:
                _move(folder / name, drafts / name)
        for old in list(replaced.rglob("*")):
            place = folder / old.relative_to(replaced)
            if (old.is_symlink() or old.is_file()) and not os.path.lexists(place):
                _move(old, place)
        journal.unlink()
    if replaced.exists():
        shutil.rmtree(replaced)


def interrupted(drafts: Path) -> bool:
    """Tell whether the drafts hold old files that `undo` has yet to put back."""
    return (drafts / _JOURNAL).exists()


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
