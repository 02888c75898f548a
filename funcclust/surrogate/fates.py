"""What became of each run that was launched, and the chance of each regime for new inputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from funcclust.arrays import Array, Floats, Integers, Mask
from funcclust.surrogate.border import Border

FAILS = "fails"


@dataclass(frozen=True, eq=False)
class Fates:
    """The runs, in random order. The models that only some questions need are fitted to them when asked."""

    names: Array
    points: Floats
    regimes: Integers  # It is -1 where that is in doubt.
    titles: tuple[str | int, ...]  # The name of each regime, or else its number.
    failed: Mask  # These runs left no values, or stopped early through nothing that their curves show.
    extremes: Floats  # (n_runs, n_variables, 2): the trough and the peak, as far as they were seen.
    whole: Mask  # The same shape: whether the run cannot have gone further.
    aimed: Mask
    failures: str  # A sentence on where runs fail, or "".

    @cached_property
    def outcomes(self) -> list[str | int]:
        return [*self.titles, FAILS] if self.failed.any() else [*self.titles]

    @cached_property
    def borders(self) -> list[Border | float]:
        """The border between each outcome and the others, or its share if no input decides it."""
        found: list[Border | float] = []
        outcomes = np.where(self.failed, len(self.titles), self.regimes)
        known = outcomes >= 0
        for outcome in range(1 if len(self.outcomes) == 2 else len(self.outcomes)):  # Two share a border.
            sides = outcomes[known] == outcome
            found.append(Border.fit(self.points[known], sides)[0] if np.ptp(sides * 1) else sides.mean())
        return found

    def chances(self, points: Floats) -> Floats:
        """Return the (n, n_outcomes) chances, which add up to 1."""
        ones = np.ones(len(points))
        found = [each.chance(points) if isinstance(each, Border) else each * ones for each in self.borders]
        table = np.column_stack([*found, 1 - found[0]] if len(self.outcomes) == 2 else found) + 1e-12
        return np.asarray(table / table.sum(axis=1, keepdims=True))

    def number_of(self, regime: str | int) -> int:
        if regime not in self.titles:
            raise ValueError(f"There is no regime {regime!r}. Choose among {list(self.titles)}.")
        return self.titles.index(regime)
