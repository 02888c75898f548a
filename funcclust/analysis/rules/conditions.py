"""Rules, and the conditions on single inputs that they are made of."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from funcclust.analysis.rules.inputs import as_levels, as_numbers
from funcclust.arrays import Mask


@dataclass(frozen=True)
class Condition:
    """What a rule asks of one input: ``low < value <= high``, or one of some levels.

    Attributes
    ----------
    input
        The input's name.
    low, high
        Thresholds of a numeric input. None leaves that side open.
    missing
        Whether a missing number passes (``"also"``), is all that passes (``"only"``) or fails.
    levels, negated
        The levels of a text input that pass or, if `negated`, that fail.

    Examples
    --------
    >>> print(Condition("delay", low=35, high=44))
    35 < delay <= 44
    """

    input: str
    low: float | None = None
    high: float | None = None
    missing: str = "no"
    levels: tuple[str, ...] = ()
    negated: bool = False

    def holds(self, table: pd.DataFrame) -> Mask:
        """Tell for each row of `table` whether it meets the condition."""
        if self.levels:
            return np.asarray(as_levels(table[self.input]).isin(self.levels) != self.negated)
        numbers = as_numbers(table[self.input])
        inside = np.full(len(numbers), self.missing != "only")
        if self.low is not None:
            inside &= numbers > self.low
        if self.high is not None:
            inside &= numbers <= self.high
        return np.where(np.isnan(numbers), self.missing != "no", inside)

    def __str__(self) -> str:
        if self.levels:
            listed = self.levels[0] if len(self.levels) == 1 else f"one of {', '.join(self.levels)}"
            return f"{self.input} is {'not ' if self.negated else ''}{listed}"
        if self.low is None and self.high is None:
            return f"{self.input} is {'missing' if self.missing == 'only' else 'given'}"
        low, high = (repr(limit).removesuffix(".0") for limit in (self.low, self.high))
        if self.high is None:
            text = f"{self.input} > {low}"
        else:
            text = f"{self.input} <= {high}" if self.low is None else f"{low} < {self.input} <= {high}"
        return f"({text} or missing)" if self.missing == "also" else text


@dataclass(frozen=True)
class Rule:
    """Conditions that together point to one cluster.

    Attributes
    ----------
    cluster
        The cluster; 1 in a rule for stopping early.
    conditions
        At most one for each input.
    precision
        The share of the runs meeting the conditions that are in the cluster.
    coverage
        The share of the cluster's runs that meet the conditions.
    n_runs
        The number of runs that meet the conditions. These three are counted on the runs from
        which the rule was drawn.
    outcome
        The cluster, in words.
    """

    cluster: int
    conditions: tuple[Condition, ...]
    precision: float
    coverage: float
    n_runs: int
    outcome: str

    @property
    def premise(self) -> str:
        """The conditions, in words."""
        return " and ".join(map(str, self.conditions))

    def to_dict(self) -> dict[str, Any]:
        """Return the rule as JSON-ready values."""
        conditions = [
            {**asdict(condition), "levels": list(condition.levels), "text": str(condition)}
            for condition in self.conditions
        ]
        return {**asdict(self), "conditions": conditions, "text": str(self)}

    def __str__(self) -> str:
        return (
            f"{self.outcome} if {self.premise} "
            f"(true of {self.precision:.0%} of {self.n_runs:,} such runs; covers {self.coverage:.0%})"
        )
