"""The estimators. They check their parameters, start a fit, and put questions to its result."""

from funcclust.estimator.base import Clusterer
from funcclust.estimator.curve_clustering import CurveClustering
from funcclust.estimator.loading import load
from funcclust.estimator.siblings import CurveHierarchy, CurveMixture, ShapeClustering

__all__ = ["Clusterer", "CurveClustering", "CurveHierarchy", "CurveMixture", "ShapeClustering", "load"]
