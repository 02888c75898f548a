"""Format 2: which variables a file holds, and how a fit maps to them. No name of a class is part of it."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from funcclust.arrays import Array
from funcclust.bases.projection import Projection
from funcclust.curves.geometry import Geometry
from funcclust.curves.grid import Grid
from funcclust.curves.sample import Sample
from funcclust.curves.source import Layout
from funcclust.execution.stream import Stream
from funcclust.model.assigners import NearestCenter
from funcclust.model.choice import Choice
from funcclust.model.clustering import Clustering, Fingerprints, FittedRuns
from funcclust.model.coreset import CurveCoreset
from funcclust.model.options import FitOptions
from funcclust.storage.netcdf import Variable
from funcclust.storage.settings import from_json, is_own_basis, to_json

FORMAT_VERSION = 2
_TABULATED_TERMS = 256
_CURVE = "variable time"  # The last dimensions of a curve, which is flat in memory.


def _sample_dims(dim: str) -> dict[str, str]:
    return {"curves": f"{dim} {_CURVE}", "weight": dim, "name": dim, "extremes": f"{dim} variable end"}


# The dimensions of each variable, by group.
_GROUPS = {
    "": {name: name for name in ("time", "variable", "cluster", "run")}
    | {"centers": f"cluster {_CURVE}", "units": "variable", "scale": "variable"}
    | dict.fromkeys(["size", "n_partial", "weight"], "cluster")
    | dict.fromkeys(["label", "stopped_early", "undecided"], "run"),
    "fit/": {"settings": "one", "window": _CURVE, "compared_centers": f"cluster {_CURVE}"}
    | {"wild_squares": "cluster", "trimmed": "wild_run", "undecided": "cluster direction"}
    | {"anchors": f"anchor {_CURVE}", "basis": "family term time", "own_basis": "own_term time"},
    "choice/": {"cost": "k", "separation": "k", "stability": "k", "shares": "k part", "parents": "k part"},
    "fingerprints/": {"origin": _CURVE, "root": _CURVE, "values": "fingerprint"},
    "sample/": _sample_dims("sampled"),
    "coreset/": _sample_dims("facility")
    | dict.fromkeys(["means", "compared_means", "observed"], f"facility {_CURVE}")
    | {"total_weight": "facility", "counts": "facility kind"}
    | {"scatter": "facility variable", "rounding": "variable"},
}
DIMENSIONS = {
    group + name: tuple(dims.split()) for group, names in _GROUPS.items() for name, dims in names.items()
}
_PROGRESS = "progress/"


@dataclass(frozen=True, eq=False)
class Saved:
    """What a file holds. A model has `params`; the checkpoint of a command has `progress` and `tables`."""

    params: dict[str, Any] | None = None
    stream: Stream | None = None
    clustering: Clustering | None = None
    progress: dict[str, Any] | None = None  # JSON values.
    tables: dict[str, Array] = field(default_factory=dict)


def encode(saved: Saved) -> dict[str, Variable]:
    """Return the variables of the file."""
    arrays: dict[str, Any] = {}
    settings: dict[str, Any] = {"progress": saved.progress, "params": saved.params and _params(saved.params)}
    stream, found, attrs = saved.stream, saved.clustering, dict[str, dict[str, Any]]()
    if stream is not None:
        layout = stream.layout
        _put_stream(stream, saved.params or {}, arrays, settings)
        if found is not None:
            _put_clustering(found, arrays, settings)
        attrs["time"] = {"long_name": layout.grid.name, "units": layout.grid.units}
        attrs["centers"] = {"coordinates": "units size"} | (
            {"units": layout.units[0]} if len({*layout.units}) == 1 else {}
        )
    arrays = {name: np.asarray(values) for name, values in arrays.items() if values is not None}
    settings["variables"] = [*arrays, *(_PROGRESS + name for name in saved.tables)]
    arrays["fit/settings"] = np.array([json.dumps(settings)], object)
    variables = {}
    for name, values in arrays.items():
        if " ".join(DIMENSIONS[name]).endswith(_CURVE):
            values = values.reshape(*values.shape[:-1], *layout.shape)
        variables[name] = Variable(
            DIMENSIONS[name], values, {key: text for key, text in attrs.get(name, {}).items() if text}
        )
    for name, values in saved.tables.items():
        variables[_PROGRESS + name] = Variable(tuple(f"size_{size}" for size in values.shape), values, {})
    return variables


def decode(variables: dict[str, Variable]) -> Saved:
    """Return what `encode` was given, once every variable has the dimensions of the schema."""
    arrays: dict[str, Any] = dict.fromkeys(DIMENSIONS)
    settings = json.loads(variables["fit/settings"].values[0])
    for name in settings["variables"]:
        dims, values, _ = variables[name]
        if not name.startswith(_PROGRESS) and dims != DIMENSIONS[name]:
            raise ValueError(f"{name} has the dimensions {dims}, not {DIMENSIONS[name]}")
        flat = " ".join(dims).endswith(_CURVE)
        arrays[name] = values.reshape(*values.shape[:-2], np.prod(values.shape[-2:])) if flat else values
    stream = _get_stream(arrays, settings) if "stream" in settings else None
    found = _get_clustering(stream, arrays, settings) if stream is not None and "result" in settings else None
    params = settings["params"] and _unpacked(settings["params"], arrays)
    tables = {name.removeprefix(_PROGRESS): arrays[name] for name in arrays if name.startswith(_PROGRESS)}
    return Saved(params, stream, found, settings["progress"], tables)


def _params(params: dict[str, Any]) -> dict[str, Any]:
    return {name: to_json(name, value) for name, value in params.items()}


def _unpacked(params: dict[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    return {name: from_json(value, arrays["fit/own_basis"]) for name, value in params.items()}


def _put_sample(group: str, sample: Sample, arrays: dict[str, Any], settings: dict[str, Any]) -> None:
    columns = {
        "curves": sample.values,
        "weight": sample.weights,
        "name": sample.names,
        "extremes": sample.extremes,
    }
    arrays |= {f"{group}/{name}": values for name, values in columns.items()}
    settings[f"{group}_numbered"] = sample.numbered


def _get_sample(group: str, arrays: dict[str, Any], settings: dict[str, Any]) -> Sample:
    values, weights, names, extremes = (arrays[f"{group}/{name}"] for name in _sample_dims(""))
    return Sample(values, weights, names, extremes, settings[f"{group}_numbered"])


def _put_stream(
    stream: Stream, params: dict[str, Any], arrays: dict[str, Any], settings: dict[str, Any]
) -> None:
    layout, grid = stream.layout, stream.layout.grid
    arrays |= {"time": grid.values, "variable": layout.variables, "units": layout.units}
    settings["curves"] = {"time_name": grid.name, "time_units": grid.units, "time_given": grid.given}
    settings["curves"] |= {
        "named": layout.named,
        "variable_axis": layout.variable_axis,
        "recipe": layout.recipe,
    }
    settings["stream"] = {
        "options": _params(stream.options.params()),
        "seed": stream.seed,
        "n_curves": stream.n_seen,
    }
    bases: list[Any] = [params.get("basis"), stream.options.basis]
    for basis in filter(is_own_basis, bases):
        n_terms = min(len(grid), max(_TABULATED_TERMS, stream.options.n_basis or 0))
        curves = (
            np.nan_to_num(layout.unflatten(stream.coreset().means)[:, 0])
            if stream.n_seen
            else np.zeros((1, len(grid)))
        )
        arrays["fit/own_basis"] = basis.vectors(grid, n_terms, curves) * np.sqrt(
            grid.weights.sum() / grid.weights
        )
    if stream.n_seen:
        coreset = stream.coreset()
        settings["stream"]["n_reduced"] = None if stream.kept is None else len(stream.kept)
        _put_sample("coreset", coreset.members, arrays, settings)
        means = None if coreset.raw_means is coreset.members.values else coreset.raw_means
        columns = {"means": means, "compared_means": None if coreset.view.identity else coreset.means}
        columns |= {"observed": coreset.observed, "total_weight": coreset.weights, "counts": coreset.tallies}
        columns |= {"scatter": coreset.scatters, "rounding": coreset.rounding}
        arrays |= {f"coreset/{name}": values for name, values in columns.items()}


def _get_stream(arrays: dict[str, Any], settings: dict[str, Any]) -> Stream:
    curves, state = settings["curves"], settings["stream"]
    grid = Grid(arrays["time"], curves["time_name"], curves["time_units"], curves["time_given"])
    names, units = (tuple(arrays[name].tolist()) for name in ("variable", "units"))
    layout = Layout(grid, names, units, curves["named"], curves["variable_axis"], curves["recipe"])
    options = FitOptions.of(_unpacked(state["options"], arrays))
    if not state["n_curves"]:
        return Stream(layout, options, state["seed"])
    members, stored = (
        _get_sample("coreset", arrays, settings),
        {name: arrays[f"coreset/{name}"] for name in _GROUPS["coreset/"]},
    )
    raw = members.values if stored["means"] is None else stored["means"]
    means = raw if options.view.identity else stored["compared_means"]
    coreset = CurveCoreset(
        layout,
        options.view,
        stored["total_weight"],
        stored["counts"],
        means,
        raw,
        stored["observed"],
        stored["scatter"],
        members,
        stored["rounding"],
    )
    n_reduced = state["n_reduced"]
    if n_reduced in (None, len(coreset)):
        kept, pending = (None, (coreset,)) if n_reduced is None else (coreset, ())
    else:
        kept, pending = coreset.take(slice(n_reduced)), (coreset.take(slice(n_reduced, None)),)
    return Stream(layout, options, state["seed"], state["n_curves"], kept, pending)


def _put_clustering(found: Clustering, arrays: dict[str, Any], settings: dict[str, Any]) -> None:
    if type(found.assigner) is not NearestCenter:
        raise ValueError(
            f"The model cannot be saved: a model file cannot hold its {type(found.assigner).__name__}. "
            "Keep this model with pickle."
        )
    runs, choice = found.runs, found.choice
    settings["result"] = {"inertia": found.inertia, "basis": found.projection.name}
    settings["result"]["choice"] = choice and {
        "n_clusters": choice.n_clusters,
        "alternatives": choice.alternatives,
    }
    arrays |= {
        "cluster": np.arange(found.n_clusters),
        "centers": found.raw_centers,
        "size": found.tallies[:, 0],
        "n_partial": found.tallies[:, 1],
        "weight": found.weights,
        "scale": found.geometry.scales,
        "fit/window": found.geometry.windows,
        "fit/compared_centers": None if found.view.identity else found.centers,
        "fit/anchors": getattr(found.view, "anchors", None),
        "fit/wild_squares": found.wild_squares,
        "fit/trimmed": found.trimmed,
        "fit/undecided": found.undecided,
        "fit/basis": found.projection.vectors,
    }
    if runs is not None:
        arrays |= {
            "run": runs.names,
            "label": runs.labels,
            "stopped_early": runs.stopped,
            "undecided": runs.undecided,
        }
    for group, part in (("choice/", choice), ("fingerprints/", found.fingerprints)):
        arrays |= {group + name: getattr(part, name, None) for name in _GROUPS[group]}
    _put_sample("sample", found.sample, arrays, settings)


def _get_clustering(stream: Stream, arrays: dict[str, Any], settings: dict[str, Any]) -> Clustering:
    result, view = settings["result"], stream.options.view
    geometry = Geometry(stream.layout, arrays["scale"], arrays["fit/window"])
    centers = arrays["centers" if view.identity else "fit/compared_centers"]
    choice, prints = (
        {name: arrays[group + name] for name in _GROUPS[group]} for group in ("choice/", "fingerprints/")
    )
    runs = [arrays[name] for name in ("label", "stopped_early", "undecided", "run")]
    return Clustering(
        options=stream.options,
        view=view if arrays["fit/anchors"] is None else view.anchored(arrays["fit/anchors"]),
        geometry=geometry,
        centers=centers,
        assigner=NearestCenter(centers, geometry),
        wild_squares=arrays["fit/wild_squares"],
        raw_centers=arrays["centers"],
        weights=arrays["weight"],
        tallies=np.c_[arrays["size"], arrays["n_partial"]],
        inertia=result["inertia"],
        sample=_get_sample("sample", arrays, settings),
        trimmed=arrays["fit/trimmed"],
        n_seen=stream.n_seen,
        seed=stream.seed,
        undecided=arrays["fit/undecided"],
        runs=None if runs[0] is None else FittedRuns(*runs),
        coreset=stream.coreset() if stream.n_seen else None,
        choice=result["choice"] and Choice(**result["choice"], **choice),
        known_projection=Projection(stream.layout, result["basis"], arrays["fit/basis"]),
        fingerprints=None if prints["values"] is None else Fingerprints(**prints),
    )
