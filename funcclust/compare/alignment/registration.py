"""The public side of alignment: curves of any kind in, and an `Alignment` out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats, check_memory, cut
from funcclust.compare.alignment.warps import Speeds, WarpFamily
from funcclust.compare.views.smoothing import best_width, smoothed
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import as_source
from funcclust.curves.clock import clock
from funcclust.curves.gaps import interpolated, usable
from funcclust.curves.geometry import observed_mean
from funcclust.curves.grid import Grid
from funcclust.curves.interpolation import interpolate
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.source import Layout

METHODS = ("elastic", "shift", "affine")
_MOST_STEPS, _FEWEST_POINTS = 512, 4
_WIDER = 1.5  # Slopes need more smoothing than values do.
_LEARNT_FROM, _CURVES_A_TASK = 256, 128
_TEMPLATE_ROUNDS, _STEPS_A_ROUND, _FINAL_STEPS = 3, 4, 8


@dataclass(frozen=True, eq=False)
class _Registrar:
    """The template and the settings that are needed to find the warp of any curve."""

    layout: Layout
    family: WarpFamily
    scales: Floats  # The factor on each variable.
    width: float  # The width of the smoothing, as a share of the span.
    target: Floats | None = None  # The template, as roots of slopes.

    @property
    def x(self) -> Floats:
        """The grid, from 0 to 1."""
        return clock(self.layout.grid.x)[0]

    def on_steps(self, values: Floats) -> Floats:
        """Return (n, n_variables, n_points) values on equal steps. A curve is held beyond its ends."""
        filled = np.nan_to_num(interpolated(values, self.x))
        return interpolate(self.family.times, self.x, filled)

    def speeds(self, values: Floats) -> Speeds:
        steps = smoothed(self.on_steps(values), Grid(self.family.times), self.width)
        return Speeds.of(steps * self.scales[:, None], self.family)

    def with_template(self, values: Floats) -> "_Registrar":
        """Start from the curve nearest to all others, and average the curves that are registered to it."""
        speeds, family = self.speeds(values), self.family
        roots = speeds.roots()
        ranked = np.sort(roots, axis=2).reshape(len(roots), -1)  # Sorting takes the timing out.
        target = roots[np.square(ranked - np.median(ranked, axis=0)).sum(axis=1).argmin()]
        for turn in range(_TEMPLATE_ROUNDS):
            if turn == 0 or family.method != "affine":  # That search is slow, and one is enough.
                coefficients = speeds.start(target)
            coefficients = speeds.refined(coefficients, target, _STEPS_A_ROUND)
            # The template takes the mean timing, so that the warps average to none.
            warps = family.warps(coefficients)
            centring = _inverse(warps.mean(axis=0), family.times)
            coefficients = family.closest(interpolate(centring, family.times, warps, extend=True))
            target = speeds.roots(coefficients).mean(axis=0)
        return replace(self, target=target)

    def warps(self, values: Floats, threads: Threads) -> Floats:
        """Return each curve's warp at the points of the grid, from 0 to 1."""
        x, target = self.x, self.target
        assert target is not None

        def register(span: tuple[int, int]) -> Floats:
            some = values[slice(*span)]
            speeds, moves = self.speeds(some), (np.fmax.reduce(some, 2) > np.fmin.reduce(some, 2)).any(axis=1)
            warps = self.family.warps(speeds.refined(speeds.start(target), target, _FINAL_STEPS))
            return np.where(moves[:, None], interpolate(x, self.family.times, warps, extend=True), x)

        return np.vstack(threads.map(register, cut(len(values), _CURVES_A_TASK)))


def _at(values: Floats, x: Floats, times: Floats) -> Floats:
    """Return curves on the grid `x` at each run's own times. A gap goes to the times nearest to it."""
    found = interpolate(times, x, interpolated(values, x))
    if np.isnan(values.sum()):
        found[interpolate(times, x, 1.0 * np.isnan(values)) > 0.5] = np.nan
    return found


