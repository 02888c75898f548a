"""The methods of `CurveClustering`. The simplest finds centres for a given k."""

from funcclust.fit.driver import Method
from funcclust.fit.methods.regimes import RegimeSearch
from funcclust.fit.routes.route import Route
from funcclust.model.clustering import Clustering
from funcclust.model.options import FitOptions


class GivenCount(Method):
    """k-means, k-median or k-medoids for a given k."""

    def fit(self, route: Route) -> Clustering:
        return route.around_centers(None)


def method_for(options: FitOptions) -> Method:
    if options.warp is not None:
        from funcclust.fit.methods.elastic import Elastic

        return Elastic()
    return RegimeSearch() if options.seeks_regimes else GivenCount()
