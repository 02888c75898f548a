"""Which clusters a partial curve could belong to, when its window cannot decide."""

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.curves.sample import stratified
from funcclust.curves.view import View, Viewed
from funcclust.distances.overlap import SpanNeighbours
from funcclust.model.assigners import Assigner, NearestCenter
from funcclust.model.profiles import Profiles

_DEVIATIONS = 3.0  # How far along the line between two centres a member may plausibly lie.
_NEARLY_ALL = 0.9  # Of the squared distance between two centres.
_MOST_COMPARED = 256
_FEW = 5  # A cluster of fewer curves borrows the spread of the one it is compared with.


class Candidates:
    """Sets a partial curve against the kept curves of each cluster, on the span that it covers."""

    def __init__(self, profiles: Profiles, view: View, assigner: Assigner) -> None:
        self._profiles, self._neighbours, k = profiles, None, len(profiles.centers)
        self._assigner = assigner
        if (view.needs_anchors or not isinstance(assigner, NearestCenter)) and len(profiles.labels):
            # The line between two centres says nothing here, so the members themselves are compared.
            quota, rng = max(_FEW, _MOST_COMPARED // k), np.random.default_rng(0)
            rows = stratified(profiles.labels, profiles.sample.weights, k, quota, rng)[0]
            self._neighbours = SpanNeighbours(
                profiles.sample.values[rows], profiles.geometry.layout, view.vectors
            )
            self._groups = profiles.labels[rows]

    def of(self, curves: Viewed, labels: Integers, squares: Floats) -> Mask:
        """Return (n, k): each curve's label, and each rival of which it could as well be a member."""
        if (plausible := self._assigner.plausible(curves)) is None:
            if self._neighbours is None:
                return _along_lines(curves.features, labels, squares, self._profiles)
            plausible = self._neighbours.plausible(curves.raw, self._groups, squares.shape[1])
        plausible[np.arange(len(labels)), labels] = True
        return plausible & (labels >= 0)[:, None]


def _along_lines(features: Floats, labels: Integers, squares: Floats, profiles: Profiles) -> Mask:
    """Set each curve against the spread of a rival's own members, along the line between the two centres."""
    centers, weights = profiles.centers, profiles.geometry.weights
    members = [profiles.members(cluster) for cluster in range(len(centers))]
    offsets = [
        np.nan_to_num(profiles.features[rows] - center) for rows, center in zip(members, centers, strict=True)
    ]
    # Each centre's own sampling error, which makes equal regimes look apart.
    errors = np.array([np.square(part).sum(axis=0) / max(1, len(part)) ** 2 for part in offsets])
    radii = np.array([np.square(part).sum(axis=0) / max(1, len(part)) for part in offsets])
    windows = ~np.isnan(features) * weights
    stretch = weights.sum() / windows.sum(axis=1, keepdims=True)
    own = squares[np.arange(len(labels)), labels][:, None]
    spread = windows @ radii.T
    spread += spread[np.arange(len(labels)), labels][:, None]
    # The far rivals need no closer look.
    near = np.sqrt(squares) <= np.sqrt(own) * (1 + 1e-9) + 2 * _DEVIATIONS * np.sqrt(stretch * spread)
    plausible: Mask = labels[:, None] == np.arange(len(centers))
    near &= ~plausible
    # A curve that lacks little is as decided as a complete one, even between clusters that touch.
    for label in np.unique(labels):
        rows, lines = np.flatnonzero(labels == label), np.nan_to_num(np.square(centers - centers[label]))
        near[rows] &= windows[rows] @ lines.T <= _NEARLY_ALL * (lines @ weights)
    contested, rivals = np.nonzero(near)
    for pair in np.unique(labels[contested].astype(np.int64) * len(centers) + rivals):
        label, rival = divmod(int(pair), len(centers))
        rows = np.flatnonzero((labels == label) & near[:, rival])
        line = np.nan_to_num(centers[label] - centers[rival]) * windows[rows]
        offset = np.einsum("ij,ij->i", np.nan_to_num(features[rows] - centers[rival]), line)
        witnesses = (
            offsets[rival] if len(offsets[rival]) >= _FEW else np.vstack([offsets[rival], offsets[label]])
        )
        deviation = np.sqrt(np.square(line @ witnesses.T).sum(axis=1) / max(1, len(witnesses) - 1))
        chance = 3 * windows[rows] @ (errors[label] + errors[rival])
        rounding = 1e-24 * windows[rows] @ np.nan_to_num(np.square(centers[label]))
        # A curve between the two is unusual for both: what counts is how much more so for the rival.
        shortfall = np.maximum(line @ np.nan_to_num(centers[label] - centers[rival]) - offset, 0)
        plausible[rows, rival] |= offset <= np.hypot(_DEVIATIONS * deviation, shortfall) + chance + rounding
    return plausible
