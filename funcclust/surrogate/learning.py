"""Learn one variable, and measure its model by refits that leave runs out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from funcclust.arrays import Floats, Integers
from funcclust.core.compiled.threads import Threads
from funcclust.curves.clock import clock
from funcclust.curves.grid import Grid
from funcclust.curves.replicates import distinct_rows
from funcclust.surrogate.campaign import FEWEST_DESIGNS, Campaign, check_size
from funcclust.surrogate.fitted import Response
from funcclust.surrogate.models import VariableRuns
from funcclust.surrogate.process import Forecast
from funcclust.surrogate.stack import FEWEST_IN_REGIME, Stack, fit_regime, fit_stack, refit_stack
from funcclust.surrogate.timing import Timing
from funcclust.surrogate.validation import over_runs
from funcclust.words import counted

MOST_DESIGNS = 6000
_FOLDS, _ENOUGH_HELD_OUT, _PROBES = 5, 300, 100
_FLOOR = 0.1  # This share of the usual variance at each time is added to that of every forecast.
_FEWEST_REPEATS = 5  # Fewer say too little of the scatter among replicates.


class Learnt(NamedTuple):
    """The model of one variable, and each run's errors and deviations when it was held out."""

    response: Response
    runs: VariableRuns  # Those that it was fitted to.
    misses: Floats
    deviations: Floats
    shrink: float  # The factor by which both were scaled from the refits to the final model.


