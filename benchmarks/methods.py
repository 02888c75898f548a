"""Warped distances, elastic k-means, alignment, shapes and mixtures, beside their peers.

Every library may use all cores. The parts on public data are left out where those are absent.
"""

import os
import sys
import time
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import funcclust as fc
from benchmarks.measure import apart, header, peak_megabytes, row, timed

DATA = Path(__file__).parents[2] / "shared" / "data"
CORES = os.cpu_count()


def distances() -> None:
    from aeon.distances import dtw_pairwise_distance
    from dtaidistance import dtw

    header("curves", "window", "funcclust s", "dtaidistance", "aeon", "largest relative difference")
    for n_curves, n_points, window in [(1000, 128, 0.1), (400, 500, 0.1), (500, 128, None)]:
        curves = np.random.default_rng(0).normal(size=(n_curves, n_points)).cumsum(axis=1)
        reach = n_points if window is None else round(window * n_points)
        ours, (found, *_) = timed(lambda _: fc.distances.pairwise(curves, window=window))
        in_c, (theirs, *_) = timed(lambda _: dtw.distance_matrix_fast(curves, window=reach + 1), 3)
        share = None if window is None else (reach + 0.5) / n_points
        aeon = timed(lambda _: dtw_pairwise_distance(curves, window=share, n_jobs=CORES), 3)[0]
        error = np.max(abs(found - theirs) / (theirs + 1e-9))
        row(
            f"{n_curves} x {n_points}",
            window,
            f"{ours:.3f}",
            f"{in_c / ours:.0f}x",
            f"{aeon / ours:.0f}x",
            f"{error:.0e}",
        )


def _dtw_cost(curves: np.ndarray, centers: np.ndarray) -> float:
    return float(np.square(fc.distances.pairwise(curves, centers, window=0.1).min(axis=1)).sum())


def elastic() -> None:
    from tslearn.clustering import TimeSeriesKMeans

    sets = {"warped shapes": fc.datasets.warped_shapes(600, strength=0.2)[::2]}
    for name in ("CBF", "Trace", "Plane", "FacesUCR") if DATA.is_dir() else ():
        with np.load(DATA / "ucr" / f"{name}.npz") as file:
            sets[name] = file["values"].astype(float), file["labels"]
    header("curves", "funcclust s", "tslearn", "DTW cost over tslearn's", "ARI", "tslearn's ARI")
    for name, (curves, labels) in sets.items():
        k, band = len(set(labels)), {"global_constraint": "sakoe_chiba"}
        band["sakoe_chiba_radius"] = round(0.1 * curves.shape[1])
        model = partial(fc.CurveClustering, k, compare="elastic", window=0.1)
        peer = partial(TimeSeriesKMeans, k, 10, metric="dtw", metric_params=band, n_jobs=CORES)
        peer(random_state=0).fit(curves[: 2 * k])
        ours, fits = timed(lambda seed: model(random_state=seed).fit(curves), 3)
        theirs, rivals = timed(lambda seed: peer(random_state=seed).fit(curves), 2)
        costs = [
            np.mean([_dtw_cost(curves, np.squeeze(f.cluster_centers_)) for f in some])
            for some in (fits, rivals)
        ]
        scores = [
            np.mean([adjusted_rand_score(labels, fit.labels_) for fit in some]) for some in (fits, rivals)
        ]
        row(
            name,
            f"{ours:.3f}",
            f"{theirs / ours:.0f}x",
            f"{costs[0] / costs[1]:.3f}",
            *(f"{s:.2f}" for s in scores),
        )


def _large_fit() -> tuple[float, float, float]:
    parts = [fc.datasets.warped_shapes(5000, strength=0.2, seed=seed) for seed in range(20)]
    curves, labels, grid = np.vstack([p[0] for p in parts]), np.hstack([p[2] for p in parts]), parts[0][1]
    del parts
    fc.CurveClustering(3, compare="elastic").fit(curves[:3000])
    start = time.perf_counter()
    model = fc.CurveClustering(3, compare="elastic", random_state=0).fit(curves, grid=grid)
    return time.perf_counter() - start, peak_megabytes(), adjusted_rand_score(labels, model.labels_)


def large() -> None:
    print(
        "100,000 curves of 128 points, elastic: {:.1f} s, {:.0f} MB at the peak, ARI {:.3f}".format(
            *apart(_large_fit)
        )
    )


