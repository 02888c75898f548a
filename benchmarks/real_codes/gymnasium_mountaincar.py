"""Gymnasium 1.4.0 (MIT): MountainCarContinuous, with a driver who pushes the way the car moves. Time in
steps.

TRUTH, model-labelled: the number of times that the car turns round before it reaches the flag. One more
swing is a jump in the path. Every run ends at the flag.
"""

import gymnasium as gym
import numpy as np

from .common import campaign

INPUTS = {"throttle [-]": (0.42, 1), "start [-]": (-0.5, -0.42)}
GRID = np.arange(240.0)


def run(rng, throttle, start):
    car = gym.make("MountainCarContinuous-v0")
    state, _ = car.reset(seed=0, options={"low": start, "high": start})
    rows, done = [state], False
    while not done and len(rows) < len(GRID):
        state, _, done, _, _ = car.step(np.array([throttle if state[1] > 0 else -throttle], "f4"))
        rows.append(state)
    turns = np.count_nonzero(np.diff(np.array(rows)[1:, 1] > 0))
    return rows, f"turns: {turns}"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["position [-]", "speed [-]"], runs=120)
