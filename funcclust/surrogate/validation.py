"""What the refits showed, as a table and in words."""

import numpy as np
import pandas as pd
import xarray as xr

from funcclust.arrays import Floats, Mask
from funcclust.core.compiled.threads import Threads
from funcclust.curves.geometry import observed_mean
from funcclust.curves.source import Layout
from funcclust.surrogate.campaign import Campaign
from funcclust.surrogate.fitted import FittedSurrogate, Validation
from funcclust.words import counted, percent, some

POOR = 0.5  # Below this Q2, a surrogate misses more than it predicts.
_USELESS = 0.1
_QUALITIES = {_USELESS: "do not predict", POOR: "poorly predict", 0.9: "roughly predict", np.inf: "predict"}
SOME_CHANCE = 0.02  # A smaller share of chance is not worth a mention.
_WORST_KEPT = 5
_FEWEST_SCORES = 39  # A band is set by at least this many runs, or by half of all if that is fewer.


def curve_coordinates(layout: Layout) -> dict[str, object]:
    grid = layout.grid
    time = ("time", grid.values, {"long_name": grid.name, "units": grid.units})
    return {"variable": list(layout.variables), "time": time}


def over_runs(values: Floats) -> Floats:
    """Return the mean along the first axis, over the runs that were observed at each point."""
    return observed_mean(np.moveaxis(values, 0, -1), np.ones(len(values)))


