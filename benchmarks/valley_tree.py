"""A baseline for the search for regimes: a plain tree whose splits are valleys in traits.

It has no round clusters, no sampling and no model, and gives a killed run no label. Its constants were set on
the shared campaigns and on those of `benchmarks.campaigns`, and never on those of `benchmarks.real_codes`.
"""

from typing import NamedTuple

import numba
import numpy as np
from scipy.special import bdtrc
from scipy.stats import rankdata

from funcclust.compare.views.smoothing import best_width, smoothed
from funcclust.curves.grid import Grid
from funcclust.curves.traits import TRAITS, WrittenRuns
from funcclust.regimes.designs import is_sweep

IN_TRANSIT = np.array([0, 1, 2, 4, 8, 16, 32])  # Runs that a valley may hold.
NEIGHBOURS = np.array([2, 3, 4, 5, 6, 8, 11, 15, 20, 28, 40])  # Runs beside it that show the density there.
LEAST_EVIDENCE, AMPLE_EVIDENCE, NEEDED_SUPPORT = 6.0, 40.0, 30.0
LEAST_SIZE, NEEDED_SIZE = 0.03, 0.36  # A valley's width, as a share of the whole campaign's spread.
FINEST = 0.005  # Of a variable's usual range.
# The median, the first and the last value are left out: they jump when a switch passes a fixed time.
LEVELS = ("peak", "trough", "mean", "end")
SIZES = ("range", "travel", "steepest_rise", "steepest_fall", "swing")


class Column(NamedTuple):
    """One trait of every run; NaN where a run is no evidence."""

    values: np.ndarray
    resolution: float
    blur: np.ndarray  # How much it differs between a run's even and odd points: noise, and lost spikes.
    spread: float


class Valley(NamedTuple):
    values: np.ndarray
    threshold: float
    sides: np.ndarray  # -1 or 1, and 0 for a run in transit.
    evidence: float
    size: float


