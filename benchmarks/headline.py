"""Fit with labels: median seconds, and in brackets the worst cost of the seeds over the best known."""

import tracemalloc
from functools import partial

import numpy as np
from sklearn.cluster import KMeans

from benchmarks import peers
from benchmarks.measure import geometric_mean, header, pulses, quadrature, row, timed
from funcclust import datasets

WORKLOADS = {
    "six groups": (datasets.six_groups, 6),
    "many regimes": (datasets.many_regimes, 50),
    "rare regimes": (datasets.rare_regimes, 20),
    "pulses": (partial(pulses, k=12), 12),
}


def lloyd_from_truth(curves: np.ndarray, grid: np.ndarray, labels: np.ndarray) -> float:
    points = curves * np.sqrt(quadrature(grid))
    start = np.array([points[labels == label].mean(axis=0) for label in np.unique(labels)])
    return KMeans(len(start), init=start, n_init=1).fit(points).inertia_


def table(n_curves: int, names: list[str], power: int = 2) -> None:
    header(f"{n_curves:,} x 256", "one read", *names)
    ratios = []
    for title, (make, k) in WORKLOADS.items():
        curves, grid, labels = make(n_curves, 256)
        read = timed(lambda _, curves=curves, grid=grid: curves @ grid)[0]
        results = peers.compare(names, curves, grid, k, power=power)
        row(
            title,
            read,
            *peers.cells(results, lloyd_from_truth(curves, grid, labels) if power == 2 else np.inf),
        )
        ratios.append(
            [seconds / results[names[0]][0] for seconds in (read, *(pair[0] for pair in results.values()))]
        )
    for title, chosen in (("the first three", ratios[:3]), ("all four", ratios)):
        row(
            f"time over ours, {title}", *(f"{geometric_mean(column):.3g}x" for column in np.transpose(chosen))
        )


def every_seed(n_curves: int = 300_000) -> None:
    header(
        "worst of 10 seeds, over Lloyd from the true groups",
        "shuffled",
        "sorted",
        "extra memory over the input",
    )
    for title, (make, k) in WORKLOADS.items():
        curves, grid, labels = make(n_curves, 256, seed=1)
        best, worst = lloyd_from_truth(curves, grid, labels), []
        for arranged in (curves, curves[np.argsort(labels)]):
            worst.append(
                max(peers.compare(["funcclust"], arranged, grid, k, repeats=9)["funcclust"][1]) / best
            )
        tracemalloc.start()
        peers.ours(curves, grid, k, 0)
        row(
            title,
            *(f"{ratio:.4f}" for ratio in worst),
            f"{tracemalloc.get_traced_memory()[1] / curves.nbytes:.0%}",
        )
        tracemalloc.stop()


def noisy_and_sorted(names: list[str]) -> None:
    header("200,000 noisy curves, sorted: points, k", *names)
    for n_points, k in ((200, 8), (300, 20), (365, 40)):
        curves, grid, labels = pulses(200_000, n_points, k, seed=k)
        curves += 0.2 * np.random.default_rng(0).standard_normal(curves.shape, np.float32)
        row(f"{n_points}, {k}", *peers.cells(peers.compare(names, curves[np.argsort(labels)], grid, k)))


def main() -> None:
    table(
        300_000,
        peers.installed(
            "funcclust",
            "KMeans",
            "48 terms, KMeans",
            "MiniBatchKMeans",
            "intelex",
            "faiss",
            "faiss, 10 starts",
        ),
    )
    noisy_and_sorted(peers.installed("funcclust", "faiss"))
    every_seed()
    table(
        1000,
        peers.installed(
            "funcclust", "KMeans, 10 starts", "KMeans", "intelex", "faiss", "scikit-fda", "tslearn"
        ),
    )
    for n_curves in (10_000, 20_000):
        table(n_curves, peers.installed("funcclust medoids", "FasterPAM"), power=1)
