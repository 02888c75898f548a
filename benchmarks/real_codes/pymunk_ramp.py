"""Pymunk 7.5.0 (MIT): a wheel rolls up a ramp, to jump a pit and land on a deck. Time in s.

TRUTH, model-labelled: "in the pit" if it drops 2 m below the ground (the run stops there); else "clears" if
it ends past the pit; else "rolls back".
"""

import numpy as np
import pymunk

from .common import campaign

INPUTS = {"speed [m/s]": (2.8, 8), "lip [m]": (0.8, 1.1), "pit [m]": (1.8, 2.4), "run-up [m]": (1, 3)}
GRID = np.arange(200) * 0.025


def run(rng, speed, lip, pit, approach):
    space, body = pymunk.Space(), pymunk.Body()
    space.gravity, body.position, body.velocity = (0, -9.81), (-approach, 0.2), (speed, 0)
    wheel, ground = pymunk.Circle(body, 0.2), space.static_body
    wheel.mass, body.angular_velocity = 5, -speed / 0.2
    track = [
        pymunk.Segment(ground, (-99, 0), (0, 0), 0),
        pymunk.Segment(ground, (0, 0), (3, lip), 0),
        pymunk.Poly(ground, [(3 + pit, 0), (99, 0), (99, -9), (3 + pit, -9)]),
    ]
    for shape in wheel, *track:
        shape.friction, shape.elasticity = 0.9, 0.4
    space.add(body, wheel, *track)
    rows = []
    for _ in GRID:
        rows.append([*body.position, *body.velocity, body.angular_velocity])
        if body.position.y < -2:
            return rows, "in the pit"
        for _ in range(10):
            space.step(0.0025)
    return rows, "clears" if body.position.x > 3 + pit else "rolls back"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["x [m]", "y [m]", "vx [m/s]", "vy [m/s]", "spin [rad/s]"], runs=130)
