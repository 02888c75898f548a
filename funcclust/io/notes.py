"""The record of what was decided and set aside while reading."""

from collections import Counter
from collections.abc import Iterable

from funcclust.io.output import as_text
from funcclust.words import listing

# A message that many files can share, and the detail that is particular to one of them.
Remark = tuple[str, str]

MESSAGES_SHOWN = 200
# More than any sample has, since its runs are seen twice and must be counted once.
_SUBJECTS_KEPT = 5000


class Notes:
    """Messages, each with the files or runs that it concerns, in bounded memory."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = {}  # Ordered sets.
        self._counts: Counter[str] = Counter()

    def add(self, message: str, subject: str = "") -> None:
        subjects = self._subjects.setdefault(message, {})
        if subject and subject not in subjects:
            self._counts[message] += 1
            if len(subjects) < _SUBJECTS_KEPT:
                subjects[subject] = None

    def add_remarks(self, remarks: Iterable[Remark], about: str = "") -> None:
        for message, detail in remarks:
            self.add(message, f"{about} ({detail})" if about and detail else about or detail)

    def __str__(self) -> str:
        lines = [
            f"{message}: {listing(list(subjects), self._counts[message])}" if subjects else message
            for message, subjects in self._subjects.items()
        ]
        if len(lines) > MESSAGES_SHOWN:
            lines[MESSAGES_SHOWN:] = [f"{len(lines) - MESSAGES_SHOWN:,} further notes are not shown"]
        return "\n".join(" ".join(as_text(line).split()) for line in lines)
