"""Open the models and checkpoints of release 0.1.0.

Such a file holds a JSON tree of that release's classes in the attribute `state`. Its arrays are the
file's variables.
"""

import json
import zlib
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from funcclust.compare.bases.families import FAMILIES
from funcclust.compare.bases.projection import Projection
from funcclust.compare.views.chain import view_of
from funcclust.core.wild import limits_by_radius
from funcclust.curves.geometry import Geometry
from funcclust.curves.grid import Grid
from funcclust.curves.sample import Sample
from funcclust.curves.source import Layout
from funcclust.model.assigners import NearestCenter
from funcclust.model.choice import Choice
from funcclust.model.clustering import Clustering, Fingerprints, FittedRuns
from funcclust.model.coreset import CurveCoreset
from funcclust.model.options import FitOptions
from funcclust.model.storage.schema import Saved
from funcclust.model.stream import Stream

_VALUES = {"compare": "values", "smooth": None}  # That release compared nothing else.


def _coreset(transform: Any, **fields: Any) -> CurveCoreset:
    coreset = CurveCoreset(view=view_of(**transform), **fields)
    _check_shapes(coreset.layout, len(coreset), coreset.means, coreset.raw_means, coreset.members.values)
    return coreset


def _options(transform: Any, **fields: Any) -> FitOptions:
    return FitOptions(view=view_of(**transform), asked=_VALUES | transform, **fields)


# What each stored class is today. The fields keep their names, but for those that are spelled out above.
_MAKERS: dict[str, Any] = {
    "Choice": Choice,
    "Clustering": SimpleNamespace,
    "Fingerprints": Fingerprints,
    "Geometry": Geometry,
    "Grid": Grid,
    "Layout": Layout,
    "Options": _options,
    "Projection": Projection,
    "Sample": Sample,
    "Stream": Stream,
    "Summary": _coreset,
    "Transform": dict,
} | {name: FAMILIES[name.lower()] for name in ("Cosine", "Fourier", "FPCA", "Legendre", "Wavelet")}


def migrate(file: Any) -> Saved:
    """Return what an open file of format 1 holds, in today's classes."""
    if zlib.crc32(file.state.encode()) != file.crc:
        raise ValueError("its description has changed")
    state = _unpack(json.loads(file.state), file.variables)
    if "params" not in state:
        return _checkpoint(state["key"], state["state"])
    params = state["params"] | _VALUES | {"basis": state["params"]["basis"] or "auto"}
    found = state["clustering"] and _clustering(state["clustering"], state["stream"])
    if found is not None and (labels := state["labels"]) is not None:
        flags = [state[name] for name in ("stopped", "undecided")]
        if flags[0] is None and not found.tallies[:, 1].any():
            flags = [np.zeros(len(labels), bool)] * 2
        found = replace(found, runs=FittedRuns(labels, flags[0], flags[1], state["names"]))
        if flags[1] is not None:
            own = np.bincount(labels[flags[1] & (labels >= 0)], minlength=found.n_clusters).astype(float)
            found = replace(found, undecided=np.column_stack([own, own.sum() - own]))
    return Saved(params, state["stream"], found)


def _unpack(tree: Any, variables: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if "class" in tree:
        fields = {name: _unpack(item, variables) for name, item in tree["fields"].items()}
        return _MAKERS[tree["class"]](**fields)
    if "array" in tree:
        array = variables[tree["array"]][:] if all(tree["shape"]) else np.empty(tree["shape"], tree["dtype"])
        if zlib.crc32(array.tobytes()) != tree["crc"]:
            raise ValueError(f"the values of {tree['array']} have changed")
        return array.view(tree["dtype"])
    if "dates" in tree:
        import cftime

        kind = type(cftime.num2date(0, "days since 2000-01-01", tree["calendar"]))
        return np.array([kind(*fields) for fields in tree["dates"]])
    if "text" in tree:
        return np.array(tree["text"], dtype=str)
    if "items" in tree:
        return {_unpack(key, variables): _unpack(item, variables) for key, item in tree["items"]}
    ((kind_name, items),) = tree.items()
    return {"tuple": tuple, "list": list}[kind_name](_unpack(item, variables) for item in items)


def _check_shapes(layout: Layout, n_curves: int, *arrays: Any) -> None:
    if any(array.shape != (n_curves, layout.size) for array in arrays):
        raise ValueError("its curves do not match its grid")


def _clustering(old: Any, stream: Stream) -> Clustering:
    _check_shapes(old.geometry.layout, len(old.weights), old.centers, old.raw_centers)
    same = {name: getattr(old, name) for name in ("options", "geometry", "centers", "raw_centers", "weights")}
    found = Clustering(
        **same | {name: getattr(old, name) for name in ("tallies", "inertia", "sample", "trimmed")},
        view=old.options.view,
        assigner=NearestCenter(old.centers, old.geometry),
        wild_squares=old.trim_squares * (1 - 1e-9),
        n_seen=stream.n_seen,
        coreset=stream.coreset() if stream.n_seen else None,
        choice=old.choice,
        seed=stream.seed,
        known_projection=old.fixed_projection,
        fingerprints=old.fingerprints,
    )
    if not len(old.trimmed):
        return found
    # That release could trim ordinary runs, and then called every run beyond the nearest of them wild.
    kept = found.profiles
    least = limits_by_radius(kept.squares, kept.labels, kept.sample.weights, found.n_clusters)
    return replace(found, wild_squares=np.maximum(found.wild_squares, least))


def _checkpoint(key: dict[str, str], state: dict[str, Any]) -> Saved:
    progress: dict[str, Any] = {"key": key}
    stream, found = state.get("stream"), None
    if "clustering" in state:
        found = _clustering(state["clustering"], state["stream"])
    elif "summed" in state:
        progress["summarised"], (coreset, n_curves) = state["summed"]
        stream = Stream(coreset.layout, FitOptions(view=coreset.view), 0, n_curves, coreset)
    return Saved(None, stream, found, progress)  # Its draft of the labels has other columns, so it is redone.
