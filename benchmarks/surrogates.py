"""The surrogate beside OpenTURNS and scikit-learn: errors, bands, indices, next runs and speed."""

import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.stats import qmc

import funcclust as fc
from benchmarks import responses
from benchmarks.measure import apart, header, peak_megabytes, row
from benchmarks.responses import OTHERS, PROBLEMS, design
from funcclust.curves.grid import Grid
from funcclust.io.inputs.columns import coordinates

RAW = Path(__file__).parents[2] / "shared" / "data" / "raw"
SEEDS = range(3)


def error(predicted, truth, grid):
    """One less Q2."""
    weights = Grid(grid).weights
    return np.square(predicted - truth).mean(axis=0) @ weights / (truth.var(axis=0) @ weights)


def fresh(problem):
    inputs = np.random.default_rng(99).random((1000, (PROBLEMS | OTHERS)[problem]))
    return inputs, problem(inputs)[0]


def gaussian_process(inputs, curves, new):
    from sklearn.decomposition import PCA
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    modes = PCA(0.9999).fit(curves)
    kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(inputs.shape[1]), (1e-2, 1e3), 2.5)
    process = GaussianProcessRegressor(kernel + kernels.WhiteKernel(1e-4, (1e-10, 1)), normalize_y=True)
    scores = [process.fit(inputs, each).predict(new) for each in modes.transform(curves).T[:20]]
    return np.transpose(scores) @ modes.components_[:20] + modes.mean_


def sparse_chaos(inputs, curves, new):
    import openturns as ot

    ot.Log.Show(ot.Log.NONE)
    mesh, n_inputs = ot.RegularGrid(0, 1, curves.shape[1]), inputs.shape[1]
    fields = ot.ProcessSample(mesh, 0, 1)
    for curve in curves - curves.mean(axis=0):
        fields.add(ot.Sample(curve[:, None]))
    (expansion := ot.KarhunenLoeveSVDAlgorithm(fields, 1e-4, True)).run()
    modes, laws = expansion.getResult(), [ot.Uniform(0, 1)] * n_inputs
    basis = ot.OrthogonalProductPolynomialFactory(laws)
    terms = ot.FixedStrategy(basis, basis.getEnumerateFunction().getBasisSizeFromTotalDegree(4))
    sparse = ot.LeastSquaresStrategy(ot.LeastSquaresMetaModelSelectionFactory())
    (
        chaos := ot.FunctionalChaosAlgorithm(
            inputs, modes.project(fields), ot.JointDistribution(laws), terms, sparse
        )
    ).run()
    functions = np.array(modes.getScaledModesAsProcessSample())[..., 0]
    return np.array(chaos.getResult().getMetaModel()(new)) @ functions + curves.mean(axis=0)


def accuracy(peers=(gaussian_process, sparse_chaos)):
    header(
        "problem",
        "error",
        "over the best peer's",
        "stated over true",
        "90% bands hold",
        "seconds",
        "peers' errors",
    )
    for problem in PROBLEMS | OTHERS:
        (new, truth), found = fresh(problem), []
        for seed in SEEDS:
            inputs = design(problem, 100, seed)
            curves, grid = problem(inputs)
            start = time.perf_counter()
            model = fc.Surrogate(random_state=seed).fit(inputs, curves, grid)
            seconds, (low, high) = time.perf_counter() - start, model.predict_band(new)
            held = ((low <= truth) & (truth <= high)).all(axis=1).mean()
            rivals = [error(peer(inputs, curves, new), truth, grid) for peer in peers]
            found.append(
                [error(model.predict(new), truth, grid), 1 - model.validation_["Q2"], held, seconds, *rivals]
            )
        ours, _, held, seconds, *rivals = np.mean(found, axis=0)
        stated = " ".join(f"{each[1] / each[0]:.2f}" for each in found)
        ratio = f"{ours / min(rivals, default=np.nan):.2g}"
        row(
            problem.__name__,
            f"{ours:.1e}",
            ratio,
            stated,
            f"{held:.0%}",
            f"{seconds:.1f}",
            " ".join(f"{e:.1e}" for e in rivals),
        )


