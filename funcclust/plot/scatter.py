"""Runs as points, coloured by cluster: in their principal coordinates, or against their inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from funcclust.analysis.plane import Plane
from funcclust.analysis.rules.explanation import Explanation
from funcclust.arrays import Floats, Integers
from funcclust.core.compiled.threads import Threads
from funcclust.curves.prepared import sample_of
from funcclust.curves.sample import stratified
from funcclust.io.inputs.columns import as_levels, as_numbers
from funcclust.model.clustering import result_of
from funcclust.plot.canvas import (
    LITERAL,
    PALETTE,
    cluster_color,
    cluster_legend,
    label_axes,
    legend_above,
    number_cluster,
    one_panel,
    shorten,
)

_POINTS, _MOST_LEVELS = 2000, 12
# Markers tell clusters apart in grey print. With eight colours, a pair recurs only after 56 clusters.
_MARKERS = "os^Dv<>"
_LOG_RATIO = 100  # Positive inputs that span more than this, unevenly, get a logarithmic axis.


def principal_coordinates(model: Any, X: Any = None, *, grid: Any = None, ax: Axes | None = None) -> Axes:
    """Draw curves in their first two principal coordinates, for the distance that the model uses.

    The points are the sample of curves that the model keeps, or a sample of `X`. The gaps of a partial curve
    are filled from its cluster's centre. Curves so far out that the fit would trim them are not drawn,
    because they would squeeze all the others into one spot.
    """
    clustering = result_of(model)
    if X is None:
        profiles, labels = clustering.profiles, clustering.profiles.labels
    else:
        profiles = clustering.profiles_of(sample_of(X, grid, clustering.layout, _POINTS)[0])
        wild = clustering.is_wild(profiles.features, profiles.labels, profiles.squares)
        labels = np.where(wild, -1, profiles.labels)
    rows, weights = _thin(labels, profiles.sample.weights)
    curves, labels, centers = profiles.features[rows], labels[rows], clustering.centers
    if not len(rows):
        curves, labels, weights = centers, np.arange(len(centers)), clustering.weights
    with Threads(1):
        plane = Plane.of(clustering, curves, labels, weights)

    ax, points = one_panel(ax), plane.place(curves, labels)
    titles = [clustering.title(each) for each in range(clustering.n_clusters)]
    _scatter(ax, points[:, 0], points[:, 1], labels, titles if any(clustering.names) else ())
    if len(centers) > len(PALETTE):
        for cluster, (x, y) in enumerate(plane.place(centers, np.arange(len(centers)))):
            number_cluster(ax, x, y, cluster)
            ax.update_datalim([(x, y)])
    label_axes(ax, *plane.titles)
    ax.locator_params(nbins=5)
    return ax


def inputs(
    explanation: Explanation, names: str | Sequence[str] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the runs against two inputs, or their clusters or other outcome against one.

    `names` gives the one or two inputs, and by default the two most important, or one for a number. Dotted
    lines mark the thresholds of the rules, and grey bands show the range in which each threshold could lie.
    """
    table, outcome = explanation.table, explanation.outcome
    known = list(table.columns[:-1])
    if names is None:
        names = [name for name in explanation.importance if name not in explanation.ignored]
        names = names[: 1 if outcome.is_number else 2]
    names = [names] if isinstance(names, str) else list(names)
    if len(names) not in (1, 2) or not set(names) <= set(known):
        raise ValueError(f"The inputs to draw are {names}. Give one or two of {known} as names.")
    values = explanation.values
    labels = np.where(np.isnan(values), -1, 0 if outcome.is_number else values).astype(int)
    rows, rng = _thin(labels, np.ones(len(table)))[0], np.random.default_rng(0)
    table, values, labels = table.iloc[rows], values[rows], labels[rows]
    numbered = outcome.column == "cluster" and not (outcome.event or outcome.named)

    ax = one_panel(ax)
    x = _positions(ax.xaxis, table[names[0]], rng)
    if len(names) == 2 or outcome.is_number:
        y = _positions(ax.yaxis, table[[*names, outcome.column][1]], rng)
    else:
        y = labels + rng.uniform(-0.25, 0.25, len(labels))
        if numbered:
            ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        else:
            ax.set_yticks(range(len(outcome.names)), list(map(shorten, outcome.names)), **LITERAL)
    if outcome.is_number and len(names) == 2:
        ax.figure.colorbar(ax.scatter(x, y, 14, values), ax=ax).set_label(shorten(outcome.column), **LITERAL)
    else:
        _scatter(ax, x, y, labels, () if numbered else outcome.names)
    painters: list[tuple[Any, Any]] = [(ax.axvline, ax.axvspan), (ax.axhline, ax.axhspan)]
    for name, (draw, shade) in zip(names, painters, strict=False):
        conditions = [each for rule in explanation.rules for each in rule.conditions if each.input == name]
        for limit in {limit for each in conditions for limit in (each.low, each.high) if limit is not None}:
            draw(limit, color="#777777", lw=0.7, ls=":", zorder=0)
        for span in {span for each in conditions for span in (each.low_range, each.high_range) if span}:
            shade(*span, color="#eeeeee", lw=0, zorder=-1)
    if numbered and len(np.unique(labels)) > len(PALETTE):
        for cluster in np.unique(labels[np.isfinite(x + y)]):
            inside = (labels == cluster) & np.isfinite(x + y)
            number_cluster(ax, np.median(x[inside]), np.median(y[inside]), cluster)
    label_axes(ax, shorten(names[0]), shorten([*names, outcome.column][1]))
    return ax