def validation_of(
    runs: Campaign, predicted: Floats, misses: Floats, deviations: Floats, layout: Layout, n_folds: int
) -> Validation:
    """Sum up the errors of the runs that were held out."""
    offsets = runs.values - np.fmin.reduce(runs.values)  # This gives a constant a variance of exactly 0.
    variances = over_runs(np.square(offsets - over_runs(offsets)))
    scores = np.fmax.reduce(abs(misses / deviations), axis=2).T
    if len(layout.grid) > 1:
        # A run that lacks some of its values has fewer chances to leave its band, so it does not set it.
        lengths = (~np.isnan(misses)).sum(axis=(1, 2))
        long = min(0.95 * lengths.max(), np.sort(lengths)[-min(_FEWEST_SCORES, (len(lengths) + 1) // 2)])
        whole = (lengths >= long) | np.isfinite(runs.ends)
        scores = np.sort(np.fmax.reduce(scores)[whole])
    shares = shares_of_variance(misses, variances, layout)
    order = np.argsort(runs.places)
    run_errors = observed_mean(shares, np.ones(shares.shape[1]))[order]
    worst = order[np.argsort(-run_errors)]
    if len(layout.grid) > 1:  # Curves take room, so the worst few are kept, with a usual one beside them.
        worst = worst[np.union1d(np.arange(len(worst))[:_WORST_KEPT], len(worst) // 2)]
    errors, pairs = over_runs(np.square(misses)), np.array([runs.values[worst], predicted[worst]])
    names, examples = runs.names[order], runs.names[worst]
    return Validation(errors, variances, names, run_errors, scores, n_folds, examples, pairs)


def shares_of_variance(offsets: Floats, variances: Floats, layout: Layout) -> Floats:
    """Return the mean square of curves over the variance of the runs, for each variable that varies."""
    totals = observed_mean(variances, layout.grid.weights)
    return observed_mean(np.square(offsets[..., totals > 0, :]), layout.grid.weights) / totals[totals > 0]


def poorly_predicted(fitted: FittedSurrogate) -> Mask:
    """Mark the variables of which the surrogate misses more than it predicts, beyond known chance."""
    return np.asarray(fitted.q2 < np.maximum(POOR * (1 - fitted.chance * fitted.replicated), _USELESS))


def overall(fitted: FittedSurrogate) -> float:
    """Return the mean Q2 of the variables that vary."""
    return float(pd.Series(fitted.q2).mean())


def written(q2: float) -> str:
    """Return a Q2 with two digits of what it lacks, so that it is never rounded to 1."""
    if np.isnan(q2):
        return "undefined"
    return f"{q2:.{int(np.clip(1 - np.floor(np.log10(max(1 - q2, 1e-9))), 2, 9))}f}"


def verdict(fitted: FittedSurrogate) -> str:
    q2, runs = overall(fitted), counted(len(fitted.validation.names), "held-out run")
    if np.isnan(q2):
        return (
            f"{fitted.subject.capitalize()} are the same in every run, so the inputs have nothing to predict."
        )
    quality = next(words for limit, words in _QUALITIES.items() if q2 < limit)
    told = (
        f"The inputs {quality} {fitted.subject}: Q2 is {written(q2)} on {runs}, where 1 is exact and 0 "
        f"is no better than the mean{' curve' * (not fitted.of_numbers)}."
    )
    if not np.isnan(fitted.q2_with_wild):
        told += f" That leaves out the wild runs. With them, Q2 is {written(fitted.q2_with_wild)}."
    if (chance := np.nanmean(fitted.chance) * fitted.replicated) > SOME_CHANCE:
        told += f" The replicates show that {percent(chance)} of the variance is chance."
    if not len(poor := np.array(fitted.layout.variables)[poorly_predicted(fitted)]):
        return told
    if max(q2, chance) < POOR and not fitted.by_traits and len(poor) == np.isfinite(fitted.q2).sum():
        return (
            f"{told} An input may be missing, the runs may be too few, or the rows may belong to other runs."
        )
    return " ".join([told, f"Poorly predicted: {some(poor)}.", *fitted.by_traits])


def on_fresh_runs(
    fitted: FittedSurrogate, points: Floats, truth: Floats, coverage: float | None, threads: Threads
) -> xr.Dataset:
    """Compare the forecasts with runs that the surrogate has never seen."""
    predicted = fitted.unended(points, threads)
    q2 = fitted.q2.copy()
    for variable, response in enumerate(fitted.responses):
        misses = response.offsets(predicted[:, variable], truth[:, variable])
        unwrapped = predicted[:, variable] - misses if response.is_angle else truth[:, variable]
        offsets = unwrapped - over_runs(unwrapped)
        error, total = (np.nansum(np.square(each) * fitted.layout.grid.weights) for each in (misses, offsets))
        q2[variable] = 1 - error / total if total > 0 and not np.isnan(q2[variable]) else np.nan
    mean = float(pd.Series(q2).mean())
    tables: dict[str, object] = {"Q2": mean, "Q2_by_variable": ("variable", q2)}
    told = (
        f"On {counted(len(points), 'fresh run')}, Q2 is {written(mean)}. The validation had stated "
        f"{written(overall(fitted))}."
    )
    if coverage is not None:
        low, high = fitted.bands(points, coverage, threads)
        seen = ~np.asarray(np.isnan(truth).all(axis=2))
        held = np.asarray((((low <= truth) & (truth <= high)) | np.isnan(truth)).all(axis=2))
        share = (held[seen] if fitted.of_numbers else held[seen.any(axis=1)].all(axis=1)).mean()
        tables["in_band"] = share
        told += f" The bands for {percent(coverage)} hold {percent(share)} of {fitted.subject}."
    return xr.Dataset(tables, {"variable": list(fitted.layout.variables)}, {"verdict": told})


def validation_table(fitted: FittedSurrogate) -> xr.Dataset:
    checks, curve = fitted.validation, ("variable", "time")
    over_time = 1 - checks.errors / np.where(checks.variances > 0, checks.variances, np.nan)
    tables = {
        "Q2": overall(fitted),
        "Q2_by_variable": ("variable", fitted.q2),
        "chance_by_variable": ("variable", fitted.chance),
        "Q2_over_time": (curve, over_time),
        "rms_error": (curve, np.sqrt(checks.errors)),
        "run_error": ("curve", checks.run_errors),
    }
    coords = curve_coordinates(fitted.layout) | {"curve": checks.names}
    if checks.pairs is not None:
        coords["example"], dims = checks.examples, ("example", *curve)
        tables |= {"observed": (dims, checks.pairs[0]), "held_out": (dims, checks.pairs[1])}
    attrs = {"verdict": verdict(fitted), "Q2_with_wild": fitted.q2_with_wild, "n_refits": checks.n_folds}
    return xr.Dataset(tables, coords, attrs)
