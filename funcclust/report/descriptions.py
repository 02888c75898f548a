"""Words for a group of runs. They rest on the ranges of its traits, so they hold for the whole group."""

import numpy as np

from funcclust.analysis.ranges import FINAL, PEAK, PEAK_TIME, RANGED, TROUGH, TURNS
from funcclust.arrays import Floats
from funcclust.curves.source import Layout
from funcclust.model.clustering import Clustering
from funcclust.model.measures import STOP, Margin
from funcclust.model.tree import Split, Tree
from funcclust.words import between

_NOUNS = {"end": "final level", "final": "last value", "swing": "final swing", "rebound": "climb"}
_COMPARATIVES = {"turns": ("fewer", "more")} | dict.fromkeys(
    ["peak_time", "trough_time"], ("earlier", "later")
)
_PLAINNESS = np.array([1, 0.8, 0.8, 0.5, 0.5])  # These weights favour traits that are easy to picture.
_MATTERS = 0.02  # A smaller share of a variable's range is no difference to speak of.
_VARIED = 0.1  # The time of the peak is told if it ranges over this share of the span.


def shape(layout: Layout, variable: int, ranges: Floats, is_whole: bool) -> str:
    """Say how far a variable goes in a group. Only runs that are whole have an end."""
    verbs = {PEAK: "peaks at", TROUGH: "is lowest at"} | ({FINAL: "ends at"} if is_whole else {})
    spans = {verb: between(*ranges[variable, trait], layout.units[variable]) for trait, verb in verbs.items()}
    told = "; ".join(f"{verb} {span}" for verb, span in spans.items() if span)
    return told and f"{layout.variables[variable]} {told}"


def name_of(tree: Tree, node: int) -> str:
    """Name a branch by the last two splits that lead to it, the nearer one first."""
    names = [_side_name(tree.layout, split, side) for split, side in tree.path(node)]
    return ", ".join(dict.fromkeys(names[:2])) or "all runs"


def variable_of(split: Split) -> int | None:
    """Return the variable that shows a split best, if it concerns one."""
    if isinstance(split.measure, Margin):
        return int(used[0]) if len(used := np.flatnonzero(split.measure.scales)) == 1 else None
    return None if split.measure.kind == STOP else split.measure.variable


def _side_name(layout: Layout, split: Split, side: int) -> str:
    if isinstance(measure := split.measure, Margin):
        return (
            f"like run {measure.like[side]}" if measure.like[side].isdigit() else f"like {measure.like[side]}"
        )
    if measure.kind == STOP:
        return measure.conditions(split.threshold, layout)[side]
    return _comparative(measure.kind, layout.variables[measure.variable], side)


def _noun(kind: str, variable: str) -> str:
    return f"{_NOUNS.get(kind, kind.replace('_', ' '))} of {variable}"


def _comparative(kind: str, variable: str, side: int) -> str:
    return f"{_COMPARATIVES.get(kind, ('lower', 'higher'))[side]} {_noun(kind, variable)}"


def contrast(clustering: Clustering, cluster: int, ranges: Floats) -> tuple[int | None, str, str]:
    """Find the trait that sets a whole cluster farthest apart from its nearest neighbour.

    Return its variable, a name for the cluster, and a clause that can follow "Its".
    """
    layout = clustering.layout
    squares = clustering.distance.nearest(clustering.centers[[cluster]])[1][0]
    squares[np.isnan(squares) | (np.arange(len(squares)) == cluster)] = np.inf
    if np.isinf(squares[other := int(squares.argmin())]):
        return None, "", ""
    own, rival = ranges[[cluster, other], :, : len(_PLAINNESS)]
    extents = np.fmax.reduce(ranges[:, :, PEAK, 1]) - np.fmin.reduce(ranges[:, :, TROUGH, 0])
    scales = np.repeat(extents[:, None], len(_PLAINNESS), axis=1)
    scales[:, TURNS] = np.fmax(np.fmax.reduce(ranges[:, :, TURNS, 1]), 0.5 / _MATTERS)  # Half a turn matters.
    with np.errstate(invalid="ignore", divide="ignore"):
        shifts = np.nan_to_num((own - rival).mean(axis=2) / scales)
    apart = (own[..., 0] > rival[..., 1]) | (own[..., 1] < rival[..., 0])
    scores, title = apart * (abs(shifts) > _MATTERS) * abs(shifts) * _PLAINNESS, clustering.title(other)
    if not scores.any():
        return (
            None,
            "",
            f"runs differ from those of cluster {title} in {clustering.view.of_what('the curves')}",
        )
    variable, trait = divmod(int(scores.argmax()), len(_PLAINNESS))
    kind, name, higher = RANGED[trait], layout.variables[variable], int(shifts[variable, trait] > 0)
    spans = [
        between(*side[variable, trait], layout.units[variable] * (trait != TURNS)) for side in (own, rival)
    ]
    told = f"{_noun(kind, name)} is {spans[0]}, against {spans[1]} in cluster {title}"
    first, last = ranges[cluster, variable, PEAK_TIME]
    if trait == PEAK and higher and last - first > _VARIED * np.ptp(layout.grid.x):
        told += f"; the time of the peak varies from {layout.grid.describe(first)} to {layout.grid.describe(last)}"
    return variable, f"{_comparative(kind, name, higher)} than cluster {other}", told
