"""A clustering's answers as labelled tables: one row a curve, or one a cluster."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from funcclust.analysis.bounds.intervals import share_intervals
from funcclust.arrays import Array, Floats
from funcclust.model.clustering import Clustering
from funcclust.model.profiles import QUANTILES
from funcclust.model.tree import Tree

if TYPE_CHECKING:
    import xarray as xr

# These are the columns of `assign`, except that the candidates of a run are a tuple of clusters.
Columns = dict[str, Array]
ODD_VARIABLE = "odd_variable"  # This extra column holds the variable in which an outlier is oddest, or -1.


def join_columns(parts: list[Columns]) -> Columns:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def count_runs(runs: Any) -> dict[str, int]:
    """Return the number of runs, in all and of each kind, from the columns of `CurveClustering.assign`."""
    statuses = {name: int(np.sum(runs["status"] == name)) for name in ("complete", "partial", "skipped")}
    outliers, undecided = (int(np.count_nonzero(runs[name])) for name in ("outlier", "candidates"))
    return {"n_curves": len(runs["status"]), **statuses, "outliers": outliers, "undecided": undecided}


def summary_counts(totals: dict[str, int]) -> dict[str, int]:
    """Return the result of `count_runs` under the names that ``summary.json`` uses."""
    return {name if name == "n_curves" else f"n_{name}": count for name, count in totals.items()}


def in_words(runs: Any) -> Columns:
    """Return the columns as users and files get them, with the candidates as text such as "0 1"."""
    columns = {name: np.asarray(runs[name]) for name in runs if name != ODD_VARIABLE}
    texts = np.array([""], object).repeat(len(columns["candidates"]))
    for row in np.flatnonzero(columns["candidates"]):
        texts[row] = " ".join(map(str, columns["candidates"][row]))
    return columns | {"candidates": texts}


def curve_table(columns: Columns) -> "xr.Dataset":
    """Return the Dataset of `CurveClustering.assign`."""
    import xarray as xr

    variables = {
        name: xr.Variable("curve", values, fastpath=values.dtype == object)
        for name, values in in_words(columns).items()
    }
    return xr.Dataset(variables)


def share_limits(tallies: Floats, undecided: Floats | None, confidence: float) -> Floats:
    """Return the limits of each cluster's share. If the undecided curves are unknown, any partial one is."""
    sizes, n_partial = tallies.T
    may_leave, may_join = (
        (n_partial * (len(sizes) > 1), n_partial.sum() - n_partial) if undecided is None else undecided.T
    )
    limits = share_intervals(sizes, confidence, may_leave=may_leave, may_join=may_join)
    return np.where(sizes.any(), limits, np.nan)


def regime_table(clustering: Clustering, tree: Tree) -> pd.DataFrame:
    """Return the table of `CurveClustering.regimes_`."""
    names = [name or f"cluster {number}" for number, name in enumerate(clustering.names)]
    columns = {"name": names, "size": np.rint(clustering.tallies[:, 0]).astype(np.int64)}
    table = pd.DataFrame(columns | {"definition": tree.definitions, "stability": tree.stabilities})
    return table.rename_axis("cluster")


def cluster_table(clustering: Clustering, confidence: float) -> "xr.Dataset":
    """Return the Dataset of `CurveClustering.to_xarray`."""
    import xarray as xr

    layout, profiles, grid = clustering.layout, clustering.profiles, clustering.layout.grid
    sizes, n_partial = np.rint(clustering.tallies.T).astype(np.int64)
    low, high = share_limits(np.rint(clustering.tallies), clustering.undecided, confidence)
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
    facts |= {"name": np.array(clustering.names)} if any(clustering.names) else {}
    coords: dict[str, Any] = {name: ("cluster", values) for name, values in facts.items()}
    coords |= {"cluster": np.arange(len(sizes)), "quantile": list(QUANTILES)}
    labels = {"long_name": grid.name} | ({"units": grid.units} if grid.units else {})
    coords["time"] = "time", grid.values.copy(), labels
    typical, extreme = profiles.landmark_curves()
    curves = {
        "": clustering.raw_centers,
        "_band": np.dstack([profiles.bands(column) for column in range(len(layout.variables))]),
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
