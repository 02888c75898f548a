"""Count the runs that pass a limit, and say how sure that count is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from funcclust.analysis.bounds.arguments import fraction
from funcclust.analysis.bounds.intervals import share_intervals
from funcclust.analysis.measuring import EDITED, measure
from funcclust.analysis.outcomes import explain
from funcclust.analysis.rules.explanation import Explanation
from funcclust.analysis.tolerance import Launched, Wilks, labels_of, launched_runs
from funcclust.analysis.verdicts import Bounds, Doubt, Evidence, Limit, Verdicts, limits_of
from funcclust.arrays import Floats, Integers
from funcclust.curves.record import CUT_OFF, ENDING_NAMES
from funcclust.curves.source import Layout
from funcclust.curves.traits import WrittenRuns
from funcclust.words import counted, percent, some

EXCEEDED, UNDECIDED, WITHIN = "exceeded", "undecided", "within"
_REASONS = np.array(["", "no curve", "stops early", "has gaps", "cut off", "edited", "too short"], object)
_KEEPING_STOPS = 'To accept that level and not the early stops, pass curves.drop_vars("on_cut_off").'
_IF_NORMAL = 'If that is how they should end, pass ends="event" (--ends event).'


@dataclass(frozen=True, eq=False, repr=False)
class Exceedance(Verdicts):
    """How many runs exceed any of some limits. Make one with `funcclust.exceedance`.

    Attributes
    ----------
    share
        The share of all runs that were seen to exceed a limit.
    low, high
        The exact confidence interval of that share among all possible runs. `high` counts the undecided runs
        as if they had exceeded a limit.
    n_runs, n_exceeded, n_undecided
        The number of runs in all, of those that exceeded a limit, and of undecided ones. A run is undecided
        if it was not seen to pass a limit, nor seen to be safe. Runs that the inputs mark as ``aimed`` are
        only listed in `runs`.
    runs
        A table with one row for each run. It gives the ``verdict``, which is "exceeded", "undecided" or
        "within"; the ``time`` at which the run first crossed a limit; its peak or trough in each variable
        that has a limit; its ``ending``; and the ``reason`` why it is undecided.
    by_cluster
        A table of the same counts and shares for each cluster, or None if `by` was not given.
    """

    confidence: float
    by_cluster: pd.DataFrame | None
    _doubts: tuple[str, ...]
    _remarks: tuple[str, ...]
    _inputs: Launched | None
    share: float
    low: float
    high: float
    n_runs: int
    n_exceeded: int
    n_undecided: int

    @cached_property
    def explanation(self) -> Explanation | None:
        """Which inputs lead past the limits; None without inputs, or if all decided runs fare alike."""
        if self._inputs is None or not 0 < self.n_exceeded < self.n_runs - self.n_undecided:
            return None
        return explain(self, self._inputs[0], run=self._inputs[1], random_state=0)

    def sentences(self) -> list[str]:
        """Return the result in words."""
        told = [
            f"{self.n_exceeded:,} of {counted(self.n_runs, 'run')} ({percent(self.share)}) "
            f"{'has' if self.n_exceeded == 1 else 'have'} {' or '.join(map(str, self.limits))}. The "
            f"{percent(self.confidence)} interval of that share is {percent(self.low)} to "
            f"{percent(self.high)}."
        ]
        if self.n_undecided:
            told.append(f"Its upper end counts {counted(self.n_undecided, 'undecided run')}.")
        told += self._doubts
        if self.explanation is not None:
            told += self.explanation.sentences()
        if self.by_cluster is not None and len(self.by_cluster) > 1 and self.n_exceeded:
            rows = self.by_cluster[self.by_cluster["n_exceeded"] > 0].nlargest(8, "share")
            shares = (
                f"{row.n_exceeded:,} of {row.n_runs:,} in cluster {row.Index}"
                + (f" ({row.name})" if getattr(row, "name", "") else "")
                for row in rows.itertuples()
            )
            told.append(f"By cluster: {', '.join(shares)}.")
        return [*told, *self._remarks]

    def to_dict(self) -> dict[str, Any]:
        """Return the figures, without the table of runs."""
        names = ("confidence", "share", "low", "high", "n_runs", "n_exceeded", "n_undecided")
        clusters = [] if self.by_cluster is None else self.by_cluster.reset_index().to_dict("records")
        causes = [] if self.explanation is None else self.explanation.sentences()
        told = {"limits": list(map(str, self.limits)), "by_cluster": clusters, "causes": causes}
        return told | {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return " ".join(self.sentences())


def exceedance(
    X: Any,
    above: Bounds = None,
    below: Bounds = None,
    *,
    grid: Any = None,
    by: Any = None,
    inputs: Any = None,
    run: str | list[str] | None = None,
    confidence: float = 0.95,
    ends: str = "auto",
) -> Exceedance:
    """Count the runs that go strictly above or below a limit at any time.

    A run is within a limit only if all its values are, none is missing, and it ended normally. Otherwise it
    has crossed, or it is undecided. For curves from `funcclust.read`, every row of the files counts, whatever
    the grid has lost. Outliers count like any other run.

    Parameters
    ----------
    X, grid
        Curves in any form that the estimators take.
    above, below
        The upper and the lower limits, as a mapping such as ``{"T_K": 1477}``. A plain number will do if
        there is only one variable.
    by
        The cluster of each run, such as ``model.labels_``, to get the counts for each cluster too.
    inputs, run
        The table of all runs that were launched, with its id column if that is unclear. A row without a
        curve is undecided, and the result says which inputs lead past the limits.
    ends
        "event" if it is normal for a run to end before the others, and "early" if it never is. With "auto",
        each run has the ``ending`` that came with it, or else the one that the curves show.

    Examples
    --------
    >>> exceedance([[0, 2, 4], [0, 1, 1], [0, 1, np.nan]], above=3, grid=[0, 10, 20]).runs["verdict"].tolist()
    ['exceeded', 'within', 'undecided']
    """
    fraction("confidence", confidence)

    def crossings(runs: WrittenRuns, layout: Layout) -> Floats:
        asked = limits_of(layout, above, below)
        levels = [(layout.variables.index(each.variable), each.value, each.side) for each in asked]
        return np.array([runs.first_crossing(*each) for each in levels])

    runs = measure(X, grid, crossings)
    limits, layout = limits_of(runs.layout, above, below), runs.layout
    launched, absent, random = launched_runs(runs.names, inputs, X, run)
    evidence = Evidence(runs, runs.endings(ends), len(absent))
    table = pd.DataFrame(index=pd.Index([*runs.names, *absent] if absent else runs.names, name="curve"))
    passed, doubts, times = np.zeros(len(table), bool), np.zeros(len(table), int), np.hstack(runs.parts)
    extremes, beside = {}, []
    for limit, crossed in zip(limits, times, strict=True):
        reached, bounds, doubt = evidence.reach(layout.variables.index(limit.variable), limit.sign)
        wilks, level = Wilks.of(bounds[random], doubt[random], 0.95, 0.95), limit.sign * limit.value
        doubt[(doubt == Doubt.NONE) & (bounds > level)] = Doubt.EDITED
        # A run that ended before another first crossed might have crossed too, had it gone on.
        on_clock = crossed * np.nan_to_num(runs.record.stretched, nan=1)
        short = (doubt == Doubt.NONE) & (reached <= level) & (evidence.clock_ends < np.fmax.reduce(on_clock))
        doubt[short] = Doubt.SHORTER
        passed, doubts = passed | (reached > level), np.where(doubts, doubts, doubt)
        extremes[limit.column] = limit.sign * reached
        beside += [] if short.any() else [_beside(limit, wilks, evidence)]
    doubts[passed], first = Doubt.NONE, np.fmin.reduce(times)
    if by is not None:
        table["cluster"] = evidence.padded(labels_of(by, runs.names), -1)
    table = table.assign(
        verdict=np.select([passed, doubts == Doubt.NONE], [EXCEEDED, WITHIN], UNDECIDED),
        time=layout.grid.times_at(evidence.padded(first)),
        **extremes,
        ending=evidence.padded(ENDING_NAMES[evidence.endings], "early"),
        reason=_REASONS[doubts],
    )
    clusters = None
    if by is not None:
        groups = table[random & (table["cluster"] != -1)].groupby("cluster")["verdict"]
        clusters = pd.DataFrame([_counts(each, confidence) for _, each in groups], groups.size().index)
        if any(names := getattr(getattr(by, "clustering_", None), "names", ())):
            clusters["name"] = np.array(names)[clusters.index]
    reservations = list(_doubts(doubts * random, table.index, evidence))
    if len(aimed := passed[~random]):
        reservations.append(
            f"That leaves out {counted(len(aimed), 'aimed run')}, since aimed runs are no random sample. "
            f"Past a limit among those: {aimed.sum():,}."
        )
    counts, remarks = _counts(table["verdict"][random], confidence), (*_remarks(first, evidence), *beside)
    return Exceedance(limits, table, confidence, clusters, tuple(reservations), remarks, launched, **counts)


def _doubts(doubts: Integers, names: pd.Index, evidence: Evidence) -> Iterator[str]:
    """Say why the undecided runs are so, and what would decide them."""
    for doubt in np.unique(doubts[doubts != Doubt.NONE]):
        rows = np.flatnonzero(doubts == doubt)
        runs, named = counted(len(rows), "run"), some(names[rows])
        end = _when(np.fmin.reduce(evidence.clock_ends[rows]), evidence) if doubt == Doubt.SHORTER else ""
        yield {
            Doubt.NO_CURVE: f"{runs} left no curve: {named}.",
            Doubt.STOPPED: f"{runs} stopped early, and might have crossed later: {named}. {_IF_NORMAL}",
            Doubt.GAPS: f"{runs} had missing values: {named}.",
            Doubt.CUT_OFF: f"{runs} ended at one level on the way to the limit, as a failing solver can. "
            + (_KEEPING_STOPS if Doubt.STOPPED in doubts else _IF_NORMAL),
            Doubt.EDITED: f"{runs} could not be judged. {EDITED}",
            Doubt.SHORTER: f"{runs} stayed within the limit up to {end}, but longer runs crossed it later.",
        }[Doubt(doubt)]


def _remarks(crossings: Floats, evidence: Evidence) -> Iterator[str]:
    runs, grid = evidence.runs, evidence.runs.layout.grid
    if not np.isnan(crossings).all():
        first, last = (grid.describe(float(pick(crossings))) for pick in (np.nanmin, np.nanmax))
        yield (
            f"The first crossing is at {first}."
            if first == last
            else f"First crossings range from {first} to {last}."
        )
    if count := int((evidence.endings == CUT_OFF).sum()):
        names = np.compress(evidence.headings != 0, runs.layout.variables)
        level = f" of {some(names)}" if len(names) else ""
        yield (
            f"{counted(count, 'run')} ended at one level{level}, which is taken as a normal cut-off. If "
            'it is none, pass ends="early" (--ends early).'
        )
    first_end, (start, end) = np.fmin.reduce(evidence.clock_ends), runs.record.span.T
    if (longer := runs.record.end - first_end > 0.05 * runs.record.duration).any():
        when = _when(first_end, evidence)
        yield f"Runs that end at {when} are judged up to then. Longer runs: {longer.sum():,}."
    if (longer := end - runs.grid_ends > 0.01 * (end - start)).any():
        yield (
            f"The grid ends at {grid.describe(runs.grid_ends[longer].min())}, and leaves out the ends of "
            f"{counted(int(longer.sum()), 'run')}, which count here: {some(runs.names[longer])}."
        )


def _when(end: float, evidence: Evidence) -> str:
    stretched = np.isfinite(evidence.runs.record.stretched).any()
    return f"a duration of {end:.5g}" if stretched else evidence.runs.layout.grid.describe(end)


def _beside(limit: Limit, wilks: Wilks, evidence: Evidence) -> str:
    """Set Wilks's 95/95 limit beside one of the user's."""
    if wilks.reason:
        return f"Wilks's 95/95 limit of {limit.variable} is not known. {wilks.reason}"
    side = "below" if limit.sign > 0 else "above"
    level = f"{limit.sign * wilks.level:,.7g} {limit.units}".rstrip()
    until = np.fmin.reduce(evidence.clock_ends)
    scope = "" if np.isnan(until) else f", up to {_when(until, evidence)}"
    return (
        f"With 95% confidence, {limit.variable} stays at or {side} {level} in 95% of all runs{scope} "
        "(Wilks's limit)."
    )


def _counts(verdicts: pd.Series, confidence: float) -> dict[str, Any]:
    n_runs = len(verdicts)
    n_exceeded, n_undecided = (int((verdicts == kind).sum()) for kind in (EXCEEDED, UNDECIDED))
    low, high = share_intervals([n_exceeded, n_runs - n_exceeded], confidence, may_join=[n_undecided, 0])
    shares = {"share": n_exceeded / n_runs, "low": float(low[0]), "high": float(high[0])}
    return {"n_runs": n_runs, "n_exceeded": n_exceeded, "n_undecided": n_undecided} | shares
