"""python-control 0.10.2 (BSD-3-Clause): a gantry crane moves its load, which goes on swinging. Time in s.

TRUTH, model-labelled: a continuum. The rope's length sets the period, so the runs drift out of phase.
"""

import control
import numpy as np

from .common import campaign

INPUTS = {
    "rope [m]": (5, 11),
    "travel [m]": (1, 1.6),
    "drive [rad/s]": (1.2, 2),
    "damping [-]": (0.005, 0.025),
}
GRID = np.linspace(0, 50, 250)


def run(rng, rope, travel, drive, damping):
    s, swing = control.tf("s"), (9.81 / rope) ** 0.5
    trolley = travel * (drive / (s + drive)) ** 3
    angle = -trolley * s**2 / rope / (s**2 + 2 * damping * swing * s + swing**2)
    outputs = trolley, trolley * s, angle * 180 / np.pi, trolley + rope * angle
    return np.transpose([control.step_response(output, GRID).outputs for output in outputs]), "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["trolley [m]", "speed [m/s]", "swing [deg]", "load [m]"], runs=200)
