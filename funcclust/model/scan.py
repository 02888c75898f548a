"""Draw the curves on which regimes are sought: some from all over, and more of those that are extreme.

A curve is drawn with a chance that falls smoothly with its rank from either end of a few traits. So a rare
regime shows as a crowd, and a long tail stays a tail. Scans of different blocks merge. A curve's luck comes
from its position, so that neither a seed nor the size of the blocks decides which are drawn.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats, Integers, Span
from funcclust.core.compiled.jit import frozen, kernel
from funcclust.core.compiled.threads import Threads
from funcclust.core.compiled.tiles import to_tiles
from funcclust.core.solvers.kernels import FIRST, nearest_two
from funcclust.core.solvers.search import workspace
from funcclust.curves.gaps import usable
from funcclust.curves.prepared import Curves, variable_order
from funcclust.curves.sample import Sample
from funcclust.curves.source import Layout

_EVEN = 2048  # Curves that are drawn whatever their traits, if they fit into the next limit.
_EVEN_VALUES = 1 << 22
_FEWEST_EVEN = 512
_EXTREME = 256  # About this many more are drawn for being extreme.
_RANKED = 2048  # Of each end of each trait.
_STRETCHES = 4
# The peak, the trough, the distance travelled, the largest step, and the mean over each stretch of time.
_RANKED_TRAITS = 4 + _STRETCHES
_REFERENCES = 96
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples fill the unit interval evenly, and follow no period of a sweep.


@dataclass(frozen=True, eq=False)
class Scan:
    """Drawn curves. Each has its own uniform `luck`, and stays drawn while that is below its chance."""

    sample: Sample  # With the weights that the curves had.
    traits: Floats
    luck: Floats
    counts: Floats  # The curves that each stands for.
    given: Array  # The user's name for the regime of each, or "".
    n_curves: float
    resolutions: list[float]  # The rounding step of each variable, or zero.
    matched: frozenset[Any] = frozenset()  # The keys of the user's names that were found among the curves.

    @classmethod
    def of(
        cls, curves: Curves, first: int, threads: Threads, names: Mapping[Any, str] | None = None
    ) -> "Scan":
        """Read curves once, from position `first` on. Of a coreset, the real members are drawn."""
        every, tallies = np.flatnonzero(curves.weights), curves.counts(slice(None))
        size = curves.layout.size
        traits = np.empty((len(curves), len(curves.layout.variables), _RANKED_TRAITS), np.float32)

        def measure(span: Span) -> None:
            rows = np.arange(*span)
            raw = (
                curves.raw(slice(*span))
                if tallies is None
                else curves.sample(rows, curves.weights[rows]).values
            )
            _glance(frozen(curves.layout.unflatten(raw)), origin, traits[slice(*span)])

        origin = np.nan_to_num(
            curves.sample(every[:1], np.ones(1)).values[:, :: len(curves.layout.grid)], posinf=0, neginf=0
        )
        origin = np.append(origin, np.zeros(traits.shape[1]))
        threads.map(measure, curves.spans())
        traits = traits if len(every) == len(traits) else traits[every]
        ranked = np.vstack([traits.reshape(len(traits), -1).T, _oddness(traits)])
        counts = np.ones(len(every)) if tallies is None else tallies[every, 0]
        luck = (first + every + 1) * _GOLDEN % 1 / counts
        given, matched = _named(curves, first, names or {})
        luck[given[every] != ""] = 0
        chances = _chances(ranked, counts, float(counts.sum()), _even_quota(size))
        rows = np.flatnonzero(luck < chances)
        sample = curves.sample(every[rows], curves.weights[every[rows]] / counts[rows])
        good = usable(sample.values, curves.layout)
        ranked = ranked[:, rows[good]].astype(float)
        ranked[:-1] += np.outer(origin[: traits.shape[1]], [1, 1, 0, 0] + [1] * _STRETCHES).reshape(-1, 1)
        rows = rows[good]
        drawn = (luck[rows], np.where(luck > 0, np.maximum(counts, 1 / chances), 1)[rows], given[every[rows]])
        return cls(
            sample if good.all() else sample.take(good),
            ranked,
            *drawn,
            float(counts.sum()),
            curves.resolutions(),
            matched,
        )

    @staticmethod
    def join(parts: list["Scan"]) -> "Scan":
        """Return the scan of all these curves together."""
        sample, n_curves = Sample.join([part.sample for part in parts]), sum(part.n_curves for part in parts)
        traits, luck, counts, given = (
            np.hstack([getattr(part, name) for part in parts])
            for name in ("traits", "luck", "counts", "given")
        )
        chances = _chances(traits, counts, n_curves, _even_quota(sample.values.shape[1]))
        rows, matched = np.flatnonzero(luck < chances), frozenset().union(*(part.matched for part in parts))
        drawn = (luck[rows], np.where(luck > 0, np.maximum(counts, 1 / chances), 1)[rows], given[rows])
        return Scan(sample.take(rows), traits[:, rows], *drawn, n_curves, parts[0].resolutions, matched)

    def arranged(self, own: Layout, wanted: Layout) -> "Scan":
        """Return the scan with its variables in the order of another layout."""
        order = np.arange(len(own.variables))[variable_order(own, wanted)]
        ranked = np.append(_RANKED_TRAITS * order[:, None] + np.arange(_RANKED_TRAITS), -1)
        return replace(self, sample=self.sample.arranged(order), traits=self.traits[ranked], resolutions=[])


def _named(curves: Curves, first: int, names: Mapping[Any, str]) -> tuple[Array, frozenset[Any]]:
    """Return the name given to each curve. A whole number is a position, unless the runs' ids are numbers."""
    given, matched = np.zeros(len(curves), np.array([*names.values(), ""]).dtype), set()
    ids: Array = curves.names(slice(None)) if names else np.arange(0)  # type: ignore[attr-defined]
    texts = ids.astype(str)
    for key, name in names.items():
        by_position = isinstance(key, Integral) and not (
            ids.dtype.kind in "iuf" or np.char.isdigit(texts).all()
        )
        rows: Integers = np.flatnonzero(
            first + np.arange(len(ids)) == key
            if by_position
            else (texts == str(key)) | (ids.astype(object) == key)
        )
        given[rows] = name
        matched |= {key} if len(rows) else set()
    return given, frozenset(matched)


