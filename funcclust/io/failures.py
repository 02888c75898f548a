"""The ways in which a file fails to be read, and how they are told."""

import csv
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from funcclust.cautions import AmbiguityError

# Decoders of compressed chunks raise RuntimeError, and NumPy raises EOFError for an empty file.
READ_ERRORS = (
    ValueError,
    OSError,
    RuntimeError,
    EOFError,
    pa.ArrowException,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    csv.Error,
)


class NotATable(ValueError):
    """Text that holds no table, and that no known format announces."""

    def __str__(self) -> str:
        return f"it is not a table: {super().__str__()}"


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Make any failure to read name the file."""
    try:
        yield
    except AmbiguityError as error:
        raise AmbiguityError(error if str(path) in str(error) else f"{path}: {error}") from error
    except READ_ERRORS as error:
        if str(path) in str(error) and isinstance(error, ValueError | OSError):
            raise
        raise ValueError(f"Cannot read {path}: {error}") from error


def reason(error: Exception) -> str:
    """Why a file cannot be read, without its name, so that files with one fault share a note."""
    cause = error.__cause__ if str(error).startswith("Cannot read") else error
    told = (isinstance(cause, OSError) and cause.strerror) or str(cause)
    return told.partition(" It begins:")[0]
