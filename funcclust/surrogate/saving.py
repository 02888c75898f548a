"""Turn a fitted surrogate into the parts that `model.storage.surrogate` lists, and back."""

from typing import Any

from funcclust.model.storage.surrogate import ROOT, entries_of
from funcclust.surrogate.border import Border
from funcclust.surrogate.ends import Ends
from funcclust.surrogate.fates import Fates
from funcclust.surrogate.fitted import FittedSurrogate, Response, Validation
from funcclust.surrogate.kernel import Kernel
from funcclust.surrogate.modal import ModalModel
from funcclust.surrogate.models import CurveModel
from funcclust.surrogate.process import Process
from funcclust.surrogate.space import Axis, InputSpace
from funcclust.surrogate.stack import Fork, Stack

# The class of each part, and the field of each entry that has another name in the code than in the file.
_CLASSES: dict[str, tuple[type, dict[str, str]]] = {
    ROOT: (FittedSurrogate, {"checks": "validation", "fates": "kept_fates"}),
    "space": (InputSpace, {}),
    "axis": (Axis, {}),
    "checks": (Validation, {}),
    "response": (Response, {"seen": "observed", "floor": "variance_floor"}),
    "ends": (Ends, {}),
    "fates": (Fates, {}),
    "stack": (Stack, {}),
    "fork": (Fork, {}),
    "border": (Border, {}),
    "curves": (CurveModel, {"log": "log_limits", "common": "common_grid"}),
    "modes": (ModalModel, {"rest": "residual_variance"}),
    "process": (Process, {"spreads": "variances"}),
    "kernel": (Kernel, {}),
}


def as_tree(value: Any) -> Any:
    """Return a surrogate, or any value within it, as dictionaries, lists, arrays and plain values."""
    for part, (kind, renamed) in _CLASSES.items():
        if type(value) is kind:
            entries = {name: as_tree(getattr(value, renamed.get(name, name))) for name in entries_of(part)}
            return entries if part == ROOT else {"part": part} | entries
    return [as_tree(each) for each in value] if isinstance(value, tuple) else value


def from_tree(tree: Any, part: str | None = None, **unsaved: Any) -> Any:
    """Return what `as_tree` was given. The root needs its `part`, and the fields that the tree lacks."""
    if isinstance(tree, dict) and (part := tree.get("part", part)):
        kind, renamed = _CLASSES[part]
        fields = {renamed.get(name, name): from_tree(tree[name]) for name in entries_of(part, tree)}
        return kind(**fields, **unsaved)
    return tuple(from_tree(each) for each in tree) if isinstance(tree, list) else tree
