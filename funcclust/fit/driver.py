"""Every fit runs through `run`: a method finds the clusters, on the route that suits the curves."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from funcclust.core.compiled.threads import Threads
from funcclust.fit.routes.choosing import route_to
from funcclust.fit.routes.route import Route
from funcclust.model.clustering import Clustering
from funcclust.model.options import FitOptions
from funcclust.model.stream import Stream


class Method(ABC):
    """Finds clusters, whatever the route to the curves."""

    summarises = True  # Whether it leaves a coreset, so that it can follow a stream or a merge.

    def check_size(self, n_curves: int, n_values: int) -> None:  # noqa: B027
        """Refuse a job that is too large, before any curve is read."""

    @abstractmethod
    def fit(self, route: Route) -> Clustering: ...


def run(method: Method, route: Route) -> tuple[Stream, Clustering]:
    """Return the stream that more curves can join, and the result."""
    return route.finish(method.fit(route))


def fit(
    method: Method,
    X: Any,
    weights: Any,
    grid: Any,
    options: FitOptions,
    rng: np.random.Generator,
    threads: Threads,
) -> tuple[Stream, Clustering]:
    """Run a method on any kind of `X`."""
    return run(method, route_to(X, weights, grid, options, rng, threads, method.summarises))
