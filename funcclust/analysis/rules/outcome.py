"""What is to be explained, and the words for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from funcclust.arrays import Array
from funcclust.words import cluster_title

CLUSTER = "cluster"


@dataclass(frozen=True, eq=False)
class Outcome:
    """The values that an outcome can take. A run holds the position of its label, or else a number.

    Attributes
    ----------
    column
        Its name in tables.
    subject
        What the inputs are said to predict, such as "the clusters".
    labels, names
        Each value as the user wrote it, and in words. A number has none.
    event
        If the outcome is a flag: what flagged runs do, such as "stop early". Only they get rules.
    lacking
        What a run without an outcome is called, as a noun and the words after it.
    remark
        A sentence on what was counted.
    named
        Whether the user has named some of the clusters.
    """

    column: str
    subject: str
    labels: Array
    names: tuple[str, ...]
    event: str = ""
    lacking: tuple[str, str] = ("run", " without a value")
    remark: str = ""
    named: bool = False

    @classmethod
    def of_clusters(cls, n_clusters: int, given: Sequence[str] = ()) -> Self:
        names = tuple(f"cluster {cluster_title(number, given)}" for number in range(n_clusters))
        return cls(
            CLUSTER,
            "the clusters",
            np.arange(n_clusters),
            names,
            lacking=("unusable run", ""),
            named=any(given),
        )

    @classmethod
    def of_flag(cls, column: str, event: str, labels: Any, names: tuple[str, str], remark: str = "") -> Self:
        return cls(column, f"which runs {event}", np.array(labels), names, event, remark=remark)

    def having(self, label: Any) -> str:
        """Return what the runs with this label do, to follow a plural subject."""
        return f"are in {self.names[label]}" if self.column == CLUSTER else f"have {self.subject} {label}"

    @property
    def is_number(self) -> bool:
        return not self.names
