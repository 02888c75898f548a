"""The names of files, and how to write one so that it is the old one or the whole new one.

`folder` does the same for several files at once, and guards the files of others.
"""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

RESULT_FILES = ("labels.csv", "centers.csv", "summary.json", "model.nc", "clusters.png", "report.html")
ANY_RESULTS = (
    *RESULT_FILES,
    "validation.png",
    "sensitivity.png",
    "sensitivity.csv",
    "predictions.csv",
    "suggested.csv",
)
CHECKPOINT = "checkpoint.nc"
MANIFEST = ".funcclust.json"
LOCK = ".funcclust.lock"
UNFINISHED = ".unfinished"
RESULT_DRAFTS = "funcclust-results"  # This folder lies within UNFINISHED.

# Python holds each byte of a file name that is not UTF-8 as a lone surrogate, which no file can store.
_LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}


def as_text(name: str | os.PathLike[str]) -> str:
    r"""Return a file name as valid text. Bytes that are not UTF-8 are read as Latin-1.

    >>> as_text(b"caf\xe9.csv".decode(errors="surrogateescape"))
    'café.csv'
    """
    text = os.fspath(name)
    return text if text.isascii() else text.translate(_LATIN_1)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is complete and on disk.

    As with `open`, a link is followed, permissions are kept and a write-protected file is refused.
    """
    named = Path(path).expanduser()
    if named.exists() and not named.is_file():  # A pipe or a device is written to, never replaced.
        with named.open("wb") as stream:
            yield stream
        return
    target = named.resolve()
    draft = target.with_name(f".funcclust-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                if not os.access(target, os.W_OK):
                    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft)):
            raise
        raise OSError(
            error.errno, f"Cannot write {path}: {error.strerror}. Any earlier file is unchanged"
        ) from error
    finally:
        draft.unlink(missing_ok=True)
