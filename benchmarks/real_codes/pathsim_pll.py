"""PathSim 0.32.1 (MIT): a phase-locked loop with a lag filter meets a step in frequency. Time in loop units.

TRUTH, model-labelled: "loses lock" if the phase error has slipped by over two turns and still runs at the
end, else "locks". The error is written wrapped, as a phase detector gives it.
"""

import numpy as np
from pathsim import Connection, Simulation
from pathsim.blocks import ODE, Scope
from pathsim.solvers import RK4

from .common import campaign, resample

INPUTS = {"step [-]": (0.5, 0.95), "damping [-]": (0.15, 0.35), "onset [-]": (2, 8)}
GRID = np.linspace(0, 50, 250)


def run(rng, step, damping, onset):
    def rates(x, u, t):
        return np.array([x[1], step * (t > onset) - np.sin(x[0]) - damping * x[1]])

    loop, scope = ODE(rates, np.zeros(2)), Scope()
    Simulation([loop, scope], [Connection(loop[:2], scope[:2])], dt=GRID[1], Solver=RK4, log=False).run(50.2)
    times, rows = scope.read()
    phase, slip = resample(GRID, times, rows.T).T
    return np.c_[(phase + np.pi) % (2 * np.pi) - np.pi, slip], "loses lock" if phase[
        -1
    ] > 4 * np.pi else "locks"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["phase error [rad]", "frequency error [-]"], runs=100, noise=0.05)
