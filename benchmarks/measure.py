"""Timing, memory, tables, and a clustering cost that owes nothing to funcclust."""

import multiprocessing
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numba.core.event import install_timer


def timed(run: Callable[[int], Any], repeats: int = 5, budget: float = 8.0) -> tuple[float, list[Any]]:
    """Return the median seconds of ``run(seed)`` and its results.

    A first call warms up, and counts only if it alone uses up the `budget` in seconds. A call that numba
    spends largely on compiling never counts.
    """
    time.sleep(0.25)  # The last library's threads spin for a while.
    seconds, results = [], []
    while len(seconds) <= repeats and (sum(seconds) < budget or not seconds):
        compiling, start = [], time.perf_counter()
        with install_timer("numba:run_pass", compiling.append):
            result = run(len(seconds))
        if sum(compiling) < 0.1 * (taken := time.perf_counter() - start) or seconds:
            seconds.append(taken)
            results.append(result)
    return statistics.median(seconds[1:] or seconds), results


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def megabytes(field: str, process: int | str = "self") -> float:
    """Return a memory figure of a process, as Linux reports it."""
    return int(Path(f"/proc/{process}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def peak_megabytes() -> float:
    return megabytes("VmHWM")


def quadrature(grid: np.ndarray) -> np.ndarray:
    return (np.diff(grid, prepend=grid[0]) + np.diff(grid, append=grid[-1])) / 2


def cost(curves: np.ndarray, centers: np.ndarray, weights: np.ndarray, power: int = 2) -> float:
    """Return the objective on whole curves, in double precision."""
    origin, root, total = centers.mean(axis=0, dtype=float), np.sqrt(weights), 0.0
    centers = (centers - origin) * root
    for block in np.array_split(curves, curves.size // 2**20 + 1):
        block = (block - origin) * root
        nearest = (np.square(centers).sum(axis=1) - 2 * block @ centers.T).argmin(axis=1)
        total += float((np.square(block - centers[nearest]).sum(axis=1) ** (power / 2)).sum())
    return total


def walks(n_curves: int, n_points: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray, None]:
    """Random walks, which have no clusters."""
    steps = np.random.default_rng(seed).standard_normal((n_curves, n_points))
    return np.cumsum(steps, axis=1, out=steps), np.linspace(0, 1, n_points), None


def pulses(n_curves: int, n_points: int, k: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Noisy damped oscillations in k regimes of unequal size."""
    rng, t = np.random.default_rng(seed), np.linspace(0, 1, n_points)
    onset, rate, pitch, height = rng.uniform([0, 2, 0, 1], [0.7, 12, 40, 5], (k, 4)).T[:, :, None]
    shapes = height * (t > onset) * np.exp(-rate * (t - onset).clip(0)) * np.cos(pitch * (t - onset))
    labels = rng.choice(k, n_curves, p=rng.dirichlet(np.full(k, 2.0)))
    curves = shapes[labels]
    curves *= rng.normal(1, 0.05, (n_curves, 1))
    curves += 0.1 * rng.standard_normal(curves.shape, dtype=np.float32)
    return curves, t, labels


def row(*cells: Any) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def header(*names: str) -> None:
    print()
    row(*names)
    print("|" + "---|" * len(names))


def geometric_mean(values: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))
