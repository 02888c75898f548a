"""How often an automatic fit finds the true regimes, how often it invents some, and how long it takes."""

import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import funcclust as fc
from benchmarks.campaigns import continua, further, held_out, held_out_more, reference
from benchmarks.campaigns.common import Campaign, groups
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
    return are_right(campaign, model.labels_)


def are_right(campaign: Campaign, labels: np.ndarray) -> bool:
    truth = np.zeros(len(labels)) if campaign.regime is None else campaign.regime
    return len({*labels} - {-1}) == len({*truth}) and (
        campaign.regime is None or adjusted_rand_score(truth, labels) >= 0.9
    )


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


def counts_round_groups(seed: int) -> bool:
    """Tell whether k is right for 1 to 15 round groups of 8 to 400 runs."""
    rng = np.random.default_rng(seed)
    sizes = np.rint(np.exp(rng.uniform(np.log(8), np.log(400), seed % 15 + 1))).astype(int)
    curves, _ = groups(sizes, gap=rng.uniform(8, 16), seed=seed)
    return fc.CurveClustering(random_state=seed).fit(curves).n_clusters_ == len(sizes)


def round_groups() -> None:
    print(f"\nAmong round groups, k is right in {sum(map(counts_round_groups, range(100)))} of 100 fits.")


def real_campaigns() -> dict[str, list[Path]]:
    """Return the files of the campaigns on public codes that are at hand, by batch."""
    root = Path(__file__).parents[1]
    shared = sorted((root.parent / "shared" / "data" / "codes").glob("*.npz"))
    sets = {"shared": [path for path in shared if path.stem != "wntr_leak"]}  # That one has no gap.
    sets |= {
        batch: [root / "real-codes" / f"{name}.npz" for name in names] for batch, names in BATCHES.items()
    }
    return {name: [path for path in paths if path.exists()] for name, paths in sets.items()}


def from_file(path: Path, rows: np.ndarray | slice = slice(None)) -> Campaign:
    data = np.load(path)
    truth, grid = data["labels"][rows], data["grid"]
    return Campaign(
        [(grid, run) for run in data["values"][rows]], {}, truth if len(set(truth)) > 1 else None, ()
    )


