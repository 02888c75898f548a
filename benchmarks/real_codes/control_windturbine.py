"""python-control 0.10.2 (BSD-3-Clause): a 5 MW wind turbine in random turbulence, around its rated wind. Time
in s.

TRUTH, model-labelled: a continuum. The pitch leaves its stop and the power saturates for a share of the time
that grows steadily with the mean wind.
"""

import control
import numpy as np
from scipy.signal import lfilter

from .common import campaign

INPUTS = {"mean wind [m/s]": (9, 14.5), "turbulence [-]": (0.08, 0.16), "pitch gain [deg s]": (40, 90)}
GRID = np.arange(240.0)


def torque(speed):
    return np.minimum(2.45e6 * speed**2, 3.95e6)


def rates(t, x, u, params):
    speed, pitch, integral = x
    capture = 0.47 * (1 - ((63 * speed / u[0] - 7.5) / 7) ** 2) * np.exp(-pitch / 14)
    demand = params["gain"] * (speed - 1.27) + integral
    limited = min(max(demand, 0), 30)
    spin = (7640 * capture * u[0] ** 3 / speed - torque(speed)) / 4.4e7
    return [spin, limited - pitch, 12 * (speed - 1.27) + 0.3 * (limited - demand)]


turbine = control.nlsys(rates, inputs=1, states=3)


def run(rng, mean, turbulence, gain):
    wind = mean * (1 + turbulence * lfilter([0.436], [1, -0.9], rng.standard_normal(len(GRID))))
    response = control.input_output_response(turbine, GRID, wind, [1.15, 0, 0], params={"gain": gain})
    speed, pitch, _ = response.states
    return np.column_stack([wind, speed * 30 / np.pi, pitch, speed * torque(speed) / 1e6]), "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["wind [m/s]", "rotor [rpm]", "pitch [deg]", "power [MW]"], runs=130)
