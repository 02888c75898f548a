"""SPICE waveforms: the raw files of ngspice, LTspice and Xyce, and LTspice's exported text."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from funcclust.arrays import Array
from funcclust.io.batch import Batch
from funcclust.io.formats.choices import choose, remarked, run_along
from funcclust.io.options import ReadOptions
from funcclust.io.sources.runs import Run
from funcclust.io.tables.pieces import whole_bytes
from funcclust.io.tables.text import decode_text

_RAW = re.compile(rb"(?s)Title:.*\nPlotname:")
# An export with neither steps nor complex numbers is a plain table.
_EXPORT = re.compile(rb"[^\t\n]+\t[^\n]*\nStep Information:|Freq\.\t[^\n]*\n[^\t\n]+\t(?:\(|\S+e\S+,)")
_EXPONENTS = {"f": -15, "p": -12, "n": -9, "u": -6, "µ": -6, "m": -3, "k": 3, "meg": 6, "g": 9}
# ngspice writes every vector of an AC analysis as complex, even one that is a gain or a phase already.
_REAL = re.compile(r"(?i)^(?:[vi]?(?:db|c?ph|mag|real|imag)|[vi][mpri])\(|\s(?:decibel|phase)")


def announces(head: bytes) -> bool:
    head = head.replace(b"\0", b"")  # LTspice writes its headers in UTF-16.
    return bool(_RAW.match(head) or _EXPORT.match(head))


def read(path: Path, options: ReadOptions) -> list[Batch]:
    raw = whole_bytes(path)
    if not _RAW.match(raw[:4096].replace(b"\0", b"")):
        return remarked(_steps(decode_text(raw, options.encoding), options))
    plots = _plots(raw, options)
    parts = {name: f"along {runs[0].time_name}" for name, runs in plots.items()}
    name, remarks = choose(parts, options, "analysis")
    return remarked(plots[name], *remarks)


def _unit(name: str) -> str:
    patterns = {r"time": "s", r"freq.*": "Hz", r".* gain": "dB", r".* phase": "deg", r"v\([^()]*\)": "V"}
    patterns[r"i\w?\([^()]*\)|.*#branch"] = "A"
    return next((unit for pattern, unit in patterns.items() if re.fullmatch(pattern, name.lower())), "")


def _run(names: list[str], columns: list[Array], options: ReadOptions, **known: Any) -> Run:
    """Name the waveforms. Complex ones become the gain and the phase of a Bode plot."""
    run = {names[0]: columns[0].real}
    for name, cells in zip(names[1:], columns[1:], strict=True):
        if np.iscomplexobj(cells):
            gain = 20 * np.log10(np.where(cells == 0, np.nan, abs(cells)))
            run |= {f"{name} gain": gain, f"{name} phase": np.degrees(np.unwrap(np.angle(cells)))}
        else:
            run[name] = cells
    return run_along(names[0], run, options, units={name: _unit(name) for name in run}, **known)


def _steps(text: str, options: ReadOptions) -> list[Run]:
    heading, _, body = text.partition("\n")
    names, runs = heading.strip().split("\t"), []
    first, *steps = re.split(r"(?m)^Step Information:(.*)\n", body)
    for title, rows in zip(["", *steps[::2]], [first, *steps[1::2]], strict=True):
        if not rows.strip():
            continue
        cells = np.loadtxt(io.StringIO(re.sub(r"dB|[^-+.\w\n]|[^\0-\x7f]", " ", rows)), ndmin=2).T
        columns = list(cells)
        if len(cells) == 2 * len(names) - 1:  # Pairs of decibels and degrees, or of real and imaginary parts.
            one, other = cells[1::2], cells[2::2]
            pairs = 10 ** (one / 20) * np.exp(1j * np.radians(other)) if "dB" in rows else one + 1j * other
            columns = [cells[0], *pairs]
        if len(columns) != len(names):
            raise ValueError(f"it has {len(names)} names but {len(cells)} numbers on a line")
        stepped = {name: _number(value) for name, value in re.findall(r"(\S+)=(\S+)", title)}
        runs.append(_run(names, columns, options, inputs=stepped))
    return runs


def _number(text: str) -> float | str:
    found = re.fullmatch(r"([-+]?[\d.]+(?:e[-+]?\d+)?)(meg|[fpnuµmkg])?", text.lower())
    return float(f"{float(found[1]) * 10.0 ** _EXPONENTS.get(found[2], 0):.12g}") if found else text


def _plots(raw: bytes, options: ReadOptions) -> dict[str, list[Run]]:
    """Return the runs of each analysis. A file may hold many plots, and a stepped plot many runs."""
    codec, plots = "utf-16-le" if raw[1] == 0 else "latin-1", dict[str, list[Run]]()
    title, newline = "Title:".encode(codec), "\n".encode(codec)
    ends = re.compile(b"|".join(re.escape(f"\n{word}:".encode(codec)) for word in ("Binary", "Values")))
    at = 0
    while end := ends.search(raw, at):
        start = raw.index(newline, end.end()) + len(newline)
        heading = raw[at:start].decode(codec)
        fields = {
            key.lower(): value.strip().lower() for key, value in re.findall(r"(?m)^([\w. ]+):(.*)", heading)
        }
        vectors = re.findall(r"(?m)^(?:Variables:)?[ \t]+\d+\s+(\S.*)", heading)
        names = [vector.split()[0] for vector in vectors]
        if not (names and fields.get("no. points", "").isdecimal()):
            raise ValueError("its header lists no variables, or no number of points")
        at = raw.find(title, start) if raw.find(title, start) > 0 else len(raw)
        if "binary" in fields:
            columns = _binary(raw[start:at], len(names), int(fields["no. points"]), fields, codec)
        else:
            columns = _ascii(raw[start:at].decode(codec), len(names), "complex" in fields.get("flags", ""))
        columns = [c.real if _REAL.search(v) else c for v, c in zip(vectors, columns, strict=True)]
        axis = columns[0].real
        if names[0] == "time":  # LTspice marks some points with a minus sign.
            columns[0] = axis = abs(axis) + float(fields.get("offset", 0))
        if len(axis) > 1:
            cuts = np.flatnonzero((axis[1:] == axis[0]) & (axis[:-1] != axis[0])) + 1
            pieces = zip(*(np.split(cells, cuts) for cells in columns), strict=True)
            plots.setdefault(fields.get("plotname", ""), []).extend(
                _run(names, list(p), options) for p in pieces
            )
    return plots


def _binary(data: bytes, n_variables: int, n_points: int, fields: dict[str, str], codec: str) -> list[Array]:
    flags = fields.get("flags", "")
    single = "double" not in flags and (codec != "latin-1" or "ltspice" in fields.get("command", ""))
    real = ["<f8"] + ["<f4" if single else "<f8"] * (n_variables - 1)
    types = ["<c16"] * n_variables if "complex" in flags else real
    # QSPICE writes real frequencies beside complex values.
    if "qspice" in fields.get("command", "") or len(data) == n_points * (16 * n_variables - 8):
        types[0] = "<f8"
    shape = (n_points,) if "fastaccess" in flags else ()
    record = np.dtype([(str(i), kind, shape) for i, kind in enumerate(types)])
    records = np.frombuffer(data, record, len(data) // record.itemsize)
    return [records[str(i)].ravel()[: n_points or None] for i in range(n_variables)]


def _ascii(text: str, n_variables: int, is_complex: bool) -> list[Array]:
    """Parse points that each consist of their number, followed by the value of each variable."""
    numbers, width = np.array(text.replace(",", " ").split(), float), 1 + n_variables * (1 + is_complex)
    cells = numbers[: len(numbers) // width * width].reshape(-1, width).T[1:]
    return list(cells[::2] + 1j * cells[1::2] if is_complex else cells)
