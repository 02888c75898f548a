"""Tests on bare numbers, such as whether a line of them is an axis, and which way curves run through them."""

import numpy as np

from funcclust.arrays import Array, Floats

# The strength of the evidence for a reading. Only the readings with the strongest are considered.
NONE, HINT, PATTERN, HEADING, NAME, CALENDAR = range(6)
# Noise has second differences 1.7 times its first ones. A curve with six points a period has them equal.
_JAGGED = 1.2
_MOST_LINES = 500
_YEARS = (1700, 2500)


@np.errstate(invalid="ignore", over="ignore")
def axis_evidence(line: Floats, others: Floats, expected: bool = False) -> int:
    """Return how plainly a line that is in order differs from the data beside it, (n_lines, len(line)).

    Where an axis is ``expected``, one sign in a long line is enough.

    >>> axis_evidence(np.array([0.0, 10, 20]), np.array([[3.1, 3.5, 4.7], [2.9, 3.6, 4.1]])) == PATTERN
    True
    """
    known = np.isfinite(line)
    line, others = line[known][:_MOST_LINES], others[:_MOST_LINES, known][:, :_MOST_LINES]
    cells = others[np.isfinite(others)]
    if len(line) < 2 or not cells.size:
        return NONE
    steps, expected = np.diff(others), expected and len(line) > 7
    weight = 1 + (len(line) > 4)  # A long line does not follow a pattern by chance.
    even = is_even(line)
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    # Among whole numbers like its own, a line may well rise by equal steps.
    counts = weight > 1 and bool(_is_round(cells, 0).all() and (abs(line - line.clip(low, high)) <= 1).all())
    signs = [
        (weight - counts) * (even and _is_even(steps).mean() < 0.5),
        weight * any(_is_round(line, n).all() and _is_round(cells, n).mean() < 0.5 for n in range(3)),
        _is_round(cells, 0).all() and _is_round(line, 0).mean() < 0.5,
        2 * (_are_years(line).all() and _are_years(cells).mean() < 0.5),
        (1 + (len(line) > 7 and _bends(others)[1]))
        * (len(line) > 3 and _order(steps).max() < _order(np.diff(line)) - 0.1),
        np.nansum(np.maximum(line - high, low - line).clip(0)) > np.nansum(high - low),
        expected and len(others) > 4 and bool((line < low).all() or (line > high).all()),
        line[0] == 0 and not (others[:, 0] == 0).any(),
    ]
    doubtful = even or len(line) < 4 or (len(line) < 8 and _is_round(line, 0).all())
    return min(PATTERN, max(int(sum(signs)) * (1 + expected), HINT if doubtful else NONE))


def is_ordered(line: Floats) -> bool:
    return len(line) > 1 and bool(_is_ordered(np.diff(line)))


def is_even(line: Floats) -> bool:
    return len(line) > 2 and bool(_is_even(np.diff(line)))


def keeps_pace(counts: Floats, times: Floats) -> bool:
    """Tell whether counts mostly move with the times. The iterations that each step took do not."""
    steps = np.diff(counts) * np.where(np.diff(times) < 0, -1, 1)
    return bool(2 * np.count_nonzero(steps < 0) <= np.count_nonzero(steps > 0))


def are_stages(times: Floats, values: Floats, starts: Array) -> bool:
    """Tell whether the stretches of rows from these ``starts`` on may be the stages of one run.

    Most are mere scraps, or they start at unlike times, or there are only two, of unlike spans, or a variable
    always goes on from where it stopped. Runs show themselves by a variable that returns to its first value.
    """
    span, ends = np.nanmax(times) - np.nanmin(times), np.fmax.reduceat(times, starts)
    if np.median(np.diff(starts, append=len(times))) < 3 or not np.ptp(times[starts]) <= 0.05 * span:
        return True
    firsts, lasts, nexts = values[:, starts[:-1]], values[:, starts[1:] - 1], values[:, starts[1:]]
    if len(starts) < 2 or ((nexts == firsts) & (lasts != firsts)).all(axis=1).any():
        return False
    goes_on = (abs(nexts - lasts) < 0.02 * abs(lasts - firsts)).all(axis=1).any()
    return bool(goes_on or (len(starts) == 2 and np.ptp(ends) > 0.1 * span))


def may_be_moments(line: Floats, n_rows: int) -> bool:
    """Tell whether one number for each run rises as a time does, and not as the numbers of runs do."""
    steps, is_finer = np.diff(line), len(line) ** 2 > n_rows or not _is_round(line, 0).all()
    return bool(len(line) > 2 and (steps > 0).all() and (steps != 1).any() and is_finer)


def is_count(line: Array) -> bool:
    """Tell whether numbers are 0, 1, 2 or 1, 2, 3 and so on, which may number runs as well as times."""
    return len(line) > 0 and line[0] in (0, 1) and bool((np.diff(line) == 1).all())


@np.errstate(invalid="ignore", over="ignore")
def smoothness(curves: Floats) -> int:
    """Rate from 2, if the rows are plainly curves in random order, to -2, if the columns are.

    One point is for bending half as much as the other direction, and one for not being jagged like noise.
    """
    curves = curves[:_MOST_LINES, :_MOST_LINES]
    (along, jagged_along), (across, jagged_across) = _bends(curves), _bends(curves.T)
    return int(across > 2 * along) - int(along > 2 * across) + jagged_across - jagged_along


def _bends(lines: Floats) -> tuple[float, int]:
    """Return the mean second difference along lines, and 1 if they are jagged or very short."""
    steps, bends = (np.abs(np.diff(lines, order)) for order in (1, 2))
    steps, bends = steps[np.isfinite(steps)], bends[np.isfinite(bends)]
    if not bends.size:
        return (steps.mean() if steps.size else np.nan), 1
    return bends.mean(), int(lines.shape[1] < 5 or bends.mean() > _JAGGED * steps.mean())


def _is_ordered(steps: Floats) -> Array:
    return np.asarray((steps > 0).all(axis=-1) | (steps < 0).all(axis=-1))


def _order(steps: Floats) -> Floats:
    """Return the share of the steps that go the usual way."""
    return np.asarray(np.maximum((steps > 0).mean(axis=-1), (steps < 0).mean(axis=-1)))


def _is_even(steps: Floats) -> Array:
    return _is_ordered(steps) & np.isclose(steps, steps[..., :1], rtol=0.02, atol=0).all(axis=-1)


def _is_round(numbers: Floats, decimals: int) -> Array:
    return np.asarray(numbers == numbers.round(decimals))


def _are_years(numbers: Floats) -> Array:
    return _is_round(numbers, 0) & (numbers >= _YEARS[0]) & (numbers <= _YEARS[1])
