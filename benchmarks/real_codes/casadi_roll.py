"""CasADi 3.8.1 (LGPL-3.0-or-later), with Runge-Kutta: a ship in head seas, whose stability varies with each
wave, is heeled by a gust. Time in s.

TRUTH, model-labelled: "capsizes" if the heel passes 70 degrees (the run stops there), "rolls" if it exceeds
5 degrees in the last minute (parametric roll), else "steady".
"""

import casadi as ca
import numpy as np

from .common import campaign

INPUTS = {
    "stability swing [-]": (0.45, 0.85),
    "encounter period [s]": (7, 9.9),
    "damping [-]": (0.03, 0.05),
    "heel [deg]": (3, 8),
}
GRID = np.arange(300) * 2.0
state, inputs, t = ca.SX.sym("state", 2), ca.SX.sym("inputs", 3), ca.SX.sym("t")
(heel, rate), (swing, period, damping) = ca.vertsplit(state), ca.vertsplit(inputs)
natural = 2 * np.pi / 20
righting = ca.sin(heel) * (1 + swing * ca.cos(2 * np.pi * t / period) + 1.2 * heel**2 - 2.4 * heel**4)
moment = (
    -(natural**2) * ca.fmin(ca.fmax(righting, -2), 2) - (2 * damping * natural + 0.15 * ca.fabs(rate)) * rate
)
problem = {"x": state, "p": inputs, "t": t, "ode": ca.vertcat(rate, moment) * (ca.fabs(heel) < 1.5)}
solver = ca.integrator("ship", "rk", problem, 0, GRID, {"number_of_finite_elements": 3000})


def run(rng, swing, period, damping, heel):
    rows = np.degrees(np.array(solver(x0=[np.radians(heel), 0], p=[swing, period, damping])["xf"]).T)
    over = abs(rows[:, 0]) > 70
    if over.any():
        return rows[: over.argmax() + 1], "capsizes"
    return rows, "rolls" if abs(rows[-30:, 0]).max() > 5 else "steady"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["heel [deg]", "roll rate [deg/s]"], runs=200)
