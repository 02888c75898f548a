"""How the clusters split as k grows, from the evidence of a `Choice`."""

from dataclasses import dataclass

import numpy as np

from funcclust.model.choice import Choice

_COARSER, _FINER = 6, 4  # How many partitions around the chosen one are shown.


@dataclass(frozen=True)
class SplitRow:
    """One k of the sweep."""

    k: int
    cost: float
    separation: float
    stability: float
    pieces: list[tuple[float, bool]]  # Each under its parent: the share, and whether it has just split off.


def partitions(choice: Choice, final_shares: list[float]) -> list[SplitRow]:
    """Return the partitions around the chosen one, and the alternatives.

    The search only estimates shares, so the row of the chosen k takes the `final_shares`.
    """
    rows, places = [], np.zeros(1, int)
    for row in range(len(choice.cost)):
        k, parents = row + 1, np.maximum(choice.parents[row, : row + 1], 0)
        order = np.argsort(places[parents], kind="stable")
        places, split = np.argsort(order), np.bincount(parents)[parents] > 1
        if choice.n_clusters - _COARSER <= k <= choice.n_clusters + _FINER or k in choice.alternatives:
            shares = choice.shares[row, order]
            if k == len(final_shares):
                shares[np.argsort(shares)] = sorted(final_shares)
            pieces = list(zip(shares.tolist(), split[order].tolist(), strict=True))
            cost, separation, stability = choice.cost[row], choice.separation[row], choice.stability[row]
            rows.append(SplitRow(k, cost, separation, stability, pieces))
    return rows
