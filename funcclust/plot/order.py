"""Figures that put curves in an order: the tree of a hierarchy, and the boxplot by depth."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from funcclust.analysis.depth import Boxplot
from funcclust.model.clustering import result_of
from funcclust.plot.canvas import (
    INK,
    LITERAL,
    add_legend,
    cluster_color,
    label_axes,
    new_panels,
    one_panel,
    shorten,
    with_units,
)
from funcclust.plot.time_axis import time_axis

_MOST_PANELS, _MOST_OUTLIERS = 6, 30


def dendrogram(model: Any, *, n_leaves: int = 40, ax: Axes | None = None) -> Axes:
    """Draw the top of a `CurveHierarchy`'s tree, with each cluster in its colour.

    With more than `n_leaves` curves, a leaf can stand for several, and then shows their number in brackets.
    """
    from scipy.cluster import hierarchy

    clustering = result_of(model)
    if (tree := clustering.assigner.hierarchy()) is None or not len(tree[0]):
        raise ValueError("Only a CurveHierarchy of two or more curves has a tree to draw.")
    (linkage, clusters, rows), ax, runs = tree, one_panel(ax), clustering.runs
    groups = clusters.tolist()
    for left, right in linkage[:, :2].astype(int):
        groups.append(groups[left] if groups[left] == groups[right] else -1)
    names = rows if runs is None or runs.names is None else runs.names[rows]
    hierarchy.dendrogram(
        linkage,
        max(n_leaves, clustering.n_clusters, 2),
        "lastp",
        labels=[shorten(name, 10) for name in np.asarray(names)],
        link_color_func=lambda node: to_hex(INK if groups[node] < 0 else cluster_color(groups[node])),
        leaf_rotation=90,
        leaf_font_size=6,
        ax=ax,
    )
    for label in ax.get_xticklabels():
        label.set(**LITERAL)
    label_axes(ax, "", "distance at which curves merge")
    return ax


def boxplot(X: Any, grid: Any = None, *, share: float = 0.5, factor: float = 1.5, ax: Any = None) -> Any:
    """Draw the functional boxplot of curves, with a panel for each of the first six variables.

    Unlike pointwise quantiles, its box holds the deepest `share` of the curves from start to end. Curves that
    leave it by more than `factor` times its height are outliers, and the whiskers hold all others.
    """
    found = Boxplot.of(X, grid, share, factor)
    layout, colour = found.layout, cluster_color(0)
    axes = new_panels(min(len(layout.variables), _MOST_PANELS)) if ax is None else list(np.ravel(ax))
    for column, panel in enumerate(axes[: len(layout.variables)]):
        x = time_axis(panel, layout.grid)
        box = panel.fill_between(x, *found.box[:, column], color=colour, alpha=0.3, linewidth=0)
        whiskers = panel.plot(x, found.whiskers[:, column].T, color=colour, linewidth=0.8)
        odd = found.curves[found.outliers[:_MOST_OUTLIERS], column].T
        low, high = panel.get_ylim()
        outliers = panel.plot(x, odd, color=cluster_color(1), linewidth=0.8, linestyle="--")
        # A run that has diverged must not flatten the box.
        panel.set_ylim(*np.clip(panel.get_ylim(), 2 * low - high, 2 * high - low))
        median = panel.plot(x, found.median[column], color=INK, linewidth=1.6)
        panel.set_ylabel(with_units(layout.variables[column], layout.units[column]), **LITERAL)
        if column == 0:
            labels = ["median", f"deepest {share:.0%}", "whiskers", f"outliers ({len(found.outliers):,})"]
            add_legend(panel, [*median, box, whiskers[0], *outliers[:1]], labels[: 3 + bool(outliers)])
    return axes[0] if len(axes) == 1 else np.array(axes)
