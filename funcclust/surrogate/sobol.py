"""Sobol indices of a surrogate, at each time and overall."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from funcclust.arrays import Floats
from funcclust.core.compiled.threads import Threads
from funcclust.surrogate.fitted import FittedSurrogate
from funcclust.surrogate.validation import POOR, curve_coordinates, written
from funcclust.words import percent, some

_BATCHES = 8  # The spread of this many independent samples gives the error of the integration.
_LEAST_BATCH, _MOST_CURVES, _MOST_VALUES = 64, 1 << 16, 1 << 25
_STUDENT, _NORMAL = 2.365, 1.96  # These quantiles give 95% intervals.


def sensitivity(fitted: FittedSurrogate, laws: Mapping[str, Any], threads: Threads) -> xr.Dataset:
    space, layout, q2 = fitted.space, fitted.layout, fitted.q2
    if tied := [name for name in space.dependent if name not in laws]:
        raise ValueError(
            f"Sobol indices need independent inputs, but in these runs {some(tied)} can be partly predicted "
            "from the other inputs. Leave out any input that follows from others. If they can vary freely, "
            "give their laws, as in sensitivity(laws={name: (low, high)})."
        )
    if not (good := q2 >= POOR).any():
        raise ValueError(
            "The surrogate predicts too little of the curves for its indices to mean much: "
            f"Q2 is below {POOR}. Add runs, or the inputs that are missing."
        )
    n_curves = min(_MOST_CURVES, _MOST_VALUES // layout.size) / (_BATCHES * (len(space.axes) + 2))
    size = max(_LEAST_BATCH, 2 ** round(np.log2(max(n_curves, 1))))
    rngs = np.random.default_rng(fitted.seed).spawn(_BATCHES)
    batches = threads.map(lambda rng: _partial_variances(fitted, laws, size, rng), rngs)
    parts, variances, outside = (np.array(each) for each in zip(*batches, strict=True))
    parts[..., ~good, :] = np.nan
    weights = np.where(np.isnan(variances[0]), 0, layout.grid.weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        over_time = parts.sum(axis=0) / variances.sum(axis=0)
        wholes = (np.nan_to_num(variances) * weights).sum(axis=-1)
        integrals = (np.where(weights > 0, parts, 0) * weights).sum(axis=-1)
        by_batch = integrals / wholes[:, None, None]
        by_variable = integrals.sum(axis=0) / wholes.sum(axis=0)
    indices = by_variable[..., good].mean(axis=-1).clip(0, 1)
    # The variance that the surrogate misses may belong to any input, and may correlate with one by chance.
    missed, n_runs = 1 - q2[good].mean(), len(fitted.points)
    noise = _STUDENT * by_batch[..., good].mean(axis=-1).std(axis=0, ddof=1) / np.sqrt(_BATCHES)
    stated_q2, missed = written(1 - missed), min(1, missed + outside.mean())
    margin = np.hypot(noise, 2 * _NORMAL * np.sqrt(indices * missed / n_runs))
    low = (indices * (1 - missed) - margin).clip(0)
    high = (indices * (1 - missed) + missed + margin).clip(0, 1)
    tables: dict[str, Any] = {}
    for i, kind in enumerate(("first_order", "total")):
        tables |= {
            kind: ("input", indices[i]),
            f"{kind}_low": ("input", low[i]),
            f"{kind}_high": ("input", high[i]),
        }
        tables[f"{kind}_by_variable"] = ("input", "variable"), by_variable[i].clip(0, 1)
        tables[f"{kind}_over_time"] = ("input", "variable", "time"), over_time[i].clip(0, 1)
    tables["variance"] = ("variable", "time"), variances.mean(axis=0)
    notes = [f"The indices are those of a surrogate with a Q2 of {stated_q2}."]
    if not np.isnan(fitted.q2_with_wild):
        notes.append("They do not describe the runs that were left out as wild.")
    if len(poor := np.array(layout.variables)[q2 < POOR]):
        notes.append(f"They leave out what is poorly predicted: {some(poor)}.")
    if outside.mean() > 0.01:
        notes.append(
            f"{percent(outside.mean())} of the inputs drawn from these laws lie outside those of the runs."
        )
    found = xr.Dataset(tables, curve_coordinates(layout) | {"input": space.names})
    return found.assign_attrs(summary=_summary(found), notes=" ".join(notes))


def _partial_variances(
    fitted: FittedSurrogate, laws: Mapping[str, Any], size: int, rng: np.random.Generator
) -> tuple[Floats, Floats, float]:
    """Return the (2, n_inputs, n_variables, n_points) variances due to each input, and the whole variance."""
    from scipy.stats import qmc, sobol_indices

    space = fitted.space
    first, second = (
        space.drawn(half, laws)
        for half in np.hsplit(qmc.Sobol(2 * len(space.axes), seed=rng).random(size), 2)
    )
    designs = [first, second, *(first | {name: second[name]} for name in space.names)]
    points, parts, variances = np.vstack([space.encode(each) for each in designs]), [], []
    for response in fitted.responses:
        curves = response.mean(points).reshape(len(designs), size, -1).swapaxes(1, 2)
        curves = np.nan_to_num(curves - curves[0, :, :1]) / response.unit
        found = sobol_indices(func={"f_A": curves[0], "f_B": curves[1], "f_AB": curves[2:]}, n=size)
        variance = np.where(response.observed, curves[:2].var(axis=(0, 2)) * response.unit**2, np.nan)
        indices = np.reshape([found.first_order, found.total_order], (2, len(variance), -1))
        parts.append(indices.swapaxes(1, 2) * variance)
        variances.append(variance)
    return np.stack(parts, axis=2), np.array(variances), space.outside(first).any(axis=1).mean()


def _summary(indices: xr.Dataset) -> str:
    """Name the inputs that matter, with their shares of the variance."""
    table = indices[["first_order", "total"]].to_dataframe().sort_values("total", ascending=False)
    strong, idle = table[table["total"] >= 0.01], indices["input"].values[indices["total_high"].values < 0.01]
    told = ", ".join(
        f"{name} {percent(alone)} ({percent(total)})" for name, alone, total in strong[:6].itertuples()
    )
    rest = f" Under 1% in all: {some(idle)}." if len(idle) else ""
    return (
        "Shares of the variance due to each input alone, and in brackets with its interactions: "
        f"{told}.{rest}"
    )
