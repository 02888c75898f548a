"""Pymunk 7.5.0 (MIT): a free-standing cabinet, 1.6 m tall, under one sine pulse of the floor. Time in s.

TRUTH, model-labelled, from the last angle: "falls left" above 1 rad, "falls right" below -1 rad, else
"stands" (it rocks and settles). A cabinet can fall with the first half of the pulse or against it.
"""

import numpy as np
import pymunk

from .common import campaign

INPUTS = {"peak [g]": (0.35, 1.2), "period [s]": (0.5, 1.5), "width [m]": (0.46, 0.54)}
GRID = np.arange(300) * 0.02


def run(rng, peak, period, width):
    space, body = pymunk.Space(), pymunk.Body()
    space.collision_slop, body.position = 1e-4, (0, 0.8)
    box = pymunk.Poly.create_box(body, (width, 1.6))
    floor = pymunk.Segment(space.static_body, (-20, -1), (20, -1), 1)
    box.mass, box.friction, floor.friction = 100, 1.5, 1
    space.add(body, box, floor)
    rows = []
    for start in GRID:
        rows.append([body.angle, body.angular_velocity, body.position.y])
        for t in start - 0.2 + np.arange(10) * 0.002:
            space.gravity = -9.81 * peak * np.sin(2 * np.pi * t / period) * (0 < t < period), -9.81
            space.step(0.002)
    return rows, "falls left" if body.angle > 1 else "falls right" if body.angle < -1 else "stands"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["angle [rad]", "rate [rad/s]", "height [m]"], runs=150)
