"""The study of Auder and Iooss: six groups of curves, their clusters, and sqrt(W_N) against N."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import funcclust as fc
from funcclust.cli.example import run_example

PUBLISHED = {500: 723.3, 1000: 722.0, 10_000: 721.2, 50_000: 719.7, 100_000: 719.2}
# The paper names no grid or norm. Its figures are consistent with a plain sum over this many points.
GRID = np.linspace(1, 71, 233)


def roots_of_distortion(n_curves: int, seed: int) -> tuple[float, float]:
    """Cluster one sample; return sqrt(W_N) in the L2 norm, and as a plain sum over the points."""
    curves = fc.datasets.six_groups(n_curves, seed=seed, grid=GRID).curves
    model = fc.CurveClustering(6, random_state=seed).fit(curves, grid=GRID)
    gaps = curves - model.cluster_centers_[model.labels_]
    return np.sqrt(model.inertia_ / n_curves), np.linalg.norm(gaps) / np.sqrt(n_curves)


def study(small: bool) -> xr.Dataset:
    sizes, n_runs = (list(PUBLISHED)[:3], 3) if small else (list(PUBLISHED), 10)
    roots = np.array([[roots_of_distortion(size, size + run) for run in range(n_runs)] for size in sizes])
    exact = [fc.datasets.six_group_law(GRID, weights).distortion ** 0.5 for weights in (None, 1)]
    return xr.Dataset(
        {
            "root_W_N": (("N", "norm"), roots.mean(axis=1)),
            "standard_error": (("N", "norm"), roots.std(axis=1, ddof=1) / np.sqrt(n_runs)),
            "exact": ("norm", exact),
            "published": (("N", "norm"), [[np.nan, PUBLISHED[size]] for size in sizes]),
        },
        {"N": sizes, "norm": ["L2", "plain sum"]},
    )


def draw(table: xr.Dataset) -> Figure:
    figure = Figure((14, 4.2), layout="constrained")
    principal, clusters, convergence = figure.subplots(1, 3)
    for w, color in ((1, "black"), (4, fc.plot.cluster_color(5))):
        curves = fc.datasets.six_group_curve(GRID[:, None], a=0, b=[1, 3, 6], c=0, w=w)
        principal.plot(GRID, curves, color=color, label=[f"w = {w}", "", ""])
    principal.set(title="Principal curves: b = 1, 3, 6 from the top", xlabel="x", ylabel="f(x)")
    principal.legend()

    curves = fc.datasets.six_groups(1000, grid=GRID).curves
    labels = fc.CurveClustering(6, random_state=0).fit_predict(curves, grid=GRID)
    for curve, label in zip(curves, labels, strict=True):
        clusters.plot(GRID, curve, color=fc.plot.cluster_color(label), lw=0.3, alpha=0.3)
    clusters.set(title="1,000 random curves, coloured by cluster", xlabel="x", ylabel="f(x)")

    plain = table.sel(norm="plain sum")
    errors, color = 2 * plain.standard_error, fc.plot.cluster_color(0)
    convergence.errorbar(
        plain.N, plain.root_W_N, errors, fmt="o", c=color, label="measured, 2 standard errors"
    )
    convergence.plot(plain.N, plain.published, "kx", zorder=3, label="published")
    convergence.axhline(float(plain.exact), color="grey", lw=1, label="exact limit")
    convergence.set(title="Plain sum over 233 points", xscale="log", xlabel="N", ylabel=r"$\sqrt{W_N}$")
    convergence.legend(loc="lower right")
    return figure


def describe(table: xr.Dataset) -> str:
    return table.to_dataframe(["norm", "N"]).round(2).to_string()


def main(arguments: list[str] | None = None) -> None:
    run_example("six_groups", __doc__, study, describe, draw, arguments)


if __name__ == "__main__":
    main()
