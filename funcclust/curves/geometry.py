"""How far apart two curves are: which points count, and how much each variable weighs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, column_median
from funcclust.core.wild import LEAST_CURVES, swamps_spread
from funcclust.curves.gaps import weigh_gaps
from funcclust.curves.precision import FLICKER_STEPS
from funcclust.curves.source import Layout


@dataclass(frozen=True, eq=False)
class Geometry:
    """The squared distance between flat curves is ``weights @ (a - b) ** 2``."""

    layout: Layout
    scales: Floats  # The factor on each variable's values.
    windows: Integers  # For each value, the window it lies in, or -1. Windows share no curve.

    @cached_property
    def weights(self) -> Floats:
        """Quadrature weights, times the squared scale; zero outside the windows."""
        weights: Floats = np.outer(np.square(self.scales), self.layout.grid.weights).ravel()
        return weights * (self.windows >= 0)

    @cached_property
    def sketch(self) -> "Geometry":
        """The geometry of `Layout.sketch`."""
        layout = self.layout.at(slice(None, None, self.layout.stride))
        return Geometry(layout, self.scales, self.layout.sketch(self.windows[None])[0])

    @property
    def n_windows(self) -> int:
        """The number of groups of curves that cannot be compared with one another."""
        return int(self.windows.max()) + 1

    @cached_property
    def _window_weights(self) -> Floats:
        return np.asarray((self.windows == np.arange(self.n_windows)[:, None]) * self.weights)

    def window_of(self, features: Floats) -> Integers:
        """Return the window in which each curve was mostly observed, or -1 if in none."""
        seen = weigh_gaps(features, self._window_weights)[0]
        return np.where(seen.any(axis=1), seen.argmax(axis=1), -1)

    def observed_squares(self, rows: Floats, others: Floats) -> Floats:
        """Return squared distances over the values that both have, not stretched to the whole span."""
        return np.asarray(np.nansum(np.square(rows - others) * self.weights, axis=1))

    def is_partial(self, features: Floats) -> Mask:
        """Tell which curves lack a value that counts in their own window."""
        seen, missing = weigh_gaps(features, self._window_weights)
        if self.n_windows == 1:
            return missing[:, 0] > 0
        return np.asarray((missing[np.arange(len(seen)), seen.argmax(axis=1)] > 0) & seen.any(axis=1))

    def early_ends(self, rows: Floats) -> Integers:
        """Return the last point of each curve that ends before its window does, and -1 for the others."""
        numbers = np.append(np.arange(self.n_windows), -1)[:, None]
        counted = self.layout.times_seen(np.where(self.windows == numbers, 0, np.nan))
        times = np.argsort(-self.layout.grid.x)
        last, ends = (mask[:, times].argmax(axis=1) for mask in (self.layout.times_seen(rows), counted))
        return np.where(last > ends[self.window_of(rows)], times[last], -1)


def given_scales(scale: Any, layout: Layout) -> Floats | None:
    """Return the scales that the option fixes, or None if the curves must decide."""
    scales = np.ones(len(layout.variables))
    if scale is None or (isinstance(scale, str) and scale == "auto"):
        return scales if scale is None or len(scales) == 1 else None
    if not isinstance(scale, Mapping):
        raise ValueError(f"scale is {scale!r}. Give 'auto', None, or a mapping from variables to weights.")
    columns = {key: i for i, name in enumerate(layout.variables) for key in (i, name)}
    for name, weight in scale.items():
        if name not in columns:
            raise ValueError(f"scale names the variable {name!r}. Choose among {layout.variables}.")
        if not (isinstance(weight, Real) and (weight == 0 or 1e-100 <= float(weight) <= 1e100)):
            raise ValueError(
                f"The scale of {name!r} is {weight!r}. Give 0, or a number from 1e-100 to 1e100."
            )
        scales[columns[name]] = weight
    if not scales.any():
        raise ValueError(f"scale is {scale!r}, which leaves nothing to compare. Give one variable a weight.")
    return scales


def leaves_median(features: Floats, median: Floats, noise: Floats, layout: Layout) -> Mask:
    """Tell, for each row and variable, whether it differs from the median by more than rounding."""
    pairs = zip(layout.unflatten(features).swapaxes(0, 1), median.reshape(layout.shape), strict=True)
    peaks = np.transpose([np.fmax.reduce(abs(values - middle), axis=1) for values, middle in pairs])
    return np.asarray(peaks > FLICKER_STEPS * np.nan_to_num(noise))


def equal_spread_scales(
    features: Floats, weights: Floats, counts: Floats, scatter: Floats | None, noise: Floats, layout: Layout
) -> Floats:
    """Return scales that give each variable a mean squared distance of 1 from its mean curve.

    A variable gets 0 if it moves only by rounding, or in one curve alone. A few wild curves do not
    count towards the spread.
    """
    quadrature = layout.grid.weights
    median = column_median(features[:: len(features) // (256 if layout.stride == 1 else 32) + 1])
    moves = leaves_median(features, median, noise, layout)
    scales = np.zeros(len(layout.variables))
    for variable in np.flatnonzero(counts @ moves > (counts.sum() >= LEAST_CURVES)):
        values = layout.unflatten(features)[:, variable] - median.reshape(layout.shape)[variable]
        inside = 0 * weights if scatter is None else scatter[:, variable] / weights / quadrature.sum()
        squares = np.nan_to_num(observed_mean(np.square(values), quadrature)) + inside
        tame = ~swamps_spread(squares, counts, moves[:, variable])
        mean = observed_mean(values[tame].T, weights[tame])
        squares = observed_mean(np.square(values[tame] - mean), quadrature) + inside[tame]
        spread = np.sqrt(observed_mean(squares[None], weights[tame])[0] * quadrature.sum())
        scales[variable] = 1 / spread if spread > 0 else 0
    return scales


def observed_mean(values: Floats, weights: Floats) -> Floats:
    """Return the weighted mean along the last axis, over the values that are not NaN; NaN if none is."""
    means: Floats = values @ (weights / weights.sum())
    gaps = np.isnan(means)
    if gaps.any():
        seen = ~np.isnan(values[gaps])
        with np.errstate(invalid="ignore", divide="ignore"):
            means[gaps] = np.where(seen, values[gaps], 0) @ weights / (seen @ weights)
    return means
