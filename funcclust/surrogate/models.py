"""The models of one variable's curves: plain or logarithmic, on the runs' own time or aligned."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.curves.gaps import interpolated
from funcclust.curves.grid import first_and_last
from funcclust.curves.interpolation import interpolate
from funcclust.surrogate.border import Border
from funcclust.surrogate.kernel import Kernel
from funcclust.surrogate.modal import ModalModel
from funcclust.surrogate.process import TUNED_ON, Forecast, continued
from funcclust.surrogate.timing import Timing, knot_times, refined

_LOG_FLOOR = 0.01  # Before the logarithm, the values are raised by this share of their spread.
_LOG_REACH = 2.0  # A forecast may go this far above the greatest logarithm seen.
_MOST_ALIGNED = 1024
_PHASES = (0, -1.2247, 1.2247)  # These are three equally likely values whose variance is 1.


class Variant(NamedTuple):
    """A kind of model: how it aligns the curves, and whether it takes their logarithm."""

    warp: str = ""
    log: bool = False

    def __str__(self) -> str:
        if self == BY_CLUSTER:
            return "by cluster"
        return " ".join(filter(None, ["log" * self.log, self.warp and f"aligned ({self.warp})"])) or "plain"


PLAIN, BY_CLUSTER = Variant(), Variant("clusters")


@dataclass(frozen=True, eq=False)
class VariableRuns:
    """One variable of some runs with distinct inputs. Time goes from 0 to 1, and NaN is not observed."""

    points: Floats
    values: Floats
    regimes: Integers
    designs: Integers  # Their numbers among all the designs of the campaign.
    x: Floats = field(default_factory=lambda: np.zeros(1))  # A number is a curve of one point.
    weights: Floats = field(default_factory=lambda: np.ones(1))  # Each point's share of real time.
    timings: dict[str, Timing] = field(default_factory=dict)
    # The kernels of the shapes and of the phases, by model and runs. If it `borrows`, they are a leader's.
    kernels: dict[tuple[Variant, bytes], tuple[list[Kernel], list[Kernel]]] = field(default_factory=dict)
    borrows: bool = False
    borders: dict[bytes, tuple[Border, Floats]] = field(default_factory=dict)  # All variables share them.

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Integers) -> "VariableRuns":
        timings = {kind: timing.take(rows) for kind, timing in self.timings.items()}
        by_run = {name: getattr(self, name)[rows] for name in ("points", "values", "regimes", "designs")}
        return replace(self, **by_run, timings=timings)

    @property
    def variance(self) -> float:
        """The error of the mean curve."""
        mean = np.ma.masked_invalid(self.values).mean(axis=0).filled(0)
        return float(np.square(self.misses(Forecast(mean, mean))).sum() / len(self)) + 1e-300

    def border(self, rows: Integers, sides: Mask) -> tuple[Border, Floats]:
        """Return the border among some runs, and their chances according to the others."""
        if (key := self.designs[rows].tobytes() + sides.tobytes()) not in self.borders:
            self.borders[key] = Border.fit(self.points[rows], sides)
        return self.borders[key]

    def timing(self, kind: str) -> Timing:
        if kind not in self.timings:
            self.timings[kind] = Timing.of(kind, self.values, self.x)
        return self.timings[kind]

    def misses(self, forecast: Forecast) -> Floats:
        """Return the errors, weighted so that their squares add up to integrals. Gaps give zeros."""
        return np.where(np.isnan(self.values), 0, forecast.mean - self.values) * np.sqrt(self.weights)


Starts = tuple[Kernel, Kernel]  # Tuning starts from these, for the curves and for their timing.


@dataclass(frozen=True, eq=False)
class CurveModel:
    """Modes of the curves or of their logarithms, and if they were aligned, modes of their timing."""

    shapes: ModalModel
    log_limits: Floats  # What is subtracted before the logarithm, and the greatest one allowed; or empty.
    x: Floats
    warp: str = ""
    phases: ModalModel | None = None
    knots: Floats | None = None  # The knots of the warps, on the common time.
    common_grid: Floats | None = None  # The grid of `shapes`, on the common time.

    @classmethod
    def fit(
        cls, variant: Variant, runs: VariableRuns, starts: Starts | None, thorough: bool
    ) -> tuple["CurveModel", Forecast]:
        """Return the model, and each run's forecast from the others."""
        neutral = Kernel.neutral(runs.points.shape[1])
        values, grid, weights = runs.values, runs.x, runs.weights
        key = variant, runs.designs.tobytes()
        lent, lent_phases = runs.kernels.get(key, ([], [])) if runs.borrows else ([], [])
        for_shapes, for_phases = starts or (lent[0] if lent else neutral, neutral)
        phases, log = None, np.empty(0)
        if variant.warp:
            timing = runs.timing(variant.warp)
            phases, own_phases, features = _phases(runs.points, timing, for_phases, thorough, lent_phases)
            times = knot_times(variant.warp, features)
            knots = times.mean(axis=0)
            values, grid, weights = _on_common_time(runs, times, knots)
        if variant.log:
            floor = np.nanmin(values, initial=0) - _LOG_FLOOR * (np.nanstd(values) or 1)
            weights = weights * np.square(interpolated(values, grid) - floor).mean(axis=0)
            values = np.log(values - floor)
            log = np.array([floor, np.nanmax(values) + _LOG_REACH])
        if (gaps := np.isnan(values)).any():
            if starts is None and not lent:
                counted = weights * (~gaps).mean(axis=0) ** 8 + 1e-300
                few = runs.points[:TUNED_ON], interpolated(values[:TUNED_ON], grid)
                for_shapes = ModalModel.fit(*few, counted, neutral, False)[0].kernels[0]
            values = continued(values, grid, runs.points, for_shapes)
        shapes, own = ModalModel.fit(runs.points, values, weights, for_shapes, thorough, lent)
        if not runs.borrows:
            runs.kernels[key] = shapes.kernels, phases.kernels if phases else []
        if not variant.warp:
            model = cls(shapes, log, runs.x)
            return model, model._exponentiated(own)
        model = cls(shapes, log, runs.x, variant.warp, phases, knots, grid)
        return model, model._on_own_time(model._exponentiated(own), own_phases, True)

    @property
    def variant(self) -> Variant:
        return Variant(self.warp, len(self.log_limits) > 0)

    @property
    def kernel(self) -> Kernel:
        """The kernel that tells most about where the model errs."""
        return self.shapes.worst.kernel

    @property
    def starts(self) -> Starts:
        return self.shapes.kernels[0], (self.phases or self.shapes).kernels[0]

    def predict(self, points: Floats, spread: bool) -> Forecast:
        shapes = self._exponentiated(self.shapes.predict(points, spread))
        if self.phases is None:
            return shapes
        return self._on_own_time(shapes, self.phases.predict(points, True), spread)

    def _exponentiated(self, forecast: Forecast) -> Forecast:
        if not len(self.log_limits):
            return forecast
        floor, greatest = self.log_limits
        values = np.exp(np.minimum(forecast.mean, greatest))
        spread = forecast.variance.shape == values.shape
        return Forecast(values + floor, forecast.variance * values**2 if spread else forecast.variance)

    def _on_own_time(self, shapes: Forecast, phases: Forecast, spread: bool) -> Forecast:
        """Undo the alignment. Averaging over the uncertain timing smooths a front that is in doubt."""
        knots, common = cast(Floats, self.knots), cast(Floats, self.common_grid)
        deviations = np.sqrt(phases.variance)
        times = (knot_times(self.warp, phases.mean + way * deviations) for way in _PHASES)
        places = [interpolate(self.x, each, knots, extend=True) for each in times]
        curves = [interpolate(each, common, shapes.mean) for each in places]
        mean = (curves[0] + curves[1] + curves[2]) / 3
        if not spread:
            return Forecast(mean, shapes.variance)
        by_timing = sum(np.square(curve - mean) for curve in curves) / 3
        return Forecast(mean, interpolate(places[0], common, shapes.variance) + by_timing)


