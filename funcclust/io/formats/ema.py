"""The results of the EMA Workbench: an archive, or the folder that it unpacks to."""

import io
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.arrays import Array
from funcclust.io.batch import ARRAY, POINT, Batch, Schema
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


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    """Return each file by its name. An outcome such as "births/yr" has a slash in it."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.suffix in _SUFFIXES)
        yield from ((file.relative_to(path).as_posix(), file.read_bytes()) for file in files)
        return
    with tarfile.open(path) as archive:
        if INPUTS not in archive.getnames():
            raise ValueError("it is an archive, but not one of the EMA Workbench; unpack it first")
        check_size(sum(member.size for member in archive), "unpack it first")
        for member in archive:
            if member.name.endswith(_SUFFIXES) and (file := archive.extractfile(member)):
                yield member.name, file.read()


def read(path: Path, options: ReadOptions) -> list[Batch]:
    """Read a file for each outcome, with a row for each experiment. One of them may hold the times."""
    files = {name: raw for name, raw in _members(path) if not name.endswith(" metadata.csv")}
    inputs = pd.read_csv(io.BytesIO(files.pop(INPUTS))).filter(regex="^(?!Unnamed:)")
    outcomes: dict[str, Array] = {}
    remarks = []
    for name, raw in files.items():
        try:
            file = io.BytesIO(raw)
            cells = np.load(file) if name.endswith(".npy") else pd.read_csv(file, header=None).to_numpy(float)
        except ValueError:
            cells = np.empty(0)
        if cells.ndim in (2, 3) and len(cells) - len(inputs) in (0, 1):  # Some versions number the columns.
            outcomes[name.rpartition(".")[0]] = cells[-len(inputs) :]
        else:
            remarks.append(Remark(_NO_TABLE, name))
    n_repeats = max((cells.shape[1] for cells in outcomes.values() if cells.ndim == 3), default=1)
    outcomes = {name: _by_replication(cells, n_repeats) for name, cells in outcomes.items()}
    coords = {
        str(name): ("label" if name == "scenario" else "input", cells.to_numpy().repeat(n_repeats))
        for name, cells in inputs.items()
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
    schema = Schema(tuple(curves), ("",) * len(curves), time or POINT, layout=ARRAY)
    names = (
        [f"{i}/{j}" for i, j in np.ndindex(len(inputs), n_repeats)] if n_repeats > 1 else range(len(inputs))
    )
    return [Batch(names, schema, times, list(curves.values()), coords, tuple(remarks))]


def _by_replication(cells: Array, n_repeats: int) -> Array:
    """Return a row for each replication of each experiment."""
    if cells.shape[1] == n_repeats:
        return cells.reshape(len(cells) * n_repeats, -1)
    return cells.repeat(n_repeats, axis=0)
