"""A first look at one file: whether it holds one run, many curves, a list of runs, or nothing of use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from funcclust.arrays import Array, Floats
from funcclust.io.batch import spread
from funcclust.io.failures import READ_ERRORS
from funcclust.io.formats.array_file import ArrayFile
from funcclust.io.formats.registry import open_file
from funcclust.io.inputs.reading import Master, find_master
from funcclust.io.layouts.decide import find_roles
from funcclust.io.layouts.extract import schema_of
from funcclust.io.options import ReadOptions
from funcclust.io.sources.table_source import sample_table
from funcclust.io.tables.axis import PATTERN
from funcclust.io.tables.pieces import Pieces
from funcclust.io.tables.table import Table, TableRoles
from funcclust.io.vocabulary import is_anonymous, time_rank

_ENOUGH_PREVIEWS = 8


@dataclass(eq=False)
class Preview:
    path: Path
    error: Exception | None = None
    pieces: Pieces = ()
    table: Table | None = None
    roles: TableRoles | None = None
    array: ArrayFile | None = None
    master: Master | None = None
    variables: tuple[str, ...] = ()

    @property
    def holds_many(self) -> bool:
        return self.array.n_curves > 1 if self.array else bool(self.roles and self.roles.kind != "run")

    @property
    def is_one_run(self) -> bool:
        return bool(self.variables) and not self.holds_many

    @property
    def anonymous(self) -> bool:
        """Whether only the name of the file says what it holds."""
        return all(map(is_anonymous, self.variables))

    @property
    def evident(self) -> bool:
        """Whether it holds curves beyond doubt."""
        if self.table is None or self.roles is None:
            return self.array is not None
        # A table of inputs may have a column that rises, but seldom as its first.
        leads = self.roles.kind == "rows" or self.roles.time == 0
        return not self.table.header.named or self.roles.evidence > PATTERN - leads

    def times(self) -> Floats:
        """Return the times of a single run, if they are numbers."""
        if self.array and not self.holds_many:
            return next(iter(self.array.load(0, 1))).times
        if self.table is None or self.roles is None or self.roles.time is None or self.holds_many:
            return np.empty(0)
        times = self.table.numbers[self.roles.time]
        return np.asarray(times[np.isfinite(times)])

    def has_named_time(self) -> bool:
        """Tell whether its curves run along a time, and not along a length or a count of iterations."""
        if self.table is None or self.roles is None:
            return True
        time = self.roles.time
        return time is not None and (self.table.is_date(time) or time_rank(self.table.header.names[time]) > 0)

    def date_texts(self) -> Array:
        """Return the text from which its times are read."""
        if self.table is None or self.roles is None:
            return np.empty(0, object)
        if self.roles.time is None:
            return np.array(self.table.header.names, object)
        return self.table.texts.get(self.roles.time, np.empty(0, object))


@dataclass(frozen=True)
class SimilarFiles:
    """Files whose paths differ only in their numbers. They are kept or set aside together."""

    members: list[Path]
    previews: list[Preview]


def is_named_after(path: Path, variables: Sequence[str]) -> bool:
    """Tell whether a file has a single variable, whose name is part of its own."""
    return len(variables) == 1 and variables[0].lower() in path.stem.lower()


def preview_file(path: Path, options: ReadOptions, alone: bool) -> Preview:
    preview = Preview(path)
    try:
        content = open_file(path, options, alone)
        if isinstance(content, ArrayFile):
            preview.array, preview.variables = content, content.variables
            if not alone:
                content.close()
            return preview
        preview.pieces = content
        preview.table = sample_table(preview.pieces)
        if len(content) == 1 and not preview.table.roles:
            preview.master = find_master(preview.table, path)
        if not preview.master:
            preview.roles = find_roles(preview.table, options, alone)
            preview.variables = schema_of(preview.table.header, preview.roles).variables
    except READ_ERRORS as error:
        return replace(preview, error=error)
    return preview


def preview_some(paths: Sequence[Path], options: ReadOptions) -> list[Preview]:
    """Preview files from all over a list, until a few were readable."""
    previews = []
    for i in spread(len(paths), 4 * _ENOUGH_PREVIEWS):
        previews.append(preview_file(paths[i], options, alone=False))
        sound = [preview for preview in previews if not preview.error]
        large = sum(preview.holds_many or len(preview.pieces) > 1 for preview in sound)
        if len(sound) == _ENOUGH_PREVIEWS or large == 3:
            break
    return previews
