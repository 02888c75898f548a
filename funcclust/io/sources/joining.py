"""Join the parts of one run, which come from different files and have their own times."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from funcclust.arrays import Floats
from funcclust.io.batch import Batch
from funcclust.io.gridding.resample import resample
from funcclust.io.vocabulary import is_anonymous, made_unique, qualified


def clashing(variables: Iterable[Sequence[str]]) -> frozenset[str]:
    """The names that more than one kind of file has."""
    counts = Counter(name for names in variables for name in names)
    return frozenset(name for name, count in counts.items() if count > 1)


def joined(batches: Mapping[str, Batch], clashes: frozenset[str]) -> Batch:
    """One run with the variables of all its files, which are given by their labels."""
    first = next((batch for batch in batches.values() if not batch.problem), None)
    if first is None:
        return next(iter(batches.values()))
    parts, remarks = {}, []
    for label, batch in batches.items():
        other_clock = batch.schema.calendar != first.schema.calendar
        if problem := batch.problem or "its times are of another kind" * other_clock:
            remarks.append((f"One of a run's files was left out, {problem}", label))
        else:
            parts[label] = batch
            remarks += [(message, f"{label} {detail}".strip()) for message, detail in batch.remarks]
    names = made_unique(
        [
            qualified(label, name, part.schema.variables) if name in clashes or is_anonymous(name) else name
            for label, part in parts.items()
            for name in part.schema.variables
        ]
    )
    times, values = first.times, [np.asarray(part.values, float) for part in parts.values()]
    clocks, printed = [part.times for part in parts.values()], {}
    if not all(np.array_equal(own, times) for own in clocks):
        printed = dict(zip(names, (variable[0] for held in values for variable in held), strict=True))
        times = _all_times(clocks)
        values = [resample(own, held, times) for own, held in zip(clocks, values, strict=True)]
    units = tuple(unit for part in parts.values() for unit in part.schema.units)
    schema = replace(first.schema, variables=tuple(names), units=units)
    run = Batch(first.names, schema, times, np.concatenate(values), first.coords, tuple(remarks))
    return replace(run, origin=str(first.names[0]), printed=printed)


def _all_times(clocks: Sequence[Floats]) -> Floats:
    """The times of all files. One that is written less often may start or end a step short."""
    times = np.unique(np.concatenate(clocks))
    start = max(own[0] for own in clocks if own[0] - times[0] <= 1.5 * (own[1] - own[0]))
    end = min(own[-1] for own in clocks if times[-1] - own[-1] <= 1.5 * np.diff(own[-3:]).max())
    inside = times[(times >= start) & (times <= end)]
    return inside if len(inside) > 1 else times
