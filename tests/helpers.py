"""Small inputs and naive references that several test modules share."""

import numpy as np
import pandas as pd
from scipy.stats import qmc

import funcclust as fc


def constants(levels, n_points=11, dtype=float):
    """The curves y = c on [0, 1]."""
    return np.repeat(np.array(levels, dtype)[:, None], n_points, axis=1)


def trapezoid(grid):
    """Quadrature weights, from NumPy's own rule."""
    return np.abs(np.trapezoid(np.eye(len(grid)), np.asarray(grid, float)))


def squared_distances(curves, centers, grid=None):
    grid = np.linspace(0, 1, curves.shape[1]) if grid is None else grid
    return np.array([np.square(curves - center) @ trapezoid(grid) for center in centers]).T


def groups(sizes, n_points=40, gap=12.0, seed=0):
    """Shuffled smooth curves in groups whose centres are at least `gap` deviations apart."""
    rng = np.random.default_rng(seed)
    n_modes = int(rng.integers(2, 9))
    while True:
        centers = rng.normal(size=(len(sizes), n_modes))
        apart = np.linalg.norm(centers[:, None] - centers, axis=2) + np.diag(np.full(len(sizes), np.inf))
        if len(sizes) == 1 or apart.min() > 0.25:
            break
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    terms = (centers * gap / apart.min())[labels] + rng.normal(size=(len(labels), n_modes))
    modes = np.cos(np.pi * np.arange(1, n_modes + 1)[:, None] * np.linspace(0, 1, n_points))
    return terms @ modes + 0.05 * rng.normal(size=(len(labels), n_points)), labels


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
