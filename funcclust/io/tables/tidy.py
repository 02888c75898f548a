"""Tables that name the variable on each row, and hold all values in one column."""

from dataclasses import replace

import numpy as np

from funcclust.io.tables.header import make_header
from funcclust.io.tables.table import Table, group_codes

_VARIABLE = ("variable", "var", "quantity", "channel", "signal", "metric", "parameter")
_MOST_VARIABLES = 1000


def pivoted(table: Table) -> Table:
    """Give each variable of such a table a column. Any other table is returned as it is."""
    names = [name.casefold() for name in table.header.names]
    variable = next((i for i, name in enumerate(names) if name in _VARIABLE and table.is_text(i)), None)
    if variable is None or "value" not in names:
        return table
    value = names.index("value")
    unit = next((i for i, name in enumerate(names) if name in ("unit", "units")), None)
    others = [column for column in range(len(names)) if column not in (variable, value, unit)]
    table = table.take(table.texts[variable] != "")
    columns = group_codes([table.texts[variable]], len(table))
    rows = group_codes([table.texts.get(column, table.numbers[column]) for column in others], len(table))
    firsts, kept = (np.unique(codes, return_index=True)[1] for codes in (columns, rows))
    # With no other column to name the runs, as after pandas.melt, "variable" is their name.
    if len(others) < 2 or len(firsts) > _MOST_VARIABLES or len(kept) == len(table):
        return table
    values = np.full((len(firsts), len(kept)), np.nan)
    values[columns, rows] = table.numbers[value]
    header = make_header(
        [*(table.header.names[column] for column in others), *table.texts[variable][firsts]],
        [
            *(table.header.units[column] for column in others),
            *(() if unit is None else table.spelling(unit)[firsts]),
        ],
    )
    remark = (f"Each name in the column {table.header.names[variable]!r} is a variable", "")
    return replace(
        table,
        header=header,
        numbers=np.vstack([table.numbers[others][:, kept], values]),
        texts={i: table.texts[column][kept] for i, column in enumerate(others) if column in table.texts},
        calendars={
            i: table.calendars[column] for i, column in enumerate(others) if column in table.calendars
        },
        remarks=(*table.remarks, remark),
        form=None,
    )
