"""The array types, the small operations on arrays and the checks that every layer shares."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Seed = int | np.random.Generator | np.random.RandomState | None
Span = tuple[int, int]
LARGEST_VALUE = 1e140  # Sums of squares of larger values overflow.


def cut(length: int, step: int) -> list[Span]:
    """Cut ``range(length)`` into pieces of `step`."""
    return [(start, min(start + step, length)) for start in range(0, length, step)]


def column_median(rows: Floats) -> Floats:
    """Return the pointwise median of the observed values; zero where there is none."""
    ordered = np.sort(rows, axis=0)
    n_seen = len(rows) - np.isnan(ordered).sum(axis=0)
    middle: Floats = ordered[np.maximum(n_seen - 1, 0) // 2, np.arange(rows.shape[1])]
    return np.nan_to_num(middle.astype(np.float64))


def squared_distances(first: Floats, second: Floats | None = None) -> Floats:
    """Return the squared distances between the rows of two sets, or within one, by one matrix product.

    Expanding the square is quick, but cancels digits far from the origin. A single set is therefore centred
    here, and two sets must be centred by the caller.
    """
    if second is None:
        first = second = first - first[len(first) // 2]
    own, theirs = (np.einsum("ij,ij->i", rows, rows) for rows in (first, second))
    left = np.column_stack([-2 * first, own, np.ones(len(first))])
    squares = left @ np.column_stack([second, np.ones(len(second)), theirs]).T
    return np.asarray(np.maximum(squares, 0, out=squares))


def check_weights(sample_weight: Any, n_curves: int) -> Floats:
    """Return one finite, non-negative weight a curve."""
    if sample_weight is None:
        return np.ones(n_curves)
    weights = np.array(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_curves, weights)
    if weights.shape != (n_curves,):
        raise ValueError(f"The weights have shape {weights.shape}. Give one for each of the {n_curves} rows.")
    bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if len(bad):
        raise ValueError(f"Weight {bad[0]} is {weights[bad[0]]}. Weights must be finite and not negative.")
    return weights


def check_memory(n_bytes: float, job: str, remedy: str = "Give fewer curves.") -> None:
    """Refuse a job that would take over half of the machine's memory, before any of it is done."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 16 << 30
    if n_bytes > total / 2:
        raise ValueError(
            f"{job} would take {n_bytes / 2**30:,.1f} GiB, "
            f"and this machine has {total / 2**30:,.1f}. {remedy}"
        )
