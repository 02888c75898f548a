"""Pymunk 7.5.0 (MIT): a trolley bumps the first of twelve panels that stand on edge, in two groups with an
aisle between them. Time in s.

TRUTH, model-labelled, from the panels that end tilted by over 45 degrees: "none fall", "first group falls",
or "both groups fall" if the last one does.
"""

import numpy as np
import pymunk

from .common import campaign

INPUTS = {
    "bump [rad/s]": (0.3, 1.5),
    "spacing [m]": (0.45, 0.55),
    "aisle [m]": (0.6, 1.5),
    "friction [-]": (0.1, 0.3),
}
GRID = np.arange(160) * 0.05


def run(rng, bump, spacing, aisle, friction):
    space, panels = pymunk.Space(), []
    space.gravity, space.collision_slop, space.iterations = (0, -9.81), 1e-3, 20
    floor = pymunk.Poly(space.static_body, [(-9, 0), (19, 0), (19, -1), (-9, -1)])
    floor.friction = 6
    space.add(floor)
    for i in range(12):
        body = pymunk.Body()
        body.position = i * spacing + (i > 5) * (aisle - spacing), 0.5
        shape = pymunk.Poly.create_box(body, (0.12, 1))
        shape.mass, shape.friction = 20, friction
        space.add(body, shape)
        panels.append(body)
    panels[0].angular_velocity, panels[0].velocity = -bump, (0.5 * bump, 0.06 * bump)
    rows = []
    for _ in GRID:
        rows.append([-np.degrees(body.angle) for body in panels])
        for _ in range(20):
            space.step(0.0025)
    return rows, "both groups fall" if rows[-1][-1] > 45 else "first group falls" if rows[-1][
        0
    ] > 45 else "none fall"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, [f"panel {i + 1} [deg]" for i in range(12)], runs=120)
