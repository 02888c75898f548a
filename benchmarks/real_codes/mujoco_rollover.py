"""MuJoCo 4.2.0 (Apache-2.0): a van slides sideways into a kerb. Time in s.

TRUTH, model-labelled: "rolls over" if the roll passes 80 degrees (the run stops there), else "stays upright".
Some runs are killed at random.
"""

import mujoco
import numpy as np

from .common import campaign

INPUTS = {
    "slide [m/s]": (3.5, 6.5),
    "centre of mass [m]": (0.7, 1.1),
    "friction [-]": (0.3, 0.5),
    "kerb [m]": (0.4, 0.9),
}
GRID = np.arange(200) * 0.02
SCENE = """<mujoco><default><geom friction="{friction}" solref="0.04 0.7"/></default><worldbody>
<geom type="plane" size="30 30 1"/><geom type="box" size="9 .5 .3" pos="0 {kerb} 0"/>
<body><joint type="slide" axis="0 1 0"/><joint type="slide"/><joint axis="-1 0 0"/>
<inertial pos="0 0 {height}" mass="2200" diaginertia="1100 4000 4000"/>
<geom size=".25" pos="0 .8 .25"/><geom size=".25" pos="0 -.8 .25"/></body></worldbody></mujoco>"""


def run(rng, slide, height, friction, kerb):
    model = mujoco.MjModel.from_xml_string(SCENE.format(friction=friction, kerb=kerb + 1.55, height=height))
    data, rows = mujoco.MjData(model), []
    data.qvel[0] = slide
    for _ in GRID:
        rows.append([*data.qpos[:2], np.degrees(data.qpos[2]), data.qvel[0], np.degrees(data.qvel[2])])
        if rows[-1][2] > 80:
            return rows, "rolls over"
        mujoco.mj_step(model, data, 10)
    return rows, "stays upright"


if __name__ == "__main__":
    campaign(
        run,
        INPUTS,
        GRID,
        ["y [m]", "lift [m]", "roll [deg]", "vy [m/s]", "roll rate [deg/s]"],
        runs=140,
        killed=0.08,
    )
