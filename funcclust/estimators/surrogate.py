"""Whole curves, numbers and chances from the inputs of a simulation."""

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
from funcclust.analysis.verdicts import Bounds, Limit, limits_of
from funcclust.arrays import Array, Floats, Mask, Seed, check_memory
from funcclust.cautions import Caution
from funcclust.core.compiled.jit import generator
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import as_source
from funcclust.curves.prepared import SourceCurves
from funcclust.estimators.curve_clustering import CurveClustering
from funcclust.io import read_inputs
from funcclust.io.inputs.extrapolation import warn_of_extrapolation
from funcclust.io.inputs.join import matched
from funcclust.model import storage
from funcclust.model.storage.surrogate import ROOT
from funcclust.surrogate import forms, next_runs, sobol, validation
from funcclust.surrogate.campaign import Regimes, gathered, launched
from funcclust.surrogate.fitted import FittedSurrogate
from funcclust.surrogate.fitting import Fitting, Progress
from funcclust.surrogate.probability import Probability, probability
from funcclust.surrogate.saving import as_tree, from_tree
from funcclust.surrogate.stack import MODELS
from funcclust.words import counted

Laws = Mapping[str, Any] | None


@dataclass(eq=False, repr=False)
class Surrogate(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predict whole curves or numbers from inputs, and say how far to trust them.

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
        regimes: Any = None,
        names: Any = None,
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
            The curves and their times, in any form that `CurveClustering` takes except a list of blocks. Or
            numbers to predict: a Series, or a table whose columns are not times, such as `funcclust.traits`.
        regimes, names
            A fitted clustering, or the regime of each run. By default `CurveClustering` finds the regimes,
            with the `names` that you give to some runs.
        run
            The id column of the inputs, if that is unclear.
        progress
            A function that is called during the fit, with the number of variables that are done.
        """
        return self.learn(self.prepare(inputs, X, grid, run, regimes, names)[0], progress)

    def prepare(
        self, inputs: Any, X: Any, grid: Any, run: str | list[str] | None, regimes: Any, names: Any
    ) -> tuple[Fitting, Any]:
        """Do the quick half of `fit`: check and match the runs, and find their regimes. It is not public."""
        if isinstance(self.models, str) or not set(self.models) <= set(MODELS):
            raise ValueError(f"models is {self.models!r}. Give a list of names from {MODELS}.")
        if regimes is not None and names is not None:
            raise ValueError("Give either regimes or names. To correct a clustering, fit it with the names.")
        outputs, form = forms.numbers_in(X, grid) or (X, None)
        curves = SourceCurves(as_source(outputs, grid))
        if form is None and len(curves.layout.grid) < 2:
            raise ValueError("Each curve has one point. To predict numbers, give a Series or a DataFrame.")
        n_bytes = 96 * len(curves) * curves.layout.size
        check_memory(n_bytes, f"A surrogate of {len(curves):,} curves", "Give fewer variables.")
        runs = launched(inputs, X, curves, run)
        seed = int(generator(self.random_state).integers(2**32))
        if regimes is None:  # A clustering needs curves, so it sees each number as a level.
            clustered = curves.source if form is None else as_source(outputs.isel(time=[0, 0]))
            regimes = CurveClustering(n_jobs=self.n_jobs, random_state=self.random_state)
            with warnings.catch_warnings(action="ignore", category=Caution):  # Those are for its own users.
                regimes.fit(clustered, names=names)
        parts = gathered(runs, curves, Regimes.of(regimes, curves), seed)
        form = form or forms.form_of(X, curves.source)
        return Fitting(*parts, runs.space, curves.layout, form, tuple(self.models), seed), regimes

    def learn(self, fitting: Fitting, progress: Progress | None) -> Self:
        """Do the slow half of `fit`: fit the models and validate them. It is not public."""
        with Threads(self.n_jobs) as threads:
            self._held = fitting.fit(threads, progress or (lambda done: None))
        if np.fmin(validation.overall(self._held), self._held.q2_with_wild) < validation.POOR:
            warnings.warn(self.notes_[0], Caution, stacklevel=3)
        return self

    def predict(self, inputs: Any, *, regime: str | int | None = None) -> Any:
        """Return the curves for a table of inputs, shaped and labelled like the fitted ones.

        They are NaN after the predicted end of a run, and where a run is likely to leave no values. With a
        `regime`, which is a column of `predict_proba`, they are those of runs that turn out to be in it. If
        some rows lie outside the inputs of the fitted runs, a `Caution` warns of them. See `extrapolates`.
        """
        number = None if regime is None else self._fitted.fates.number_of(regime)
        points, labelled = self._points(inputs, 8)
        with Threads(self.n_jobs) as threads:
            return labelled(self._fitted.curves(points, threads, number))

    def predict_band(self, inputs: Any, coverage: float = 0.9) -> tuple[Any, Any]:
        """Return the low and high edges of a band that holds whole curves, in all variables at once.

        `coverage` is the share of new runs that should stay inside the band from start to end. It holds
        approximately, for inputs that are drawn from the same distribution as the fitted ones. Each number
        has an interval of its own, with that coverage.
        """
        coverage = float(fraction("coverage", coverage))
        points, labelled = self._points(inputs, 32)
        with Threads(self.n_jobs) as threads:
            low, high = self._fitted.bands(points, coverage, threads)
        return labelled(low), labelled(high)

    def predict_proba(self, inputs: Any) -> pd.DataFrame:
        """Return the chance of each regime, and in the column "fails" that of a run that fails, if any did.

        A regime goes by its name, or else by its number. Each row adds up to 1.
        """
        fates = self._fitted.fates
        index = inputs.index if isinstance(inputs, pd.DataFrame) else None
        return pd.DataFrame(fates.chances(self._points(inputs, 0)[0]), index, fates.outcomes)

    def probability(self, above: Bounds = None, below: Bounds = None, laws: Laws = None) -> Probability:
        """Return the chance that a run goes past any of some limits, as `estimate`, `low` and `high`.

        `above` and `below` are as for `funcclust.exceedance`, and `laws` as for `sensitivity`. The chance may
        be far below one in the number of runs. To make it surer, `suggest` runs with ``aim="limit"``.
        """
        limits = self._limits(above, below)
        with Threads(self.n_jobs) as threads:
            return probability(self._fitted, limits, laws or {}, threads)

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
        return float(self.check(inputs, X, grid, coverage=None)["Q2"])

    def check(
        self,
        inputs: Any,
        X: Any,
        grid: Any = None,
        *,
        run: str | list[str] | None = None,
        coverage: float | None = 0.9,
    ) -> xr.Dataset:
        """Measure the surrogate on fresh runs, wherever those have values.

        The result holds `Q2`, `Q2_by_variable`, and the share of the runs that stay `in_band`, for bands of
        this `coverage`. Its ``attrs["verdict"]`` says the same in words.
        """
        fitted, space = self._fitted, self._fitted.space
        outputs = (forms.numbers_in(X, grid) or (X,))[0] if fitted.of_numbers else X
        curves = SourceCurves(as_source(outputs, grid), fitted.layout)
        names = curves.names(slice(None))
        truth = fitted.layout.unflatten(curves.raw(slice(None))).astype(float)
        truth[np.isinf(truth)] = np.nan
        if inputs is None or run or (curves.source.named and space.has_ids(self._table(inputs), names)):
            inputs, run = table_of_inputs(inputs, X, names, run)
            inputs, joined, _ = matched(inputs, names, run)
            truth = truth[joined.rows >= 0]
        if len(points := self._points(inputs, 40)[0]) != len(truth):
            raise ValueError(
                f"There are {counted(len(points), 'row')} of inputs for {counted(len(truth), 'curve')}."
            )
        with Threads(self.n_jobs) as threads:
            return validation.on_fresh_runs(fitted, points, truth, coverage, threads)

    def sensitivity(self, laws: Laws = None) -> xr.Dataset:
        """Return the Sobol indices of each input.

        `first_order` is the share of the variance that an input causes alone, and `total` includes its
        interactions. Each has a 95% interval in ``*_low`` and ``*_high``, and is also given ``*_by_variable``
        and ``*_over_time``. `chance` is the share that no input causes. Dependent inputs are refused, and a
        variable that is poorly predicted gets NaN.

        Parameters
        ----------
        laws
            A mapping from the name of an input to its distribution: a frozen distribution of `scipy.stats`, a
            tuple (low, high) for a uniform one, or a list of equally likely values. An input that is not
            named keeps the distribution that it has in the fitted runs.
        """
        with Threads(self.n_jobs) as threads:
            return sobol.sensitivity(self._fitted, laws or {}, threads)

    def suggest(
        self,
        n_runs: int,
        laws: Laws = None,
        *,
        aim: str = "accuracy",
        above: Bounds = None,
        below: Bounds = None,
    ) -> pd.DataFrame:
        """Return the inputs of the runs that would tell most, the best first.

        The table's ``attrs["reasons"]`` says why each was chosen. The runs are no random sample, so do not
        estimate shares or limits from them. ``attrs["notes"]`` says what else follows.

        Parameters
        ----------
        laws
            The candidates are drawn from these, as for `sensitivity`.
        aim
            "accuracy" improves the curves, "borders" the chances of the regimes, and "limit" the
            `probability` of going `above` or `below` a limit. The last two work best in batches of about
            five, and give their reasons in a column ``aimed``, by which later fits know these runs.
        """
        next_runs.check_count("n_runs", n_runs)
        if aim not in next_runs.AIMS:
            raise ValueError(f"aim is {aim!r}. Choose among {list(next_runs.AIMS)}.")
        if aim != "limit" and not (above is None and below is None):
            raise ValueError(f"A limit means nothing to aim={aim!r}. Pass aim='limit'.")
        limits = self._limits(above, below) if aim == "limit" else ()
        with Threads(self.n_jobs) as threads:
            return next_runs.suggest(self._fitted, n_runs, aim, limits, laws or {}, threads)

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
    def regimes_(self) -> pd.Series:
        """The outcome of each fitted run, as `predict_proba` names it; missing where that is in doubt."""
        fates = self._fitted.fates
        outcomes = np.array([*fates.outcomes, None], object)
        found = outcomes[np.where(fates.failed, len(fates.titles), fates.regimes)]
        return pd.Series(found, pd.Index(fates.names, name="curve"), name="regime").sort_index()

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

    def _limits(self, above: Bounds, below: Bounds) -> tuple[Limit, ...]:
        """Read the limits. For a surrogate of traits, one on a variable is one on its peak or trough."""
        layout = self._fitted.layout

        def on_traits(given: Bounds, kind: str) -> Bounds:
            if not isinstance(given, Mapping):
                return given
            traits = {name: f"{kind}({name})" for name in given if f"{kind}({name})" in layout.variables}
            return {traits.get(name, name): level for name, level in given.items()}

        return limits_of(layout, on_traits(above, "peak"), on_traits(below, "trough"))

    def _table(self, inputs: Any) -> pd.DataFrame:
        given = read_inputs(inputs) if isinstance(inputs, str | os.PathLike) else inputs
        return self._fitted.space.table(given)

    def _points(self, inputs: Any, bytes_a_value: int) -> tuple[Floats, Callable[..., Any]]:
        """Return the codes of new inputs, and a function that labels their curves like the fitted ones."""
        space, layout, table = self._fitted.space, self._fitted.layout, self._table(inputs)
        n_bytes = bytes_a_value * len(table) * layout.size
        check_memory(n_bytes, f"{len(table):,} curves", "Predict them in parts.")
        columns = space.read(table)
        marks = space.outside(columns)
        warn_of_extrapolation(marks)
        outside = np.array(marks.any(axis=1))
        index = inputs.index if isinstance(inputs, pd.DataFrame) else table.index
        label = partial(forms.in_form, layout=layout, form=self._fitted.form, index=index, outside=outside)
        return space.encode(columns), label
