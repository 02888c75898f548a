"""Which clusters a partial curve could belong to, when its window cannot decide."""

from functools import cached_property

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.compare.distances.overlap import SpanNeighbours
from funcclust.curves.replicates import distinct_rows
from funcclust.curves.sample import stratified
from funcclust.curves.view import View, Viewed
from funcclust.model.assigners import Assigner
from funcclust.model.profiles import Profiles

_DEVIATIONS = 3.0  # How far along the line between two centres a member may plausibly lie.
_NEARLY_ALL = 0.9  # A curve lacks little if it covers this share of the square between two centres.
_MOST_COMPARED = 256
_FEW = 5  # A cluster of fewer curves borrows the spread of the one it is compared with.


class Candidates:
    """Sets a partial curve against the kept curves of each cluster, on the span that it covers."""

    def __init__(self, profiles: Profiles, view: View, assigner: Assigner) -> None:
        self._profiles, self._view, self._assigner = profiles, view, assigner

    @cached_property
    def _members(self) -> tuple[SpanNeighbours, Integers]:
        profiles, k = self._profiles, len(self._profiles.centers)
        quota, rng = max(_FEW, _MOST_COMPARED // k), np.random.default_rng(0)
        rows = stratified(profiles.labels, profiles.sample.weights, k, quota, rng)[0]
        values, layout = profiles.sample.values[rows], profiles.geometry.layout
        return SpanNeighbours(values, layout, self._view.vectors), profiles.labels[rows]

    @cached_property
    def _lines(self) -> "_Lines":
        return _Lines(self._profiles)

    def of(self, curves: Viewed, labels: Integers, squares: Floats) -> Mask:
        """Return (n, k): each curve's label, and each rival of which it could as well be a member."""
        if (plausible := self._assigner.plausible(curves)) is None:
            by_lines = self._assigner.follows_centers and not self._view.needs_anchors
            if by_lines or not len(self._profiles.labels):
                return self._lines.plausible(curves.features, labels, squares)
            # The line between two centres says nothing here, so the members themselves are compared.
            neighbours, groups = self._members
            plausible = neighbours.plausible(curves.raw, groups, squares.shape[1])
        plausible[np.arange(len(labels)), labels] = True
        return plausible & (labels >= 0)[:, None]


class _Lines:
    """Sets a curve against the spread of a rival's own members, along the line between the two centres.

    That spread depends on the curve only through its gaps, so it is found once for curves with the same gaps.
    """

    def __init__(self, profiles: Profiles) -> None:
        self._sketch = sketch = profiles.geometry.layout.sketch
        self._centers, self._weights = sketch(profiles.centers), profiles.geometry.sketch.weights
        features = sketch(profiles.features)
        self._offsets = [
            np.nan_to_num(features[profiles.members(cluster)] - center)
            for cluster, center in enumerate(self._centers)
        ]
        sizes = np.array([[max(1, len(part))] for part in self._offsets])
        self._radii = np.array([np.square(part).sum(axis=0) for part in self._offsets]) / sizes
        # Each centre's own sampling error, which makes equal regimes look apart.
        self._errors = self._radii / sizes

    def plausible(self, features: Floats, labels: Integers, squares: Floats) -> Mask:
        features = self._sketch(features)
        gaps, rows = np.isnan(features), np.arange(len(labels))
        firsts, kinds = distinct_rows(gaps)
        windows = ~gaps[firsts] * self._weights
        seen = windows.sum(axis=1, keepdims=True)
        spread = (windows @ self._radii.T * (self._weights.sum() / np.where(seen > 0, seen, np.inf)))[kinds]
        spread += spread[rows, labels][:, None]
        # The far rivals need no closer look.
        own = squares[rows, labels][:, None]
        near = np.sqrt(squares) <= np.sqrt(own) * (1 + 1e-9) + 2 * _DEVIATIONS * np.sqrt(spread)
        near |= seen[kinds] == 0  # Such a curve lies between the points of the sketch.
        plausible: Mask = labels[:, None] == np.arange(len(self._centers))
        near &= ~plausible
        contested = near.any(axis=1)
        for label in np.unique(labels[contested]):
            rows = np.flatnonzero(contested & (labels == label))
            present, own_kinds = np.unique(kinds[rows], return_inverse=True)
            rivals = np.flatnonzero(near[rows].any(axis=0))
            within = self._within_reach(features[rows], label, rivals, windows[present], own_kinds)
            plausible[rows[:, None], rivals] = near[rows][:, rivals] & within
        return plausible

    def _within_reach(
        self, features: Floats, label: int, rivals: Integers, windows: Floats, kinds: Integers
    ) -> Mask:
        """Return (n, n_rivals) for curves of one cluster, whose weights are ``windows[kinds]``."""
        center = self._centers[label]
        lines = np.nan_to_num(center - self._centers[rivals])
        lengths, deviations = windows @ np.square(lines).T, np.empty((len(windows), len(rivals)))
        for column, rival in enumerate(rivals):
            members = self._offsets[rival]
            members = members if len(members) >= _FEW else np.vstack([members, self._offsets[label]])
            along = (windows * lines[column]) @ members.T
            deviations[:, column] = np.sqrt(np.square(along).sum(axis=1) / max(1, len(members) - 1))
        chance = 3 * windows @ (self._errors[label] + self._errors[rivals]).T
        chance += 1e-24 * (windows @ np.nan_to_num(np.square(center)))[:, None]  # This allows for rounding.
        offsets = features - center
        np.copyto(offsets, 0, where=np.isnan(offsets))
        beyond = offsets @ (lines * self._weights).T
        # A curve between the two is unusual for both: what counts is how much more so for the rival.
        reach = np.sqrt(np.square(_DEVIATIONS * deviations)[kinds] + np.square(np.minimum(beyond, 0)))
        # A curve that lacks little is as decided as a complete one, even between clusters that touch.
        lacking = lengths <= _NEARLY_ALL * (np.square(lines) @ self._weights)
        return np.asarray(lacking[kinds] & (beyond + lengths[kinds] <= reach + chance[kinds]))
