"""TCLab 1.0.0 (Apache-2.0): its model of a heater board under PI control, in a full factorial design. The
heater saturates for a while in some runs, and the sensors are noisy and quantised. Time in s.

TRUTH, model-labelled: a continuum. Overshoot and the time in saturation grow smoothly with the settings.
"""

import contextlib
import random

import numpy as np
from tclab import TCLabModel

from .common import campaign

INPUTS = {
    "heater power [pwm]": np.linspace(170, 230, 5),
    "gain [%/K]": np.geomspace(2.5, 9, 7),
    "reset time [s]": (70, 85, 105, 130, 160),
}
GRID = np.arange(180) * 4.0


def run(rng, power, gain, reset):
    random.seed(int(rng.integers(2**31)))
    with contextlib.redirect_stdout(None):
        board = TCLabModel(synced=False)
    board.P1, rows, integral = power, [], 0
    for t in GRID:
        board.update(t)
        error = 48 - board.T1
        demand = gain * (error + integral / reset)
        integral += 4 * error * (0 < demand < 100)
        board.Q1(demand)
        board.Q2(30 * (t >= 400))
        rows.append(board.scan()[:3])
    return rows, "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["T1 [C]", "T2 [C]", "Q1 [%]"])