def real_codes() -> None:
    header("Campaigns", "Right", "Random 85% of the runs", "Wrong")
    rng = np.random.default_rng(0)
    for name, paths in real_campaigns().items():
        wrong = [path.stem for path in paths if not is_right(whole := from_file(path), fit(whole))]
        sizes = [len(from_file(path).runs) for path in paths]
        subsets = [
            from_file(path, rng.permutation(n)[: n * 85 // 100])
            for path, n in zip(paths * 5, sizes * 5, strict=True)
        ]
        n_right = sum(is_right(each, fit(each)) for each in subsets)
        row(
            name,
            f"{len(paths) - len(wrong)} of {len(paths)}",
            f"{n_right} of {len(subsets)}",
            ", ".join(wrong) or "-",
        )


def _peer_labels(campaign: Campaign) -> dict[str, np.ndarray]:
    """Cluster as a practised user of scikit-learn would: on the curves, and on a few numbers of each."""
    from sklearn.cluster import HDBSCAN, KMeans
    from sklearn.decomposition import PCA
    from sklearn.metrics import silhouette_score
    from sklearn.mixture import GaussianMixture

    curves = np.array([pd.DataFrame(run).ffill().bfill().fillna(0) for _, run in campaign.runs], float)
    numbers = np.hstack([curves.max(1), curves.min(1), curves.mean(1), curves.std(1), curves[:, -1]])
    curves = curves - curves.mean(axis=0)
    forms = {
        "curves": PCA(10).fit_transform((curves / (curves.std((0, 1)) + 1e-300)).reshape(len(curves), -1)),
        "traits": (numbers - numbers.mean(axis=0)) / (numbers.std(axis=0) + 1e-300),
    }
    found = {}
    for form, points in forms.items():
        splits = [KMeans(k, n_init=10, random_state=0).fit_predict(points) for k in range(2, 9)]
        best = max(splits, key=lambda labels: silhouette_score(points, labels))
        found[f"KMeans and silhouette, {form}"] = best * (silhouette_score(points, best) > 0.5)
        few = PCA(3).fit_transform(points)
        mixtures = [GaussianMixture(k, n_init=3, random_state=0).fit(few) for k in range(1, 9)]
        found[f"mixture and BIC, {form}"] = min(mixtures, key=lambda each: each.bic(few)).predict(few)
        labels = HDBSCAN(5, allow_single_cluster=True, copy=True).fit_predict(points)
        kept = np.flatnonzero(labels >= 0)  # Its strays join the nearest run that has a cluster.
        found[f"HDBSCAN, {form}"] = labels[kept[cdist(points, points[kept]).argmin(axis=1)]]
    return found


def peers() -> None:
    scores = {}
    for batch, paths in real_campaigns().items():
        for campaign in map(from_file, paths):
            for name, labels in ({"funcclust": fit(campaign).labels_} | _peer_labels(campaign)).items():
                scores.setdefault(name, {}).setdefault(batch, []).append(are_right(campaign, labels))
    header("Method", *scores["funcclust"])
    for name, batches in scores.items():
        row(name, *(f"{sum(each)} of {len(each)}" for each in batches.values()))


def named_score(campaign: Campaign, n_each: int, n_draws: int = 20) -> float:
    """Return the median adjusted Rand index when this many runs of each regime are named at random."""
    scores, truth = [], campaign.regime
    for rng in map(np.random.default_rng, range(n_draws)):
        rows = np.concatenate(
            [rng.permutation(np.flatnonzero(truth == kind))[:n_each] for kind in np.unique(truth)]
        )
        names = {run: str(truth[run]) for run in rows.tolist()}
        labels = fc.CurveClustering().fit(campaign.curves, grid=campaign.grid, names=names).labels_
        scores.append(adjusted_rand_score(truth, labels))
    return float(np.median(scores))


def names() -> None:
    header("Campaigns", "Least median ARI with three runs of each regime named", "Under 0.9")
    sets = real_campaigns()
    for batch, paths in sets.items():
        campaigns = {path.stem: each for path in paths if (each := from_file(path)).regime is not None}
        if scores := {name: named_score(each, 3) for name, each in campaigns.items()}:
            row(batch, min(scores.values()), ", ".join(name for name in scores if scores[name] < 0.9) or "-")
    for path in sets["shared"][:1]:
        score = named_score(from_file(path.with_stem("wntr_leak")), 10)
        print(
            f"\nWith ten runs of each side named, a threshold without a gap has a median ARI of {score:.2f}."
        )


def invariance() -> None:
    """Change what should not matter, and count the fits in which no label changes."""
    sets, rng, same = real_campaigns(), np.random.default_rng(0), dict[str, list[bool]]()
    reactors = [
        each for path in sets["shared"][:1] for each in (path.parents[1] / "labelled").glob("NPPAD*.npz")
    ]
    for campaign in map(from_file, [*(path for paths in sets.values() for path in paths), *reactors]):
        X, every = campaign.curves, np.arange(len(campaign.runs))
        order, noise = rng.permutation(every), rng.normal(size=X[..., :1].shape) + 0 * X[..., :1]
        changes = {
            "Another seed": (X, every),
            "Runs in another order": (X[order], order),
            "Variables in another order": (X[..., rng.permutation(X.shape[2])], every),
            "A copied variable": (np.dstack([X, 2 * X[..., rng.integers(X.shape[2])]]), every),
            "A variable of pure noise": (np.dstack([X, noise]), every),
        }
        labels = fit(campaign).labels_
        for name, (curves, rows) in changes.items():
            again = fit(campaign._replace(runs=[(campaign.grid, run) for run in curves]), 1).labels_
            same.setdefault(name, []).append(adjusted_rand_score(labels[rows], again) == 1)
    header("Change", "No label changes")
    for name, results in same.items():
        row(name, f"{sum(results)} of {len(results)}")


def recurrence() -> None:
    """Count the stable splits that recur in a new draw of a model, or in the other half of a campaign."""
    makers = [
        make for modules in SETS.values() for each in modules for make in each.WITH_REGIMES + each.CONTINUA
    ]
    pairs = {
        "Small models": [(make(seed=seed), make(seed=seed + 10)) for make in makers for seed in range(3)]
    }
    paths = [path for paths in real_campaigns().values() for path in paths]
    orders = [np.random.default_rng(0).permutation(len(from_file(path).runs)) for path in paths]
    pairs["Halves of real codes"] = [
        (from_file(path, order[first::2]), from_file(path, order[1 - first :: 2]))
        for path, order in zip(paths, orders, strict=True)
        for first in (0, 1)
    ]
    header("Campaigns", "Stable splits that recur")
    for name, both in pairs.items():
        recurs = [each for first, fresh in both for each in _recurring(fit(first), fresh)]
        row(name, f"{sum(recurs)} of {len(recurs)}")


def _recurring(model: fc.CurveClustering, fresh: Campaign) -> list[bool]:
    """A split recurs if a fit of the fresh runs parts nine in ten of the pairs that it parts there."""
    on_grid = all(times is fresh.grid for times, _ in fresh.runs)
    X, grid = (fresh.curves, fresh.grid) if on_grid else (fc.from_runs(fresh.runs, like=model.recipe_), None)
    again, found = fit(fresh).labels_, []
    for k in np.flatnonzero(model.choice_.stability[1 : model.n_clusters_] >= 0.9) + 2:
        before, after = model.cut(k - 1, X, grid), model.cut(k, X, grid)
        parted = (before[:, None] == before) & (after[:, None] != after)
        found.append(bool(parted.any() and (again[:, None] != again)[parted].mean() >= 0.9))
    return found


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
    scores = campaigns, round_groups, real_codes, peers, false_alarms, six_runs, names
    for part in (*scores, invariance, recurrence, speed):
        if part.__name__ in parts or not parts:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
