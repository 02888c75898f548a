"""EoN 2.0 (MIT): a stochastic SIS infection, from two cases, on a random network of 400. Time in weeks.

TRUTH, model-labelled: "dies out" if no case is left (the run stops there), else "endemic".
"""

import EoN
import networkx as nx
import numpy as np

from .common import campaign

INPUTS = {"transmission [1/week]": (0.28, 0.45), "recovery [1/week]": (0.85, 1.1)}
GRID = np.linspace(0, 16, 161)
NETWORK = nx.random_regular_graph(8, 400, seed=1)


def run(rng, transmission, recovery):
    times, _, cases = EoN.fast_SIS(
        NETWORK, transmission, recovery, initial_infecteds=[0, 1], tmax=17, rng=rng
    )
    if cases[-1] == 0:
        return cases[np.searchsorted(times, GRID[times[-1] + GRID[1] > GRID], "right") - 1], "dies out"
    return cases[np.searchsorted(times, GRID, "right") - 1], "endemic"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["cases [-]"], runs=120)
