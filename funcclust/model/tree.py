"""The tree of regimes, and the walk down it that labels a run."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, cut
from funcclust.compare.distances.overlap import bridged
from funcclust.curves.gaps import inspect_rows, usable
from funcclust.curves.prepared import CACHED_BYTES, SourceCurves, rows_in
from funcclust.curves.source import Layout
from funcclust.curves.view import Viewed
from funcclust.model.assigners import Assigner
from funcclust.model.measures import Margin, Measure
from funcclust.words import cluster_title, percent

STABLE = 0.9  # A split is called stable if this share of the resamples find it again.
FAINT = 0.5  # A valley under this strength is not worth a mention.
_CONSULTED = 16  # A partial run is set against this many fitted runs, cut to its length.


class Ground(StrEnum):
    """Why the runs are split where they are."""

    VALLEY = "valley"
    ROUND = "round"  # A valley parts each round cluster of one side from each of the other.
    WINDOW = "window"  # The two sides share no span of time.
    NAMES = "names"  # The user's names draw the border.
    HALVING = "halving"  # Nothing marks the border. It only lets a user cut deeper.


class Previews(NamedTuple):
    """What a measure shows of runs that do not reach the end of its span. Each has a row for either side."""

    cut_short: Floats  # (2, n_lengths, n_runs): of fitted runs that were cut to even shares of the span.
    finished: Floats  # (2, 2): its range among the fitted runs that ended early of themselves, or NaN.


@dataclass(frozen=True, eq=False)
class Split:
    """Divides one node. The children of split `j` are the nodes ``2 j + 1``, below, and ``2 j + 2``."""

    parent: int
    measure: Measure
    threshold: float
    middles: tuple[float, float]  # The usual value on either side.
    share_above: float
    ground: Ground
    strength: float  # Above 1, a valley is wide and empty enough to part regimes.
    stability: float  # For a border of the user's, the share of named runs that the other ones predict.
    previews: Previews | None = None

    def judge(self, values: Floats, seen: Mask | None) -> tuple[Floats, Mask]:
        """Return how clearly each run is below or above, from -1 to 1, and which runs cannot be decided."""
        above = values > self.threshold
        with np.errstate(invalid="ignore", divide="ignore"):
            leeway = (values - self.threshold) / (np.take(self.middles, above * 1) - self.threshold)
        sides, doubtful = np.where(above, 1, -1) * np.fmin(np.fmax(abs(leeway), 1e-9), 1), np.isnan(values)
        if self.previews is not None and seen is not None:
            share = seen[:, slice(*self.measure.span)].mean(axis=1)
            low, high = self.previews.finished[above * 1].T
            rows = np.flatnonzero((share < 1) & ~((low <= values) & (values <= high)) & ~doubtful)
            votes = _votes(self.previews.cut_short, values[rows], share[rows], np.ptp(self.middles))
            doubtful[rows] = votes.min(axis=0) > 1
            voted = np.where(votes[1] * self.share_above > votes[0] * (1 - self.share_above), 1, -1)
            sides[rows] = voted * np.where(doubtful[rows], 1e-9, abs(sides[rows]))
        sides[np.isnan(values)] = np.copysign(1e-9, self.share_above - 0.5)
        return sides, doubtful


def digest(raw: Floats) -> str:
    return hashlib.sha1(np.nan_to_num(raw, nan=np.inf).astype(np.float32).tobytes()).hexdigest()


def _votes(cut_short: Floats, values: Floats, seen: Floats, scale: float) -> Floats:
    """Count each side's runs among those most like each partial run, just shorter and just longer."""
    n_lengths = cut_short.shape[1]
    shorter = np.clip((seen * n_lengths).astype(int) - 1, 0, n_lengths - 2)
    known = np.concatenate([cut_short[:, shorter], cut_short[:, shorter + 1]], axis=2)
    distances = np.nan_to_num(abs(known - values[:, None]), nan=np.inf)
    # Runs that are as near but for rounding count too.
    reach = np.sort(np.hstack(list(distances)), axis=1)[:, _CONSULTED - 1] + scale / 1000
    return np.asarray((distances <= reach[:, None]).sum(axis=2))


