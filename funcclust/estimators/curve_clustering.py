"""Clustering around centres, with streams, merges and a model file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.metaestimators import available_if

from funcclust.analysis import tables
from funcclust.arrays import Integers, Seed
from funcclust.compare.bases.families import Basis
from funcclust.core.compiled.jit import generator
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import as_source, check_unused
from funcclust.estimators.base import Clusterer
from funcclust.fit import driver
from funcclust.fit.driver import Method
from funcclust.fit.given_centers import from_centers
from funcclust.fit.methods.elastic import Elastic
from funcclust.fit.methods.regimes import RegimeSearch
from funcclust.fit.routes.choosing import FitRequest
from funcclust.fit.routes.route import CoresetRoute
from funcclust.fit.routes.stream import merge_streams
from funcclust.model.clustering import Clustering
from funcclust.model.options import FitOptions, slip_of
from funcclust.model.stream import Stream
from funcclust.model.tree import Tree


@dataclass(eq=False, repr=False)
class CurveClustering(Clusterer):
    """Find the regimes of a set of curves, or a given number of clusters.

    `X` is an array (n_curves, n_points) or (n_curves, n_points, n_variables), a DataFrame, a
    DataArray, a Dataset, a memory map, a Dask array, or an iterable of such blocks. NaN marks what
    was not observed. Every method that takes `X` also takes `grid`, the time of each point. Objects of pandas
    and xarray carry their own grid.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of clusters, k. "auto" finds groups with clear gaps between them, and gives one cluster if
        there is no gap.
    objective : {"kmeans", "kmedian", "kmedoids"}
        The cost to minimise. "kmeans" sums the squared distances to the centres, and "kmedian" the distances.
        "kmedoids" also sums the distances, and takes real curves as the centres.
    basis : str or Basis
        The functions on which the curves are projected: "auto", "legendre", "cosine", "fourier", "bspline",
        "fpca", a wavelet such as "db4", an object from `funcclust.bases`, or "random" for a Gaussian random
        projection.
    n_basis : int or "auto"
        With a number, curves are compared on that many basis functions for each variable. With "auto", the
        whole curves count, and `n_basis_` reports the fewest functions that would give the same cost to
        within 0.5%.
    scale : "auto", None or mapping
        The factor by which each variable is multiplied, as in ``{"P": 1e-5, "T": 0.1}``. "auto" gives all
        variables the same spread across the curves, and None leaves them in their own units.
    derivative : {0, 1, 2}
        Compare the values (0), the slopes (1) or the curvatures (2).
    normalize : {None, "center", "zscore"}
        "center" subtracts each curve's own mean, so that its level does not count. "zscore" also divides by
        its standard deviation, so that its size does not count either.
    trim : bool or "auto"
        Whether isolated curves that lie far from all others are left out when the centres are computed. They
        still get a label. "auto" leaves them out if `n_clusters` is "auto".
    n_jobs : int, optional
        The number of threads; all usable cores by default. It never changes the result.
    random_state : int, Generator or RandomState, optional
        The random seed. Give a number to get the same result every time.
    max_clusters : int, optional
        The largest number of clusters that "auto" may choose. By default 80.
    compare : str or callable
        The aspect of the curves that is compared: "values", "log", "shape", "peak", "trough", "end", "swing",
        "turns", "levels", "slopes", "spectrum", "path", a logarithm such as "log end", or a function of
        (curves, grid). "auto" grows the tree of regimes from all traits if `n_clusters`, `basis` and
        `n_basis` are "auto" and neither `derivative` nor `normalize` is set. Otherwise it compares the
        values. "regimes" cuts that tree at a given `n_clusters`.
        Two more choices allow for differences in timing: "shift" compares each curve with a centre at the
        best delay, and "elastic" uses dynamic time warping. The centres are then learnt from the complete
        curves, as means of the aligned curves or, for "kmedoids", as real curves.
        Further words may set `smooth`, `derivative`, `normalize` and `window`, as in "log derivative=1". So
        the `compare_` of one model can be given to another.
    smooth : None, "auto" or float
        Smooth the curves first, over this width in the units of the grid.
    window : "auto", float or None
        For "shift" and "elastic": the largest shift, as a share of the span. "auto" is half for "shift".
        For "elastic" it is the narrowest of 0.1, 0.25, 0.5 and None that keeps no similar curves apart.

    Examples
    --------
    >>> from funcclust.datasets import six_groups
    >>> curves, grid, _ = six_groups(600)
    >>> model = CurveClustering(6, random_state=0).fit(curves, grid=grid)
    >>> model.cluster_centers_.shape, model.labels_.shape
    ((6, 256), (600,))
    """

    _kind = "centers"

    n_clusters: int | str = "auto"
    objective: str = "kmeans"
    basis: str | Basis = "auto"
    n_basis: int | str = "auto"
    scale: str | Mapping[Any, float] | None = "auto"
    derivative: int = 0
    normalize: str | None = None
    trim: bool | str = "auto"
    n_jobs: int | None = None
    random_state: Seed = None
    max_clusters: int | None = None
    compare: str | Callable[[Any, Any], Any] = "auto"
    smooth: float | str | None = None
    window: float | str | None = "auto"

    def method(self) -> Method:
        options = self._options()
        if options.warp and (options.basis or options.n_basis):
            raise ValueError(f"compare={self.compare!r} works on whole curves. Leave out basis and n_basis.")
        return _method_for(options)

    def fit(
        self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None, names: Any = None
    ) -> Self:
        """Find the clusters of the curves `X`, and return this model.

        `sample_weight` holds one weight for each curve, and `grid` the time of each point. Pass both by name,
        because the second argument is scikit-learn's `y`, which is ignored.

        `names` maps some runs, by their id or their position, to the name of their regime. Runs with one name
        are then one regime, and runs with different names are never together.
        """
        return self.fit_with(self._options().naming(names), X, y, sample_weight, grid)

    @property
    def tree_(self) -> Tree | None:
        """The tree of regimes, which prints as an outline; None if no regimes were sought."""
        return self.clustering_.tree

    @property
    def regimes_(self) -> pd.DataFrame | None:
        """The name, size, definition and stability of each cluster; None if there is no `tree_`."""
        return None if self.tree_ is None else tables.regime_table(self.clustering_, self.tree_)

    def cut(self, n_clusters: int, X: Any = None, grid: Any = None) -> Integers:
        """Return the labels of the fitted curves, or of `X`, when the tree is cut into this many groups.

        Group 0 is the largest. The fit keeps what this needs for up to 67 million values. For more, and after
        a stream or a merge, pass the curves as `X`.
        """
        tree, found = self.tree_, self.clustering_
        if tree is None:
            raise ValueError("This model has no tree. Fit with n_clusters='auto' or compare='regimes'.")
        if not isinstance(n_clusters, Integral) or not 1 <= n_clusters <= len(tree.splits) + 1:
            raise ValueError(
                f"n_clusters is {n_clusters!r}, and the tree has {len(tree.splits) + 1} leaves. Give a whole "
                "number from 1 to that, or grow a deeper tree with CurveClustering(k, compare='regimes')."
            )
        if n_clusters == found.n_clusters:
            return np.asarray(self.labels_ if X is None else self.predict(X, grid))
        if X is not None:
            leaves = np.concatenate(self._map(X, grid, tree.leaves_of))
        elif found.runs is None or (leaves := found.runs.leaves) is None:
            raise ValueError("The model does not keep so many curves. Pass them, as in cut(k, X).")
        return np.where(leaves < 0, -1, tree.groups(n_clusters)[leaves])

    @available_if(lambda model: model._check_summarisable())  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None) -> Self:
        """Add one more block of curves to the model, in memory that does not grow with their number.

        The block is only summarised here. The clusters are computed when you next use them.
        """
        check_unused(y, X, grid)
        options, rng = self._options(), generator(self.random_state)
        stream = self._mergeable().with_options(options) if self.__sklearn_is_fitted__() else None
        with Threads(self.n_jobs) as threads:
            return self.holding(FitRequest(X, sample_weight, grid, options, rng, threads).added_to(stream))

    def merge(self, other: "CurveClustering") -> Self:
        """Take in the curves that another model has seen, and return this model. `other` is unchanged."""
        stream = self._mergeable().with_options(self._options())
        with Threads(self.n_jobs) as threads:
            return self.holding(merge_streams(stream, other._mergeable(), threads))

    @classmethod
    def from_centers(cls, centers: Any, grid: Any = None, **params: Any) -> Self:
        """Return a model with the given centres, in their order, to predict or to measure distortions."""
        model = cls(as_source(centers, grid).n_curves, **params)
        found = from_centers(centers, grid, model._options())
        return model.holding(Stream(found.layout, found.options, 0), found)

    def _solve(self) -> Clustering:
        with Threads(self.n_jobs) as threads:
            return driver.run(_method_for(self._stream.options), CoresetRoute(self._stream, threads))[1]

    def _options(self) -> FitOptions:
        return FitOptions.of(vars(self))

    def _check_summarisable(self) -> bool:
        if slip_of(self.compare) or (self.__sklearn_is_fitted__() and self._stream.options.warp):
            raise ValueError(
                "With compare='shift' or 'elastic', the model keeps no summary of the curves, so they "
                "cannot be added in parts or merged. Give fit a list of blocks."
            )
        return True

    def _mergeable(self) -> Stream:
        self._check_summarisable()
        self._check_fitted()
        if self._stream.n_seen == 0:
            raise ValueError("This model was given its centres and has seen no curves. Fit a new one.")
        return self._stream


def _method_for(options: FitOptions) -> Method:
    if options.warp is not None:
        return Elastic()
    return RegimeSearch() if options.seeks_regimes else Method()
