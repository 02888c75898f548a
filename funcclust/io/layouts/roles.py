"""The jobs of a table's columns."""

from dataclasses import dataclass

from funcclust.io.notes import Remark
from funcclust.io.vocabulary import UNNAMED_VARIABLE


@dataclass(frozen=True)
class TableRoles:
    """Columns by their job. Without a ``time``, rows are numbered, or the header holds the times."""

    kind: str
    values: tuple[int, ...]
    time: int | None = None
    keys: tuple[int, ...] = ()
    labels: tuple[int, ...] = ()
    inputs: tuple[int, ...] = ()
    runs: tuple[str, ...] = ()  # For curves in columns: ``values`` holds these runs of each variable in turn.
    variables: tuple[str, ...] = (UNNAMED_VARIABLE,)
    own_times: tuple[int, ...] = ()  # For curves in columns, the time column of each.
    evident: bool = True  # False if a table of inputs would look the same.
    remarks: tuple[Remark, ...] = ()
