"""The result files of Dymola, OpenModelica and other Modelica tools: six matrices in a MATLAB file."""

import re
from collections.abc import Mapping

import numpy as np

from funcclust.arrays import Array
from funcclust.io.formats.runs import runs_table
from funcclust.io.notes import Remark
from funcclust.io.tables.table import Table

_MOST_PARAMETERS = 200


def read_result(matrices: Mapping[str, Array]) -> Table:
    """``dataInfo`` gives each name its matrix and its column there, negative if the sign is reversed."""
    kind = _lines(matrices["Aclass"])
    if "binTrans" in kind:
        matrices = {name: matrix.T for name, matrix in matrices.items() if name != "Aclass"}
    if "names" in matrices and "data" in matrices:  # Version 1.0 has a single matrix.
        names = _lines(matrices["names"])
        return runs_table(
            {"": dict(zip(names, matrices["data"].T, strict=True))}, names[0], "Modelica result"
        )
    if not {"name", "dataInfo", "data_2"} <= set(matrices):
        raise ValueError("it is a Modelica file without trajectories")
    names = _lines(matrices["name"])
    notes = _lines(matrices["description"]) if "description" in matrices else []
    curves, parameters = {}, {}
    for name, (block, column, *_) in zip(names, matrices["dataInfo"].astype(int), strict=True):
        if block == 1:
            parameters[name] = np.sign(column) * float(matrices["data_1"][0, abs(column) - 1])
        else:
            curves[name] = np.sign(column) * matrices["data_2"][:, abs(column) - 1]
    # A description ends with the unit, and perhaps that of the display: "Temperature [K|degC]".
    found = (re.search(r"\[([^\[\]|:]*)(?:\|[^\[\]]*)?\]$", note) for note in notes)
    units = {name: unit[1] for name, unit in zip(names, found, strict=False) if unit}
    remarks = (Remark(f"Over {_MOST_PARAMETERS} parameters are too many for inputs, and were left out"),)
    many = len(parameters) > _MOST_PARAMETERS
    run = curves | ({} if many else parameters)
    return runs_table({"": run}, names[0], "Modelica result", units, remarks=remarks * many)


def _lines(characters: Array) -> list[str]:
    return ["".join(row).strip("\0 ") for row in characters.tolist()]