def _inverse(warps: Floats, x: Floats) -> Floats:
    return interpolate(x, warps, x, extend=True)


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """Curves that were aligned in time with a template, and the warps that did it. See `funcclust.align`.

    Attributes
    ----------
    curves
        The aligned curves, shaped like those given: ``curves[i](t) = X[i](warps[i](t))``. Where a shift looks
        beyond the end of a run, its last value is held.
    warps
        (n_curves, n_points): the time in each run that matches each time of the template, in the units of
        the grid, or in days from the first date. Every warp is increasing. A curve without values has NaN.
    template
        The mean of the aligned curves.
    timing_share, amplitude_share
        The shares of the variance that come from timing and from amplitude. The first is the variance of the
        template under each run's warp, and the second is what remains among the aligned curves. They sum to
        1, or are NaN if the curves do not vary.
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
        if np.isnan(self.timing_share):
            return f"Alignment of {len(self.warps):,} curves that do not vary."
        method = self._registrar.family.method.capitalize()
        return (
            f"{method} alignment of {len(self.warps):,} curves: {self.timing_share:.0%} of the variance is "
            f"timing, and {self.amplitude_share:.0%} amplitude."
        )

    def transform(self, X: Any, grid: Any = None, *, n_jobs: int | None = None) -> "Alignment":
        """Align new curves to the same template."""
        values = _values(X, grid, self._registrar.layout)[0]
        with Threads(n_jobs) as threads:
            return _aligned(self._registrar, values, threads, self.template)

    def apply(self, X: Any) -> Floats:
        """Align other curves of the same runs, such as another variable, with the warps already found."""
        return self._through(X, self._unit_warps)

    def undo(self, X: Any = None) -> Floats:
        """Put aligned curves back on each run's own time.

        `X` is by default this alignment's `curves`. A single curve, such as the template, is warped once for
        each run.
        """
        return self._through(self.curves if X is None else X, _inverse(self._unit_warps, self._registrar.x))

    @property
    def _unit_warps(self) -> Floats:
        x, real = self._registrar.x, self._registrar.layout.grid.x
        way = np.sign(real[-1] - real[0])
        return np.where(np.isnan(self.warps), x, interpolate(way * self.warps, way * real, x, extend=True))

    def _through(self, X: Any, warps: Floats) -> Floats:
        single = np.shape(X) == self.template.shape and np.shape(X) != self.curves.shape
        values, layout = _values(np.asarray(X)[None] if single else X, None, None)
        if len(values) not in (1, len(warps)) or values.shape[2] != warps.shape[1]:
            raise ValueError(
                f"The alignment has {len(warps)} warps of {warps.shape[1]} points, but X has {len(values)} "
                f"curves of {values.shape[2]} points. Give one curve for each warp, on the same grid."
            )
        values = np.broadcast_to(values, (len(warps), *values.shape[1:]))
        return layout.as_given(_at(values, self._registrar.x, warps).reshape(len(warps), -1))


def align(
    X: Any, method: str = "elastic", *, grid: Any = None, template: Any = None, n_jobs: int | None = None
) -> Alignment:
    """Register curves to a template with smooth, increasing warps of time.

    Curves are matched by their slopes, so their levels and sizes do not disturb the timing. Noise is smoothed
    to find the warps, but stays in the aligned curves. All variables of a run share one warp. A partial curve
    is matched on what was observed, and keeps its gaps. On a logarithmic or very uneven grid, the warps are
    fitted against the number of the point instead of its time.

    Parameters
    ----------
    X
        Curves in any form that the estimators take, except a list of blocks.
    method : {"elastic", "shift", "affine"}
        "elastic" allows any smooth warp that keeps the start and the end in place. "shift" allows only a
        delay, and "affine" a delay and a uniform stretch.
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
    few = values[good[:: len(good) // _LEARNT_FROM + 1]]
    family = WarpFamily(method, min(clock(layout.grid.x)[1], _MOST_STEPS))
    registrar = _Registrar(layout, family, np.ones(len(layout.variables)), 0.0)
    scales = _scales(steps := registrar.on_steps(few))
    width = _WIDER * best_width(steps[:, scales > 0], Grid(family.times))
    registrar = replace(registrar, scales=scales, width=width)
    with Threads(n_jobs) as threads:
        if template is None:
            return _aligned(registrar.with_template(few), values, threads, None)
        given = _values(np.asarray(template, float)[None], None, layout)[0]
        registrar = replace(registrar, target=registrar.speeds(given).roots()[0])
        return _aligned(registrar, values, threads, layout.as_given(given.reshape(1, -1))[0])


def _scales(values: Floats) -> Floats:
    """Give the variables equal swings, less the noise in each, which tells nothing of timing."""
    swings, noises = np.median(np.ptp(values, axis=2), axis=0), np.square(np.diff(values, 2)).mean(axis=2) / 6
    signals = (1 - 1.5 * np.median(noises / (values.var(axis=2) + 1e-300), axis=0)).clip(0)
    scales = (signals if signals[swings > 0].any() else 1) / np.where(swings > 0, swings, np.inf)
    return scales if scales.any() else np.ones(len(swings))


def _values(X: Any, grid: Any, layout: Layout | None) -> tuple[Floats, Layout]:
    curves = SourceCurves(as_source(X, grid), layout)
    check_memory(48 * len(curves) * curves.layout.size, f"Aligning {len(curves):,} curves")
    return curves.layout.unflatten(curves.raw(slice(None))).astype(float, copy=False), curves.layout


def _aligned(registrar: _Registrar, values: Floats, threads: Threads, template: Floats | None) -> Alignment:
    layout, x = registrar.layout, registrar.x
    good = usable(values.reshape(len(values), -1), layout)
    values = values if good.all() else np.where(good[:, None, None], values, np.nan)
    warps = registrar.warps(values, threads)
    curves = _at(values, x, warps)
    mean = observed_mean(curves.reshape(len(curves), -1).T, np.ones(len(curves))).reshape(layout.shape)
    few = np.flatnonzero(good)[:: good.sum() // 2048 + 1]
    some = curves[few]
    timed = _at(np.broadcast_to(mean, some.shape), x, _inverse(warps[few], x))
    weights = np.outer(np.square(registrar.scales), layout.grid.weights)
    offsets = (each - observed_mean(each.T, np.ones(len(few))).T for each in (timed, some))
    timing, amplitude = (np.nansum(np.square(each) * weights) for each in offsets)
    varies = timing + amplitude > 1e-20 * np.nansum(np.square(some) * weights)
    share = float(timing / (timing + amplitude)) if varies else np.nan
    times = np.where(good[:, None], interpolate(warps, x, layout.grid.x, extend=True), np.nan)
    if template is None:
        template = layout.as_given(mean.reshape(1, -1))[0]
    aligned = layout.as_given(curves.reshape(len(curves), -1))
    return Alignment(aligned, times, template, share, 1 - share, layout.grid.values, registrar)
