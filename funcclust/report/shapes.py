"""The course of a cluster's typical run, in an engineer's words."""

from itertools import pairwise

import numpy as np

from funcclust.arrays import Floats
from funcclust.curves.clock import shortened
from funcclust.curves.grid import Grid
from funcclust.model.clustering import Clustering
from funcclust.plot import telling_variables
from funcclust.plot.bands import typical_curves
from funcclust.words import told_apart

_TURN = 0.15  # A move back counts as a turn if it exceeds this share of the curve's range.
_FLAT = 0.02  # A curve is flat if its range is below this share of the range of all typical runs.
_LEVEL, _HELD = 0.1, 0.15  # A curve holds a level if it stays this near to it, for this share of the span.
_MOST_LEGS, _MOST_POINTS, _LEAST_SHARE = 4, 500, 0.1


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
    """Each variable's part in the squared distance to the nearest other centre."""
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
        if y.min() > 0 and at < 1e-2 * np.ptp(y):  # Over decades, a small value is not zero.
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
    """The first point, each peak and trough that is followed by a real move back, and the last extreme."""
    least, turns, way, best = _TURN * np.ptp(y), [0], 0.0, 0
    for i, value in enumerate(y.tolist()):
        move = value - y[best]
        if way * move > 0:
            best = i
        elif abs(move) > least:
            turns, way, best = turns + [best] * bool(way), np.sign(move), i
    return [*turns, best]
