"""The one statistic of the search: how empty and how wide a stretch between the runs' values is."""

from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, Span, cut
from funcclust.core.compiled.jit import inner, kernel
from funcclust.core.compiled.threads import SERIAL, Threads
from funcclust.core.wild import LEAST_REGIME

_LEAST_EVIDENCE = 6.0  # That is a chance of one in twenty.
_LEAST_SIZE = 0.03  # Of the spread of all runs.
_MOST_NEIGHBOURS = 40
_IN_TRANSIT = 0.03, 0.2  # The most that a valley holds of all the runs, and of those on its smaller side.
_WILD = 10  # Values count towards a spread up to this many times the range of the central ones.
_ABOVE_LEVELS = 3  # In a sweep, a valley is this many times as wide as any other step.
_AT_THE_EDGE = 0.4  # See `_is_timing`.
_VALUES_AT_ONCE = 1 << 15
_MOST_PER_COLUMN = 4


class Columns(NamedTuple):
    """Numbers that describe runs, a row for each number. NaN marks a run that is no evidence there."""

    values: Floats
    order: Integers  # It sorts each row.
    resolution: Floats  # A difference below this is a trifle.
    spread: Floats  # That of the whole campaign.
    is_log: Mask  # Whether it is the logarithm of a size.
    blur: Floats  # How much each value owes to noise and to the grid.
    trimmed: Floats  # (n_numbers, 2, n_runs): the values without the record's start, and without its end.

    @classmethod
    def of(
        cls, values: Floats, resolution: Floats, blur: Floats | None = None, trimmed: Floats | None = None
    ) -> "Columns":
        values = np.ascontiguousarray(values, float)
        order = np.argsort(values, axis=1)
        spread = np.array([_spread(row[row == row]) for row in np.take_along_axis(values, order, 1)])
        blur = np.zeros(values.shape) if blur is None else np.nan_to_num(blur)
        trimmed = np.stack([values, values], axis=1) if trimmed is None else trimmed
        return cls(values, order, resolution, spread, np.zeros(len(values), bool), blur, trimmed)

    def take(self, numbers: Integers | Mask) -> "Columns":
        return Columns._make(each[numbers] for each in self)

    @staticmethod
    def join(parts: list["Columns"]) -> "Columns":
        return Columns._make(map(np.concatenate, zip(*parts, strict=True)))

    def valleys(self, among: Mask, in_sweep: bool, threads: Threads = SERIAL) -> "Valleys":
        """Return the valleys among these runs. No two of one column overlap."""
        found = np.zeros((len(self.values), _MOST_PER_COLUMN, 4))

        def find(span: Span) -> None:
            some = Columns._make(np.ascontiguousarray(each[slice(*span)]) for each in self)
            _find(some, among, in_sweep, found[slice(*span)])

        threads.map(find, cut(len(found), _VALUES_AT_ONCE // len(among) + 1))
        columns, places = np.nonzero(found[..., 3])
        return Valleys(columns, *found[columns, places].T)


class Valleys(NamedTuple):
    """Stretches that hold few runs, or none."""

    column: Integers
    low: Floats
    high: Floats
    evidence: Floats  # -2 log of the chance of so empty a stretch, on its weaker side.
    size: Floats  # Its width beyond the blur, as a share of the spread.

    def take(self, rows: Integers | Mask) -> "Valleys":
        return Valleys._make(each[rows] for each in self)


@inner
def _evidence(ordered: Floats, edge: int, outwards: int, width: float, n_inside: int, finest: float) -> float:
    """Return -2 log of the chance of so few runs in a stretch, were it as dense as the runs on one side.

    If `k` runs beside it take a width `r`, that chance is ``betainc(k, n_inside + 1, r / (r + width))``.
    """
    best, k = 0.0, LEAST_REGIME - 1
    most = min(_MOST_NEIGHBOURS, edge if outwards < 0 else len(ordered) - 1 - edge)
    while k <= most:
        reach = abs(ordered[edge + outwards * k] - ordered[edge]) + finest
        share, term, total = reach / (reach + width), 1.0, 0.0
        for m in range(n_inside + 1):
            total, term = total + term, term * (k + m) / (m + 1) * (1 - share)
        best = max(best, -2 * (k * np.log(share) + np.log(total)))
        k = k + 1 if k == most else min(most, k + max(1, k // 3))
    return best


@inner
def _score_stretches(ordered: Floats, finest: float, least_width: float, scores: Floats) -> None:
    """Give each run the evidence for the best valley that starts at it, and the run at which that ends."""
    n = len(ordered)
    for low in range(n):
        scores[low, 0], n_inside = 0.0, 0
        while True:
            high = low + n_inside + 1
            smaller = min(low + 1, n - high)
            if smaller < LEAST_REGIME or n_inside > min(max(1, _IN_TRANSIT[0] * n), _IN_TRANSIT[1] * smaller):
                break
            width = ordered[high] - ordered[low] - finest
            if width > least_width:
                evidence = _evidence(ordered, low, -1, width, n_inside, finest)
                if evidence > max(_LEAST_EVIDENCE, scores[low, 0]):
                    evidence = min(evidence, _evidence(ordered, high, 1, width, n_inside, finest))
                    if evidence > max(_LEAST_EVIDENCE, scores[low, 0]):
                        scores[low, 0], scores[low, 1] = evidence, high
            n_inside = max(1, 2 * n_inside)


@inner
def _take_best(scores: Floats, n: int) -> tuple[int, int, float]:
    """Return the ends and the evidence of the best valley, and strike out all that overlap it."""
    low = 0
    for i in range(n):
        low = i if scores[i, 0] > scores[low, 0] else low
    evidence, high = scores[low, 0], int(scores[low, 1]) if scores[low, 0] > 0 else 0
    for i in range(high):
        scores[i, 0] *= scores[i, 1] <= low
    return low, high, evidence


@kernel
def _spread(ordered: Floats) -> float:
    """Return the range of sorted values, without the wild ones and without any too few to be a regime."""
    n = len(ordered)
    if n < 2 * LEAST_REGIME:
        return 0.0
    low, high, first, last = ordered[n // 8], ordered[n - 1 - n // 8], 0, n - 1
    while ordered[first] < low - _WILD * (high - low):
        first += 1
    while ordered[last] > high + _WILD * (high - low):
        last -= 1
    return float(max(0.0, ordered[last - LEAST_REGIME + 1] - ordered[first + LEAST_REGIME - 1]))


@inner
def _is_level(ordered: Floats, low: int, high: int) -> bool:
    """Tell whether a valley is only one of the steps between the levels of a factorial design."""
    width = ordered[high] - ordered[low]
    for i in range(len(ordered) - 1):
        if not low <= i < high and _ABOVE_LEVELS * (ordered[i + 1] - ordered[i]) > width:
            return True
    return False


@inner
def _is_timing(trimmed: Floats, runs: Integers, low: int, high: int, threshold: float) -> bool:
    """Tell whether the smaller side only holds the runs whose event falls off an end of the record.

    A slightly shorter record then sends about as many runs again across, though only few of their own side.
    """
    n_below, n_above = low + 1, len(runs) - high
    sign, larger = (1, runs[high:]) if n_above > n_below else (-1, runs[:n_below])
    for end in range(2):
        n_across = 0
        for run in larger:
            n_across += sign * (trimmed[end, run] - threshold) < 0
        if min(n_below, n_above) * _AT_THE_EDGE < n_across < len(larger) * _AT_THE_EDGE:
            return True
    return False


@inner
def _middle(blur: Floats, runs: Integers) -> float:
    """Return the median blur of about nine of these runs, evenly spaced."""
    step, least = len(runs) // 10 + 1, np.inf
    for i in range(0, len(runs), step):
        lead = 0
        for j in range(0, len(runs), step):
            lead += 1 if blur[runs[j]] <= blur[runs[i]] else -1
        least = min(least, blur[runs[i]]) if lead >= 0 else least
    return least


@kernel
def _find(columns: Columns, among: Mask, in_sweep: bool, found: Floats) -> None:
    values, order, resolution, spreads, is_log, blur, trimmed = columns
    all_runs, sorted_values = np.empty(len(among), np.intp), np.empty(len(among))
    scores = np.empty((len(among), 2))
    for column in range(len(values)):
        n = n_among = 0
        for run in order[column]:
            all_runs[n], sorted_values[n] = run, values[column, run]
            n_among += among[run]
            n += among[run] and values[column, run] == values[column, run]
            if n == len(among):
                break
        if n < max(2 * LEAST_REGIME, n_among / 2):
            continue
        runs, ordered = all_runs[:n], sorted_values[:n]
        spread = max(spreads[column], _spread(ordered))
        finest = max(resolution[column], _middle(blur[column], runs), 1e-300)
        _score_stretches(ordered, finest, _LEAST_SIZE * spread, scores)
        for place in range(_MOST_PER_COLUMN):
            low, high, evidence = _take_best(scores, n)
            if evidence == 0:
                break
            below, above = ordered[low], ordered[high]
            if in_sweep and _is_level(ordered, low, high):
                continue
            # No thinning of a continuum gives two units of evidence for each neighbour.
            is_sure = evidence >= 2 * _MOST_NEIGHBOURS
            if not is_sure and _is_timing(trimmed[column], runs, low, high, (below + above) / 2):
                continue
            if is_log[column]:  # A size that only starts from zero is sparse in its logarithm too.
                upper = 10 ** ordered[high : high + _MOST_NEIGHBOURS + 1]
                plain = _evidence(upper, 0, 1, 10**above - 10**below, high - low - 1, 1e-9 * upper[0])
                evidence = min(evidence, 2 * plain)
            beside = runs[max(0, low - 8) : low + 1], runs[high : high + 9]
            blurred = max(_middle(blur[column], beside[0]), _middle(blur[column], beside[1]))
            width = above - below - max(finest, resolution[column] + blurred)
            size = width / max(spread, ordered[(high + n) // 2] - ordered[low // 2])
            if size > _LEAST_SIZE and evidence > _LEAST_EVIDENCE:
                found[column, place, 0], found[column, place, 1] = below, above
                found[column, place, 2], found[column, place, 3] = evidence, size


@kernel
def best_valley(ordered: Floats, least_width: float) -> tuple[int, int, float]:
    """Return the ends and the evidence of the best valley among sorted values of a size near 1."""
    scores = np.empty((len(ordered), 2))
    _score_stretches(ordered, 1e-3, least_width, scores)
    return _take_best(scores, len(ordered))
