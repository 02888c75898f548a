"""The two studies of Auder and Iooss: their table of sqrt(W_N), and 50 million curves at fixed centres.

Times include drawing the curves, but not imports or compiling.
The second study has a process of its own, and its peak memory is that of the whole process.
"""

import time
from collections.abc import Sequence

import numpy as np

from benchmarks.measure import apart, peak_megabytes
from funcclust import CurveClustering
from funcclust.bounds import Interval
from funcclust.datasets import six_group_law, six_groups

GRID = np.linspace(1, 71, 256)
LAW = six_group_law(GRID)


def root_distortion(n_curves: int, seed: int) -> float:
    curves = six_groups(n_curves, seed=seed, grid=GRID).curves
    return float(np.sqrt(CurveClustering(6, random_state=seed).fit(curves, grid=GRID).inertia_ / n_curves))


def paper_table(sizes: Sequence[int], n_runs: int) -> None:
    for size in sizes:  # Compiles whatever each size needs.
        root_distortion(size, 0)
    print(f"      N  sqrt(W_N)  standard errors from the exact {LAW.distortion**0.5:.2f}")
    start = time.perf_counter()
    for size in sizes:
        root = np.mean([root_distortion(size, size + run) for run in range(n_runs)])
        # The root of W_N has a relative standard error of 0.476 / sqrt(N).
        errors = (root / LAW.distortion**0.5 - 1) * (n_runs * size) ** 0.5 / 0.476
        print(f"{size:7,} {root:10.2f} {errors:+6.1f}")
    print(f"{len(sizes)} sizes, {n_runs} runs each: {time.perf_counter() - start:.1f} s")


def fixed_centers(n_curves: int) -> tuple[Interval, float, float]:
    """The interval for W at the true group means, the seconds taken, and the peak megabytes."""
    model, rng = CurveClustering.from_centers(LAW.centers, GRID), np.random.default_rng(0)

    def measure(count: int) -> Interval:
        return model.expected_distortion(
            lambda n: six_groups(n, seed=rng, grid=GRID), loss_bound=LAW.largest_loss, n_curves=count
        ).W_inf

    measure(10_000)
    start = time.perf_counter()
    interval = measure(n_curves)
    seconds = time.perf_counter() - start
    return interval, seconds, peak_megabytes()


def main(
    sizes: Sequence[int] = (500, 1000, 10_000, 50_000, 100_000), n_runs: int = 10, n_curves: int = 50_000_000
) -> None:
    paper_table(sizes, n_runs)
    interval, seconds, megabytes = apart(fixed_centers, n_curves)
    print(f"\nW = {interval}; exactly {LAW.distortion:.1f}")
    print(f"{n_curves:,} curves of {len(GRID)} points: {seconds:.1f} s, {megabytes:.0f} MB")
