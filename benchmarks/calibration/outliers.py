"""Clean runs that are called outliers, wild ones that are missed, and batches that are called unlike."""

import warnings

import numpy as np

import funcclust as fc
from benchmarks.calibration.laws import LAWS, SIZES
from benchmarks.measure import header, row


def flag_trial(law: str, n_runs: int, seed: int) -> tuple[float, int, int]:
    """Return the share of clean runs that are flagged, and the wild runs that are missed and present."""
    curves, _, wild = LAWS[law](n_runs, np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore", category=fc.Caution):
        flagged = fc.CurveClustering(random_state=seed).fit(curves).assign(curves)["outlier"].values != ""
    return float(flagged[~wild].mean()), int((wild & ~flagged).sum()), int(wild.sum())


def batch_trial(law: str, n_runs: int, seed: int, factor: float = 1.0) -> bool:
    """Tell whether 100 new runs of the same law, times `factor`, are called unlike the fitted ones."""
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore", category=fc.Caution):
        model = fc.CurveClustering(2, trim=True, random_state=seed).fit(LAWS[law](n_runs, rng).curves)
    return model.drift(factor * LAWS[law](100, rng).curves).found


def main() -> None:
    header(
        "law",
        "runs",
        "seeds",
        "clean runs flagged: mean",
        "worst seed",
        "seeds over 0.5%",
        "wild runs missed",
    )
    for law in LAWS:
        for n_runs in SIZES:
            seeds = range(100 if n_runs <= 300 else 20)
            shares, missed, wild = np.array([flag_trial(law, n_runs, seed) for seed in seeds]).T
            rates = (f"{share:.2%}" for share in (shares.mean(), shares.max()))
            row(
                law,
                n_runs,
                len(seeds),
                *rates,
                (shares >= 0.005).sum(),
                f"{missed.sum():.0f} of {wild.sum():.0f}",
            )
    header("law", "fitted runs", "batches called unlike: same law", "15% larger")
    for law in LAWS:
        for n_runs in (20, 300, 20_000):
            rates = [np.mean([batch_trial(law, n_runs, seed, by) for seed in range(50)]) for by in (1, 1.15)]
            row(law, n_runs, *(f"{rate:.0%}" for rate in rates))
