"""Gymnasium 1.4.0 (MIT): Pendulum-v1 is thrown up towards a PD controller whose motor is too weak to lift it.
The controller acts within 0.6 rad of the top, and the pivot has a little friction. Time in s.

TRUTH, model-labelled: "caught" if it ends within 0.3 rad of the top; else "goes over" if it has passed the
top, or "falls back" if it never did. The angle is written as its cosine and sine, as Gymnasium observes it.
"""

import gymnasium as gym
import numpy as np

from .common import campaign

INPUTS = {
    "throw [rad/s]": (7, 8),
    "gravity [m/s2]": (7, 9.5),
    "gain [Nm/rad]": (10, 20),
    "friction [Nms]": (0.06, 0.1),
}
GRID = np.arange(160) * 0.05


def run(rng, throw, gravity, gain, friction):
    pendulum, rows, highest = gym.make("Pendulum-v1", g=gravity).unwrapped, [], -np.pi
    pendulum.state = np.array([-np.pi, throw])
    for _ in GRID:
        angle, rate = pendulum.state
        highest = max(highest, angle)
        torque = np.clip(-gain * angle - 2 * rate, -0.8, 0.8) * (abs(angle) < 0.6) - friction * rate
        rows.append(pendulum.step([torque])[0])
    return rows, "caught" if abs(angle) < 0.3 else "goes over" if highest > 0 else "falls back"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["cosine [-]", "sine [-]", "rate [rad/s]"], runs=140, noise=[0.02, 0.02, 0.1])
