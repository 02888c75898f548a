"""The tables of Galligioni's thesis: PLS+ over beta and gamma, then k-median, against k-median alone."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

import funcclust as fc
from funcclust.cli.example import run_example
from funcclust.solvers import solve

Array = NDArray[np.floating]
QUANTITIES = ["phases", "facilities", "last_phase_cost", "final_cost"]
PLAIN_COST = 1_050_462  # Published for 20 centres seeded on all the points.
# beta, gamma, then the quantities
PUBLISHED = [
    (5, 2, 10, 34, 788445, 1028892),
    (5, 5, 9, 104, 350948, 1050548),
    (5, 8, 8, 286, 311005, 1099528),
    (5, 12, 8, 289, 251759, 1105683),
    (5, 15, 8, 294, 204232, 1100243),
    (5, 20, 7, 835, 191682, 1143056),
    (5, 35, 7, 867, 132908, 1083445),
    (5, 45, 7, 882, 103203, 1085928),
    (5, 50, 7, 894, 90364, 1090074),
    (5, 80, 6, 2475, 98966, 1110946),
    (5, 130, 6, 2534, 67339, 1118255),
    (2, 80, 12, 3055, 39734, 1149835),
    (8, 80, 5, 2095, 123508, 1114597),
    (15, 80, 4, 2344, 141039, 1103692),
    (20, 80, 4, 1348, 179894, 1102429),
    (30, 80, 4, 615, 252906, 1149623),
    (50, 80, 3, 2895, 136501, 1080342),
    (100, 80, 3, 1178, 222312, 1048039),
]


def k_median_cost(points: Array, summary: Array, weights: Array | None = None, n_runs: int = 3) -> float:
    """The mean cost on `points` of 20 centres that are seeded on `summary` and not refined."""
    runs = [solve(summary, 20, weights, "kmedian", refine=False, random_state=run) for run in range(n_runs)]
    return float(np.mean([cdist(run.centers, points).min(axis=0).sum() for run in runs]))


def calibrated_points() -> Array:
    """The data as described are more spread out than the published costs imply, so one factor scales them."""
    points = fc.datasets.gaussian_blobs(100_000).points
    return points * PLAIN_COST / (20 * k_median_cost(points[:5000], points[:5000], n_runs=40))


def run_pls_plus(points: Array, beta: float, gamma: float) -> list[float]:
    """Return the `QUANTITIES` of one pass."""
    coreset = fc.PLSPlus(4, "kmedian", beta, gamma, initial_bound=1, n_expected=len(points), random_state=0)
    final_cost = k_median_cost(points, coreset.update(points).points, coreset.weights)
    return [coreset.n_phases, len(coreset), coreset.phase_costs[-1], final_cost]


def study(small: bool) -> xr.Dataset:
    rows, points = np.array(PUBLISHED[::3] if small else PUBLISHED), calibrated_points()
    values = np.stack([[run_pls_plus(points, *row[:2]) for row in rows], rows[:, 2:]], axis=1)
    table = xr.Dataset(
        {name: (("setting", "source"), values[..., i]) for i, name in enumerate(QUANTITIES)},
        {
            "beta": ("setting", rows[:, 0]),
            "gamma": ("setting", rows[:, 1]),
            "source": ["measured", "published"],
        },
    )
    return table.assign(plain_cost=("source", [k_median_cost(points, points, n_runs=10), PLAIN_COST]))


def draw(table: xr.Dataset) -> Figure:
    figure = Figure((14, 6.5), layout="constrained")
    sweeps = [("gamma", "beta", 5), ("beta", "gamma", 80)]
    for axes, (varied, fixed, value) in zip(figure.subplots(2, 4), sweeps, strict=True):
        sweep = table.isel(setting=table[fixed] == value).sortby(varied)
        for ax, name in zip(axes, QUANTITIES, strict=True):
            measured, published = sweep[name].T
            ax.semilogx(sweep[varied], measured, "o-", color=fc.plot.cluster_color(0), label="measured")
            ax.semilogx(sweep[varied], published, "kx", label="published")
            ax.set(title=name.replace("_", " "), xlabel=f"{varied} ({fixed} = {value})")
            ax.set_ylim(0, 1.15 * float(sweep[name].max()))
        plain = float(table.plain_cost.sel(source="measured"))
        axes[-1].axhline(plain, color="grey", ls="--", label="k-median without PLS+")
        axes[-1].legend(loc="lower right")
    return figure


def describe(table: xr.Dataset) -> str:
    return table.set_index(setting=["beta", "gamma"]).to_dataframe().unstack().round().astype(int).to_string()


def main(arguments: list[str] | None = None) -> None:
    run_example("thesis_tables", __doc__, study, describe, draw, arguments)


if __name__ == "__main__":
    main()
