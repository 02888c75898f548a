"""The chance that a run passes a limit, with an interval that includes the surrogate's own error."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtr

from funcclust.analysis.verdicts import Limit
from funcclust.arrays import Floats
from funcclust.core.compiled.threads import Threads
from funcclust.surrogate.border import Border, Height
from funcclust.surrogate.draws import Draws, resampled, towards
from funcclust.surrogate.fitted import FittedSurrogate
from funcclust.surrogate.margins import Margin, margin_of
from funcclust.surrogate.space import Axis
from funcclust.words import percent, some

DOUBT = 2.0  # Kernels are tuned on few runs, so the draws allow for errors this many times the stated ones.
_DRAWS, _JOINT, _WORLDS = 1 << 16, 1024, 1000
_PARTS = 64  # The law of an input is cut into this many parts, whose shares are in doubt.
_FREEDOM = 3  # The size of the errors is as uncertain as if it rested on this many runs.
_NEAR, _CROWDED = 0.2, 1e-4  # See `_check_not_aimed`.


@dataclass(frozen=True, repr=False)
class Probability:
    """The chance that a run passes any of some limits. It prints in words.

    Attributes
    ----------
    estimate, low, high
        The chance, and its 95% interval. That allows for the surrogate's error, but takes the laws of the
        inputs as given. `high` counts a region where runs are undecided as if they passed a limit.
    limits, notes
        The limits, and what else to know.
    """

    estimate: float
    low: float
    high: float
    limits: tuple[Limit, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        estimate, low, high = map(_written, (self.estimate, self.low, self.high))
        told = f"By the surrogate, the chance of {' or '.join(map(str, self.limits))} is {estimate}."
        return " ".join([told, f"Its 95% interval is {low} to {high}.", *self.notes])


def _written(chance: float) -> str:
    return f"{100 * chance:.3g}%" if chance >= 1e-3 else f"{chance:.2e}" if chance > 1e-12 else "about 0"


@dataclass(frozen=True, eq=False)
class Event:
    """The passing of any of some limits, at inputs that are drawn mostly where it may happen."""

    margins: list[Margin]
    draws: Draws
    heights: list[Height]
    undecided: Border | None  # Beyond it, runs are neither seen to pass a limit, nor seen to be safe.
    rng: np.random.Generator

    @classmethod
    def of(
        cls, fitted: FittedSurrogate, limits: tuple[Limit, ...], laws: Mapping[str, Any], threads: Threads
    ) -> "Event":
        fitted.space.check_independent(laws, "A chance needs")
        names = fitted.layout.variables
        margins = threads.map(lambda each: margin_of(fitted.fates, names.index(each.variable), each), limits)

        def height(border: Border, points: Floats) -> Height:
            parts = threads.map(border.height, np.array_split(points, len(points) // 1024))
            mean, deviation = np.hstack([(part.mean, part.deviation) for part in parts])
            return Height(mean, deviation, border.kernel.nugget)

        def nearness(points: Floats) -> Floats:
            return np.asarray(np.max([height(each.border, points).score(DOUBT) for each in margins], axis=0))

        rng = np.random.default_rng([fitted.seed, len(fitted.points)])
        draws = towards(fitted.space, laws, nearness, _DRAWS, rng)
        undecided = Border.if_any(fitted.fates.points, np.any([each.undecided for each in margins], axis=0))
        event = cls(margins, draws, [height(each.border, draws.points) for each in margins], undecided, rng)
        if set(fitted.space.names) - set(laws):
            event._check_not_aimed()
        return event

    def chances(self, doubt: float) -> Floats:
        """Return the (n_limits, n_draws) chances, were the errors `doubt` times as large as stated."""
        return np.array([ndtr(each.score(doubt)) for each in self.heights])

    def doubts(self) -> Floats:
        """Return how much each draw could change the chance through each limit, if its error were known."""
        chances = self.chances(DOUBT)
        learnable = [1 / (1 + each.scatter / (each.deviation**2 + 1e-300)) for each in self.heights]
        return np.asarray(np.minimum(chances, 1 - chances) * np.sqrt(learnable))

    def _check_not_aimed(self) -> None:
        """Refuse the runs' own law if far more of them lie near a limit than that law would put there."""
        for margin, height in zip(self.margins, self.heights, strict=True):
            if len(known := margin.heights[~np.isnan(margin.heights)]) < 2:
                continue
            reach = _NEAR * known.std()
            deviation = np.sqrt(height.deviation**2 + height.scatter)
            inside = ndtr((reach - height.mean) / deviation) - ndtr((-reach - height.mean) / deviation)
            share = min(1, 2 * self.draws.weights @ inside)
            n_near = int((abs(known) < reach).sum())
            if n_near > 4 and bdtrc(n_near - 1, len(margin.heights), share) < _CROWDED:
                raise ValueError(
                    f"The runs crowd at {margin.limit}, as if some were aimed there, so they do not show the "
                    "law of the inputs. Give laws for all inputs, or keep the column 'aimed' that came with "
                    "the suggested runs."
                )


