"""How each kind of assigner is laid out in a model file."""

from dataclasses import asdict
from typing import Any

import numpy as np

from funcclust.arrays import Floats
from funcclust.core.warping.warps import Warp
from funcclust.curves.geometry import Geometry
from funcclust.model.assigners import Assigner, NearestCenter
from funcclust.model.examples import Lens, NearestExample
from funcclust.model.learnt import Components, LikeliestComponent, NearestMembers
from funcclust.model.storage.settings import view_from_json, view_to_json
from funcclust.model.tree import Tree

CURVE = "variable time"  # The last dimensions of a curve, which is flat in memory.
GROUPS = {
    "examples/": {"curves": f"example {CURVE}", "groups": "lens example", "window": "cluster"},
    "members/": {"members": f"member {CURVE}", "groups": "member", "searched": "searched_member"}
    | {"linkage": "merge link", "rows": "member"},
    "mixture/": {"origin": CURVE, "functions": f"score {CURVE}", "bic": "tried pair"},
    "components/": {"shares": "cluster", "means": "cluster score", "axes": "cluster score axis"}
    | {"variances": "cluster axis", "dimensions": "cluster"},
}
_FIELDS = {group: {group + name: name for name in names} for group, names in GROUPS.items()}


def put_assigner(assigner: Assigner, arrays: dict[str, Any], result: dict[str, Any]) -> None:
    result["warp"] = assigner.warp and asdict(assigner.warp)
    if isinstance(assigner, NearestExample):
        arrays |= {"examples/curves": assigner.examples, "examples/window": assigner.windows}
        arrays["examples/groups"] = [lens.groups for lens in assigner.lenses]
        result["lenses"] = [
            {"columns": lens.columns, "scales": lens.scales, "span": lens.span}
            | {"view": view_to_json(lens.view), "inhabited": lens.inhabited.tolist()}
            for lens in assigner.lenses
        ]
    elif isinstance(assigner, NearestMembers):
        arrays |= arrays_of(assigner, _FIELDS["members/"])
        result["members"] = {"search": asdict(assigner.search), "n_neighbours": assigner.n_neighbours}
    elif isinstance(assigner, LikeliestComponent):
        arrays |= arrays_of(assigner, _FIELDS["mixture/"])
        arrays |= arrays_of(assigner.components, _FIELDS["components/"])
        result["noise"] = float(assigner.noise)
    elif isinstance(assigner, Tree):
        result["by_tree"] = {"follows_centers": assigner.follows_centers}
    elif type(assigner) is not NearestCenter:
        raise ValueError(
            f"The model cannot be saved: a model file cannot hold its {type(assigner).__name__}. "
            "Keep this model with pickle."
        )


def get_assigner(
    geometry: Geometry, centers: Floats, arrays: dict[str, Any], result: dict[str, Any]
) -> Assigner:
    warp = Warp(**result["warp"]) if result.get("warp") else None
    if result.get("lenses"):
        lenses = []
        for of, groups in zip(result["lenses"], arrays["examples/groups"], strict=True):
            view, inhabited = view_from_json(of["view"]), np.array(of["inhabited"])
            lenses.append(Lens(view, of["columns"], of["scales"], tuple(of["span"]), groups, inhabited))
        return NearestExample(geometry, arrays["examples/curves"], lenses, arrays["examples/window"])
    if members := result.get("members"):
        search = {"search": Warp(**members["search"]), "n_neighbours": members["n_neighbours"]}
        return NearestMembers(geometry, **fields_of(arrays, _FIELDS["members/"]), **search, warp=warp)
    if "noise" in result:
        components = Components(**fields_of(arrays, _FIELDS["components/"]))
        mixture = fields_of(arrays, _FIELDS["mixture/"])
        return LikeliestComponent(geometry, **mixture, noise=result["noise"], components=components)
    return NearestCenter(centers, geometry, warp)


def arrays_of(part: object, fields: dict[str, str], group: str = "") -> dict[str, Any]:
    """Return the variables of a part. `fields` maps the name of each to the field that holds it."""
    return {} if part is None else {group + name: getattr(part, own) for name, own in fields.items()}


def fields_of(arrays: dict[str, Any], fields: dict[str, str], group: str = "") -> dict[str, Any]:
    return {own: arrays[group + name] for name, own in fields.items()}
