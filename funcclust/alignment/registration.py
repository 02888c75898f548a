"""The public side of alignment: curves of any kind in, and an `Alignment` out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from funcclust.alignment.warps import Family, Speeds, inverse, sampled
from funcclust.arrays import Array, Floats, check_memory
from funcclust.compiled.threads import Threads
from funcclust.curves.accepted import as_source
from funcclust.curves.geometry import observed_mean
from funcclust.curves.grid import Grid
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.source import Layout, cut
from funcclust.curves.status import usable
from funcclust.views.smoothing import best_width, smoothed

METHODS = ("elastic", "shift", "affine")
_MOST_STEPS, _FEWEST_POINTS = 512, 4
_WIDER = 1.5  # Slopes need more smoothing than values do.
_LEARNT_FROM, _CURVES_A_TASK = 256, 128
_TEMPLATE_ROUNDS, _STEPS_A_ROUND, _FINAL_STEPS = 3, 4, 8


@dataclass(frozen=True, eq=False)
class _Registrar:
    """What it takes to find the warp of any curve."""

    layout: Layout
    family: Family
    scales: Floats  # The factor on each variable.
    width: float  # Of the smoothing, as a share of the span.
    target: Floats | None = None  # The template, as roots of slopes.

    @property
    def x(self) -> Floats:
        """The grid, from 0 to 1."""
        x = self.layout.grid.x
        return np.asarray((x - x[0]) / (x[-1] - x[0]))

    def on_steps(self, values: Floats) -> Floats:
        """Return (n, n_variables, n_points) values on equal steps. A curve is held beyond its ends."""
        if np.isfinite(values).all():
            return at(values, self.x, np.tile(self.family.times, (len(values), 1)))
        lines = values.reshape(-1, values.shape[2])
        found = [
            np.interp(self.family.times, self.x[seen], line[seen]) if seen.any() else 0 * self.family.times
            for line, seen in zip(lines, np.isfinite(lines), strict=True)
        ]
        return np.reshape(found, (*values.shape[:2], -1))

    def speeds(self, values: Floats) -> Speeds:
        steps = smoothed(self.on_steps(values), Grid(self.family.times), self.width)
        return Speeds.of(steps * self.scales[:, None], self.family)

    def taught(self, values: Floats) -> "_Registrar":
        """Start from the curve nearest to all others, and average the curves that are registered to it."""
        speeds, family = self.speeds(values), self.family
        roots = speeds.roots()
        ranked = np.sort(roots, axis=2).reshape(len(roots), -1)  # Sorting takes the timing out.
        target = roots[np.square(ranked - np.median(ranked, axis=0)).sum(axis=1).argmin()]
        for _ in range(_TEMPLATE_ROUNDS):
            coefficients = speeds.refined(speeds.start(target), target, _STEPS_A_ROUND)
            # The template takes the mean timing, so that the warps average to none.
            warps = family.warps(coefficients)
            centring = inverse(warps.mean(axis=0, keepdims=True), family.times)[0]
            target = speeds.roots(family.closest(extended(warps, family.times, centring))).mean(axis=0)
        return replace(self, target=target)

    def warps(self, values: Floats, threads: Threads) -> Floats:
        """Return each curve's warp at the points of the grid, from 0 to 1."""
        target = self.target
        assert target is not None

        def register(span: tuple[int, int]) -> Floats:
            some = values[slice(*span)]
            speeds, moves = self.speeds(some), (np.fmax.reduce(some, 2) > np.fmin.reduce(some, 2)).any(axis=1)
            warps = self.family.warps(speeds.refined(speeds.start(target), target, _FINAL_STEPS))
            return np.where(moves[:, None], extended(warps, self.family.times, self.x), self.x)

        return np.vstack(threads.map(register, cut(len(values), _CURVES_A_TASK)))


