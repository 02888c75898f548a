"""Give predicted curves the shape and the labels that the fitted ones had."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from funcclust.arrays import Floats, Mask
from funcclust.curves.accepted import is_turned
from funcclust.curves.labelled import LabelledSource
from funcclust.curves.source import Layout, Source
from funcclust.io.inputs.join import ID_HEADER


def numbers_in(X: Any, grid: Any) -> tuple[xr.Dataset, dict[str, Any]] | None:
    """Return outputs that are numbers as curves of one point, and their container. Curves give None."""
    if isinstance(X, xr.DataArray) and X.ndim == 1:
        X = X.to_series()
    is_one = isinstance(X, pd.Series | np.ndarray | list) and len(X) and all(map(pd.api.types.is_scalar, X))
    if grid is not None or not (is_one or (isinstance(X, pd.DataFrame) and not _has_times(X))):
        return None
    table = pd.DataFrame(X).rename(columns={0: "y"}).rename(columns=str)
    if keys := [name for name in table if ID_HEADER.fullmatch(name)]:
        table = table.set_index(keys[0])
    if len(repeated := table.columns[table.columns.duplicated()]):
        raise ValueError(f"Several outputs are named {repeated[0]}. Keep one.")
    if words := [name for name in table if table[name].infer_objects().dtype.kind not in "iufb"]:
        raise ValueError(f"The output {words[0]} does not hold numbers. Convert it, or leave it out.")
    is_numbered = table.index.equals(pd.RangeIndex(len(table)))
    ids = {} if is_numbered else {"curve": table.index.to_flat_index().values}
    columns = {name: (("curve", "time"), table[[name]].to_numpy(float, na_value=np.nan)) for name in table}
    kind = "series" if isinstance(X, pd.Series) else "vector" if is_one else "numbers"
    return xr.Dataset(columns, ids), {"kind": kind}


def _has_times(table: pd.DataFrame) -> bool:
    """Tell whether the columns are times or points that count up, as t0, t1, t2 do, or the rows are dates."""
    if is_turned(table) or table.columns.inferred_type != "string":
        return True
    parts = table.columns.str.extract(r"^(\D*)([\d.:+\-eE T]*\d)(\D*)$").dropna()
    counting = parts.groupby([0, 2]).size().max() if len(parts) else 0
    return bool(counting > max(2, table.shape[1] / 2) or (len(parts) == table.shape[1] and not any(parts[0])))


def form_of(X: Any, source: Source) -> dict[str, Any]:
    """Describe the container of the curves, in JSON values."""
    if isinstance(source, LabelledSource):
        curve = str(source.dims[0]) if len(source.dims) == 1 else "curve"
        form = {"kind": "dataset", "curve": curve, "time": str(source.time)}
        if isinstance(X, xr.Dataset):
            return form
        others = [str(dim) for dim in X.dims if dim not in (*source.dims, source.time)]
        order = list(dict.fromkeys(curve if dim in source.dims else str(dim) for dim in X.dims))
        return form | {"kind": "array of xarray", "variable": others[0] if others else None, "order": order}
    if isinstance(X, pd.DataFrame):
        turned = is_turned(X)
        labels = (X.index if turned else X.columns).tolist()
        plain = all(isinstance(label, str | int | float) for label in labels)
        return {"kind": "frame", "turned": turned, "labels": labels if plain else None}
    return {"kind": "array"}


def in_form(values: Floats, layout: Layout, form: dict[str, Any], index: pd.Index, outside: Mask) -> Any:
    """Return (n, n_variables, n_points) values in the container that `form_of` described."""
    grid = layout.grid
    if form["kind"] in ("numbers", "series", "vector"):
        table = pd.DataFrame(values[..., 0], index, list(layout.variables))
        return {"numbers": table, "series": table.iloc[:, 0], "vector": values[:, 0, 0]}[form["kind"]]
    if form["kind"] == "array":
        return np.ascontiguousarray(values.swapaxes(1, 2)) if layout.variable_axis else values[:, 0]
    if form["kind"] == "frame":
        frame = pd.DataFrame(values[:, 0], index, form["labels"] or grid.values, copy=False)
        return frame.T if form["turned"] else frame
    dims = form["curve"], form["time"]
    coords: dict[str, Any] = {dims[0]: index.to_flat_index().values, "extrapolates": (dims[0], outside)}
    if grid.given:
        coords[dims[1]] = dims[1], grid.values, {"long_name": grid.name, "units": grid.units}
    pairs = enumerate(zip(layout.variables, layout.units, strict=True))
    dataset = xr.Dataset({name: (dims, values[:, i], {"units": units}) for i, (name, units) in pairs}, coords)
    if form["kind"] == "dataset":
        return dataset
    array = dataset.to_dataarray(form["variable"]) if form["variable"] else dataset[layout.variables[0]]
    return (array if layout.named else array.rename(None)).transpose(*form["order"])
