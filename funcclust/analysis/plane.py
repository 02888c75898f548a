"""The two directions in which runs differ most, under the distance that a model uses."""

from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.compare.bases.embedding import principal_axes
from funcclust.curves.geometry import observed_mean
from funcclust.curves.source import Layout
from funcclust.model.clustering import Clustering


@dataclass(frozen=True, eq=False)
class Plane:
    layout: Layout
    centers: Floats  # All these curves are sketches.
    mean: Floats
    functions: Floats  # (2, n_values); zeros where the runs vary in fewer directions.
    shares: Floats  # The share of the variance along each direction.

    @classmethod
    def of(cls, clustering: Clustering, features: Floats, labels: Integers, weights: Floats) -> "Plane":
        layout, root = clustering.layout, np.sqrt(clustering.geometry.sketch.weights)
        centers, features = layout.sketch(clustering.centers), layout.sketch(features)
        curves = np.where(np.isnan(features), centers[labels], features).astype(float)
        mean = observed_mean(curves.T, weights)
        offsets = np.nan_to_num((curves - mean) * root) * np.sqrt(weights)[:, None]
        functions, shares = np.zeros((2, len(root))), np.zeros(2)
        if total := np.linalg.norm(offsets):
            axes, sizes = principal_axes(offsets / total, 16, np.random.default_rng(0))
            real = np.flatnonzero(sizes[:2] > 1e-14)
            functions[real], shares[real] = axes[real] * root, sizes[real]
        return cls(layout, centers, mean, functions, shares)

    @property
    def titles(self) -> list[str]:
        return [f"coordinate {i + 1} ({share:.0%} of the variance)" for i, share in enumerate(self.shares)]

    def place(self, features: Floats, labels: Integers) -> Floats:
        """Return (n, 2) coordinates. A partial curve is completed by its centre."""
        features = self.layout.sketch(features)
        curves = np.where(np.isnan(features), self.centers[labels], features)
        return np.asarray(np.nan_to_num(curves - self.mean) @ self.functions.T)
