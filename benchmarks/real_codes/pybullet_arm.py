"""PyBullet 3.2.7 (zlib): its KUKA iiwa carries a payload to a new pose, with limited torque. Time in s.

TRUTH, model-labelled: a continuum. Every run reaches its pose; one motor saturates in the fastest moves.
"""

import numpy as np
import pybullet as pb
import pybullet_data

from .common import campaign

INPUTS = {
    "payload [kg]": (0.5, 7),
    "duration [s]": (0.6, 1.6),
    "turn [rad]": (0.8, 1.8),
    "reach [rad]": (0.4, 0.9),
}
GRID = np.arange(150) / 60
LIMITS = 40, 130, 60, 60, 30, 20, 20
pb.connect(pb.DIRECT)
pb.setGravity(0, 0, -9.81)
arm = pb.loadURDF(f"{pybullet_data.getDataPath()}/kuka_iiwa/model.urdf", useFixedBase=True)


def run(rng, payload, duration, turn, reach):
    start, end = np.array([0, 0.2, 0, -1.4, 0, 1, 0]), np.array([turn, reach, 0.3, -0.9, 0, 1.2, turn / 2])
    pb.changeDynamics(arm, 6, mass=payload)
    for joint, angle in enumerate(start):
        pb.resetJointState(arm, joint, angle, 0)
    rows = []
    for step in range(4 * len(GRID)):
        pose = start + (end - start) * np.sin(np.pi / 2 * min(step / 240 / duration, 1)) ** 2
        pb.setJointMotorControlArray(
            arm, range(7), pb.POSITION_CONTROL, pose, forces=LIMITS, positionGains=[0.04] * 7
        )
        pb.stepSimulation()
        if step % 4 == 0:
            rows.append([state[i] for i in (0, 1, 3) for state in pb.getJointStates(arm, range(7))])
    return rows, "continuum"


if __name__ == "__main__":
    names = [f"{name} {joint}" for name in ("angle", "speed", "torque") for joint in range(1, 8)]
    campaign(run, INPUTS, GRID, names, runs=140, killed=0.08)
