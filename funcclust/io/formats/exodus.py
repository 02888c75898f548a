"""Exodus II, the NetCDF layout of finite element results, put into the terms of CF."""

import re

import numpy as np
import xarray as xr

from funcclust.arrays import Array
from funcclust.io.formats.choices import choose
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.vocabulary import made_unique

TIME = "time_whole"


def as_curves(data: xr.Dataset, options: ReadOptions) -> tuple[xr.Dataset, tuple[Remark, ...]]:
    """Return the global results as one run, or a curve for each node or for each element of a block."""
    parts: dict[str, dict[str, xr.Variable]] = {}
    blocks = data["eb_prop1"].values if "eb_prop1" in data else range(1, len(data.variables))
    for key, array in data.variables.items():
        if found := re.fullmatch(r"vals_(glo|nod|elem)_var(\d*)(?:eb(\d+))?", str(key)):
            kind, number, block = found.groups()
            label = f"block{blocks[int(block) - 1]}" if block else {"glo": "globals", "nod": "nodes"}[kind]
            part = parts.setdefault(label, {})
            names = _names(data, kind)
            # One array may hold all the variables of its kind, along its second axis.
            own = {int(number) - 1: array} if number else {i: array[:, i] for i in range(array.shape[1])}
            part |= {names[i] if i < len(names) else f"{kind}_{i + 1}": each for i, each in own.items()}
    asked = [part for part, held in parts.items() if set(held).intersection(options.wanted)]
    # A file among others is a run of the campaign. A file alone can only be a campaign of its nodes.
    order = [*asked, *["globals"] * (not options.alone), "nodes", f"block{blocks[0]}", "globals"]
    default = next((part for part in order if part in parts), None)
    contents = {part: ", ".join(held) for part, held in parts.items()}
    name, remarks = choose(contents, options, "result", default)
    times = data[TIME].variable
    curves = xr.Dataset(parts[name], {"time": times})
    for dim in set(curves.dims) - set(times.dims):
        curves = curves.assign_coords({dim: _numbers(data, str(dim))})
    return curves, remarks


def _numbers(data: xr.Dataset, dim: str) -> Array:
    """Return the file's numbers of the nodes, or of the elements of a block. The blocks lie end to end."""
    stem, _, block = dim.partition("_in_blk")
    start = sum(data.sizes.get(f"{stem}_in_blk{earlier}", 0) for earlier in range(1, int(block or 0)))
    places, key = np.arange(start, start + data.sizes[dim]), "elem_num_map" if block else "node_num_map"
    return data[key].values[places] if key in data else places + 1


def _names(data: xr.Dataset, kind: str) -> list[str]:
    rows = data[f"name_{kind}_var"].values if f"name_{kind}_var" in data else np.empty(0)
    return made_unique([row.tobytes().partition(b"\0")[0].decode("latin-1").strip() for row in rows])
