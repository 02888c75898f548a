"""Take the one reading of a table that stands the check, or ask."""

from dataclasses import replace

import numpy as np

from funcclust.io.failures import NotATable
from funcclust.io.layouts.check import along_time, objection
from funcclust.io.layouts.proposals import propose
from funcclust.io.layouts.telling import explained, question
from funcclust.io.layouts.time_column import column_named
from funcclust.io.options import ABSENT, ReadOptions
from funcclust.io.tables.axis import HINT
from funcclust.io.tables.roles import TableRoles
from funcclust.io.tables.table import Table
from funcclust.io.timeline import too_short
from funcclust.io.vocabulary import find_name, time_rank


@np.errstate(invalid="ignore", over="ignore")  # Runs that diverge are judged later, one by one.
def find_roles(table: Table, options: ReadOptions, alone: bool) -> TableRoles:
    """Lay out a table. A table that is ``alone`` in its source is expected to hold several curves."""
    has_numbers = table.number_columns() if len(table) else any(map(time_rank, table.header.names))
    if table.form and not has_numbers:
        raise NotATable("it has no column of numbers")
    if not len(table):
        raise ValueError(too_short(0))
    if table.roles and options.layout in (None, table.roles.kind):
        return explained(table, _overruled(table, table.roles, options), alone)
    proposals = list(propose(table, options, alone))
    if not proposals:
        raise ValueError(_why_none(table, options))
    best = [roles for roles in proposals if roles.evidence == max(each.evidence for each in proposals)]
    if options.like:  # The earlier runs settle what this table leaves open.
        best = [roles for roles in best if roles.kind == options.like.schema.layout] or best
    chosen = options.layout or (
        options.like and len(best[0].values) == len(options.like.grid) and not table.header.named
    )
    standing = best if chosen and len(best) == 1 else [r for r in best if not objection(table, r, alone)]
    if len(standing) > 1 and min(table.numbers.shape) > 5:
        standing = [roles for roles in standing if along_time(table, roles) > -2]
    # A first line that may be a header matters unless the table is plainly a run, or runs, under it.
    unsure = table.form and table.form.may_have_header and not options.like and options.layout != "run"
    if len(standing) == 1 and not (
        unsure and (standing[0].kind in ("rows", "columns") or standing[0].evidence <= HINT)
    ):
        return explained(table, standing[0], alone)
    raise question(table, {roles: objection(table, roles, alone) for roles in proposals})


def _overruled(table: Table, roles: TableRoles, options: ReadOptions) -> TableRoles:
    """The roles that a format lays down, but for those that the user gives to other columns."""
    if options.time is not None:
        roles = replace(roles, time=None if options.time == ABSENT else column_named(options.time, table))
    if keys := tuple(column_named(name, table) for name in options.run):
        roles = replace(roles, kind="long", keys=keys)
    wanted = {find_name(name, table.header.names) for name in options.wanted}
    values = {*roles.values, *wanted.intersection(roles.counters + roles.inputs)} - {roles.time, *roles.keys}
    inputs = tuple(column for column in roles.inputs if column not in values and column not in roles.keys)
    return replace(
        roles, values=tuple(sorted(column for column in values if column is not None)), inputs=inputs
    )


def _why_none(table: Table, options: ReadOptions) -> str:
    if options.layout == "rows":
        return "it has fewer than two columns of numbers, so its rows are no curves"
    if len(table) < 2:
        return too_short(1)
    if options.layout == "long":
        return "no column is the time; name it with time= (--time)"
    return "it has no column of numbers beside the time"
