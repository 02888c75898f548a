"""How often each kind of interval holds the truth, and how often a plan from a pilot is met.

The truth comes from many further runs, measured with NumPy alone.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import cache

import numpy as np

import funcclust as fc
from benchmarks.calibration.laws import LAWS, N_POINTS, SHARES, SIZES
from benchmarks.measure import header, quadrature, row
from funcclust.report import Findings
from funcclust.sizing import plan_from_pilot

Outcomes = dict[str, bool]
TRIALS = dict(zip(SIZES, (60, 60, 60, 30, 6), strict=True))
TOLERANCE = 0.05
_POPULATION = 50_000
_WEIGHTS = quadrature(np.linspace(0, 1, N_POINTS))


@cache
def population(law: str) -> np.ndarray:
    return LAWS[law](_POPULATION, np.random.default_rng(2**40)).curves


def squares(curves: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Return the squared distance from each complete curve to each centre."""
    norms = np.einsum("ij,ij,j->i", curves, curves, _WEIGHTS)
    found = norms[:, None] - 2 * curves @ (centers * _WEIGHTS).T + np.square(centers) @ _WEIGHTS
    return found[~np.isnan(norms)]


def losses(curves: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return np.nanmin(squares(curves, centers), axis=1)


def new_model(seed: int) -> fc.CurveClustering:
    """The laws have two regimes. Wild runs are trimmed, as they are by default."""
    return fc.CurveClustering(2, trim=True, random_state=seed, n_jobs=1)


def interval_trial(law: str, n_runs: int, seed: int) -> Outcomes:
    """Tell which intervals hold their truth. One that the product does not give is left out."""
    rng = np.random.default_rng([seed, n_runs])
    curves = LAWS[law](n_runs, rng).curves
    model = new_model(seed).fit(curves)
    accuracy = model.measure_accuracy(curves, seed=seed)
    summary, centers = Findings.gather(model, curves, accuracy=accuracy).to_dict(), model.cluster_centers_
    truth, held = losses(population(law), centers), {}

    intervals = {
        "report": summary["distortion"]["W_inf"],
        "expected": vars(model.expected_distortion(LAWS[law](n_runs, rng).curves).W_inf),
    }
    for name, found in intervals.items():
        if found is not None:
            labelled = truth[truth <= found["ceiling"]]
            held[name] = len(labelled) > 0 and found["low"] <= labelled.mean() <= found["high"]
            held[f"{name}, all runs"] = found["low"] <= truth.mean() <= found["high"]

    first_regime = int(np.nanargmin(squares(np.sin(2 * np.pi * np.linspace(0, 1, N_POINTS))[None], centers)))
    facts = summary["clusters"][first_regime]
    held["share"] = facts["share_low"] <= SHARES[0] <= facts["share_high"]

    mean = losses(curves, centers).mean()
    if (coreset := model.coreset_error()).guaranteed:
        held["coreset"] = coreset.sq_low * (1 - 1e-9) <= mean <= coreset.sq_high * (1 + 1e-9)
    for error in summary["distortion"]["errors"]:
        if error["source"] == "coreset":
            held["coreset row"] = error["low"] <= summary["distortion"]["W_N"] <= error["high"]
    return held


def plan_trial(law: str, n_runs: int, seed: int) -> Outcomes:
    """Follow a plan: tell whether the estimate, and both limits, come within the tolerance."""
    rng = np.random.default_rng([seed, n_runs])
    pilot, model = LAWS[law](n_runs, rng).curves, new_model(seed)
    try:
        size = plan_from_pilot(pilot, model, relative_tolerance=TOLERANCE).recommended.n_curves or 0
    except ValueError as error:
        if "too small" not in str(error):
            raise
        return {"refused": True}
    model.fit(pilot)
    truth = losses(population(law), model.cluster_centers_).mean()

    def complete_runs(count: int) -> np.ndarray:
        curves = LAWS[law](count + count // 5 + 50, rng).curves
        return curves[~np.isnan(curves).any(axis=1)][:count]

    if size > 4 * _POPULATION:  # The truth is not known well enough to judge so many runs.
        return {"refused": False}
    found = model.expected_distortion(complete_runs, n_curves=size, assume_independent=True).W_inf
    return {
        "refused": False,
        "estimate within": abs(found.value - truth) <= TOLERANCE * truth,
        "limits within": max(found.high - found.value, found.value - found.low) <= TOLERANCE * truth,
    }


def repeat(
    trial: Callable[[str, int, int], Outcomes], law: str, n_runs: int, count: int
) -> dict[str, list[bool]]:
    """Return the outcomes of `count` seeded trials, by name."""
    outcomes = defaultdict(list)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for seed in range(count):
            for name, held in trial(law, n_runs, seed).items():
                outcomes[name].append(bool(held))
    return outcomes


def main() -> None:
    intervals = (
        "report",
        "report, all runs",
        "expected",
        "expected, all runs",
        "share",
        "coreset",
        "coreset row",
    )
    plans = ("refused", "estimate within", "limits within")
    for trial, names in ((interval_trial, intervals), (plan_trial, plans)):
        header("Law", "Runs", *names)
        for law in LAWS:
            for n_runs, count in TRIALS.items():
                found = repeat(trial, law, n_runs, count)
                row(law, f"{n_runs:,}", *(f"{sum(found[name])}/{len(found[name])}" for name in names))


if __name__ == "__main__":
    main()
