"""The models of one variable's curves: plain or logarithmic, on the runs' own time or aligned."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.curves.gaps import interpolated
from funcclust.surrogate.kernel import Kernel
from funcclust.surrogate.modal import Modal
from funcclust.surrogate.process import TUNED_ON, Forecast, continued
from funcclust.surrogate.timing import Timing, knot_times, moved, refined

_LOG_FLOOR = 0.01  # Of the spread of the values.
_LOG_REACH = 2.0  # How far above the greatest logarithm seen a forecast may go.
_MOST_ALIGNED = 1024
_PHASES = (-1.2247, 1.2247)  # With 0, three equally likely values with the variance of a standard normal.


class Recipe(NamedTuple):
    """Which model to fit."""

    warp: str = ""
    log: bool = False

    def __str__(self) -> str:
        return " ".join(filter(None, ["log" * self.log, self.warp and f"aligned ({self.warp})"])) or "plain"


@dataclass(frozen=True, eq=False)
class Runs:
    """One variable of some runs with distinct inputs. Time goes from 0 to 1, and NaN is not observed."""

    points: Floats
    values: Floats
    x: Floats
    weights: Floats  # The share of real time that each point stands for.
    regimes: Integers
    timings: dict[str, Timing] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Integers) -> "Runs":
        timings = {kind: timing.take(rows) for kind, timing in self.timings.items()}
        return Runs(self.points[rows], self.values[rows], self.x, self.weights, self.regimes[rows], timings)

    def timing(self, kind: str) -> Timing:
        if kind not in self.timings:
            self.timings[kind] = Timing.of(kind, self.values, self.x)
        return self.timings[kind]

    def misses(self, forecast: Forecast) -> Floats:
        """The errors, weighed so that their squares add up to integrals. Gaps give zeros."""
        return np.where(np.isnan(self.values), 0, forecast.mean - self.values) * np.sqrt(self.weights)


Starts = tuple[Kernel, Kernel]  # For the curves, and for their timing.


@dataclass(frozen=True, eq=False)
class Curves:
    """Modes of the curves or of their logarithms, and if they were aligned, modes of their timing."""

    shapes: Modal
    log: Floats  # Empty, or what is subtracted before the logarithm and the greatest logarithm allowed.
    x: Floats
    warp: str = ""
    phases: Modal | None = None
    knots: Floats | None = None  # On the common time,
    common: Floats | None = None  # and the grid of `shapes` on it.

    @classmethod
    def fit(
        cls, recipe: Recipe, runs: Runs, starts: Starts | None, thorough: bool
    ) -> tuple["Curves", Forecast]:
        """Also return each run's forecast from the others."""
        neutral = Kernel.neutral(runs.points.shape[1])
        values, grid, weights, log = runs.values, runs.x, runs.weights, np.empty(0)
        for_shapes, for_phases = starts or (neutral, neutral)
        if recipe.warp:
            phases, own_phases, features = _phases(
                runs.points, runs.timing(recipe.warp), for_phases, thorough
            )
            times = knot_times(recipe.warp, features)
            knots = times.mean(axis=0)
            values, grid, weights = _on_common_time(runs, times, knots)
        if recipe.log:
            floor = min(0, np.nanmin(values)) - _LOG_FLOOR * np.nanstd(values)
            weights = weights * np.square(interpolated(values, grid) - floor).mean(axis=0)
            values = np.log(values - floor)
            log = np.array([floor, np.nanmax(values) + _LOG_REACH])
        if (gaps := np.isnan(values)).any():
            if starts is None:
                counted = weights * (~gaps).mean(axis=0) ** 8 + 1e-300
                few = runs.points[:TUNED_ON], interpolated(values[:TUNED_ON], grid)
                for_shapes = Modal.fit(*few, counted, neutral, False)[0].kernel
            values = continued(values, grid, runs.points, for_shapes)
        shapes, own = Modal.fit(runs.points, values, weights, for_shapes, thorough)
        if not recipe.warp:
            model = cls(shapes, log, runs.x)
            return model, model._raised(own)
        model = cls(shapes, log, runs.x, recipe.warp, phases, knots, grid)
        return model, model._on_own_time(model._raised(own), own_phases, True)

    @property
    def kernel(self) -> Kernel:
        return max(self.shapes.processes, key=lambda process: process.error).kernel

    @property
    def starts(self) -> Starts:
        return self.shapes.kernel, (self.phases or self.shapes).kernel

    def predict(self, points: Floats, spread: bool) -> Forecast:
        shapes = self._raised(self.shapes.predict(points, spread))
        return (
            shapes
            if self.phases is None
            else self._on_own_time(shapes, self.phases.predict(points, True), spread)
        )

    def _raised(self, forecast: Forecast) -> Forecast:
        if not len(self.log):
            return forecast
        values = np.exp(np.minimum(forecast.mean, self.log[1]))
        spread = forecast.variance.shape == values.shape
        return Forecast(values + self.log[0], forecast.variance * values**2 if spread else forecast.variance)

    def _on_own_time(self, shapes: Forecast, phases: Forecast, spread: bool) -> Forecast:
        """Average over what is unknown of the timing, so that a doubtful front is drawn soft."""
        knots, common = self.knots, self.common
        assert knots is not None
        assert common is not None
        times, doubts = knot_times(self.warp, phases.mean), np.sqrt(phases.variance)
        others = [knot_times(self.warp, phases.mean + way * doubts) for way in _PHASES]
        curves = [moved(shapes.mean, common, self.x, knots, each) for each in (times, *others)]
        mean = (curves[0] + curves[1] + curves[2]) / 3
        if not spread:
            return Forecast(mean, shapes.variance)
        by_timing = sum(np.square(curve - mean) for curve in curves) / 3
        return Forecast(mean, moved(shapes.variance, common, self.x, knots, times) + by_timing)


