"""A plain account of what a source holds and how it was read."""

from collections import Counter

import numpy as np

from funcclust.io.blocks import Blocks
from funcclust.io.vocabulary import printable
from funcclust.words import listing

_RUNS_SHOWN = 200


def overview(blocks: Blocks) -> str:
    """Describe all blocks, holding one at a time."""
    counts: Counter[str] = Counter()
    faults: dict[str, list[str]] = {"skipped": [], "partial": []}
    names: list[object] = []
    ranges = []
    notes = blocks.opening_notes()
    for parts in blocks.parts:
        block = blocks.load(parts, notes)
        names = names or block["curve"].values[:20].tolist()
        counts.update(block["status"].values.tolist())
        for status, lines in faults.items():
            rows = np.flatnonzero(block["status"].values == status)[: _RUNS_SHOWN - len(lines)]
            lines += [f"{block['curve'].values[row]}: {block['reason'].values[row]}" for row in rows]
        ranges.append(
            [[f.reduce(v.values, axis=None) for f in (np.fmin, np.fmax)] for v in block.data_vars.values()]
        )
    lows, highs = np.fmin.reduce(np.array(ranges)[..., 0]), np.fmax.reduce(np.array(ranges)[..., 1])
    width = max(len(str(name)) for name in block.data_vars)
    sections = {
        f"Runs: {blocks.n_curves:,}": [
            ", ".join(f"{counts[status]:,} {status}" for status in ("complete", "partial", "skipped")),
            listing(names, blocks.n_curves),
        ],
        f"Variables: {len(lows):,}": [
            f"{name!s:{width}}  {_range(low, high)} {variable.attrs['units']}".rstrip()
            for (name, variable), low, high in zip(block.data_vars.items(), lows, highs, strict=True)
        ],
    }
    for role in ("input", "label"):
        found = [str(name) for name, labels in block.coords.items() if labels.attrs.get("role") == role]
        sections[f"{role.capitalize()}s"] = [", ".join(found)] * bool(found)
    sections["Decisions"] = str(notes).splitlines()
    for status, lines in faults.items():
        shown = lines[: _RUNS_SHOWN if status == "skipped" else 20]
        rest = counts[status] - len(shown)
        sections[f"{status.capitalize()} runs"] = shown + [f"and {rest:,} more"] * bool(rest)
    filled = ([title, *lines] for title, lines in sections.items() if lines)
    return "\n\n".join("\n  ".join(map(printable, lines)) for lines in filled)


def _range(low: float, high: float) -> str:
    return f"constant {low:.6g}" if low == high else f"{low:.6g} to {high:.6g}"
