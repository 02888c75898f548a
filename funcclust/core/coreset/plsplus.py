"""PLS+: online facility location in phases, at a price that rises whenever a phase overspends."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from funcclust.arrays import Floats, Integers, Seed, cut
from funcclust.core.compiled.tiles import n_tiles, to_tiles
from funcclust.core.coreset.facilities import OnlineFacilityLocation, check_above, check_points
from funcclust.core.coreset.metrics import Metric, obeys_triangle

# The least round values that meet the condition in `guarantee`, overshoot included.
_THEORETICAL_BETA = 16.0
_THEORETICAL_GAMMA = 213.0
_LEAST_GAMMA = 1.25
_LEAST_PULL = 1 / 24  # In `group`, a point with less than this share of a facility's weight does not move it.


def facility_budget(n_clusters: int) -> int:
    """Return the default number of facilities: time grows with it, and quality soon stops improving."""
    return max(256, 10 * n_clusters)


@dataclass(frozen=True)
class Guarantee:
    """With at least `probability`, the facilities cost at most `cost_ratio` times the best k centres."""

    cost_ratio: float
    max_facilities: int
    probability: float


class PLSPlus(OnlineFacilityLocation):
    """A one-pass, mergeable, weighted summary of points, on which k centres can then be found.

    The summary, or coreset, is a small set of weighted points that are called facilities. Each new point
    either joins the nearest facility, at the cost of its distance, or opens a new one at a fixed price.

    Let ``n`` be the total weight, ``m = n_clusters (1 + ln n)``, and ``L`` a lower bound on the cost of the
    best centres. The price of a facility is ``L / m``. A phase ends when it has cost more than ``gamma L`` or
    holds more than ``(gamma - 1) m`` facilities. ``L`` is then multiplied by `beta`, and the facilities are
    fed in again as points, oldest first.

    Parameters
    ----------
    n_clusters : int
        The number of centres that you will look for on the summary.
    objective : {"kmeans", "kmedian", "kmedoids"}
        A point costs its squared distance for "kmeans", and its distance otherwise.
    beta : float, above 1
        The factor by which the price rises from one phase to the next.
    gamma : float, above 1, optional
        Sets the cost and the number of facilities at which a phase ends. By default it is 1.25, raised if
        necessary to allow ``max(256, 10 n_clusters)`` facilities.
    initial_bound : float, optional
        The first ``L``. By default it is derived from the first ``n_clusters + 1`` distinct points,
        so that the result does not depend on units. Galligioni's thesis on PLS+ uses 1.
    n_expected : float, optional
        The total weight, if known. Otherwise the weight seen so far stands for ``n``.
    metric, metric_params
        As for `scipy.spatial.distance.cdist`. Only "euclidean" is compiled. Points that are curves may also
        be compared by "msm", "dtw", "adtw" or "shift", with the `window` (by default none) and `penalty` of
        `funcclust.distances.pairwise`, and `n_variables`. Of those, only MSM without a window obeys the
        triangle inequality, on which `guarantee` and `cost_bounds` rest.
    moving : bool, optional
        Whether a facility moves to the mean of its points. By default it does for Euclidean k-means.
    log_base : float
        The base of the logarithm in ``m``.

    Examples
    --------
    >>> points = np.random.default_rng(0).normal(size=(20_000, 2))
    >>> coreset = PLSPlus(4, random_state=0).update(points)
    >>> len(coreset.points) <= 256, float(coreset.weights.sum())
    (True, 20000.0)
    """

    def __init__(
        self,
        n_clusters: int,
        objective: str = "kmeans",
        beta: float = 2.0,
        gamma: float | None = None,
        initial_bound: float | None = None,
        n_expected: float | None = None,
        metric: Metric = "euclidean",
        random_state: Seed = None,
        *,
        metric_params: dict[str, Any] | None = None,
        moving: bool | None = None,
        log_base: float = math.e,
    ) -> None:
        if not isinstance(n_clusters, Integral) or n_clusters < 1:
            raise ValueError(f"n_clusters is {n_clusters!r}. Give a whole number from 1.")
        check_above("beta", beta, 1)
        check_above("log_base", log_base, 1)
        optional = {"gamma": (gamma, 1), "initial_bound": (initial_bound, 0), "n_expected": (n_expected, 0)}
        for name, (value, least) in optional.items():
            if value is not None:
                check_above(name, value, least)
        super().__init__(1.0, objective, metric, metric_params, random_state)
        can_move = (objective, self.metric) == ("kmeans", "euclidean")
        if moving and not can_move:
            raise ValueError("Facilities can move to their means only for k-means in the Euclidean metric.")
        self.moving: bool = can_move if moving is None else moving
        self.n_clusters: int = n_clusters
        self.beta: float = beta
        self.n_expected: float | None = n_expected
        self._merged: bool = False
        self._closed_costs: list[float] = []
        state = self._state
        state["n_clusters"], state["log_factor"] = n_clusters, 1 / math.log(log_base)
        state["n_expected"] = max(n_expected or 1, 1)
        state["m"] = n_clusters * (1 + math.log(state["n_expected"], log_base))
        state["least_pull"] = -1 if self.moving else np.inf
        state["gamma"] = gamma or _LEAST_GAMMA
        # Fewer than n_clusters facilities could never hold the clusters, and phases would never end.
        state["budget"] = facility_budget(n_clusters) if gamma is None else n_clusters
        state["bound"] = initial_bound or 0  # At a price of zero every distinct point opens a facility.
        if gamma is not None and (gamma - 1) * state["m"] < n_clusters:
            raise ValueError(
                f"gamma is {gamma}, which allows fewer than {n_clusters} facilities. Give at least "
                f"{1 + n_clusters / state['m']:.4g}, or a larger n_expected."
            )

    @classmethod
    def theoretical(cls, n_clusters: int, n_expected: float, **options: Any) -> Self:
        """Return PLS+ for k-median with the constants for which `guarantee` is proved."""
        beta, gamma = _THEORETICAL_BETA, _THEORETICAL_GAMMA
        return cls(n_clusters, "kmedian", beta, gamma, n_expected=n_expected, log_base=2, **options)

    @property
    def m(self) -> float:
        """The factor ``n_clusters (1 + ln n)``, which sets the price and the allowed number of facilities."""
        return float(self._state["m"])

    @property
    def gamma(self) -> float:
        """The value of `gamma` that is used now. The default depends on the weight seen so far."""
        return float(max(self._state["gamma"], 1 + self._state["budget"] / self.m))

    @property
    def lower_bound(self) -> float:
        """This phase's ``L``; zero until there are more distinct points than clusters."""
        return float(self._state["bound"])

    @property
    def phase_costs(self) -> list[float]:
        """What the points paid to join facilities in each phase, including the phases of merged coresets.

        The last entry is that of the current phase, and may still grow.
        """
        return [*self._closed_costs, self.service_cost]

    @property
    def n_phases(self) -> int:
        """The number of phases so far."""
        return len(self._closed_costs) + 1

    @property
    def summary_cost(self) -> float:
        """A bound on the cost of serving every point from its facility; exact for moving facilities."""
        if self.moving:
            return float(self._state["scatter"])
        power = 2 if self.objective == "kmeans" else 1
        return float(sum(cost ** (1 / power) for cost in self.phase_costs) ** power)

    @property
    def guarantee(self) -> Guarantee | None:
        """What the analysis promises, or None where its conditions are not met.

        It needs distances that obey the triangle inequality, a known ``n``, logarithms to base 2,
        one unmerged stream, and ``gamma >= 1 + 7 (beta + gamma / (beta - 1))``. It also needs a first
        bound below the best cost: the default is one, and a given `initial_bound` is taken on trust.
        """
        state, paid = self._state, self.gamma + 1 / self.m  # The step that ends a phase overshoots.
        known = self.n_expected is not None and state["seen"] <= self.n_expected
        proved = self.gamma >= 1 + 7 * (self.beta + paid / (self.beta - 1))
        metrical = self.objective != "kmeans" and obeys_triangle(self.metric, self.metric_params)
        if self._merged or not (known and proved and metrical and state["log_factor"] >= 1 / math.log(2)):
            return None
        ratio = self.beta * paid / (self.beta - 1)
        return Guarantee(ratio, int((self.gamma - 1) * self.m), 1 - 1 / float(state["n_expected"]))

    def cost_bounds(self, centers: Any) -> tuple[float, float]:
        """Return bounds on what `centers` cost on every point seen, from the facilities alone."""
        if not obeys_triangle(self.metric, self.metric_params):
            raise ValueError(
                f"The metric {self.metric!r} breaks the triangle inequality, on which the bounds rest. "
                "Measure the centres on the points themselves."
            )
        nearest = self.distances(self.points, check_points(centers)).min(axis=1)
        squared = self.objective == "kmeans"
        cost = float(self.weights @ (nearest**2 if squared else nearest))
        return cost_bounds(cost, self.summary_cost, squared, self.moving)

    def merge(self, other: "PLSPlus") -> Self:
        """Take in another coreset, which is left as it is. The error bounds carry through."""
        for name in ("objective", "metric", "moving"):
            if getattr(self, name) != getattr(other, name):
                raise ValueError(
                    f"One coreset has {name}={getattr(self, name)!r} and the other {getattr(other, name)!r}. "
                    f"Build both with the same {name}."
                )
        if not len(other):
            return self
        points, weights, costs = other.points, other.weights, other.phase_costs
        self._check_axes(points.shape[1])
        self.metric_params = self.metric_params or other.metric_params
        ours, theirs = self.metric_params, other.metric_params
        if any(name not in ours or not np.array_equal(ours[name], theirs[name]) for name in theirs):
            raise ValueError("The coresets have different metric_params. Give both the same.")
        self._state["scatter"] += other._state["scatter"]
        self._state["bound"] = max(self.lower_bound, other.lower_bound)
        self._closed_costs += costs
        self._merged = True
        self.absorb(to_tiles(points), weights)
        return self

    def prime(self, budget: int, least_pull: float) -> None:
        """Before any point, set the most facilities, and the least share of its weight that moves one."""
        self._state["budget"], self._state["least_pull"] = budget, least_pull

    def absorb(self, tiles: Floats, weights: Floats) -> Integers:
        owners = np.empty(len(weights), np.int32)
        done = 0
        while done < len(weights):
            done = self._serve(tiles, weights, done, True, owners)
            while self._state["over"]:
                owners[:done] = np.append(self._next_phase(), np.int32(-1)).take(owners[:done])
        return owners

    def _next_phase(self) -> Integers:
        """Raise the price and feed the facilities in again; return the new facility of each old one."""
        state, weights = self._state, self.weights
        if state["bound"] == 0:
            state["bound"] = self._first_bound()
        else:
            self._closed_costs.append(self.service_cost)
            state["bound"] *= self.beta
        used = self._tiles[: n_tiles(len(self))]
        tiles = used.copy()
        used[:] = np.inf
        state["size"] = state["cost"] = 0
        moved = np.empty(len(weights), np.int32)
        self._serve(tiles, weights, 0, False, moved)
        return moved

    def _first_bound(self) -> float:
        """Return a lower bound on the best cost: two of n_clusters + 1 distinct points share a centre."""
        points, closest = self.points, np.inf
        for start, stop in cut(len(points), 256):
            distances = self.distances(points[start:stop], points)
            np.fill_diagonal(distances[:, start:stop], 0)  # Not every dissimilarity is zero there.
            closest = min(closest, float(distances.min(initial=np.inf, where=distances > 0)))
        cost = closest**2 / 2 if self.objective == "kmeans" else closest
        return max(float(self.weights.min() * cost) if closest < np.inf else 0, np.finfo(float).tiny)


def group(
    tiles: Floats, weights: Floats, objective: str, budget: int, rng: np.random.Generator
) -> tuple[Integers, int]:
    """Return the facility of each point among at most `budget`, and their number.

    The caller takes exact means afterwards, so here a facility stops moving once it has settled: each move
    makes the next search wait for the store.
    """
    coreset = PLSPlus(max(1, budget // 16), objective, n_expected=len(weights), random_state=rng)
    coreset.prime(budget, _LEAST_PULL)
    unit = weights.mean() or 1.0  # The price must not depend on the unit of the weights.
    return coreset.absorb(tiles, weights if unit == 1 else weights / unit), len(coreset)


def cost_bounds(cost: float, summary_cost: float, squared: bool, means: bool) -> tuple[float, float]:
    """Bound the cost of some centres on all points, given their cost on the facilities.

    `summary_cost` is the cost of serving the points from their facilities. The bounds are the
    triangle and Minkowski inequalities; facilities that are exact `means` give a tighter upper one.
    """
    if not squared:
        return max(0.0, cost - summary_cost), cost + summary_cost
    root, slack = math.sqrt(cost), math.sqrt(summary_cost)
    return max(0.0, root - slack) ** 2, cost + summary_cost if means else (root + slack) ** 2
