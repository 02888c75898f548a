"""CommonRoad vehicle models 3.0.2 (BSD-3-Clause): its drift model of a BMW 320i swerves, in one sine of the
steering wheel, with some drag from the brakes. Time in s.

TRUTH, model-labelled: "spins" if the side slip passes 30 degrees (the run stops there), else "recovers".
"""

import numpy as np
from scipy.integrate import solve_ivp
from vehiclemodels.init_std import init_std
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
from vehiclemodels.vehicle_dynamics_std import vehicle_dynamics_std

from .common import campaign, resample

INPUTS = {
    "speed [m/s]": (22, 34),
    "steer [rad]": (0.02, 0.075),
    "period [s]": (1.4, 2.2),
    "braking [m/s2]": (0, 1),
}
GRID = np.linspace(0, 7, 175)
CHANNELS = ["x", "y", "steer", "speed", "yaw", "yaw rate", "side slip", "front wheel", "rear wheel"]
car = parameters_vehicle2()


def spin(t, x):
    return abs(x[6]) - np.pi / 6


spin.terminal = True


def run(rng, speed, steer, period, braking):
    def rates(t, x):
        wanted = steer * np.sin(2 * np.pi * np.clip((t - 0.5) / period, 0, 1))
        return vehicle_dynamics_std(list(x), [20 * (wanted - x[2]), -braking], car)

    start = init_std([0, 0, 0, speed, 0, 0, 0], car)
    result = solve_ivp(rates, GRID[[0, -1]], start, "LSODA", events=spin, max_step=0.04, rtol=1e-5)
    return resample(GRID, result.t, result.y.T), "spins" if result.status == 1 else "recovers"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, CHANNELS, runs=180)
