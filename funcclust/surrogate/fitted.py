"""A fitted surrogate: a stack for each variable, and what its validation showed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats, Mask, cut
from funcclust.core.compiled.threads import Threads
from funcclust.curves.source import Layout
from funcclust.surrogate.space import InputSpace
from funcclust.surrogate.stack import Stack

_ROWS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Response:
    """The model of one variable. Its stack works on the values divided by `unit`."""

    stack: Stack
    unit: float
    observed: Mask  # The times at which any run was observed.
    variance_floor: Floats  # It is added to the variance at each time.

    def mean(self, points: Floats) -> Floats:
        return np.where(self.observed, self.stack.predict(points, False).mean * self.unit, np.nan)

    def mean_and_deviation(self, points: Floats) -> Floats:
        mean, variance = self.stack.predict(points, True)
        deviation = np.sqrt(variance + self.variance_floor)
        return np.where(self.observed, np.array([mean, deviation]) * self.unit, np.nan)


@dataclass(frozen=True, eq=False)
class Validation:
    """The errors that refits made on the runs that they had not seen."""

    errors: Floats  # (n_variables, n_points): the mean squared error of those runs.
    variances: Floats  # (n_variables, n_points): the variance of those runs.
    names: Array
    run_errors: Floats  # Each run's squared error as a share of the variance, averaged over the variables.
    scores: Floats  # Each run's largest error in standard deviations, in rising order.
    n_folds: int


@dataclass(frozen=True, eq=False)
class FittedSurrogate:
    space: InputSpace
    layout: Layout
    points: Floats  # The coded inputs of the distinct runs.
    responses: tuple[Response, ...]
    validation: Validation
    notes: tuple[str, ...]
    seed: int
    form: dict[str, Any]  # The container of the curves, as `form_of` describes it.
    models: tuple[str, ...]  # The kinds of model that were tried.
    q2_with_wild: float = np.nan  # It is NaN unless some runs were left out as wild.

    @property
    def q2(self) -> Floats:
        """For each variable, the share of the variance that was predicted; NaN if it does not vary."""
        weights, found = self.layout.grid.weights, self.validation
        errors, variances = (np.nansum(each * weights, axis=1) for each in (found.errors, found.variances))
        return np.asarray(1 - errors / np.where(variances > 0, variances, np.nan))

    def curves(self, points: Floats, threads: Threads, with_deviations: bool = False) -> Floats:
        """Return (n, n_variables, n_points) predictions, or a pair of them and their standard deviations."""
        work = Response.mean_and_deviation if with_deviations else Response.mean
        result = np.empty((2,) * with_deviations + (len(points), *self.layout.shape))

        def fill(job: tuple[int, slice]) -> None:
            result[..., job[1], job[0], :] = work(self.responses[job[0]], points[job[1]])

        spans = cut(len(points), _ROWS_AT_ONCE)
        threads.map(fill, [(i, slice(*span)) for i in range(len(self.responses)) for span in spans])
        return result

    def band_width(self, coverage: float) -> float:
        """Return the number of deviations within which whole curves stay, by the conformal quantile."""
        scores = self.validation.scores
        if (rank := int(np.ceil((len(scores) + 1) * coverage - 1e-9))) > len(scores):
            raise ValueError(
                f"A band that holds {coverage:.4g} of the curves needs "
                f"{int(np.ceil(coverage / (1 - coverage) - 1e-9)):,} "
                f"validated runs, and there are {len(scores):,}. Ask for less coverage, or add runs."
            )
        return float(scores[rank - 1])
