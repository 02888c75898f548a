"""The estimators. They check their parameters, start a fit, and put questions to its result."""

from funcclust.estimator.base import Clusterer
from funcclust.estimator.curve_clustering import CurveClustering, load

__all__ = ["Clusterer", "CurveClustering", "load"]
