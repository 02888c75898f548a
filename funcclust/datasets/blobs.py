"""The planar test data of Galligioni's thesis on PLS+."""

from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Seed


class Blobs(NamedTuple):
    """Points ``(n_points, 2)``, the centres they were drawn around, and each point's centre."""

    points: Floats
    centers: Floats
    labels: Integers


def gaussian_blobs(
    n_points: int = 100_000, n_centers: int = 4, radius: float = 100.0, spread: float = 25.0, seed: Seed = 0
) -> Blobs:
    """Draw points around centres that are uniform in a disc, by default as in Galligioni's thesis on PLS+.

    Parameters
    ----------
    n_points, n_centers
        Each point picks one of the centres with equal probability.
    radius
        Radius of the disc, which lies around the origin.
    spread
        Standard deviation of the Gaussian noise on each coordinate.

    Examples
    --------
    >>> gaussian_blobs(500).points.shape
    (500, 2)
    """
    rng = np.random.default_rng(seed)
    distances = radius * np.sqrt(rng.random(n_centers))
    angles = rng.uniform(0, 2 * np.pi, n_centers)
    centers = distances[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    labels = rng.integers(n_centers, size=n_points)
    return Blobs(rng.normal(centers[labels], spread), centers, labels)
