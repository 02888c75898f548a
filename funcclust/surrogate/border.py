"""The chance that a run lies on one side of a border among the inputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr

from funcclust.arrays import Floats, Mask
from funcclust.surrogate.kernel import Kernel, whitening
from funcclust.surrogate.process import TUNED_ON

MOST_KNOWN = 1000
FEWEST_ON_A_SIDE = 3
_STEPS = 25
_FIRST_SWEEPS, _SWEEPS, _DAMPING = 12, 3, 0.7
_EXACT = 1e14  # The precision of a value that is known.
_SKILL = 4.0  # Inputs tell the side if they make the runs left out this much likelier, in logarithms.


class Height(NamedTuple):
    """How far some runs are expected above a border, and the deviation of the error of that."""

    mean: Floats
    deviation: Floats
    scatter: float = 0.0  # The variance of a run about its expected height, which no further run removes.

    def score(self, doubt: float = 1.0) -> Floats:
        """Return the normal score of lying above, were the errors `doubt` times as large as stated."""
        return np.asarray(self.mean / np.sqrt((doubt * self.deviation) ** 2 + self.scatter))


@dataclass(frozen=True, eq=False)
class Border:
    """The chance that a process is positive, by expectation propagation (Rasmussen and Williams, 3.6)."""

    points: Floats
    kernel: Kernel
    targets: Floats  # Each run acts as an observation of this value.
    noises: Floats  # That observation has this variance.
    level: float = 0.0  # The mean of the process before any run is seen.

    @classmethod
    def fit(cls, points: Floats, sides: Mask) -> tuple["Border", Floats]:
        """Return the border, and each run's chance according to the others."""
        # The runs are taken from the two sides in turn, so that a rare side is among them.
        ranks = np.where(sides, np.cumsum(sides), np.cumsum(~sides))
        few = np.sort(np.argsort(ranks, kind="stable")[:TUNED_ON])
        kernel = Kernel.neutral(points.shape[1]).tuned(points[few], Sites(sides[few]).evidence, _STEPS)
        chances: Floats = np.empty(len(points))
        if len(points) > TUNED_ON:  # The runs nearest to the border tell most about it.
            chances = Sites(sides[few]).settled(points[few], kernel)[0].chance(points)
            few = np.union1d(few, np.argsort((sides - 0.5) * (chances - 0.5))[: MOST_KNOWN - TUNED_ON])
        border, left_out = Sites(sides[few]).settled(points[few], kernel)
        chances[few] = ndtr(left_out.score())
        return border, chances

    @classmethod
    def if_any(cls, points: Floats, sides: Mask) -> "Border | None":
        """Return the border, unless the runs might as well have fallen on their sides at random."""
        if min(sides.sum(), (~sides).sum()) < FEWEST_ON_A_SIDE:
            return None
        border, chances = cls.fit(points, sides)
        gain = log_score(chances, sides) - log_score(np.full(len(sides), sides.mean()), sides)
        return border if gain > _SKILL + points.shape[1] / 4 else None

    @cached_property
    def _whitening(self) -> Floats:
        return whitening(self.kernel.among(self.points) + 1 + np.diag(self.noises))

    def _known(self, points: Floats) -> Floats:
        return np.asarray((self.kernel.between(points, self.points) + 1) @ self._whitening.T)

    def height(self, points: Floats) -> Height:
        known = self._known(points)
        mean = known @ (self._whitening @ (self.targets - self.level)) + self.level
        return Height(mean, np.sqrt((2 - np.einsum("ij,ij->i", known, known)).clip(0)), self.kernel.nugget)

    def covariance(self, points: Floats) -> Floats:
        known = self._known(points)
        return np.asarray(self.kernel.between(points, points) + 1 - known @ known.T)

    def chance(self, points: Floats) -> Floats:
        return np.asarray(ndtr(self.height(points).score()))


def log_score(chances: Floats, sides: Mask) -> float:
    """Return the logarithm of the chance of these sides. One surprise can only cost so much."""
    return float(np.log(np.where(sides, chances, 1 - chances) + 1e-4).sum())


class Sites:
    """Each run's part in the posterior. It is kept between calls, since the kernel changes little.

    Where `heights` is NaN, a run is only known to lie on its side, `beyond` some height.
    """

    def __init__(
        self, sides: Mask, heights: Floats | None = None, level: float = 0.0, beyond: Floats | float = 0.0
    ) -> None:
        self._level, self._beyond = level, beyond
        heights = np.full(len(sides), np.nan) if heights is None else heights
        self._signs = np.where(sides, 1.0, -1.0)
        self._free = np.isnan(heights)
        self.precisions = np.where(self._free, 1e-2, _EXACT)
        self.shifts = np.nan_to_num(heights) * self.precisions
        self._n_sweeps = _FIRST_SWEEPS * bool(self._free.any())

    def settled(self, points: Floats, kernel: Kernel) -> tuple[Border, Height]:
        """Return the border, and each run's height by the others."""
        self.evidence(kernel.among(points))
        border = Border(points, kernel, self.shifts / self.precisions, 1 / self.precisions, self._level)
        return border, self._left_out

    def evidence(self, matrix: Floats) -> tuple[float, Floats]:
        for sweep in range(self._n_sweeps, -1, -1):
            noises, targets = 1 / self.precisions, self.shifts / self.precisions - self._level
            white = whitening(matrix + 1 + np.diag(noises))  # The constant is the unknown level.
            weights = white.T @ (white @ targets)
            totals = 1 / np.einsum("ij,ij->j", white, white)
            means = targets - weights * totals + self._level
            variances = (totals - noises).clip(1e-13)
            margins = self._signs * (means - self._beyond) / np.sqrt(variances)
            logs = log_ndtr(margins)
            if sweep:
                ratios = np.exp(-(margins**2) / 2 - logs) / np.sqrt(2 * np.pi)
                lost = (ratios * (margins + ratios)).clip(1e-5, 1 - 1e-4)
                precisions = lost / (1 - lost) / variances
                shifts = precisions * means + self._signs * ratios / np.sqrt(variances) / (1 - lost)
                self.precisions += _DAMPING * self._free * (precisions - self.precisions)
                self.shifts += _DAMPING * self._free * (shifts - self.shifts)
        self._left_out = Height(means, np.sqrt(variances))
        self._n_sweeps = _SWEEPS
        cost = targets @ weights - 2 * np.log(white.diagonal()).sum()
        cost -= np.sum(2 * logs + np.log(totals) + weights**2 * totals)
        return float(cost), white.T @ white - np.outer(weights, weights)