@dataclass(frozen=True, eq=False, repr=False)
class Tree(Assigner):
    """The splits that part the regimes, followed by finer ones. Print it for an outline.

    Node 0 holds all runs. The first `k - 1` splits give `k` groups.
    """

    layout: Layout
    splits: list[Split]
    n_kept: int  # The splits that lead to the regimes.
    regimes: Integers  # The regime of each node at which a walk ends, and -1 for the others.
    shares: Floats  # The share of the runs in each node,
    fails: Mask  # and whether they all end early of themselves, while other runs go on.
    names: tuple[str, ...] = ()  # The user's name for each regime, or "".
    # The node of each partial run that the user named, by its `digest`. Its values might not lead there.
    pins: dict[str, int] = field(default_factory=dict)
    # If the nearest centre keeps the regimes, it places the partial runs: it reads all that they have.
    nearest: Assigner | None = None

    @property
    def follows_centers(self) -> bool:
        return self.nearest is not None

    def unlikeness(self, curves: Viewed) -> Floats:
        """Return squares whose ratio gives how clear the closest call on the way to each run's regime was."""
        nodes, clarity, _ = self.walk(curves.raw, self.n_kept)
        own = self.regimes[nodes][:, None] == np.arange(self.regimes.max() + 1)
        squares = np.where(own, np.square(1 - clarity[:, None]), 1.0)
        if self.nearest is not None and (gaps := inspect_rows(curves.raw, self.layout)[1]).any():
            squares[gaps] = self.nearest.unlikeness(curves.take(gaps))
        return squares

    def plausible(self, curves: Viewed) -> Mask | None:
        if self.nearest is not None:
            return None
        reached = self.walk(curves.raw, self.n_kept)[2]
        return np.asarray(reached @ (self.regimes[:, None] == np.arange(self.regimes.max() + 1)))

    def moved(self, centers: Floats, order: Integers) -> "Tree":
        numbers = np.full(self.regimes.max() + 2, -1)
        numbers[order] = np.arange(len(order))
        names = tuple(self.names[each] for each in order) if self.names else ()
        regimes = numbers[self.regimes]
        # A new run can arrive where no fitted one did. It joins the regime that was parted from there last.
        for node in np.flatnonzero((regimes < 0) & (self.regimes >= 0)):
            own = {split for split, _ in self.path(node)}
            others = np.flatnonzero(regimes >= 0)
            shared = [len(own & {split for split, _ in self.path(other)}) for other in others]
            regimes[node] = regimes[others[np.argmax(shared)]]
        nearest = self.nearest and self.nearest.moved(centers, order)
        return replace(self, regimes=regimes, names=names, nearest=nearest)

    @np.errstate(invalid="ignore", over="ignore")
    def walk(self, raw: Floats, n_splits: int | None = None) -> tuple[Integers, Floats, Mask]:
        """Return the node at which each run arrives, how clearly, and all the nodes that it could reach."""
        nodes, clarity = np.zeros(len(raw), np.intp), np.ones(len(raw))
        reached = np.zeros((len(self.regimes), len(raw)), bool)
        reached[0] = True
        # A few runs at a time stay in the cache from one split to the next.
        for start, stop in cut(len(raw), rows_in(CACHED_BYTES, self.layout)):
            block, seen, pinned = raw[start:stop], None, dict[int, int]()
            if np.isnan(block.sum()):
                for row in np.flatnonzero(np.isnan(block).any(axis=1)).tolist() if self.pins else ():
                    if (key := digest(block[row])) in self.pins:
                        pinned[start + row] = self.pins[key]
                block, seen = bridged(block, self.layout), self.layout.times_seen(block)
            for j, split in enumerate(self.splits[:n_splits]):
                if not len(rows := start + np.flatnonzero(reached[split.parent, start:stop])):
                    continue
                at = slice(None) if len(rows) == len(block) else rows - start
                values = split.measure.of(block, self.layout, at)
                sides, doubtful = split.judge(values, None if seen is None else seen[at])
                for row, node in pinned.items():
                    for side in (side for each, side in self.path(node) if each is split):
                        sides[rows == row], doubtful[rows == row] = 2 * side - 1, False
                reached[2 * j + 1, rows] = doubtful | (sides < 0)
                reached[2 * j + 2, rows] = doubtful | (sides > 0)
                own = nodes[rows] == split.parent
                nodes[rows[own]] = 2 * j + 1 + (sides[own] > 0)
                clarity[rows[own]] = np.minimum(clarity[rows[own]], abs(sides[own]))
        return nodes, clarity, reached.T

    def leaves_of(self, curves: SourceCurves) -> Integers:
        """Return the leaf at which each curve arrives below all the finer splits, or -1 if it is unusable."""
        blocks = (curves.raw(slice(*span)) for span in curves.spans())
        leaves = [np.where(usable(raw, self.layout), self.walk(raw)[0], -1) for raw in blocks]
        return np.concatenate(leaves).astype(np.int32)

    def counted(self, leaves: Integers, counts: Floats) -> "Tree":
        """Return the tree with the shares of runs that arrive at these leaves."""
        totals = np.bincount(leaves, counts, len(self.regimes))
        for j in reversed(range(len(self.splits))):
            totals[self.splits[j].parent] += totals[2 * j + 1 : 2 * j + 3].sum()
        return replace(self, shares=totals / totals[0])

    def path(self, node: int | np.integer[Any]) -> Iterator[tuple[Split, int]]:
        """Yield each split above a node with the side that leads there, from the node up."""
        while node:
            yield self.splits[(node - 1) // 2], int(node - 1) % 2
            node = self.splits[(node - 1) // 2].parent

    def groups(self, k: int) -> Integers:
        """Return the group that holds each node when there are `k`. The largest group is 0."""
        homes = np.arange(len(self.regimes))
        for j, split in enumerate(self.splits[k - 1 :], k - 1):
            homes[2 * j + 1 : 2 * j + 3] = homes[split.parent]
        leaves = np.setdiff1d(np.arange(2 * k - 1), [split.parent for split in self.splits[: k - 1]])
        numbers = np.full(len(homes), -1)
        numbers[leaves[np.argsort(-self.shares[leaves], kind="stable")]] = np.arange(k)
        return numbers[homes]

    @cached_property
    def _homes(self) -> Integers:
        """The regime of each node, where two sides that names have merged are their parent again."""
        homes = self.regimes.copy()
        for j in reversed(range(self.n_kept)):
            if homes[2 * j + 1] == homes[2 * j + 2] >= 0:
                homes[[self.splits[j].parent, 2 * j + 1, 2 * j + 2]] = homes[2 * j + 1], -1, -1
        return homes

    @cached_property
    def definitions(self) -> list[str]:
        """What holds for the runs of each regime, in the user's variables and units."""
        homes = (np.flatnonzero(self._homes == each) for each in range(self.regimes.max() + 1))
        return ["; or ".join(dict.fromkeys(map(self.definition, nodes))) for nodes in homes]

    @cached_property
    def stabilities(self) -> Floats:
        """The stability of the least stable gap that each regime needs; NaN if it needs none."""
        least = np.full(self.regimes.max() + 1, np.nan)
        for node in np.flatnonzero(self._homes >= 0):
            least[self._homes[node]] = np.fmin(least[self._homes[node]], self.stability(node))
        return least

    def stability(self, node: int | np.integer[Any]) -> float:
        gaps = [split.stability for split, _ in self.path(node) if split.ground is not Ground.NAMES]
        return float(np.fmin.reduce([np.nan, *gaps]))

    def definition(self, node: int | np.integer[Any]) -> str:
        # Of two thresholds on the same side of one trait, the one further down says all. So do its examples.
        steps = reversed([*self.path(node)])
        last = {
            isinstance(split.measure, Margin) or (split.measure, side): (split, side) for split, side in steps
        }
        said = [self.condition(*step) for step in last.values()]
        said += ["ends early"] * bool(self.fails[node])
        return ", and ".join(dict.fromkeys(said)) or "all runs"

    def condition(self, split: Split, side: int) -> str:
        return split.measure.conditions(split.threshold, self.layout)[side]

    def __repr__(self) -> str:
        return "\n".join(self._outline(0, "all runs", ""))

    def _outline(self, node: int, condition: str, indent: str) -> Iterator[str]:
        line, regime = f"{indent}{condition}: {percent(self.shares[node])}", self.regimes[node]
        if regime >= 0:
            line += f" = cluster {cluster_title(regime, self.names)}"
        j = next((j for j, split in enumerate(self.splits) if split.parent == node), None)
        if j is None or (j >= self.n_kept and self.splits[j].strength < FAINT):
            yield line
            return
        split = self.splits[j]
        if split.ground is Ground.NAMES:
            yield f"{line}; the names draw a border"
        else:
            kind = "split" if j < self.n_kept else f"finer split at k = {j + 2}"
            yield f"{line}; {kind}, stability {split.stability:.2f}"
        for side in (0, 1):
            yield from self._outline(2 * j + 1 + side, self.condition(split, side), indent + "  ")
