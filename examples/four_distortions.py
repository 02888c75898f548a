"""The four distortions against N and d in each basis, with the bounds that tie them together."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import funcclust as fc
from funcclust.cli.example import run_example

BASES = ["legendre", "cosine", "fourier", "db4"]
GRID = np.linspace(1, 71, 256)
LAW = fc.datasets.six_group_law(GRID)
RISK = 0.05
SHOWN_D = 32
STYLES = {"W_inf": "-", "W_N": "o", "W_d": "--", "W_dN": "x"}


def study(small: bool) -> xr.Dataset:
    sizes = [30, 300, 1000] if small else [30, 100, 300, 1000, 3000, 10_000]
    terms = [8, SHOWN_D, 64] if small else [4, 8, 16, 20, 24, 28, SHOWN_D, 48, 64]
    training = fc.datasets.six_groups(max(sizes), seed=0, grid=GRID).curves
    fresh = fc.datasets.six_groups(2000 if small else 20_000, seed=1, grid=GRID).curves
    coords = {"basis": BASES, "d": terms, "N": sizes}
    table = xr.Dataset({name: xr.DataArray(np.nan, coords, list(coords)) for name in STYLES})
    table["truncation_bound"] = xr.zeros_like(table.W_N.isel(N=0, drop=True))
    for basis in BASES:
        for d in terms:
            for size in sizes:
                model = fc.CurveClustering(6, basis=basis, n_basis=d, random_state=0)
                seen = model.fit(training[:size], grid=GRID).distortion(training[:size])
                unseen = model.expected_distortion(fresh)
                values = unseen.W_inf.value, seen.W_N, unseen.W_d.value, seen.W_dN
                for name, value in zip(STYLES, values, strict=True):
                    table[name].loc[basis, d, size] = value
        projection = fc.BasisProjection(basis, len(GRID)).fit(training, grid=GRID)
        smoothness = fc.bounds.estimate_constants(projection.transform(training)).smoothness
        table.truncation_bound.loc[basis] = smoothness.truncation_bound(terms)
    table["gap_bound"] = "N", fc.bounds.DimensionFree(LAW.centered_sq_norm_bound, 6).gap(sizes, RISK)
    table["fixed_centers_bound"] = "N", fc.bounds.FixedCenters(LAW.centered_sq_norm_bound).error(sizes, RISK)
    return table


def draw(table: xr.Dataset) -> Figure:
    figure = Figure((14, 8), layout="constrained")
    axes = figure.subplots(2, len(BASES), sharey="row")
    for basis, (by_size, by_terms) in zip(BASES, axes.T, strict=True):
        at_d, at_size = table.sel(basis=basis, d=SHOWN_D), table.sel(basis=basis).isel(N=-1)
        for index, (name, style) in enumerate(STYLES.items()):
            color = fc.plot.cluster_color(index // 2)
            by_size.loglog(at_d.N, at_d[name], style, color=color, label=name, mfc="none")
            by_terms.semilogy(at_size.d, at_size[name], style, color=color, mfc="none")
        by_size.plot(at_d.N, at_d.W_N + at_d.gap_bound, "k-", label="W_N + dimension-free gap")
        by_size.plot(at_d.N, LAW.distortion + at_d.fixed_centers_bound, "k-.", label="W* + Proposition 1")
        ceiling = at_size.W_d + at_size.truncation_bound
        by_terms.plot(at_size.d, ceiling, "k:", label="W_d + Proposition 2 (estimated constants)")
        by_size.set(title=f"{basis}, d = {SHOWN_D}", xlabel="training curves, N")
        by_terms.set(title=f"{basis}, N = {int(at_size.N):,}", xlabel="terms, d")
    figure.supylabel("distortion")
    lines = [line for ax in axes[:, 0] for line in ax.get_legend_handles_labels()[0]]
    figure.legend(handles=lines, loc="outside lower center", ncols=7)
    return figure


def describe(table: xr.Dataset) -> str:
    return table.isel(N=-1, drop=True)[[*STYLES, "truncation_bound"]].to_dataframe().round().to_string()


def main(arguments: list[str] | None = None) -> None:
    run_example("four_distortions", __doc__, study, describe, draw, arguments)


if __name__ == "__main__":
    main()
