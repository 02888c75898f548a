"""Open a model file as the estimator that saved it."""

import os
from typing import Any

from funcclust.estimators.base import Clusterer
from funcclust.estimators.curve_clustering import CurveClustering
from funcclust.estimators.siblings import CurveHierarchy, CurveMixture, ShapeClustering
from funcclust.model import storage

# The estimators, under the names that `--method` and a model file give them.
METHODS: dict[str, type[Clusterer]] = {
    kind._kind: kind for kind in (CurveClustering, ShapeClustering, CurveMixture, CurveHierarchy)
}


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model that `save` wrote."""
    saved = storage.read(path)
    if saved.tree is not None:
        from funcclust.estimators.surrogate import Surrogate

        return Surrogate.restored(saved)
    if saved.params is None or saved.stream is None:
        raise ValueError(
            f"{path} is the checkpoint of an unfinished command. Run that command again to finish it."
        )
    if saved.method not in METHODS:
        raise ValueError(f"{path} holds a model of the kind {saved.method!r}. Upgrade funcclust.")
    return METHODS[saved.method](**saved.params).holding(saved.stream, saved.clustering)


def load_clusterer(path: str | os.PathLike[str]) -> Any:
    """Return a saved clustering, for a command that has no use for a surrogate."""
    if not isinstance(model := load(path), Clusterer):
        raise ValueError(f"{path} holds a surrogate. Use: funcclust surrogate {path} --predict TABLE")
    return model
