"""Recognise funcclust's own files, by a hidden record of what wrote each one and of its content then."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from funcclust.io.output import (
    ANY_RESULTS,
    CHECKPOINT,
    LOCK,
    MANIFEST,
    RESULT_DRAFTS,
    RESULT_FILES,
    UNFINISHED,
)

BOOKKEEPING = (MANIFEST, LOCK)
_NAMES = {*ANY_RESULTS, CHECKPOINT, *BOOKKEEPING}
_SUMMARY = "summary.json"
_HEAD_BYTES = 1 << 16


class Entry(NamedTuple):
    """What is known of one file."""

    writer: str
    sha256: str | None


def read_manifest(folder: Path) -> dict[str, Entry]:
    """Return the entries by file name. A missing or damaged manifest vouches for no file."""
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        return {name: Entry(entry["writer"], entry["sha256"]) for name, entry in stored["files"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def manifest_bytes(entries: dict[str, Entry]) -> bytes:
    files = {name: entry._asdict() for name, entry in entries.items()}
    return json.dumps({"files": files}, indent=1).encode() + b"\n"


def content_hash(path: Path) -> str | None:
    """Return the SHA-256 of a plain file, and None for a link, a folder or a missing file."""
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def own_output(paths: Iterable[str]) -> set[str]:
    """Return the files that a command wrote. Names are no proof, since a simulation may use them too."""
    named = [os.path.split(path) for path in paths if os.path.basename(path) in _NAMES]
    ours = {folder: {*result_names(Path(folder)), *BOOKKEEPING} for folder in {folder for folder, _ in named}}
    for folder, names in ours.items():
        if os.path.isdir(Path(folder, UNFINISHED, RESULT_DRAFTS)):
            names.add(CHECKPOINT)
    return {os.path.join(folder, name) for folder, name in named if name in ours[folder]}


def result_names(folder: Path) -> list[str]:
    """Return the result files that are funcclust's: those in the manifest, or all if only a summary tells."""
    recorded = read_manifest(folder)
    if _SUMMARY not in recorded and _holds_summary(folder):
        return list(RESULT_FILES)
    return [name for name in ANY_RESULTS if name in recorded]


def _holds_summary(folder: Path) -> bool:
    try:
        with (folder / _SUMMARY).open("rb") as file:
            return b'"n_clusters":' in file.read(_HEAD_BYTES)
    except OSError:
        return False
