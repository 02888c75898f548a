"""Clean runs that are called outliers, wild ones that are missed, and batches that are called unlike."""

import warnings

import numpy as np

import funcclust as fc
from benchmarks.calibration.laws import LAWS, N_POINTS, Draw, clean
from benchmarks.measure import header, row


def usually_zero(n_runs: int, rng: np.random.Generator) -> Draw:
    """A second variable is a relief flow, which a tenth of the runs have."""
    draw, pulse = clean(n_runs, rng), np.exp(-np.square(np.linspace(-4, 6, N_POINTS)))
    flow = np.maximum(0, rng.normal(-1.3, 1, (n_runs, 1))) * pulse
    return draw._replace(curves=np.stack([draw.curves, flow], axis=2))


def many_variables(n_runs: int, rng: np.random.Generator) -> Draw:
    """Nine more variables have lognormal amplitudes."""
    draw, shapes = clean(n_runs, rng), np.sin(np.outer(np.linspace(0, 2.5, N_POINTS), range(1, 10)))
    return draw._replace(curves=np.dstack([draw.curves, rng.lognormal(size=(n_runs, 1, 9)) * shapes]))


def many_usually_zero(n_runs: int, rng: np.random.Generator) -> Draw:
    """Eight more variables are relief flows, each with its own share of the runs and its own times."""
    draw, t = clean(n_runs, rng), np.linspace(0, 1, N_POINTS)[:, None]
    sizes = rng.exponential(size=(n_runs, 1, 8)) * (rng.random((n_runs, 1, 8)) < np.geomspace(0.01, 0.3, 8))
    flows = sizes * np.exp(-np.square((t - rng.uniform(0.3, 0.7, sizes.shape)) / 0.1))
    return draw._replace(curves=np.dstack([draw.curves, flows]))


def very_heavy_tails(n_runs: int, rng: np.random.Generator) -> Draw:
    """A second variable has an amplitude that spans three decades."""
    draw, shape = clean(n_runs, rng), np.sin(np.linspace(0, 3, N_POINTS))
    return draw._replace(curves=np.dstack([draw.curves, rng.lognormal(0, 1.5, (n_runs, 1)) * shape]))


def counts(n_runs: int, rng: np.random.Generator) -> Draw:
    """Poisson counts of a faint background, with a burst in one regime."""
    draw, burst = clean(n_runs, rng), 20 * np.exp(-np.square(np.linspace(-5, 5, N_POINTS)))
    return draw._replace(curves=rng.poisson(0.02 + draw.regimes[:, None] * burst).astype(float))


def graded_spikes(n_runs: int, rng: np.random.Generator) -> Draw:
    """One run in fifty has a spike at one point, of 25 to 3,000 times the noise."""
    draw = clean(n_runs, rng)
    rows = np.flatnonzero(wild := rng.random(n_runs) < 0.02)
    draw.curves[rows, rng.integers(N_POINTS, size=len(rows))] += 5 * 120 ** rng.random(len(rows))
    return draw._replace(wild=wild)


_FURTHER_LAWS = very_heavy_tails, usually_zero, many_usually_zero, many_variables, counts, graded_spikes
FENCE_LAWS = LAWS | {law.__name__: law for law in _FURTHER_LAWS}


def flag_trial(law: str, n_runs: int, seed: int, k: int | str = "auto") -> tuple[float, int, int]:
    """Return the share of clean runs that are flagged, and the wild runs that are missed and present."""
    curves, _, wild = FENCE_LAWS[law](n_runs, np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore", category=fc.Caution):
        model = fc.CurveClustering(k, trim=True, random_state=seed).fit(curves)
    flagged = model.assign(curves)["outlier"].values != ""
    return float(flagged[~wild].mean()), int((wild & ~flagged).sum()), int(wild.sum())


def batch_trial(law: str, n_runs: int, seed: int, factor: float = 1.0) -> bool:
    """Tell whether 100 new runs of the same law, times `factor`, are called unlike the fitted ones."""
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore", category=fc.Caution):
        model = fc.CurveClustering(2, trim=True, random_state=seed).fit(LAWS[law](n_runs, rng).curves)
    return model.drift(factor * LAWS[law](100, rng).curves).found


def main() -> None:
    n_seeds = {20: 20, 50: 20, 300: 20, 2000: 5, 20_000: 2}
    header("Law", *(f"{n_runs:,} runs" for n_runs in n_seeds), "Faults missed")
    for law in FENCE_LAWS:
        trials = [
            np.array([flag_trial(law, size, seed, k=2) for seed in range(n)]) for size, n in n_seeds.items()
        ]
        _, missed, wild = np.vstack(trials).sum(axis=0)
        rates = (f"{each[:, 0].mean():.2%} ({each[:, 0].max():.1%})" for each in trials)
        row(law.replace("_", " "), *rates, f"{missed:.0f} of {wild:.0f}" if wild else "-")
    header("law", "fitted runs", "batches called unlike: same law", "15% larger")
    for law in LAWS:
        for n_runs in (20, 300):
            rates = [np.mean([batch_trial(law, n_runs, seed, by) for seed in range(20)]) for by in (1, 1.15)]
            row(law, n_runs, *(f"{rate:.0%}" for rate in rates))


if __name__ == "__main__":
    main()
