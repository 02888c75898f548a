"""What sets a cluster apart from its nearest neighbour, in an engineer's words."""

import numpy as np

from funcclust.analysis.ranges import PEAK, PEAK_TIME, TURNS
from funcclust.arrays import Floats, Mask
from funcclust.model.clustering import Clustering
from funcclust.words import between, told_apart

_NAMES = ("peak {}", "lowest {}", "final {}", "final swing of {}", "number of rises and falls in {}")
_VIEWS = np.array(["peak", "trough", "end", "swing", "turns"])  # These views compare those traits.
_PLAINNESS = np.array([1, 0.8, 0.8, 0.5, 0.5])  # These weights favour traits that are easy to picture.
_VARIED = 0.1  # The time of the peak is told if it ranges over this share of the span.


def contrasts(clustering: Clustering, ranges: Floats) -> list[str]:
    """Return a clause for each cluster that can follow "Its"; empty if it has no neighbour."""
    squares = clustering.distance.nearest(clustering.centers)[1] + np.diag(np.full(len(ranges), np.inf))
    reached, told = _reached(clustering), []
    for cluster, row in enumerate(np.nan_to_num(squares, nan=np.inf, posinf=np.inf)):
        other = int(row.argmin())
        if np.isinf(row[other]):
            told.append("")
        elif is_pointwise(clustering):
            told.append(_at_one_time(clustering, cluster, other, reached))
        else:
            told.append(_in_ranges(clustering, cluster, other, ranges))
    return told


def is_pointwise(clustering: Clustering) -> bool:
    """Tell whether runs go to the centre whose values are nearest at equal times."""
    return clustering.view.identity and clustering.by_centers


def _in_ranges(clustering: Clustering, cluster: int, other: int, ranges: Floats) -> str:
    layout, pair = clustering.layout, ranges[[cluster, other], :, : len(_NAMES)]
    with np.errstate(invalid="ignore", divide="ignore"):
        gaps = (pair[..., 0].max(axis=0) - pair[..., 1].min(axis=0)) / np.ptp(pair, axis=(0, 3))
    # A gap that is a trifle beside the variable's own range explains nothing.
    sizes = np.ptp(pair, axis=(0, 3)) / np.fmax(np.ptp(pair[:, :, :2], axis=(0, 2, 3)), 1e-300)[:, None]
    sizes[:, TURNS], compared = 1, clustering.view.name.removeprefix("log ") == _VIEWS
    # Counts of turns must differ by more than a half to tell two clusters apart.
    gaps[:, TURNS] -= 0.5 / np.fmax(np.ptp(pair[:, :, TURNS], axis=(0, 2)), 0.5)
    scores = np.nan_to_num(
        np.sign(gaps) * (np.abs(gaps) * np.fmax(sizes, compared)) ** 0.25 * (_PLAINNESS + compared / 3)
    )
    if scores.max() <= 0:
        return f"runs differ from those of cluster {other} in {clustering.view.of_what('the curves')}"
    variable, trait = np.unravel_index(scores.argmax(), scores.shape)
    units = layout.units[variable] * bool(trait != TURNS)
    own, rival = (f"{between(*side[variable, trait])} {units}".rstrip() for side in pair)
    told = f"{_NAMES[trait].format(layout.variables[variable])} is {own}, against {rival} in cluster {other}"
    first, last = ranges[cluster, variable, PEAK_TIME]
    if (
        trait == PEAK
        and pair[0, variable, PEAK, 0] > pair[1, variable, PEAK, 1]
        and last - first > _VARIED * np.ptp(layout.grid.x)
    ):
        start, stop = map(layout.grid.describe, (first, last))
        told += f"; the time of the peak varies from {start} to {stop}"
    return told


def _reached(clustering: Clustering) -> Mask:
    """Tell, for each cluster, at which values most of its runs were observed."""
    profiles = clustering.profiles
    members = (profiles.labels == np.arange(len(profiles.centers))[:, None]) * profiles.sample.weights
    gapped = np.isnan(profiles.features).any(axis=1)
    missing = members[:, gapped] @ np.isnan(profiles.features[gapped])
    # The model may keep only some of a cluster's runs. The margin is two standard errors of their share.
    n_kept, sizes = np.maximum([np.count_nonzero(members, axis=1), clustering.tallies[:, 0]], 1)
    margin = np.sqrt(np.maximum(1 / n_kept - 1 / sizes, 0))
    return np.asarray((missing == 0) | (missing < ((0.5 - margin) * members.sum(axis=1))[:, None]))


def _at_one_time(clustering: Clustering, cluster: int, other: int, reached: Mask) -> str:
    """Say where two centres differ most, among the times that both clusters mostly reach."""
    layout, centers = clustering.layout, clustering.centers
    gaps = np.nan_to_num(np.square(centers[cluster] - centers[other])) * (clustering.geometry.weights > 0)
    gaps *= reached[cluster] & reached[other]
    if not gaps.any():
        return ""
    variable = int((gaps * clustering.geometry.weights).reshape(layout.shape).sum(axis=1).argmax())
    point = int(gaps.reshape(layout.shape)[variable].argmax())
    name, when = layout.variables[variable], layout.grid.describe(layout.grid.x[point])
    own, rival = layout.unflatten(centers[[cluster, other]])[:, variable, point]
    own, rival = told_apart(own, rival)
    value = f"{own} {layout.units[variable]}".rstrip()
    return f"{name} at {when} is {value}, against {rival} in cluster {other}"
