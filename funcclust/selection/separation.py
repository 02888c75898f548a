"""How clearly two clusters are apart, seen along the line between their centres."""

from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Floats, Integers

# Halves of a flat spread are 1.73 summed deviations apart, and halves of a bell 1.32.
_CLEAR_GAP = 2.0


@dataclass(frozen=True, eq=False)
class RealCurves:
    """Real curves as vectors, NaN where not observed. Facilities are means, and would hide the spread."""

    points: Floats
    weights: Floats
    counts: Floats  # The curves that each stands for.
    owners: Integers  # The facility of each.


def separations(real_curves: RealCurves, labels: Integers, k: int) -> Floats:
    """Return (k, k) separations, above 1 where a gap is wider than cutting one cloud would give.

    The gap between two means is divided by the summed deviations of their members along it, and
    then by the ratio that so few curves could reach by chance. Only what was observed counts.
    """
    members = labels == np.arange(k)[:, None]
    sizes, n_seen, pulls = members @ real_curves.counts, members.sum(axis=1), members * real_curves.weights
    with np.errstate(invalid="ignore", divide="ignore"):
        measure = _on_windows if np.isnan(real_curves.points.sum()) else _on_whole_curves
        gaps, noise, along, reach = measure(real_curves.points, labels, pulls)
        own = pulls @ np.nan_to_num(np.square(along) / reach) / (pulls @ reach) * gaps
        # A cluster of few curves shows too little spread: lend it one observation of its neighbour's.
        variances = (n_seen[:, None] * own + np.maximum(own, own.T)) / np.maximum(n_seen, 1)[:, None]
        # In many dimensions, means of a few noisy curves lie apart by noise alone.
        gap = (gaps - noise - noise.T) / np.sqrt(gaps)
        ratio = np.maximum(gap, 0) / (np.sqrt(variances) + np.sqrt(variances.T))
        spare = np.maximum(sizes - 1, 0.25)
        evidence = 4 / (1 / spare + 1 / spare[:, None])
        result = np.nan_to_num(
            ratio / (_CLEAR_GAP + 2 / np.sqrt(evidence) + 25 / evidence**1.5), posinf=np.inf
        )
    result[np.isinf(gaps)] = np.inf
    # Two lone curves have no spread to judge their gap by.
    result[(sizes < 2) & (sizes < 2)[:, None]] = 0
    np.fill_diagonal(result, np.inf)
    return np.asarray(result)


def _on_whole_curves(
    points: Floats, labels: Integers, pulls: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return squared gaps and each mean's own squared error, (k, k), and two arrays (n, k).

    These hold, for each witness and rival mean, its offset times the line from its own mean to the
    rival, and the squared length of that line.
    """
    totals = pulls.sum(axis=1, keepdims=True)
    means = np.nan_to_num(pulls @ points / totals)
    offsets = points - means[labels]
    gaps = np.square(means[:, None] - means).sum(axis=2)
    noise = _error_of_mean(
        pulls @ np.einsum("ij,ij->i", offsets, offsets)[:, None],
        totals,
        np.square(pulls).sum(axis=1, keepdims=True),
    )
    along = offsets @ means.T
    along -= along[np.arange(len(labels)), labels][:, None]
    return gaps, noise, along, gaps[labels]


def _on_windows(points: Floats, labels: Integers, pulls: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the same as `_on_whole_curves`, over the values that each comparison has."""
    seen, values = (~np.isnan(points)).astype(float), np.nan_to_num(points)
    totals = pulls @ seen
    means = pulls @ values / totals
    offsets = (values - np.nan_to_num(means)[labels]) * seen
    noise = _error_of_mean(pulls @ np.square(offsets), totals, np.square(pulls) @ seen) @ (totals > 0).T
    gaps, along, reach = np.empty((len(means),) * 2), np.empty(pulls.T.shape), np.empty(pulls.T.shape)
    for label, mean in enumerate(means):
        rows, lines = labels == label, np.nan_to_num(means - mean)
        gaps[label] = np.square(lines).sum(axis=1)
        along[rows], reach[rows] = offsets[rows] @ lines.T, seen[rows] @ np.square(lines).T
    defined = totals > 0
    gaps[~(defined @ defined.T) & np.outer(defined.any(axis=1), defined.any(axis=1))] = np.inf
    return gaps, noise, along, reach


def _error_of_mean(scatter: Floats, totals: Floats, squared_weights: Floats) -> Floats:
    effective = np.square(totals) / squared_weights
    return np.asarray(np.nan_to_num(scatter / totals / np.maximum(effective - 1, 1)))
