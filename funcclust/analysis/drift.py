"""Test a batch of new runs, as a whole, against the fitted ones.

Every run can be a little hotter than usual without any one of them being an outlier.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betainc

from funcclust.arrays import Floats, Integers, Mask
from funcclust.curves.geometry import column_median, observed_mean
from funcclust.curves.replicates import first_of_replicates
from funcclust.curves.sample import Sample
from funcclust.curves.source import Layout, cut
from funcclust.model.clustering import Clustering
from funcclust.model.profiles import Profiles
from funcclust.words import counted, percent

RISK = 0.01  # The accepted chance of a false alarm, for a batch that is drawn as the fitted runs were.
_SHUFFLES = 999
_MOST_CURVES = 512  # Of either side.
_LEAST_RUNS = 5  # Of the new ones, and of the fitted ones in their clusters.
_STRETCHES = 64  # A curve is averaged over this many stretches of time.


@dataclass(frozen=True)
class Drift:
    """The result of testing whether new runs differ from the fitted ones. It assumes independent runs.

    Attributes
    ----------
    p_value
        The probability of so large a difference if both sets come from the same distribution. It is NaN if
        there are too few runs to tell.
    n_runs
        The number of distinct new runs that were compared. At most 512 are drawn for that.
    difference
        How the runs differ from the fitted ones of their own clusters, in words; empty if they do not.
    shares
        How the shares of the clusters differ, in words; empty if they do not.
    """

    p_value: float
    n_runs: int
    difference: str = ""
    shares: str = ""

    @property
    def found(self) -> bool:
        """Whether the new runs differ, within clusters or in their shares, at a p-value of at most 1%."""
        return self.p_value <= RISK

    def to_dict(self) -> dict[str, Any]:
        """Return the finding as JSON-ready values."""
        p_value = None if np.isnan(self.p_value) else self.p_value
        return vars(self) | {"found": self.found, "p_value": p_value, "verdict": str(self)}

    def __str__(self) -> str:
        if np.isnan(self.p_value):
            return "There are too few distinct runs, new or fitted, to test the batch as a whole."
        tested = f"{counted(self.n_runs, 'run')} compared; p = {self.p_value:.2g} if runs are independent"
        if not self.found:
            return (
                f"As a whole, the batch shows no drift from the fitted runs ({tested}). This test does not "
                "look for a minority of odd runs, which are flagged as outliers."
            )
        within = f"Within the clusters, {self.difference or 'no difference was found'}."
        shares = f"In their shares, {self.shares or 'no difference was found'}."
        return f"As a whole, the batch is unlike the fitted runs ({tested}). {within} {shares}"


def measure_drift(clustering: Clustering, runs: Sample) -> Drift:
    """Compare the runs within each cluster, and the shares of the clusters. Each test takes half the risk."""
    fitted, new, rng = clustering.profiles, clustering.profiles_of(runs), np.random.default_rng(0)
    (old_offsets, old_labels), (new_offsets, new_labels) = (_offsets(side, rng) for side in (fitted, new))
    shared = np.isin(new_labels, old_labels)
    if shared.sum() < _LEAST_RUNS:
        return Drift(np.nan, int(shared.sum()))
    offsets, labels = np.vstack([old_offsets, new_offsets[shared]]), np.append(old_labels, new_labels[shared])
    order = np.argsort(labels, kind="stable")
    tests = [
        _within_clusters(offsets[order], labels[order], order >= len(old_labels), fitted, rng),
        _in_shares(clustering, new, (len(old_labels), len(new_labels))),
    ]
    p_value = min(1.0, *(2 * p for p, _ in tests))
    # Beside a few fitted runs, no difference is large enough to show.
    if p_value > RISK and np.median((new_labels[:, None] == old_labels).sum(axis=1)) < _LEAST_RUNS:
        p_value = np.nan
    return Drift(p_value, int(shared.sum()), *(words if 2 * p <= RISK else "" for p, words in tests))


def _in_shares(clustering: Clustering, new: Profiles, n_distinct: tuple[int, int]) -> tuple[float, str]:
    """Test each cluster's share, giving a partial run to whichever candidate makes the shares closer."""
    least, most, k = [], [], clustering.n_clusters
    for side in (clustering.profiles, new):
        possible, weights = side.labels[:, None] == np.arange(k), side.sample.weights * (side.labels >= 0)
        if len(rows := np.flatnonzero(side.partial & (weights > 0))):
            curves = clustering.viewed(side.sample.values[rows])
            possible[rows] = clustering.candidates.of(curves, *clustering.assigner.compare(curves))
        least.append(np.average(possible & (possible.sum(axis=1) == 1)[:, None], 0, weights))
        most.append(np.average(possible, 0, weights))
    # Test whether the fitted or the new runs hold more of a cluster than their numbers would suggest.
    n = np.array(n_distinct)[:, None]
    tails = betainc(n * least + 1e-9, (n * most)[::-1] + 1, n / n.sum())
    side_with_more, label = np.unravel_index(tails.argmin(), tails.shape)
    before, now = (percent(float((least if i == side_with_more else most)[i][label])) for i in range(2))
    words = f"cluster {label} has about {now} of the runs, against {before} of the fitted ones"
    return float(tails.size * tails.min()), words


