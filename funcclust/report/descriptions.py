"""The course of a cluster's typical run, and what sets it apart from its neighbour, in words."""

from itertools import pairwise

import numpy as np

from funcclust.analysis.ranges import PEAK, PEAK_TIME, TURNS
from funcclust.arrays import Floats, Mask
from funcclust.curves.clock import shortened
from funcclust.curves.grid import Grid
from funcclust.model.clustering import Clustering
from funcclust.plot import telling_variables
from funcclust.plot.bands import typical_curves
from funcclust.words import between, told_apart

_TURN = 0.15  # A move back counts as a turn if it exceeds this share of the curve's range.
_FLAT = 0.02  # A curve is flat if its range is below this share of the range of all typical runs.
_LEVEL, _HELD = 0.1, 0.15  # A curve holds a level if it stays this near to it, for this share of the span.
_MOST_LEGS, _MOST_POINTS, _LEAST_SHARE = 4, 500, 0.1
_NAMES = ("peak {}", "lowest {}", "final {}", "final swing of {}", "number of rises and falls in {}")
_VIEWS = np.array(["peak", "trough", "end", "swing", "turns"])  # These views compare those traits.
_PLAINNESS = np.array([1, 0.8, 0.8, 0.5, 0.5])  # These weights favour traits that are easy to picture.
_VARIED = 0.1  # The time of the peak is told if it ranges over this share of the span.


def shapes(clustering: Clustering) -> list[str]:
    """Describe each cluster in the variable that tells all apart best, unless another tells it far better."""
    layout = clustering.layout
    curves, centers = layout.unflatten(typical_curves(clustering)), np.nan_to_num(clustering.centers)
    gaps = np.array([_from_nearest(clustering, centers, center) for center in centers])
    shares = gaps / (gaps.max(axis=1, keepdims=True) + 1e-300)
    leading = layout.variables.index(telling_variables(clustering, 1)[0])  # The page opens on it.
    scales = np.fmax.reduce(curves, axis=(0, 2)) - np.fmin.reduce(curves, axis=(0, 2))
    told = []
    for own, share in zip(curves, shares, strict=True):
        column = leading if share[leading] >= _LEAST_SHARE * share.max() else int(share.argmax())
        course = _course(own[column], layout.grid, scales[column], f" {layout.units[column]}".rstrip())
        told.append(course and f"{layout.variables[column]} {course}")
    return told


def _from_nearest(clustering: Clustering, centers: Floats, center: Floats) -> Floats:
    """Return each variable's part in the squared distance to the nearest other centre."""
    parts = clustering.layout.unflatten(np.square(centers - center) * clustering.geometry.weights).sum(axis=2)
    return np.asarray(parts[np.argsort(parts.sum(axis=1))[min(1, len(parts) - 1)]])


def _course(curve: Floats, grid: Grid, scale: float, units: str) -> str:
    seen = np.flatnonzero(np.isfinite(curve))
    if len(seen) < 2:
        return ""
    seen = seen[np.argsort(grid.x[seen])]
    y, x = curve[seen], grid.x[seen]
    noise = np.median(abs(np.diff(y, 2))) if len(y) > 20 else 0.0
    # The second differences of white noise are larger than its first ones.
    if noise > np.median(abs(np.diff(y))) and noise > 0.02 * np.ptp(y):
        y, x = shortened(y, 20), shortened(x, 20)
    elif len(y) > _MOST_POINTS:
        kept = np.union1d([y.argmin(), y.argmax()], np.linspace(0, len(y) - 1, _MOST_POINTS).astype(int))
        y, x = y[kept], x[kept]

    def value(at: float) -> str:
        if y.min() > 0 and at < 1e-2 * np.ptp(y):  # A positive value must not read as zero.
            return f"{at:.2g}{units}"
        return told_apart(0 if abs(at) < 1e-3 * np.ptp(y) else at, at + float(np.ptp(y)))[0] + units

    if np.ptp(y) <= max(_FLAT * scale, noise):
        return f"stays near {value(float(np.median(y)))}"
    turns = _turns(y)
    if len(turns) > _MOST_LEGS + 1:
        swings = abs(np.diff(y[turns[1:-1]]))
        growth = swings[-1] / swings[0]
        trend = ", dying down" if growth < 0.5 else ", growing" if growth > 2 else ""
        return f"oscillates between {value(y.min())} and {value(y.max())}{trend}, and ends at {value(y[-1])}"
    legs: list[str] = []
    for start, stop in pairwise(turns):
        near = abs(y - y[stop]) <= _LEVEL * abs(y[stop] - y[start])
        first = stop - int(np.argmin(near[stop::-1])) + 1
        last = stop + int(np.argmin(np.append(near[stop:], False))) - 1
        holds = x[last] - x[first] > _HELD * np.ptp(x)
        verb = "rises" if y[stop] > y[start] else "falls"
        if holds:
            time = f" (most of the way by {grid.roughly(x[first])})"
        else:
            time = "" if stop == len(y) - 1 else f" at {grid.roughly(x[stop])}"
        legs.append(f"{verb}{f' from {value(y[0])}' * (not legs)} to {value(y[stop])}{time}")
        legs += [f"stays near that until {grid.roughly(x[last])}"] * int(holds and last < len(y) - 1)
    return ", ".join(legs[:-1]) + f"{',' * (len(legs) > 2)} and " * (len(legs) > 1) + legs[-1]


