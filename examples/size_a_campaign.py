"""Size a campaign from a pilot, then make the runs and see whether the plan held."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from numpy.typing import NDArray

import funcclust as fc
from funcclust.cli.example import run_example
from funcclust.sizing import plan_from_pilot

GRID = np.linspace(1, 71, 141)


def study(small: bool) -> xr.Dataset:
    rng = np.random.default_rng(0)

    def simulate(n_runs: int) -> NDArray[np.floating]:
        """Put your own code here: it must draw new inputs at random, and return one curve a row."""
        return fc.datasets.six_groups(n_runs, seed=rng, grid=GRID).curves

    pilot, model = simulate(1000), fc.CurveClustering(6, random_state=0)
    targets = [0.1, 0.05, 0.03] if small else [0.1, 0.05, 0.02, 0.01]
    plans = [plan_from_pilot(pilot, model, grid=GRID, relative_tolerance=target) for target in targets]
    print(plans[-1], end="\n\n")
    sizes = [plan.recommended.n_curves or 0 for plan in plans]
    model.fit(pilot, grid=GRID)
    found = [model.expected_distortion(simulate, n_curves=size).W_inf for size in sizes]
    needed = [[float(line.n_curves or np.nan) for line in plan.requirements] for plan in plans]
    return xr.Dataset(
        {
            "needed": (("target", "method"), needed),
            "n_runs": ("target", sizes),
            "W_inf": ("target", [interval.value for interval in found]),
            "reached": (
                "target",
                [(interval.high - interval.low) / 2 / interval.value for interval in found],
            ),
        },
        {
            "target": targets,
            "method": [line.method for line in plans[0].requirements],
            "question": ("method", [line.question for line in plans[0].requirements]),
        },
    )


def draw(table: xr.Dataset) -> Figure:
    figure = Figure((12, 4.8), layout="constrained")
    demands, outcome = figure.subplots(1, 2)
    finest = table.isel(target=-1).dropna("method")
    for index, (question, group) in enumerate(finest.groupby("question")):
        color = fc.plot.cluster_color(index)
        bars = demands.barh(group.method, group.needed, log=True, color=color, label=question)
        demands.bar_label(bars, fmt=lambda n: f"{n:,.0f}" if n < 1e6 else f"{n:.1e}", padding=3)
    figure.legend(loc="outside lower left", frameon=False)
    demands.set(title=f"Runs needed for {float(finest.target):.0%} at 95% confidence", xlabel="runs")
    demands.set_xlim(1, 1e3 * float(finest.needed.max()))
    demands.invert_yaxis()

    outcome.semilogx(
        table.n_runs, 100 * table.target, "o-", color=fc.plot.cluster_color(0), label="planned from the pilot"
    )
    outcome.semilogx(table.n_runs, 100 * table.reached, "kx", label="reached")
    outcome.set(title="Following the recommendation", xlabel="fresh runs", ylim=(0, None))
    outcome.set_ylabel("half-width of the interval (% of W)")
    outcome.legend()
    return figure


def describe(table: xr.Dataset) -> str:
    return table.drop_dims("method").to_dataframe().round(4).to_string()


def main(arguments: list[str] | None = None) -> None:
    run_example("size_a_campaign", __doc__, study, describe, draw, arguments)


if __name__ == "__main__":
    main()
