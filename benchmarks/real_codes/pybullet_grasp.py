"""PyBullet 3.2.7 (zlib): its Franka Panda grips a block, lifts it and swings it aside. Time in s.

TRUTH, model-labelled: "carried" if the block ends above 10 cm, "flung" if it is that high when the swing
starts but not at the end, else "slips" (it stays behind, or falls back during the lift).
"""

import numpy as np
import pybullet as pb
import pybullet_data

from .common import campaign

INPUTS = {
    "grip [N]": (4, 20),
    "mass [kg]": (0.2, 1.2),
    "friction [-]": (0.4, 0.9),
    "swing time [s]": (0.3, 0.6),
}
GRID = np.arange(120) / 40
CHANNELS = [*(f"{part} {axis}" for part in ("block", "hand") for axis in "xyz"), "finger", "finger force"]
pb.connect(pb.DIRECT)
pb.setAdditionalSearchPath(pybullet_data.getDataPath())
pb.setGravity(0, 0, -9.81)
pb.loadURDF("plane.urdf")
arm, block = pb.loadURDF("franka_panda/panda.urdf", useFixedBase=True), pb.loadURDF("cube_small.urdf")
for joint, angle in enumerate((0, 0.4, 0, -2.4, 0, 2.8, 0.8)):
    pb.resetJointState(arm, joint, angle)
low, high = (
    np.array(pb.calculateInverseKinematics(arm, 11, (0.5, 0, z), (1, 0, 0, 0), maxNumIterations=200)[:7])
    for z in (0.025, 0.3)
)


def ease(x):
    return np.sin(np.pi / 2 * min(max(x, 0), 1)) ** 2


def run(rng, grip, mass, friction, swing):
    for joint, angle in zip((*range(7), 9, 10), (*low, 0.035, 0.035), strict=True):
        pb.resetJointState(arm, joint, angle, 0)
    pb.resetBasePositionAndOrientation(block, (0.5, 0, 0.025), (0, 0, 0, 1))
    pb.changeDynamics(block, -1, mass=mass, lateralFriction=friction)
    rows = []
    for t in GRID:
        pose = low + (high - low) * ease((t - 0.4) / 0.9)
        pose[0] += 0.8 * ease((t - 1.5) / swing)
        pb.setJointMotorControlArray(arm, range(7), pb.POSITION_CONTROL, pose, forces=[200] * 7)
        for finger in (9, 10):
            pb.setJointMotorControl2(arm, finger, pb.POSITION_CONTROL, 0.02, force=grip, maxVelocity=0.1)
        for _ in range(6):
            pb.stepSimulation()
        joints = pb.getJointStates(arm, [9, *range(7)])
        places = *pb.getBasePositionAndOrientation(block)[0], *pb.getLinkState(arm, 11)[0]
        rows.append([*places, joints[0][0], *(state[3] for state in joints)])
    lifted = np.array(rows)[:, 2] > 0.1
    return rows, "carried" if lifted[-1] else "flung" if lifted[60] else "slips"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, [*CHANNELS, *(f"torque {i}" for i in range(1, 8))], runs=110)
