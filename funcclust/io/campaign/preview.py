"""A first look at one file: whether it holds one run, many curves, a list of runs, settings or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.arrays import Floats
from funcclust.cautions import AmbiguityError
from funcclust.io.batch import Batch, spread
from funcclust.io.failures import READ_ERRORS
from funcclust.io.formats.registry import open_file, read_familiar
from funcclust.io.inputs.reading import find_master
from funcclust.io.inputs.settings import read_settings
from funcclust.io.layouts.decide import find_roles
from funcclust.io.layouts.extract import one_run, schema_of, times_in_header
from funcclust.io.options import ReadOptions
from funcclust.io.sources.file_source import FileSource
from funcclust.io.sources.table_source import sample_table
from funcclust.io.tables.axis import PATTERN
from funcclust.io.tables.pieces import Pieces
from funcclust.io.tables.table import Table, TableRoles
from funcclust.io.vocabulary import is_anonymous, is_counter, says_inputs, time_rank

_ENOUGH_PREVIEWS = 8
# What the curves of a file run along: nothing, an axis such as a length or a count, or the time.
NO_AXIS, OTHER_AXIS, TIME_AXIS = range(3)


@dataclass(eq=False)
class Preview:
    path: Path
    error: Exception | None = None
    pieces: Pieces = ()
    table: Table | None = None
    roles: TableRoles | None = None
    source: FileSource | None = None  # Only a format gives one at once.
    listed: pd.DataFrame | None = None  # A master table gives the inputs of each file that it lists.
    variables: tuple[str, ...] = ()
    is_settings: bool = False

    @property
    def master(self) -> bool:
        return self.listed is not None

    @property
    def holds_many(self) -> bool:
        return self.source.n_curves > 1 if self.source else bool(self.roles and self.roles.kind != "run")

    @property
    def may_hold_curves(self) -> bool:
        return not self.is_settings and bool(self.variables or isinstance(self.error, AmbiguityError))

    @property
    def anonymous(self) -> bool:
        """Whether only the name of the file says what it holds, or repeats the name of its one variable."""
        named_after = len(self.variables) == 1 and self.variables[0].lower() == self.path.stem.lower()
        return bool(self.variables) and (named_after or all(map(is_anonymous, self.variables)))

    @cached_property
    def axis(self) -> int:
        table, roles = self.table, self.roles
        if table is None:  # A bare array in a file that is named as inputs has no time.
            is_design = self.anonymous and says_inputs(self.path.name)
            if (run := self.run()) and is_counter(run.schema.time_name):
                return OTHER_AXIS
            return TIME_AXIS if self.may_hold_curves and not is_design else NO_AXIS
        if roles is None:
            if any(time_rank(name) > 1 for name in table.header.names):
                return TIME_AXIS
            steps = np.diff(table.numbers[0])  # Fractions that never fall are no numbers of runs.
            return int(any(map(is_counter, table.header.names)) or ((steps >= 0).all() and (steps % 1).any()))
        if roles.time is None:
            series = times_in_header(table.header, roles) if roles.kind == "rows" else None
            return TIME_AXIS if series and series.is_time else int(roles.evidence >= PATTERN)
        return TIME_AXIS if roles.evidence > PATTERN else OTHER_AXIS

    def run(self) -> Batch | None:
        """Return the rows of a file that holds a single run."""
        if self.holds_many or not self.variables:
            return None
        if self.source:
            return next(self.source.load(0, 1))
        return one_run(self.table, self.roles, "", True) if self.table is not None and self.roles else None

    def times(self) -> Floats:
        """Return the times of a single run, if they are numbers."""
        if self.table is None:
            return run.times if (run := self.run()) else np.empty(0)
        if self.roles is None or self.roles.time is None or self.holds_many:
            return np.empty(0)
        times = self.table.numbers[self.roles.time]
        return np.asarray(times[np.isfinite(times)])


def preview_file(path: Path, options: ReadOptions) -> Preview:
    preview = Preview(path)
    try:
        if isinstance(content := open_file(path, options), FileSource):
            content.release()
            return Preview(path, source=content, variables=content.variables)
        preview.pieces, preview.table = content, sample_table(content)
        preview.listed = find_master(preview.table, path) if len(content) == 1 else None
        if not preview.master:
            preview.roles = find_roles(preview.table, options)
            preview.variables = schema_of(preview.table.header, preview.roles).variables
    except READ_ERRORS as error:
        preview.error = error
    if not (options.alone or preview.master or (preview.roles and preview.axis == TIME_AXIS)):
        preview.is_settings = bool(read_settings(path, options.encoding))
    return preview


def preview_some(paths: Sequence[Path], options: ReadOptions, model: Preview | None = None) -> list[Preview]:
    """Preview files from all over a list, until a few were readable, or were like the ``model``."""
    previews: list[Preview] = []
    for i in spread(len(paths), 4 * _ENOUGH_PREVIEWS):
        alike = _preview_like(previews[0] if previews else model, paths[i], options)
        previews.append(alike or preview_file(paths[i], replace(options, alone=False)))
        sound = [preview for preview in previews if preview.is_settings or not preview.error]
        large = sum(preview.holds_many or len(preview.pieces) > 1 for preview in sound)
        familiar = sum(each.roles is model.roles for each in sound if model and each.roles)
        if len(sound) == _ENOUGH_PREVIEWS or large == 3 or familiar == len(previews) == 2:
            break
    return previews


def _preview_like(model: Preview | None, path: Path, options: ReadOptions) -> Preview | None:
    """Spare a file the search for its form and layout, if it is plainly one run under the model's heading."""
    if model is None or model.table is None or model.roles is None or model.holds_many:
        return None
    form, roles = model.table.form, model.roles
    if form is None or roles.time is None or model.axis != TIME_AXIS or form.words:
        return None
    table = read_familiar([path], [form], options).get(path)
    if table is None or len(table) < 2 or not (np.diff(table.numbers[roles.time]) > 0).all():
        return None
    return replace(model, path=path, pieces=[table], table=table)