def probability(
    fitted: FittedSurrogate, limits: tuple[Limit, ...], laws: Mapping[str, Any], threads: Threads
) -> Probability:
    event = Event.of(fitted, limits, laws, threads)
    draws, chances = event.draws, _any(event.chances(1))
    parts = draws.weights * chances
    worlds = parts.sum() + _departures(event, chances)
    for axis in (axis for axis in fitted.space.axes if axis.name not in laws):
        worlds = worlds + _by_other_runs(axis, event, chances)
    worlds = worlds.clip(0, 1)
    low, estimate, high = np.quantile(worlds, [0.025, 0.5, 0.975])
    noise = 1.96 * parts.std() * np.sqrt(len(parts))
    notes = []
    if any(each.nearest for each in event.margins):
        # A code can change its ways beyond all its runs, but must first come as near as they did.
        pairs = zip(event.margins, event.heights, strict=True)
        scores = [height._replace(mean=height.mean - each.nearest).score() for each, height in pairs]
        high = max(high, draws.weights @ _any(ndtr(scores)))
        notes.append(
            "No run has passed the limit, so the upper end is the chance of coming as near as one has."
        )
    if event.undecided is not None:
        high += draws.weights @ (event.undecided.chance(draws.points) * (1 - chances))
        notes.append("Its upper end counts the inputs at which runs fail or stop before they are decided.")
    if own := [name for name in fitted.space.names if name not in laws]:
        notes.append(
            f"It takes {some(own)} to vary as in the runs, and allows for how roughly they show that."
        )
    notes += fitted.space.caveats(laws, "It holds")
    beyond = fitted.space.outside(draws.columns).any(axis=1).to_numpy() @ parts / (parts.sum() or 1)
    if beyond > 0.1:
        notes.append(
            f"{percent(beyond)} of it lies outside the inputs of the runs. Aim some runs at the limit."
        )
    bounds = float(max(0, low - noise)), float(min(1, high + noise))
    return Probability(float(estimate), *bounds, limits, tuple(notes))


def _any(chances: Floats) -> Floats:
    return np.asarray(-np.expm1(np.log1p(-chances.clip(max=1 - 1e-16)).sum(axis=0)))


def _by_other_runs(axis: Axis, event: Event, chances: Floats) -> Floats:
    """Return how far the chance departs had other runs shown the law of an input: a Bayesian bootstrap."""
    values, weights = pd.Series(event.draws.columns[axis.name]), event.draws.weights
    groups = values.groupby(values, dropna=False, sort=not axis.is_text).ngroup().to_numpy()
    below = np.cumsum(np.bincount(groups, weights)) - np.bincount(groups, weights)
    parts = pd.factorize((_PARTS * below[groups]).astype(int))[0]
    masses = np.bincount(parts, weights) + 1e-12
    n_runs = len(axis.values if axis.drawn is None else axis.drawn)
    shares = event.rng.dirichlet(n_runs * masses, _WORLDS)
    return np.asarray((shares - masses / masses.sum()) @ (np.bincount(parts, weights * chances) / masses))


def _departures(event: Event, chances: Floats) -> Floats:
    """Return how far the chance departs from its mean, under each of many processes that fit the runs.

    They are drawn jointly, at inputs that are chosen for the doubt about their side.
    """
    doubts = np.sqrt(event.doubts().max(axis=0))
    if not (total := event.draws.weights @ doubts) > 0:
        return np.zeros(1)
    rows = resampled(event.draws.weights * doubts, _JOINT, event.rng)
    sizes = np.sqrt(_FREEDOM / event.rng.chisquare(_FREEDOM, _WORLDS))
    drawn = []
    for margin, height in zip(event.margins, event.heights, strict=True):
        squares, axes = np.linalg.eigh(margin.border.covariance(event.draws.points[rows]))
        errors = axes * np.sqrt(squares.clip(0)) @ event.rng.normal(size=(_JOINT, _WORLDS))
        errors *= sizes if np.isfinite(margin.heights).any() else 1  # Sides alone state no size to doubt.
        drawn.append(ndtr((height.mean[rows, None] + errors) / np.sqrt(height.scatter)))
    return np.asarray(total / _JOINT / doubts[rows] @ (_any(np.array(drawn)) - chances[rows, None]))
