"""Random campaigns, written in every layout and under many headings, and a judge of how they are read."""

import re
import shlex
from dataclasses import dataclass

import numpy as np

from funcclust.io import read

LAYOUTS = ("rows", "bare rows", "columns", "bare columns", "long", "interleaved", "stacked", "files", "iamc")
WORDS = "amber birch cedar dune elm fern grove heath iris juniper kelp larch moss nettle oak pine".split()  # noqa: SIM905
HEADINGS = ("run", "Scenario", "Model", "Region", "design", "case", "id", "Name", "Trial", "Turbine", "")
TIMES = ("time", "Time", "t", "Time (s)", "year", "x", "Step", "freq", "depth")


@dataclass
class Campaign:
    layout: str
    times: np.ndarray
    values: np.ndarray  # (variable, run, time)
    source: object = None


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def draw_times(rng, n_points):
    steps = np.arange(n_points)
    uneven = np.cumsum(rng.uniform(0.2, 2, n_points)).round(3)
    grids = [steps, steps + 1, 10 * steps, 0.25 * steps, 2020 + steps, 2000 + 10 * steps, uneven]
    return pick(rng, grids).astype(float)


def draw_curves(rng, n_runs, n_points):
    x, (a, b) = np.linspace(0, 1, n_points), rng.uniform(0.5, 2, (2, n_runs, 1))
    kinds = [
        a + np.sin(3 * b * x),
        300 + 80 * a * x**b,
        a * np.exp(-2 * b * x),
        a + 0.3 * rng.normal(size=(n_runs, n_points)).cumsum(axis=1),
        np.round(40 * a + 200 * b * x),
        np.floor(1 + a + 2 * b * x),  # Few values.
        np.broadcast_to(3 * a, (n_runs, n_points)),  # Constant.
        np.sort(a, axis=0) * (1 + np.sin(2 * x)),  # A sorted sweep.
    ]
    return pick(rng, kinds).round(4)


def write_campaign(folder, seed, smallest=2):
    rng = np.random.default_rng(seed)
    layout = LAYOUTS[seed % len(LAYOUTS)]
    n_runs, n_points = (pick(rng, [n for n in (2, 3, 5, 8, 12, 30) if n >= smallest]) for _ in range(2))
    if layout.startswith("bare"):  # A few columns without any name are a time and the variables of a run.
        n_runs, n_points = max(n_runs, 3), max(n_points, 5)
    times, curves = draw_times(rng, n_points), draw_curves(rng, n_runs, n_points)
    several = layout in ("long", "interleaved", "stacked", "files", "iamc") and rng.random() < 0.5
    values = np.array([curves, curves[::-1] * 2 + 7][: 1 + several])
    numbered = pick(rng, ["run_", "case", "S"])
    kinds = [[f"{numbered}{i}" for i in range(n_runs)], [str(i + 1) for i in range(n_runs)]]
    words = [WORDS[i % 16] + "x" * (i // 16) for i in range(n_runs)]
    # A few columns with plain names, such as north and south, are the variables of one run.
    few_columns = layout == "columns" and n_runs < 8
    names = pick(
        rng,
        [
            kinds[0] if n_runs > 2 or not few_columns else ["run_0", "run_1"],
            kinds[1],
            *[words] * (not few_columns),
        ],
    )
    heading, time, variables = pick(rng, HEADINGS), pick(rng, TIMES), ["P", "flow"][: len(values)]
    if layout in ("long", "interleaved"):
        heading = heading or "run"
    if layout in ("interleaved", "stacked"):
        time = pick(rng, TIMES[:5])
    delimiter, decimal = pick(rng, [(",", "."), (";", ","), ("\t", "."), (";", ".")])

    def save(name, rows):
        def spelled(cell):
            return cell if isinstance(cell, str) else f"{cell:.10g}".replace(".", decimal)

        (folder / name).write_text("".join(delimiter.join(map(spelled, row)) + "\n" for row in rows))

    points = list(range(n_points))
    if layout in ("long", "stacked", "files") and n_points > 4 and rng.random() < 0.3:
        points.insert(n_points // 2, n_points // 2)  # A solver repeats the time of an event.
    cells = [(run, point) for run in range(n_runs) for point in points]
    if layout == "rows":
        save("all.csv", [[heading, *times], *([name, *row] for name, row in zip(names, curves, strict=True))])
    elif layout == "bare rows":
        save("all.csv", [times, *curves] if rng.random() < 0.5 else curves)
    elif layout in ("columns", "bare columns"):
        save("all.csv", [[time, *names]] * (layout == "columns") + np.c_[times, curves.T].tolist())
    elif layout == "stacked":
        save("all.csv", [[time, *variables], *([times[p], *values[:, r, p]] for r, p in cells)])
    elif layout == "files":
        for run in range(n_runs):
            save(f"run_{run}.csv", [[time, *variables], *([times[p], *values[:, run, p]] for p in points)])
    elif layout == "iamc":
        rows = [
            ["m", name, "World", v, "t", *values[i, r]]
            for r, name in enumerate(names)
            for i, v in enumerate(variables)
        ]
        save("all.csv", [["Model", "Scenario", "Region", "Variable", "Unit", *times], *rows])
    else:
        cells = sorted(cells, key=lambda cell: cell[1]) if layout == "interleaved" else cells
        save(
            "all.csv",
            [[heading, time, *variables], *([names[r], times[p], *values[:, r, p]] for r, p in cells)],
        )
    if layout == "bare rows" and (folder / "all.csv").read_text().count("\n") == n_runs:
        times = np.arange(n_points)
    return Campaign(layout, times, values, folder)


def is_campaign(curves, campaign):
    """Whether the curves are those that were written, in any order of the runs."""
    found = curves.to_dataarray().values
    if found.shape != campaign.values.shape:
        return False
    ours, theirs = (
        sorted(v.swapaxes(0, 1).reshape(v.shape[1], -1).tolist()) for v in (found, campaign.values)
    )
    return np.allclose(ours, theirs) and np.allclose(curves["time"], campaign.times)


def offered(question):
    """The options of each reading that a question offers, as arguments of ``read``."""
    for line in re.findall(r"(?m)^    (--.*?)(?:   |$)", question):
        options = [shlex.split(part) for part in line.split("--")[1:]]
        yield {name: values if name == "run" else values[0] for name, *values in options}


def judge(campaign):
    """One of "right", "asked" if an offered option then gives the campaign, "refused" and "misread"."""
    try:
        return "right" if is_campaign(read(campaign.source), campaign) else "misread"
    except ValueError as error:
        answers = (read(campaign.source, **options) for options in offered(str(error)))
        return "asked" if any(is_campaign(curves, campaign) for curves in answers) else "refused"
