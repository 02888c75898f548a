"""Predict which runs end before the grid does, and when."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from funcclust.arrays import Floats, Integers, Mask
from funcclust.core.compiled.threads import SERIAL
from funcclust.curves.grid import Grid
from funcclust.surrogate.border import FEWEST_ON_A_SIDE, MOST_KNOWN, Border
from funcclust.surrogate.models import VariableRuns
from funcclust.surrogate.stack import Stack, fit_stack

_DOUBT = 2.0  # The error of an end is taken this many times as large, since no refit has checked it.


@dataclass(frozen=True, eq=False)
class Ends:
    """Runs beyond the border `stops` end early. Without one, all runs do."""

    stops: Border | None
    duration: Stack  # Of the runs that end early, in the `unit`.
    start: float
    unit: float
    shortest: float  # No run is predicted to last less than half as long as any has.
    stopping: Mask  # Whether most runs of each regime end early.

    @classmethod
    def fit(cls, points: Floats, ends: Floats, regimes: Integers, n_regimes: int, grid: Grid) -> "Ends":
        """Learn from runs that are in random order. The end of one that goes on to the last is infinite."""
        start, unit = float(grid.x[0]), float(np.ptp(grid.x))
        early = np.isfinite(ends)
        stops = Border.fit(points, early)[0] if (~early).sum() >= FEWEST_ON_A_SIDE else None
        rows = np.flatnonzero(early)[:MOST_KNOWN]
        runs = VariableRuns(points[rows], (ends[rows, None] - start) / unit, regimes[rows], rows)
        stopping = np.bincount(regimes + 1, early - 0.5, n_regimes + 1)[1:] > 0
        duration = fit_stack(runs, ("log", "clusters"), SERIAL)
        return cls(stops, duration, start, unit, float(runs.values.min()), stopping)

    def latest(self, points: Floats, least: float = 0.5, regime: int | None = None) -> Floats:
        """Return the time that each run has a chance of `least` to reach."""
        mean, variance = (each[:, 0] for each in self.duration.predict(points, least != 0.5))
        lasts = np.maximum(mean - _DOUBT * ndtri(least) * np.sqrt(variance), self.shortest / 2)
        if regime is not None:
            return np.where(self.stopping[regime], self.start + self.unit * lasts, np.inf)
        goes_on = self.stops is not None and 1 - self.stops.chance(points) >= least
        return np.where(goes_on, np.inf, self.start + self.unit * lasts)


def true_ends(points: Floats, last: Integers, recorded: Floats, natural: Mask, grid: Grid) -> Floats:
    """Return when each run ends: infinite if it goes on to the last, and NaN if it was killed at random.

    `natural` marks the runs that are known to have ended of themselves. Other stops are real too, if the
    inputs foretell them.
    """
    stopped, x = last < last.max(), grid.x
    if x[0] >= x[-1] or not stopped.any():
        return np.full(len(last), np.inf)
    if 2 * (natural & stopped).sum() < stopped.sum():
        soon = stopped if stopped.mean() < 0.5 else last <= np.median(last[stopped])
        natural = natural | (Border.if_any(points, soon) is not None)
    natural = natural & ((natural & stopped).sum() >= FEWEST_ON_A_SIDE)
    # If the grid is all that is known of a run, it ended somewhere in the step after its last point.
    ends = np.where(recorded > x[last], recorded, (x[last] + x[np.minimum(last + 1, len(x) - 1)]) / 2)
    by_clock = ~stopped & ((~stopped).sum() >= FEWEST_ON_A_SIDE or not natural.any())
    return np.select([by_clock, natural | ~stopped], [np.inf, ends], np.nan)
