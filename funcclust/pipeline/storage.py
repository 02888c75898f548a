"""Models and checkpoints as NetCDF, without pickle.

The attribute `state` is a JSON tree of the classes below; its arrays are the file's variables.
The names of these classes and of their fields are therefore part of the format: a change to one
needs a new `FORMAT_VERSION` and a step in `read_state` that upgrades the older tree.
"""

import dataclasses
import json
import os
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from funcclust.analysis.choice import Choice
from funcclust.arrays import Array
from funcclust.bases.families import FPCA, Cosine, Fourier, Legendre, Wavelet
from funcclust.bases.projection import Projection
from funcclust.curves.geometry import Geometry
from funcclust.curves.grid import Grid, is_dates
from funcclust.curves.sample import Sample
from funcclust.curves.source import Layout
from funcclust.curves.transform import Transform
from funcclust.files import replacing
from funcclust.pipeline.clustering import Clustering, Fingerprints
from funcclust.pipeline.options import Options
from funcclust.pipeline.stream import Stream
from funcclust.pipeline.summary import Summary

FORMAT_VERSION = 1
_STORED = (
    Choice,
    Clustering,
    Fingerprints,
    Geometry,
    Grid,
    Layout,
    Options,
    Projection,
    Sample,
    Stream,
    Summary,
)
_CLASSES = {kind.__name__: kind for kind in (*_STORED, Transform, Cosine, Fourier, FPCA, Legendre, Wavelet)}
_DATE_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")


class _Packer:
    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self._packed: dict[int, tuple[Array, Any]] = {}

    def pack(self, value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            if id(value) not in self._packed:
                self._packed[id(value)] = value, self._pack_array(value, path)
            return self._packed[id(value)][1]
        if type(value) in _CLASSES.values():
            fields = {
                f.name: self.pack(getattr(value, f.name), f"{path}_{f.name}")
                for f in dataclasses.fields(value)
            }
            return {"class": type(value).__name__, "fields": fields}
        if isinstance(value, Mapping):
            return {
                "items": [
                    [self.pack(key, path), self.pack(item, f"{path}_{key}")] for key, item in value.items()
                ]
            }
        if isinstance(value, tuple | list):
            return {type(value).__name__: [self.pack(item, f"{path}_{i}") for i, item in enumerate(value)]}
        value = value.item() if isinstance(value, np.generic) else value
        # Generators and a user's own basis cannot be stored. What they produced is.
        return value if isinstance(value, str | int | float) else None

    def _pack_array(self, array: Array, path: str) -> Any:
        if array.dtype.kind == "O" and is_dates(array):
            dates = [[getattr(date, field) for field in _DATE_FIELDS] for date in array]
            return {"dates": dates, "calendar": array[0].calendar}
        if array.dtype.kind in "OUST":
            return {"text": array.astype(str).tolist()}
        name = re.sub(r"\W", "_", path.lstrip("_"), flags=re.ASCII)
        self.arrays[name] = np.ascontiguousarray(array.view(np.int64) if array.dtype.kind in "Mm" else array)
        return {
            "array": name,
            "dtype": array.dtype.name,
            "shape": array.shape,
            "crc": zlib.crc32(self.arrays[name].data),
        }


def _unpack(tree: Any, arrays: Mapping[str, Array]) -> Any:
    if not isinstance(tree, dict):
        return tree
    if "class" in tree:
        return _CLASSES[tree["class"]](
            **{name: _unpack(item, arrays) for name, item in tree["fields"].items()}
        )
    if "array" in tree:
        array = arrays[tree["array"]] if all(tree["shape"]) else np.empty(tree["shape"], tree["dtype"])
        if zlib.crc32(array.tobytes()) != tree["crc"]:
            raise ValueError(f"the values of {tree['array']} have changed")
        return array if array.dtype.name == tree["dtype"] else array.view(tree["dtype"])
    if "dates" in tree:
        import cftime

        kind = type(cftime.num2date(0, "days since 2000-01-01", tree["calendar"]))
        return np.array([kind(*fields) for fields in tree["dates"]])
    if "text" in tree:
        return np.array(tree["text"], dtype=str)
    if "items" in tree:
        return {_unpack(key, arrays): _unpack(item, arrays) for key, item in tree["items"]}
    ((kind_name, items),) = tree.items()
    return {"tuple": tuple, "list": list}[kind_name](_unpack(item, arrays) for item in items)


def write_state(path: str | os.PathLike[str], state: dict[str, Any]) -> None:
    """Save the state, leaving any earlier file whole if this fails."""
    import netCDF4

    packer = _Packer()
    tree = json.dumps(packer.pack(state, ""))
    # Built in memory, because HDF5 does not recover from a full disk.
    file = netCDF4.Dataset("model", "w", memory=sum(array.nbytes for array in packer.arrays.values()))
    file.setncatts(
        {
            "title": "funcclust model",
            "format_version": FORMAT_VERSION,
            "state": tree,
            "crc": zlib.crc32(tree.encode()),
        }
    )
    for name, array in packer.arrays.items():
        if array.size:
            dims = [f"{name}_{axis}n" for axis in range(array.ndim)]
            for dim, size in zip(dims, array.shape, strict=True):
                file.createDimension(dim, size)
            stored = array.view(np.int8) if array.dtype == bool else array
            file.createVariable(name, stored.dtype, dims, fill_value=False)[:] = stored
    with replacing(path) as target:
        target.write(file.close())


def read_state(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return what `write_state` saved."""
    import netCDF4

    content = Path(path).expanduser().read_bytes()
    try:
        with netCDF4.Dataset("model", memory=content) as file:
            version = int(file.format_version)
            if version <= FORMAT_VERSION:
                file.set_auto_maskandscale(False)
                if zlib.crc32(file.state.encode()) != file.crc:
                    raise ValueError("its description has changed")
                arrays = {name: variable[:] for name, variable in file.variables.items()}
                state: dict[str, Any] = _unpack(json.loads(file.state), arrays)
                return state
    except (OSError, RuntimeError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is not a whole funcclust model ({error}). It may be cut short, damaged, or another "
            "kind of file: copy it again, or fit anew."
        ) from error
    raise ValueError(
        f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this funcclust reads. "
        "Upgrade funcclust."
    )
