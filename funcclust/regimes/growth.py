"""Grow the tree: always draw the border that gains most, first among regimes and then within them."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from funcclust.arrays import Floats, Mask
from funcclust.model.measures import STOP, TraitMeasure
from funcclust.model.tree import Ground, Split, Tree
from funcclust.regimes.borders import Border, best_border, halving
from funcclust.regimes.definitions import define, previews
from funcclust.regimes.evidence import Evidence
from funcclust.regimes.rounds import round_borders

_FINER, _FEWEST_LEAVES = 6, 10  # The tree goes on for this many splits below the regimes, or to this size.


@dataclass(eq=False)
class Node:
    """Some runs of one window, and the best border among them."""

    evidence: Evidence
    among: Mask
    border: Border | None = None
    is_final: bool = False  # Whether no rule can divide them.
    name: str = ""  # The user's, if there is one.


class Growth:
    """A tree in the making. `counts` says how many curves each row of the scan stands for."""

    def __init__(self, windows: list[Evidence], counts: Floats) -> None:
        self.splits, self.nodes, self._counts = list[Split](), list[Node](), counts
        self._rounds, self._is_finer = dict[tuple[int, bytes], Border](), False
        layout, roots = windows[0].layout, [Node(each, each.tame) for each in windows]
        x, measure = layout.grid.x, TraitMeasure(STOP, 0, (0, len(layout.grid)))
        roots.sort(key=lambda root: x[root.evidence.span[0]])
        self.nodes.append(roots[0])
        for j, (lower, upper) in enumerate(pairwise(roots)):
            ends = float(x[slice(*lower.evidence.span)].max()), float(x[slice(*upper.evidence.span)].min())
            self.splits.append(Split(2 * j, measure, sum(ends) / 2, ends, 0.5, Ground.WINDOW, np.inf, 1))
            self.nodes += [lower, upper]
        for root in roots:
            self._seek(root, may_be_round=False)

    @property
    def leaves(self) -> list[int]:
        parents = {split.parent for split in self.splits}
        return [number for number in range(len(self.nodes)) if number not in parents]

    def find_regimes(self, most: int) -> None:
        while len(self.splits) + 1 < most:
            borders = [(each, border) for each in self.leaves if (border := self.nodes[each].border)]
            strong = [(each, border) for each, border in borders if border.holds(self.nodes[each].among)]
            if not strong:
                return
            self.split(*max(strong, key=lambda pair: (pair[1].ground is Ground.ROUND, pair[1].gain)))

    def deepen(self, k: int) -> None:
        """Go on until there are `k` groups, by the strongest valleys that are left, and else by halves."""
        self._is_finer = True
        while len(self.splits) + 1 < k:
            for node in (self.nodes[each] for each in self.leaves):
                node.border = None if node.is_final else node.border or halving(node.evidence, node.among)
            borders = [(each, border) for each in self.leaves if (border := self.nodes[each].border)]
            if not borders:
                return
            self.split(*max(borders, key=lambda pair: (pair[1].strength, pair[1].gain)))

    def split(self, number: int, border: Border) -> list[int]:
        """Divide a leaf, and return its children. A border that no rule can state is dropped."""
        node = self.nodes[number]
        measure, threshold, values = define(node.evidence, node.among, border)
        is_above, above, node.border = values > threshold, node.among.copy(), None
        above[node.among] = is_above
        if border.groups is not None:  # The borders below are filed under the very runs of the clusters.
            above = node.among & border.above
        if not (is_above.any() and (values <= threshold).any()):
            node.is_final = True
            return []
        middles = float(np.median(values[values <= threshold])), float(np.median(values[is_above]))
        counts = self._counts[node.evidence.rows]
        rule = (measure, threshold, middles, float(counts[above].sum() / counts[node.among].sum()))
        self.splits.append(Split(number, *rule, border.ground, border.strength, border.stability()))
        for side in (node.among & ~above, above):
            self.nodes.append(Node(node.evidence, side))
            self._seek(self.nodes[-1], may_be_round=border.ground is Ground.VALLEY and not self._is_finer)
        return [len(self.nodes) - 2, len(self.nodes) - 1]

    def finish(self, with_previews: bool, pins: dict[str, int]) -> Tree:
        """Take the leaves as the regimes, and add some finer splits. Leaves of one name are one regime."""
        n_kept, keys = len(self.splits), {each: self.nodes[each].name or each for each in self.leaves}
        self.deepen(max(n_kept + 1 + _FINER, _FEWEST_LEAVES))
        distinct, regimes = list(dict.fromkeys(keys.values())), np.full(len(self.nodes), -1)
        regimes[list(keys)] = [distinct.index(key) for key in keys.values()]
        names = tuple(key if isinstance(key, str) else "" for key in distinct)
        for j, split in enumerate(self.splits[:n_kept]):
            below, above = self.nodes[2 * j + 1], self.nodes[2 * j + 2]
            if with_previews and split.ground is not Ground.WINDOW:
                seen = previews(below.evidence, (below.among, above.among), split.measure)
                self.splits[j] = replace(split, previews=seen)
        fails = np.array([node.evidence.fails[node.among].all() for node in self.nodes])
        layout, shares = self.nodes[0].evidence.layout, np.ones(len(self.nodes))
        return Tree(layout, self.splits, n_kept, regimes, shares, fails, names if any(names) else (), pins)

    def _seek(self, node: Node, may_be_round: bool) -> None:
        """Among all runs, round clusters come first, since a threshold could cut through one of dozens."""
        evidence, among = node.evidence, node.among
        found = round_borders(evidence, among, 2) if among is evidence.tame else {}
        node.border = self._rounds.get((id(evidence), among.tobytes()))
        if node.border is None and len(found) < 2:
            node.border = best_border(evidence, among, not (self._is_finer and evidence.numbers))
            if node.border is not None and node.border.holds(among):
                return
            found = found or (round_borders(evidence, among, 3) if may_be_round else {})
        self._rounds |= {(id(evidence), runs): border for runs, border in found.items()}
        node.border = found.get(among.tobytes(), node.border)
