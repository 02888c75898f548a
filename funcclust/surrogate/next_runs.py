"""Choose the inputs of the next runs, where they would tell most about the curves, a limit or a border."""

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import qmc

from funcclust.analysis.verdicts import Limit
from funcclust.arrays import Array, Floats, Integers
from funcclust.core.compiled.threads import Threads
from funcclust.io.inputs.columns import AIMED
from funcclust.surrogate.border import Border
from funcclust.surrogate.draws import resampled
from funcclust.surrogate.fitted import FittedSurrogate
from funcclust.surrogate.kernel import whitening
from funcclust.surrogate.probability import Event
from funcclust.surrogate.space import InputSpace
from funcclust.words import percent

MOST_SUGGESTED = 1000
_CANDIDATES, _SPARE, _MOST_KNOWN = 2048, 128, 2000
AIMS = ("accuracy", "limit", "borders")
_MARKED = (
    f"Aimed runs are no random sample. Keep the column {AIMED!r} in your table of inputs, so that they stay "
    "out of the law of the inputs, the shares and the limits."
)
_UNMARKED = (
    "Suggested runs are no random sample. After a refit on them, the bands lose their guarantee, Q2 is that "
    "of the hardest inputs, and the Sobol indices need the laws of the inputs. Keep them out of shares and "
    "limits."
)


def check_count(name: str, n_runs: int) -> None:
    if not isinstance(n_runs, Integral) or not 1 <= n_runs <= MOST_SUGGESTED:
        raise ValueError(f"{name} is {n_runs!r}. Give a whole number from 1 to {MOST_SUGGESTED:,}.")


class Aim(NamedTuple):
    """Candidates for the next runs, and what is in doubt at each."""

    candidates: pd.DataFrame
    doubts: Floats  # How much is at stake at each candidate.
    correlations: Floats  # Of those doubts.
    noises: Floats  # How little a run at each candidate would tell, relative to its doubt.
    reasons: Callable[[int], str]


def suggest(
    fitted: FittedSurrogate,
    n_runs: int,
    aim: str,
    limits: tuple[Limit, ...],
    laws: Mapping[str, Any],
    threads: Threads,
) -> pd.DataFrame:
    """Take the candidate that would remove most of the doubt about all candidates, and repeat."""
    space = fitted.space
    if aim == "limit":
        found = _at_limit(fitted, limits, laws, threads)
    else:
        found = _at_borders(fitted, laws) if aim == "borders" else _for_accuracy(fitted, laws, threads)
    known = {bytes(point) for point in (fitted.kept_fates or fitted).points}
    closed = np.array([bytes(point) in known for point in space.encode(space.read(found.candidates))])
    closed |= found.candidates.duplicated().to_numpy()
    if (~closed).sum() < n_runs:
        raise ValueError(
            f"Only {(~closed).sum():,} combinations of these inputs are worth a run and have not had one. "
            "Ask for fewer, or give ranges to draw from, as in laws={name: (low, high)}."
        )
    covariance = found.correlations * np.outer(found.doubts, found.doubts) ** 0.5
    chosen = []
    for _ in range(n_runs):
        own = covariance.diagonal() + (found.noises + 1e-6) * found.doubts + 1e-300
        best = int(np.where(closed, -np.inf, np.einsum("ij,ij->i", covariance, covariance) / own).argmax())
        chosen.append(best)
        closed[best] = True
        covariance -= np.outer(covariance[best], covariance[best] / own[best])
    table = found.candidates.iloc[chosen].assign(**{axis.name: axis.values[0] for axis in space.constants})
    for axis in space.axes + space.constants:
        if not axis.is_text and (axis.values % 1 == 0).all() and (table[axis.name] % 1 == 0).all():
            table[axis.name] = table[axis.name].astype(np.int64)
        elif axis.is_text and set(axis.values) <= {"True", "False"}:
            table[axis.name] = table[axis.name] == "True"
    table = table[[name for name in space.headers if name in table]].reset_index(drop=True)
    reasons = list(map(found.reasons, chosen))
    table = table if aim == "accuracy" else table.assign(**{AIMED: reasons})
    table.attrs = {"notes": _UNMARKED if aim == "accuracy" else _MARKED, "reasons": reasons}
    return table


def _drawn(fitted: FittedSurrogate, laws: Mapping[str, Any], count: int) -> tuple[pd.DataFrame, Floats]:
    space = fitted.space
    rng = np.random.default_rng([fitted.seed, len(fitted.validation.names)])
    shares = qmc.Sobol(len(space.axes), seed=rng).random(count)
    candidates = pd.DataFrame(space.drawn(shares, laws) | _tied(space, laws, count, rng)).drop_duplicates()
    return candidates, space.encode(space.read(candidates))


