"""The hidden record, in an output folder, of what wrote each file and of the file's content then."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from funcclust.io.output import MANIFEST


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
