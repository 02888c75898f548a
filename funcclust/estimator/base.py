"""What every clusterer can be asked, once it has a result."""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from funcclust import distortion as measures
from funcclust import storage
from funcclust.analysis.assignment import RunDescriber
from funcclust.analysis.drift import Drift, measure_drift
from funcclust.analysis.explaining import explain_runs
from funcclust.arrays import Array, Floats, Integers, Seed
from funcclust.bounds.intervals import Interval, Method
from funcclust.cautions import Caution
from funcclust.compiled.jit import generator
from funcclust.compiled.threads import Threads
from funcclust.curves.accepted import as_sources, is_dask, is_one_shot
from funcclust.curves.prepared import SourceCurves, prepare
from funcclust.curves.sampling import sample_of
from funcclust.curves.source import Layout, check_weights
from funcclust.execution import routes
from funcclust.execution.learning import Method as Learner
from funcclust.execution.stream import Stream
from funcclust.model import notes, tables
from funcclust.model.choice import Choice
from funcclust.model.clustering import Clustering
from funcclust.model.options import FitOptions
from funcclust.words import some

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from funcclust.analysis.rules import Explanation

Result = TypeVar("Result")


class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """The base of the estimators. A new method needs its parameters, and `method`."""

    _kind = ""  # Its name in a model file.
    n_jobs: int | None = None
    random_state: Seed = None
    _lazy: tuple[Any, Any] | None  # The Dask-backed X of the fit, and its grid.
    _describer: RunDescriber | None
    _stream: Stream  # The layout and the options of the fit. That of `CurveClustering` also holds a coreset.

    def method(self) -> Learner | None:
        """Return what learns the clusters; None for k-means on a common time. It is not public."""
        raise NotImplementedError

    def _fit(self, X: Any, weights: Any, grid: Any, rng: np.random.Generator, threads: Threads) -> Clustering:
        arguments, method = (X, weights, grid, FitOptions.of(vars(self)), rng, threads), self.method()
        self._stream, found = routes.fit(*arguments) if method is None else routes.fit_by(method, *arguments)
        return found

    def fit(self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None) -> Self:
        """Find the clusters. `y` is ignored, so pass `sample_weight` and `grid` by name."""
        check_unused(y, X, grid)
        with Threads(self.n_jobs) as threads:
            self._hold(self._fit(X, sample_weight, grid, generator(self.random_state), threads))
        self._lazy = (X, grid) if is_dask(X) else None
        self._warn()
        return self

    def fit_predict(self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None) -> Integers:
        """Fit, and return `labels_`."""
        if is_one_shot(X):
            raise ValueError(
                "A stream is read only once. Call fit and then predict, or give a list of blocks."
            )
        return self.fit(X, y, grid=grid, **_weighing(sample_weight)).labels_

    def fit_transform(self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None) -> Any:
        """Fit, and return the distances to the centres."""
        return self.fit(X, y, grid=grid, **_weighing(sample_weight)).transform(X, grid=grid)

    # Curves against the clusters

    def predict(self, X: Any, grid: Any = None) -> Integers:
        """Return the cluster of each curve, or -1 for one that is set aside. Lazy for Dask."""
        clusters = self.clustering_.light()
        if not is_dask(X):
            return np.concatenate(self._map(X, grid, clusters.labels_of))
        from funcclust.execution.on_dask import label_lazily

        return label_lazily(next(self._prepare(X, grid)), clusters.labels_of)  # type: ignore[no-any-return]

    def transform(self, X: Any, grid: Any = None) -> Floats:
        """Return the (n_curves, n_clusters) distances to the centres."""
        distance = self.clustering_.distance
        parts = self._map(X, grid, lambda curves: np.sqrt(distance.nearest(curves.features(slice(None)))[1]))
        return np.asarray(np.concatenate(parts))

    def score(self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None) -> float:
        """Return minus the weighted total of the objective."""
        check_unused(y, X, grid)
        place = self.clustering_.place
        parts = self._map(X, grid, lambda curves: place(curves.viewed(slice(None)))[1])
        squares = np.nan_to_num(np.concatenate(parts))
        losses = squares if self.clustering_.options.squared else np.sqrt(squares)
        return -float(check_weights(sample_weight, len(losses)) @ losses)

    def assign(self, X: Any, grid: Any = None) -> "xr.Dataset":
        """Return a table of the curves.

        Its variables are `cluster`; `distance` to the centre; `residual` of the projection; `clarity`,
        from 0 on a border to 1 on the centre; `status`, with the `reason` if a curve is skipped; the
        `candidates` when a partial curve's window cannot decide; and `outlier`, a reason or empty.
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

        For each variable `v` it holds the centres `v`, pointwise quantiles `v_band`, and the real
        curves `v_representative` and `v_extreme`. Its coordinates give each cluster's `size`, `weight`,
        `share` with `share_low` and `share_high`, `n_partial`, and the names of those two curves.
        """
        return tables.cluster_table(self.clustering_, confidence)

    # How far to trust the clusters

    def distortion(self, X: Any, grid: Any = None, sample_weight: Any = None) -> measures.Distortion:
        """Return `W_N`, `W_dN` and the truncation `tail` of the complete curves of `X`."""
        with Threads(self.n_jobs) as threads:
            return measures.empirical(self.clustering_, self._prepare(X, grid), sample_weight, threads)

    def expected_distortion(
        self,
        fresh: Any,
        confidence: float = 0.95,
        loss_bound: float | None = None,
        *,
        grid: Any = None,
        method: Method = "betting",
        n_curves: int = 10_000,
        assume_independent: bool = False,
    ) -> measures.ExpectedDistortion:
        """Return `W_inf` and `W_d` with intervals, from curves that the fit has not seen.

        `fresh` is curves, or a sampler: a function from a count to that many curves, which is asked for
        `n_curves` in all. The intervals are guaranteed only with `loss_bound`, a true bound on the
        squared distance from any possible curve to its centre. Training curves are refused, unless
        `assume_independent` says that equal curves are coincidence.
        """
        blocks = self._prepare(measures.drawn(fresh, n_curves, self.clustering_), grid)
        with Threads(self.n_jobs) as threads:
            return measures.expected(
                self.clustering_, blocks, confidence, loss_bound, method, assume_independent, threads
            )

    def excess(
        self,
        fresh: Any,
        reference: Any,
        confidence: float = 0.95,
        loss_bound: float | None = None,
        *,
        grid: Any = None,
        method: Method = "betting",
        n_curves: int = 10_000,
        assume_independent: bool = False,
    ) -> Interval:
        """Return `W(centres) - W(reference)`, which is Delta_{d,N} if the reference centres are the best.

        The other arguments are those of `expected_distortion`; `loss_bound` must hold for both sets.
        """
        centers = next(self._prepare(reference, grid)).features(slice(None))
        blocks = self._prepare(measures.drawn(fresh, n_curves, self.clustering_), grid)
        with Threads(self.n_jobs) as threads:
            return measures.excess(
                self.clustering_, centers, blocks, confidence, loss_bound, method, assume_independent, threads
            )

    def coreset_error(self) -> measures.CoresetError:
        """Return bounds on the mean objective of all curves seen, from the coreset alone."""
        return measures.coreset_error(self.clustering_)

    def error_table(self, X: Any, fresh: Any = None, grid: Any = None, **interval: Any) -> "pd.DataFrame":
        """Return the truncation, coreset and sampling errors side by side. The last needs `fresh` curves."""
        expected = None if fresh is None else self.expected_distortion(fresh, grid=grid, **interval)
        coreset = measures.coreset_error_if_any(self.clustering_)
        return measures.error_table(self.distortion(X, grid), coreset, expected)

    def explain(
        self, inputs: Any, X: Any = None, *, run: str | list[str] | None = None, grid: Any = None
    ) -> "Explanation":
        """Tell which inputs lead to which cluster, for the fitted curves or for those of `X`.

        `inputs` is a table or its path, joined by run id; `run` names the id column if that is unclear.
        `X` may also be the table that `assign` returned.
        """
        if X is None and self.clustering_.runs is None and self._lazy is not None:
            X, grid = self._lazy
        table = X if X is None or "candidates" in getattr(X, "data_vars", ()) else self.assign(X, grid)
        return explain_runs(self.clustering_, inputs, table, run)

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
        self._stream = stream
        self._hold(found)
        return self

    # What was found

    @property
    def clustering_(self) -> Clustering:
        """The result behind the other attributes. Its fields are not part of the public interface."""
        self._check_fitted()
        if self._found is None:
            self._hold(self._solve())
            self._warn()
        assert self._found is not None
        return self._found

    @property
    def labels_(self) -> Integers:
        """The cluster of each fitted curve, numbered by falling weight; -1 if it was set aside."""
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
        """The weighted total of the objective, without trimmed curves; after a stream, an upper bound.

        With partial curves, that bound leaves out what their gaps would add.
        """
        return self.clustering_.inertia

    @property
    def basis_(self) -> str:
        """The name of the basis."""
        return self.clustering_.basis[0]

    @property
    def n_basis_(self) -> int:
        """The number of terms for each variable."""
        return self.clustering_.basis[1]

    @property
    def scales_(self) -> dict[str, float]:
        """The factor on each variable's values."""
        return self.clustering_.scales

    @property
    def compare_(self) -> str:
        """What was compared, in a word or two. `notes_` says why."""
        clustering = self.clustering_
        return clustering.options.asked["compare"] if clustering.options.warp else clustering.view.name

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
        return self.clustering_.n_seen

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
        return self.clustering_.layout

    def _solve(self) -> Clustering:
        """Return the result of a fit that was left for later."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from funcclust.report import notebook_html

        fitted = {"text/html": notebook_html(self)} if self.__sklearn_is_fitted__() else {}
        return dict(super()._repr_mimebundle_()) | fitted

    def _hold(self, found: Clustering | None) -> None:
        self._found = found and replace(found, method=type(self).__name__, params=self.get_params(deep=False))
        self._lazy = self._describer = None

    def _warn(self) -> None:
        for caution in notes.cautions(self.clustering_):
            warnings.warn(caution, Caution, stacklevel=3)

    def _prepare(self, X: Any, grid: Any) -> Iterator[SourceCurves]:
        return prepare(X, grid, self.clustering_.layout, self.clustering_.view)

    def _map(self, X: Any, grid: Any, work: Callable[[SourceCurves], Result]) -> list[Result]:
        with Threads(self.n_jobs) as threads:
            return [result for curves in self._prepare(X, grid) for result in curves.map(work, threads)]


def _weighing(weights: Any) -> dict[str, Any]:
    return {} if weights is None else {"sample_weight": weights}


def check_unused(y: Any, X: Any, grid: Any) -> None:
    """Refuse a `y` that is not one label a curve: it is most likely a grid that would be ignored."""
    if y is None:
        return
    y = np.asarray(y)
    sources = [] if is_one_shot(X) else list(as_sources(X, grid))
    # With as many curves as points, only its values give a grid away.
    rising = y.ndim == 1 and y.dtype.kind in "fMm" and len(y) > 4 and (np.diff(y) > y[0] - y[0]).all()
    like_a_grid = rising and any(len(y) == len(source.layout.grid) for source in sources)
    if like_a_grid or y.shape[:1] != (sum(source.n_curves for source in sources),):
        raise ValueError(
            "The second argument is y, which is not used, and it does not look like a label for each curve. "
            "If it is the grid, pass it as grid=."
        )
