"""MuJoCo 4.2.0 (Apache-2.0): a tumbling carton, 30 by 22 by 14 cm, falls off a conveyor. Time in s.

TRUTH, model-labelled, from the carton's axis that ends vertical: "flat", "on its side" or "on its end".
The three tilt channels are the cosines between each axis and the vertical, without their sign.
"""

import mujoco
import numpy as np

from .common import campaign

INPUTS = {
    "roll [deg]": (0, 90),
    "pitch [deg]": (0, 70),
    "height [m]": (0.4, 0.9),
    "speed [m/s]": (0.2, 1.2),
    "spin [rad/s]": (-3, 3),
}
GRID = np.arange(125) * 0.02
CHANNELS = [
    "height [m]",
    "long tilt [-]",
    "middle tilt [-]",
    "short tilt [-]",
    "vx [m/s]",
    "vy [m/s]",
    "vz [m/s]",
    "wx [rad/s]",
    "wy [rad/s]",
    "wz [rad/s]",
]
model = mujoco.MjModel.from_xml_string("""<mujoco><default><geom friction="0.5"/></default><worldbody>
<geom type="plane" size="9 9 1"/><body><freejoint/><geom type="box" size=".15 .11 .07" mass="3"/></body>
</worldbody></mujoco>""")


def run(rng, roll, pitch, height, speed, spin):
    data, rows = mujoco.MjData(model), []
    mujoco.mju_euler2Quat(data.qpos[3:], np.radians([roll, pitch, 0]), "XYZ")
    data.qpos[2], data.qvel[0], data.qvel[4] = height, speed, spin
    mujoco.mj_forward(model, data)
    for _ in GRID:
        rows.append(np.r_[data.qpos[2], abs(data.xmat[1, 6:]), data.qvel])
        mujoco.mj_step(model, data, 10)
    return rows, ["on its end", "on its side", "flat"][np.argmax(rows[-1][1:4])]


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, CHANNELS, runs=150)
