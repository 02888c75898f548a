"""Ciw 3.2.7 (MIT): a walk-in clinic, with triage and then doctors, through a morning rush. Time in h.

TRUTH, model-labelled: a continuum. Queues are noisy counts that grow steadily with the load.
"""

import ciw
import numpy as np

from .common import campaign

INPUTS = {
    "arrivals [1/h]": (14, 24),
    "visit [h]": (0.18, 0.26),
    "rush factor [-]": (1.3, 2),
    "triage [h]": (0.04, 0.07),
}
GRID = np.linspace(0, 12, 145)


def run(rng, rate, visit, rush, triage):
    ciw.seed(int(rng.integers(2**31)))
    arrivals = ciw.dists.PoissonIntervals([rate, rate * rush, rate, rate / 2], [1, 4, 8, 12], 12)
    network = ciw.create_network(
        arrival_distributions=[arrivals, None],
        service_distributions=[ciw.dists.Exponential(1 / triage), ciw.dists.Gamma(3, visit / 3)],
        routing=[[0.0, 0.9], [0.0, 0.0]],
        number_of_servers=[2, 5],
    )
    simulation = ciw.Simulation(network, tracker=ciw.trackers.NodePopulation())
    simulation.simulate_until_max_time(12)
    times, states = zip(*simulation.statetracker.history, strict=True)
    return np.array(states)[np.searchsorted(times, GRID, "right") - 1], "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["at triage [-]", "at doctors [-]"], runs=180)
