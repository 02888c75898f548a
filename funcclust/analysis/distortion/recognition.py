"""Notice training curves among those that are offered as held out.

Equal fingerprints alone prove nothing: a discrete law repeats its curves, and among millions some
collide by chance. But both of those fall within the training curves and within the fresh ones as
readily as between the two. Reused curves fall only between them.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import bdtrc

from funcclust.analysis.distortion.losses import measure
from funcclust.arrays import Floats, Integers
from funcclust.curves.gaps import usable
from funcclust.curves.packed import PackedRows
from funcclust.model.clustering import Clustering

# Relative gaps between fingerprints: of the same curve, and of one that was stored with fewer digits.
_SAME, _ROUNDED = 1e-13, 1e-6
_CLEARANCE = 1e4  # If no other pair is within this many times `_SAME`, one match is no accident.
_FALSE_ALARM = 1e-6
_BATCH = 1 << 20


class Recognizer:
    """Compares the fingerprints of fresh curves with those of the training curves, batch by batch."""

    def __init__(self, clustering: Clustering) -> None:
        assert clustering.fingerprints is not None
        self._fingerprints = clustering.fingerprints
        self._pending: list[Floats] = []
        self._n_pending = 0
        tallies = clustering.tallies if clustering.coreset is None else clustering.coreset.tallies
        n_curves, n_partial = tallies.sum(axis=0)
        self._n_training = max(float(n_curves - n_partial), 1.0)
        self._knows_all = len(self._fingerprints.values) >= n_curves
        keeps_all = clustering.coreset is not None and len(clustering.coreset) == n_curves
        kept: Any = clustering.coreset and clustering.coreset.members.values
        self._clustering = clustering
        self._rounds = isinstance(kept, PackedRows) and (keeps_all or not self._knows_all)
        if keeps_all:
            # Every curve was kept, and can be measured anew. Under uneven weights, curves that take
            # only a few levels no longer share fingerprints.
            root = self._fingerprints.root
            uneven = root * np.random.default_rng(0).uniform(1, 2, len(root))
            self._fingerprints, self._knows_all = replace(self._fingerprints, root=uneven), True
            self._known = np.sort(self._raw_prints(kept))
        else:
            self._known = self._training_prints(clustering)

    def of_fresh(self, raw: Floats, features: Floats) -> Floats:
        """Return the fingerprints of fresh curves, which are first rounded if the kept ones were."""
        if self._rounds:
            layout = self._clustering.layout
            return self._raw_prints(PackedRows.of(raw[usable(raw, layout)], layout.shape))
        return self._prints(features)

    def _prints(self, features: Floats) -> Floats:
        """Return the fingerprints of complete curves, which may have gaps where nothing counts."""
        if not len(features):
            return np.zeros(0)
        prints = self._fingerprints.measure(features)
        return self._fingerprints.measure(np.nan_to_num(features)) if np.isnan(prints).any() else prints

    def add(self, prints: Floats) -> None:
        self._pending.append(prints)
        self._n_pending += len(prints)
        if self._n_pending >= _BATCH:
            self.check()

    def check(self) -> None:
        """Refuse the curves added since the last check if they hold training curves."""
        if not self._n_pending:
            return
        n_reused = self._count_reused(np.sort(np.concatenate(self._pending)))
        self._pending, self._n_pending = [], 0
        if n_reused:
            raise ValueError(
                f"The model was fitted on at least {n_reused:,} of these curves, so they would make its "
                "distortion look too small. Give curves that the fit has not seen, or call distortion for "
                "training curves. If they were drawn independently and are equal by coincidence, pass "
                "assume_independent=True."
            )

    def _raw_prints(self, raw: Floats | PackedRows) -> Floats:
        return self._prints(measure(raw[:], self._clustering).features)

    def _training_prints(self, clustering: Clustering) -> Floats:
        """Return the known fingerprints. After a stream, they are those of the few curves that are kept."""
        of = self._raw_prints
        known, coreset = np.sort(self._fingerprints.values), clustering.coreset
        kept = of(clustering.sample.values)
        repeated: Floats = np.zeros(0)
        if coreset is not None:
            kept = np.append(kept, of(coreset.members.values))
            alike = (coreset.tallies[:, 0] > 1) & ~coreset.scatters.any(axis=1)
            repeated = of(coreset.members.values[alike]) if alike.any() and not self._knows_all else repeated
        kept = np.unique(kept)
        below = np.searchsorted(known, kept * (1 - _SAME))
        new = below == np.searchsorted(known, kept * (1 + _SAME), "right")
        known = np.concatenate([known, kept[new], repeated])
        return np.sort(known[known > 0])  # A curve that was set aside has fingerprint zero.

    def _count_reused(self, fresh: Floats) -> int:
        pooled = np.concatenate([self._known, fresh])
        order = np.argsort(pooled, kind="stable")
        pooled, is_fresh = pooled[order], order >= len(self._known)

        def groups(tolerance: float) -> tuple[Integers, Integers]:
            """Return the numbers of training and of fresh curves in each set of equal fingerprints."""
            tied = np.diff(pooled) <= tolerance * pooled[1:]
            follows = np.append(False, tied)
            grouped = follows | np.append(tied, False)
            numbers = np.cumsum(~follows[grouped]) - 1
            n_fresh = np.bincount(numbers, is_fresh[grouped]).astype(np.intp)
            return np.bincount(numbers) - n_fresh, n_fresh

        for tolerance in (_SAME, _ROUNDED):
            old, new = groups(tolerance)
            n_mixed = np.count_nonzero(old * new)
            if not n_mixed:
                continue
            if tolerance == _SAME and np.max(groups(_CLEARANCE * _SAME)) == 1:
                return int(n_mixed)
            # Were the curves independent, each member of a set would be a training curve with this chance.
            chance, sizes = self._n_training / (self._n_training + len(fresh)), old + new
            mixing = 1 - chance**sizes - (1 - chance) ** sizes
            if not self._knows_all:  # A coreset hides how often its own curves repeat.
                mixing = (mixing / (1 - chance**sizes))[new > 0]
            if bdtrc(n_mixed - 1, len(mixing), np.clip(mixing.mean(), 0, 1)) < _FALSE_ALARM:
                return max(1, int(n_mixed - (len(mixing) - n_mixed)))
        return 0
