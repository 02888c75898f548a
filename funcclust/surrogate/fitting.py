"""Fit a stack for each variable, and measure it by refits that leave runs out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from funcclust.analysis.assignment import RunDescriber
from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.core.compiled.threads import SERIAL, Threads
from funcclust.curves.clock import clock
from funcclust.curves.geometry import observed_mean
from funcclust.curves.source import Layout
from funcclust.fit import driver
from funcclust.fit.methods.centers import method_for
from funcclust.fit.routes.choosing import FitRequest
from funcclust.model.options import FitOptions
from funcclust.surrogate.fitted import Checks, Fitted, Response
from funcclust.surrogate.models import Runs
from funcclust.surrogate.process import Forecast
from funcclust.surrogate.space import Space
from funcclust.surrogate.stack import fit_stack, refit_stack
from funcclust.surrogate.validation import overall
from funcclust.words import counted, percent, some

FEWEST_DESIGNS, MOST_DESIGNS = 8, 6000
_FOLDS, _ENOUGH_HELD_OUT = 5, 300
_FEWEST_SCORES = 39
_FLOOR = 0.1  # Of the mean variance at a time, and a tenth of that of the mean over time.
_EXPLAINED = 0.25  # A stray is a real run if this share, at most, of its departure is left unpredicted.


@dataclass(frozen=True, eq=False)
class Campaign:
    """Runs with their inputs. `groups` are held out together."""

    points: Floats
    values: Floats  # (n_runs, n_variables, n_points)
    names: Array
    groups: Integers

    def take(self, rows: Mask) -> "Campaign":
        return Campaign(*(each[rows] for each in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Fitting:
    space: Space
    layout: Layout
    models: Sequence[str]
    seed: int
    threads: Threads
    progress: Callable[[int], None]  # Takes the number of variables done.

    def fit(self, campaign: Campaign, notes: Sequence[str]) -> Fitted:
        """Leave out the wild runs, unless the others predict them."""
        regimes, wild = self._regimes(campaign)
        fitted = self._fit(campaign.take(~wild), regimes[~wild])
        if wild.any():
            real = _explained(fitted, campaign, wild, self.threads)
            wild[wild] = ~real
            if real.any():
                fitted = self._fit(campaign.take(~wild), regimes[~wild])
        if wild.any():
            misses, departures = _misses(fitted, campaign.take(wild), self.threads)
            n_tame, tame_error = np.sum(~wild), 1 - np.nan_to_num(overall(fitted), nan=1)
            q2 = 1 - (n_tame * tame_error + misses.sum()) / (n_tame + departures.sum())
            fitted = replace(fitted, q2_with_wild=float(q2))
            notes = [
                *notes,
                f"Left out as wild: {some(campaign.names[wild])}. Such a run is far from all others, and its "
                "inputs do not explain that. Check it for a fault. If it is real, add runs near it.",
            ]
        if n_partial := int(np.isnan(campaign.values[~wild]).any(axis=(1, 2)).sum()):
            notes = [
                *notes,
                f"Part of the curve is missing in {counted(n_partial, 'run')}. Where similar runs "
                "all lack a stretch of time, neither Q2 nor the bands have been checked on it.",
            ]
        return replace(fitted, notes=(*notes, *fitted.notes))

    def _regimes(self, campaign: Campaign) -> tuple[Integers, Mask]:
        values, rng = campaign.values.swapaxes(1, 2), np.random.default_rng(self.seed)
        _check_size(len(np.unique(campaign.points, axis=0)))
        options = FitOptions.of({"trim": True})
        request = FitRequest(values, None, self.layout.grid.x, options, rng, self.threads)
        found = driver.fit(method_for(options), request)[1]
        assert found.runs is not None
        unsure = found.runs.undecided if found.runs.undecided is not None else False
        odd = RunDescriber(found).table(values, self.layout.grid.x, self.threads)["outlier"] != ""
        wild = odd | np.isin(np.arange(len(values)), found.trimmed)
        return np.where(unsure | wild, -1, found.runs.labels), wild

    def _fit(self, campaign: Campaign, regimes: Integers) -> Fitted:
        rng, n_variables = np.random.default_rng(self.seed), len(self.layout.variables)
        designs = np.unique(campaign.points, axis=0, return_inverse=True)[1].ravel()
        _check_size(n_designs := int(designs.max()) + 1)
        designs = rng.permutation(n_designs)[designs]  # Kernels are tuned on the first runs.
        first = np.unique(designs, return_index=True)[1]
        folds = pd.factorize(campaign.groups[first])[0] % _FOLDS
        n_folds = min(_FOLDS, -(-_FOLDS * _ENOUGH_HELD_OUT // n_designs), int(folds.max()) + 1)
        of_design = pd.Series(regimes).groupby(designs).agg(["min", "max"]).to_numpy()
        regimes = np.where(of_design[:, 0] == of_design[:, 1], of_design[:, 0], -1)
        x, weights = clock(self.layout.grid.x)[0], self.layout.grid.weights
        blank = Runs(campaign.points[first], np.empty((n_designs, 0)), x, weights / weights.sum(), regimes)
        inner, done = (SERIAL if n_variables >= 2 * self.threads.count else self.threads), []

        def learn(variable: int) -> tuple[Response, Floats, Floats]:
            name, values = self.layout.variables[variable], campaign.values[:, variable]
            found = _learn(
                name, values, designs, blank, np.where(folds < n_folds, folds, -1), self.models, inner
            )
            done.append(variable)
            self.progress(len(done))
            return found

        outer = self.threads if inner is SERIAL else SERIAL
        responses, misses, deviations = zip(*outer.map(learn, range(n_variables)), strict=True)
        held = folds[designs] < n_folds
        errors, spreads = (np.stack(each, axis=1)[held] for each in (misses, deviations))
        checks = _checks(campaign.take(held), errors, spreads, self.layout, n_folds)
        notes = [
            _described(name, response)
            for name, response in zip(self.layout.variables, responses, strict=True)
        ]
        if n_designs < len(designs):
            notes.insert(
                0,
                f"The {len(designs):,} runs repeat {counted(n_designs, 'design')}, whose means are modelled.",
            )
        if n_designs > MOST_DESIGNS:
            notes.insert(0, f"The model is built on {MOST_DESIGNS:,} of the designs, drawn at random.")
        return Fitted(self.space, self.layout, blank.points, responses, checks, tuple(notes), self.seed)


def _check_size(n_designs: int) -> None:
    if n_designs < FEWEST_DESIGNS:
        raise ValueError(
            f"A surrogate needs at least {FEWEST_DESIGNS} usable runs with different inputs, and there "
            f"{'is' if n_designs == 1 else 'are'} {n_designs}."
        )


def _learn(
    name: str,
    values: Floats,
    designs: Integers,
    blank: Runs,
    folds: Integers,
    models: Sequence[str],
    threads: Threads,
) -> tuple[Response, Floats, Floats]:
    """Return the model of one variable, and each run's errors and deviations when it was held out."""
    seen = ~np.isnan(values)
    unit = float(np.abs(values[seen]).max(initial=0)) or 1.0
    means = pd.DataFrame(values / unit).groupby(designs).mean().to_numpy()
    rows = np.flatnonzero((~np.isnan(means)).sum(axis=1) > 1)
    if len(rows) < FEWEST_DESIGNS:
        raise ValueError(
            f"Only {counted(len(rows), 'run')} with different inputs hold {name}. That is too few to learn "
            "from, so leave this variable out."
        )
    runs = replace(blank, values=means).take(rows[:MOST_DESIGNS])
    varies = (np.fmax.reduce(runs.values) > np.fmin.reduce(runs.values)).any()
    stack, recipes = fit_stack(runs, models if varies else (), threads)
    held_out = Forecast(np.full(means.shape, np.nan), np.full(means.shape, np.nan))

    def refit(fold: int) -> float:
        model = refit_stack(runs.take(np.flatnonzero(folds[rows[:MOST_DESIGNS]] != fold)), recipes)
        held_out.mean[folds == fold], held_out.variance[folds == fold] = model.predict(
            blank.points[folds == fold], True
        )
        return model.error

    # The refits have fewer runs. Leaving one out shows, in them and in the whole, how much that costs.
    gain = stack.error / (np.mean(threads.map(refit, range(folds.max() + 1))) + 1e-300)
    usual = np.median(held_out.variance[folds >= 0], axis=0)
    floor = _FLOOR * (usual + 0.1 * usual.mean()) + 1e-24
    misses, deviations = (
        held_out.mean[designs] * unit - values,
        np.sqrt(held_out.variance + floor)[designs] * unit,
    )
    # That estimate is noisy, so it may claim no faster fall than the error has had since the first run.
    share = np.nanmean(np.square(misses)) / (
        np.nanmean(np.nanvar(values[:, seen.any(axis=0)], axis=0)) + 1e-300
    )
    shrink = np.sqrt(
        min(1, max(gain, (share + 1e-12) ** (np.log(_FOLDS / (_FOLDS - 1)) / np.log(len(runs)))))
    )
    return Response(stack, unit, np.asarray(seen.any(axis=0)), floor), misses * shrink, deviations * shrink