def labels_of(values, x):
    """Return the regime of each of (n, n_variables, n_points) runs, or -1 for a run that was killed."""
    raw = _unwrapped(np.array(values, float))
    seen = np.isfinite(raw).any(axis=1)
    last = len(x) - 1 - seen[:, ::-1].argmax(axis=1)
    widths = [best_width(raw[:, [j]], Grid(x)) for j in range(raw.shape[1])]
    values = _smooth(raw, x, widths)
    used = _not_killed(values, last) & (seen.sum(axis=1) > 2)
    columns = list(_columns(raw, x, widths, used, last))
    centred = np.nan_to_num(values[used]) - np.nan_to_num(values[used]).mean(axis=0)
    scaled = centred / (centred.std(axis=(0, 2), keepdims=True) + 1e-300)
    in_sweep = is_sweep(scaled[..., :: max(1, len(x) // 40)].reshape(len(scaled), -1))
    labels, waiting = np.full(len(raw), -1), [np.flatnonzero(used)]
    while waiting:
        rows = waiting.pop()
        tried = [*columns, *_principal_scores(values, x, rows, used, last)] if len(rows) >= 6 else []
        score, lead = _best_split([each for column in tried for each in _valleys(column, rows, in_sweep)])
        if score > 1:
            waiting += [rows[lead.values > lead.threshold], rows[~(lead.values > lead.threshold)]]
        else:
            labels[rows] = labels.max() + 1
    return labels


def _unwrapped(values):
    """Unwrap each variable that spans a whole turn, and jumps by nearly that in one step."""
    for curves in values.swapaxes(0, 1):
        extent, steps = np.nanmax(curves) - np.nanmin(curves), np.nan_to_num(np.diff(curves))
        for turn in (360, 2 * np.pi):
            if 0.9 * turn < extent <= 1.0001 * turn and abs(steps).max() > 0.8 * turn:
                curves[:, 1:] -= turn * np.cumsum(np.round(steps / turn), axis=1)
                usual = np.angle(np.nanmean(np.exp(2j * np.pi * curves[:, 0] / turn))) * turn / (2 * np.pi)
                curves -= turn * np.round((curves[:, :1] - usual) / turn)
    return values


def _smooth(values, x, widths):
    return np.stack([smoothed(values[:, j], Grid(x), width) for j, width in enumerate(widths)], axis=1)


def _not_killed(values, last):
    """Tell which runs end because of their own curves: unlike any run that goes on, or all at one edge."""
    going_on = last >= np.quantile(last, 0.95, method="lower")
    if not 0.2 < going_on.mean() < 1:
        return np.ones(len(values), bool)
    usual = np.nanmedian(np.nanmax(values, axis=2) - np.nanmin(values, axis=2), axis=0)
    kept, at_edge = going_on.copy(), []
    for run in np.flatnonzero(~going_on):
        offsets = values[going_on, :, last[run]] - values[run, :, last[run]]
        spread = np.nanmax(offsets, axis=0) - np.nanmin(offsets, axis=0) + 10 * FINEST * usual
        kept[run] = (np.nanmin(abs(offsets), axis=0) > 0.15 * spread).any()
        at_edge.append(abs(np.sign(offsets).mean(axis=0)) > 0.8)
    by_chance = bdtrc(np.sum(at_edge, axis=0) - 1, len(at_edge), 0.2) * len(usual)
    return kept | ((np.mean(at_edge, axis=0) >= 0.8) & (by_chance < 0.01)).any()


def _traits(values, x):
    runs = WrittenRuns.on(x, values)
    found = {name: TRAITS[name].of(runs) for name in (*LEVELS, *SIZES, "turns")}
    found["drop"] = np.fmax.reduce(np.fmax.accumulate(values, axis=2) - values, axis=2)
    found["rebound"] = np.fmax.reduce(values - np.fmin.accumulate(values, axis=2), axis=2)
    found |= {"overshoot": found["peak"] - found["end"], "undershoot": found["end"] - found["trough"]}
    with np.errstate(invalid="ignore", divide="ignore"):
        return found | {"duty": (found["mean"] - found["trough"]) / found["range"]}


def _columns(raw, x, widths, used, last):
    """Yield each trait over each run's own span, and its logarithm where it spans decades."""
    halves = np.r_[0 : len(x) - 1 : 2, len(x) - 1], np.r_[0, 1 : len(x) - 1 : 2, len(x) - 1]
    traits, even, odd = (
        _traits(_smooth(raw[..., at], x[at], widths), x[at]) for at in (slice(None), *halves)
    )
    noise, time_step = np.nan_to_num(np.nanmedian(abs(np.diff(raw, 4)), axis=2)) / 5.64, np.median(np.diff(x))
    for j in range(raw.shape[1]):
        steps = np.diff(np.unique(raw[:, j][np.isfinite(raw[:, j])]))
        rounding = steps.min() if len(steps) >= 3 and np.mean(steps < 1.01 * steps.min()) > 0.5 else 0
        ranges, peaks = traits["range"][:, j], abs(traits["peak"][used, j])
        finest = FINEST * max(np.nanmedian(ranges[used]), np.nanquantile(ranges[used], 0.75) / 2)
        has_shape = ranges > np.maximum(8 * np.maximum(noise[:, j], rounding), finest)
        for name, table in traits.items():
            unit = 0 if name in ("turns", "duty") else 1 / time_step if "steepest" in name else 1
            values = np.where(used & (has_shape | bool(unit)), table[:, j], np.nan)
            if len(known := values[np.isfinite(values)]) < 6:
                continue
            resolution = unit * max(finest, rounding, 1e-9 * np.nanmax(peaks)) or {"turns": 0.2}.get(
                name, 0.02
            )
            blur, (low, high) = abs(even[name] - odd[name])[:, j], np.quantile(known, [0.02, 0.98])
            yield Column(values, resolution, blur, _spread(values))
            is_level, is_positive = name in LEVELS, np.mean(traits["trough"][used, j] > 0) >= 0.5
            if (
                name == "duty"
                or known.min() < 0
                or (is_level and not (low > 0 and (is_positive or name == "peak")))
            ):
                continue
            floor = max(
                1e-12 * np.quantile(peaks, 0.1) if is_level else resolution, 3 * rounding * unit, 1e-300
            )
            if high + floor > (100 if is_level else 10) * (low + floor):
                logs = np.log10(values + floor)
                yield Column(logs, 0.02, blur / (values + floor) / np.log(10), _spread(logs))
    durations = np.where(used, x[last], np.nan)
    yield Column(durations, 1.5 * time_step, np.zeros(len(raw)), _spread(durations))


def _spread(values):
    known = np.sort(values[np.isfinite(values)])
    return known[-3] - known[2] if len(known) > 5 else 0


def _principal_scores(values, x, rows, used, last):
    """Yield three scores of each variable, on the axes of these rows and the span that nearly all cover."""
    end = int(np.quantile(last[rows], 0.05, method="lower")) + 1
    covering = used & (last + 1 >= end)
    for curves in values.swapaxes(0, 1) if end >= 3 else ():
        points = np.nan_to_num(curves[:, :end] * np.sqrt(np.gradient(x[:end]) / np.ptp(x[:end])))
        own, every = (
            some - np.median(some, axis=0) for some in (points[rows[covering[rows]]], points[covering])
        )
        norms = np.linalg.norm(own, axis=1)
        own = own * np.minimum(1, 3 * np.quantile(norms, 0.9) / np.maximum(norms, 1e-300))[:, None]
        axes = np.linalg.svd((own - own.mean(axis=0))[:: len(own) // 100 + 1], full_matrices=False)[2][:3]
        radius = np.sort(np.linalg.norm(every, axis=1))[-3]
        finest = FINEST * np.nanmedian(np.nanmax(curves, axis=1) - np.nanmin(curves, axis=1))
        for scores in np.where(covering, axes @ points.T, np.nan) if own.any() else ():
            yield Column(scores, finest, np.zeros(len(scores)), max(_spread(scores), radius))


def _valleys(column, rows, in_sweep):
    values = column.values[rows]
    order = np.argsort(values)[: np.isfinite(values).sum()]
    if len(order) < max(6, len(rows) / 2) or column.spread <= 0:
        return
    ordered, blur = values[order], np.nan_to_num(column.blur[rows][order])
    resolution = max(column.resolution, np.median(blur), 1e-9 * column.spread)
    for low, high, evidence in _disjoint_valleys(ordered, resolution, LEAST_SIZE * column.spread):
        width, sides = ordered[high] - ordered[low], np.zeros(len(rows))
        sides[order[: low + 1]], sides[order[high:]] = -1, 1
        # The levels of a factorial design leave valleys too, but none far wider than the others.
        if in_sweep and width < 3 * max(np.diff(ordered[: low + 1]).max(), np.diff(ordered[high:]).max()):
            continue
        nearby = max(np.median(blur[max(0, low - 8) : low + 1]), np.median(blur[high : high + 9]))
        if (size := (width - resolution - nearby) / column.spread) > LEAST_SIZE:
            yield Valley(values, ordered[low] + width / 2, sides, evidence, size)


@numba.njit
def _evidence(ordered, edge, outwards, width, n_inside, resolution):
    """Return -2 log of the chance of so few runs in a stretch, were it as dense as the runs on one side."""
    best, n_beyond = 0.0, edge if outwards < 0 else len(ordered) - 1 - edge
    for k in np.minimum(NEIGHBOURS, n_beyond):
        reach = abs(ordered[edge + outwards * k] - ordered[edge]) + resolution
        share, term, total = reach / (reach + width), 1.0, 0.0
        for m in range(n_inside + 1):  # This sums betainc(k, n_inside + 1, share).
            total, term = total + term, term * (k + m) / (m + 1) * (1 - share)
        best = max(best, -2 * (k * np.log(share) + np.log(total)))
    return best


@numba.njit
def _disjoint_valleys(ordered, resolution, least_width):
    n, found = len(ordered), [(0.0, 0, 0)]
    for low in range(2, n - 3):
        for n_inside in IN_TRANSIT:
            high = low + n_inside + 1
            if high > n - 3 or n_inside > min(low + 1, n - high) / 5 or n_inside > max(1, 0.03 * n):
                break
            width = ordered[high] - ordered[low] - resolution
            if width > least_width:
                below = _evidence(ordered, low, -1, width, n_inside, resolution)
                found.append(
                    (min(below, _evidence(ordered, high, 1, width, n_inside, resolution)), low, high)
                )
    taken, kept = np.zeros(n, np.bool_), []
    for evidence, low, high in sorted(found)[::-1]:
        if evidence > LEAST_EVIDENCE and not taken[low:high].any():
            taken[low:high] = True
            kept.append((low, high, evidence))
    return kept


def _best_split(valleys):
    """Return the score and the leading valley of the best set of valleys that part the runs alike."""
    valleys = sorted(valleys, key=lambda each: -each.size * min(each.evidence, AMPLE_EVIDENCE))[:300]
    sides, done, found = np.array([each.sides for each in valleys]), np.zeros(len(valleys), bool), [(0, None)]
    for i, lead in enumerate(valleys):
        if done[i] or np.isfinite(lead.values).mean() < 0.97 or len(found) > 8:
            continue
        turned = sides * np.where(sides @ lead.sides > 0, 1, -1)[:, None]
        smaller = np.minimum((sides > 0).sum(axis=1), (sides < 0).sum(axis=1))
        shared = np.minimum(*(((turned == side) & (lead.sides == side)).sum(axis=1) for side in (-1, 1)))
        agree = (turned * lead.sides < 0).sum(axis=1) <= 0.15 * np.minimum(smaller, smaller[i])
        agree &= shared >= 0.7 * np.maximum(smaller, smaller[i])
        done |= agree
        found.append((_score([valleys[j] for j in np.flatnonzero(agree)], lead.sides), lead))
    return max(found, key=lambda pair: pair[0])


def _score(valleys, sides):
    """Return a score that is above 1 for a regime. Traits that rank each side's runs alike count as one."""
    products = 0
    for side in (-1, 1):
        values = np.array([each.values[sides == side] for each in valleys])
        ranks = rankdata(
            np.where(np.isnan(values), np.nanmedian(values, axis=1, keepdims=True), values), axis=1
        )
        ranks = np.nan_to_num(ranks - ranks.mean(axis=1, keepdims=True)) / ranks.shape[1]
        products = products + abs(ranks @ ranks.T)
    norms = np.sqrt(np.diag(products))
    likeness = np.square(products / np.maximum(np.outer(norms, norms), 1e-60))
    likeness[np.ix_(norms == 0, norms == 0)] = 1
    weights = 1 / likeness.sum(axis=1)
    evidence, sizes = np.array([(min(each.evidence, AMPLE_EVIDENCE), each.size) for each in valleys]).T
    support = np.sqrt(weights @ np.square(evidence)) / NEEDED_SUPPORT
    return np.sqrt(min(support, 2) * min(support, 1) * np.sqrt(weights @ sizes * sizes.max()) / NEEDED_SIZE)