def is_wide(values: Floats) -> bool:
    """Tell whether numbers need a logarithmic axis."""
    known = values[np.isfinite(values)]
    # Uniform draws from zero span a wide ratio too, but their median is near the middle.
    return bool(len(known) and 0 < _LOG_RATIO * known.min() < known.max() > 8 * np.median(known))


def _thin(labels: Integers, weights: Floats) -> tuple[Integers, Floats]:
    """Draw from each cluster apart, so that a rare one stays in sight."""
    k = max(1, int(labels.max(initial=0)) + 1)
    quota = _POINTS if len(labels) <= _POINTS else max(10, _POINTS // k)
    return stratified(labels.astype(np.int32), weights, k, quota, np.random.default_rng(0))


def _scatter(ax: Axes, x: Floats, y: Floats, labels: Integers, names: Sequence[str] = ()) -> None:
    numbers, handles = np.unique(labels), []
    size = 5.5 if len(labels) <= 150 else 3.5
    for number in numbers:
        style: dict[str, Any] = {"color": cluster_color(number), "marker": _MARKERS[number % len(_MARKERS)]}
        handles += ax.plot(
            x[labels == number], y[labels == number], ls="", ms=size, mew=0, alpha=0.8, **style
        )
    if names:
        legend_above(ax, handles, [shorten(names[number]) for number in numbers])
    elif 1 < len(numbers) <= len(PALETTE):
        cluster_legend(ax, handles, numbers.tolist())


def _positions(axis: Axis, column: pd.Series, rng: np.random.Generator) -> Floats:
    """Return where an input's values go on an axis, and give the axis its scale or its levels."""
    if column.dtype.kind in "iuf":
        values = as_numbers(column)
        if is_wide(values):
            axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        return values
    levels = as_levels(column)
    common = sorted(levels.value_counts().index[:_MOST_LEVELS])
    codes = levels.map({level: code for code, level in enumerate(common)}).fillna(len(common)).to_numpy(float)
    names = [shorten(level, 9) for level in common] + ["others"] * int(codes.max() == len(common))
    turned = 30 if len(names) > 5 and axis is axis.axes.xaxis else 0
    axis.set_ticks(range(len(names)), names, size="x-small", rotation=turned, **LITERAL)
    return np.asarray(codes + rng.uniform(-0.2, 0.2, len(codes)))