def _within_clusters(
    offsets: Floats, labels: Integers, is_new: Mask, fitted: Profiles, rng: np.random.Generator
) -> tuple[float, str]:
    """Shuffle the two sets within each cluster, and see how often they differ as much as they do.

    For each variable, both the mean offset from the centre and the size of the offsets are compared.
    """
    # Each run takes on the gaps of a run of the other set, so that both are seen on the same stretches.
    others = (labels[:, None] == labels) & (is_new[:, None] != is_new)
    offsets = offsets + 0 * offsets[(others * rng.random(others.shape)).argmax(axis=1)]
    shuffled = is_new[np.argsort(labels + rng.random((_SHUFFLES, len(labels))), axis=1)]
    due = np.bincount(labels, is_new) / np.maximum(np.bincount(labels), 1)
    contrasts = np.vstack([is_new, shuffled]) - due[labels]
    layout, variables = fitted.geometry.layout, np.flatnonzero(fitted.geometry.scales)
    scores = np.hstack([_scores(offsets[:, column], labels, contrasts) for column in variables])
    scores = (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-300)
    # The largest score of each shuffle allows for the many that are tried.
    p_value = float(np.mean(scores.max(axis=1) >= scores[0].max()))
    column, kind = divmod(int(scores[0].argmax()), 2)
    # A shift also moves runs away from the centres, and says more, so it is named if it stands by itself.
    of_size = kind == 1 and np.mean(scores.max(axis=1) >= scores[0, 2 * column]) > RISK / 2
    difference = _describe(offsets[:, variables[column]], labels, contrasts[0], bool(of_size), layout)
    return p_value, f"{layout.variables[variables[column]]} {difference}"


def _stretches(layout: Layout) -> Integers:
    return np.unique(np.linspace(0, len(layout.grid), _STRETCHES, endpoint=False).astype(int))


def _offsets(profiles: Profiles, rng: np.random.Generator) -> tuple[Floats, Integers]:
    """Return (n, n_variables, n_stretches) offsets of distinct curves from their centres, and labels."""
    layout = profiles.geometry.layout
    labels, weights = profiles.labels, profiles.sample.weights * (profiles.labels >= 0)
    heaviest = np.zeros(len(profiles.centers))
    np.maximum.at(heaviest, labels, weights)
    # Kept curves stand for unequal numbers of runs. Thinning by weight makes them a fair draw again.
    rows = np.flatnonzero(weights > rng.random(len(weights)) * heaviest[labels])
    rows = rng.permutation(rows)[:_MOST_CURVES]
    offsets = profiles.features[rows] - profiles.centers[labels[rows]]
    distinct = first_of_replicates(np.nan_to_num(offsets) * np.sqrt(profiles.geometry.weights))
    offsets, starts = layout.unflatten(offsets[distinct]), _stretches(layout)
    seen = ~np.isnan(offsets) * layout.grid.weights
    sums, lengths = (np.add.reduceat(part, starts, 2) for part in (np.nan_to_num(offsets) * seen, seen))
    return sums / np.where(lengths > 0, lengths, np.nan), labels[rows[distinct]]


def _scores(offsets: Floats, labels: Integers, contrasts: Floats) -> Floats:
    """Return (n_contrasts, 2): how much the mean offsets, and the ranks of their sizes, differ."""
    shifts, ranks = np.zeros(len(contrasts)), np.empty(len(labels))
    for label in np.unique(labels):
        inside = labels == label
        # About the median of both sets: the centre flatters the curves that made it.
        own = np.nan_to_num(offsets[inside] - column_median(offsets[inside]))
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
        sizes = np.linalg.norm(np.nan_to_num(offsets), axis=1)
        farther = np.median(sizes[new]) > np.median(sizes[old])
        return f"lies {'farther from' if farther else 'nearer to'} the centres"
    # Long spans and all clusters compete with short and single ones, or noise would overstate a broad shift.
    starts, n_stretches = _stretches(layout), offsets.shape[1]
    spans = [span for width in (n_stretches, 16, 4, 1) for span in cut(n_stretches, width)]
    means = np.column_stack([observed_mean(offsets[:, a:b], np.ones(b - a)) for a, b in spans])
    groups = {"": labels >= 0} | {f" in cluster {label}": labels == label for label in np.unique(labels[new])}
    found = {where: _shifts(means[new & rows], means[old & rows]) for where, rows in groups.items()}
    where = max(found, key=lambda where: found[where][1].max())
    clearest = int(found[where][1].argmax())
    shift, (first, stop) = found[where][0][clearest], spans[clearest]
    ends = starts[first], np.append(starts, len(layout.grid))[stop] - 1
    start, end = (layout.grid.describe(layout.grid.x[point]) for point in ends)
    when = "on average" if clearest == 0 else f"at {start}" if stop - first == 1 else f"from {start} to {end}"
    return f"is {abs(shift):.3g} {'higher' if shift > 0 else 'lower'} {when}{where}"


def _shifts(new: Floats, old: Floats) -> tuple[Floats, Floats]:
    """Return the shift of each column's median, and how clear it is against the spread there."""
    middles = column_median(new), column_median(old)
    spread = sum(
        observed_mean(np.abs(side - middle).T, np.ones(len(side)))
        for side, middle in zip((new, old), middles, strict=True)
    )
    shifts = middles[0] - middles[1]
    # Among columns without spread, the largest shift is the clearest.
    clarity = np.abs(shifts) / (spread + 0.1 * np.abs(shifts).max() + 1e-300)
    return shifts, np.nan_to_num(clarity) * np.sqrt(min(len(new), len(old)))
