"""python-control 0.10.2 (BSD-3-Clause): a starter cranks a gas turbine, which is lit and left to reach idle.
The spark only lights the flame while the airflow is low. Time in s.

TRUTH, model-labelled, from the last state: "no light" without a flame; else "reaches idle" if the spool is
above 45%; else "hung start". Some runs are killed at random.
"""

import control
import numpy as np

from .common import campaign

INPUTS = {
    "starter [%/s]": (2.3, 4.2),
    "fuel [-]": (0.93, 1.01),
    "ignition [s]": (5, 10),
    "cut-out [s]": (12, 24),
}
GRID = np.arange(240) * 0.5


def rates(t, x, u, p):
    speed, exhaust, flame = x
    fuel = p["fuel"] * flame * (11 + 0.3 * speed) * np.clip((64 - speed) / 8, 0, 1)
    crank = p["starter"] * (t < p["cut-out"]) * (1 - speed / 60)
    spark = p["ignition"] < t < p["ignition"] + 4 and speed < 12
    return [
        crank + 0.016 * fuel * speed - 0.335 * speed * (1 - np.exp(-abs(speed) / 10)),
        (20 + 900 * fuel / (speed + 8) - exhaust) / 2,
        3 * ((spark or flame > 0.5) - flame),
    ]


engine = control.nlsys(rates, inputs=0, states=3)


def run(rng, *inputs):
    params = dict(zip(["starter", "fuel", "ignition", "cut-out"], inputs, strict=True))
    solver = {"max_step": 0.5, "first_step": 0.1}
    rows = control.input_output_response(
        engine, GRID, 0, [0, 20, 0], params=params, solve_ivp_kwargs=solver
    ).states.T
    if rows[-1, 2] < 0.5:
        return rows[:, :2], "no light"
    return rows[:, :2], "reaches idle" if rows[-1, 0] > 45 else "hung start"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["spool [%]", "exhaust [C]"], runs=140, killed=0.06)
