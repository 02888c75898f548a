"""The six groups of oscillating curves of Auder and Iooss, and what is known of them exactly.

A curve is ``f(x) = x (w cos(x + a) - b ln x) + c``. The pair ``(b, w)`` is its group; the phase
``a`` and the offset ``c`` are uniform. Every curve is a combination of four fixed functions, so
moments and extremes reduce to a 4 x 4 Gram matrix.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from funcclust.arrays import Floats, Seed
from funcclust.datasets.regimes import LabelledCurves

SPAN = (1, 71)
TRENDS = np.array([1, 1, 3, 3, 6, 6])  # The b of each group.
AMPLITUDES = np.array([1, 4, 1, 4, 1, 4])  # The w of each group.
LARGEST_PHASE = np.pi / 2
LARGEST_OFFSET = 100


def six_group_curve(x: ArrayLike, a: ArrayLike, b: ArrayLike, c: ArrayLike, w: ArrayLike) -> Floats:
    """Evaluate ``x (w cos(x + a) - b ln x) + c``. The arguments broadcast.

    Examples
    --------
    >>> float(six_group_curve(1, a=-1, b=3, c=10, w=4))
    14.0
    """
    x, a, b, c, w = (np.asarray(argument, dtype=float) for argument in (x, a, b, c, w))
    return np.asarray(x * (w * np.cos(x + a) - b * np.log(x)) + c)


def six_groups(
    n_curves: int = 1000, n_points: int = 256, seed: Seed = 0, grid: ArrayLike | None = None
) -> LabelledCurves:
    """Draw curves from six equally likely groups, which are also the k-means optimum for k = 6.

    Parameters
    ----------
    n_points
        Number of equally spaced points on [1, 71].
    seed
        A seed, or a generator from which to draw block after block.
    grid
        Positive points to use in place of the equally spaced ones.

    Examples
    --------
    >>> curves, grid, labels = six_groups(100, 71)
    >>> curves.shape, grid[:3]
    ((100, 71), array([1., 2., 3.]))
    """
    rng = np.random.default_rng(seed)
    points = np.linspace(*SPAN, n_points) if grid is None else np.asarray(grid, dtype=float)
    labels = rng.integers(6, size=n_curves)
    phases, offsets = rng.uniform(0, LARGEST_PHASE, n_curves), rng.uniform(0, LARGEST_OFFSET, n_curves)
    w = AMPLITUDES[labels]
    coordinates = np.column_stack([w * np.cos(phases), -w * np.sin(phases), -TRENDS[labels], offsets])
    return LabelledCurves(coordinates @ _spanning_functions(points), points, labels)


@dataclass(frozen=True, eq=False)
class SixGroupLaw:
    """Exact properties of the population that `six_groups` samples, on one grid.

    Attributes
    ----------
    centers
        The six group means, ``(6, n_points)``, in the order of the labels.
    mean
        The mean of all curves.
    distortion
        The expected squared distance from a curve to the mean of its group.
    largest_loss
        The largest such squared distance.
    sq_norm_bound
        The largest squared norm of a curve.
    centered_sq_norm_bound
        The largest squared distance from a curve to `mean`.
    """

    centers: Floats
    mean: Floats
    distortion: float
    largest_loss: float
    sq_norm_bound: float
    centered_sq_norm_bound: float


def six_group_law(grid: ArrayLike, weights: ArrayLike | None = None) -> SixGroupLaw:
    """Compute the exact centres, distortion and bounds of the six groups.

    Parameters
    ----------
    grid
        Positive, increasing points.
    weights
        Quadrature weights of the norm: the trapezoid rule by default, 1 for a plain sum.

    Examples
    --------
    >>> round(six_group_law(np.linspace(1, 71, 256)).distortion ** 0.5, 2)
    394.76
    """
    points = np.asarray(grid, dtype=float)
    functions = _spanning_functions(points)
    if weights is None:
        gram = np.asarray(np.trapezoid(functions[:, None] * functions, points))
    else:
        gram = (functions * np.asarray(weights)) @ functions.T

    mean_cosine = 2 / np.pi  # The mean cosine of the phase is also its mean sine.
    swing = AMPLITUDES * mean_cosine
    means = np.column_stack([swing, -swing, -TRENDS, np.full(6, LARGEST_OFFSET / 2)])
    phase_variance = (1 / 2 - mean_cosine**2) * (gram[0, 0] + gram[1, 1])
    phase_variance -= 2 * (1 / np.pi - mean_cosine**2) * gram[0, 1]
    return SixGroupLaw(
        centers=means @ functions,
        mean=means.mean(axis=0) @ functions,
        distortion=float(np.mean(AMPLITUDES**2) * phase_variance + gram[3, 3] * LARGEST_OFFSET**2 / 12),
        largest_loss=_largest_sq_distance(gram, means),
        sq_norm_bound=_largest_sq_distance(gram, np.zeros(4)),
        centered_sq_norm_bound=_largest_sq_distance(gram, means.mean(axis=0)),
    )


def _spanning_functions(x: Floats) -> Floats:
    if x.ndim != 1 or not (x > 0).all():
        raise ValueError(f"The curves hold ln x, so the grid must be a list of positive points; got {x}.")
    return np.array([x * np.cos(x), x * np.sin(x), x * np.log(x), np.ones(len(x))])


def _largest_sq_distance(gram: Floats, origins: Floats) -> float:
    """Maximise the squared distance from a curve to `origins`: one for all groups, or one each."""
    largest = 0.0
    for b, w, origin in zip(TRENDS, AMPLITUDES, np.broadcast_to(origins, (6, 4)), strict=True):
        for offset in (0, LARGEST_OFFSET):  # The distance is convex in the offset.
            parts = np.array([np.array([0, 0, -b, offset]) - origin, [w, 0, 0, 0], [0, -w, 0, 0]])
            form = parts @ gram @ parts.T  # A quadratic form in (1, cos a, sin a).
            # Its derivative in a is a quartic in exp(i a), whose roots give the stationary phases.
            second = form[1, 2] + 0.5j * (form[1, 1] - form[2, 2])
            first = form[0, 2] + 1j * form[0, 1]
            stationary = np.angle(np.roots([second, first, 0, np.conj(first), np.conj(second)]))
            phases = np.r_[0, LARGEST_PHASE, np.clip(stationary, 0, LARGEST_PHASE)]
            waves = np.array([np.ones_like(phases), np.cos(phases), np.sin(phases)])
            largest = max(largest, float((waves * (form @ waves)).sum(axis=0).max()))
    return largest
