"""Array types shared by every layer."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Seed = int | np.random.Generator | np.random.RandomState | None


def check_memory(n_bytes: float, job: str, remedy: str = "Give fewer curves.") -> None:
    """Refuse a job that would take over half of the machine's memory, before any of it is done."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 16 << 30
    if n_bytes > total / 2:
        raise ValueError(
            f"{job} would take {n_bytes / 2**30:,.1f} GiB, "
            f"and this machine has {total / 2**30:,.1f}. {remedy}"
        )
