"""Find the regimes in a scan: the sets of runs that a real gap parts from the rest, in some view."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, Span, column_median
from funcclust.compare.bases.embedding import principal_axes
from funcclust.compare.distances.overlap import bridged, cut_to
from funcclust.compare.views.steps import Steps
from funcclust.core.compiled.threads import Threads
from funcclust.core.solvers.search import Problem
from funcclust.core.wild import LEAST_REGIME, far_from_origin, isolated
from funcclust.curves.geometry import Geometry
from funcclust.curves.replicates import distinct_rows, first_of_replicates
from funcclust.curves.sample import Sample
from funcclust.curves.view import View
from funcclust.model.options import FIRST_SWEEP, FitOptions
from funcclust.regimes.compact import compact_groups
from funcclust.regimes.consensus import Finding, consensus
from funcclust.regimes.designs import are_levels, are_settings, beyond_longer_spans, is_sweep, is_timing
from funcclust.regimes.gaps import Groups, find_gaps
from funcclust.regimes.scan import Scan
from funcclust.regimes.strays import strays
from funcclust.regimes.sweep import Sweep
from funcclust.regimes.trials import Trial, as_given, trials

MOST_AUTOMATIC = 80
_AXES = 32
_FEWEST_RUNS = 8  # Fewer distinct runs that each repeat are each a regime.
_COVERED = (0.5, 0.9)  # Shorter spans are tried too: those that these shares of the partial runs cover.
_ASSUMED_CLUSTERS = 4
# The share of its height that a run keeps on the grid, and of runs that may not.
_RESOLVED, _FEW_LOST = 0.5, 0.05


@dataclass(frozen=True, eq=False)
class Regimes:
    """What the search found, for each curve of the scan."""

    labels: Integers  # -1 for a curve that was no evidence, or that lies between regimes.
    findings: list[Finding]
    examples: Integers  # The curves whose regime is best known.
    compact: bool  # Whether the regimes are just the round clusters of the given view.
    gross: Mask  # The curves that are too wild to be evidence.
    lonely: Mask  # The curves that have no others near them in the given view.
    sweep: Sweep
    swept: Integers  # The curves that are the points of the sweep.


def find_regimes(
    scan: Scan,
    geometry: Geometry,
    view: View,
    options: FitOptions,
    rng: np.random.Generator,
    threads: Threads,
) -> Regimes:
    """Search each window of the curves. Unless `options.any_view`, only the given view is tried."""
    raw = bridged(scan.sample.values, geometry.layout)
    labels, findings, sweeps = np.full(len(raw), -1), list[Finding](), []
    linked, lonely = np.zeros((2, len(raw)), bool)
    windows, most = geometry.window_of(raw), options.max_clusters or MOST_AUTOMATIC
    firsts, copies = _distinct(raw)
    for window in range(geometry.n_windows):
        inside, found = (windows == window) & (copies > 0), []
        if not inside.any():
            continue
        search = _Search(scan, raw, geometry, view, options, rng, threads)
        for span, rows in _spans(raw, inside, geometry, window):
            found += search.on(span, rows)
        sweeps.append(search.sweeps[0])
        linked, lonely = linked | search.linked, lonely | search.lonely | search.far
        own = consensus(
            found, len(raw), int(np.count_nonzero(geometry.scales)), max(1, most // geometry.n_windows)
        )
        if np.median(copies[inside]) > 1:
            _, kinds = np.unique(np.nan_to_num(raw[inside]), axis=0, return_inverse=True)
            if kinds.max() + 1 < min(_FEWEST_RUNS, most + 1) and copies[inside].min() > 1:
                own[inside] = kinds.ravel()
        labels, findings = (
            np.where(inside & (own >= 0), own + labels.max() + 1, labels),
            findings + found,
        )
    sweep, swept = max(sweeps, key=lambda pair: len(pair[1]))
    gross = strays(raw, labels, lonely, scan.counts * copies, geometry)
    labels[gross] = -1
    labels[labels >= 0] = np.unique(labels[labels >= 0], return_inverse=True)[1]
    # Every view was tried on the linked curves. The others are known only by their round cluster.
    few = np.bincount(labels[linked] + 1, minlength=labels.max() + 2) < LEAST_REGIME
    known = (linked | few[labels + 1]) & (labels >= 0)
    compact = any(each.compact and _same(each.labels, labels) for each in findings)
    labels = labels if compact or not findings else np.where(known, labels, -1)
    return Regimes(
        labels[firsts], findings, np.flatnonzero(known), compact, gross[firsts], lonely[firsts], sweep, swept
    )


def _same(first: Integers, second: Integers) -> bool:
    """Tell whether two sets of labels name the same groups, for the rows that both have."""
    both = (first >= 0) & (second >= 0)
    return (
        len({*zip(first[both].tolist(), second[both].tolist(), strict=True)})
        == len(np.unique(first[both]))
        == second.max() + 1
    )


def _distinct(raw: Floats) -> tuple[Integers, Integers]:
    """Return the row that stands for each row, and how many rows each stands for.

    A copy is no new evidence. But a curve that comes far more often than the others, as when nothing
    happens in a run, is one that many inputs lead to. So only as many copies as is usual count as one.
    """
    kinds = distinct_rows(raw)[1]
    sizes = np.bincount(kinds)
    usual, firsts = int(np.median(sizes)), np.empty(len(raw), np.intp)
    for rows in np.split(np.argsort(kinds, kind="stable"), np.cumsum(sizes)[:-1]):
        firsts[rows] = (
            [rows[i // usual * usual] for i in range(len(rows))] if len(rows) >= 2 * usual else rows[0]
        )
    return firsts, np.bincount(firsts, minlength=len(raw))


def _spans(raw: Floats, inside: Mask, geometry: Geometry, window: int) -> Iterator[tuple[Span, Mask]]:
    """Yield the window with the runs that cover it, then shorter spans that partial runs cover too."""
    layout = geometry.layout
    first, last = np.flatnonzero((geometry.windows.reshape(layout.shape) == window).any(axis=0))[[0, -1]]
    seen = layout.times_seen(raw)[:, first : last + 1]
    starts, stops = first + seen.argmax(axis=1), last + 1 - seen[:, ::-1].argmax(axis=1)
    partial, spans = inside & ((starts > first) | (stops <= last)), [(int(first), int(last) + 1)]
    for share in _COVERED if partial.sum() >= min(LEAST_REGIME, inside.sum()) else ():
        start = np.quantile(starts[partial], share, method="higher")
        spans.append((int(start), int(np.quantile(stops[partial], 1 - share, method="lower"))))
    covered = [(span, inside & (starts <= span[0]) & (stops >= span[1])) for span in dict.fromkeys(spans)]
    usable = [
        (span, rows) for span, rows in covered if rows.any() and span[1] - span[0] >= min(2, len(layout.grid))
    ]
    longest = int(np.argmax(np.where(inside, stops - starts, -1)))
    yield from usable or [((int(starts[longest]), int(stops[longest])), np.arange(len(raw)) == longest)]


class _Seen(NamedTuple):
    groups: Groups | None
    rows: Integers
    steps: Steps
    variable: int | None
    compact: bool = False


class _Search:
    """Seeks groups on one span after another."""

    def __init__(
        self,
        scan: Scan,
        raw: Floats,
        geometry: Geometry,
        view: View,
        options: FitOptions,
        rng: np.random.Generator,
        threads: Threads,
    ) -> None:
        self._scan, self._raw, self._geometry, self._view = scan, raw, geometry, view
        self._options, self._rng, self._threads = options, rng, threads
        self.far, self.linked, self.lonely, self._longer = np.zeros((4, len(raw)), bool)
        self._unresolved = _unresolved(scan.sample, geometry)
        self.sweeps: list[tuple[Sweep, Integers]] = []

    def on(self, span: Span, covering: Mask) -> list[Finding]:
        """Return what the runs that cover this span show on it."""
        scan, scales, whole = self._scan, self._geometry.scales, not self.sweeps
        raw, layout = cut_to(span, self._raw, self._geometry.layout)
        rows = np.flatnonzero(covering)
        has_all = np.isfinite(layout.unflatten(raw).sum(axis=2))
        parts = {
            i: part * scales[i] for i, part in enumerate(self._view.vectors(raw[rows], layout)) if scales[i]
        }
        vectors = np.hstack(list(parts.values()))
        vectors = np.nan_to_num(vectors - column_median(vectors[:: len(rows) // 64 + 1]))
        far = far_from_origin(vectors)
        self.far[rows[far]] = True
        points, kept = _coordinates(vectors, ~far, self._rng), covering.copy()
        if (linked := scan.linked(kept)) is kept:
            kept[rows[~far]] = first_of_replicates(vectors[~far], False, _FEWEST_RUNS)
        self.linked |= linked
        near = kept[rows] & ~far
        tasks = [None, *parts]
        rngs = dict(zip(tasks, self._rng.spawn(len(tasks)), strict=True))

        def work(variable: int | None) -> list[_Seen]:
            if variable is None:
                seen = [_Seen(*self._compact(points[near], rows[near], rngs[None]), (), None, True)]
                if len(parts) > 1:
                    seen.append(_Seen(find_gaps(vectors[linked[rows]]), np.flatnonzero(linked), (), None))
                return seen
            among = np.flatnonzero(linked & has_all[:, variable])
            if len(among) < 2 * LEAST_REGIME or variable in self._unresolved:
                return []
            tried: Iterable[Trial]
            if self._view.identity or self._options.any_view:
                tried = trials(layout.unflatten(raw)[among, variable], layout.grid, rngs[variable])
                tried = tried if self._options.any_view else islice(tried, 1)
            else:
                tried = [as_given(parts[variable][np.searchsorted(rows, among)])]
            return [
                _Seen(find_gaps(points[some], resolution, unsigned), among[some], steps, variable)
                for steps, points, resolution, some, unsigned in tried
            ]

        seen = [
            (each, each.groups) for found in self._threads.map(work, tasks) for each in found if each.groups
        ]
        in_sweep = is_sweep(points[near]) or any(
            are_settings(groups, scan.counts[each.rows]) for each, groups in seen if each.steps
        )
        findings = []
        for (_, among, steps, variable, compact), groups in seen:
            if not are_levels(groups, scan.counts[among], in_sweep, not any(step.name for step in steps)):
                labels = np.full(len(raw), -1)
                labels[among] = groups.labels
                covered = covering if variable is None else covering & has_all[:, variable]
                findings.append(
                    Finding(steps, variable, labels, groups.support(), span, covered, whole, compact)
                )
        findings = [beyond_longer_spans(finding, self._longer) for finding in findings]
        self._longer |= covering
        layout = self._geometry.layout
        return [each for each in findings if each.evidence.any() and not is_timing(each, self._raw, layout)]

    def _compact(
        self, points: Floats, rows: Integers, rng: np.random.Generator
    ) -> tuple[Groups | None, Integers]:
        counts, options = self._scan.counts[rows], self._options
        problem = Problem(
            points.astype(np.float32), self._scan.sample.weights[rows] * counts, options.squared
        )
        tame = ~isolated(problem, self._scan.tallies[rows], np.zeros(len(rows)), _ASSUMED_CLUSTERS, rng)
        self.lonely[rows[~tame]] |= not self.sweeps
        problem = Problem(problem.points[tame], problem.weights[tame], options.squared)
        limits = options.max_clusters or FIRST_SWEEP, options.max_clusters or MOST_AUTOMATIC
        sweep = Sweep.of(problem, counts[tame], *limits, rng)
        self.sweeps.append((sweep, rows[tame]))
        partitions = [
            (found.labels, apart) for found, apart in zip(sweep.solutions, sweep.apart, strict=True)
        ]
        return compact_groups(
            points[tame], counts[tame], partitions, int((self.lonely | self.far).sum())
        ), rows[tame]


def _unresolved(sample: Sample, geometry: Geometry) -> list[int]:
    """Return the variables whose spikes the grid loses, if others remain. Their gaps are the grid's doing."""
    heights = np.ptp(geometry.layout.unflatten(sample.values), axis=2)
    lost = np.mean(heights < _RESOLVED * np.ptp(sample.extremes, axis=2), axis=0) > _FEW_LOST
    return np.flatnonzero(lost).tolist() if geometry.scales[~lost].any() else []


def _coordinates(vectors: Floats, usual: Mask, rng: np.random.Generator) -> Floats:
    """Return the vectors on the leading axes of the `usual` ones, in a unit of their own size."""
    some = vectors[usual][:: np.count_nonzero(usual) // 512 + 1]
    unit = np.abs(some).max() or 1.0
    axes, variances = principal_axes((some - some.mean(axis=0)) / unit, _AXES, rng)
    return np.asarray(vectors @ (axes[: max(1, np.count_nonzero(variances > 1e-12 * variances[0]))].T / unit))
