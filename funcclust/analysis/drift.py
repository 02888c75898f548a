"""Test a batch of new runs, as a whole, against the fitted ones.

Every run can be a little hotter than usual without any one of them being an outlier.

The model's clusters were made to suit the fitted runs, so even runs of the same law fit them less well. The
test therefore groups both sets afresh, without regard to which is which. The model's clusters serve only to
describe a difference once it has been found.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import hypergeom

from funcclust.arrays import Floats, Integers, Mask, column_median, cut
from funcclust.curves.gaps import usable
from funcclust.curves.geometry import observed_mean
from funcclust.curves.replicates import first_of_replicates
from funcclust.curves.sample import Sample
from funcclust.curves.source import Layout
from funcclust.model.clustering import Clustering
from funcclust.model.profiles import Profiles
from funcclust.words import counted, percent

RISK = 0.01  # The accepted chance of a false alarm, for a batch that is drawn as the fitted runs were.
_SHUFFLES = 999
_MOST_CURVES = 512  # At most this many fitted curves are compared, and as many new ones.
_LEAST_RUNS = 5  # A test needs this many new runs and fitted runs like them, and a group needs as many.
_STRETCHES = 64  # A curve is averaged over this many stretches of time.
_SPARE_GROUPS = 20  # Without spare groups, wild runs would take the places of regimes.
_ROUNDING = 1e-6  # This is the relative error of a value stored in single precision.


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
    difference, shares
        How the runs differ within their clusters, and how the clusters' shares do, in words; empty if not.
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
    """Compare all runs, the runs within groups, and the groups' shares. Each takes a third of the risk."""
    sides, rng = (clustering.profiles, clustering.profiles_of(runs)), np.random.default_rng(0)
    drawn = [_draw(side, clustering, rng) for side in sides]
    n_old, n_new = n_distinct = [int(distinct.sum()) for *_, distinct in drawn]
    if n_new < _LEAST_RUNS or not n_old:
        return Drift(np.nan, n_new)
    raw, labels, distinct = (np.concatenate(parts) for parts in zip(*drawn, strict=True))
    is_new = np.arange(len(raw)) >= len(drawn[0][0])
    forms = _forms(_with_equal_gaps(raw, labels, is_new, clustering.layout, rng), clustering)
    groups = _regroup(forms[-1] * clustering.geometry.scales[:, None], clustering.n_clusters)
    shares = np.array([np.eye(groups.max() + 1)[groups[side]].mean(axis=0) for side in (~is_new, is_new)])
    forms, groups, labels, is_new = forms[:, distinct], groups[distinct], labels[distinct], is_new[distinct]
    p_values = [_within_groups(forms, each, is_new, rng)[0].min() for each in (0 * groups, groups)]
    p_value = min(1.0, 3 * float(min(*p_values, _in_shares(shares, shares, n_distinct, clustering)[0])))
    if p_value > RISK:
        # Beside a few fitted runs, no difference is large enough to show.
        too_few = np.median((groups[is_new, None] == groups[~is_new]).sum(axis=1)) < _LEAST_RUNS
        return Drift(np.nan if too_few else p_value, n_new)
    least, most = np.stack([_share_range(side, clustering) for side in sides], axis=1)
    within = _within_clusters(clustering, forms, labels, is_new, rng)
    findings = within, _in_shares(least, most, n_distinct, clustering)
    clear = max(RISK / 2, min(p for p, _ in findings))
    return Drift(p_value, n_new, *(words if p <= clear else "" for p, words in findings))


def _draw(side: Profiles, clustering: Clustering, rng: np.random.Generator) -> tuple[Floats, Integers, Mask]:
    """Return some curves as given, their clusters, and which of them repeat no other."""
    weights, layout = side.sample.weights * (side.labels >= 0), clustering.layout
    # Kept curves stand for unequal numbers of runs. Thinning by weight makes them a fair draw again.
    rows = np.flatnonzero(weights > rng.random(len(weights)) * weights.max(initial=0))
    rows = rng.permutation(rows)[:_MOST_CURVES]
    raw, labels = side.sample.values[rows].astype(float), side.labels[rows]
    offsets = layout.unflatten(np.nan_to_num(raw - clustering.raw_centers[labels]))
    spreads = np.abs(offsets).sum(axis=(0, 2))
    factors = (clustering.geometry.scales > 0) / np.where(spreads > 0, spreads, np.inf)
    vectors = offsets * np.outer(factors, np.sqrt(layout.grid.weights))
    return raw, labels, first_of_replicates(layout.sketch(vectors))