def _for_accuracy(fitted: FittedSurrogate, laws: Mapping[str, Any], threads: Threads) -> Aim:
    candidates, points = _drawn(fitted, laws, _CANDIDATES)

    def share(variable: int) -> Floats:
        """Return the variance of each forecast, as a share of that of the runs."""
        deviations = fitted.responses[variable].mean_and_deviation(points)[1]
        return np.nan_to_num(fitted.share(np.square(deviations * fitted.exists(points, variable)), variable))

    def reason(row: int) -> str:
        name, error = fitted.layout.variables[shares[:, row].argmax()], np.sqrt(shares[:, row].max())
        return f"The forecast of {name} may be off by {percent(error)} of its spread here."

    shares = np.array(threads.map(share, range(len(fitted.responses))))
    # The errors are taken to correlate as those of the variable that is predicted worst.
    kernel = fitted.responses[int(np.nan_to_num(fitted.q2, nan=1).argmin())].stack.kernel
    known = fitted.points[:_MOST_KNOWN]
    explained = kernel.between(points, known) @ whitening(kernel.among(known)).T
    correlations = _correlations(kernel.among(points) - explained @ explained.T, kernel.nugget)
    return Aim(candidates, shares.sum(axis=0) + 1e-300, correlations, np.zeros(len(points)), reason)


def _at_limit(
    fitted: FittedSurrogate, limits: tuple[Limit, ...], laws: Mapping[str, Any], threads: Threads
) -> Aim:
    event = Event.of(fitted, limits, laws, threads)
    doubts, chances = event.doubts(), event.chances(1)
    stakes = event.draws.weights * doubts.max(axis=0)
    if event.undecided is not None:  # A run there would most likely tell nothing.
        stakes *= event.undecided.chance(event.draws.points) < 0.5
    # Where little or nothing is in doubt, the limit is best tested by the runs that come nearest to it.
    distances = abs(np.array([each.mean for each in event.heights]))
    doubtful = resampled(stakes, _CANDIDATES // 2 * bool(stakes.sum()), event.rng)
    rows = np.append(doubtful, distances.min(axis=0).argsort()[:_SPARE])
    nearest = np.append(doubts[:, doubtful].argmax(axis=0), distances[:, rows[-_SPARE:]].argmin(axis=0))
    at_stake = np.where(np.arange(len(rows)) < len(doubtful), 1, 1e-3)

    def reason(row: int) -> str:
        chance = percent(chances[nearest[row], rows[row]])
        return f"The chance of {limits[nearest[row]]} is {chance} here, and many runs like it are in doubt."

    candidates = pd.DataFrame(event.draws.columns).iloc[rows]
    borders = [each.border for each in event.margins]
    return Aim(candidates, at_stake, *_along(borders, nearest, event.draws.points[rows]), reason)


def _at_borders(fitted: FittedSurrogate, laws: Mapping[str, Any]) -> Aim:
    fates = fitted.fates
    if not (borders := [each for each in fates.borders if isinstance(each, Border)]):
        raise ValueError("All runs are in one regime, so there is no border to aim at.")
    candidates, points = _drawn(fitted, laws, 8 * _CANDIDATES)
    chances = fates.chances(points)
    rows = resampled(1 - chances.max(axis=1), _CANDIDATES // 2, np.random.default_rng(fitted.seed))
    nearest = np.argmin([abs(each.chance(points[rows]) - 0.5) for each in borders], axis=0)

    def reason(row: int) -> str:
        own = chances[rows[row]]
        first, second = (f"{fates.outcomes[i]} ({percent(own[i])})" for i in np.argsort(-own)[:2])
        return f"The outcome here may be {first} or {second}."

    correlations, noises = _along(borders, nearest, points[rows])
    # A run tells only its side, and so tells little where that side is likely.
    likeliest = chances[rows].max(axis=1)
    noises += np.pi / 2 / (4 * likeliest * (1 - likeliest) + 1e-9) - 1
    return Aim(candidates.iloc[rows], np.ones(len(rows)), correlations, noises, reason)


def _along(borders: list[Border], nearest: Integers, points: Floats) -> tuple[Floats, Floats]:
    """Return the correlations of the errors among candidates at the same border, and their relative noise."""
    correlations, noises = np.zeros((len(points), len(points))), np.zeros(len(points))
    for number, border in enumerate(borders):
        rows = np.flatnonzero(nearest == number)
        covariance = border.covariance(points[rows])
        correlations[np.ix_(rows, rows)] = _correlations(covariance, 1e-14)
        noises[rows] = border.kernel.nugget / covariance.diagonal().clip(1e-14)
    return correlations, noises


def _correlations(covariance: Floats, least_variance: float) -> Floats:
    deviations = np.sqrt(covariance.diagonal().clip(least_variance))
    return np.asarray(covariance / np.outer(deviations, deviations))


def _tied(
    space: InputSpace, laws: Mapping[str, Any], count: int, rng: np.random.Generator
) -> dict[str, Array]:
    """Draw the inputs that depend on one another between two near runs, so that they keep their relation."""
    if not (axes := [axis for axis in space.axes if axis.name in space.dependent and axis.name not in laws]):
        return {}
    places = np.hstack([axis.codes for axis in axes])
    first, along = rng.integers(len(places), size=count), rng.random(count)
    neighbours = KDTree(places).query(places[first], 5)[1]
    second = neighbours[np.arange(count), rng.integers(1, 5, count)]
    drawn = {axis.name: axis.values[first] for axis in axes}
    for axis in (axis for axis in axes if not axis.is_discrete):
        drawn[axis.name] += along * (axis.values[second] - axis.values[first])
    return drawn
