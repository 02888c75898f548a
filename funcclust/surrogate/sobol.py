"""Sobol indices of a surrogate, at each time and overall."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy.stats import qmc

from funcclust.arrays import Floats
from funcclust.core.compiled.threads import Threads
from funcclust.surrogate.fitted import FittedSurrogate
from funcclust.surrogate.validation import (
    POOR,
    SOME_CHANCE,
    curve_coordinates,
    over_runs,
    poorly_predicted,
    written,
)
from funcclust.words import percent, some, titled

_BATCHES = 8  # The spread of this many independent samples gives the error of the integration.
_LEAST_BATCH, _MOST_CURVES, _MOST_VALUES = 64, 1 << 16, 1 << 25
_STUDENT, _NORMAL = 2.365, 1.96  # These quantiles give 95% intervals.


def sensitivity(fitted: FittedSurrogate, laws: Mapping[str, Any], threads: Threads) -> xr.Dataset:
    space, layout, q2 = fitted.space, fitted.layout, fitted.q2
    space.check_independent(laws, "Sobol indices need")
    if np.isnan(q2).all():
        raise ValueError(f"{fitted.subject.capitalize()} are the same in every run, so they have no indices.")
    good = ~np.isnan(q2) & ~poorly_predicted(fitted)
    if not good.any():
        raise ValueError(
            f"The surrogate predicts too little of {fitted.subject} for its indices to mean much: "
            f"Q2 is below {POOR}."
        )
    n_curves = min(_MOST_CURVES, _MOST_VALUES // layout.size) / (_BATCHES * (len(space.axes) + 2))
    size = max(_LEAST_BATCH, 2 ** round(np.log2(max(n_curves, 1))))
    rngs = np.random.default_rng(fitted.seed).spawn(_BATCHES)
    batches = threads.map(lambda rng: _partial_variances(fitted, laws, size, rng), rngs)
    parts, variances, present, outside = (np.array(each) for each in zip(*batches, strict=True))
    parts[..., ~good, :] = np.nan
    # A time counts by the share of the runs that reach it, and not at all if most have ended.
    present = present.mean(axis=0)
    present *= 2 * present > present.max(axis=1, keepdims=True)
    weights = present * layout.grid.weights
    chances = np.array([np.broadcast_to(each.chance, len(layout.grid)) for each in fitted.responses])
    variances = np.where(present > 0, variances + chances, np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        over_time = parts.sum(axis=0) / variances.sum(axis=0)
        wholes = (np.nan_to_num(variances) * weights).sum(axis=-1)
        integrals = (np.where(weights > 0, parts, 0) * weights).sum(axis=-1)
        by_batch = integrals / wholes[:, None, None]
        by_variable = integrals.sum(axis=0) / wholes.sum(axis=0)
        chance = float(((chances * weights).sum(axis=1) / wholes.mean(axis=0))[good].mean())
    indices = by_variable[..., good].mean(axis=-1).clip(0, 1)
    # The variance that the surrogate misses may belong to any input, and may correlate with one by chance.
    missed = min(1, 1 - q2[good].mean() + outside.mean())
    noise = _STUDENT * by_batch[..., good].mean(axis=-1).std(axis=0, ddof=1) / np.sqrt(_BATCHES)
    margin = np.hypot(noise, 2 * _NORMAL * np.sqrt(indices * missed / len(fitted.points)))
    sure = indices * min(1, (1 - missed) / (1 - chance))
    unsure = max(0, missed - chance * fitted.replicated)
    low, high = (sure - margin).clip(0), np.maximum(sure + unsure + margin, indices).clip(0, 1)
    tables: dict[str, Any] = {}
    for i, kind in enumerate(("first_order", "total")):
        tables[kind] = "input", indices[i]
        tables[f"{kind}_low"] = "input", low[i]
        tables[f"{kind}_high"] = "input", high[i]
        tables[f"{kind}_by_variable"] = ("input", "variable"), by_variable[i].clip(0, 1)
        tables[f"{kind}_over_time"] = ("input", "variable", "time"), over_time[i].clip(0, 1)
    tables["variance"] = ("variable", "time"), variances.mean(axis=0)
    notes = [f"The indices are those of a surrogate with a Q2 of {written(q2[good].mean())}."]
    notes += _caveats(fitted, laws, present)
    if outside.mean() > 0.01:
        notes.append(
            f"{percent(outside.mean())} of the inputs drawn from these laws lie outside those of the runs."
        )
    found = xr.Dataset(tables | {"chance": chance}, curve_coordinates(layout) | {"input": space.names})
    summary = _summary(found)
    if chance > SOME_CHANCE:
        cause = "chance" if fitted.replicated else "chance, or else beyond what these inputs and runs show"
        summary += f" {percent(chance)} of the variance is {cause}."
    return found.assign_attrs(summary=summary, notes=" ".join(notes))


def _caveats(fitted: FittedSurrogate, laws: Mapping[str, Any], present: Floats) -> Iterator[str]:
    """Say what the indices leave out. `present` is the share of the runs that have each value."""
    if not np.isnan(fitted.q2_with_wild):
        yield "They do not describe the runs that were left out as wild."
    if len(poor := np.array(fitted.layout.variables)[poorly_predicted(fitted)]):
        yield f"They leave out what is poorly predicted: {some(poor)}."
    if any(each.absent for each in fitted.responses):
        yield (
            f"They describe only the region where runs succeed and give values, which is "
            f"{percent(present.max(axis=1).min())} of the inputs. {fitted.fates.failures}".rstrip()
        )
    if fitted.ends is not None:
        last = fitted.layout.grid.roughly(fitted.layout.grid.x[present.any(axis=0)][-1])
        yield f"At each time they describe the runs that still go on, up to {last}."
    yield from fitted.space.caveats(laws, "They hold")


def _partial_variances(
    fitted: FittedSurrogate, laws: Mapping[str, Any], size: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats, float]:
    """Return the (2, n_inputs, n_variables, n_points) variances due to each input, and the whole variance.

    Saltelli's and Jansen's estimators count the runs that exist. Their share is returned too, and the share
    of the inputs that lie outside those of the fitted runs.
    """
    space = fitted.space
    shares = qmc.Sobol(2 * len(space.axes), seed=rng).random(size)
    first, second = (space.drawn(half, laws) for half in np.hsplit(shares, 2))
    designs = [first, second, *(first | {name: second[name]} for name in space.names)]
    points = np.vstack([space.encode(each) for each in designs])
    parts, variances, present = [], [], []
    for variable, response in enumerate(fitted.responses):
        curves = np.where(fitted.exists(points, variable), response.mean(points), np.nan)
        curves -= np.fmin.reduce(curves)  # This gives a constant a variance of exactly 0.
        curves = (curves - over_runs(curves)).reshape(len(designs), size, -1).swapaxes(0, 1)
        both = np.vstack([curves[:, 0], curves[:, 1]])
        changes = curves[:, 2:] - curves[:, :1]
        parts.append(np.nan_to_num([over_runs(curves[:, 1:2] * changes), over_runs(np.square(changes)) / 2]))
        variances.append(over_runs(np.square(both)))
        present.append((~np.isnan(both)).mean(axis=0))
    outside = space.outside(first).any(axis=1).mean()
    return np.stack(parts, axis=2), np.array(variances), np.array(present), outside


def _summary(indices: xr.Dataset) -> str:
    """Name the inputs that matter, with their shares of the variance."""
    table = indices[["first_order", "total"]].to_dataframe().sort_values("total", ascending=False)
    strong = table[table["total"] >= 0.01][:6].itertuples()
    told = ", ".join(f"{name} {percent(alone)} ({percent(total)})" for name, alone, total in strong)
    shares = f"Shares of the variance due to each input alone, and in brackets with its interactions: {told}."
    idle = indices["input"].values[indices["total_high"].values < 0.01]
    return " ".join([shares, *titled({"Under 1% in all": idle})])
