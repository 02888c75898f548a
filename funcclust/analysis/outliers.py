"""Odd runs, with the reason: far from the centre, rougher than the cluster, or beyond its extremes."""

import numpy as np

from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.bases.families import Cosine
from funcclust.bases.projection import Projection
from funcclust.curves.geometry import column_median
from funcclust.model.profiles import Profiles
from funcclust.selection.isolation import LEAST_REGIME

DISTANCE, RESIDUAL, HIGH, LOW = range(4)
_SMOOTH_TERMS = 64  # What this many cosines leave of a curve is its fine detail.
# A fence lies this many times the gap from the median to the 90% point above the median. That is
# 5.1 deviations of a bell, and one draw in 1,200 of an exponential law.
_FENCE = 4.0
_GAP = 2.0  # An odd curve's signal is this many times that of any curve in its cluster's unbroken tail.
_RAREST = 25  # What more than one curve in this many does is part of the cluster.
_FEW_IN_ALL = 20  # Fewer runs are each a case of their own. Only what goes beyond all of them is odd.
_FEW = 10  # A cluster of fewer curves is given at least the spread of all clusters together.


class Fences:
    """What is usual in each cluster, for each signal and variable."""

    def __init__(self, profiles: Profiles, noise: Floats) -> None:
        self.centers, self.geometry = profiles.centers, profiles.geometry
        layout = self.layout = self.geometry.layout
        n_terms = min(_SMOOTH_TERMS, max(1, len(layout.grid) // 3))
        self._smooth = Projection.build(Cosine(), n_terms, layout, self.centers)
        self._quadrature = layout.grid.weights * (self.geometry.windows >= 0).reshape(layout.shape)
        labels, sample = np.maximum(profiles.labels, 0), profiles.sample
        signals = self.signals(sample.values, profiles.features, sample.extremes, labels)
        self.usual, gaps, reaches, sizes = _by_cluster(signals, profiles)
        gaps = _widened(gaps, sizes, signals - self.usual[labels])
        margins = (1 + 2 / np.sqrt(np.maximum(sizes, 1))) * np.fmax(_FENCE * gaps, reaches)
        self.margins = np.where(sizes > 0, np.fmax(margins, self._least_margins(profiles, noise)), np.inf)

    def _least_margins(self, profiles: Profiles, noise: Floats) -> Floats:
        """A tight cluster must not make a trifle look odd."""
        usual, length = self.usual, np.sqrt(self.layout.grid.weights.sum())
        trifle = np.fmax(0.01 * self._overall_spread(profiles.features), 3 * noise * length)
        least = np.empty_like(usual)
        least[:, DISTANCE] = np.fmax(usual[:, DISTANCE], trifle)
        least[:, RESIDUAL] = np.fmax(np.fmax(usual[:, RESIDUAL], usual[:, DISTANCE] / 4), trifle)
        ranges = usual[:, HIGH] + usual[:, LOW]
        trifling_height = np.fmax(trifle / length, 1e-6 * np.abs(usual[:, HIGH]))
        least[:, HIGH] = least[:, LOW] = np.fmax(ranges / 2, trifling_height)
        return least

    def _overall_spread(self, features: Floats) -> Floats:
        """Return, for each variable, the distance from the median curve that holds 90% of all curves."""
        if not len(features):
            return np.zeros(len(self.layout.variables))
        norms = self._norms(features - column_median(features))
        return np.asarray(np.nan_to_num(np.quantile(norms, 0.9, axis=0, method="lower")))

    def signals(self, raw: Floats, features: Floats, extremes: Floats, labels: Integers) -> Floats:
        """Return (n, 4, n_variables) signals, each the larger the odder."""
        signals = np.empty((len(raw), 4, len(self.layout.variables)))
        offsets = features - self.centers[labels]
        signals[:, DISTANCE] = self._norms(offsets)
        if np.isnan(offsets.sum()) or not self._quadrature.all():
            signals[:, RESIDUAL] = self._norms(self._roughness(features, offsets, labels))
        else:
            signals[:, RESIDUAL] = np.sqrt(self._smooth.tails(features))
        values = self.layout.unflatten(raw)
        signals[:, HIGH] = np.fmax(np.fmax.reduce(values, axis=2), extremes[..., 1])
        signals[:, LOW] = -np.fmin(np.fmin.reduce(values, axis=2), extremes[..., 0])
        return signals

    def reasons(
        self, raw: Floats, features: Floats, extremes: Floats, labels: Integers, trimmed: Mask
    ) -> Array:
        """Return each curve's reasons as text, strongest first; empty for a usual curve."""
        signals = self.signals(raw, features, extremes, labels)
        with np.errstate(invalid="ignore", divide="ignore"):
            excess = np.nan_to_num((signals - self.usual[labels]) / self.margins[labels], posinf=1e300)
        reasons = np.full(len(raw), "", object)
        for i in np.flatnonzero(trimmed | (excess > 1).any(axis=(1, 2))):
            curve = raw[i : i + 1], features[i : i + 1], extremes[i], labels[i : i + 1]
            reasons[i] = "; ".join(
                self._describe(signal, variable, signals[i, signal, variable], *curve)
                for signal, variable in self._culprits(features[i], signals[i], excess[i])
            )
        return reasons

    def _culprits(self, features: Floats, signals: Floats, excess: Floats) -> list[tuple[int, int]]:
        """Return one curve's signals that pass their fence, strongest first, each with its variable."""
        worst = [(signal, int(excess[signal].argmax())) for signal in np.argsort(-excess.max(axis=1))]
        found = [pair for pair in worst if excess[pair] > 1]
        if not found:  # Trimmed, though within every fence.
            found = [(DISTANCE, int(np.argmax(signals[DISTANCE] * self.geometry.scales)))]
        return [
            (signal, self._strangest(features, variable) if signal == DISTANCE else variable)
            for signal, variable in found
        ]

    def _strangest(self, features: Floats, otherwise: int) -> int:
        """Return the variable that fits no cluster. One bad variable can drag a run away from its own."""
        with np.errstate(invalid="ignore", divide="ignore"):
            distances = self._norms(features - self.centers)
            excess = (distances - self.usual[:, DISTANCE]) / self.margins[:, DISTANCE]
        least = np.nan_to_num(excess).min(axis=0)
        return int(least.argmax()) if least.max() > 1 else otherwise

    def _norms(self, offsets: Floats) -> Floats:
        values = self.layout.unflatten(offsets)
        squares: Floats = np.einsum("ivp,ivp,vp->iv", values, values, self._quadrature)
        if np.isnan(squares).any():
            squares = np.nansum(np.square(values) * self._quadrature, axis=2)
        return np.sqrt(squares)

    def _roughness(self, features: Floats, offsets: Floats, labels: Integers) -> Floats:
        """Return what a few smooth terms leave of each curve. A gap follows the centre, without a step."""
        whole = features.astype(np.float64)
        if len(holed := np.flatnonzero(np.isnan(offsets.sum(axis=1)))):
            centers = _hold(self.layout.unflatten(self.centers[labels[holed]]))
            filled = centers + _hold(self.layout.unflatten(features[holed]) - centers)
            whole[holed] = filled.reshape(len(holed), -1)
        whole -= self._smooth.decode(self._smooth.encode(whole))
        whole[holed] += 0 * features[holed]  # Puts the gaps back.
        return whole

    def _describe(
        self,
        signal: int,
        variable: int,
        value: float,
        raw: Floats,
        features: Floats,
        extremes: Floats,
        label: Integers,
    ) -> str:
        layout, usual = self.layout, self.usual[label[0], signal, variable]
        name, grid = layout.variables[variable], layout.grid
        if signal in (HIGH, LOW):
            sign, verb = (1, "peaks at") if signal == HIGH else (-1, "falls to")
            when = extremes[variable, 3 if signal == HIGH else 2]
            when = grid.x[np.nanargmax(sign * layout.unflatten(raw)[0, variable])] if np.isnan(when) else when
            unit = f" {layout.units[variable]}".rstrip()
            fact = f"{name} {verb} {sign * value:.4g}{unit} at {grid.describe(when)}"
            return f"extreme: {fact} (usually {sign * usual + 0:.4g})"
        offsets = features - self.centers[label]
        shown = offsets if signal == DISTANCE else self._roughness(features, offsets, label)
        when = grid.x[np.nan_to_num(np.abs(layout.unflatten(shown)[0, variable])).argmax()]
        times = f"{value / usual:.3g} times" if value < 999 * usual else "far more than"
        what = "distance: {} lies {} the usual distance from the centre"
        if signal == RESIDUAL:
            what = "residual: {} has {} the usual fine detail"
        return f"{what.format(name, times)}, most at {grid.describe(when)}"


def _by_cluster(signals: Floats, profiles: Profiles) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each cluster's median signals, their gaps and reaches, and its number of curves as (k, 1, 1)."""
    k = len(profiles.centers)
    medians, gaps, reaches = np.zeros((3, k, *signals.shape[1:]))
    sizes = np.zeros((k, 1, 1))
    for cluster in range(k):
        if len(rows := profiles.members(cluster)):
            medians[cluster], gaps[cluster] = _median_and_gap(signals[rows])
            reaches[cluster], sizes[cluster] = _reach(signals[rows], medians[cluster]), len(rows)
    return medians, gaps, reaches, sizes


def _reach(signals: Floats, median: Floats) -> Floats:
    """Return how far above the median a curve must lie for a gap to part it from the cluster's tail.

    A tail that thins out without a break belongs to the cluster, however heavy it is.
    """
    # Distances are sizes already. The size of a peak is its excess over the usual one.
    origin = median * np.isin(np.arange(len(median)), (HIGH, LOW))[:, None]
    sizes = np.sort(np.nan_to_num(signals - origin), axis=0)
    sizes = sizes[-1 - min(len(sizes) - 1, max(LEAST_REGIME, len(sizes) // _RAREST)) :]
    unbroken = np.logical_and.accumulate(sizes[1:] <= _GAP * sizes[:-1]).sum(axis=0, keepdims=True)
    return np.asarray(origin + _GAP * np.take_along_axis(sizes, unbroken, 0)[0] - median)


def _widened(gaps: Floats, sizes: Floats, deviations: Floats) -> Floats:
    """Widen the gaps that rest on few curves, given how far every curve is from its cluster's median."""
    pooled = _median_and_gap(deviations)[1] if len(deviations) else np.inf
    gaps = np.where(sizes < _FEW, np.fmax(gaps, pooled), gaps)
    if len(deviations) < _FEW_IN_ALL:
        gaps = np.fmax(gaps, np.fmax.reduce(deviations, initial=0) / 2)
    return gaps


def _median_and_gap(signals: Floats) -> tuple[Floats, Floats]:
    """Return the median, and the way from it to the 90% point, which is never the largest value."""
    ordered = np.sort(signals, axis=0)
    last = np.maximum((~np.isnan(ordered)).sum(axis=0, keepdims=True) - 1, 0)
    ranks = (last // 2, (last + 1) // 2, last * 9 // 10)
    low, middle, high = (np.take_along_axis(ordered, rank, 0)[0] for rank in ranks)
    median = (low + middle) / 2
    return median, np.maximum(high - median, 0)


def _hold(values: Floats) -> Floats:
    """Fill gaps along the last axis with the value before, or at the start with the first."""
    seen = ~np.isnan(values)
    index = np.maximum.accumulate(np.where(seen, np.arange(seen.shape[-1]), 0), axis=-1)
    index = np.maximum(index, seen.argmax(axis=-1, keepdims=True))
    return np.nan_to_num(np.take_along_axis(values, index, axis=-1))
