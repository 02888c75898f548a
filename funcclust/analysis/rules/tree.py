"""A decision tree small enough to read: grown by scikit-learn, then corrected and pruned.

A greedy tree places each threshold before it knows the splits below, so a threshold can be far
off, and later splits patch it. Here each threshold is moved to where it suits the finished tree,
and a split stays only if it says more about the classes than it takes to state. With many inputs
and a rare class, some input fits by luck, so an input that is in doubt stays only if the tree is clearly
worse without it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, rel_entr

from funcclust.arrays import Floats, Integers, Mask

LEAVES_PER_CLASS = 4
SPARE_LEAVES = 16
MOST_LEAVES = 128
LEAST_RUNS = 2  # A leaf holds at least this many.
ROUNDS = 3
INPUT_COST = np.log(20)  # An input in doubt must make the classes 20 times as likely. The cost is in nats.


class Comparison(NamedTuple):
    """One step on the way to a leaf: `column` is above `cut`, or it is not."""

    column: int
    cut: float
    above: bool


@dataclass(frozen=True)
class Split:
    """A node. A leaf is None: its classes follow from the runs that reach it."""

    column: int
    cut: float
    below: "Split | None"
    above: "Split | None"


def leaf_paths(
    codes: Floats, classes: Integers, weights: Floats, owners: Integers, significant: Mask, seed: int
) -> list[tuple[int, tuple[Comparison, ...]]]:
    """Return the class of each leaf, and the tests that lead there.

    `owners` is the input of each column, and `significant` marks the inputs that are in no doubt.
    """
    present, classes = np.unique(classes, return_inverse=True)
    scorer = _TreeScorer(codes, classes, weights)
    everything = np.arange(len(classes))

    def best_tree(allowed: Mask) -> Split | None:
        tree = _grow(codes * allowed, classes, weights, seed)
        for _ in range(ROUNDS):
            tree, before = scorer.prune(scorer.move_cuts(tree, everything), everything), tree
            if tree == before:
                break
        return tree

    tree = best_tree(owners >= 0)
    while np.count_nonzero(gains := np.bincount(owners, scorer.gains(tree, everything))) > 1:
        if not len(doubted := np.flatnonzero((gains > 0) & ~significant)):
            break
        weakest = doubted[gains[doubted].argmin()]
        simpler = best_tree(((gains > 0) | significant)[owners] & (owners != weakest))
        if scorer.cost(simpler, everything) > scorer.cost(tree, everything) + INPUT_COST:
            break
        tree = simpler
    return [
        (int(present[scorer.typical_class(rows)]), path)
        for rows, path in scorer.leaves(tree, everything)
        if path
    ]


def _grow(codes: Floats, classes: Integers, weights: Floats, seed: int) -> Split | None:
    from sklearn.tree import DecisionTreeClassifier

    n_leaves = min(MOST_LEAVES, SPARE_LEAVES + LEAVES_PER_CLASS * (int(classes.max()) + 1))
    model = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=n_leaves, min_samples_leaf=LEAST_RUNS, random_state=seed
    )
    grown = model.fit(codes, classes, weights).tree_

    def convert(node: int) -> Split | None:
        below, above = grown.children_left[node], grown.children_right[node]
        if below < 0:
            return None
        return Split(int(grown.feature[node]), float(grown.threshold[node]), convert(below), convert(above))

    return convert(0)


class _TreeScorer:
    """The coded inputs and classes against which a tree is judged."""

    def __init__(self, codes: Floats, classes: Integers, weights: Floats) -> None:
        self.codes, self.classes, self.weights = codes, classes, weights
        self.shares = np.bincount(classes, weights) / weights.sum()

    def counts(self, rows: Integers) -> Floats:
        return np.asarray(np.bincount(self.classes[rows], self.weights[rows], len(self.shares)), float)

    def typical_class(self, rows: Integers) -> int:
        """Return the class that sets these runs apart. A rare class need not be their majority."""
        counts = self.counts(rows)
        return int(rel_entr(counts / (counts.sum() or 1), self.shares).argmax())

    def divide(self, node: Split, rows: Integers) -> tuple[Integers, Integers]:
        above = self.codes[rows, node.column] > node.cut
        return rows[~above], rows[above]

    def leaves(
        self, node: Split | None, rows: Integers, path: tuple[Comparison, ...] = ()
    ) -> Iterator[tuple[Integers, tuple[Comparison, ...]]]:
        if node is None:
            yield rows, path
            return
        below, above = self.divide(node, rows)
        yield from self.leaves(node.below, below, (*path, Comparison(node.column, node.cut, False)))
        yield from self.leaves(node.above, above, (*path, Comparison(node.column, node.cut, True)))

    def cost(self, node: Split | None, rows: Integers) -> float:
        """Return the nats needed to state the tree, and then the classes of the runs in each leaf."""
        if node is None:
            counts, prior = self.counts(rows), 1 / len(self.shares)
            mixed = (gammaln(counts + prior) - gammaln(prior)).sum() - gammaln(counts.sum() + 1)
            # A simulation is often deterministic, so a pure leaf is as likely as a Dirichlet mixture.
            pure = np.log(prior) if np.count_nonzero(counts) <= 1 else -np.inf
            return float(np.log(2) - np.logaddexp(pure, mixed))
        below, above = self.divide(node, rows)
        if min(len(below), len(above)) < LEAST_RUNS:
            return np.inf
        choices = self.codes.shape[1] * len(np.unique(self.codes[rows, node.column]))
        return float(np.log(choices)) + self.cost(node.below, below) + self.cost(node.above, above)

    def gains(self, node: Split | None, rows: Integers) -> Floats:
        """Return the information that the splits on each column give about the classes."""
        gains = np.zeros(self.codes.shape[1])
        if node is None:
            return gains
        shares = self.counts(rows) / self.weights[rows].sum()
        for branch, part in zip((node.below, node.above), self.divide(node, rows), strict=True):
            gains += self.gains(branch, part)
            gains[node.column] += rel_entr(self.counts(part), self.weights[part].sum() * shares).sum()
        return gains

    def prune(self, node: Split | None, rows: Integers) -> Split | None:
        """Replace each split by a leaf or by one of its branches, where that costs less."""
        if node is None:
            return None
        below, above = self.divide(node, rows)
        kept = Split(node.column, node.cut, self.prune(node.below, below), self.prune(node.above, above))
        return min([None, kept.below, kept.above, kept], key=lambda option: self.cost(option, rows))

    def move_cuts(self, node: Split | None, rows: Integers) -> Split | None:
        """Move each cut to where the branches below it give the classes the greatest likelihood."""
        if node is None:
            return None
        rows = rows[np.argsort(self.codes[rows, node.column], kind="stable")]
        values = self.codes[rows, node.column]
        gaps = np.flatnonzero(np.diff(values) > 0)
        gaps = gaps[(gaps + 1 >= LEAST_RUNS) & (gaps < len(rows) - LEAST_RUNS)]
        if len(gaps) == 0:
            return self.move_cuts(
                node.above if 2 * (values > node.cut).sum() > len(rows) else node.below, rows
            )
        below, above = self.divide(node, rows)
        gain = self._log_likelihoods(node.below, below, rows) - self._log_likelihoods(node.above, above, rows)
        totals = np.cumsum(gain * self.weights[rows])[gaps]
        gap = gaps[totals.argmax()]
        below, above = rows[: gap + 1], rows[gap + 1 :]
        cut = float(values[gap] + values[gap + 1]) / 2
        return Split(node.column, cut, self.move_cuts(node.below, below), self.move_cuts(node.above, above))

    def _log_likelihoods(self, node: Split | None, members: Integers, rows: Integers) -> Floats:
        """Return how well the branch, with its present `members`, would predict each of `rows`."""
        result = np.empty(len(self.classes))
        for (inside, _), (sent, _) in zip(self.leaves(node, members), self.leaves(node, rows), strict=True):
            counts = self.counts(inside)
            chances = (counts + self.shares) / (counts.sum() + 1)
            result[sent] = np.log(chances)[self.classes[sent]]
        return result[rows]
