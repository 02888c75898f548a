"""Named arrays in a NetCDF file, each with a checksum, in the conventions that xarray decodes."""

import math
import os
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from funcclust.arrays import Array
from funcclust.curves.grid import is_dates
from funcclust.io.output import replacing

_TIME_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
TITLE = "funcclust model"
# The attribute "title" as HDF5 writes it: the name, the type and length of the text, its shape, and the text.
_TITLED = re.compile(rb"\x89HDF.*title\0+\x13...%c\0{3}.{4,8}%b" % (len(TITLE), TITLE.encode()), re.DOTALL)
_HEAD_BYTES = 1 << 16
_HEAP = re.compile(rb"GCOL\x01\0{3}(.{8})", re.DOTALL)  # The signature, the version and the size.
_HEAP_ENTRY = struct.Struct("<H6xQ")  # Its number and its size.
_EPOCH = " since 1970-01-01"


class Variable(NamedTuple):
    """An array with the names of its dimensions."""

    dims: tuple[str, ...]
    values: Array
    attrs: dict[str, Any]


def write(path: str | os.PathLike[str], variables: dict[str, Variable], version: int) -> None:
    """Write the variables. A slash in a name puts it in a group."""
    import netCDF4

    # The file is built in memory, because HDF5 does not recover from a full disk.
    file = netCDF4.Dataset("model", "w", memory=sum(each.values.nbytes for each in variables.values()))
    file.setncatts({"title": TITLE, "format_version": version})
    for name, (dims, given, attrs) in variables.items():
        values, encoding = _encoded(given)
        dims += (f"chars_{values.shape[-1]}",) * (values.ndim - len(dims))
        for dim, size in zip(dims, values.shape, strict=True):
            if dim not in file.dimensions:
                file.createDimension(dim, size)
        variable = file.createVariable(name, values.dtype, dims, fill_value=False)
        if values.size:
            variable[:] = values
        variable.setncatts(attrs | encoding | {"crc": zlib.crc32(values.reshape(-1).view(np.uint8).data)})
    with replacing(path) as target:
        target.write(file.close())


def _encoded(array: Array) -> tuple[Array, dict[str, str]]:
    if array.dtype == object and all(isinstance(item, Integral) for item in array.flat):
        array = np.array(array.tolist())
    kind, attrs = array.dtype.kind, {}
    if kind == "O" and is_dates(array):
        import cftime

        attrs = {"units": f"microseconds{_EPOCH}", "calendar": array[0].calendar, "kind": "calendar"}
        array = cftime.date2num(array, attrs["units"], attrs["calendar"]).astype(np.int64)
    elif kind in "Mm":
        array = array.astype(np.promote_types(array.dtype, f"{kind}8[s]"))
        units = _TIME_UNITS[np.datetime_data(array.dtype)[0]] + _EPOCH * (kind == "M")
        attrs = {"units": units, "kind": array.dtype.name}
        attrs |= {"dtype": array.dtype.name} if kind == "m" else {}
        array = array.view(np.int64)
    elif kind in "OUST":
        text = np.array([str(item).encode(errors="surrogateescape") for item in array.tolist()], bytes)
        array = text.view("S1").reshape(len(text), text.itemsize)
        attrs = {"_Encoding": "utf-8", "kind": "text"}
    elif kind == "b":
        array, attrs = array.view(np.int8), {"kind": "bool"}
    else:
        array = array.astype(array.dtype.name.replace("float16", "float32"), copy=False)  # In native order.
    return np.ascontiguousarray(array), attrs


def is_model(path: str) -> bool:
    """Tell a model from any other file by its title, without the library, which a damaged file can hang."""
    path = os.path.expanduser(path)
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return bool(_TITLED.match(file.read(_HEAD_BYTES)))


def _check_heaps(content: bytes) -> None:
    """Refuse a file unless the entries of each of its global heaps fill that heap exactly.

    HDF5 keeps the links from variables to dimensions in these heaps. Unlike its other structures they have no
    checksum, and the library steps through them by the sizes that they state, for ever if a step is zero.
    """
    for heap in _HEAP.finditer(content):
        at, end = heap.end(), heap.start() + int.from_bytes(heap[1], "little")
        while at + _HEAP_ENTRY.size <= end <= len(content):
            number, size = _HEAP_ENTRY.unpack_from(content, at)
            if number == 0:  # This is the free space, which comes last.
                at += size
                break
            at += _HEAP_ENTRY.size + -(-size // 8) * 8
        if not 0 <= end - at < _HEAP_ENTRY.size:
            raise ValueError("the index of its dimensions is damaged")


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Any]:
    """Open a file, unless its variables claim more room than it has. Nothing is read before that check."""
    import netCDF4

    content = Path(path).expanduser().read_bytes()
    _check_heaps(content)
    try:
        with netCDF4.Dataset("model", memory=content) as file:
            claimed = sum(math.prod(v.shape) * (np.dtype(v.dtype).itemsize or 8) for _, v in _walk(file))
            if claimed > len(content):
                raise ValueError(f"its variables would take {claimed:,} bytes, but it has {len(content):,}")
            file.set_auto_maskandscale(False)
            file.set_auto_chartostring(False)
            yield file
    except OSError as error:
        raise ValueError(error.strerror) from error


def _walk(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    yield from ((prefix + name, variable) for name, variable in group.variables.items())
    for name, child in group.groups.items():
        yield from _walk(child, f"{prefix}{name}/")


class Contents(dict[str, Variable]):
    """The variables of an open file, as they were given to `write`."""

    def __init__(self, file: Any) -> None:
        for name, variable in _walk(file):
            values = np.ascontiguousarray(variable[:])
            if zlib.crc32(values.reshape(-1).view(np.uint8).data) != variable.crc:
                raise ValueError(f"the values of {name} have changed")
            if values.shape != tuple(len(file.dimensions[dim]) for dim in variable.dimensions):
                raise ValueError(f"{name} does not have the size of its dimensions")
            values = _decoded(values, getattr(variable, "kind", ""), variable)
            self[name] = Variable(variable.dimensions[: values.ndim], values, {})


def _decoded(values: Array, kind: str, variable: Any) -> Array:
    if kind == "calendar":
        import cftime

        return np.asarray(cftime.num2date(values, variable.units, variable.calendar))
    if kind == "text":
        items = values.view(f"S{values.shape[1]}").ravel().tolist()
        return np.array([item.decode(errors="surrogateescape") for item in items], str)
    return values.view(kind) if kind else values
