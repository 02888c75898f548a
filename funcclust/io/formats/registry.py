"""Open a file by the rules of the format that it announces. Any other file is tried as a text table."""

import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pandas as pd

from funcclust.cautions import Caution
from funcclust.io.batch import Batch
from funcclust.io.formats import (
    ema,
    energyplus,
    hdf5,
    iamc,
    lammps,
    matlab,
    netcdf,
    netlogo,
    numpy_file,
    parquet,
    spice,
    ts,
    workbook,
)
from funcclust.io.options import ReadOptions
from funcclust.io.sources.file_source import FileSource, HeldFile
from funcclust.io.sources.runs import as_batches
from funcclust.io.tables.fills import without_fills
from funcclust.io.tables.form import TextForm
from funcclust.io.tables.pieces import SMALL_FILE_BYTES, LazyPieces, Pieces, first_bytes, open_text
from funcclust.io.tables.pivot import column_called, pivoted, turned, variable_column, with_components
from funcclust.io.tables.table import Table, check_size, from_frame, stack
from funcclust.io.tables.text import body_under, parse_regular

ENTRY_POINT = "funcclust.formats"


@dataclass(frozen=True)
class Format:
    """A kind of file. A package adds one by naming it in an entry point of the group ``funcclust.formats``.

    Attributes
    ----------
    name
        What messages call it.
    read
        A function of a path and the options of ``read``, such as ``options.group``. It returns a `Run`,
        a list of them, a mapping from their names, or a DataFrame.
    signature
        A function that tells from the first 16 kB of a file whether it has this format.
    suffixes
        The extensions, in lower case, of files that have it even if they lack the signature.
    """

    name: str
    read: Callable[[Path, ReadOptions], Any]
    signature: Callable[[bytes], object] = lambda head: False
    suffixes: tuple[str, ...] = ()


