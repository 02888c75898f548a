"""Turn whatever a user passes as `X` into sources of curves."""

import sys
from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any

import numpy as np

from funcclust.arrays import Array
from funcclust.cautions import AmbiguityError
from funcclust.curves.grid import Grid
from funcclust.curves.source import ArraySource, Source, unmasked

NO_CURVES = "X holds no curves. If it is an iterator, it may have been used up already."


def _is(value: object, module: str, *classes: str) -> bool:
    # A library that was never imported cannot have made the value.
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, name) for name in classes))


def is_stream(X: Any) -> bool:
    """Tell an iterable of blocks from one set of curves. A list of 2-D arrays is a list of blocks."""
    if isinstance(X, list | tuple):
        return len(X) > 0 and (getattr(X[0], "ndim", 0) >= 2 or _is(X[0], "xarray", "Dataset"))
    whole = hasattr(X, "__array__") or hasattr(X, "shape") or isinstance(X, str | bytes | dict)
    return isinstance(X, Iterable) and not whole


def is_one_shot(X: Any) -> bool:
    """Tell whether `X` is a stream that cannot be read twice."""
    return is_stream(X) and not isinstance(X, list | tuple)


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__") and X.__dask_graph__() is not None


def as_sources(X: Any, grid: Any = None) -> Iterator[Source]:
    """Yield one source for each block of `X` that holds curves, and refuse an `X` that has none."""
    if not is_stream(X):
        yield as_source(X, grid)
        return
    empty = True
    for block in X:
        if getattr(block, "shape", (1,))[0] > 0:
            empty = False
            yield as_source(block, grid)
    if empty:
        raise ValueError(NO_CURVES)


def check_unused(y: Any, X: Any, grid: Any) -> None:
    """Refuse a `y` that is not one label a curve: it is most likely a grid that would be ignored."""
    if y is None:
        return
    y = np.asarray(y)
    sources = [] if is_one_shot(X) else list(as_sources(X, grid))
    # With as many curves as points, only its values give a grid away.
    rising = y.ndim == 1 and y.dtype.kind in "fMm" and len(y) > 4 and (np.diff(y) > y[0] - y[0]).all()
    like_a_grid = rising and any(len(y) == len(source.layout.grid) for source in sources)
    if like_a_grid or y.shape[:1] != (sum(source.n_curves for source in sources),):
        raise ValueError(
            "The second argument is y, which is not used, and it does not look like a label for each curve. "
            "If it is the grid, pass it as grid=."
        )


def as_source(X: Any, grid: Any = None) -> Source:
    """Wrap one set of curves, without copying numbers."""
    if isinstance(X, Source):
        return X
    if isinstance(X, str | PathLike):
        raise ValueError(f"X is the text or path {str(X)!r}. Read files with funcclust.read first.")
    if _is(X, "xarray", "DataArray", "Dataset"):
        from funcclust.curves.labelled import LabelledSource

        if _is(X, "xarray", "Dataset") or X.dims != tuple(f"dim_{i}" for i in range(X.ndim)) or X.ndim != 3:
            return LabelledSource(X, grid=grid)
        X = X.data
    if isinstance(X, list | tuple) and len(X) and _is(X[0], "pandas", "Series"):
        if not all(X[0].index.equals(getattr(curve, "index", None)) for curve in X):
            raise ValueError(
                "The Series have different indexes. Put them on one grid with funcclust.from_runs."
            )
        X = sys.modules["pandas"].DataFrame(list(X))
    if _is(X, "pandas", "DataFrame"):
        return _from_frame(X, grid)
    if _is(X, "scipy.sparse", "sparray", "spmatrix"):
        raise TypeError("X is sparse, which is not supported. Convert it with X.toarray().")
    stored = is_dask(X) or (hasattr(X, "chunks") and hasattr(X, "dtype"))
    if stored and np.isnan(X.shape).any():
        raise ValueError(f"X has the unknown shape {X.shape}. Call X.compute_chunk_sizes() first.")
    return ArraySource(X if stored else _numbers(X), grid)


def _numbers(X: Any) -> Array:
    try:
        array = unmasked(X)
    except ValueError as error:
        raise ValueError(
            "The curves differ in length. Put them on one grid with funcclust.from_runs."
        ) from error
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported. Give the real and imaginary parts as two variables.")
    if array.dtype.kind in "Mm":
        raise ValueError(f"X holds times ({array.dtype}). Give the values as X and the times as grid.")
    try:
        return array if array.dtype.kind in "fiub" else array.astype(np.float64)
    except ValueError as error:
        raise ValueError(f"X must hold numbers only: {error}. Leave out names and labels.") from error


def is_turned(frame: Any) -> bool:
    """Tell whether a DataFrame has its times in the rows, and so a column for each curve."""
    return frame.index.dtype.kind in "Mm" or frame.index.inferred_type in ("period", "date")


def _from_frame(frame: Any, grid: Any) -> Source:
    import pandas as pd

    frame = frame.T if is_turned(frame) else frame
    numeric = all(pd.api.types.is_numeric_dtype(dtype) for dtype in set(frame.dtypes))
    values = frame.to_numpy()
    if numeric and values.dtype == object:
        values = frame.to_numpy(np.float64, na_value=np.nan)
    names = frame.index.map(lambda key: "/".join(map(str, key))) if frame.index.nlevels > 1 else frame.index
    return ArraySource(_numbers(values), _grid_of(frame.columns) if grid is None else grid, np.asarray(names))


def _grid_of(columns: Any) -> Array | None:
    """Return the column labels if they are numbers or times, and not the default range."""
    try:
        grid = Grid.of(columns, len(columns))
    except ValueError as error:
        if columns.dtype.kind in "iufMm" or isinstance(error, AmbiguityError):
            raise
        return None
    default = grid.values.dtype.kind in "iuf" and columns.dtype.kind != "f"
    return None if default and np.array_equal(grid.values, np.arange(len(grid))) else grid.values
