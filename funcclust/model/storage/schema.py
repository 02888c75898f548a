"""Which variables a file holds, and how a fit maps to them. No name of a class is part of it."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from funcclust.arrays import Array
from funcclust.compare.bases.projection import Projection
from funcclust.curves.geometry import Geometry
from funcclust.curves.grid import Grid
from funcclust.curves.packed import PACKED_FROM, PackedRows
from funcclust.curves.sample import Sample
from funcclust.curves.source import Layout
from funcclust.model.choice import Choice
from funcclust.model.clustering import Clustering, Fingerprints, FittedRuns
from funcclust.model.coreset import CurveCoreset
from funcclust.model.options import FitOptions
from funcclust.model.scan import Scan
from funcclust.model.storage.assigners import CURVE, arrays_of, fields_of, get_assigner, put_assigner
from funcclust.model.storage.assigners import GROUPS as ASSIGNER_GROUPS
from funcclust.model.storage.netcdf import Variable
from funcclust.model.storage.regimes import GROUPS as TREE_GROUPS
from funcclust.model.storage.regimes import get_regimes, put_regimes
from funcclust.model.storage.settings import from_json, is_own_basis, to_json, view_from_json, view_to_json
from funcclust.model.storage.surrogate import ROOT, get_tree, put_tree
from funcclust.model.stream import Stream

FORMAT_VERSION = 3  # It only adds groups to format 2, so one reader serves both.
_TABULATED_TERMS = 256


def _sample_dims(dim: str) -> dict[str, str]:
    return {"curves": f"{dim} {CURVE}", "weight": dim, "name": dim, "extremes": f"{dim} variable end"}


# The dimensions of each variable, by group.
_GROUPS = {
    "": {name: name for name in ("time", "variable", "cluster", "run")}
    | {"centers": f"cluster {CURVE}", "units": "variable", "scale": "variable"}
    | dict.fromkeys(["size", "n_partial", "weight"], "cluster")
    | dict.fromkeys(["label", "stopped_early", "undecided"], "run"),
    "fit/": {"settings": "one", "window": CURVE, "compared_centers": f"cluster {CURVE}"}
    | {"wild_squares": "cluster", "trimmed": "wild_run", "undecided": "cluster direction"}
    | {"anchors": f"anchor {CURVE}", "basis": "family term time", "own_basis": "own_term time"},
    "choice/": {"cost": "k", "separation": "k", "stability": "k", "shares": "k part", "parents": "k part"},
    **ASSIGNER_GROUPS,
    **TREE_GROUPS,
    "scan/": _sample_dims("scanned")
    | dict.fromkeys(["luck", "counts", "given"], "scanned")
    | {"traits": "ranked scanned"},
    "fingerprints/": {"origin": CURVE, "root": CURVE, "values": "fingerprint"},
    "sample/": _sample_dims("sampled"),
    "wild/": _sample_dims("wild_sampled"),
    "coreset/": _sample_dims("facility")
    | dict.fromkeys(["means", "compared_means", "observed"], f"facility {CURVE}")
    | {"total_weight": "facility", "counts": "facility kind"}
    | {"scatter": "facility variable", "rounding": "variable"},
}
DIMENSIONS = {
    group + name: tuple(dims.split()) for group, names in _GROUPS.items() for name, dims in names.items()
}
_PROGRESS = "progress/"
_KEPT = [f"{group}/curves" for group in ("sample", "wild", "scan", "coreset")]
_KEPT += ["coreset/means", "coreset/compared_means", "coreset/observed", "fit/anchors"]

# These variables are stored as they are. Each is given with the field that holds it in memory.
_SAMPLE = {"curves": "values", "weight": "weights", "name": "names", "extremes": "extremes"}
_CORESET = {"total_weight": "weights", "counts": "tallies", "scatter": "scatters"}
_CORESET |= {"observed": "observed", "rounding": "rounding"}
_RESULT = {"centers": "raw_centers", "weight": "weights"}
_RESULT |= {f"fit/{name}": name for name in ("wild_squares", "trimmed", "undecided")}
_RUNS = {"run": "names", "label": "labels", "stopped_early": "stopped", "undecided": "undecided"}
_RUNS |= {"tree/leaf": "leaves"}
_VERDICT = ("n_clusters", "alternatives", "compared", "unstable", "near_miss", "named", "capped")
_SCAN = {name: name for name in ("traits", "luck", "counts", "given")}
_CHOICE, _FINGERPRINTS = ({name: name for name in _GROUPS[group]} for group in ("choice/", "fingerprints/"))


@dataclass(frozen=True, eq=False)
class Saved:
    """What a file holds. A model has `params`; the checkpoint of a command has `progress` and `tables`."""

    params: dict[str, Any] | None = None
    stream: Stream | None = None
    clustering: Clustering | None = None
    progress: dict[str, Any] = field(default_factory=dict)  # It holds JSON values only.
    tables: dict[str, Array] = field(default_factory=dict)
    method: str = "centers"
    tree: Any = None  # Only a surrogate has this tree of its parts, and a layout without a stream.
    layout: Layout | None = None


def encode(saved: Saved) -> dict[str, Variable]:
    """Return the variables of the file, by their paths."""
    arrays: dict[str, Any] = {}
    settings: dict[str, Any] = {"progress": saved.progress or None}
    settings |= {"params": saved.params and _params(saved.params), "method": saved.method}
    stream, found, attrs = saved.stream, saved.clustering, dict[str, dict[str, Any]]()
    if stream is not None:
        layout = stream.layout
        _put_stream(stream, saved.params or {}, arrays, settings)
        if found is not None:
            _put_clustering(found, arrays, settings)
        # Readers take any units with "since" for dates, and fail on "hours since shutdown".
        units = {"comment" if " since " in layout.grid.units else "units": layout.grid.units}
        attrs["time"] = {"long_name": layout.grid.name} | units
        shared_unit = layout.units[0] if len({*layout.units}) == 1 else ""
        attrs["centers"] = {"coordinates": "units size", "units": shared_unit}
    if saved.layout is not None:
        _put_layout(saved.layout, arrays, settings)
    tables = {_PROGRESS + name: values for name, values in saved.tables.items()}
    settings["tree"] = put_tree(saved.tree, tables)
    tables |= {} if saved.progress or stream is None else _packed(arrays, layout)
    arrays = {name: np.asarray(values) for name, values in arrays.items() if values is not None}
    settings["variables"] = [*arrays, *tables]
    arrays["fit/settings"] = np.array([json.dumps(settings)], object)
    variables = {}
    for name, values in arrays.items():
        if " ".join(DIMENSIONS[name]).endswith(CURVE):
            values = values.reshape(*values.shape[:-1], *layout.shape)
        stated = {key: text for key, text in attrs.get(name, {}).items() if text}
        variables[name] = Variable(DIMENSIONS[name], values, stated)
    for name, values in tables.items():
        variables[name] = Variable(tuple(f"size_{size}" for size in values.shape), values, {})
    return variables


def decode(variables: dict[str, Variable]) -> Saved:
    """Return what `encode` was given, once every variable has the dimensions of the schema."""
    arrays: dict[str, Any] = dict.fromkeys(DIMENSIONS)
    settings = json.loads(variables["fit/settings"].values[0])
    for name in settings["variables"]:
        dims, values, _ = variables[name]
        if not name.startswith((_PROGRESS, "packed/", f"{ROOT}/")) and dims != DIMENSIONS[name]:
            raise ValueError(f"{name} has the dimensions {dims}, not {DIMENSIONS[name]}")
        flat = " ".join(dims).endswith(CURVE)
        arrays[name] = values.reshape(*values.shape[:-2], np.prod(values.shape[-2:])) if flat else values
    for name in (name for name in _KEPT if f"packed/{name}" in arrays):
        contents = np.split(arrays[f"packed/{name}"], arrays[f"packed/{name}_ends"])[:-1]
        frames = np.array([each.tobytes() for each in contents], object)
        rows = PackedRows(frames, _get_layout(arrays, settings).shape)
        arrays[name] = rows if name.startswith(("coreset/", "scan/")) else rows[:]  # Most uses need neither.
    stream = _get_stream(arrays, settings) if "stream" in settings else None
    found = _get_clustering(stream, arrays, settings) if stream is not None and "result" in settings else None
    params = settings["params"] and _unpacked(settings["params"], arrays)
    tables = {name.removeprefix(_PROGRESS): arrays[name] for name in arrays if name.startswith(_PROGRESS)}
    progress, method = settings["progress"] or {}, settings.get("method", "centers")
    tree = get_tree(settings.get("tree"), arrays)
    layout = None if tree is None else _get_layout(arrays, settings)
    return Saved(params, stream, found, progress, tables, method, tree, layout)


def _packed(arrays: dict[str, Any], layout: Layout) -> dict[str, Array]:
    """Take the kept curves out of `arrays` and return them packed, if they are too many to save exactly."""
    names, packed = [name for name in _KEPT if arrays.get(name) is not None], {}
    if 8 * layout.size * sum(len(arrays[name]) for name in names) > PACKED_FROM:
        for name in names:
            rows = PackedRows.of(arrays.pop(name), layout.shape).rows
            packed[f"packed/{name}"] = np.frombuffer(b"".join(rows), np.uint8)
            packed[f"packed/{name}_ends"] = np.cumsum([len(row) for row in rows], dtype=np.int64)
    return packed


def _params(params: dict[str, Any]) -> dict[str, Any]:
    return {name: to_json(name, value) for name, value in params.items()}


def _unpacked(params: dict[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    return {name: from_json(value, arrays["fit/own_basis"]) for name, value in params.items()}


def _put_layout(layout: Layout, arrays: dict[str, Any], settings: dict[str, Any]) -> None:
    grid = layout.grid
    arrays |= {"time": grid.values, "variable": layout.variables, "units": layout.units}
    settings["curves"] = {"time_name": grid.name, "time_units": grid.units, "time_given": grid.given}
    settings["curves"] |= {name: getattr(layout, name) for name in ("named", "variable_axis", "recipe")}


def _get_layout(arrays: dict[str, Any], settings: dict[str, Any]) -> Layout:
    curves = settings["curves"]
    grid = Grid(arrays["time"], curves["time_name"], curves["time_units"], curves["time_given"])
    names, units = (tuple(arrays[name].tolist()) for name in ("variable", "units"))
    return Layout(grid, names, units, curves["named"], curves["variable_axis"], curves["recipe"])


def _put_stream(
    stream: Stream, params: dict[str, Any], arrays: dict[str, Any], settings: dict[str, Any]
) -> None:
    layout, grid = stream.layout, stream.layout.grid
    _put_layout(layout, arrays, settings)
    settings["stream"] = {
        "options": _params(stream.options.params()),
        "view": view_to_json(stream.options.view),
        "seed": stream.seed,
        "n_curves": stream.n_seen,
    }
    bases: list[Any] = [params.get("basis"), stream.options.basis]
    for basis in filter(is_own_basis, bases):
        n_terms = min(len(grid), max(_TABULATED_TERMS, stream.options.n_basis or 0))
        means = stream.coreset().means if stream.n_seen else np.zeros((1, layout.size))
        vectors = basis.vectors(grid, n_terms, np.nan_to_num(layout.unflatten(means)[:, 0]))
        arrays["fit/own_basis"] = vectors * np.sqrt(grid.weights.sum() / grid.weights)
    if stream.n_seen:
        coreset = stream.coreset()
        settings["stream"]["n_reduced"] = None if stream.kept is None else len(stream.kept)
        settings["coreset_numbered"] = coreset.members.numbered
        arrays |= arrays_of(coreset.members, _SAMPLE, "coreset/") | arrays_of(coreset, _CORESET, "coreset/")
        arrays["coreset/means"] = None if coreset.raw_means is coreset.members.values else coreset.raw_means
        arrays["coreset/compared_means"] = None if coreset.view.identity else coreset.means
    # A coreset that holds every curve can be scanned again, unless some of them have names.
    if (scan := stream.scan) is not None and (any(scan.given) or scan.n_curves > len(stream.kept or ())):
        settings["scan"] = {"n_curves": scan.n_curves, "resolutions": list(map(float, scan.resolutions))}
        arrays |= arrays_of(scan.sample, _SAMPLE, "scan/") | arrays_of(scan, _SCAN, "scan/")


def _get_stream(arrays: dict[str, Any], settings: dict[str, Any]) -> Stream:
    layout, state = _get_layout(arrays, settings), settings["stream"]
    options = replace(FitOptions.of(_unpacked(state["options"], arrays)), view=view_from_json(state["view"]))
    if not state["n_curves"]:
        return Stream(layout, options, state["seed"])
    members = Sample(**fields_of(arrays, _SAMPLE, "coreset/"), numbered=settings["coreset_numbered"])
    raw = members.values if arrays["coreset/means"] is None else arrays["coreset/means"]
    means = raw if options.view.identity else arrays["coreset/compared_means"]
    fields = fields_of(arrays, _CORESET, "coreset/")
    coreset = CurveCoreset(layout, options.view, means=means, raw_means=raw, members=members, **fields)
    n_reduced = state["n_reduced"]
    if n_reduced in (None, len(coreset)):
        kept, pending = (None, (coreset,)) if n_reduced is None else (coreset, ())
    else:
        kept, pending = coreset.take(slice(n_reduced)), (coreset.take(slice(n_reduced, None)),)
    scan = None
    if "scan" in settings:
        drawn = Sample(**fields_of(arrays, _SAMPLE, "scan/"), numbered=members.numbered)
        scan = Scan(drawn, **fields_of(arrays, _SCAN, "scan/"), **settings["scan"])
    return Stream(layout, options, state["seed"], state["n_curves"], kept, pending, scan)


def _put_clustering(found: Clustering, arrays: dict[str, Any], settings: dict[str, Any]) -> None:
    choice = found.choice
    settings["result"] = {"inertia": found.inertia, "basis": found.projection.name}
    settings["result"] |= {"view": view_to_json(found.view), "estimated": found.estimated, "lenses": []}
    settings["result"] |= {"n_curves": found.n_seen, "remarks": found.remarks}
    put_assigner(found.assigner, arrays, settings["result"])
    if found.tree is not None:
        put_regimes(found.tree, arrays, settings["result"])
    settings["result"]["choice"] = choice and {name: getattr(choice, name) for name in _VERDICT}
    arrays |= {
        "cluster": np.arange(found.n_clusters),
        "size": found.tallies[:, 0],
        "n_partial": found.tallies[:, 1],
        "scale": found.geometry.scales,
        "fit/window": found.geometry.windows,
        "fit/compared_centers": None if found.view.identity else found.centers,
        "fit/anchors": getattr(found.view, "anchors", None),
        "fit/basis": found.projection.vectors,
    }
    arrays |= arrays_of(found, _RESULT) | arrays_of(found.runs, _RUNS)
    arrays |= arrays_of(choice, _CHOICE, "choice/") | arrays_of(found.sample, _SAMPLE, "sample/")
    arrays |= arrays_of(found.fingerprints, _FINGERPRINTS, "fingerprints/")
    arrays |= arrays_of(found.wild, _SAMPLE, "wild/")
    settings["sample_numbered"] = found.sample.numbered


def _get_clustering(stream: Stream, arrays: dict[str, Any], settings: dict[str, Any]) -> Clustering:
    result, view = settings["result"], view_from_json(settings["result"]["view"])
    geometry = Geometry(stream.layout, arrays["scale"], arrays["fit/window"])
    centers = arrays["centers" if view.identity else "fit/compared_centers"]
    prints = fields_of(arrays, _FINGERPRINTS, "fingerprints/")
    wild = fields_of(arrays, _SAMPLE, "wild/")
    tree = get_regimes(stream.layout, arrays, result["tree"]) if "tree" in result else None
    assigner = get_assigner(geometry, centers, arrays, result)
    if tree is not None and "by_tree" in result:
        assigner = tree = replace(tree, nearest=assigner if result["by_tree"]["follows_centers"] else None)
    is_summarised = stream.n_seen and view == stream.options.view and not result["lenses"]
    return Clustering(
        **fields_of(arrays, _RESULT),
        options=stream.options,
        view=view if arrays["fit/anchors"] is None else view.anchored(arrays["fit/anchors"], stream.layout),
        geometry=geometry,
        centers=centers,
        assigner=assigner,
        tree=tree,
        estimated=result["estimated"],
        tallies=np.c_[arrays["size"], arrays["n_partial"]],
        inertia=result["inertia"],
        sample=Sample(**fields_of(arrays, _SAMPLE, "sample/"), numbered=settings["sample_numbered"]),
        wild=None if wild["values"] is None else Sample(**wild, numbered=settings["sample_numbered"]),
        n_seen=result.get("n_curves", stream.n_seen),
        remarks=tuple(result.get("remarks", ())),
        seed=stream.seed,
        runs=None if arrays["label"] is None else FittedRuns(**fields_of(arrays, _RUNS)),
        coreset=stream.coreset() if is_summarised else None,
        choice=result["choice"] and Choice(**result["choice"], **fields_of(arrays, _CHOICE, "choice/")),
        known_projection=Projection(stream.layout, result["basis"], arrays["fit/basis"]),
        fingerprints=None if prints["values"] is None else Fingerprints(**prints),
    )
