"""What is to be explained, and the words for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Floats
from funcclust.words import cluster_title

CLUSTER = "cluster"


@dataclass(frozen=True, eq=False)
class Outcome:
    """The values that an outcome can take. A run holds the position of its label, or else a number."""

    column: str
    subject: str  # The inputs are said to predict this, as in "the clusters".
    labels: Array  # They are as the user wrote them. A number has none.
    names: tuple[str, ...]
    event: str = ""  # For a flag, this is what flagged runs do, such as "stop early". Only they get rules.
    lacking: tuple[str, str] = ("run", " without a value")  # These words name a run without an outcome.
    remark: str = ""  # It is a sentence on what was counted.
    named: bool = False  # Whether the user has named some of the clusters.

    @classmethod
    def of_clusters(cls, n_clusters: int, given: Sequence[str] = ()) -> Self:
        names = tuple(f"cluster {cluster_title(number, given)}" for number in range(n_clusters))
        lacking = ("unusable run", "")
        return cls(CLUSTER, "the clusters", np.arange(n_clusters), names, lacking=lacking, named=any(given))

    @classmethod
    def of_flag(cls, column: str, event: str, labels: Any, names: tuple[str, str], remark: str = "") -> Self:
        return cls(column, f"which runs {event}", np.array(labels), names, event, remark=remark)

    def having(self, label: Any) -> str:
        """Return what the runs with this label do, to follow a plural subject."""
        return f"are in {self.names[label]}" if self.column == CLUSTER else f"have {self.subject} {label}"

    def as_given(self, values: Floats) -> pd.Series:
        """Return each run's outcome as the user wrote it."""
        if self.column == CLUSTER:
            return pd.Series(np.nan_to_num(values, nan=-1).astype(int))
        labels = pd.Series(self.labels).convert_dtypes()
        return pd.Series(values) if self.is_number else labels.reindex(values)

    @property
    def is_number(self) -> bool:
        return not self.names
