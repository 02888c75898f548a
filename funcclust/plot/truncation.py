"""What each basis loses of the curves, against the number of terms."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from funcclust.compare.bases.families import FPCA
from funcclust.compare.bases.projection import Projection, fixed_families
from funcclust.compare.distances.filling import GapFiller
from funcclust.core.compiled.threads import Threads
from funcclust.curves.geometry import Geometry, equal_spread_scales
from funcclust.curves.prepared import sample_of
from funcclust.curves.sample import spread_rows
from funcclust.curves.status import find_windows
from funcclust.model.clustering import Clustering, result_of
from funcclust.plot.canvas import GREY, INK, label_axes, legend_above, one_panel, shorten

_CURVES, _TERMS, _MOST_TERMS = 100, 32, 256
_LEAST_SHARE = 1e-5  # Lower errors are of no interest, and would squeeze the rest of the scale.
_DASHES: list[Any] = ["-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), "-", (0, (8, 2))]


def basis_error(
    model: Any, X: Any = None, *, grid: Any = None, max_basis: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the share of the variance between curves that `d` terms of each basis lose.

    Parameters
    ----------
    model
        A fitted model, whose own number of terms is marked. You can also give curves here, and all their
        variables then count equally.
    X, grid
        Curves to use instead of those that the model keeps.
    max_basis
        The largest number of terms to draw.
    """
    clustering = result_of(model) if hasattr(model, "fit") or isinstance(model, Clustering) else None
    families = [*fixed_families(), FPCA()]
    if clustering is None:
        sample, layout = sample_of(model, grid, None, _CURVES)
        curves = sample.values.astype(np.float64)
        ones = np.ones(len(curves))
        noise = np.zeros(len(layout.variables))
        scales = equal_spread_scales(curves, ones, ones, None, noise, layout) if len(curves) else noise
        geometry = Geometry(layout, scales, find_windows(~np.isnan(curves), ones, layout))
    else:
        geometry, layout, own = clustering.geometry, clustering.layout, clustering.options.basis
        sample = clustering.sample if X is None else sample_of(X, grid, layout, _CURVES)[0]
        sample = sample.take(*spread_rows(sample.weights, _CURVES, np.random.default_rng(0)))
        curves = clustering.view.apply(sample.values, layout).astype(np.float64)
        if own is not None:
            families = [family for family in families if family.name != own.name] + [own]
    if len(curves) < 2:
        raise ValueError(f"There are {len(curves)} curves to measure the error on. Pass two or more as X.")
    used = 0 if clustering is None else clustering.basis[1]
    size = max(_TERMS, min(used * 3 // 2, _MOST_TERMS)) if max_basis is None else max_basis
    if size < 1:
        raise ValueError(f"max_basis is {max_basis!r}. Give a whole number from 1.")
    size = min(size, len(layout.grid))
    if np.isnan(curves).any():  # Gaps are filled smoothly, since steps cost terms.
        joined = Geometry(layout, geometry.scales, np.minimum(geometry.windows, 0))
        curves = GapFiller(curves, joined).complete(curves).astype(np.float64)
    shares = sample.weights / sample.weights.sum()
    signal = np.sqrt(shares)[:, None] * (curves - shares @ curves) * geometry.scales.repeat(len(layout.grid))
    variance = float((layout.unflatten(np.square(signal)) @ layout.grid.weights).sum()) or 1.0
    with Threads(1):  # On matrices this small, BLAS threads only wait for one another.
        losses = [Projection.build(each, size, layout, signal).tail_profile(signal) for each in families]

    ax, handles = one_panel(ax), []
    for family, lost, dashes in zip(families, np.array(losses) / variance, _DASHES, strict=False):
        chosen = clustering is not None and family.name == clustering.basis[0]
        # Colour is kept for clusters.
        color = INK if chosen else GREY if isinstance(family, FPCA) else "#555555"
        style = {"ls": dashes, "color": color, "lw": 2.2 if chosen else 1.1, "label": family.name}
        handles += ax.plot(np.arange(1, size + 1), np.maximum(lost, _LEAST_SHARE), **style)
        if chosen and used <= size:
            ax.plot(used, max(lost[used - 1], _LEAST_SHARE), "o", color=INK)
    ax.set_yscale("log")
    ax.yaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    ax.set_ylim(top=1.3, bottom=min(ax.get_ylim()[0], 0.08))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    label_axes(ax, "terms for each variable, d", "variance lost")
    names = [shorten(family.name, 12) for family in families]
    legend_above(ax, handles, names, handlelength=2, fontsize="x-small")
    return ax
