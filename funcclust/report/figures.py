"""The report's figures as PNG bytes, drawn once each and without pyplot."""

import io
import math
import warnings
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from funcclust import plot
from funcclust.model.clustering import Clustering
from funcclust.plot.bands import smeared_variables
from funcclust.plot.canvas import PALETTE, panels

_DPI = 130
_KEY_HEIGHT = 0.3  # All sizes are in inches.
_GROUP_SIZE, _MOST_GROUPS = 6, 12
_PANEL_SIZES = {1: (8.5, 4.2), 2: (5.4, 3.6), 4: (5.4, 3.2)}  # They depend on the number of panels.
_SMALL_PANEL = (4.2, 3.3)


def picture(
    draw: Callable[[list[Axes]], object], count: int = 1, size: tuple[float, float] = (5.4, 3.4)
) -> bytes:
    """Return the PNG of `count` panels that `draw` fills."""
    figure, file = Figure(dpi=_DPI), io.BytesIO()
    figure.set_layout_engine("none")
    with warnings.catch_warnings():
        # The captions name the variables too, in the browser's fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw(panels(figure, count, size))
        FigureCanvasAgg(figure).print_png(file, pil_kwargs={"compress_level": 1})  # type: ignore[no-untyped-call]
    return file.getvalue()


def clusters_picture(clustering: Clustering) -> bytes:
    """Return the PNG of the clusters, with a panel for each telling variable."""
    names = plot.telling_variables(clustering)
    if len(names) == 1 and is_crowded(clustering):
        return groups_picture(clustering)

    def draw(axes: list[Axes]) -> None:
        plot.clusters(clustering, names, ax=axes)
        _explain(axes[0], clustering, names)

    return picture(draw, len(names), _PANEL_SIZES.get(len(names), _SMALL_PANEL))


def _explain(ax: Axes, clustering: Clustering, names: list[str]) -> None:
    """Add a key below the panels, since the picture is also a file that travels without the page."""
    figure = ax.figure
    if not isinstance(figure, Figure) or not clustering.n_seen:
        return
    bands = "90%" if is_crowded(clustering) else "50% and 90%"
    smeared = smeared_variables(clustering)[[clustering.layout.variables.index(name) for name in names]]
    key, n_shown = "Line: a typical run.", len(names)
    key += " Thin lines: other runs." * bool(smeared.any())
    key += f" Bands: {bands} of the runs at each time." * (not smeared.all())
    if n_shown < (n_variables := len(clustering.layout.variables)):
        key += f" The most telling {n_shown} of {n_variables:,} variables."
    width, height = figure.get_size_inches()
    scale = height / (height + _KEY_HEIGHT)
    figure.set_size_inches(width, height + _KEY_HEIGHT)
    for panel in figure.axes:
        left, bottom, across, up = panel.get_position().bounds
        panel.set_position((left, 1 - scale * (1 - bottom), across, scale * up))
    figure.text(0.5, (1 - scale) / 2, key, ha="center", va="center", fontsize=9, color="0.35")


def is_crowded(clustering: Clustering) -> bool:
    """Tell whether there are too many clusters to follow each in one panel."""
    return clustering.n_clusters > len(PALETTE)


def groups_picture(clustering: Clustering) -> bytes:
    """Return the PNG of the most telling variable, with a few clusters a panel, all on one scale."""
    name, k = plot.telling_variables(clustering, 1)[0], clustering.n_clusters
    groups = np.array_split(np.arange(k), min(_MOST_GROUPS, math.ceil(k / _GROUP_SIZE)))

    def draw(axes: list[Axes]) -> None:
        for ax, group in zip(axes, groups, strict=True):
            plot.clusters(clustering, name, only=group.tolist(), ax=ax)
        limits = np.array([ax.get_ylim() for ax in axes])
        for ax in axes:
            ax.set_ylim(limits.min(), limits.max())

    return picture(draw, len(groups), _PANEL_SIZES.get(len(groups), _SMALL_PANEL))
