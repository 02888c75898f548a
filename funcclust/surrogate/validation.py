"""What the refits showed, as a table and in words."""

import numpy as np
import xarray as xr

from funcclust.arrays import Floats
from funcclust.curves.geometry import observed_mean
from funcclust.curves.source import Layout
from funcclust.surrogate.fitted import FittedSurrogate
from funcclust.words import counted, some

POOR = 0.5  # Below this Q2, a surrogate misses more than it predicts.
_USELESS, _GOOD = 0.1, 0.9


def curve_coordinates(layout: Layout) -> dict[str, object]:
    grid = layout.grid
    time = ("time", grid.values, {"long_name": grid.name, "units": grid.units})
    return {"variable": list(layout.variables), "time": time}


def over_runs(values: Floats) -> Floats:
    """Return the mean along the first axis, over the runs that were observed at each point."""
    return observed_mean(np.moveaxis(values, 0, -1), np.ones(len(values)))


def overall(fitted: FittedSurrogate) -> float:
    """Return the mean Q2 of the variables that vary."""
    q2 = fitted.q2
    return float(q2[~np.isnan(q2)].mean()) if not np.isnan(q2).all() else np.nan


def written(q2: float) -> str:
    """Return a Q2 with two digits of what it lacks, so that it is never rounded to 1."""
    return f"{q2:.{int(np.clip(1 - np.floor(np.log10(max(1 - q2, 1e-9))), 2, 9))}f}"


def verdict(fitted: FittedSurrogate) -> str:
    q2, runs = overall(fitted), counted(len(fitted.validation.names), "held-out run")
    if np.isnan(q2):
        return "The curves are the same in every run, so the inputs have nothing to predict."
    quality = np.select(
        [q2 < _USELESS, q2 < POOR, q2 < _GOOD],
        ["do not predict", "poorly predict", "roughly predict"],
        "predict",
    )
    told = (
        f"The inputs {quality} the curves: Q2 is {written(q2)} on {runs}, where 1 is exact and 0 "
        "is no better than the mean curve."
    )
    if not np.isnan(fitted.q2_with_wild):
        told += f" That leaves out the wild runs. With them, Q2 is {written(fitted.q2_with_wild)}."
    poor = np.array(fitted.layout.variables)[fitted.q2 < POOR]
    if q2 < POOR:
        return (
            f"{told} An input may be missing, the runs may be too few, or the rows may belong to other runs."
        )
    return f"{told} Poorly predicted: {some(poor)}." if len(poor) else told


def validation_table(fitted: FittedSurrogate) -> xr.Dataset:
    checks, curve = fitted.validation, ("variable", "time")
    over_time = 1 - checks.errors / np.where(checks.variances > 0, checks.variances, np.nan)
    tables = {
        "Q2": overall(fitted),
        "Q2_by_variable": ("variable", fitted.q2),
        "Q2_over_time": (curve, over_time),
        "rms_error": (curve, np.sqrt(checks.errors)),
        "run_error": ("curve", checks.run_errors),
    }
    coords = curve_coordinates(fitted.layout) | {"curve": checks.names}
    return xr.Dataset(
        tables,
        coords,
        {"verdict": verdict(fitted), "Q2_with_wild": fitted.q2_with_wild, "n_refits": checks.n_folds},
    )