def at(values: Floats, x: Floats, times: Floats) -> Floats:
    """Interpolate curves on the rising grid `x`, each at its own times. Ends are held."""
    return sampled(values, np.interp(times, x, np.linspace(0, 1, len(x))))


def extended(warps: Floats, steps: Floats, times: Floats) -> Floats:
    """Evaluate warps that are known on equal `steps`. Beyond those they go on in a straight line."""
    left = np.clip(np.searchsorted(steps, times) - 1, 0, len(steps) - 2)
    return np.asarray(
        warps[:, left] + (times - steps[left]) / (steps[1] - steps[0]) * (warps[:, left + 1] - warps[:, left])
    )


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """Curves on the time of a template. Make one with `funcclust.align`.

    Attributes
    ----------
    curves
        The aligned curves, shaped like those given: ``curves[i](t) = X[i](warps[i](t))``. Where a shift looks
        beyond the end of a run, its last value is held.
    warps
        (n_curves, n_points): the time in each run that matches each time of the template, in the units of
        the grid, or in days from the first date. Each rises. A curve without values has NaN.
    template
        The mean of the aligned curves.
    timing_share, amplitude_share
        How much of the variance the warps make of the template alone, and how much is left among the aligned
        curves. They sum to 1.
    grid
        The grid of the curves.
    """

    curves: Floats
    warps: Floats
    template: Floats
    timing_share: float
    amplitude_share: float
    grid: Array
    _registrar: _Registrar

    def __repr__(self) -> str:
        shares = (
            f"{self.timing_share:.0%} of the variance is timing, and {self.amplitude_share:.0%} amplitude"
        )
        return (
            f"{self._registrar.family.method.capitalize()} alignment of {len(self.warps):,} curves: {shares}."
        )

    def transform(self, X: Any, grid: Any = None, *, n_jobs: int | None = None) -> "Alignment":
        """Align new curves to the same template."""
        with Threads(n_jobs) as threads:
            return _aligned(
                self._registrar, _values(X, grid, self._registrar.layout)[0], threads, self.template
            )

    def apply(self, X: Any) -> Floats:
        """Put these warps on other curves of the same runs, such as another variable."""
        return self._through(X, self._unit_warps)

    def undo(self, X: Any = None) -> Floats:
        """Put aligned curves back on each run's own time. By default these; one curve stands for all runs."""
        return self._through(self.curves if X is None else X, inverse(self._unit_warps, self._registrar.x))

    @property
    def _unit_warps(self) -> Floats:
        x = self._registrar.layout.grid.x
        return np.where(np.isnan(self.warps), self._registrar.x, (self.warps - x[0]) / (x[-1] - x[0]))

    def _through(self, X: Any, warps: Floats) -> Floats:
        single = np.shape(X) == self.template.shape and np.shape(X) != self.curves.shape
        values, layout = _values(np.asarray(X)[None] if single else X, None, None)
        if len(values) not in (1, len(warps)) or values.shape[2] != warps.shape[1]:
            raise ValueError(
                f"There are {len(warps)} warps of {warps.shape[1]} points. Give as many curves and points."
            )
        values = np.broadcast_to(values, (len(warps), *values.shape[1:]))
        return layout.as_given(at(values, self._registrar.x, warps).reshape(len(warps), -1))


