"""The thermodynamic output in a LAMMPS log, in any of its styles."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.io.formats.runs import choose, runs_table
from funcclust.io.notes import Remark
from funcclust.io.options import ReadOptions
from funcclust.io.tables.pieces import Pieces, whole_bytes
from funcclust.io.tables.text import decode_text

_START = r"(?m)^(?:Per MPI rank memory allocation|Memory usage per processor)"
SIGNATURE = re.compile(rf"{_START}|^(?:LAMMPS|LIGGGHTS) \(".encode())
_CLOCKS = ("Step", "Time", "Elapsed", "Elaplong", "Dt", "CPU", "T/CPU", "S/CPU", "CPULeft")
_NUMBER = r"[-+]?(?:[\d.]+(?:e[-+]?\d+)?|nan|inf)"
_ROW = re.compile(rf"(?i)\s*{_NUMBER}(?:\s+{_NUMBER})*\s*")


def open_file(path: Path, options: ReadOptions, alone: bool) -> Pieces:
    parts = re.split(r"(?m)^Loop time of.*", decode_text(whole_bytes(path), options.encoding))
    sections = [(_output(part), "Minimization stats" in after) for part, after in pairwise([*parts, ""])]
    sections = [section for section in sections if section[0]]
    # The iterations of a minimisation are no steps in time, unless the log has nothing else.
    dynamics = [section for section in sections if not section[1]]
    blocks = [block for text, _ in dynamics or sections if len(block := _thermo(text))]
    if not blocks:
        raise ValueError("it is a LAMMPS log without thermodynamic output")
    time = next((name for name in _CLOCKS[:2] if all(name in block for block in blocks)), None)
    if time is None:
        raise ValueError("its thermodynamic output has neither Step nor Time")
    chains: list[list[pd.DataFrame]] = []
    for block in blocks:  # Each run command starts with the last step of the one before.
        if not chains or block[time].iloc[0] < chains[-1][-1][time].iloc[-1]:
            chains.append([])
        chains[-1].append(block)
    stages = [pd.concat(chain).groupby(time, as_index=False).last() for chain in chains]
    runs = {
        str(number): {str(k): v.to_numpy() for k, v in stage.items()}
        for number, stage in enumerate(stages, 1)
    }
    remarks = (Remark("Minimisations were left out"),) * (0 < len(dynamics) < len(sections))
    # A loop in the script repeats the same steps. After reset_timestep, the stages are not comparable.
    if options.group or not all(stage[time].equals(stages[0][time]) for stage in stages):
        spans = {name: f"{time} {run[time][0]:g} to {run[time][-1]:g}" for name, run in runs.items()}
        name = choose(spans, options, "stage")[0]
        runs = {name: runs[name]}
    return [runs_table(runs, time, "LAMMPS log", counters=_CLOCKS, remarks=remarks)]


def _output(part: str) -> str:
    """Return what a run command printed. With "pre no", only the heading shows where that starts."""
    if len(pieces := re.split(rf"{_START}.*\n", part)) > 1:
        return str(pieces[-1])
    heading = re.search(r"(?m)^(?:[ \t]*Step[ \t]|-{4,} Step|keywords:)", part)
    return part[heading.start() :] if heading else ""


def _thermo(text: str) -> pd.DataFrame:
    if len(records := re.split(r"-{4,} Step", text)) > 1:  # This is the style "multi".
        pairs = (re.findall(rf"(\S+)\s*=\s*({_NUMBER})", f"Step ={record}") for record in records[1:])
        return pd.DataFrame(map(dict, pairs)).astype(float)
    if "keywords:" in text:  # This is the style "yaml".
        text = re.sub(r"(?m)^keywords: *\[|^ *- \[|[,']|\] *$", " ", text)
    lines = text.splitlines(keepends=True)
    first = next((i for i, line in enumerate(lines) if _ROW.fullmatch(line)), 0)
    width = len(lines[first].split()) if lines else 0
    names = next((line.split() for line in reversed(lines[:first]) if len(line.split()) == width), [])
    rows = [line.split() for line in lines[first:] if line.endswith("\n") and _ROW.fullmatch(line)]
    cells = np.array([row for row in rows if len(row) == len(names)], float)
    return pd.DataFrame(dict(zip(names, cells.T, strict=False)))
