"""PathSim 0.32.1 (MIT): a room and its radiator under a relay thermostat, from a cold start. Time in h.

TRUTH, model-labelled: a continuum. Every heater cycles, each with its own period and duty.
"""

import numpy as np
from pathsim import Connection, Simulation
from pathsim.blocks import ODE, Relay, Scope

from .common import campaign, resample

INPUTS = {"outside [C]": (-5, 8), "heater [K/h]": (9, 13), "band [K]": (0.6, 1.4), "start [C]": (14, 18)}
GRID = np.linspace(0, 8, 240)


def run(rng, outside, heater, band, start):
    def rates(x, u, t):
        return np.array([x[1] - (x[0] - outside) / 5, (heater * u[0] - x[1]) / 0.25])

    room, scope = ODE(rates, np.array([start, 0])), Scope()
    relay = Relay(threshold_up=20 + band / 2, threshold_down=20 - band / 2, value_up=0, value_down=1)
    relay.outputs[0] = 1
    links = [Connection(room[0], relay, scope[0]), Connection(relay, room, scope[1])]
    Simulation([room, relay, scope], links, dt=0.02, log=False).run(GRID[-1])
    times, rows = scope.read()
    rows = resample(GRID, times, rows.T)
    return np.c_[rows[:, 0], rows[:, 1].round()], "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["room [C]", "heater on [-]"], runs=90, noise=[0.03, 0])
