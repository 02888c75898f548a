"""Rules, and the conditions on single inputs that they are made of."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from funcclust.arrays import Mask
from funcclust.io.inputs.columns import as_levels, as_numbers
from funcclust.words import counted, percent, rounded_outward

Interval = tuple[float, float]


@dataclass(frozen=True)
class Condition:
    """What a rule asks of one input: ``low < value <= high``, or one of some levels.

    Attributes
    ----------
    low, high
        Thresholds of a numeric input. None leaves that side open.
    missing
        Whether a missing number passes (``"also"``), is all that passes (``"only"``) or fails.
    levels, negated
        The levels of a text input that pass or, if `negated`, that fail.
    low_range, high_range
        The 95% range of each threshold, if the outcome changes in a step there.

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
    low_range: Interval | None = None
    high_range: Interval | None = None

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

    @property
    def ranges(self) -> list[str]:
        """The range of each threshold, in words."""
        spans = filter(None, [self.low_range, self.high_range])
        ends = (rounded_outward(low, high, high - low) for low, high in spans)
        return [f"{self.input} {_written(low)} to {_written(high)}" for low, high in ends]

    def to_dict(self) -> dict[str, Any]:
        """Return the condition as JSON-ready values."""
        lists = {name: list(value) for name, value in vars(self).items() if isinstance(value, tuple)}
        return vars(self) | lists | {"text": str(self)}

    def __str__(self) -> str:
        if self.levels:
            listed = self.levels[0] if len(self.levels) == 1 else f"one of {', '.join(self.levels)}"
            return f"{self.input} is {'not ' if self.negated else ''}{listed}"
        if self.low is None and self.high is None:
            return f"{self.input} is {'missing' if self.missing == 'only' else 'given'}"
        low, high = _written(self.low), _written(self.high)
        if self.high is None:
            text = f"{self.input} > {low}"
        else:
            text = f"{self.input} <= {high}" if self.low is None else f"{low} < {self.input} <= {high}"
        return f"({text} or missing)" if self.missing == "also" else text


@dataclass(frozen=True)
class Rule:
    """Conditions that together point to one cluster, or to one value of another outcome.

    The manual's page on inputs defines the figures. `cluster` is the outcome's own label, or 1 in a rule for
    stopping early, and `outcome` puts it in words. There is at most one condition for each input.
    """

    cluster: Any
    conditions: tuple[Condition, ...]
    precision: float
    coverage: float
    n_runs: int
    outcome: str
    precision_interval: Interval
    n_meeting: int
    n_left_out: int

    @property
    def premise(self) -> str:
        """The conditions, in words."""
        return " and ".join(map(str, self.conditions))

    @property
    def limits(self) -> str:
        """The interval of the precision, in words."""
        return " to ".join(map(percent, self.precision_interval))

    @property
    def ranges(self) -> str:
        """The ranges of the thresholds, in words."""
        return ", ".join(text for condition in self.conditions for text in condition.ranges)

    def to_dict(self) -> dict[str, Any]:
        """Return the rule as JSON-ready values."""
        return vars(self) | {
            "conditions": [condition.to_dict() for condition in self.conditions],
            "precision_interval": list(self.precision_interval),
            "text": str(self),
        }

    def __str__(self) -> str:
        return (
            f"{self.outcome} if {self.premise} (true of {percent(self.precision)} of "
            f"{counted(self.n_runs, 'held-out run')}, 95% interval {self.limits}; "
            f"covers {percent(self.coverage)})"
        )


def _written(number: float | None) -> str:
    return repr(number).removesuffix(".0")
