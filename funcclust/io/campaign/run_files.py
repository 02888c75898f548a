"""Campaigns with one file a run, read many at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from funcclust.arrays import Array, cut
from funcclust.core.compiled.threads import Threads, count_threads
from funcclust.io.batch import Batch, RunSource, spread
from funcclust.io.failures import READ_ERRORS, reason
from funcclust.io.formats.registry import open_file, read_familiar, whole
from funcclust.io.layouts.decide import find_roles
from funcclust.io.layouts.extract import one_run
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.sources.file_source import FileSource
from funcclust.io.tables.cells import UnclearDecimal
from funcclust.io.tables.form import TextForm
from funcclust.io.tables.header import Header
from funcclust.io.tables.table import Table, TableRoles
from funcclust.io.timeline import in_order, on_own_steps
from funcclust.words import listing

# A chunk is large enough that a call to the parser costs little, and small enough to stay in the cache.
_CHUNK_BYTES = 1 << 21
_CHUNK_FILES = 64
_SAMPLE_BYTES = 1 << 26
_MOST_THREADS = 4


@dataclass(eq=False)
class RunFiles(RunSource):
    """Runs that each have a file, or several after restarts. A known header needs no detection."""

    names: list[str]
    files: list[tuple[Path, ...]]
    options: ReadOptions
    forms: list[TextForm] = field(default_factory=list)
    known_roles: dict[Header, TableRoles] = field(default_factory=dict)
    coords: dict[str, tuple[str, Array]] = field(default_factory=dict)
    file_bytes: int = 0  # This is the size of a typical file.
    _sampled: dict[int, Batch] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.n_curves = len(self.names)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_sampled": {}}

    def sample(self, count: int) -> list[Batch]:
        runs = sorted(spread(self.n_curves, min(count, max(20, _SAMPLE_BYTES // max(1, self.file_bytes)))))
        self._sampled = dict(zip(runs, self._read(runs), strict=True))
        return list(self._sampled.values())

    def load(self, start: int, stop: int) -> Iterator[Batch]:
        # A sampled run is handed over once, so that its memory is freed.
        sampled = {run: batch for run in range(start, stop) if (batch := self._sampled.pop(run, None))}
        fresh = self._read([run for run in range(start, stop) if run not in sampled])
        for run in range(start, stop):
            yield sampled.pop(run) if run in sampled else next(fresh)

    def _read(self, runs: Sequence[int]) -> Iterator[Batch]:
        """Parse chunks in threads, a few ahead of the consumer so that memory stays bounded."""
        size = max(1, min(_CHUNK_FILES, _CHUNK_BYTES // max(1, self.file_bytes)))
        chunks = [runs[start:stop] for start, stop in cut(len(runs), size)]
        paths = [[path for run in chunk for path in self.files[run]] for chunk in chunks]
        parse = partial(read_familiar, forms=self.forms, options=self.options)
        threads = Threads(min(_MOST_THREADS, count_threads(None)))
        for chunk, parsed in zip(chunks, threads.stream(parse, paths), strict=True):
            yield from (self._batch(run, parsed) for run in chunk)

    def _batch(self, run: int, parsed: dict[Path, Table]) -> Batch:
        name = self.names[run]
        try:
            batch = self._run(name, self.files[run], parsed)
        except UnclearDecimal:
            raise
        except READ_ERRORS as error:
            batch = Batch([name], problem=reason(error))
        batch.coords |= {key: (role, values[run : run + 1]) for key, (role, values) in self.coords.items()}
        return batch

    def _run(self, name: str, paths: Sequence[Path], parsed: dict[Path, Table]) -> Batch:
        parts, remarks = [], []
        for path in paths:
            try:
                parts.append(self._part(name, path, parsed))
                if parts[-1].schema != parts[0].schema:
                    raise ValueError(f"it has other columns: {listing(parts.pop().schema.variables)}")
            except READ_ERRORS as error:  # A restart that wrote nothing does not spoil the other parts.
                if len(paths) == 1:
                    raise
                remarks.append(Remark(f"A restart was left out, {reason(error)}", "/".join(path.parts[-2:])))
        if not parts:
            raise ValueError("none of its restarts can be read" if paths else "the file is missing")
        run = replace(parts[0], names=[name], origin=name)
        if len(paths) > 1:
            run.times = np.concatenate([part.times for part in parts])
            run.values, run.record = np.concatenate([part.values for part in parts], axis=-1), None
            run.remarks = (*(remark for part in parts for remark in part.remarks), *remarks)
        return run if run.problem else _with_blank_ends(on_own_steps(in_order(run))[0])

    def _part(self, name: str, path: Path, parsed: dict[Path, Table]) -> Batch:
        """Return the rows of one file of a run, in the order in which they were written."""
        content = [parsed[path]] if path in parsed else open_file(path, self.options)
        if isinstance(content, FileSource):
            if content.n_curves > 1:
                raise ValueError(f"it holds {content.n_curves:,} curves, where other files hold one")
            return next(content.load(0, 1))
        table = whole(content, path)
        roles = self.known_roles.get(table.header) or find_roles(table, self.options)
        has_one_key = roles.kind == "long" and roles.keys and table.n_distinct(roles.keys) <= 1
        if roles.kind != "run" and not has_one_key:
            raise ValueError("it holds several curves, where other files hold one")
        return one_run(table, roles, name, self.options.dayfirst)


def _with_blank_ends(run: Batch) -> Batch:
    """Record blanks in the first or last row of a run's file. On a grid, they would pass for padding."""
    if run.problem or not (blank := np.isnan(np.asarray(run.values)[..., [0, -1]]).any(axis=2).T).any():
        return run
    record = run.measured()
    return replace(run, record=replace(record, missing=record.missing | blank, resampled=np.ones(1, bool)))
