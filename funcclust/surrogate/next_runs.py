"""Choose the inputs of the next runs, where the surrogate is least sure."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from funcclust.arrays import Array, Floats, cut
from funcclust.core.compiled.threads import Threads
from funcclust.surrogate.fitted import FittedSurrogate
from funcclust.surrogate.kernel import whitening
from funcclust.surrogate.space import InputSpace

MOST_SUGGESTED = 1000
_CANDIDATES, _MOST_KNOWN = 2048, 2000
CAUTION = (
    "Suggested runs are no random sample. After a refit on them, the bands lose their guarantee, Q2 is that "
    "of the hardest inputs, and the Sobol indices need the laws of the inputs. Keep them out of shares and "
    "limits."
)


def check_count(name: str, n_runs: int) -> None:
    if not isinstance(n_runs, Integral) or not 1 <= n_runs <= MOST_SUGGESTED:
        raise ValueError(f"{name} is {n_runs!r}. Give a whole number from 1 to {MOST_SUGGESTED:,}.")


def suggest(fitted: FittedSurrogate, n_runs: int, laws: Mapping[str, Any], threads: Threads) -> pd.DataFrame:
    """Take the candidate that would remove most of the variance of all candidates, and repeat."""
    from scipy.stats import qmc

    space, rng = fitted.space, np.random.default_rng([fitted.seed, len(fitted.validation.names)])
    shares = qmc.Sobol(len(space.axes), seed=rng).random(_CANDIDATES)
    candidates = pd.DataFrame(space.drawn(shares, laws) | _tied(space, laws, rng)).drop_duplicates()
    points = space.encode(space.read(candidates))
    known = {bytes(point) for point in fitted.points}
    new = np.array([bytes(point) not in known for point in points])
    candidates, points = candidates[new], points[new]
    if len(points) < n_runs:
        raise ValueError(
            f"Only {len(points):,} combinations of these inputs have not been run. Ask for fewer, or give "
            "ranges to draw from, as in laws={name: (low, high)}."
        )
    uncertainty = np.concatenate(
        threads.map(lambda span: _variances(fitted, points[slice(*span)]), cut(len(points), 512))
    )
    covariance, chosen = (
        _correlations(fitted, points) * np.outer(uncertainty, uncertainty) ** 0.5,
        list[int](),
    )
    for _ in range(n_runs):
        own = covariance.diagonal() + 1e-6 * uncertainty + 1e-300
        gains = np.einsum("ij,ij->i", covariance, covariance) / own
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covariance -= np.outer(covariance[best], covariance[best] / own[best])
    table = candidates.iloc[chosen].assign(**{axis.name: axis.values[0] for axis in space.constants})
    for axis in space.axes + space.constants:
        if not axis.is_text and (axis.values % 1 == 0).all() and (table[axis.name] % 1 == 0).all():
            table[axis.name] = table[axis.name].astype(np.int64)
        elif axis.is_text and set(axis.values) <= {"True", "False"}:
            table[axis.name] = table[axis.name] == "True"
    table = table[[name for name in space.headers if name in table]].reset_index(drop=True)
    table.attrs["notes"] = CAUTION
    return table


def _variances(fitted: FittedSurrogate, points: Floats) -> Floats:
    """Return the variance of each forecast as a share of that of the runs, summed over the variables."""
    weights, uncertainty = fitted.layout.grid.weights, np.full(len(points), 1e-300)
    for response, variances in zip(fitted.responses, fitted.validation.variances, strict=True):
        if total := np.nansum(variances * weights):
            uncertainty += (
                np.nansum(np.square(response.mean_and_deviation(points)[1]) * weights, axis=1) / total
            )
    return uncertainty


def _correlations(fitted: FittedSurrogate, points: Floats) -> Floats:
    """Return the correlations of the errors at the candidates, given the runs so far."""
    worst = fitted.responses[int(np.nan_to_num(fitted.q2, nan=1).argmin())]
    kernel, known = worst.stack.kernel, fitted.points[:_MOST_KNOWN]
    explained = kernel.between(points, known) @ whitening(kernel.among(known)).T
    covariance = kernel.among(points) - explained @ explained.T
    deviations = np.sqrt(covariance.diagonal().clip(kernel.nugget))
    return np.asarray(covariance / np.outer(deviations, deviations))


def _tied(space: InputSpace, laws: Mapping[str, Any], rng: np.random.Generator) -> dict[str, Array]:
    """Draw the inputs that depend on one another between two near runs, so that they keep their relation."""
    from scipy.spatial import KDTree

    if not (axes := [axis for axis in space.axes if axis.name in space.dependent and axis.name not in laws]):
        return {}
    places = np.hstack([axis.codes for axis in axes])
    first, along = rng.integers(len(places), size=_CANDIDATES), rng.random(_CANDIDATES)
    neighbours = KDTree(places).query(places[first], 5)[1]
    second = neighbours[np.arange(_CANDIDATES), rng.integers(1, 5, _CANDIDATES)]
    return {
        axis.name: axis.values[first]
        if axis.is_discrete
        else axis.values[first] + along * (axis.values[second] - axis.values[first])
        for axis in axes
    }
