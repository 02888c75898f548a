"""Words for a group of runs. They rest on the ranges of its traits, so they hold for the whole group."""

from typing import cast

import numpy as np

from funcclust.analysis.ranges import FINAL, PEAK, PEAK_TIME, RANGED, TROUGH, TURNS
from funcclust.arrays import Floats
from funcclust.curves.source import Layout
from funcclust.curves.traits import TRAITS
from funcclust.model.clustering import Clustering
from funcclust.model.measures import STOP, Margin
from funcclust.model.tree import STABLE, Ground, Split, Tree
from funcclust.plot.canvas import with_units
from funcclust.words import between, counted, percent

_NOUNS = {kind: kind.replace("_", " ") for kind in TRAITS} | {"turns": "count of full rises and falls"}
_NOUNS |= {"trough": "minimum", "end": "final level", "final": "last value", "swing": "final swing"}
_VERBS = {
    "peak": ("peaks lower", "peaks higher"),
    "trough": ("goes lower", "stays higher"),
    "end": ("ends lower", "ends higher"),
    "final": ("ends lower", "ends higher"),
    "swing": ("varies less at the end", "varies more at the end"),
    "turns": ("turns less often", "turns more often"),
}
_CYCLING = 4  # A run oscillates if it travels its own range more often than this.
_WIDE, _FEW = 2, 10  # A gap of this strength fails in resamples for want of runs, if a side has so few.
_PLAINNESS = np.array([1, 0.8, 0.8, 0.5, 0.5])  # These weights favour traits that are easy to picture.
_MATTERS = 0.02  # A smaller share of a variable's range is no difference to speak of.
_VARIED = 0.1  # The time of the peak is told if it ranges over this share of the span.


def span(clustering: Clustering, name: str, ends: Floats, units: str = "") -> str:
    """Write a range. Its digits depend on the variable alone, so one value reads alike in all groups."""
    centers = clustering.layout.unflatten(clustering.raw_centers)[:, clustering.layout.variables.index(name)]
    extent = np.fmax.reduce(centers, None) - np.fmin.reduce(centers, None)
    return between(ends[0], ends[1], units, np.nan_to_num(extent) / 30)


def shape(clustering: Clustering, name: str, ranges: Floats) -> str:
    """Say how far a variable goes in a group."""
    column = clustering.layout.variables.index(name)
    verbs = {"peaks at": PEAK, "is lowest at": TROUGH, "ends at": FINAL}
    spans = {verb: span(clustering, name, ranges[column, trait]) for verb, trait in verbs.items()}
    told = "; ".join(f"{verb} {words}" for verb, words in spans.items() if words)
    return told and f"{with_units(name, clustering.layout.units[column])} {told}"


def gap(clustering: Clustering, split: Split) -> str:
    """Say how sure the gap of a split is, in words that can follow "The gap is"."""
    tree = cast(Tree, clustering.tree)
    recurs, j = f"it recurs in {percent(split.stability)} of resamples", tree.splits.index(split)
    n_fewer = round(tree.shares[2 * j + 1 : 2 * j + 3].min() * clustering.tallies[:, 0].sum())
    if split.stability >= STABLE:
        return f"clear: {recurs}"
    if split.strength > _WIDE and n_fewer <= _FEW:
        return f"wide, but one side has only {counted(n_fewer, 'run')}, so {recurs}"
    return f"doubtful: {recurs}" if split.stability else "too weak to recur in any resample"


def branch(clustering: Clustering, nodes: list[int], traits: Floats, stability: float) -> dict[str, str]:
    """Return the variable of the last split above some nodes, a name from the last two, and the least gap."""
    tree = cast(Tree, clustering.tree)
    splits = [split for node in nodes for split, _ in tree.path(node)]
    least = (each for each in splits if each.stability == stability and each.ground is not Ground.NAMES)
    return {
        "variable": variable_of(splits[0], tree.layout) if splits else "",
        "short_name": "; or ".join(_name(tree, node, traits[..., TURNS]) for node in nodes),
        "gap": next((gap(clustering, split) for split in least), ""),
    }


def variable_of(split: Split, layout: Layout) -> str:
    """Return the variable that shows a split, if it concerns just one."""
    if not isinstance(measure := split.measure, Margin):
        return layout.variables[measure.variable] * (measure.kind != STOP)
    return layout.variables[np.argmax(measure.scales)] if np.count_nonzero(measure.scales) == 1 else ""


def _name(tree: Tree, node: int, turns: Floats) -> str:
    """Give a clause to each variable of the last splits. `turns` is (n_runs, n_variables)."""
    clauses, verbs = ["ends early"] * bool(tree.fails[node]), dict[str, dict[str, str]]()
    for split, side in reversed([*tree.path(node)][: 2 - len(clauses)]):
        if isinstance(measure := split.measure, Margin):
            clauses.append(f"like {run_title(measure.like[side])}")
        elif measure.kind == STOP:
            clauses.append(tree.condition(split, side))
        else:
            kind, cycling = measure.kind, turns[:, measure.variable] > _CYCLING
            own, verb = verbs.setdefault(tree.layout.variables[measure.variable], {}), _verb(kind, side)
            if side and kind in ("swing", "turns") and 2 * cycling.sum() > len(cycling):
                verb = "oscillates" if cycling.all() else "mostly oscillates"
            own[kind] = verb if own.get(kind, verb) == verb else f"has a middling {_NOUNS[kind]}"
    clauses += [f"{name} {' and '.join(dict.fromkeys(own.values()))}" for name, own in verbs.items()]
    return ", ".join(dict.fromkeys(clauses)) or "all runs"


def run_title(name: str) -> str:
    """A bare number would read as a count."""
    return f"run {name}" if name.isdigit() else name


def _verb(kind: str, side: int) -> str:
    ways = ("an earlier", "a later") if kind.endswith("_time") else ("a lower", "a higher")
    return _VERBS[kind][side] if kind in _VERBS else f"has {ways[side]} {_NOUNS[kind]}"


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
    mine, theirs = (
        between(*ends) if trait == TURNS else span(clustering, name, ends, layout.units[variable])
        for ends in (own[variable, trait], rival[variable, trait])
    )
    told = f"{_NOUNS[kind]} of {name} is {mine}, against {theirs} in cluster {title}"
    first, last = ranges[cluster, variable, PEAK_TIME]
    if trait == PEAK and higher and last - first > _VARIED * np.ptp(layout.grid.x):
        told += f"; the time of the peak varies from {' to '.join(map(layout.grid.describe, (first, last)))}"
    return name, f"{name} {_verb(kind, higher)} than cluster {other}", told
