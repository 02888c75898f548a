"""Tell the runs that stop because of what their curves do from those that were killed."""

import numpy as np

from funcclust.arrays import Floats, Integers, Mask, column_median
from funcclust.core.compiled.threads import SERIAL, Threads

_EDGE = 0.2  # The share of the runs that lie at either edge of the rest by chance.
_UNLIKE = 0.15  # Of the range of the runs that go on.
_CHANCE = 1e-3
_MOST_PEERS = 256


def own_ends(
    values: Floats, last: Integers, counted: Mask | slice = slice(None), threads: Threads = SERIAL
) -> Mask:
    """Tell which of (n, n_variables, n_points) runs are whole, although their `last` points differ.

    A killed run has any rank among those that go on. A run that ends of itself is unlike all of them, or
    stands at their edge as it ends, in the same variable as most others that stop.
    Only the variables that are `counted` tell.
    """
    from scipy.special import bdtrc

    whole = last >= np.quantile(last, 0.95, method="lower")
    if whole.all():
        return np.asarray(whole)
    usual = column_median(np.fmax.reduce(values, axis=2) - np.fmin.reduce(values, axis=2))[counted]
    stopped, at_edge = ~whole, np.zeros((len(values), len(usual)), bool)

    def judge(point: int) -> None:
        rows, peers = np.flatnonzero(last == point), np.flatnonzero(last > point)
        for when in (point // 3, 2 * point // 3, point):
            offsets = values[peers[:: len(peers) // _MOST_PEERS + 1], :, when][:, None, counted]
            offsets = offsets - values[rows, :, when][:, counted]
            extent = np.fmax.reduce(offsets) - np.fmin.reduce(offsets) + usual / 20
            whole[rows] |= (np.fmin.reduce(abs(offsets)) > _UNLIKE * extent).any(axis=1)
        at_edge[rows] = abs(np.nan_to_num(np.sign(offsets)).mean(axis=0)) > 1 - _EDGE

    threads.map(judge, np.unique(last[stopped]).tolist())
    clearest = at_edge[:, at_edge.sum(axis=0).argmax()]
    chance = bdtrc(clearest.sum() - 1, stopped.sum(), _EDGE) * len(usual)
    return np.asarray(whole | (clearest & (chance < _CHANCE and 2 * clearest.sum() > stopped.sum())))
