"""py-pde 0.59.0 (MIT): a released population with an Allee effect spreads by diffusion in one dimension.

TRUTH, model-labelled: "invades" if the density ends above the Allee threshold anywhere, else "dies out".
The fronts' speed, and so the time at which each probe is reached, varies from run to run.
"""

import numpy as np
import pde

from .common import campaign

INPUTS = {
    "release [-]": (0.3, 1),
    "radius [-]": (1, 4),
    "threshold [-]": (0.18, 0.32),
    "diffusivity [-]": (0.7, 1.4),
}
GRID, PROBES = np.linspace(0, 80, 101), [0, 10, 20, 40]
LINE = pde.CartesianGrid([[0, 40]], 80)
LAPLACE = LINE.make_operator("laplace", "auto_periodic_neumann")


def run(rng, release, radius, threshold, diffusivity):
    u, rows = release * np.exp(-((LINE.axes_coords[0] / radius) ** 2)), []
    for _ in GRID:
        rows.append([u.mean(), *u[PROBES]])
        for _ in range(16):
            u = u + 0.05 * (diffusivity * LAPLACE(u) + u * (1 - u) * (u - threshold))
    return rows, "invades" if u.max() > threshold else "dies out"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["mean density", *(f"density at {p / 2:g}" for p in PROBES)], runs=130)
