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
        ranked, origins = _ranked_traits(curves, every, threads)
        counts = np.ones(len(every)) if tallies is None else tallies[every, 0]
        luck, n_curves = (first + every + 1) * _GOLDEN % 1 / counts, float(counts.sum())
        given, matched = _named(curves, first, names or {})
        luck[given[every] != ""] = 0
        rows, stands_for = _draw(ranked, luck, counts, n_curves, curves.layout.size)
        sample = curves.sample(every[rows], curves.weights[every[rows]] / counts[rows])
        if not (good := usable(sample.values, curves.layout)).all():
            sample, rows = sample.take(good), rows[good]
        drawn = ranked[:, rows] + origins[:, None], luck[rows], stands_for[rows], given[every[rows]]
        return cls(sample, *drawn, n_curves, curves.resolutions(), matched)

    @staticmethod
    def join(parts: list["Scan"]) -> "Scan":
        sample, n_curves = Sample.join([part.sample for part in parts]), sum(part.n_curves for part in parts)
        columns = zip(*((part.traits, part.luck, part.counts, part.given) for part in parts), strict=True)
        traits, luck, counts, given = map(np.hstack, columns)
        rows, stands_for = _draw(traits, luck, counts, n_curves, sample.values.shape[1])
        drawn = traits[:, rows], luck[rows], stands_for[rows], given[rows]
        matched = frozenset().union(*(part.matched for part in parts))
        return Scan(sample.take(rows), *drawn, n_curves, parts[0].resolutions, matched)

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
    numeric_ids = ids.dtype.kind in "iuf" or np.char.isdigit(texts).all()
    for key, name in names.items():
        if isinstance(key, Integral) and not numeric_ids:
            rows = first + np.arange(len(ids)) == key
        else:
            rows = (texts == str(key)) | (ids.astype(object) == key)
        given[rows] = name
        matched |= {key} if rows.any() else set()
    return given, frozenset(matched)


def _ranked_traits(curves: Curves, rows: Integers, threads: Threads) -> tuple[Floats, Floats]:
    """Return (n_traits, n_rows) traits in single precision, and the origin from which each is counted."""
    layout, are_means = curves.layout, curves.counts(slice(0)) is not None
    traits = np.empty((len(curves), len(layout.variables), _RANKED_TRAITS), np.float32)
    starts = layout.unflatten(curves.sample(rows[:1], np.ones(1)).values)[..., 0]
    origin = np.nan_to_num(starts, posinf=0, neginf=0).sum(axis=0, dtype=float)  # There may be no row.

    def measure(span: Span) -> None:
        some = slice(*span)
        raw = curves.sample(np.arange(*span), curves.weights[some]).values if are_means else curves.raw(some)
        _glance(frozen(layout.unflatten(raw)), origin, traits[some])

    threads.map(measure, curves.spans())
    traits = traits if len(rows) == len(traits) else traits[rows]
    origins = np.append(np.outer(origin, [1, 1, 0, 0] + [1] * _STRETCHES), 0)
    return np.vstack([traits.reshape(len(traits), -1).T, _oddness(traits)]), origins


def _draw(
    traits: Floats, luck: Floats, counts: Floats, n_curves: float, size: int
) -> tuple[Integers, Floats]:
    """Return the drawn curves, and how many curves each would stand for.

    A curve's chance is an even one, or one that is inverse to its best rank.
    """
    n_even = int(np.clip(_EVEN_VALUES // size, _FEWEST_EVEN, _EVEN))
    chances = np.full(len(counts), min(1, n_even / (n_curves or 1)))
    # Of each end, this many are sure to be drawn, and four times as many in all. Ends overlap by about half.
    n_sure, n_ranked = np.clip(_EXTREME / (4 * len(traits)), 1, 8), min(_RANKED, len(counts))
    # Both ends of a trait are extreme, but only the high end of the last, which is the oddness.
    for trait in (*traits, *-traits[:-1]) if n_curves > n_even else ():
        rough = np.sort(trait[:: len(trait) // _RANKED + 1])
        if len(rough := rough[~np.isnan(rough)]):
            n_above = min(len(rough) // 4, n_ranked * len(rough) // len(trait))
            top = np.flatnonzero(trait > rough[-1 - n_above])
            top = top[np.argsort(-trait[top])]
            ranks = np.cumsum(counts[top]) - counts[top] + 1
            chances[top] = np.maximum(chances[top], np.minimum(1, n_sure / ranks))
    return np.flatnonzero(luck < chances), np.where(luck > 0, np.maximum(counts, 1 / chances), 1)


def _oddness(traits: Floats) -> Floats:
    """Return the squared distance from each curve's traits to the nearest of a few random curves'."""
    points = traits.reshape(len(traits), -1)
    if not len(points):
        return np.zeros(0, np.float32)
    rows = (np.arange(_REFERENCES) * _GOLDEN % 1 * len(points)).astype(int)
    some = np.nan_to_num(points[rows], posinf=0, neginf=0)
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
                start, stop = stretch * n_points // _STRETCHES, (stretch + 1) * n_points // _STRETCHES
                total = 0.0
                for value in curves[i, j, start:stop]:
                    step = abs(value - before) if value - before == value - before else 0.0
                    high, low = value if value > high else high, value if value < low else low
                    steepest = step if step > steepest else steepest
                    total += value
                    travel += step
                    before = value
                found[i, j, 4 + stretch] = total / max(1, stop - start) - origin[j]
            found[i, j, 0], found[i, j, 1] = high - origin[j], low - origin[j]
            found[i, j, 2], found[i, j, 3] = travel, steepest
