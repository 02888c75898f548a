"""The estimators beside `CurveClustering`. Each holds its parameters, and names its method."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from funcclust.arrays import Floats, Integers, Seed
from funcclust.core.warping.warps import Warp
from funcclust.estimators.base import Clusterer
from funcclust.fit.driver import Method
from funcclust.fit.methods.hierarchy import Hierarchy, cut_tree
from funcclust.fit.methods.mixture import Mixture
from funcclust.fit.methods.shapes import Shapes
from funcclust.model.learnt import LikeliestComponent, NearestMembers
from funcclust.model.options import FitOptions

Scale = str | Mapping[Any, float] | None


@dataclass(eq=False, repr=False)
class ShapeClustering(Clusterer):
    """Find a given number of classes of shape, which may overlap, by a consensus of neighbour graphs.

    Each of six distances, most of which allow for differences in timing, links every curve to its nearest
    neighbours. These graphs are built on up to 3,000 complete curves, and any other curve gets the cluster of
    its nearest neighbours among those. The centres are real curves, and distances to them are measured by
    dynamic time warping.

    Parameters
    ----------
    n_clusters : int
    normalize : {"zscore", "center", None}
        By default, neither the level nor the size of a curve counts.
    scale, smooth, n_jobs, random_state
        As for `CurveClustering`.
    """

    _kind = "shapes"

    n_clusters: int = 2
    normalize: str | None = "zscore"
    scale: Scale = "auto"
    smooth: float | str | None = None
    n_jobs: int | None = None
    random_state: Seed = None

    def method(self) -> Method:
        _check_given(self)
        return Shapes()


@dataclass(eq=False, repr=False)
class CurveMixture(Clusterer):
    """Fit a Gaussian mixture in which each cluster varies in a subspace of its own, as in funHDDC.

    It tells apart clusters that differ in how they vary, even if their means are equal, and gives each curve
    a probability for each. It is learnt from up to 20,000 complete curves. A partial curve gets the
    probabilities that its observed values imply.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of clusters. "auto" takes the one with the lowest Bayesian information criterion (BIC).
    n_basis : int or "auto"
        The number of principal components on which the mixture is fitted. "auto" takes those that hold 99.99%
        of the variance, but at most 40, and at most ``sqrt(n_curves / 3)``.
    max_clusters : int, optional
        The largest number of clusters that "auto" may choose. By default 20.
    trim : bool
        Whether to leave out of the fit the few curves that lie far from all others.
    scale, derivative, normalize, smooth, n_jobs, random_state
        As for `CurveClustering`.
    """

    _kind = "mixture"

    n_clusters: int | str = "auto"
    n_basis: int | str = "auto"
    max_clusters: int | None = None
    scale: Scale = "auto"
    derivative: int = 0
    normalize: str | None = None
    smooth: float | str | None = None
    trim: bool = True
    n_jobs: int | None = None
    random_state: Seed = None

    def method(self) -> Method:
        return Mixture()

    def predict_proba(self, X: Any, grid: Any = None) -> Floats:
        """Return the (n_curves, n_clusters) probabilities; NaN for a curve that is set aside."""
        clusters = self.clustering_.light()

        def chances(curves: Any) -> Floats:
            labels, squares = clusters.assigner.compare(viewed := curves.viewed(slice(None)))
            return np.where((labels >= 0) & (clusters.labels(viewed) >= 0), np.exp(-squares / 2).T, np.nan).T

        return np.concatenate(self._map(X, grid, chances))

    @property
    def bic_(self) -> pd.Series:
        """The BIC of each number of clusters that was tried. Lower is better."""
        tried, bic = self._assigner.bic.T
        return pd.Series(bic, pd.Index(tried.astype(int), name="n_clusters"), name="bic")

    @property
    def dimensions_(self) -> Integers:
        """The dimension of each cluster's subspace."""
        return self._assigner.components.dimensions

    @property
    def _assigner(self) -> LikeliestComponent:
        return cast(LikeliestComponent, self.clustering_.assigner)


@dataclass(eq=False, repr=False)
class CurveHierarchy(Clusterer):
    """Merge the complete curves into a tree, and cut it into a given number of clusters.

    A partial or new curve gets the cluster of the nearest curve in the tree. Memory grows as the square of
    the number of curves: 20,000 take 3 GiB. The tree does not use weights, so `fit` takes no `sample_weight`.

    Parameters
    ----------
    n_clusters : int
    linkage : {"ward", "average", "complete", "single", "weighted"}
        How the distance between two clusters is measured, as in `scipy.cluster.hierarchy.linkage`.
    metric, window, penalty
        As for `funcclust.distances.pairwise`. Ward's linkage needs "l2".
    scale, derivative, normalize, smooth, n_jobs, random_state
        As for `CurveClustering`.
    """

    _kind = "hierarchy"

    n_clusters: int = 2
    linkage: str = "ward"
    metric: str = "l2"
    window: float | None = 0.1
    penalty: float = 1.0
    scale: Scale = "auto"
    derivative: int = 0
    normalize: str | None = None
    smooth: float | str | None = None
    n_jobs: int | None = None
    random_state: Seed = None

    def method(self) -> Method:
        _check_given(self)
        return Hierarchy(self.linkage, Warp(self.metric, self.window, self.penalty))

    def fit(self, X: Any, y: None = None, *, grid: Any = None) -> Self:  # type: ignore[override]
        """Build the tree, and cut it."""
        return super().fit(X, y, grid=grid)

    def cut(self, n_clusters: int) -> Integers:
        """Return the fitted curves' labels for any number of clusters; -1 for those not in the tree."""
        tree, labels = self.linkage_, np.full(self.n_curves_, -1)
        if not isinstance(n_clusters, Integral) or not 1 <= n_clusters <= len(tree) + 1:
            raise ValueError(f"n_clusters is {n_clusters!r}. Give a whole number from 1 to {len(tree) + 1}.")
        is_fitted_cut = n_clusters == self.n_clusters_
        labels[self.leaves_] = self._assigner.groups if is_fitted_cut else cut_tree(tree, n_clusters)
        return labels

    @property
    def linkage_(self) -> Floats:
        """The tree, in the form of `scipy.cluster.hierarchy`."""
        return np.array(self._assigner.linkage)

    @property
    def leaves_(self) -> Integers:
        """For each leaf of the tree, the position of its curve in `X`. Partial curves are not in the tree."""
        return np.array(self._assigner.rows)

    @property
    def _assigner(self) -> NearestMembers:
        return cast(NearestMembers, self.clustering_.assigner)


def _check_given(model: Clusterer) -> None:
    if FitOptions.of(vars(model)).n_clusters is None:
        raise ValueError(f"{type(model).__name__} cannot choose k. Give n_clusters (-k).")