def public():
    if not RAW.is_dir():
        return
    header("campaign", "error on five folds", "plain model", "stated")
    bison, reek = fc.read(RAW / "raven_bison"), fc.read(RAW / "eclipse_reek" / "smry.csv")
    table = fc.io.read_inputs(RAW / "eclipse_reek" / "parameters.csv").set_index("REAL")
    sets = {
        "BISON": (bison, coordinates(bison, "input")),
        "Reek": (reek, table.loc[reek["curve"].astype(int)]),
    }
    for name, (curves, inputs) in sets.items():
        values, inputs = curves.to_dataarray().values.transpose(1, 2, 0), inputs.reset_index(drop=True)
        grid, folds, errors = (
            Grid(curves["time"].values).x,
            np.random.default_rng(0).permutation(len(values)) % 5,
            [],
        )
        for model in (fc.Surrogate(random_state=0), fc.Surrogate(["plain"], random_state=0)):
            predicted = np.empty(values.shape)
            for fold in range(5):
                model.fit(inputs[folds != fold].reset_index(drop=True), values[folds != fold], grid)
                predicted[folds == fold] = model.predict(inputs[folds == fold])
            varying = np.flatnonzero(np.ptp(values, axis=0).any(axis=0))
            errors.append(np.mean([error(predicted[..., v], values[..., v], grid) for v in varying]))
        model = fc.Surrogate(random_state=0).fit(inputs, values, grid)
        row(name, *(f"{each:.2g}" for each in (*errors, 1 - model.validation_["Q2"].item())))
        if name == "BISON":
            total = model.sensitivity()["total"].sel(input="grainRadius").item()
            print(f"The total index of grainRadius: {total:.3f}")


def brute_force(problem, n_runs=2**13):
    """Return the first-order and total indices from the code itself, by Jansen's estimators."""
    first, second = np.hsplit(qmc.Sobol(2 * (PROBLEMS | OTHERS)[problem], seed=1).random(n_runs), 2)
    (a, grid), b = problem(first), problem(second)[0]
    mixed = [problem(np.where(own, second, first))[0] for own in np.eye(first.shape[1], dtype=bool)]
    return np.transpose([(1 - error(each, b, grid) / 2, error(each, a, grid) / 2) for each in mixed])


def indices():
    header("problem", "largest error of an index", "intervals that hold", "seconds")
    for problem in PROBLEMS:
        truth, inputs = brute_force(problem), design(problem, 100)
        model, start = fc.Surrogate(random_state=0).fit(inputs, *problem(inputs)), time.perf_counter()
        found, seconds = model.sensitivity(), time.perf_counter() - start
        value, low, high = (
            np.array([found[kind + end] for kind in ("first_order", "total")])
            for end in ("", "_low", "_high")
        )
        held = np.mean((low - 0.003 <= truth) & (truth <= high + 0.003))  # The reference has that much noise.
        row(problem.__name__, f"{abs(value - truth).max():.3f}", f"{held:.0%}", f"{seconds:.1f}")


def next_runs():
    header("problem", "40 + 60 at once, over 100 Sobol points", "40 + 3 x 20")
    ratios = []
    for problem in PROBLEMS:
        (new, truth), errors = fresh(problem), []
        for seed in SEEDS[:2]:
            for n_first, batches in [(100, []), (40, [60]), (40, [20] * 3)]:
                inputs = design(problem, n_first, seed, qmc.Sobol)
                model = fc.Surrogate(random_state=seed).fit(inputs, *problem(inputs))
                for size in batches:
                    inputs = np.vstack([inputs, model.suggest(size)])
                    model.fit(inputs, *problem(inputs))
                errors.append(1 - model.score(new, truth))
        means = np.exp(np.log(errors).reshape(-1, 3).mean(axis=0))
        ratios.append(means[1:] / means[0])
        row(problem.__name__, *(f"{ratio:.2f}" for ratio in ratios[-1]))
    row("geometric mean", *(f"{ratio:.2f}" for ratio in np.exp(np.log(ratios).mean(axis=0))))


def _timed_fit(problem, n_runs, n_inputs):
    inputs = np.random.default_rng(0).random((n_runs, n_inputs))
    fc.Surrogate().fit(inputs[:20], *problem(inputs[:20]))
    (curves, grid), start = problem(inputs), time.perf_counter()
    model = fc.Surrogate(random_state=0).fit(inputs, curves, grid)
    middle, peak = time.perf_counter(), peak_megabytes()
    model.predict(np.random.default_rng(1).random((100_000 if n_runs == 300 else 1, n_inputs)))
    return middle - start, peak, 1 - model.validation_["Q2"].item(), time.perf_counter() - middle


def speed():
    header("problem", "runs", "inputs", "fit s", "MB", "error", "100,000 predictions s")
    for problem in (responses.ignition, responses.regimes, responses.paper):
        for n_runs, n_inputs in [(300, 8), (5000, 30)]:
            seconds, peak, missed, predicting = apart(_timed_fit, problem, n_runs, n_inputs)
            row(
                problem.__name__,
                n_runs,
                n_inputs,
                f"{seconds:.1f}",
                f"{peak:.0f}",
                f"{missed:.1e}",
                f"{predicting:.1f}" * (n_runs == 300),
            )


def main(parts: Sequence[str] = ()) -> None:
    warnings.simplefilter("ignore")
    for part in (accuracy, public, indices, next_runs, speed):
        if part.__name__ in parts or not parts:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
