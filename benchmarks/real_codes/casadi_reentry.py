"""CasADi 3.8.1 (LGPL-3.0-or-later), with CVODES: a capsule enters the atmosphere from low orbit. Time in s.

TRUTH, model-labelled: a continuum. Every run ends when the drogue opens at 10 km, each at its own time.
"""

import casadi as ca
import numpy as np

from .common import campaign

INPUTS = {
    "entry angle [deg]": (2, 5),
    "ballistic coefficient [kg/m2]": (250, 450),
    "lift to drag [-]": (0.05, 0.25),
    "density factor [-]": (0.85, 1.15),
}
GRID = np.arange(300) * 3.0
CHANNELS = ["altitude [km]", "speed [m/s]", "path angle [deg]", "range [km]", "load [g]", "heat flux [W/cm2]"]
x, p = ca.SX.sym("x", 4), ca.SX.sym("p", 3)
height, speed, angle, distance = ca.vertsplit(x)
density, radius = 1.225 * p[2] * ca.exp(-height / 7200), 6.371e6 + height
drag, gravity = density * speed**2 / (2 * p[0]), 3.986e14 / radius**2
turn = (p[1] * drag - (gravity - speed**2 / radius) * ca.cos(angle)) / speed
ode = ca.vertcat(speed * ca.sin(angle), -drag - gravity * ca.sin(angle), turn, speed * ca.cos(angle))
solve = ca.integrator("entry", "cvodes", {"x": x, "p": p, "ode": ode}, 0, GRID)
heat = 1.74e-8 * ca.sqrt(density / 2) * speed**3
outputs = ca.vertcat(height / 1e3, speed, angle * 180 / np.pi, distance / 1e3, drag / 9.81, heat)
report = ca.Function("report", [x, p], [outputs])


def run(rng, entry, *vehicle):
    rows = report(solve(x0=[1.2e5, 7600, -np.radians(entry), 0], p=vehicle)["xf"], vehicle).full().T
    return rows[: np.argmax(rows[:, 0] < 10) + 1], "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, CHANNELS, runs=220)
