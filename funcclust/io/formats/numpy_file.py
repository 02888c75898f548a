"""NumPy's .npy files, through a memory map, and the arrays of .npz files."""

import zipfile
from pathlib import Path

import numpy as np

from funcclust.io.batch import Batch
from funcclust.io.formats.named_arrays import named_curves, unnamed_curves, variables_of
from funcclust.io.options import ABSENT, ReadOptions
from funcclust.io.timeline import advances

MAX_NPZ_BYTES = 1 << 32


def read(path: Path, options: ReadOptions) -> list[Batch]:
    """Return curves in rows; or, if an array is tall or on request, columns with perhaps the time first."""
    if path.suffix.lower() == ".npz":
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_NPZ_BYTES:
                raise ValueError(f"it must be read whole, and is over {MAX_NPZ_BYTES >> 30} GiB; use .npy")
        with np.load(path) as archive:
            return [named_curves(dict(archive), options, in_rows=True)]
    array = np.load(path, mmap_mode="r")
    if array.dtype.names:
        return [named_curves({name: array[name] for name in array.dtype.names}, options, in_rows=True)]
    if array.ndim == 2 and array.dtype.kind in "fiu" and options.layout != "rows":
        tall = array.shape[0] > array.shape[1] > 1 and (array.shape[1] == 2 or not options.alone)
        timed = (tall or options.layout is not None) and advances(np.asarray(array[:10_000, 0], float))
        timed = timed and options.time != ABSENT
        if timed or options.layout:
            columns = array[:, int(timed) :].T
            values = [columns] if options.layout == "columns" else list(columns[:, None])
            return [unnamed_curves(values, np.asarray(array[:, 0], float) if timed else None)]
    return [unnamed_curves(variables_of(array, 1))]
