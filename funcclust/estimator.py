"""The estimator. It checks its parameters, calls the pipeline and labels the results."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from funcclust import distortion as measures
from funcclust.analysis.choice import Choice
from funcclust.analysis.drift import Drift, measure_drift
from funcclust.arrays import Array, Floats, Integers, Seed
from funcclust.bases.families import Basis
from funcclust.bounds.intervals import Interval, Method
from funcclust.cautions import Caution
from funcclust.compiled.jit import generator
from funcclust.compiled.threads import Threads
from funcclust.curves.inputs import as_source, as_sources, is_dask, is_stream
from funcclust.curves.prepared import Prepared
from funcclust.curves.sampling import sample_of
from funcclust.curves.source import check_weights
from funcclust.pipeline import fitting, notes, storage, tables
from funcclust.pipeline.blocks import solve_stream
from funcclust.pipeline.clustering import Clustering
from funcclust.pipeline.options import Options
from funcclust.pipeline.stream import Stream

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from funcclust.analysis.rules import Explanation

Result = TypeVar("Result")


class CurveClustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Cluster curves by their L2 distance.

    `X` is an array (n_curves, n_points) or (n_curves, n_points, n_variables), a DataFrame, a
    DataArray, a Dataset, a memory map, a Dask array, or an iterable of such blocks. NaN marks what
    was not observed. Methods that take `X` take `grid`; pandas and xarray objects bring their own.

    Parameters
    ----------
    n_clusters : int or "auto"
    objective : {"kmeans", "kmedian", "kmedoids"}
        The sum of squared distances; of distances; of distances to centres that are real curves.
    basis : str or Basis
        "auto", "legendre", "cosine", "fourier", "fpca", a wavelet such as "db4", an object from
        `funcclust.bases`, or "random" for a Gaussian random projection.
    n_basis : int or "auto"
        With a number, the partition is sought on that many terms of each variable. With "auto" it is
        sought on all that matters, and `n_basis_` is the fewest terms that would do to within 0.5%.
    scale : "auto", None or mapping
        The factor on each variable's values. "auto" gives several variables equal spread across curves.
    derivative : {0, 1, 2}
        Compare values, slopes or curvatures.
    normalize : {None, "center", "zscore"}
        Compare shapes, curve by curve.
    trim : bool or "auto"
        Keep isolated wild curves out of the centres. "auto" does so when `n_clusters` is automatic.
    n_jobs : int, optional
        Threads; all usable cores by default. It never changes the result.
    random_state : int, Generator or RandomState, optional
    max_clusters : int, optional
        The largest automatic k. By default 20, and up to 80 while clusters keep coming apart.

    Examples
    --------
    >>> from funcclust.datasets import six_groups
    >>> curves, grid, _ = six_groups(600)
    >>> model = CurveClustering(6, random_state=0).fit(curves, grid=grid)
    >>> model.cluster_centers_.shape, model.labels_.shape
    ((6, 256), (600,))
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        objective: str = "kmeans",
        basis: str | Basis = "auto",
        n_basis: int | str = "auto",
        scale: str | Mapping[Any, float] | None = "auto",
        derivative: int = 0,
        normalize: str | None = None,
        trim: bool | str = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        max_clusters: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.objective = objective
        self.basis = basis
        self.n_basis = n_basis
        self.scale = scale
        self.derivative = derivative
        self.normalize = normalize
        self.trim = trim
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.max_clusters = max_clusters

    # Fitting

    def fit(self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None) -> Self:
        """Find the clusters. `y` is ignored, so pass `sample_weight` and `grid` by name."""
        _check_unused(y, X, grid)
        with Threads(self.n_jobs) as threads:
            fit = fitting.fit(X, sample_weight, grid, self._options(), generator(self.random_state), threads)
        return self._adopt(fit)

    def partial_fit(self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None) -> Self:
        """Take in one more block, in bounded memory. The clusters are found when next asked for."""
        _check_unused(y, X, grid)
        options, rng = self._options(), generator(self.random_state)
        stream = self._mergeable().with_options(options) if self.__sklearn_is_fitted__() else None
        with Threads(self.n_jobs) as threads:
            return self._adopt(
                fitting.Fit(fitting.extend_all(stream, X, sample_weight, grid, options, rng, threads))
            )

    def fit_predict(self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None) -> Integers:
        """Fit, and return `labels_`."""
        if is_stream(X) and not isinstance(X, list | tuple):
            raise ValueError(
                "A stream is read only once. Call fit and then predict, or give a list of blocks."
            )
        return self.fit(X, y, sample_weight, grid).labels_

    def fit_transform(self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None) -> Any:
        """Fit, and return the distances to the centres."""
        return self.fit(X, y, sample_weight, grid).transform(X, grid=grid)

    def merge(self, other: "CurveClustering") -> Self:
        """Take in the curves that another model has seen, and return this model. `other` is unchanged."""
        with Threads(self.n_jobs) as threads:
            stream = self._mergeable().with_options(self._options()).merge(other._mergeable(), threads)
        return self._adopt(fitting.Fit(stream))

    @classmethod
    def from_centers(cls, centers: Any, grid: Any = None, **params: Any) -> Self:
        """Return a model with the given centres, in their order, to predict or to measure distortions."""
        model = cls(as_source(centers, grid).n_curves, **params)
        return model._adopt(
            fitting.from_centers(centers, grid, model._options(), generator(model.random_state))
        )

    # Curves against the clusters

    def predict(self, X: Any, grid: Any = None) -> Integers:
        """Return the nearest cluster of each curve, or -1 for one that is set aside. Lazy for Dask."""
        clustering = self.clustering_
        if is_dask(X):
            return fitting.lazy_labels(next(self._prepare(X, grid)), clustering)  # type: ignore[no-any-return]
        return np.concatenate(self._map(X, grid, lambda curves: fitting.label_block(curves, clustering)))

    def transform(self, X: Any, grid: Any = None) -> Floats:
        """Return the (n_curves, n_clusters) distances to the centres."""
        ruler = self.clustering_.assigner.ruler
        squares: list[Floats] = self._map(
            X, grid, lambda curves: ruler.nearest(curves.features(slice(None)))[1]
        )
        return np.asarray(np.sqrt(np.concatenate(squares)))

    def score(self, X: Any, y: None = None, sample_weight: Any = None, grid: Any = None) -> float:
        """Return minus the weighted total of the objective."""
        _check_unused(y, X, grid)
        assigner = self.clustering_.assigner

        def measure(curves: Prepared) -> Floats:
            features = curves.features(slice(None))
            return np.nan_to_num(assigner.ruler.squares(features, assigner.labels(features)))

        squares = np.concatenate(self._map(X, grid, measure))
        losses = squares if self.clustering_.options.squared else np.sqrt(squares)
        return -float(check_weights(sample_weight, len(losses)) @ losses)

    def assign(self, X: Any, grid: Any = None) -> "xr.Dataset":
        """Return a table of the curves.

        Its variables are `cluster`; `distance` to the centre; `residual` of the projection; `clarity`,
        from 0 on a border to 1 on the centre; `status`, with the `reason` if a curve is skipped; the
        `candidates` when a partial curve's window cannot decide; and `outlier`, a reason or empty.
        """
        clustering = self.clustering_
        _ = clustering.fences, clustering.projection  # Built once, before the threads need them.
        parts = self._map(X, grid, lambda curves: tables.describe_curves(curves, clustering))
        return tables.curve_table(tables.join_columns(parts))

    def drift(self, X: Any, grid: Any = None) -> Drift:
        """Test whether new curves, as a whole, differ from the fitted ones, even if none is an outlier."""
        clustering = self.clustering_
        new = clustering.profiles_of(sample_of(X, grid, clustering.layout, 2048)[0])
        return measure_drift(clustering.profiles, new)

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
        coreset = None if self.clustering_.summary is None else self.coreset_error()
        return measures.error_table(self.distortion(X, grid), coreset, expected)

    def explain(
        self, inputs: Any, X: Any = None, *, run: str | list[str] | None = None, grid: Any = None
    ) -> "Explanation":
        """Tell which inputs lead to which cluster, for the fitted curves or for those of `X`.

        `inputs` is a table or its path, joined by run id; `run` names the id column if that is unclear.
        `X` may also be the table that `assign` returned.
        """
        from funcclust.analysis.rules import explain
        from funcclust.io import read_inputs

        inputs = read_inputs(inputs) if isinstance(inputs, str | os.PathLike) else inputs
        fit = self._state
        if X is None:
            labels = np.asarray(self.labels_)
            names, stopped, decided = fitting.label_facts(fit, len(labels))
        else:
            table = X if "candidates" in getattr(X, "data_vars", ()) else self.assign(X, grid)
            names, labels = table["curve"].values, table["cluster"].values
            stopped, decided = table["status"].values == "partial", table["candidates"].values == ""
        return explain(
            inputs, names, labels, stopped, decided=decided, run=run, random_state=fit.stream.seed % 2**32
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state as NetCDF; `funcclust.load` reads it. A failed save keeps the old file."""
        storage.write_state(path, {"params": self.get_params(deep=False), **fitting.stored(self._state)})

    # What was found

    @property
    def clustering_(self) -> Clustering:
        """The fitted state behind the other attributes. Its fields are not part of the public interface."""
        fit = self._state
        if fit.clustering is None:
            with Threads(self.n_jobs) as threads:
                self._adopt(replace(fit, clustering=solve_stream(fit.stream, threads)))
        assert self._fit.clustering is not None
        return self._fit.clustering

    @property
    def labels_(self) -> Integers:
        """The cluster of each fitted curve, numbered by falling weight; -1 if it was set aside."""
        if self._state.labels is None:
            raise AttributeError(
                "There is no labels_ after a stream or a merge: the curves are gone. Use predict."
            )
        return self._state.labels  # type: ignore[no-any-return]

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
        return "random" if self.clustering_.options.random_projection else self.clustering_.projection.name

    @property
    def n_basis_(self) -> int:
        """The number of terms for each variable."""
        return self.clustering_.options.n_basis or self.clustering_.projection.n_basis

    @property
    def scales_(self) -> dict[str, float]:
        """The factor on each variable's values."""
        return dict(
            zip(self.clustering_.layout.variables, self.clustering_.geometry.scales.tolist(), strict=True)
        )

    @property
    def choice_(self) -> Choice | None:
        """The evidence for an automatic k, and the alternatives; None if k was given."""
        return self.clustering_.choice

    @property
    def notes_(self) -> list[str]:
        """Every automatic decision and caution, in words."""
        _ = self.clustering_
        return notes.decisions(self._state) + notes.cautions(self._state)

    @property
    def grid_(self) -> Array:
        """The fitted grid."""
        return self._state.stream.layout.grid.values.copy()

    @property
    def recipe_(self) -> str | None:
        """How the fitted files were read. Pass it to ``funcclust.read(..., like=)`` for new runs."""
        return self._state.stream.layout.recipe or None

    @property
    def n_curves_(self) -> int:
        """The number of curves seen."""
        return self._state.stream.n_seen

    @property
    def n_features_in_(self) -> int:
        """The number of points of the fitted grid."""
        return len(self._state.stream.layout.grid)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    # Plumbing

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def __dir__(self) -> list[str]:
        # Tools that list attributes would otherwise solve a stream, or trip on an unfitted model.
        names = super().__dir__()
        return [name for name in names if self.__sklearn_is_fitted__() or name[0] == "_" or name[-1] != "_"]

    @property
    def _state(self) -> fitting.Fit:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This CurveClustering is not fitted yet. Call fit or partial_fit first.")
        return self._fit

    def _options(self) -> Options:
        return Options.of(vars(self))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from funcclust.report import notebook_html

        fitted = {"text/html": notebook_html(self)} if self.__sklearn_is_fitted__() else {}
        return dict(super()._repr_mimebundle_()) | fitted

    def _adopt(self, fit: fitting.Fit) -> Self:
        self._fit = fit
        for caution in notes.cautions(fit):
            warnings.warn(caution, Caution, stacklevel=3)
        return self

    def _mergeable(self) -> Stream:
        if self._state.stream.n_seen == 0:
            raise ValueError("This model was given its centres and has seen no curves. Fit a new one.")
        return self._state.stream

    def _prepare(self, X: Any, grid: Any) -> Iterator[Prepared]:
        transform = self.clustering_.options.transform
        return (curves.under(transform) for curves in fitting.prepare(X, grid, self._state.stream))

    def _map(self, X: Any, grid: Any, work: Callable[[Prepared], Result]) -> list[Result]:
        with Threads(self.n_jobs) as threads:
            return [result for curves in self._prepare(X, grid) for result in curves.map(work, threads)]


def _check_unused(y: Any, X: Any, grid: Any) -> None:
    """Refuse a `y` that is not one label a curve: it is most likely a grid that would be ignored."""
    if y is None:
        return
    one_shot = is_stream(X) and not isinstance(X, list | tuple)
    if one_shot or np.asarray(y).shape[:1] != (sum(source.n_curves for source in as_sources(X, grid)),):
        raise ValueError(
            f"The second argument is y, which is not used, and its shape {np.asarray(y).shape} is not known "
            "to match the curves. If it is the grid, pass it as grid=."
        )


def load(path: str | os.PathLike[str]) -> CurveClustering:
    """Return the model that `CurveClustering.save` wrote."""
    state = storage.read_state(path)
    if "params" not in state:
        raise ValueError(
            f"{path} is the checkpoint of an unfinished command. Run that command again to finish it."
        )
    params = state.pop("params")
    return fitted(CurveClustering(**params | {"basis": params["basis"] or "auto"}), fitting.Fit(**state))


def fitted(model: CurveClustering, fit: fitting.Fit) -> CurveClustering:
    """Return the model, holding a state that was reached elsewhere."""
    model._fit = fit
    return model