def _turns(y: Floats) -> list[int]:
    """Return the first point, each peak and trough before a real move back, and the last extreme."""
    least, turns, way, best = _TURN * np.ptp(y), [0], 0.0, 0
    for i, value in enumerate(y.tolist()):
        move = value - y[best]
        if way * move > 0:
            best = i
        elif abs(move) > least:
            turns, way, best = turns + [best] * bool(way), np.sign(move), i
    return [*turns, best]


def contrasts(clustering: Clustering, ranges: Floats) -> list[str]:
    """Return a clause for each cluster that can follow "Its"; empty if it has no neighbour."""
    squares = clustering.distance.nearest(clustering.centers)[1] + np.diag(np.full(len(ranges), np.inf))
    reached, told = _reached(clustering), []
    for cluster, row in enumerate(np.nan_to_num(squares, nan=np.inf, posinf=np.inf)):
        other = int(row.argmin())
        if np.isinf(row[other]):
            told.append("")
        elif is_pointwise(clustering):
            told.append(_at_one_time(clustering, cluster, other, reached))
        else:
            told.append(_in_ranges(clustering, cluster, other, ranges))
    return told


def is_pointwise(clustering: Clustering) -> bool:
    """Tell whether runs go to the centre whose values are nearest at equal times."""
    return clustering.view.identity and clustering.by_centers


def _in_ranges(clustering: Clustering, cluster: int, other: int, ranges: Floats) -> str:
    layout, pair = clustering.layout, ranges[[cluster, other], :, : len(_NAMES)]
    with np.errstate(invalid="ignore", divide="ignore"):
        gaps = (pair[..., 0].max(axis=0) - pair[..., 1].min(axis=0)) / np.ptp(pair, axis=(0, 3))
    # A gap that is a trifle beside the variable's own range explains nothing.
    sizes = np.ptp(pair, axis=(0, 3)) / np.fmax(np.ptp(pair[:, :, :2], axis=(0, 2, 3)), 1e-300)[:, None]
    sizes[:, TURNS], compared = 1, clustering.view.name.removeprefix("log ") == _VIEWS
    # Counts of turns must differ by more than a half to tell two clusters apart.
    gaps[:, TURNS] -= 0.5 / np.fmax(np.ptp(pair[:, :, TURNS], axis=(0, 2)), 0.5)
    scores = np.nan_to_num(
        np.sign(gaps) * (np.abs(gaps) * np.fmax(sizes, compared)) ** 0.25 * (_PLAINNESS + compared / 3)
    )
    title = f"cluster {clustering.title(other)}"
    if scores.max() <= 0:
        return f"runs differ from those of {title} in {clustering.view.of_what('the curves')}"
    variable, trait = np.unravel_index(scores.argmax(), scores.shape)
    units = layout.units[variable] * bool(trait != TURNS)
    own, rival = (f"{between(*side[variable, trait])} {units}".rstrip() for side in pair)
    told = f"{_NAMES[trait].format(layout.variables[variable])} is {own}, against {rival} in {title}"
    first, last = ranges[cluster, variable, PEAK_TIME]
    if (
        trait == PEAK
        and pair[0, variable, PEAK, 0] > pair[1, variable, PEAK, 1]
        and last - first > _VARIED * np.ptp(layout.grid.x)
    ):
        start, stop = map(layout.grid.describe, (first, last))
        told += f"; the time of the peak varies from {start} to {stop}"
    return told


def _reached(clustering: Clustering) -> Mask:
    """Tell, for each cluster, at which values most of its runs were observed."""
    profiles = clustering.profiles
    members = (profiles.labels == np.arange(len(profiles.centers))[:, None]) * profiles.sample.weights
    gapped = np.isnan(profiles.features).any(axis=1)
    missing = members[:, gapped] @ np.isnan(profiles.features[gapped])
    # The model may keep only some of a cluster's runs. The margin is two standard errors of their share.
    n_kept, sizes = np.maximum([np.count_nonzero(members, axis=1), clustering.tallies[:, 0]], 1)
    margin = np.sqrt(np.maximum(1 / n_kept - 1 / sizes, 0))
    return np.asarray((missing == 0) | (missing < ((0.5 - margin) * members.sum(axis=1))[:, None]))


def _at_one_time(clustering: Clustering, cluster: int, other: int, reached: Mask) -> str:
    """Say where two centres differ most, among the times that both clusters mostly reach."""
    layout, centers = clustering.layout, clustering.centers
    gaps = np.nan_to_num(np.square(centers[cluster] - centers[other])) * (clustering.geometry.weights > 0)
    gaps *= reached[cluster] & reached[other]
    if not gaps.any():
        return ""
    variable = int((gaps * clustering.geometry.weights).reshape(layout.shape).sum(axis=1).argmax())
    point = int(gaps.reshape(layout.shape)[variable].argmax())
    name, when = layout.variables[variable], layout.grid.describe(layout.grid.x[point])
    own, rival = layout.unflatten(centers[[cluster, other]])[:, variable, point]
    own, rival = told_apart(own, rival)
    value = f"{own} {layout.units[variable]}".rstrip()
    return f"{name} at {when} is {value}, against {rival} in cluster {clustering.title(other)}"
