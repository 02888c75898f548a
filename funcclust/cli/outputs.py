"""The files that commands write. They appear together, or not at all."""

import io
import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from funcclust.arrays import Array
from funcclust.estimator import CurveClustering
from funcclust.files import RESULT_FILES, replacing

LABEL_COLUMNS = (
    "curve",
    "cluster",
    "distance",
    "status",
    "candidates",
    "outlier",
    "clarity",
    "residual",
    "reason",
)
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+\-]?(\d+\.?\d*|\.\d+)([eE][+\-]?\d+)?$"


class Folder:
    """Collects new files beside the output folder's old ones, until `publish` puts them in place."""

    def __init__(self, path: Path, inputs: Iterable[Path]) -> None:
        self.path = path.expanduser()
        for file in inputs:
            if file.name in RESULT_FILES and file.resolve() == (self.path / file.name).resolve():
                raise ValueError(
                    f"The results would overwrite {file}, which is an input. Give another --out."
                )
        if self.path.is_file():
            raise ValueError(f"--out is {path}, which is a file. Give a folder.")
        self.drafts = self.path / ".unfinished"
        self.leftovers: list[Path] = []  # To remove once the results are in place.

    def draft(self, name: str) -> Path:
        """Return where to write a file for now."""
        self.drafts.mkdir(parents=True, exist_ok=True)
        return self.drafts / name

    def write(self, name: str, content: bytes) -> None:
        """Write a draft."""
        with replacing(self.draft(name)) as file:
            file.write(content)

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        """Write a draft as strict JSON."""
        self.write(name, json.dumps(content, indent=2, allow_nan=False).encode() + b"\n")

    def write_model(self, model: CurveClustering) -> None:
        """Write drafts of the model and its centres."""
        model.save(self.draft("model.nc"))
        layout, k = model.clustering_.layout, model.n_clusters_
        times = layout.grid.values
        times = layout.grid.x if times.dtype.kind == "m" else times
        if times.dtype.kind in "MO":
            times = np.array([layout.grid.describe(x) for x in layout.grid.x])
        centers = (
            layout.unflatten(model.clustering_.raw_centers).swapaxes(0, 1).reshape(len(layout.variables), -1)
        )
        columns = [np.arange(k).repeat(len(times)), np.tile(times, k), *centers]
        self.write("centers.csv", csv_bytes(["cluster", "time", *layout.variables], columns))

    def publish(self, names: Sequence[str], summary: list[str]) -> None:
        """Put these drafts in place, and only then print the summary: a closed pipe must lose nothing."""
        for name in names:
            (self.drafts / name).replace(self.path / name)
        shutil.rmtree(self.drafts)
        for leftover in self.leftovers:
            leftover.unlink(missing_ok=True)
        print(*summary, sep="\n")
        print(f"\nWrote {', '.join(names)} in {self.path}")


def label_bytes(columns: Mapping[str, Any], header: bool = True) -> bytes:
    """Return rows of ``labels.csv``."""
    arrays = {name: np.asarray(columns[name]) for name in LABEL_COLUMNS}
    arrays["clarity"] = arrays["clarity"].round(4)
    return csv_bytes(list(arrays), list(arrays.values()), header)


def csv_bytes(names: list[str], columns: list[Array], header: bool = True) -> bytes:
    """Return a table in which no text is a live spreadsheet formula."""
    arrays = [pa.array(column, from_pandas=True) for column in columns]
    arrays = [_inert(array) if pa.types.is_string(array.type) else array for array in arrays]
    sink = io.BytesIO()
    table = pa.table(arrays, _inert(pa.array(names)).to_pylist())
    plain = all(name.isidentifier() for name in names)
    options = pyarrow.csv.WriteOptions(include_header=header, quoting_header="none" if plain else "needed")
    pyarrow.csv.write_csv(table, sink, options)
    return sink.getvalue()


def _inert(text: Any) -> Any:
    text = pc.if_else(pc.equal(text, ""), None, text)
    live = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(live).as_py():
        return text
    live = pc.and_(live, pc.invert(pc.match_substring_regex(text, _NUMBER)))
    return pc.if_else(live, pc.binary_join_element_wise("'", text, ""), text)


def read_labels(path: Path, numbered: bool) -> Any:
    """Return the columns of ``labels.csv`` that explaining needs, as `CurveClustering.assign` gave them."""
    from funcclust.pipeline.tables import curve_table

    kinds = {"curve": pa.int64() if numbered else pa.string(), "cluster": pa.int32()}
    kinds |= {"status": pa.string(), "candidates": pa.string()}
    options = pyarrow.csv.ConvertOptions(column_types=kinds, include_columns=list(kinds))
    table = pyarrow.csv.read_csv(
        path, parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True), convert_options=options
    )
    columns = dict(zip(table.column_names, table.columns, strict=True))
    if not numbered:
        columns["curve"] = pc.replace_substring_regex(columns["curve"], "^'" + _FORMULA[1:], r"\1")
    return curve_table({name: column.to_numpy() for name, column in columns.items()})
