"""How often an automatic fit finds the true regimes, how often it invents some, and how long it takes."""

import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import funcclust as fc
from benchmarks import valley_tree
from benchmarks.campaigns import continua, further, held_out, held_out_more, reference
from benchmarks.campaigns.common import Campaign
from benchmarks.measure import header, row, timed
from benchmarks.real_codes import BATCHES

SETS = {"designed on": (reference, further), "held out": (held_out, held_out_more)}
TRIALS_BY_SIZE = {20: 10, 60: 10, 200: 10, 1500: 5, 20_000: 2, 100_000: 1}


def fit(campaign: Campaign, seed: int = 0, **params: object) -> fc.CurveClustering:
    model = fc.CurveClustering(random_state=seed, **params)
    with warnings.catch_warnings(action="ignore", category=fc.Caution):
        if all(times is campaign.grid for times, _ in campaign.runs):
            return model.fit(campaign.curves, grid=campaign.grid)
        return model.fit(fc.from_runs(campaign.runs))


def is_right(campaign: Campaign, model: fc.CurveClustering) -> bool:
    if campaign.regime is None:
        return model.n_clusters_ == 1
    same_count = model.n_clusters_ == len(set(campaign.regime))
    return same_count and adjusted_rand_score(campaign.regime, model.labels_) >= 0.9


def failures(makers: Sequence[Callable[..., Campaign]], n_seeds: int, **size: int) -> list[str]:
    drawn = ((make.__name__, seed, make(seed=seed, **size)) for make in makers for seed in range(n_seeds))
    return [name for name, seed, campaign in drawn if not is_right(campaign, fit(campaign, seed))]


def _tally(*cells: object, wrong: list[str], n_fits: int) -> None:
    names = ", ".join(f"{name} ({wrong.count(name)})" for name in dict.fromkeys(wrong))
    row(*cells, f"{n_fits - len(wrong)} of {n_fits}", names or "-")


def campaigns() -> None:
    header("Campaigns", "Right", "Wrong")
    for name, modules in SETS.items():
        makers = [make for module in modules for make in module.WITH_REGIMES + module.CONTINUA]
        _tally(f"{len(makers)} {name}", wrong=failures(makers, 10), n_fits=10 * len(makers))


def real_codes() -> None:
    """Score the campaigns of public codes that are at hand. No failure is named, to keep a batch unseen."""
    root = Path(__file__).parents[1]
    shared = set((root.parent / "shared" / "data" / "codes").glob("*.npz"))
    sets = {"Shared": [path for path in shared if path.stem != "wntr_leak"]}  # That one has no gap.
    sets |= {
        batch: [root / "real-codes" / f"{name}.npz" for name in names] for batch, names in BATCHES.items()
    }
    header("Campaigns", "With regimes", "Continua", "Tree of valleys: with regimes", "Continua")
    for name, paths in sets.items():
        scores = np.array([_score_file(path) for path in paths if path.exists()], bool).reshape(-1, 3)
        kinds = scores[:, 0], ~scores[:, 0]
        row(name, *(f"{right[kind].sum()} of {kind.sum()}" for right in scores.T[1:] for kind in kinds))


def _score_file(path: Path) -> tuple[bool, bool, bool]:
    """Tell whether a campaign has regimes, whether a fit is right, and whether the baseline is."""
    data = np.load(path)
    truth, grid, k = data["labels"], data["grid"], len(set(data["labels"]))
    campaign = Campaign([(grid, run) for run in data["values"]], {}, truth if k > 1 else None, ())
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        labels = valley_tree.labels_of(data["values"].swapaxes(1, 2), grid.astype(float))
    agrees = labels.max() + 1 == k and adjusted_rand_score(truth[labels >= 0], labels[labels >= 0]) >= 0.9
    return k > 1, is_right(campaign, fit(campaign)), agrees


def false_alarms() -> None:
    header("Runs", "One cluster", "Wrong")
    for n_runs, n_seeds in TRIALS_BY_SIZE.items():
        wrong = failures(continua.CONTINUA, n_seeds, n=n_runs)
        _tally(f"{n_runs:,}", wrong=wrong, n_fits=n_seeds * len(continua.CONTINUA))


def six_runs() -> None:
    """Cut each regime in turn to six runs."""
    wrong, n_fits = [], 0
    for make in (make for modules in SETS.values() for module in modules for make in module.WITH_REGIMES):
        whole = make(seed=0)
        for regime in np.unique(whole.regime)[:3]:
            rows = np.append(
                np.flatnonzero(whole.regime != regime), np.flatnonzero(whole.regime == regime)[:6]
            )
            campaign = whole._replace(runs=[whole.runs[i] for i in rows], regime=whole.regime[rows])
            wrong, n_fits = wrong + [make.__name__] * (not is_right(campaign, fit(campaign))), n_fits + 1
    print(f"\nWith one regime cut to six runs, {n_fits - len(wrong)} of {n_fits} fits are right.")


def shifted_pulses(n_curves: int, n_points: int, share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Noisy pulses at any time, of which a `share` are higher."""
    rng, t = np.random.default_rng(0), np.linspace(0, 1, n_points)
    high = rng.random((n_curves, 1)) < share
    curves = np.exp(-np.square((t - rng.uniform(0.1, 0.9, high.shape)) / 0.02))
    curves *= rng.uniform(1, 1.5, high.shape) + 2 * high
    return curves + rng.normal(0, 0.02, curves.shape), t, high[:, 0]


def _time(name: str, curves: np.ndarray, grid: np.ndarray, truth: np.ndarray) -> None:
    seconds, models = timed(lambda seed: fc.CurveClustering(random_state=seed).fit(curves, grid=grid))
    k = len(set(truth))
    given = timed(lambda seed: fc.CurveClustering(k, random_state=seed).fit(curves, grid=grid))[0]
    score = min(adjusted_rand_score(truth, model.labels_) for model in models)
    row(name, "{:,} x {}".format(*curves.shape), seconds, given, seconds / given, score)


def speed() -> None:
    header("Curves", "Size", "Automatic, s", "k given, s", "Ratio", "Worst ARI")
    for n_curves, n_points, share in ((500, 500, 0.3), (200_000, 256, 0.001)):
        _time("six groups", *fc.datasets.six_groups(n_curves, n_points))
        _time(f"pulses, {share:.1%} high", *shifted_pulses(n_curves, n_points, share))
    _time("rare regimes", *fc.datasets.rare_regimes(200_000))


def main(parts: Sequence[str] = ()) -> None:
    for part in (campaigns, real_codes, false_alarms, six_runs, speed):
        if part.__name__ in parts or not parts:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
