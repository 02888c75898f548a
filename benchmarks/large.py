"""A 10 GB file from the command line, and one Dask worker against two."""

import contextlib
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import funcclust as fc
from benchmarks.measure import header, megabytes, row, timed
from benchmarks.processes import FUNCCLUST

BLOCK = 50_000


def large_file(n_curves: int = 10_000_000) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        curves = np.lib.format.open_memmap(Path(scratch, "curves.npy"), "w+", shape=(n_curves, 128))
        for start in range(0, n_curves, BLOCK):
            curves[start : start + BLOCK] = fc.datasets.six_groups(BLOCK, 128, start).curves
        curves.flush()
        start, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(
            [*FUNCCLUST, "cluster", "curves.npy"], cwd=scratch, stdout=subprocess.DEVNULL
        )
        while process.poll() is None:
            with contextlib.suppress(OSError, IndexError):  # It has just ended.
                peak = max(peak, megabytes("RssAnon", process.pid))
            time.sleep(0.02)
        assert process.returncode == 0
        header("file", "seconds to labels and report", "peak MB of its own")
        row(f"{curves.nbytes / 1e9:.1f} GB, {n_curves:,} curves", time.perf_counter() - start, peak)


def read_block(path: Path, start: int) -> np.ndarray:
    return np.load(path, mmap_mode="r")[start : start + BLOCK]


def workers(n_curves: int = 4_000_000) -> None:
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster

    curves = fc.datasets.many_regimes(n_curves, 128).curves
    best, seconds = fc.CurveClustering(50, random_state=0).fit(curves).inertia_, []
    header(f"Dask, {n_curves:,} curves, k = 50", "seconds", "over one worker", "cost over in memory")
    with tempfile.TemporaryDirectory() as scratch:
        np.save(path := Path(scratch, "curves.npy"), curves)
        blocks = [dask.delayed(read_block)(path, start) for start in range(0, n_curves, BLOCK)]
        lazy = da.concatenate([da.from_delayed(block, (BLOCK, 128), float) for block in blocks])
        for count in (1, 2):
            with (
                LocalCluster(
                    n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
                ) as cluster,
                Client(cluster),
            ):
                taken, models = timed(lambda seed: fc.CurveClustering(50, random_state=seed).fit(lazy), 3, 60)
            seconds.append(taken)
            row(
                f"{count} workers", taken, taken / seconds[0], f"{max(m.inertia_ for m in models) / best:.4f}"
            )


def main() -> None:
    large_file()
    workers()
