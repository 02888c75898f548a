"""The clusters as curves: quantile bands, and a real run for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from funcclust.arrays import Floats, Integers
from funcclust.curves.geometry import observed_mean
from funcclust.model.clustering import Clustering, result_of
from funcclust.model.profiles import QUANTILES
from funcclust.plot.canvas import (
    LITERAL,
    PALETTE,
    cluster_color,
    cluster_legend,
    new_panels,
    number_cluster,
    with_units,
)
from funcclust.plot.time_axis import time_axis

MOST_PANELS = 6
_MOST_POINTS = 2000  # This is more points than a panel has pixels.
_DRAWN_RUNS = 30  # At most this many runs of each cluster are drawn.
_KEPT_HEIGHT = 0.7  # A median curve with less than this share of the runs' usual height smears them.
_NOISY = 0.15  # A curve is noise if its mean step is this share of its height.
_REDUNDANT = 0.999  # The correlation from which one variable's panel repeats another's.


def clusters(
    model: Any,
    variables: str | Sequence[str] | None = None,
    *,
    only: Sequence[int] | None = None,
    ax: Any = None,
) -> Any:
    """Draw each cluster's representative run, within bands that hold 50% and 90% of its runs at each time.

    The bands hold at each time separately, so far fewer runs stay inside one from start to end. Partial runs
    count only where they were observed. If the timing of the runs varies so much that a band would hide their
    shape, a sample of runs is drawn instead. Values that span several powers of ten get a logarithmic axis.

    Parameters
    ----------
    model
        A fitted model. For one that `from_centers` made, the centres are drawn.
    variables
        The variables to draw, with one panel for each. By default all of them, or those that
        `telling_variables` picks if there are too many.
    only
        The clusters to draw; all by default.
    ax
        One axes, or one for each variable.
    """
    clustering = result_of(model)
    layout, k = clustering.layout, clustering.n_clusters
    given = None if ax is None else list(np.ravel(ax))
    if variables is None:
        variables = telling_variables(model, MOST_PANELS if given is None else len(given))
    names = [variables] if isinstance(variables, str) else list(variables)
    if not names or not set(names) <= set(layout.variables):
        raise ValueError(f"variables is {variables!r}. Choose among {layout.variables}.")
    if given is not None and len(given) < len(names):
        raise ValueError(f"ax holds {len(given)} axes for the variables {names}. Give one for each.")
    shown = np.arange(k) if only is None else np.ravel(only)
    if not len(shown) or not np.isin(shown, np.arange(k)).all():
        raise ValueError(f"only is {only!r}. Give cluster numbers from 0 to {k - 1}.")

    axes = new_panels(len(names)) if given is None else given[: len(names)]
    lines = layout.unflatten(typical_curves(clustering))[shown]
    for panel, name in zip(axes, names, strict=True):
        column = layout.variables.index(name)
        x = time_axis(panel, layout.grid)
        logarithmic = spans_decades(lines[:, column])
        panel.set_yscale("log" if logarithmic else "linear")
        if is_smeared(clustering, column):
            _draw_runs(panel, x, clustering, column, shown)
        else:
            _draw_bands(panel, x, clustering.profiles.bands(column)[shown], shown)
        _draw_lines(panel, x, lines[:, column], shown)
        panel.set_ylabel(with_units(name, layout.units[column]), **LITERAL)
    if k > 1 and len(shown) <= len(PALETTE):
        cluster_legend(axes[0], axes[0].lines[-len(shown) :], shown.tolist(), clustering.names)
    return axes[0] if len(axes) == 1 else np.array(axes)


def typical_curves(clustering: Clustering) -> Floats:
    """Return each cluster's representative run, or its centre if the model keeps none."""
    is_kept = clustering.profiles.landmarks[0, :, None] >= 0
    return np.where(is_kept, clustering.profiles.landmark_curves()[0], clustering.raw_centers)


