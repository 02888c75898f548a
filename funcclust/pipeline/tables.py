"""A clustering's answers as labelled tables: one row a curve, or one a cluster."""

from typing import TYPE_CHECKING, Any

import numpy as np

from funcclust.analysis.profiles import QUANTILES
from funcclust.arrays import Array, Floats
from funcclust.bounds.intervals import share_intervals
from funcclust.curves.grid import Grid
from funcclust.curves.prepared import Prepared, inspect_rows
from funcclust.curves.source import Layout, cut
from funcclust.pipeline.clustering import Clustering
from funcclust.pipeline.placement import PARTIAL, SKIPPED, STATUS_NAMES

if TYPE_CHECKING:
    import xarray as xr

Columns = dict[str, Array]
_CACHED_VALUES = 1 << 16  # Several temporaries of this size fit in the cache.


def describe_curves(curves: Prepared, clustering: Clustering) -> Columns:
    """Return the columns of `CurveClustering.assign` for curves that are in memory."""
    step = max(16, _CACHED_VALUES // curves.layout.size)
    extremes, reasons = curves.extremes(slice(None), len(curves)), curves.source.reasons(slice(None))
    parts = [
        _describe(curves.raw(slice(*span)), extremes[slice(*span)], clustering)
        for span in cut(len(curves), step)
    ]
    columns = join_columns(parts)
    if reasons is not None:
        given = reasons.astype(bool)
        columns["reason"][given] = reasons[given]
    return {"curve": curves.names(slice(None)), **columns}


def join_columns(parts: list[Columns]) -> Columns:
    """Concatenate tables."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _describe(raw: Floats, extremes: Floats, clustering: Clustering) -> Columns:
    geometry, n_curves = clustering.geometry, len(raw)
    features = clustering.options.transform.apply(raw, clustering.layout)
    good, gaps = inspect_rows(features)
    labels, squares = clustering.assigner.ruler.nearest(features)
    labels[~good] = -1
    status = np.where(labels < 0, SKIPPED, gaps.any() and geometry.is_partial(features))
    columns: Columns = {"cluster": labels, "status": STATUS_NAMES[status]}
    columns |= {name: np.full(n_curves, np.nan) for name in ("distance", "residual", "clarity")}
    columns |= {name: np.full(n_curves, "", object) for name in ("candidates", "outlier", "reason")}
    for i in np.flatnonzero(labels < 0):
        columns["reason"][i] = _why_skipped(raw[i], good[i])
    rows = np.flatnonzero(labels >= 0)
    if not len(rows):
        return columns
    if len(rows) < n_curves:
        raw, features, extremes = raw[rows], features[rows], extremes[rows]
        labels, squares = labels[rows], squares[rows]
    own = squares[np.arange(len(rows)), labels]
    rival = np.where(labels[:, None] == np.arange(squares.shape[1]), np.inf, squares).min(axis=1)
    columns["distance"][rows] = np.sqrt(own)
    columns["clarity"][rows] = 1 - np.sqrt(np.divide(own, rival, out=np.ones(len(own)), where=rival > own))
    columns["residual"][rows] = np.sqrt(clustering.projection.tails(features) @ np.square(geometry.scales))
    trimmed = clustering.is_trimmed(labels, own)
    columns["outlier"][rows] = clustering.fences.reasons(raw, features, extremes, labels, trimmed)
    if len(short := np.flatnonzero(status[rows] == PARTIAL)):
        plausible = clustering.candidates(raw[short], features[short], labels[short], squares[short])
        for i, row in zip(rows[short], plausible, strict=True):
            columns["candidates"][i] = " ".join(map(str, np.flatnonzero(row))) if row.sum() > 1 else ""
    return columns


def _why_skipped(values: Floats, usable: bool) -> str:
    if usable:
        return "shares no window with any centre"
    if np.isnan(values).all():
        return "holds no values"
    if np.isinf(values).any():
        return "holds an infinite value"
    return "has too few values, or too large ones, to compare"


def curve_table(columns: Columns) -> "xr.Dataset":
    """Return the columns as a Dataset on `curve`."""
    import xarray as xr

    return xr.Dataset({name: ("curve", values) for name, values in columns.items()})


def curve_dataset(layout: Layout, values: Floats, names: Array) -> "xr.Dataset":
    """Return flat curves as a Dataset on (curve, time)."""
    import xarray as xr

    columns = zip(layout.variables, layout.unflatten(values).swapaxes(0, 1), layout.units, strict=True)
    coords = {"curve": names} | ({"time": _time_coordinate(layout.grid)} if layout.grid.given else {})
    return xr.Dataset(
        {name: (("curve", "time"), rows, {"units": units}) for name, rows, units in columns}, coords
    )


def _time_coordinate(grid: Grid) -> Any:
    return (
        "time",
        grid.values.copy(),
        {"long_name": grid.name} | ({"units": grid.units} if grid.units else {}),
    )


def cluster_table(clustering: Clustering, confidence: float) -> "xr.Dataset":
    """Return the Dataset of `CurveClustering.to_xarray`."""
    import xarray as xr

    layout, profiles, grid = clustering.layout, clustering.profiles, clustering.layout.grid
    sizes, n_partial = np.rint(clustering.tallies.T).astype(np.int64)
    low, high = share_intervals(sizes, confidence) if sizes.any() else (sizes * np.nan,) * 2
    typical, extreme = profiles.landmark_names()
    facts = {
        "size": sizes,
        "weight": clustering.weights.copy(),
        "share": sizes / (sizes.sum() or np.nan),
        "share_low": low,
        "share_high": high,
        "n_partial": n_partial,
        "representative": typical,
        "extreme": extreme,
    }
    coords: dict[str, Any] = {name: ("cluster", values) for name, values in facts.items()}
    coords |= {"cluster": np.arange(len(sizes)), "quantile": list(QUANTILES)}
    coords["time"] = _time_coordinate(grid)
    typical, extreme = profiles.landmark_curves()
    curves = {
        "": clustering.raw_centers,
        "_band": profiles.bands,
        "_representative": typical,
        "_extreme": extreme,
    }
    variables = {}
    for column, (name, units) in enumerate(zip(layout.variables, layout.units, strict=True)):
        attrs = {"units": units, "long_name": name, "scale": float(clustering.geometry.scales[column])}
        for suffix, flat in curves.items():
            dims = ("cluster", "quantile", "time") if flat.ndim == 3 else ("cluster", "time")
            values = flat.reshape(*flat.shape[:-1], *layout.shape)[..., column, :].copy()
            variables[f"{name}{suffix or '_center' * (name in coords)}"] = (dims, values, attrs)
    return xr.Dataset(
        variables, coords, {"objective": clustering.options.objective, "inertia": clustering.inertia}
    )
