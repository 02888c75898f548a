"""The state of a long command, from which it goes on after being killed."""

import hashlib
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from funcclust.cli.arguments import Resources
from funcclust.cli.outputs import Results
from funcclust.io.output import CHECKPOINT
from funcclust.model import storage


class Checkpoint:
    """The `state` of a command. It is saved now and then, and holds only for the same files and options.

    A command that holds its curves in memory never saves one (`saves` is false), but it still must not
    spoil the unfinished work of another.
    """

    def __init__(
        self, folder: Results, files: list[Path], options: dict[str, Any], resources: Resources, saves: bool
    ) -> None:
        self._folder, self._seconds, self._saved = folder, resources.checkpoint_seconds, time.monotonic()
        self.state = storage.Saved()
        stored = storage.read_checkpoint(folder.checkpoint)
        folder.resumable = stored is not None
        if stored is None and not saves:
            return
        self._key = {"files": _digest(files), **{name: repr(value) for name, value in options.items()}}
        if stored is None:
            folder.claim([CHECKPOINT])
            folder.checkpoint.unlink(missing_ok=True)
            return
        key, shown = stored.progress["key"], folder.shown / CHECKPOINT
        changed = [name for name in key if key.get(name) != self._key.get(name)]
        if resources.restart or (changed and folder.force):
            folder.discard_checkpoint()
        elif changed:
            raise ValueError(
                f"{shown} is the checkpoint of an unfinished run with other input or options (changed: "
                f"{', '.join(changed)}). Repeat that command, give another --out, or pass --restart."
            )
        elif saves:
            self.state = stored
            print(f"Resuming from {shown}", file=sys.stderr)

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved >= self._seconds

    def save(self, progress: dict[str, Any], **parts: Any) -> None:
        """Add to the progress, replace these parts of the state, and write the whole."""
        progress = self.state.progress | progress | {"key": self._key}
        self.state = replace(self.state, progress=progress, **parts)
        # The folder of drafts also tells the reader that this checkpoint is no run.
        self._folder.drafts.mkdir(parents=True, exist_ok=True)
        storage.write(self._folder.checkpoint, self.state)
        self._folder.resumable = True
        self._saved = time.monotonic()


def refuse_unfinished(folder: Results) -> None:
    """Keep a command that never resumes out of a folder where another is unfinished, unless it is forced."""
    folder.resumable = storage.read_checkpoint(folder.checkpoint) is not None
    if folder.resumable and not folder.force:
        raise ValueError(
            f"{folder.shown / CHECKPOINT} is the checkpoint of an unfinished run. Repeat that command, give "
            "another --out, or pass --force to discard it."
        )
    folder.discard_checkpoint()


def _digest(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            facts = file.stat()
            digest.update(repr((str(file.absolute()), facts.st_size, facts.st_mtime_ns)).encode())
    return digest.hexdigest()
