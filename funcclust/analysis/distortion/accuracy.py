"""Measure the distortion of a clustering and its errors. All figures count the same complete runs."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from funcclust.analysis.bounds.intervals import IntervalOptions
from funcclust.analysis.distortion.budget import CoresetError, coreset_error_if_any, error_table
from funcclust.analysis.distortion.held_out import ExpectedDistortion, expected
from funcclust.analysis.distortion.losses import Distortion, empirical
from funcclust.arrays import Mask
from funcclust.core.compiled.threads import Threads
from funcclust.curves.prepared import SourceCurves, sample_of
from funcclust.curves.sample import Sample
from funcclust.model.clustering import Clustering

_MOST_CURVES, _FEWEST_CURVES, _MOST_VALUES = 20_000, 250, 1 << 23
_HELD_OUT_SHARE, _FEWEST_HELD_OUT = 0.25, 5
Refit = Callable[[Clustering, Sample, int, Threads], Clustering]  # It finds centres from a sample alone.


@dataclass(frozen=True, eq=False)
class Accuracy:
    """The measures of accuracy that could be computed. The others are None."""

    n_sampled: int  # The runs that were looked at, partial ones too.
    n_wild: int = 0  # The complete ones among them that are of the kind that the fit trims.
    distortion: Distortion | None = None
    without_wild: float | None = None
    coreset: CoresetError | None = None
    expected: ExpectedDistortion | None = None
    error: str = ""  # What stopped the first measure that is missing, if anything did.

    @property
    def table(self) -> pd.DataFrame | None:
        """The sources of error, side by side."""
        if self.distortion is None:
            return None
        return error_table(self.distortion, self.coreset, self.expected)

    def to_dict(self) -> dict[str, Any]:
        """Return the measures by name, with None for those that are missing."""
        found = {name: getattr(self.distortion, name, None) for name in ("W_N", "W_dN", "tail", "n_curves")}
        found |= {"n_wild": self.n_wild, "W_N_without_wild": self.without_wild}
        for name in ("W_inf", "W_d"):
            found[name] = self.expected and asdict(getattr(self.expected, name))
        return found | {"errors": [] if self.table is None else self.table.reset_index().to_dict("records")}


def measure_accuracy(
    clustering: Clustering, X: Any, grid: Any, seed: int, threads: Threads, refit: Refit | None = None
) -> Accuracy:
    """Measure the distortion of a sample of the complete curves. Only a `refit` gives that of new runs."""
    layout = clustering.layout
    quota = min(_MOST_CURVES, max(_FEWEST_CURVES, _MOST_VALUES // layout.size))
    sample = sample_of(X, grid, layout, quota, seed)[0]
    curves = clustering.viewed(sample.values)
    labels, squares = clustering.place(curves)
    complete = (labels >= 0) & ~clustering.geometry.is_partial(curves.raw)
    tame = (labels >= 0) & ~clustering.is_wild(curves.features, labels, squares)
    found = Accuracy(int(np.sum(labels >= 0)), int(np.sum(complete & ~tame)))
    if not complete.any():
        return found
    try:
        distortion = empirical(clustering, _blocks(sample.take(complete), clustering), None, threads)
        others = float(squares[complete & tame].mean()) if (complete & tame).any() else None
        found = replace(found, distortion=distortion, without_wild=others if found.n_wild else distortion.W_N)
        if clustering.n_seen:
            found = replace(found, coreset=coreset_error_if_any(clustering))
            if refit is None:
                return replace(
                    found, error="It takes a second fit: pass accuracy=model.measure_accuracy(curves)."
                )
            held_out = _held_out(clustering, sample, complete, tame, seed, threads, refit)
            found = replace(found, expected=held_out)
    except ValueError as error:
        return replace(found, error=str(error))
    return found


def _blocks(sample: Sample, clustering: Clustering) -> list[SourceCurves]:
    return [SourceCurves.of_sample(sample, clustering.layout, clustering.view)]


def _held_out(
    clustering: Clustering,
    sample: Sample,
    complete: Mask,
    tame: Mask,
    seed: int,
    threads: Threads,
    refit: Refit,
) -> ExpectedDistortion | None:
    """Refit on most curves and measure on the rest, since centres fit their own curves too well."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(complete))
    held = rows[: int(_HELD_OUT_SHARE * len(rows))]
    if len(held) < _FEWEST_HELD_OUT or len(rows) - len(held) < 2 * clustering.n_clusters:
        return None
    # These centres are made as the model's were: with the partial runs, and without the wild ones.
    training = tame.copy()
    training[held] = False
    other = refit(clustering, sample.take(training), seed, threads)
    # A quarter of the runs often lacks the few wild ones, so the limits allow for the largest loss of all.
    ceiling = None
    if not tame[rows].all():
        ceiling = empirical(other, _blocks(sample.take(rows), other), None, threads).largest or None
    found = expected(
        other, _blocks(sample.take(held), other), IntervalOptions(loss_bound=ceiling), True, threads
    )
    whole, projected = (replace(interval, guaranteed=False) for interval in (found.W_inf, found.W_d))
    return replace(found, W_inf=whole, W_d=projected)
