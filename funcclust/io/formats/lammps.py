"""The thermodynamic output in a LAMMPS log, in any of its styles."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.io.formats.runs import choose, runs_table
from funcclust.io.options import ReadOptions
from funcclust.io.tables.pieces import Pieces, whole_bytes
from funcclust.io.tables.text import decode_text

_START = r"(?m)^(?:Per MPI rank memory allocation|Memory usage per processor)"
SIGNATURE = re.compile(rf"{_START}|^(?:LAMMPS|LIGGGHTS) \(".encode())
_CLOCKS = ("Step", "Time", "Elapsed", "Elaplong", "Dt", "CPU", "T/CPU", "S/CPU", "CPULeft")
_NUMBER = r"[-+]?(?:[\d.]+(?:e[-+]?\d+)?|nan|inf)"
_ROW = re.compile(rf"(?i)\s*{_NUMBER}(?:\s+{_NUMBER})*\s*")


def open_file(path: Path, options: ReadOptions, alone: bool) -> Pieces:
    sections = re.split(rf"{_START}.*\n", decode_text(whole_bytes(path), options.encoding))[1:]
    # The iterations of a minimisation are no steps in time, unless the log has nothing else.
    dynamics = [section for section in sections if "Minimization stats" not in section]
    blocks = [block for section in dynamics or sections if len(block := _thermo(section))]
    if not blocks:
        raise ValueError("it is a LAMMPS log without thermodynamic output")
    time = next((name for name in _CLOCKS[:2] if all(name in block for block in blocks)), None)
    if time is None:
        raise ValueError("its thermodynamic output has neither Step nor Time")
    stages: list[pd.DataFrame] = []
    for block in blocks:  # Each run command starts with the last step of the one before.
        if stages and block[time].iloc[0] >= stages[-1][time].iloc[-1]:
            stages[-1] = pd.concat([stages[-1], block]).groupby(time, as_index=False).last()
        else:
            stages.append(block)
    runs = {
        str(number): {str(k): v.to_numpy() for k, v in stage.items()}
        for number, stage in enumerate(stages, 1)
    }
    remarks = (("Minimisations were left out", ""),) * (0 < len(dynamics) < len(sections))
    # A loop in the script repeats the same steps. After reset_timestep, the stages are not comparable.
    if options.group or not all(stage[time].equals(stages[0][time]) for stage in stages):
        spans = {name: f"{time} {run[time][0]:g} to {run[time][-1]:g}" for name, run in runs.items()}
        name = choose(spans, options, "stage")[0]
        runs = {name: runs[name]}
    return [runs_table(runs, time, "LAMMPS log", counters=_CLOCKS, remarks=remarks)]


def _thermo(section: str) -> pd.DataFrame:
    text = section.partition("Loop time of")[0]
    if len(records := re.split(r"-{4,} Step", text)) > 1:  # The style "multi".
        pairs = (re.findall(rf"(\S+)\s*=\s*({_NUMBER})", f"Step ={record}") for record in records[1:])
        return pd.DataFrame(map(dict, pairs)).astype(float)
    if "keywords:" in text:  # The style "yaml".
        text = re.sub(r"(?m)^keywords: *\[|^ *- \[|[,']|\] *$", " ", text)
    lines = text.splitlines(keepends=True)
    first = next((i for i, line in enumerate(lines) if _ROW.fullmatch(line)), 0)
    width = len(lines[first].split()) if lines else 0
    names = next((line.split() for line in reversed(lines[:first]) if len(line.split()) == width), [])
    rows = [line.split() for line in lines[first:] if line.endswith("\n") and _ROW.fullmatch(line)]
    cells = np.array([row for row in rows if len(row) == len(names)], float)
    return pd.DataFrame(dict(zip(names, cells.T, strict=False)))
