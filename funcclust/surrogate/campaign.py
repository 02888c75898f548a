"""Match the runs with their inputs, and note how far each went and how it ended."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from funcclust.analysis.explaining import table_of_inputs
from funcclust.analysis.measuring import measure
from funcclust.analysis.outcomes import explain
from funcclust.analysis.tolerance import labels_of
from funcclust.analysis.verdicts import Doubt, Evidence
from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.curves.angles import Angle
from funcclust.curves.grid import first_and_last
from funcclust.curves.prepared import SourceCurves
from funcclust.curves.record import EARLY, TIME
from funcclust.curves.replicates import distinct_rows
from funcclust.curves.stops import own_ends
from funcclust.io.inputs.columns import aimed_rows
from funcclust.io.inputs.join import BY_POSITION, has_id_column, matched
from funcclust.surrogate.border import Border
from funcclust.surrogate.ends import true_ends
from funcclust.surrogate.fates import Fates
from funcclust.surrogate.space import InputSpace
from funcclust.words import counted, percent, titled

FEWEST_DESIGNS = 8


class Regimes(NamedTuple):
    """What a clustering, or the user, says of each run."""

    labels: Integers  # It is -1 for a run that is wild or undecided.
    wild: Mask
    titles: tuple[str | int, ...]
    notes: list[str]

    @classmethod
    def of(cls, given: Any, curves: SourceCurves) -> "Regimes":
        """Read a fitted clustering, or a label for each run. Among numbers, an extreme one is never wild."""
        names, wild = curves.names(slice(None)), np.zeros(len(curves), bool)
        if not hasattr(given, "clustering_"):
            told = pd.Series(labels_of(given, names, "regimes"))
            labels, found = pd.factorize(told.where(~told.isin([-1, ""])).convert_dtypes(), sort=True)
            return cls(labels, wild, tuple(t if isinstance(t, int) else str(t) for t in found.tolist()), [])
        clustering = given.clustering_
        if len(curves.layout.grid) == 1:
            labels = labels_of(given, names, "regimes")
        else:
            runs = given.assign(curves.source)
            wild = (runs["outlier"].values != "") | np.isin(runs["curve"], clustering.trimmed)
            labels = np.where(wild | (runs["candidates"].values != ""), -1, runs["cluster"].values)
        titles = tuple(name or i for i, name in zip_longest(range(clustering.n_clusters), clustering.names))
        defined = clustering.tree and len(titles) > 1 and len(clustering.layout.grid) > 2
        meanings = zip(titles, clustering.tree.definitions if defined else (), strict=False)
        return cls(labels, wild, titles, [f"Regime {title}: {meaning}." for title, meaning in meanings])


@dataclass(frozen=True, eq=False)
class Campaign:
    """Runs with their inputs, in random order. A run that failed may have no values."""

    points: Floats
    values: Floats  # (n_runs, n_variables, n_points), with the angles unwrapped.
    names: Array
    places: Integers  # In the order in which the runs were given.
    groups: Integers  # The runs of a group are held out together.
    regimes: Integers
    wild: Mask
    ends: Floats  # As `true_ends` gives them.

    def take(self, rows: Mask | Integers) -> "Campaign":
        return Campaign(*(each[rows] for each in vars(self).values()))

    @property
    def has_values(self) -> Mask:
        return np.asarray((~np.isnan(self.values)).sum(axis=2).max(axis=1) >= min(2, self.values.shape[2]))


class Launched(NamedTuple):
    """The inputs of the runs that were launched, by run."""

    table: pd.DataFrame
    rows: Integers  # The position of each run among the curves, or -1 if it left none.
    space: InputSpace
    groups: Integers
    notes: list[str]


def launched(inputs: Any, X: Any, curves: SourceCurves, run: str | list[str] | None) -> Launched:
    """Match the runs with their rows. Rows without a curve count as failures if they form a region."""
    names, raw = curves.names(slice(None)), curves.raw(slice(None))
    given, run = table_of_inputs(inputs, X, names, run)
    # Without an id, a column that happens to hold 0 to n - 1 must not reorder the rows.
    has_ids = run or curves.source.named or has_id_column(given)
    if not has_ids and given.index.equals(pd.RangeIndex(len(names))):
        given, run = given.assign(**{BY_POSITION: names}), BY_POSITION
    table, joined, ids = matched(given, names, run)
    rows = np.flatnonzero(joined.rows >= 0)
    headers = [name for name in given if name not in ids]
    space, ignored, groups = InputSpace.of(table, headers, raw[rows])
    check_size(len(distinct_rows(space.encode(space.read(table)))[0]))
    lost = given.iloc[list(joined.unmatched_rows.values())].set_axis(list(joined.unmatched_rows))
    lost = lost.drop(columns=ids).dropna(subset=space.names)
    if 0 < len(lost) < len(table):
        every, padded = pd.concat([table, lost]), np.append(rows, [-1] * len(lost))
        wider = InputSpace.of(every, headers, np.where(padded[:, None] < 0, np.nan, raw[padded]))
        if Border.if_any(wider[0].encode(wider[0].read(every)), padded < 0):
            table, rows = every, padded
            space, ignored, groups = wider
    left_out = {
        "Runs without inputs": names[joined.rows < 0],
        "Columns not used": [f"{name} ({why})" for name, why in ignored.items()],
    }
    return Launched(table, rows, space, groups, titled(left_out))


def check_size(n_designs: int) -> None:
    if n_designs < FEWEST_DESIGNS:
        raise ValueError(
            f"A surrogate needs at least {FEWEST_DESIGNS} usable runs with different inputs, and there "
            f"{'is' if n_designs == 1 else 'are'} {n_designs}."
        )


def gathered(
    runs: Launched, curves: SourceCurves, regimes: Regimes, seed: int
) -> tuple[Campaign, Fates, list[tuple[float, float] | None], list[str]]:
    """Return the campaign, the fates of its runs, the turn that each angle spans, and notes."""
    layout = curves.layout
    order = np.random.default_rng(seed).permutation(len(runs.rows))  # Kernels are tuned on the first runs.
    table, rows = runs.table.iloc[order], runs.rows[order]
    points = runs.space.encode(runs.space.read(table))
    names = np.array(table.index.tolist())
    values = _without_round_off(layout.unflatten(curves.raw(slice(None)))[rows].astype(float))
    values[(rows < 0)[:, None, None] | np.isinf(values)] = np.nan
    turns = [_unwrap(values[:, variable]) for variable in range(values.shape[1])]
    labels = np.where(rows < 0, -1, regimes.labels[rows])
    wild = regimes.wild[rows] & (rows >= 0)
    ends = np.full(len(rows), np.nan)
    campaign = Campaign(points, values, names, order, runs.groups[order], labels, wild, ends)
    good = campaign.has_values
    check_size(len(distinct_rows(points[good])[0]))

    measured = measure(curves.source, None, lambda *_: None)
    evidence = Evidence(measured, measured.endings("auto"), 1)  # The row -1 is that of a run without a curve.
    reaches = [[evidence.reach(j, sign) for sign in (-1, 1)] for j in range(values.shape[1])]
    reached, bounds, doubts = np.array(reaches).transpose(2, 3, 0, 1)[:, rows]
    endings = evidence.endings[rows[good]]
    last = first_and_last(layout.times_seen(values[good]))[1]
    # The longest runs are whole by that rule, whatever stopped them.
    own = own_ends(values[good], last) & (last < np.quantile(last, 0.95, method="lower"))
    natural = own | ~np.isin(endings, [EARLY, TIME])
    ends[good] = true_ends(points[good], last, measured.record.end[rows[good]], natural, layout.grid)
    failed = ~good
    # If nearly all runs stop at their own times, that is no failure.
    failed[good] = (endings == EARLY) & ~own & (np.mean(endings == EARLY) < 0.8)

    whole = (doubts == Doubt.NONE) & (bounds == reached)
    extremes = reached * [-1, 1]
    failures = _failures(table[runs.space.names], failed)
    fates = Fates(names, points, labels, regimes.titles, failed, extremes, whole, aimed_rows(table), failures)
    notes = runs.notes + titled({"Runs without usable values": np.sort(names[~good])})
    return campaign, fates, turns, notes + ([failures] if failures else []) + regimes.notes


def _failures(table: pd.DataFrame, failed: Mask) -> str:
    if not failed.any():
        return ""
    rules = explain(failed, table.reset_index(drop=True)).rules
    where = ", or ".join(rule.premise for rule in rules if rule.cluster)
    told = f"{counted(int(failed.sum()), 'run')} failed ({percent(failed.mean())})"
    return f"{told}. Runs fail where {where}." if where else f"{told}, and no simple rule says where."


def _unwrap(values: Floats) -> tuple[float, float] | None:
    """Unwrap one variable in place if it is an angle, and return the ends of the turn in which it came."""
    if (angle := Angle.of(values)) is None:
        return None
    half = angle.turn / 2
    low = half * np.round((np.nanmin(values) + np.nanmax(values)) / 2 / half) - half
    values[:] = angle.unwrapped(values)
    return float(low), float(low + angle.turn)


def _without_round_off(values: Floats) -> Floats:
    """Make a variable the same in all runs if it differs only in its last digits, as a conserved sum does."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    same = np.fmax.reduce(high - low, axis=1) <= 1e-13 * np.fmax.reduce(abs(high), axis=1)
    return np.where(same[:, None] & ~np.isnan(values), low, values) if same.any() else values