def align(
    X: Any, method: str = "elastic", *, grid: Any = None, template: Any = None, n_jobs: int | None = None
) -> Alignment:
    """Register curves to a template with smooth, increasing warps of time.

    Curves are matched by their slopes, so their levels and sizes do not disturb the timing. Noise is smoothed
    for the search alone. Several variables share one warp. A partial curve is matched by what was observed,
    and keeps its gaps.

    Parameters
    ----------
    X
        Curves in any form that the estimators take, but for a list of blocks.
    method : {"elastic", "shift", "affine"}
        Any smooth warp that keeps both ends; a delay; or a delay and a stretch.
    template
        One curve to align to. By default the mean of the aligned curves, with their mean timing.

    Examples
    --------
    >>> t = np.linspace(0, 10, 201)
    >>> found = align(np.exp(-np.square(t - np.array([[4], [5], [6]]))), "shift", grid=t)
    >>> (found.warps[:, 0].round(1) + 0).tolist()
    [-1.0, 0.0, 1.0]
    """
    if method not in METHODS:
        raise ValueError(f"method is {method!r}. Choose among {METHODS}.")
    values, layout = _values(X, grid, None)
    good = np.flatnonzero(usable(values.reshape(len(values), -1), layout))
    if len(layout.grid) < _FEWEST_POINTS or not len(good):
        raise ValueError(f"There is no curve of {_FEWEST_POINTS} or more points to align.")
    gaps = np.isnan(values[good]).sum(axis=(1, 2))
    good = good[gaps <= np.median(gaps)]
    few, steps = (
        values[good[:: len(good) // _LEARNT_FROM + 1]],
        np.diff(layout.grid.x) / np.ptp(layout.grid.x),
    )
    family = Family(
        method, int(np.clip(round(1 / np.quantile(abs(steps), 0.25)) + 1, _FEWEST_POINTS, _MOST_STEPS))
    )
    registrar = _Registrar(layout, family, np.ones(len(layout.variables)), 0.0)
    held = registrar.on_steps(few)
    swings = np.median(np.ptp(held, axis=2), axis=0)
    scales = (
        np.divide(1, swings, out=np.zeros(len(swings)), where=swings > 0)
        if swings.any()
        else np.ones(len(swings))
    )
    registrar = replace(registrar, scales=scales, width=_WIDER * best_width(held, Grid(family.times)))
    with Threads(n_jobs) as threads:
        if template is None:
            return _aligned(registrar.taught(few), values, threads, None)
        given = _values(np.asarray(template, float)[None], None, layout)[0]
        registrar = replace(registrar, target=registrar.speeds(given).roots()[0])
        return _aligned(registrar, values, threads, layout.as_given(given.reshape(1, -1))[0])


def _values(X: Any, grid: Any, layout: Layout | None) -> tuple[Floats, Layout]:
    curves = SourceCurves(as_source(X, grid), layout)
    check_memory(48 * len(curves) * curves.layout.size, f"Aligning {len(curves):,} curves")
    return curves.layout.unflatten(curves.raw(slice(None))).astype(float, copy=False), curves.layout


def _aligned(registrar: _Registrar, values: Floats, threads: Threads, template: Floats | None) -> Alignment:
    layout, x = registrar.layout, registrar.x
    warps, good = registrar.warps(values, threads), usable(values.reshape(len(values), -1), layout)
    with np.errstate(invalid="ignore"):
        curves = np.where(good[:, None, None], at(values, x, warps), np.nan)
    mean = observed_mean(curves.reshape(len(curves), -1).T, np.ones(len(curves))).reshape(layout.shape)
    few = np.flatnonzero(good)[:: good.sum() // 2048 + 1]
    timed = (
        at(np.broadcast_to(mean, curves[few].shape), x, inverse(warps[few], x)) if len(few) else curves[few]
    )
    weights = np.outer(np.square(registrar.scales), layout.grid.weights)
    timing, amplitude = (np.nansum(np.square(some - _mean(some)) * weights) for some in (timed, curves[few]))
    share = float(timing / (timing + amplitude)) if timing + amplitude else 0.0
    return Alignment(
        layout.as_given(curves.reshape(len(curves), -1)),
        np.where(good[:, None], layout.grid.x[0] + warps * (layout.grid.x[-1] - layout.grid.x[0]), np.nan),
        layout.as_given(mean.reshape(1, -1))[0] if template is None else template,
        share,
        1 - share,
        layout.grid.values,
        registrar,
    )


def _mean(curves: Floats) -> Floats:
    return np.asarray(np.nansum(curves, axis=0) / np.maximum((~np.isnan(curves)).sum(axis=0), 1))
