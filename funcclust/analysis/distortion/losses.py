"""The loss of each complete curve, which is its squared distance to its centre, and their exact means."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from funcclust.analysis.bounds.intervals import share_intervals
from funcclust.arrays import Floats, Integers, Mask, check_weights, cut
from funcclust.compare.bases.projection import Projection
from funcclust.compare.distances.l2 import L2Distance
from funcclust.core.compiled.threads import Threads
from funcclust.curves.gaps import inspect_rows
from funcclust.curves.geometry import Geometry
from funcclust.curves.grid import Grid
from funcclust.curves.prepared import SourceCurves, rows_in
from funcclust.curves.source import Layout
from funcclust.curves.view import Viewed
from funcclust.model.assigners import NearestCenter
from funcclust.model.clustering import Clustering, Clusters
from funcclust.words import percent

Result = TypeVar("Result")
Blocks = Iterable[SourceCurves]
_CHUNK_BYTES = 4 << 20  # Each curve is read several times, so a chunk should stay in the cache.


class Shares(NamedTuple):
    """Each cluster's share of the complete curves, with exact binomial limits for independent curves."""

    value: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, counts: Floats, confidence: float = 0.95) -> Self:
        """Return the shares of these numbers of curves."""
        return cls(counts / counts.sum(), *share_intervals(counts, confidence))

    def __str__(self) -> str:
        return ", ".join(
            f"{percent(value)} ({percent(low)} to {percent(high)})"
            for value, low, high in zip(*self, strict=True)
        )


class Losses(NamedTuple):
    """The complete curves among some rows, with their clusters and losses."""

    kept: Mask  # This covers all the rows. The other fields hold only the kept ones.
    raw: Floats
    features: Floats
    labels: Integers
    losses: Floats


def measure(raw: Floats, clusters: Clusters) -> Losses:
    """Leave out the partial and the unusable curves, and measure the others."""
    if clusters.assigner.warp is not None:
        raise ValueError(
            "Distortions and their bounds are proved for L2, and this model shifts or warps time. Its cost "
            "is in inertia_ and score, and assign gives the distance of each curve."
        )
    kept, gaps = inspect_rows(raw, clusters.layout)
    if gaps.any():
        kept[gaps] &= ~clusters.geometry.is_partial(raw[gaps])
    complete = clusters.viewed(raw if kept.all() else raw[kept])
    labels, losses = clusters.place(complete)
    if (labels < 0).any():  # These curves lie in a window that has no centre.
        kept[kept] = labels >= 0
        complete, labels, losses = complete.take(labels >= 0), labels[labels >= 0], losses[labels >= 0]
    return Losses(kept, *complete, labels, losses)


def over_chunks(blocks: Blocks, work: Callable[[Floats], Result], threads: Threads) -> Iterator[Result]:
    """Yield `work` of each few curves, in order."""

    def by_chunk(curves: SourceCurves) -> list[Result]:
        spans = cut(len(curves), rows_in(_CHUNK_BYTES, curves.layout))
        return [work(curves.raw(slice(*span))) for span in spans]

    # One block at a time: a generator may fill the same array again.
    for block in blocks:
        for results in block.map(by_chunk, threads):
            yield from results


def check_any_left(n_measured: int, n_left_out: int) -> None:
    if n_measured == 0:
        raise ValueError(
            f"None of the {n_left_out:,} curves is complete, and distortions are defined on complete "
            "curves. Cut the curves to the span that they share and fit again, or read the distance of "
            "each partial curve from assign."
        )


@dataclass(frozen=True, eq=False)
class Scope:
    """What a distortion was measured on.

    That is `n_curves` complete curves, without `n_left_out` partial or unusable ones, and for projections,
    `n_basis` functions of the `basis` for each variable. `shares` holds each cluster's share of those curves.
    """

    n_curves: int
    n_left_out: int
    basis: str
    n_basis: int
    shares: Shares

    def __str__(self) -> str:
        left_out = f" ({self.n_left_out:,} partial or unusable ones left out)" if self.n_left_out else ""
        return f"on {self.n_curves:,} curves{left_out}; {self.basis}, d = {self.n_basis}"


