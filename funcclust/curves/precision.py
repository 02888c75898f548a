"""The precision with which values were stored or printed."""

import numpy as np

from funcclust.arrays import Array

_SAMPLE_SIZE = 4096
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
    sizes = np.abs(flat[:: len(flat) // _SAMPLE_SIZE | 1], dtype=np.float64)
    sizes = sizes[(sizes > 1e-290) & (sizes < 1e290)]
    if not len(sizes):
        return 0.0
    level = float(np.quantile(sizes, 0.5, method="lower"))
    # A fixed number of digits gives smaller values a finer step.
    sizes = sizes[(sizes >= 10.0 ** np.floor(np.log10(level))) & (sizes <= level * 10) | (sizes == level)]
    single = level < 1e37 and np.array_equal(sizes, sizes.astype(np.float32))
    rounding = float(np.finfo(np.float32 if single else np.float64).eps)
    steps = 10.0 ** (np.floor(np.log10(level)) + 1 - np.arange(_LEAST_DIGITS, 16))
    for step in steps[steps > 4 * rounding * level]:
        multiples = sizes / step
        if np.all(np.abs(multiples - np.rint(multiples)) <= 2 * rounding * multiples):
            return float(step)
    return rounding * level
