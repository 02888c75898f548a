"""The record of what was decided and set aside while reading."""

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from funcclust.io.output import as_text
from funcclust.words import listing

MESSAGES_SHOWN = 200
# This is more than any sample has, since the runs of the sample are seen twice and must be counted once.
_SUBJECTS_KEPT = 5000


class Topic(Enum):
    """What a note is about. Code goes by this, so that any note can be reworded."""

    DECISION = auto()
    WARNING = auto()  # It changes what is compared, in a way that the user may not have meant.
    OTHER_TABLE = auto()  # Its subjects are tables that were set aside, and may hold the inputs.
    FILE_IS_RUN = auto()  # It stops being true if the files are later joined into runs.


class Remark(NamedTuple):
    """A message that many files can share, and the detail that is particular to one of them."""

    message: str
    detail: str = ""
    topic: Topic = Topic.DECISION

    def about(self, file: str) -> "Remark":
        return self._replace(
            detail=f"{file} ({self.detail})" if file and self.detail else file or self.detail
        )


class NoteLines(NamedTuple):
    """The notes in words. A Dataset holds each field as a text attribute, which survives in NetCDF."""

    notes: list[str]
    warnings: list[str]
    other_tables: list[str]

    @classmethod
    def of(cls, attrs: Mapping[str, Any]) -> "NoteLines":
        if "recipe" in attrs and "warnings" not in attrs:  # An earlier release read these curves.
            attrs = {**attrs, "warnings": "The notes on how the files were read may hold warnings"}
        return cls(*(str(attrs.get(name, "")).splitlines() for name in cls._fields))


class Notes:
    """Messages, each with the files or runs that it concerns, in bounded memory."""

    def __init__(self) -> None:
        self._subjects: dict[tuple[str, Topic], dict[str, None]] = {}  # The inner ones are ordered sets.
        self._counts: Counter[tuple[str, Topic]] = Counter()

    def add(self, message: str, subject: str = "", topic: Topic = Topic.DECISION) -> None:
        subjects = self._subjects.setdefault((message, topic), {})
        if subject and subject not in subjects:
            self._counts[message, topic] += 1
            if len(subjects) < _SUBJECTS_KEPT:
                subjects[subject] = None

    def add_remarks(self, remarks: Iterable[Remark], about: str = "") -> None:
        for remark in remarks:
            self.add(*remark.about(about))

    def attrs(self) -> dict[str, str]:
        """Return the notes in words, as the attributes of a Dataset."""
        lines = NoteLines([], [], [])
        for (message, topic), subjects in self._subjects.items():
            named = listing(list(subjects), self._counts[message, topic])
            lines.notes.append(f"{message}: {named}" if named else message)
            if topic is Topic.WARNING:
                lines.warnings.append(lines.notes[-1])
            elif topic is Topic.OTHER_TABLE:
                lines.other_tables.append(named)
        return {name: _as_attribute(some) for name, some in lines._asdict().items()}

    def __str__(self) -> str:
        return self.attrs()["notes"]


def _as_attribute(lines: list[str]) -> str:
    if len(lines) > MESSAGES_SHOWN:
        lines = [*lines[:MESSAGES_SHOWN], f"{len(lines) - MESSAGES_SHOWN:,} further notes are not shown"]
    return "\n".join(" ".join(as_text(line).split()) for line in lines)