_TEXT = Format("text", open_text)
_EMA = Format("EMA Workbench", ema.read, ema.SIGNATURE.match)
_HDF5 = Format("HDF5 and Zarr", hdf5.read, hdf5.SIGNATURE.match, (".h5", ".hdf5", ".zarr"))
_BUILT_IN = (
    Format("workbooks", workbook.read, suffixes=(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
    Format("Parquet", parquet.read, parquet.SIGNATURE.match, (".parquet", ".pq")),
    Format("NumPy", numpy_file.read, suffixes=(".npy", ".npz")),
    Format("NetCDF and Exodus", netcdf.read, netcdf.SIGNATURE.match, netcdf.SUFFIXES),
    _HDF5,
    Format("MATLAB and Modelica", matlab.read, matlab.SIGNATURE.match, (".mat",)),
    Format("SPICE", spice.read, spice.announces),
    Format("LAMMPS", lammps.read, lammps.SIGNATURE.search),
    Format("NetLogo", netlogo.read, netlogo.SIGNATURE.match),
    _EMA,
    Format("EnergyPlus", energyplus.read, energyplus.SIGNATURE.match),
    Format(".ts", ts.read, ts.SIGNATURE.match),
)


@cache
def formats() -> tuple[Format, ...]:
    """Return all formats. Those of other packages come first, so that they can take over a kind of file."""
    added = []
    for entry in entry_points(group=ENTRY_POINT):
        try:
            if not isinstance(known := entry.load(), Format):
                raise TypeError("it is no funcclust.io.Format")
            added.append(known)
        except Exception as error:  # A broken package must not keep other files from being read.
            warnings.warn(f"The format {entry.name!r} cannot be loaded: {error}", Caution, stacklevel=1)
    return (*added, *_BUILT_IN)


def is_text_file(path: Path) -> bool:
    """Tell whether its extension leaves open that it is text."""
    suffix = path.suffix.lower()
    return not any(suffix in known.suffixes for known in formats())


def open_file(path: Path, options: ReadOptions) -> Pieces | FileSource:
    """Open a file as runs, or as the pieces of a table whose layout is still to be found."""
    content = _content(path, options)
    if not (isinstance(content, list) and isinstance(content[0], Batch)):
        return content  # type: ignore[no-any-return]
    origin = "IAMC" if (known := _format_of(path, options)) is _TEXT else known.name
    return HeldFile(path, options, origin, content, partial(_content, path, options))


def read_familiar(paths: list[Path], forms: list[TextForm], options: ReadOptions) -> dict[Path, Table]:
    """Return the tables of those files that have one of these forms and no flaw. They are parsed together."""
    raws = {}
    for path in filter(is_text_file, paths if forms else ()):
        with (
            suppress(OSError),
            open(path, "rb", buffering=0) as file,
        ):  # It fails again when read alone.
            if os.fstat(file.fileno()).st_size <= SMALL_FILE_BYTES:
                raws[path] = file.readall()
    tables: dict[Path, Table] = {}
    for form in forms:
        bodies = {path: body for path, raw in raws.items() if (body := body_under(raw, form))}
        if bodies and (together := parse_regular(list(bodies.values()), form)):
            tables.update(zip(bodies, together, strict=True))
        else:  # One flawed file must not slow down the others.
            apart = {path: parse_regular([body], form) for path, body in bodies.items()}
            tables |= {path: found[0] for path, found in apart.items() if found}
        raws = {path: raw for path, raw in raws.items() if path not in tables}
    return {path: without_fills(table, options) for path, table in tables.items()}


def read_table(path: Path, options: ReadOptions) -> Table:
    """Return a table file, whole."""
    if isinstance(content := open_file(path, options), FileSource):
        raise ValueError("it holds curves, and not a plain table")
    return whole(content, path)


def whole(pieces: Pieces, path: Path) -> Table:
    if len(pieces) > 1:
        check_size(path.stat().st_size)
    return stack(list(pieces))


def _format_of(path: Path, options: ReadOptions) -> Format:
    if options.reader:
        return Format("the reader", partial(_from_reader, options.reader))
    if path.is_dir():
        return _EMA if (path / ema.INPUTS).exists() else _HDF5
    head, suffix = first_bytes(path), path.suffix.lower()
    # Other programs use ".mat" for text, and a header that the user gives is that of a plain table.
    if b"\0" not in head and (options.header or suffix == ".mat"):
        return _TEXT
    announced = [known for known in formats() if known.signature(head)]
    return (announced or [known for known in formats() if suffix in known.suffixes] or [_TEXT])[0]


def _content(path: Path, options: ReadOptions) -> Any:
    """Return batches, a source, or the pieces of a table."""
    known = _format_of(path, options)
    try:
        content = known.read(path, options)
    except (LookupError, TypeError, AttributeError, ArithmeticError, AssertionError) as error:
        raise ValueError(f"it is damaged, or breaks the rules of {known.name} ({error!r})") from error
    if isinstance(content, pd.DataFrame):
        return _prepared([from_frame(content)], path, options)
    if isinstance(content, FileSource):
        return content
    if not content:
        raise ValueError("it holds no data")
    return as_batches(content) or _prepared(content, path, options)


def _prepared(pieces: Pieces, path: Path, options: ReadOptions) -> Pieces | list[Batch]:
    """Blank the fill values, and give each variable a column if the rows name them."""
    if len(pieces) > 1:
        pieces = LazyPieces(pieces, partial(without_fills, options=options), keeps_first=True)
        top = pieces[0]
        if variable_column(top) is None or (column_called(top, ["value"]) is None and not iamc.years(top)):
            return pieces
        table = whole(pieces, path)
    else:
        table = without_fills(pieces[0], options)
    if not table.texts or options.layout == "rows":
        return [table]
    return iamc.runs(table, options) or [with_components(pivoted(turned(table, options), options))]


def _from_reader(reader: Callable[[Path], Any], path: Path, options: ReadOptions) -> Any:
    try:
        content = reader(path)
        content = content.to_pandas() if hasattr(content, "to_pandas") else content
        return as_batches(content) or pd.DataFrame(content)
    except Exception as error:  # A user's function may fail in any way on the files that lie among the runs.
        raise ValueError(f"the reader failed with {type(error).__name__}: {error}") from error
