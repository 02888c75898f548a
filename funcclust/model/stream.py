"""What a model keeps so that more curves can join it."""

from dataclasses import dataclass, replace

import numpy as np

from funcclust.core.compiled.threads import Threads
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.source import Layout
from funcclust.model.coreset import CurveCoreset
from funcclust.model.options import FitOptions
from funcclust.model.scan import Scan


@dataclass(frozen=True, eq=False)
class Stream:
    """The whole state of one pass over the curves.

    Each step returns a new state, so a block that raises an error leaves the model as it was.
    """

    layout: Layout
    options: FitOptions
    seed: int  # With `n_seen`, it fixes every later draw.
    n_seen: int = 0
    kept: CurveCoreset | None = None
    pending: tuple[CurveCoreset, ...] = ()  # Small blocks, as they came, until there are enough to summarise.
    # The curves on which regimes are sought, of all but the pending ones. None if `kept` must serve.
    scan: Scan | None = None

    @classmethod
    def start(cls, first: list[SourceCurves], options: FitOptions, rng: np.random.Generator) -> "Stream":
        """Return an empty stream, once the options are known to suit its `first` curves."""
        options.check(first[0].layout)
        return cls(first[0].layout, options.learned(first), int(rng.integers(2**63)))

    @property
    def n_usable(self) -> float:
        """The number of curves so far that have values and a weight."""
        return float(self.coreset().tallies[:, 0].sum())

    def with_options(self, options: FitOptions) -> "Stream":
        """Return the stream under new options. Only what is compared cannot change."""
        if options.view != (before := self.options.asked_view):
            raise ValueError(
                f"The curves so far were compared by {before.of_what('the curves')}. Keep the parameters "
                "that say what is compared, or call fit to start again."
            )
        return replace(self, options=replace(options, view=self.options.view))

    def coreset(self) -> CurveCoreset:
        """Return everything seen so far."""
        return CurveCoreset.join([part for part in (self.kept, *self.pending) if part is not None])

    def scanned(self, threads: Threads) -> Scan:
        """Return the scan of everything seen so far."""
        parts = [self.scan or Scan.of(self.kept, 0, threads)] if self.kept else []
        if waiting := [part for part in self.pending if len(part)]:
            parts.append(Scan.of(CurveCoreset.join(waiting), self.n_seen - sum(map(len, waiting)), threads))
        return Scan.join(parts)

    def key(self, purpose: int) -> list[int]:
        """Return the seed of a step taken now."""
        return [self.seed, self.n_seen, purpose]
