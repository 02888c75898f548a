"""How clearly two clusters are apart, seen along the line between their centres."""

from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Floats, Integers

# Halves of a flat spread are 1.73 summed deviations apart, and halves of a bell 1.32.
_CLEAR_GAP = 2.0


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Real curves in embedded coordinates. Facilities are means, and would hide the spread."""

    points: Floats
    weights: Floats
    counts: Floats  # The curves that each stands for.
    owners: Integers  # The facility of each.


def separations(witnesses: Witnesses, labels: Integers, centers: Floats) -> Floats:
    """Return (k, k) separations, above 1 where a gap is wider than cutting one cloud would give.

    The gap between two centres is divided by the summed deviations of their members along it, and
    then by the ratio that so few curves could reach by chance.
    """
    k, centers = len(centers), centers.astype(np.float64)
    members = labels == np.arange(k)[:, None]
    sizes, n_seen = members @ witnesses.counts, members.sum(axis=1)
    shares = members * witnesses.weights
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    offsets = witnesses.points - centers[labels]
    gaps = np.array([np.square(centers - center).sum(axis=1) for center in centers])
    np.fill_diagonal(gaps, np.inf)
    along = offsets @ centers.T
    along -= along[np.arange(len(labels)), labels][:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        own = shares @ np.square(along) / gaps
        # A cluster of few curves shows too little spread: lend it one observation of its neighbour's.
        variances = (n_seen[:, None] * own + np.maximum(own, own.T)) / np.maximum(n_seen, 1)[:, None]
        # In many dimensions, means of a few noisy curves lie apart by noise alone.
        noise = shares @ np.einsum("ij,ij->i", offsets, offsets) / np.maximum(sizes - 1, 1)
        gap = (gaps - noise - noise[:, None]) / np.sqrt(gaps)
        ratio = np.maximum(gap, 0) / (np.sqrt(variances) + np.sqrt(variances.T))
        spare = np.maximum(sizes - 1, 0.25)
        evidence = 4 / (1 / spare + 1 / spare[:, None])
        result = np.nan_to_num(
            ratio / (_CLEAR_GAP + 2 / np.sqrt(evidence) + 25 / evidence**1.5), posinf=np.inf
        )
    # Two lone curves have no spread to judge their gap by.
    result[(sizes < 2) & (sizes < 2)[:, None]] = 0
    np.fill_diagonal(result, np.inf)
    return np.asarray(result)
