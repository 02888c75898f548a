"""Weighted k-means, k-median and k-medoids on points, such as the facilities of a coreset."""

from funcclust.core.solvers.points import Centers, solve

__all__ = ["Centers", "solve"]
