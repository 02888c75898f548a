"""Read folders of run files, against a loop of pandas.read_csv and numpy.interp.

Each measurement has a process of its own, so that peak memory
is its own too. Imports and the loading of kernels are not timed, and the files are in the system's cache.
"""

import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import apart, peak_megabytes
from funcclust.datasets import write_campaign
from funcclust.io import read


def pandas_loop(folder: Path, grid: np.ndarray) -> np.ndarray:
    """The usual glue. It is handed the grid, and sees to neither restarts nor crashes."""
    curves = []
    for path in sorted(folder.glob("*.csv")):
        table = pd.read_csv(path).to_numpy()
        curves.append([np.interp(grid, table[:, 0], column) for column in table.T[1:]])
    return np.array(curves)


def funcclust_read(folder: Path, grid: np.ndarray) -> object:
    return read(folder)


Reader = Callable[[Path, np.ndarray], object]


def run_once(reader: Reader, folder: Path, grid: np.ndarray) -> tuple[float, float]:
    """Seconds, and megabytes above what the imports took."""
    # The first read loads numba, and xarray imports Dask if it is installed.
    read(sorted(folder.glob("*.csv"))[:5])
    before, start = peak_megabytes(), time.perf_counter()
    reader(folder, grid)
    return time.perf_counter() - start, peak_megabytes() - before


def measure(folder: Path, repeats: int) -> dict[Reader, list[float]]:
    """Median seconds and megabytes of each reader. They take turns, so that a busy moment hits both."""
    grid = read(folder)["time"].values
    results: dict[Reader, list[tuple[float, float]]] = {funcclust_read: [], pandas_loop: []}
    for reader in list(results) * repeats:
        results[reader].append(apart(run_once, reader, folder, grid))
    return {reader: list(map(statistics.median, zip(*runs, strict=True))) for reader, runs in results.items()}


def main(sizes: Sequence[int] = (500, 5000), repeats: int = 3) -> None:
    print("  files  funcclust s  pandas loop s  speed-up  funcclust MB  loop MB")
    ours = []
    for n_runs in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            write_campaign(Path(scratch), n_runs, seed=0)
            results = measure(Path(scratch) / "runs", repeats)
        (seconds, memory), (loop_seconds, loop_memory) = results[funcclust_read], results[pandas_loop]
        ours.append((seconds, memory))
        print(
            f"{n_runs:7,} {seconds:12.2f} {loop_seconds:14.2f} {loop_seconds / seconds:8.1f}x "
            f"{memory:13.0f} {loop_memory:8.0f}"
        )
    print(
        f"{sizes[-1] / sizes[0]:.0f}x the files take {ours[-1][0] / ours[0][0]:.1f}x the time "
        f"and {ours[-1][1] / ours[0][1]:.1f}x the memory."
    )
