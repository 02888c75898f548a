"""What all figures share: the clusters' colours, the axes, and users' text written as it is."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.95, 0.15, 0.55, 0.35  # The margins of each panel, in inches.
# Six of Okabe and Ito's colours, without the yellow that vanishes on white, then two dark ones of Tol's.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#661100")
GREY, INK = "#999999", "#222222"
_GOLDEN = 0.6180339887


def cluster_color(cluster: int) -> str:
    """Return a cluster's colour; grey for -1.

    The first eight are distinct to colour-blind readers. No palette is so for dozens: later clusters
    take lighter and darker shades of those eight, and figures then write each cluster's number on it.

    Examples
    --------
    >>> cluster_color(0)
    '#0072b2'
    """
    if cluster < 0:
        return GREY
    lap, hue = divmod(int(cluster), len(PALETTE))
    shade = (lap * _GOLDEN + 0.5) % 1 - 0.5
    red, green, blue = (value + abs(shade) * ((shade > 0) - value) for value in to_rgb(PALETTE[hue]))
    return to_hex((red, green, blue))


def panels(figure: Figure, count: int, size: tuple[float, float] = (5.4, 3.6), foot: float = 0) -> list[Axes]:
    """Size the figure for `count` panels of `size` inches each above an empty `foot`, and return them.

    Margins are fixed, since a layout engine draws everything twice.
    """
    columns = count if count <= 3 else 2 if count == 4 else 3
    rows = math.ceil(count / columns)
    width, height = columns * size[0], rows * size[1] + foot
    figure.set_size_inches(width, height)
    inner = (size[0] - _LEFT - _RIGHT) / width, (size[1] - _BOTTOM - _TOP) / height
    axes = []
    for index in range(count):
        row, column = divmod(index, columns)
        corner = column / columns + _LEFT / width, 1 - ((row + 1) * size[1] - _BOTTOM) / height
        axes.append(figure.add_axes((*corner, *inner)))
        axes[-1].ticklabel_format(axis="y", scilimits=(-2, 5))  # Longer numbers would not fit the margin.
        axes[-1].spines[["top", "right"]].set_visible(False)
    return axes


def new_panels(count: int) -> list[Axes]:
    from matplotlib import pyplot

    return panels(pyplot.figure(layout="none"), count)


def one_panel(ax: Axes | None) -> Axes:
    return new_panels(1)[0] if ax is None else ax


def shorten(text: object, width: int = 36) -> str:
    """Return one printable line. Long names lose their middle, since they often differ at the end.

    Examples
    --------
    >>> shorten("pressure_of_the_primary_loop_2", 15)
    'pressur…_loop_2'
    """
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    half = (width - 1) // 2
    return line if len(line) <= width else f"{line[:half]}…{line[-half:]}"


def with_units(name: str, units: str) -> str:
    return shorten(name) + (f" ({shorten(units, 20)})" if units else "")


def label_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **LITERAL)
    ax.set_ylabel(y, **LITERAL)


def add_legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[str], **placement: Any) -> None:
    """Add a legend whose labels may hold dollar signs or begin with an underscore."""
    style: dict[str, Any] = {"fontsize": "small", "frameon": False, "handlelength": 1.4, "handletextpad": 0.4}
    legend = ax.legend(handles, ["-"] * len(labels), **style | placement)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)


def legend_above(ax: Axes, handles: Sequence[Artist], labels: Sequence[str], **style: Any) -> None:
    """Put the legend in one row over the axes, on the right: a power of ten may stand on the left."""
    row = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": len(labels), "borderaxespad": 0}
    add_legend(ax, handles, labels, **row | {"columnspacing": 0.8, "handlelength": 1.0} | style)


def cluster_legend(
    ax: Axes, handles: Sequence[Artist], numbers: Sequence[int], names: Sequence[str] = ()
) -> None:
    """Name the clusters, briefly enough for one row, or for a few if the user has named them."""
    if any(names):
        titles = (f"{number} {names[number]}" if names[number] else f"cluster {number}" for number in numbers)
        labels = [shorten(title, 20) for title in titles]
        legend_above(ax, handles, labels, ncols=min(len(labels), 4))
        return
    brief = len(numbers) > 3
    labels = [str(number) if brief and index else f"cluster {number}" for index, number in enumerate(numbers)]
    legend_above(ax, handles, labels, **{"handlelength": 0.7, "columnspacing": 0.6} if brief else {})


def number_cluster(ax: Axes, x: float, y: float, cluster: int) -> None:
    """Write a cluster's number at a point, so that colour is never the only clue."""
    box = {"boxstyle": "round,pad=0.18", "fc": "white", "ec": cluster_color(cluster), "alpha": 0.9}
    ax.text(x, y, str(cluster), color=INK, size="small", ha="center", va="center", bbox=box, zorder=5)
