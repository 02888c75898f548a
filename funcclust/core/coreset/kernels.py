"""The step of online facility location, compiled."""

import numpy as np

from funcclust.arrays import Array, Floats, Integers
from funcclust.core.compiled.jit import inner, kernel, uniform
from funcclust.core.compiled.lanes import lane_numbers, load, lowest, repeat, squared_gap, where_less
from funcclust.core.compiled.tiles import LANE, SHIFT, TILE

# With m = n_clusters (1 + log_factor ln n), a facility costs bound / m. A phase is over when its cost
# passes gamma * bound, or its facilities outnumber max(budget, (gamma - 1) m).
STATE = np.dtype(
    [
        ("size", np.int64),
        ("cost", np.float64),
        ("scatter", np.float64),
        ("seen", np.float64),
        ("bound", np.float64),
        ("m", np.float64),
        ("gamma", np.float64),
        ("budget", np.float64),
        ("n_clusters", np.float64),
        ("log_factor", np.float64),
        ("n_expected", np.float64),
        ("least_pull", np.float64),  # A facility moves only by more than this share of the way.
        ("over", np.bool_),
        ("squared", np.bool_),
    ],
    align=True,
)


@inner
def _nearest(points: Floats, i: int, facilities: Floats, size: int) -> tuple[int, float]:
    """Return the nearest facility and its squared distance. Unused slots lie at infinity."""
    n_axes = points.shape[1]
    point = (i >> SHIFT) * n_axes * TILE + (i & LANE)
    far = repeat(points, np.inf, TILE)
    best, winner = far, repeat(points, 0, TILE)
    for tile in range((size + LANE) >> SHIFT):
        # Two running sums, so that one multiplication need not wait for the last.
        total = other = repeat(points, 0, TILE)
        first = tile * n_axes * TILE
        for at in range(0, (n_axes - 1) * TILE, 2 * TILE):
            total += squared_gap(load(facilities, first + at, TILE), points, point + at)
            other += squared_gap(load(facilities, first + at + TILE, TILE), points, point + at + TILE)
        if n_axes & 1:
            last = (n_axes - 1) * TILE
            total += squared_gap(load(facilities, first + last, TILE), points, point + last)
        total += other
        winner = where_less(total, best, repeat(points, -tile * TILE, TILE), winner)
        best = where_less(total, best, total, best)
    least = lowest(best)
    slots = lane_numbers(best) - winner
    return int(lowest(where_less(repeat(points, least, TILE), best, far, slots))), float(least)


@kernel
def serve(
    points: Floats,
    weights: Floats,
    start: int,
    stop: int,
    fresh: bool,
    given: int,
    given_distance: float,
    facilities: Floats,
    masses: Floats,
    states: Array,
    random: Array,
    owners: Integers,
) -> int:
    """Open or serve points from `start`, until `stop`, the end of the phase or of the room; return the next.

    Points that are not `fresh` are the last phase's facilities: they add nothing to the weight seen,
    and cannot end the phase before the last of them. For a metric other than the Euclidean, the
    caller finds the nearest facility of one point and passes it as `given`; otherwise it is -1.
    """
    state = states[0]
    for i in range(start, stop):
        weight = weights[i]
        if weight == 0:
            owners[i] = -1
            continue
        if fresh:
            state.seen += weight
            if state.seen > state.n_expected:
                state.m = state.n_clusters * (1 + state.log_factor * np.log(state.seen))
        if given >= 0:
            slot, distance = given, given_distance**2 if state.squared else given_distance
        else:
            slot, distance = _nearest(points, i, facilities, state.size)
            distance = distance if state.squared else np.sqrt(distance)
        if uniform(random) * state.bound < weight * distance * state.m or state.size == 0:
            slot = state.size
            state.size += 1
            masses[slot] = weight
            for axis in range(points.shape[1]):
                facilities[slot >> SHIFT, axis, slot & LANE] = points[i >> SHIFT, axis, i & LANE]
        else:
            state.cost += weight * distance
            pull = weight / (weight + masses[slot])
            if pull > state.least_pull:
                state.scatter += pull * masses[slot] * distance
                for axis in range(points.shape[1]):
                    here = facilities[slot >> SHIFT, axis, slot & LANE]
                    there = points[i >> SHIFT, axis, i & LANE]
                    facilities[slot >> SHIFT, axis, slot & LANE] = here + pull * (there - here)
            masses[slot] += weight
        owners[i] = slot
        limit = max(state.budget, (state.gamma - 1) * state.m) if state.bound > 0 else state.n_clusters
        state.over = state.size > limit or state.cost * state.m > (limit + state.m) * state.bound
        if (state.over and fresh) or state.size == len(masses):
            return i + 1
    return stop