def known_warps(kind: str, noise: float, n_curves: int = 60) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return curves, their grid, and the warps that align them, which average to the identity."""
    rng, grid = np.random.default_rng(1), np.linspace(0, 1, 151)
    warps = fc.datasets.random_warps(n_curves, grid, 0.35, rng)
    warps = np.array([np.interp(grid, warps.mean(axis=0), warp) for warp in warps])
    t, (a, b) = (
        np.array([np.interp(grid, warp, grid) for warp in warps]),
        rng.normal(1, 0.2, (2, n_curves, 1)),
    )
    shapes = {
        "two peaks": a * np.exp(-np.square((t - 0.3) / 0.1)) + b * np.exp(-np.square((t - 0.7) / 0.1)),
        "ringing": a * np.exp(-2 * b * t) * np.sin(8 * np.pi * t),
        "front": a * np.tanh(12 * (t - 0.5)) + 0.3 * b * np.sin(2 * np.pi * t),
    }
    return shapes[kind] + rng.normal(0, noise, t.shape), grid, warps


def alignment() -> None:
    import fdasrsf

    def peer(curves: np.ndarray, grid: np.ndarray, smooth: bool) -> np.ndarray:
        found = fdasrsf.fdawarp(curves.T.copy(), grid)
        found.srsf_align(parallel=True, cores=CORES, smoothdata=smooth, verbose=False)
        return found.gam.T

    header("curves", "noise", "funcclust s", "fdasrsf", "error of the warps", "fdasrsf's")
    for kind in ("two peaks", "ringing", "front"):
        for noise in (0, 0.03):
            curves, grid, truth = known_warps(kind, noise)
            ours, (found, *_) = timed(lambda _: fc.align(curves, grid=grid).warps)
            theirs, (rival, *_) = timed(lambda _: peer(curves, grid, noise > 0), 1)
            errors = (np.sqrt(np.mean(np.square(warps - truth))) for warps in (found, rival))
            row(kind, noise, f"{ours:.3f}", f"{theirs / ours:.0f}x", *(f"{error:.4f}" for error in errors))


def shapes() -> None:
    from aeon.clustering import KASBA

    results = []
    header("set", "ARI", "KASBA's", "seconds", "KASBA's")
    for number, path in enumerate(sorted(DATA.glob("ucr/*.npz"))):
        with np.load(path) as file:
            curves, labels = file["values"].astype(float), file["labels"]
        k, found = len(set(labels)), []
        for model in (fc.ShapeClustering(k, random_state=0), KASBA(k, random_state=0)):
            if not number:
                model.fit(curves[: 3 * k])
            start = time.perf_counter()
            found.append(
                (adjusted_rand_score(labels, model.fit(curves).labels_), time.perf_counter() - start)
            )
        results.append(np.transpose(found).ravel())
        row(path.stem, *(f"{figure:.2f}" for figure in results[-1]))
    if results:
        row(
            "mean ARI, total time",
            *(f"{figure:.3f}" for figure in np.sum(results, 0) / [len(results), len(results), 1, 1]),
        )


def mixture() -> None:
    from sklearn.decomposition import PCA
    from sklearn.mixture import GaussianMixture

    header("noise", "ARI", "k-means", "seeds of 10 with the right k", "stated error", "true error", "seconds")
    for noise in (0.1, 0.5, 1.5):
        found = []
        for seed in range(10):
            curves, _, labels = fc.datasets.subspace_clusters(noise=noise, seed=seed)
            start = time.perf_counter()
            chosen = fc.CurveMixture(random_state=seed).fit(curves).n_clusters_
            seconds, model = (
                time.perf_counter() - start,
                fc.CurveMixture(3, random_state=seed).fit(curves[:300]),
            )
            chances, fresh = model.predict_proba(curves[300:]), labels[300:]
            names = np.array([np.bincount(labels[:300][model.labels_ == j]).argmax() for j in range(3)])
            kmeans = adjusted_rand_score(labels, fc.CurveClustering(3, random_state=seed).fit(curves).labels_)
            wrong, stated = np.mean(names[chances.argmax(axis=1)] != fresh), 1 - chances.max(axis=1).mean()
            found.append(
                (
                    adjusted_rand_score(fresh, chances.argmax(axis=1)),
                    kmeans,
                    10 * (chosen == 3),
                    stated,
                    wrong,
                    seconds,
                )
            )
        row(noise, *(f"{figure:.3f}" for figure in np.mean(found, axis=0)))
    header("set", "CurveMixture", "k-means", "GaussianMixture on scores that hold 99%")
    for name in ("BerkeleyGrowth", "Tecator", "Phoneme") if DATA.is_dir() else ():
        with np.load(DATA / "labelled" / f"{name}.npz") as file:
            curves, grid, labels = file["values"].astype(float), file["grid"], file["labels"]
        k, scores = len(set(labels)), PCA(0.99).fit_transform(curves)
        fits = [
            lambda seed: fc.CurveMixture(k, random_state=seed).fit_predict(curves, grid=grid),
            lambda seed: fc.CurveClustering(k, random_state=seed).fit_predict(curves, grid=grid),
            lambda seed: GaussianMixture(k, n_init=5, random_state=seed).fit_predict(scores),
        ]
        row(
            name,
            *(
                f"{np.mean([adjusted_rand_score(labels, fit(seed)) for seed in range(5)]):.2f}"
                for fit in fits
            ),
        )


def main(parts: Sequence[str] = ()) -> None:
    warnings.simplefilter("ignore")
    for part in (distances, elastic, large, alignment, shapes, mixture):
        if part.__name__ in parts or not parts:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
