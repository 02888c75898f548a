"""MuJoCo 4.2.0 (Apache-2.0), with the walker2d_v5.xml of Gymnasium 1.4.0 (MIT): a biped that holds a stride
with stiff joints is shoved. Time in s.

TRUTH, model-labelled: "falls forward" or "falls backward" if the torso pitches past 1 rad (Gymnasium's own
rule; the run stops there), else "stands".
"""

from importlib.resources import files

import mujoco
import numpy as np

from .common import campaign

INPUTS = {"shove [N]": (-90, 150), "onset [s]": (0.3, 1), "stiffness [Nm/rad]": (1500, 3000)}
GRID = np.arange(200) * 0.025
JOINTS = ["x", "z", "pitch", "right hip", "right knee", "right ankle", "left hip", "left knee", "left ankle"]
model = mujoco.MjModel.from_xml_path(str(files("gymnasium") / "envs/mujoco/assets/walker2d_v5.xml"))
model.opt.integrator, model.opt.timestep, model.dof_damping[3:] = 0, 0.0025, 30
model.qpos_spring[3:] = 0, 0, 0, -0.2, 0, 0.2


def run(rng, shove, onset, stiffness):
    data, rows = mujoco.MjData(model), []
    model.jnt_stiffness[3:], data.qpos[3:] = stiffness, model.qpos_spring[3:]
    data.qpos[1] -= 0.04
    for t in GRID:
        rows.append(np.r_[data.qpos, data.qvel[:3]])
        if abs(data.qpos[2]) > 1:
            return rows, "falls forward" if data.qpos[2] > 0 else "falls backward"
        data.qfrc_applied[0] = shove * np.exp(-(((t - onset) / 0.08) ** 2))
        mujoco.mj_step(model, data, 10)
    return rows, "stands"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, [*JOINTS, "x speed", "z speed", "pitch rate"], runs=120)
