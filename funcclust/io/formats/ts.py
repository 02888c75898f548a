"""The .ts files of the UCR and UEA archives, as sktime and aeon write them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from funcclust.arrays import Floats
from funcclust.curves.dates import encode_times
from funcclust.io.batch import Batch
from funcclust.io.formats.named_arrays import array_curves
from funcclust.io.options import ReadOptions
from funcclust.io.tables.pieces import whole_bytes
from funcclust.io.tables.text import decode_text

SIGNATURE = re.compile(rb"(?i)(?:\xef\xbb\xbf)?(?:[#%][^\n]*\n|\s)*@(?:problemName|timeStamps|univariate)\b")


def read(path: Path, options: ReadOptions) -> list[Batch]:
    """Read one case from each line: its variables, parted by colons, and perhaps a class or a target."""
    text = decode_text(whole_bytes(path), options.encoding)
    heading, *body = re.split(r"(?im)^@data\s*$", text, maxsplit=1)
    says = {key.lower() for key in re.findall(r"(?im)^@(\w+)\s+true", heading)}
    lines = re.findall(r"(?m)^[^#%\n].*\S", "".join(body).replace("?", "nan"))
    if not lines:
        raise ValueError("it holds no cases below @data")
    cases = [re.split(r":(?![^()]*\))", line) if "timestamps" in says else line.split(":") for line in lines]
    coords = {}
    if says & {"classlabel", "targetlabel"}:
        labels = np.array([case.pop().strip() for case in cases])
        whole = all(re.fullmatch(r"0|-?[1-9]\d{0,15}", label) for label in labels)
        coords["label"] = ("label", labels.astype(int if whole else float if "targetlabel" in says else str))
    if len({len(case) for case in cases}) > 1:
        raise ValueError("its cases differ in their number of variables")
    calendar, times = "", None
    if "timestamps" in says:
        pairs = [[re.findall(r"\(([^()]*),([^,()]*)\)", cells) for cells in case] for case in cases]
        stamps = [sorted({stamp for variable in case for stamp, _ in variable}) for case in pairs]
        encoded = [encode_times(own) for own in stamps]
        calendar, times = encoded[0][1], _padded([np.sort(own) for own, _ in encoded])
        curves = [
            [np.array([held.get(own[i], "nan") for i in np.argsort(at)], float) for held in map(dict, case)]
            for case, own, (at, _) in zip(pairs, stamps, encoded, strict=True)
        ]
    else:
        curves = [[np.array(row.split(",") if row.strip() else [], float) for row in case] for case in cases]
    values = _padded([variable for case in curves for variable in case])
    values = values.reshape(len(cases), len(cases[0]), -1)
    return [replace(array_curves(list(values.swapaxes(0, 1)), times, calendar=calendar), coords=coords)]


def _padded(rows: list[Floats]) -> Floats:
    padded = np.full((len(rows), max(map(len, rows))), np.nan)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded
