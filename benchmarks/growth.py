"""Seconds for each feature on a small campaign, and with ten times the runs, points, variables or inputs."""

import subprocess
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import funcclust as fc
from benchmarks.measure import header, row, timed
from benchmarks.processes import FUNCCLUST, compile_bytecode
from funcclust import report

SMALL = {"runs": 300, "points": 200, "variables": 2, "inputs": 4}


def write_tanks(folder: Path, runs: int, points: int, variables: int, inputs: int) -> None:
    """Write tanks that fill after a delay. Some ring, some overflow, and one run in twenty stops early."""
    rng, time = np.random.default_rng(0), np.linspace(0, 100, points)
    design = pd.DataFrame(rng.random((runs, inputs)), [f"run_{run}" for run in range(runs)]).add_prefix("x")
    design.to_csv(folder / "inputs.csv", index_label="run")
    (folder / "runs").mkdir()
    lags = np.linspace(1, 2, variables)[:, None]
    for name, (delay, flow, valve, size, *_) in design.iterrows():
        since = np.maximum(time - 5 - 20 * delay, 0) / lags
        level = (1 + size / 2) * (1 - np.exp(-since / 8) * np.cos(since * (valve > 0.6)))
        level += (flow > 0.75) * 3 * (1 - np.exp(-since / 20))
        table = pd.DataFrame(level.T, time).add_prefix("level_")
        table = table[: rng.integers(points // 2, points)] if rng.random() < 0.05 else table
        table.to_csv(folder / "runs" / f"{name}.csv", index_label="time", float_format="%.6g")


def cases(folder: Path) -> dict[str, Callable[[], Any]]:
    curves, inputs = fc.read(folder / "runs"), pd.read_csv(folder / "inputs.csv")
    whole = curves.sel(curve=curves["status"] == "complete")
    model, held = fc.CurveClustering(random_state=0).fit(curves), {}

    def fit(kind: Any, *arguments: Any, **params: Any) -> Callable[[], Any]:
        return lambda: kind(*arguments, **params).fit(whole)

    def learn() -> None:
        held["surrogate"] = fc.Surrogate(random_state=0).fit(inputs, curves)

    def command(line: str) -> Callable[[], Any]:
        return lambda: subprocess.run(
            [*FUNCCLUST, *line.split()], cwd=folder, check=True, capture_output=True
        )

    new = pd.DataFrame(np.random.default_rng(1).random((1000, inputs.shape[1] - 1))).add_prefix("x")
    return {
        "`read`": lambda: fc.read(folder / "runs"),
        "fit, k = 4": lambda: fc.CurveClustering(4, random_state=0).fit(curves),
        "fit, automatic k": lambda: fc.CurveClustering(random_state=0).fit(curves),
        "fit, shift": fit(fc.CurveClustering, 4, compare="shift", random_state=0),
        "fit, elastic": fit(fc.CurveClustering, 4, compare="elastic", random_state=0),
        "`ShapeClustering`": fit(fc.ShapeClustering, 4, random_state=0),
        "`CurveMixture`": fit(fc.CurveMixture, random_state=0),
        "`CurveHierarchy`": fit(fc.CurveHierarchy, 4),
        "`align`": lambda: fc.align(whole),
        "`depth`": lambda: fc.depth(whole),
        "`assign`": lambda: model.assign(curves),
        "`drift`": lambda: model.drift(curves),
        "`explain`": lambda: model.explain(inputs),
        "`exceedance`": lambda: fc.exceedance(curves, above={"level_0": 3}, by=model, inputs=inputs),
        "`report.write`": lambda: report.write(model, curves, folder / "report.html", inputs=inputs),
        "`Surrogate.fit`": learn,
        "predict 1,000 curves": lambda: held["surrogate"].predict(new),
        "Sobol indices": lambda: held["surrogate"].sensitivity(),
        "suggest 20 runs": lambda: held["surrogate"].suggest(20),
        "`funcclust inspect`": command("inspect runs"),
        "`funcclust cluster`": command("cluster runs --inputs inputs.csv"),
        "`funcclust predict`": command("predict funcclust-out/model.nc runs"),
        "`funcclust surrogate`": command("surrogate runs --inputs inputs.csv"),
    }


def main() -> None:
    compile_bytecode()
    sizes = {"small": SMALL} | {f"10x the {name}": SMALL | {name: 10 * size} for name, size in SMALL.items()}
    columns = []
    for size in sizes.values():
        with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            write_tanks(Path(scratch), **size)
            # The first column also loads the kernels, so more of its first calls only warm up.
            budget = 6 if size is SMALL else 1
            prepared = cases(Path(scratch)).items()
            columns.append({name: timed(lambda _, run=run: run(), 1, budget)[0] for name, run in prepared})
    header("feature", *sizes)
    for name in columns[0]:
        row(
            name,
            *(f"{column[name]:.2g}" if column[name] < 10 else f"{column[name]:.0f}" for column in columns),
        )
