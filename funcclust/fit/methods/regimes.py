"""The method for an automatic k: grow the tree of regimes on a scan, and label every curve by it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, cut
from funcclust.compare.views.chain import view_of
from funcclust.compare.views.descriptions import DESCRIPTIONS
from funcclust.core.compiled.threads import Threads
from funcclust.core.wild import limits_above_tame
from funcclust.curves.geometry import Geometry
from funcclust.curves.prepared import Curves, SourceCurves
from funcclust.curves.source import Layout
from funcclust.curves.view import View
from funcclust.fit.driver import Method
from funcclust.fit.routes.blocks import MOST_STEPS, BlockPasses
from funcclust.fit.routes.route import CoresetRoute, Route
from funcclust.fit.steps.pilot import NothingUsableError, anchored, find_geometry
from funcclust.fit.steps.refine import refine
from funcclust.fit.steps.sums import GroupSums
from funcclust.model.assigners import NearestCenter
from funcclust.model.choice import Choice
from funcclust.model.clustering import Clustering, Clusters, Fingerprints
from funcclust.model.measures import Margin, TraitMeasure
from funcclust.model.options import FitOptions
from funcclust.model.scan import Scan
from funcclust.model.tree import Ground, Tree
from funcclust.regimes.evidence import Evidence
from funcclust.regimes.growth import Growth
from funcclust.regimes.naming import apply_names
from funcclust.regimes.verdict import choice_of
from funcclust.words import counted, some

_MOST_AUTOMATIC = 80
_MOST_VIEWED = 1 << 14  # For curves of more values, a view would cost more than all the rest of the fit.
_MOST_WALKED = 1 << 26  # Up to this many values, every curve is also walked down the finer splits.


class RegimeSearch(Method):
    """Labels by walking the tree. If it only asks which mean is nearest, the usual fit does that sooner."""

    def fit(self, route: Route) -> Clustering:
        regimes = Regimes(route.scan(), route.stream.layout, route.stream.options, route.threads)
        (start, weights, judge), by_means = regimes.clusters(), regimes.by_means
        del regimes  # The scanned curves make room for the passes.
        # Of a stream, only the means of its facilities are left, and those have no traits.
        if by_means or (isinstance(route, CoresetRoute) and start.assigner.follows_centers):
            found = route.around_centers(start.centers)
            tree = start.assigner.moved(found.centers, start.distance.nearest(found.centers)[0])
        else:
            found = _follow(start, weights, route.passes(start.view), route.threads)
            tree = found.assigner
        assert isinstance(tree, Tree)
        if found.runs is not None and found.n_seen * found.layout.size <= _MOST_WALKED:
            passes = route.passes(View())
            work = partial(_leaves, tree=tree, threads=passes.threads)
            leaves = np.concatenate([*passes.runner.each(work)])
            tree = tree.counted(leaves[leaves >= 0], np.ones(np.count_nonzero(leaves >= 0)))
            found = replace(found, runs=replace(found.runs, leaves=leaves))
        choice = judge(found, tree) if found.options.n_clusters is None else None
        assigner = found.assigner if by_means else tree
        return replace(found, assigner=assigner, tree=tree, choice=choice, remarks=_remarks(tree))


class Regimes:
    """The tree of a scan, and clusters that follow it."""

    def __init__(self, scan: Scan, layout: Layout, options: FitOptions, threads: Threads) -> None:
        if not len(scan.counts):
            raise NothingUsableError(round(scan.n_curves))
        _check_names(scan, options)
        self._scan, self._layout, self._options, self._threads = scan, layout, options, threads
        self._sample = scan.sample.take(slice(None), scan.sample.weights * scan.counts)
        self._curves, self._geometry = self._under(options.view)
        raw, view, geometry = self._sample.values, self._curves.view, self._geometry
        windows, named = geometry.window_of(raw), scan.given != ""
        self._evidence = [
            Evidence(self._sample, rows, named, geometry, view, options.any_view, threads)
            for rows in (np.flatnonzero(windows == each) for each in np.unique(windows[windows >= 0]))
        ]
        growth = Growth(self._evidence, scan.counts)
        growth.find_regimes(options.n_clusters or options.max_clusters or _MOST_AUTOMATIC)
        growth.deepen(options.n_clusters or 1)
        pins = apply_names(growth, raw, scan.given, self._geometry)
        uncut = any(node.border and node.border.ground is Ground.ROUND for node in growth.nodes)
        self.by_means = not (uncut or any(scan.given)) and all(
            split.ground is Ground.ROUND and isinstance(split.measure, Margin) and view.averages
            for split in growth.splits
        )
        tree = growth.finish(with_previews=not self.by_means, pins=pins)
        self._leaves = tree.walk(raw)[0]
        self.tree = tree.counted(self._leaves, scan.counts)

    def clusters(self) -> tuple[Clusters, Floats, Callable[[Clusters, Tree], Choice]]:
        """Return clusters that follow the tree, their weights, and a way to judge the final ones.

        Distances are measured on the values if the nearest mean keeps the regimes. Otherwise the mean would
        look like none of its runs, so they are measured in a view that ignores timing.
        """
        curves, geometry, tree = self._curves, self._geometry, self.tree
        labels = tree.labels(curves.viewed(slice(None)))
        present, wild = np.unique(labels), self._wild(labels)
        tree = self.tree = tree.moved(np.empty(0), present)
        labels = np.searchsorted(present, labels)
        start, weights = self._means(curves, geometry, np.where(wild, -1, labels))
        known = np.concatenate([each.rows for each in self._evidence])
        known = known[~wild[known]]
        blocks = (known[slice(*span)] for span in cut(len(known), curves.block_rows))
        agree = self._threads.stream(lambda rows: start.labels(curves.viewed(rows)) == labels[rows], blocks)
        if self.by_means or all(map(np.all, agree)):
            tree = replace(tree, nearest=None if tree.pins else start.assigner)
        elif self._options.any_view and geometry.n_windows == 1 and self._layout.size <= _MOST_VIEWED:
            first, view = tree.splits[0].measure, view_of("levels")
            if isinstance(first, TraitMeasure) and first.kind in DESCRIPTIONS:
                view = view_of(first.kind, first.width or None)
            curves, geometry = self._under(view)
            start, weights = self._means(curves, geometry, np.where(wild, -1, labels))
        features = curves.features(slice(None))
        squares = start.distance.squares(features, labels)
        limits = limits_above_tame(squares, labels, self._sample.weights, wild, len(weights))
        sketches, tame = self._layout.sketch(features), curves.weights * ~wild
        judge = partial(
            choice_of, sketches=sketches, weights=tame, counts=self._scan.counts, leaves=self._leaves
        )
        return replace(start, assigner=tree, wild_squares=limits), weights, judge

    def _wild(self, labels: Integers) -> Mask:
        """Tell which runs are wild, or have no others near them unlike most of their regime."""
        lonely, wild = np.zeros((2, len(labels)), bool)
        for evidence in self._evidence if self._options.trim else ():
            lonely[evidence.rows], wild[evidence.rows] = evidence.lonely, ~evidence.tame
        return np.asarray(wild | (lonely & (2 * np.bincount(labels, lonely) < np.bincount(labels))[labels]))

    def _under(self, view: View) -> tuple[Curves, Geometry]:
        rng = np.random.default_rng(0)
        curves = SourceCurves.of_sample(self._sample, self._layout, view, self._scan.resolutions)
        ready = anchored(curves, rng, self._threads)
        return ready, find_geometry(ready, self._options.scale, rng, self._threads)

    def _means(self, curves: Curves, geometry: Geometry, labels: Integers) -> tuple[Clusters, Floats]:
        features = curves.features(slice(None))
        firsts = [np.argmax(labels == label) for label in range(labels.max() + 1)]
        sums = GroupSums(features[firsts], curves.layout)
        sums.add(features, curves.weights, labels)
        centers, no_limits = sums.means(), np.full(len(sums.weights), np.inf)
        assigner = NearestCenter(centers, geometry)
        return Clusters(self._options, curves.view, geometry, centers, assigner, no_limits), sums.weights


def missed_regimes(clustering: Clustering, threads: Threads) -> Choice | None:
    """Return the regimes among the curves that a result keeps, if the nearest mean cannot follow them."""
    scan = Scan.of(SourceCurves.of_sample(clustering.sample, clustering.layout, View()), 0, threads)
    options = replace(clustering.options, n_clusters=None, basis=None, n_basis=None)
    regimes = Regimes(scan, clustering.layout, options, threads)
    found, _, judge = regimes.clusters()
    return None if found.assigner.follows_centers else judge(found, regimes.tree)


def _follow(start: Clusters, weights: Floats, passes: BlockPasses, threads: Threads) -> Clustering:
    """Label all curves by the tree, and take the centres of what it puts together."""
    found = refine(start, weights, passes, 0 if start.options.squared else MOST_STEPS, threads)
    if start.options.squared and found.view.identity:
        means, order = passes.stats.sums.means(), np.arange(found.n_clusters)
        if found.tallies[:, 1].any():
            moved, weights = found.light().moved(means, order), found.weights
            del found  # Its sample of wide curves would double the memory of the next pass.
            found = refine(moved, weights, passes, 0, threads)
        else:  # No label depends on the centres, so they move to the means without another pass.
            saved = found.weights @ np.square(np.nan_to_num(means - found.centers)) @ found.geometry.weights
            inertia = max(0.0, found.inertia - float(saved))
            found = replace(found.moved(means, order), raw_centers=means, inertia=inertia)
    root = np.sqrt(start.geometry.weights) * np.linspace(1, 2, start.layout.size)
    prints = Fingerprints(np.nan_to_num(found.centers[0]), root, np.zeros(0))
    return replace(passes.with_runs(found), fingerprints=prints)


def _leaves(curves: SourceCurves, number: int, tree: Tree, threads: Threads) -> Integers:
    return np.concatenate([*curves.map(tree.leaves_of, threads)])


def _check_names(scan: Scan, options: FitOptions) -> None:
    if unknown := [run for run in options.names if run not in scan.matched]:
        raise ValueError(
            f"names lists {some(unknown)}, but no run has such an id. The runs have ids like "
            f"{some(scan.sample.names[:3])}."
        )
    if lost := {*options.names.values()} - {*scan.given}:
        raise ValueError(f"No run named {some(sorted(lost))} has a weight and values. Name another run too.")


def _remarks(tree: Tree) -> tuple[str, ...]:
    """Say which borders are the user's: by names, and how well those are learnt, or by a given k."""
    kept, said = tree.splits[: tree.n_kept], []
    if learnt := [split.stability for split in kept if split.ground is Ground.NAMES]:
        least = np.fmin.reduce(learnt)
        score = f" It places {least:.0%} of the named runs rightly when learnt without them."
        said.append(
            "Where the search drew no border between named runs, the border is yours, and not the curves'."
            f"{score if least >= 0 else ''} Name more runs near it to make it surer."
        )
    gaps = [split for split in kept if split.ground in (Ground.VALLEY, Ground.HALVING)]
    if n_weak := sum(split.strength <= 1 for split in gaps):
        said.append(f"The curves show no clear gap at {counted(n_weak, 'border')} that you asked for.")
    return tuple(said)
