"""Tell wild runs from a rare regime. The runs of a regime leave the others in one way; wild ones do not."""

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, column_median
from funcclust.compare.views.descriptions import levels
from funcclust.curves.geometry import Geometry

_RARE = 0.1
_DIVERGING = 30.0  # Runs diverge if the quartiles of their distances differ by this factor.
_FAR = 3.0  # In radii of the nearest regime.
# The length of the mean of the directions in which the runs of a regime lie.
_ONE_WAY, _EXACTLY_ONE_WAY = 0.85, 0.99


def strays(raw: Floats, labels: Integers, lonely: Mask, counts: Floats, geometry: Geometry) -> Mask:
    """Tell which runs are wild: the lonely few of a regime, and a rare group that scatters every way."""
    k, known = int(labels.max()) + 1, labels >= 0
    sizes = np.bincount(labels[known], counts[known], k)
    mostly_lonely = np.bincount(labels[known], (counts * lonely)[known], k) > sizes / 2
    wild = lonely & ~np.append(mostly_lonely, False)[labels]
    is_rare = np.append(sizes <= _RARE * sizes.sum(), True)[labels]
    complete = ~np.isnan(raw.sum(axis=1))
    common, rare = np.flatnonzero(complete & ~is_rare & ~wild), np.flatnonzero(complete & (is_rare | wild))
    if not (len(common) and known[rare].any()):
        return np.asarray(wild)
    points, ways, distances = _ways_out(raw[rare], raw[common], labels[common], geometry)

    def scattered(groups: Integers, one_way: float) -> Mask:
        found = np.zeros(len(rare), bool)
        for group in np.unique(groups[groups >= 0]):
            own = groups == group
            low, middle, high = np.quantile(distances[own], [0.25, 0.5, 0.75])
            every_way = np.linalg.norm(ways[own].mean(axis=0)) < one_way
            spread = np.median(np.linalg.norm(points[own] - column_median(points[own]), axis=1))
            found[own] = min(middle, spread) > _FAR and (every_way or high > _DIVERGING * low)
        return found

    # Among runs that scatter every way, some lean one way by chance. A regime must then be the more exact.
    chaos = scattered(np.where(distances > _FAR, 0, -1), _ONE_WAY).any()
    wild[rare[scattered(np.where(wild, -1, labels)[rare], _EXACTLY_ONE_WAY if chaos else _ONE_WAY)]] = True
    return np.asarray(wild)


def _ways_out(
    rare: Floats, common: Floats, labels: Integers, geometry: Geometry
) -> tuple[Floats, Floats, Floats]:
    """Return the rare runs, and the direction and distance of each from the nearest common regime, in radii.

    Runs are compared by their levels, since a spike at any time is one way to differ.
    """
    grid, factors = geometry.layout.grid, geometry.scales[:, None]
    rare, common = (
        (levels(raw.reshape(-1, len(grid)), grid).reshape(len(raw), len(factors), -1) * factors).reshape(
            len(raw), -1
        )
        for raw in (rare, common)
    )
    regimes = [common[labels == label] for label in np.unique(labels)]
    middles = np.array([column_median(some) for some in regimes])
    radii = np.array(
        [
            np.quantile(np.linalg.norm(some - middle, axis=1), 0.9)
            for some, middle in zip(regimes, middles, strict=True)
        ]
    )
    distances = np.column_stack([np.linalg.norm(rare - middle, axis=1) for middle in middles])
    nearest, least = distances.argmin(axis=1), distances.min(axis=1)
    unit = max(radii.max(), 1e-100)
    return rare / unit, (rare - middles[nearest]) / np.maximum(least, 1e-300)[:, None], least / unit
