"""Test a batch of new runs, as a whole, against the fitted ones.

Every run can be a little hotter than usual without any one of them being an outlier.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from funcclust.arrays import Floats, Integers
from funcclust.curves.replicates import first_of_replicates
from funcclust.curves.source import Layout
from funcclust.model.profiles import Profiles
from funcclust.words import counted

RISK = 0.01  # Of calling a batch unlike the fitted runs when it follows their law.
_SHUFFLES = 999
_MOST_CURVES = 512  # Of either side.
_LEAST_NEW = 5
_STRETCHES = 64  # A curve is averaged over this many stretches of time.


@dataclass(frozen=True)
class Drift:
    """Whether new runs differ from the fitted runs of their own clusters.

    The test is on complete runs, and assumes that they were drawn independently. Other
    shares of the clusters are no drift.

    Attributes
    ----------
    p_value
        The chance of so large a difference if both follow one law; NaN if the runs are too few to tell.
    n_runs
        The distinct new runs that were compared.
    difference
        What differs most, in words.
    """

    p_value: float
    n_runs: int
    difference: str = ""

    @property
    def found(self) -> bool:
        """Whether the batch is unlike the fitted runs, at a risk of 1%."""
        return self.p_value <= RISK

    def to_dict(self) -> dict[str, Any]:
        """Return the finding as JSON-ready values."""
        p_value = None if np.isnan(self.p_value) else self.p_value
        return {"found": self.found, "p_value": p_value, "n_runs": self.n_runs, "verdict": str(self)}

    def __str__(self) -> str:
        if np.isnan(self.p_value):
            return "There are too few distinct, complete runs to test the batch as a whole."
        tested = f"{counted(self.n_runs, 'run')} compared; p = {self.p_value:.2g} if runs are independent"
        if not self.found:
            return f"As a whole, the batch shows no drift from the fitted runs ({tested})."
        return f"As a whole, the batch is unlike the fitted runs: {self.difference} ({tested})."


def measure_drift(fitted: Profiles, new: Profiles) -> Drift:
    """Shuffle the two sets within each cluster, and see how often they differ as much as they do.

    For each variable, both the mean offset from the centre and the size of the offsets are compared.
    """
    rng, layout = np.random.default_rng(0), fitted.geometry.layout
    (old_offsets, old_labels), (new_offsets, new_labels) = (_offsets(side, rng) for side in (fitted, new))
    shared = np.isin(new_labels, old_labels)
    offsets, labels = np.vstack([old_offsets, new_offsets[shared]]), np.append(old_labels, new_labels[shared])
    is_new = np.arange(len(labels)) >= len(old_labels)
    if is_new.sum() < _LEAST_NEW:
        return Drift(np.nan, int(is_new.sum()))
    order = np.argsort(labels, kind="stable")
    offsets, labels, is_new = offsets[order], labels[order], is_new[order]
    shuffled = is_new[np.argsort(labels + rng.random((_SHUFFLES, len(labels))), axis=1)]
    contrasts = (
        np.vstack([is_new, shuffled])
        - (np.bincount(labels, is_new) / np.maximum(np.bincount(labels), 1))[labels]
    )
    variables = np.flatnonzero(fitted.geometry.scales)
    scores = np.hstack([_scores(offsets[:, column], labels, contrasts) for column in variables])
    scores = (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-300)
    # The largest score of each shuffle allows for the many that are tried.
    p_value = float(np.mean(scores.max(axis=1) >= scores[0].max()))
    column, of_size = divmod(int(scores[0].argmax()), 2)
    difference = _describe(offsets[:, variables[column]], labels, contrasts[0], bool(of_size), layout)
    return Drift(p_value, int(is_new.sum()), f"{layout.variables[variables[column]]} {difference}")


def _stretches(layout: Layout) -> Integers:
    return np.unique(np.linspace(0, len(layout.grid), _STRETCHES, endpoint=False).astype(int))


def _offsets(profiles: Profiles, rng: np.random.Generator) -> tuple[Floats, Integers]:
    """Return (n, n_variables, n_stretches) offsets of distinct curves from their centres, and labels."""
    layout = profiles.geometry.layout
    labels, weights = profiles.labels, profiles.sample.weights * ~profiles.partial * (profiles.labels >= 0)
    heaviest = np.zeros(len(profiles.centers))
    np.maximum.at(heaviest, labels, weights)
    # Kept curves stand for unequal numbers of runs. Thinning by weight makes them a fair draw again.
    rows = rng.permutation(np.flatnonzero(weights > rng.random(len(weights)) * heaviest[labels]))[
        :_MOST_CURVES
    ]
    offsets = np.nan_to_num(profiles.features[rows] - profiles.centers[labels[rows]])
    distinct = first_of_replicates(offsets * np.sqrt(profiles.geometry.weights))
    quadrature, starts = layout.grid.weights, _stretches(layout)
    sums = np.add.reduceat(layout.unflatten(offsets[distinct]) * quadrature, starts, 2)
    return sums / np.add.reduceat(quadrature, starts), labels[rows[distinct]]


def _scores(offsets: Floats, labels: Integers, contrasts: Floats) -> Floats:
    """Return (n_contrasts, 2): how much the mean offsets, and the ranks of their sizes, differ."""
    shifts, ranks = np.zeros(len(contrasts)), np.empty(len(labels))
    for label in np.unique(labels):
        inside = labels == label
        # About the median of both sets: the centre flatters the curves that made it.
        own = offsets[inside] - np.median(offsets[inside], axis=0)
        sizes = np.linalg.norm(own, axis=1)
        ranks[inside] = np.searchsorted(np.sort(sizes), sizes) / len(sizes)
        # Wild runs are shortened, and the main modes damped, so that neither hides a shift in another.
        own /= np.maximum(sizes, np.median(sizes) or 1)[:, None]
        modes, spreads, _ = np.linalg.svd(own, full_matrices=False)
        modes *= spreads / np.maximum(np.hypot(spreads, np.sqrt(np.mean(np.square(spreads)))), 1e-300)
        evidence = np.square(contrasts[:, inside] @ modes).sum(axis=1)
        shifts += evidence * len(sizes) / (np.square(contrasts[0, inside]).sum() or 1)
    return np.column_stack([shifts, np.square(contrasts @ ranks)])


def _describe(offsets: Floats, labels: Integers, contrast: Floats, of_size: bool, layout: Layout) -> str:
    new, old = contrast > 0, contrast < 0
    if of_size:
        sizes = np.linalg.norm(offsets, axis=1)
        farther = np.median(sizes[new]) > np.median(sizes[old])
        return f"lies {'farther from' if farther else 'nearer to'} the centres"
    shifts = {
        int(label): np.median(offsets[new & (labels == label)], axis=0)
        - np.median(offsets[old & (labels == label)], axis=0)
        for label in np.unique(labels[new])
    }
    label = max(
        shifts, key=lambda label: np.abs(shifts[label]).max() * np.sqrt(np.sum(new & (labels == label)))
    )
    stretch = int(np.abs(shifts[label]).argmax())
    shift, when = shifts[label][stretch], layout.grid.describe(layout.grid.x[_stretches(layout)[stretch]])
    return f"is {abs(shift):.3g} {'higher' if shift > 0 else 'lower'} at {when} in cluster {label}"
