"""Pass over a source block by block. The runner decides where the blocks are mapped and merged."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np

from funcclust.arrays import Array, Floats, Integers, Mask, Span
from funcclust.core.compiled.threads import SERIAL, Threads
from funcclust.curves.gaps import usable
from funcclust.curves.prepared import Curves, SourceCurves
from funcclust.curves.sample import joined_names
from funcclust.fit.routes.runner import Runner
from funcclust.fit.routes.stream import SUMMARISING, add_coreset, merge_coresets, summarise_block
from funcclust.fit.steps.condense import sample_quota
from funcclust.fit.steps.refine import Passes
from funcclust.fit.steps.stats import ClusterStats, Members, Placed, count_undecided
from funcclust.model.clustering import Clustering, Clusters, FittedRuns
from funcclust.model.coreset import CurveCoreset
from funcclust.model.scan import Scan
from funcclust.model.stream import Stream

_LEAST_FACILITIES = 4096  # The blocks share this many, so that few blocks give no coarser a coreset.
MOST_STEPS = 7  # Each step of the centres reads every block again.

CountedCoreset = tuple[CurveCoreset, int]  # A coreset, and the number of curves that were read.
BlockRuns = tuple[Integers, Array | None]  # The labels of a block's curves, and their names.
PassResult = tuple[ClusterStats, Members, list[BlockRuns]]


class Progress:
    """A listener to a fit in blocks. A command overrides it to show progress, and to save checkpoints."""

    resume: tuple[int, CountedCoreset] | None = None  # What `summarised` was told before an interruption.

    def summarised(self, n_blocks: int, summed: CountedCoreset) -> None:
        """Note that the first pass has come this far."""

    def refined(self, n_blocks: int) -> None:
        """Note that a later pass has come this far."""


def summarise_blocks(stream: Stream, runner: Runner, progress: Progress) -> Stream:
    """Return the stream after one more pass, or two if regimes are sought."""
    options, key, size = stream.options, stream.key(SUMMARISING), _LEAST_FACILITIES // len(runner.blocks)

    def summarise(curves: SourceCurves, number: int) -> CountedCoreset:
        return summarise_block(curves, options, [*key, number, 1], SERIAL, 1, size), len(curves)

    def merge(parts: list[CountedCoreset], number: int) -> CountedCoreset:
        merged = merge_coresets([coreset for coreset, _ in parts], options, [*key, number, 2], SERIAL)
        return merged, sum(n_curves for _, n_curves in parts)

    def draw(curves: SourceCurves, number: int) -> Scan:
        # Blocks that are read from files do not know how many curves came before them.
        return Scan.of(curves, curves.first_number or number * len(curves), SERIAL, options.names)

    def scan() -> Scan:
        return runner.fold(draw, lambda parts, _: Scan.join(parts), None, lambda n, _: progress.refined(n))

    coreset, n_curves = runner.fold(summarise, merge, progress.resume, progress.summarised)
    return add_coreset(stream, coreset, n_curves, SERIAL, scan)


@dataclass(eq=False)
class BlockPasses(Passes):
    """Passes that read every block. Any of them may be the last, so each also gathers the members."""

    runner: Runner
    n_curves: int
    seed: int
    keep_runs: bool
    progress: Progress
    threads: Threads = SERIAL  # Those that share the work within a block, if there is only one.
    _runs: list[BlockRuns] = field(init=False)
    stats: ClusterStats = field(init=False)
    _members: Members = field(init=False)

    least_gain = 5e-4

    def measure(self, clusters: Clusters, order: Integers, n_at_hand: int) -> ClusterStats:
        quota = sample_quota(clusters, self.n_curves, n_at_hand)
        seed, keep_runs, threads = self.seed, self.keep_runs, self.threads  # Workers must not be sent `self`.

        def work(curves: SourceCurves, number: int) -> PassResult:
            curves = curves.under(clusters.view)
            stats, placed = ClusterStats.of(curves, clusters, threads)
            members = Members.of(curves, clusters, placed, quota, [seed, number, 1])
            return stats, members, [(placed.labels, curves.own_names())] if keep_runs else []

        def join(parts: list[PassResult], number: int) -> PassResult:
            stats, members, runs = map(list, zip(*parts, strict=True))
            return ClusterStats.join(stats), Members.join(members, [seed, number, 2]), [*chain(*runs)]

        self._clusters = clusters
        vars(self).pop("_members", None)  # The sample of the last pass makes room for that of this one.
        found = self.runner.fold(work, join, report=lambda done, _: self.progress.refined(done))
        self.stats, self._members, self._runs = found
        return self.stats

    def members(self) -> tuple[Members, float]:
        return self._members, self.stats.cost

    def at_hand(self) -> tuple[Curves, Placed]:
        clusters, members = self._clusters, self._members
        # The curves nearest to the centres stand for no weight in the sample, but are the best medoids.
        weights = np.maximum(members.sample.weights, 1e-9 * members.sample.weights.max())
        sample, placed = replace(members.sample, weights=weights), replace(members.sampled, weights=weights)
        return SourceCurves.of_sample(sample, clusters.layout, clusters.view), placed

    def with_runs(self, found: Clustering) -> Clustering:
        """Add what is known of each run. If some are partial, one more pass finds which are undecided."""
        flags, counts = list[Mask](), np.zeros((found.n_clusters, 2))
        if found.tallies[:, 1].any():
            judge = partial(_undecided, found=found, threads=self.threads)
            for done, (some, more) in enumerate(self.runner.each(judge), 1):
                flags, counts = flags + [some] * self.keep_runs, counts + more
                self.progress.refined(done)
        if not self.keep_runs:
            return replace(found, undecided=counts)
        labels, names = zip(*self._runs, strict=True)
        stopped, undecided = np.hstack(flags) if flags else np.zeros((2, self.n_curves), bool)
        runs = FittedRuns(np.concatenate(labels), stopped, undecided, _all_names(labels, names))
        return replace(found, undecided=counts, runs=runs)


def _all_names(labels: tuple[Integers, ...], names: tuple[Array | None, ...]) -> Array | None:
    """Return the names of the curves of all blocks. A block without any gets the numbers of its rows."""
    if all(some is None for some in names):
        return None
    numbers = np.split(np.arange(sum(map(len, labels))), np.cumsum([len(some) for some in labels])[:-1])
    return joined_names([rows if some is None else some for rows, some in zip(numbers, names, strict=True)])


def _undecided(curves: SourceCurves, number: int, found: Clustering, threads: Threads) -> tuple[Mask, Floats]:
    def is_partial(span: Span) -> Mask:
        return found.geometry.is_partial(raw := curves.raw(slice(*span))) & usable(raw, found.layout)

    return count_undecided(curves, np.concatenate(threads.map(is_partial, curves.spans())), found, threads)
