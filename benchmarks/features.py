"""Seconds for each feature through Python, on pulses of 128 points with k = 12."""

import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import funcclust as fc
from benchmarks.measure import header, pulses, row, timed
from funcclust import report

SIZES = (100, 10_000, 1_000_000)


def cases(n_curves: int, scratch: Path) -> dict[str, Callable[[], Callable[[], Any]]]:
    """Return, for each feature, a function that prepares its input and returns what to time."""
    curves, grid, _ = pulses(n_curves, 128, 12)
    model = fc.CurveClustering(12, random_state=0).fit(curves)
    model.save(scratch / "model.nc")

    def fit(data: Any = curves, weights: Any = None, **params: Any) -> Callable[[], Any]:
        return lambda: fc.CurveClustering(**{"n_clusters": 12, **params}, random_state=0).fit(
            data, sample_weight=weights
        )

    def stopped() -> np.ndarray:
        ends = np.where(np.arange(n_curves) % 10, 128, np.random.default_rng(0).integers(40, 128, n_curves))
        return np.where(np.arange(128) < ends[:, None], curves, np.nan)

    def held_out() -> Callable[[], Any]:
        fresh = curves + 0.01
        return lambda: model.expected_distortion(fresh)

    bases = ("legendre", "fourier", "cosine", "db4", "fpca")
    return {
        "one read of X": lambda: lambda: curves @ grid,
        "fit": fit,
        **{f"fit, 32 {basis} terms": lambda basis=basis: fit(basis=basis, n_basis=32) for basis in bases},
        "fit, k-median": lambda: fit(objective="kmedian"),
        "fit, k-medoids": lambda: fit(objective="kmedoids"),
        "fit, float32": lambda: fit(curves.astype(np.float32)),
        "fit, Fortran order": lambda: fit(np.asfortranarray(curves)),
        "fit, DataFrame": lambda: fit(pd.DataFrame(curves)),
        "fit, DataArray": lambda: fit(xr.DataArray(curves, {"time": grid}, ("run", "time"))),
        "fit, 2 variables of 64 points": lambda: fit(curves.reshape(-1, 64, 2)),
        "fit, a tenth stop early": lambda: fit(stopped()),
        "fit, weights": lambda: fit(weights=np.random.default_rng(0).exponential(size=n_curves)),
        "fit, derivative": lambda: fit(derivative=1),
        "fit, z-scores": lambda: fit(normalize="zscore"),
        "predict, one curve": lambda: lambda: model.predict(curves[:1]),
        "predict": lambda: lambda: model.predict(curves),
        "predict, another grid": lambda: lambda: model.predict(curves, grid=grid**1.1),
        "transform": lambda: lambda: model.transform(curves),
        "assign": lambda: lambda: model.assign(curves),
        "distortion": lambda: lambda: model.distortion(curves),
        "expected_distortion": held_out,
        "BasisProjection, 32 terms": lambda: lambda: fc.BasisProjection("legendre", 32).fit_transform(curves),
        "save": lambda: lambda: model.save(scratch / "model.nc"),
        "load": lambda: lambda: fc.load(scratch / "model.nc"),
        "report": lambda: lambda: report.write(model, curves, scratch / "report.html"),
    }


def main() -> None:
    columns = []
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        for n_curves in SIZES:
            prepared = ((name, prepare()) for name, prepare in cases(n_curves, Path(scratch)).items())
            columns.append({name: timed(lambda _, run=run: run(), 3, 4)[0] for name, run in prepared})
    header("feature", *(f"{n_curves:,} curves" for n_curves in SIZES))
    for name in columns[0]:
        row(name, *(column[name] for column in columns))
