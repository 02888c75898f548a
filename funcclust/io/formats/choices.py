"""The choices that formats put to the user: which part of a file to read, and which of its arrays."""

import shlex
from collections.abc import Collection, Mapping
from typing import Any

from funcclust.io.batch import Batch
from funcclust.io.failures import choice
from funcclust.io.notes import Remark, Topic
from funcclust.io.options import ReadOptions
from funcclust.io.sources.runs import Run, as_batches
from funcclust.io.vocabulary import find_name, is_run_key
from funcclust.words import listing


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
        answers = {f"--group {shlex.quote(name)}": parts[name] for name in names}
        raise choice(f"It holds more than one {noun}.", answers)
    chosen = names[0] if default is None else default
    told = f"The {noun} {chosen!r} was read; --group chooses one of the others"
    return chosen, tuple(Remark(told, name) for name in names if name != chosen)


def choose_arrays(
    axes: Mapping[str, tuple[str, ...]], options: ReadOptions
) -> tuple[list[str], list[Remark]]:
    """Return the arrays that are the curves, and remarks on the rest, from their axes beside the time.

    Only arrays with the same axes can be compared. A file among others is one run, so its plain series are
    expected to be the most. A file alone holds many runs, so its widest arrays are.
    """
    if not axes:
        raise ValueError("none of its arrays holds numbers along the time")
    families: dict[tuple[str, ...], list[str]] = {}
    for name, own in axes.items():
        families.setdefault(own, []).append(name)
    names = list(axes)
    asked = {axes[names[at]] for name in options.wanted if (at := find_name(name, names)) is not None}
    of_runs = {own for own in families if any(map(is_run_key, own))}
    chosen = max(asked or of_runs or families, key=lambda own: (options.alone * len(own), len(families[own])))
    margin = 2 * len(families[chosen]) - len(axes)
    expected = margin >= 0 and bool(chosen) if options.alone else margin > 0 and not chosen
    if len(families) > 1 and not (asked or len(of_runs) == 1 or expected):
        answers = {
            f"--variables {shlex.join(held)}": f"a curve for each {' and '.join(own)}" if own else "one run"
            for own, held in families.items()
        }
        raise choice("Its arrays along the time differ in their other axes.", answers)
    told = "Variables on other dimensions were left out; --variables chooses them"
    others = [name for name in axes if axes[name] != chosen and not asked]
    return families[chosen], [Remark(told, name, Topic.WARNING) for name in others]


def check_one_time(times: Mapping[str, Collection[str]], options: ReadOptions) -> None:
    """Ask which time to read, if several have variables along them. ``times`` maps each to those."""
    if len(times) > 1 and not (options.time or options.wanted):
        answers = {f"--time {shlex.quote(time)}": listing(list(held)) for time, held in times.items()}
        raise choice("Its variables run along different times.", answers)


def run_along(
    time: str, columns: Mapping[str, Any], options: ReadOptions, counters: Collection[str] = (), **known: Any
) -> Run:
    """Return the run of these columns. The user may choose another time, or ask for ``counters``."""
    if options.time is not None:
        if (at := find_name(options.time, list(columns))) is None:
            raise ValueError(f"it has no column {options.time!r}, only {listing(list(columns))}")
        time = list(columns)[at]
    left_out = {time, *set(counters).difference(options.wanted)}
    if not (values := {name: cells for name, cells in columns.items() if name not in left_out}):
        raise ValueError(f"it has no numbers beside {time!r}")
    return Run(columns[time], values, time_name=time, **known)


def remarked(runs: Run | list[Run] | list[Batch], *remarks: Remark) -> list[Batch]:
    """Return the runs of a file with remarks on that file, which the first run carries."""
    if not (batches := as_batches(runs)):
        raise ValueError("it holds no data")
    batches[0].remarks += remarks
    return batches
