"""A mock loss-of-coolant study, written as the files that a simulation code leaves behind."""

from os import PathLike
from pathlib import Path

import numpy as np

from funcclust.arrays import Floats, Seed
from funcclust.io.output.folder import Folder

FAULTS = ("oscillation", "spike", "units")
REWRITTEN_STEPS = 25
TABLES = ("inputs.csv", "truth.csv")


def write_campaign(
    folder: str | PathLike[str], n_runs: int = 500, seed: Seed = 0, *, force: bool = False
) -> None:
    """Write ``runs/run_*.csv``, ``inputs.csv`` and ``truth.csv`` into `folder`.

    Each run holds pressure, temperature and void fraction on its own time steps. Some runs
    crash, some restart and write steps twice, and one in a hundred is faulty. The inputs
    ``pump`` and ``unused`` have no effect. The others decide the regime:

    ======  ========================================================================
    0       ``break_size < 0.15``
    1       otherwise, ``delay < 35``
    3       ``break_size > 0.34`` and ``delay > 44``: rare, seen in temperature alone
    2       the rest
    ======  ========================================================================

    An earlier campaign that this function wrote there is replaced whole. Any other file in the way
    raises `FileExistsError`, unless `force` is true or the file already has the new content.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_campaign(folder, n_runs=3)
    ...     sorted(path.name for path in Path(folder).rglob("*.csv"))
    ['inputs.csv', 'run_0.csv', 'run_1.csv', 'run_2.csv', 'truth.csv']
    """
    with Folder(Path(folder).expanduser(), "write_campaign", force) as target:
        publish_campaign(target, n_runs, seed)


def run_files(n_runs: int) -> list[str]:
    return [f"runs/run_{run}.csv" for run in range(n_runs)]


def publish_campaign(folder: Folder, n_runs: int, seed: Seed) -> None:
    """Write the campaign of `write_campaign` into a folder that is already locked."""
    import pandas as pd  # The other data sets need numpy alone.

    rng = np.random.default_rng(seed)
    faulty = sorted(rng.choice(n_runs, n_runs // 100, replace=False))
    faults = {run: FAULTS[rank % len(FAULTS)] for rank, run in enumerate(faulty)}
    inputs, truth = [], []
    for run, file in enumerate(run_files(n_runs)):
        size, delay, power = rng.uniform(0.02, 0.4), rng.uniform(0, 60), rng.normal(1, 0.03)
        regime = 0 if size < 0.15 else 1 if delay < 35 else 3 if size > 0.34 and delay > 44 else 2
        fault = faults.get(run, "")
        rows = _transient(rng, regime, delay, power, fault)
        crashed = not fault and rng.random() < (0.25 if regime >= 2 else 0.03)
        if crashed:
            rows = rows[rows[:, 0] < rng.uniform(80, 520)]
        if rng.random() < 0.12:
            restart = int(0.6 * len(rows))
            rows = np.vstack([rows[:restart], rows[restart - REWRITTEN_STEPS :]])
        path = folder.draft(file)
        name = path.stem
        np.savetxt(path, rows, fmt="%.7g", delimiter=",", header="time,P_Pa,T_K,void", comments="")
        inputs.append((name, size, delay, power, rng.choice(["on", "off"]), rng.uniform()))
        truth.append((name, regime, crashed, fault))
    input_names = ["run", "break_size", "delay", "power", "pump", "unused"]
    pd.DataFrame(inputs, columns=input_names).to_csv(folder.draft("inputs.csv"), index=False)
    truth_names = ["run", "regime", "crashed", "fault"]
    pd.DataFrame(truth, columns=truth_names).to_csv(folder.draft("truth.csv"), index=False)
    names = [*TABLES, *run_files(n_runs)]
    others = set(folder.listed("runs")).difference(names)
    folder.claim([], neighbours=sorted(others))
    folder.publish(names, stale=sorted(others.intersection(folder.recorded())))


def _transient(rng: np.random.Generator, regime: int, delay: float, power: float, fault: str) -> Floats:
    """Return the rows (time, pressure, temperature, void fraction) of one run."""
    onset = 40 + 0.3 * delay + rng.normal(0, 2)
    # Like an adaptive solver, take short steps around the onset.
    fine = np.linspace(0, 600, 6001)
    effort = np.cumsum(1 + rng.choice([15, 45, 120]) * np.exp(-(((fine - onset) / 12) ** 2)))
    t = np.interp(np.linspace(effort[0], effort[-1], rng.integers(300, 1500)), effort, fine)

    quench = (150, 170, 290, 290)[regime] + rng.normal(0, 10)
    heat_up = (40, 220, 450, 450)[regime] * power / rng.uniform(0.7, 1.3) ** 0.3
    pressure = 5e5 + 15e6 * np.exp(-t / ((180 if regime == 0 else 40) * rng.lognormal(0, 0.15)))
    temperature = 440 + 120 * np.exp(-t / 200) + heat_up * _step((t - onset) / 6) * _step((quench - t) / 2)
    void = (0.25, 0.7, 0.9, 0.9)[regime] * _step((t - onset / 2) / 5) * (0.3 + 0.7 * _step((quench - t) / 15))
    if regime == 3:
        temperature += 520 * np.exp(-(((t - 480 - rng.normal(0, 6)) / 35) ** 2))
    if fault == "oscillation":
        temperature += 150 * np.sin(2 * np.pi * t / 5) * (t < 110)
    elif fault == "spike":
        temperature[np.argsort(abs(t - onset))[:3]] += 900
    elif fault == "units":
        pressure /= 1e5
    void = np.clip(void + rng.normal(0, 0.01, len(t)), 0, 1)
    return np.column_stack([t, pressure, temperature, void])


def _step(z: Floats) -> Floats:
    return np.asarray(0.5 * (1 + np.tanh(z / 2)))
