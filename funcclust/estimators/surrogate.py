"""Whole curves from the inputs of a simulation."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from funcclust.analysis.bounds.arguments import fraction
from funcclust.analysis.explaining import table_of_inputs
from funcclust.arrays import Array, Floats, Integers, Mask, Seed, check_memory
from funcclust.cautions import Caution
from funcclust.core.compiled.jit import generator
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import as_source
from funcclust.curves.gaps import usable
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.replicates import distinct_rows
from funcclust.estimators.curve_clustering import CurveClustering
from funcclust.fit import driver
from funcclust.fit.routes.choosing import FitRequest
from funcclust.io import read_inputs
from funcclust.io.inputs.extrapolation import warn_of_extrapolation
from funcclust.io.inputs.join import BY_POSITION, has_id_column, matched
from funcclust.model import storage
from funcclust.model.options import FitOptions
from funcclust.model.storage.surrogate import ROOT
from funcclust.surrogate import forms, next_runs, sobol, validation
from funcclust.surrogate.fitted import FittedSurrogate
from funcclust.surrogate.fitting import Campaign, Fitting, Progress, check_size
from funcclust.surrogate.saving import as_tree, from_tree
from funcclust.surrogate.space import InputSpace
from funcclust.surrogate.stack import MODELS
from funcclust.words import counted, titled

Laws = Mapping[str, Any] | None


@dataclass(eq=False, repr=False)
class Surrogate(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predict whole curves from inputs, and say how far to trust them.

    Each variable is predicted by a blend of up to four models, all of which fit Gaussian processes to the
    principal components of the curves. "plain" takes the curves as they are, "log" takes their logarithms,
    "aligned" first aligns them in time, and "clusters" treats each regime separately. Inputs may be numbers,
    text or booleans. Runs may be partial, and several runs may have the same inputs.

    Parameters
    ----------
    models : sequence of {"plain", "log", "aligned", "clusters"}
        The models to try. The plain one is always tried.
    n_jobs : int, optional
        The number of threads; all usable cores by default. It never changes the result.
    random_state : int, Generator or RandomState, optional

    Examples
    --------
    >>> rates, t = np.linspace(1, 3, 20), np.linspace(0, 2, 50)
    >>> model = Surrogate(random_state=0).fit({"rate": rates}, np.exp(-np.outer(rates, t)), grid=t)
    >>> bool(abs(model.predict({"rate": 2}) - np.exp(-2 * t)).max() < 0.001)
    True
    """

    models: Sequence[str] = MODELS
    n_jobs: int | None = None
    random_state: Seed = None

    def fit(
        self,
        inputs: Any,
        X: Any,
        grid: Any = None,
        *,
        run: str | list[str] | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Self:
        """Learn from the curves `X`, and validate by refits that each leave a fifth of the runs out.

        Parameters
        ----------
        inputs
            A table with one row for each run, or the path of one. Its rows are matched with the curves by the
            run's id, or by position if it is an array. None takes the inputs that `funcclust.read` found with
            the curves.
        X, grid
            The curves and their times, in any form that `CurveClustering` takes except a list of blocks.
        run
            The id column of the inputs, if that is unclear.
        progress
            A function that is called during the fit, with the number of variables that are done.
        """
        return self.learn(self.prepare(inputs, X, grid, run)[0], progress)

    def prepare(
        self, inputs: Any, X: Any, grid: Any, run: str | list[str] | None
    ) -> tuple[Fitting, CurveClustering]:
        """Do the quick half of `fit`: check and match the runs, and cluster them. It is not public."""
        if isinstance(self.models, str) or not set(self.models) <= set(MODELS):
            raise ValueError(f"models is {self.models!r}. Give a list of names from {MODELS}.")
        curves = SourceCurves(as_source(X, grid))
        layout, names = curves.layout, curves.names(slice(None))
        if len(layout.grid) < 2:
            raise ValueError("Each curve has one point, and a surrogate needs at least two.")
        check_memory(
            96 * len(curves) * layout.size, f"A surrogate of {len(curves):,} curves", "Give fewer variables."
        )
        given, run = table_of_inputs(inputs, X, names, run)
        # Without an id, a column that happens to hold 0 to n - 1 must not reorder the rows.
        has_ids = run or curves.source.named or has_id_column(given)
        if not has_ids and given.index.equals(pd.RangeIndex(len(names))):
            given, run = given.assign(**{BY_POSITION: names}), BY_POSITION
        table, joined, ids = matched(given, names, run)
        raw = curves.raw(slice(None)).astype(float, copy=False)
        found, good = joined.rows >= 0, usable(raw, layout)
        table, kept = table[good[found]], found & good
        space, ignored, groups = InputSpace.of(table, [name for name in given if name not in ids], raw[kept])
        left_out = {
            "Runs without inputs": names[~found],
            "Runs without usable values": names[found & ~good],
            "Columns not used": [f"{name} ({why})" for name, why in ignored.items()],
        }
        points = space.encode(space.read(table))
        check_size(len(distinct_rows(points)[0]))
        seed = int(generator(self.random_state).integers(2**32))
        clusters, regimes, wild = self._cluster(curves, seed)
        values = _without_round_off(layout.unflatten(raw[kept]))
        campaign = Campaign(points, values, names[kept], groups, regimes[kept], wild[kept])
        form = forms.form_of(X, curves.source)
        return Fitting(campaign, space, layout, form, tuple(self.models), seed, titled(left_out)), clusters

    def learn(self, fitting: Fitting, progress: Progress | None) -> Self:
        """Do the slow half of `fit`: fit the models and validate them. It is not public."""
        with Threads(self.n_jobs) as threads:
            self._held = fitting.fit(threads, progress or (lambda done: None))
        if np.fmin(validation.overall(self._held), self._held.q2_with_wild) < validation.POOR:
            warnings.warn(self.notes_[0], Caution, stacklevel=3)
        return self

    def predict(self, inputs: Any) -> Any:
        """Return the curves for a table of inputs, shaped and labelled like the fitted ones.

        If some rows lie outside the inputs of the fitted runs, a `Caution` warns of them. See `extrapolates`.
        """
        curves, labelled = self._predicted(inputs)
        return labelled(curves)

    def predict_band(self, inputs: Any, coverage: float = 0.9) -> tuple[Any, Any]:
        """Return the low and high edges of a band that holds whole curves, in all variables at once.

        `coverage` is the share of new runs that should stay inside the band from start to end. It holds
        approximately, for inputs that are drawn from the same distribution as the fitted ones.
        """
        width = self._fitted.band_width(float(fraction("coverage", coverage)))
        (mean, deviation), labelled = self._predicted(inputs, with_deviations=True)
        return labelled(mean - width * deviation), labelled(mean + width * deviation)

    def extrapolates(self, inputs: Any) -> Mask:
        """Return True for each row of `inputs` that lies outside what the fitted runs cover.

        Such a row has a number beyond their range, a category that none of them had, or a new combination of
        inputs that depend on each other.
        """
        space = self._fitted.space
        return np.array(space.outside(space.read(self._table(inputs))).any(axis=1))

    def score(self, inputs: Any, X: Any, grid: Any = None) -> float:
        """Return Q2 on other runs: 1 for exact predictions, and 0 for no better than the mean curve.

        The rows of `inputs` are matched with the curves by the run's id, or by position if there is none.
        """
        layout = self._fitted.layout
        curves = SourceCurves(as_source(X, grid), layout)
        truth = layout.unflatten(curves.raw(slice(None))).astype(float)
        if curves.source.named and has_id_column(table := self._table(inputs)):
            inputs, joined, _ = matched(table, curves.names(slice(None)), None)
            truth = truth[joined.rows >= 0]
        if len(predicted := self._predicted(inputs)[0]) != len(truth):
            raise ValueError(
                f"There are {counted(len(predicted), 'row')} of inputs for {counted(len(truth), 'curve')}."
            )
        misses, offsets = predicted - truth, truth - validation.over_runs(truth)
        errors, totals = (
            np.nansum(np.square(each) * layout.grid.weights, axis=(0, 2)) for each in (misses, offsets)
        )
        varying = ~np.isnan(self._fitted.q2) & (totals > 0)
        return float(1 - np.mean(errors[varying] / totals[varying]))

    def sensitivity(self, laws: Laws = None) -> xr.Dataset:
        """Return the Sobol indices of each input.

        `first_order` is the share of the variance that an input causes alone, and `total` includes its
        interactions. Each has a 95% interval in ``*_low`` and ``*_high``, and is also given ``*_by_variable``
        and ``*_over_time``. Dependent inputs are refused, and a variable with a Q2 below 0.5 gets NaN.

        Parameters
        ----------
        laws
            A mapping from the name of an input to its distribution: a frozen distribution of `scipy.stats`, a
            tuple (low, high) for a uniform one, or a list of equally likely values. An input that is not
            named keeps the distribution that it has in the fitted runs.
        """
        with Threads(self.n_jobs) as threads:
            return sobol.sensitivity(self._fitted, laws or {}, threads)

    def suggest(self, n_runs: int, laws: Laws = None) -> pd.DataFrame:
        """Return the inputs of the runs that would improve the surrogate most, the best first.

        The candidates are drawn from `laws`, as for `sensitivity`. The chosen runs are not a random sample,
        so do not estimate shares or limits from them. The table's ``attrs["notes"]`` lists the other effects.
        """
        next_runs.check_count("n_runs", n_runs)
        with Threads(self.n_jobs) as threads:
            return next_runs.suggest(self._fitted, n_runs, laws or {}, threads)

    @property
    def validation_(self) -> xr.Dataset:
        """The results of cross-validation: how well runs were predicted when they were left out of the fit.

        It holds `Q2`, `Q2_by_variable`, `Q2_over_time`, `rms_error`, and each run's share of the error in
        `run_error`. Q2 is 1 for exact predictions, and 0 for those no better than the mean curve.
        """
        return validation.validation_table(self._fitted)

    @property
    def notes_(self) -> list[str]:
        """The verdict of the validation, and every automatic decision, in words."""
        return [validation.verdict(self._fitted), *self._fitted.notes]

    @property
    def inputs_(self) -> list[str]:
        """The names of the inputs that are used."""
        return self._fitted.space.names

    @property
    def grid_(self) -> Array:
        """The fitted grid."""
        return self._fitted.layout.grid.values.copy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the surrogate as NetCDF; `funcclust.load` reads it. A failed save keeps the old file."""
        params, tree = self.get_params() | {"models": None}, as_tree(self._fitted)
        storage.write(path, storage.Saved(params, method="surrogate", tree=tree, layout=self._fitted.layout))

    @classmethod
    def restored(cls, saved: storage.Saved) -> Self:
        """Return the surrogate that a file holds. This is for `load`, and is not public."""
        fitted = from_tree(saved.tree, ROOT, layout=saved.layout)
        model: Self = cls(**saved.params or {}).set_params(models=fitted.models)
        model._held = fitted
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_held")

    @property
    def _fitted(self) -> FittedSurrogate:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This Surrogate is not fitted yet. Call fit first.")
        return self._held

    def _cluster(self, curves: SourceCurves, seed: int) -> tuple[CurveClustering, Integers, Mask]:
        """Return the clustering, each run's regime or -1 if that is in doubt, and which runs are wild."""
        model = CurveClustering(n_jobs=self.n_jobs, random_state=self.random_state)
        options, rng = FitOptions.of(vars(model)), generator(seed)
        with Threads(self.n_jobs) as threads:
            request = FitRequest(curves.source, None, None, options, rng, threads)
            model.holding(*driver.fit(model.method(), request))
        runs = model.assign(curves.source)
        wild = (runs["outlier"].values != "") | np.isin(runs["curve"], model.clustering_.trimmed)
        return model, np.where(wild | (runs["candidates"].values != ""), -1, model.labels_), wild

    def _table(self, inputs: Any) -> pd.DataFrame:
        given = read_inputs(inputs) if isinstance(inputs, str | os.PathLike) else inputs
        return self._fitted.space.table(given)

    def _predicted(self, inputs: Any, with_deviations: bool = False) -> tuple[Floats, Callable[..., Any]]:
        """Return the curves for new inputs, and a function that labels them like the fitted ones."""
        space, layout, table = self._fitted.space, self._fitted.layout, self._table(inputs)
        n_bytes = (32 if with_deviations else 8) * len(table) * layout.size
        check_memory(n_bytes, f"{len(table):,} curves", "Predict them in parts.")
        columns = space.read(table)
        warn_of_extrapolation(marks := space.outside(columns))
        outside = np.array(marks.any(axis=1))
        index = inputs.index if isinstance(inputs, pd.DataFrame) else table.index
        label = partial(forms.in_form, layout=layout, form=self._fitted.form, index=index, outside=outside)
        with Threads(self.n_jobs) as threads:
            return self._fitted.curves(space.encode(columns), threads, with_deviations), label


def _without_round_off(values: Floats) -> Floats:
    """Make a variable the same in all runs if it differs only in its last digits, as a conserved sum does."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    same = np.fmax.reduce(high - low, axis=1) <= 1e-13 * np.fmax.reduce(abs(high), axis=1)
    return np.where(same[:, None] & ~np.isnan(values), low, values) if same.any() else values
