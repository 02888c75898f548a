"""Online facility location, in any metric."""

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


class Facilities:
    """Weighted facilities that serve a stream of points."""

    def __init__(
        self,
        objective: str,
        metric: Metric,
        metric_params: dict[str, Any] | None,
        moving: bool,
        random_state: Seed,
    ) -> None:
        check_objective(objective)
        metric = metric_name(metric)
        if moving and (objective != "kmeans" or metric != "euclidean"):
            raise ValueError("Facilities can move to their means only for k-means in the Euclidean metric.")
        self.objective, self.metric, self.moving = objective, metric, moving
        self.metric_params = dict(metric_params or {})
        self._random = counter(generator(random_state))
        self._states = np.zeros(1, STATE)
        self._state["squared"], self._state["least_pull"] = objective == "kmeans", -1 if moving else np.inf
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

    def update(self, points: Any, weights: Any = None) -> Self:
        """Take in (n_points, n_axes) points.

        The result does not depend on how the stream is cut, except that "seuclidean" and "mahalanobis"
        take their scale from the first call unless `metric_params` gives it.
        """
        points = check_points(points)
        weights = check_weights(weights, len(points))
        self._check_axes(points.shape[1])
        self._fix_metric(points)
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
        ahead = None if self.metric == "euclidean" else _LookAhead(self, tiles, len(weights))
        while start < len(weights):
            self._make_room(tiles)
            stop, given, distance = len(weights), -1, 0.0
            if ahead is not None:
                stop = start + 1
                if len(self) and weights[start] > 0:
                    given, distance = ahead.nearest(start)
            state = (self._tiles, self._masses, self._states, self._random)
            start = serve(tiles, weights, start, stop, fresh, given, distance, *state, owners)
            if self._state["over"] and fresh:
                break
        return start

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

    def _fix_metric(self, points: Floats) -> None:
        if self.metric == "euclidean" or not len(points):
            return
        if not self.metric_params and self.metric in ESTIMATED:
            self.metric_params = estimated_params(self.metric, points)
        # A point that the metric rejects must fail before any state changes.
        self.distances(points, points[:1])


class _LookAhead:
    """The nearest facility of the next few points, in a metric that is cheap only for many pairs at once."""

    def __init__(self, facilities: Facilities, tiles: Floats, n_points: int) -> None:
        self._facilities, self._tiles, self._n_points = facilities, tiles, n_points
        self._rows, self._n_measured = range(0), 0

    def nearest(self, row: int) -> tuple[int, float]:
        if row not in self._rows:
            self._rows, self._n_measured = range(row, min(row + _LOOKED_AHEAD, self._n_points)), 0
            self._points = take(self._tiles, np.array(self._rows))
            self._nearest, self._distances = np.zeros(len(self._rows), int), np.full(len(self._rows), np.inf)
        rest = slice(row - self._rows.start, None)
        if self._n_measured < (size := len(self._facilities)):  # Some have opened since. None of them moves.
            opened = take(self._facilities._tiles, np.arange(self._n_measured, size))
            distances = self._facilities.distances(self._points[rest], opened)
            nearer = distances.min(axis=1) < self._distances[rest]
            self._nearest[rest][nearer] = self._n_measured + distances.argmin(axis=1)[nearer]
            self._distances[rest][nearer], self._n_measured = distances.min(axis=1)[nearer], size
        return int(self._nearest[rest.start]), float(self._distances[rest.start])


class OnlineFacilityLocation(Facilities):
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
        super().__init__(objective, metric, metric_params, False, random_state)
        for field, value in {"bound": price, "m": 1, "budget": np.inf, "n_expected": np.inf}.items():
            self._state[field] = value

    @property
    def service_cost(self) -> float:
        """The total cost of the points that joined an existing facility instead of opening one."""
        return float(self._state["cost"])
