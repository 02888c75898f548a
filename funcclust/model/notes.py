"""What a user should be told about a fit."""

import numpy as np

from funcclust.curves.geometry import Geometry
from funcclust.model.clustering import Clustering
from funcclust.words import some


def all_notes(clustering: Clustering, with_choice: bool = True) -> list[str]:
    """Return every automatic decision and caution. The choice of k can be left out."""
    choice = [str(clustering.choice)] if with_choice and clustering.choice is not None else []
    return [*clustering.remarks, *choice, *_decisions(clustering), *cautions(clustering)]


def cautions(clustering: Clustering) -> list[str]:
    """Return the ways in which the result differs from what was asked."""
    notes, runs = [], clustering.runs
    if not clustering.n_seen:
        return []
    k, asked = len(clustering.centers), clustering.options.n_clusters
    n_windows = clustering.geometry.n_windows
    if asked is not None and k < asked:
        why = f"only {k} curves are distinct" if clustering.inertia == 0 else "the others came out empty"
        notes.append(f"Found {k} clusters, not {asked}: {why}.")
    if n_skipped := clustering.n_seen - round(clustering.tallies[:, 0].sum()):
        rows = np.arange(0) if runs is None else np.flatnonzero(runs.labels < 0)
        named = rows if runs is None or runs.names is None else runs.names[rows]
        names = f": {some(named)}" if len(rows) else ""
        notes.append(
            f"Set aside {n_skipped:,} of {clustering.n_seen:,} curves whose values are missing or "
            f"infinite{names}."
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


def _decisions(clustering: Clustering) -> list[str]:
    """Return the choices that were made for the user."""
    notes, geometry, layout = [], clustering.geometry, clustering.layout
    if clustering.choice is not None and clustering.estimated:
        notes.append("The curves were read only once, so the sizes of the regimes are estimates.")
    if len(idle := np.array(layout.variables)[geometry.scales == 0]) and clustering.options.scale == "auto":
        compared = clustering.view.of_what("them")
        notes.append(
            f"Gave no weight to {some(idle)}: no spread across curves beyond rounding, or under 1e-140."
            if clustering.view.identity
            else f"Gave no weight to {some(idle)} in distances: no spread in {compared}."
        )
    if n_unused := int((geometry.windows.reshape(layout.shape) < 0).all(axis=0).sum()):
        notes.append(f"Left out {n_unused} of {len(layout.grid)} points that few or no curves reach.")
    if len(clustering.trimmed):
        notes.append(f"Kept isolated curves out of the centres: {some(clustering.trimmed)}.")
    return notes
