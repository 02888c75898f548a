"""Every fit runs through `run`: a method finds the clusters, on the route that suits the curves."""

from dataclasses import replace

from funcclust.fit.routes.choosing import FitRequest
from funcclust.fit.routes.route import Route
from funcclust.model.clustering import Clustering
from funcclust.model.stream import Stream


class Method:
    """Finds clusters, whatever the route to the curves. This base finds the centres for a given k."""

    summarises = True  # Whether it leaves a coreset, so that it can follow a stream or a merge.

    def check_size(self, n_curves: int, n_values: int) -> None:
        """Refuse a job that is too large, before any curve is read."""

    def fit(self, route: Route) -> Clustering:
        return route.around_centers(None)


def run(method: Method, route: Route) -> tuple[Stream, Clustering]:
    """Return the stream that more curves can join, and the result."""
    stream, found = route.finish(method.fit(route))
    if found.tree is not None and found.view == stream.options.view:
        found = replace(found, coreset=found.coreset or stream.coreset())
    return stream, found


def fit(method: Method, request: FitRequest) -> tuple[Stream, Clustering]:
    return run(method, request.route(method.summarises))
