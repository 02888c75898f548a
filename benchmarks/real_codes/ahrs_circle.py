"""AHRS 0.4.0 (MIT): its Mahony filter tracks a rolling boat that circles, with a biased gyro. Time in s.

TRUTH, model-labelled: a continuum. The estimated yaw wraps at 180 degrees, at a different time in each run.
"""

import numpy as np
from ahrs.filters import Mahony
from scipy.spatial.transform import Rotation

from .common import campaign

INPUTS = {
    "heading [deg]": (60, 170),
    "turn [deg/s]": (5, 9),
    "roll [deg]": (3, 9),
    "bias [deg/s]": (-0.6, 0.6),
}
GRID = np.arange(300) * 0.2


def run(rng, heading, turn, roll, bias):
    t = np.arange(301) * 0.2
    angles = np.column_stack([heading + turn * t, np.sin(0.5 * t), roll * np.sin(0.9 * t)])
    pose = Rotation.from_euler("ZYX", angles, degrees=True)
    gyro = (pose[:-1].inv() * pose[1:]).as_rotvec() / 0.2 + np.radians(rng.normal(bias, 0.2, (300, 3)))
    force = pose[:-1].inv().apply([0, 0, 9.81]) + rng.normal(0, 0.1, (300, 3))
    estimate = Mahony(gyr=gyro, acc=force, frequency=5.0, q0=pose[0].as_quat(scalar_first=True))
    return Rotation.from_quat(estimate.Q, scalar_first=True).as_euler("ZYX", degrees=True), "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["yaw [deg]", "pitch [deg]", "roll [deg]"], runs=140)