@dataclass(frozen=True, eq=False)
class Learner:
    """What all variables share: the designs, and the folds in which they are held out."""

    designs: Integers  # Of each run.
    regimes: Integers  # The same.
    folds: Integers  # Of each design. It is -1 for one that is never held out.
    template: VariableRuns
    models: Sequence[str]

    @classmethod
    def of(cls, campaign: Campaign, grid: Grid, models: Sequence[str]) -> "Learner":
        designs = pd.factorize(distinct_rows(campaign.points)[1])[0]
        first = np.unique(designs, return_index=True)[1]
        check_size(len(first))
        folds = pd.factorize(campaign.groups[first])[0] % _FOLDS
        folds[folds >= -(-_FOLDS * _ENOUGH_HELD_OUT // len(first))] = -1
        # Runs that end while others go on need a model of their own, whatever their regime.
        kinds = np.where(np.isfinite(campaign.ends) & (campaign.regimes < 0), 0, campaign.regimes)
        kinds = np.where(kinds < 0, -1, 2 * kinds + np.isfinite(campaign.ends))
        regimes = kinds[first]
        regimes[designs[kinds != regimes[designs]]] = -1  # The replicates of these designs disagree.
        template = VariableRuns(campaign.points[first], np.empty((len(first), 0)), regimes, designs[first])
        if len(grid) > 1:
            template = replace(template, x=clock(grid.x)[0], weights=grid.weights / grid.weights.sum())
        if np.isfinite(campaign.ends).any():
            ends = pd.Series(np.interp(campaign.ends, grid.x, template.x)).groupby(designs).mean()
            template.timings["end"] = Timing.of_ends(ends.to_numpy())
        return cls(designs, campaign.regimes, folds, template, models)

    @property
    def for_numbers(self) -> "Learner":
        """A learner for quick models of one number of each run."""
        template = replace(self.template, x=np.zeros(1), weights=np.ones(1), timings={})
        return replace(self, template=template, models=())

    @property
    def is_replicated(self) -> bool:
        return len(self.designs) - len(self.folds) >= _FEWEST_REPEATS

    def runs_of(self, name: str, values: Floats) -> VariableRuns:
        """Return the mean of each design that holds a variable, in the variable's `_unit`."""
        if len(runs := self._means(values / _unit(values))) < FEWEST_DESIGNS:
            raise ValueError(
                f"Only {counted(len(runs), 'run')} with different inputs hold {name}. That is too few to "
                "learn from, so leave this variable out."
            )
        return runs

    def tried(self, name: str, values: Floats, threads: Threads) -> Learnt:
        """Search the models for a variable, and validate their blend."""
        runs = self.runs_of(name, values)
        varies = (np.fmax.reduce(runs.values) > np.fmin.reduce(runs.values)).any()
        return self.validated(runs, fit_stack(runs, self.models if varies else (), threads), values, threads)

    def validated(self, runs: VariableRuns, stack: Stack, values: Floats, threads: Threads) -> Learnt:
        folds, designs, unit = self.folds, self.designs, _unit(values)
        held_out = Forecast(*np.full((2, len(folds), values.shape[1]), np.nan))

        def refit(fold: int) -> Stack:
            model = refit_stack(runs.take(np.flatnonzero(folds[runs.designs] != fold)), stack)
            held = folds == fold
            held_out.mean[held], held_out.variance[held] = model.predict(self.template.points[held], True)
            return model

        refits = threads.map(refit, range(folds.max() + 1))
        probes = np.random.default_rng(0).permuted(runs.points[:_PROBES], axis=0)
        # The refits have fewer runs. The ratio of the leave-one-out errors shows how much that costs.
        gain = stack.error / (np.mean([model.error for model in refits]) + 1e-300)
        usual = np.median(held_out.variance[folds >= 0], axis=0)
        scatter = self._scatter(values)
        floor = _FLOOR * (usual + 0.1 * usual.mean()) + scatter / unit**2 + 1e-24
        # A variable that never changes its sign in the runs is taken not to.
        bounds = (-np.inf if (values < 0).any() else 0.0, np.inf if (values > 0).any() else 0.0)
        misses = (held_out.mean[designs] * unit).clip(*bounds) - values
        # The final model may be surer of itself than the refits were. Its bands narrow only as its errors do.
        models = [stack, *refits]
        variances = [(each.predict(probes, True).variance + floor) @ runs.weights for each in models]
        surer = np.median(variances[0] / np.mean(variances[1:], axis=0))
        deviations = np.sqrt((held_out.variance + floor) * surer)[designs] * unit
        # That ratio is noisy, so it is limited by the mean rate at which the error has fallen with each run.
        observed = ~np.isnan(over_runs(values))
        share = np.nanmean(np.square(misses)) / (np.nanvar(values[:, observed], axis=0).mean() + 1e-300)
        least_gain = (share + 1e-12) ** (np.log(_FOLDS / (_FOLDS - 1)) / np.log(len(runs)))
        shrink = np.sqrt(min(1, max(gain, least_gain)))
        if not self.is_replicated:
            scatter = np.nan_to_num(over_runs(np.square(misses * shrink))) * stack.noise_share
        response = Response(stack, unit, observed, floor, bounds, chance=scatter)
        return Learnt(response, runs, misses * shrink, deviations, shrink)

    def within_regimes(self, response: Response, values: Floats, count: int) -> Response:
        """Add a model of each regime's own runs. The replicates of one design may be in several."""

        def within(regime: int) -> Response | None:
            own = np.where((self.regimes == regime)[:, None], values / response.unit, np.nan)
            if len(runs := self._means(own)) < FEWEST_IN_REGIME:
                return None
            return replace(response, stack=fit_regime(runs)[0], observed=~np.isnan(over_runs(own)))

        return replace(response, within=tuple(map(within, range(count))))

    def _means(self, values: Floats) -> VariableRuns:
        means = pd.DataFrame(values).groupby(self.designs).mean().to_numpy()
        rows = np.flatnonzero((~np.isnan(means)).sum(axis=1) >= min(2, means.shape[1]))[:MOST_DESIGNS]
        return replace(self.template, values=means, kernels={}).take(rows)

    def _scatter(self, values: Floats) -> Floats:
        """Return the variance among the replicates of a design, at each time."""
        if not self.is_replicated:
            return np.zeros(values.shape[1])
        groups = pd.DataFrame(values).groupby(self.designs)
        n_free = (groups.count() - 1).clip(lower=0)
        return np.asarray((groups.var() * n_free).sum() / n_free.sum().clip(lower=1))


def _unit(values: Floats) -> float:
    return float(np.fmax.reduce(abs(values), axis=None, initial=0)) or 1.0
