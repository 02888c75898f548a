"""Open a file by the rules of the format that it announces. Any other file is tried as a text table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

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
from funcclust.io.formats.array_file import ArrayFile, HeldFile
from funcclust.io.options import ReadOptions
from funcclust.io.tables.fills import without_fills
from funcclust.io.tables.pieces import LazyPieces, Pieces, first_bytes, open_text
from funcclust.io.tables.pivot import column_called, pivoted, turned, variable_column
from funcclust.io.tables.table import Table, check_size, from_frame, stack


@dataclass(frozen=True)
class Format:
    """A format announces itself by the start of a file or, failing that, by the file's extension."""

    name: str
    open: Callable[[Path, ReadOptions, bool], Pieces | ArrayFile]
    signature: Callable[[bytes], object] = lambda head: False
    suffixes: tuple[str, ...] = ()


_open_ema = partial(HeldFile, ema.read, "EMA Workbench results")
FORMATS = (
    Format("workbooks", workbook.open_file, suffixes=(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
    Format("Parquet", parquet.open_file, parquet.SIGNATURE.match, (".parquet", ".pq")),
    Format("NumPy", partial(HeldFile, numpy_file.read, "NumPy array"), suffixes=(".npy", ".npz")),
    Format("NetCDF and Exodus", netcdf.open_file, netcdf.SIGNATURE.match, netcdf.SUFFIXES),
    Format("HDF5 and Zarr", hdf5.open_file, hdf5.SIGNATURE.match, (".h5", ".hdf5", ".zarr")),
    Format("MATLAB and Modelica", matlab.open_file, matlab.SIGNATURE.match, (".mat",)),
    Format("SPICE", spice.open_file, spice.announces),
    Format("LAMMPS", lammps.open_file, lammps.SIGNATURE.search),
    Format("NetLogo", netlogo.open_file, netlogo.SIGNATURE.match),
    Format("EMA Workbench", _open_ema, ema.SIGNATURE.match),
    Format("EnergyPlus", energyplus.open_file, energyplus.SIGNATURE.match),
    Format(".ts", partial(HeldFile, ts.read, "A .ts file"), ts.SIGNATURE.match),
)


def is_text_file(path: Path) -> bool:
    """Tell whether its extension leaves open that it is text."""
    return not any(path.suffix.lower() in known.suffixes for known in FORMATS)


def open_file(path: Path, options: ReadOptions, alone: bool) -> Pieces | ArrayFile:
    """Open a file as arrays, or as the pieces of a table. It is ``alone`` if its source has no other."""
    if options.reader:
        return _prepared([_from_reader(options.reader, path)], path, options, alone)
    if path.is_dir():
        return (_open_ema if (path / ema.INPUTS).exists() else hdf5.open_file)(path, options, alone)
    head = first_bytes(path)
    announced = [known for known in FORMATS if known.signature(head)]
    announced += [known for known in FORMATS if path.suffix.lower() in known.suffixes]
    # Other programs use ".mat" for text, and a header that the user gives is that of a plain table.
    if announced and (b"\0" in head or not (options.header or path.suffix.lower() == ".mat")):
        try:
            content = announced[0].open(path, options, alone)
        except (LookupError, TypeError, AttributeError, ArithmeticError, AssertionError) as error:
            raise ValueError(
                f"it is damaged, or breaks the rules of {announced[0].name} ({error!r})"
            ) from error
        return content if isinstance(content, ArrayFile) else _prepared(content, path, options, alone)
    return _prepared(open_text(path, options), path, options, alone)


def read_table(path: Path, options: ReadOptions) -> Table:
    """Return a table file, whole."""
    content = open_file(path, options, alone=False)
    if isinstance(content, ArrayFile):
        raise ValueError("it holds arrays, and not a table")
    return whole(content, path)


def whole(pieces: Pieces, path: Path) -> Table:
    if len(pieces) > 1:
        check_size(path.stat().st_size)
    return stack([pieces[i] for i in range(len(pieces))])


def _prepared(pieces: Pieces, path: Path, options: ReadOptions, alone: bool) -> Pieces:
    """Blank the fill values, and give each variable a column if the rows name them."""
    if len(pieces) > 1:
        pieces = LazyPieces(pieces, partial(without_fills, options=options), keeps_first=True)
        first = pieces[0]
        if variable_column(first) is None or (
            column_called(first, ["value"]) is None and not iamc.years(first)
        ):
            return pieces
        table = whole(pieces, path)
    else:
        table = without_fills(pieces[0], options)
    if table.roles or not table.texts or options.layout == "rows":
        return [table]
    return [iamc.by_variable(table, options) or pivoted(turned(table, options, alone), options)]


def _from_reader(reader: Callable[[Path], Any], path: Path) -> Table:
    try:
        content = reader(path)
        return from_frame(content.to_pandas() if hasattr(content, "to_pandas") else pd.DataFrame(content))
    except Exception as error:  # A user's function may fail in any way on the files that lie among the runs.
        raise ValueError(f"the reader failed with {type(error).__name__}: {error}") from error
