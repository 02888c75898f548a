"""The state of a long command, from which it goes on after being killed."""

import hashlib
import sys
import time
from pathlib import Path
from typing import Any

from funcclust.cli.arguments import Resources
from funcclust.cli.outputs import Folder
from funcclust.pipeline.storage import read_state, write_state


class Checkpoint:
    """A dictionary that is saved now and then, and is valid only for the same files and options."""

    def __init__(
        self, folder: Folder, files: list[Path], options: dict[str, Any], resources: Resources
    ) -> None:
        self._folder, self._seconds, self._saved = folder, resources.checkpoint_seconds, time.monotonic()
        self.path = folder.path / "checkpoint.nc"
        folder.leftovers.append(self.path)
        self._key = {"files": _digest(files), **{name: repr(value) for name, value in options.items()}}
        self.state: dict[str, Any] = {}
        if resources.restart or not self.path.exists():
            return
        try:
            stored = read_state(self.path)
        except ValueError as error:
            raise ValueError(f"{error} To begin again, pass --restart.") from error
        key = stored.get("key", {})
        if changed := [name for name in self._key | key if key.get(name) != self._key.get(name)]:
            raise ValueError(
                f"{self.path} is the checkpoint of an unfinished run with other input or options (changed: "
                f"{', '.join(changed)}). Repeat that command, give another --out, or pass --restart."
            )
        self.state = stored["state"]
        print(f"Resuming from {self.path}", file=sys.stderr)

    @property
    def due(self) -> bool:
        """Whether it is time to save."""
        return time.monotonic() - self._saved >= self._seconds

    def save(self, **state: Any) -> None:
        """Replace these entries, and write the whole."""
        self.state |= state
        self._folder.path.mkdir(parents=True, exist_ok=True)
        write_state(self.path, {"key": self._key, "state": self.state})
        self._saved = time.monotonic()


def _digest(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            facts = file.stat()
            digest.update(repr((str(file.absolute()), facts.st_size, facts.st_mtime_ns)).encode())
    return digest.hexdigest()
