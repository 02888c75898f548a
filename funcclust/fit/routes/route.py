"""The three routes. Each reaches the curves in its own way, and offers a method the same operations."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from funcclust.arrays import Floats
from funcclust.core.compiled.threads import Threads
from funcclust.curves.packed import PACKED_FROM
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.view import View
from funcclust.fit.routes.blocks import MOST_STEPS, BlockPasses, Progress, summarise_blocks
from funcclust.fit.routes.memory import fit_curves
from funcclust.fit.routes.runner import LocalRunner, Runner
from funcclust.fit.routes.stream import SUMMARISING, summarise_block
from funcclust.fit.steps.condense import OWN_CORESET
from funcclust.fit.steps.refine import refine
from funcclust.model.assigners import Assigner
from funcclust.model.clustering import Clustering
from funcclust.model.coreset import CurveCoreset
from funcclust.model.options import FitOptions
from funcclust.model.scan import Scan
from funcclust.model.stream import Stream

_TRIES = 3


@dataclass(eq=False)
class Route(ABC):
    """The curves of one fit. `stream` holds their layout, the options, and any summary made so far."""

    stream: Stream
    threads: Threads

    @abstractmethod
    def scan(self) -> Scan:
        """Draw the curves on which regimes are sought."""

    @abstractmethod
    def around_centers(self, start: Floats | None) -> Clustering:
        """Minimise the objective, from these centres or else from a search for the given k."""

    @abstractmethod
    def passes(self, view: View) -> BlockPasses:
        """Return a way to read all curves again and again."""

    def finish(self, found: Clustering) -> tuple[Stream, Clustering]:
        """Return the stream that more curves can join, and the result."""
        return self.stream, found


@dataclass(eq=False)
class MemoryRoute(Route):
    """Curves that can be read at will."""

    curves: SourceCurves

    @property
    def _packs_all(self) -> bool:
        """A few wide curves are packed sooner than they are summarised, and in less room."""
        return PACKED_FROM / (8 * self.curves.layout.size) < len(self.curves) <= OWN_CORESET

    def scan(self) -> Scan:
        scan = Scan.of(self.curves, 0, self.threads, self.stream.options.names)
        if self.stream.options.names or not self._packs_all:  # Packed curves can be scanned again.
            self.stream = replace(self.stream, scan=scan)
        return scan

    def around_centers(self, start: Floats | None) -> Clustering:
        return fit_curves(self.curves, self.stream.options, self.stream.seed, self.threads, start)[0]

    def passes(self, view: View) -> BlockPasses:
        runner = LocalRunner([lambda: self.curves], self.threads)
        return BlockPasses(runner, len(self.curves), self.stream.seed, True, Progress(), self.threads)

    def finish(self, found: Clustering) -> tuple[Stream, Clustering]:
        stream, curves = self.stream, self.curves
        if found.coreset is not None:
            kept = found.coreset
        elif self._packs_all:
            parts = curves.map(lambda part: CurveCoreset.of_usable(part, probe=False).packed(), self.threads)
            kept = replace(CurveCoreset.join(list(parts)), rounding=curves.noise(np.arange(len(curves))))
        else:
            kept = summarise_block(curves, stream.options, stream.key(SUMMARISING), self.threads)
        return replace(stream, n_seen=len(curves), kept=kept), found


@dataclass(eq=False)
class BlockRoute(Route):
    """Blocks that a runner reads. One pass summarises them, and further passes refine the clusters."""

    runner: Runner
    n_curves: int
    keep_runs: bool = True
    progress: Progress = field(default_factory=Progress)

    def scan(self) -> Scan:
        self._summarise()
        return self.stream.scanned(self.threads)

    def around_centers(self, start: Floats | None) -> Clustering:
        self._summarise()
        options = self.stream.options
        # Medoids are picked from the whole source, near the medians.
        objective = "kmedian" if options.objective == "kmedoids" else options.objective
        thorough = options.n_basis is None
        rough, assigner = _fit_coreset(self, replace(options, objective=objective), start, thorough)
        assigner = assigner.moved(rough.centers, np.arange(rough.n_clusters))
        clusters = replace(rough.light(), options=options, assigner=assigner)
        passes = self.passes(clusters.view)
        found = passes.with_runs(refine(clusters, rough.weights, passes, MOST_STEPS, self.threads))
        kept = {name: getattr(rough, name) for name in ("coreset", "known_projection", "fingerprints")}
        return replace(found, **kept)

    def passes(self, view: View) -> BlockPasses:
        return BlockPasses(self.runner, self.n_curves, self.stream.seed, self.keep_runs, self.progress)

    def _summarise(self) -> None:
        if not self.stream.n_seen:
            self.stream = summarise_blocks(self.stream, self.runner, self.progress)
            self.stream.options.check_enough(self.stream.n_usable)


@dataclass(eq=False)
class CoresetRoute(Route):
    """A stream or a merge, of which only the coreset is left."""

    def __post_init__(self) -> None:
        if not len(self.stream.coreset()):
            raise ValueError(
                f"None of the {self.stream.n_seen} curves so far can be used: they have no weight, or no "
                "values."
            )

    def scan(self) -> Scan:
        return self.stream.scanned(self.threads)

    def around_centers(self, start: Floats | None) -> Clustering:
        return _fit_coreset(self, self.stream.options, start, thorough=False)[0]

    def passes(self, view: View) -> BlockPasses:
        members: Any = self.stream.coreset().members_under(view)
        runner = LocalRunner([lambda: members], self.threads)
        return BlockPasses(runner, self.stream.n_seen, self.stream.seed, False, Progress())

    def finish(self, found: Clustering) -> tuple[Stream, Clustering]:
        is_reduced = self.stream.coreset().tallies[:, 0].max() > 1
        return self.stream, replace(found, estimated=True, undecided=None) if is_reduced else found


def _fit_coreset(
    route: Route, options: FitOptions, start: Floats | None, thorough: bool
) -> tuple[Clustering, Assigner]:
    stream, coreset = route.stream, route.stream.coreset()
    n_clusters = options.n_clusters and min(options.n_clusters, len(coreset))
    # Facilities blur which of several near optima is the best, and are cheap to search again.
    n_tries = _TRIES if n_clusters and coreset.tallies[:, 0].max() > 1 and thorough else 1
    fits = [
        fit_curves(coreset, replace(options, n_clusters=n_clusters), stream.seed + i, route.threads, start)
        for i in range(n_tries)
    ]
    found, assigner = min(fits, key=lambda fit: fit[0].inertia)
    return replace(found, options=options, n_seen=stream.n_seen, coreset=coreset, seed=stream.seed), assigner
