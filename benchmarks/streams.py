"""One pass through partial_fit: its cost, its throughput, and its memory."""

import time
from importlib.util import find_spec
from typing import Any

import numpy as np

import funcclust as fc
from benchmarks.measure import apart, cost, header, peak_megabytes, row, timed

WORKLOADS = {"six_groups": 6, "many_regimes": 50, "rare_regimes": 20}


def feed(model: Any, points: np.ndarray, size: int) -> Any:
    for start in range(0, len(points), size):
        model.partial_fit(points[start : start + size])
    return model


def one_pass_cost() -> None:
    header("one pass over in memory, worst of 5 seeds", "shuffled", "sorted")
    for name, k in WORKLOADS.items():
        curves, _, labels = getattr(fc.datasets, name)(300_000)
        best, ratios = fc.CurveClustering(k, random_state=0).fit(curves).inertia_, []
        for arranged in (curves, curves[np.argsort(labels)]):
            models = (feed(fc.CurveClustering(k, random_state=seed), arranged, 10_000) for seed in range(5))
            ratios.append(f"{max(-model.score(curves) for model in models) / best:.4f}")
        row(name, *ratios)


def throughput(n_points: int = 1_000_000) -> None:
    from sklearn.cluster import MiniBatchKMeans

    def bico(points: np.ndarray, k: int, seed: int) -> np.ndarray:
        from bico import BICO

        # A tenth of its default summary, to favour its speed.
        return (
            feed(BICO(k, 20 * k, random_state=seed, fit_coreset=True), points, 10_000)
            .partial_fit()
            .cluster_centers_
        )

    def stream(make: Any, size: int) -> Any:
        return lambda points, k, seed: feed(make(k, random_state=seed), points, size).cluster_centers_

    rivals = {f"funcclust, {size:,} a block": stream(fc.CurveClustering, size) for size in (1024, 10_000)}
    rivals |= {f"MiniBatchKMeans, {size:,}": stream(MiniBatchKMeans, size) for size in (1024, 10_000)}
    rivals |= {"BICO": bico} if find_spec("bico") else {}
    header("million 32-term vectors a second (worst cost)", *rivals)
    for name, k in WORKLOADS.items():
        curves, grid, _ = getattr(fc.datasets, name)(n_points, 96)
        points = fc.BasisProjection("cosine", 32).fit_transform(curves, grid=grid)
        results = [timed(lambda seed, run=run, X=points, k=k: run(X, k, seed), 3) for run in rivals.values()]
        costs = [[cost(points, centers, np.ones(32)) for centers in found] for _, found in results]
        best = min(map(min, costs))
        row(
            name,
            *(
                f"{n_points / 1e6 / t:.3g} ({max(c) / best:.3f})"
                for (t, _), c in zip(results, costs, strict=True)
            ),
        )


def long_stream(n_curves: int) -> tuple[float, float]:
    """Return the seconds spent in the model, and the peak megabytes of the process."""
    fc.CurveClustering(6).fit(iter([fc.datasets.six_groups(70_000, 8).curves]))
    model, rng, seconds = fc.CurveClustering(6, random_state=0), np.random.default_rng(0), 0.0
    for _ in range(n_curves // 20_000):
        block = fc.datasets.six_groups(20_000, 128, rng).curves
        start = time.perf_counter()
        model.partial_fit(block)
        seconds += time.perf_counter() - start
    start = time.perf_counter()
    assert model.n_clusters_ == 6
    return seconds + time.perf_counter() - start, peak_megabytes()


def main() -> None:
    one_pass_cost()
    throughput()
    header("curves of 128 points", "seconds", "peak MB")
    for n_curves in (2_000_000, 20_000_000):
        row(f"{n_curves:,}", *apart(long_stream, n_curves))
