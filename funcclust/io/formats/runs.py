"""What the formats share: a table of the runs that a file holds, and the choice among its parts."""

import shlex
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from funcclust.cautions import AmbiguityError
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.tables.header import Header
from funcclust.io.tables.table import Table, TableRoles, check_size
from funcclust.io.vocabulary import find_name, made_unique
from funcclust.words import listing

# The columns of a run. A single number or text in place of a column is one of its inputs.
Run = Mapping[str, Any]
_PARTS_SHOWN = 12


def runs_table(
    runs: Mapping[str, Run],
    time: str,
    origin: str,
    units: Mapping[str, str] | None = None,
    *,
    calendar: str = "",
    counters: Collection[str] = (),
    remarks: tuple[Remark, ...] = (),
) -> Table:
    """Return a table whose roles are laid down. A column that a run lacks is missing there."""
    names = list(dict.fromkeys([time, *(name for run in runs.values() for name in run)]))
    lengths = [len(run[time]) for run in runs.values()]
    check_size(8 * len(names) * sum(lengths), "choose a part of it with --group")
    numbers = np.full((len(names) + (len(runs) > 1), sum(lengths)), np.nan)
    texts, curves, position = {}, set(), {name: i for i, name in enumerate(names)}
    for run, end, length in zip(runs.values(), np.cumsum(lengths), lengths, strict=True):
        for name, cells in run.items():
            if isinstance(cells, str):
                if position[name] not in texts:
                    texts[position[name]] = np.full(sum(lengths), "", object)
                texts[position[name]][end - length : end] = cells
            else:
                numbers[position[name], end - length : end] = cells
                curves.update([position[name]] * np.ndim(cells))
    left_out = tuple(position[name] for name in counters if name in position and name != time)
    values = tuple(sorted(curves.difference([0], left_out)))
    if not values:
        raise ValueError(f"it has no numbers beside {time!r}")
    inputs = tuple(column for column in range(len(names)) if column not in curves)
    keys = (len(names),) * (len(runs) > 1)
    texts |= {key: np.repeat(np.array(list(runs), object), lengths) for key in keys}
    header = Header(
        tuple(made_unique(names + ["run"] * len(keys))),
        tuple((units or {}).get(name, "") for name in names + [""] * len(keys)),
    )
    roles = TableRoles("long" if keys else "run", values, 0, keys, inputs=inputs, counters=left_out)
    return Table(header, numbers, texts, {0: calendar} if calendar else {}, remarks, origin, roles=roles)


def choose(
    parts: Mapping[str, str], options: ReadOptions, noun: str, default: str | None = None
) -> tuple[str, tuple[Remark, ...]]:
    """Return the part to read, and remarks on the others. ``parts`` maps names to descriptions."""
    names = list(parts)
    if not names:
        raise ValueError("it holds no curves")
    if options.group is not None:
        found = find_name(options.group.strip("/") or "/", names)
        if found is None:
            raise ValueError(f"it has no {noun} {options.group!r}, only {listing(names)}")
        return names[found], ()
    if len(names) > 1 and default is None:
        lines = [f"    --group {shlex.quote(name)}   {parts[name]}" for name in names[:_PARTS_SHOWN]]
        lines += [f"    and {len(names) - _PARTS_SHOWN:,} more"] * (len(names) > _PARTS_SHOWN)
        raise AmbiguityError(
            "\n".join([f"It holds more than one {noun}. Choose one (group= in Python):", *lines])
        )
    chosen = names[0] if default is None else default
    told = f"The {noun} {chosen!r} was read; --group chooses one of the others"
    return chosen, tuple(Remark(told, name) for name in names if name != chosen)
