"""The results of the EMA Workbench: an archive, or the folder that it unpacks to."""

import io
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.arrays import Array
from funcclust.io.batch import POINT, Batch, Schema
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.tables.table import check_size
from funcclust.io.vocabulary import find_name, time_rank

INPUTS = "experiments.csv"
SIGNATURE = re.compile(rb"(?s).{257}ustar")
_SUFFIXES = (".csv", ".cls", ".npy")
_MARKERS = ("TIME.csv", "metadata.json", "outcomes metadata.csv")
_NO_TABLE = "Files that are no table of one row an experiment were left out"


def is_results(folder: Path) -> bool:
    """Tell whether a folder with the table of experiments is the workbench's."""
    metadata = folder / _MARKERS[1]
    described = metadata.is_file() and b'"outcomes"' in metadata.read_bytes()
    return described or any((folder / name).is_file() for name in _MARKERS[::2])


def _members(path: Path) -> Iterator[tuple[Path, bytes]]:
    if path.is_dir():
        yield from ((file, file.read_bytes()) for file in sorted(path.iterdir()) if file.suffix in _SUFFIXES)
        return
    with tarfile.open(path) as archive:
        if INPUTS not in archive.getnames():
            raise ValueError("it is an archive, but not one of the EMA Workbench; unpack it first")
        check_size(sum(member.size for member in archive), "unpack it first")
        for member in archive:
            if member.name.endswith(_SUFFIXES) and (file := archive.extractfile(member)):
                yield Path(member.name), file.read()


def read(path: Path, options: ReadOptions, alone: bool) -> Batch:
    """Read a file for each outcome, with a row for each experiment. One of them may hold the times."""
    files = {name: raw for name, raw in _members(path) if not name.stem.endswith(" metadata")}
    inputs = pd.read_csv(io.BytesIO(files.pop(next(name for name in files if name.name == INPUTS))))
    outcomes: dict[str, Array] = {}
    remarks = []
    for member, raw in files.items():
        try:
            file, is_array = io.BytesIO(raw), member.suffix == ".npy"
            cells = np.load(file) if is_array else pd.read_csv(file, header=None).to_numpy(float)
        except ValueError:
            cells = np.empty(0)
        if cells.ndim == 2 and len(cells) - len(inputs) in (0, 1):  # Some versions number the columns.
            outcomes[member.stem] = cells[-len(inputs) :]
        else:
            remarks.append(Remark(_NO_TABLE, member.name))
    coords = {
        str(name): ("label" if name == "scenario" else "input", cells.to_numpy())
        for name, cells in inputs.items()
        if not str(name).startswith("Unnamed:")
    }
    coords |= {name: ("label", cells[:, 0]) for name, cells in outcomes.items() if cells.shape[1] == 1}
    curves = {name: cells for name, cells in outcomes.items() if cells.shape[1] > 1}
    time = next((name for name in curves if time_rank(name) == 4), None)
    if options.time and (at := find_name(options.time, list(curves))) is not None:
        time = list(curves)[at]
    if not set(curves) - {time}:
        raise ValueError("none of its outcomes is a series over time")
    n_points = curves[time].shape[1] if time else max(cells.shape[1] for cells in curves.values())
    times = curves.pop(time) if time else np.arange(n_points, dtype=float)
    for name in [name for name, cells in curves.items() if cells.shape[1] != n_points]:
        remarks.append(Remark("Outcomes of another length were left out", name))
        del curves[name]
    schema = Schema(tuple(curves), ("",) * len(curves), time or POINT, layout="array")
    return Batch([], schema, times, list(curves.values()), coords, tuple(remarks))
