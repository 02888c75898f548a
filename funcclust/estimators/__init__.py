"""The estimators. They check their parameters, start a fit, and put questions to its result."""

from funcclust.estimators.base import Clusterer
from funcclust.estimators.curve_clustering import CurveClustering
from funcclust.estimators.loading import load
from funcclust.estimators.siblings import CurveHierarchy, CurveMixture, ShapeClustering

__all__ = ["Clusterer", "CurveClustering", "CurveHierarchy", "CurveMixture", "ShapeClustering", "load"]
