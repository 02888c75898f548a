"""The jobs of a table's columns."""

from dataclasses import dataclass

from funcclust.io.notes import Remark
from funcclust.io.tables.axis import NAME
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
    runs: tuple[str, ...] = ()  # For curves in columns.
    variables: tuple[str, ...] = (UNNAMED_VARIABLE,)  # Of a wide table, whose ``values`` hold each in turn.
    own_times: tuple[int, ...] = ()  # For curves in columns, the time column of each.
    counters: tuple[int, ...] = ()  # Left out, unless they are asked for.
    evidence: int = NAME
    remarks: tuple[Remark, ...] = ()
