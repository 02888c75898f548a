"""The files that commands write. They appear together, or not at all."""

import io
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from funcclust.analysis.tables import in_words
from funcclust.arrays import Array
from funcclust.io.output import ANY_RESULTS, CHECKPOINT, RESULT_DRAFTS, RESULT_FILES
from funcclust.io.output.folder import Folder
from funcclust.io.output.manifest import result_names
from funcclust.io.tables.cells import FORMULA, unprotected
from funcclust.model.storage import read_checkpoint

if TYPE_CHECKING:
    from funcclust.estimators import Clusterer

_LEADING = ("curve", "cluster", "distance", "status", "candidates", "outlier", "clarity", "residual")
_NUMBER = r"^[+\-]?(\d+\.?\d*|\.\d+)([eE][+\-]?\d+)?$"


class Results(Folder):
    """The output folder of a command. It holds one result, so the files of any other make way.

    The command writes the files `names`, and its options name the `inputs`. Give the runs to `spare` once
    they are found.
    """

    drafts_name = RESULT_DRAFTS
    waits = False  # The second command would replace the results that the first has just announced.

    def __init__(
        self, path: Path, command: str, names: Sequence[str], inputs: Iterable[Path | None], force: bool
    ) -> None:
        super().__init__(path, command, force)
        if command == "cluster":
            self.own_writers.add("demo")  # The demo prints the cluster command that it runs.
        self.names = names
        self.checkpoint = self.path / CHECKPOINT
        self._read: set[str | None] = set()
        self._named_inputs = inputs

    def __enter__(self) -> Self:
        super().__enter__()
        self.resumable = self.checkpoint.exists()  # This holds until `Checkpoint` has read it.
        try:
            self._adopt_loose_drafts()
            self.spare(filter(None, self._named_inputs))
            self.claim([*self.names, *self._stale()])
        except BaseException:
            self.__exit__()
            raise
        return self

    def _adopt_loose_drafts(self) -> None:
        """Take over the drafts that version 0.1.0 left beside a checkpoint, so that its command resumes."""
        patterns = [*RESULT_FILES, *(f".{name}.*.part" for name in RESULT_FILES)]
        loose = [path for pattern in patterns for path in self.drafts.parent.glob(pattern)]
        if loose and read_checkpoint(self.checkpoint) is not None:
            for path in loose:
                path.replace(self.draft(path.name))

    def spare(self, inputs: Iterable[Path]) -> None:
        """Keep the files that the command reads from being replaced or removed, even by force."""
        places = {os.path.realpath(self.path / name): name for name in ANY_RESULTS}
        for file in (file for file in inputs if file.name in ANY_RESULTS or file.is_symlink()):
            name = places.get(os.path.realpath(file))
            if name in self.names:
                raise ValueError(
                    f"The results would overwrite {file}, which is an input. Give another --out."
                )
            self._read.add(name)

    def _stale(self) -> list[str]:
        """Return the files of an earlier result that this one has no counterpart of."""
        # A forecast may be written beside the model that it comes from.
        earlier = [] if self.writer == "forecast" else result_names(self.path)
        return [name for name in earlier if name not in (*self.names, *self._read)]

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        self.write(name, json.dumps(content, indent=2, allow_nan=False).encode() + b"\n")

    def write_table(self, name: str, table: Any) -> None:
        self.write(name, csv_bytes(list(table), [column.to_numpy() for _, column in table.items()]))

    def write_model(self, model: "Clusterer") -> None:
        """Write drafts of the model and its centres."""
        model.save(self.draft("model.nc"))
        layout, k = model.clustering_.layout, model.n_clusters_
        times = layout.grid.written
        by_variable = layout.unflatten(model.clustering_.raw_centers).swapaxes(0, 1)
        columns = [np.arange(k).repeat(len(times)), np.tile(times, k), *map(np.ravel, by_variable)]
        header = ["cluster", "time", *layout.variables]
        if any(names := model.clustering_.names):
            header, columns = [*header, "name"], [*columns, np.array(names, object).repeat(len(times))]
        self.write("centers.csv", csv_bytes(header, columns))

    def discard_checkpoint(self) -> None:
        """Remove the checkpoint, if it is funcclust's."""
        if self.resumable:
            self.checkpoint.unlink(missing_ok=True)
            self.resumable = False

    def finish(self, summary: list[str]) -> None:
        """Put the drafts in place, and only then print the summary: a closed pipe must lose nothing."""
        self.publish(self.names, self._stale())
        self.discard_checkpoint()
        print(*summary, sep="\n")
        print(f"\nWrote {', '.join(self.names)} in {self.shown}")


def label_bytes(runs: Any, header: bool = True) -> bytes:
    """Return rows of ``labels.csv``."""
    columns = in_words(runs)
    columns["clarity"] = columns["clarity"].round(4)
    names = [*_LEADING, *(name for name in columns if name not in _LEADING)]
    return csv_bytes(names, [columns[name] for name in names], header)


def csv_bytes(names: list[str], columns: list[Array], header: bool = True) -> bytes:
    """Return a table in which no text is a live spreadsheet formula."""
    arrays = [pa.array(column, from_pandas=True) for column in columns]
    arrays = [_without_formulas(array) if pa.types.is_string(array.type) else array for array in arrays]
    sink = io.BytesIO()
    table = pa.table(arrays, _without_formulas(pa.array(names)).to_pylist())
    plain = all(name.isidentifier() for name in names)
    options = pyarrow.csv.WriteOptions(include_header=header, quoting_header="none" if plain else "needed")
    pyarrow.csv.write_csv(table, sink, options)
    return sink.getvalue()


def _without_formulas(text: Any) -> Any:
    text = pc.if_else(pc.equal(text, ""), None, text)
    live = pc.match_substring_regex(text, f"^{FORMULA}")
    if not pc.any(live).as_py():
        return text
    live = pc.and_(live, pc.invert(pc.match_substring_regex(text, _NUMBER)))
    return pc.if_else(live, pc.binary_join_element_wise("'", text, ""), text)


def read_labels(path: Path, numbered: bool) -> pd.DataFrame:
    """Return the columns of ``labels.csv`` that tell where each run belongs, and how surely."""
    kinds = {"curve": int if numbered else str, "cluster": np.int32, "candidates": str, "ending": str}
    table = pd.read_csv(path, usecols=list(kinds), dtype=kinds, keep_default_na=False)
    return table if numbered else table.assign(curve=table["curve"].map(unprotected))
