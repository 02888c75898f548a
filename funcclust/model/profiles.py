"""What each cluster looks like, from the real curves that the model keeps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.core.compiled.groups import extreme_members, group_totals
from funcclust.curves.geometry import Geometry
from funcclust.curves.sample import Sample

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_RANKED = 256  # So many values of each curve tell how typical it is.


@dataclass(frozen=True, eq=False)
class Profiles:
    """A weighted sample of real curves, sorted into the clusters."""

    geometry: Geometry
    centers: Floats
    sample: Sample
    features: Floats
    labels: Integers
    squares: Floats  # The squared distance to each curve's centre.
    by_traits: bool  # Whether that distance compares only some aspect of the curves, such as their peaks.

    @cached_property
    def partial(self) -> Mask:
        return self.geometry.is_partial(self.sample.values)

    @cached_property
    def _typical(self) -> Mask:
        """The curves that describe a cluster: its complete ones, unless they are too few to be typical."""
        k, weighted = len(self.centers), self.sample.weights > 0
        every = group_totals(self.labels, weighted, k)
        complete = group_totals(self.labels, weighted & ~self.partial, k)
        return np.asarray(~self.partial | (complete < np.minimum(8, every / 2))[self.labels])

    def members(self, cluster: int) -> Integers:
        """Return the curves that describe a cluster."""
        return np.flatnonzero((self.labels == cluster) & (self.sample.weights > 0) & self._typical)

    @cached_property
    def landmarks(self) -> Integers:
        """The rows of each cluster's most typical and most extreme curve, (2, k); -1 if it has none."""
        squares, k = np.where(self._typical, self.squares, np.nan), len(self.centers)
        found = extreme_members(self.labels, squares, k)
        if self.by_traits and len(squares):
            # Of the half that is nearest to the centre, take the curve whose values are most often mid-rank.
            values = pd.DataFrame(self.sample.values[:, :: self.sample.values.shape[1] // _RANKED + 1])
            offsets = abs(values.groupby(self.labels).rank(pct=True) - 0.5).mean(axis=1).fillna(0.5)
            far = squares > pd.Series(squares).groupby(self.labels).transform("median")
            found[0] = extreme_members(self.labels, np.where(np.isnan(squares), np.nan, offsets + far), k)[0]
        return found

    def landmark_names(self) -> Array:
        missing = -1 if self.sample.names.dtype.kind in "iu" else ""
        names = self.sample.names if missing else self.sample.names.astype(str)
        return np.append(names, missing)[self.landmarks]

    def landmark_curves(self) -> Floats:
        """Return the `landmarks` as (2, k, n_values), in the user's units."""
        curves = np.full((*self.landmarks.shape, self.centers.shape[1]), np.nan)
        curves[self.landmarks >= 0] = self.sample.values[self.landmarks[self.landmarks >= 0]]
        return curves

    def bands(self, variable: int) -> Floats:
        """Return one variable's pointwise `QUANTILES` of what was observed: (k, n_quantiles, n_points)."""
        curves = self.geometry.layout.unflatten(self.sample.values)[:, variable]
        bands = np.full((len(self.centers), len(QUANTILES), curves.shape[1]), np.nan)
        for cluster in np.unique(self.labels[(self.labels >= 0) & (self.sample.weights > 0)]):
            inside = (self.labels == cluster) & (self.sample.weights > 0)
            values = np.ascontiguousarray(curves[inside].T)
            order = np.argsort(values, axis=1)
            values = np.take_along_axis(values, order, axis=1)
            reached = np.cumsum(self.sample.weights[inside][order] * ~np.isnan(values), axis=1)
            for row, quantile in enumerate(QUANTILES):
                ranks = (reached < quantile * reached[:, -1:]).sum(axis=1)
                bands[cluster, row] = values[np.arange(len(values)), ranks]
        return bands
