"""Linear maps along the grid that look at three points at most: interpolation and derivatives."""

from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Array, Floats
from funcclust.core.compiled.jit import frozen, kernel

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Stencil:
    """Point `p` becomes ``w0 y[a] + w1 (y[b] - y[a]) + w2 (y[c] - y[a])``, so that levels cancel exactly."""

    points: Array  # (n, 3): a, b, c.
    weights: Floats  # (n, 3)

    @classmethod
    def interpolation(cls, known: Floats, wanted: Floats, slack: Floats | float) -> "Stencil":
        """Return linear interpolation, with NaN more than `slack` outside the known span."""
        order = np.argsort(known)
        position = np.interp(wanted, known[order], order)
        position = np.where(np.abs(position - np.rint(position)) < _ROUNDING, np.rint(position), position)
        inside = (wanted >= known.min() - slack) & (wanted <= known.max() + slack)
        left, right = np.floor(position), np.ceil(position)
        weights = np.c_[np.where(inside, 1, np.nan), position - left, np.zeros(len(wanted))]
        return cls(np.c_[left, right, left].astype(np.uint32), weights)

    @classmethod
    def derivative(cls, x: Floats) -> "Stencil":
        """Return the slope of the parabola through each point and its two nearest."""
        if len(x) == 2:
            return cls(np.array([[0, 1, 0]] * 2, np.uint32), np.array([[0, 1 / (x[1] - x[0]), 0]] * 2))
        own = np.arange(len(x))
        before, after = np.r_[2, own[:-2], len(x) - 2], np.r_[1, own[2:], len(x) - 3]
        b, c = x[before] - x, x[after] - x
        weights = np.c_[np.zeros(len(x)), c / (b * (c - b)), b / (c * (b - c))]
        return cls(np.c_[own, before, after].astype(np.uint32), weights)

    def __call__(self, values: Floats) -> Floats:
        """Apply along the last axis. A curve that holds an infinity becomes infinite throughout."""
        result = np.empty((*values.shape[:-1], len(self.points)))
        rows = frozen(values).reshape(-1, values.shape[-1])
        _apply(rows, self.points, self.weights, result.reshape(-1, len(self.points)))
        return result


@kernel
def _apply(rows: Floats, points: Array, weights: Floats, result: Floats) -> None:
    for i in range(len(rows)):
        infinite = False
        for p in range(rows.shape[1]):
            infinite |= abs(rows[i, p]) == np.inf
        for p in range(len(points)):
            a = np.float64(rows[i, points[p, 0]])
            change = weights[p, 1] * (rows[i, points[p, 1]] - a) + weights[p, 2] * (rows[i, points[p, 2]] - a)
            result[i, p] = np.inf if infinite else weights[p, 0] * a + change
