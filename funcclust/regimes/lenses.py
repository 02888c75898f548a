"""Keep the few findings that together tell every two regimes apart."""

from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Mask
from funcclust.compare.views.descriptions import SINGLE_NUMBERS
from funcclust.regimes.consensus import Finding

_INHABITED = 0.1  # A regime is at home in a group that holds this share of it.
_CLEAN = 0.95  # Two regimes are told apart if a finding puts this share of them in different groups.
_PLAIN = ("", "log", *SINGLE_NUMBERS)  # Views that are the easiest to check by eye.
_AMPLE = 40.0  # More evidence than this makes a finding no better than a plainer one.


class Telling(NamedTuple):
    """A finding, with its groups numbered anew for the examples."""

    finding: Finding
    groups: Integers
    inhabited: Mask


def telling_findings(findings: list[Finding], rows: Integers, regimes: Integers) -> list[Telling]:
    """Return findings for these rows of the scan, which are in these regimes. The most telling is first."""
    k = int(regimes.max()) + 1
    tellings, purities, merits = [], [], []
    for finding in findings:
        # Runs that are no evidence, such as flat ones in a spectrum, are a group too.
        covering, groups = finding.covering[rows], np.full(len(rows), -1)
        if not covering.any():
            continue
        groups[covering] = np.unique(finding.labels[rows][covering], return_inverse=True)[1]
        table = np.zeros((k, groups.max() + 1))
        np.add.at(table, (regimes[covering], groups[covering]), 1)
        shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
        inhabited = shares >= np.minimum(_INHABITED, shares.max(axis=1, keepdims=True) + (shares == 0))
        tellings.append(Telling(finding, groups, inhabited))
        purities.append(_purity(shares))
        strength = min(finding.evidence[finding.evidence > 0].min(), _AMPLE) / _AMPLE
        plain = all(step.name in _PLAIN for step in finding.steps)
        merits.append(0.9 + 0.05 * finding.whole + 0.03 * strength + 0.02 * plain)
    chosen, told, purity = [], np.eye(k), np.array(purities)
    while tellings:
        gains = np.where((told < _CLEAN) & (purity > np.maximum(told, 0.5)), purity**4 - told**4, 0)
        scores = gains.sum(axis=(1, 2)) * merits
        if scores.max() <= 0:
            break
        chosen.append(tellings[scores.argmax()])
        told = np.maximum(told, purity[scores.argmax()])
    return chosen


def _purity(shares: Floats) -> Floats:
    """Return (k, k): the share of two regimes that lies in different groups; zero if one is unseen."""
    seen = shares.sum(axis=1) > 0
    return np.asarray((1 - np.minimum(shares[:, None], shares).sum(axis=2)) * seen * seen[:, None])
