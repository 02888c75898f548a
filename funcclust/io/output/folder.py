"""An output folder, in which a writer replaces only what it wrote itself and nobody has edited since.

The old files are all moved aside before the first new one is moved in, so the folder never shows some of
each. A journal beside the drafts exists for as long as the exchange is incomplete, and `undo` follows it.
"""

import json
import logging
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from funcclust.io.output import LOCK, MANIFEST, UNFINISHED, replacing
from funcclust.io.output.manifest import Entry, content_hash, manifest_bytes, read_manifest
from funcclust.words import listing

_DRAFTS_PREFIX = "funcclust-"
_JOURNAL = ".journal.json"
_REPLACED = ".replaced"


class Folder:
    """A folder that is locked for the length of a ``with`` block, and whose files change all at once.

    `claim` the names before the work, write each `draft`, and `publish` them.
    The folder is made if need be, and removed again if nothing is published. The manifest records the files
    under the `writer`, such as "cluster". With `force`, the files of others are replaced too.
    """

    drafts_name = _DRAFTS_PREFIX + "files"
    waits = True  # Whether to wait for another writer, or to refuse.

    def __init__(self, path: Path, writer: str, force: bool = False) -> None:
        self.path, self.writer, self.force = path.absolute(), writer, force
        self.shown = path  # Messages give the path as the user wrote it.
        self.own_writers = {writer}
        self.drafts = self.path / UNFINISHED / self.drafts_name
        self.resumable = False  # Whether a later command will go on from the drafts.
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        for needed in (self.shown, self.shown / UNFINISHED):
            if os.path.lexists(needed) and not needed.is_dir():
                raise NotADirectoryError(
                    f"{needed} is a file, where a folder is needed. Give another folder."
                )
        with ExitStack() as exits:
            for absent in reversed([path for path in (self.path, *self.path.parents) if not path.exists()]):
                exits.callback(_attempt, absent.rmdir)
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock(exits)
            for drafts in self.drafts.parent.glob(_DRAFTS_PREFIX + "*"):
                undo(self.path, drafts)
            exits.callback(self._clean_up)
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def _lock(self, exits: ExitStack) -> None:
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / LOCK)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            busy = f"Another funcclust command is writing in {self.shown}."
            if not self.waits:
                raise BlockingIOError(f"{busy} Wait until it ends, or give another --out.") from None
            logging.getLogger("funcclust").warning("%s Waiting until it ends.", busy)
            lock.acquire()
        exits.callback(lock.release)
        # The file is removed while still held: filelock makes whoever then locks it try again.
        # Windows forbids this, and there the release removes it.
        exits.callback(_attempt, (self.path / LOCK).unlink)

    def _clean_up(self) -> None:
        # Beside a journal, the drafts hold old files that `undo` has yet to put back.
        if self.drafts.exists() and not (self.resumable or (self.drafts / _JOURNAL).exists()):
            shutil.rmtree(self.drafts, ignore_errors=True)
            _attempt(self.drafts.parent.rmdir)

    def recorded(self) -> dict[str, Entry]:
        """Return the manifest's entries for the files that are still there."""
        entries = read_manifest(self.path)
        return {name: entry for name, entry in entries.items() if os.path.lexists(self.path / name)}

    def listed(self, subfolder: str) -> list[str]:
        """Return the names, relative to this folder, of all that a subfolder holds but hidden files."""
        return sorted(f"{subfolder}/{path.name}" for path in (self.path / subfolder).glob("[!.]*"))

    def claim(self, names: Iterable[str], neighbours: Iterable[str] = ()) -> None:
        """Refuse unless the files `names` may be replaced or removed, and nothing else is in the way.

        `neighbours` are files that the new ones would be mixed with. Force leaves them as they are.
        """
        present = [name for name in names if os.path.lexists(self.path / name)]
        for name in present:
            if (self.path / name).is_dir() and not (self.path / name).is_symlink():
                raise FileExistsError(f"{self.shown / name} is a folder. Move it, or write somewhere else.")
        if self.force:
            return
        entries = read_manifest(self.path)
        foreign = [name for name in self.listed(UNFINISHED) if not Path(name).name.startswith(_DRAFTS_PREFIX)]
        in_the_way = dict.fromkeys([*present, *neighbours, *foreign])
        objections = {name: self._objection(name, entries.get(name)) for name in in_the_way}
        if found := [f"{self.shown / name} ({why})" for name, why in objections.items() if why]:
            raise FileExistsError(
                f"{self.writer} would overwrite, remove or mix its files with {listing(found)}. Give another "
                "folder or name, or pass --force (in Python, force=True) to go ahead."
            )

    def _objection(self, name: str, entry: Entry | None) -> str:
        """Say why a file must stay, or return "" if replacing it loses nothing."""
        path = self.path / name
        if entry is None or entry.writer not in self.own_writers:
            draft = content_hash(self.drafts / name)
            if draft and draft == content_hash(path):
                return ""
            return f"written by {entry.writer}" if entry else "not recorded as funcclust's"
        if content_hash(path) != entry.sha256:
            return "edited since it was written"
        return "" if path.stat().st_mode & stat.S_IWUSR else "write-protected"

    def draft(self, name: str) -> Path:
        """Return where to write a file until it is published."""
        path = self.drafts / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name: str, content: bytes) -> None:
        with replacing(self.draft(name)) as file:
            file.write(content)

    def publish(self, names: Sequence[str], stale: Sequence[str] = ()) -> None:
        """Put these drafts in place and remove the `stale` files, or else change nothing."""
        self.claim([*names, *stale])  # A file may have appeared, or been edited, during the work.
        hashes = {name: content_hash(self.drafts / name) for name in names}
        entries = self.recorded() | {name: Entry(self.writer, sha256) for name, sha256 in hashes.items()}
        self.write(MANIFEST, manifest_bytes({name: entries[name] for name in entries if name not in stale}))
        swap(self.path, self.drafts, hashes | {MANIFEST: content_hash(self.drafts / MANIFEST)}, stale)


def _attempt(remove: Callable[[], None]) -> None:
    with suppress(OSError):  # A folder that is not empty, or a file that is in use, stays.
        remove()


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


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
