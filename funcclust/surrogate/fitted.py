"""A fitted surrogate: a stack for each variable, and what its validation showed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats, Mask, cut
from funcclust.core.compiled.threads import Threads
from funcclust.curves.source import Layout
from funcclust.surrogate.space import Space
from funcclust.surrogate.stack import Stack

_ROWS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Response:
    """One variable. Its stack works on the values over `unit`."""

    stack: Stack
    unit: float
    seen: Mask  # The times at which any run was observed.
    floor: Floats  # Under the variance at each time.

    def mean(self, points: Floats) -> Floats:
        return np.where(self.seen, self.stack.predict(points, False).mean * self.unit, np.nan)

    def mean_and_deviation(self, points: Floats) -> Floats:
        mean, variance = self.stack.predict(points, True)
        return np.where(self.seen, np.array([mean, np.sqrt(variance + self.floor)]) * self.unit, np.nan)


@dataclass(frozen=True, eq=False)
class Checks:
    """How refits predicted the runs that they had not seen."""

    errors: Floats  # (n_variables, n_points): the mean squared error,
    variances: Floats  # and the variance of those runs.
    names: Array
    run_errors: Floats  # Of each run, over the variance, averaged over the variables.
    scores: Floats  # Sorted: each run's largest error, in deviations.
    n_folds: int


@dataclass(frozen=True, eq=False)
class Fitted:
    space: Space
    layout: Layout
    points: Floats  # Of the distinct runs.
    responses: tuple[Response, ...]
    checks: Checks
    notes: tuple[str, ...]
    seed: int
    form: dict[str, Any]  # See `form_of`.
    models: tuple[str, ...]  # The kinds of model that were tried.
    q2_with_wild: float = np.nan  # If any runs were left out as wild.

    @property
    def q2(self) -> Floats:
        """For each variable, the share of the variance that was predicted; NaN if it does not vary."""
        weights = self.layout.grid.weights
        errors, variances = (
            np.nansum(each * weights, axis=1) for each in (self.checks.errors, self.checks.variances)
        )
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

    def reach(self, coverage: float) -> float:
        """The number of deviations within which whole curves stay, by the conformal quantile."""
        scores = self.checks.scores
        if (rank := int(np.ceil((len(scores) + 1) * coverage - 1e-9))) > len(scores):
            raise ValueError(
                f"A band that holds {coverage:.4g} of the curves needs "
                f"{int(np.ceil(coverage / (1 - coverage) - 1e-9)):,} "
                f"validated runs, and there are {len(scores):,}. Ask for less coverage, or add runs."
            )
        return float(scores[rank - 1])
