"""Tell which curves lack values that they should have. A run that ended normally lacks none after its end."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, cut
from funcclust.curves.endings import EndRule, Tails
from funcclust.curves.geometry import Geometry
from funcclust.curves.prepared import CACHED_BYTES, rows_in
from funcclust.curves.record import EARLY, TIME, UNJUDGED, Record
from funcclust.curves.sample import Sample
from funcclust.curves.source import Layout
from funcclust.curves.traits import WrittenRuns


class Shortfall(NamedTuple):
    """What each curve lacks."""

    partial: Mask
    ending: Integers
    last_point: Integers  # Of a curve that stops early, before its window ends; -1 for the others.


@dataclass(frozen=True, eq=False)
class Completeness:
    """Judges curves by how the fitted ones ended, unless they bring their own ending."""

    geometry: Geometry
    rule: EndRule

    @classmethod
    def of(cls, sample: Sample, geometry: Geometry) -> "Completeness":
        layout, weights = geometry.layout, sample.weights
        # The sample favours rare clusters, and the rule goes by what most runs do.
        even = np.random.default_rng(0).random(len(weights)) * weights.max(initial=0) < weights
        rows, has_gaps = np.flatnonzero(even), bool(np.isnan(sample.values.sum()))
        spans = cut(len(rows) or 1, rows_in(CACHED_BYTES, layout))
        tails = Tails.join([_tails(sample.values[rows[slice(*span)]], layout, has_gaps) for span in spans])
        return cls(geometry, EndRule.of(tails, grid_end=float(layout.grid.x.max())))

    def judge(self, raw: Floats, record: Record | None) -> Shortfall:
        layout, partial = self.geometry.layout, self.geometry.is_partial(raw)
        last = np.full(len(raw), -1)
        if partial.any():
            last[partial] = self.geometry.early_ends(raw[partial])
        ending = np.full(len(raw), UNJUDGED) if record is None else record.ending.copy()
        by_level = self.rule.cut_off is not None
        if len(rows := np.flatnonzero((ending == UNJUDGED) & ((last >= 0) | by_level))):
            ending[rows] = self.rule.judge(_tails(raw[rows], layout, by_level))
        ending[ending == UNJUDGED] = TIME
        if len(rows := np.flatnonzero((last >= 0) & (ending != EARLY))):
            after = np.tile(layout.grid.x > layout.grid.x[last[rows], None], len(layout.variables))
            partial[rows], last[rows] = self.geometry.is_partial(np.where(after, 0, raw[rows])), -1
        return Shortfall(partial, ending, last)


def _tails(raw: Floats, layout: Layout, approach: bool) -> Tails:
    runs = WrittenRuns.on(layout.grid.x, layout.unflatten(raw))
    return Tails.of(runs.times, runs.values, None, approach)
