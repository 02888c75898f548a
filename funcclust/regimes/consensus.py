"""Join what different views and variables show into one partition of the runs."""

from typing import NamedTuple

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, Span
from funcclust.compare.views.steps import Step
from funcclust.core.wild import LEAST_REGIME
from funcclust.regimes.gaps import LEAST_EVIDENCE

# Support is the root of the summed squares of the evidence beyond `LEAST_EVIDENCE`, over all findings.
_AMPLE = 30.0  # No one finding gives more.
_FIRST = 5.0  # This much parts the two clearest regimes.
_SHARE = 0.3  # Further ones need this share of the support between those two,
_FURTHER = 13.0  # but never more than this.
_OF_A_GROUP = 0.25  # A smaller part of a group is only where two views disagree on a few runs.


class Finding(NamedTuple):
    """The groups that one view of one variable shows."""

    steps: tuple[Step, ...]
    variable: int | None  # None for all of them together.
    labels: Integers  # -1 for the runs that are no evidence there.
    evidence: Floats  # (k, k): for the gap between each two groups.
    span: Span
    covering: Mask  # The runs that have values all over the span.
    whole: bool  # Whether that is the whole span, and not only what partial runs cover too.
    compact: bool  # Whether the groups are round, so that each run is nearest to its own group's mean.


def consensus(findings: list[Finding], n_runs: int, n_variables: int, most: int) -> Integers:
    """Return each run's regime, or -1. Two sets of runs stay apart if the evidence between them adds up."""
    if not findings:
        return np.zeros(n_runs, np.intp)
    # Many variables give chance, and side effects of one event, many tries.
    breadth = max(1, len({finding.variable for finding in findings} - {None})) ** 0.5
    signatures, cells = np.unique([finding.labels for finding in findings], axis=1, return_inverse=True)
    sizes, cells = np.bincount(cells.ravel()).astype(float), cells.ravel()
    tallies = np.hstack([(row[:, None] == np.arange(row.max() + 1)) * sizes[:, None] for row in signatures])
    owners = np.concatenate([np.full(row.max() + 1, i) for i, row in enumerate(signatures)])
    weights = np.zeros((len(owners),) * 2)
    for i, finding in enumerate(findings):
        block = np.clip(finding.evidence - LEAST_EVIDENCE, 0, _AMPLE) * (
            breadth if finding.variable is None else 1
        )
        weights[np.ix_(owners == i, owners == i)] = np.square(block)

    # Round clusters leave out the runs that lie far off, so the few that remain do not speak for those.
    quorum = 0.5 * np.array([finding.compact and finding.whole for finding in findings])

    def shares_of(cell: int) -> Floats:
        counted = np.maximum(np.bincount(owners, tallies[cell]), quorum * sizes[cell])
        return np.asarray(tallies[cell] / np.maximum(counted, 1)[owners])

    shares = np.array([shares_of(cell) for cell in range(len(sizes))])
    support, totals = shares @ weights @ shares.T, tallies.sum(axis=0)
    large = sizes >= LEAST_REGIME
    strongest = support[np.ix_(large, large)].max(initial=0) if large.sum() > 1 else support.max()
    least = np.clip(_SHARE * np.sqrt(strongest), _FIRST + np.log(n_variables), _FURTHER * breadth) ** 2
    alive = tallies.sum(axis=1) > 0
    of_finding = owners[:, None] == np.arange(len(findings))

    def reluctance(cells: Integers) -> Floats:
        """Cells that share a group join first, and those that no finding compares join last."""
        compared = shares[cells] @ of_finding @ of_finding.T @ shares.T > 0
        order = shares[cells] @ weights @ shares.T - 1e-6 * shares[cells] @ shares.T
        order = np.where(alive & alive[cells, None], np.where(compared, order, 0.99 * least), np.inf)
        order[np.arange(len(cells)), cells] = np.inf
        return order

    support = reluctance(np.arange(len(sizes)))

    def regimes() -> Integers:
        smallest = np.array([totals[share > 0.5].min(initial=np.inf) for share in shares])
        return np.flatnonzero(alive & (sizes >= np.maximum(LEAST_REGIME, _OF_A_GROUP * smallest)))

    while support.min() < least or (alive.sum() > most and len(regimes()) > most):
        kept, gone = divmod(int(support.argmin()), len(support))
        cells[cells == gone], alive[gone] = kept, False
        tallies[kept] += tallies[gone]
        sizes[kept] += sizes[gone]
        shares[kept] = shares_of(kept)
        support[kept] = support[:, kept] = reluctance(np.array([kept]))[0]
        support[gone] = support[:, gone] = np.inf
    numbers = np.full(len(sizes), -1)
    numbers[regimes()] = np.arange(len(regimes()))
    return numbers[cells] if len(regimes()) > 1 else np.zeros(n_runs, np.intp)
