"""NumPy's .npy files, through a memory map, and the arrays of .npz files."""

import zipfile
from pathlib import Path

import numpy as np

from funcclust.arrays import Array
from funcclust.io.batch import POINT, Batch
from funcclust.io.failures import choice
from funcclust.io.formats.named_arrays import MOST_COMPONENTS, array_curves, named_curves, variables_of
from funcclust.io.options import ABSENT, ReadOptions
from funcclust.io.tables.axis import PATTERN, axis_evidence, is_ordered, smoothness
from funcclust.io.timeline import advances

MAX_NPZ_BYTES = 1 << 32
_FIRST_COLUMN = "The first column of its array may be the time."
_ANSWERS = {"--layout run": "one run, with the time first", "--layout rows": "one run a row"}


def read(path: Path, options: ReadOptions) -> list[Batch]:
    """Return curves in rows; or, if an array is tall or on request, columns with perhaps the time first."""
    if path.suffix.lower() == ".npz":
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_NPZ_BYTES:
                raise ValueError(f"it must be read whole, and is over {MAX_NPZ_BYTES >> 30} GiB; use .npy")
        with np.load(path) as archive:
            arrays = dict(archive)
        array: Array = next(iter(arrays.values()), np.empty(0))
        if len(arrays) == 1 and _may_be_one_run(array, options):
            raise choice(_FIRST_COLUMN, _ANSWERS)
        if not (len(arrays) == 1 and options.layout == "run" and array.ndim == 2 and min(array.shape) > 1):
            return [named_curves(arrays, options, in_rows=True)]
    else:
        array = np.load(path, mmap_mode="r")
    if array.dtype.names:
        return [named_curves({name: array[name] for name in array.dtype.names}, options, in_rows=True)]
    if array.ndim == 2 and array.dtype.kind in "fiu" and options.layout != "rows":
        if options.layout != "columns" and options.time != ABSENT and _starts_with_time(array, options):
            if not (options.layout or options.earlier.variables):
                raise choice("The first row of its array may be the time.", _ANSWERS)
            array = array.T if options.layout or options.earlier.time_name != POINT else array
        tall = array.shape[0] > array.shape[1] > 1 and (array.shape[1] == 2 or not options.alone)
        timed = (tall or options.layout is not None) and advances(np.asarray(array[:10_000, 0], float))
        timed = timed and options.time != ABSENT
        if timed or options.layout:
            columns = array[:, int(timed) :].T
            values = [columns] if options.layout == "columns" else list(columns[:, None])
            return [array_curves(values, np.asarray(array[:, 0], float) if timed else None)]
        if _may_be_one_run(array, options):
            raise choice(_FIRST_COLUMN, _ANSWERS)
    return [array_curves(variables_of(array, 1))]


def _may_be_one_run(array: Array, options: ReadOptions) -> bool:
    """Tell whether a file among others has an axis first, and is smooth only down its columns."""
    if array.ndim != 2 or array.dtype.kind != "f" or options.layout or options.like or options.time:
        return False
    corner = np.asarray(array[:500, :500])
    return not options.alone and is_ordered(corner[:, 0]) and smoothness(corner[:, 1:]) == -2


def _starts_with_time(array: Array, options: ReadOptions) -> bool:
    """Tell whether the first of a few long rows may be the time. Of two in each file, it need only rise."""
    if not 1 < len(array) < min(array.shape[1], MOST_COMPONENTS + 2):
        return False
    rows = np.asarray(array[:, :10_000], float)
    is_pair = options.layout or (len(rows) == 2 and not options.alone)
    is_axis = is_pair or axis_evidence(rows[0], rows[1:]) == PATTERN
    return bool(is_axis and advances(rows[0]) and (np.diff(rows[0]) >= 0).all())
