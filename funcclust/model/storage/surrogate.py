"""How a surrogate is laid out in a model file: as a tree of parts in JSON, with its arrays beside it."""

from collections.abc import Container
from typing import Any

import numpy as np

from funcclust.arrays import Array

ROOT = "surrogate"
# The entries of each kind of part. Every part but the root names its kind in a further entry, "part".
PARTS = {
    ROOT: ("space", "points", "responses", "checks", "notes", "seed", "q2_with_wild", "form", "models"),
    "space": ("axes", "constants", "headers", "dependent"),
    "axis": ("name", "values", "log"),
    "checks": ("errors", "variances", "names", "run_errors", "scores", "n_folds"),
    "response": ("stack", "unit", "seen", "floor"),
    "stack": ("names", "weights", "models", "error"),
    "fork": ("border", "sides"),
    "border": ("points", "kernel", "targets", "noises"),
    "curves": ("shapes", "log", "x", "warp", "phases", "knots", "common"),
    "modes": ("origin", "functions", "processes", "rest"),
    "process": ("points", "kernel", "weights", "levels", "spreads"),
    "kernel": ("values",),
    "ends": ("stops", "duration", "start", "unit", "shortest", "stopping"),
    "fates": ("names", "points", "regimes", "titles", "failed", "extremes", "whole", "aimed", "failures"),
}
_SINCE_FORMAT_3 = {
    ROOT: ("ends", "fates", "by_traits", "replicated"),
    "axis": ("drawn",),
    "checks": ("examples", "pairs"),
    "response": ("bounds", "is_angle", "absent", "chance", "within"),
    "fork": ("going_on",),
    "border": ("level",),
    "kernel": ("separable",),
}


def entries_of(part: str, stored: Container[str] | None = None) -> list[str]:
    """Return the entries of a part, without the newer ones that a `stored` part lacks."""
    newer = _SINCE_FORMAT_3.get(part, ())
    return [*PARTS[part], *(name for name in newer if stored is None or name in stored)]


def put_tree(tree: Any, arrays: dict[str, Array], path: str = ROOT) -> Any:
    """Return the tree as JSON values. Each array is moved into a variable that is named by its place."""
    if isinstance(tree, np.ndarray):
        arrays[path] = tree
        return {"array": path}
    if isinstance(tree, dict):
        return {name: put_tree(entry, arrays, f"{path}/{name}") for name, entry in tree.items()}
    if isinstance(tree, list):
        return [put_tree(entry, arrays, f"{path}_{number}") for number, entry in enumerate(tree)]
    return tree


def get_tree(tree: Any, arrays: dict[str, Array], part: str | None = ROOT) -> Any:
    """Return what `put_tree` was given. Raise a KeyError if a part lacks one of its entries."""
    if isinstance(tree, list):
        return [get_tree(entry, arrays, None) for entry in tree]
    if isinstance(tree, dict) and "array" in tree:
        return arrays[tree["array"]]
    if isinstance(tree, dict) and (part := tree.get("part", part)):
        return tree | {name: get_tree(tree[name], arrays, None) for name in entries_of(part, tree)}
    return tree
