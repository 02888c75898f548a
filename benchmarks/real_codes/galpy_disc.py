"""galpy 1.12.2 (BSD-3-Clause): disc stars near the Sun in MWPotential2014. Natural units (8 kpc, 220 km/s).

TRUTH, model-labelled: a continuum. All are rosettes; three phases drift and the azimuth wraps.
"""

import numpy as np
from galpy.orbit import Orbit
from galpy.potential import MWPotential2014

from .common import campaign

INPUTS = {
    "radial speed [-]": (-0.2, 0.2),
    "rotation [-]": (0.8, 1.1),
    "vertical speed [-]": (-0.12, 0.12),
    "radius [-]": (0.9, 1.1),
}
GRID = np.linspace(0, 20, 320)


def run(rng, radial, rotation, vertical, radius):
    orbit = Orbit([radius, radial, rotation, 0.005, vertical, 0])
    orbit.integrate(GRID, MWPotential2014, method="dop853_c")
    rows = orbit.getOrbit()[:, [0, 5, 3, 1, 2, 4]]
    rows[:, 1] %= 2 * np.pi
    return rows, "continuum"


if __name__ == "__main__":
    campaign(run, INPUTS, GRID, ["R", "azimuth [rad]", "z", "vR", "vT", "vz"], runs=160)
