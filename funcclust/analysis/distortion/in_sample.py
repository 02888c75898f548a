"""The exact distortions of given curves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from funcclust.analysis.distortion.losses import (
    Blocks,
    Scope,
    Shares,
    Truncation,
    check_any_left,
    measure,
    over_chunks,
)
from funcclust.arrays import Floats, Integers, Mask, check_weights
from funcclust.core.compiled.threads import Threads
from funcclust.model.clustering import Clustering


@dataclass(frozen=True, eq=False)
class Distortion(Scope):
    """How far a set of curves lies from the centres, on average.

    The means are weighted, and count only complete curves. All distances are squared, whatever the objective.

    Attributes
    ----------
    W_N
        The distortion: the mean squared distance from a curve to the nearest centre.
    W_dN
        The same after both the curves and the centres are projected on the basis.
    tail
        The mean squared distance from a curve to its own projection. It equals ``W_N - W_dN`` if the basis
        represents the centres exactly.
    largest
        The largest squared distance from any one curve to its centre.
    n_curves, n_left_out
        The number of curves that were measured, and of partial or unusable ones that were not.
    basis, n_basis
        The basis of the projection, and its number of functions for each variable.
    shares
        Each cluster's share of the measured curves, with 95% limits. With unequal weights, the limits use the
        effective sample size.
    """

    W_N: float
    W_dN: float
    tail: float
    largest: float

    def __str__(self) -> str:
        return f"W_N  = {self.W_N:.6g}\nW_dN = {self.W_dN:.6g}\ntail = {self.tail:.6g}\n{super().__str__()}"


def empirical(clustering: Clustering, blocks: Blocks, sample_weight: Any, threads: Threads) -> Distortion:
    """Return the distortions of the curves in `blocks`."""
    truncation = Truncation(clustering)
    given = None
    if sample_weight is not None:
        given = check_weights(sample_weight, len(np.atleast_1d(sample_weight)))
        given = given / (given.max(initial=0) or 1) if np.ndim(sample_weight) or not given.any() else None

    def work(raw: Floats) -> tuple[Mask, Integers, Floats]:
        curves = measure(raw, clustering)
        columns = [curves.losses, *truncation.measure(curves, with_tails=True)]
        return curves.kept, curves.labels, np.array(columns)

    totals, masses = np.zeros(3), np.zeros(len(clustering.centers))
    n_seen, n_curves, squared_weights, largest = 0, 0, 0.0, 0.0
    for kept, labels, columns in over_chunks(blocks, work, threads):
        n_seen, n_curves = n_seen + len(kept), n_curves + len(labels)
        if given is not None and n_seen > len(given):
            continue  # The curves are still counted, for the error below.
        weights = np.ones(len(labels)) if given is None else given[n_seen - len(kept) : n_seen][kept]
        totals += columns @ weights
        largest = float(columns[0].max(initial=largest))
        masses += np.bincount(labels, weights, len(masses))
        squared_weights += float(weights @ weights)
    if given is not None:
        check_weights(sample_weight, n_seen)
    check_any_left(n_curves, n_seen - n_curves)
    if not squared_weights:
        raise ValueError(f"All {n_curves:,} complete curves have weight zero. Give one of them a weight.")
    whole, projected, tail = (totals / masses.sum()).tolist()
    basis, shares = clustering.projection, Shares.of(masses * (masses.sum() / squared_weights))
    return Distortion(
        n_curves, n_seen - n_curves, basis.name, basis.n_basis, shares, whole, projected, tail, largest
    )
