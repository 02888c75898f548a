"""PathSim 0.32.1 (MIT): an electrostatic micro-mirror on a spring gets a step in voltage. Time in natural
units.

TRUTH, model-labelled: "pulls in" if the plate crosses 90% of the gap (the short circuit ends the run), else
"settles".
"""

import numpy as np
from pathsim import Connection, Simulation
from pathsim.blocks import ODE, Scope
from pathsim.solvers import RK4

from .common import campaign, resample

INPUTS = {
    "voltage [-]": (0.26, 0.365),
    "stiffness [-]": (0.85, 1.15),
    "damping [-]": (0.08, 0.25),
    "rise [-]": (0.2, 1),
}
GRID = np.linspace(0, 40, 201)


def run(rng, voltage, stiffness, damping, rise):
    def rates(x, u, t):
        pull = (voltage * (1 - np.exp(-t / rise)) / max(1 - x[0], 0.1)) ** 2
        return np.array([x[1], pull - stiffness * x[0] - damping * x[1]])

    plate, scope = ODE(rates, np.zeros(2)), Scope()
    Simulation([plate, scope], [Connection(plate[:2], scope[:2])], dt=0.2, Solver=RK4, log=False).run(40.3)
    times, rows = scope.read()
    rows = resample(GRID, times, rows.T)
    touched = rows[:, 0] > 0.9
    return (rows[: touched.argmax()], "pulls in") if touched.any() else (rows, "settles")


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["travel [-]", "speed [-]"], runs=150)