def _phases(
    points: Floats, timing: Timing, start: Kernel, thorough: bool, lent: list[Kernel]
) -> tuple[ModalModel, Forecast, Floats]:
    """Return the model of the timing, each run's forecast from the others, and the timing to align by."""
    # Any timing that is smooth in the inputs will do, so a run that is cut short takes its forecast.
    rows = np.flatnonzero(~timing.cut_short | (timing.cut_short.mean() > 0.5))
    known = points[rows], timing.features[rows], timing.weights
    model, left_out = ModalModel.fit(*known, start, thorough, lent, is_timing=True)
    forecast = model.predict(points, True)
    features = forecast.mean.copy()
    features[rows] = timing.features[rows]
    forecast.mean[rows], forecast.variance[rows] = left_out
    return model, forecast, features


def _on_common_time(runs: VariableRuns, times: Floats, knots: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the aligned curves, their grid, and the length of real time that each point stands for."""
    x = runs.x
    places = interpolate(x, times, knots, extend=True)  # These are each run's points on the common time.
    size = max(len(x), min(3 * len(x), _MOST_ALIGNED))
    step = len(runs) // 128 + 1
    seen = ~np.isnan(runs.values)
    pooled, reached = np.sort(places[::step][seen[::step]]), places[seen]
    even = np.linspace(reached.min(), reached.max(), 4 * size)
    # Half of the points go where the runs have theirs, and half are spread evenly.
    filled = np.searchsorted(pooled, even) / len(pooled) + np.linspace(0, 1, len(even))
    common = np.interp(np.linspace(filled[0], filled[-1], size), filled, even)
    real = interpolate(common, knots, times, extend=True)
    first, last = (x[end, None] for end in first_and_last(seen))
    aligned = interpolate(real, *refined(interpolated(runs.values, x), x))
    outside = (real < first - 1e-9) | (real > last + 1e-9)
    outside[np.arange(len(runs)), abs(real - first).argmin(axis=1)] = False
    weights = np.gradient(np.interp(real, x, np.cumsum(runs.weights) - runs.weights / 2), axis=1).mean(axis=0)
    return np.where(outside, np.nan, aligned), common, weights + 1e-6 * weights.max()
