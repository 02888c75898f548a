"""What a user should be told about a fit."""

import numpy as np

from funcclust.curves.geometry import Geometry
from funcclust.pipeline.fitting import Fit
from funcclust.words import some


def cautions(fit: Fit) -> list[str]:
    """Return the ways in which the result differs from what was asked."""
    clustering, notes = fit.clustering, []
    if clustering is None or clustering.summary is None:
        return []
    k, asked = len(clustering.centers), clustering.options.n_clusters
    n_windows = clustering.geometry.n_windows
    if asked is not None and k < asked:
        why = f"only {k} curves are distinct" if clustering.inertia == 0 else "the others came out empty"
        notes.append(f"Found {k} clusters, not {asked}: {why}.")
    if n_skipped := fit.stream.n_seen - round(clustering.tallies[:, 0].sum()):
        rows = np.flatnonzero(fit.labels < 0) if isinstance(fit.labels, np.ndarray) else np.arange(0)
        names = f": {some(rows if fit.names is None else fit.names[rows])}" if len(rows) else ""
        notes.append(
            f"Set aside {n_skipped:,} of {fit.stream.n_seen:,} curves that have no values to compare{names}."
        )
    if n_windows > 1:
        listed = _list_windows(clustering.geometry)
        raised = f" That takes {k} clusters, not {asked}." if asked is not None and k > asked else ""
        notes.append(
            f"The curves lie in {n_windows} windows that do not overlap ({listed}), so each was "
            f"clustered apart.{raised}"
        )
    return notes


def _list_windows(geometry: Geometry) -> str:
    grid, windows = geometry.layout.grid, geometry.windows.reshape(geometry.layout.shape)
    spans = [grid.x[(windows == window).any(axis=0)][[0, -1]] for window in range(geometry.n_windows)]
    return some(np.array([f"{grid.describe(first)} to {grid.describe(last)}" for first, last in spans]))


def decisions(fit: Fit) -> list[str]:
    """Return the choices that were made for the user."""
    clustering, notes = fit.clustering, []
    if clustering is None:
        return []
    geometry, layout = clustering.geometry, clustering.layout
    if clustering.choice is not None:
        notes.append(str(clustering.choice))
    if len(idle := np.array(layout.variables)[geometry.scales == 0]) and clustering.options.scale == "auto":
        notes.append(f"Gave no weight to {some(idle)}: no spread across curves beyond rounding.")
    if n_unused := int((geometry.windows.reshape(layout.shape) < 0).all(axis=0).sum()):
        notes.append(f"Left out {n_unused} of {len(layout.grid)} points that few or no curves reach.")
    if len(clustering.trimmed):
        notes.append(f"Kept isolated curves out of the centres: {some(clustering.trimmed)}.")
    return notes
