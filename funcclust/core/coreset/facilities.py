"""Online facility location, in any metric."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, Self

import numpy as np

from funcclust.arrays import LARGEST_VALUE, Floats, Integers, Seed, check_weights, cut
from funcclust.core.compiled.jit import counter, generator
from funcclust.core.compiled.tiles import TILE, aligned, n_tiles, put, take, to_tiles
from funcclust.core.coreset.kernels import STATE, serve
from funcclust.core.coreset.metrics import ESTIMATED, Metric, estimated_params, metric_distances, metric_name

OBJECTIVES = ("kmeans", "kmedian", "kmedoids")
_LOOKED_AHEAD = 256
_CHUNK = 1 << 14


def check_objective(objective: str) -> None:
    if objective not in OBJECTIVES:
        raise ValueError(f"objective is {objective!r}. Choose among {OBJECTIVES}.")


def check_above(name: str, value: Any, least: float) -> None:
    if not (isinstance(value, Real) and least < float(value) < np.inf):
        raise ValueError(f"{name} is {value!r}. Give a finite number above {least:g}.")


def check_points(points: Any) -> Floats:
    """Return finite points as (n_points, n_axes) doubles."""
    array = np.asarray(points, dtype=np.float64)
    if array.ndim != 2 or array.shape[1] == 0:
        raise ValueError(f"The points have shape {array.shape}. Give an array (n_points, n_axes).")
    if len(array) and not -LARGEST_VALUE < array.min() <= array.max() < LARGEST_VALUE:
        row, column = np.argwhere(~(np.abs(array) < LARGEST_VALUE))[0]
        raise ValueError(f"Point {row} holds {array[row, column]}. Remove it: values must be finite.")
    return array


class OnlineFacilityLocation:
    """Meyerson's algorithm: a point opens a facility with probability ``weight * cost / price``.

    Parameters
    ----------
    price : float
        The cost of opening a facility.
    objective : {"kmeans", "kmedian"}
        Whether serving a point costs its squared distance or its distance.
    metric, metric_params
        As for `scipy.spatial.distance.cdist`.

    Examples
    --------
    >>> OnlineFacilityLocation(price=1.0).update([[0.0], [0.0], [9.0]]).weights
    array([2., 1.])
    """

    def __init__(
        self,
        price: float,
        objective: str = "kmeans",
        metric: Metric = "euclidean",
        metric_params: dict[str, Any] | None = None,
        random_state: Seed = None,
    ) -> None:
        check_above("price", price, 0)
        check_objective(objective)
        self.objective, self.metric = objective, metric_name(metric)
        self.metric_params = dict(metric_params or {})
        self._random = counter(generator(random_state))
        self._states = np.zeros(1, STATE)
        self._state["squared"] = objective == "kmeans"
        self._state["bound"], self._state["m"] = price, 1
        # The price never changes, and no facility moves.
        self._state["budget"] = self._state["n_expected"] = self._state["least_pull"] = np.inf
        self._tiles: Floats = np.empty((0, 0, TILE))
        self._masses: Floats = np.empty(0)

    @property
    def _state(self) -> Any:
        return self._states[0]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Lay the facilities out again, because the width of a tile depends on the processor."""
        self.__dict__.update(state)
        n_stored, n_axes, width = self._tiles.shape
        points = self._tiles.swapaxes(1, 2).reshape(n_stored * width, n_axes)[: len(self)]
        # Copies, since a pickle's arrays may be read-only maps.
        self._states, self._random = np.array(self._states), np.array(self._random)
        self._tiles = aligned((n_tiles(len(points)), n_axes, TILE), points.dtype)
        self._tiles[:] = np.inf
        put(self._tiles, np.arange(len(points)), points)
        self._masses = np.resize(np.asarray(self._masses), len(self._tiles) * TILE)

    def __len__(self) -> int:
        return int(self._state["size"])

    @property
    def points(self) -> Floats:
        """The facilities, (n_facilities, n_axes), oldest first."""
        return take(self._tiles, np.arange(len(self)))

    @property
    def weights(self) -> Floats:
        """The weight that each facility stands for. They sum to the weight of the stream."""
        return self._masses[: len(self)].copy()

    @property
    def service_cost(self) -> float:
        """The total cost of the points that joined an existing facility instead of opening one."""
        return float(self._state["cost"])

    def update(self, points: Any, weights: Any = None) -> Self:
        """Take in (n_points, n_axes) points.

        The result does not depend on how the stream is cut, except that "seuclidean" and "mahalanobis"
        take their scale from the first call unless `metric_params` gives it.
        """
        points = check_points(points)
        weights = check_weights(weights, len(points))
        self._check_axes(points.shape[1])
        if self.metric != "euclidean" and len(points):
            if not self.metric_params and self.metric in ESTIMATED:
                self.metric_params = estimated_params(self.metric, points)
            self.distances(points, points[:1])  # A point that the metric rejects must fail before any change.
        for start, stop in cut(len(points), _CHUNK):
            self.absorb(to_tiles(points[start:stop]), weights[start:stop])
        return self

    def absorb(self, tiles: Floats, weights: Floats) -> Integers:
        """Take in checked points laid out as tiles; return the facility of each, or -1 for no weight."""
        owners = np.empty(len(weights), np.int32)
        self._serve(tiles, weights, 0, True, owners)
        return owners

    def distances(self, first: Floats, second: Floats) -> Floats:
        """Return the distances between two sets of points, in this metric."""
        return metric_distances(first, second, self.metric, self.metric_params)

    def _serve(self, tiles: Floats, weights: Floats, start: int, fresh: bool, owners: Integers) -> int:
        """Run until the points run out or the phase ends; return the next point."""
        ahead = None if self.metric == "euclidean" else self._look_ahead(tiles, start, len(weights))
        while start < len(weights):
            self._make_room(tiles)
            stop = len(weights) if ahead is None else start + 1
            given, distance = (-1, 0.0) if ahead is None else next(ahead)
            state = (self._tiles, self._masses, self._states, self._random)
            start = serve(tiles, weights, start, stop, fresh, given, distance, *state, owners)
            if self._state["over"] and fresh:
                break
        return start

    def _look_ahead(self, tiles: Floats, start: int, stop: int) -> Iterator[tuple[int, float]]:
        """Yield each point's nearest facility and its distance. A metric is quick only in batches."""
        for first in range(start, stop, _LOOKED_AHEAD):
            points, n_measured = take(tiles, np.arange(first, min(first + _LOOKED_AHEAD, stop))), 0
            nearest, least = np.full(len(points), -1), np.full(len(points), np.inf)
            for row in range(len(points)):
                if n_measured < len(self):  # Some facilities have opened since. None of them moves.
                    found = self.distances(points[row:], take(self._tiles, np.arange(n_measured, len(self))))
                    nearer = found.min(axis=1) < least[row:]
                    nearest[row:][nearer] = n_measured + found.argmin(axis=1)[nearer]
                    least[row:][nearer] = found.min(axis=1)[nearer]
                    n_measured = len(self)
                yield int(nearest[row]), float(least[row])

    def _make_room(self, like: Floats) -> None:
        if len(self) < len(self._masses):
            return
        tiles = aligned((max(16, 2 * len(self._tiles)), like.shape[1], TILE), like.dtype)
        tiles[:] = np.inf
        if len(self):
            tiles[: n_tiles(len(self))] = self._tiles
        self._tiles, self._masses = tiles, np.resize(self._masses, len(tiles) * TILE)

    def _check_axes(self, n_axes: int) -> None:
        if len(self) and n_axes != self._tiles.shape[1]:
            raise ValueError(f"The points have {n_axes} axes, but earlier ones had {self._tiles.shape[1]}.")
