"""One account of each input, from its importance, the rules, and the inputs that it moves with."""

from collections.abc import Sequence

import numpy as np

from funcclust.analysis.rules.conditions import Rule
from funcclust.analysis.rules.forest import LEAST_Z_SCORE, Importance
from funcclust.arrays import Floats
from funcclust.io.inputs.columns import Input, owners_of

TELLING, TIED, UNCLEAR, IDLE = "telling", "moves with a telling input", "unclear", "little or no help"
NEGLIGIBLE = 0.05  # Of the greatest importance.
TIED_VARIANCE = 0.5  # The share of a code's variance that another explains, from which it can stand in.


def roles(
    inputs: Sequence[Input],
    codes: Floats,
    measured: Importance,
    rules: Sequence[Rule],
) -> dict[str, str]:
    """Return the role of each input of an informative model."""
    in_rules = {condition.input for rule in rules for condition in rule.conditions}
    importance, margin = measured.mean, LEAST_Z_SCORE * measured.error
    negligible = NEGLIGIBLE * importance.max()
    telling = (measured.beyond_luck & (importance > negligible)) | [each.name in in_rules for each in inputs]

    # A forest can do without an input for which another stands in, though it may be the cause.
    owners = owners_of(inputs)
    offsets = codes - codes.mean(axis=0)
    offsets /= np.linalg.norm(offsets, axis=0)
    shared = np.square(offsets.T @ offsets[:, telling[owners]]).max(axis=1, initial=0)
    tied = np.bincount(owners, shared > TIED_VARIANCE) > 0

    found = np.select([telling, tied, importance + margin < negligible], [TELLING, TIED, IDLE], UNCLEAR)
    return {each.name: str(role) for each, role in zip(inputs, found, strict=True)}
