"""Other sizes and other data: seconds (worst cost over the best known), and how time and memory grow."""

import tracemalloc

import numpy as np

import funcclust as fc
from benchmarks import peers
from benchmarks.measure import header, pulses, row, timed, walks

CASES = [
    (100, 24, 2),
    (100, 256, 8),
    (100, 20_000, 4),
    (10_000, 24, 2),
    (10_000, 256, 30),
    (10_000, 256, 500),
    (10_000, 20_000, 8),
    (1_000_000, 24, 8),
    (1_000_000, 128, 2),
    (200_000, 64, 500),
]
SAME_COST = 1.005


def against_peers() -> None:
    names = peers.installed("funcclust", "KMeans", "MiniBatchKMeans", "intelex", "faiss")
    header("data", "curves x points, k", *names, "fastest peer as good, over ours")
    for n_curves, n_points, k in CASES:
        for title in ("pulses", "walks"):
            curves, grid, _ = (
                pulses(n_curves, n_points, k) if title == "pulses" else walks(n_curves, n_points)
            )
            results = peers.compare(names, curves, grid, k, repeats=3)
            (own, own_costs), *others = results.values()
            rivals = [seconds for seconds, costs in others if max(costs) <= SAME_COST * max(own_costs)]
            verdict = f"{min(rivals) / own:.2g}x" if rivals else "none"
            row(title, f"{n_curves:,} x {n_points:,}, {k}", *peers.cells(results), verdict)


def growth() -> None:
    header("from 50,000 x 100 x 2 variables", "time", "extra memory")
    figures = []
    for n_curves, n_points, n_variables in (
        (50_000, 100, 2),
        (500_000, 100, 2),
        (50_000, 1000, 2),
        (50_000, 100, 20),
    ):
        curves = pulses(n_curves, n_points * n_variables, 10)[0].reshape(n_curves, n_variables, -1)
        curves = np.ascontiguousarray(curves.swapaxes(1, 2))
        seconds = timed(lambda seed, curves=curves: fc.CurveClustering(10, random_state=seed).fit(curves))[0]
        tracemalloc.start()
        fc.CurveClustering(10, random_state=0).fit(curves)
        figures.append(np.array([seconds, tracemalloc.get_traced_memory()[1]]))
        tracemalloc.stop()
    for title, grown in zip(("curves", "points", "variables"), figures[1:], strict=True):
        row(f"10x the {title}", *(f"{ratio:.1f}x" for ratio in grown / figures[0]))


def main() -> None:
    against_peers()
    growth()
