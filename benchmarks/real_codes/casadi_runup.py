"""CasADi 3.8.1 (LGPL-3.0-or-later), with CVODES: an unbalanced motor on a spring mount runs up through its
resonance, seen by noisy sensors. Time in radians of the mount's vibration.

TRUTH, model-labelled: "captured" if the final speed is below 1.15 times the resonance (the Sommerfeld
effect), else "passes".
"""

import casadi as ca
import numpy as np

from .common import campaign

INPUTS = {
    "torque [-]": (0.016, 0.03),
    "unbalance [-]": (0.025, 0.052),
    "damping [-]": (0.025, 0.045),
    "idle speed [-]": (1.7, 2.1),
}
GRID = np.linspace(0, 500, 300)
state, inputs = ca.SX.sym("state", 4), ca.SX.sym("inputs", 4)
(x, v, angle, speed), (torque, unbalance, damping, idle) = ca.vertsplit(state), ca.vertsplit(inputs)
mass = ca.blockcat([[1, -unbalance * ca.sin(angle)], [-unbalance * ca.sin(angle), 1]])
force = ca.vertcat(unbalance * speed**2 * ca.cos(angle) - 2 * damping * v - x, torque * (1 - speed / idle))
rates = ca.solve(mass, force)
problem = {"x": state, "p": inputs, "ode": ca.vertcat(v, rates[0], speed, rates[1])}
solver = ca.integrator("rotor", "cvodes", problem, 0, GRID)


def run(rng, torque, unbalance, damping, idle):
    x, v, _, speed = np.array(solver(x0=np.zeros(4), p=[torque, unbalance, damping, idle])["xf"])
    return np.c_[speed, x, np.hypot(x, v), 1 - speed / idle], "captured" if speed[-1] < 1.15 else "passes"


if __name__ == "__main__":
    names = ["speed [-]", "displacement [-]", "vibration [-]", "current [-]"]
    campaign(run, INPUTS, GRID, names, runs=220, noise=0.03, killed=0.07)
