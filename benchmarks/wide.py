"""A wide campaign from its files to its report, beside a bare script: seconds and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.measure import header, row
from benchmarks.processes import FUNCCLUST, compile_bytecode

NPPAD96 = Path(__file__).parents[2] / "shared" / "data" / "labelled" / "NPPAD96.npz"
BARE = """
import glob, numpy, pandas, sklearn.cluster
tables = [pandas.read_csv(path).to_numpy() for path in glob.glob('runs/*/*.csv')]
grid = numpy.linspace(0, max(table[-1, 0] for table in tables), 450)
X = numpy.array([[numpy.interp(grid, table[:, 0], y) for y in table.T[1:]] for table in tables])
X /= X.std(axis=(0, 2), keepdims=True) + 1e-12
sklearn.cluster.KMeans(12).fit(X.reshape(len(X), -1))
"""


def write_accidents(folder: Path, n_files: int = 1200, n_rows: int = 560) -> None:
    """Write blends of neighbouring runs of NPPAD96, each with its own length, in that source's layout."""
    with np.load(NPPAD96) as file:
        values, grid, labels, channels = (file[name] for name in ("values", "grid", "labels", "channels"))
    rng, times = np.random.default_rng(0), np.linspace(grid[0], grid[-1], n_rows)
    for number in range(n_files):
        first = number % len(values)
        second = first + 1 if first + 1 < len(values) and labels[first + 1] == labels[first] else first
        blend = values[first] + rng.random() * np.nan_to_num(values[second] - values[first])
        seen = ~np.isnan(blend).any(axis=1)
        own = times[times <= grid[seen][-1] * rng.uniform(0.8, 1)]
        # The source writes single precision with all the digits of double.
        columns = [
            np.interp(own, grid[seen], each).astype(np.float32).astype(float) for each in blend[seen].T
        ]
        (path := folder / "runs" / labels[first]).mkdir(parents=True, exist_ok=True)
        table = pa.table([10.0 * np.arange(len(own)), *columns], ["TIME", *channels])
        pyarrow.csv.write_csv(table, path / f"{number}.csv", pyarrow.csv.WriteOptions(quoting_header="none"))


def cost_of(command: list[str], folder: Path) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of a process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    if not NPPAD96.exists():
        print(f"This section needs {NPPAD96}.")
        return
    compile_bytecode()
    with tempfile.TemporaryDirectory() as scratch:
        write_accidents(folder := Path(scratch))
        commands = [*FUNCCLUST, "cluster", "runs"], [sys.executable, "-c", BARE]
        ours, bare = np.median([[cost_of(command, folder) for command in commands] for _ in range(3)], axis=0)
        model = (folder / "funcclust-out" / "model.nc").stat().st_size / 2**20
        files = sum(path.stat().st_size for path in folder.glob("runs/*/*.csv")) / 2**20
    header("1,200 files of 96 variables", "funcclust cluster", "pandas and KMeans", "ratio")
    for title, mine, theirs in zip(("seconds", "peak megabytes"), ours, bare, strict=True):
        row(title, f"{mine:.1f}", f"{theirs:.1f}", f"{mine / theirs:.2f}x")
    print(f"\nThe model takes {model:.0f} MB, and the files {files:.0f} MB.")
