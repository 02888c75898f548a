"""Curves that can be read in blocks, whatever holds them."""

import mmap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from funcclust.arrays import Array, Integers, Span, cut
from funcclust.curves.grid import Grid
from funcclust.curves.record import Record

Rows = slice | Integers


@dataclass(frozen=True, eq=False)
class Layout:
    """What one curve looks like."""

    grid: Grid
    variables: tuple[str, ...]
    units: tuple[str, ...]
    named: bool = False  # Whether the user named the variables.
    variable_axis: bool = False  # Whether a curve is (n_points, n_variables) even for one variable.
    recipe: str = ""  # How funcclust.read read the files, if it did.
    owner: str = "CurveClustering"  # Who to name in errors.

    @property
    def shape(self) -> tuple[int, int]:
        """Inside the package a curve is (n_variables, n_points), often flattened."""
        return len(self.variables), len(self.grid)

    @property
    def size(self) -> int:
        """The number of values in one curve."""
        return len(self.variables) * len(self.grid)

    @property
    def stride(self) -> int:
        """Every this many points are enough to tell which runs are alike, since many variables show that."""
        return max(1, min(len(self.variables) ** 2 // 128, -(-len(self.grid) // 32)))

    def at(self, points: slice) -> "Layout":
        """Return the layout of some of the points."""
        return replace(self, grid=replace(self.grid, values=self.grid.values[points]))

    def sketch(self, rows: Array) -> Array:
        """Return flat curves at every `stride` points."""
        kept = self.unflatten(rows)[..., :: self.stride]
        return kept.reshape(len(rows), kept.shape[1] * kept.shape[2])

    def unflatten(self, rows: Array) -> Array:
        """View flat curves as (n_curves, n_variables, n_points)."""
        return rows.reshape(len(rows), *self.shape)

    def times_seen(self, rows: Array) -> Array:
        """Tell, for flat curves, at which points any variable has a value."""
        return ~np.asarray(np.isnan(self.unflatten(rows)).all(axis=1))

    def as_given(self, rows: Array) -> Array:
        """Return flat curves in the shape that users give."""
        return self.unflatten(rows).transpose(0, 2, 1).copy() if self.variable_axis else rows.copy()


class Source(ABC):
    """Curves with their layout, read on demand."""

    layout: Layout
    n_curves: int
    in_memory: bool = True  # Whether scattered rows are cheap to read.
    contiguous: bool = False  # Whether kernels can read blocks in place.
    named: bool = False  # Whether the curves have names other than their row numbers.
    misshapen: Sequence[str] = ()  # Variables along time that do not have the shape of the others.
    resolutions: Sequence[float] = ()  # The step to which each variable was rounded, where that is known.
    _names: Array | None = None

    @abstractmethod
    def values(self, rows: Rows) -> Array:
        """Return (n_rows, n_variables, n_points) values, as a view where possible."""

    def names(self, rows: Rows) -> Array:
        """Return the curves' names; row numbers if they have none."""
        if self._names is not None:
            return self._names[rows]
        return np.arange(*rows.indices(self.n_curves)) if isinstance(rows, slice) else rows

    def record(self, rows: Rows) -> Record | None:
        """Return what is recorded of these runs beyond their values, with times on the scale of `grid.x`."""
        return None

    def reasons(self, rows: Rows) -> Array | None:
        """Return why the reader set each curve aside, if a reader did."""
        return None

    def spans(self, max_bytes: int) -> list[Span]:
        """Cut the rows into ranges of about `max_bytes` in double precision."""
        return cut(self.n_curves, self._rows_within(max_bytes))

    def _rows_within(self, max_bytes: int, multiple: int = 1) -> int:
        """Return the most rows that fit in `max_bytes` as a whole `multiple`, and at least one such."""
        return max(1, max_bytes // (8 * self.layout.size * multiple)) * multiple

    def dask_arrays(self) -> list[Any]:
        """Return the Dask arrays behind the source, each (n_curves, n_points) or with variables last."""
        raise NotImplementedError


class HeldSource(Source):
    """Some rows of another source, in memory."""

    def __init__(
        self,
        values: Array,
        layout: Layout,
        resolutions: Sequence[float],
        names: Array | None = None,
        record: Record | None = None,
        reasons: Array | None = None,
    ) -> None:
        self._values, self._names, self._record, self._reasons = values, names, record, reasons
        self.layout, self.resolutions, self.named = layout, resolutions, names is not None
        self.n_curves, self.contiguous = len(values), _is_contiguous(values)

    def values(self, rows: Rows) -> Array:
        return self._values[rows]

    def record(self, rows: Rows) -> Record | None:
        return self._record and self._record.take(rows)

    def reasons(self, rows: Rows) -> Array | None:
        return None if self._reasons is None else self._reasons[rows]


def _is_contiguous(values: Array) -> bool:
    return values.flags.c_contiguous and values.dtype in (np.float32, np.float64)


class ArraySource(Source):
    """An array of shape (n_curves, n_points) or (n_curves, n_points, n_variables)."""

    def __init__(self, array: Any, grid: Any = None, names: Array | None = None) -> None:
        check_shape(array.shape)
        n_variables = array.shape[2] if array.ndim == 3 else 1
        variables = tuple(f"y{i}" for i in range(n_variables)) if array.ndim == 3 else ("y",)
        points = Grid.of(grid, array.shape[1])
        self.layout = Layout(points, variables, ("",) * n_variables, variable_axis=array.ndim == 3)
        self.n_curves = array.shape[0]
        self.in_memory = isinstance(array, np.ndarray)
        self.array = array
        numbered = names is None or (names.dtype.kind == "i" and np.array_equal(names, np.arange(len(names))))
        self._names, self.named = names, not numbered
        self.contiguous = self.in_memory and _is_contiguous(self.values(slice(2)))

    def values(self, rows: Rows) -> Array:
        # take is the quicker, but would first copy a whole array that is not in C order.
        in_order = self.in_memory and self.array.flags.c_contiguous and self.array.flags.aligned
        takes = in_order and isinstance(rows, np.ndarray)
        block = unmasked(self.array.take(rows, 0) if takes else self.array[rows])
        return block[:, None, :] if block.ndim == 2 else block.transpose(0, 2, 1)

    def dask_arrays(self) -> list[Any]:
        return [self.array]


def is_mapped(values: Any) -> bool:
    """Tell whether an array is a view of a memory map."""
    while isinstance(values, np.ndarray):
        values = values.base
    return isinstance(values, mmap.mmap)


def unmasked(values: Any) -> Array:
    """Return a plain array, with NaN where a masked array hides a fill value."""
    values = values.compute() if hasattr(values, "compute") else values
    if isinstance(values, list | tuple):
        values = np.ma.array(values)  # This keeps the masks of rows, which np.asarray drops.
        values = values if np.ma.is_masked(values) else values.data
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.promote_types(values.dtype, np.float32)), np.nan)
    return np.asarray(values)


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) not in (2, 3):
        raise ValueError(
            f"X has shape {shape}; expected (n_curves, n_points) or (n_curves, n_points, n_variables). "
            "Reshape your data: a single curve is X[None]."
        )
    if shape[0] == 0:
        raise ValueError(f"X has no curves: its shape is {shape}. Give at least one.")
    if 0 in shape:
        raise ValueError(
            f"The curves have no points: 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
