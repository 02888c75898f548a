"""Weighted k-means and k-median on tiled points, compiled: assignment, seeding and local search.

`squared` chooses the objective throughout: squared distances and means, or distances and
geometric medians.
"""

import numpy as np

from funcclust.arrays import Array, Floats, Integers
from funcclust.core.compiled.jit import inner, kernel, uniform
from funcclust.core.compiled.lanes import load, repeat, squared_gap, store, where_less
from funcclust.core.compiled.tiles import LANE, SHIFT, TILE

# Rows of the `found` array, which has one column a point, padded to whole tiles.
LABEL, FIRST, SECOND = range(3)


@kernel
def nearest_two(tiles: Floats, centers: Floats, found: Floats, extra: Floats | None = None) -> None:
    """Write each point's nearest centre, and its squared distances to the nearest two.

    `extra` is one more coordinate of the points, matched by a last column of `centers`.
    """
    n_axes, (k, width), stride = tiles.shape[1], centers.shape, found.shape[1]
    for tile in range(len(tiles)):
        first = second = repeat(tiles, np.inf, TILE)
        label = repeat(tiles, 0, TILE)
        # Two centres at a time, so that one multiplication need not wait for the last.
        for j in range(0, k, 2):
            total = other = repeat(tiles, 0, TILE)
            here, there = j * width, min(j + 1, k - 1) * width
            if extra is not None:
                total += squared_gap(load(extra, tile * TILE, TILE), centers, here + n_axes)
                other += squared_gap(load(extra, tile * TILE, TILE), centers, there + n_axes)
            for axis in range(n_axes):
                values = load(tiles, (tile * n_axes + axis) * TILE, TILE)
                total += squared_gap(values, centers, here + axis)
                other += squared_gap(values, centers, there + axis)
            for index in range(j, min(j + 2, k)):
                second = where_less(total, first, first, where_less(total, second, total, second))
                label = where_less(total, first, repeat(tiles, index, TILE), label)
                first = where_less(total, first, total, first)
                total = other
        store(found, LABEL * stride + tile * TILE, label)
        store(found, FIRST * stride + tile * TILE, first)
        store(found, SECOND * stride + tile * TILE, second)


@inner
def _loss(square: float, squared: bool) -> float:
    return square if squared else np.sqrt(square)


@inner
def _add(tiles: Floats, i: int, weight: float, sums: Floats, j: int) -> None:
    n_axes = tiles.shape[1]
    for axis in range(n_axes):
        sums[j, axis] += weight * tiles[i >> SHIFT, axis, i & LANE]
    sums[j, n_axes] += weight


@kernel
def tally(
    tiles: Floats,
    weights: Floats,
    centers: Floats,
    squared: bool,
    found: Floats,
    labels: Integers,
    sums: Floats,
) -> float:
    """Assign the points, update `labels` and `sums`, and return the cost.

    A row of `sums` holds a weighted sum of points, its weight, and the weight that sits on the
    centre. Means keep their sums between calls, so only the points that change cluster are added;
    start with labels of -1 and sums of zero.
    """
    nearest_two(tiles, centers, found)
    if not squared:
        sums.fill(0)
    for i in range(len(weights)):
        j = int(found[LABEL, i])
        if not squared and found[FIRST, i] == 0:
            sums[j, tiles.shape[1] + 1] += weights[i]
        elif not squared:
            _add(tiles, i, weights[i] / np.sqrt(found[FIRST, i]), sums, j)
        elif j != labels[i]:
            if labels[i] >= 0:
                _add(tiles, i, -weights[i], sums, labels[i])
            _add(tiles, i, weights[i], sums, j)
        labels[i] = j
    cost, squares = 0.0, found[FIRST]
    for i in range(len(weights)):
        cost += weights[i] * _loss(squares[i], squared)
    return cost


@kernel
def move(centers: Floats, sums: Floats) -> None:
    """Move each centre to its mean, or take Weiszfeld's step as Vardi and Zhang mend it at data points."""
    n_axes = centers.shape[1]
    for j in range(len(centers)):
        weight, resting = sums[j, n_axes], sums[j, n_axes + 1]
        if weight <= 0:
            continue
        pull = 0.0
        for axis in range(n_axes):
            pull += (sums[j, axis] - weight * centers[j, axis]) ** 2
        if np.sqrt(pull) > resting:
            step = 1 - resting / np.sqrt(pull)
            for axis in range(n_axes):
                centers[j, axis] += step * (sums[j, axis] / weight - centers[j, axis])