def _with_equal_gaps(
    raw: Floats, labels: Integers, is_new: Mask, layout: Layout, rng: np.random.Generator
) -> Floats:
    """Give each run the gaps of a run of the other set, so that both sets are seen on the same stretches."""
    suitability = (is_new[:, None] != is_new) * (1 + (labels[:, None] == labels))
    shortened = raw + 0 * raw[(suitability + rng.random(suitability.shape)).argmax(axis=1)]
    return np.where(usable(shortened, layout)[:, None], shortened, raw)


def _stretches(layout: Layout) -> Integers:
    return np.unique(np.linspace(0, len(layout.grid), _STRETCHES, endpoint=False).astype(int))


def _forms(raw: Floats, clustering: Clustering) -> Floats:
    """Return (1 or 2, n, n_variables, n_stretches): the curves as given, and in the view if there is one."""
    layout, forms = clustering.layout, []
    for curves in [raw] if clustering.view.identity else clustering.viewed(raw):
        usual = column_median(curves[:: len(curves) // 64 + 1])
        offsets, starts = layout.unflatten(curves - usual), _stretches(layout)
        # A variable that was constant in the fit counts too, once it moves by more than rounding.
        moves = layout.unflatten(np.abs(curves - usual) > _ROUNDING * np.abs(usual)).any(axis=(0, 2))
        offsets[:, ~moves & (clustering.geometry.scales == 0)] = 0
        seen = np.isfinite(offsets) * layout.grid.weights
        sums = np.add.reduceat(np.where(seen, offsets, 0) * seen, starts, 2)
        lengths = np.add.reduceat(seen, starts, 2)
        forms.append(sums / np.where(lengths > 0, lengths, np.nan))
    return np.array(forms)


def _regroup(curves: Floats, k: int) -> Integers:
    """Cut Ward's tree into the fewest groups among which `k`, or as many as can be, have several runs."""
    flat = curves.reshape(len(curves), -1)
    values, seen = np.nan_to_num(flat), 1.0 * ~np.isnan(flat)
    halves, overlaps = np.square(values) @ seen.T - values @ values.T, seen @ seen.T
    pairs = np.triu_indices(len(flat), 1)
    distances = np.sqrt(np.maximum(halves + halves.T, 0) / np.maximum(overlaps, 1))[pairs]
    tree = linkage(np.where(overlaps[pairs] > 0, distances, distances.max()), "ward")
    cuts = [fcluster(tree, n_groups, "maxclust") - 1 for n_groups in range(1, k + _SPARE_GROUPS)]
    return np.asarray(max(cuts, key=lambda cut: min(k, np.sum(np.bincount(cut) >= _LEAST_RUNS))))


def _share_range(side: Profiles, clustering: Clustering) -> Floats:
    """Return (2, k): the least and the greatest share of each cluster, wherever undecided runs belong."""
    possible = side.labels[:, None] == np.arange(clustering.n_clusters)
    weights = side.sample.weights * (side.labels >= 0)
    if len(rows := np.flatnonzero(side.partial & (weights > 0))):
        curves = clustering.viewed(side.sample.values[rows])
        possible[rows] = clustering.candidates.of(curves, *clustering.assigner.compare(curves))
    return np.asarray(np.average([possible & (possible.sum(axis=1) == 1)[:, None], possible], 1, weights))


def _in_shares(
    least: Floats, most: Floats, n_distinct: list[int], clustering: Clustering
) -> tuple[float, str]:
    """Apply Fisher's test to each group's (fitted, new) shares, taken as close as their ranges allow."""
    n = np.array(n_distinct)[:, None]
    own, others = np.round(n * least), np.round(n * most)[::-1]
    tails = hypergeom.sf(own - 1, n.sum(), own + others, n)
    side_with_more, label = np.unravel_index(tails.argmin(), tails.shape)
    before, now = (percent(float((least if i == side_with_more else most)[i][label])) for i in range(2))
    words = f"cluster {clustering.title(int(label))} has about {now} of the runs"
    return min(1.0, float(tails.size * tails.min())), f"{words}, against {before} of the fitted ones"


def _contrasts(is_new: Mask, groups: Integers) -> Floats:
    due = np.bincount(groups, np.atleast_2d(is_new)[0]) / np.maximum(np.bincount(groups), 1)
    return np.asarray(is_new - due[groups])


def _within_groups(
    forms: Floats, groups: Integers, is_new: Mask, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Shuffle the two sets within each group, and see how often they differ as much as they do.

    Return (n_forms, n_variables, 2) p-values and scores, for the mean offset and for the size of the offsets.
    """
    order = np.argsort(groups, kind="stable")
    forms, groups, is_new = forms[:, order], groups[order], is_new[order]
    shuffled = is_new[np.argsort(groups + rng.random((_SHUFFLES, len(groups))), axis=1)]
    contrasts = _contrasts(np.vstack([is_new, shuffled]), groups)
    scores = np.hstack([_scores(each, groups, contrasts) for form in forms for each in form.swapaxes(0, 1)])
    # A score that no shuffle changes still differs by rounding, which must not pass for evidence.
    scores = (scores - scores.mean(axis=0)) / (scores.std(axis=0) + _ROUNDING)
    # The largest score of each shuffle allows for the many that are tried.
    n_as_large = (scores.max(axis=1)[:, None] >= scores[0] - _ROUNDING).sum(axis=0)
    return (n_as_large / len(scores)).reshape(len(forms), -1, 2), scores[0].reshape(len(forms), -1, 2)


def _within_clusters(
    clustering: Clustering, forms: Floats, labels: Integers, is_new: Mask, rng: np.random.Generator
) -> tuple[float, str]:
    """Say how the runs differ from the fitted ones of their own clusters, in their own units if possible."""
    p_values, scores = _within_groups(forms, labels, is_new, rng)
    p_value, layout = float(p_values.min()), clustering.layout
    if p_value == 1:
        return p_value, ""
    clear = p_values <= max(p_value, RISK / 2)
    if not clear[0].any():
        name = layout.variables[scores[1].max(axis=1).argmax()]
        return p_value, f"the runs differ in {clustering.view.of_what(name)}"
    column = scores[0].max(axis=1).argmax()
    offsets = forms[0, :, column].copy()
    for label in np.unique(labels[~is_new]):
        offsets[labels == label] -= column_median(offsets[(labels == label) & ~is_new])
    # A shift also moves runs away from the centres, and says more, so it is named if it stands by itself.
    difference = _describe(offsets, labels, _contrasts(is_new, labels), not clear[0, column, 0], clustering)
    return p_value, f"{layout.variables[column]} {difference}"


def _scores(offsets: Floats, labels: Integers, contrasts: Floats) -> Floats:
    """Return (n_contrasts, 2): how much the mean offsets, and the ranks of their sizes, differ."""
    shifts, ranks = np.zeros(len(contrasts)), np.empty(len(labels))
    for label in np.unique(labels):
        inside = labels == label
        # Offsets are taken from the median of both sets, since the centre favours the fitted curves.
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


def _describe(
    offsets: Floats, labels: Integers, contrast: Floats, of_size: bool, clustering: Clustering
) -> str:
    new, old = contrast > 0, contrast < 0
    if of_size:
        sizes = np.linalg.norm(np.nan_to_num(offsets), axis=1)
        farther = np.median(sizes[new]) > np.median(sizes[old])
        return f"lies {'farther from' if farther else 'nearer to'} the centres"
    # Long spans and all clusters compete with short and single ones, or noise would overstate a broad shift.
    layout = clustering.layout
    starts, n_stretches = _stretches(layout), offsets.shape[1]
    spans = [span for width in (n_stretches, 16, 4, 1) for span in cut(n_stretches, width)]
    means = np.column_stack([observed_mean(offsets[:, a:b], np.ones(b - a)) for a, b in spans])
    groups = {"": labels >= 0} | {
        f" in cluster {clustering.title(label)}": labels == label for label in np.unique(labels[new])
    }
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
