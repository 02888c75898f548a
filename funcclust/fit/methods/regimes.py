"""The method for an automatic k: seek the regimes in a scan, and label every curve by them."""

from dataclasses import replace

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.compare.views.chain import Chain, chain_of
from funcclust.core.compiled.threads import Threads
from funcclust.core.wild import limits_above_tame
from funcclust.curves.geometry import Geometry
from funcclust.curves.prepared import Curves, SourceCurves
from funcclust.curves.source import Layout
from funcclust.curves.view import View
from funcclust.fit.driver import Method
from funcclust.fit.routes.blocks import MOST_STEPS, refine_blocks
from funcclust.fit.routes.route import Route
from funcclust.fit.steps.pilot import NothingUsableError, anchored, find_geometry
from funcclust.fit.steps.sums import GroupSums
from funcclust.model.assigners import Assigner, NearestCenter
from funcclust.model.choice import Choice
from funcclust.model.clustering import Clustering, Clusters, Fingerprints
from funcclust.model.examples import Lens, NearestExample
from funcclust.model.options import FitOptions
from funcclust.regimes.consensus import Finding
from funcclust.regimes.lenses import Telling, telling_findings
from funcclust.regimes.regimes import find_regimes
from funcclust.regimes.scan import Scan
from funcclust.regimes.trials import TRIED
from funcclust.words import some

# The nearest mean must keep all runs in their regimes. Round clusters can touch, so there these
# shares of all runs, and of one cluster, may change their label.
_MOVED, _MOVED_OF_ONE = 0.02, 0.2
# With few runs it needs a margin too: a squared distance of at most this share of that to any other mean.
_FEW_RUNS, _MARGINS = (5, 40), (0.6, 1.0)


class RegimeSearch(Method):
    """Finishes with the usual fit if the nearest centre keeps the regimes, and otherwise keeps examples."""

    def fit(self, route: Route) -> Clustering:
        stream, threads = route.stream, route.threads
        regimes = Discovery(route.scan(), stream.layout, stream.options, stream.seed, threads)
        found = None if (centers := regimes.centers()) is None else route.around_centers(centers)
        # The objective can prefer to slice one wide regime, and so draw the centres away from their start.
        if found is None or not regimes.is_kept_by(found):
            start, weights = regimes.by_examples()
            # For k-means, the means of the scan will do, and another pass would change no label.
            max_steps = 0 if start.options.squared else MOST_STEPS
            found = refine_blocks(start, weights, route.passes(start.view), max_steps, threads)
            root = np.sqrt(start.geometry.weights) * np.linspace(1, 2, start.layout.size)
            found = replace(
                found, fingerprints=Fingerprints(np.nan_to_num(found.centers[0]), root, np.zeros(0))
            )
        return replace(found, choice=regimes.choice(found))


