"""CasADi 3.8.1 (LGPL-3.0-or-later), with CVODES: a drill string, as a torsion spring with Stribeck friction
at the bit, hits a hard streak. Time in s.

TRUTH, model-labelled: "stick-slip" if the bit still comes to rest in the last quarter, else "steady".
"""

import casadi as ca
import numpy as np

from .common import campaign

INPUTS = {
    "table speed [rad/s]": (7, 15),
    "bit torque [kNm]": (2.5, 6),
    "stiffness [Nm/rad]": (420, 600),
    "streak [s]": (5, 15),
}
GRID = np.linspace(0, 100, 400)
x, p, t = ca.SX.sym("x", 2), ca.SX.sym("p", 4), ca.SX.sym("t")
friction = (
    1e3 * p[1] * (1 + 0.7 * ca.exp(-ca.fabs(x[0]) / 1.5) + ca.exp(-((t - p[3]) ** 2))) * ca.tanh(20 * x[0])
)
ode = ca.vertcat((1e3 * x[1] + 70 * (p[0] - x[0]) - friction) / 400, p[2] * (p[0] - x[0]) / 1e3)
solve = ca.integrator(
    "string", "cvodes", {"x": x, "p": p, "t": t, "ode": ode}, 0, GRID, {"max_step_size": 0.2}
)


def run(rng, *inputs):
    rows = solve(x0=inputs[:2], p=inputs)["xf"].full().T
    return rows, "stick-slip" if rows[-100:, 0].min() < 0.2 else "steady"


if __name__ == "__main__":
    campaign(
        run, INPUTS, GRID, ["bit speed [rad/s]", "top torque [kNm]"], runs=120, noise=[0.3, 0.15], killed=0.08
    )
