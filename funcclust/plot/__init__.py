"""Figures of a clustering, on matplotlib.

Each function draws on `ax`, or on a new pyplot figure, and returns the axes, or an array of them if there are
several panels. A cluster has the same colour in all of them. They draw from a bounded sample, so the number
of curves hardly matters.
"""

from funcclust.plot.bands import clusters, telling_variables
from funcclust.plot.canvas import cluster_color
from funcclust.plot.evidence import bounds, choice
from funcclust.plot.order import boxplot, dendrogram
from funcclust.plot.response import modes, sensitivity, validation
from funcclust.plot.scatter import inputs, principal_coordinates
from funcclust.plot.truncation import basis_error

__all__ = [
    "basis_error",
    "bounds",
    "boxplot",
    "choice",
    "cluster_color",
    "clusters",
    "dendrogram",
    "inputs",
    "modes",
    "principal_coordinates",
    "sensitivity",
    "telling_variables",
    "validation",
]
