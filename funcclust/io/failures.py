"""The ways in which a file fails to be read, and how they are told."""

import csv
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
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
_ANSWERS_SHOWN, _WIDEST_OPTIONS = 12, 60


class NotATable(ValueError):
    """Text that holds no table, and that no known format announces."""

    def __str__(self) -> str:
        return f"it is not a table: {super().__str__()}"


def choice(doubt: str, answers: Mapping[str, str]) -> AmbiguityError:
    """Return a question that shows the options of each answer, and what that answer gives."""
    width = min(max(map(len, answers)), _WIDEST_OPTIONS)
    lines = [f"    {options:{width}}   {outcome}" for options, outcome in answers.items()]
    rest = [f"    and {len(lines) - _ANSWERS_SHOWN:,} more"] * (len(lines) > _ANSWERS_SHOWN)
    ask = "Choose a reading with these options, which have the same names in Python:"
    return AmbiguityError("\n".join([doubt, ask, *lines[:_ANSWERS_SHOWN], *rest]))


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
    if isinstance(cause, AmbiguityError):
        return str(cause).partition(". ")[0].partition("\n")[0]
    return (isinstance(cause, OSError) and cause.strerror) or str(cause)