def _even_quota(size: int) -> int:
    return int(np.clip(_EVEN_VALUES // size, _FEWEST_EVEN, _EVEN))


def _chances(traits: Floats, counts: Floats, n_curves: float, n_even: float) -> Floats:
    """Return each curve's chance to be drawn: an even one, or one that is inverse to its best rank."""
    chances = np.full(len(counts), min(1, n_even / (n_curves or 1)))
    if n_curves <= n_even:
        return chances
    # Of each end, this many are sure to be drawn, and four times as many in all. Ends overlap by about half.
    n_sure, n_ranked = np.clip(_EXTREME / (4 * len(traits)), 1, 8), min(_RANKED, len(counts))
    # The least oddness is no extreme.
    for trait in (*traits, *(-trait for trait in traits[:-1])):
        rough = np.sort(trait[:: len(trait) // _RANKED + 1])
        rough = rough[~np.isnan(rough)]
        top = (
            np.flatnonzero(trait > rough[-1 - min(len(rough) // 4, n_ranked * len(rough) // len(trait))])
            if len(rough)
            else np.arange(0)
        )
        top = top[np.argsort(-trait[top])]
        ranks = np.cumsum(counts[top]) - counts[top] + 1
        chances[top] = np.maximum(chances[top], np.minimum(1, n_sure / ranks))
    return chances


def _oddness(traits: Floats) -> Floats:
    """Return the squared distance from each curve's traits to the nearest of a few random curves'."""
    points = traits.reshape(len(traits), -1)
    if not len(points):
        return np.zeros(0, np.float32)
    some = np.nan_to_num(
        points[(np.arange(_REFERENCES) * _GOLDEN % 1 * len(points)).astype(int)], posinf=0, neginf=0
    )
    low, high = np.quantile(some, [0.1, 0.9], axis=0).astype(np.float32)
    with np.errstate(all="ignore"):
        factors = 1 / np.where(high > low, high - low, np.float32(np.inf))
        tiles = to_tiles(points)
        tiles *= factors[:, None]
        found = workspace(tiles)
        nearest_two(tiles, some * factors, found)
    return np.asarray(np.where(found[FIRST, : len(points)] < np.inf, found[FIRST, : len(points)], 0))


@kernel
def _glance(curves: Floats, origin: Floats, found: Floats) -> None:
    """Measure (n, n_variables, n_points) curves in one read. Levels from `origin` keep their digits."""
    n_points = curves.shape[2]
    for i in range(curves.shape[0]):
        for j in range(curves.shape[1]):
            high, low, before, travel, steepest = -np.inf, np.inf, np.nan, 0.0, 0.0
            for stretch in range(_STRETCHES):
                total, start, stop = (
                    0.0,
                    stretch * n_points // _STRETCHES,
                    (stretch + 1) * n_points // _STRETCHES,
                )
                for value in curves[i, j, start:stop]:
                    step = abs(value - before) if value - before == value - before else 0.0
                    high, low = value if value > high else high, value if value < low else low
                    total, travel, steepest = (
                        total + value,
                        travel + step,
                        step if step > steepest else steepest,
                    )
                    before = value
                found[i, j, 4 + stretch] = total / max(1, stop - start) - origin[j]
            found[i, j, 0], found[i, j, 1] = high - origin[j], low - origin[j]
            found[i, j, 2], found[i, j, 3] = travel, steepest
