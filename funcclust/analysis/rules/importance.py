"""Measure how much each input matters, and give it a role by that, the rules and its correlations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, stdtrit

from funcclust.analysis.rules.conditions import Rule
from funcclust.arrays import Floats, Integers, Mask
from funcclust.io.inputs.columns import Input, owners_of

TELLING, TIED, UNCLEAR, IDLE = "telling", "moves with a telling input", "unclear", "little or no help"
LEAST_Z_SCORE = 2.5  # Unrelated inputs pass about once in a hundred times.
NEGLIGIBLE = 0.05  # An input with less than this share of the greatest importance is of no help.
TIED_VARIANCE = 0.5  # A code can stand in for another if it explains this share of its variance.


@dataclass(frozen=True, eq=False)
class Importance:
    """What shuffling each input costs: the mean, its standard error, and whether it clearly matters."""

    mean: Floats
    error: Floats
    significant: Mask

    @classmethod
    def of(cls, drops: Floats, parts: Floats, units: Integers) -> Self:
        """Average the (n_runs, n_inputs) `drops`, in which each run counts for its share of `parts`."""
        mean = parts @ drops
        squares = np.square([np.bincount(units, column) for column in parts * (drops - mean).T])
        variance = squares.sum(axis=1)
        # Satterthwaite's approximation: an error that a few runs make up is itself uncertain.
        freedom = 3 * variance**2 / np.maximum(np.square(squares).sum(axis=1), 1e-300)
        # Each input could be lucky, so the bar rises with their number.
        bar = -stdtrit(np.maximum(freedom, 1), ndtr(-LEAST_Z_SCORE) / len(mean))
        return cls(np.maximum(mean, 0), np.sqrt(variance), mean > bar * np.sqrt(variance))


def roles(
    inputs: Sequence[Input], codes: Floats, measured: Importance, rules: Sequence[Rule]
) -> dict[str, str]:
    """Return the role of each input of an informative model."""
    in_rules = {condition.input for rule in rules for condition in rule.conditions}
    importance, margin = measured.mean, LEAST_Z_SCORE * measured.error
    negligible = NEGLIGIBLE * importance.max()
    telling = (measured.significant & (importance > negligible)) | [each.name in in_rules for each in inputs]

    # A forest can do without an input for which another stands in, though it may be the cause.
    owners = owners_of(inputs)
    offsets = codes - codes.mean(axis=0)
    offsets /= np.linalg.norm(offsets, axis=0)
    shared = np.square(offsets.T @ offsets[:, telling[owners]]).max(axis=1, initial=0)
    tied = np.bincount(owners, shared > TIED_VARIANCE) > 0

    found = np.select([telling, tied, importance + margin < negligible], [TELLING, TIED, IDLE], UNCLEAR)
    return {each.name: str(role) for each, role in zip(inputs, found, strict=True)}
