"""A fitted surrogate as a tree of plain values and arrays. The names here and their fields are the format."""

from dataclasses import fields
from typing import Any

from funcclust.surrogate.fitted import Checks, Response
from funcclust.surrogate.kernel import Kernel
from funcclust.surrogate.modal import Modal
from funcclust.surrogate.models import Curves
from funcclust.surrogate.process import Border, Process
from funcclust.surrogate.space import Axis, Space
from funcclust.surrogate.stack import Fork, Stack

_PARTS: dict[str, Any] = {
    "space": Space,
    "axis": Axis,
    "checks": Checks,
    "response": Response,
    "stack": Stack,
    "fork": Fork,
    "border": Border,
    "curves": Curves,
    "modes": Modal,
    "process": Process,
    "kernel": Kernel,
}
_NAMES = {kind: name for name, kind in _PARTS.items()}


def as_tree(value: Any) -> Any:
    if type(value) in _NAMES:
        return {"part": _NAMES[type(value)]} | {
            each.name: as_tree(getattr(value, each.name)) for each in fields(value)
        }
    return [as_tree(each) for each in value] if isinstance(value, tuple) else value


def from_tree(tree: Any) -> Any:
    if isinstance(tree, dict):
        return _PARTS[tree["part"]](
            **{name: from_tree(each) for name, each in tree.items() if name != "part"}
        )
    return tuple(from_tree(each) for each in tree) if isinstance(tree, list) else tree
