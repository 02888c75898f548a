"""Files that each hold other variables of the same runs, such as "pressure.csv" and "temperature.csv"."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from funcclust.arrays import Integers
from funcclust.curves.source import cut
from funcclust.io.batch import Batch, RunSource, Span, spread
from funcclust.io.sources.joining import joined

_SPAN_CURVES = 2000
_SAMPLE_PLACES = 5


class VariableFiles:
    """Sources by their label. Their curves are matched by name, never by position."""

    def __init__(self, sources: dict[str, RunSource], clashes: frozenset[str]) -> None:
        self._sources, self._clashes = sources, clashes
        names = {label: pd.Index(_names(source)) for label, source in sources.items()}
        self._names = list(dict.fromkeys(name for own in names.values() for name in own))
        self._rows = {label: own.get_indexer(self._names) for label, own in names.items()}
        self.n_curves = len(self._names)

    def spans(self, size: int) -> list[Span]:
        return cut(self.n_curves, size)

    def sample(self, count: int) -> list[Batch]:
        spans = cut(self.n_curves, max(1, count // _SAMPLE_PLACES))
        return [batch for i in spread(len(spans), _SAMPLE_PLACES) for batch in self.load(*spans[i])]

    def load(self, start: int, stop: int) -> Iterator[Batch]:
        found = {label: _curves(self._sources[label], rows[start:stop]) for label, rows in self._rows.items()}
        for name in self._names[start:stop]:
            absent = Batch([name], problem="the run is not in it")
            yield joined({label: own.get(name, absent) for label, own in found.items()}, self._clashes)


def _names(source: RunSource) -> list[str]:
    spans = source.spans(_SPAN_CURVES)
    return [str(name) for span in spans for batch in source.load(*span) for name in batch.names]


def _curves(source: RunSource, rows: Integers) -> dict[str, Batch]:
    """The curves at these positions, by name. A position is -1 if the source lacks the curve."""
    wanted, curves = set(rows[rows >= 0].tolist()), {}
    position = min(wanted, default=0)
    for batch in source.load(position, int(np.max(rows)) + 1) if wanted else ():
        for row, name in enumerate(batch.names):
            if position + row in wanted:
                broken = Batch([str(name)], problem=batch.problem)
                curves[str(name)] = broken if batch.problem else batch.curve(row, slice(None))
        position += len(batch)
    return curves
