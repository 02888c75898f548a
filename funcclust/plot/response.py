"""Figures of how the runs vary, of a surrogate's validation, and of its Sobol indices."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from funcclust.analysis.modes import modes_of
from funcclust.curves.grid import Grid
from funcclust.model.clustering import result_of
from funcclust.plot.canvas import (
    INK,
    LITERAL,
    PALETTE,
    add_legend,
    cluster_color,
    legend_above,
    new_panels,
    one_panel,
    shorten,
    with_units,
)
from funcclust.plot.time_axis import time_axis
from funcclust.words import percent

if TYPE_CHECKING:
    import xarray as xr

_MOST_BARS = 15


def modes(model: Any, *, ax: Any = None) -> Any:
    """Draw each leading mode of variation around the mean curve, in the variable that it moves most."""
    layout, found = result_of(model).layout, modes_of(result_of(model))
    if not found:
        raise ValueError("The model holds too few runs that differ to show how they vary.")
    axes = new_panels(len(found)) if ax is None else list(np.ravel(ax))
    for panel, mode in zip(axes, found, strict=False):
        x, column = time_axis(panel, layout.grid), layout.variables.index(mode.variable)
        lines = [
            *panel.plot(x, mode.low[column], color=PALETTE[0], linestyle="--"),
            *panel.plot(x, mode.mean[column], color=INK, linestyle="-"),
            *panel.plot(x, mode.high[column], color=PALETTE[1], linestyle="-."),
        ]
        panel.set_ylabel(with_units(mode.variable, layout.units[column]), **LITERAL)
        legend_above(panel, lines, ["low", "mean", f"high ({percent(mode.share)} of the variance)"])
    return axes[0] if len(axes) == 1 else np.array(axes)


def validation(surrogate: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a surrogate's Q2 over time, for the eight variables that it predicts worst. Numbers get bars."""
    table, ax = surrogate.validation_, one_panel(ax)
    worst = table["Q2_by_variable"].dropna("variable").to_series().nsmallest(len(PALETTE)).index
    _lines(ax, table, table["Q2_over_time"].sel(variable=worst).values, list(worst))
    # Where the runs hardly vary, Q2 can be so far below 0 that it would flatten the rest.
    if ax.get_ylim()[0] < -1:
        ax.set_ylim(-1, 1.05)
    ax.set_ylabel("Q2 on held-out runs" + " (cut off at -1)" * bool(ax.get_ylim()[0] == -1))
    return ax


def sensitivity(indices: "xr.Dataset", variable: str | None = None, *, ax: Any = None) -> Any:
    """Draw the Sobol indices from `Surrogate.sensitivity`: overall, and over time for one variable."""
    axes = new_panels(2) if ax is None else list(np.ravel(ax))
    ranked = indices.sortby(-indices["total"]).isel(input=slice(_MOST_BARS))
    places, bars = -np.arange(ranked.sizes["input"]), []
    for kind, shift, colour in (("first_order", 0.2, PALETTE[0]), ("total", -0.2, PALETTE[4])):
        value, low, high = (ranked[kind + end].values for end in ("", "_low", "_high"))
        bars.append(axes[0].barh(places + shift, value, 0.4, color=colour)[0])
        axes[0].hlines(places + shift, low, high, color=INK, linewidth=0.8)
    names = [shorten(name, 12) for name in ranked["input"].values]
    axes[0].set_yticks(places, names, size="small", **LITERAL)
    axes[0].set_xlabel("share of the variance")
    legend_above(axes[0], bars, ["alone", "with interactions"])
    for panel in axes[1:2]:
        name = variable or str(indices["total_by_variable"].dropna("variable")["variable"].values[0])
        leading = ranked["total_over_time"].sel(variable=name)[: len(PALETTE)]
        _lines(panel, indices, leading.values, list(leading["input"].values))
        panel.set_ylim(-0.02, 1.02)
        panel.set_ylabel(f"total index of {shorten(name, 20)}", **LITERAL)
    return axes[0] if len(axes) == 1 else np.array(axes)


def _lines(ax: Axes, table: "xr.Dataset", curves: Any, names: Sequence[str]) -> None:
    if len(time := table["time"]) == 1:
        ax.bar(range(len(names)), curves[:, 0], color=PALETTE[0])
        labels = [shorten(name, 12) for name in names]
        ax.set_xticks(range(len(names)), labels, size="small", rotation=20, **LITERAL)
        return
    x = time_axis(ax, Grid(time.values, time.attrs["long_name"], time.attrs["units"]))
    lines = [ax.plot(x, curve, color=cluster_color(i))[0] for i, curve in enumerate(curves)]
    add_legend(ax, lines, [shorten(name, 20) for name in names])
