"""CasADi 3.8.1 (LGPL-3.0-or-later), with CVODES: the textbook exothermic stirred tank of Henson and Seborg
loses part of its cooling for a while. Time in min.

TRUTH, model-labelled: "trips" if the tank ignites and passes 400 K (the run stops there), else "rides
through".
"""

import casadi as ca
import numpy as np

from .common import campaign

INPUTS = {
    "coolant rise [K]": (2, 13),
    "duration [min]": (0.5, 2),
    "onset [min]": (1, 4),
    "feed [mol/L]": (0.95, 1.03),
}
GRID = np.linspace(0, 10, 400)
x, p, t = ca.SX.sym("x", 2), ca.SX.sym("p", 4), ca.SX.sym("t")
coolant = 298 + p[0] * (ca.tanh(10 * (t - p[2])) - ca.tanh(10 * (t - p[2] - p[1]))) / 2
rate = 7.2e10 * ca.exp(-8750 / x[0]) * x[1]
ode = ca.vertcat(350 - x[0] + 209.2 * rate + 2.092 * (coolant - x[0]), p[3] - x[1] - rate)
solve = ca.integrator(
    "tank", "cvodes", {"x": x, "p": p, "t": t, "ode": ode}, 0, GRID, {"max_step_size": 0.05}
)


def run(rng, *inputs):
    rows = solve(x0=[320.5, 0.9], p=inputs)["xf"].full().T
    hot = np.flatnonzero(rows[:, 0] > 400)
    return (rows[: hot[0]], "trips") if len(hot) else (rows, "rides through")


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["T [K]", "reactant [mol/L]"], runs=160, noise=[0.3, 0.003])
