"""Draw inputs from their laws, and more of them where a rare event happens."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.special import logsumexp, ndtr, ndtri
from scipy.stats import qmc

from funcclust.arrays import Array, Floats, Integers, squared_distances
from funcclust.surrogate.space import InputSpace

_FIRST, _ROUNDS, _CENTRES = 1 << 13, 4, 8
_ENOUGH = 200  # With this many draws' worth in the event, its place is known.
_COMMON = 0.1  # An event this likely needs no help to be drawn.
_WIDER = 2.0


class Draws(NamedTuple):
    """Inputs, with weights that add up to about 1 and give their law back."""

    columns: dict[str, Array]
    points: Floats
    weights: Floats


def towards(
    space: InputSpace,
    laws: Mapping[str, Any],
    nearness: Callable[[Floats], Floats],
    count: int,
    rng: np.random.Generator,
) -> Draws:
    """Sample by importance, with normal clouds that the cross-entropy method moves into an event.

    `nearness` gives the normal score of the event's chance at some points.
    """

    def mixed(centres: Floats, count: int) -> tuple[Floats, Draws]:
        """Draw from clouds about these centres. The second one is wider than the others."""
        spreads = np.where(np.arange(len(centres)) == 1, _WIDER, 1.0)
        shares = qmc.Sobol(centres.shape[1] + 1, seed=rng).random(count).clip(1e-12, 1 - 1e-12)
        clouds = (shares[:, 0] * len(centres)).astype(int)
        normal = centres[clouds] + spreads[clouds, None] * ndtri(shares[:, 1:])
        logs = -squared_distances(normal, centres) / (2 * spreads**2) - normal.shape[1] * np.log(spreads)
        weights = np.exp(-np.square(normal).sum(axis=1) / 2 - logsumexp(logs, axis=1)) * len(centres) / count
        columns = space.drawn(ndtr(normal), laws)
        return normal, Draws(columns, space.encode(columns), weights)

    # The law itself and a wider one stay in the mixture, so that no part of the event is lost.
    centres = np.zeros((2, len(space.axes)))
    for _ in range(_ROUNDS):
        normal, draws = mixed(centres, _FIRST)
        scores = nearness(draws.points)
        parts = draws.weights * ndtr(scores)
        if parts.sum() > _COMMON:
            return mixed(centres[:1], count)[1]
        is_found = np.square(parts.sum()) > _ENOUGH * np.square(parts).sum() > 0
        if not is_found:
            parts = draws.weights * (scores >= np.quantile(scores, 0.95).clip(max=0))
        inside = normal[resampled(parts, _FIRST // 4, rng)]
        distinct = np.unique(inside, axis=0)
        starts = distinct[rng.choice(len(distinct), min(_CENTRES, len(distinct)), replace=False)]
        centres = np.vstack([centres[:2], kmeans2(inside, starts, minit="matrix")[0]])
        if is_found:
            break
    return mixed(centres, count)[1]


def resampled(weights: Floats, count: int, rng: np.random.Generator) -> Integers:
    """Return rows, each about as often as its weight asks."""
    totals = np.cumsum(weights)
    return np.asarray(np.searchsorted(totals, (np.arange(count) + rng.random()) / count * totals[-1]))