def telling_variables(model: Any, count: int = MOST_PANELS) -> list[str]:
    """Return the names of up to `count` variables that best show how the clusters differ.

    If there are no more than `count` variables, all are returned in their own order. Otherwise they are
    ranked by how much the centres differ in them after scaling or, with one cluster, by how much the curves
    do. A variable that merely copies a better one is skipped.
    """
    clustering = result_of(model)
    layout, profiles = clustering.layout, clustering.profiles
    if len(layout.variables) <= count:
        return list(layout.variables)
    curves = clustering.centers
    if len(curves) == 1 and len(profiles.labels):
        curves = profiles.features[:: len(profiles.labels) // 64 + 1]
    # Every cluster counts alike, or a variable that marks a rare regime would never be shown.
    offsets = np.nan_to_num(curves - observed_mean(curves.T, np.ones(len(curves))))
    patterns = layout.unflatten(offsets * np.sqrt(clustering.geometry.weights)).swapaxes(0, 1)
    patterns = patterns.reshape(len(layout.variables), -1)
    sizes = np.linalg.norm(patterns, axis=1)
    chosen: list[int] = []
    for column in np.argsort(-sizes, kind="stable"):
        overlaps = np.abs(patterns[chosen] @ patterns[column])
        if len(chosen) < count and (overlaps < _REDUNDANT * sizes[chosen] * sizes[column]).all():
            chosen.append(column)
    return [layout.variables[column] for column in chosen]


def is_smeared(clustering: Clustering, variable: int) -> bool:
    """Tell whether a pointwise band of a variable is unlike the runs, because their timing varies."""
    layout, profiles = clustering.layout, clustering.profiles
    for cluster, middle in enumerate(profiles.bands(variable)[:, len(QUANTILES) // 2]):
        if len(rows := profiles.members(cluster)[:_DRAWN_RUNS]):
            runs = layout.unflatten(profiles.sample.values)[rows, variable]
            travels = np.nansum(np.abs(np.diff(runs)), axis=1)
            heights = np.nan_to_num(np.fmax.reduce(runs, axis=1) - np.fmin.reduce(runs, axis=1))
            # The height of mere noise is lost in a median too, and rightly so.
            usual = np.median(heights * (travels < _NOISY * len(layout.grid) * heights))
            if np.fmax.reduce(middle) - np.fmin.reduce(middle) < _KEPT_HEIGHT * usual:
                return True
    return not clustering.averages


def spans_decades(lines: Floats) -> bool:
    """Tell whether a linear axis would press much of these curves flat against zero."""
    seen = lines[np.isfinite(lines)]
    if not len(seen) or not 0 < seen.max() * 1e-14 < seen.min():
        return False
    return bool(np.quantile(seen, 1 / 3) < 0.01 * seen.max() and seen.min() < 1e-3 * seen.max())


def _draw_runs(ax: Axes, x: Floats, clustering: Clustering, column: int, numbers: Integers) -> None:
    profiles, quota = clustering.profiles, max(3, min(_DRAWN_RUNS, 3 * _DRAWN_RUNS // len(numbers)))
    for number in numbers:
        rows = profiles.members(number)
        runs = clustering.layout.unflatten(profiles.sample.values[rows[:: len(rows) // quota + 1]])[:, column]
        paths = [np.column_stack([x, run]) for run in runs]
        ax.add_collection(LineCollection(paths, colors=[cluster_color(number)], alpha=0.35, linewidths=0.6))


def _draw_bands(ax: Axes, x: Floats, bands: Floats, numbers: Integers) -> None:
    bins = np.arange(0, len(x), len(x) // _MOST_POINTS + 1)
    # Thinning keeps the envelope, so that no spike is lost.
    lower, upper = (end.reduceat(bands, bins, axis=-1) for end in (np.fmin, np.fmax))
    # With dozens of clusters, two bands for each could not be told apart.
    for step, alpha in enumerate([0.16, 0.24] if len(numbers) <= len(PALETTE) else [0.1]):
        for number, low, high in zip(numbers, lower[:, step], upper[:, -1 - step], strict=True):
            ax.fill_between(x[bins], low, high, color=cluster_color(number), alpha=alpha, linewidth=0)


def _draw_lines(ax: Axes, x: Floats, lines: Floats, numbers: Integers) -> None:
    few = len(numbers) <= len(PALETTE)
    for number, line in zip(numbers, lines, strict=True):
        # A value between two gaps makes no line, so it needs a dot.
        seen = np.pad(~np.isnan(line), 1)
        alone = np.flatnonzero(seen[1:-1] & ~seen[:-2] & ~seen[2:]).tolist()
        dots: dict[str, Any] = {"marker": ".", "markevery": alone} if alone else {}
        ax.plot(x, line, color=cluster_color(number), lw=1.5 if few else 1, **dots)
    ax.margins(x=0.01)
    if len(numbers) > 1:
        _number_lines(ax, x, lines, numbers)


def _number_lines(ax: Axes, x: Floats, lines: Floats, numbers: Integers) -> None:
    """Number each line where it is farthest from the others, unless the legend must tell them apart."""
    order = np.argsort(x)
    along = np.argsort(order) if ax.get_xscale() == "log" else x
    spots = order[
        np.searchsorted(along[order], along.min() + np.ptp(along) * np.linspace(0.05, 0.95, 16)) % len(x)
    ]
    values = lines[:, spots]
    if not np.isfinite(values).any():
        return
    heights = np.log(values) if ax.get_yscale() == "log" else values
    heights = heights / (np.nanmax(heights) - np.nanmin(heights) or 1)
    taken = np.zeros(heights.shape, bool)
    for row, number in enumerate(numbers):
        gaps = np.nan_to_num(np.abs(heights - heights[row]), nan=1)
        gaps[row] = 1
        crowded = (taken & (gaps < 0.07)).any(axis=0) | np.isnan(heights[row])
        room = np.where(crowded, 0, gaps.min(axis=0))
        if room.max() > (0.06 if len(numbers) <= len(PALETTE) else 0):
            taken[row, room.argmax()] = True
            number_cluster(ax, x[spots[room.argmax()]], values[row, room.argmax()], number)