class Discovery:
    """The regimes of a scan, and two ways to label every curve: by the nearest mean, or by examples."""

    def __init__(self, scan: Scan, layout: Layout, options: FitOptions, seed: int, threads: Threads) -> None:
        if not len(scan.counts):
            raise NothingUsableError(round(scan.n_curves))
        self._scan, self._layout, self._options, self._threads = scan, layout, options, threads
        self._rng = np.random.default_rng(seed)
        self._sample = scan.sample.take(slice(None), scan.sample.weights * scan.counts)
        self._curves, self._geometry = self._under(options.view)
        self._regimes = regimes = find_regimes(
            scan, self._geometry, self._curves.view, options, self._rng, threads
        )
        self._tellings = telling_findings(
            regimes.findings, regimes.examples, regimes.labels[regimes.examples]
        )

    def centers(self) -> Floats | None:
        """Return the means of the regimes, if the nearest mean keeps them, for the usual fit to finish."""
        regimes = self._regimes
        if self._tellings and (regimes.lonely & (regimes.labels >= 0)).any():
            return None  # A regime of runs that are unlike in their values would be trimmed away.
        start = self._means(self._curves, self._geometry, regimes.labels)[0]
        return start.centers if self.is_kept_by(start) else None

    def is_kept_by(self, clusters: Clusters) -> bool:
        """Tell whether the nearest of these centres keeps the regimes, in whatever order."""
        labels, k = self._regimes.labels, int(self._regimes.labels.max()) + 1
        if not self._tellings or k == 1:
            return True
        partial = self._geometry.is_partial(self._sample.values)
        has_complete = np.bincount(labels[(labels >= 0) & ~partial], minlength=k) > 0
        rows = np.flatnonzero((labels >= 0) & (~partial | ~has_complete[labels]))
        nearest, squares = clusters.assigner.compare(clusters.viewed(self._sample.values[rows]))
        labels, counts = labels[rows], self._scan.counts[rows]
        homes = np.array([np.bincount(nearest[labels == label] + 1).argmax() - 1 for label in range(k)])
        if len({*homes}) < k or clusters.n_clusters > k:
            return False
        if self._regimes.compact:
            moved = counts * (homes[labels] != nearest)
            lost, gained = (np.bincount(ends + 1, moved, k + 1)[1:] for ends in (homes[labels], nearest))
            sizes = np.bincount(homes[labels] + 1, counts, k + 1)[1:]
            return bool(
                moved.sum() <= _MOVED * counts.sum()
                and (np.maximum(lost, gained) <= _MOVED_OF_ONE * sizes).all()
            )
        rivals = np.where(homes[labels, None] == np.arange(k), np.inf, squares).min(axis=1)
        margin = np.interp(
            np.bincount(self._regimes.labels[self._regimes.examples]).min(), _FEW_RUNS, _MARGINS
        )
        return bool((squares[np.arange(len(rows)), homes[labels]] < margin * rivals).all())

    def by_examples(self) -> tuple[Clusters, Floats]:
        """Return clusters that follow the regimes, in the most telling view, and their weights."""
        regimes, layout, sample = self._regimes, self._layout, self._sample
        curves, geometry = self._curves, self._geometry
        lenses = [_lens(telling, curves.view, geometry) for telling in self._tellings]
        examples, k = sample.values[regimes.examples], len(lenses[0].inhabited)
        windows = geometry.window_of(examples)[
            [np.argmax(regimes.labels[regimes.examples] == j) for j in range(k)]
        ]
        assigner: Assigner = NearestExample(geometry, examples, lenses, windows)
        if (steps := self._tellings[0].finding.steps) and geometry.n_windows == 1:
            curves, geometry = self._under(chain_of(steps).learned(sample.values, layout))
        viewed, tame = curves.viewed(slice(None)), ~regimes.gross | (not self._options.trim)
        labels = assigner.labels(viewed)
        if len(present := np.unique(labels[tame & (labels >= 0)])) < k:
            assigner = assigner.moved(np.empty(0), present)
            labels = assigner.labels(viewed)
        start, weights = self._means(curves, geometry, np.where(tame, labels, -1))
        squares = start.distance.squares(viewed.features, labels)
        limits = limits_above_tame(squares, labels, sample.weights, ~tame, len(weights))
        return replace(start, assigner=assigner, wild_squares=limits), weights

    def choice(self, found: Clusters) -> Choice:
        """Return the evidence for the clusters that the fit ended with."""
        regimes, k, given = self._regimes, found.n_clusters, self._options.view
        labels = np.maximum(found.labels(found.viewed(self._sample.values[regimes.swept])), 0)
        choice, by_centers = regimes.sweep.choice(k, labels, self._rng, self._threads), found.by_centers
        compared = [_meaning(telling.finding, given, self._layout, by_centers) for telling in self._tellings]
        if k == 1 or not compared:
            compared = [TRIED if self._options.any_view and k == 1 else given.of_what("the curves")]
        if not by_centers:  # The alternatives are cuts of the values.
            choice = replace(choice, alternatives=[])
        touching = regimes.compact and by_centers and choice.separation[k - 1] <= 1
        return replace(
            choice,
            compared=" and in ".join(_first_few(compared)) + ", though a few of them touch" * bool(touching),
        )

    def _under(self, view: View) -> tuple[Curves, Geometry]:
        curves = SourceCurves.of_sample(self._sample, self._layout, view, self._scan.resolutions)
        ready = anchored(curves, self._rng, self._threads)
        return ready, find_geometry(ready, self._options.scale, self._rng, self._threads)

    def _means(self, curves: Curves, geometry: Geometry, labels: Integers) -> tuple[Clusters, Floats]:
        features = curves.features(slice(None))
        sums = GroupSums(
            features[[np.argmax(labels == label) for label in range(labels.max() + 1)]], curves.layout
        )
        sums.add(features, curves.weights, labels)
        centers, no_limits = sums.means(), np.full(len(sums.weights), np.inf)
        assigner = NearestCenter(centers, geometry)
        return Clusters(self._options, curves.view, geometry, centers, assigner, no_limits), sums.weights


def missed_regimes(clustering: Clustering, threads: Threads) -> Choice | None:
    """Return the regimes among the curves that a result keeps, if the nearest mean cannot follow them."""
    kept = SourceCurves.of_sample(clustering.sample, clustering.layout, View())
    scan, options = (
        Scan.of(kept, [clustering.seed], threads),
        replace(clustering.options, n_clusters=None, basis=None, n_basis=None),
    )
    found = Discovery(scan, clustering.layout, options, clustering.seed, threads)
    return None if found.centers() is not None else found.choice(found.by_examples()[0])


def _lens(telling: Telling, given: View, geometry: Geometry) -> Lens:
    finding, scales = telling.finding, geometry.scales
    if finding.variable is not None:
        scales = 1.0 * (np.arange(len(scales)) == finding.variable)
    view = Chain(finding.steps) if finding.steps else given
    columns = np.flatnonzero(scales) if finding.steps or given.identity else np.arange(len(scales))
    return Lens(
        view, columns.tolist(), scales[columns].tolist(), finding.span, telling.groups, telling.inhabited
    )


def _meaning(finding: Finding, given: View, layout: Layout, by_centers: bool) -> str:
    names = layout.variables if finding.variable is None else [layout.variables[finding.variable]]
    return (chain_of(finding.steps) if finding.steps and not by_centers else given).of_what(
        "the curves" if layout.variables in (("value",), ("values",)) else some(names)
    )


def _first_few(meanings: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(meanings))
    return distinct if len(distinct) <= 3 else [*distinct[:2], f"{len(distinct) - 2} other views"]
