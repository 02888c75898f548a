"""Recognise a variable that is an angle, and follow it past the point at which it wraps."""

from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats

_NEARLY = 0.8  # An angle that wraps jumps by this share of a turn in one step.


class Angle(NamedTuple):
    """The size of a whole turn, and the direction in which runs usually start."""

    turn: float
    start: float

    @classmethod
    def of(cls, values: Floats) -> "Angle | None":
        """Return the angle in (n_curves, n_points) values that stay within a turn, and jump across it."""
        extent = np.fmax.reduce(values, axis=None) - np.fmin.reduce(values, axis=None)
        for turn in (360, 2 * np.pi):
            if _NEARLY * turn < extent <= turn * (1 + 1e-4) and (abs(np.diff(values)) > _NEARLY * turn).any():
                start = np.angle(np.nansum(np.exp(2j * np.pi * values[:, 0] / turn))) * turn / (2 * np.pi)
                return cls(turn, float(start))
        return None

    def unwrapped(self, values: Floats) -> Floats:
        """Return the curves without their jumps, each starting within half a turn of the usual start."""
        steps = np.nan_to_num(np.diff(values, prepend=self.start))
        return np.asarray(values - self.turn * np.cumsum(np.round(steps / self.turn), axis=-1))