def _checks(held: Campaign, misses: Floats, deviations: Floats, layout: Layout, n_folds: int) -> Checks:
    def over_runs(values: Floats) -> Floats:
        return observed_mean(np.moveaxis(values, 0, -1), np.ones(len(values)))

    offsets = held.values - np.fmin.reduce(held.values)  # So that a constant has no variance at all.
    variances, weights = over_runs(np.square(offsets - over_runs(offsets))), layout.grid.weights
    totals = observed_mean(variances, weights)
    varying = totals > 0
    shares = observed_mean(np.square(misses[:, varying]), weights) / totals[varying]
    # A short run has fewer chances to leave its band.
    lengths = (~np.isnan(misses)).sum(axis=(1, 2))
    long = min(0.95 * lengths.max(), np.sort(lengths)[-min(_FEWEST_SCORES, (len(lengths) + 1) // 2)])
    scores = np.fmax.reduce(abs(misses / deviations), axis=(1, 2))[lengths >= long]
    run_errors = observed_mean(shares, np.ones(varying.sum()))
    return Checks(over_runs(np.square(misses)), variances, held.names, run_errors, np.sort(scores), n_folds)


def _explained(fitted: Fitted, campaign: Campaign, wild: Mask, threads: Threads) -> Mask:
    """Mark the wild runs that are real: the others predict them, or at least point to their inputs."""
    from scipy.special import bdtrc

    misses, departures = _misses(fitted, campaign.take(wild), threads)
    usual = 2 * np.nanmax(fitted.checks.run_errors, initial=0)
    forecasts = replace(campaign, values=fitted.curves(campaign.points, threads))
    reach = _misses(fitted, forecasts, threads)[1]
    foreseen = reach[wild] > np.quantile(reach, 0.9)
    no_chance = foreseen.any() and bdtrc(foreseen.sum() - 1, len(foreseen), 0.1) < 0.011
    predicted = misses <= np.maximum(_EXPLAINED * departures, usual)
    return np.asarray(predicted | (foreseen & (no_chance | (misses < 0.9 * departures))))


def _misses(fitted: Fitted, runs: Campaign, threads: Threads) -> Floats:
    """Return each run's squared distance from its forecast, and from that for the middle of the inputs."""
    curves = fitted.curves(np.vstack([runs.points, np.full(runs.points.shape[1], 0.5)]), threads)
    weights = fitted.layout.grid.weights
    totals = observed_mean(fitted.checks.variances, weights)
    squares = [np.square(runs.values - each)[:, totals > 0] for each in (curves[:-1], curves[-1])]
    shares = np.nan_to_num(observed_mean(np.array(squares), weights) / totals[totals > 0])
    return np.asarray(shares.sum(axis=2) / max(shares.shape[2], 1))


def _described(name: str, response: Response) -> str:
    stack = response.stack
    parts = sorted(zip(stack.weights.tolist(), stack.names, strict=True), reverse=True)
    told = ", ".join(f"{kind} {percent(weight)}" if weight < 1 else kind for weight, kind in parts)
    return f"The model of {name}: {told}."
