"""CasADi 3.8.1 (LGPL-3.0-or-later), with Runge-Kutta: a breaker opens and leaves a voltage transformer, whose
core saturates, fed through the grading capacitors. Time in cycles of the mains.

TRUTH, model-labelled: "ferroresonance" if the flux peaks above 1 pu in the last five cycles, else "dies
away".
"""

import casadi as ca
import numpy as np

from .common import campaign

INPUTS = {"coupling [-]": (0.2, 0.45), "losses [-]": (0.06, 0.1), "opening angle [rad]": (0, 3.14)}
GRID = np.arange(600) / 12
x, p, t = ca.SX.sym("x", 2), ca.SX.sym("p", 3), ca.SX.sym("t")
ode = (
    2
    * np.pi
    * ca.vertcat(x[1], -p[0] * ca.sin(2 * np.pi * t + p[2]) - p[1] * x[1] - 0.01 * x[0] - 0.25 * x[0] ** 7)
)
solve = ca.integrator(
    "bus", "rk", {"x": x, "p": p, "t": t, "ode": ode}, 0, GRID, {"number_of_finite_elements": 2400}
)


def run(rng, coupling, losses, angle):
    rows = solve(x0=[np.sin(angle), np.cos(angle)], p=[coupling, losses, angle])["xf"].full().T
    return rows, "ferroresonance" if abs(rows[-60:, 0]).max() > 1 else "dies away"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["flux [pu]", "voltage [pu]"], runs=150)
