"""Figures that support a decision: how many clusters, and how many curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from funcclust.bounds import Bound
from funcclust.model.clustering import result_of
from funcclust.plot.canvas import (
    GREY,
    INK,
    add_legend,
    cluster_color,
    label_axes,
    legend_above,
    one_panel,
    shorten,
)

_HIGHEST_SEPARATION = 2.0  # Only the side of 1 matters, and a gap can be infinitely clear.


def choice(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw cost, separation and stability against k, with the choice and its alternatives.

    Each k is a cut of the tree, and its cost is relative to that of one cluster. The separation is the
    strength of the split that makes k groups: above 1, its valley parts regimes. Values above 2 are drawn
    at 2. The stability is the share of resamples of the runs in which that strength is above 1.
    """
    clustering = result_of(model)
    found = clustering.choice
    if found is None:
        raise ValueError(
            f"This model was given its {clustering.n_clusters} clusters, so there is no choice to draw. "
            "Fit with n_clusters='auto'."
        )
    ax, k = one_panel(ax), np.arange(1, len(found.cost) + 1)
    ax.axhline(1, color=GREY, lw=0.6)
    for other in found.alternatives:
        ax.axvline(other, color=GREY, lw=0.9, ls=":")
    ax.axvline(found.n_clusters, color="#f0e442", lw=9, alpha=0.6, zorder=0)
    size = 4 if len(k) <= 30 else 2
    handles = [
        *ax.plot(k, np.minimum(found.separation, _HIGHEST_SEPARATION), "o-", color=INK, ms=size),
        *ax.plot(k, found.stability, "s--", color="#666666", ms=size, mfc="white", lw=1),
        *ax.plot(k, found.cost, "^-", color=GREY, ms=size, lw=1),
    ]
    legend_above(ax, handles, ["separation", "stability", "cost"], handlelength=2)
    ax.set_ylim(min(0, float(found.stability.min())), _HIGHEST_SEPARATION * 1.04)
    ax.set_yticks([0, 0.5, 1, 1.5, _HIGHEST_SEPARATION], ["0", "0.5", "1", "1.5", "2+"])
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    label_axes(ax, f"number of clusters, k (chosen: {found.n_clusters})", "")
    return ax


def bounds(
    bounds: Bound | Sequence[Bound] | Mapping[str, Bound],
    n_curves: ArrayLike | None = None,
    *,
    risk: float = 0.05,
    tolerance: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the error that each bound guarantees against the number of curves.

    Parameters
    ----------
    bounds
        One or more objects of `funcclust.bounds`, with scalar parameters. Give a mapping to label them.
    n_curves
        The numbers of curves at which to evaluate the bounds; from ten to a billion by default.
    risk
        The probability with which the error may be exceeded.
    tolerance
        An error to mark with a horizontal line. Each bound crosses that line at its `sample_size`.
    """
    if isinstance(bounds, Mapping):
        named = [(shorten(name), bound) for name, bound in bounds.items()]
    else:
        listed = bounds if isinstance(bounds, Sequence) else [bounds]
        named = [(type(each).__name__, each) for each in listed]
    if not named or not all(
        isinstance(bound, Bound) and np.ndim(bound.error(1, risk)) == 0 for _, bound in named
    ):
        raise ValueError(
            f"bounds is {bounds!r}. Give bounds such as FixedCenters(10), with scalar parameters."
        )
    sizes = np.unique(np.geomspace(10, 1e9, 81).round() if n_curves is None else n_curves)
    ax, handles = one_panel(ax), []
    for index, (_, bound) in enumerate(named):
        dashes = ["-", "--", "-.", ":"][index % 4]
        handles += ax.loglog(sizes, bound.error(sizes, risk), color=cluster_color(index), ls=dashes)
    if tolerance is not None:
        ax.axhline(tolerance, color=GREY, lw=0.8)
    add_legend(ax, handles, [name for name, _ in named], loc="lower left", handlelength=2.4)
    label_axes(ax, "number of curves, N", f"error, at a risk of {100 * risk:g}%")
    return ax
