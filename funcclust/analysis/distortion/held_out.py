"""Expected distortions, with intervals, from curves that the fit has not seen: given, or drawn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from funcclust.analysis.bounds.intervals import Interval, IntervalOptions
from funcclust.analysis.bounds.tally import Tally
from funcclust.analysis.distortion.losses import (
    Blocks,
    Losses,
    Scope,
    Shares,
    Truncation,
    check_any_left,
    measure,
    over_chunks,
)
from funcclust.analysis.distortion.recognition import Recognizer
from funcclust.arrays import Floats, Integers, cut
from funcclust.core.compiled.threads import Threads
from funcclust.curves.accepted import as_source
from funcclust.curves.gaps import usable
from funcclust.curves.prepared import rows_in
from funcclust.curves.source import Layout
from funcclust.datasets import LabelledCurves
from funcclust.model.assigners import NearestCenter
from funcclust.model.clustering import Clustering

_LEAST_PER_CENTER = 10  # Fewer training curves lie so near their centres that their spread misleads.
_BLOCK_BYTES = 32 << 20
_COMPARED_ROWS = 256
Quantities = Callable[[Losses], list[Floats]]  # It returns each quantity whose mean is estimated.
Estimate = tuple[Tally, float | None, float]  # The fresh values, the training spread and the largest size.


@dataclass(frozen=True, eq=False)
class ExpectedDistortion(Scope):
    """Expected squared distances from a new complete curve to the nearest centre.

    `W_inf` is the estimate for whole curves, and `W_d` for curves and centres that are projected on the
    basis. The confidence is that of each interval on its own. `Scope` describes the other fields.
    """

    W_inf: Interval
    W_d: Interval

    def __str__(self) -> str:
        return f"W_inf = {self.W_inf}\nW_d   = {self.W_d}\n{super().__str__()}"


def expected(
    clustering: Clustering, blocks: Blocks, options: IntervalOptions, independent: bool, threads: Threads
) -> ExpectedDistortion:
    """Return `W_inf` and `W_d`, in memory that does not grow with the number of curves."""
    truncation = Truncation(clustering)

    def quantities(curves: Losses) -> list[Floats]:
        return [curves.losses, *truncation.measure(curves)]

    estimates, counts, n_left_out = _measure_fresh(clustering, blocks, quantities, independent, threads)
    # A projection shortens every distance, so one bound serves both.
    whole, projected = (
        options.interval(tally, 0.0, options.ceiling(largest), spread) for tally, spread, largest in estimates
    )
    basis, shares = clustering.projection, Shares.of(counts, options.confidence)
    return ExpectedDistortion(whole.n_curves, n_left_out, basis.name, basis.n_basis, shares, whole, projected)


def excess(
    clustering: Clustering,
    reference: Floats,
    blocks: Blocks,
    options: IntervalOptions,
    independent: bool,
    threads: Threads,
) -> Interval:
    """Return ``W(centres) - W(reference)``, from the difference that each curve makes between the two.

    The two distances of a curve differ by at most the Hausdorff distance ``h`` between the sets of
    centres. Losses up to ``M`` thus differ by at most ``2 h sqrt(M)``, often far less than ``M``.
    """
    if not (good := usable(reference, clustering.layout)).all():
        raise ValueError(f"Reference centre {np.argmin(good)} is all NaN or holds inf. Give finite centres.")
    ours, theirs = (
        NearestCenter(each.astype(float), clustering.geometry) for each in (clustering.centers, reference)
    )
    rivals = replace(clustering.light(), centers=theirs.centers, assigner=theirs)

    def quantities(curves: Losses) -> list[Floats]:
        rival = measure(curves.raw, rivals)
        if not rival.kept.all():
            raise ValueError("Some curves share no time with any reference centre. Give centres for them.")
        return [curves.losses - rival.losses, np.maximum(curves.losses, rival.losses)]

    differences, losses = _measure_fresh(clustering, blocks, quantities, independent, threads)[0]
    (tally, spread, largest), reach = differences, options.ceiling(losses[2])
    if clustering.by_centers and ours.complete and theirs.complete:
        apart = np.sqrt(ours.distance.nearest(theirs.centers)[1])
        hausdorff = max(apart.min(axis=0).max(), apart.min(axis=1).max())
        reach = max(min(reach, float(2 * hausdorff * np.sqrt(reach))), largest)
    return options.interval(tally, -reach, reach, spread)


def _measure_fresh(
    clustering: Clustering, blocks: Blocks, quantities: Quantities, independent: bool, threads: Threads
) -> tuple[list[Estimate], Floats, int]:
    """Return each quantity's estimate, the fresh curves in each cluster, and the number left out."""
    sample = clustering.sample
    training = measure(sample.values, clustering)
    weights, columns = sample.weights[training.kept], quantities(training)
    enough = np.count_nonzero(weights) >= _LEAST_PER_CENTER * len(clustering.centers)
    spreads = [_deviation(column, weights) if enough else None for column in columns]
    if len(clustering.trimmed) and clustering.coreset is not None:
        # The sample lacks the trimmed curves, and they show best how large a loss can be.
        more = quantities(measure(clustering.coreset.members.values[:], clustering))
        columns = [np.concatenate(pair) for pair in zip(columns, more, strict=True)]
    recognizer = None if independent or clustering.fingerprints is None else Recognizer(clustering)

    def work(raw: Floats) -> tuple[int, Integers, list[Floats], Floats]:
        curves = measure(raw, clustering)
        prints = np.zeros(0) if recognizer is None else recognizer.of_fresh(raw, curves.features)
        return len(raw), curves.labels, quantities(curves), prints

    tallies, counts, n_left_out = [Tally() for _ in columns], np.zeros(len(clustering.centers)), 0
    for n_rows, labels, values, prints in over_chunks(blocks, work, threads):
        n_left_out += n_rows - len(labels)
        counts += np.bincount(labels, minlength=len(counts))
        for tally, some in zip(tallies, values, strict=True):
            tally.add(some)
        if recognizer is not None:
            recognizer.add(prints)
    check_any_left(len(tallies[0]), n_left_out)
    if recognizer is not None:
        recognizer.check()
    largest = [
        float(np.abs(column).max(initial=max(tally.highest, -tally.lowest)))
        for column, tally in zip(columns, tallies, strict=True)
    ]
    return list(zip(tallies, spreads, largest, strict=True)), counts, n_left_out