def _phases(points: Floats, timing: Timing, start: Kernel, thorough: bool) -> tuple[Modal, Forecast, Floats]:
    """Any timing that is smooth in the inputs will do, so a run that is cut short takes the forecast."""
    rows = np.flatnonzero(~timing.cut_short | (timing.cut_short.mean() > 0.5))
    model, left_out = Modal.fit(points[rows], timing.features[rows], timing.weights, start, thorough)
    if len(rows) == len(points):
        return model, left_out, timing.features
    forecast = model.predict(points, True)
    features = forecast.mean.copy()
    features[rows], (forecast.mean[rows], forecast.variance[rows]) = timing.features[rows], left_out
    return model, forecast, features


def _on_common_time(runs: Runs, times: Floats, knots: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the aligned curves, their grid, and the length of real time that each point stands for."""
    x, ends = runs.x, np.array([-1e3, 1e3])
    line = np.tile(ends, (len(runs), 1))
    places = moved(line, ends, x, knots, times)  # Of each run's points, on the common time.
    size, step = max(len(x), min(3 * len(x), _MOST_ALIGNED)), len(runs) // 128 + 1
    pooled, even = np.sort(places[::step], axis=None), np.linspace(places.min(), places.max(), 4 * size)
    # Half of the points go where the runs have theirs, and half are spread evenly.
    filled = np.searchsorted(pooled, even) / len(pooled) + np.linspace(0, 1, len(even))
    common = np.interp(np.linspace(filled[0], filled[-1], size), filled, even)
    real = moved(line, ends, common, times, knots)
    seen = ~np.isnan(runs.values)
    first, last = x[seen.argmax(axis=1), None], x[::-1][seen[:, ::-1].argmax(axis=1), None]
    aligned = moved(*refined(interpolated(runs.values, x), x), common, times, knots)
    outside = (real < first - 1e-9) | (real > last + 1e-9)
    outside[np.arange(len(runs)), abs(real - first).argmin(axis=1)] = False
    weights = np.gradient(np.interp(real, x, np.cumsum(runs.weights) - runs.weights / 2), axis=1).mean(axis=0)
    return np.where(outside, np.nan, aligned), common, weights + 1e-6 * weights.max()
