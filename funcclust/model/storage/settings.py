"""Parameters as JSON values. What cannot be restored is refused, never dropped."""

from collections.abc import Mapping
from dataclasses import asdict
from numbers import Integral, Real
from typing import Any

import numpy as np

from funcclust.arrays import Floats
from funcclust.compare.bases.families import FAMILIES, Basis, Tabulated
from funcclust.compare.views.chain import Chain
from funcclust.compare.views.steps import STEPS, Logarithm
from funcclust.curves.view import View


def is_own_basis(value: Any) -> bool:
    """Tell whether a value is a basis that is known only by its functions."""
    return isinstance(value, Basis) and type(value) not in FAMILIES.values()


def to_json(name: str, value: Any) -> Any:
    if value is None or isinstance(value, str | bool | np.bool_):
        return bool(value) if isinstance(value, np.bool_) else value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if name == "random_state":
        return None  # A generator is used up. The seed that it gave is saved, and fixes all later draws.
    if isinstance(value, Mapping):
        return {"pairs": [[to_json(name, key), to_json(name, item)] for key, item in value.items()]}
    if is_own_basis(value):
        return {"tabulated": value.name}
    for family, kind in FAMILIES.items():
        if type(value) is kind:
            return {"family": family, **{key: to_json(name, item) for key, item in asdict(value).items()}}
    raise ValueError(
        f"The model cannot be saved: {name} is {value!r}, which a model file cannot hold. Give a plain "
        "value, or keep this model with pickle."
    )


def from_json(value: Any, functions: Floats | None) -> Any:
    """Return what `to_json` was given. A basis of the user's own comes back as its `functions`."""
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return dict(map(tuple, value["pairs"]))
    if "tabulated" in value:
        assert functions is not None
        return Tabulated(value["tabulated"], functions)
    return FAMILIES[value["family"]](**{key: item for key, item in value.items() if key != "family"})


def view_to_json(view: View) -> list[dict[str, Any]]:
    """Return the steps of a view, with what they have learnt."""
    kinds = {kind: name for name, kind in STEPS.items()}
    return [{"step": kinds[type(step)], **asdict(step)} for step in getattr(view, "steps", ())]


def view_from_json(steps: list[dict[str, Any]]) -> View:
    """Return what `view_to_json` was given, without its anchors."""
    made = [
        STEPS[each["step"]](**{key: item for key, item in each.items() if key != "step"}) for each in steps
    ]
    made = [Logarithm(tuple(step.floors)) if isinstance(step, Logarithm) else step for step in made]
    return Chain(tuple(made)) if steps else View()