def _deviation(values: Floats, weights: Floats) -> float:
    unit = np.abs(values).max() or 1.0  # The squares of unscaled losses could overflow.
    centered = (values - np.average(values, weights=weights)) / unit
    return float(unit * np.sqrt(np.average(np.square(centered), weights=weights)))


def drawn(fresh: Any, n_curves: int, clustering: Clustering) -> Any:
    """Return `n_curves` from a sampler, in blocks of bounded size. Curves pass through."""
    if not callable(fresh):
        return _curves_of(fresh, clustering.layout)
    if not (isinstance(n_curves, Real) and float(n_curves).is_integer() and float(n_curves) >= 1):
        raise ValueError(f"n_curves is {n_curves!r}. Give a whole number from 1.")
    return _blocks(fresh, int(n_curves), clustering.layout)


def _curves_of(draw: Any, layout: Layout) -> Any:
    if not isinstance(draw, LabelledCurves):
        return draw
    # A model that was fitted without the grid has its own, on [0, 1].
    return as_source(draw.curves, draw.grid) if layout.grid.given else draw.curves


def _blocks(sampler: Callable[[int], Any], n_curves: int, layout: Layout) -> Iterator[Any]:
    # The first two blocks are of one size, so that a sampler with a fixed seed shows itself.
    n_blocks = -(-n_curves // rows_in(_BLOCK_BYTES, layout))
    previous = np.zeros(0)
    for start, stop in cut(n_curves, n_curves // n_blocks):
        block = _curves_of(sampler(stop - start), layout)
        source = as_source(block)
        if source.n_curves != stop - start:
            raise ValueError(
                f"The sampler was asked for {stop - start:,} curves and returned {source.n_curves:,}. "
                "It must return as many as its argument says, one a row."
            )
        head = np.nan_to_num(source.values(slice(_COMPARED_ROWS)))
        if np.array_equal(head, previous) and (head != head[0]).any():
            raise ValueError(
                "The sampler returned the same curves twice. Create one random generator outside it, "
                "and draw from that at every call."
            )
        previous = head if start == 0 else np.zeros(0)
        yield block
