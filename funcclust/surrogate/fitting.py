"""Fit a whole surrogate: its variables, its ends, and the runs that must be left out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from funcclust.arrays import Floats
from funcclust.core.compiled.threads import Threads
from funcclust.curves.source import Layout
from funcclust.curves.traits import TRAITS, WrittenRuns
from funcclust.surrogate import wild as wild_runs
from funcclust.surrogate.border import Border
from funcclust.surrogate.campaign import Campaign
from funcclust.surrogate.ends import Ends
from funcclust.surrogate.fates import Fates
from funcclust.surrogate.fitted import FittedSurrogate, Response
from funcclust.surrogate.learning import MOST_DESIGNS, Learner
from funcclust.surrogate.sharing import learn_all
from funcclust.surrogate.space import InputSpace
from funcclust.surrogate.validation import POOR, overall, poorly_predicted, validation_of, written
from funcclust.words import counted, percent, some

Progress = Callable[[int], None]  # It is called with the number of variables that are done.

_TRAITS_TRIED, _MOST_TRIED = ("peak", "trough", "mean", "swing", "turns"), 3
_OSCILLATES = 4  # A curve that travels its range this many times over has a phase.


@dataclass(frozen=True, eq=False)
class Fitting:
    """Everything that a surrogate is learnt from."""

    campaign: Campaign
    fates: Fates
    turns: list[tuple[float, float] | None]  # The range of each variable that is an angle.
    notes: list[str]
    space: InputSpace
    layout: Layout
    form: dict[str, Any]
    models: tuple[str, ...]
    seed: int

    def fit(self, threads: Threads, progress: Progress) -> FittedSurrogate:
        """Return the surrogate. The wild runs are left out of it, unless their inputs explain them."""
        campaign = self.campaign.take(self.campaign.has_values)
        wild = campaign.wild.copy()
        notes = self.notes.copy()
        if wild.any():
            cliff = wild_runs.on_a_cliff(campaign.points, wild)
            wild[cliff] = False
            campaign.regimes[cliff] = len(self.fates.titles)
        fitted = self._fit(campaign.take(~wild), threads, progress)
        if wild.any() and (real := wild_runs.explained(fitted, campaign, wild, threads)).any():
            wild[wild] = ~real
            fitted = self._fit(campaign.take(~wild), threads, progress)
        if wild.any():
            misses, departures = wild_runs.misses(fitted, campaign.take(wild), threads)
            n_tame, tame_error = int(np.sum(~wild)), 1 - np.nan_to_num(overall(fitted), nan=1)
            q2 = 1 - (n_tame * tame_error + misses.sum()) / (n_tame + departures.sum())
            fitted = wild_runs.counted_in_bands(fitted, campaign.take(wild), n_tame)
            fitted = replace(fitted, q2_with_wild=float(q2))
            notes.append(
                f"Left out as wild: {some(np.sort(campaign.names[wild]))}. Such a run is far from all "
                "others, and its inputs do not explain that. The bands allow for it, but the curves and "
                "indices do not. Check it for a fault. If it is real, add runs near it."
            )
        known = campaign.take(~np.isnan(campaign.ends))
        if early := int(np.isfinite(known.ends).sum()):
            ends = Ends.fit(known.points, known.ends, known.regimes, len(self.fates.titles), self.layout.grid)
            fitted = replace(fitted, ends=ends)
            error = f"{np.sqrt(ends.duration.error) * ends.unit:.2g} {self.layout.grid.units}".strip()
            notes.append(
                f"In {counted(early, 'run')} the curves end at a time of their own. That time is predicted, "
                f"with an error of about {error}, and nothing after it."
            )
        if n_killed := int(np.isnan(campaign.ends).sum()):
            notes.append(
                f"No input explains the early stop of {counted(n_killed, 'run')}, so none is predicted."
            )
        return replace(fitted, notes=(*notes, *self._untested(), *fitted.notes))

    def _fit(self, campaign: Campaign, threads: Threads, progress: Progress) -> FittedSurrogate:
        names = self.layout.variables
        learner = Learner.of(campaign, self.layout.grid, self.models)
        finished = iter(range(1, len(names) + 1))
        found = learn_all(learner, names, campaign.values, threads, lambda: progress(next(finished)))

        @cache  # Most variables are lacking in the same runs.
        def absence(lacking: tuple[bool, ...]) -> Border | None:
            return Border.if_any(self.campaign.points, np.array(lacking))

        def completed(variable: int) -> Response:
            response = found[variable].response
            if turn := self.turns[variable]:
                response = replace(response, bounds=turn, is_angle=True)
            if (count := len(self.fates.titles)) > 1:
                response = learner.within_regimes(response, campaign.values[:, variable], count)
            lacking = np.isnan(self.campaign.values[:, variable]).all(axis=1)
            return replace(response, absent=absence(tuple(np.asarray(lacking))))

        responses = tuple(threads.map(completed, range(len(names))))
        held = learner.folds[learner.designs] >= 0
        misses = np.stack([learnt.misses[held] for learnt in found], axis=1)
        deviations = np.stack([learnt.deviations[held] for learnt in found], axis=1)
        runs = campaign.take(held)
        predicted = runs.values + misses / np.array([[learnt.shrink] for learnt in found])
        checks = validation_of(runs, predicted, misses, deviations, self.layout, int(learner.folds.max()) + 1)
        notes = []
        if (n_designs := len(learner.folds)) > MOST_DESIGNS:
            notes.append(f"The model is built on {MOST_DESIGNS:,} of the designs, drawn at random.")
        if n_designs < len(held):
            notes.append(
                f"The {len(held):,} runs repeat {counted(n_designs, 'design')}, whose means are modelled."
            )
        notes += map(_described, names, responses)
        parts = learner.template.points, responses, checks, tuple(notes)
        fitted = FittedSurrogate(self.space, self.layout, *parts, self.seed, self.form, self.models)
        fitted = replace(fitted, kept_fates=self.fates, replicated=learner.is_replicated)
        by_traits = []
        for variable in np.flatnonzero(poorly_predicted(fitted) & (not fitted.of_numbers))[:_MOST_TRIED]:
            by_traits += self._by_traits(names[variable], campaign.values[:, variable], learner, threads)
        return replace(fitted, by_traits=tuple(by_traits))

    def _by_traits(self, name: str, values: Floats, learner: Learner, threads: Threads) -> list[str]:
        """Say which traits of a variable can be predicted, although its curves cannot."""
        runs = WrittenRuns.on(self.layout.grid.x, values[:, None])
        learner = learner.for_numbers
        predicted = []
        for kind in _TRAITS_TRIED:
            numbers = np.asarray(TRAITS[kind].of(runs), float)
            if np.nanstd(numbers) > 0:
                misses = learner.tried(name, numbers, threads).misses
                if (q2 := 1 - np.nanmean(np.square(misses)) / np.nanvar(numbers)) >= POOR:
                    predicted.append(f"{kind}({name}) with a Q2 of {written(q2)}")
        if not predicted:
            return []
        oscillates = np.nanquantile(runs.turns, 0.75) > _OSCILLATES
        what = f"{name} oscillates, and its phase" if oscillates else f"The course of {name}"
        return [f"{what} cannot be predicted. These traits can, as outputs: {', '.join(predicted)}."]

    def _untested(self) -> Iterator[str]:
        if names := [axis.name for axis in self.space.axes if axis.has_untested_gaps]:
            yield (
                f"The runs take only a few levels of {some(names)}. Q2 and the bands hold at those levels, "
                "and nothing between them was tested."
            )
        if n_aimed := int(self.fates.aimed.sum()):
            runs = counted(n_aimed, "aimed run")
            yield f"The law of the inputs leaves out {runs}. Q2 and the bands count them."


def _described(name: str, response: Response) -> str:
    stack = response.stack
    parts = sorted(zip(stack.weights.tolist(), stack.names, strict=True), reverse=True)
    told = ", ".join(f"{kind} {percent(weight)}" if weight < 1 else kind for weight, kind in parts)
    return f"The model of {name}{', an angle' * response.is_angle}: {told}."
