"""Small inputs and naive references that several test modules share."""

import numpy as np
import pandas as pd
from scipy.stats import qmc

import funcclust as fc
from benchmarks.campaigns.common import groups as groups


def constants(levels, n_points=11, dtype=float):
    """The curves y = c on [0, 1]."""
    return np.repeat(np.array(levels, dtype)[:, None], n_points, axis=1)


def trapezoid(grid):
    """Quadrature weights, from NumPy's own rule."""
    return np.abs(np.trapezoid(np.eye(len(grid)), np.asarray(grid, float)))


def squared_distances(curves, centers, grid=None):
    grid = np.linspace(0, 1, curves.shape[1]) if grid is None else grid
    return np.array([np.square(curves - center) @ trapezoid(grid) for center in centers]).T


def lloyd_cost(curves, labels, grid):
    """The cost that scikit-learn's Lloyd iteration reaches from the given groups."""
    from sklearn.cluster import KMeans

    points = curves * np.sqrt(trapezoid(grid))
    start = np.array([points[labels == label].mean(axis=0) for label in np.unique(labels)])
    return KMeans(len(start), init=start, n_init=1).fit(points).inertia_


def design(n_runs, names="abc", seed=0):
    return pd.DataFrame(qmc.LatinHypercube(len(names), seed=seed).random(n_runs), columns=list(names))


def quick(**params):
    return fc.Surrogate(["plain"], random_state=0, **params)
