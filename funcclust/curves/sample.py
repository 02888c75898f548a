"""Weighted samples of real curves, spread over a whole source."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats, Integers
from funcclust.core.compiled.jit import counter, frozen, kernel, uniform
from funcclust.curves.packed import joined


@dataclass(frozen=True, eq=False)
class Sample:
    """Real curves in the user's units, each standing for a weight."""

    values: Floats  # (n, n_variables * n_points)
    weights: Floats
    names: Array
    extremes: Floats  # (n, n_variables, 2): least and greatest before resampling; NaN if not recorded.
    numbered: bool  # Whether the names are only row numbers.

    def take(self, rows: slice | Array, weights: Floats | None = None) -> "Sample":
        weights = self.weights[rows] if weights is None else weights
        return Sample(self.values[rows], weights, self.names[rows], self.extremes[rows], self.numbered)

    def arranged(self, order: Any) -> "Sample":
        """Return the curves with their variables in this order."""
        values = self.values.reshape(*self.extremes.shape[:2], self.values.shape[1] // self.extremes.shape[1])
        flat = values[:, order].reshape(self.values.shape)
        return replace(self, values=flat, extremes=self.extremes[:, order])

    @staticmethod
    def join(parts: list["Sample"]) -> "Sample":
        if len(parts) == 1:
            return parts[0]
        return Sample(
            joined([part.values for part in parts]),
            np.concatenate([part.weights for part in parts]),
            joined_names([part.names for part in parts]),
            np.concatenate([part.extremes for part in parts]),
            all(part.numbered for part in parts),
        )


def joined_names(parts: list[Array]) -> Array:
    """Concatenate names. They stay numbers or dates if all are of that kind, and else become text."""
    kinds = {part.dtype.kind for part in parts}
    alike = kinds <= {"i", "u"} or kinds in ({"f"}, {"M"})
    return np.concatenate([part if alike else part.astype(str) for part in parts])


def stratified(
    groups: Integers, weights: Floats, n_groups: int, quota: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """Draw up to `quota` rows of each group in proportion to weight; return them and what they stand for.

    Draws are evenly spaced but jittered, since sweeps arrive sorted or periodic. A group within
    its quota is taken whole. Rows of group -1 are never drawn.
    """
    return _draw(groups, frozen(weights), n_groups, quota, counter(rng))


def spread_rows(weights: Floats, quota: int, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """Draw up to `quota` rows from a whole source."""
    if len(weights) > quota and weights.min() == weights.max() > 0:
        edges = np.arange(quota + 1) * len(weights) // quota
        return rng.integers(edges[:-1], edges[1:]), np.diff(edges) * weights[0]
    return stratified(np.zeros(len(weights), np.int32), weights, 1, quota, rng)


@kernel
def _draw(groups: Integers, weights: Floats, k: int, quota: int, random: Array) -> tuple[Integers, Floats]:
    counts, steps, passed, targets, drawn = np.zeros((5, k))
    for i in range(len(groups)):
        if groups[i] >= 0 and weights[i] > 0:
            counts[groups[i]] += 1
            steps[groups[i]] += weights[i] / quota
    for group in range(k):
        targets[group] = uniform(random) * steps[group]
    size = min(len(groups), k * quota)
    rows, shares, n_drawn = np.empty(size, np.intp), np.empty(size), 0
    for i, group in enumerate(groups):
        if group < 0 or weights[i] == 0:
            continue
        share = weights[i]
        if counts[group] > quota:
            share = 0.0
            passed[group] += weights[i]
            while passed[group] > targets[group] and drawn[group] < quota:
                share += steps[group]
                drawn[group] += 1
                targets[group] = (drawn[group] + uniform(random)) * steps[group]
        if share > 0:
            rows[n_drawn], shares[n_drawn] = i, share
            n_drawn += 1
    return rows[:n_drawn], shares[:n_drawn]
