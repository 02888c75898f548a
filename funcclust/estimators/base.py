"""What every clusterer can be asked, once it has a result."""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from funcclust.analysis import tables
from funcclust.analysis.assignment import RunDescriber
from funcclust.analysis.bounds.intervals import Interval, IntervalOptions
from funcclust.analysis.bounds.intervals import Method as IntervalMethod
from funcclust.analysis.distortion import budget, held_out
from funcclust.analysis.distortion.accuracy import Accuracy, measure_accuracy
from funcclust.analysis.distortion.losses import Distortion, empirical
from funcclust.analysis.drift import Drift, measure_drift
from funcclust.analysis.explaining import attached_inputs, explain_runs
from funcclust.arrays import Array, Floats, Integers, Seed, check_weights
from funcclust.cautions import Caution
from funcclust.core.compiled.jit import generator
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import check_unused, is_dask, is_one_shot
from funcclust.curves.prepared import SourceCurves, prepare, sample_of
from funcclust.curves.source import Layout
from funcclust.fit import driver
from funcclust.fit.driver import Method
from funcclust.fit.given_centers import refit
from funcclust.fit.routes.choosing import FitRequest
from funcclust.model import notes, storage
from funcclust.model.choice import Choice
from funcclust.model.clustering import Clustering
from funcclust.model.options import FitOptions
from funcclust.model.stream import Stream
from funcclust.words import some

if TYPE_CHECKING:
    import xarray as xr

    from funcclust.analysis.rules.explanation import Explanation

Result = TypeVar("Result")


