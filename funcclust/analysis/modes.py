"""The main ways in which runs differ from their mean, in words, with the inputs that drive each."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from funcclust.analysis.drivers import Driver, drivers_of
from funcclust.arrays import Floats
from funcclust.bases.embedding import principal_axes
from funcclust.curves.source import Layout
from funcclust.model.clustering import Clustering
from funcclust.words import percent, some

_MOST_MODES, _LEAST_SHARE = 3, 0.02
_LIKE = 0.8  # The squared cosine from which a mode is called a delay, or a change of level.
_ENDS = (0.05, 0.95)


@dataclass(frozen=True, eq=False)
class Mode:
    """One principal function of the curves.

    Attributes
    ----------
    share
        Of the variance between the runs.
    mean, low, high
        (n_variables, n_points), in the user's units: the mean curve, and the mean moved along the mode as far
        as 5% and 95% of the runs.
    variable, description
        The variable that it moves most, and how.
    scores
        By run, for the runs that were used.
    drivers
        None without inputs.
    """

    share: float
    mean: Floats
    low: Floats
    high: Floats
    variable: str
    description: str
    scores: pd.Series
    drivers: tuple[Driver, ...] | None

    def __str__(self) -> str:
        told = f"In some runs {self.description}, which makes {percent(self.share)} of the variation."
        if self.drivers is None:
            return told
        return (
            f"{told} It goes with {some(self.drivers)}."
            if self.drivers
            else f"{told} No single input clearly drives it."
        )

    def to_dict(self) -> dict[str, Any]:
        drivers = None if self.drivers is None else [asdict(driver) for driver in self.drivers]
        return {
            "share": self.share,
            "variable": self.variable,
            "description": self.description,
            "drivers": drivers,
        }


def modes_of(clustering: Clustering, inputs: pd.DataFrame | None = None, designs: Any = None) -> list[Mode]:
    """Find the modes among the complete runs that the model keeps. `inputs` and `designs` are by run."""
    profiles, layout = clustering.profiles, clustering.layout
    sample, root = (
        profiles.sample,
        np.sqrt(np.outer(clustering.geometry.scales**2, layout.grid.weights)).ravel(),
    )
    tame = ~clustering.is_wild(profiles.features, profiles.labels, profiles.squares)
    rows = np.flatnonzero((profiles.labels >= 0) & (sample.weights > 0) & ~profiles.partial & tame)
    if len(rows) < 3:
        return []
    shares = sample.weights[rows] / sample.weights[rows].sum()
    mean = shares @ sample.values[rows]
    offsets = np.nan_to_num(sample.values[rows] - mean)
    spread = offsets * root * np.sqrt(shares)[:, None]
    axes, sizes = principal_axes(spread, 16, np.random.default_rng(0))
    total, modes = float(np.square(spread).sum()), list[Mode]()
    if total <= 1e-24 * np.nansum(np.square(mean * root)):
        return []
    for axis, size in zip(axes[:_MOST_MODES], sizes / total, strict=False):
        if modes and size < _LEAST_SHARE:
            break
        scores = offsets * root @ axis
        function = (shares * scores) @ offsets / (shares @ scores**2) + 0 * mean
        column = int(np.square(axis).reshape(layout.shape).sum(axis=1).argmax())
        sign, words = _described(
            function.reshape(layout.shape)[column], mean.reshape(layout.shape)[column], layout, column
        )
        ends = np.quantile(sign * scores, _ENDS, weights=shares, method="inverted_cdf")
        curves = layout.unflatten(mean + np.outer([0, *ends], sign * function))
        by_run = pd.Series(sign * scores, sample.names[rows])
        drivers = None if inputs is None else drivers_of(by_run, inputs, designs)
        modes.append(
            Mode(
                float(size), curves[0], curves[1], curves[2], layout.variables[column], words, by_run, drivers
            )
        )
    return modes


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
    return (
        sign,
        f"{name} is higher throughout, most at {when}"
        if level**2 > _LIKE
        else f"{name} is higher around {when}",
    )
