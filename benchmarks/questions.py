"""The surrogate on standard functions and real codes: errors, bands, chances and aimed runs."""

import importlib
import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import qmc

import funcclust as fc
from benchmarks import responses
from benchmarks.failures import PROBLEMS, Problem
from benchmarks.measure import header, row

CODES = Path(__file__).parents[2] / "shared" / "data" / "codes"
EQUAL = 1e-5  # Smaller errors count as this one.


def gaussian_process(inputs, outputs, new):
    """The likelier of scikit-learn's Matérn 5/2 and squared exponential, from two starts, without noise."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    low, width, ones = inputs.min(axis=0), np.ptp(inputs, axis=0), np.ones(inputs.shape[1])
    fits = (
        GaussianProcessRegressor(kernels.ConstantKernel() * kernel, normalize_y=True).fit(
            (inputs - low) / width, outputs
        )
        for lengths in (ones, ones / 5)
        for kernel in (kernels.Matern(lengths, (1e-2, 1e3), nu=2.5), kernels.RBF(lengths, (1e-2, 1e3)))
    )
    return max(fits, key=lambda fit: fit.log_marginal_likelihood_value_).predict((new - low) / width)


def _standard_functions():
    """Yield each function of UQTestFuns that has 2 to 10 inputs. Those that take any number get 4."""
    import uqtestfuns

    for name in uqtestfuns.list_functions(tabulate=False):
        try:
            function = getattr(uqtestfuns, name)()
        except ValueError:
            function = getattr(uqtestfuns, name)(input_dimension=4)
        if 2 <= function.input_dimension <= 10 and function.output_dimension == 1:
            yield name, function


def textbook():
    found = []
    for name, function in _standard_functions():
        laws = function.prob_input.marginals
        units = (
            qmc.LatinHypercube(len(laws), seed=1).random(120),
            np.random.default_rng(2).random((2000, len(laws))),
        )
        inputs, new = (
            np.transpose([law.icdf(u) for law, u in zip(laws, each.T, strict=True)]) for each in units
        )
        outputs, truth = function(inputs), function(new)
        if truth.var() > 0 and np.array_equal(outputs, function(inputs)):
            model = fc.Surrogate(random_state=0).fit(inputs, outputs)
            forecasts = model.predict(new), gaussian_process(inputs, outputs, new)
            errors = [np.square(each - truth).mean() / truth.var() for each in forecasts]
            found.append([name, *np.maximum([*errors, 1 - model.validation_["Q2"].item()], EQUAL)])
    table = pd.DataFrame(found, columns=["name", "ours", "peer", "stated"]).set_index("name")
    ratios, honest = table.ours / table.peer, (table.stated / table.ours).between(1 / 3, 3)
    header("Functions", "Median ratio", "Without ties", "Worst ratios", "Stated within a factor of 3")
    worst = ", ".join(f"{name} {ratio:.2g}" for name, ratio in ratios.nlargest(4).items())
    row(len(table), ratios.median(), ratios[ratios != 1].median(), worst, f"{honest.mean():.0%}")


def campaign(name):
    """Return the inputs and the curves of a campaign on a real code."""
    with np.load(CODES / f"{name}.npz") as file:
        pairs = zip(file["channels"], np.moveaxis(file["values"], 2, 0), strict=True)
        curves = xr.Dataset(
            {str(key): (("curve", "time"), each) for key, each in pairs}, {"time": file["grid"]}
        )
        return pd.DataFrame(file["inputs"], columns=file["input_names"]), curves


def real_codes(names=()):
    """Hold out each third of the designs in turn."""
    header(
        "Campaign",
        "Q2 of the curves",
        "Stated",
        "In the band",
        "Q2 of the traits",
        "In the interval",
        "Error of the end",
    )
    pooled = []
    for name in names or [path.stem for path in sorted(CODES.glob("*.npz"))]:
        (inputs, curves), found, ends = campaign(name), [], []
        numbers = fc.traits(
            curves, [f"{kind}({each})" for each in list(curves)[:2] for kind in ("peak", "trough", "mean")]
        )
        folds = inputs.groupby([each for each in inputs if each != "seed"]).ngroup().to_numpy()
        folds = np.random.default_rng(0).permutation(folds.max() + 1)[folds] % 3
        for old in (folds != fold for fold in range(3)):
            model = fc.Surrogate(random_state=0).fit(
                inputs[old].reset_index(drop=True), curves.isel(curve=old)
            )
            scalar = fc.Surrogate(random_state=0).fit(
                inputs[old].reset_index(drop=True), numbers[old].reset_index(drop=True)
            )
            whole, single = (
                model.check(inputs[~old], curves.isel(curve=~old)),
                scalar.check(inputs[~old], numbers[~old]),
            )
            found.append([whole.Q2, model.validation_.Q2, whole.in_band, single.Q2, single.in_band])
            lasts = [
                fc.traits(each, "duration").to_numpy()
                for each in (model.predict(inputs[~old]), curves.isel(curve=~old))
            ]
            ends += [*abs(lasts[0] / lasts[1] - 1)[lasts[1] < (1 - 1e-6) * np.ptp(curves["time"].values)]]
        q2, stated, held, traits, inside = np.mean(found, axis=0)
        pooled.append([held * len(inputs), inside * len(inputs), len(inputs)])
        row(
            name,
            f"{q2:.3f}",
            f"{stated:.3f}",
            f"{held:.0%}",
            f"{traits:.3f}",
            f"{inside:.0%}",
            f"{np.median(ends):.1%}" if ends else "",
        )
    held, inside, n_runs = np.sum(pooled, axis=0)
    row("Pooled", "", "", f"{held / n_runs:.1%}", "", f"{inside / n_runs:.1%}", "")


def _first_runs(problem: Problem, count, seed):
    return problem.inputs_at(qmc.LatinHypercube(len(problem.laws), seed=seed).random(count))


def chances(n_seeds=6):
    header("Problem", "Chance", "Intervals that hold", "Median error", "Median width over the chance")
    held = []
    for problem in PROBLEMS:
        found = []
        for seed in range(n_seeds):
            inputs = _first_runs(problem, (40, 100)[seed % 2], seed)
            chance = problem.fit(inputs, seed).probability(**problem.limit, laws=problem.laws)
            found.append(np.array([chance.low, chance.estimate, chance.high]) / problem.truth)
        low, estimate, high = np.transpose(found)
        held += [*(holds := (low <= 1) & (high >= 1))]
        row(
            problem.name,
            problem.truth,
            f"{holds.sum()} of {n_seeds}",
            f"{np.median(abs(estimate - 1)):.1%}",
            np.median(high - low),
        )
    row("All", "", f"{np.mean(held):.0%}", "", "")


def aimed(n_seeds=7):
    """Start with 15 runs, and add batches of five."""
    header("Problem", "Runs", "Median error", "Worst error", "Intervals that hold")
    for problem, n_runs in zip(PROBLEMS, (30, 60, 80), strict=False):
        errors, held = [], 0
        for seed in range(n_seeds):
            inputs = _first_runs(problem, 15, seed)
            while len(inputs) < n_runs:
                more = problem.fit(inputs, seed).suggest(5, problem.laws, aim="limit", **problem.limit)
                inputs = pd.concat([inputs, more], ignore_index=True)
            chance = problem.fit(inputs, seed).probability(**problem.limit, laws=problem.laws)
            errors.append(abs(chance.estimate / problem.truth - 1))
            held += chance.low <= problem.truth <= chance.high
        row(problem.name, n_runs, f"{np.median(errors):.1%}", f"{max(errors):.1%}", f"{held} of {n_seeds}")


def _misclassified(regime_of, n_inputs, n_first, seed, new, truth):
    laws = {f"x{i}": (0, 1) for i in range(n_inputs)}
    inputs = pd.DataFrame(qmc.Sobol(n_inputs, seed=seed).random(n_first), columns=list(laws))
    regimes = regime_of(inputs.to_numpy())
    while True:
        model = fc.Surrogate(["plain"], random_state=seed).fit(inputs, 1.0 * regimes, regimes=regimes)
        if len(inputs) >= 60:
            return np.mean(model.predict_proba(new).idxmax(axis=1) != truth)
        more = model.suggest(5, laws, aim="borders" if np.ptp(regimes) else "accuracy")
        inputs, regimes = (
            pd.concat([inputs, more], ignore_index=True),
            np.append(regimes, regime_of(more[list(laws)].to_numpy())),
        )


def _real_regimes(name, n_fresh):
    """Return a real code in the form of `responses.with_regimes`."""
    code, numbers = importlib.import_module(f"benchmarks.real_codes.{name}"), {}
    low, high = np.transpose([*code.INPUTS.values()])

    def regime_of(unit):
        labels = (code.run(None, *x)[1] for x in low + unit * (high - low))
        return np.array([numbers.setdefault(label, len(numbers)) for label in labels])

    return regime_of, len(low), n_fresh


def borders(n_seeds=3):
    """Compare 60 Sobol points with 20 of them and eight batches of five aimed runs."""
    header("Problem", "Misclassified, Sobol", "Misclassified, aimed", "Ratio")
    real = {
        name: _real_regimes(name, count) for name, count in (("pymunk_ramp", 2000), ("cantera_blowout", 600))
    }
    for name, (regime_of, n_inputs, n_fresh) in (responses.with_regimes() | real).items():
        new = np.random.default_rng(99).random((n_fresh, n_inputs))
        truth = regime_of(new)
        even, at_borders = (
            np.mean(
                [_misclassified(regime_of, n_inputs, n_first, seed, new, truth) for seed in range(n_seeds)]
            )
            for n_first in (60, 20)
        )
        row(name, f"{even:.1%}", f"{at_borders:.1%}", at_borders / even)


def wide():
    """A heat front passes the thermocouples of a rod."""
    header("Variables", "Seconds", "Error", "Worst variable")
    for n_variables in (20, 100):
        (inputs, new), places = np.random.default_rng(0).random((2, 300, 5)), np.linspace(0.1, 1, n_variables)
        start = time.perf_counter()
        model = fc.Surrogate(random_state=0).fit(inputs, responses.rod(inputs, places))
        seconds, q2 = (
            time.perf_counter() - start,
            model.check(new, responses.rod(new, places))["Q2_by_variable"],
        )
        row(n_variables, seconds, f"{1 - q2.mean().item():.1e}", f"{1 - q2.min().item():.1e}")


def main(parts: Sequence[str] = ()) -> None:
    warnings.simplefilter("ignore")
    for part in (textbook, real_codes, chances, aimed, borders, wide):
        if part.__name__ in parts or not parts:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