class _Window:
    """The basis on the values that count in one window, with the centres that are whole there."""

    def __init__(self, number: int, projection: Projection, centers: Floats, geometry: Geometry) -> None:
        inside, scales = (geometry.windows == number) & (geometry.weights > 0), geometry.scales
        if not inside.all():
            # The functions are made orthonormal again in the window. Those that vanish there become zero.
            masks = inside.reshape(projection.layout.shape)
            vectors = projection.vectors * (masks[:1] if (masks == masks[0]).all() else masks)[:, None]
            _, sizes, rows = np.linalg.svd(vectors, full_matrices=False)
            projection = replace(projection, vectors=rows * (sizes > 1e-10)[..., None])
        centers = np.where(inside, centers[~np.isnan(centers[:, inside]).any(axis=1)], 0)
        self.inside, self.projection, self.scales, self.centers = inside, projection, scales, centers
        if not len(centers):
            return
        terms, self._lost_by_centers = projection.encode(centers - centers[0]), projection.left_out(centers)
        if self._lost_by_centers is None:
            points, size = (terms * scales[:, None]).reshape(len(centers), -1), terms[0].size
            layout = Layout(Grid(np.zeros(1)), ("",) * size, ("",) * size)  # Each term has the weight 1.
            self._nearest = NearestCenter(points, Geometry(layout, np.ones(size), np.zeros(size, int)))
        else:
            whole = Geometry(projection.layout, scales, np.zeros(len(inside), int))
            self._whole = L2Distance(centers, whole)
            # These centres differ only on the basis, so the nearest is also the nearest once projected.
            self._nearest = NearestCenter(centers[0] + projection.decode(terms), whole)

    def measure(self, features: Floats, with_tails: bool) -> list[Floats]:
        """Return the projected losses, and the tails if asked, from the kept or the lost terms: the fewer."""
        features = features if self.inside.all() else np.where(self.inside, features, 0)
        projection, factors, coefficients = self.projection, np.square(self.scales), None
        if not len(self.centers):
            losses = np.full(len(features), np.inf)
        elif (lost := projection.left_out(features)) is None:
            kept = projection.encode(features - self.centers[0])  # A large offset would cancel digits.
            points = (kept * self.scales[:, None]).reshape(len(kept), -1)
            losses = self._nearest.distance.squares(points, self._nearest.labels(Viewed(points, points)))
            coefficients = kept + projection.encode(self.centers[:1])
        else:
            labels = self._nearest.labels(Viewed(features, features))
            tails = np.einsum("ivd,ivd->iv", lost, lost) @ factors
            lost -= np.asarray(self._lost_by_centers).take(labels, axis=0)
            losses = self._whole.squares(features, labels) - np.einsum("ivd,ivd->iv", lost, lost) @ factors
            return [np.maximum(losses, 0), tails][: 1 + with_tails]
        return [losses, projection.tails(features, coefficients) @ factors] if with_tails else [losses]


class Truncation:
    """Measures complete curves on the model's basis, each within its own window."""

    def __init__(self, clustering: Clustering) -> None:
        self._geometry = geometry = clustering.geometry
        self._windows = [
            _Window(number, clustering.projection, clustering.centers, geometry)
            for number in range(geometry.n_windows)
        ]

    def measure(self, curves: Losses, with_tails: bool = False) -> list[Floats]:
        """Return each projected curve's squared distance to the nearest projected centre.

        With `with_tails`, also return each curve's squared distance to its own projection.
        """
        features, found = curves.features, np.empty((1 + with_tails, len(curves.features)))
        if len(self._windows) == 1 and len(features):
            found[:] = self._windows[0].measure(features, with_tails)
        else:
            numbers = self._geometry.window_of(features)
            for number in np.unique(numbers):
                rows = numbers == number
                found[:, rows] = self._windows[number].measure(features[rows], with_tails)
        # A centre with gaps has no projection, so its whole distance stands.
        return [np.minimum(found[0], curves.losses), *found[1:]]


@dataclass(frozen=True, eq=False)
class Distortion(Scope):
    """How far a set of curves lies from the centres, on average.

    `W_N` is the mean squared distance from a complete curve to the nearest centre, whatever the objective.
    The manual's page on error bars defines the other figures, and `Scope` what they were measured on. The
    means are weighted, and the 95% limits of the shares use the effective sample size.
    """

    W_N: float
    W_dN: float
    tail: float
    largest: float

    def __str__(self) -> str:
        return f"W_N  = {self.W_N:.6g}\nW_dN = {self.W_dN:.6g}\ntail = {self.tail:.6g}\n{super().__str__()}"


def empirical(clustering: Clustering, blocks: Blocks, sample_weight: Any, threads: Threads) -> Distortion:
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
