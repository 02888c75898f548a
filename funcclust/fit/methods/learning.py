"""The fit of a method that learns its clusters from a sample, and then places all curves in one pass."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from funcclust.arrays import Floats, Integers, column_median
from funcclust.core.compiled.threads import Threads
from funcclust.core.wild import far_from_median
from funcclust.curves.gaps import usable
from funcclust.curves.geometry import Geometry
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.replicates import distinct_rows
from funcclust.curves.sample import Sample, spread_rows
from funcclust.curves.source import Layout
from funcclust.curves.view import View, Viewed
from funcclust.fit.driver import Method
from funcclust.fit.routes.blocks import BlockPasses
from funcclust.fit.routes.route import Route
from funcclust.fit.routes.runner import Runner
from funcclust.fit.steps.pilot import find_geometry
from funcclust.fit.steps.refine import refine
from funcclust.fit.steps.sums import GroupSums
from funcclust.model.assigners import Assigner
from funcclust.model.clustering import Clustering, Clusters
from funcclust.model.options import FitOptions
from funcclust.model.stream import Stream
from funcclust.words import counted

_ANCHORS = 256
_ROUNDING = 1e-12  # A difference below this share of the values is taken for rounding.
# Curves and their rows; the number of all curves, and of those that could have been drawn.
Drawn = tuple[Sample, Integers, int, int]


@dataclass(frozen=True, eq=False)
class Training:
    """What a method learns from: the complete curves of a sample, and a way to read all curves again."""

    curves: Viewed
    weights: Floats
    rows: Integers
    geometry: Geometry
    options: FitOptions
    view: View
    wild_square: float  # From this squared distance on, a curve counts towards no centre.
    runner: Runner | None  # None if the sample is all there is.
    rng: np.random.Generator
    threads: Threads


@dataclass(frozen=True, eq=False)
class Learnt:
    """What a method learnt. Unless its assigner warps time, the `centers` are None and means are taken."""

    assigner: Assigner
    centers: Floats | None = None
    remarks: tuple[str, ...] = ()


class SampleMethod(Method, ABC):
    """A method that learns an assigner from a sample. A new one needs only `learn`."""

    summarises = False
    sample_size = 2048
    weighs = True  # Whether it uses weights. Equal curves then reach it as one, with all their weight.
    fewest_points = 1  # Shorter curves are compared by their values, whatever was asked.

    @abstractmethod
    def learn(self, training: Training) -> Learnt: ...

    def fit(self, route: Route) -> Clustering:
        """Learn from a sample of the blocks, and describe the clusters on all of them."""
        stream, passes = route.stream, route.passes(route.stream.options.view)
        self.check_size(passes.n_curves, stream.layout.size)
        training = _training(self, stream, passes.runner, route.threads)
        return _place_all(self.learn(training), training, passes)


def _place_all(learnt: Learnt, training: Training, passes: BlockPasses) -> Clustering:
    labels, centers = learnt.assigner.labels(training.curves), learnt.centers
    k = int(labels.max()) + 1 if centers is None else len(centers)
    if centers is None:
        sums = GroupSums(training.curves.features[np.zeros(k, int)], training.geometry.layout)
        sums.add(training.curves.features, training.weights, labels)
        centers = sums.means()
    limits = np.full(k, training.wild_square)
    start = Clusters(training.options, training.view, training.geometry, centers, learnt.assigner, limits)
    weights = np.bincount(labels[labels >= 0], training.weights[labels >= 0], k).astype(float)
    if learnt.centers is not None:  # A centre may serve rare curves that the sample lacks.
        weights = np.maximum(weights, training.weights.min())
    # The centres do not move the labels, so one step to the means of all curves is enough.
    found = passes.with_runs(refine(start, weights, passes, 1, training.threads))
    n_partial = round(found.tallies[:, 1].sum())
    placed = (
        f"The clusters were learnt from complete runs, and {counted(n_partial, 'partial run')} then placed "
        "by what was observed. A kind of run that always stops early has no cluster of its own."
    )
    remarks = [*learnt.remarks, *[placed] * bool(n_partial)]
    if passes.n_curves >= 10 * found.n_clusters and found.tallies[:, 0].min() == 1:
        remarks.append(
            "A single run has a cluster to itself. If it is faulty, leave it out or ask for one more cluster."
        )
    return replace(found, remarks=tuple(remarks))


def _draw(curves: SourceCurves, number: int, size: int, seed: int) -> Drawn:
    good = np.concatenate([usable(curves.raw(slice(*span)), curves.layout) for span in curves.spans()])
    rows, weights = spread_rows(curves.weights * good, size, np.random.default_rng([seed, number, 4]))
    return curves.sample(rows, weights), rows, len(curves), int(np.count_nonzero(curves.weights * good))


def _join(parts: list[Drawn], number: int, size: int, seed: int) -> Drawn:
    starts = np.cumsum([0, *(count for _, _, count, _ in parts)])
    sample = Sample.join([some for some, *_ in parts])
    rows = np.concatenate([own + start for (_, own, *_), start in zip(parts, starts, strict=False)])
    kept, weights = spread_rows(sample.weights, size, np.random.default_rng([seed, number, 5]))
    return sample.take(kept, weights), rows[kept], int(starts[-1]), sum(part[3] for part in parts)


def _distinct(sample: Sample, rows: Integers, layout: Layout) -> tuple[Sample, Integers]:
    """Merge equal curves, and sort them so that neither their units nor their first order steers the fit."""
    first, kinds = distinct_rows(sample.values)
    order = np.argsort(_levels(sample.values[first], layout), kind="stable")
    weights = np.bincount(kinds, sample.weights).astype(float)
    return sample.take(first[order], weights[order]), rows[first[order]]


def _levels(values: Floats, layout: Layout) -> Floats:
    """Return a number without a unit for each curve: a mean of its values, with random weights.

    Such means have no ties for rounding to break, as the values at any one time may have.
    """
    middle = column_median(values)
    offsets = layout.unflatten(values - middle)
    np.copyto(offsets, 0, where=np.isnan(offsets))
    shares = np.random.default_rng(0).dirichlet(np.ones(len(layout.grid)))
    means, rounding = offsets @ shares, _ROUNDING * np.abs(middle).reshape(layout.shape).max(axis=1)
    spreads = column_median(np.where(np.abs(means) > rounding, np.abs(means), np.nan))
    return np.asarray(means @ np.divide(1, spreads, out=np.zeros(len(spreads)), where=spreads > 0))


def _training(method: SampleMethod, stream: Stream, runner: Runner, threads: Threads) -> Training:
    layout, options, rng = stream.layout, stream.options, np.random.default_rng(stream.seed)
    draw = partial(_draw, size=method.sample_size, seed=stream.seed)
    sample, rows, _, n_usable = runner.fold(draw, partial(_join, **draw.keywords))
    options.check_enough(len(rows))
    if method.weighs:
        sample, rows = _distinct(sample, rows, layout)
    view = options.view if len(layout.grid) >= method.fewest_points else View()
    view = view.anchored(sample.values[:: len(rows) // _ANCHORS + 1], layout)
    geometry = find_geometry(SourceCurves.of_sample(sample, layout, view), options.scale, rng, threads)
    if geometry.n_windows > 1:
        raise ValueError(
            "The curves lie in spans of time that do not overlap. Fit the curves of each span separately."
        )
    curves = view.of(sample.values, layout)
    kept = ~geometry.is_partial(curves.raw) & ~geometry.is_partial(curves.features)
    share = sample.weights @ kept / sample.weights.sum()
    if share < 1 / 4 or kept.sum() < min(options.n_clusters or 1, len(rows)):
        raise ValueError(
            f"This method learns from complete curves, and only {kept.sum():,} distinct curves "
            f"({share:.0%} of the runs) are complete. If the runs differ in their duration, read them with "
            "stretch=True (--stretch)."
        )
    wild_square = np.inf
    if options.trim:
        squares = geometry.observed_squares
        wild_square, wild = far_from_median(curves.features[kept], sample.weights[kept], squares)
        kept[kept] = ~wild
    weights, rest = sample.weights[kept], runner if n_usable > method.sample_size else None
    return Training(
        curves.take(kept), weights, rows[kept], geometry, options, view, wild_square, rest, rng, threads
    )