@inner
def _reseat(
    tiles: Floats, weights: Floats, centers: Floats, found: Floats, labels: Integers, sums: Floats
) -> bool:
    """Move single points where that pays once both means follow (Hartigan); tell whether any moved.

    Lloyd's iteration stops short of this when clusters hold few points, each pulling its own mean.
    """
    n_axes, lightest, moved = tiles.shape[1], np.inf, False
    point = np.empty((1, n_axes), tiles.dtype)
    for j in range(len(centers)):
        lightest = min(lightest, sums[j, n_axes])
    for i in range(len(weights)):
        weight, home = weights[i], int(np.intp(labels[i]))
        rest = sums[home, n_axes] - weight
        if weight == 0 or rest <= 1e-9 * weight:
            continue
        if found[SECOND, i] * lightest * rest >= found[FIRST, i] * (rest + weight) * (lightest + weight):
            continue
        least, best = np.inf, home
        _place(tiles, i, point, 0)
        for j in range(len(centers)):
            square = point[0, 0] - point[0, 0]  # A zero of the points' own precision.
            for axis in range(n_axes):
                gap = point[0, axis] - centers[j, axis]
                square += gap * gap
            price = square * sums[j, n_axes] / (rest / (1 - 1e-5) if j == home else sums[j, n_axes] + weight)
            least, best = (price, j) if price < least else (least, best)
        if best != home:
            labels[i], moved = best, True
            for j, change in ((home, -weight), (best, weight)):
                _add(tiles, i, change, sums, j)
                for axis in range(n_axes):
                    centers[j, axis] = sums[j, axis] / sums[j, n_axes]
    return moved


@kernel
def descend(
    tiles: Floats, weights: Floats, centers: Floats, squared: bool, to_beat: float, found: Floats
) -> float:
    """Descend in place to a local minimum, giving up once too slow to reach `to_beat`; return the cost."""
    labels = np.full(len(weights), -1, np.int32)
    sums = np.zeros((len(centers), centers.shape[1] + 2))
    cost, hope = np.inf, 1 + squared * len(centers) / len(weights)
    for _ in range(100):
        previous, cost = cost, tally(tiles, weights, centers, squared, found, labels, sums)
        gain = previous - cost
        if cost - 12 * gain > to_beat * hope:
            return cost
        if gain > 2e-5 * cost:
            move(centers, sums)
        elif not (squared and _reseat(tiles, weights, centers, found, labels, sums)):
            return cost
    return tally(tiles, weights, centers, squared, found, labels, sums)


@inner
def _place(tiles: Floats, i: int, centers: Floats, j: int) -> None:
    for axis in range(tiles.shape[1]):
        centers[j, axis] = tiles[i >> SHIFT, axis, i & LANE]


@inner
def _best_draw(
    tiles: Floats, weights: Floats, squares: Floats, squared: bool, n_trials: int, random: Array
) -> int:
    """Draw points in proportion to their cost, and return the best as one more centre; -1 if none has a cost.

    Before there is any centre, the `squares` are infinite and the points are drawn by weight alone.
    """
    total, odds = 0.0, np.zeros(len(weights))
    for i in range(len(weights)):
        total += weights[i] * (_loss(squares[i], squared) if squares[i] < np.inf else 1.0)
        odds[i] = total
    spare, found = np.zeros((1, tiles.shape[1]), tiles.dtype), np.zeros((3, len(tiles) * TILE), tiles.dtype)
    least, choice = np.inf, -1
    for _ in range(n_trials if total > 0 else 0):
        candidate = min(int(np.searchsorted(odds, uniform(random) * total, side="right")), len(odds) - 1)
        _place(tiles, candidate, spare, 0)
        nearest_two(tiles, spare, found)
        cost = 0.0
        for i in range(len(weights)):
            cost += weights[i] * _loss(min(found[FIRST, i], squares[i]), squared)
        if cost < least:
            least, choice = cost, candidate
    return choice


@kernel
def seed(tiles: Floats, weights: Floats, centers: Floats, squared: bool, n_trials: int, random: Array) -> int:
    """Place the centres by ++ seeding, each the best of `n_trials` draws; return how many exist."""
    found, nearest = np.zeros((3, len(tiles) * TILE), tiles.dtype), np.full(len(weights), np.inf, tiles.dtype)
    for j in range(len(centers)):
        choice = _best_draw(tiles, weights, nearest, squared, n_trials, random)
        if choice < 0:
            return j
        _place(tiles, choice, centers, j)
        nearest_two(tiles, centers[j : j + 1], found)
        for i in range(len(weights)):
            nearest[i] = min(nearest[i], found[FIRST, i])
    return len(centers)


@kernel
def swap(
    tiles: Floats,
    weights: Floats,
    centers: Floats,
    found: Floats,
    squared: bool,
    boldness: float,
    random: Array,
) -> None:
    """Move one of the least useful centres to a badly served point. `found` describes `centers`.

    Of a few drawn points the most useful is taken. Each centre's use is blurred by a random
    factor that grows with `boldness`, so that repeated calls try different moves.
    """
    use = np.zeros(len(centers))
    for i in range(len(weights)):
        extra = _loss(found[SECOND, i], squared) - _loss(found[FIRST, i], squared)
        use[int(found[LABEL, i])] += weights[i] * extra
    n_trials = 1 if uniform(random) < boldness else 6
    choice = max(0, _best_draw(tiles, weights, found[FIRST], squared, n_trials, random))
    # Moving the point's own centre mostly leads back, but can turn the border with a neighbour.
    least, idle, home = np.inf, 0, int(found[LABEL, choice]) if uniform(random) > boldness else -1
    for j in range(len(centers)):
        blurred = use[j] * (1 - uniform(random)) ** (4 * boldness)
        if j != home and blurred < least:
            least, idle = blurred, j
    _place(tiles, choice, centers, idle)
