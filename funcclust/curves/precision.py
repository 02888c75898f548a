"""The precision with which values were stored or printed."""

import math

import numpy as np

from funcclust.arrays import Array

_SAMPLE_SIZE = 1024
# Values with fewer digits are states (0 and 1, 300 and 310), not readings that were rounded.
_LEAST_DIGITS = 4


def printed_resolution(values: Array) -> float:
    """Return the step between neighbouring values of this size, as they were stored or printed.

    >>> round(printed_resolution(np.array([101325.0, 101325.1])), 9)
    0.1
    >>> printed_resolution(np.array([0.0, 1.0]))
    0.001
    """
    flat = np.ravel(values)
    sizes = np.sort(np.abs(flat[:: len(flat) // _SAMPLE_SIZE | 1], dtype=np.float64))
    sizes = sizes[slice(*np.searchsorted(sizes, (1e-290, 1e290)))]
    if not len(sizes):
        return 0.0
    level = float(sizes[(len(sizes) - 1) // 2])
    decade = math.floor(math.log10(level))
    # A fixed number of digits gives smaller values a finer step.
    sizes = sizes[slice(*np.searchsorted(sizes, (min(level, 10.0**decade), 10 * level)))]
    single = level < 1e37 and np.array_equal(sizes, sizes.astype(np.float32))
    rounding = 2.0**-23 if single else 2.0**-52
    for digits in range(_LEAST_DIGITS, 16):
        step = 10.0 ** (decade + 1 - digits)
        if step <= 4 * rounding * level:
            break
        # One value rules out most steps.
        if abs(level / step - round(level / step)) <= 2 * rounding * level / step:
            multiples = sizes / step
            if np.all(np.abs(multiples - np.rint(multiples)) <= 2 * rounding * multiples):
                return step
    return rounding * level
