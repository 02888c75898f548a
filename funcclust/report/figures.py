"""The report's figures as PNG bytes, drawn once each and without pyplot."""

import io
import warnings
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from funcclust import plot
from funcclust.model.clustering import Clustering
from funcclust.plot.bands import is_smeared
from funcclust.plot.canvas import PALETTE, panels

_DPI = 130
_KEY_HEIGHT = 0.3  # All sizes are in inches.
_PANEL_SIZES = {1: (8.5, 4.2), 2: (5.4, 3.6), 4: (5.4, 3.2)}  # They depend on the number of panels.


def picture(
    draw: Callable[[list[Axes]], object],
    count: int = 1,
    size: tuple[float, float] = (5.4, 3.4),
    key: str = "",
) -> bytes:
    """Return the PNG of `count` panels that `draw` fills, with a `key` below them."""
    figure, file = Figure(dpi=_DPI), io.BytesIO()
    figure.set_layout_engine("none")
    with warnings.catch_warnings():
        # The captions name the variables too, in the browser's fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw(panels(figure, count, size, _KEY_HEIGHT * bool(key)))
        figure.text(0.5, 0.01, key, ha="center", va="bottom", fontsize=9, color="0.35")
        FigureCanvasAgg(figure).print_png(file, pil_kwargs={"compress_level": 1})  # type: ignore[no-untyped-call]
    return file.getvalue()


def clusters_picture(clustering: Clustering) -> bytes:
    """Return the PNG of the clusters, with a panel for each telling variable."""
    names, variables = plot.telling_variables(clustering), clustering.layout.variables
    smeared = np.array([is_smeared(clustering, variables.index(name)) for name in names])
    bands = "90%" if clustering.n_clusters > len(PALETTE) else "50% and 90%"
    # The picture travels without the page, so it needs a key of its own.
    key = "Line: a typical run." + " Thin lines: other runs." * bool(smeared.any())
    key += f" Bands: {bands} of the runs at each time." * (not smeared.all())
    key += f" The most telling {len(names)} of {len(variables):,} variables." * (len(names) < len(variables))
    size = _PANEL_SIZES.get(len(names), (4.2, 3.3))
    key *= bool(clustering.n_seen)
    return picture(lambda axes: plot.clusters(clustering, names, ax=axes), len(names), size, key)
