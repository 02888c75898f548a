"""A fitted surrogate: a stack for each variable, where its runs end, and what its validation showed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats, Mask, cut
from funcclust.core.compiled.threads import Threads
from funcclust.curves.source import Layout
from funcclust.surrogate.border import Border
from funcclust.surrogate.ends import Ends
from funcclust.surrogate.fates import Fates
from funcclust.surrogate.space import InputSpace
from funcclust.surrogate.stack import Stack

_Work = Callable[[int, Floats], Floats]  # It gives the values of one variable at some points.
_ROWS_AT_ONCE = 512
_SURELY = 100.0  # In units of the floor, which is about a third of the usual error.
_UNLIKELY = 0.05  # A band is given wherever a run has at least this chance to exist.


@dataclass(frozen=True, eq=False)
class Response:
    """The model of one variable. Its stack works on the values divided by `unit`."""

    stack: Stack
    unit: float
    observed: Mask  # The times at which any run was observed.
    variance_floor: Floats  # It is added to the variance at each time.
    bounds: tuple[float, float] = (-np.inf, np.inf)  # No forecast leaves them.
    is_angle: bool = False  # Then the bounds are one turn apart, and the stack works on unwrapped values.
    absent: Border | None = None  # Beyond it, runs leave no values of this variable.
    chance: Floats | float = 0.0  # The variance at each time that no input causes.
    within: tuple["Response | None", ...] = ()  # Of several regimes, the model of each that has enough runs.

    def mean(self, points: Floats) -> Floats:
        """Return the forecast. That of an angle is unwrapped."""
        mean = np.where(self.observed, self.stack.predict(points, False).mean * self.unit, np.nan)
        return mean if self.is_angle else mean.clip(*self._bounds_at(mean))

    def mean_and_deviation(self, points: Floats) -> Floats:
        mean, variance = self.stack.predict(points, True)
        deviation = np.sqrt(variance + self.variance_floor)
        return np.where(self.observed, np.array([mean, deviation]) * self.unit, np.nan)

    def band(self, points: Floats, width: float) -> Floats:
        """Return the low and the high edge. Where an angle may wrap, they hold the whole turn."""
        mean, deviation = self.mean_and_deviation(points)
        edges = self.wrapped(mean) + np.array([-width, width])[:, None, None] * deviation
        inside = edges.clip(*self._bounds_at(mean))
        wraps = self.is_angle & (abs(inside - edges) > 0).any(axis=0)
        return np.where(wraps, np.reshape(self.bounds, (2, 1, 1)), inside)

    def _bounds_at(self, mean: Floats) -> Any:
        """A number such as a safety margin may change its sign beyond the runs, if an exact model says so."""
        if len(self.observed) > 1 or self.is_angle:
            return self.bounds
        is_sure = abs(mean - mean.clip(*self.bounds)) > _SURELY * self.unit * np.sqrt(self.variance_floor)
        return np.where(is_sure, -np.inf, self.bounds[0]), np.where(is_sure, np.inf, self.bounds[1])

    def wrapped(self, values: Floats) -> Floats:
        low, high = self.bounds
        return low + (values - low) % (high - low) if self.is_angle else values

    def offsets(self, first: Floats, second: Floats) -> Floats:
        """Return `first` less `second`, the short way round if they are angles."""
        turn = self.bounds[1] - self.bounds[0]
        return (first - second + turn / 2) % turn - turn / 2 if self.is_angle else first - second


@dataclass(frozen=True, eq=False)
class Validation:
    """The errors that refits made on the runs that they had not seen."""

    errors: Floats  # (n_variables, n_points): the mean squared error of those runs.
    variances: Floats  # (n_variables, n_points): the variance of those runs.
    names: Array
    run_errors: Floats  # Each run's squared error as a share of the variance, averaged over the variables.
    scores: Floats  # Each run's largest error in deviations. Numbers have a row each, with NaN where absent.
    n_folds: int
    examples: Array | None = None  # The names of some runs, the worst first. Older files have none.
    pairs: Floats | None = None  # (2, n_examples, n_variables, n_points): those runs, and their predictions.


@dataclass(frozen=True, eq=False)
class FittedSurrogate:
    space: InputSpace
    layout: Layout  # Numbers are curves of one point.
    points: Floats  # The coded inputs of the distinct runs.
    responses: tuple[Response, ...]
    validation: Validation
    notes: tuple[str, ...]
    seed: int
    form: dict[str, Any]  # The container of the curves, as `form_of` describes it.
    models: tuple[str, ...]  # The kinds of model that were tried.
    q2_with_wild: float = np.nan  # It is NaN unless some runs were left out as wild.
    ends: Ends | None = None
    kept_fates: Fates | None = None  # A file of format 2 has none.
    by_traits: tuple[str, ...] = ()  # Sentences on the traits that can be predicted where curves cannot.
    replicated: bool = False  # Whether repeated designs show how much of the variance is chance.

    @property
    def of_numbers(self) -> bool:
        return len(self.layout.grid) == 1

    @property
    def subject(self) -> str:
        return "the outputs" if self.of_numbers else "the curves"

    @property
    def fates(self) -> Fates:
        if self.kept_fates is None:
            raise ValueError("This surrogate was saved without its runs' regimes and extremes. Fit it again.")
        return self.kept_fates

    def share(self, variances: Floats, variable: int | slice = slice(None)) -> Floats:
        """Return a variable's `variances` as a share of that of the runs; NaN if it does not vary."""
        parts = np.nansum(variances * self.layout.grid.weights, axis=-1)
        wholes = np.nansum(self.validation.variances[variable] * self.layout.grid.weights, axis=-1)
        return np.asarray(parts / np.where(wholes > 0, wholes, np.nan))

    @cached_property
    def q2(self) -> Floats:
        """For each variable, the share of the variance that was predicted."""
        return 1 - self.share(self.validation.errors)

    @cached_property
    def chance(self) -> Floats:
        """For each variable, the share of the variance that no input causes."""
        chances = [np.broadcast_to(each.chance, len(self.layout.grid)) for each in self.responses]
        return np.asarray(np.minimum(self.share(np.array(chances)), 1 - self.q2.clip(0)))

    def exists(self, points: Floats, variable: int, least: float = 0.5, regime: int | None = None) -> Mask:
        """Tell at which times runs with these inputs have at least this chance to have a value."""
        found = np.ones((len(points), len(self.layout.grid)), bool)
        absent = self.responses[variable].absent
        if absent is not None and regime is None:
            found &= 1 - absent.chance(points)[:, None] >= least
        if self.ends is not None:
            found &= self.layout.grid.x <= self.ends.latest(points, least, regime)[:, None]
        return found

    def curves(self, points: Floats, threads: Threads, regime: int | None = None) -> Floats:
        """Return (n, n_variables, n_points) predictions, with NaN where the runs will have no values."""

        def predict(variable: int, some: Floats) -> Floats:
            response = self.responses[variable]
            own = response.within[regime] if response.within and regime is not None else response
            if own is None:
                return np.full((len(some), len(self.layout.grid)), np.nan)
            return np.where(self.exists(some, variable, 0.5, regime), own.wrapped(own.mean(some)), np.nan)

        return self._filled(predict, points, threads)

    def unended(self, points: Floats, threads: Threads) -> Floats:
        """Return predictions at all times, to be compared with runs wherever those exist."""
        return self._filled(lambda variable, some: self.responses[variable].mean(some), points, threads)

    def bands(self, points: Floats, coverage: float, threads: Threads) -> Floats:
        """Return the (2, n, n_variables, n_points) edges of bands that hold this share of the runs."""
        widths = np.broadcast_to(self._band_widths(coverage), len(self.responses))

        def band(variable: int, some: Floats) -> Floats:
            edges = self.responses[variable].band(some, widths[variable])
            return np.where(self.exists(some, variable, _UNLIKELY), edges, np.nan)

        return self._filled(band, points, threads, 2)

    def _filled(self, work: _Work, points: Floats, threads: Threads, *n_edges: int) -> Floats:
        result = np.empty((*n_edges, len(points), *self.layout.shape))

        def fill(job: tuple[int, slice]) -> None:
            variable, rows = job
            result[..., rows, variable, :] = work(variable, points[rows])

        spans = cut(len(points), _ROWS_AT_ONCE)
        threads.map(fill, [(i, slice(*span)) for i in range(len(self.responses)) for span in spans])
        return result

    def _band_widths(self, coverage: float) -> Floats:
        """Return the number of deviations within which runs stay, by the conformal quantile."""
        scores = np.sort(np.atleast_2d(self.validation.scores))
        counts = (~np.isnan(scores)).sum(axis=1)
        ranks = np.ceil((counts + 1) * coverage - 1e-9).astype(int)
        if (ranks > counts).all():
            raise ValueError(
                f"A band that holds {coverage:.4g} of {self.subject} needs "
                f"{int(np.ceil(coverage / (1 - coverage) - 1e-9)):,} "
                f"validated runs, and there are {counts.max():,}. Ask for less coverage, or add runs."
            )
        return np.where(ranks > counts, np.inf, scores[np.arange(len(scores)), ranks.clip(1, counts) - 1])