class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """The base of the estimators. A new method needs its parameters, and `method`."""

    _kind = ""  # The estimator's name in a model file.
    n_jobs: int | None = None
    random_state: Seed = None
    _lazy: tuple[Any, Any] | None  # The Dask-backed X of the fit, and its grid.
    _inputs: Any = None  # The inputs that came with the fitted curves.
    _describer: RunDescriber | None
    _stream: Stream  # The layout and the options of the fit. That of `CurveClustering` also holds a coreset.

    def method(self) -> Method:
        """Return what finds the clusters. It is not public."""
        raise NotImplementedError

    def fit(self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None) -> Self:
        """Find the clusters of the curves `X`. The arguments are those of `CurveClustering.fit`."""
        return self.fit_with(FitOptions.of(vars(self)), X, y, sample_weight, grid)

    def fit_with(
        self, options: FitOptions, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None
    ) -> Self:
        """Fit with options that are already checked. It is not public."""
        check_unused(y, X, grid)
        rng = generator(self.random_state)
        with Threads(self.n_jobs) as threads:
            request = FitRequest(X, sample_weight, grid, options, rng, threads)
            self.holding(*driver.fit(self.method(), request))
        self._lazy, self._inputs = (X, grid) if is_dask(X) else None, attached_inputs(X)
        self._warn(4)
        return self

    def fit_predict(
        self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None, **more: Any
    ) -> Integers:
        """Fit, and return `labels_`."""
        if is_one_shot(X):
            raise ValueError(
                "A stream is read only once. Call fit and then predict, or give a list of blocks."
            )
        return self.fit(X, y, grid=grid, **_weighing(sample_weight), **more).labels_

    def fit_transform(
        self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None, **more: Any
    ) -> Any:
        """Fit, and return the distances to the centres."""
        return self.fit(X, y, grid=grid, **_weighing(sample_weight), **more).transform(X, grid=grid)

    # Curves against the clusters

    def predict(self, X: Any, grid: Any = None) -> Integers:
        """Return the cluster of each curve, or -1 for a curve that has no values to compare.

        For a Dask array, the labels are a Dask array too, and are computed when you ask for them.
        """
        clusters = self.clustering_.light()
        if not is_dask(X):
            return np.concatenate(self._map(X, grid, clusters.labels_of))
        from funcclust.fit.routes.on_dask import label_lazily

        return label_lazily(next(self._prepare(X, grid)), clusters.labels_of)  # type: ignore[no-any-return]

    def transform(self, X: Any, grid: Any = None) -> Floats:
        """Return the (n_curves, n_clusters) distances to the centres; inf for a curve that is skipped."""
        return np.concatenate(self._map(X, grid, self.clustering_.distances_of))

    def score(self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None) -> float:
        """Return minus the cost of the clusters on the curves `X`, so that a higher score is better.

        The cost is the weighted sum of the distances to the centres. For k-means, the distances are squared.
        """
        check_unused(y, X, grid)
        place = self.clustering_.place
        parts = self._map(X, grid, lambda curves: place(curves.viewed(slice(None)))[1])
        squares = np.nan_to_num(np.concatenate(parts))
        losses = squares if self.clustering_.options.squared else np.sqrt(squares)
        return -float(check_weights(sample_weight, len(losses)) @ losses)

    def assign(self, X: Any, grid: Any = None) -> "xr.Dataset":
        """Return a table that gives each curve's cluster, and says how well the curve fits there.

        - `cluster` is the number of the cluster, or -1 if the curve was skipped.
        - `distance` is the distance to the centre of that cluster.
        - `residual` is the distance from the curve to its projection on the model's basis.
        - `clarity` runs from 0, on the border between two clusters, to 1, on the centre.
        - `status` is "complete", "partial" or "skipped", and `reason` explains the last two.
        - `ending` is "time" or "event" for a run that ended normally, and otherwise "early".
        - `candidates` lists the possible clusters of a partial curve that shows too little to decide.
        - `outlier` says why the curve is unusual, and is empty if it is not.
        """
        clustering = self.clustering_
        self._describer = self._describer or RunDescriber(clustering)
        with Threads(self.n_jobs) as threads:
            return tables.curve_table(self._describer.table(X, grid, threads))

    def drift(self, X: Any, grid: Any = None) -> Drift:
        """Test whether new curves, as a whole, differ from the fitted ones, even if none is an outlier."""
        clustering = self.clustering_
        return measure_drift(clustering, sample_of(X, grid, clustering.layout, 2048)[0])

    def to_xarray(self, confidence: float = 0.95) -> "xr.Dataset":
        """Return a table of the clusters.

        For each variable `v`, the table holds the centres `v`, the quantiles at each time `v_band`, and two
        real curves of each cluster. Of the curves that the model keeps, `v_representative` is the nearest to
        the centre and `v_extreme` the farthest. The coordinates `representative` and `extreme` name them.

        Other coordinates give each cluster's number of curves (`size`), of partial curves (`n_partial`), its
        `weight`, and its `share` of all curves. `share_low` and `share_high` are the limits of that share at
        the given `confidence`.
        """
        return tables.cluster_table(self.clustering_, confidence)

    # How far to trust the clusters

    def distortion(self, X: Any, grid: Any = None, sample_weight: Any = None) -> Distortion:
        """Measure the mean squared distance from the complete curves of `X` to their centres.

        The result holds that distortion as `W_N`, the same after projection on the basis as `W_dN`, and what
        the projection loses as `tail`.
        """
        with Threads(self.n_jobs) as threads:
            return empirical(self.clustering_, self._prepare(X, grid), sample_weight, threads)

    def expected_distortion(
        self,
        fresh: Any,
        confidence: float = 0.95,
        loss_bound: float | None = None,
        *,
        grid: Any = None,
        method: IntervalMethod = "betting",
        n_curves: int = 10_000,
        assume_independent: bool = False,
    ) -> held_out.ExpectedDistortion:
        """Estimate the mean squared distance from a new curve to its centre, with a confidence interval.

        The result holds the estimate for whole curves as `W_inf`, and for projected curves as `W_d`.

        Parameters
        ----------
        fresh
            Curves that the fit has not seen, or a sampler: a function that takes a number and returns that
            many new curves.
        confidence
            The probability that each interval holds the true value.
        loss_bound
            A bound, known beforehand, on the squared distance from any possible curve to its centre. The
            intervals are guaranteed only if you give one.
        method
            The kind of interval: "betting", which is usually the narrowest, "bernstein" or "hoeffding".
        n_curves
            The number of curves to draw, if `fresh` is a sampler.
        assume_independent
            Curves that equal fitted ones are refused, because they would make the estimate too low. Pass True
            if they were drawn independently and are equal by coincidence.
        """
        options = IntervalOptions(confidence, loss_bound, method)
        blocks = self._prepare(held_out.drawn(fresh, n_curves, self.clustering_), grid)
        with Threads(self.n_jobs) as threads:
            return held_out.expected(self.clustering_, blocks, options, assume_independent, threads)

    def excess(
        self,
        fresh: Any,
        reference: Any,
        confidence: float = 0.95,
        loss_bound: float | None = None,
        *,
        grid: Any = None,
        method: IntervalMethod = "betting",
        n_curves: int = 10_000,
        assume_independent: bool = False,
    ) -> Interval:
        """Estimate how much larger the distortion of this model is than that of the `reference` centres.

        The result is an interval for `W(centres) - W(reference)`. If the reference centres are the best
        possible, this is the excess that Auder and Iooss call Delta_{d,N}. The other arguments are those of
        `expected_distortion`, and `loss_bound` must hold for both sets of centres.
        """
        options = IntervalOptions(confidence, loss_bound, method)
        centers = next(self._prepare(reference, grid)).features(slice(None))
        blocks = self._prepare(held_out.drawn(fresh, n_curves, self.clustering_), grid)
        with Threads(self.n_jobs) as threads:
            return held_out.excess(self.clustering_, centers, blocks, options, assume_independent, threads)

    def coreset_error(self) -> budget.CoresetError:
        """Return bounds on the mean cost of all the fitted curves, without reading them again.

        The bounds come from the coreset, which is the small weighted summary that the model keeps.
        """
        return budget.coreset_error(self.clustering_)

    def error_table(self, X: Any, fresh: Any = None, grid: Any = None, **interval: Any) -> pd.DataFrame:
        """Return a table of the errors that come from the basis, from the coreset and from sampling.

        The sampling error is listed only if you give `fresh` curves, which the fit has not seen. They and any
        further keywords are passed to `expected_distortion`.
        """
        expected = None if fresh is None else self.expected_distortion(fresh, grid=grid, **interval)
        coreset = budget.coreset_error_if_any(self.clustering_)
        return budget.error_table(self.distortion(X, grid), coreset, expected)

    def measure_accuracy(self, X: Any, grid: Any = None, seed: int = 0) -> Accuracy:
        """Measure distortions for a report's `accuracy`. A refit on most runs gives that of new ones."""
        with Threads(self.n_jobs) as threads:
            return measure_accuracy(self.clustering_, X, grid, seed, threads, refit)

    def explain(
        self, inputs: Any = None, X: Any = None, *, run: str | list[str] | None = None, grid: Any = None
    ) -> "Explanation":
        """Tell which inputs lead to which cluster, for the fitted curves or for those of `X`.

        `inputs` is a table with one row for each run, or the path of one. Its rows are matched with the
        curves by the run's id, and `run` names the id column if that is unclear. None takes the inputs that
        `funcclust.read` found with the curves. `X` may be curves, or the table that `assign` returned.
        """
        if X is None and self.clustering_.runs is None and self._lazy is not None:
            X, grid = self._lazy
        table = X if X is None or "candidates" in getattr(X, "data_vars", ()) else self.assign(X, grid)
        return explain_runs(self.clustering_, inputs, table, run, curves=self._inputs if X is None else X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state as NetCDF; `funcclust.load` reads it. A failed save keeps the old file."""
        self._check_fitted()
        kind: Any = next((each for each in type(self).__mro__ if vars(each).get("_kind")), Clusterer)
        params = self.get_params(deep=False)
        if extra := params.keys() - kind._get_param_names():
            raise ValueError(f"A model file cannot hold {some(sorted(extra))}. Keep this model with pickle.")
        found = self.clustering_ if self._found is not None or len(self._stream.coreset()) else None
        storage.write(path, storage.Saved(params, self._stream, found, method=kind._kind))

    def holding(self, stream: Stream, found: Clustering | None = None) -> Self:
        """Take the state of a fit that ran elsewhere. A stream alone is solved when someone asks.

        This is for the commands and for `load`, and not part of the public interface.
        """
        self._stream, self._lazy, self._describer, self._inputs = stream, None, None, None
        self._found = found and replace(found, method=type(self).__name__, params=self.get_params(deep=False))
        return self

    # What was found

    @property
    def clustering_(self) -> Clustering:
        """The result behind the other attributes. Its fields are not part of the public interface."""
        self._check_fitted()
        if self._found is None:
            self.holding(self._stream, self._solve())
            self._warn()
        assert self._found is not None
        return self._found

    @property
    def labels_(self) -> Integers:
        """The cluster of each fitted curve, or -1 if it was set aside. Cluster 0 has the most weight."""
        self._check_fitted()
        if self._lazy is not None:
            return self.predict(*self._lazy)
        if self._found is None or self._found.runs is None:
            raise AttributeError(
                "There is no labels_ after a stream or a merge: the curves are gone. Use predict."
            )
        return self._found.runs.labels

    @property
    def cluster_centers_(self) -> Floats:
        """The centres, shaped like the curves and in their units; NaN where no member was observed."""
        return self.clustering_.layout.as_given(self.clustering_.raw_centers)

    @property
    def n_clusters_(self) -> int:
        """The number of clusters found."""
        return len(self.clustering_.centers)

    @property
    def inertia_(self) -> float:
        """The cost of the clusters: the weighted sum of distances to the centres, squared for k-means.

        Curves that `trim` kept out of the centres do not count. After a stream the curves are gone, so this
        is an upper bound, which leaves out what the gaps of partial curves would add.
        """
        return self.clustering_.inertia

    @property
    def basis_(self) -> str:
        """The name of the basis."""
        return self.clustering_.basis[0]

    @property
    def n_basis_(self) -> int:
        """The number of basis functions for each variable."""
        return self.clustering_.basis[1]

    @property
    def scales_(self) -> dict[str, float]:
        """The factor by which each variable is multiplied before curves are compared."""
        return self.clustering_.scales

    @property
    def compare_(self) -> str:
        """What was compared, such as "peak" or "shift derivative=1". It can be passed back as `compare`."""
        return self.clustering_.compared

    @property
    def choice_(self) -> Choice | None:
        """The evidence for an automatic k, and the alternatives; None if k was given."""
        return self.clustering_.choice

    @property
    def notes_(self) -> list[str]:
        """Every automatic decision and caution, in words."""
        return notes.all_notes(self.clustering_)

    @property
    def grid_(self) -> Array:
        """The fitted grid."""
        return self._layout.grid.values.copy()

    @property
    def recipe_(self) -> str | None:
        """How the fitted files were read. Pass it to ``funcclust.read(..., like=)`` for new runs."""
        return self._layout.recipe or None

    @property
    def n_curves_(self) -> int:
        """The number of curves seen."""
        self._check_fitted()
        return self._stream.n_seen or (0 if self._found is None else self._found.n_seen)

    @property
    def n_features_in_(self) -> int:
        """The number of points of the fitted grid."""
        return len(self._layout.grid)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    # Plumbing

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_found")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def __dir__(self) -> list[str]:
        # Tools that list attributes would otherwise solve a stream, or trip on an unfitted model.
        names = super().__dir__()
        return [name for name in names if self.__sklearn_is_fitted__() or name[0] == "_" or name[-1] != "_"]

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    @property
    def _layout(self) -> Layout:
        self._check_fitted()
        return self._stream.layout

    def _solve(self) -> Clustering:
        """Return the result of a fit that was left for later."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from funcclust.report import Findings

        fitted = {"text/html": Findings.of_model(self)._repr_html_()} if self.__sklearn_is_fitted__() else {}
        return dict(super()._repr_mimebundle_()) | fitted

    def _warn(self, depth: int = 3) -> None:
        for caution in notes.cautions(self.clustering_):
            warnings.warn(caution, Caution, stacklevel=depth)

    def _prepare(self, X: Any, grid: Any) -> Iterator[SourceCurves]:
        return prepare(X, grid, self.clustering_.layout, self.clustering_.view)

    def _map(self, X: Any, grid: Any, work: Callable[[SourceCurves], Result]) -> list[Result]:
        with Threads(self.n_jobs) as threads:
            return [result for curves in self._prepare(X, grid) for result in curves.map(work, threads)]


def _weighing(weights: Any) -> dict[str, Any]:
    return {} if weights is None else {"sample_weight": weights}
