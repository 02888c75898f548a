"""CasADi 3.8.1 (LGPL-3.0-or-later), with CVODES: the Moore-Greitzer compressor is throttled. Rotor time.

TRUTH, model-labelled, from the last third: "surge" if the flow swings by over 0.5; else "rotating stall" if
the stall cell's squared amplitude is above 0.5; else "stable".
"""

import casadi as ca
import numpy as np

from .common import campaign

INPUTS = {"throttle [-]": (0.9, 1.33), "Greitzer B [-]": (0.1, 0.9), "onset [-]": (5, 30)}
GRID = np.linspace(0, 240, 400)
x, p, t = ca.SX.sym("x", 3), ca.SX.sym("p", 3), ca.SX.sym("t")
flow, rise, cell = ca.vertsplit(x)
throttle = 1.35 + (p[0] - 1.35) * (1 + ca.tanh(t - p[2])) / 2
ode = ca.vertcat(
    2.3 + 1.5 * (flow - 1) * (1 - cell / 2) - 0.5 * (flow - 1) ** 3 - rise,
    (flow - throttle * ca.sqrt(ca.fmax(rise, 1e-6))) / (16 * p[1] ** 2),
    1.5 * cell * (1 - (flow - 1) ** 2 - cell / 4) + 1e-4,
)
solve = ca.integrator("compressor", "cvodes", {"x": x, "p": p, "t": t, "ode": ode}, 0, GRID)


def run(rng, *inputs):
    rows = solve(x0=[2.35, 3.05, 1e-4], p=inputs)["xf"].full().T
    if np.ptp(rows[-133:, 0]) > 0.5:
        return rows[:, :2], "surge"
    return rows[:, :2], "rotating stall" if rows[-1, 2] > 0.5 else "stable"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["flow [-]", "pressure rise [-]"], runs=170)
