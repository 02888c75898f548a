"""Give predicted curves the shape and the labels that the fitted ones had."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from funcclust.arrays import Floats, Mask
from funcclust.curves.labelled import LabelledSource
from funcclust.curves.source import Layout, Source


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
        turned = X.index.dtype.kind in "Mm" or X.index.inferred_type in ("period", "date")
        labels = (X.index if turned else X.columns).tolist()
        plain = all(isinstance(label, str | int | float) for label in labels)
        return {"kind": "frame", "turned": turned, "labels": labels if plain else None}
    return {"kind": "array"}


def in_form(values: Floats, layout: Layout, form: dict[str, Any], index: pd.Index, outside: Mask) -> Any:
    """Return (n, n_variables, n_points) values in the container that `form_of` described."""
    grid = layout.grid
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
