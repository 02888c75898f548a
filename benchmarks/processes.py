"""Whole processes, imports included, in seconds."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import funcclust
from benchmarks.measure import header, row, timed
from funcclust import datasets

FUNCCLUST = [sys.executable, "-m", "funcclust"]
BARE_FILE = "import numpy, sklearn.cluster; sklearn.cluster.KMeans(6).fit(numpy.load('curves.npy'))"
BARE_CAMPAIGN = """
import glob, numpy, pandas, sklearn.cluster
grid = numpy.linspace(0, 600, 300)
tables = [pandas.read_csv(path).to_numpy() for path in glob.glob('runs/*.csv')]
X = numpy.array([[numpy.interp(grid, table[:, 0], y) for y in table.T[1:]] for table in tables])
sklearn.cluster.KMeans(4).fit((X / X.std(axis=(0, 2), keepdims=True)).reshape(len(X), -1))
"""


def compile_bytecode() -> None:
    """Do as an installation does. The peers have their bytecode even where Python may write none."""
    compileall.compile_dir(Path(funcclust.__file__).parent, quiet=1)


def main() -> None:
    sizing = ["--sq-norm-bound", "1", "-k", "6", "--tolerance", "0.1"]
    cases = {
        "--help": (["--help"], "import numpy", "import numpy"),
        "sample-size": (["sample-size", *sizing], "import numpy", "import numpy"),
        "500 curves to a report": (
            ["cluster", "curves.npy", "-k", "6"],
            "import sklearn.cluster, fit",
            BARE_FILE,
        ),
        "500 runs to a report": (
            ["cluster", "runs", "--inputs", "inputs.csv"],
            "pandas and KMeans",
            BARE_CAMPAIGN,
        ),
        "predict 500 runs": (
            ["predict", "funcclust-out/model.nc", "runs"],
            "pandas and KMeans",
            BARE_CAMPAIGN,
        ),
    }
    compile_bytecode()
    with tempfile.TemporaryDirectory() as scratch:

        def call(command: list[str], **environment: str) -> None:
            subprocess.run(
                command, cwd=scratch, env=os.environ | environment, check=True, capture_output=True
            )

        np.save(Path(scratch, "curves.npy"), datasets.six_groups(500).curves)
        datasets.write_campaign(Path(scratch))
        header("command", "funcclust", "baseline", "its time", "ratio")
        for title, (arguments, baseline, script) in cases.items():
            ours, bare = (
                timed(lambda _, command=command: call(command), 5, 30)[0]
                for command in ([*FUNCCLUST, *arguments], [sys.executable, "-c", script])
            )
            row(title, ours, baseline, bare, f"{ours / bare:.2f}x")
        start = time.perf_counter()
        call([*FUNCCLUST, "demo"], NUMBA_CACHE_DIR=str(Path(scratch, "empty cache")))
        print(f"\nA first demo, compilation included: {time.perf_counter() - start:.1f} s")
