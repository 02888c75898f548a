"""PathSim 0.32.1 (MIT): a stepper motor that holds its position is knocked by a torque pulse. Time in ms.

TRUTH, model-labelled: the number of teeth that the rotor has slipped when it settles. Each tooth is a
separate equilibrium, 7.2 degrees from the next.
"""

import numpy as np
from pathsim import Connection, Simulation
from pathsim.blocks import ODE, Scope
from pathsim.solvers import RK4

from .common import campaign, resample

INPUTS = {
    "knock [-]": (0.8, 4.7),
    "width [ms]": (1.2, 1.42),
    "damping [1/ms]": (0.32, 0.42),
    "onset [ms]": (4, 12),
}
GRID = np.linspace(0, 45, 180)


def run(rng, knock, width, damping, onset):
    def rates(x, u, t):
        return np.array([x[1], knock * np.exp(-(((t - onset) / width) ** 2)) - np.sin(x[0]) - damping * x[1]])

    rotor, scope = ODE(rates, np.zeros(2)), Scope()
    Simulation([rotor, scope], [Connection(rotor[:2], scope[:2])], dt=GRID[1], Solver=RK4, log=False).run(
        45.3
    )
    times, rows = scope.read()
    rows = resample(GRID, times, np.degrees(rows.T) / 50)
    return rows, f"teeth slipped: {round(rows[-1, 0] / 7.2)}"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["angle [deg]", "speed [deg/ms]"], runs=160)
