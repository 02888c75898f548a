"""Checks that turn the arguments of a bound into float arrays, and results back into scalars."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from funcclust.arrays import Floats, Mask


def check_reachable(tolerance: Floats, floor: ArrayLike, remedy: str) -> None:
    """Refuse a tolerance that is not above `floor`, the least error that a bound can promise."""
    asked, least = np.broadcast_arrays(tolerance, floor)
    if (stuck := asked <= least).any():
        raise ValueError(
            f"Tolerance {asked[stuck][0]:g} is out of reach: only tolerances above {least[stuck][0]:g} "
            f"are reachable. Raise it, or {remedy}."
        )


def checked(name: str, value: ArrayLike, valid: Callable[[Floats], Mask], expected: str) -> Floats:
    """Return `value` as floats, or raise an error that names its first invalid element."""
    try:
        numbers = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be {expected}; got {value!r}.") from None
    invalid = ~valid(numbers)
    if invalid.any():
        raise ValueError(f"{name} must be {expected}; got {numbers[invalid].flat[0]:g}.")
    return numbers


def positive(name: str, value: ArrayLike) -> Floats:
    return checked(name, value, lambda x: (x > 0) & (x < np.inf), "a finite number above 0")


def non_negative(name: str, value: ArrayLike) -> Floats:
    return checked(name, value, lambda x: (x >= 0) & (x < np.inf), "a finite number, 0 or more")


def count(name: str, value: ArrayLike) -> Floats:
    """Check a count. A fraction is allowed, so that a bound can be drawn over a logarithmic sweep."""
    return checked(name, value, lambda x: (x >= 1) & (x < np.inf), "a finite number, 1 or more")


def fraction(name: str, value: ArrayLike) -> Floats:
    return checked(name, value, lambda x: (x > 0) & (x < 1), "strictly between 0 and 1 (write 5% as 0.05)")


def plain(result: ArrayLike) -> Any:
    """Return a Python scalar if `result` has no axes, and an array otherwise."""
    array = np.asarray(result)
    return array.item() if array.ndim == 0 else array
