"""Draw a design, run a model on it, and write FOLDER/NAME.npz.

The labels are model-labelled: each script's docstring gives a rule on the simulator's state, fixed before
any clustering. Ranges were mended after a look at plots. Noise and kills come after the label is set.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
from scipy.stats import qmc


def resample(grid, times, rows):
    """Interpolate rows on the part of the grid that the run reached."""
    reached = grid[grid <= times[-1] * (1 + 1e-9)]
    return np.column_stack([np.interp(reached, times, column) for column in np.transpose(rows)])


def campaign(run, inputs, grid, channels, runs=None, noise=0.0, killed=0.0):
    """Call run(rng, *x) for each design point; it returns its rows, up to its end, and its label.

    With `runs`, the inputs are ranges for a Latin hypercube. Without, they are the levels of a full
    factorial. `noise` is a sensor's standard deviation, one for all channels or one each. `killed` is the
    share of runs cut at a random time. The ending is "time", "event" (the model stopped) or "killed".
    """
    path = Path(sys.argv[1]) / f"{Path(sys.argv[0]).stem}.npz"
    rng = np.random.default_rng(1)
    if runs:
        design = qmc.scale(
            qmc.LatinHypercube(len(inputs), seed=1).random(runs), *np.transpose([*inputs.values()])
        )
    else:
        design = np.array(list(itertools.product(*inputs.values())), float)
    values = np.full((len(design), len(grid), len(channels)), np.nan)
    labels, ending = [], []
    for i, x in enumerate(design):
        rows, label = run(np.random.default_rng([2, i]), *x)
        values[i, : len(rows)] = np.reshape(rows, (len(rows), -1))
        labels.append(label)
        ending.append("time" if len(rows) == len(grid) else "event")
    for i in rng.choice(len(design), round(killed * len(design)), replace=False):
        cut = int(rng.uniform(0.4, 0.95) * np.isfinite(values[i, :, 0]).sum())
        values[i, cut:], ending[i] = np.nan, "killed"
    values += np.asarray(noise) * rng.standard_normal(values.shape)
    reached = np.isfinite(values).any(axis=(0, 2))
    values, grid = values[:, reached], grid[reached]
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(
        path,
        values=values.astype("f4"),
        grid=grid,
        channels=channels,
        inputs=design.astype("f4"),
        input_names=list(inputs),
        labels=labels,
        ending=ending,
    )
