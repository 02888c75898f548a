"""Continue curves that start late or stop early, from the runs with similar inputs."""

import numpy as np
from scipy.linalg import solve_triangular

from funcclust.arrays import Floats
from funcclust.compare.distances.overlap import held
from funcclust.surrogate.kernel import Kernel, factor

_LEAST_NUGGET = 1e-6
_LEVEL = 1.0  # The prior variance of what all runs share.


def continued(values: Floats, x: Floats, points: Floats, kernel: Kernel) -> Floats:
    """Let each curve go on by the steps that kriging expects, from the runs that were observed there."""
    seen, filled = ~np.isnan(values), held(values, x)
    for way in (slice(None), slice(None, None, -1)):
        last = len(x) - 1 - seen[:, way][:, ::-1].argmax(axis=1)
        if (start := last.min()) == len(x) - 1:
            continue
        # With the longest runs first, one factor holds the conditional laws for every time.
        order = np.argsort(-last, kind="stable")
        matrix = kernel.among(points[order])
        matrix += _LEVEL
        matrix[np.diag_indices(len(order))] += _LEAST_NUGGET
        lower, steps = factor(matrix), np.diff(filled[:, way][order, start:])
        known = np.arange(start, len(x) - 1) < last[order, None]
        steps = np.where(
            known, steps, lower @ (solve_triangular(lower, steps, lower=True, check_finite=False) * known)
        )
        filled[:, way][order, start + 1 :] = filled[:, way][order, start, None] + np.cumsum(steps, axis=1)
    return filled
