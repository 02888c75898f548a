"""The precision with which values were stored or printed."""

import math

import numpy as np

from funcclust.arrays import Array, Floats, column_median

_SAMPLE_SIZE = 1024
# Values with fewer digits are states (0 and 1, 300 and 310), not readings that were rounded.
_LEAST_DIGITS = 4
FLICKER_STEPS = 2.5  # Rounding alone can move a value by up to this many steps.
_FINEST_STATE = 2e-7  # A smaller relative step is that of the floating-point type.
_MOST_STRETCHES = 10  # On average, a curve of a state has at most this many stretches of one value.
_SHARED = 0.3  # Of the other curves that move, this share must switch at the same point.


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


def white_noise(curves: Floats) -> Floats:
    """Return the deviation of each curve's white noise, which is all that fourth differences leave."""
    step = curves.shape[1] // 64 + 1
    left = abs(np.diff([curves[:, at : at - 4 or None : step] for at in range(5)], 4, axis=0)[0])
    return column_median(left.T) / 5.64 if left.size else np.zeros(len(curves))


def within_flicker(curves: Array, step: float) -> bool:
    """Tell whether all values of one variable's (n_curves, n_points) curves lie within rounding."""
    return bool(np.fmax.reduce(curves, None) <= np.fmin.reduce(curves, None) + FLICKER_STEPS * step)


def is_state(curves: Array, step: float) -> bool:
    """Tell a state that moves by one `step` from a last digit that flickers.

    A state holds its values for long stretches. Unless it is a whole number, it also switches at
    times that the curves share, which a reading that creeps past a rounding boundary does not.

    >>> is_state(np.array([[1000.0, 1000, 1001, 1001]]), 1), is_state(np.array([[1000.0, 1001] * 4]), 1)
    (True, False)
    """
    low, high = (extreme.reduce(curves, 1, np.float64) for extreme in (np.fmin, np.fmax))
    if not (moves := high > low).any():
        return bool(step == 1)
    rows, points = np.nonzero(~np.isnan(curves[moves]))
    upper = curves[moves][rows, points] > (low + high)[moves][rows] / 2
    starts = np.flatnonzero(np.diff(2 * rows + upper, prepend=-1))
    lengths = np.diff(starts, append=len(rows))
    holds = len(lengths) <= _MOST_STRETCHES * moves.sum() and np.quantile(lengths, 0.25) >= 2
    switches = points[starts[1:][np.diff(rows[starts]) == 0]]
    shared = np.sum(np.bincount(switches)[switches] - 1) > _SHARED * (moves.sum() - 1) * len(switches)
    return bool(holds and (step == 1 or (shared and step > _FINEST_STATE * np.abs(high[moves]).max())))
