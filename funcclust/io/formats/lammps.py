"""The thermodynamic output in a LAMMPS log, in any of its styles."""

import re
import unicodedata
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from funcclust.io.batch import Batch
from funcclust.io.formats.choices import choose, remarked, run_along
from funcclust.io.notes import Remark, Topic
from funcclust.io.options import ReadOptions
from funcclust.io.tables.pieces import whole_bytes
from funcclust.io.tables.text import decode_text

_START = r"(?m)^(?:Per MPI rank memory allocation|Memory usage per processor)"
SIGNATURE = re.compile(rf"{_START}|^(?:LAMMPS|LIGGGHTS) \(".encode())
_CLOCKS = ("Step", "Time", "Elapsed", "Elaplong", "Dt", "CPU", "T/CPU", "S/CPU", "CPULeft")
_NUMBER = r"[-+]?(?:[\d.]+(?:e[-+]?\d+)?|nan|inf)"
_ROW = re.compile(rf"(?i)\s*{_NUMBER}(?:\s+{_NUMBER})*\s*")
_JOINED = "The stages around reset_timestep are one run, whose steps are counted on; --group chooses one"


def read(path: Path, options: ReadOptions) -> list[Batch]:
    log = unicodedata.normalize("NFKC", decode_text(whole_bytes(path), options.encoding))
    parts = re.split(r"(?m)^Loop time of.*", log)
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
    stages = _stages(blocks, time)
    remarks = [Remark("Minimisations were left out")] * (0 < len(dynamics) < len(sections))
    commands = set(re.findall(r"(?m)^\s*(reset_timestep|jump|next|clear)\b", log))
    if commands == {"reset_timestep"} and len(stages) > 1 and not options.group:
        for before, after in pairwise(stages):
            after[time] += before[time].iloc[-1] - after[time].iloc[0]
        stages, remarks = _stages(stages, time), [*remarks, Remark(_JOINED, topic=Topic.WARNING)]
    # A loop in the script repeats the same steps, and gives several runs. Other stages are not comparable.
    if options.group or not all(stage[time].equals(stages[0][time]) for stage in stages):
        spans = {str(i): f"{time} {s[time].min():g} to {s[time].max():g}" for i, s in enumerate(stages, 1)}
        stages = [stages[int(choose(spans, options, "stage")[0]) - 1]]
    runs = [run_along(time, dict(stage.items()), options, _CLOCKS) for stage in stages]
    if _output(parts[-1]) and not options.group:  # The last run command never printed its timing.
        runs[-1] = replace(runs[-1], ending="early")
    return remarked(runs, *remarks)


def _stages(blocks: list[pd.DataFrame], time: str) -> list[pd.DataFrame]:
    """Join the blocks that continue one another. Each starts with the last step of the one before."""
    chains: list[list[pd.DataFrame]] = []
    for block in blocks:
        if not chains or block[time].iloc[0] < chains[-1][-1][time].iloc[-1]:
            chains.append([])
        chains[-1].append(block)
    return [pd.concat(chain).groupby(time, as_index=False).last() for chain in chains]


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
    top = next((i for i, line in enumerate(lines) if not set(line.split()).isdisjoint(_CLOCKS[:2])), 0)
    names = "".join(lines[top : top + 1]).split()
    rows = [line for line in lines[top:] if line.endswith("\n") and _ROW.fullmatch(line)]
    rows = [line for line in rows if len(line.split()) == len(names)]
    # The output is padded to its columns, and the numbers that "fix print" puts among it are not.
    cells = np.array([line.split() for line in [line for line in rows if "  " in line] or rows], float)
    return pd.DataFrame(dict(zip(names, cells.T, strict=False)))
