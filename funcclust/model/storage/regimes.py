"""How a tree of regimes is laid out in a model file."""

from typing import Any

import numpy as np

from funcclust.arrays import Floats
from funcclust.curves.angles import Angle
from funcclust.curves.source import Layout
from funcclust.model.measures import Margin, Measure, TraitMeasure
from funcclust.model.storage.assigners import CURVE
from funcclust.model.storage.settings import view_from_json, view_to_json
from funcclust.model.tree import Ground, Previews, Split, Tree

GROUPS = {
    "tree/": dict.fromkeys(["regime", "share", "fails"], "node")
    | {"examples": f"tree_example {CURVE}", "leaf": "run"}
}
_NUMBERS = ("parent", "threshold", "share_above", "strength", "stability")


def put_regimes(tree: Tree, arrays: dict[str, Any], result: dict[str, Any]) -> None:
    examples = list[Floats]()
    splits = [
        {name: np.asarray(getattr(split, name)).item() for name in _NUMBERS}
        | {"middles": split.middles, "ground": split.ground.value}
        | {"previews": [each.tolist() for each in split.previews or ()]}
        | {"measure": _measure_to_json(split.measure, examples)}
        for split in tree.splits
    ]
    result["tree"] = {"splits": splits, "n_kept": tree.n_kept, "names": tree.names, "pins": tree.pins}
    arrays |= {"tree/regime": tree.regimes, "tree/share": tree.shares, "tree/fails": tree.fails}
    arrays["tree/examples"] = examples or None


def get_regimes(layout: Layout, arrays: dict[str, Any], saved: dict[str, Any]) -> Tree:
    splits = [
        Split(
            **{name: each[name] for name in _NUMBERS},
            measure=_measure_from_json(each["measure"], arrays["tree/examples"], layout),
            middles=tuple(each["middles"]),
            ground=Ground(each["ground"]),
            previews=Previews(*map(np.array, each["previews"])) if each["previews"] else None,
        )
        for each in saved["splits"]
    ]
    nodes = arrays["tree/regime"], arrays["tree/share"], arrays["tree/fails"]
    return Tree(layout, splits, saved["n_kept"], *nodes, tuple(saved["names"]), saved["pins"])


def _measure_to_json(measure: Measure, examples: list[Floats]) -> dict[str, Any]:
    if isinstance(measure, TraitMeasure):
        trait = {"trait": measure.kind, "variable": measure.variable, "span": measure.span}
        return trait | {"smooth": measure.width, "angle": measure.angle}
    rows = list(range(len(examples), len(examples) + len(measure.examples)))
    examples.extend(measure.examples)
    seen = {"view": view_to_json(measure.view), "scales": measure.scales, "span": measure.span}
    return seen | {"examples": rows, "upper": measure.upper.tolist(), "like": measure.like}


def _measure_from_json(saved: dict[str, Any], examples: Floats, layout: Layout) -> Measure:
    span = tuple(saved["span"])
    if "trait" in saved:
        angle = saved["angle"] and Angle(*saved["angle"])
        return TraitMeasure(saved["trait"], saved["variable"], span, saved["smooth"], angle)
    view, own = view_from_json(saved["view"]), examples[saved["examples"]]
    return Margin(view, saved["scales"], span, own, np.array(saved["upper"]), layout, tuple(saved["like"]))
