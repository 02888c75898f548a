"""The main ways in which runs differ from their mean, in words, with the inputs that drive each."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from funcclust.analysis.drivers import Driver, drivers_of
from funcclust.arrays import Floats, Integers, Mask
from funcclust.compare.bases.embedding import principal_axes
from funcclust.curves.source import Layout
from funcclust.model.clustering import Clustering
from funcclust.words import percent, some

_MOST_MODES, _LEAST_SHARE = 3, 0.02
_LIKE = 0.8  # A mode is called a delay, or a change of level, if their squared cosine is above this.
_QUANTILES = (0.05, 0.95)
_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Mode:
    """One principal function of the curves.

    Attributes
    ----------
    share
        Its share of the variance between the runs.
    mean, low, high
        (n_variables, n_points), in the user's units: the mean curve, and the mean moved along the mode as far
        as 5% and 95% of the runs.
    variable, description
        The variable that it moves most, and how.
    scores
        The score of each run that was used, by its name.
    drivers
        The inputs that move the scores, or None if no inputs were given.
    scope
        The time and the runs that the mode rests on, in words; empty if that is all of them. The curves are
        NaN at other times.
    """

    share: float
    mean: Floats
    low: Floats
    high: Floats
    variable: str
    description: str
    scores: pd.Series
    drivers: tuple[Driver, ...] | None
    scope: str

    def __str__(self) -> str:
        told = f"In some runs {self.description}, which makes {percent(self.share)} of the variation"
        told = f"{told} {self.scope}." if self.scope else f"{told}."
        if self.drivers is None:
            return told
        if not self.drivers:
            return f"{told} No single input clearly drives it."
        return f"{told} It goes with {some(self.drivers)}."

    def to_dict(self) -> dict[str, Any]:
        drivers = None if self.drivers is None else [asdict(driver) for driver in self.drivers]
        told = {name: getattr(self, name) for name in ("share", "variable", "description", "scope")}
        return told | {"drivers": drivers}


def modes_of(clustering: Clustering, inputs: pd.DataFrame | None = None, designs: Any = None) -> list[Mode]:
    """Find the modes of the runs that the model keeps. `inputs` and `designs` are by run."""
    sample, layout = clustering.profiles.sample, clustering.layout
    root = np.sqrt(np.outer(clustering.geometry.scales**2, layout.grid.weights)).ravel()
    rows, columns, scope = _well_observed(clustering)
    if len(rows) < 3:
        return []
    shares, values = sample.weights[rows] / sample.weights[rows].sum(), sample.values[rows]
    seen = ~np.isnan(values) & columns
    coverage = np.where(columns, shares @ seen, np.nan)
    mean = shares @ np.nan_to_num(values) / coverage
    offsets = np.nan_to_num(values - mean)
    spread = offsets * root * np.sqrt(shares)[:, None]
    axes, sizes = principal_axes(spread, 16, np.random.default_rng(0))
    total, modes = float(np.square(spread).sum()), list[Mode]()
    if total <= 1e-24 * np.nansum(np.square(mean * root)):
        return []
    for axis, size in zip(axes[:_MOST_MODES], sizes / total, strict=False):
        if modes and size < _LEAST_SHARE:
            break
        # A run is scored on the part of the mode that it shows, if that is most of it.
        shown = seen @ axis**2
        scores, scored = offsets * root @ axis / np.maximum(shown, 0.5), shown >= 0.5
        function = (shares * scores) @ offsets / (shares @ scores**2) / coverage
        column = int(np.square(axis).reshape(layout.shape).sum(axis=1).argmax())
        sign, words = _described(
            function.reshape(layout.shape)[column], mean.reshape(layout.shape)[column], layout, column
        )
        ends = np.quantile(sign * scores, _QUANTILES, weights=shares, method="inverted_cdf")
        curves = layout.unflatten(mean + np.outer([0, *ends], sign * function))
        by_run = pd.Series(sign * scores, sample.names[rows])[scored]
        drivers = None if inputs is None else drivers_of(by_run, inputs, designs)
        name = layout.variables[column]
        modes.append(Mode(float(size), curves[0], curves[1], curves[2], name, words, by_run, drivers, scope))
    return modes


def _well_observed(clustering: Clustering) -> tuple[Integers, Mask, str]:
    """Return the runs to use, the values that nearly all of them hold, and the words for what that omits.

    Runs seldom end at random, so the complete ones alone would give the wrong modes and drivers.
    """
    profiles, layout = clustering.profiles, clustering.layout
    weights, seen = profiles.sample.weights * (profiles.labels >= 0), ~np.isnan(profiles.sample.values)
    used = (weights > 0) & ~clustering.is_wild(profiles.features, profiles.labels, profiles.squares)
    if not used.any():
        return np.flatnonzero(used), np.ones(layout.size, bool), ""
    # A run that is less than half as long as most would cost all the others their later course.
    lengths = seen @ np.tile(layout.grid.weights, len(layout.variables))
    used &= lengths >= np.median(lengths[used]) / 2
    coverage = (weights * used) @ seen
    by_variable = coverage.reshape(layout.shape)
    columns = (
        (by_variable >= _NEARLY_ALL * by_variable.max(axis=1, keepdims=True)) & (by_variable > 0)
    ).ravel()

    told, share = [], weights[used].sum() / weights.sum()
    kept, reached = (
        layout.grid.x[each.reshape(layout.shape).any(axis=0)] for each in (columns, coverage > 0)
    )
    if len(kept) < len(reached):
        first, last = layout.grid.roughly(kept.min()), layout.grid.roughly(kept.max())
        told.append(f"from {first} to {last} (the time that nearly all runs cover)")
    if np.count_nonzero(weights) > used.sum():
        told.append(f"among {percent(share)} of the runs (the others are very short or far out)")
    return np.flatnonzero(used), columns, " ".join(told)


def _described(function: Floats, mean: Floats, layout: Layout, column: int) -> tuple[int, str]:
    """Return the sign that the words are true of, and a clause that says what the mode does."""
    seen, grid, name = ~np.isnan(mean), layout.grid, layout.variables[column]
    function, mean, x, weights = function[seen], mean[seen], grid.x[seen], grid.weights[seen]

    def likeness(other: Floats) -> float:
        return float(
            weights @ (function * other) / (np.sqrt((weights @ function**2) * (weights @ other**2)) + 1e-300)
        )

    main = int(abs(function).argmax())
    sign, when = int(np.sign(function[main])), grid.roughly(x[main])
    against = np.maximum(-sign * function, 0)
    two_sided = weights @ against**2 > 0.05 * (weights @ function**2)
    level, delay = likeness(np.ones(len(x))), likeness(-np.gradient(mean, x)) if len(x) > 2 else 0.0
    if delay**2 > max(_LIKE, level**2, likeness(mean) ** 2, likeness(mean - mean[0]) ** 2):
        return int(np.sign(delay)), f"{name} changes later"
    if two_sided:
        return sign, f"{name} is higher around {when} and lower around {grid.roughly(x[against.argmax()])}"
    if level**2 > _LIKE:
        return sign, f"{name} is higher throughout, most at {when}"
    return sign, f"{name} is higher around {when}"
