"""The files that commands write, and how to write one so that it is the old one or the whole new one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

RESULT_FILES = ("labels.csv", "centers.csv", "summary.json", "model.nc", "clusters.png", "report.html")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is complete and on disk."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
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
