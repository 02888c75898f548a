"""Imports follow the flow of the data."""

import ast
from pathlib import Path

import funcclust

LAYERS = "arrays words cautions files compiled bounds datasets curves io bases coreset solvers analysis pipeline distortion estimator sizing plot report cli __main__"  # noqa: E501
NOTEBOOK_DISPLAY = ("estimator", "report")


def test_each_layer_imports_only_earlier_ones():
    root, layers, backward = Path(funcclust.__file__).parent, LAYERS.split(), set()
    for path in set(root.rglob("*.py")) - {root / "__init__.py"}:
        own = path.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("funcclust."):
                used = node.module.split(".")[1]
                if layers.index(used) > layers.index(own):
                    backward.add((own, used))
    assert backward == {NOTEBOOK_DISPLAY}
