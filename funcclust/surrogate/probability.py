"""The chance that a run passes a limit, with an interval that includes the surrogate's own error."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtrc, ndtr

from funcclust.analysis.verdicts import Limit
from funcclust.arrays import Floats, cut
from funcclust.core.compiled.threads import Threads
from funcclust.surrogate.border import Border, Height
from funcclust.surrogate.draws import Draws, resampled, towards
from funcclust.surrogate.fitted import FittedSurrogate
from funcclust.surrogate.margins import Margin, margin_of
from funcclust.words import percent, some

DOUBT = 2.0  # Kernels are tuned on few runs, so the draws allow for errors this many times the stated ones.
_DRAWS, _JOINT, _WORLDS = 1 << 16, 1024, 1000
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
        names, rng = fitted.layout.variables, np.random.default_rng([fitted.seed, len(fitted.points)])
        margins = threads.map(lambda each: margin_of(fitted.fates, names.index(each.variable), each), limits)

        def heights(points: Floats) -> list[Height]:
            parts = [points[slice(*span)] for span in cut(len(points), 1024)]
            return [Height(*np.hstack(threads.map(each.border.height, parts))) for each in margins]

        def nearness(points: Floats) -> Floats:
            pairs = zip(margins, heights(points), strict=True)
            return np.asarray(np.max([each.border.score_at(height, DOUBT) for each, height in pairs], axis=0))

        draws = towards(fitted.space, laws, nearness, _DRAWS, rng)
        undecided = Border.if_any(fitted.fates.points, np.any([each.undecided for each in margins], axis=0))
        event = cls(margins, draws, heights(draws.points), undecided, rng)
        if set(fitted.space.names) - set(laws):
            event._check_not_aimed()
        return event

    def chances(self, doubt: float, to_nearest: bool = False) -> Floats:
        """Return the (n_limits, n_draws) chances, were the errors `doubt` times as large as stated."""
        pairs = zip(self.margins, self.heights, strict=True)
        moved = (
            (each, Height(mean - each.nearest * to_nearest, deviation)) for each, (mean, deviation) in pairs
        )
        return np.array([ndtr(each.border.score_at(height, doubt)) for each, height in moved])

    def doubts(self) -> Floats:
        """Return how much each draw could change the chance through each limit, if its error were known."""
        chances = self.chances(DOUBT)
        pairs = zip(self.margins, self.heights, strict=True)
        learnable = [
            1 / (1 + each.border.kernel.nugget / (height.deviation**2 + 1e-300)) for each, height in pairs
        ]
        return np.asarray(np.minimum(chances, 1 - chances) * np.sqrt(learnable))

    def _check_not_aimed(self) -> None:
        """Refuse the runs' own law if far more of them lie near a limit than that law would put there."""
        for margin, height in zip(self.margins, self.heights, strict=True):
            if len(known := margin.heights[~np.isnan(margin.heights)]) < 2:
                continue
            reach = _NEAR * known.std()
            deviation = np.sqrt(height.deviation**2 + margin.border.kernel.nugget)
            inside = ndtr((reach - height.mean) / deviation) - ndtr((-reach - height.mean) / deviation)
            share, n_near = min(1, 2 * self.draws.weights @ inside), int((abs(known) < reach).sum())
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
    worlds = (parts.sum() + _departures(event, chances)).clip(0, 1)
    low, estimate, high = np.quantile(worlds, [0.025, 0.5, 0.975])
    noise = 1.96 * parts.std() * np.sqrt(len(parts))
    notes = []
    if any(each.nearest for each in event.margins):
        # A code can change its ways beyond all its runs, but must first come as near as they did.
        high = max(high, draws.weights @ _any(event.chances(1, to_nearest=True)))
        notes.append(
            "No run has passed the limit, so the upper end is the chance of coming as near as one has."
        )
    if event.undecided is not None:
        high += draws.weights @ (event.undecided.chance(draws.points) * (1 - chances))
        notes.append("Its upper end counts the inputs at which runs fail or stop before they are decided.")
    if own := [name for name in fitted.space.names if name not in laws]:
        notes.append(f"It takes {some(own)} to vary as in the runs, and never beyond them.")
    beyond = fitted.space.outside(draws.columns).any(axis=1).to_numpy() @ parts / (parts.sum() or 1)
    if beyond > 0.1:
        notes.append(
            f"{percent(beyond)} of it lies outside the inputs of the runs. Aim some runs at the limit."
        )
    bounds = float(max(0, low - noise)), float(min(1, high + noise))
    return Probability(float(estimate), *bounds, limits, tuple(notes))


def _any(chances: Floats) -> Floats:
    return np.asarray(-np.expm1(np.log1p(-chances.clip(max=1 - 1e-16)).sum(axis=0)))


def _departures(event: Event, chances: Floats) -> Floats:
    """Return how far the chance departs from its mean, under each of many processes that fit the runs.

    They are drawn jointly, at inputs that are chosen for the doubt about their side.
    """
    rng, doubts = event.rng, np.sqrt(event.doubts().max(axis=0))
    if not (total := event.draws.weights @ doubts) > 0:
        return np.zeros(1)
    rows = resampled(event.draws.weights * doubts, _JOINT, rng)
    sizes, drawn = np.sqrt(_FREEDOM / rng.chisquare(_FREEDOM, _WORLDS)), []
    for margin, height in zip(event.margins, event.heights, strict=True):
        squares, axes = np.linalg.eigh(margin.border.covariance(event.draws.points[rows]))
        errors = axes * np.sqrt(squares.clip(0)) @ rng.normal(size=(_JOINT, _WORLDS))
        errors *= sizes if np.isfinite(margin.heights).any() else 1  # Sides alone state no size to doubt.
        drawn.append(ndtr((height.mean[rows, None] + errors) / np.sqrt(margin.border.kernel.nugget)))
    return np.asarray(total / _JOINT / doubts[rows] @ (_any(np.array(drawn)) - chances[rows, None]))
