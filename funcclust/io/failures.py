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


class UnclearLayout(AmbiguityError):
    """A table that can be read in several ways. Its arguments are its first lines and those readings."""

    summary = "It is not clear how this table holds its curves."

    def __str__(self) -> str:
        first_lines, readings = ("".join(f"\n    {line}" for line in lines) for lines in self.args)
        ask = "Choose a reading with these options, which have the same names in Python:"
        return f"{self.summary} It begins:{first_lines}\n{ask}{readings}"


class UnreadableFile(ValueError):
    """A failure whose message names the file. Its cause is the fault itself."""


class AmbiguousFile(UnreadableFile, AmbiguityError):
    """A question whose message names the file."""


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Make any failure to read name the file."""
    try:
        yield
    except READ_ERRORS as error:
        if isinstance(error, UnreadableFile) or (isinstance(error, OSError) and error.filename):
            raise
        if isinstance(error, AmbiguityError):
            raise AmbiguousFile(f"{path}: {error}") from error
        raise UnreadableFile(f"Cannot read {path}: {error}") from error


def reason(error: Exception) -> str:
    """Say why a file cannot be read, without its name, so that files with one fault share a note."""
    cause = error.__cause__ if isinstance(error, UnreadableFile) else error
    if isinstance(cause, UnclearLayout):
        return cause.summary
    return (isinstance(cause, OSError) and cause.strerror) or str(cause)
