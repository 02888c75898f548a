"""Tell regimes from the gaps that a campaign's design leaves: the levels of a sweep, or runs cut short."""

from dataclasses import replace

import numpy as np

from funcclust.arrays import Floats, Mask, squared_distances
from funcclust.compare.distances.overlap import cut_to
from funcclust.compare.views.chain import Chain
from funcclust.core.wild import LEAST_REGIME
from funcclust.curves.source import Layout
from funcclust.regimes.consensus import Finding
from funcclust.regimes.gaps import Groups

_PROBES = 100
_TOLERANCE = 0.35  # Of the step from a run to its nearest neighbour.
_USUAL = 0.55  # The share of probes that must fit. Along a line, a quarter of random runs do by chance.
_JUMP = 3.0  # In a sweep, a gap is this many times the longest step within any group.
_CUMULATIVE = ("peak", "trough", "turns", "path", "levels", "slopes")  # Views that keep a past event.
# The longest runs of a group that are followed, and the share that may leave it.
_FOLLOWED, _LEAVING = 10, 0.5
_ENOUGH = 12
_TIED = 1e-4
_MANY_STEPS = 7
_ALIKE = 1.6  # The ratio within which sizes or steps count as equal.


def is_sweep(points: Floats) -> bool:
    """Tell whether the runs lie on a lattice: a run and its two nearest usually have a fourth corner."""
    if len(points) < 9:
        return False
    probes = points[np.random.default_rng(0).permutation(len(points))[:_PROBES]]
    squares = squared_distances(probes, points)
    nearest = np.argpartition(squares, [1, 2], axis=1)[:, 1:3]
    corners = points[nearest].sum(axis=1) - probes
    steps = np.take_along_axis(squares, nearest[:, :1], 1)[:, 0]
    return bool(np.mean(squared_distances(corners, points).min(axis=1) < _TOLERANCE**2 * steps) > _USUAL)


def are_settings(groups: Groups, counts: Floats) -> bool:
    """Tell whether the groups are those of one input of a sweep: equal in size, and each a single point."""
    sizes = np.bincount(groups.labels, counts)
    return bool(
        len(sizes) > 2 and sizes.min() == sizes.max() and groups.longest_step < _TIED * groups.widths.min()
    )


def are_levels(groups: Groups, counts: Floats, in_sweep: bool, in_values: bool) -> bool:
    """Tell whether the groups are only steps of one ladder. Each point stands for `counts` runs."""
    sizes = np.bincount(groups.labels, counts)
    k, even = len(sizes), sizes.max() <= _ALIKE * sizes.min()
    if in_sweep and (
        groups.widths.min() < _JUMP * groups.longest_step or (k > 2 and sizes.max() < 1.1 * sizes.min())
    ):
        return True
    in_a_row = np.bincount(np.r_[1:k, groups.linked_to]).max() <= 2
    if in_values:
        low, high = np.quantile(groups.widths, [0.25, 0.75])
        return bool(k >= _MANY_STEPS and in_a_row and high <= _ALIKE * low)
    return bool((k >= _MANY_STEPS and (in_a_row or even)) or (k >= 4 and in_a_row and even))


def beyond_longer_spans(finding: Finding, longer: Mask) -> Finding:
    """Keep only the evidence that a longer span cannot give, as too few runs of a group cover it.

    A span that ends early parts the runs whose event has come from those that still wait for it.
    """
    labels = finding.labels[finding.labels >= 0]
    judged = np.bincount(labels, longer[finding.labels >= 0]) >= np.minimum(_ENOUGH, np.bincount(labels) / 2)
    return finding._replace(evidence=finding.evidence * ~(judged & judged[:, None]))


def is_timing(finding: Finding, raw: Floats, layout: Layout) -> bool:
    """Tell whether a group only waits for its event: seen for longer, its runs join another."""
    if finding.variable is None or not any(step.name in _CUMULATIVE for step in finding.steps):
        return False
    one, rows = replace(layout, variables=("",), units=("",)), np.flatnonzero(finding.labels >= 0)
    values, labels = layout.unflatten(raw)[rows, finding.variable], finding.labels[rows]
    stops = len(layout.grid) - np.isnan(values[:, ::-1]).argmin(axis=1)
    view, (start, stop) = Chain(finding.steps), finding.span
    if stops.max() <= stop:
        return False
    points = view.vectors(*cut_to(finding.span, values, one))[0]
    for group in np.unique(labels):
        longer = np.flatnonzero((labels == group) & (stops > stop))
        longer = longer[np.argsort(-stops[longer])[:_FOLLOWED]]
        later = [view.vectors(*cut_to((start, int(stops[i])), values[[i]], one))[0] for i in longer]
        joined = [labels[np.square(points - point).sum(axis=1).argmin()] for point in later]
        if len(joined) >= LEAST_REGIME and np.mean(np.not_equal(joined, group)) > _LEAVING:
            return True
    return False
