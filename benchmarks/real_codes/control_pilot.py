"""python-control 0.10.2 (BSD-3-Clause): a pilot makes a step in pitch through a rate-limited elevator, in a
full factorial design. Time in s.

TRUTH, model-labelled: "oscillates" if the elevator still meets its rate limit in the last 5 s (a
pilot-induced oscillation), else "settles".
"""

import control
import numpy as np

from .common import campaign

INPUTS = {
    "step [deg]": (6, 7, 8, 9, 10),
    "pilot gain [-]": (2, 2.4, 2.8, 3.2),
    "rate limit [deg/s]": (12, 18, 27),
    "pitch damping [-]": (0.37, 0.45),
}
GRID = np.linspace(0, 25, 250)


def run(rng, step, gain, limit, damping):
    def rates(t, x, u, params):
        pitch, pitch_rate, elevator, inner = x[0] * 0.82 + x[1], x[1] * 0.82 + x[2], x[3], x[1:3]
        slew = np.clip(25 * (gain * (step - pitch) - elevator), -limit, limit)
        return [*inner, 3.5 * elevator - 4.6 * damping * x[2] - 5.3 * x[1], slew, pitch, pitch_rate]

    def outputs(t, x, u, params):
        derivative = rates(t, x, u, params)
        return [step - derivative[4], derivative[5], x[3], derivative[3]]

    loop = control.nlsys(lambda *args: rates(*args)[:4], outputs, states=4, inputs=0, outputs=4)
    rows = control.input_output_response(loop, GRID, solve_ivp_kwargs={"rtol": 1e-4}).outputs.T
    return rows, "oscillates" if abs(rows[GRID > 20, 3]).max() >= limit else "settles"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["pitch error [deg]", "pitch rate [deg/s]", "elevator [deg]", "slew [deg/s]"])
