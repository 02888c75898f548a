"""Fit a stack for each variable, and measure it by refits that leave runs out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.core.compiled.threads import SERIAL, Threads
from funcclust.curves.clock import clock
from funcclust.curves.geometry import observed_mean
from funcclust.curves.source import Layout
from funcclust.surrogate.fitted import FittedSurrogate, Response, Validation
from funcclust.surrogate.models import VariableRuns
from funcclust.surrogate.process import Forecast
from funcclust.surrogate.space import InputSpace
from funcclust.surrogate.stack import fit_stack, refit_stack
from funcclust.surrogate.validation import over_runs, overall
from funcclust.words import counted, percent, some

Progress = Callable[[int], None]  # It is called with the number of variables that are done.

FEWEST_DESIGNS, MOST_DESIGNS = 8, 6000
_FOLDS, _ENOUGH_HELD_OUT = 5, 300
_FEWEST_SCORES = 39  # A band is set by at least this many runs, or by half of all if that is fewer.
_FLOOR = 0.1  # This share of the usual variance at each time is added to that of every forecast.
_EXPLAINED = 0.25  # A wild run is real if at most this share of its departure is left unpredicted.


@dataclass(frozen=True, eq=False)
class Campaign:
    """Runs with their inputs, and what a clustering found out about them."""

    points: Floats
    values: Floats  # (n_runs, n_variables, n_points)
    names: Array
    groups: Integers  # The runs of a group are held out together.
    regimes: Integers  # It is -1 for a run that is wild or undecided.
    wild: Mask

    def take(self, rows: Mask) -> "Campaign":
        return Campaign(*(each[rows] for each in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Fitting:
    """Everything that a surrogate is learnt from."""

    campaign: Campaign
    space: InputSpace
    layout: Layout
    form: dict[str, Any]
    models: tuple[str, ...]
    seed: int
    notes: list[str]

    def fit(self, threads: Threads, progress: Progress) -> FittedSurrogate:
        """Return the surrogate. The wild runs are left out of it, unless the others predict them."""
        campaign, notes, wild = self.campaign, self.notes.copy(), self.campaign.wild.copy()
        fitted = self._fit(campaign.take(~wild), threads, progress)
        if wild.any():
            real = _explained(fitted, campaign, wild, threads)
            wild[wild] = ~real
            if real.any():
                fitted = self._fit(campaign.take(~wild), threads, progress)
        if wild.any():
            misses, departures = _misses(fitted, campaign.take(wild), threads)
            n_tame, tame_error = np.sum(~wild), 1 - np.nan_to_num(overall(fitted), nan=1)
            q2 = 1 - (n_tame * tame_error + misses.sum()) / (n_tame + departures.sum())
            fitted = replace(fitted, q2_with_wild=float(q2))
            notes.append(
                f"Left out as wild: {some(campaign.names[wild])}. Such a run is far from all others, and its "
                "inputs do not explain that. Check it for a fault. If it is real, add runs near it."
            )
        if n_partial := int(np.isnan(campaign.values[~wild]).any(axis=(1, 2)).sum()):
            notes.append(
                f"Part of the curve is missing in {counted(n_partial, 'run')}. Where similar runs "
                "all lack a stretch of time, neither Q2 nor the bands have been checked on it."
            )
        return replace(fitted, notes=(*notes, *fitted.notes))

    def _fit(self, campaign: Campaign, threads: Threads, progress: Progress) -> FittedSurrogate:
        rng, n_variables = np.random.default_rng(self.seed), len(self.layout.variables)
        designs = np.unique(campaign.points, axis=0, return_inverse=True)[1].ravel()
        check_size(n_designs := int(designs.max()) + 1)
        designs = rng.permutation(n_designs)[designs]  # Kernels are tuned on the first runs.
        first = np.unique(designs, return_index=True)[1]
        folds = pd.factorize(campaign.groups[first])[0] % _FOLDS
        n_folds = min(_FOLDS, -(-_FOLDS * _ENOUGH_HELD_OUT // n_designs), int(folds.max()) + 1)
        folds[folds >= n_folds] = -1  # These designs are never held out.
        of_design = pd.Series(campaign.regimes).groupby(designs).agg(["min", "max"]).to_numpy()
        regimes = np.where(of_design[:, 0] == of_design[:, 1], of_design[:, 0], -1)
        x, weights = clock(self.layout.grid.x)[0], self.layout.grid.weights
        template = VariableRuns(
            campaign.points[first], np.empty((n_designs, 0)), x, weights / weights.sum(), regimes
        )
        inner, done = (SERIAL if n_variables >= 2 * threads.count else threads), []

        def learn(variable: int) -> tuple[Response, Floats, Floats]:
            name, values = self.layout.variables[variable], campaign.values[:, variable]
            found = _learn(name, values, designs, template, folds, self.models, inner)
            done.append(variable)
            progress(len(done))
            return found

        outer = threads if inner is SERIAL else SERIAL
        responses, misses, deviations = zip(*outer.map(learn, range(n_variables)), strict=True)
        held = folds[designs] >= 0
        errors, spreads = (np.stack(each, axis=1)[held] for each in (misses, deviations))
        validation = _validation(campaign.take(held), errors, spreads, self.layout, n_folds)
        notes = []
        if n_designs > MOST_DESIGNS:
            notes.append(f"The model is built on {MOST_DESIGNS:,} of the designs, drawn at random.")
        if n_designs < len(designs):
            repeated = counted(n_designs, "design")
            notes.append(f"The {len(designs):,} runs repeat {repeated}, whose means are modelled.")
        notes += map(_described, self.layout.variables, responses)
        return FittedSurrogate(
            self.space,
            self.layout,
            template.points,
            responses,
            validation,
            tuple(notes),
            self.seed,
            self.form,
            self.models,
        )


def check_size(n_designs: int) -> None:
    """Refuse a campaign that has too few different rows of inputs."""
    if n_designs < FEWEST_DESIGNS:
        raise ValueError(
            f"A surrogate needs at least {FEWEST_DESIGNS} usable runs with different inputs, and there "
            f"{'is' if n_designs == 1 else 'are'} {n_designs}."
        )


def _learn(
    name: str,
    values: Floats,
    designs: Integers,
    template: VariableRuns,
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
    runs = replace(template, values=means).take(rows[:MOST_DESIGNS])
    varies = (np.fmax.reduce(runs.values) > np.fmin.reduce(runs.values)).any()
    stack, variants = fit_stack(runs, models if varies else (), threads)
    held_out = Forecast(np.full(means.shape, np.nan), np.full(means.shape, np.nan))

    def refit(fold: int) -> float:
        model = refit_stack(runs.take(np.flatnonzero(folds[rows[:MOST_DESIGNS]] != fold)), variants)
        held_out.mean[folds == fold], held_out.variance[folds == fold] = model.predict(
            template.points[folds == fold], True
        )
        return model.error

    # The refits have fewer runs. The ratio of the leave-one-out errors shows how much worse that makes them.
    gain = stack.error / (np.mean(threads.map(refit, range(folds.max() + 1))) + 1e-300)
    usual = np.median(held_out.variance[folds >= 0], axis=0)
    floor = _FLOOR * (usual + 0.1 * usual.mean()) + 1e-24
    misses = held_out.mean[designs] * unit - values
    deviations = np.sqrt(held_out.variance + floor)[designs] * unit
    # That ratio is noisy, so it is limited by the mean rate at which the error has fallen with each run.
    variance = np.nanmean(np.nanvar(values[:, seen.any(axis=0)], axis=0))
    share = np.nanmean(np.square(misses)) / (variance + 1e-300)
    least_gain = (share + 1e-12) ** (np.log(_FOLDS / (_FOLDS - 1)) / np.log(len(runs)))
    shrink = np.sqrt(min(1, max(gain, least_gain)))
    return Response(stack, unit, np.asarray(seen.any(axis=0)), floor), misses * shrink, deviations * shrink


def _validation(
    held: Campaign, misses: Floats, deviations: Floats, layout: Layout, n_folds: int
) -> Validation:
    offsets = held.values - np.fmin.reduce(held.values)  # This gives a constant a variance of exactly 0.
    variances = over_runs(np.square(offsets - over_runs(offsets)))
    # A short run has fewer chances to leave its band, so only the long ones set its width.
    lengths = (~np.isnan(misses)).sum(axis=(1, 2))
    long = min(0.95 * lengths.max(), np.sort(lengths)[-min(_FEWEST_SCORES, (len(lengths) + 1) // 2)])
    scores = np.fmax.reduce(abs(misses / deviations), axis=(1, 2))[lengths >= long]
    shares = _shares(misses, variances, layout)
    run_errors = observed_mean(shares, np.ones(shares.shape[1]))
    return Validation(
        over_runs(np.square(misses)), variances, held.names, run_errors, np.sort(scores), n_folds
    )


def _shares(offsets: Floats, variances: Floats, layout: Layout) -> Floats:
    """Return the mean square of curves over the variance of the runs, for each variable that varies."""
    totals = observed_mean(variances, layout.grid.weights)
    return observed_mean(np.square(offsets[..., totals > 0, :]), layout.grid.weights) / totals[totals > 0]


def _explained(fitted: FittedSurrogate, campaign: Campaign, wild: Mask, threads: Threads) -> Mask:
    """Mark the wild runs that are real: the others predict them, or predict extremes at their inputs."""
    from scipy.special import bdtrc

    misses, departures = _misses(fitted, campaign.take(wild), threads)
    usual = 2 * np.nanmax(fitted.validation.run_errors, initial=0)
    forecasts = replace(campaign, values=fitted.curves(campaign.points, threads))
    predicted_departures = _misses(fitted, forecasts, threads)[1]
    foreseen = predicted_departures[wild] > np.quantile(predicted_departures, 0.9)
    significant = foreseen.any() and bdtrc(foreseen.sum() - 1, len(foreseen), 0.1) < 0.011
    predicted = misses <= np.maximum(_EXPLAINED * departures, usual)
    return np.asarray(predicted | (foreseen & (significant | (misses < 0.9 * departures))))


def _misses(fitted: FittedSurrogate, runs: Campaign, threads: Threads) -> Floats:
    """Return each run's squared distance from its forecast, and from that for the middle of the inputs."""
    curves = fitted.curves(np.vstack([runs.points, np.full(runs.points.shape[1], 0.5)]), threads)
    offsets = np.array([runs.values - curves[:-1], runs.values - curves[-1]])
    shares = np.nan_to_num(_shares(offsets, fitted.validation.variances, fitted.layout))
    return np.asarray(shares.sum(axis=2) / max(shares.shape[2], 1))


def _described(name: str, response: Response) -> str:
    stack = response.stack
    parts = sorted(zip(stack.weights.tolist(), stack.names, strict=True), reverse=True)
    told = ", ".join(f"{kind} {percent(weight)}" if weight < 1 else kind for weight, kind in parts)
    return f"The model of {name}: {told}."
