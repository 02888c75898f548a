"""Words for a group of runs. They rest on the ranges of its traits, so they hold for the whole group."""

import numpy as np

from funcclust.analysis.ranges import FINAL, PEAK, PEAK_TIME, RANGED, TROUGH, TURNS
from funcclust.arrays import Floats
from funcclust.curves.source import Layout
from funcclust.model.clustering import Clustering
from funcclust.model.measures import STOP, Margin
from funcclust.model.tree import Split, Tree
from funcclust.plot.canvas import with_units
from funcclust.words import between

_NOUNS = {"trough": "minimum", "end": "final level", "final": "last value", "swing": "final swing"}
_COMPARATIVES = {"turns": ("fewer", "more"), "time": ("earlier", "later")}
_PLAINNESS = np.array([1, 0.8, 0.8, 0.5, 0.5])  # These weights favour traits that are easy to picture.
_MATTERS = 0.02  # A smaller share of a variable's range is no difference to speak of.
_VARIED = 0.1  # The time of the peak is told if it ranges over this share of the span.


def shape(layout: Layout, name: str, ranges: Floats, is_whole: bool) -> str:
    """Say how far a variable goes in a group. Only runs that are whole have an end."""
    column = layout.variables.index(name)
    verbs = {PEAK: "peaks at", TROUGH: "is lowest at"} | ({FINAL: "ends at"} if is_whole else {})
    told = [f"{verb} {span}" for trait, verb in verbs.items() if (span := between(*ranges[column, trait]))]
    return f"{with_units(name, layout.units[column])} {'; '.join(told)}" if told else ""


def branch(tree: Tree, nodes: list[int]) -> dict[str, str]:
    """Return the variable of the last split above some nodes, and a name from the last two."""
    names, path = [], []
    for node in nodes:
        path = [*tree.path(node)][:2]
        sides = [*dict.fromkeys(_side_name(tree, *step) for step in path)]
        if len(sides) == 2 and (trait := sides[0].partition(" ")[2]) == sides[1].partition(" ")[2]:
            sides = [f"middling {trait}"] if " of " in trait else sides
        names.append(", ".join([*["ends early"] * bool(tree.fails[node]), *sides][:2]) or "all runs")
    variable = variable_of(path[0][0], tree.layout) if path else ""
    return {"variable": variable, "short_name": "; or ".join(names)}


def variable_of(split: Split, layout: Layout) -> str:
    """Return the variable that shows a split, if it concerns just one."""
    measure = split.measure
    used = (
        np.flatnonzero(measure.scales)
        if isinstance(measure, Margin)
        else [measure.variable] * (measure.kind != STOP)
    )
    return layout.variables[used[0]] if len(used) == 1 else ""


def _side_name(tree: Tree, split: Split, side: int) -> str:
    if isinstance(measure := split.measure, Margin):
        return f"like {run_title(measure.like[side])}"
    if measure.kind == STOP:
        return tree.condition(split, side)
    return _comparative(measure.kind, tree.layout.variables[measure.variable], side)


def run_title(name: str) -> str:
    """A bare number would read as a count."""
    return f"run {name}" if name.isdigit() else name


def _noun(kind: str, variable: str) -> str:
    return f"{_NOUNS.get(kind, kind.replace('_', ' '))} of {variable}"


def _comparative(kind: str, variable: str, side: int) -> str:
    return f"{_COMPARATIVES.get(kind.split('_')[-1], ('lower', 'higher'))[side]} {_noun(kind, variable)}"


def contrast(clustering: Clustering, cluster: int, ranges: Floats) -> tuple[str, str, str]:
    """Find the trait that sets a whole cluster farthest apart from its nearest neighbour.

    Return its variable, a name for the cluster, and a clause that can follow "Its".
    """
    layout = clustering.layout
    squares = clustering.distance.nearest(clustering.centers[[cluster]])[1][0]
    squares[np.isnan(squares) | (np.arange(len(squares)) == cluster)] = np.inf
    if np.isinf(squares[other := int(squares.argmin())]):
        return "", "", ""
    own, rival = ranges[[cluster, other], :, : len(_PLAINNESS)]
    extents = np.fmax.reduce(ranges[:, :, PEAK, 1]) - np.fmin.reduce(ranges[:, :, TROUGH, 0])
    scales = np.repeat(extents[:, None], len(_PLAINNESS), axis=1)
    scales[:, TURNS] = np.fmax(np.fmax.reduce(ranges[:, :, TURNS, 1]), 0.5 / _MATTERS)  # Half a turn matters.
    with np.errstate(invalid="ignore", divide="ignore"):
        shifts = np.nan_to_num((own - rival).mean(axis=2) / scales)
    apart = (own[..., 0] > rival[..., 1]) | (own[..., 1] < rival[..., 0])
    scores, title = apart * (abs(shifts) > _MATTERS) * abs(shifts) * _PLAINNESS, clustering.title(other)
    if not scores.any():
        return "", "", f"runs differ from those of cluster {title} in {clustering.view.of_what('the curves')}"
    variable, trait = divmod(int(scores.argmax()), len(_PLAINNESS))
    kind, name, higher = RANGED[trait], layout.variables[variable], int(shifts[variable, trait] > 0)
    units = layout.units[variable] * (trait != TURNS)
    mine, theirs = (between(low, high, units) for low, high in (own[variable, trait], rival[variable, trait]))
    told = f"{_noun(kind, name)} is {mine}, against {theirs} in cluster {title}"
    first, last = ranges[cluster, variable, PEAK_TIME]
    if trait == PEAK and higher and last - first > _VARIED * np.ptp(layout.grid.x):
        told += f"; the time of the peak varies from {' to '.join(map(layout.grid.describe, (first, last)))}"
    return name, f"{_comparative(kind, name, higher)} than cluster {other}", told
