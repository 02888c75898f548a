"""Find the groups of points that real gaps part. A chain of neighbours is one group, however it curves."""

from dataclasses import dataclass

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, squared_distances
from funcclust.core.compiled.jit import kernel
from funcclust.core.wild import LEAST_REGIME

LEAST_EVIDENCE = 9.0  # Minus the logarithm of the chance that a continuum shows such a gap at one place.
_NEIGHBOURS = 12
_WIDER = 1.25  # A gap is at least this many times the spacing on either side, which noise alone never gives.
_OF_OWN_RADIUS = 0.7  # It is also this share of the radius of the tighter group,
_OF_WHOLE_RADIUS = 0.1  # and this share of the radius of all points.
# A step within this ratio of a gap's width, and this many widths from it, takes this much from its evidence.
_ALIKE, _AROUND, _PER_RIVAL = 0.7, 3.0, 3.0
_LINEAR = 3.0  # In median distances from the middle. Farther out, distances count by their logarithm.


@dataclass(frozen=True, eq=False)
class Groups:
    """Points in groups. Group `j + 1` is linked to an earlier one by the narrowest gap between them."""

    labels: Integers
    linked_to: Integers
    widths: Floats
    evidence: Floats
    longest_step: float  # Within any group.

    def support(self) -> Floats:
        """Return (k, k): the strongest evidence among the gaps that lie between each two groups."""
        support = np.zeros((len(self.widths) + 1,) * 2)
        for group, (earlier, evidence) in enumerate(zip(self.linked_to, self.evidence, strict=True), 1):
            support[group, :group] = support[:group, group] = np.maximum(support[earlier, :group], evidence)
        return support


def _drawn_in(points: Floats, resolution: float) -> Floats:
    """Shorten long distances from the middle. A heavy tail then thins evenly, and a wild point is tame."""
    points = points - np.median(points[:: len(points) // 64 + 1], axis=0)
    norms = np.sqrt(np.einsum("ij,ij->i", points, points))
    unit = _LINEAR * max(np.median(norms), resolution, 1e-9 * norms.max(), 1e-150)
    return np.asarray(points * (unit * np.arcsinh(norms / unit) / np.maximum(norms, 1e-300))[:, None])


def shortest_tree(squares: Floats) -> tuple[Integers, Integers, Floats]:
    """Return the links of the minimum spanning tree: each a point, an earlier one, and their distance."""
    order, parents, lengths = (
        np.arange(len(squares)),
        np.zeros(len(squares), np.intp),
        np.full(len(squares), np.inf),
    )
    _grow_tree(squares, order, parents, lengths)
    return order[1:], parents[1:], np.sqrt(lengths[1:])


def find_gaps(points: Floats, resolution: float = 0.0, unsigned: bool = False) -> Groups | None:
    """Return the groups that gaps wider than `resolution` part, or None if there is only one.

    If the points are `unsigned`, each is the same as its negative, and all have length 1.
    """
    if len(points) < 2 * LEAST_REGIME:
        return None
    if unsigned:
        squares = np.maximum(2 - 2 * np.abs(points @ points.T), 0)
    else:
        squares = squared_distances(_drawn_in(points, resolution))
    ends, starts, widths = shortest_tree(squares)
    wide = np.flatnonzero(
        widths > max(resolution, _OF_WHOLE_RADIUS * _radius(squares, np.arange(len(points))))
    )
    spacings = np.empty((2, len(wide), min(_NEIGHBOURS, len(points) - 1)))
    for side, rows in zip(spacings, (ends[wide], starts[wide]), strict=True):
        _nearest(squares, rows, side)
    evidence = np.zeros(len(widths))
    evidence[wide] = np.minimum(
        *(_evidence(widths[wide], np.maximum(np.sqrt(side), resolution)) for side in spacings)
    )
    # Where points come in clumps, as from inputs with few levels, steps as wide as the gap lie all around it.
    steps = wide[evidence[wide] <= LEAST_EVIDENCE]
    for gap in np.flatnonzero(evidence > LEAST_EVIDENCE):
        alike = steps[(widths[steps] > _ALIKE * widths[gap]) & (widths[steps] < widths[gap] / _ALIKE)]
        away = squares[np.ix_([ends[gap], starts[gap]], ends[alike])].min(axis=0)
        evidence[gap] -= _PER_RIVAL * np.count_nonzero(away < np.square(_AROUND * widths[gap]))
    cut = evidence > LEAST_EVIDENCE
    while cut.any():
        labels = np.zeros(len(points), np.intp)
        _label_parts(ends, starts, cut, labels)
        sides = np.array([labels[ends[cut]], labels[starts[cut]]])
        radii = np.array(
            [_radius(squares, np.flatnonzero(labels == group)) for group in range(cut.sum() + 1)]
        )
        real = widths[cut] >= _OF_OWN_RADIUS * radii[sides].min(axis=0)
        if real.all():
            return Groups(labels, sides[1], widths[cut], evidence[cut], float(widths[~cut].max(initial=0)))
        cut[cut] = real
    return None


def _evidence(widths: Floats, spacings: Floats) -> Floats:
    """Set each gap against the distance to the k-th neighbour on one side, for the best k.

    Were the points evenly likely along a line, a gap would be `g` or more with the chance
    ``(1 + g / 2r) ** -2k``. In more dimensions it is less likely still.
    """
    ratios = widths[:, None] / np.maximum(spacings, 1e-6 * widths[:, None])
    counts = np.arange(1, spacings.shape[1] + 1)
    telling = (ratios >= _WIDER) & (counts >= LEAST_REGIME - 1)
    return np.asarray(np.where(telling, 2 * counts * np.log1p(ratios / 2), 0).max(axis=1))


def _radius(squares: Floats, rows: Integers) -> float:
    """Return a radius of these points that a few wild ones do not change."""
    rows = rows[:: len(rows) // 48 + 1]
    return float(np.sqrt(np.sort(squares[rows][:, rows], axis=None)[len(rows) ** 2 * 7 // 10] / 2))


@kernel
def _grow_tree(squares: Floats, order: Integers, parents: Integers, lengths: Floats) -> None:
    for done in range(1, len(order)):
        newest, nearest, least = order[done - 1], done, np.inf
        for i in range(done, len(order)):
            square = squares[newest, order[i]]
            if square < lengths[i]:
                lengths[i], parents[i] = square, newest
            if lengths[i] < least:
                nearest, least = i, lengths[i]
        order[done], order[nearest] = order[nearest], order[done]
        parents[done], parents[nearest] = parents[nearest], parents[done]
        lengths[done], lengths[nearest] = lengths[nearest], lengths[done]


@kernel
def _nearest(squares: Floats, rows: Integers, found: Floats) -> None:
    """Fill each row of `found` with the least squared distances from that point to the others, rising."""
    last = found.shape[1] - 1
    for i in range(len(rows)):
        for place in range(last + 1):
            found[i, place] = np.inf
        for j in range(len(squares)):
            square, place = squares[rows[i], j], last
            if square < found[i, last] and j != rows[i]:
                while place > 0 and found[i, place - 1] > square:
                    found[i, place] = found[i, place - 1]
                    place -= 1
                found[i, place] = square


@kernel
def _label_parts(ends: Integers, starts: Integers, cut: Mask, labels: Integers) -> None:
    count = 0
    for link in range(len(ends)):
        count += cut[link]
        labels[ends[link]] = count if cut[link] else labels[starts[link]]
