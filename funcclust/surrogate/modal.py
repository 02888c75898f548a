"""Curves as a mean and principal modes, with a process for each block of modes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from funcclust.arrays import Floats
from funcclust.compare.bases.embedding import principal_axes
from funcclust.surrogate.kernel import Kernel
from funcclust.surrogate.process import Forecast, Process

_BLOCKS = (0, 1, 2, 4, 8, 16, 48)  # The modes between two of these numbers share a kernel.
_QUICK_STEPS, _STEPS = 25, 40
_WORTH_TUNING = 0.3  # A block gets its own kernel if it would otherwise add this share to the error so far.
_LEAST_SHARE = 1e-13


@dataclass(frozen=True, eq=False)
class ModalModel:
    origin: Floats
    functions: Floats  # (n_modes, n_points)
    processes: tuple[Process, ...]
    residual_variance: Floats  # The variance that the modes leave at each point.

    @classmethod
    def fit(
        cls,
        points: Floats,
        values: Floats,
        weights: Floats,
        start: Kernel,
        thorough: bool,
        lent: Sequence[Kernel] = (),
        is_timing: bool = False,
    ) -> tuple["ModalModel", Forecast]:
        """Return the model, and each run's forecast from the others.

        A quick fit has one kernel, and one start unless one mode is all. `lent` kernels are not tuned.
        """
        origin = values.mean(axis=0)
        scores, functions = _modes(values - origin, weights)
        edges = np.unique(np.minimum(_BLOCKS if thorough else (0, _BLOCKS[-1]), len(functions)))
        n_steps = _STEPS if thorough else _QUICK_STEPS
        processes, forecasts, error = [], [], 0.0
        # A small error of timing is a large one in a front, so timings keep their bent kernels.
        is_all = not is_timing and np.square(scores[:, 1:]).sum() < 1e-6 * np.square(scores).sum()
        for number, (first, stop) in enumerate(pairwise(edges)):
            block = scores[:, first:stop]
            if lent:
                process, left_out = Process.fit(points, block, lent[min(number, len(lent) - 1)], 0)
            elif not (thorough or is_all):
                process, left_out = Process.fit(points, block, start, n_steps)
            elif not first:
                process, left_out = Process.sought(points, block, start, n_steps, thorough and is_all)
            else:
                process, left_out = Process.fit(points, block, start, 0)
                missed = min(np.square(block).sum(), np.square(left_out.mean - block).sum())
                if missed > _WORTH_TUNING * error:
                    process, left_out = Process.fit(points, block, _loosened(start), n_steps)
            start = process.kernel
            error += np.square(left_out.mean - block).sum()
            processes.append(process)
            forecasts.append(left_out)
        rest = np.square(values - origin - scores @ functions).mean(axis=0)
        model = cls(origin, functions, tuple(processes), rest)
        return model, model._curves(forecasts, True)

    @property
    def worst(self) -> Process:
        return max(self.processes, key=lambda process: process.error)

    @property
    def kernels(self) -> list[Kernel]:
        return [process.kernel for process in self.processes]

    def predict(self, points: Floats, spread: bool) -> Forecast:
        return self._curves([process.predict(points, spread) for process in self.processes], spread)

    def _curves(self, blocks: list[Forecast], spread: bool) -> Forecast:
        means, variances = (np.hstack(part) for part in zip(*blocks, strict=True))
        variance = variances @ self.functions**2 + self.residual_variance if spread else variances[:, :1]
        return Forecast(means @ self.functions + self.origin, variance)


def _loosened(kernel: Kernel) -> Kernel:
    """Return a start in which no input is switched off, since a mode may need one that others ignore."""
    values, n_inputs = kernel.values.copy(), len(kernel.rates)
    values[:n_inputs] = np.maximum(values[:n_inputs], values[:n_inputs].max() - 2.5)
    values[-2:] = values[-2:].clip([-5, -14], 2)
    return Kernel(values, kernel.separable)


def _modes(offsets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the scores, and the functions that give the curves back from them."""
    scaled = offsets * np.sqrt(weights / weights.sum())
    axes, squares = principal_axes(scaled, _BLOCKS[-1], np.random.default_rng(0))
    count = max(1, int(np.count_nonzero(squares > _LEAST_SHARE * squares[0])))
    scores = scaled @ axes[:count].T
    return scores, scores.T @ offsets / (squares[:count, None] + 1e-300)
