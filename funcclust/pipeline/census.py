"""Further passes over a source too large to hold: exact counts and cost, and better centres."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from funcclust.arrays import Array, Floats, Integers
from funcclust.compiled.groups import extreme_members, group_totals
from funcclust.curves.partial import Ruler
from funcclust.curves.prepared import Prepared
from funcclust.curves.sample import Sample, stratified, with_landmarks
from funcclust.curves.source import cut
from funcclust.pipeline.batch import sample_quota
from funcclust.pipeline.clustering import Clustering
from funcclust.pipeline.moments import Moments
from funcclust.pipeline.settle import median_step, ranking, renumber

_WORTH_A_PASS = 5e-4  # The least share of the cost that new centres must save.
_MOST_PASSES = 8
_OVERSHOOT = 0.7  # Where clusters touch, the borders follow the centres, and a plain step falls short.


@dataclass(frozen=True, eq=False)
class Census:
    """What some curves say about a set of centres."""

    moments: Moments  # Weighted by inverse distance for medians.
    raw_moments: Moments | None
    totals: Floats  # (k, 5): the columns of the properties below.
    sample: Sample
    sample_labels: Integers
    sample_squares: Floats
    trimmed: Array
    labels: list[Integers]  # Of each block, if they were asked for.

    @property
    def tallies(self) -> Floats:
        """The curves, and the partial curves, of each cluster."""
        return self.totals[:, :2]

    @property
    def weights(self) -> Floats:
        """The weight of each cluster."""
        return self.totals[:, 2]

    @property
    def resting(self) -> Floats:
        """The weight that lies on each centre itself."""
        return self.totals[:, 3]

    @property
    def costs(self) -> Floats:
        """The cost of each cluster."""
        return self.totals[:, 4]

    @classmethod
    def of(cls, curves: Prepared, clustering: Clustering, seed: list[int], keep_labels: bool) -> "Census":
        """Label and sum curves that are in memory."""
        assigner, k, squared = clustering.assigner, len(clustering.centers), clustering.options.squared
        moments = Moments(clustering.centers, curves.layout)
        raw_moments = None if curves.transform.identity else Moments(clustering.raw_centers, curves.layout)
        labels, partial = np.empty(len(curves), np.int32), np.zeros(len(curves), bool)
        squares, weights = np.empty(len(curves)), curves.weights.copy()
        for span in cut(len(curves), max(64, curves.block_rows // 4)):
            rows = slice(*span)
            features = curves.features(rows)
            labels[rows] = assigner.labels(features)
            squares[rows] = np.nan_to_num(assigner.ruler.squares(features, labels[rows]))
            weights[rows] *= (labels[rows] >= 0) & ~clustering.is_trimmed(labels[rows], squares[rows])
            pulls = weights[rows] / (
                1 if squared else np.sqrt(np.where(squares[rows] > 0, squares[rows], np.inf))
            )
            moments.add(features, pulls, labels[rows])
            if raw_moments is not None:
                raw_moments.add(curves.raw(rows), weights[rows], labels[rows])
            partial[rows] = moments.has_gaps and clustering.geometry.is_partial(features)
        losses = weights * (squares if squared else np.sqrt(squares))
        columns = (None, partial, weights, weights * (squares == 0), losses)
        totals = np.array([group_totals(labels, column, k) for column in columns], float).T
        trimmed = curves.names(np.flatnonzero((weights == 0) & (curves.weights > 0) & (labels >= 0)))
        squares[partial | (weights == 0)] = np.nan
        kept, stands_for = _thin(labels, weights, squares, clustering, seed)
        sample = curves.sample(kept, stands_for)
        return cls(
            moments, raw_moments, totals, sample, labels[kept], squares[kept], trimmed, [labels] * keep_labels
        )

    @staticmethod
    def join(parts: list["Census"], clustering: Clustering, seed: list[int]) -> "Census":
        """Add up the censuses of different curves."""
        moments = Moments.total([part.moments for part in parts])
        raw = [part.raw_moments for part in parts if part.raw_moments is not None]
        sample = Sample.join([part.sample for part in parts])
        labels = np.concatenate([part.sample_labels for part in parts])
        squares = np.concatenate([part.sample_squares for part in parts])
        kept, stands_for = _thin(labels, sample.weights, squares, clustering, seed)
        return Census(
            moments,
            Moments.total(raw) if raw else None,
            np.sum([part.totals for part in parts], axis=0),
            sample.take(kept, stands_for),
            labels[kept],
            squares[kept],
            np.concatenate([part.trimmed for part in parts]),
            [labels for part in parts for labels in part.labels],
        )


def _thin(
    labels: Integers, weights: Floats, squares: Floats, clustering: Clustering, seed: list[int]
) -> tuple[Integers, Floats]:
    k = len(clustering.centers)
    quota = sample_quota(clustering.layout, clustering.options, k)
    return with_landmarks(
        *stratified(labels, weights, k, quota, np.random.default_rng(seed)), labels, squares, k
    )


def refine(
    clustering: Clustering, count: Callable[[Clustering], Census]
) -> tuple[Clustering, list[Integers]]:
    """Take censuses, moving the centres while that pays; return the exact clustering and its labels."""
    clustering, census = _descend(clustering, count)
    centers, raw = clustering.centers, _raw(census, clustering.centers)
    if clustering.options.objective == "kmedoids":
        raw = _medoids(clustering, census)
        centers = clustering.options.transform.apply(raw, clustering.layout)
        clustering = _moved(clustering, np.arange(len(raw)), centers, raw)
        census = count(clustering.for_labelling())
    order = ranking(centers, census.weights, clustering.geometry)
    exact = replace(
        _moved(clustering, order, centers[order], raw[order]),
        tallies=census.tallies[order],
        weights=census.weights[order],
        inertia=float(census.costs[order].sum()),
        sample=census.sample,
        trimmed=census.trimmed,
    )
    return exact, [renumber(labels, order, len(centers)) for labels in census.labels]


def _descend(clustering: Clustering, count: Callable[[Clustering], Census]) -> tuple[Clustering, Census]:
    """Step the centres until a further pass would not pay; return them with their own census."""
    squared, geometry = clustering.options.squared, clustering.geometry
    for turn in range(1, _MOST_PASSES + 1):
        census = count(clustering.for_labelling())
        centers, moments = clustering.centers, census.moments
        target = moments.means() if squared else median_step(centers, moments, census.resting, geometry)
        step = np.nan_to_num(target - centers)
        gain = moments.weights @ np.square(step) @ geometry.weights
        if gain <= _WORTH_A_PASS * census.costs.sum() or turn == _MOST_PASSES:
            break
        order = ranking(target, census.weights, geometry)
        target += _OVERSHOOT * step * (turn > 1)
        clustering = _moved(clustering, order, target[order], _raw(census, target)[order])
    return clustering, census


def _medoids(clustering: Clustering, census: Census) -> Floats:
    """Return the sampled curve nearest to each median, as given, and complete if there is one.

    Among so many curves, that one is the medoid, or as good.
    """
    values, labels, k = census.sample.values, census.sample_labels, len(clustering.centers)
    features = clustering.options.transform.apply(values, clustering.layout)
    squares = Ruler(clustering.centers, clustering.geometry).squares(features, labels)
    complete = extreme_members(labels, census.sample_squares, k)[0]
    any_kind = extreme_members(labels, squares, k)[0]
    return np.asarray(values[np.where(complete >= 0, complete, any_kind)], np.float64)


def _raw(census: Census, centers: Floats) -> Floats:
    return centers if census.raw_moments is None else census.raw_moments.means()


def _moved(clustering: Clustering, order: Integers, centers: Floats, raw: Floats) -> Clustering:
    # The centres have moved a little, and the trimmed curves must stay beyond reach.
    shift = np.sqrt(
        np.nansum(np.square(centers - clustering.centers[order]) * clustering.geometry.weights, axis=1)
    )
    reach = np.sqrt(clustering.trim_squares[order])
    return replace(
        clustering, centers=centers, raw_centers=raw, trim_squares=np.maximum(reach - shift, reach / 2) ** 2
    )
