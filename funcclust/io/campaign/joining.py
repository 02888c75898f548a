"""Runs whose variables lie in several files, each with its own times: a set for each run, or for all."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from funcclust.arrays import Floats, Integers
from funcclust.curves.record import Record
from funcclust.io.batch import Batch, RunSource
from funcclust.io.campaign.run_files import RunFiles
from funcclust.io.gridding.resample import resample
from funcclust.io.notes import Remark
from funcclust.io.units import conversion_remarks, convert
from funcclust.io.vocabulary import is_anonymous, made_unique, qualified

_SPAN_CURVES = 2000
_SAMPLE_PLACES = 5


def clashing(variables: Iterable[Sequence[str]]) -> frozenset[str]:
    """Return the names that more than one kind of file has."""
    counts = Counter(name for names in variables for name in names)
    return frozenset(name for name, count in counts.items() if count > 1)


def joined(batches: Mapping[str, Batch], clashes: frozenset[str]) -> Batch:
    """Return one run with the variables of all its files, which are given by their labels."""
    first = next((batch for batch in batches.values() if not batch.problem), None)
    if first is None:
        return next(iter(batches.values()))
    parts, remarks = {}, []
    for label, batch in batches.items():
        try:
            if batch.problem or batch.schema.calendar != first.schema.calendar:
                raise ValueError(batch.problem or "its times are of another kind")
            unit, target = batch.schema.time_units, first.schema.time_units
            remarks += [each._replace(detail=f"{label} {each.detail}".strip()) for each in batch.remarks]
            parts[label] = batch.retimed(partial(convert, unit=unit, target=target))
            remarks += conversion_remarks(unit, target)
        except ValueError as error:
            remarks.append(Remark(f"One of a run's files was left out, {error}", label))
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
    lossy = printed or any(part.record for part in parts.values())
    return replace(run, origin=str(first.names[0]), printed=printed, record=_record(parts) if lossy else None)


def _record(parts: Mapping[str, Batch]) -> Record:
    """Return the extremes of each file's own rows. The run's span is that of the joined times."""
    first, *others = (part.measured() for part in parts.values())
    record = first.beside(*others)
    return replace(record, span=record.span * np.nan, final=record.final * np.nan, resampled=np.ones(1, bool))


def _all_times(clocks: Sequence[Floats]) -> Floats:
    """Return the times of all files. One that is written less often may start or end a step short."""
    times = np.unique(np.concatenate(clocks))
    start = max(own[0] for own in clocks if own[0] - times[0] <= 1.5 * (own[1] - own[0]))
    end = min(own[-1] for own in clocks if times[-1] - own[-1] <= 1.5 * np.diff(own[-3:]).max())
    inside = times[(times >= start) & (times <= end)]
    return inside if len(inside) > 1 else times


@dataclass(eq=False)
class CaseFiles(RunSource):
    """The same runs in each kind of file, by its label. ``clashes`` are variables of several kinds."""

    outputs: dict[str, RunFiles]
    clashes: frozenset[str]

    def __post_init__(self) -> None:
        self.n_curves = next(iter(self.outputs.values())).n_curves
        # One size for all, so that each kind samples the same runs.
        size = sum(files.file_bytes for files in self.outputs.values())
        for files in self.outputs.values():
            files.file_bytes = size

    def sample(self, count: int) -> list[Batch]:
        return list(self._joined([files.sample(count) for files in self.outputs.values()]))

    def load(self, start: int, stop: int) -> Iterator[Batch]:
        return self._joined([files.load(start, stop) for files in self.outputs.values()])

    def _joined(self, by_kind: Sequence[Iterable[Batch]]) -> Iterator[Batch]:
        for batches in zip(*by_kind, strict=True):
            yield joined(dict(zip(self.outputs, batches, strict=True)), self.clashes)


class VariableFiles(RunSource):
    """Files such as "pressure.csv" and "level.csv", by label. Runs are matched by name, never by position."""

    def __init__(self, sources: dict[str, RunSource], clashes: frozenset[str]) -> None:
        self._sources, self._clashes = sources, clashes
        names = {label: pd.Index(_names(source)) for label, source in sources.items()}
        self._names = list(dict.fromkeys(name for own in names.values() for name in own))
        self._rows = {label: own.get_indexer(self._names) for label, own in names.items()}
        self.n_curves = len(self._names)

    def sample(self, count: int) -> list[Batch]:
        return self._sample_in_places(count, _SAMPLE_PLACES)

    def load(self, start: int, stop: int) -> Iterator[Batch]:
        found = {label: _curves(self._sources[label], rows[start:stop]) for label, rows in self._rows.items()}
        for name in self._names[start:stop]:
            absent = Batch([name], problem="the run is not in it")
            yield joined({label: own.get(name, absent) for label, own in found.items()}, self._clashes)


def _names(source: RunSource) -> list[str]:
    spans = source.spans(_SPAN_CURVES)
    return [str(name) for span in spans for batch in source.load(*span) for name in batch.names]


def _curves(source: RunSource, rows: Integers) -> dict[str, Batch]:
    """Return the curves at these positions, by name. A position is -1 if the source lacks the curve."""
    wanted, curves = set(rows[rows >= 0].tolist()), {}
    position = min(wanted, default=0)
    for batch in source.load(position, int(np.max(rows)) + 1) if wanted else ():
        for row, name in enumerate(batch.names):
            if position + row in wanted:
                broken = Batch([str(name)], problem=batch.problem)
                curves[str(name)] = broken if batch.problem else batch.curve(row)
        position += len(batch)
    return curves
